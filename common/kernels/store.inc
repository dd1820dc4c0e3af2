/* The last step of the sum rule, and the only place for means, alpha, accumulation and rounding. An
 * element with no addends is stored as +0, or left alone when accumulating. */

INLINE Acc alpha_of(const Store *store) {
    View alpha = store->alpha;
    return alpha.buffer ? load_value(alpha.at, alpha.dtype) : constant_of(store->alpha_bits);
}

/* Of the sum of `entries` addends, which is at least 1. */
INLINE State mean_of(State x, u32 entries) {
#if DTYPE <= DTYPE_f32
    return divide_f32(x, (float)entries);
#elif DTYPE == DTYPE_f64
    return x / entries;
#else /* the sum may have wrapped, so these means go through pairs */
    (void)entries;
    return x;
#endif
}

/* Comes before the store of a segment's last run. */
INLINE void average(State *x, const Store *store, u32 entries, Lanes lanes) {
    if (!store->averages || entries <= 1)
        return;
    FOR_LANES (l, lanes) {
        x[l] = mean_of(x[l], entries);
    }
}

INLINE Acc result_of(State x, Acc alpha, bool accumulate, Acc old) {
    return accumulate ? combine(old, alpha * x) : alpha * x;
}

/* The output's bits, given its old ones. Here and below, a dtype that follows `old` is a constant.
 */
INLINE Bits result_bits(State x, Acc alpha, bool accumulate, Bits old, int dtype) {
    return encode(result_of(x, alpha, accumulate, decode(old, dtype)), dtype);
}

/* For an output of the data's dtype that is written. */
INLINE Bits written_bits(State x, Acc alpha, bool has_addends) {
    Bits bits = result_bits(x, alpha, false, 0, DTYPE);
    return has_addends ? bits : 0;
}

INLINE void store_over(const Raw *old, const State *x, Acc alpha, bool accumulate, u64 at,
                       i64 apart, Lanes lanes, int dtype) {
    const int size = SIZE_OF(dtype);
    Acc result[MAX_LANES];
    FOR_LANES (l, lanes) {
        result[l] = result_of(x[l], alpha, accumulate, decode(lane_of(old, lanes, size, l), dtype));
    }
    Raw raw = encode_lanes(result, lanes, dtype);
    store_raw(&raw, at, apart, lanes, size);
}

INLINE void store_lanes(const State *x, Acc alpha, bool accumulate, u64 at, i64 apart, Lanes lanes,
                        int dtype) {
    WITH_DTYPE (known, dtype) {
        Raw old = accumulate ? load_raw(at, apart, lanes, SIZE_OF(known)) : no_bits();
        store_over(&old, x, alpha, accumulate, at, apart, lanes, known);
    }
}

INLINE void store_empty(bool accumulate, u64 at, i64 apart, Lanes lanes, int dtype) {
    if (accumulate)
        return;
    Raw zeros = no_bits();
    WITH_DTYPE (known, dtype) {
        store_raw(&zeros, at, apart, lanes, SIZE_OF(known));
    }
}

INLINE void store_element(State x, Acc alpha, bool accumulate, u64 at, int dtype) {
    WITH_DTYPE (known, dtype) {
        Bits old = accumulate ? load_bits(at, 0, SIZE_OF(known)) : 0;
        store_bits(at, 0, SIZE_OF(known), result_bits(x, alpha, accumulate, old, known));
    }
}

/* An exact `sum` of zero counts as having no addends. x is that sum, or its mean. */
INLINE Bits exact_bits(State sum, State x, Acc alpha, bool accumulate, Bits old, int dtype) {
    Bits bits = result_bits(x, alpha, accumulate, old, dtype);
    return sum == 0 ? old : bits;
}

/* An output of the values' own dtype can be loaded beside them; any other, once the sum is ready.
 */
INLINE Raw load_early(const Store *store, u64 at, i64 apart, Lanes lanes, int dtype) {
    return store->accumulate && IS_OWN(dtype) ? load_raw(at, apart, lanes, SIZE) : no_bits();
}

/* The lanes are neighbours in the output. `early` is optional, and from load_early. */
INLINE void store_exact(const State *x, const Raw *early, const Store *store, u32 entries, u64 at,
                        Lanes lanes, int dtype) {
    Acc alpha = alpha_of(store);
    State sum[MAX_LANES];
    FOR_LANES (l, lanes) {
        sum[l] = x[l];
    }
    average(sum, store, entries, lanes);
    WITH_DTYPE (known, dtype) {
        const int size = SIZE_OF(known);
        Raw raw = no_bits();
        Raw old = early && known == DTYPE ? *early
                  : store->accumulate     ? load_raw(at, size, lanes, size)
                                          : raw;
        FOR_LANES (l, lanes) {
            set_lane(&raw, lanes, size, l,
                     exact_bits(x[l], sum[l], alpha, store->accumulate,
                                lane_of(&old, lanes, size, l), known));
        }
        store_raw(&raw, at, size, lanes, size);
    }
}

