/* Indices, and plans: indices that are checked and grouped once. */
#ifndef SAMESUM_PLAN_H
#define SAMESUM_PLAN_H

#include "samesum/context.h"
#include "samesum/options.h"

/* Serves any number of calls of any width and dtype, by any context on its device (for OpenCL, in
 * its cl_context), and may outlive the context that built it. It keeps no reference to the index.
 * Building is asynchronous: order it before a use on another stream.
 *
 * A build that meets an error on the device leaves the plan broken. Until it is rebuilt, each call
 * that uses it gives SAMESUM_BAD_INDEX, found on the device. */
typedef struct samesum_plan samesum_plan;

/* Set one member. A tensor is i32 or i64, of shape (N), (K, N) or () for N = 1. Its K coordinates
 * address K neighbouring axes. N is at most 2^31-1, and may be 0. */
typedef struct {
    const samesum_tensor *tensor;
    const samesum_plan *plan;
} samesum_index;

/* Builds a plan for `rank` = K axes of extents `shape`. Here `index` may also hold whole numbers in
 * a float type, as count_sketch's h does. Does not wait. A bad index leaves the plan broken; on the
 * CPU the call fails instead. A failed call sets *plan to NULL. */
SAMESUM_API samesum_status samesum_plan_create(samesum_context *ctx, samesum_plan **plan,
                                               const samesum_tensor *index, int rank,
                                               const int64_t *shape, samesum_bounds bounds);

/* The same for an index that never decreases, as for the option `sorted`. It takes no sort, and the
 * sums read their addends in order. A descent is SAMESUM_BAD_ORDER. */
SAMESUM_API samesum_status samesum_plan_create_sorted(samesum_context *ctx, samesum_plan **plan,
                                                      const samesum_tensor *index, int rank,
                                                      const int64_t *shape, samesum_bounds bounds);

/* The same from CSR offsets, i32 or i64 of shape (R + 1): destination r of R has the entries from
 * offsets[r] to offsets[r + 1] - 1, of `n`. Offsets that decrease, or that do not run from 0 to n,
 * are SAMESUM_BAD_ORDER. */
SAMESUM_API samesum_status samesum_plan_from_offsets(samesum_context *ctx, samesum_plan **plan,
                                                     const samesum_tensor *offsets, int64_t n);

/* With SAMESUM_BOUNDS_SKIP, the offsets need only lie within 0..n, and the entries before the first
 * and from the last on are skipped. SAMESUM_BOUNDS_WRAP is refused. */
SAMESUM_API samesum_status samesum_plan_from_offsets_with(samesum_context *ctx, samesum_plan **plan,
                                                          const samesum_tensor *offsets, int64_t n,
                                                          samesum_bounds bounds);

/* Builds it again as it was first built, in the same memory: from another index of the same K and
 * N, or from as many offsets. A bad one leaves it broken. Does not wait, and can be captured. */
SAMESUM_API samesum_status samesum_plan_rebuild(samesum_context *ctx, samesum_plan *plan,
                                                const samesum_tensor *index);

/* Writes the number of entries of each destination. `counts` is i32 or i64, of the plan's shape. */
SAMESUM_API samesum_status samesum_plan_counts(samesum_context *ctx, const samesum_tensor *counts,
                                               const samesum_plan *plan);

/* Writes each entry's key: the row-major number of its destination or, if it is skipped, the number
 * of destinations. `keys` is (N), and i32 if that number fits, or else i64. They are what it takes
 * to save a plan, or to build it again elsewhere. */
SAMESUM_API samesum_status samesum_plan_keys(samesum_context *ctx, const samesum_tensor *keys,
                                             const samesum_plan *plan);

/* Takes NULL. Work that is already queued may still use the plan; a graph that is replayed later
 * may not. On CUDA it waits for the device, unless the plan came from the caller's allocator. */
SAMESUM_API void samesum_plan_free(samesum_plan *plan);

#endif
