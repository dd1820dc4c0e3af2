#include "common/files/checksum.h"

#include <endian.h>
#include <pthread.h>

#define POLYNOMIAL 0xEDB88320u /* with its bits reversed */
#define STEP_WORDS 2           /* whose look-ups do not wait for each other */

/* remainders[n][byte] is that of the byte with n zero bytes after it. */
static u32 remainders[8 * STEP_WORDS][256];

static void fill_remainders(void) {
    for (u32 byte = 0; byte < 256; byte++) {
        u32 remainder = byte;
        for (int zeros = 0; zeros < 8 * STEP_WORDS; zeros++) {
            for (int bit = 0; bit < 8; bit++)
                remainder = remainder >> 1 ^ (remainder & 1 ? POLYNOMIAL : 0);
            remainders[zeros][byte] = remainder;
        }
    }
}

/* Of a word, lowest byte first, with `zeros` zero bytes after it. */
static inline u32 remainder_of(u64 word, int zeros) {
    u32 remainder = 0;
#pragma GCC unroll 8
    for (int byte = 0; byte < 8; byte++)
        remainder ^= remainders[zeros + 7 - byte][word >> 8 * byte & 0xFF];
    return remainder;
}

u32 checksum_words(u32 before, const u64 *words, i64 count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_remainders);
    u32 remainder = ~before;
    for (; count >= STEP_WORDS; count -= STEP_WORDS, words += STEP_WORDS) {
        /* The second word's look-ups come first, since they do not need the remainder so far. */
        u32 second = remainder_of(le64toh(words[1]), 0);
        remainder = second ^ remainder_of(le64toh(words[0]) ^ remainder, 8);
    }
    return ~(count ? remainder_of(le64toh(words[0]) ^ remainder, 0) : remainder);
}
