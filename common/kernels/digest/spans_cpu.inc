/* A digest's spans whose positions share their high half, in loops that vectorise. */

INLINE void add_span(DigestSums *sums, u64 at, i64 apart, int bytes, int n, u64 position,
                     u32 step) {
    u32 low = (u32)position, high = (u32)(position >> 32);
    VECTORIZE
    for (int i = 0; i < n; i++, low += step)
        add_word(sums, word_at(at, i * apart, bytes), low, high);
}

INLINE bool is_fast(const DigestArgs *a, int n) {
    return a->a.inner == a->words * a->word_bytes && a->words <= 2 && n >= SPAN_LEAST;
}

INLINE void add_fast(DigestSums *sums, const DigestArgs *a, u64 at, int n, u64 position, u32 step) {
    if (a->words == 2)
        add_span(sums, at, 2, 4, n, position, step);
    else if (a->word_bytes == 4)
        add_span(sums, at, 1, 4, n, position, step);
    else if (a->word_bytes == 2)
        add_span(sums, at, 1, 2, n, position, step);
    else
        add_span(sums, at, 1, 1, n, position, step);
}
