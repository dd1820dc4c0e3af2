/* The first level of narrow rows: a work-group loads a tile's addends into local memory, and its
 * threads sum the runs there.
 *
 * On an H100 it is 1.9 times as fast as the next path on sorted scalars in segments of 2,000. */
#include "common/reduce_by_key/paths.h"

#define THREAD_BYTES (STAGED_BYTES * 31 / 32) /* less the gaps */
#define MOST_ELEMENTS 32                      /* of a row */
#define MOST_TAKEN_ELEMENTS 3                 /* of one that comes by a source */
#define LEAST_ADDENDS 2048                    /* of each outer row, where there are several */
#define WAVES 4

/* Its last run may end beyond a tile. */
static i64 most_positions(const Call *call, const Reduction *r) {
    i64 size = larger(size_of(accumulator_of(r->values.dtype)), 4);
    return ((i64)call->tuning->group * THREAD_BYTES / size / width_of(r) - RUN) / RUN * RUN;
}

/* Rows of several elements are gathered as fast by a thread for each run and column, and many outer
 * rows of single elements share the finding of their runs there. */
Fit fit_staged(const Call *call, const Problem *p) {
    if (most_positions(call, &p->r) <= 0)
        return IMPOSSIBLE;
    i64 width = width_of(&p->r), n = entries_of(p);
    bool fills_groups = p->r.extents.outer == 1 || (width > 1 && n * width >= LEAST_ADDENDS);
    bool is_streamed = is_in_order(p) && !p->r.take.buffer && !(p->index && has_source(p->index));
    i64 most = is_streamed ? MOST_ELEMENTS : is_in_order(p) ? MOST_TAKEN_ELEMENTS : 1;
    return preferred_if(width <= most && fills_groups);
}

void run_staged(Call *call, Problem *p) {
    SumArgs args = first_level(call, p, false);
    const Reduction *r = &args.r;
    Tiling *tiling = &args.tiling;
    i64 n = args.segments.n, size = size_of(r->values.dtype), inner = r->extents.inner;
    tiling->inner = divider(inner);
    tiling->width = (i32)width_of(r);
    bool is_flat = !args.segments.order.buffer && !r->take.buffer && !r->weights.buffer &&
                   call->packs && r->extents.mid == 1 && (inner == 1 || r->values.inner == size) &&
                   r->values.row == inner * size && (r->values.at | (u64)r->values.outer) % 16 == 0;
    i64 share = larger(n * r->extents.outer / ((i64)call->tuning->units * WAVES),
                       (i64)call->tuning->group / tiling->width);
    tiling->positions = (i32)smaller(most_positions(call, r), round_up(larger(share, 1), RUN));
    tiling->tiles = divider(ceil_div(n, tiling->positions));
    i64 addends = (i64)(tiling->positions + RUN) * tiling->width;
    LAUNCH_SHARING(
        call, is_flat ? KERNEL_sum_staged_flat : KERNEL_sum_staged_single, r->values.dtype, args,
        tiling->tiles.by * r->extents.outer,
        (size_t)((addends + addends / 32) * larger(size_of(accumulator_of(r->values.dtype)), 4)));
    reduce_later_levels(call, &args, p->rule);
}
