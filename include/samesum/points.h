/* Points at real coordinates in a grid: adding to their neighbouring cells, and reading from them.
 * None waits, and all take floats alone.
 *
 * Coordinates are in cells, so cell i of an axis is at i. Along each axis a point at x has the
 * neighbours floor(x) and floor(x) + 1, whose factor is 1 - d. The distance d from x is rounded to
 * the accumulator, as that difference is. The 2^K neighbours go in row-major order, and one's
 * weight is the product of its factors, from the first axis to the last. A weight of 0 is still an
 * addend, and a neighbour outside the grid is none.
 *
 *   bounds  a coordinate along an axis of D cells
 *   error   must be in 0..D-1
 *   skip    may be anything, such as NaN
 *   wrap    must be in -D..D, and the axis is periodic
 *
 * Any other gives SAMESUM_BAD_INDEX, found on the device. For `index` and `source`, the bounds mean
 * what they do for any index. An extent is at most 2^30, and the points have at most 2^31-1
 * neighbours in all. */
#ifndef SAMESUM_POINTS_H
#define SAMESUM_POINTS_H

#include "samesum/context.h"
#include "samesum/options.h"

/* K is 1, 2 or 3. There are three forms:
 *
 *   coordinates  index  the grid                    the points' values
 *   (N, K)       NULL   (D1, ..., DK, inner...)     (N, inner...)
 *   (B, N, K)    NULL   (B, D1, ..., DK, inner...)  (B, N, inner...)
 *   (N, K)       (N)    (B, D1, ..., DK, inner...)  (N, inner...) */
typedef struct {
    const samesum_tensor *coordinates; /* f64 for f64 and c128 data, and otherwise f32 */
    const samesum_tensor *index;       /* i32 or i64: which of the B grids each point is in */
} samesum_points;

/* out[cell] = alpha * the sum of weight * values[source[i]], over the points i that neighbour it
 *
 * `out` is the grid. A cell's addends go in order of point, and then of neighbour. `values`
 * broadcasts, right-aligned; with `source` its N axis has its own extent. It may be complex.
 * Options: accumulate, alpha, bounds, source, exact. */
SAMESUM_API samesum_status samesum_deposit(samesum_context *ctx, const samesum_tensor *out,
                                           const samesum_points *points,
                                           const samesum_tensor *values,
                                           const samesum_options *options);

/* out[i] = alpha * the sum of weight * a[cell], over the neighbours of point i
 *
 * `a` is the grid, and may be complex. This is the transpose of samesum_deposit.
 * Options: accumulate, alpha, bounds. */
SAMESUM_API samesum_status samesum_interpolate(samesum_context *ctx, const samesum_tensor *out,
                                               const samesum_points *points,
                                               const samesum_tensor *a,
                                               const samesum_options *options);

/* out[i, k] = scale[i, k] * the derivative of dot(interpolate(a)[i], values[i]) by coordinate k
 *
 * `out` has the coordinates' shape. `scale` has their dtype, broadcasts to them, and is 1 if it is
 * NULL. `values` has the dtype of `a`, and broadcasts. Each of the 2^K neighbours gives one addend:
 * its weight, with -scale or +scale as the factor of axis k, times the row-major sum of
 * a[cell] * values[i]. That sum is +0 outside the grid. A point with no neighbour has no addends.
 * Options: accumulate, alpha, bounds. */
SAMESUM_API samesum_status samesum_interpolate_gradient(
    samesum_context *ctx, const samesum_tensor *out, const samesum_points *points,
    const samesum_tensor *a, const samesum_tensor *values, const samesum_tensor *scale,
    const samesum_options *options);

#endif
