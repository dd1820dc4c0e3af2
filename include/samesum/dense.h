/* Indexed operations on dense tensors. None waits, and all take every real dtype. All but
 * gather_dot take complex data too.
 *
 * Below, a table has shape (outer..., D1, ..., DK, inner...), where D1 is `axis` (default 0), and
 * its entries have shape (outer..., N, inner...). Heads are the first inner axis. An index or
 * source out of range gives SAMESUM_BAD_INDEX, found on the device. */
#ifndef SAMESUM_DENSE_H
#define SAMESUM_DENSE_H

#include "samesum/plan.h"

/* out[index[:, i]] += alpha * weights[i] * values[source[i]]
 *
 * `out` is a table. `values` broadcasts, right-aligned, to its entries; with `source`, the N axis
 * of `values` has any extent. Each addend is weights[i] * values[source[i]]. With `a`, `out` starts
 * as a copy of it; `a` may be the same view as `out`, and needs accumulation.
 * Options: axis, accumulate, bounds, alpha, source, source_bounds, weights, a, sorted, exact. */
SAMESUM_API samesum_status samesum_index_add(samesum_context *ctx, const samesum_tensor *out,
                                             const samesum_index *index,
                                             const samesum_tensor *values,
                                             const samesum_options *options);

/* out[index[:, i]] = values[i], bit for bit. Of the entries of one destination, the last stays.
 *
 * `out`, `values` and `a` are as for index_add, but all have one dtype.
 * Options: axis, bounds, a. */
SAMESUM_API samesum_status samesum_assign(samesum_context *ctx, const samesum_tensor *out,
                                          const samesum_index *index, const samesum_tensor *values,
                                          const samesum_options *options);

/* The gradient of index_add's `values`, whose shape `out` has. `grad` is a table.
 *
 * An element's addends are weights[i] * grad[index[:, i]] for each place in the entries that read
 * it, in row-major order. Skipped entries are no addends.
 * Options: axis, accumulate, bounds, alpha, source, source_bounds, weights, exact. */
SAMESUM_API samesum_status samesum_index_add_backward(samesum_context *ctx,
                                                      const samesum_tensor *out,
                                                      const samesum_index *index,
                                                      const samesum_tensor *grad,
                                                      const samesum_options *options);

/* out[i] = weights[i] * a[index[:, i]]
 *
 * `a` is a table and `out` its entries. A skipped entry gives +0. With no weights and one dtype,
 * this is a plain copy, which keeps the bits of a NaN.
 * Options: axis, bounds, weights. */
SAMESUM_API samesum_status samesum_gather(samesum_context *ctx, const samesum_tensor *out,
                                          const samesum_index *index, const samesum_tensor *a,
                                          const samesum_options *options);

/* out[i] = alpha * sum of a[index[:, i]] * b[source[i]]: the gradient of `weights` and of `s`.
 *
 * `a` is a table, and `b` is shaped as index_add's `values`. `out` is (N), or (N, H) for a sum
 * over each head. Addends go in row-major order over the other axes; a skipped entry has none. One
 * of `a` and `b` may be f32 where the other is f16 or bf16, which is then the data's dtype.
 * Options: axis, accumulate, bounds, alpha, source, source_bounds. */
SAMESUM_API samesum_status samesum_gather_dot(samesum_context *ctx, const samesum_tensor *out,
                                              const samesum_index *index, const samesum_tensor *a,
                                              const samesum_tensor *b,
                                              const samesum_options *options);

/* out = a, bit for bit, between any two layouts of one dtype. `a` broadcasts to `out`. */
SAMESUM_API samesum_status samesum_copy(samesum_context *ctx, const samesum_tensor *out,
                                        const samesum_tensor *a);

#endif
