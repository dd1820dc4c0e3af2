/* Limbs in an accumulator's memory: LIMBS words, and then the infinities. Once carried, every limb
 * but the last is in -2^31..2^31-1, so that those above a sum are 0 whatever its sign. The words
 * are the caller's and may hold anything, so they add as unsigned ones. */

/* Leaves the limb's share of x in it, and returns the carry. */
INLINE u64 settle_limb(GLOBAL u64 *limb, u64 x) {
    u64 carry = (u64)((i64)(x + ((u64)1 << 31)) >> 32);
    *limb = x - (carry << 32);
    return carry;
}

/* It stops with the carry, so most addends touch two or three words. */
INLINE void add_at_limb(GLOBAL u64 *words, int limb, u64 x) {
    for (; x != 0 && limb + 1 < LIMBS; limb++)
        x = settle_limb(words + limb, words[limb] + x);
    if (x != 0)
        words[LIMBS - 1] += x;
}

/* For a finite x. Its magnitude goes in pieces of 31 bits at most, which stay signed words when
 * they are shifted. */
INLINE void add_to_stored(GLOBAL u64 *words, Acc x) {
    Parts parts = parts_of(x);
    for (int done = 0; done <= FRACTION_BITS; done += 31) {
        int position = parts.position + done;
        u64 piece = (parts.magnitude >> done & 0x7fffffff) << (position & 31);
        add_at_limb(words, position >> 5, parts.is_negative ? 0 - piece : piece);
    }
}

INLINE void add_limbs_to_stored(GLOBAL u64 *words, const Limbs *sum) {
    NO_UNROLL
    for (int i = 0; i < LIMBS; i++)
        add_at_limb(words, i, (u64)sum->limb[i]);
    words[LIMBS] = infinities_in(words[LIMBS] | sum->infinities);
}
