/* A 128-bit digest of an array, computed where the array lives.
 *
 * It depends on the dtype, the shape, and each element's bits and position, and not on the device
 * or the strides. docs/digest.md defines the function, which never changes. It is not
 * cryptographic. No arithmetic is done on the elements, so a device needs no support for them. */
#ifndef SAMESUM_DIGEST_H
#define SAMESUM_DIGEST_H

#include "samesum/context.h"

/* Sets the two words of the digest of `x`. Its text is "%016" PRIx64 of each in turn. Waits.
 *
 * Of a row-sparse `x` it covers the logical shape and the stored ids and rows, but not the
 * capacity. Bad ids give SAMESUM_BAD_ROWS.
 *
 * `dtype` is NULL for that of `x`. For data of a type that samesum does not compute in, give `x`
 * any dtype of the same size, and name the true one as NumPy does: "bool", "uint16",
 * "float8_e4m3fn" and so on. An unknown name or another size is SAMESUM_BAD_DTYPE. */
SAMESUM_API samesum_status samesum_digest(samesum_context *ctx, uint64_t digest[2],
                                          const samesum_array *x, const char *dtype);

/* The same without waiting: writes the two words to `out`, an i64 (2) tensor apart from `x`. */
SAMESUM_API samesum_status samesum_digest_into(samesum_context *ctx, const samesum_tensor *out,
                                               const samesum_array *x, const char *dtype);

#endif
