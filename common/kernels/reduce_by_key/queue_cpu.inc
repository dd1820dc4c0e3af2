/* A CPU thread first queues the addresses of several runs' addends, so that it can load far ahead
 * of the sums, however short the runs are. */

#define QUEUE 2048 /* addends, and up to one more run */
#define QUEUE_ROOM (QUEUE + WHOLE_SEGMENT)
#define MOST_AHEAD 128 /* rows */
#define QUEUE_RUNS 256
#define QUEUE_AHEAD 8192 /* bytes on their way from memory */

/* Of this thread's items in a FOR_EACH. */
#define IS_LAST(item) ((item) + 1 == item##_end)

typedef struct {
    u64 out;
    int count;
    int n; /* columns */
    bool last;
    u32 divisor; /* of a mean; otherwise at most 1 */
} QueuedRun;

/* Runs at neighbouring positions, whose addresses are yet to be found, all in one loop. */
typedef struct {
    i64 end;             /* the position after them */
    u64 values, weights; /* their addresses in row 0 */
    int count;
} Stretch;

typedef struct {
    int runs, length;
    Stretch last;
    QueuedRun run[QUEUE_RUNS];
    u64 at[QUEUE_ROOM + MOST_AHEAD];
    Acc weight[QUEUE_ROOM + RUN]; /* all 1 where there are no weights; or scalars' own addends */
} Queue;

/* The queue holds such addends themselves, and not their addresses. */
INLINE bool has_scalars(const SumArgs *a) {
    return a->r.extents.outer * a->r.extents.inner == 1;
}

INLINE void start_queue(Queue *queue, const SumArgs *a) {
    Stretch none = {-1, 0, 0, 0};
    queue->runs = queue->length = 0;
    queue->last = none;
    /* A short call would spend most of its time here. */
    i64 items = a->r.extents.outer * a->mid.by * a->columns.by;
    i64 most = least(a->segments.n * a->segments.spread, QUEUE_ROOM) * least(items, QUEUE_ROOM);
    int weights = has_scalars(a) ? 0 : (int)least(most, QUEUE_ROOM);
    FOR_SPAN (i, weights) {
        queue->weight[i] = 1;
    }
}

INLINE bool is_full(const Queue *queue) {
    return queue->length >= QUEUE || queue->runs == QUEUE_RUNS;
}

/* Where the items are just the first level's runs, each thread takes its share of the long ones,
 * and then of the others, since the two may differ much in cost. */
typedef struct {
    i64 count, runs;
    i64 long_runs, first_long, long_share, first_other, first_item;
    bool are_shared;
} RunItems;

INLINE RunItems run_items(const SumArgs *a, Thread self, i64 outer_items) {
    RunItems items = {count_sum_items(a, outer_items),
                      count_runs(&a->segments, &a->level),
                      count_long_runs(&a->segments, &a->level),
                      0,
                      0,
                      0,
                      0,
                      a->r.extents.outer * a->mid.by * a->columns.by == 1 && a->level.number == 0 &&
                          !a->segments.are_equal};
    if (items.are_shared) {
        i64 other_share = (items.runs - items.long_runs + self.count - 1) / self.count;
        items.long_share = (items.long_runs + self.count - 1) / self.count;
        items.count = (items.long_share + other_share) * self.count;
        items.first_item = (items.long_share + other_share) * self.id;
        items.first_long = items.long_share * self.id;
        items.first_other = other_share * self.id;
    }
    return items;
}

INLINE bool is_segment(const RunItems *items, i64 item) {
    return items->are_shared && item - items->first_item >= items->long_share;
}

/* Its number among the level's segments, or with a lookup among the rows. */
INLINE i64 number_of_item(const RunItems *items, i64 item) {
    return items->first_other + item - items->first_item - items->long_share;
}

/* False for one that is cut into runs. */
INLINE bool find_segment(const SumArgs *a, i64 number, Run *run) {
    const Segments *s = &a->segments;
    i64 segment = a->level.lookup.buffer ? (i64)words_of(a->level.lookup)[number] - 1 : number;
    run->target = a->level.lookup.buffer ? number : entry_or_self(s->keys, number);
    run->first = segment < 0 ? 0 : words_of(s->offsets)[segment];
    run->entries = segment < 0 ? 0 : words_of(s->offsets)[segment + 1] - run->first;
    run->count = (int)run->entries, run->last = true;
    return run->entries <= (a->tiling.positions ? a->tiling.positions : RUN);
}

