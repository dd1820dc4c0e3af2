/* The maximum or the minimum, for walk_gpu.inc. A run's entries ascend, so the first of the highest
 * grade wins. A partial result is a Winner for each element. */

#define extreme_HAS_SINGLES 0
#define extreme_PARTIAL_LANES(lanes) lanes_for(SINGLE, 1)
#define extreme_FAN_BITS(lanes) 3

typedef struct {
    Bits grade, entry;
} Winner;

INLINE GLOBAL Winner *winners_at(const LocalArgs *a, LocalColumn c, u32 partial) {
    return AT(Winner, partial_at(a, partial)) + c.element;
}

/* The positions are laid out as the output is. A pack's are stored in pairs, so far apart. */
INLINE void store_row(const LocalArgs *a, LocalColumn c, u32 key, const Raw *raw,
                      const u64 *position, i64 shift, i64 apart, Lanes lanes) {
    u64 out = output_at(a, c, key);
    store_raw(raw, out, SIZE, lanes, SIZE);
    if (!a->positions.buffer)
        return;
    u64 positions = a->positions.at + (out - a->r.out.at) * (8 / SIZE);
    if (!lanes.packed)
        *AT(u64, positions) = position[0];
    UNROLL
    for (int l = 0; l + 1 < lanes.count; l += 2) {
        ulong2 pair = {position[l], position[l + 1]};
        AT(ulong2, positions)[shift + l / 2 * apart] = pair;
    }
}

/* Its positions are all alike, so neighbouring threads take neighbouring pairs. */
INLINE void extreme_fill(const LocalArgs *a, LocalColumn c, u32 key, Lanes lanes) {
    Raw zeros = no_bits();
    u64 none[MAX_LANES];
    FOR_LANES (l, lanes) {
        none[l] = ~(u64)0;
    }
    store_row(a, c, key, &zeros, none, (i64)c.inner * (1 - lanes.count / 2), a->inner.by, lanes);
}

/* A grade tells the bits, unless it is a NaN's. */
INLINE void store_extremes(const LocalArgs *a, LocalColumn c, Destination to, const Winner *best,
                           Lanes lanes) {
    if (!to.is_last) {
        FOR_LANES (l, lanes) {
            winners_at(a, c, to.at)[l] = best[l];
        }
        return;
    }
    Raw raw = no_bits();
    u64 position[MAX_LANES];
    FOR_LANES (l, lanes) {
        Bits bits = bits_of_grade(a->grading, best[l].grade);
        if (best[l].grade == NAN_GRADE)
            bits = load_bits(
                c.values + entry_or_self(a->r.take, (i64)best[l].entry) * a->r.values.row, l, SIZE);
        set_lane(&raw, lanes, SIZE, l, bits);
        position[l] = best[l].entry;
    }
    if (a->after.by > 1 || a->length.by < a->p.n) {
        FOR_LANES (l, lanes) {
            position[l] = (u64)position_of(a->after, a->length, (i64)position[l]);
        }
    }
    store_row(a, c, to.at, &raw, position, 0, 1, lanes);
}

INLINE void extreme_run(const LocalArgs *a, LocalColumn c, Members m, Destination to, Lanes lanes) {
    Winner best[MAX_LANES];
    FOR_LANES (l, lanes) {
        best[l].grade = best[l].entry = 0;
    }
    NO_UNROLL
    for (int done = 0; done < m.count; done += DEEP_BATCH) {
        Raw raw[DEEP_BATCH];
        load_rows(a, c, m, done, DEEP_BATCH, raw, lanes);
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            if (k > 0 && done + k >= m.count)
                break;
            FOR_LANES (l, lanes) {
                Bits grade = grade_of(a->grading, lane_of(&raw[k], lanes, SIZE, l));
                if (grade > best[l].grade)
                    best[l].grade = grade, best[l].entry = (u32)(done + k);
            }
        }
    }
    FOR_LANES (l, lanes) {
        best[l].entry = entry_of(m, (int)best[l].entry);
    }
    store_extremes(a, c, to, best, lanes);
}

INLINE void extreme_partial_results(const LocalArgs *a, LocalColumn c, u32 first, int count,
                                    u32 apart, Destination to, Lanes lanes) {
    Winner found[DEEP_BATCH];
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++)
        found[k] = *winners_at(a, c, first + min(k, count - 1) * apart);
    UNROLL
    for (int k = 1; k < DEEP_BATCH; k++) {
        if (found[k].grade > found[0].grade)
            found[0].grade = found[k].grade, found[0].entry = found[k].entry;
    }
    store_extremes(a, c, to, found, lanes);
}

#define OPERATOR extreme
#include "walk_gpu.inc"

KERNEL(extreme_local_packed, LocalArgs) {
    extreme_locally(a, self, lanes_for(PACKED, 1));
}

KERNEL(extreme_local_single, LocalArgs) {
    extreme_locally(a, self, lanes_for(SINGLE, 1));
}
