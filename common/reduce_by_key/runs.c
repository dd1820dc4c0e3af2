#include "common/reduce_by_key/reduce_by_key.h"

#include "common/primitives/map.h"

static SumArgs args_for(const Call *call, const Sum *sum) {
    return (SumArgs){.fault = call->ctx->fault,
                     .out = sum->out,
                     .values = sum->values,
                     .weights = sum->weights,
                     .alpha = sum->scaling.alpha,
                     .take = sum->take,
                     .length = -1,
                     .outer = sum->extents.outer,
                     .mid = divider(sum->extents.mid),
                     .inner = sum->extents.inner,
                     .spread = {.total = 1},
                     .store = sum->scaling.store};
}

/* Room for the sums of 2^bits addends of the groups that have more; see first_slot. */
static View partial_sums(Call *call, const Sum *sum, i64 groups, i64 addends, int bits) {
    i64 before = addends >> bits;
    return scratch_rows(call, accumulator_of(sum->values.dtype),
                        before + smaller(groups, before) + 1, sum->extents);
}

static bool is_adjacent(const Call *call, const SumArgs *args, Coverage coverage) {
    return call->tuning->gpu_shape && coverage != ACROSS_OUTER && !args->order &&
           !args->take.buffer && !args->weights.buffer;
}

/* `units` is the most that the level can have, and `addends` about how many each has. */
static void launch_level(Call *call, const Sum *sum, SumArgs *args, i64 units, i64 addends) {
    static const KernelId kernels[] = {[BY_ELEMENT] = KERNEL_sum_single,
                                       [BY_PACK] = KERNEL_sum_packed,
                                       [BY_SPAN] = KERNEL_sum_spans,
                                       [ACROSS_OUTER] = KERNEL_sum_across};
    int dtype = args->values.dtype;
    Coverage coverage = coverage_of(call, sum->extents, args->values, args->out);
    KernelId kernel = kernels[coverage];
    if (args->level == 0 && args->spread.total > 1)
        kernel = KERNEL_sum_spread, coverage = BY_ELEMENT;
    else if (is_adjacent(call, args, coverage))
        kernel = KERNEL_sum_adjacent, coverage = BY_ELEMENT;
    Items items = items_of(coverage, sum->extents, dtype);
    if (coverage == ACROSS_OUTER) {
        bool short_runs = call->tuning->gpu_shape && args->level == 0 && addends <= 2;
        args->across_bits = short_runs ? ACROSS_SHORT_BITS : bits_for(BATCH);
        items.elements = (i64)1 << args->across_bits;
        items.outer = ceil_div(args->outer, items.elements);
    }
    args->columns = divider(items.columns);
    args->units = divider(units);
    i64 groups = groups_for(call, items.outer * units * sum->extents.mid * items.columns,
                            items.elements * addends);
    if (args->level > 0 && args->length < 0 && call->tuning->gpu_shape)
        groups = smaller(groups, larger((i64)call->tuning->units * GPU_RARE_WAVES, groups / 8));
    LAUNCH(call, kernel, dtype, *args, groups);
}

static bool tiles_are_packed(const Call *call, const Sum *sum) {
    return coverage_of(call, sum->extents, sum->values, sum->out) == BY_PACK;
}

static i64 tile_columns(const Call *call, const Sum *sum) {
    int lanes = tiles_are_packed(call, sum) ? PACK_LANES(size_of(sum->values.dtype)) : BATCH;
    return ceil_div(sum->extents.inner, lanes);
}

static bool suits_tiles(const Call *call, const Sum *sum, const SumArgs *args) {
    return call->tuning->gpu_shape && args->order && args->spread.total == 1 &&
           tile_columns(call, sum) >= TILE_LEAST_COLUMNS;
}

static void launch_tiles(Call *call, const Sum *sum, SumArgs *args, i64 positions) {
    i64 group = call->tuning->group, columns = tile_columns(call, sum);
    args->columns = divider(columns);
    args->chunks = divider(ceil_div(columns, group));
    args->team = (i32)ceil_div(columns, args->chunks.by);
    /* A thread stages at most one batch, and a few work-groups must be left for each unit. */
    i64 across = args->outer * args->mid.by * args->chunks.by;
    i64 share = positions * across / ((i64)call->tuning->units * GPU_RARE_WAVES);
    i64 each_team = size_of(args->values.dtype) < 4 ? NARROW_TEAM_SHARE : TEAM_SHARE;
    i64 tile = smaller(group / args->team * each_team, group * BATCH - RUN);
    args->tile = (i32)round_up(larger(smaller(tile, share), 1), BATCH);
    args->tiles = divider(ceil_div(positions, args->tile));
    args->positions = (i32)positions;
    LAUNCH_SHARING(
        call, tiles_are_packed(call, sum) ? KERNEL_sum_tile_packed : KERNEL_sum_tile_single,
        args->values.dtype, *args, args->tiles.by * across, (size_t)TILE_LOCAL_BYTES(args->tile));
}

