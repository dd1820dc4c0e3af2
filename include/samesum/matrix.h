/* Sketches of sparse matrices in CSR, CSC or COO form. Neither call waits, and both can be
 * captured.
 *
 * `out` is dense, of any strides, and has x's shape but along `axis`, which defaults to the last.
 * It shares no memory with an input. Below, j counts along that axis, as a sketch's columns do.
 *
 * The addends are those of x's non-zero elements, by j, so the format and the order of the entries
 * change no bit. Entries at one place make one element: they are added from left to right as
 * stored, each sum rounded to x's dtype; with `exact`, their exact sum is rounded as a sum's is.
 * A zero takes no place among the addends, whether it is stored or such a sum. So a matrix with no
 * entries writes +0, or when accumulating changes nothing. Complex data is sketched part by part.
 *
 * Time and memory follow x's tensors and `out`, never x's shape. Found on the device, before
 * anything is written: SAMESUM_BAD_ORDER for bad offsets, and SAMESUM_BAD_INDEX for an entry
 * outside the shape, whatever `bounds` is. */
#ifndef SAMESUM_MATRIX_H
#define SAMESUM_MATRIX_H

#include "samesum/sketch.h"

typedef enum { SAMESUM_CSR = 0, SAMESUM_CSC = 1, SAMESUM_COO = 2 } samesum_format;

/* A view of N <= 2^31-1 entries, in any order within a row of CSR, a column of CSC, or all of COO.
 *
 * `rows` and `columns` are i32 or i64, and list each entry's place. But CSR's `rows` holds
 * shape[0] + 1 offsets, as CSC's `columns` holds shape[1] + 1: row r has the entries from rows[r]
 * to rows[r + 1] - 1. Offsets run from 0 to N and never decrease, and number at most 2^31-1. */
typedef struct {
    int32_t format; /* a samesum_format */
    int64_t shape[2];
    samesum_tensor rows, columns;
    samesum_tensor values; /* (N) */
} samesum_matrix;

/* out[i, h[j]] = alpha * sum of s[j] * x[i, j], or the same along axis 0, in any dtype.
 *
 * `h` and `s` are as for samesum_count_sketch, and all of `h` is checked.
 * Options: axis, accumulate, bounds, alpha, sorted (of h), exact. */
SAMESUM_API samesum_status samesum_count_sketch_matrix(
    samesum_context *ctx, const samesum_tensor *out, const samesum_index *h,
    const samesum_tensor *s, const samesum_matrix *x, const samesum_options *options);

/* Multiplies float data by the seeded sketch, from extent d to out_dim. The limit on d * nnz is
 * here one on N * nnz. Options: axis, accumulate, alpha, offset, exact. */
SAMESUM_API samesum_status samesum_sketch_apply_matrix(samesum_context *ctx,
                                                       const samesum_tensor *out,
                                                       const samesum_sketch *sketch,
                                                       const samesum_matrix *x,
                                                       const samesum_options *options);

#endif
