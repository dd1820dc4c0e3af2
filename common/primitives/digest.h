#ifndef SAMESUM_PRIMITIVES_DIGEST_H
#define SAMESUM_PRIMITIVES_DIGEST_H

#include "common/layout.h"

/* Writes the two words of a checked array's digest to the list `out`. `header` is the hash of its
 * dtype and shape. */
void digest_array(Call *call, View out, const samesum_array *x, u64 header);

#endif
