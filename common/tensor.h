/* Facts about dtypes and tensors, and new views of them. Nothing here touches their memory. */
#ifndef SAMESUM_COMMON_TENSOR_H
#define SAMESUM_COMMON_TENSOR_H

#include "common/numbers.h"
#include "samesum/tensor.h"

/* The kernels' DTYPE_COUNT leaves out the complex dtypes, which no kernel sees. */
#define PUBLIC_DTYPES (SAMESUM_C128 + 1)

static inline int size_of(int dtype) {
    static const int sizes[PUBLIC_DTYPES] = {2, 2, 4, 8, 1, 1, 4, 8, 8, 16};
    return sizes[dtype];
}

static inline bool is_float(int dtype) {
    return dtype <= SAMESUM_F64;
}

static inline bool is_complex(int dtype) {
    return dtype >= SAMESUM_C64;
}

static inline bool is_integer(int dtype) {
    return !is_float(dtype) && !is_complex(dtype);
}

/* A real dtype is its own. */
static inline int part_dtype(int dtype) {
    return dtype == SAMESUM_C64 ? SAMESUM_F32 : dtype == SAMESUM_C128 ? SAMESUM_F64 : dtype;
}

static inline bool is_half(int dtype) {
    return dtype == SAMESUM_F16 || dtype == SAMESUM_BF16;
}

static inline bool is_index_dtype(int dtype) {
    return dtype == SAMESUM_I32 || dtype == SAMESUM_I64;
}

static inline int accumulator_of(int dtype) {
    return is_half(dtype) ? SAMESUM_F32 : dtype;
}

/* The narrower dtype that holds 0..highest. */
static inline int index_dtype_for(i64 highest) {
    return highest <= INT32_MAX ? SAMESUM_I32 : SAMESUM_I64;
}

i64 extent_product(const samesum_tensor *t, int from_axis, int to_axis);

static inline i64 element_count(const samesum_tensor *t) {
    return extent_product(t, 0, t->rank);
}

static inline bool is_empty(const samesum_tensor *t) {
    return element_count(t) == 0;
}

/* 0 for an axis that is never stepped along, whose stride may be anything. */
static inline i64 byte_stride(const samesum_tensor *t, int axis) {
    return t->shape[axis] > 1 ? t->strides[axis] * size_of(t->dtype) : 0;
}

/* Whether the axes from `axis` on are contiguous and in order. */
bool is_row_major_from(const samesum_tensor *t, int axis);

static inline bool is_row_major(const samesum_tensor *t) {
    return is_row_major_from(t, 0);
}

bool has_same_strides(const samesum_tensor *x, const samesum_tensor *y); /* and the same shape */
bool same_shape(const samesum_tensor *x, const samesum_tensor *y);

/* Right-aligns `t` against the shape of `like`, with strides of 0. False if it does not fit. */
bool broadcast_to(samesum_tensor *t, const samesum_tensor *like);

/* Puts one axis in the place of `count` axes, which may be none. */
samesum_tensor replace_axes(samesum_tensor t, int axis, int count, i64 extent, i64 stride);
samesum_tensor drop_axis(samesum_tensor t, int axis);

/* A complex tensor as a real one, with a last axis for the two parts. */
samesum_tensor parts_of(const samesum_tensor *t);

/* A real tensor or NULL as it is, and the parts of a complex one, which it puts in `room`. */
static inline const samesum_tensor *as_real(const samesum_tensor *t, samesum_tensor *room) {
    if (!t || !is_complex(t->dtype))
        return t;
    *room = parts_of(t);
    return room;
}

/* "(3, 4)", for messages. */
typedef struct {
    char text[SAMESUM_MAX_RANK * 22 + 3];
} ShapeText;
ShapeText shape_text(const samesum_tensor *t);

#endif
