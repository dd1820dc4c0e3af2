/* The ordered sum on a CPU. A thread first queues the addresses of several runs' addends, so that
 * it can load far ahead of the sums, however short the runs are. */

#define QUEUE 256 /* addends, and up to one more run */
#define QUEUE_RUNS 128
#define QUEUE_AHEAD 4096 /* bytes on their way from memory */

/* Of this thread's items in a FOR_EACH. */
#define IS_LAST(item) ((item) + 1 == item##_end)

typedef struct {
    u64 out;
    int count;
    int n; /* columns */
    bool last;
} QueuedRun;

typedef struct {
    int runs, length;
    QueuedRun run[QUEUE_RUNS];
    u64 at[QUEUE + RUN + 1];
    Acc weight[QUEUE + RUN + 1];
} Queue;

INLINE bool is_full(const Queue *queue) {
    return queue->length >= QUEUE || queue->runs == QUEUE_RUNS;
}

INLINE u64 output_of(const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column) {
    return run->last ? address_of(a->r.out, outer, run->target, mid, column)
                     : address_of(a->level.partials, outer, run->target, mid, column);
}

INLINE void enqueue(Queue *queue, const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column,
                    int n) {
    QueuedRun queued = {output_of(a, run, outer, mid, column), run->count, n, run->last};
    u64 values = address_of(a->r.values, outer, 0, mid, column);
    u64 weights = a->r.weights.at + mid * a->r.weights.mid;
    u64 *at = queue->at + queue->length;
    Acc *weight = queue->weight + queue->length;
    const GLOBAL u32 *order = words_of(a->segments.order);
    for (int k = 0; k < run->count; k++) {
        i64 entry = a->segments.order.buffer ? order[run->first + k] : run->first + k;
        at[k] = values + entry_or_self(a->r.take, entry) * a->r.values.row;
        weight[k] = a->r.weights.buffer
                        ? load_value(weights + entry * a->r.weights.row, a->r.weights.dtype)
                        : 1;
    }
    queue->run[queue->runs++] = queued;
    queue->length += run->count;
}

/* Wide rows: vectors lie along a span of columns. */

INLINE State span_term(u64 at, int i, Acc weight, bool exists) {
    return exists ? addend_of(decode(load_bits(at, i, SIZE), DTYPE), weight, true) : IDENTITY;
}

/* Each count gets a loop of its own. */
INLINE void sum_contiguous_batch(State *x, const u64 *at, const Acc *weight, int count, int n) {
    UNROLL
    for (int last = BATCH - 1; last >= 0; last--) {
        if (last != least(count, BATCH) - 1)
            continue;
        u64 p = at[0], q = at[last > 0], r = at[least(last, 2)], s = at[last];
        Acc wp = weight[0], wq = weight[last > 0], wr = weight[least(last, 2)], ws = weight[last];
        FOR_SPAN (i, n) {
            x[i] = tree_of_four(span_term(p, i, wp, true), span_term(q, i, wq, last > 0),
                                span_term(r, i, wr, last > 1), span_term(s, i, ws, last > 2));
        }
    }
}

/* The same for any stride, for squares, and for rows that convert faster on their own. */
INLINE void sum_buffered_batch(State *x, const SumArgs *a, const u64 *at, const Acc *weight,
                               int count, int n) {
    Acc terms[BATCH][SPAN];
    for (int k = 0; k < BATCH; k++) {
        Acc *term = terms[k];
        if (k >= count) {
            FOR_SPAN (i, n) {
                term[i] = IDENTITY;
            }
            continue;
        }
        load_span(term, at[k], a->r.values.inner, n, DTYPE);
        if (a->r.weights.buffer) {
            Acc factor = weight[k];
            FOR_SPAN (i, n) {
                term[i] = addend_of(term[i], factor, true);
            }
        }
    }
    const Acc *p = terms[0], *q = terms[1], *r = terms[2], *s = terms[3];
    if (a->r.squares) {
        /* Padding squares to +0, which changes no square. */
        FOR_SPAN (i, n) {
            x[i] = tree_of_four(p[i] * p[i], q[i] * q[i], r[i] * r[i], s[i] * s[i]);
        }
    } else {
        FOR_SPAN (i, n) {
            x[i] = tree_of_four(p[i], q[i], r[i], s[i]);
        }
    }
}

