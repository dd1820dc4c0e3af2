/* out[put[i], mid] = alpha * the ordered sum of a[take[i]] * b[b_take[i]] over (outer, inner). */
#ifndef SAMESUM_PRIMITIVES_REDUCE_ROWS_H
#define SAMESUM_PRIMITIVES_REDUCE_ROWS_H

#include "common/primitives/store.h"

typedef struct {
    View out, a;
    View b;                 /* absent for a's squares */
    View put, take, b_take; /* each optional */
    i64 limit;              /* a take outside 0..limit-1 has no addends */
    View count;             /* optional: of the rows, or with counts_outer of the outer axis */
    bool counts_outer;
    i64 rows;
    Extents extents; /* none is 0 */
    Scaling scaling;
} RowReduction;

void reduce_rows(Call *call, const RowReduction *r);

#endif
