/* Each pass of the radix sort counts every tile's digits, scans the counts, and moves the keys. */
#include "common/segments/sort.h"

#include "common/layout.h"
#include "common/primitives/locate.h"

#define CPU_KEY_TILE 16384 /* the fewest keys in a tile */
#define CPU_SORT_WAVES 2
#define BAND_WAVES 8     /* a GPU's bands for each unit, at most */
#define MOST_BAND_BITS 4 /* the counts within one have 16 bits */

static void sort_pass(Call *call, SortArgs *args) {
    const Tuning *tuning = call->tuning;
    bool on_gpu = tuning->gpu_shape;
    size_t group = on_gpu ? (size_t)tuning->group : 0;
    LAUNCH_SHARING(call, on_gpu && args->shift == 0 ? KERNEL_count_keys : KERNEL_count_digits,
                   UNTYPED, *args, args->tiles, on_gpu * COUNT_LOCAL_BYTES(group));
    if (args->is_scanned)
        LAUNCH_SHARING(call, KERNEL_scan_counts, UNTYPED, *args,
                       on_gpu ? ceil_div((1 << args->bits) + 1, SCAN_COLUMNS) : 1,
                       sizeof(u32) * group);
    LAUNCH_SHARING(call, on_gpu && args->is_wide ? KERNEL_move_wide_keys : KERNEL_move_keys,
                   UNTYPED, *args,
                   on_gpu ? ceil_div(args->n, (i64)group * SORT_ITEMS) : args->tiles,
                   on_gpu * SORT_LOCAL_BYTES(group));
}

/* The more digits, the shorter the stretches that a tile writes, which costs most beyond the cache.
 * On an H100, ten million keys of 18 bits take 0.7 of the time in three passes that they do in two.
 */
static int gpu_digit_bits(i64 n) {
    return GPU_DIGIT_BITS - (n > 1500000) - (n > 3000000) - (n > 24000000);
}

static void radix_sort(Call *call, SortBuffers *buffers, SortArgs args, int bits) {
    const Tuning *tuning = call->tuning;
    int passes = (int)ceil_div(bits, tuning->gpu_shape ? gpu_digit_bits(args.n) : CPU_DIGIT_BITS);
    args.bits = (int)ceil_div(bits, passes);
    i64 gpu_tile = (i64)tuning->group * SORT_ITEMS, gpu_tiles = ceil_div(args.n, gpu_tile);
    if (tuning->gpu_shape)
        args.band_bits =
            (u32)smaller(bits_for(gpu_tiles / ((i64)tuning->units * BAND_WAVES)), MOST_BAND_BITS);
    if (args.band_bits)
        args.within = list_of(scratch_bytes(call, (size_t)(gpu_tiles << args.bits) * sizeof(u16)));
    args.member_flips = tuning->forced.reverse ? 31 : 0;
    args.tile = tuning->gpu_shape
                    ? gpu_tile << args.band_bits
                    : larger(ceil_div(args.n, (i64)tuning->units * CPU_SORT_WAVES), CPU_KEY_TILE);
    args.tiles = ceil_div(args.n, args.tile);
    args.is_scanned = !tuning->gpu_shape || args.tiles > SCAN_BATCH || args.band_bits;
    args.is_wide = buffers->keys.dtype == SAMESUM_I64;
    i64 pitch = tuning->gpu_shape ? COUNTS_PITCH : 1 << args.bits;
    args.counts = list_of(scratch_list(call, SAMESUM_I32, (args.tiles + 1) * pitch));
    args.was_sorted = list_of(scratch_list(call, SAMESUM_I32, 1));
    args.last_keys = list_of(passes % 2 ? buffers->spare_keys : buffers->keys);
    args.last_payload = list_of(passes % 2 ? buffers->spare_payload : buffers->payload);
    for (; args.shift < bits; args.shift += args.bits) {
        args.bits = (int)smaller(args.bits, bits - args.shift);
        args.keys = list_of(buffers->keys);
        args.keys_out = list_of(buffers->spare_keys);
        args.payload_out = list_of(buffers->spare_payload);
        sort_pass(call, &args);
        *buffers = (SortBuffers){buffers->spare_keys, buffers->spare_payload, buffers->keys,
                                 buffers->payload};
        args.payload = list_of(buffers->payload);
    }
}

SortBuffers sort_by_key(Call *call, SortBuffers lists, Keys index, View payload, i64 n,
                        i64 highest) {
    SortArgs args = {.fault = call->ctx->fault,
                     .index = index,
                     .payload = list_of(payload.buffer ? payload : lists.payload),
                     .n = n};
    int dtype = index_dtype_for(index.rows), bits = 64 - __builtin_clzll((u64)highest | 1);
    if (lists.keys.buffer)
        args.index = checked_keys(lists.keys, index.rows);
    else
        lists.keys = sortable_list(call, dtype, n);
    if (!lists.payload.buffer)
        lists.payload = sortable_list(call, SAMESUM_I32, n);
    lists.spare_keys = sortable_list(call, dtype, n);
    lists.spare_payload = sortable_list(call, SAMESUM_I32, n);
    if (n == 0 || (highest <= 0 && !call->tuning->gpu_shape))
        return lists;
    radix_sort(call, &lists, args, highest > 0 ? bits : 1);
    return lists;
}
