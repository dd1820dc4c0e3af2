/* CRC-32, as zlib computes it. */
#ifndef SAMESUM_FILES_CHECKSUM_H
#define SAMESUM_FILES_CHECKSUM_H

#include "common/numbers.h"

/* Goes on from the checksum of the bytes before, which is 0 for none, over the words as they lie in
 * memory. */
u32 checksum_words(u32 before, const u64 *words, i64 count);

#endif
