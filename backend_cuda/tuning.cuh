/* Occupancy. The launch shapes are in common/runtime/tuning.h. */
#ifndef SAMESUM_CUDA_TUNING_CUH
#define SAMESUM_CUDA_TUNING_CUH

#include "backend_cuda/kernels.h"

/* Blocks that must fit on a multiprocessor, which caps a kernel's registers. Gathers wait on
 * chains of loads, and need the threads more than the registers. */
constexpr int wanted_blocks(KernelId kernel, int element_size) {
    switch (kernel) {
    case KERNEL_copy_flat:
    case KERNEL_map_transposed:
    case KERNEL_clear_planes:
    case KERNEL_store_cells:
        return 8;
    case KERNEL_count_keys:
    case KERNEL_count_digits:
    case KERNEL_cut_runs:
    case KERNEL_mark_starts:
    case KERNEL_write_offsets:
    case KERNEL_double_by_row:
    case KERNEL_double_by_column:
    case KERNEL_take_single:
        return 6;
    case KERNEL_allclose_flat:
    case KERNEL_gather_last_axis:
    case KERNEL_locate:
    case KERNEL_take_packed:
    case KERNEL_claim_cells:
    case KERNEL_extreme_single:
    case KERNEL_reduce_packed:
    case KERNEL_reduce_squares:
    case KERNEL_reduce_staged:
        return 5;
    case KERNEL_scatter_global:
        return element_size == 8 ? 4 : 5;
    case KERNEL_exact_tile:
    case KERNEL_exact_packed:
    case KERNEL_sum_packed:
        return element_size == 4 ? 4 : 3;
    case KERNEL_allclose_single:
        return element_size == 8 ? 2 : 3;
    case KERNEL_sum_tile_single:
        return element_size == 8 ? 2 : 4;
    case KERNEL_sum_staged_flat:
    case KERNEL_sum_staged_single:
    case KERNEL_move_wide_keys:
    case KERNEL_partition_entries:
    case KERNEL_sum_local_single:
    case KERNEL_extreme_local_single:
    case KERNEL_sum_lines:
    case KERNEL_fill_planes:
    case KERNEL_store_planes:
    case KERNEL_accumulate_addends:
    case KERNEL_sum_single:
    case KERNEL_sum_adjacent:
    case KERNEL_sum_across:
    case KERNEL_double_by_element:
    case KERNEL_map_single:
    case KERNEL_locate_lines:
    case KERNEL_scatter_last_axis:
    case KERNEL_gather_last_axis_cached:
    case KERNEL_reduce_short:
    case KERNEL_digest_words:
    case KERNEL_update_packed:
    case KERNEL_square_joined:
    case KERNEL_square_joined_exactly:
    case KERNEL_exact_rows_in_teams:
        return 4;
    case KERNEL_move_keys:
    case KERNEL_exact_single:
    case KERNEL_exact_local_single:
    case KERNEL_sum_tile_packed:
    case KERNEL_sum_tile_once:
    case KERNEL_sum_partials:
    case KERNEL_map_packed:
    case KERNEL_extreme_packed:
    case KERNEL_reduce_products:
    case KERNEL_compare_flat:
        return 3;
    case KERNEL_scalars_in_volumes:
        return element_size == 8 ? 2 : 4;
    case KERNEL_scalars_in_planes:
    case KERNEL_differentiate_scalars:
        return element_size == 8 ? 3 : 4;
    case KERNEL_differentiate_points:
    case KERNEL_interpolate_points:
        return element_size == 8 ? 2 : 3;
    default:
        return 2;
    }
}

/* Where Turing shares its PTX with sm_80, it ignores the bounds that it cannot meet. */
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 ||                       \
    (__CUDA_ARCH__ == 750 && defined(SHARES_PTX))
#define UNIT_THREADS 2048
#elif __CUDA_ARCH__ > 800
#define UNIT_THREADS 1536
#else
#define UNIT_THREADS 1024
#endif

constexpr int resident_blocks(KernelId kernel, int element_size) {
    int wanted = wanted_blocks(kernel, element_size), most = UNIT_THREADS / CUDA_GROUP;
    return wanted < most ? wanted : most;
}

#endif