/* The partial sums just written are the next level's addends. */
static void next_level(SumArgs *args) {
    args->values = args->partials;
    args->weights = args->take = args->lookup = args->partials = (View){0};
    args->order = 0;
    args->squares = false;
    args->level++;
}

static i64 from_tally(const Segments *groups, View table) {
    return (i64)(table.at - groups->tally.at);
}

static void sum_levels(Call *call, const Sum *sum, const Segments *groups, SumArgs args) {
    i64 addends = groups->n * groups->spread;
    args.tally = groups->tally;
    args.starts = from_tally(groups, groups->starts);
    args.heads = from_tally(groups, groups->heads);
    args.earlier = from_tally(groups, groups->earlier);
    for (; args.level < groups->levels; next_level(&args)) {
        int level = args.level;
        if (level + 1 < groups->levels)
            args.partials =
                partial_sums(call, sum, most_segments(groups), addends, RUN_BITS * (level + 1));
        args.runs = from_tally(groups, groups->runs) + groups->table[level] * (i64)sizeof(LongRun);
        i64 units = groups->table[level + 1] - groups->table[level];
        if (level == 0)
            units += args.lookup.buffer ? groups->rows : most_segments(groups);
        if (suits_tiles(call, sum, &args))
            launch_tiles(call, sum, &args, groups->n);
        else
            launch_level(call, sum, &args, units,
                         (addends >> RUN_BITS * level) / larger(units, 1) + 1);
    }
}

/* A written sum must reach the rows that have no group too. A table of the rows' groups lets it
 * write each row once, but is as long as the output. An output that is also an input has no more
 * rows than there are entries, so it is never zeroed. */
static void prepare_to_write(Call *call, const Sum *sum, const Segments *groups, SumArgs *args) {
    bool zeroes_faster = !call->tuning->gpu_shape && sum->extents.inner < SPAN_LEAST;
    i64 listed = zeroes_faster ? groups->n : LOOKUP_ROWS_EACH * groups->n + LOOKUP_ROWS_FREE;
    if (groups->rows > smaller(listed, INT32_MAX)) {
        zero_rows(call, sum->out, groups->rows, sum->extents);
        return;
    }
    View lookup = scratch_list(call, SAMESUM_I32, groups->rows);
    copy_list(call, lookup, (View){0}, groups->rows);
    list_groups(call, groups, lookup, false);
    if (suits_tiles(call, sum, args)) {
        map(call, &(Map){.kind = MAP_CLEAR,
                         .out = sum->out,
                         .take = lookup,
                         .rows = groups->rows,
                         .extents = sum->extents});
        return;
    }
    args->lookup = lookup;
    args->n = groups->rows;
}

static void sum_by_key(Call *call, const Sum *sum, const Segments *groups, SumArgs args) {
    args.keys = groups->keys;
    if (!args.store.accumulate)
        prepare_to_write(call, sum, groups, &args);
    sum_levels(call, sum, groups, args);
}

void sum_groups(Call *call, const Sum *sum, const Segments *groups, const Spread *spread) {
    SumArgs args = args_for(call, sum);
    args.order = from_tally(groups, groups->order);
    if (spread)
        args.spread = *spread;
    sum_by_key(call, sum, groups, args);
}

void sum_groups_compactly(Call *call, const Sum *sum, const Segments *groups) {
    SumArgs args = args_for(call, sum);
    args.order = from_tally(groups, groups->order);
    sum_levels(call, sum, groups, args);
}

void sum_carried(Call *call, const Sum *sum, const Segments *groups) {
    SumArgs args = args_for(call, sum);
    args.values = groups->order;
    args.values.dtype = accumulator_of(sum->values.dtype);
    args.weights = args.take = (View){0};
    sum_by_key(call, sum, groups, args);
}

static void sum_equal_levels(Call *call, const Sum *sum, i64 groups, SumArgs args) {
    for (int levels = levels_for(args.length); args.level < levels; next_level(&args)) {
        int bits = RUN_BITS * (args.level + 1);
        if (args.level + 1 < levels)
            args.partials = partial_sums(call, sum, groups, groups * args.length, bits);
        args.runs_each =
            divider(bits < 63 && args.length > 1 ? ((args.length - 1) >> bits) + 1 : 1);
        launch_level(call, sum, &args, groups * args.runs_each.by, smaller(args.length, RUN));
    }
}

void sum_equal_groups(Call *call, const Sum *sum, i64 groups, i64 length) {
    SumArgs args = args_for(call, sum);
    args.length = length;
    sum_equal_levels(call, sum, groups, args);
}

void sum_squared_rows(Call *call, const Sum *sum, i64 rows, View count) {
    SumArgs args = args_for(call, sum);
    args.length = rows;
    args.tally = count;
    args.squares = true;
    sum_equal_levels(call, sum, 1, args);
}
