/* Comparing on a CPU. Vector loops count and find a span's maxima; only a span that sets a record
 * is searched for its position. */

INLINE void load_span_bits(Bits *x, View v, u64 at, i64 apart, int n, bool mixed) {
    if (mixed) {
        for (int i = 0; i < n; i++)
            x[i] = promote(at + i * apart, v.dtype);
    } else if (apart == SIZE) {
        FOR_SPAN (i, n) {
            x[i] = load_bits(at, i, SIZE);
        }
    } else {
        for (int i = 0; i < n; i++)
            x[i] = load_bits(at + i * apart, 0, SIZE);
    }
}

INLINE void note_sizes(const CompareArgs *a, Findings *found, const Bits *x, const Bits *y, int n,
                       i64 position, bool mixed) {
    Bits absolute = 0, ulps = 0, nans = 0, infinities = 0;
    RatioBits relative = 0;
    FOR_SPAN (i, n) {
        Difference d = difference_of(a, x[i], y[i], mixed);
        nans += d.lone_nan;
        infinities += d.lone_infinity;
        absolute = d.absolute > absolute ? d.absolute : absolute;
        relative = d.relative > relative ? d.relative : relative;
        ulps = d.ulps > ulps ? d.ulps : ulps;
    }
    found->nans += (i64)nans;
    found->infinities += (i64)infinities;
    if (!beats(found->absolute, absolute, position) &&
        !beats(found->relative, relative, position) && !beats(found->ulps, ulps, position))
        return;
    for (int i = 0; i < n; i++) {
        Difference d = difference_of(a, x[i], y[i], mixed);
        i64 at = position + i * a->position_inner;
        raise_peak(&found->absolute, d.absolute, at);
        raise_peak(&found->relative, d.relative, at);
        raise_peak(&found->ulps, d.ulps, at);
    }
}

INLINE void note_span(const CompareArgs *a, Findings *found, const Bits *x, const Bits *y, int n,
                      i64 position) {
    Bits far = 0, different = 0;
    FOR_SPAN (i, n) {
        far += !is_close(a, x[i], y[i]);
        different += x[i] != y[i];
    }
    if (IS_FLOAT && far && a->ulps) {
        far = 0;
        for (int i = 0; i < n; i++)
            far += !is_close_or_near(a, x[i], y[i]);
    }
    found->mismatches += (i64)far;
    if (!a->reports)
        return;
    if (far && position < found->first_mismatch) {
        int i = 0;
        while (is_close_or_near(a, x[i], y[i]))
            i++;
        found->first_mismatch = least(found->first_mismatch, position + i * a->position_inner);
    }
    if (!different)
        return;
    found->bit_differences += (i64)different;
    int first = 0;
    while (x[first] == y[first])
        first++;
    found->first_bit_difference =
        least(found->first_bit_difference, position + first * a->position_inner);
    if (is_mixed(a))
        note_sizes(a, found, x, y, n, position, true);
    else
        note_sizes(a, found, x, y, n, position, false);
}

INLINE bool is_plain_span(u64 x, u64 y, int n) {
    Bits doubts = 0;
    FOR_SPAN (i, n) {
        doubts += !is_plainly_close(load_bits(x, i, SIZE), load_bits(y, i, SIZE));
    }
    return doubts == 0;
}

/* One item, one span; or one square, where `b` is contiguous along the second axis. */
KERNEL(compare_spans, CompareArgs) {
    Findings found = no_findings();
    bool mixed = is_mixed(a);
    bool contiguous = !mixed && a->a.inner == SIZE && a->b.inner == SIZE;
    int side = a->transposed ? SPAN_SQUARE : SPAN;
    Bits x[SPAN], y[SPAN], square[SPAN_SQUARE][SPAN_SQUARE];
    FOR_EACH (item, a->n) {
        Place place = place_of(&a->walk, item);
        int n = (int)least(a->width - place.column * side, side);
        int rows = a->transposed ? (int)least(a->height - place.row * side, side) : 1;
        u64 x_at = a->a.at + place.a, y_at = a->b.at + place.b;
        if (contiguous && is_plain_span(x_at, y_at, n))
            continue;
        for (int i = 0; a->transposed && i < n; i++) {
            fetch_span(y_at + (i + FETCH_AHEAD) * a->b.inner, rows * SIZE);
            load_span_bits(square[i], a->b, y_at + i * a->b.inner, a->b.row, rows, mixed);
        }
        for (int row = 0; row < rows; row++) {
            load_span_bits(x, a->a, x_at + row * a->a.row, a->a.inner, n, mixed);
            if (a->transposed) {
                fetch_span(x_at + (row + FETCH_AHEAD) * a->a.row, n * SIZE);
                for (int i = 0; i < n; i++)
                    y[i] = square[i][row];
            } else {
                load_span_bits(y, a->b, y_at, a->b.inner, n, mixed);
            }
            note_span(a, &found, x, y, n, place.position + row * a->position_row);
        }
    }
    store_findings(a, found, a->reports, self);
}
