/* Every kernel, as X(name, module, arguments). OpenCL builds one module and dtype at a time. */
#ifndef SAMESUM_KERNELS_LIST_H
#define SAMESUM_KERNELS_LIST_H

#include "args.h"

/* For no dtype. */
#define INDEX_KERNELS(X)                                                                           \
    X(locate, INDEX, LocateArgs)                                                                   \
    X(raise_bad_index, INDEX, LocateArgs)                                                          \
    X(locate_lines, INDEX, LineArgs)                                                               \
    X(raise_bad_element, INDEX, BadElementArgs)                                                    \
    X(check_rows, INDEX, RowIdArgs)                                                                \
    X(merge_parts, INDEX, MergeArgs)                                                               \
    X(raise_bad_rows, INDEX, RowIdArgs)                                                            \
    X(raise_bad_capacity, INDEX, ResultArgs)                                                       \
    X(write_rows, INDEX, ResultArgs)                                                               \
    X(search_rows, INDEX, SearchArgs)                                                              \
    X(hash_columns, INDEX, HashArgs)                                                               \
    X(keep_keys, INDEX, KeepArgs)                                                                  \
    X(raise_broken_plan, INDEX, BrokenPlanArgs)                                                    \
    X(expand_offsets, INDEX, OffsetArgs)                                                           \
    X(raise_bad_offset, INDEX, OffsetArgs)                                                         \
    X(check_bags, INDEX, BagArgs)                                                                  \
    X(raise_bad_bag, INDEX, BagArgs)                                                               \
    X(list_bags, INDEX, BagArgs)                                                                   \
    X(count_digits, SORT, SortArgs)                                                                \
    X(scan_counts, SORT, SortArgs)                                                                 \
    X(move_keys, SORT, SortArgs)                                                                   \
    X(mark_starts, SORT, TableArgs)                                                                \
    X(write_offsets, SORT, TableArgs)                                                              \
    X(cut_runs, SORT, TableArgs)                                                                   \
    X(count_entries, INDEX, EntryCountArgs)                                                        \
    X(list_last_entries, INDEX, LastEntryArgs)                                                     \
    X(zero_list, INDEX, ListingArgs)                                                               \
    X(list_segments, INDEX, ListingArgs)
#define GPU_INDEX_KERNELS(X)                                                                       \
    X(partition_entries, GROUPING, Partition)                                                      \
    X(count_keys, SORT, SortArgs)                                                                  \
    X(move_wide_keys, SORT, SortArgs)                                                              \
    X(key_runs, SORT, RunOrderArgs)                                                                \
    X(reorder_runs, SORT, RunOrderArgs)
#define CPU_INDEX_KERNELS(X)                                                                       \
    X(count_rows, INDEX, CompressArgs)                                                             \
    X(scan_rows, INDEX, CompressArgs)                                                              \
    X(place_in_rows, INDEX, CompressArgs)                                                          \
    X(tally_keys, SORT, TallyArgs)                                                                 \
    X(list_tallies, SORT, TallyArgs) X(place_entries, SORT, TallyArgs)
/* For no dtype either: they take any data as bits. */
#define DIGEST_KERNELS(X)                                                                          \
    X(digest_words, DIGEST, DigestArgs) X(finish_digest, DIGEST, DigestEndArgs)
/* Only OpenCL launches it. */
#define BLANK_KERNELS(X) X(blank_output, INDEX, BlankArgs)

/* For each dtype. */
#define TYPED_KERNELS(X)                                                                           \
    X(sum_single, SUM, SumArgs)                                                                    \
    X(sum_across, SUM, SumArgs)                                                                    \
    X(sum_spread, SUM, SumArgs)                                                                    \
    X(apply_sums, APPLY, ApplyArgs)                                                                \
    X(map_single, MAP, Map)                                                                        \
    X(map_across, MAP, Map)                                                                        \
    X(repack, MAP, RepackArgs)                                                                     \
    X(merge_duplicates, MATRIX, DuplicateArgs)                                                     \
    X(list_addends, MATRIX, AddendArgs)                                                            \
    X(write_verdict, COMPARE, VerdictArgs)

