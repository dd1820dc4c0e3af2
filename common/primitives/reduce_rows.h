/* out[put[i], mid] = alpha * the sum over (outer, inner) of a[take[i]] * b[b_take[i]]. With no
 * b, the `kind` says whether the addends are the elements of a or their squares. */
#ifndef SAMESUM_PRIMITIVES_REDUCE_ROWS_H
#define SAMESUM_PRIMITIVES_REDUCE_ROWS_H

#include "common/primitives/store.h"

void reduce_rows(Call *call, const RowReduction *r);

/* With the members set that follow from the others, apart from the tiles. */
RowReduction with_flat_addends(const Call *call, const RowReduction *r);

/* exact_rows.c. These take floats, and no products. The addends may also be the exact sums of
 * tiles, which have their room from scratch_exact_sums. */
void reduce_rows_exactly(Call *call, const RowReduction *given);
View scratch_exact_sums(Call *call, int dtype, i64 rows, i64 mid, i64 tiles);
size_t exact_local_bytes(const Call *call, int dtype);

#endif
