/* The operator: a sum of up to 2^31 integers that cannot overflow, and its mean. */

/* It stands for high * 2^32 + low, where `high` is signed. */
typedef struct {
    u64 low, high;
} WordPair;

#define LOW_HALF 0xffffffffUL

INLINE WordPair pair_of(Bits bits, bool is_unsigned) {
    u64 sign = SIZE == 1 && is_unsigned ? 0 : (u64)1 << (8 * SIZE - 1);
    u64 wide = ((u64)bits ^ sign) - sign;
    WordPair pair = {wide & LOW_HALF, (wide >> 32 ^ 0x80000000UL) - 0x80000000UL};
    return pair;
}

INLINE WordPair add_pairs(WordPair x, WordPair y) {
    WordPair sum = {x.low + y.low, x.high + y.high};
    return sum;
}

/* The quotient of x, or for a negative x that of -1 - x, whose bits are those of x inverted. */
typedef struct {
    u64 whole, rest;
    u64 flips; /* all ones for a negative x */
} Quotient;

INLINE Quotient divide_pair(WordPair x, u64 by) {
    u64 high = x.high + (x.low >> 32), flips = -(high >> 63);
    high ^= flips;
    u64 low = high % by << 32 | ((x.low ^ flips) & LOW_HALF);
    Quotient q = {high / by << 32 | low / by, low % by, flips};
    return q;
}

INLINE u64 floor_of_mean(WordPair x, u64 entries) {
    Quotient q = divide_pair(x, entries);
    return q.whole ^ q.flips;
}

/* The bits of the nearest f32 or f64. It takes no float arithmetic, which a device may lack. */
INLINE u64 nearest_to_mean(WordPair x, u64 entries, bool is_f64) {
    Quotient q = divide_pair(x, entries);
    u64 digits = q.whole, rest = q.rest + (q.flips & 1);
    if (rest == entries)
        digits++, rest = 0;
    if (digits == 0 && rest == 0)
        return 0;
    int exponent = 63, kept = is_f64 ? 53 : 24;
    while (digits >> 63 == 0) { /* long division, until the leading bit is at the top */
        int shift = digits >> 32 == 0 ? 32 : digits >> 56 == 0 ? 8 : 1;
        digits = digits << shift | (rest << shift) / entries;
        rest = (rest << shift) % entries;
        exponent -= shift;
    }
    u64 fraction = digits >> (64 - kept), dropped = digits << kept | (rest != 0);
    u64 rounded = fraction + (dropped + (fraction & 1) > (u64)1 << 63);
    u64 biased = (u64)exponent + (is_f64 ? 1022 : 126); /* the leading bit adds one more */
    return (q.flips & 1) << (is_f64 ? 63 : 31) | ((biased << (kept - 1)) + rounded);
}
