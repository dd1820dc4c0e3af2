/* Exact sums along a row: tiles give words that stand for limbs, and levels add those up. */
#include "common/primitives/reduce_rows.h"

#define LEAST_TEAM 32    /* a warp */
#define TEAM_ADDENDS 256 /* from which a team beats one thread, which needs no second launch */
#define LONE_STRIPS 4    /* of one GPU thread */
#define LONE_WORDS 16    /* the most tiles' words that one GPU thread adds up, */
#define WORDS_IN_TEAM 4  /* or that each thread of a team does */
#define CPU_WORDS 4096

static bool has_words(const RowReduction *r) {
    return r->a.dtype == SAMESUM_I64;
}

/* Threads lie along a row, unless neighbouring rows lie closer together than its addends. */
static i64 team_for(const Call *call, const RowReduction *r) {
    i64 across = magnitude(r->mid.by > 1 ? r->a.mid : r->a.row), group = call->tuning->group;
    bool suits_columns = across < magnitude(r->a.inner) && r->rows * r->mid.by >= LEAST_TEAM;
    if (!call->tuning->gpu_shape || suits_columns ||
        r->length <= (has_words(r) ? LONE_WORDS : TEAM_ADDENDS))
        return 1;
    return r->length <= LEAST_TEAM * (has_words(r) ? WORDS_IN_TEAM : 4 * EXACT_STRIP) ? LEAST_TEAM
                                                                                      : group;
}

static i64 tile_for(const Call *call, const RowReduction *r, i64 team) {
    if (!call->tuning->gpu_shape)
        return has_words(r) ? CPU_WORDS : EXACT_TILE_OF(false, 1);
    if (has_words(r))
        return team > 1 ? team * WORDS_IN_TEAM : LONE_WORDS;
    return (team > 1 ? team : LONE_STRIPS) * EXACT_STRIP;
}

View scratch_exact_sums(Call *call, int dtype, i64 rows, i64 mid, i64 tiles) {
    i64 words = LIMBS_OF(size_of(accumulator_of(dtype))) + 1;
    View sums = scratch_rows(call, SAMESUM_I64, rows, (Extents){1, mid, tiles * words});
    sums.inner *= words;
    return sums;
}

size_t exact_local_bytes(const Call *call, int dtype) {
    size_t group = (size_t)call->tuning->group, size = (size_t)size_of(accumulator_of(dtype));
    return (size == 4 ? TALLIED_WORDS * sizeof(i64) * group : 0) +
           group / LEAST_TEAM * 4 * sizeof(u32) * (LIMBS_OF(size) + 1);
}

static void launch_tiles(Call *call, const ExactRowArgs *args, int dtype) {
    const RowReduction *r = &args->rows;
    i64 tiles = r->rows * r->mid.by * r->tiles.by;
    KernelId kernel = !r->team_bits  ? KERNEL_exact_rows_alone
                      : has_words(r) ? KERNEL_merge_words_in_teams
                                     : KERNEL_exact_rows_in_teams;
    i64 groups = r->team_bits ? ceil_div(tiles << r->team_bits, call->tuning->group)
                              : groups_for(call, tiles, smaller(args->tile, r->length) + RUN);
    LAUNCH_SHARING(call, kernel, dtype, *args, groups, exact_local_bytes(call, dtype));
}

void reduce_rows_exactly(Call *call, const RowReduction *given) {
    RowReduction r = with_flat_addends(call, given);
    int dtype = accumulator_of(r.out.dtype);
    for (;;) {
        i64 team = team_for(call, &r);
        ExactRowArgs args = {r, tile_for(call, &r, team), call->packs};
        i64 tiles = ceil_div(r.length, args.tile);
        args.rows.team_bits = bits_for(team);
        args.rows.tiles = divider(tiles);
        if (team == 1 && tiles == 1) {
            launch_tiles(call, &args, dtype);
            return;
        }
        args.rows.out = scratch_exact_sums(call, dtype, r.rows, r.mid.by, tiles);
        args.rows.put = (View){0};
        launch_tiles(call, &args, dtype);
        r.a = args.rows.out;
        r.length = tiles;
        r.inner = divider(tiles);
        if (r.count_scale) /* the tiles past that count hold zeros */
            r.count = (View){0}, r.count_scale = 0;
    }
}