/* In the queue, each run's addends are followed by its output, which is fetched in its turn. */
INLINE void sum_wide_queue(const Queue *queue, const SumArgs *a, Acc alpha) {
    bool contiguous = a->r.values.inner == SIZE;
    bool buffered = !contiguous || a->r.squares || (CONVERTS_OCTETS && DTYPE == DTYPE_f16);
    int bytes = contiguous ? (int)least(a->r.extents.inner, SPAN) * SIZE : 1;
    int ahead = BATCH + QUEUE_AHEAD / (bytes + CACHE_LINE);
    State stack[RUN_LEVELS + 1][SPAN];
    for (int r = 0, first = 0, fetched = 0; r < queue->runs; first += queue->run[r++].count + 1) {
        QueuedRun run = queue->run[r];
        for (int done = 0, depth = 0; done < run.count; done += BATCH) {
            int here = first + done, left = run.count - done;
            for (int end = (int)least(here + ahead, queue->length); fetched < end; fetched++)
                fetch_lines(queue->at[fetched], bytes);
            if (buffered)
                sum_buffered_batch(stack[depth], a, queue->at + here, queue->weight + here, left,
                                   run.n);
            else
                sum_contiguous_batch(stack[depth], queue->at + here, queue->weight + here, left,
                                     run.n);
            depth = climb_stack(stack, depth, done / BATCH, left <= BATCH, run.n);
        }
        store_span(stack[0], run.last ? alpha : 1, run.last && a->r.store.accumulate, run.out,
                   run.last ? a->r.out.inner : a->level.partials.inner, run.n,
                   run.last ? a->r.out.dtype : a->level.partials.dtype);
    }
}

/* One item, one run, one span. */
INLINE void sum_wide_rows(const SumArgs *a, Thread self, Queue *queue, Acc alpha) {
    i64 runs = count_runs(&a->segments, &a->level);
    FOR_EACH (item, count_sum_items(a, a->r.extents.outer)) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.place < runs && find_run(&a->segments, &a->level, it.place, &run)) {
            i64 column = it.column * SPAN;
            int n = (int)least(a->r.extents.inner - column, SPAN);
            u64 out = output_of(a, &run, it.outer, it.mid, column);
            if (run.count > 0) {
                enqueue(queue, a, &run, it.outer, it.mid, column, n);
                queue->at[queue->length++] = out;
            } else {
                store_empty_span(a->r.store.accumulate, out, a->r.out.inner, n, a->r.out.dtype);
            }
        }
        if (is_full(queue) || IS_LAST(item)) {
            sum_wide_queue(queue, a, alpha);
            queue->runs = queue->length = 0;
        }
    }
}

/* Narrow rows: one column's terms are gathered, and each run's then lie side by side. */

INLINE void store_run(const SumArgs *a, State sum, Acc alpha, bool last, u64 at) {
    store_element(sum, last ? alpha : 1, last && a->r.store.accumulate, at,
                  last ? a->r.out.dtype : a->level.partials.dtype);
}

