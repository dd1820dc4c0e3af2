/* The unordered sum of narrow rows on a CPU, with no sort. Each thread adds into a table of its
 * own, so that one pass both checks and sums. Where tables would not pay, one thread adds into the
 * output. */
#include "common/primitives/last_axis.h"
#include "common/reduce_by_key/paths.h"

/* A sort wins where it has so many times the threads, and the table lies beyond a core's cache. */
#define SORT_THREADS 4
#define NEAR_BYTES 2097152
#define COLUMN_ENTRIES 256 /* from which a pass for each column pays */

static i64 count_passes(const Problem *p) {
    return p->r.extents.outer * p->r.extents.mid;
}

static i64 threads_for(const Call *call, const Problem *p) {
    return smaller(groups_for(call, p->index->n, count_passes(p) * p->r.extents.inner),
                   call->tuning->units);
}

static bool adds_into_output(const Problem *p) {
    i64 size = size_of(p->r.out.dtype);
    return size >= 4 && (p->r.extents.inner == 1 || p->r.out.inner == size);
}

/* Narrow integers and half types are summed in wider cells, so they need a table. */
static i64 tables_for(const Call *call, const Problem *p) {
    const Index *index = p->index;
    i64 worthwhile = larger(index->n / TABLE_TRAFFIC / index->rows,
                            !adds_into_output(p) && index->rows / TABLE_TRAFFIC <= index->n);
    return count_passes(p) > 1 ? 0 : smaller(threads_for(call, p), worthwhile);
}

Fit fit_plain(const Call *call, const Problem *p) {
    i64 tables = tables_for(call, p), passes = count_passes(p), size = size_of(p->r.out.dtype);
    if (p->r.extents.inner > PLAIN_WIDTH || (tables == 0 && !adds_into_output(p)))
        return IMPOSSIBLE;
    if (passes > 1 && (p->r.extents.mid > 1 || p->index->n < COLUMN_ENTRIES ||
                       magnitude(p->r.out.row) > magnitude(p->r.out.outer)))
        return POSSIBLE;
    return preferred_if(threads_for(call, p) <= SORT_THREADS * larger(tables, passes) ||
                        p->index->rows <= NEAR_BYTES / (p->r.extents.inner * size));
}

void run_plain(Call *call, Problem *p) {
    i64 tables = tables_for(call, p), width = p->r.extents.inner;
    bool checks_late = tables > 0 && is_plain(p->index);
    ScatterArgs args = checks_late ? by_unchecked_keys(call, p) : by_checked_keys(call, p);
    int dtype = args.r.values.dtype;
    args.copies = (i32)tables;
    args.chunk = ceil_div(args.n, larger(tables, 1));
    if (tables > 0)
        args.tables = list_of(
            scratch_bytes(call, (size_t)(tables * args.rows * width * larger(size_of(dtype), 4))));
    else
        start_from_zero(call, &args.r, args.rows);
    LAUNCH(call, KERNEL_scatter_plainly, dtype, args,
           tables ? tables : groups_for(call, count_passes(p), args.n * width));
    if (args.bounds != BOUNDS_SKIP)
        raise_bad_index(call, p->index);
    if (tables > 0)
        LAUNCH(call, KERNEL_merge_tables, dtype, args,
               groups_for(call, ceil_div(args.rows, SPAN / width), SPAN * tables));
}
