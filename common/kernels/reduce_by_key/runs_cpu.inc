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
    return run->last ? address_of(a->out, outer, run->target, mid, column)
                     : address_of(a->partials, outer, run->target, mid, column);
}

INLINE void enqueue(Queue *queue, const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column,
                    int n) {
    QueuedRun queued = {output_of(a, run, outer, mid, column), run->count, n, run->last};
    u64 values = address_of(a->values, outer, 0, mid, column);
    u64 weights = a->weights.at + mid * a->weights.mid;
    u64 *at = queue->at + queue->length;
    Acc *weight = queue->weight + queue->length;
    const GLOBAL u32 *order = AT(u32, a->tally.at + a->order);
    for (int k = 0; k < run->count; k++) {
        i64 entry = a->order ? order[run->first + k] : run->first + k;
        at[k] = values + entry_or_self(a->take, entry) * a->values.row;
        weight[k] =
            a->weights.buffer ? load_value(weights + entry * a->weights.row, a->weights.dtype) : 1;
    }
    queue->run[queue->runs++] = queued;
    queue->length += run->count;
}

/* Wide rows: vectors lie along a span of columns. */

INLINE void add_span(Acc *left, const Acc *right, int n) {
    FOR_SPAN (i, n) {
        left[i] = left[i] + right[i];
    }
}

INLINE Acc span_term(u64 at, int i, Acc weight) {
    return decode(load_bits(at, i, SIZE), DTYPE) * weight;
}

INLINE void sum_contiguous_batch(Acc *x, const u64 *at, const Acc *weight, int count, int n) {
    if (count >= BATCH) {
        u64 p = at[0], q = at[1], r = at[2], s = at[3];
        Acc wp = weight[0], wq = weight[1], wr = weight[2], ws = weight[3];
        FOR_SPAN (i, n) {
            x[i] = (span_term(p, i, wp) + span_term(q, i, wq)) +
                   (span_term(r, i, wr) + span_term(s, i, ws));
        }
        return;
    }
    u64 p = at[0], q = at[count / 2], r = at[count - 1];
    Acc wp = weight[0], wq = weight[count / 2], wr = weight[count - 1];
    if (count == 3) {
        FOR_SPAN (i, n) {
            x[i] = (span_term(p, i, wp) + span_term(q, i, wq)) + span_term(r, i, wr);
        }
    } else if (count == 2) {
        FOR_SPAN (i, n) {
            x[i] = span_term(p, i, wp) + span_term(q, i, wq);
        }
    } else {
        FOR_SPAN (i, n) {
            x[i] = span_term(p, i, wp);
        }
    }
}

/* The same for any stride, for squares, and for rows that convert faster on their own. */
INLINE void sum_buffered_batch(Acc *x, const SumArgs *a, const u64 *at, const Acc *weight,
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
        load_span(term, at[k], a->values.inner, n, DTYPE);
        if (a->weights.buffer) {
            Acc factor = weight[k];
            FOR_SPAN (i, n) {
                term[i] = term[i] * factor;
            }
        }
    }
    const Acc *p = terms[0], *q = terms[1], *r = terms[2], *s = terms[3];
    if (a->squares) {
        /* Padding squares to +0, which changes no square. */
        FOR_SPAN (i, n) {
            x[i] = (p[i] * p[i] + q[i] * q[i]) + (r[i] * r[i] + s[i] * s[i]);
        }
    } else {
        FOR_SPAN (i, n) {
            x[i] = (p[i] + q[i]) + (r[i] + s[i]);
        }
    }
}

/* In the queue, each run's addends are followed by its output, which is fetched in its turn.
 * Finished subtrees wait on a stack, the largest at the bottom. */
INLINE void sum_wide_queue(const Queue *queue, const SumArgs *a, Acc alpha) {
    bool contiguous = a->values.inner == SIZE;
    bool buffered = !contiguous || a->squares || (CONVERTS_OCTETS && DTYPE == DTYPE_f16);
    int bytes = contiguous ? (int)least(a->inner, SPAN) * SIZE : 1;
    int ahead = BATCH + QUEUE_AHEAD / (bytes + CACHE_LINE);
    Acc stack[RUN_LEVELS + 1][SPAN];
    for (int r = 0, first = 0, fetched = 0; r < queue->runs; first += queue->run[r++].count + 1) {
        QueuedRun run = queue->run[r];
        for (int done = 0, depth = 0; done < run.count; done += BATCH, depth++) {
            int here = first + done, left = run.count - done;
            for (int end = (int)least(here + ahead, queue->length); fetched < end; fetched++)
                fetch_lines(queue->at[fetched], bytes);
            if (buffered)
                sum_buffered_batch(stack[depth], a, queue->at + here, queue->weight + here, left,
                                   run.n);
            else
                sum_contiguous_batch(stack[depth], queue->at + here, queue->weight + here, left,
                                     run.n);
            for (int number = done / BATCH; left <= BATCH ? depth > 0 : number & 1; number >>= 1) {
                depth--;
                add_span(stack[depth], stack[depth + 1], run.n);
            }
        }
        store_span(stack[0], run.last ? alpha : 1, run.last && a->store.accumulate, run.out,
                   run.last ? a->out.inner : a->partials.inner, run.n,
                   run.last ? a->out.dtype : a->partials.dtype);
    }
}

