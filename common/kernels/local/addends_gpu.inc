/* What the ordered and the exact sum share, for walk_gpu.inc. */

/* Loads the weights of BATCH entries. Elements as wide as the accumulator take them at once and
 * leave them 1, which saves their registers. */
INLINE void weigh(const LocalArgs *a, LocalColumn c, const u32 *entry, Raw *raw, Acc *weight,
                  Lanes lanes) {
    u64 at[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++)
        at[k] = c.weights + bytes_of(entry[k], a->weight_step);
    load_batch(weight, at, a->r.weights.dtype);
#if SIZE >= 4
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        FOR_LANES (l, lanes) {
            raw[k].slot[l] = BITS_OF(decode(raw[k].slot[l], DTYPE) * weight[k]);
        }
        weight[k] = 1;
    }
#endif
}

/* A row of a sum that has no entries. */
INLINE void fill_sum(const LocalArgs *a, LocalColumn c, u32 key, Lanes lanes) {
    u64 out = output_at(a, c, key);
    if (a->r.store.accumulate) {
        Raw raw = load_raw(start_at(a, out), SIZE, lanes, SIZE);
        store_raw(&raw, out, SIZE, lanes, SIZE);
    } else {
        store_empty(false, out, 0, lanes, a->r.out.dtype);
    }
}

INLINE Raw load_old(const LocalArgs *a, LocalColumn c, Destination to, Lanes lanes) {
    return to.is_last && a->loads_old
               ? load_raw(start_at(a, output_at(a, c, to.at)), SIZE, lanes, SIZE)
               : no_bits();
}

/* load_rows, with their weights. */
INLINE void load_members(const LocalArgs *a, LocalColumn c, Members m, int done, int depth,
                         Raw *raw, Acc *weight, Lanes lanes) {
    u32 entry[BATCH];
    load_rows(a, c, m, done, depth, raw, lanes);
    UNROLL
    for (int k = 0; k < depth; k++)
        weight[k] = 1;
    if (!a->has_weights)
        return;
    UNROLL
    for (int first = 0; first < depth; first += BATCH) {
        if (first > 0 && done + first >= m.count)
            break;
        UNROLL
        for (int k = 0; k < BATCH; k++)
            entry[k] = entry_of(m, min(done + first + k, m.count - 1));
        weigh(a, c, entry, raw + first, weight + first, lanes);
    }
}

/* Up to BATCH segments of one entry, which are listed downwards from `top`. The rest repeat the
 * first.
 */
typedef struct {
    Destination to[BATCH];
    Raw raw[BATCH], old[BATCH];
    Acc weight[BATCH];
} Singles;

INLINE void load_singles(const LocalArgs *a, Room room, LocalColumn c, const LOCAL LocalRun *top,
                         int count, Singles *s, Lanes lanes) {
    u32 entry[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        LocalRun run = top[k < count ? -k : 0];
        s->to[k].is_last = true, s->to[k].at = run.target, s->to[k].entries = 1;
        s->raw[k] = load_member(a, c, room.words[run.place], lanes);
        s->old[k] = load_old(a, c, s->to[k], lanes);
        entry[k] = run.place, s->weight[k] = 1;
    }
    if (!a->has_weights)
        return;
    UNROLL
    for (int k = 0; k < BATCH; k++)
        entry[k] = low_bits(room.sorted[entry[k]], ENTRY_BITS);
    weigh(a, c, entry, s->raw, s->weight, lanes);
}

INLINE void sum_of_single(State *x, const Singles *s, int k, Lanes lanes) {
    FOR_LANES (l, lanes) {
        x[l] = decode(lane_of(&s->raw[k], lanes, SIZE, l), DTYPE) * s->weight[k];
    }
}
