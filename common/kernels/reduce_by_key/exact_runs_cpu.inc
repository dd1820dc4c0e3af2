/* The first level of an exact sum on a CPU, in loops along a row that vectorise. */

typedef struct {
    Acc high[SPAN], middle[SPAN], low[SPAN], lost[SPAN];
} TermSpan;

INLINE Terms terms_at(const TermSpan *span, int i) {
    Terms terms = {span->high[i], span->middle[i], span->low[i], 0, span->lost[i]};
    return terms;
}

INLINE void set_terms(TermSpan *span, int i, Terms terms) {
    span->high[i] = terms.high, span->middle[i] = terms.middle;
    span->low[i] = terms.low, span->lost[i] = terms.lost;
}

OUTLINED void sum_span_exactly(const SumArgs *RESTRICT a, const Run *run, SumItem it, int n,
                               TermSpan *span) {
    u64 at[RUN];
    Acc weight[RUN], x[SPAN];
    i64 apart = a->r.values.inner, bytes = apart == SIZE ? n * SIZE : 0;
    for (int done = 0; done < run->count; done += BATCH)
        find_exact_addends(a, run, it, done, false, at + done, weight + done);
    for (int k = 0; k < run->count && k < FETCH_AHEAD; k++)
        fetch_span(at[k], bytes);
    FOR_SPAN (i, n) {
        set_terms(span, i, no_terms());
    }
    for (int k = 0; k < run->count; k++) {
        if (k + FETCH_AHEAD < run->count)
            fetch_span(at[k + FETCH_AHEAD], bytes);
        load_span(x, at[k], apart, n, DTYPE);
        FOR_SPAN (i, n) {
            Terms terms = terms_at(span, i);
            add_to_terms(&terms, x[i] * weight[k]);
            set_terms(span, i, terms);
        }
    }
}

/* Stores the span at once, if its terms hold every sum and none is zero. Otherwise false. */
INLINE bool store_usual_span(const SumArgs *a, const Run *run, SumItem it, int n,
                             const TermSpan *span) {
    State x[SPAN];
    Bits is_unusual = 0;
    FOR_SPAN (i, n) {
        x[i] = round_terms(terms_at(span, i));
        is_unusual |= (span->lost[i] != 0) | !is_bounded(x[i]) | (x[i] == 0);
    }
    if (is_unusual)
        return false;
    if (!run->last) {
        for (int i = 0; i < n; i++, it.column++) {
            Terms terms = terms_at(span, i);
            store_terms(record_of(a, run, it), &terms, lanes_for(SINGLE, 1));
        }
        return true;
    }
    for (int i = 0; a->r.store.averages && i < n; i++)
        x[i] = mean_of(x[i], (u32)run->entries);
    store_span(x, alpha_of(&a->r.store), a->r.store.accumulate, output_of_item(a, it, run->target),
               a->r.out.inner, n, a->r.out.dtype);
    return true;
}

/* One item, one run, one span. */
KERNEL(exact_spans, SumArgs) {
    i64 runs = failed(a->fault) ? 0 : count_runs(&a->segments, &a->level);
    FOR_EACH (item, runs ? count_sum_items(a, a->r.extents.outer) : 0) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.place >= runs || !find_run(&a->segments, &a->level, it.place, &run))
            continue;
        it.column *= SPAN;
        int n = (int)least(a->r.extents.inner - it.column, SPAN);
        if (run.count == 0) {
            store_empty_span(a->r.store.accumulate, output_of_item(a, it, run.target),
                             a->r.out.inner, n, a->r.out.dtype);
            continue;
        }
        TermSpan span;
        sum_span_exactly(a, &run, it, n, &span);
        if (store_usual_span(a, &run, it, n, &span))
            continue;
        for (int i = 0; i < n; i++, it.column++) {
            Terms terms = terms_at(&span, i);
            if (!finish_in_terms(a, &run, it, &terms, lanes_for(SINGLE, 1)))
                finish_in_limbs(a, &run, it, 1, false, false);
        }
    }
}