/* One item, one run, one span. */
INLINE void sum_wide_rows(const SumArgs *a, Thread self, Queue *queue, Acc alpha) {
    i64 units = count_units(a);
    FOR_EACH (item, count_sum_items(a, a->outer)) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.unit < units && find_run(a, it.unit, &run)) {
            i64 column = it.column * SPAN;
            int n = (int)least(a->inner - column, SPAN);
            u64 out = output_of(a, &run, it.outer, it.mid, column);
            if (run.count > 0) {
                enqueue(queue, a, &run, it.outer, it.mid, column, n);
                queue->at[queue->length++] = out;
            } else {
                store_empty_span(a->store.accumulate, out, a->out.inner, n, a->out.dtype);
            }
        }
        if (is_full(queue) || IS_LAST(item)) {
            sum_wide_queue(queue, a, alpha);
            queue->runs = queue->length = 0;
        }
    }
}

/* Narrow rows: one column's terms are gathered, and each run's then lie side by side. */

INLINE void store_run(const SumArgs *a, Acc sum, Acc alpha, bool last, u64 at) {
    WITH_DTYPE (known, last ? a->out.dtype : a->partials.dtype) {
        store_element(sum, last ? alpha : 1, last && a->store.accumulate, at, known);
    }
}

INLINE void sum_narrow_queue(const Queue *queue, const SumArgs *a, Acc alpha, i64 outer,
                             i64 column) {
    Acc terms[QUEUE + RUN + OCTET];
    i64 from = outer * a->values.outer + column * a->values.inner;
    i64 to_out = outer * a->out.outer + column * a->out.inner;
    i64 to_partials = outer * a->partials.outer + column * a->partials.inner;
    for (int k = 0; k < queue->length; k++) {
        Acc value = decode(load_bits(queue->at[k] + from, 0, SIZE), DTYPE);
        terms[k] = value * (a->squares ? value : queue->weight[k]);
    }
    for (int k = 0; k < OCTET; k++)
        terms[queue->length + k] = IDENTITY;
    for (int r = 0, first = 0; r < queue->runs; first += queue->run[r++].count) {
        QueuedRun run = queue->run[r];
        u64 out = run.out + (run.last ? to_out : to_partials);
        if (run.count == 0)
            store_empty(a->store.accumulate, out, 0, lanes_for(SINGLE, 1), a->out.dtype);
        else
            store_run(a, run.count == 1 ? terms[first] : sum_terms(terms + first, run.count), alpha,
                      run.last, out);
    }
}

/* One item, one run, a block of outer rows. */
INLINE void sum_narrow_rows(const SumArgs *a, Thread self, Queue *queue, Acc alpha) {
    i64 units = count_units(a);
    FOR_EACH (item, count_sum_items(a, (a->outer + OUTER_BLOCK - 1) / OUTER_BLOCK)) {
        SumItem it = sum_item(a, item);
        i64 outer = it.outer * OUTER_BLOCK;
        Run run;
        if (it.unit < units && find_run(a, it.unit, &run))
            enqueue(queue, a, &run, outer, it.mid, 0, 1);
        bool ends_block = it.unit + 1 == a->units.by && it.mid + 1 == a->mid.by;
        if (!is_full(queue) && !ends_block && !IS_LAST(item))
            continue;
        for (i64 row = 0; row < least(a->outer - outer, OUTER_BLOCK); row++) {
            for (i64 column = 0; column < a->inner; column++)
                sum_narrow_queue(queue, a, alpha, row, column);
        }
        queue->runs = queue->length = 0;
    }
}

/* Single addends that are in order already need no queue. One item, one run. */
INLINE void sum_sorted_scalars(const SumArgs *a, Thread self, Acc alpha) {
    i64 units = count_units(a);
    Acc terms[RUN] = {0};
    FOR_EACH (unit, units) {
        Run run;
        if (!find_run(a, unit, &run))
            continue;
        u64 out = output_of(a, &run, 0, 0, 0);
        if (run.count == 0) {
            store_empty(a->store.accumulate, out, 0, lanes_for(SINGLE, 1), a->out.dtype);
            continue;
        }
        load_span(terms, a->values.at + run.first * SIZE, SIZE, run.count, DTYPE);
        store_run(a, sum_terms(terms, run.count), alpha, run.last, out);
    }
}

KERNEL(sum_spans, SumArgs) {
    if (failed(a->fault))
        return;
    Acc alpha = alpha_of(a->alpha, a->store);
    bool in_order = !a->order && !a->take.buffer && !a->weights.buffer && !a->squares;
    Queue queue;
    queue.runs = queue.length = 0;
    if (a->inner >= SPAN_LEAST)
        sum_wide_rows(a, self, &queue, alpha);
    else if (in_order && a->outer * a->mid.by * a->inner == 1 && a->values.row == SIZE)
        sum_sorted_scalars(a, self, alpha);
    else
        sum_narrow_rows(a, self, &queue, alpha);
}
