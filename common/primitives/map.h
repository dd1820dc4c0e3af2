/* Element by element: out[put[i]] = alpha * (a[take[i]] * b[b_take[i]]), and copies. Like every
 * write, these do nothing while the error flag is set. */
#ifndef SAMESUM_PRIMITIVES_MAP_H
#define SAMESUM_PRIMITIVES_MAP_H

#include "common/primitives/store.h"

/* A copy moves bits, so it needs no kernels of its own for floats, nor a device that has f64. */
static inline int copy_dtype(int dtype) {
    static const int by_size[] = {
        [1] = SAMESUM_U8, [2] = SAMESUM_BF16, [4] = SAMESUM_I32, [8] = SAMESUM_I64};
    return by_size[size_of(dtype)];
}

void map(Call *call, const Map *m);

void zero_rows(Call *call, View out, i64 rows, Extents extents);

/* Makes a reduction one that accumulates, by zeroing its output if it is written. */
static inline void start_from_zero(Call *call, Reduction *r, i64 rows) {
    if (!r->store.accumulate)
        zero_rows(call, r->out, rows, r->extents);
    r->store.accumulate = true;
}

/* Between lists of one dtype. An absent `from` zeroes. */
void copy_list(Call *call, View to, View from, i64 n);

/* Between any layouts of one shape and dtype. A NULL `from` zeroes. A complex tensor stands for its
 * parts. */
void copy_tensor(Call *call, const samesum_tensor *to, const samesum_tensor *from);

/* `t` with dense strides, the axes in `slowest` outermost and otherwise row-major; and a copy of
 * it in scratch with those strides. */
samesum_tensor packed_layout(const samesum_tensor *t, unsigned slowest);
samesum_tensor packed_copy(Call *call, const samesum_tensor *t, unsigned slowest);

#endif
