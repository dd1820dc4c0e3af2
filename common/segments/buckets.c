/* Each tile deals its entries out to buckets, by a hash of their keys, and then each bucket is
 * collected and grouped in local memory. */
#include "common/segments/buckets.h"

#include "common/segments/segments.h"

/* The entries up to which buckets beat a sort of one pass, of two, and of more. A sort has more
 * steps, but is not slowed by keys that are nearly hot. */
#define MOST_FOR_ONE_PASS (1 << 17)
#define MOST_FOR_TWO_PASSES (1 << 20)
#define MOST_FOR_MORE (7 << 19)

#define DEAL_WAVES 2 /* work-groups for each unit */
#define COLLECT_WAVES 3
#define MOST_ITEMS 16   /* of a thread, in a tile or a round */
#define MOST_BLOCK 16   /* neighbouring keys that share a bucket, */
#define LEAST_BLOCKS 32 /* as long as each has about so many blocks */
#define LEAST_HOT_SAMPLES 6
#define LEAST_HOT_ENTRIES 1024

/* The keys of a bucket: if the rows are so few that each has its own slot; and otherwise, should
 * every entry have another key, as a rule and at most. */
#define DENSE_KEYS(slots) ((slots) - (i64)2 * MOST_BLOCK)
#define USUAL_KEYS(slots) ((slots)*5 / 8)
#define MOST_KEYS(slots) ((slots)*3 / 4)

static i64 dealing_bytes(i64 group, i64 items) {
    return SCAN_LOCAL_BYTES(group) + ROUND_LOCAL_BYTES(group, items);
}

static i64 collecting_bytes(i64 group, i64 items, i64 tiles) {
    return dealing_bytes(group, items) + TABLE_LOCAL_BYTES(group) + PIECES_LOCAL_BYTES(tiles);
}

/* A bucket finds the pieces of as many tiles as there are digits. */
static i64 items_of_tile(const Tuning *tuning, i64 n) {
    i64 group = tuning->group, each = ceil_div(n, group * tuning->units * DEAL_WAVES);
    return larger(ceil_div(each, ceil_div(each, MOST_ITEMS)),
                  ceil_div(n, ROUND_DIGITS_OF(group) * group));
}

/* Enough for each to fit one round and its table, and then whole waves, unless that would leave
 * many threads without an entry. */
static i64 buckets_for(const Tuning *tuning, i64 n, i64 rows) {
    i64 group = tuning->group, slots = ROUND_DIGITS_OF(group);
    i64 for_keys = smaller(ceil_div(n, USUAL_KEYS(slots)), ceil_div(rows, DENSE_KEYS(slots)));
    i64 needed = larger(ceil_div(n, MOST_ITEMS * group * 7 / 8), for_keys);
    return smaller(round_up(needed, (i64)tuning->units * COLLECT_WAVES),
                   larger(ceil_div(n, group * 3 / 4), needed));
}

/* Room for a bucket of twice the average size, as far as the device has it. */
static i64 items_of_round(const Tuning *tuning, i64 entries, i64 tiles) {
    i64 items = smaller(larger(2 * ceil_div(entries, tuning->group), MOST_ITEMS / 2), MOST_ITEMS);
    while (items > 0 && collecting_bytes(tuning->group, items, tiles) > tuning->local_bytes)
        items--;
    return items;
}

/* With no buckets if the device has no room for them. */
static BucketArgs shape_for(const Tuning *tuning, i64 n, i64 rows) {
    i64 group = tuning->group, digits = ROUND_DIGITS_OF(group);
    i64 items = items_of_tile(tuning, n), tiles = ceil_div(n, items * group);
    i64 hot_samples = larger(LEAST_HOT_ENTRIES * digits / n, LEAST_HOT_SAMPLES);
    i64 buckets = smaller(buckets_for(tuning, n, rows), digits - 1 - digits / hot_samples);
    i64 round_items = items_of_round(tuning, ceil_div(n, buckets), tiles);
    bool fits = round_items >= BATCH && items <= MOST_ITEMS &&
                dealing_bytes(group, items) <= tuning->local_bytes &&
                (n <= buckets * MOST_KEYS(digits) || rows <= buckets * DENSE_KEYS(digits));
    return (BucketArgs){.tiles = (i32)tiles,
                        .items = (i32)items,
                        .buckets = fits ? (i32)buckets : 0,
                        .round_items = (i32)round_items,
                        .hot_digits = (i32)(digits / hot_samples),
                        .hot_samples = (i32)hot_samples,
                        .per_bucket = (u32)smaller(ceil_div((i64)1 << 32, buckets), UINT32_MAX),
                        .block_bits =
                            bits_for(smaller(rows / (buckets * LEAST_BLOCKS) + 1, MOST_BLOCK))};
}

bool suits_buckets(const Call *call, i64 n, i64 rows) {
    i64 passes = ceil_div(bits_for(rows), GPU_DIGIT_BITS);
    i64 most = passes <= 1 ? MOST_FOR_ONE_PASS : passes == 2 ? MOST_FOR_TWO_PASSES : MOST_FOR_MORE;
    return call->tuning->gpu_shape && !(call->ctx->device.lacks & SAMESUM_LACKS_ATOMICS_64) &&
           n > 0 && n <= most && rows < INT32_MAX && shape_for(call->tuning, n, rows).buckets > 0;
}

void fill_by_buckets(Call *call, const Segments *segments, Keys keys, View payload, bool skips,
                     const Index *unchecked) {
    i64 group = call->tuning->group;
    BucketArgs args = shape_for(call->tuning, segments->n, keys.rows);
    args.fault = call->ctx->fault;
    args.keys = keys;
    args.segments = *segments;
    args.payload = list_of(payload);
    args.skips = skips;
    if (unchecked) {
        args.flat = flat_lines_of(unchecked);
        args.names = fault_names(call, unchecked->name);
    }
    args.dealt = list_of(scratch_list(call, SAMESUM_I64, segments->n));
    args.starts = list_of(scratch_list(call, SAMESUM_I64, args.tiles * group));
    args.claimed = list_of(scratch_list(call, SAMESUM_I64, 1));
    args.slices = list_of(scratch_bytes(call, (size_t)args.hot_digits * sizeof(Slice)));
    for (int level = 0; level < segments->levels; level++)
        args.first_long_run[level] = first_long_run(segments, level);
    LAUNCH_SHARING(call, KERNEL_deal_entries, UNTYPED, args, args.tiles,
                   (size_t)dealing_bytes(group, args.items));
    LAUNCH_SHARING(call, KERNEL_collect_buckets, UNTYPED, args, args.buckets + args.hot_digits,
                   (size_t)collecting_bytes(group, args.round_items, args.tiles));
    call->checks_data |= keys.bounds != BOUNDS_SKIP;
}
