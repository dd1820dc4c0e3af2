/* Runs of narrow rows on a CPU. */

INLINE void store_run(const SumArgs *a, State sum, Acc alpha, QueuedRun run, u64 at) {
    store_element(run.divisor > 1 ? mean_of(sum, run.divisor) : sum, run.last ? alpha : 1,
                  run.last && a->r.store.accumulate, at,
                  run.last ? a->r.out.dtype : a->level.partials.dtype);
}

/* Of up to WHOLE_SEGMENT terms. It may read up to the end of their last run. */
OUTLINED State tree_of_runs(const State *x, int count) {
    State runs[OCTET];
    for (int k = 0; k < OCTET; k++)
        runs[k] = IDENTITY;
    for (int done = 0; done < count; done += RUN)
        runs[done / RUN] = tree_of_terms(x + done, (int)least(count - done, RUN));
    return tree_of_octet(runs);
}

/* Each run's terms of one column lie side by side. */
OUTLINED void sum_queued_terms(const Queue *queue, Acc *terms, const SumArgs *RESTRICT a, Acc alpha,
                               i64 outer, i64 column) {
    i64 to_out = outer * a->r.out.outer + column * a->r.out.inner;
    i64 to_partials = outer * a->level.partials.outer + column * a->level.partials.inner;
    FOR_SPAN (k, RUN) {
        terms[queue->length + k] = IDENTITY;
    }
    for (int r = 0, first = 0; r < queue->runs; first += queue->run[r++].count) {
        QueuedRun run = queue->run[r];
        u64 out = run.out + (run.last ? to_out : to_partials);
        if (run.count == 0)
            store_empty(a->r.store.accumulate, out, 0, lanes_for(SINGLE, 1), a->r.out.dtype);
        else
            store_run(a,
                      run.count <= OCTET ? tree_of_terms(terms + first, run.count)
                                         : tree_of_runs(terms + first, run.count),
                      alpha, run, out);
    }
}

INLINE void sum_queued_column(const Queue *queue, const SumArgs *a, Acc alpha, i64 outer,
                              i64 column) {
    Acc terms[QUEUE + 2 * RUN];
    i64 from = outer * a->r.values.outer + column * a->r.values.inner;
    for (int k = 0; k < queue->length; k++) {
        Acc value = decode(load_bits(queue->at[k] + from, 0, SIZE), DTYPE);
        terms[k] = addend_of(value, a->r.squares ? value : queue->weight[k], true);
    }
    sum_queued_terms(queue, terms, a, alpha, outer, column);
}

/* Whole segments of one scalar, which are most of a sparse sketch. This stores them in `rows` outer
 * rows, and leaves the other runs in the queue. */
INLINE void store_singles(Queue *queue, const SumArgs *a, Acc alpha, i64 rows) {
    u64 at[QUEUE_RUNS], out[QUEUE_RUNS];
    Acc weight[QUEUE_RUNS];
    int singles = 0, runs = 0, length = 0;
    for (int r = 0, first = 0; r < queue->runs; r++) {
        QueuedRun run = queue->run[r];
        if (run.count == 1 && run.last) {
            at[singles] = queue->at[first], weight[singles] = queue->weight[first++];
            out[singles++] = run.out;
            continue;
        }
        queue->run[runs++] = run;
        for (int k = 0; k < run.count; k++, first++, length++)
            queue->at[length] = queue->at[first], queue->weight[length] = queue->weight[first];
    }
    queue->runs = runs, queue->length = length;
    for (i64 row = 0; row < rows; row++) {
        i64 from = row * a->r.values.outer, to = row * a->r.out.outer;
        for (int k = 0; k < singles; k++) {
            State x = addend_of(decode(load_bits(at[k] + from, 0, SIZE), DTYPE), weight[k], true);
            store_bits(out[k] + to, 0, SIZE, written_bits(x, alpha, true));
        }
    }
}

INLINE void sum_narrow_queue(Queue *queue, const SumArgs *a, Acc alpha, i64 outer) {
    i64 width = a->r.extents.inner;
    if (has_scalars(a)) {
        sum_queued_terms(queue, queue->weight, a, alpha, 0, 0);
    } else if (!are_quads(&a->r)) {
        for (i64 column = 0; column < width; column++)
            sum_queued_column(queue, a, alpha, outer, column);
    } else if (width == QUAD) {
        sum_queued_quads(queue, a, alpha, outer, QUAD);
    } else {
        sum_queued_quads(queue, a, alpha, outer, width == 3 ? 3 : 2);
    }
}

/* One item, one run, a block of outer rows. */
OUTLINED void sum_narrow_rows(const SumArgs *RESTRICT a, Thread self, Queue *queue, Acc alpha) {
    RunItems items = run_items(a, self, (a->r.extents.outer + OUTER_BLOCK - 1) / OUTER_BLOCK);
    FOR_EACH (item, items.count) {
        SumItem it = {0, 0, 0, 0};
        Run run;
        if (is_segment(&items, item))
            item = enqueue_segments(queue, a, &items, item, item_end, 1);
        else if (find_item(a, &items, item, &it, &run))
            enqueue(queue, a, &run, it.outer * OUTER_BLOCK, it.mid, 0, 1);
        i64 outer = it.outer * OUTER_BLOCK;
        bool ends_block = it.place + 1 == a->level.most_runs.by && it.mid + 1 == a->mid.by;
        if (!is_full(queue) && !ends_block && !IS_LAST(item))
            continue;
        end_stretch(queue, a);
        i64 rows = least(a->r.extents.outer - outer, OUTER_BLOCK);
        if (rows > 1 && a->r.extents.inner == 1 && IS_OWN(a->r.out.dtype) && !a->r.squares &&
            !a->r.store.accumulate)
            store_singles(queue, a, alpha, rows);
        for (i64 row = 0; row < rows; row++)
            sum_narrow_queue(queue, a, alpha, row);
        queue->runs = queue->length = 0;
    }
}

/* Single addends that are in order already need no queue. One item, one run. */
OUTLINED void sum_sorted_scalars(const SumArgs *RESTRICT a, Thread self, Acc alpha) {
    RunItems items = run_items(a, self, 1);
    Acc terms[RUN] = {0};
    FOR_EACH (place, items.count) {
        SumItem it;
        Run run;
        if (!find_item(a, &items, place, &it, &run))
            continue;
        u64 out = output_of(a, &run, 0, 0, 0);
        if (run.count == 0) {
            store_empty(a->r.store.accumulate, out, 0, lanes_for(SINGLE, 1), a->r.out.dtype);
            continue;
        }
        u64 from = a->r.values.at + run.first * SIZE;
        fetch_line(from + QUEUE_AHEAD);
        State x;
        if (a->level.number > 0 || run.first + RUN > a->segments.n || a->segments.are_equal) {
            load_span(terms, from, SIZE, run.count, DTYPE);
            x = tree_of_terms(terms, run.count);
        } else if (run.count <= 2 * OCTET) { /* loops of a fixed length end as predicted */
            State few[2 * OCTET];
            load_span(few, from, SIZE, 2 * OCTET, DTYPE);
            x = tree_of_few(few, run.count);
        } else {
            State many[RUN];
            UNROLL
            for (int line = 1; line < RUN * SIZE / CACHE_LINE; line++)
                fetch_line(from + QUEUE_AHEAD + line * CACHE_LINE);
            load_span(many, from, SIZE, RUN, DTYPE);
            x = tree_of_terms(many, run.count);
        }
        store_run(a, x, alpha, queued_run(a, &run, out, 1), out);
    }
}
