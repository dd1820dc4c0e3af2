/* An exact sum of most data, as a few accumulators: each takes the rounding errors of the one
 * before. Whatever the last would round away is noted, as is an overflow, an infinity or a NaN.
 * Such a sum may have to be done again in limbs. */

/* Three terms hold f32 values of about 30 binades. A GPU has a fourth, as a whole warp waits for
 * the one element that needs limbs. Otherwise `lowest` stays 0. */
#define HAS_FOUR_TERMS (SHAPE_GPU && DTYPE == DTYPE_f32)
#define TERMS (3 + HAS_FOUR_TERMS)

typedef struct {
    Acc high, middle, low, lowest;
    Acc lost; /* the magnitudes of what the terms lack, summed with rounding */
} Terms;

INLINE Terms no_terms(void) {
    Terms terms = {0, 0, 0, 0, 0};
    return terms;
}

INLINE Acc term_of(Terms terms, int term) {
    return term == 0 ? terms.high : term == 1 ? terms.middle : term == 2 ? terms.low : terms.lowest;
}

/* Adds x to *sum, and returns the error of that, which is exact. */
INLINE Acc two_sum(Acc *sum, Acc x) {
    Acc before = *sum, after = before + x, taken = after - before;
    *sum = after;
    return (before - (after - taken)) + (x - taken);
}

INLINE void add_to_low_terms(Terms *sum, Acc x) {
    x = two_sum(&sum->low, x);
    sum->lost += magnitude_of(HAS_FOUR_TERMS ? two_sum(&sum->lowest, x) : x);
}

INLINE void add_to_terms(Terms *sum, Acc x) {
    add_to_low_terms(sum, two_sum(&sum->middle, two_sum(&sum->high, x)));
}

/* The same for each lane. It uses x up, and stops when no error is left, as for most data none is
 * after the second term, and for half types after the first. */
INLINE void add_to_lanes(Terms *sum, Acc *x, Lanes lanes) {
    bool has_errors = false;
    FOR_LANES (l, lanes) {
        x[l] = two_sum(&sum[l].high, x[l]);
        has_errors |= x[l] != 0;
    }
    if (!has_errors && SIZE == 2)
        return;
    has_errors = false;
    FOR_LANES (l, lanes) {
        x[l] = two_sum(&sum[l].middle, x[l]);
        has_errors |= x[l] != 0;
    }
    if (!has_errors)
        return;
    FOR_LANES (l, lanes) {
        add_to_low_terms(&sum[l], x[l]);
    }
}

INLINE Acc weighted_lane(const Raw *raw, Acc weight, Lanes lanes, int l) {
    return decode(lane_of(raw, lanes, SIZE, l), DTYPE) * weight;
}

INLINE void add_weighted(Terms *sum, const Raw *raw, Acc weight, Lanes lanes) {
    Acc x[MAX_LANES];
    FOR_LANES (l, lanes) {
        x[l] = weighted_lane(raw, weight, lanes, l);
    }
    add_to_lanes(sum, x, lanes);
}

/* Where a prelude can direct an addition's rounding, two terms take a third fewer steps. The second
 * is kept twice, rounded up and down, and is exact while the two are equal. */
#if defined(add_upwards) && DTYPE == DTYPE_f32
#define HAS_BRACKETS 1

typedef struct {
    Acc high, above, below;
} Bracket;

INLINE void add_to_bracket(Bracket *sum, Acc x) {
    Acc error = two_sum(&sum->high, x);
    sum->above = add_upwards(sum->above, error);
    sum->below = add_downwards(sum->below, error);
}
#else
#define HAS_BRACKETS 0
#endif

/* Adds BATCH other sums, and uses them up. With one branch for all, their additions overlap. */
INLINE void merge_terms(Terms *sum, Terms *others) {
    bool has_errors = false;
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        Terms *x = &others[k];
        x->high = two_sum(&sum->middle, two_sum(&sum->high, x->high));
        x->middle = two_sum(&sum->middle, x->middle);
        has_errors |= (x->high != 0) | (x->middle != 0) | (x->low != 0) | (x->lowest != 0);
    }
    if (!has_errors)
        return;
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        add_to_low_terms(sum, others[k].high);
        add_to_low_terms(sum, others[k].middle);
        add_to_low_terms(sum, others[k].low);
        if (HAS_FOUR_TERMS)
            sum->lost += magnitude_of(two_sum(&sum->lowest, others[k].lowest));
    }
}

/* The accumulator nearest to the first three terms, by Boldo and Melquiond's sum: the errors are
 * added with rounding to odd, so that the last addition cannot meet a false tie. */
INLINE Acc round_terms(Terms terms) {
    Acc lower = two_sum(&terms.middle, terms.low), upper = two_sum(&terms.high, terms.middle);
    Acc error = two_sum(&upper, lower);
    Bits bits = BITS_OF(upper), is_too_far = (bits ^ BITS_OF(error)) >> (8 * ACC_SIZE - 1);
    return terms.high + constant_of(error != 0 ? (bits - is_too_far) | 1 : bits);
}

/* About as much as the first three terms can lack. */
INLINE Acc beyond_three(Terms terms) {
    return HAS_FOUR_TERMS ? magnitude_of(terms.lowest) + terms.lost : terms.lost;
}

/* Rounding may overflow on the way, too. */
INLINE bool is_bounded(Acc rounded) {
    return (BITS_OF(rounded) & ~ACC_SIGN) < INFINITE_BITS;
}

/* Rounds the sum, unless what the first three terms lack could change the result. Rounding keeps
 * order, so it is enough that both ends of the sum's range give the same. The margin also covers
 * the roundings of `lost`, and of its own addition. */
INLINE bool round_surely(Acc *rounded, Terms terms) {
    Acc lack = beyond_three(terms);
    Acc margin = lack == 0 ? 0 : 2 * lack + magnitude_of(terms.low) * (Acc)0x1p-22f;
    Terms above = terms;
    above.low += margin;
    terms.low -= margin;
    *rounded = round_terms(terms);
    return is_bounded(*rounded) && (lack == 0 || *rounded == round_terms(above));
}

/* Rounds each lane, unless one needs limbs. */
INLINE bool round_lanes(Acc *x, const Terms *sum, Lanes lanes) {
    bool needs_more = false;
    FOR_LANES (l, lanes) {
        x[l] = sum[l].high + sum[l].middle;
        needs_more |= magnitude_of(sum[l].low) + beyond_three(sum[l]) != 0;
    }
    bool are_sure = true;
    if (needs_more) {
        FOR_LANES (l, lanes) {
            are_sure &= round_surely(&x[l], sum[l]);
        }
    }
    return are_sure;
}
