/* From tensors of any rank to the four axes that kernels see: (outer, row, mid, inner). */
#ifndef SAMESUM_COMMON_LAYOUT_H
#define SAMESUM_COMMON_LAYOUT_H

#include "common/runtime/call.h"

#define OPERANDS 3

/* One axis of up to three operands that are walked together. Strides are in bytes. */
typedef struct {
    i64 extent;
    i64 stride[OPERANDS];
} Axis;

typedef struct {
    int count;
    Axis axis[SAMESUM_MAX_RANK];
} Axes;

/* The axes in `mask` (bit 0 is axis 0), without those of extent 1. Operands after the first may be
 * NULL; all have the first one's extents there. */
Axes axes_of(const samesum_tensor *const operands[OPERANDS], unsigned mask);

/* Orders them by an operand's stride, the longest first. */
void sort_axes(Axes *axes, int operand);

/* Joins neighbours that every operand steps through as one. */
void merge_axes(Axes *axes);

/* Removes and returns an axis; one of extent 1 if there is no such axis. */
Axis take_axis(Axes *axes, int number);

static inline unsigned axes_below(int axis) {
    return (1u << axis) - 1;
}

/* A tensor with no strides yet, or an absent view for NULL. */
View start_view(const Call *call, const samesum_tensor *t);
/* Axis 0 as the row, and axis 1, if any, as the inner. An empty tensor's view may be absent. */
View list_view(const Call *call, const samesum_tensor *t);

/* With an operand's strides along the outer, row, mid and inner axes. */
View with_strides(View v, const Axis axis[4], int operand);

/* Room for `n` u32. */
static inline List scratch_words(Call *call, i64 n) {
    return list_of(scratch_list(call, SAMESUM_I32, n));
}

/* `rows` dense rows in scratch. */
View scratch_rows(Call *call, int dtype, i64 rows, Extents extents);

/* Whether whole packs of `lanes` elements can be read along the inner axis. */
bool is_packed(View v, int lanes);

/* How a kernel's threads cover the inner and outer axes. */
typedef enum { BY_ELEMENT, BY_PACK, BY_SPAN, ACROSS_OUTER } Coverage;

/* The fastest that `from` and `to` allow. */
Coverage coverage_of(const Call *call, Extents extents, View from, View to);

/* Threads along the inner axis and along the outer one, and the elements of each. */
typedef struct {
    i64 columns, outer, elements;
} Items;
Items items_of(Coverage coverage, Extents extents, int dtype);

/* A walk over `axes`, whose fastest two are covered in blocks of `width` and `height`. */
Walk walk_of(const Axes *axes, i64 width, i64 height, i64 *items);

#endif
