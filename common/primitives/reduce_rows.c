#include "common/primitives/reduce_rows.h"

/* A CPU sums a transposed matrix across its rows from so many rows and columns on. That reads up to
 * two blocks more of each row, so a row has at least so many blocks. */
#define ACROSS_ROWS 8
#define ACROSS_WIDTH 16
#define ACROSS_BLOCKS 8

/* Addends that lie along one stride need no division to find them. */
static i64 flatten(RowReduction *args, Extents extents) {
    View *a = &args->a, *b = &args->b;
    if (extents.inner == 1) {
        a->inner = a->outer;
        b->inner = b->outer;
    } else if (extents.outer > 1 &&
               (a->outer != a->inner * extents.inner || b->outer != b->inner * extents.inner)) {
        return extents.inner;
    }
    a->outer = b->outer = 0;
    return extents.outer * extents.inner;
}

static bool has_whole_packs(const Call *call, const RowReduction *args) {
    int lanes = PACK_LANES(size_of(args->a.dtype));
    return call->packs && args->inner.by % lanes == 0 && args->count_scale % lanes == 0 &&
           is_packed(args->a, lanes) &&
           (args->kind != REDUCE_PRODUCTS || is_packed(args->b, lanes));
}

/* Whether the tiles of every work-group follow each other in memory. */
static bool is_one_stretch(const Call *call, const RowReduction *args) {
    i64 size = size_of(args->a.dtype);
    bool fills_group = args->length > (i64)call->tuning->group / 2 * STRIP_OF(size, false);
    bool rows_adjoin = args->mid.by == 1 && (args->rows == 1 || args->a.row == args->length * size);
    return args->kind != REDUCE_PRODUCTS && !args->take.buffer && args->a.inner == size &&
           args->inner.by == args->length && (fills_group || rows_adjoin);
}

static bool has_short_rows(const RowReduction *args) {
    return args->kind != REDUCE_PRODUCTS && args->length <= SHORT_ROW && !args->take.buffer &&
           args->inner.by == args->length && args->mid.by == 1 && !args->count_scale;
}

static KernelId kernel_for(const Call *call, const RowReduction *args) {
    static const KernelId in_packs[] = {[REDUCE_PLAIN] = KERNEL_reduce_packed,
                                        [REDUCE_SQUARES] = KERNEL_reduce_squares,
                                        [REDUCE_PRODUCTS] = KERNEL_reduce_products};
    if (!call->tuning->gpu_shape)
        return KERNEL_reduce_spans;
    if (has_short_rows(args))
        return KERNEL_reduce_short;
    if (has_whole_packs(call, args))
        return in_packs[args->kind];
    return is_one_stretch(call, args) ? KERNEL_reduce_staged : KERNEL_reduce_single;
}

/* Addends of one thread. */
static i64 strip_for(const Call *call, const RowReduction *args) {
    return call->tuning->gpu_shape ? STRIP_OF(size_of(args->a.dtype), has_whole_packs(call, args))
                                   : 1;
}

/* Sets the smallest tile that holds a row, up to the largest that the kernels have. */
static void choose_tiles(const Call *call, RowReduction *args) {
    const Tuning *tuning = call->tuning;
    i64 each = strip_for(call, args);
    i64 most = tuning->gpu_shape ? tuning->group : SPAN_TILE;
    args->team_bits = bits_for(smaller(ceil_div(args->length, each), most));
    args->tiles = divider(ceil_div(args->length, each << args->team_bits));
}

static void launch_tiles(Call *call, const RowReduction *args) {
    const Tuning *tuning = call->tuning;
    KernelId kernel = kernel_for(call, args);
    i64 tiles = args->rows * args->mid.by * args->tiles.by;
    i64 items = kernel == KERNEL_reduce_short ? ceil_div(tiles, BATCH) : tiles << args->team_bits;
    i64 groups = tuning->gpu_shape ? groups_for(call, items, 1)
                                   : groups_for(call, tiles, (i64)1 << args->team_bits);
    size_t group = (size_t)tuning->group;
    LAUNCH_SHARING(call, kernel, args->a.dtype, *args, groups,
                   kernel == KERNEL_reduce_staged ? STAGED_LOCAL_BYTES(group)
                                                  : group * sizeof(u64));
}

static void take_partials(RowReduction *args, View sums, i64 tiles) {
    args->a = sums;
    args->b = args->b_take = (View){0};
    args->kind = REDUCE_PLAIN;
    args->length = tiles;
    args->inner = divider(tiles);
    /* Tiles past a count hold padding, so all that matters from here on is whether it is 0. */
    args->count_scale = args->count_scale ? tiles : 0;
}

/* Sums each tile into scratch, and makes those sums the addends. */
static void reduce_to_partials(Call *call, RowReduction *args) {
    int dtype = accumulator_of(args->a.dtype);
    i64 tiles = args->tiles.by;
    RowReduction first = *args;
    first.out = scratch_rows(call, dtype, args->rows, (Extents){1, args->mid.by, tiles});
    first.put = (View){0};
    first.store = plain_store(dtype);
    launch_tiles(call, &first);
    take_partials(args, first.out, tiles);
}

static bool suits_across(const Call *call, const RowReduction *args) {
    return !call->tuning->gpu_shape && args->kind != REDUCE_PRODUCTS && !args->count.buffer &&
           args->rows * args->mid.by == 1 && args->a.outer == size_of(args->a.dtype) &&
           args->extents.outer >= ACROSS_ROWS && args->extents.inner >= ACROSS_WIDTH;
}

/* Sums blocks of addends into scratch, and makes those sums the addends. */
static void reduce_across(Call *call, RowReduction *args) {
    RowReduction first = *args;
    first.team_bits = (i32)smaller(bits_for(args->inner.by / ACROSS_BLOCKS / 2 + 1), RUN_BITS);
    i64 blocks = ceil_div(args->length, (i64)1 << first.team_bits);
    first.out = scratch_rows(call, accumulator_of(args->a.dtype), 1, (Extents){1, 1, blocks});
    i64 items = ceil_div(args->extents.outer, SPAN) * ceil_div(args->inner.by, ACROSS_COLUMNS);
    LAUNCH(call, KERNEL_reduce_across, args->a.dtype, first,
           groups_for(call, items, args->length / items));
    take_partials(args, first.out, blocks);
}

RowReduction with_flat_addends(const Call *call, const RowReduction *r) {
    RowReduction args = *r;
    args.fault = call->ctx->fault;
    args.length = r->extents.outer * r->extents.inner;
    args.mid = divider(r->extents.mid);
    args.kind = r->b.buffer ? REDUCE_PRODUCTS : r->kind;
    args.inner = divider(flatten(&args, r->extents));
    return args;
}

void reduce_rows(Call *call, const RowReduction *r) {
    RowReduction args = with_flat_addends(call, r);
    if (suits_across(call, &args))
        reduce_across(call, &args);
    for (choose_tiles(call, &args); args.tiles.by > 1; choose_tiles(call, &args))
        reduce_to_partials(call, &args);
    launch_tiles(call, &args);
}
