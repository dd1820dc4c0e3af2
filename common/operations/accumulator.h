/* Checks of an accumulator. Each gives *table its dtype and shape, with no memory. */
#ifndef SAMESUM_OPERATIONS_ACCUMULATOR_H
#define SAMESUM_OPERATIONS_ACCUMULATOR_H

#include "common/check.h"
#include "samesum/accumulator.h"

/* The dtype and the shape alone. Sets *words to the length that the limbs must have. */
samesum_status check_accumulator(const char *name, const samesum_accumulator *total,
                                 samesum_tensor *table, i64 *words);

/* Those and the limbs, whose memory has been checked. */
samesum_status check_limbs(const char *name, const samesum_accumulator *total,
                           samesum_tensor *table);

#endif
