/* Operations with an index for each element. None waits, and all take every dtype.
 *
 * A table has shape (outer..., D, inner...), where D is `axis` (default 0), and its entries have
 * shape (outer..., N, inner...). The index is i32 or i64, has the table's rank, and broadcasts to
 * the entries. Not counting N or the axes that it is broadcast along, by an extent of 1 or a stride
 * of 0, it has some number of lines; that number times N is at most 2^31-1. An index of one line is
 * as fast as that vector is in dense.h.
 *
 * An index out of range gives SAMESUM_BAD_INDEX, found on the device; with N = 0, or an empty
 * index, nothing is looked at. With `sorted`, each line must be sorted. Errors give an element of
 * several lines by its row-major position. */
#ifndef SAMESUM_ALONG_AXIS_H
#define SAMESUM_ALONG_AXIS_H

#include "samesum/context.h"
#include "samesum/options.h"

/* out[o, index[o, i, c], c] += alpha * values[o, i, c], with an element's addends in order of i
 *
 * `out` is a table, and `values` broadcasts, right-aligned, to its entries. N is the index's extent
 * along `axis` or, if that is 1, the values'. With `a`, `out` starts as a copy of it; `a` may be
 * the same view as `out`, and needs accumulation, which is the default.
 * Options: axis, accumulate, bounds, alpha, a, sorted, exact. */
SAMESUM_API samesum_status samesum_add_along_axis(samesum_context *ctx, const samesum_tensor *out,
                                                  const samesum_tensor *index,
                                                  const samesum_tensor *values,
                                                  const samesum_options *options);

/* out[o, i, c] = a[o, index[o, i, c], c], bit for bit
 *
 * `out` is the entries, with the dtype of `a`. `a` has its rank, and broadcasts to the table along
 * the other axes than `axis`. A skipped element gives +0.
 * Options: axis, bounds. */
SAMESUM_API samesum_status samesum_take_along_axis(samesum_context *ctx, const samesum_tensor *out,
                                                   const samesum_tensor *index,
                                                   const samesum_tensor *a,
                                                   const samesum_options *options);

#endif
