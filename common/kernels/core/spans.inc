/* Up to SPAN elements of a row, moved between memory and a buffer in loops that vectorise.
 * `apart` is the bytes from one element to the next. */

#define FOR_SPAN(i, n)                                                                             \
    VECTORIZE                                                                                      \
    for (int i = 0; i < (n); i++)

/* Compilers do not find the instructions that convert f16, so a prelude may supply them. */
#if defined(widen_octet) && DTYPE <= DTYPE_f32
#define CONVERTS_OCTETS 1
#else
#define CONVERTS_OCTETS 0
#endif

#define OUTER_BLOCK 8 /* outer rows that share the finding of narrower rows */

INLINE void load_span(Acc *x, u64 at, i64 apart, int n, int dtype) {
    WITH_DTYPE (known, dtype) {
        const int size = SIZE_OF(known);
        int done = 0;
#if CONVERTS_OCTETS
        for (; known == DTYPE_f16 && apart == size && done + OCTET <= n; done += OCTET)
            widen_octet(x + done, at + done * size);
#endif
        if (apart == size && !(CONVERTS_OCTETS && known == DTYPE_f16)) {
            FOR_SPAN (i, n) {
                x[i] = decode(load_bits(at, i, size), known);
            }
        } else if (apart == 0) {
            Acc value = decode(load_bits(at, 0, size), known);
            FOR_SPAN (i, n) {
                x[i] = value;
            }
        } else {
            for (int i = done; i < n; i++)
                x[i] = decode(load_bits(at + i * apart, 0, size), known);
        }
    }
}

INLINE void store_element(Acc sum, Acc alpha, bool accumulate, u64 at, int dtype) {
    Acc x = alpha * sum;
    if (accumulate)
        x = decode(load_bits(at, 0, SIZE_OF(dtype)), dtype) + x;
    store_bits(at, 0, SIZE_OF(dtype), encode(x, dtype));
}

/* Returns how many of the `n` contiguous elements it has finished. */
INLINE int store_contiguous(const Acc *sum, Acc alpha, bool accumulate, u64 at, int n, int dtype) {
    const int size = SIZE_OF(dtype);
#if CONVERTS_OCTETS
    if (dtype == DTYPE_f16) {
        for (int done = 0; done + OCTET <= n; done += OCTET)
            finish_octet(at + done * size, sum + done, alpha, accumulate);
        return n / OCTET * OCTET;
    }
#endif
    if (accumulate) {
        FOR_SPAN (i, n) {
            Acc old = decode(load_bits(at, i, size), dtype);
            store_bits(at, i, size, encode(old + alpha * sum[i], dtype));
        }
    } else {
        FOR_SPAN (i, n) {
            store_bits(at, i, size, encode(alpha * sum[i], dtype));
        }
    }
    return n;
}

/* Stores alpha * sum, or adds it to what is there. */
INLINE void store_span(const Acc *sum, Acc alpha, bool accumulate, u64 at, i64 apart, int n,
                       int dtype) {
    WITH_DTYPE (known, dtype) {
        int done = 0;
        if (apart == SIZE_OF(known))
            done = store_contiguous(sum, alpha, accumulate, at, n, known);
        for (int i = done; i < n; i++)
            store_element(sum[i], alpha, accumulate, at + i * apart, known);
    }
}

/* What becomes of elements with no addends: +0, or nothing when accumulating. */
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

INLINE Acc sum_octet(const Acc *x) {
    return ((x[0] + x[1]) + (x[2] + x[3])) + ((x[4] + x[5]) + (x[6] + x[7]));
}

/* Selects rather than branches, since no processor predicts the lengths of runs. */
INLINE Acc sum_part_of_octet(const Acc *x, int count) {
    Acc padded[OCTET];
    FOR_SPAN (i, OCTET) {
        Acc term = x[i];
        padded[i] = i < count ? term : IDENTITY;
    }
    return sum_octet(padded);
}

/* The ordered sum of 1 to RUN terms. It reads on to the end of their last octet. */
INLINE Acc sum_terms(const Acc *x, int count) {
    int whole = (count - 1) / OCTET;
    Acc rest = sum_part_of_octet(x + whole * OCTET, count - whole * OCTET);
    if (whole == 0)
        return rest;
    Acc sums[RUN / OCTET];
    UNROLL
    for (int k = 0; k < RUN / OCTET; k++)
        sums[k] = k < whole ? sum_octet(x + k * OCTET) : k == whole ? rest : IDENTITY;
    return sum_octet(sums);
}

#define FETCH_AHEAD 8   /* rows */
#define FETCH_BYTES 512 /* of each; the hardware follows a longer row by itself */

INLINE void fetch_lines(u64 at, i64 bytes) {
    for (u64 line = at & ~(u64)(CACHE_LINE - 1); line < at + bytes; line += CACHE_LINE)
        fetch_line(line);
}

INLINE void fetch_span(u64 at, i64 bytes) {
    fetch_lines(at, least(bytes, FETCH_BYTES));
}