/* sum_item and find_run, with a short way for those segments. */
INLINE bool find_item(const SumArgs *a, const RunItems *items, i64 item, SumItem *it, Run *run) {
    it->outer = it->mid = it->column = 0;
    if (is_segment(items, item)) {
        it->place = items->long_runs + number_of_item(items, item);
        return it->place < items->runs && find_segment(a, number_of_item(items, item), run);
    }
    it->place = items->first_long + item - items->first_item;
    if (!items->are_shared)
        *it = sum_item(a, item);
    return it->place < (items->are_shared ? items->long_runs : items->runs) &&
           find_run(&a->segments, &a->level, it->place, run) &&
           (!a->tiling.positions || run->entries > a->tiling.positions);
}

INLINE u64 output_of(const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column) {
    return run->last ? address_of(a->r.out, outer, run->target, mid, column)
                     : address_of(a->level.partials, outer, run->target, mid, column);
}

INLINE QueuedRun queued_run(const SumArgs *a, const Run *run, u64 out, int n) {
    QueuedRun queued = {out, run->count, n, run->last,
                        run->last && a->r.store.averages ? (u32)run->entries : 0};
    return queued;
}

/* The bytes of each integer, if a stretch's rows are one contiguous list of them; otherwise 0. */
INLINE int list_rows(const SumArgs *a, i64 first, u64 *numbers) {
    View take = a->r.take;
    int size = take.dtype == DTYPE_i64 ? 8 : 4;
    if (a->segments.order.buffer) {
        *numbers = a->segments.order.at + first * sizeof(u32);
        return take.buffer ? 0 : 4;
    }
    *numbers = take.at + first * size;
    return take.buffer && take.row == size ? size : 0;
}

INLINE i64 number_at(u64 numbers, int k, int size) {
    return size == 8 ? AT(i64, numbers)[k] : (i64)AT(u32, numbers)[k];
}

/* In one loop, so that the lists stream in while the gathers wait. The last two are constants. */
INLINE void gather_addends(Acc *x, u64 values, i64 apart, u64 numbers, u64 weights, int count,
                           int size, bool is_weighted) {
    int done = 0;
    for (; done + OCTET <= count; done += OCTET) {
        fetch_line(numbers + done * size + FETCH_BYTES * 4);
        if (is_weighted)
            fetch_line(weights + done * SIZE + FETCH_BYTES * 4);
        UNROLL
        for (int k = done; k < done + OCTET; k++) {
            x[k] = decode(load_bits(values + number_at(numbers, k, size) * apart, 0, SIZE), DTYPE);
            if (is_weighted)
                x[k] = addend_of(x[k], decode(load_bits(weights, k, SIZE), DTYPE), true);
        }
    }
    NO_UNROLL
    for (; done < count; done++) {
        x[done] =
            decode(load_bits(values + number_at(numbers, done, size) * apart, 0, SIZE), DTYPE);
        if (is_weighted)
            x[done] = addend_of(x[done], decode(load_bits(weights, done, SIZE), DTYPE), true);
    }
}

/* The quick ways for scalars. False, with nothing done, if there is none. */
INLINE bool gather_stretch(Acc *x, const SumArgs *a, Stretch last) {
    i64 first = last.end - last.count, apart = a->r.values.row;
    u64 numbers = 0, weights = last.weights + first * SIZE;
    int size = a->r.squares ? 0 : list_rows(a, first, &numbers);
    bool is_weighted = a->r.weights.buffer;
    if (!size || (is_weighted && (a->segments.order.buffer || a->r.weights.row != SIZE ||
                                  !IS_OWN(a->r.weights.dtype))))
        return false;
    if (size == 8 && is_weighted)
        gather_addends(x, last.values, apart, numbers, weights, last.count, 8, true);
    else if (size == 8)
        gather_addends(x, last.values, apart, numbers, weights, last.count, 8, false);
    else if (is_weighted)
        gather_addends(x, last.values, apart, numbers, weights, last.count, 4, true);
    else
        gather_addends(x, last.values, apart, numbers, weights, last.count, 4, false);
    return true;
}

