#include "common/segments/tally.h"

#include "common/segments/segments.h"

#define ROWS_EACH 4         /* for each entry; one thread goes through every thread's tallies */
#define MOST_ROWS (1 << 19) /* whose tallies stay in a cache */
#define FAR_BYTES (1 << 23) /* of the order's lines that are being written, likewise */

static i64 threads_for(const Call *call, i64 n) {
    return smaller(groups_for(call, n, 1), call->tuning->units);
}

bool suits_tallies(const Call *call, i64 n, i64 rows) {
    i64 threads = threads_for(call, n);
    return !call->tuning->gpu_shape && n > 0 && rows <= MOST_ROWS &&
           rows * threads * threads <= n * ROWS_EACH &&
           smaller(rows * CACHE_LINE, n * (i64)sizeof(u32)) <= FAR_BYTES;
}

void fill_by_tallies(Call *call, const Segments *segments, Keys keys, View payload,
                     const Index *unchecked) {
    TallyArgs args = {call->ctx->fault, keys, *segments, list_of(payload),
                      .tiles = threads_for(call, segments->n)};
    args.tile = ceil_div(segments->n, args.tiles);
    args.tallies = list_of(scratch_list(call, SAMESUM_I32, args.tiles * (keys.rows + 1)));
    args.descents = list_of(scratch_list(call, SAMESUM_I32, args.tiles));
    for (int level = 0; level < segments->levels; level++)
        args.first_long_run[level] = first_long_run(segments, level);
    LAUNCH(call, KERNEL_tally_keys, UNTYPED, args, args.tiles);
    if (unchecked && keys.bounds != BOUNDS_SKIP)
        raise_bad_index(call, unchecked);
    LAUNCH(call, KERNEL_list_tallies, UNTYPED, args, 1);
    LAUNCH(call, KERNEL_place_entries, UNTYPED, args, args.tiles);
}
