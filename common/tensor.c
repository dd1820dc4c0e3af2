#include "common/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "samesum/options.h"

_Static_assert(SAMESUM_F16 == DTYPE_f16 && SAMESUM_BF16 == DTYPE_bf16 && SAMESUM_F32 == DTYPE_f32 &&
                   SAMESUM_F64 == DTYPE_f64 && SAMESUM_I8 == DTYPE_i8 && SAMESUM_U8 == DTYPE_u8 &&
                   SAMESUM_I32 == DTYPE_i32 && SAMESUM_I64 == DTYPE_i64 &&
                   SAMESUM_BOUNDS_SKIP == BOUNDS_SKIP && SAMESUM_BOUNDS_WRAP == BOUNDS_WRAP &&
                   SAMESUM_MAX_RANK == MAX_AXES,
               "the kernels' constants are the public ones");

samesum_tensor samesum_view(void *memory, samesum_dtype dtype, int rank, const int64_t *shape) {
    samesum_tensor t = {.memory = memory, .dtype = (int32_t)dtype, .rank = rank};
    if (rank > SAMESUM_MAX_RANK)
        return t;
    /* Unsigned, since a shape that overflows is only refused later. */
    u64 stride = 1;
    for (int axis = rank; axis-- > 0;) {
        t.shape[axis] = shape ? shape[axis] : -1;
        t.strides[axis] = (i64)stride;
        stride *= (u64)larger(t.shape[axis], 1);
    }
    return t;
}

size_t samesum_dtype_size(samesum_dtype dtype) {
    return (unsigned)dtype < PUBLIC_DTYPES ? (size_t)size_of((int)dtype) : 0;
}

const char *samesum_dtype_name(samesum_dtype dtype) {
    static const char *const names[PUBLIC_DTYPES] = {"f16", "bf16", "f32", "f64", "i8",
                                                     "u8",  "i32",  "i64", "c64", "c128"};
    return (unsigned)dtype < PUBLIC_DTYPES ? names[dtype] : NULL;
}

i64 extent_product(const samesum_tensor *t, int from_axis, int to_axis) {
    i64 count = 1;
    for (int axis = from_axis; axis < to_axis; axis++)
        count *= t->shape[axis];
    return count;
}

bool is_row_major_from(const samesum_tensor *t, int axis) {
    i64 expected = 1;
    bool in_order = true;
    for (int later = t->rank - 1; later >= axis; later--) {
        in_order &= t->shape[later] == 1 || t->strides[later] == expected;
        expected *= t->shape[later];
    }
    return in_order || is_empty(t);
}

bool same_shape(const samesum_tensor *x, const samesum_tensor *y) {
    return x->rank == y->rank && memcmp(x->shape, y->shape, sizeof(i64) * (size_t)x->rank) == 0;
}

bool broadcast_to(samesum_tensor *t, const samesum_tensor *like) {
    int added = like->rank - t->rank;
    if (added < 0)
        return false;
    samesum_tensor wide = *t;
    wide.rank = like->rank;
    for (int axis = 0; axis < like->rank; axis++) {
        i64 extent = axis < added ? 1 : t->shape[axis - added];
        if (extent != 1 && extent != like->shape[axis])
            return false;
        wide.shape[axis] = like->shape[axis];
        wide.strides[axis] = extent == 1 ? 0 : t->strides[axis - added];
    }
    *t = wide;
    return true;
}

samesum_tensor replace_axes(samesum_tensor t, int axis, int count, i64 extent, i64 stride) {
    size_t later = sizeof(i64) * (size_t)(t.rank - axis - count);
    memmove(t.shape + axis + 1, t.shape + axis + count, later);
    memmove(t.strides + axis + 1, t.strides + axis + count, later);
    t.shape[axis] = extent;
    t.strides[axis] = stride;
    t.rank += 1 - count;
    return t;
}

samesum_tensor drop_axis(samesum_tensor t, int axis) {
    t.rank--;
    size_t later = sizeof(i64) * (size_t)(t.rank - axis);
    memmove(t.shape + axis, t.shape + axis + 1, later);
    memmove(t.strides + axis, t.strides + axis + 1, later);
    return t;
}

samesum_tensor parts_of(const samesum_tensor *t) {
    samesum_tensor parts = replace_axes(*t, t->rank, 0, 2, 1);
    parts.dtype = part_dtype(t->dtype);
    for (int axis = 0; axis < t->rank; axis++)
        parts.strides[axis] = byte_stride(t, axis) / size_of(parts.dtype);
    return parts;
}

ShapeText shape_text(const samesum_tensor *t) {
    ShapeText shape = {"("};
    size_t used = 1;
    for (int axis = 0; axis < t->rank; axis++)
        used += (size_t)snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64,
                                 axis ? ", " : "", t->shape[axis]);
    shape.text[used] = ')';
    return shape;
}

bool has_same_strides(const samesum_tensor *x, const samesum_tensor *y) {
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] > 1 && x->strides[axis] != y->strides[axis])
            return false;
    }
    return true;
}
