/* Element by element: out[put[i]] = alpha * (a[take[i]] * b[b_take[i]]), and copies. Like every
 * write, these do nothing while the error flag is set. */
#ifndef SAMESUM_PRIMITIVES_MAP_H
#define SAMESUM_PRIMITIVES_MAP_H

#include "common/primitives/store.h"

/* All but out, rows and extents are optional. With no `a` it writes +0. */
typedef struct {
    MapKind kind;
    View out, a, b;
    View put, take, b_take;
    i64 limit; /* a take outside 0..limit-1 gives +0, or nothing when accumulating */
    View count;
    i64 rows;
    Extents extents;
    Scaling scaling; /* unless it is a copy */
} Map;

void map(Call *call, const Map *m);

void zero_rows(Call *call, View out, i64 rows, Extents extents);

/* Between lists of one dtype. An absent `from` zeroes. */
void copy_list(Call *call, View to, View from, i64 n);

/* Between any layouts of one shape and dtype. A NULL `from` zeroes. */
void copy_tensor(Call *call, const samesum_tensor *to, const samesum_tensor *from);

/* `t` with dense strides, the axes in `slowest` outermost and otherwise row-major; and a copy of
 * it in scratch with those strides. */
samesum_tensor packed_layout(const samesum_tensor *t, unsigned slowest);
samesum_tensor packed_copy(Call *call, const samesum_tensor *t, unsigned slowest);

#endif
