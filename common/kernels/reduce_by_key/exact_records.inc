/* The exact sum of a run that is not its segment's last. For each element that is a record, of
 * RECORD_WORDS rows of the partial sums. The first three hold its terms. Where those could not, the
 * first is a NaN, the second has the infinities, and the limbs follow, in 32 bits each. */

#define RECORD_WORDS RECORD_WORDS_OF(ACC_SIZE)
#define LIMBS_IN_WORD (ACC_SIZE / 4)

INLINE u64 record_at(View records, i64 outer, i64 slot, i64 mid, i64 column) {
    return address_of(records, outer, slot * RECORD_WORDS, mid, column);
}

INLINE void store_record(Limbs *sum, u64 record, i64 apart) {
    carry_limbs(sum);
    store_bits(record, 0, ACC_SIZE, ~ACC_SIGN);
    store_bits(record + apart, 0, ACC_SIZE, (u32)(sum->infinities | sum->infinities >> 31));
    for (int i = 0; i < LIMBS; i += LIMBS_IN_WORD) {
        u64 next = i + 1 < LIMBS ? (u64)sum->limb[i + 1] : 0;
        store_bits(record + (2 + i / LIMBS_IN_WORD) * apart, 0, ACC_SIZE,
                   (Bits)((u32)sum->limb[i] | next << 32));
    }
}

INLINE u32 limb_of_record(u64 record, i64 apart, int limb) {
    u64 word = load_bits(record + (2 + limb / LIMBS_IN_WORD) * apart, 0, ACC_SIZE);
    return (u32)(word >> limb % LIMBS_IN_WORD * 32);
}

INLINE Acc term_of_record(u64 record, i64 apart, int term) {
    return constant_of(load_bits(record + term * apart, 0, ACC_SIZE));
}

INLINE void add_record(Limbs *sum, u64 record, i64 apart) {
    Acc high = term_of_record(record, apart, 0);
    if (high == high) {
        for (int term = 0; term < 3; term++)
            add_to_limbs(sum, term_of_record(record, apart, term));
        return;
    }
    u64 infinities = load_bits(record + apart, 0, ACC_SIZE);
    sum->infinities |= (infinities & 1) | (infinities & 2) << 31;
    for (int i = 0; i < LIMBS; i++)
        sum->limb[i] += limb_of_record(record, apart, i);
    sum->limb[LIMBS - 1] -= (i64)(limb_of_record(record, apart, LIMBS - 1) >> 31) << 32;
}
