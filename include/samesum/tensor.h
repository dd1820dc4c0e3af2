/* Views of device memory. None of these structs owns anything, and none will grow. */
#ifndef SAMESUM_TENSOR_H
#define SAMESUM_TENSOR_H

#include <stddef.h>
#include <stdint.h>

#include "samesum/status.h"

#define SAMESUM_MAX_RANK 16

/* The accumulator of f16 and bf16 is f32; every other type is its own. Integers wrap.
 *
 * The operations that are linear in their data also take complex data, and give each part the bits
 * of the real call on that part. Their weights, `s` and `device_alpha` then have the parts' dtype.
 * Maxima, minima, gather_dot, square_sum, comparisons and accumulators refuse it. */
typedef enum {
    SAMESUM_F16 = 0,
    SAMESUM_BF16 = 1,
    SAMESUM_F32 = 2,
    SAMESUM_F64 = 3,
    SAMESUM_I8 = 4,
    SAMESUM_U8 = 5,
    SAMESUM_I32 = 6,
    SAMESUM_I64 = 7,
    SAMESUM_C64 = 8, /* two f32: the real part, then the imaginary one */
    SAMESUM_C128 = 9 /* two f64 */
} samesum_dtype;

/* Data need only be aligned to its element, or if that is complex to its parts. A complex tensor
 * has at most 15 axes, and its shape and strides count whole elements. An input's strides may be
 * zero or negative. An output may be strided, but may not overlap itself or another argument unless
 * the operation says so. */
typedef struct {
    void *memory;   /* a pointer on the CPU and CUDA, a cl_mem on OpenCL; NULL only if empty */
    int64_t offset; /* bytes from memory to element (0, ..., 0) */
    int32_t dtype;  /* a samesum_dtype */
    int32_t rank;
    int64_t shape[SAMESUM_MAX_RANK];
    int64_t strides[SAMESUM_MAX_RANK]; /* in elements */
} samesum_tensor;

/* An array of shape (num_rows, ...) that stores some of its rows.
 *
 * Of an input, the first `count` ids must ascend strictly within 0..num_rows-1, and the rest is not
 * read. An input whose count.memory is NULL stores its whole capacity.
 *
 * An output needs a count. The call writes it, the ids (-1 past the count) and the first `count`
 * rows of values. An error found on the device leaves it empty, with its values untouched. */
typedef struct {
    int64_t num_rows;
    samesum_tensor rows;   /* i64, (capacity) */
    samesum_tensor values; /* (capacity, ...) */
    samesum_tensor count;  /* i64, one element, on the device */
} samesum_sparse;

/* An argument that may be dense or row-sparse: set one member. */
typedef struct {
    const samesum_tensor *dense;
    const samesum_sparse *sparse;
} samesum_array;

/* A row-major view. The operation that receives it checks it. */
SAMESUM_API samesum_tensor samesum_view(void *memory, samesum_dtype dtype, int rank,
                                        const int64_t *shape);

/* An element's bytes and a name such as "bf16"; 0 and NULL for a value that is no dtype. */
SAMESUM_API size_t samesum_dtype_size(samesum_dtype dtype);
SAMESUM_API const char *samesum_dtype_name(samesum_dtype dtype);

#endif
