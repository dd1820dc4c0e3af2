/* The operator: the maximum or the minimum, and where it is. It ranks bits, so one instance serves
 * every dtype of a size, and no order of combining changes its result. */

#define SIGN_BIT ((Bits)1 << (8 * SIZE - 1))
#define NAN_RANK (SIGN_BIT | (SIGN_BIT - 1))

INLINE Bits rank_of(Ranking ranking, Bits bits) {
    Bits flips = bits & SIGN_BIT ? (Bits)ranking.negative : (Bits)ranking.positive;
    return (bits & (SIGN_BIT - 1)) > (Bits)ranking.infinity ? NAN_RANK : bits ^ flips;
}

/* For any rank but NAN_RANK, which all NaNs share. */
INLINE Bits bits_of_rank(Ranking ranking, Bits rank) {
    Bits bits = rank ^ (Bits)ranking.positive;
    return bits & SIGN_BIT ? rank ^ (Bits)ranking.negative : bits;
}

#if SIZE <= 4
/* Of two claims to a cell, the larger has the higher rank, or else the lower entry. None is 0. */
INLINE u64 claim_of(Bits rank, i64 entry) {
    return (u64)rank << 32 | ~(u32)entry;
}
#endif

INLINE i64 position_of(const Extreme *extreme, i64 entry) {
    split_rare(&entry, extreme->after);
    return split(&entry, extreme->length);
}
