/* out[put[i], mid] = alpha * the ordered sum of a[take[i]] * b[b_take[i]] over (outer, inner). */
#ifndef SAMESUM_PRIMITIVES_REDUCE_ROWS_H
#define SAMESUM_PRIMITIVES_REDUCE_ROWS_H

#include "common/primitives/store.h"

void reduce_rows(Call *call, const RowReduction *r);

#endif
