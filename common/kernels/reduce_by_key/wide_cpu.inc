/* Runs of wide rows on a CPU: vectors lie along a span of columns. */

#define AHEAD_BYTES ((MOST_AHEAD - OCTET) * CACHE_LINE)
#define MOST_SPANS 64          /* of a run that needs no buffer */
#define NEAR_BYTES (1 << 20)   /* of all the rows, which are then not worth fetching */
#define CACHED_BYTES (1 << 23) /* the same for rows of several spans, which hardware follows */

INLINE bool are_cached(const SumArgs *a, i64 rows) {
    i64 width = a->r.extents.inner;
    return rows <= (width > SPAN ? CACHED_BYTES : NEAR_BYTES) / (width * SIZE);
}

INLINE bool is_cached(const SumArgs *a) {
    return are_cached(a, a->segments.n) ||
           (a->tiling.value_rows && are_cached(a, a->tiling.value_rows));
}

INLINE bool stores_in_place(const SumArgs *a) {
    return sums_in_place(&a->r) && !a->r.store.averages && has_words(a->r.out, a->r.extents);
}

/* How far the queue's rows are fetched ahead of their sums, if at all, and how much of each. */
typedef struct {
    int rows, bytes;
} Ahead;

INLINE void fetch_rows(const u64 *at, int count, Ahead ahead) {
    for (int k = 0; ahead.rows && k < count; k++)
        fetch_lines(at[k + ahead.rows], ahead.bytes);
}

/* The same for eight rows, in fewer instructions. Every line is asked for, since hardware does not
 * follow a short row: on Zen 5, asking for one in four takes 1.7 times as long. */
INLINE void fetch_octet(const u64 *at, Ahead ahead) {
    for (int byte = 0; ahead.rows && byte < ahead.bytes; byte += CACHE_LINE) {
        UNROLL
        for (int k = 0; k < OCTET; k++)
            fetch_line(at[k + ahead.rows] + byte);
    }
}

/* `is_weighted` is a constant. */
INLINE void sum_full_octets(State (*x)[SPAN], const u64 *at, const Acc *weight, int octets, int n,
                            Ahead ahead, bool is_weighted) {
    const Acc ones[OCTET] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int k = 0; k < octets; k++, at += OCTET, weight += OCTET) {
        fetch_octet(at, ahead);
        sum_terms(KEPT, x[k], 0, 1, at, is_weighted ? weight : ones, OCTET, n, OCTET);
    }
}

OUTLINED void sum_plain_octets(State (*RESTRICT x)[SPAN], const u64 *at, const Acc *weight,
                               int octets, int n, Ahead ahead) {
    sum_full_octets(x, at, weight, octets, n, ahead, false);
}

OUTLINED void sum_weighted_octets(State (*RESTRICT x)[SPAN], const u64 *at, const Acc *weight,
                                  int octets, int n, Ahead ahead) {
    sum_full_octets(x, at, weight, octets, n, ahead, true);
}

/* The tree of up to RUN rows. `octets` has room for one more than their octets' sums. */
INLINE void sum_run(State *x, State (*octets)[SPAN], const Reduction *r, const u64 *at,
                    const Acc *weight, int count, int n, Ahead ahead) {
    int full = sums_in_place(r) ? count / OCTET : 0;
    if (full > 0 && r->weights.buffer)
        sum_weighted_octets(octets, at, weight, full, n, ahead);
    else if (full > 0)
        sum_plain_octets(octets, at, weight, full, n, ahead);
    for (int done = full * OCTET; done < count; done += OCTET) {
        int rest = (int)least(count - done, OCTET);
        fetch_rows(at + done, rest, ahead);
        sum_octet(octets + done / OCTET, r, at + done, weight + done, rest, n);
    }
    tree_of_spans(x, octets, (count + OCTET - 1) / OCTET, n);
}

INLINE void sum_wide_queue(Queue *queue, const SumArgs *a, Acc alpha, bool in_place) {
    i64 apart = a->r.values.inner;
    int bytes = apart > 0 && apart <= 4 * SIZE ? (int)(least(a->r.extents.inner, SPAN) * apart) : 1;
    Ahead ahead = {OCTET + AHEAD_BYTES / (bytes + CACHE_LINE), bytes};
    int runs_ahead = are_cached(a, a->segments.n)
                         ? queue->runs
                         : 1 + ahead.rows * queue->runs / (queue->length + 1);
    ahead.rows = is_cached(a) || queue->length == 0 ? 0 : ahead.rows;
    for (int k = 0; k < ahead.rows; k++) {
        queue->at[queue->length + k] = queue->at[0];
        fetch_lines(queue->at[k], bytes);
    }
    State stack[OCTET_BITS + 1][SPAN], octets[RUN / OCTET + 1][SPAN];
    for (int r = 0, first = 0; r < queue->runs; first += queue->run[r++].count) {
        QueuedRun run = queue->run[r];
        const u64 *at = queue->at + first;
        const Acc *weight = queue->weight + first;
        if (r + runs_ahead < queue->runs)
            fetch_lines(queue->run[r + runs_ahead].out, bytes);
        if (run.count == 0) {
            store_empty_span(a->r.store.accumulate, run.out, a->r.out.inner, run.n, a->r.out.dtype);
            continue;
        }
        if (in_place && run.last && run.count <= OCTET) {
            fetch_rows(at, run.count, ahead);
            if (a->r.store.accumulate)
                accumulate_octet(run.out, alpha, at, weight, run.count, run.n);
            else
                write_octet(run.out, alpha, at, weight, run.count, run.n);
            continue;
        }
        for (int done = 0, depth = 0; done < run.count; done += RUN) {
            int count = (int)least(run.count - done, RUN);
            sum_run(stack[depth], octets, &a->r, at + done, weight + done, count, run.n, ahead);
            depth = climb_stack(stack, depth, done / RUN, done + count == run.count, run.n);
        }
        store_queued(a, run, stack[0], alpha, 0);
    }
}

/* One item, one run, one span. A run of one octet goes straight to the output, so where nothing is
 * fetched it takes the items that follow in its row too. */
OUTLINED void sum_wide_rows(const SumArgs *RESTRICT a, Thread self, Queue *queue, Acc alpha) {
    RunItems items = run_items(a, self, a->r.extents.outer);
    bool in_place = stores_in_place(a), takes_rows = in_place && is_cached(a);
    FOR_EACH (item, items.count) {
        SumItem it;
        Run run;
        if (is_segment(&items, item)) {
            item = enqueue_segments(queue, a, &items, item, item_end, (int)a->r.extents.inner);
        } else if (find_item(a, &items, item, &it, &run)) {
            i64 spans = 1, column = it.column * SPAN;
            if (takes_rows && run.last && run.count <= OCTET)
                spans = least(least(a->columns.by - it.column, item_end - item), MOST_SPANS);
            item += spans - 1;
            int n = (int)least(a->r.extents.inner - column, spans * SPAN);
            enqueue(queue, a, &run, it.outer, it.mid, column, n);
        }
        if (is_full(queue) || IS_LAST(item)) {
            end_stretch(queue, a);
            sum_wide_queue(queue, a, alpha, in_place);
            queue->runs = queue->length = 0;
        }
    }
}
