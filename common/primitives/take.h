/* A copy with an index for each element. */
#ifndef SAMESUM_PRIMITIVES_TAKE_H
#define SAMESUM_PRIMITIVES_TAKE_H

#include "common/runtime/call.h"

/* `index` has the shape of `out`, and so has `a` apart from `axis`. An element that is out of range
 * gives +0, so a check of the index comes first. */
void take_elements(Call *call, const samesum_tensor *out, const samesum_tensor *a,
                   const samesum_tensor *index, int axis, int bounds);

#endif
