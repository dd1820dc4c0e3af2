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

#if SIZE <= 4
/* Of two claims to a cell, the larger has the higher grade, or else the lower entry. None is 0. */
INLINE u64 claim_of(Bits grade, i64 entry) {
    return (u64)grade << 32 | ~(u32)entry;
}
#endif

INLINE i64 position_of(Divider after, Divider length, i64 entry) {
    split_rare(&entry, after);
    return entry < length.by ? entry : split(&entry, length);
}