INLINE void sum_narrow_queue(const Queue *queue, const SumArgs *a, Acc alpha, i64 outer,
                             i64 column) {
    Acc terms[QUEUE + RUN + OCTET];
    i64 from = outer * a->r.values.outer + column * a->r.values.inner;
    i64 to_out = outer * a->r.out.outer + column * a->r.out.inner;
    i64 to_partials = outer * a->level.partials.outer + column * a->level.partials.inner;
    for (int k = 0; k < queue->length; k++) {
        Acc value = decode(load_bits(queue->at[k] + from, 0, SIZE), DTYPE);
        terms[k] = addend_of(value, a->r.squares ? value : queue->weight[k], true);
    }
    for (int k = 0; k < OCTET; k++)
        terms[queue->length + k] = IDENTITY;
    for (int r = 0, first = 0; r < queue->runs; first += queue->run[r++].count) {
        QueuedRun run = queue->run[r];
        u64 out = run.out + (run.last ? to_out : to_partials);
        if (run.count == 0)
            store_empty(a->r.store.accumulate, out, 0, lanes_for(SINGLE, 1), a->r.out.dtype);
        else
            store_run(a, run.count == 1 ? terms[first] : tree_of_terms(terms + first, run.count),
                      alpha, run.last, out);
    }
}

/* One item, one run, a block of outer rows. */
INLINE void sum_narrow_rows(const SumArgs *a, Thread self, Queue *queue, Acc alpha) {
    i64 runs = count_runs(&a->segments, &a->level);
    FOR_EACH (item, count_sum_items(a, (a->r.extents.outer + OUTER_BLOCK - 1) / OUTER_BLOCK)) {
        SumItem it = sum_item(a, item);
        i64 outer = it.outer * OUTER_BLOCK;
        Run run;
        if (it.place < runs && find_run(&a->segments, &a->level, it.place, &run))
            enqueue(queue, a, &run, outer, it.mid, 0, 1);
        bool ends_block = it.place + 1 == a->level.most_runs.by && it.mid + 1 == a->mid.by;
        if (!is_full(queue) && !ends_block && !IS_LAST(item))
            continue;
        for (i64 row = 0; row < least(a->r.extents.outer - outer, OUTER_BLOCK); row++) {
            for (i64 column = 0; column < a->r.extents.inner; column++)
                sum_narrow_queue(queue, a, alpha, row, column);
        }
        queue->runs = queue->length = 0;
    }
}

/* Single addends that are in order already need no queue. One item, one run. */
INLINE void sum_sorted_scalars(const SumArgs *a, Thread self, Acc alpha) {
    i64 runs = count_runs(&a->segments, &a->level);
    Acc terms[RUN] = {0};
    FOR_EACH (place, runs) {
        Run run;
        if (!find_run(&a->segments, &a->level, place, &run))
            continue;
        u64 out = output_of(a, &run, 0, 0, 0);
        if (run.count == 0) {
            store_empty(a->r.store.accumulate, out, 0, lanes_for(SINGLE, 1), a->r.out.dtype);
            continue;
        }
        u64 from = a->r.values.at + run.first * SIZE;
        fetch_lines(from + QUEUE_AHEAD, RUN * SIZE);
        if (a->level.number > 0 || run.first + RUN > a->segments.n || a->segments.are_equal)
            load_span(terms, from, SIZE, run.count, DTYPE);
        else if (run.count > OCTET) /* loops of a fixed length end where they are expected to */
            load_span(terms, from, SIZE, RUN, DTYPE);
        else
            load_span(terms, from, SIZE, OCTET, DTYPE);
        store_run(a, tree_of_terms(terms, run.count), alpha, run.last, out);
    }
}

KERNEL(sum_spans, SumArgs) {
    if (failed(a->fault))
        return;
    Acc alpha = alpha_of(&a->r.store);
    bool in_order =
        !a->segments.order.buffer && !a->r.take.buffer && !a->r.weights.buffer && !a->r.squares;
    Queue queue;
    queue.runs = queue.length = 0;
    if (a->r.extents.inner >= SPAN_LEAST)
        sum_wide_rows(a, self, &queue, alpha);
    else if (in_order && a->r.extents.outer * a->mid.by * a->r.extents.inner == 1 &&
             a->r.values.row == SIZE)
        sum_sorted_scalars(a, self, alpha);
    else
        sum_narrow_rows(a, self, &queue, alpha);
}
