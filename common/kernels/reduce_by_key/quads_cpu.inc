/* Runs of rows that fill one short vector, on a CPU. */

#define QUAD 4
#define QUADS_AHEAD 48            /* rows */
#define NEAR_QUAD_BYTES (1 << 21) /* of all the rows, which are then not worth fetching */

INLINE bool are_quads(const Reduction *r) {
    return IS_FLOAT && SIZE >= 4 && r->extents.inner > 1 && r->extents.inner <= QUAD &&
           sums_in_place(r);
}

/* GCC sizes a vector by the loop's narrowest type, so the counter is as wide as the data. */
INLINE void sum_quads(State *x, const Rows *rows, i64 offset, Bits width) {
    VECTORIZE
    for (Bits i = 0; i < QUAD; i++)
        x[i] = i < width ? tree_of_column(rows, offset, (i64)i, 0, OCTET) : IDENTITY;
}

INLINE void clear_octets(State *octets) {
    FOR_SPAN (i, RUN / OCTET * QUAD) {
        octets[i] = IDENTITY;
    }
}

INLINE void store_quads(const SumArgs *a, QueuedRun run, const State *octets, Acc alpha,
                        i64 outer) {
    State x[QUAD];
    FOR_SPAN (i, QUAD) {
        x[i] = tree_of_octet_apart(octets + i, QUAD);
    }
    store_queued(a, run, x, alpha, outer);
}

INLINE void sum_queued_quads(const Queue *queue, const SumArgs *a, Acc alpha, i64 outer,
                             int width) {
    i64 offset = outer * a->r.values.outer;
    for (int r = 0, first = 0; r < queue->runs; first += queue->run[r++].count) {
        QueuedRun run = queue->run[r];
        run.n = width;
        if (run.count == 0) {
            store_empty_span(a->r.store.accumulate, run.out + outer * a->r.out.outer,
                             a->r.out.inner, width, a->r.out.dtype);
            continue;
        }
        State octets[RUN / OCTET * QUAD];
        clear_octets(octets);
        for (int done = 0; done < run.count; done += OCTET) {
            const u64 *at = queue->at + first + done;
            const Acc *weight = queue->weight + first + done;
            if (first + done + QUADS_AHEAD + OCTET <= queue->length) {
                UNROLL
                for (int k = QUADS_AHEAD; k < QUADS_AHEAD + OCTET; k++) {
                    fetch_line(at[k] + offset);
                    if (width == 3) /* it may lie in two lines */
                        fetch_line(at[k] + offset + 2 * SIZE);
                }
            }
            if (done + OCTET <= run.count) {
                Rows rows = rows_of(at, weight, OCTET, OCTET, OCTET);
                sum_quads(octets + done / OCTET * QUAD, &rows, offset, width);
            } else {
                Rows rows = rows_of(at, weight, run.count - done, 1, OCTET);
                sum_quads(octets + done / OCTET * QUAD, &rows, offset, width);
            }
        }
        store_quads(a, run, octets, alpha, outer);
    }
}

/* The rows at an octet of positions, of which the first `count` exist. */
INLINE Rows rows_at(const SumArgs *a, i64 first, int count, int certain) {
    const GLOBAL u32 *order = words_of(a->segments.order);
    u64 at[OCTET];
    Acc weight[OCTET];
    UNROLL
    for (int k = 0; k < OCTET; k++) {
        i64 position = first + (k < certain || k < count ? k : 0);
        at[k] = a->r.values.at +
                (a->segments.order.buffer ? order[position] : position) * a->r.values.row;
        weight[k] = 1;
    }
    Rows rows = rows_of(at, weight, OCTET, OCTET, OCTET);
    UNROLL
    for (int k = certain; k < OCTET; k++)
        rows.weight[k] = addend_of(1, 1, k < count), rows.kept[k] = -(Bits)(k < count);
    return rows;
}

INLINE void fetch_quads(const SumArgs *a, i64 first, i64 bytes) {
    if (!a->segments.order.buffer) {
        fetch_lines(a->r.values.at + first * a->r.values.row + QUEUE_AHEAD, OCTET * bytes);
        return;
    }
    for (i64 k = first + QUADS_AHEAD; k < least(first + QUADS_AHEAD + OCTET, a->segments.n); k++) {
        u64 at = a->r.values.at + words_of(a->segments.order)[k] * a->r.values.row;
        fetch_line(at);
        fetch_line(at + bytes - 1);
    }
}

/* Quads with no weights and no source need no queue. One item, one run. */
OUTLINED void sum_plain_quads(const SumArgs *RESTRICT a, Thread self, Acc alpha) {
    RunItems items = run_items(a, self, 1);
    int width = (int)a->r.extents.inner;
    bool is_far = a->segments.n * width * SIZE > NEAR_QUAD_BYTES;
    FOR_EACH (place, items.count) {
        SumItem it;
        Run run;
        if (!find_item(a, &items, place, &it, &run))
            continue;
        QueuedRun to = queued_run(a, &run, output_of(a, &run, 0, 0, 0), width);
        if (run.count == 0) {
            store_empty_span(a->r.store.accumulate, to.out, a->r.out.inner, width, a->r.out.dtype);
            continue;
        }
        State octets[RUN / OCTET * QUAD];
        clear_octets(octets);
        int done = 0;
        for (; done + OCTET < run.count; done += OCTET) {
            if (is_far)
                fetch_quads(a, run.first + done, width * SIZE);
            Rows rows = rows_at(a, run.first + done, OCTET, OCTET);
            sum_quads(octets + done / OCTET * QUAD, &rows, 0, width);
        }
        if (is_far)
            fetch_quads(a, run.first + done, width * SIZE);
        Rows rows = rows_at(a, run.first + done, run.count - done, 1);
        sum_quads(octets + done / OCTET * QUAD, &rows, 0, width);
        store_quads(a, to, octets, alpha, 0);
    }
}