#if SHAPE_GPU && HAS_ATOMICS
INLINE void store_atomically(GLOBAL Acc *out, State x, Acc alpha) {
    COMBINE_INTO(atomic)(out, result_of(x, alpha, false, 0));
}

/* A cell of a local table. One that got nothing must not meet an infinite alpha. */
INLINE void store_cell(GLOBAL Acc *out, State x, Acc alpha, bool accumulate) {
    if (!accumulate)
        *out = x == EMPTY_CELL ? 0 : result_of(x, alpha, false, 0);
    else if (x != EMPTY_CELL)
        store_atomically(out, x, alpha);
}
#endif

#if !SHAPE_GPU
/* Returns how many of the `n` contiguous elements it has stored. */
INLINE int store_contiguous(const State *x, Acc alpha, bool accumulate, u64 at, int n, int dtype) {
    const int size = SIZE_OF(dtype);
#if CONVERTS_OCTETS
    if (dtype == DTYPE_f16) {
        for (int done = 0; done + OCTET <= n; done += OCTET) {
            Acc octet[OCTET] = {0};
            if (accumulate)
                widen_octet(octet, at + done * size);
            FOR_SPAN (i, OCTET) {
                octet[i] = result_of(x[done + i], alpha, accumulate, octet[i]);
            }
            narrow_octet(at + done * size, octet);
        }
        return n / OCTET * OCTET;
    }
#endif
    FOR_SPAN (i, n) {
        Bits old = accumulate ? load_bits(at, i, size) : 0;
        store_bits(at, i, size, result_bits(x[i], alpha, accumulate, old, dtype));
    }
    return n;
}

/* The dtype is a constant. */
INLINE void store_adjacent(const State *x, Acc alpha, bool accumulate, u64 at, int n, int dtype) {
    /* The loops vectorise only if they know `accumulate`. */
    int done = accumulate ? store_contiguous(x, alpha, true, at, n, dtype)
                          : store_contiguous(x, alpha, false, at, n, dtype);
    NO_UNROLL
    for (; done < n; done++)
        store_element(x[done], alpha, accumulate, at + done * SIZE_OF(dtype), dtype);
}

OUTLINED void store_any_span(const State *RESTRICT x, Acc alpha, bool accumulate, u64 at, i64 apart,
                             int n, int dtype) {
    WITH_DTYPE (known, dtype) {
        if (apart == SIZE_OF(known)) {
            store_adjacent(x, alpha, accumulate, at, n, known);
        } else {
            for (int i = 0; i < n; i++)
                store_element(x[i], alpha, accumulate, at + i * apart, known);
        }
    }
}

INLINE void store_span(const State *x, Acc alpha, bool accumulate, u64 at, i64 apart, int n,
                       int dtype) {
    if (IS_OWN(dtype) && apart == SIZE)
        store_adjacent(x, alpha, accumulate, at, n, DTYPE);
    else
        store_any_span(x, alpha, accumulate, at, apart, n, dtype);
}

/* store_exact, with no mean. */
INLINE void store_exact_span(const State *x, const Store *store, u64 at, i64 apart, int n,
                             int dtype) {
    Acc alpha = alpha_of(store);
    WITH_DTYPE (known, dtype) {
        const int size = SIZE_OF(known);
        for (int i = 0; i < n; i++, at += apart) {
            Bits before = store->accumulate ? load_bits(at, 0, size) : 0;
            store_bits(at, 0, size,
                       exact_bits(x[i], x[i], alpha, store->accumulate, before, known));
        }
    }
}

/* Cells of an unordered sum, with alpha in them. One that got nothing changes nothing. */
INLINE void merge_span(const State *x, bool accumulate, u64 at, i64 apart, int n, int dtype) {
    for (int i = 0; i < n; i++) {
        if (!accumulate || x[i] != EMPTY_CELL)
            store_element(x[i], 1, accumulate, at + i * apart, dtype);
    }
}

INLINE void store_empty_span(bool accumulate, u64 at, i64 apart, int n, int dtype) {
    if (accumulate)
        return;
    WITH_DTYPE (known, dtype) {
        const int size = SIZE_OF(known);
        if (apart == size) {
            FOR_SPAN (i, n) {
                store_bits(at, i, size, 0);
            }
        } else {
            for (int i = 0; i < n; i++)
                store_bits(at + i * apart, 0, size, 0);
        }
    }
}
#endif
