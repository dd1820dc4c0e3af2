/* Exact sums that last from call to call, so that splitting the work changes no bit either. Only
 * saving and loading wait. The functions take f16, bf16, f32 and f64. */
#ifndef SAMESUM_ACCUMULATOR_H
#define SAMESUM_ACCUMULATOR_H

#include "samesum/plan.h"

/* Of the layout of `limbs`. Store it beside them, with the dtype and the shape. */
#define SAMESUM_ACCUMULATOR_VERSION 1
/* The entries that one accumulator holds, skipped ones included. */
#define SAMESUM_ACCUMULATOR_ENTRIES (INT64_C(1) << 42)

/* The exact sums of a table's elements. It owns nothing, and will not grow.
 *
 * `limbs` is the caller's: i64, one contiguous axis of samesum_accumulator_words, and all zeros
 * when there are no addends yet. Each element, in row-major order, has L + 1 words, where L is 67
 * for f64 and otherwise 10. Its sum is that of word[i] * 2^(32 * i) for i below L, in units of the
 * accumulator type's smallest subnormal. The low and high halves of word[L] are nonzero if it has
 * met +Inf and -Inf; a NaN counts as both. One last word counts the entries.
 *
 * Adding the limbs of up to 2^20 accumulators as integers merges them. Such a sum stands for all of
 * those in the next one, until samesum_accumulator_merge has carried it. */
typedef struct {
    samesum_tensor limbs;
    int32_t dtype; /* the table's samesum_dtype */
    int32_t rank;  /* at least 1 */
    int64_t shape[SAMESUM_MAX_RANK];
} samesum_accumulator;

/* Sets *words to the length of the limbs, from the dtype and shape of `total` alone. */
SAMESUM_API samesum_status samesum_accumulator_words(int64_t *words,
                                                     const samesum_accumulator *total);

/* total[index[:, i]] += weights[i] * values[source[i]], exactly
 *
 * The arguments are index_add's, with `total` as `out` and along axis 0. More entries than it holds
 * give SAMESUM_BAD_CAPACITY, found on the device. A refused call changes no word.
 * Options: bounds, source, weights, sorted. */
SAMESUM_API samesum_status samesum_accumulator_add(samesum_context *ctx,
                                                   const samesum_accumulator *total,
                                                   const samesum_index *index,
                                                   const samesum_tensor *values,
                                                   const samesum_options *options);

/* total += other, which has its dtype and shape and does not overlap it
 *
 * It leaves `total` carried, and with a NULL `other` does only that. More entries than it holds
 * give SAMESUM_BAD_CAPACITY, found on the device. A refused call changes no word. */
SAMESUM_API samesum_status samesum_accumulator_merge(samesum_context *ctx,
                                                     const samesum_accumulator *total,
                                                     const samesum_accumulator *other);

/* out = alpha * total: the bits of one exact index_add of all the addends
 *
 * `out` has the table's shape, and is written unless `accumulate` is set. `total` is not changed.
 * Options: accumulate, alpha. */
SAMESUM_API samesum_status samesum_accumulator_result(samesum_context *ctx,
                                                      const samesum_tensor *out,
                                                      const samesum_accumulator *total,
                                                      const samesum_options *options);

/* Writes `total` to a file, in the format that docs/accumulator.md defines.
 *
 * It waits for the stream, and returns a pending error instead of saving. A regular file appears
 * whole or not at all, and keeps the permissions and, where the system allows, the owner of the one
 * that it replaces. A symbolic link is followed, and a pipe or a device is written as it is. If a
 * system call fails, as for a write-protected file, the status is SAMESUM_FILE_FAILED, with errno
 * set. */
SAMESUM_API samesum_status samesum_accumulator_save(samesum_context *ctx,
                                                    const samesum_accumulator *total,
                                                    const char *path);

/* Sets the dtype, rank and shape of `total` from a file's header, and leaves its limbs alone.
 *
 * The header is held against the file's size, so the limbs that it calls for are smaller than the
 * file. The checksum is left to samesum_accumulator_load. The statuses are that function's. */
SAMESUM_API samesum_status samesum_accumulator_describe(samesum_accumulator *total,
                                                        const char *path);

/* Replaces the limbs of `total` with those of a file of the same dtype and shape.
 *
 * It can wait for the stream. A file that is damaged, of another kind or of an unknown version is
 * SAMESUM_BAD_FILE, and a failed system call is SAMESUM_FILE_FAILED, with errno set. The whole file
 * is checked before a word is written, so a refusal changes no word unless the file changes, or
 * stops being readable, during the call. */
SAMESUM_API samesum_status samesum_accumulator_load(samesum_context *ctx,
                                                    const samesum_accumulator *total,
                                                    const char *path);

#endif
