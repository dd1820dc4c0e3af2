/* An exact sum of any addends: a whole number of the accumulator's smallest subnormal, in limbs of
 * 32 bits. Each limb has a signed word of 64, so carries can wait. It is slow, and takes no guess.
 */

#define LIMBS LIMBS_OF(ACC_SIZE)
#define LIMB_MASK ((i64)0xffffffff)

/* A NaN counts as both. */
#define PLUS_INFINITY ((u64)1)
#define MINUS_INFINITY ((u64)1 << 32)

typedef struct {
    i64 limb[LIMBS]; /* the lowest first; the last lies beyond every finite number */
    u64 infinities;  /* two counts */
} Limbs;

#define STORED_WORDS (LIMBS + 1) /* the same in memory */

/* Each count becomes 0 or 1, so that 2^20 of them can be added again. */
INLINE u64 infinities_in(u64 counts) {
    return (counts & LIMB_MASK ? PLUS_INFINITY : 0) | (counts >> 32 ? MINUS_INFINITY : 0);
}

/* An addend is `magnitude` units, shifted up by `position`; or else it has `infinities`. */
typedef struct {
    u64 magnitude, infinities;
    int position;
    bool is_negative;
} Parts;

INLINE Parts parts_of(Acc x) {
    Bits bits = BITS_OF(x), size = bits & ~ACC_SIGN;
    int exponent = (int)(size >> FRACTION_BITS);
    Parts parts;
    parts.position = exponent > 0 ? exponent - 1 : 0;
    parts.magnitude = size - ((Bits)parts.position << FRACTION_BITS);
    parts.is_negative = bits != size;
    parts.infinities = size < INFINITE_BITS   ? 0
                       : size > INFINITE_BITS ? PLUS_INFINITY | MINUS_INFINITY
                       : parts.is_negative    ? MINUS_INFINITY
                                              : PLUS_INFINITY;
    return parts;
}

INLINE void clear_limbs(Limbs *sum) {
    NO_UNROLL
    for (int i = 0; i < LIMBS; i++)
        sum->limb[i] = 0;
    sum->infinities = 0;
}

/* Adds value * 2^position, for a position below the last limb's. */
INLINE void add_shifted(Limbs *sum, i64 value, int position) {
    int first = position >> 5, up = position & 31;
    i64 low = (value & LIMB_MASK) << up, high = (i64)((u64)(value >> 32) << up) + (low >> 32);
    sum->limb[first] += low & LIMB_MASK;
    if (first + 2 == LIMBS) {
        sum->limb[first + 1] += high;
        return;
    }
    sum->limb[first + 1] += high & LIMB_MASK;
    sum->limb[first + 2] += high >> 32;
}

INLINE void add_to_limbs(Limbs *sum, Acc x) {
    Parts parts = parts_of(x);
    i64 magnitude = (i64)parts.magnitude;
    sum->infinities |= parts.infinities;
    if (!parts.infinities)
        add_shifted(sum, parts.is_negative ? -magnitude : magnitude, parts.position);
}

/* Up to RUN addends on their way to limbs. A GPU keeps limbs in memory, since it picks them by a
 * number, and is slow when its threads pick different ones. But an f32 fits whole in the word of
 * its lowest limb, and those are few enough for registers. */
#if SHAPE_GPU && DTYPE != DTYPE_f64
#define BINS (LIMBS - 2)
#else
#define BINS 0
#endif

typedef struct {
    i64 bin[BINS + !BINS];
} Bins;

INLINE void add_by_bins(Limbs *sum, Bins *bins, Acc x) {
    if (!BINS) {
        add_to_limbs(sum, x);
        return;
    }
    Parts parts = parts_of(x);
    if (parts.infinities) {
        sum->infinities |= parts.infinities;
        return;
    }
    i64 shifted = (i64)(parts.magnitude << (parts.position & 31));
    shifted = parts.is_negative ? -shifted : shifted;
    UNROLL
    for (int i = 0; i < BINS; i++) {
        bins->bin[i] += i == parts.position >> 5 ? shifted : 0;
    }
}

INLINE void empty_bins(Limbs *sum, const Bins *bins) {
    UNROLL
    for (int i = 0; i < BINS; i++) {
        sum->limb[i] += bins->bin[i] & LIMB_MASK;
        sum->limb[i + 1] += bins->bin[i] >> 32;
    }
}

/* Leaves every limb in 0..2^32-1 but the last, which has the sign. */
INLINE void carry_limbs(Limbs *sum) {
    NO_UNROLL
    for (int i = 0; i + 1 < LIMBS; i++) {
        sum->limb[i + 1] += sum->limb[i] >> 32;
        sum->limb[i] &= LIMB_MASK;
    }
}

INLINE int bit_length(u32 x) {
    UNROLL
    for (int shift = 1; shift < 32; shift *= 2)
        x |= x >> shift;
    return count_bits(x);
}

/* Of a positive sum with no carries left, whose highest limb is `top`. Ties go to even. */
INLINE Bits rounded_magnitude(const Limbs *sum, int top) {
    int length = bit_length((u32)sum->limb[top]), highest = 32 * top + length - 1;
    u64 second = top > 0 ? (u64)sum->limb[top - 1] : 0;
    u64 third = top > 1 ? (u64)sum->limb[top - 2] : 0;
    u64 leading = (u64)sum->limb[top] << (64 - length) | second << (32 - length) | third >> length;
    bool has_more = third << (64 - length) != 0;
    NO_UNROLL
    for (int i = 0; i + 2 < top; i++)
        has_more |= sum->limb[i] != 0;
    int kept = highest > FRACTION_BITS ? FRACTION_BITS + 1 : highest + 1;
    u64 bits = ((u64)(u32)(highest + 1 - kept) << FRACTION_BITS) + (leading >> (64 - kept));
    u64 rest = leading << kept | has_more, tie = (u64)1 << 63;
    bits += rest > tie || (rest == tie && (bits & 1));
    return bits < INFINITE_BITS ? (Bits)bits : INFINITE_BITS;
}

/* The nearest accumulator, which is 0 only if the sum is. It uses the limbs up. */
OUTLINED Acc round_limbs(Limbs *sum) {
    bool has_plus = (u32)sum->infinities != 0, has_minus = sum->infinities >> 32 != 0;
    if (has_plus || has_minus)
        return constant_of(has_plus && has_minus ? ~ACC_SIGN
                                                 : INFINITE_BITS | (has_minus ? ACC_SIGN : 0));
    carry_limbs(sum);
    Bits sign = sum->limb[LIMBS - 1] < 0 ? ACC_SIGN : 0;
    if (sign) {
        NO_UNROLL
        for (int i = 0; i < LIMBS; i++)
            sum->limb[i] = -sum->limb[i];
        carry_limbs(sum);
    }
    int top = 0;
    NO_UNROLL
    for (int i = 1; i < LIMBS; i++)
        top = sum->limb[i] ? i : top;
    if (sum->limb[top] == 0)
        return 0;
    return constant_of(sign | (top == LIMBS - 1 ? INFINITE_BITS : rounded_magnitude(sum, top)));
}
