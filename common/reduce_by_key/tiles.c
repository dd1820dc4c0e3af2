/* The first level of wide rows: a work-group stages a tile of the sorted order, and teams of its
 * threads sum the runs. */
#include "common/reduce_by_key/paths.h"

#define LEAST_COLUMNS 5  /* threads along a row; or one pack fewer, */
#define SHORT_SEGMENT 16 /* if rows have so few entries that a tile has a run for every team */
#define TEAM_SHARE 64    /* a tile's positions for each of its teams; exact_tile takes no more */
#define LEAST_WAVES 6    /* work-groups for each unit */

/* Up to so many, a call lasts as long as its longest run, of which a team has more loads under way.
 * On an H100 that makes narrow packs up to 1.6 times as fast, in exact sums too. */
#define FEW_POSITIONS (1 << 18)

/* An exact sum of f32 has four work-groups on a unit at a time. Its runs take longer, so narrower
 * teams share a hot row out more evenly. */
#define EXACT_WAVES 4
#define EXACT_TEAM 64

/* Up to so many bytes of values leave the cache to the output, the tables and the code. That saves
 * a few microseconds, and slows their own loads by a few hundredths. */
#define ONCE_MOST_BYTES (400 << 20)

static bool is_in_packs(const Call *call, const Reduction *r) {
    return coverage_of(call, r->extents, r->values, r->out) == BY_PACK;
}

static i64 columns_of(const Call *call, const Reduction *r) {
    return ceil_div(r->extents.inner,
                    is_in_packs(call, r) ? PACK_LANES(size_of(r->values.dtype)) : BATCH);
}

Fit fit_tiles(const Call *call, const Problem *p) {
    i64 n = entries_of(p);
    bool has_short_segments = p->index && n / SHORT_SEGMENT < p->index->rows;
    bool packs = is_in_packs(call, &p->r), is_few = n <= FEW_POSITIONS / p->r.extents.outer;
    return preferred_if(columns_of(call, &p->r) >= LEAST_COLUMNS - (has_short_segments && packs) ||
                        (packs && is_few && !is_in_order(p)));
}

Fit fit_exact_tiles(const Call *call, const Problem *p) {
    return is_in_packs(call, &p->r) ? fit_tiles(call, p) : IMPOSSIBLE;
}

static KernelId kernel_for(const Call *call, const Reduction *r, i64 n) {
    i64 size = size_of(r->values.dtype), entry_bytes = r->extents.outer * width_of(r) * size;
    bool reads_once = is_float(r->values.dtype) && size <= 4 && !r->take.buffer &&
                      n <= ONCE_MOST_BYTES / entry_bytes;
    return !is_in_packs(call, r) ? KERNEL_sum_tile_single
           : reads_once          ? KERNEL_sum_tile_once
                                 : KERNEL_sum_tile_packed;
}

void run_tiles(Call *call, Problem *p) {
    SumArgs args = first_level(call, p, false);
    const Reduction *r = &args.r;
    Tiling *tiling = &args.tiling;
    i64 group = call->tuning->group, n = args.segments.n;
    args.columns = divider(columns_of(call, r));
    bool is_exact_f32 = p->rule == EXACT && r->values.dtype == SAMESUM_F32;
    tiling->chunks =
        divider(ceil_div(args.columns.by, is_exact_f32 ? smaller(group, EXACT_TEAM) : group));
    tiling->team = (i32)ceil_div(args.columns.by, tiling->chunks.by);
    /* A thread stages at most one batch, and a few work-groups must be left for each unit. */
    i64 across = r->extents.outer * r->extents.mid * tiling->chunks.by;
    i64 share =
        n * across / ((i64)call->tuning->units * (is_exact_f32 ? EXACT_WAVES : LEAST_WAVES));
    i64 most = smaller(group / tiling->team * TEAM_SHARE, group * BATCH - RUN);
    tiling->positions = (i32)round_up(larger(smaller(most, share), 1), BATCH);
    tiling->tiles = divider(ceil_div(n, tiling->positions));
    LAUNCH_SHARING(call, p->rule == EXACT ? KERNEL_exact_tile : kernel_for(call, r, n),
                   r->values.dtype, args, tiling->tiles.by * across,
                   (size_t)TILE_LOCAL_BYTES(tiling->positions));
    reduce_later_levels(call, &args, p->rule);
}
