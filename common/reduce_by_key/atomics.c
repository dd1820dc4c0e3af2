/* The unordered paths, which add by atomics: straight into the output, or through local memory.
 *
 * For i64 scalars on an H100, these are so many times as fast as the next path: global_atomics 4.2,
 * with 1.5 million entries and rows; local_atomics 3.5, with 400,000 into 400; late_check 1.5, with
 * 16 million into 4,000. For 2,048 rows of 16,384 f32, last_axis_atomics is 1.6 times. */
#include "common/primitives/last_axis.h"
#include "common/reduce_by_key/paths.h"

#define MOST_ROW_BYTES 96  /* up to which atomics beat sorting */
#define LOCAL_WIDTH 16     /* elements from which grouping in local memory beats them */
#define COPIES_BYTES 32768 /* that the copies of a small local table may take */
#define LEAST_TABLES 32    /* local ones that keep a GPU busy, */
#define SHORT_CHUNK 2048   /* unless each has so few entries */

static i64 row_bytes(const Problem *p) {
    return width_of(&p->r) * size_of(p->r.values.dtype);
}

static bool beats_grouping(const Call *call, const Problem *p) {
    bool suits_local = takes_one_launch(call, p) ||
                       (width_of(&p->r) >= LOCAL_WIDTH && p->index->n >> ENTRY_BITS == 0);
    return call->tuning->forced.atomics || (row_bytes(p) <= MOST_ROW_BYTES && !suits_local);
}

/* A local table that is mostly empty only pays where it has to be written anyway. */
static bool fills_table(const Problem *p) {
    return p->index->n >= p->index->rows || !p->r.store.accumulate;
}

Fit fit_global_atomics(const Call *call, const Problem *p) {
    return preferred_if(beats_grouping(call, p));
}

static void launch_global(Call *call, ScatterArgs args) {
    start_from_zero(call, &args.r, args.rows);
    args.batches = divider(ceil_div(args.n, BATCH));
    LAUNCH(call, KERNEL_scatter_global, args.r.values.dtype, args,
           groups_for(call, args.r.extents.outer * args.batches.by * width_of(&args.r), BATCH));
}

void run_global_atomics(Call *call, Problem *p) {
    ScatterArgs args = by_checked_keys(call, p);
    copy_start(call, p);
    launch_global(call, args);
}

/* Work-groups for each outer row: enough to fill the device, while each table stays worth its
 * zeroing and merging. No more than a thread's loop may take. */
static i64 chunks_for(const Call *call, const Problem *p) {
    const Tuning *tuning = call->tuning;
    i64 n = p->index->n,
        to_fill = ceil_div((i64)tuning->units * GPU_RARE_WAVES * 2, p->r.extents.outer);
    i64 worthwhile = n / larger(p->index->rows * TABLE_TRAFFIC, (i64)tuning->group * BATCH);
    return larger(larger(smaller(to_fill, worthwhile), 1),
                  n * width_of(&p->r) / (tuning->group << 12));
}

Fit fit_local_atomics(const Call *call, const Problem *p) {
    const Tuning *tuning = call->tuning;
    if (p->index->rows * row_bytes(p) > tuning->local_bytes || width_of(&p->r) > tuning->group ||
        p->r.extents.outer > INT32_MAX / chunks_for(call, p))
        return IMPOSSIBLE;
    i64 chunks = chunks_for(call, p);
    bool is_shared_out =
        chunks * p->r.extents.outer >= LEAST_TABLES || p->index->n / chunks <= SHORT_CHUNK;
    return preferred_if(beats_grouping(call, p) && fills_table(p) && is_shared_out &&
                        larger(p->index->n, p->index->rows) >= tuning->group);
}

static void launch_local(Call *call, const Problem *p, ScatterArgs args) {
    i64 table_bytes = args.rows * row_bytes(p);
    args.chunks = divider(chunks_for(call, p));
    args.chunk = round_up(ceil_div(args.n, args.chunks.by), RUN);
    args.copies = 1;
    while (args.copies < 32 && args.copies * args.rows * TABLE_TRAFFIC < args.chunk &&
           2 * table_bytes * args.copies <= smaller(COPIES_BYTES, call->tuning->local_bytes))
        args.copies *= 2;
    if (args.chunks.by > 1)
        start_from_zero(call, &args.r, args.rows);
    LAUNCH_SHARING(call, KERNEL_scatter_local, args.r.values.dtype, args,
                   args.r.extents.outer * args.chunks.by, (size_t)(table_bytes * args.copies));
}

void run_local_atomics(Call *call, Problem *p) {
    ScatterArgs args = by_checked_keys(call, p);
    copy_start(call, p);
    launch_local(call, p, args);
}

/* In a small table the threads would collide. */
Fit fit_last_axis_atomics(const Call *call, const Problem *p) {
    if (has_source(p->index) || !suits_codes(call, &p->r, p->index) ||
        !row_fits_locally(call, &p->r, p->index))
        return IMPOSSIBLE;
    return preferred_if(beats_grouping(call, p) && fills_table(p) &&
                        p->index->rows >= call->tuning->group);
}

void run_last_axis_atomics(Call *call, Problem *p) {
    scatter_last_axis(call, &p->r, p->index);
}

/* A small table is cheaper to build in scratch than the index is to read twice. That takes two
 * launches more than a short index's own check, which cost the host more than they save. */
Fit fit_late_check(const Call *call, const Problem *p) {
    const Index *index = p->index;
    if (!is_plain(index) || index->bounds != BOUNDS_ERROR || p->r.extents.outer > 1)
        return IMPOSSIBLE;
    i64 index_bytes = index->n * size_of(index->coordinates.dtype);
    return preferred_if(beats_grouping(call, p) && index->n > SHORT_ENTRIES &&
                        index->rows <= index_bytes / TABLE_TRAFFIC / row_bytes(p));
}

/* The sum finds bad entries as it goes, and its table reaches the output only if there are none. */
void run_late_check(Call *call, Problem *p) {
    int dtype = p->r.out.dtype;
    Map last = {.kind = MAP_PRODUCT,
                .out = p->r.out,
                .rows = p->index->rows,
                .extents = p->r.extents,
                .store = plain_store(dtype)};
    last.store.accumulate = p->r.store.accumulate;
    last.a = p->r.out = scratch_rows(call, dtype, last.rows, last.extents);
    p->r.store.accumulate = false;
    if (fit_local_atomics(call, p) == PREFERRED)
        launch_local(call, p, by_unchecked_keys(call, p));
    else
        launch_global(call, by_unchecked_keys(call, p));
    raise_bad_index(call, p->index);
    map(call, &last);
}
