/* Work-groups group their own entries in local memory, and reduce them there.
 *
 * On an H100 it is 2.3 to 2.5 times as fast as the next path for each operator, on 14,000 to
 * 100,000 wide rows. */
#include "common/reduce_by_key/paths.h"

#define MOST_ROW_ELEMENTS (1 << 22) /* for the bytes of a partial result */

/* A sort shares the work out more evenly. That pays for it from so many entries of more than so
 * many bytes, or so many bytes in all. At 1.2 million rows of 512 bytes both take 270 us on an
 * H200. */
#define SORTED_ENTRIES (1 << 20)
#define SORTED_ROW_BYTES 128
#define SORTED_BYTES (1 << 30)

/* Along the last axis, threads do better to lie along the output, unless there is little of it. */
#define FEW_OUTER_ROWS 8
#define FEW_ELEMENTS (1 << 20)

/* A starting table is copied in passing up to so many rows for each entry, and bytes more. */
#define COPIED_ROWS_EACH 2
#define COPIED_BYTES (1 << 22)

static bool is_in_packs(const Call *call, const Problem *p) {
    const Reduction *r = &p->r;
    return coverage_of(call, r->extents, r->values, r->out) == BY_PACK &&
           (!p->extreme || !p->extreme->positions.buffer || is_packed(p->extreme->positions, 2));
}

static i64 elements_of(const Reduction *r) {
    return r->extents.outer * width_of(r);
}

/* Whether the kernel can read the starting table in the output's place, and copy the other rows. */
static bool starts_in_passing(const Call *call, const Problem *p) {
    const Reduction *r = &p->r;
    i64 rows = p->index->rows, row_bytes = elements_of(r) * size_of(r->out.dtype);
    return p->start && r->out.dtype == r->values.dtype &&
           p->start->from->dtype == p->start->out->dtype &&
           has_same_strides(p->start->from, p->start->out) &&
           (start_view(call, p->start->from).at - r->out.at) % 16 == 0 &&
           rows <= COPIED_ROWS_EACH * p->index->n + COPIED_BYTES / row_bytes;
}

static bool is_short_step(View v) {
    return v.row == (i32)v.row;
}

static bool size_problem(const Call *call, const Problem *p, LocalArgs *args) {
    const Reduction *r = &p->r;
    const Index *index = p->index;
    i64 size = size_of(r->values.dtype), lanes = is_in_packs(call, p) ? PACK_LANES(size) : 1;
    LocalWork work = {index->n,
                      index->rows,
                      elements_of(r) / lanes,
                      elements_of(r) * size,
                      .resident = lanes > 1          ? 2
                                  : p->rule == EXACT ? 3
                                                     : 4,
                      .has_lines = has_flat_lines(index),
                      .fills = !r->store.accumulate || starts_in_passing(call, p)};
    *args = (LocalArgs){.mid = divider(r->extents.mid), .inner = divider(r->extents.inner / lanes)};
    return elements_of(r) <= MOST_ROW_ELEMENTS && index->source_rows <= INT32_MAX &&
           is_short_step(r->values) && is_short_step(r->weights) && is_short_step(r->out) &&
           size_local_work(call->tuning, work, args);
}

/* A plan's tables take a launch more, which only a short index feels. */
Fit fit_local(const Call *call, const Problem *p) {
    const Index *index = p->index;
    bool needs_no_plan = !has_segments(index) || index->n <= ONE_LAUNCH_ENTRIES;
    if (!call->tuning->gpu_shape || index->is_sorted || !size_problem(call, p, p->local))
        return IMPOSSIBLE;
    i64 outer = p->r.extents.outer, row_bytes = elements_of(&p->r) * size_of(p->r.values.dtype);
    bool suits_across = width_of(&p->r) == 1 && outer > FEW_OUTER_ROWS &&
                        index->n + index->rows > FEW_ELEMENTS / outer;
    bool suits_sort = (index->n > SORTED_ENTRIES && row_bytes > SORTED_ROW_BYTES) ||
                      index->n * row_bytes > SORTED_BYTES;
    return preferred_if(needs_no_plan && !suits_across && !suits_sort);
}

static KernelId kernel_for(const Call *call, const Problem *p) {
    bool packs = is_in_packs(call, p);
    if (p->extreme)
        return packs ? KERNEL_extreme_local_packed : KERNEL_extreme_local_single;
    if (p->rule == EXACT)
        return packs ? KERNEL_exact_local_packed : KERNEL_exact_local_single;
    return packs ? KERNEL_sum_local_packed : KERNEL_sum_local_single;
}

static void describe_operands(Call *call, const Problem *p, LocalArgs *args) {
    const Reduction *r = &p->r;
    i64 size = larger(size_of(accumulator_of(r->values.dtype)), 4);
    i64 words = p->extreme ? 2 : p->rule == EXACT ? RECORD_WORDS_OF(size) : 1;
    args->r = *r;
    if (p->extreme) {
        args->positions = list_of(p->extreme->positions);
        args->grading = p->extreme->grading;
        args->after = p->extreme->after, args->length = p->extreme->length;
    }
    args->start = list_of(r->out);
    args->value_step = (i32)r->values.row;
    args->weight_step = (i32)r->weights.row;
    args->out_step = (i32)r->out.row;
    args->mean_start = p->a_is ? 1 + (u32)*p->a_is : 0;
    args->has_weights = r->weights.buffer != 0;
    args->loads_old = r->store.accumulate && r->out.dtype == r->values.dtype;
    args->reads_once &= !has_source(p->index) && !r->take.buffer;
    args->partial_bytes = (u32)(elements_of(r) * size * words);
    args->partials = list_of(
        scratch_bytes(call, 2 * (size_t)(p->index->n >> args->run_bits) * args->partial_bytes));
}

void run_local(Call *call, Problem *p) {
    LocalArgs *args = p->local;
    describe_operands(call, p, args);
    u32 fill = p->r.store.accumulate ? 0 : STEP_FILL;
    if (starts_in_passing(call, p) && fills_in_passing(args))
        args->start = list_of(start_view(call, p->start->from)), fill = STEP_FILL;
    else
        check_and_start(call, p);
    partition_index(call, p->index, args);
    KernelId kernel = kernel_for(call, p);
    int dtype = p->extreme ? copy_dtype(p->r.values.dtype) : p->r.values.dtype;
    if (fill && !fills_in_passing(args))
        launch_parts(call, kernel, dtype, args, fill), fill = 0;
    bool hands_over = call->tuning->has_fences;
    launch_parts(call, kernel, dtype, args, fill | STEP_RUNS | (hands_over ? STEP_SLICES : 0));
    if (args->p.tiles && !hands_over)
        launch_parts(call, kernel, dtype, args, STEP_SLICES);
}
