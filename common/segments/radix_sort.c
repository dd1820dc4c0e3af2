/* The sort and scan of OpenCL and the CPU. Each pass counts every tile's digits, scans the counts,
 * and moves the keys. */
#include "common/segments/segments.h"

#define CPU_KEY_TILE 16384 /* the fewest keys in a tile */
#define CPU_SORT_WAVES 2

static size_t sort_local_bytes(const Tuning *tuning) {
    return tuning->gpu_shape ? SORT_LOCAL_BYTES((size_t)tuning->group) : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): each level is a tile shorter than the last
void tiled_scan(Call *call, View data, i64 n) {
    const Tuning *tuning = call->tuning;
    i64 tiles = tuning->gpu_shape ? ceil_div(n, (i64)tuning->group * SORT_ITEMS) : 1;
    ScanArgs args = {.data = data, .n = n};
    if (tiles > 1)
        args.totals = scratch_list(call, SAMESUM_I32, tiles);
    LAUNCH_SHARING(call, KERNEL_scan_tiles, UNTYPED, args, tiles, sort_local_bytes(tuning));
    if (tiles > 1) {
        tiled_scan(call, args.totals, tiles);
        LAUNCH(call, KERNEL_add_totals, UNTYPED, args, groups_for(call, n, 1));
    }
}

static i64 tile_size(const Tuning *tuning, i64 n) {
    if (tuning->gpu_shape)
        return (i64)tuning->group * SORT_ITEMS;
    return larger(ceil_div(n, (i64)tuning->units * CPU_SORT_WAVES), CPU_KEY_TILE);
}

void radix_sort(Call *call, SortBuffers *buffers, i64 n, int bits) {
    const Tuning *tuning = call->tuning;
    int widest = tuning->gpu_shape ? GPU_DIGIT_BITS : CPU_DIGIT_BITS;
    /* A GPU pays for each round of four bits, and a CPU for each write stream. */
    int digit_bits = tuning->gpu_shape ? widest : (int)ceil_div(bits, ceil_div(bits, widest));
    SortArgs args = {.n = n, .tile = tile_size(tuning, n)};
    args.tiles = ceil_div(n, args.tile);
    args.counts = scratch_list(call, SAMESUM_I32, args.tiles << digit_bits);
    for (; args.shift < bits; args.shift += digit_bits) {
        args.bits = (int)smaller(digit_bits, bits - args.shift);
        args.keys = buffers->keys;
        args.payload = buffers->payload;
        args.keys_out = buffers->spare_keys;
        args.payload_out = buffers->spare_payload;
        LAUNCH_SHARING(call, KERNEL_count_digits, UNTYPED, args, args.tiles,
                       sizeof(u32) << GPU_DIGIT_BITS);
        tiled_scan(call, args.counts, args.tiles << args.bits);
        LAUNCH_SHARING(call, KERNEL_move_keys, UNTYPED, args, args.tiles, sort_local_bytes(tuning));
        swap_buffers(buffers);
    }
}
