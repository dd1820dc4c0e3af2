/* The ordered sum, for walk_gpu.inc. */

#define sum_HAS_SINGLES 1
#define sum_fill fill_sum
#define sum_PARTIAL_LANES(lanes) (lanes)
#define sum_FAN_BITS(lanes) ((lanes).count > 4 ? 2 : 3)

INLINE void store_sum(const LocalArgs *a, LocalColumn c, Destination to, const Raw *old, State *x,
                      Lanes lanes) {
    const int size = SIZE_OF(ACC_DTYPE);
    if (!to.is_last) {
        store_over(old, x, 1, false, partial_at(a, to.at) + c.element * size, size, lanes,
                   ACC_DTYPE);
        return;
    }
    Acc alpha = alpha_of(&a->r.store);
    u64 out = output_at(a, c, to.at);
    if (IS_FLOAT && a->mean_start) {
        FOR_LANES (l, lanes) {
            x[l] = combine(
                a->mean_start == 1 + A_IS_FILL ? 0 : decode(lane_of(old, lanes, SIZE, l), DTYPE),
                x[l]);
        }
        to.entries += a->mean_start == 1 + A_IS_ENTRY;
    }
    average(x, &a->r.store, to.entries, lanes);
    if (IS_OWN(a->r.out.dtype))
        store_over(old, x, alpha, a->r.store.accumulate && !a->mean_start, out, SIZE, lanes, DTYPE);
    else
        store_lanes(x, alpha, a->r.store.accumulate, out, 0, lanes, a->r.out.dtype);
}

/* The tree of the first `count` of BATCH elements. The others have not been loaded, and most runs
 * are short enough for the branch to pay. */
INLINE void sum_batch_of(State *x, const Raw *raw, const Acc *weight, int count, Lanes lanes,
                         int dtype) {
    State term[BATCH][MAX_LANES];
    UNROLL
    for (int k = 0; k < BATCH; k += 2) {
        if (k > 0 && k >= count)
            break;
        FOR_LANES (l, lanes) {
            State first = decode(lane_of(&raw[k], lanes, SIZE_OF(dtype), l), dtype) * weight[k];
            State second =
                decode(lane_of(&raw[k + 1], lanes, SIZE_OF(dtype), l), dtype) * weight[k + 1];
            term[k][l] = k + 1 < count ? combine(first, second) : first;
            x[l] = k ? combine(x[l], term[k][l]) : term[k][l];
        }
    }
}

/* The same for `depth` of them, a constant. */
INLINE void sum_loaded(State *x, const Raw *raw, const Acc *weight, int count, int depth,
                       Lanes lanes, int dtype) {
    State later[MAX_LANES];
    sum_batch_of(x, raw, weight, count, lanes, dtype);
    if (depth == BATCH || count <= BATCH)
        return;
    sum_batch_of(later, raw + BATCH, weight + BATCH, count - BATCH, lanes, dtype);
    FOR_LANES (l, lanes) {
        x[l] = combine(x[l], later[l]);
    }
}

INLINE void sum_run(const LocalArgs *a, LocalColumn c, Members m, Destination to, Lanes lanes) {
    const int depth = DEEP_BATCH;
    Raw old = no_bits();
    State x[MAX_LANES], waiting[RUN_LEVELS][MAX_LANES];
    NO_UNROLL
    for (int done = 0;; done += depth) {
        Raw raw[DEEP_BATCH];
        Acc weight[DEEP_BATCH];
        load_members(a, c, m, done, depth, raw, weight, lanes);
        if (done + depth >= m.count)
            old = load_old(a, c, to, lanes);
        sum_loaded(x, raw, weight, m.count - done, depth, lanes, DTYPE);
        if (m.count <= depth)
            break;
        climb(x, waiting, RUN_LEVELS - 1, done / depth, lanes);
        if (done + depth >= m.count)
            break;
    }
    store_sum(a, c, to, &old, x, lanes);
}

INLINE void sum_singles_of(const LocalArgs *a, Room room, LocalColumn c, const LOCAL LocalRun *top,
                           int count, Lanes lanes) {
    Singles s;
    Acc alpha = alpha_of(&a->r.store);
    load_singles(a, room, c, top, count, &s, lanes);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        State x[MAX_LANES];
        sum_of_single(x, &s, k, lanes);
        if (k < count)
            store_over(&s.old[k], x, alpha, a->r.store.accumulate, output_at(a, c, s.to[k].at),
                       SIZE, lanes, DTYPE);
    }
}

INLINE void sum_partial_results(const LocalArgs *a, LocalColumn c, u32 first, int count, u32 apart,
                                Destination to, Lanes lanes) {
    const int size = SIZE_OF(ACC_DTYPE), depth = 1 << sum_FAN_BITS(lanes);
    const Acc ones[DEEP_BATCH] = {1, 1, 1, 1, 1, 1, 1, 1};
    Raw raw[DEEP_BATCH], old = load_old(a, c, to, lanes);
    State x[MAX_LANES];
    UNROLL
    for (int k = 0; k < depth; k++) {
        u64 at = partial_at(a, first + k * apart) + c.element * size;
        raw[k] = k == 0 || k < count ? load_raw(at, size, lanes, size) : no_bits();
    }
    sum_loaded(x, raw, ones, count, depth, lanes, ACC_DTYPE);
    store_sum(a, c, to, &old, x, lanes);
}

#define OPERATOR sum
#include "walk_gpu.inc"

KERNEL(sum_local_packed, LocalArgs) {
    sum_locally(a, self, lanes_for(PACKED, 1));
}

KERNEL(sum_local_single, LocalArgs) {
    sum_locally(a, self, lanes_for(SINGLE, 1));
}