INLINE void list_addresses(u64 *at, const SumArgs *a, Stretch last) {
    i64 first = last.end - last.count;
    u64 numbers, apart = (u64)a->r.values.row;
    int size = list_rows(a, first, &numbers);
    if (size == 4 && apart >> 32 == 0) {
        FOR_SPAN (k, last.count) {
            at[k] = last.values + (u64)AT(u32, numbers)[k] * (u32)apart;
        }
    } else if (size == 8) {
        FOR_SPAN (k, last.count) {
            at[k] = last.values + AT(u64, numbers)[k] * apart;
        }
    } else {
        const GLOBAL u32 *order = AT(u32, numbers);
        for (int k = 0; k < last.count; k++) {
            i64 entry = a->segments.order.buffer ? order[k] : first + k;
            at[k] = last.values + entry_or_self(a->r.take, entry) * apart;
        }
    }
}

/* Finds the addends of the last stretch. The queue is then ready to be summed. */
OUTLINED void end_stretch(Queue *RESTRICT queue, const SumArgs *RESTRICT a) {
    Stretch last = queue->last;
    u64 *at = queue->at + queue->length - last.count;
    Acc *weight = queue->weight + queue->length - last.count;
    queue->last.count = 0;
    if (last.count == 0 || (has_scalars(a) && gather_stretch(weight, a, last)))
        return;
    list_addresses(at, a, last);
    View weights = a->r.weights;
    i64 first = last.end - last.count;
    if (weights.buffer && !a->segments.order.buffer)
        load_any_span(weight, last.weights + first * weights.row, weights.row, last.count,
                      weights.dtype);
    for (int k = 0; weights.buffer && a->segments.order.buffer && k < last.count; k++)
        weight[k] = load_value(last.weights + words_of(a->segments.order)[first + k] * weights.row,
                               weights.dtype);
    for (int k = 0; has_scalars(a) && k < last.count; k++) {
        Acc value = decode(load_bits(at[k], 0, SIZE), DTYPE);
        weight[k] = addend_of(value, a->r.squares ? value : weights.buffer ? weight[k] : 1, true);
    }
}

INLINE void enqueue(Queue *queue, const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column,
                    int n) {
    u64 values = address_of(a->r.values, outer, 0, mid, column);
    u64 weights = a->r.weights.at + mid * a->r.weights.mid;
    Stretch *last = &queue->last;
    if (run->count > 0 &&
        (run->first != last->end || values != last->values || weights != last->weights)) {
        end_stretch(queue, a);
        last->end = run->first, last->values = values, last->weights = weights;
    }
    last->end += run->count, last->count += run->count;
    queue->run[queue->runs++] = queued_run(a, run, output_of(a, run, outer, mid, column), n);
    queue->length += run->count;
}

/* Takes the items from one that is a segment on, up to `end` or until the queue is full, and
 * returns the last of them. Its state stays in registers, which matters where segments are short.
 */
OUTLINED i64 enqueue_segments(Queue *RESTRICT queue, const SumArgs *RESTRICT a,
                              const RunItems *RESTRICT items, i64 item, i64 end, int n) {
    i64 first = number_of_item(items, item), number = first, position = -1;
    i64 stop = least(first + end - item, items->runs - items->long_runs);
    int runs = queue->runs, length = queue->length, listed = length;
    Stretch last = {0, a->r.values.at, a->r.weights.at, 0};
    end_stretch(queue, a);
    for (; number < stop && runs < QUEUE_RUNS && length < QUEUE; number++) {
        Run run;
        if (!find_segment(a, number, &run))
            continue;
        if (run.count > 0 && run.first != position && length > listed)
            break;
        position = run.count > 0 ? run.first + run.count : position;
        queue->run[runs++] = queued_run(a, &run, a->r.out.at + run.target * a->r.out.row, n);
        length += run.count;
    }
    last.end = position, last.count = length - listed;
    queue->runs = runs, queue->length = length, queue->last = last;
    return number < stop ? item + number - first - 1 : end - 1;
}

/* A run that is not its segment's last is stored as it is. */
INLINE void store_queued(const SumArgs *a, QueuedRun run, State *x, Acc alpha, i64 outer) {
    if (run.divisor > 1) {
        FOR_SPAN (i, run.n) {
            x[i] = mean_of(x[i], run.divisor);
        }
    }
    const View *to = run.last ? &a->r.out : &a->level.partials;
    store_span(x, run.last ? alpha : 1, run.last && a->r.store.accumulate,
               run.out + outer * to->outer, to->inner, run.n, to->dtype);
}
