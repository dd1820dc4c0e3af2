/* Operations that make or take row-sparse arrays. None waits, and all take every real dtype. All
 * but the sums of squares and their backward take complex data too.
 *
 * Time and memory follow the capacities, never num_rows. Found on the device: SAMESUM_BAD_ROWS for
 * an input's ids or count, and SAMESUM_BAD_CAPACITY for a result with more rows than its output
 * holds. A row-sparse output cannot accumulate, and shares no memory with an input. */
#ifndef SAMESUM_SPARSE_H
#define SAMESUM_SPARSE_H

#include "samesum/plan.h"

/* index_add into an empty row-sparse array: `out` gets the distinct rows of `index` (K = 1) and
 * their sums. A plan may have several coordinates: its destinations are then the rows, in row-major
 * order. A capacity of min(N, num_rows) always suffices.
 * Options: bounds, alpha, source, source_bounds, weights, sorted, exact. */
SAMESUM_API samesum_status samesum_coalesce(samesum_context *ctx, const samesum_sparse *out,
                                            const samesum_index *index,
                                            const samesum_tensor *values,
                                            const samesum_options *options);

/* out = alpha * the sum of `count` >= 1 inputs of one shape and dtype.
 *
 * A row's addends are the inputs that store it, in argument order. A row-sparse output gets the
 * sorted union of the rows, those that cancel included. A dense input needs a dense output, which
 * may be the same view as that input. Together the inputs hold at most 2^31-1 rows, unless all are
 * dense. Options: accumulate, alpha, exact. */
SAMESUM_API samesum_status samesum_add_n(samesum_context *ctx, const samesum_array *out,
                                         const samesum_array *inputs, int64_t count,
                                         const samesum_options *options);

/* out = alpha * the sum of x * x along `axis`; by default, of all of it. Addends go row-major.
 *
 * Only stored rows are addends. `out` may keep or drop the summed axes. For several, set `axis` to
 * SAMESUM_UNIT_AXES, and give `out` x's rank and extent 1 along them. If x is row-sparse and its
 * axis 0 is not summed, `out` may be row-sparse, and then gets x's rows.
 * Options: axis, accumulate, alpha, exact. */
SAMESUM_API samesum_status samesum_square_sum(samesum_context *ctx, const samesum_array *out,
                                              const samesum_array *x,
                                              const samesum_options *options);

/* The same for the sum of x itself. */
SAMESUM_API samesum_status samesum_sum(samesum_context *ctx, const samesum_array *out,
                                       const samesum_array *x, const samesum_options *options);

/* out = alpha * the sum of x * x over `count` >= 0 arrays of any shapes, as if their stored rows
 * were flattened and joined.
 *
 * `out` has one element. Each input has its dtype, or is f16 or bf16 where it is f32.
 * Options: accumulate, alpha, exact. */
SAMESUM_API samesum_status samesum_square_sum_n(samesum_context *ctx, const samesum_tensor *out,
                                                const samesum_array *inputs, int64_t count,
                                                const samesum_options *options);

/* out = (2 * x) * grad. `out` has x's shape, and is row-sparse with x's rows if x is row-sparse.
 *
 * `grad` is shaped as square_sum's output, in x's data or accumulator type. Unless axis 0 is
 * summed, it may be row-sparse with any rows; an absent row gives +0. Options: axis. */
SAMESUM_API samesum_status samesum_square_sum_backward(samesum_context *ctx,
                                                       const samesum_array *out,
                                                       const samesum_array *x,
                                                       const samesum_array *grad,
                                                       const samesum_options *options);

/* Copies x's stored rows into `out`, of the same dtype, and +0 into the others. */
SAMESUM_API samesum_status samesum_to_dense(samesum_context *ctx, const samesum_tensor *out,
                                            const samesum_sparse *x);

/* out += alpha * x, on x's stored rows alone. Options: alpha. */
SAMESUM_API samesum_status samesum_sparse_add(samesum_context *ctx, const samesum_tensor *out,
                                              const samesum_sparse *x,
                                              const samesum_options *options);

#endif
