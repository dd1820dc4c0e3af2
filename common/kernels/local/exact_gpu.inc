/* The exact sum, for walk_gpu.inc. A thread sums in terms, and does again in limbs the few elements
 * that those could not hold. Its partial results are records. */

#define exact_HAS_SINGLES 1
#define exact_fill fill_sum
#define exact_PARTIAL_LANES(lanes) lanes_for(SINGLE, 1)
#define exact_FAN_BITS(lanes) (ACC_SIZE == 4 ? 3 : 2)

INLINE Record partial_record(const LocalArgs *a, LocalColumn c, u32 partial) {
    Record record = {partial_at(a, partial), a->partial_bytes / RECORD_WORDS,
                     (i64)c.element * ACC_SIZE};
    return record;
}

INLINE void store_rounded(const LocalArgs *a, LocalColumn c, Destination to, const Raw *old,
                          const State *x, Lanes lanes) {
    store_exact(x, old, &a->r.store, to.entries, output_at(a, c, to.at), lanes, a->r.out.dtype);
}

/* False, with nothing written, if any lane needs limbs. */
INLINE bool store_from_terms(const LocalArgs *a, LocalColumn c, Destination to, const Raw *old,
                             const Terms *sum, Lanes lanes) {
    State x[MAX_LANES];
    bool are_whole = true;
    if (to.is_last) {
        if ((are_whole = round_lanes(x, sum, lanes)))
            store_rounded(a, c, to, old, x, lanes);
        return are_whole;
    }
    FOR_LANES (l, lanes) {
        are_whole &= sum[l].lost == 0;
    }
    if (are_whole)
        store_terms(partial_record(a, c, to.at), sum, lanes);
    return are_whole;
}

INLINE void store_from_limbs(const LocalArgs *a, LocalColumn c, Destination to, Limbs *sum) {
    const Lanes one = lanes_for(SINGLE, 1);
    if (!to.is_last) {
        store_record(sum, partial_record(a, c, to.at));
        return;
    }
    State x[MAX_LANES] = {round_limbs(sum)};
    Raw old = load_old(a, c, to, one);
    store_rounded(a, c, to, &old, x, one);
}

INLINE void exact_run_in_limbs(const LocalArgs *a, LocalColumn c, Members m, Destination to) {
    const Lanes one = lanes_for(SINGLE, 1);
    Limbs sum;
    Bins bins = {{0}};
    clear_limbs(&sum);
    NO_UNROLL
    for (int done = 0; done < m.count; done += BATCH) {
        Raw raw[BATCH];
        Acc weight[BATCH];
        load_members(a, c, m, done, BATCH, raw, weight, one);
        UNROLL
        for (int k = 0; k < BATCH; k++)
            add_by_bins(&sum, &bins,
                        done + k < m.count ? weighted_lane(&raw[k], weight[k], one, 0) : 0);
    }
    empty_bins(&sum, &bins);
    store_from_limbs(a, c, to, &sum);
}

#if HAS_BRACKETS
/* Gives up, with its neighbours, as soon as two terms are too few. */
INLINE bool exact_run_in_brackets(const LocalArgs *a, LocalColumn c, Members m, Terms *sum,
                                  Lanes lanes) {
    const int depth = DEEP_BATCH;
    Bracket bracket[MAX_LANES] = {{0, 0, 0}};
    NO_UNROLL
    for (int done = 0; done < m.count; done += depth) {
        Raw raw[DEEP_BATCH];
        Acc weight[DEEP_BATCH];
        load_members(a, c, m, done, depth, raw, weight, lanes);
        UNROLL
        for (int k = 0; k < depth; k++) {
            if (k > 0 && done + k >= m.count)
                break;
            FOR_LANES (l, lanes) {
                add_to_bracket(&bracket[l], weighted_lane(&raw[k], weight[k], lanes, l));
            }
        }
        bool is_open = false;
        FOR_LANES (l, lanes) {
            is_open |= bracket[l].above != bracket[l].below;
        }
        if (any_beside(is_open))
            return false;
    }
    FOR_LANES (l, lanes) {
        sum[l] = no_terms();
        sum[l].high = bracket[l].high, sum[l].middle = bracket[l].above;
    }
    return true;
}
#else
#define exact_run_in_brackets(...) false
#endif

INLINE void exact_run(const LocalArgs *a, LocalColumn c, Members m, Destination to, Lanes lanes) {
    const int depth = lanes.packed && SIZE == 2 ? DEEP_BATCH : BATCH;
    Terms sum[MAX_LANES];
    Raw old = load_old(a, c, to, lanes);
    bool is_in_brackets = lanes.packed && exact_run_in_brackets(a, c, m, sum, lanes);
    if (is_in_brackets && to.is_last) {
        State x[MAX_LANES];
        FOR_LANES (l, lanes) {
            x[l] = sum[l].high + sum[l].middle;
        }
        store_rounded(a, c, to, &old, x, lanes);
        return;
    }
    if (!is_in_brackets) {
        FOR_LANES (l, lanes) {
            sum[l] = no_terms();
        }
        NO_UNROLL
        for (int done = 0; done < m.count; done += depth) {
            Raw raw[DEEP_BATCH];
            Acc weight[DEEP_BATCH];
            load_members(a, c, m, done, depth, raw, weight, lanes);
            UNROLL
            for (int k = 0; k < depth; k++) {
                if (k == 0 || done + k < m.count)
                    add_weighted(sum, &raw[k], weight[k], lanes);
            }
        }
    }
    if (store_from_terms(a, c, to, &old, sum, lanes))
        return;
    NO_UNROLL
    for (int lane = 0; lane < lanes.count; lane++)
        exact_run_in_limbs(a, lane_of_column(a, c, lane), m, to);
}

/* One addend is its own exact sum. */
INLINE void exact_singles_of(const LocalArgs *a, Room room, LocalColumn c,
                             const LOCAL LocalRun *top, int count, Lanes lanes) {
    Singles s;
    load_singles(a, room, c, top, count, &s, lanes);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        State x[MAX_LANES];
        sum_of_single(x, &s, k, lanes);
        if (k < count)
            store_exact(x, &s.old[k], &a->r.store, 1, output_at(a, c, s.to[k].at), lanes, DTYPE);
    }
}

INLINE void exact_partial_results(const LocalArgs *a, LocalColumn c, u32 first, int count,
                                  u32 apart, Destination to, Lanes lanes) {
    const int depth = 1 << exact_FAN_BITS(lanes);
    Record record = partial_record(a, c, first);
    Terms sum[MAX_LANES] = {no_terms()}, others[DEEP_BATCH];
    Raw old = load_old(a, c, to, lanes);
    load_records(others, record, (int)apart, count, depth);
    UNROLL
    for (int k = 0; k < depth; k += BATCH) {
        if (k == 0 || k < count)
            merge_terms(sum, others + k);
    }
    if (store_from_terms(a, c, to, &old, sum, lanes))
        return;
    Limbs limbs;
    clear_limbs(&limbs);
    NO_UNROLL
    for (int k = 0; k < count; k++)
        add_record(&limbs, later_record(record, k * (int)apart));
    store_from_limbs(a, c, to, &limbs);
}

#define OPERATOR exact
#include "walk_gpu.inc"

KERNEL(exact_local_packed, LocalArgs) {
    exact_locally(a, self, lanes_for(PACKED, 1));
}

KERNEL(exact_local_single, LocalArgs) {
    exact_locally(a, self, lanes_for(SINGLE, 1));
}
