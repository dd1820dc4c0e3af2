/* The first level of wide rows: a work-group stages a tile of the sorted order, and teams of its
 * threads sum the runs. */
#include "common/reduce_by_key/paths.h"

#define LEAST_COLUMNS 5      /* threads along a row */
#define TEAM_SHARE 40        /* a tile's positions for each of its teams */
#define NARROW_TEAM_SHARE 64 /* the same for elements under 4 bytes */

static bool is_in_packs(const Call *call, const Reduction *r) {
    return coverage_of(call, r->extents, r->values, r->out) == BY_PACK;
}

static i64 columns_of(const Call *call, const Reduction *r) {
    return ceil_div(r->extents.inner,
                    is_in_packs(call, r) ? PACK_LANES(size_of(r->values.dtype)) : BATCH);
}

Fit fit_tiles(const Call *call, const Problem *p) {
    return preferred_if(columns_of(call, &p->r) >= LEAST_COLUMNS);
}

void run_tiles(Call *call, Problem *p) {
    SumArgs args = first_level(call, p, false);
    const Reduction *r = &args.r;
    Tiling *tiling = &args.tiling;
    i64 group = call->tuning->group, n = args.segments.n;
    args.columns = divider(columns_of(call, r));
    tiling->chunks = divider(ceil_div(args.columns.by, group));
    tiling->team = (i32)ceil_div(args.columns.by, tiling->chunks.by);
    /* A thread stages at most one batch, and a few work-groups must be left for each unit. */
    i64 across = r->extents.outer * r->extents.mid * tiling->chunks.by;
    i64 share = n * across / ((i64)call->tuning->units * GPU_RARE_WAVES);
    i64 each_team = size_of(r->values.dtype) < 4 ? NARROW_TEAM_SHARE : TEAM_SHARE;
    i64 most = smaller(group / tiling->team * each_team, group * BATCH - RUN);
    tiling->positions = (i32)round_up(larger(smaller(most, share), 1), BATCH);
    tiling->tiles = divider(ceil_div(n, tiling->positions));
    LAUNCH_SHARING(call, is_in_packs(call, r) ? KERNEL_sum_tile_packed : KERNEL_sum_tile_single,
                   r->values.dtype, args, tiling->tiles.by * across,
                   (size_t)TILE_LOCAL_BYTES(tiling->positions));
    reduce_later_levels(call, &args);
}
