/* The maximum, minimum and mean of each destination's entries. None waits, and all take every
 * real dtype. The mean takes complex data too.
 *
 * `out` is a table that is written, and `index`, `values` and `source` are as in index_add. But a
 * tensor `index` that has the rank of both `out` and `values` is one for each element, as in
 * add_along_axis. With `source`, N is then the source's length, and entry i reads
 * values[o, source[i], c].
 *
 * With the option `a`, the table starts from those values, in the way that `a_is` says. `a` may be
 * the same view as `out`; time and scratch then follow the entries, however large the table is.
 * Options: axis, bounds, source, sorted, a, a_is; and for the mean, exact. */
#ifndef SAMESUM_SCATTER_H
#define SAMESUM_SCATTER_H

#include "samesum/plan.h"

/* out[r] = the largest of the entries of r, and positions[r] = the lowest i that holds it
 *
 * A NaN wins, and the first NaN wins among them; -0 is below +0. `out` has the dtype of `values`
 * and that entry's bits. `positions` is i64 with the shape of `out`, or NULL; it counts along
 * `axis`, skipped entries too. An element with no entries gets +0 and -1, and one that keeps
 * `a` gets -1. No arithmetic is done, so a device needs no support for the dtype. */
SAMESUM_API samesum_status samesum_scatter_max(samesum_context *ctx, const samesum_tensor *out,
                                               const samesum_tensor *positions,
                                               const samesum_index *index,
                                               const samesum_tensor *values,
                                               const samesum_options *options);

/* The same with the smallest. A NaN wins here too. */
SAMESUM_API samesum_status samesum_scatter_min(samesum_context *ctx, const samesum_tensor *out,
                                               const samesum_tensor *positions,
                                               const samesum_index *index,
                                               const samesum_tensor *values,
                                               const samesum_options *options);

/* out[r] = the sum of the entries of r, over their number
 *
 * The sum follows the rule, whatever `ordered` is. The number is counted in integers, without the
 * skipped entries, and converted to the accumulator, in which the quotient is correctly rounded
 * before it is stored as a sum is. An element with no entries gets +0. `a`, or +0 if it is a fill,
 * is added to the finished sum.
 *
 * Integers are summed without overflow, and the quotient is rounded down. Without `a`, their `out`
 * may have a float type instead, and then gets the quotient correctly rounded to its accumulator.
 *
 * With `a`, `values` may be NULL: the entries are counted and add nothing. For an `a` that is an
 * addend, that divides a table by the counts, which is the first step of the mean's backward. */
SAMESUM_API samesum_status samesum_scatter_mean(samesum_context *ctx, const samesum_tensor *out,
                                                const samesum_index *index,
                                                const samesum_tensor *values,
                                                const samesum_options *options);

#endif
