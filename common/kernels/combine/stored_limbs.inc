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

/* Adds value * 2^position, for a position below the last limb's. Its halves are both signed, so
 * that neither overflows when it is shifted. */
INLINE void add_shifted_to_stored(GLOBAL u64 *words, i64 value, int position) {
    u64 high = (u64)((value >> 32) + (value >> 31 & 1)), low = (u64)value - (high << 32);
    add_at_limb(words, position >> 5, low << (position & 31));
    add_at_limb(words, (position >> 5) + 1, high << (position & 31));
}

/* For a finite x. Its magnitude goes in pieces of 31 bits at most, which stay signed words when
 * they are shifted. An f32 is one piece, where the function above would take two. */
INLINE void add_to_stored(GLOBAL u64 *words, Acc x) {
    Parts parts = parts_of(x);
    for (int done = 0; done <= FRACTION_BITS; done += 31) {
        int position = parts.position + done;
        u64 piece = (parts.magnitude >> done & 0x7fffffff) << (position & 31);
        add_at_limb(words, position >> 5, parts.is_negative ? 0 - piece : piece);
    }
}

INLINE void add_any_to_stored(GLOBAL u64 *words, Acc x) {
    u64 infinities = parts_of(x).infinities;
    if (infinities)
        words[LIMBS] = infinities_in(words[LIMBS] | infinities);
    else
        add_to_stored(words, x);
}

INLINE void add_limbs_to_stored(GLOBAL u64 *words, const Limbs *sum) {
    NO_UNROLL
    for (int i = 0; i < LIMBS; i++)
        add_at_limb(words, i, (u64)sum->limb[i]);
    words[LIMBS] = infinities_in(words[LIMBS] | sum->infinities);
}

OUTLINED Acc round_any_stored(const GLOBAL i64 *words) {
    Limbs sum;
    sum.infinities = (u64)words[LIMBS];
    NO_UNROLL
    for (int i = 0; i < LIMBS; i++)
        sum.limb[i] = words[i];
    return round_limbs(&sum);
}

/* The limbs that a rounding needs of a carried sum, and those that it can mark in one word. */
#define LEADING_LIMBS (ACC_SIZE == 8 ? 3 : 2)
#define MARKED_LIMBS (ACC_SIZE == 8 ? 64 : 8)

/* For an exponent within twice the normal ones. It is exact unless the result overflows. */
INLINE Acc scaled_exactly(Acc x, int exponent) {
    int half_way = exponent / 2 + TOP_EXPONENT / 2,
        rest = exponent - exponent / 2 + TOP_EXPONENT / 2;
    return x * constant_of((u64)half_way << FRACTION_BITS) *
           constant_of((u64)rest << FRACTION_BITS);
}

/* Of carried limbs, the lower ones together have the sign of their highest. So the leading ones and
 * that sign are rounded by the accumulator's own arithmetic. */
INLINE Acc round_stored(const GLOBAL i64 *words) {
    u64 marks = 0, is_unusual = 0;
#if !SHAPE_GPU
    VECTORIZE
#endif
    for (i64 i = 0; i < MARKED_LIMBS; i++) {
        marks |= (u64)(words[i] != 0) << i;
        is_unusual |= ((u64)words[i] + ((u64)1 << 31)) >> 32;
    }
    UNROLL
    for (int i = MARKED_LIMBS; i < STORED_WORDS; i++)
        is_unusual |= (u64)words[i];
    if (is_unusual)
        return round_any_stored(words);
    int low = highest_bit(marks | 1 << (LEADING_LIMBS - 1)) - (LEADING_LIMBS - 1);
    u64 below = marks & (((u64)1 << low) - 1);
    i64 next = below ? words[highest_bit(below | 1)] : 0;
#if ACC_SIZE == 8
    Terms terms = {(Acc)words[low + 2] * 0x1p64, (Acc)words[low + 1] * 0x1p32,
                   (Acc)(2 * words[low] + (next > 0) - (next < 0)) * 0.5, 0, 0};
    Acc leading = round_terms(terms);
#else /* rounded to odd */
    i64 whole = (i64)(((u64)words[low + 1] << 32) + (u64)words[low] - (next < 0)) | (next != 0);
    if (words[low + 1] < -0x7fffffff) /* which may have wrapped */
        return round_any_stored(words);
    Acc leading = (Acc)whole;
#endif
    return scaled_exactly(leading, 32 * low + 1 - TOP_EXPONENT / 2 - FRACTION_BITS);
}
