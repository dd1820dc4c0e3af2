/* The exact sum of a run that is not its segment's last. For each element that is a record, which
 * takes the shortest of three forms that holds it. A form that does not has a NaN for its first
 * word.
 *
 *     a pair   the two highest terms
 *     a head   all four
 *     limbs    in 32 bits each, with the infinities in the head's second word
 *
 * A run has RECORD_WORDS rows of the partial sums. Pairs and heads lie whole, so that one load
 * takes each, and every word of the limbs has a row. */

#define RECORD_WORDS RECORD_WORDS_OF(ACC_SIZE)
#define LIMBS_IN_WORD (ACC_SIZE / 4)
#define NOT_HERE constant_of(~ACC_SIGN)

typedef struct __attribute__((aligned(8))) {
    Acc high, middle;
} TermPair;

typedef struct __attribute__((aligned(16))) {
    Acc high, middle, low, lowest;
} Head;

/* The run's first row, the bytes to its next, and the element's bytes along one. */
typedef struct {
    u64 rows;
    i64 apart, along;
} Record;

INLINE Record record_at(View records, i64 outer, i64 slot, i64 mid, i64 column) {
    Record record = {address_of(records, outer, slot * RECORD_WORDS, 0, 0), records.row,
                     mid * records.mid + column * ACC_SIZE};
    return record;
}

INLINE Record later_record(Record record, int slots) {
    record.rows += slots * (RECORD_WORDS * record.apart);
    return record;
}

INLINE GLOBAL Head *head_of(Record record) {
    return AT(Head, record.rows + 4 * record.along);
}

INLINE GLOBAL TermPair *pair_of(Record record) {
    return AT(TermPair, record.rows + 4 * record.apart + 2 * record.along);
}

INLINE u64 limb_word_of(Record record, int word) {
    return record.rows + (6 + word) * record.apart + record.along;
}

/* Of neighbouring elements, which all take one form. */
INLINE void store_terms(Record record, const Terms *sum, Lanes lanes) {
    bool are_pairs = true;
    FOR_LANES (l, lanes) {
        are_pairs &= (sum[l].low == 0) & (sum[l].lowest == 0);
    }
    FOR_LANES (l, lanes) {
        TermPair pair = {are_pairs ? sum[l].high : NOT_HERE, sum[l].middle};
        pair_of(record)[l] = pair;
    }
    if (are_pairs)
        return;
    FOR_LANES (l, lanes) {
        Head head = {sum[l].high, sum[l].middle, sum[l].low, sum[l].lowest};
        head_of(record)[l] = head;
    }
}

/* Of `count` records that are so many slots apart, up to the constant `depth`. Limbs give a NaN. */
INLINE void load_records(Terms *terms, Record first, int apart, int count, int depth) {
    bool are_pairs = true;
    UNROLL
    for (int k = 0; k < depth; k++) {
        terms[k] = no_terms();
        if (k == 0 || k < count) {
            TermPair pair = *pair_of(later_record(first, k * apart));
            terms[k].high = pair.high, terms[k].middle = pair.middle;
        }
    }
    UNROLL
    for (int k = 0; k < depth; k++)
        are_pairs &= terms[k].high == terms[k].high;
    if (are_pairs)
        return;
    UNROLL
    for (int k = 0; k < depth; k++) {
        if (terms[k].high == terms[k].high)
            continue;
        Head head = *head_of(later_record(first, k * apart));
        terms[k].high = head.high, terms[k].middle = head.middle;
        terms[k].low = head.low, terms[k].lowest = HAS_FOUR_TERMS ? head.lowest : 0;
    }
}

OUTLINED void store_record(Limbs *sum, Record record) {
    carry_limbs(sum);
    TermPair no_pair = {NOT_HERE, 0};
    Head no_head = {NOT_HERE, (Acc)(u32)(sum->infinities | sum->infinities >> 31), 0, 0};
    *pair_of(record) = no_pair;
    *head_of(record) = no_head;
    NO_UNROLL
    for (int i = 0; i < LIMBS; i += LIMBS_IN_WORD) {
        u64 next = i + 1 < LIMBS ? (u64)sum->limb[i + 1] : 0;
        store_bits(limb_word_of(record, i / LIMBS_IN_WORD), 0, ACC_SIZE,
                   (Bits)((u32)sum->limb[i] | next << 32));
    }
}

INLINE u32 limb_of_record(Record record, int limb) {
    u64 word = load_bits(limb_word_of(record, limb / LIMBS_IN_WORD), 0, ACC_SIZE);
    return (u32)(word >> limb % LIMBS_IN_WORD * 32);
}

INLINE void add_record(Limbs *sum, Record record) {
    Terms loaded[1]; /* rusticl crashes on a lone struct that is indexed */
    load_records(loaded, record, 1, 1, 1);
    Terms terms = loaded[0];
    if (terms.high == terms.high) {
        for (int term = 0; term < TERMS; term++)
            add_to_limbs(sum, term_of(terms, term));
        return;
    }
    u64 infinities = (u32)terms.middle;
    sum->infinities |= (infinities & 1) | (infinities & 2) << 31;
    NO_UNROLL
    for (int i = 0; i < LIMBS; i++)
        sum->limb[i] += limb_of_record(record, i);
    sum->limb[LIMBS - 1] -= (i64)(limb_of_record(record, LIMBS - 1) >> 31) << 32;
}
