/* The kernels of one translation unit or OpenCL program.
 *
 * A back end defines SHAPE_GPU as 1 or 0 and, for the typed modules, ELEMENT as a dtype's name. Its
 * prelude, which comes first, supplies KERNEL, INLINE, OUTLINED, AT, GROUP, Thread, and the bit
 * casts and atomics that the three languages spell differently. It gets every module, unless it
 * defines ONE_MODULE and that module's name.
 *
 * A function is OUTLINED to keep the build short: where it is long and seldom called, or would make
 * its caller huge. */
#if !defined(ONE_MODULE) && defined(ELEMENT)
#define MODULE_SUM
#define MODULE_LOCAL_SUM
#define MODULE_LOCAL_EXACT
#define MODULE_LOCAL_EXTREME
#define MODULE_LINES
#define MODULE_SCATTER
#define MODULE_EXACT
#define MODULE_EXTREME
#define MODULE_APPLY
#define MODULE_TAKE
#define MODULE_MAP
#define MODULE_REDUCE
#define MODULE_COMPARE
#define MODULE_MATRIX
#define MODULE_POINTS
#define MODULE_UPDATE
#define MODULE_JOINED
#define MODULE_EXACT_ROWS
#elif !defined(ONE_MODULE)
#define MODULE_INDEX
#define MODULE_SORT
#define MODULE_GROUPING
#define MODULE_DIGEST
#endif

/* Each file builds on those before it. */
/* clang-format off */
#include "core/base.inc"
#include "core/faults.inc"
#include "core/walk.inc"
#include "keys/flat_lines.inc"
#if !SHAPE_GPU
#include "keys/blocks_cpu.inc"
#endif

#if defined(MODULE_INDEX) || defined(MODULE_MATRIX) || defined(MODULE_DIGEST) || \
    defined(MODULE_UPDATE)
#include "keys/seeded.inc"
#endif

#ifdef MODULE_DIGEST
#include "digest/digest.inc"
#endif

#ifdef MODULE_INDEX
#if !SHAPE_GPU
#include "keys/locate_cpu.inc"
#endif
#include "keys/locate.inc"
#include "keys/lines.inc"
#include "keys/rows.inc"
#include "keys/hash.inc"
#include "keys/offsets.inc"
#include "keys/bags.inc"
#include "segments/lists.inc"
#include "accumulator/count.inc"
#ifdef __OPENCL_VERSION__
#include "map/blank.inc"
#endif
#if !SHAPE_GPU
#include "matrix/compress_cpu.inc"
#endif
#endif

#if defined(MODULE_SORT) || defined(MODULE_SUM) || defined(MODULE_EXACT) || \
    defined(MODULE_EXTREME) || defined(MODULE_APPLY) || defined(MODULE_UPDATE)
#include "segments/runs.inc"
#endif

#if (defined(MODULE_GROUPING) || defined(MODULE_LOCAL_SUM) || defined(MODULE_LOCAL_EXACT) || \
     defined(MODULE_LOCAL_EXTREME)) && SHAPE_GPU
#define GROUPS_LOCALLY
#endif

#if defined(MODULE_SORT) || (defined(MODULE_LINES) && SHAPE_GPU) || defined(GROUPS_LOCALLY)
#include "core/scan.inc"
#if SHAPE_GPU
#include "segments/teams_gpu.inc"
#endif
#endif

#ifdef GROUPS_LOCALLY
#include "local/counting_sort_gpu.inc"
#include "local/keys_gpu.inc"
#ifdef MODULE_GROUPING
#include "local/hot_keys_gpu.inc"
#include "local/partition_gpu.inc"
#endif
#endif

#ifdef MODULE_SORT
#include "segments/tables.inc"
#if SHAPE_GPU
#include "segments/sort_gpu.inc"
#include "segments/run_order_gpu.inc"
#else
#include "segments/sort_cpu.inc"
#include "segments/tally_cpu.inc"
#endif
#endif

#ifdef ELEMENT
#include "core/rounding.inc"
#include "core/element.inc"
#include "core/lanes.inc"
#if !SHAPE_GPU
#include "core/spans.inc"
#endif
#include "combine/sum.inc"
#include "tree.inc"
#include "store.inc"

#if (defined(MODULE_SUM) || defined(MODULE_SCATTER) || defined(MODULE_EXACT) || \
     defined(MODULE_EXTREME)) && !SHAPE_GPU
#include "scatter/columns_cpu.inc"
#endif

#if defined(MODULE_SUM) || defined(MODULE_EXACT)
#include "reduce_by_key/addends.inc"
#if SHAPE_GPU
#include "reduce_by_key/staging_gpu.inc"
#endif
#endif
#if (defined(MODULE_SCATTER) || defined(MODULE_EXACT)) && SHAPE_GPU
#include "scatter/addends_gpu.inc"
#endif

#ifdef MODULE_SUM
#include "reduce_by_key/runs.inc"
#if SHAPE_GPU
#include "reduce_by_key/adjacent_gpu.inc"
#include "reduce_by_key/staged_gpu.inc"
#include "reduce_by_key/tiles_gpu.inc"
#else
#include "reduce_by_key/octets_cpu.inc"
#include "reduce_by_key/queue_cpu.inc"
#include "reduce_by_key/wide_cpu.inc"
#include "reduce_by_key/quads_cpu.inc"
#include "reduce_by_key/narrow_cpu.inc"
#include "reduce_by_key/runs_cpu.inc"
#include "reduce_by_key/trees_cpu.inc"
#endif
#endif

