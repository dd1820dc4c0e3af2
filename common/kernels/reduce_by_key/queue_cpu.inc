/* A CPU thread first queues the addresses of several runs' addends, so that it can load far ahead
 * of the sums, however short the runs are. */

#define QUEUE 1024 /* addends, and up to one more run */
#define QUEUE_RUNS 256
#define QUEUE_AHEAD 8192 /* bytes on their way from memory */
#define NO_ITEM 0x7fffffffffffffffL

/* Of this thread's items in a FOR_EACH. */
#define IS_LAST(item) ((item) + 1 == item##_end)

typedef struct {
    u64 out;
    int count;
    int n; /* columns */
    bool last;
    u32 divisor; /* of a mean; otherwise at most 1 */
} QueuedRun;

typedef struct {
    int runs, length;
    QueuedRun run[QUEUE_RUNS];
    u64 at[QUEUE + RUN + OCTET];
    Acc weight[QUEUE + RUN + 1]; /* all 1 where there are no weights */
} Queue;

INLINE void start_queue(Queue *queue) {
    queue->runs = queue->length = 0;
    FOR_SPAN (i, QUEUE + RUN + 1) {
        queue->weight[i] = 1;
    }
}

INLINE bool is_full(const Queue *queue) {
    return queue->length >= QUEUE || queue->runs == QUEUE_RUNS;
}

/* A level's runs, and the item from which each is simply the next listed segment. */
typedef struct {
    i64 runs, first_segment;
} RunItems;

INLINE RunItems run_items(const SumArgs *a) {
    bool are_segments = a->r.extents.outer * a->mid.by * a->columns.by == 1 &&
                        a->level.number == 0 && !a->segments.are_equal && !a->level.lookup.buffer;
    RunItems items = {count_runs(&a->segments, &a->level),
                      are_segments ? count_long_runs(&a->segments, &a->level) : NO_ITEM};
    return items;
}

/* sum_item and find_run, with a short way for those segments. */
INLINE bool find_item(const SumArgs *a, RunItems items, i64 item, SumItem *it, Run *run) {
    if (item < items.first_segment) {
        *it = sum_item(a, item);
        return it->place < items.runs && find_run(&a->segments, &a->level, it->place, run);
    }
    i64 segment = item - items.first_segment;
    const GLOBAL u32 *offsets = words_of(a->segments.offsets) + segment;
    it->outer = it->mid = it->column = 0, it->place = item;
    run->first = offsets[0], run->entries = offsets[1] - offsets[0];
    run->count = (int)run->entries, run->last = true;
    run->target = entry_or_self(a->segments.keys, segment);
    return run->count <= RUN;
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

INLINE void enqueue(Queue *queue, const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column,
                    int n) {
    QueuedRun queued = queued_run(a, run, output_of(a, run, outer, mid, column), n);
    u64 values = address_of(a->r.values, outer, 0, mid, column);
    u64 weights = a->r.weights.at + mid * a->r.weights.mid;
    u64 *at = queue->at + queue->length;
    Acc *weight = queue->weight + queue->length;
    const GLOBAL u32 *order = AT(u32, a->segments.order.at + run->first * sizeof(u32));
    u64 apart = (u64)a->r.values.row;
    if (a->segments.order.buffer && !a->r.take.buffer && apart >> 32 == 0 &&
        run->first + run->count + OCTET <= a->segments.n) {
        /* Whole octets, whose surplus the next run overwrites. */
        for (int done = 0; done < run->count; done += OCTET) {
            FOR_SPAN (k, OCTET) {
                at[done + k] = values + (u64)order[done + k] * (u32)apart;
            }
        }
    } else {
        for (int k = 0; k < run->count; k++) {
            i64 entry = a->segments.order.buffer ? order[k] : run->first + k;
            at[k] = values + entry_or_self(a->r.take, entry) * apart;
        }
    }
    for (int k = 0; a->r.weights.buffer && k < run->count; k++) {
        i64 entry = a->segments.order.buffer ? order[k] : run->first + k;
        weight[k] = load_value(weights + entry * a->r.weights.row, a->r.weights.dtype);
    }
    queue->run[queue->runs++] = queued;
    queue->length += run->count;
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
