/* out[key] = alpha * the ordered sum of weights[entry] * values[take[entry]] over each group. */
#ifndef SAMESUM_PRIMITIVES_SEGMENT_SUM_H
#define SAMESUM_PRIMITIVES_SEGMENT_SUM_H

#include "common/primitives/store.h"
#include "common/segments/segments.h"

/* The operands of a sum over entries, ordered or not. */
typedef struct {
    View out, values;
    View weights; /* optional; it varies along the row and mid axes alone */
    View take;    /* optional */
    Extents extents;
    Scaling scaling;
} Sum;

/* Into the rows that the keys name. A written sum gives the other rows +0. `spread` is optional. */
void sum_groups(Call *call, const Sum *sum, const Segments *groups, const Spread *spread);

/* Group g into row g, for a row-sparse result. */
void sum_groups_compactly(Call *call, const Sum *sum, const Segments *groups);

/* The groups' payload is the values themselves, in sorted order, rather than the entries. */
void sum_carried(Call *call, const Sum *sum, const Segments *groups);

/* Row g gets entries g * length to (g + 1) * length - 1. */
void sum_equal_groups(Call *call, const Sum *sum, i64 groups, i64 length);

/* Row 0 gets the squares of `rows` rows, or of as many as the optional `count` says. */
void sum_squared_rows(Call *call, const Sum *sum, i64 rows, View count);

#endif