/* clang-format off */
#define GPU_KERNELS(X)                                                                             \
    X(sum_packed, SUM, SumArgs)                                                                    \
    X(sum_tile_packed, SUM, SumArgs)                                                               \
    X(sum_tile_once, SUM, SumArgs)                                                                 \
    X(sum_tile_single, SUM, SumArgs)                                                               \
    X(sum_staged_flat, SUM, SumArgs)                                                               \
    X(sum_staged_single, SUM, SumArgs)                                                             \
    X(sum_adjacent, SUM, SumArgs)                                                                  \
    X(sum_partials, SUM, SumArgs)                                                                  \
    X(sum_local_packed, LOCAL_SUM, LocalArgs)                                                      \
    X(sum_local_single, LOCAL_SUM, LocalArgs)                                                      \
    X(reduce_packed, REDUCE, RowReduction)                                                         \
    X(sum_lines, LINES, LineSumArgs)                                                               \
    X(encode_entries, SCATTER, LastAxisArgs)                                                       \
    X(gather_last_axis, SCATTER, LastAxisArgs)                                                     \
    X(gather_last_axis_cached, SCATTER, LastAxisArgs)                                              \
    X(sum_last_axis, SCATTER, LastAxisArgs)                                                        \
    X(map_packed, MAP, Map)                                                                        \
    X(copy_flat, MAP, Map)                                                                         \
    X(double_by_row, MAP, Map)                                                                     \
    X(double_by_column, MAP, Map)                                                                  \
    X(double_by_element, MAP, Map)                                                                 \
    X(map_transposed, MAP, Map)                                                                    \
    X(reduce_squares, REDUCE, RowReduction)                                                        \
    X(reduce_short, REDUCE, RowReduction)                                                          \
    X(reduce_staged, REDUCE, RowReduction)                                                         \
    X(reduce_products, REDUCE, RowReduction)                                                       \
    X(reduce_single, REDUCE, RowReduction)                                                         \
    X(allclose_flat, COMPARE, CompareArgs)                                                         \
    X(allclose_packed, COMPARE, CompareArgs)                                                       \
    X(allclose_single, COMPARE, CompareArgs)                                                       \
    X(allclose_transposed, COMPARE, CompareArgs)                                                   \
    X(compare_flat, COMPARE, CompareArgs)                                                          \
    X(compare_packed, COMPARE, CompareArgs)                                                        \
    X(compare_single, COMPARE, CompareArgs)                                                        \
    X(compare_transposed, COMPARE, CompareArgs)
/* clang-format on */

#define CPU_KERNELS(X)                                                                             \
    X(sum_spans, SUM, SumArgs)                                                                     \
    X(sum_trees, SUM, ScatterArgs)                                                                 \
    X(scatter_plainly, SCATTER, ScatterArgs)                                                       \
    X(merge_tables, SCATTER, ScatterArgs)                                                          \
    X(map_spans, MAP, Map)                                                                         \
    X(reduce_spans, REDUCE, RowReduction)                                                          \
    X(reduce_across, REDUCE, RowReduction)                                                         \
    X(compare_spans, COMPARE, CompareArgs)

/* In GPU shape, for f32, f64, i32 and i64. */
#define ATOMIC_KERNELS(X)                                                                          \
    X(scatter_global, SCATTER, ScatterArgs)                                                        \
    X(scatter_last_axis, SCATTER, LastAxisArgs)                                                    \
    X(scatter_local, SCATTER, ScatterArgs)

/* For the one dtype of each size that MOVES_BITS. A GPU's cells hold at most 4 bytes, and need
 * 64-bit atomics. */
#define GPU_BIT_KERNELS(X)                                                                         \
    X(extreme_single, EXTREME, ExtremeArgs)                                                        \
    X(extreme_packed, EXTREME, ExtremeArgs)                                                        \
    X(extreme_local_packed, LOCAL_EXTREME, LocalArgs)                                              \
    X(extreme_local_single, LOCAL_EXTREME, LocalArgs)                                              \
    X(take_single, TAKE, TakeArgs) X(take_packed, TAKE, TakeArgs)
#define CPU_BIT_KERNELS(X) X(extreme_spans, EXTREME, ExtremeArgs) X(take_spans, TAKE, TakeArgs)
#define CELL_KERNELS(X) X(claim_cells, EXTREME, CellArgs) X(store_cells, EXTREME, CellArgs)

#define SHARED_BIT_KERNELS(X) X(apply_extremes, APPLY, ApplyArgs)

#define BIT_KERNELS(X) SHARED_BIT_KERNELS(X) GPU_BIT_KERNELS(X) CPU_BIT_KERNELS(X) CELL_KERNELS(X)

/* In CPU shape, for f32, f64, i32 and i64. */
#define CPU_MATRIX_KERNELS(X) X(sketch_rows, MATRIX, RowSketchArgs)

/* For integers. */
#define PAIR_KERNELS(X) X(sum_pairs, APPLY, SumArgs) X(apply_pairs, APPLY, ApplyArgs)

/* For floats. Records hold accumulators; planes need an f32 one, and on a GPU 64-bit atomics. */
#define GPU_EXACT_KERNELS(X)                                                                       \
    X(exact_packed, EXACT, SumArgs)                                                                \
    X(exact_tile, EXACT, SumArgs)                                                                  \
    X(exact_local_packed, LOCAL_EXACT, LocalArgs) X(exact_local_single, LOCAL_EXACT, LocalArgs)
#define CPU_EXACT_KERNELS(X)                                                                       \
    X(exact_spans, EXACT, SumArgs) X(fill_terms, EXACT, TermArgs) X(settle_terms, EXACT, TermArgs)
