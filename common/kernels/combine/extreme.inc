/* The operator: the maximum or the minimum, and where it is. It grades bits, so one instance serves
 * every dtype of a size, and no order of combining changes its result. */

#define SIGN_BIT ((Bits)1 << (8 * SIZE - 1))
#define NAN_GRADE (SIGN_BIT | (SIGN_BIT - 1))

INLINE Bits flipped_if_negative(Grading grading, Bits bits) {
    return bits ^ (-(bits >> (8 * SIZE - 1)) & (Bits)grading.negative_flips);
}

INLINE Bits grade_of(Grading grading, Bits bits) {
    Bits grade = flipped_if_negative(grading, bits) ^ (Bits)grading.flips;
    return (bits & (SIGN_BIT - 1)) > (Bits)grading.infinity ? NAN_GRADE : grade;
}

/* For any grade but NAN_GRADE, which all NaNs share. */
INLINE Bits bits_of_grade(Grading grading, Bits grade) {
    return flipped_if_negative(grading, grade ^ (Bits)grading.flips);
}

/* Of two claims to a cell, the stronger has the higher grade, or else the lower entry. All its bits
 * are 0 where there is none. */
#if SIZE <= 4
typedef u64 Claim;

INLINE Claim claim_of(Bits grade, i64 entry) {
    return (u64)grade << 32 | ~(u32)entry;
}

INLINE Claim stronger(Claim x, Claim y) {
    return x > y ? x : y;
}

#define GRADE_OF_CLAIM(claim) ((Bits)((claim) >> 32))
#define RANK_OF_CLAIM(claim) ((u32)(claim))
#else
typedef struct {
    u64 grade, rank;
} Claim;

INLINE Claim claim_of(Bits grade, i64 entry) {
    Claim claim = {grade, ~(u32)entry};
    return claim;
}

/* With masks, since a compiler would branch on what no processor can predict. */
INLINE Claim stronger(Claim x, Claim y) {
    u64 wins = -(u64)((x.grade > y.grade) | ((x.grade == y.grade) & (x.rank > y.rank)));
    Claim claim = {x.grade > y.grade ? x.grade : y.grade, y.rank ^ ((x.rank ^ y.rank) & wins)};
    return claim;
}

#define GRADE_OF_CLAIM(claim) ((claim).grade)
#define RANK_OF_CLAIM(claim) ((u32)(claim).rank)
#endif

INLINE i64 position_of(Divider after, Divider length, i64 entry) {
    split_rare(&entry, after);
    return entry < length.by ? entry : split(&entry, length);
}
