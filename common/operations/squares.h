/* The arguments of sum, of square_sum and of its backward, and their checks. */
#ifndef SAMESUM_OPERATIONS_SQUARES_H
#define SAMESUM_OPERATIONS_SQUARES_H

#include "common/check.h"
#include "samesum/sparse.h"

typedef struct {
    samesum_options options;
    ReduceKind kind;
    const samesum_array *x;
    samesum_tensor stored; /* x's stored rows */
    samesum_tensor sums;   /* the stored sums or their gradient, with 1 along the summed axes */
    unsigned summed, kept; /* masks of x's axes */
} Squares;

/* With `options` set: checks x, and the shape of the sums or their gradient, which is checked
 * otherwise. */
samesum_status check_squares(Squares *s, const samesum_array *x, const char *name,
                             const samesum_array *sums);

#endif