#define FLOAT_KERNELS(X) X(exact_single, EXACT, SumArgs) X(accumulate_addends, EXACT, SumArgs)
#define RECORD_KERNELS(X)                                                                          \
    X(exact_records, EXACT, SumArgs)                                                               \
    X(accumulate_records, EXACT, SumArgs)                                                          \
    X(merge_limbs, EXACT, LimbArgs) X(store_limbs, EXACT, LimbArgs)
#define PLANE_KERNELS(X)                                                                           \
    X(clear_planes, EXACT, PlaneArgs)                                                              \
    X(fill_planes, EXACT, PlaneArgs) X(store_planes, EXACT, PlaneArgs)

#define EXACT_KERNELS(X)                                                                           \
    GPU_EXACT_KERNELS(X) CPU_EXACT_KERNELS(X) FLOAT_KERNELS(X) RECORD_KERNELS(X) PLANE_KERNELS(X)

/* For floats; and for the accumulators, which coordinates are. */
#define POINT_KERNELS(X)                                                                           \
    X(deposit_in_planes, POINTS, DepositArgs)                                                      \
    X(deposit_in_volumes, POINTS, DepositArgs)                                                     \
    X(scalars_in_planes, POINTS, DepositArgs)                                                      \
    X(scalars_in_volumes, POINTS, DepositArgs)                                                     \
    X(differentiate_scalars, POINTS, InterpolateArgs)                                              \
    X(join_cell_runs, POINTS, DepositArgs)                                                         \
    X(interpolate_points, POINTS, InterpolateArgs)                                                 \
    X(differentiate_points, POINTS, InterpolateArgs)
#define COORDINATE_KERNELS(X)                                                                      \
    X(locate_points, POINTS, PointArgs)                                                            \
    X(list_neighbours, POINTS, PointArgs)                                                          \
    X(raise_bad_point, POINTS, PointArgs) X(find_box_starts, POINTS, DepositArgs)

/* For floats. */
#define GPU_UPDATE_KERNELS(X)                                                                      \
    X(update_packed, UPDATE, UpdateArgs) X(update_single, UPDATE, UpdateArgs)
#define CPU_UPDATE_KERNELS(X) X(update_spans, UPDATE, UpdateArgs)

/* For the accumulators, whose kernels take half types too; the exact ones for those of floats. */
#define JOINED_KERNELS(X) X(place_pieces, JOINED, JoinedArgs) X(square_joined, JOINED, JoinedArgs)
#define EXACT_ROW_KERNELS(X)                                                                       \
    X(exact_rows_alone, EXACT_ROWS, ExactRowArgs) X(square_joined_exactly, EXACT_ROWS, JoinedArgs)
#define GPU_EXACT_ROW_KERNELS(X)                                                                   \
    X(exact_rows_in_teams, EXACT_ROWS, ExactRowArgs)                                               \
    X(merge_words_in_teams, EXACT_ROWS, ExactRowArgs)

/* Those that only one shape has. */
#define GPU_SHAPE_KERNELS(X)                                                                       \
    GPU_UPDATE_KERNELS(X)                                                                          \
    GPU_EXACT_ROW_KERNELS(X)                                                                       \
    GPU_INDEX_KERNELS(X) GPU_KERNELS(X) ATOMIC_KERNELS(X) GPU_BIT_KERNELS(X) GPU_EXACT_KERNELS(X)
#define CPU_SHAPE_KERNELS(X)                                                                       \
    CPU_UPDATE_KERNELS(X)                                                                          \
    CPU_INDEX_KERNELS(X)                                                                           \
    CPU_KERNELS(X) CPU_MATRIX_KERNELS(X) CPU_BIT_KERNELS(X) CPU_EXACT_KERNELS(X)

#define ALL_KERNELS(X)                                                                             \
    DIGEST_KERNELS(X)                                                                              \
    BLANK_KERNELS(X)                                                                               \
    GPU_UPDATE_KERNELS(X)                                                                          \
    CPU_UPDATE_KERNELS(X)                                                                          \
    JOINED_KERNELS(X)                                                                              \
    EXACT_ROW_KERNELS(X)                                                                           \
    GPU_EXACT_ROW_KERNELS(X)                                                                       \
    POINT_KERNELS(X)                                                                               \
    COORDINATE_KERNELS(X)                                                                          \
    INDEX_KERNELS(X)                                                                               \
    GPU_INDEX_KERNELS(X)                                                                           \
    TYPED_KERNELS(X)                                                                               \
    GPU_KERNELS(X)                                                                                 \
    CPU_KERNELS(X)                                                                                 \
    CPU_MATRIX_KERNELS(X)                                                                          \
    ATOMIC_KERNELS(X) CPU_INDEX_KERNELS(X) BIT_KERNELS(X) EXACT_KERNELS(X) PAIR_KERNELS(X)

#define KERNEL_ID(name, module, Args) KERNEL_##name,
typedef enum { ALL_KERNELS(KERNEL_ID) KERNEL_COUNT } KernelId;
#undef KERNEL_ID

/* Stands for the dtype of a kernel that has none. */
#define UNTYPED DTYPE_COUNT
#define DTYPE_untyped UNTYPED

#endif