#if defined(MODULE_LINES) && SHAPE_GPU
#include "segments/rounds_gpu.inc"
#include "reduce_by_key/lines_gpu.inc"
#endif

#if defined(MODULE_SCATTER) && SHAPE_GPU
#if HAS_ATOMICS
#include "scatter/atomics_gpu.inc"
#endif
#include "scatter/last_axis_gpu.inc"
#elif defined(MODULE_SCATTER)
#include "scatter/plain_cpu.inc"
#endif

#if (defined(MODULE_EXACT) || defined(MODULE_LOCAL_EXACT) || defined(MODULE_EXACT_ROWS) || \
     (defined(MODULE_MATRIX) && !SHAPE_GPU)) && IS_FLOAT
#include "combine/limbs.inc"
#include "combine/terms.inc"
#endif

#if (defined(MODULE_EXACT) || defined(MODULE_LOCAL_EXACT)) && IS_FLOAT
#include "reduce_by_key/exact_records.inc"
#endif

#if defined(MODULE_EXACT) && IS_FLOAT
#include "reduce_by_key/exact_runs.inc"
#if SHAPE_GPU
#include "reduce_by_key/exact_tiles_gpu.inc"
#else
#include "reduce_by_key/exact_runs_cpu.inc"
#endif
#include "combine/stored_limbs.inc"
#include "accumulator/add.inc"
#if DTYPE == ACC_DTYPE
#include "accumulator/elements.inc"
#endif
#if !SHAPE_GPU
#include "scatter/exact_table_cpu.inc"
#endif
#if HAS_PLANES
#include "scatter/exact_planes.inc"
#if SHAPE_GPU
#include "scatter/exact_planes_gpu.inc"
#else
#include "scatter/exact_planes_cpu.inc"
#endif
#endif
#endif

#if (defined(MODULE_EXTREME) || defined(MODULE_LOCAL_EXTREME) || defined(MODULE_APPLY)) && MOVES_BITS
#include "combine/extreme.inc"
#endif

#ifdef GROUPS_LOCALLY
#include "local/parts_gpu.inc"
#include "local/slots_gpu.inc"
#include "local/rounds_gpu.inc"
#include "local/tasks_gpu.inc"
#include "local/columns_gpu.inc"
#include "local/addends_gpu.inc"
#ifdef MODULE_LOCAL_SUM
#include "local/sum_gpu.inc"
#endif
#if defined(MODULE_LOCAL_EXACT) && IS_FLOAT
#include "local/exact_gpu.inc"
#endif
#if defined(MODULE_LOCAL_EXTREME) && MOVES_BITS
#include "local/extreme_gpu.inc"
#endif
#endif

#ifdef MODULE_APPLY
#if !IS_FLOAT
#include "combine/pair.inc"
#include "reduce_by_key/pair_runs.inc"
#endif
#include "map/apply.inc"
#endif

#if defined(MODULE_EXTREME) && MOVES_BITS
#include "reduce_by_key/extreme_runs.inc"
#if SHAPE_GPU
#include "reduce_by_key/extreme_runs_gpu.inc"
#else
#include "reduce_by_key/extreme_runs_cpu.inc"
#endif
#if HAS_CELLS
#include "scatter/extreme_cells.inc"
#endif
#endif

#if defined(MODULE_TAKE) && MOVES_BITS
#include "map/take.inc"
#endif

#ifdef MODULE_MAP
#include "map/rows.inc"
#if SHAPE_GPU
#include "map/gpu.inc"
#else
#include "map/cpu.inc"
#endif
#endif

#if defined(MODULE_REDUCE) || defined(MODULE_EXACT_ROWS)
#include "reduce_rows/tiles.inc"
#endif

#if defined(MODULE_EXACT_ROWS) && IS_FLOAT && DTYPE == ACC_DTYPE
#include "reduce_rows/exact.inc"
#endif

#if (defined(MODULE_JOINED) || defined(MODULE_EXACT_ROWS)) && DTYPE == ACC_DTYPE
#include "reduce_rows/joined.inc"
#endif

#if defined(MODULE_UPDATE) && IS_FLOAT
#include "update/rules.inc"
#include "update/runs.inc"
#if SHAPE_GPU
#include "update/gpu.inc"
#else
#include "update/cpu.inc"
#endif
#endif

#ifdef MODULE_REDUCE
#if SHAPE_GPU
#include "reduce_rows/gpu.inc"
#else
#include "reduce_rows/cpu.inc"
#include "reduce_rows/across_cpu.inc"
#endif
#endif

#ifdef MODULE_MATRIX
#include "matrix/hashes.inc"
#include "matrix/elements.inc"
#if !SHAPE_GPU && SIZE >= 4
#include "matrix/exact_chains_cpu.inc"
#include "matrix/row_order_cpu.inc"
#include "matrix/octet_pool_cpu.inc"
#include "matrix/rows_cpu.inc"
#endif
#endif

#if defined(MODULE_POINTS) && IS_FLOAT
#include "points/neighbours.inc"
#include "points/locate.inc"
#include "points/deposit.inc"
#include "points/interpolate.inc"
#endif

#ifdef MODULE_COMPARE
#include "compare/difference.inc"
#include "compare/findings.inc"
#if SHAPE_GPU
#include "compare/any_gpu.inc"
#include "compare/flat_gpu.inc"
#else
#include "compare/cpu.inc"
#endif
#endif
#endif
/* clang-format on */
