/* Count sketches, with the caller's hashes or from a seed. None of these calls waits.
 *
 * `axis` defaults to the last. `out` and the input differ in shape along that axis alone. */
#ifndef SAMESUM_SKETCH_H
#define SAMESUM_SKETCH_H

#include "samesum/plan.h"

/* out[..., h[j], ...] = alpha * sum of s[j] * x[..., j, ...], in any dtype.
 *
 * `h` and `s` are (d) or (1, d). `h` is a plan, i32, i64, or whole numbers in a float type; any
 * other float counts as out of range, and follows `bounds`. `s` is in the data or accumulator type.
 * Options: axis, accumulate, bounds, alpha, sorted, exact. */
SAMESUM_API samesum_status samesum_count_sketch(samesum_context *ctx, const samesum_tensor *out,
                                                const samesum_index *h, const samesum_tensor *s,
                                                const samesum_tensor *x,
                                                const samesum_options *options);

/* out[..., j, ...] = alpha * (s[j] * grad[..., h[j], ...]); a skipped column has no addend.
 * Options: axis, accumulate, bounds, alpha, exact. */
SAMESUM_API samesum_status samesum_count_sketch_backward(
    samesum_context *ctx, const samesum_tensor *out, const samesum_index *h,
    const samesum_tensor *s, const samesum_tensor *grad, const samesum_options *options);

/* An (out_dim, in_dim) matrix that is never stored. Column j has `nnz` entries, 1 <= nnz <=
 * out_dim. With 64-bit wrapping arithmetic, G = 0x9E3779B97F4A7C15 and
 *
 *     mix(z):  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;  z = (z ^ z >> 27) * 0x94D049BB133111EB;
 *              return z ^ z >> 31
 *
 * entry k has bits = mix(mix(mix(seed + G) + G * (j + 1)) + G * (k + 1)). The buckets form nnz
 * bands: with q = out_dim / nnz and r = out_dim % nnz, band k starts at k * q + min(k, r) and is
 * q + (k < r) wide. The entry's bucket is start + floor(bits * width / 2^64). Its weight is
 * 1.0 / sqrt((double)nnz) rounded to the accumulator, and negated if bits is odd.
 *
 * A call covers d columns from `offset` on, within in_dim; d * nnz is at most 2^31-1. */
typedef struct {
    uint64_t seed;
    int64_t in_dim;
    int64_t out_dim;
    int64_t nnz;
} samesum_sketch;

/* Multiplies float or complex data by the sketch, from extent d to out_dim. Addends go by column. A
 * row-sparse x is sketched along axis 0, its default, and there the limit counts its capacity.
 * Options: axis, accumulate, alpha, offset, exact. */
SAMESUM_API samesum_status samesum_sketch_apply(samesum_context *ctx, const samesum_tensor *out,
                                                const samesum_sketch *sketch,
                                                const samesum_array *x,
                                                const samesum_options *options);

/* Multiplies by the transpose, from extent out_dim to d. Addends go by entry. This is the backward
 * of samesum_sketch_apply. Options: axis, accumulate, alpha, offset, exact. */
SAMESUM_API samesum_status samesum_sketch_transpose(samesum_context *ctx, const samesum_tensor *out,
                                                    const samesum_sketch *sketch,
                                                    const samesum_tensor *y,
                                                    const samesum_options *options);

/* Writes the buckets (i64, or i32 if they fit) and the weights (f32 or f64), both (nnz, d).
 * Options: offset. */
SAMESUM_API samesum_status samesum_sketch_hashes(samesum_context *ctx, const samesum_tensor *h,
                                                 const samesum_tensor *s,
                                                 const samesum_sketch *sketch,
                                                 const samesum_options *options);

#endif
