/* A tensor as rows of one stride each, for the row-sparse operations. */
#ifndef SAMESUM_OPERATIONS_ROWS_H
#define SAMESUM_OPERATIONS_ROWS_H

#include "common/primitives/map.h"

typedef struct {
    View view;
    i64 width;
    const samesum_tensor *original; /* set if `packed` stands in for it */
    samesum_tensor packed;
} Rows;

/* The axes from `row_axes` (0 or 1) on form a row, with the parts of complex elements. They are
 * packed if they do not merge. */
static inline Rows rows_of(Call *call, const samesum_tensor *given, int row_axes) {
    samesum_tensor parts;
    const samesum_tensor *t = as_real(given, &parts);
    Rows rows = {.width = extent_product(t, row_axes, t->rank)};
    Axes inner =
        axes_of((const samesum_tensor *[OPERANDS]){t}, axes_below(t->rank) & ~axes_below(row_axes));
    merge_axes(&inner);
    i64 stride = inner.count == 1 ? inner.axis[0].stride[0] : size_of(t->dtype);
    if (inner.count > 1) {
        rows.original = given;
        rows.packed = packed_copy(call, t, 0);
        t = &rows.packed;
    }
    rows.view = start_view(call, t);
    rows.view.row = row_axes ? byte_stride(t, 0) : 0;
    rows.view.inner = stride;
    return rows;
}

/* One row, for a dense output that is written as a whole. Its old values are not packed. */
static inline Rows rows_to_write(Call *call, const samesum_tensor *out) {
    if (is_row_major(out) || out->rank < 2)
        return rows_of(call, out, 0);
    samesum_tensor packed = scratch_tensor(call, out->dtype, out->rank, out->shape);
    Rows rows = rows_of(call, &packed, 0);
    rows.original = out;
    rows.packed = packed;
    return rows;
}

/* Copies a packed output back. */
static inline void finish_rows(Call *call, const Rows *rows) {
    if (rows->original)
        copy_tensor(call, rows->original, &rows->packed);
}

#endif
