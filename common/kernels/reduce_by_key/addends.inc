/* Finding a thread's run, and its addends. */

typedef struct {
    i64 outer, place, mid, column; /* its place among the runs */
} SumItem;

INLINE i64 count_sum_items(const SumArgs *a, i64 outer_items) {
    return ((outer_items - 1) * a->level.most_runs.by + count_runs(&a->segments, &a->level)) *
           a->mid.by * a->columns.by;
}

INLINE SumItem sum_item(const SumArgs *a, i64 item) {
    SumItem it;
    it.column = split_rare(&item, a->columns);
    it.mid = split_rare(&item, a->mid);
    it.place = a->r.extents.outer > 1 ? split(&item, a->level.most_runs) : item;
    it.outer = a->r.extents.outer > 1 ? item : 0;
    return it;
}

/* The addresses and weights of the run's addends `done` to `done + BATCH - 1`. Those past its end
 * repeat the last. `values` and `weights` are the item's addresses in row 0. */
INLINE void find_addends(const SumArgs *a, const Run *run, int done, bool spread, u64 values,
                         u64 weights, u64 *at, Acc *weight) {
    i64 entry[BATCH];
    u64 weight_at[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        entry[k] = run->first + (done + k < run->count ? done + k : run->count - 1);
        at[k] = values;
        weight_at[k] = weights;
        if (spread) {
            i64 rest = entry[k] - run->start * a->segments.spread;
            i64 inner = split_rare(&rest, a->spread.inner);
            i64 mid = split_rare(&rest, a->spread.mid);
            i64 outer = rest < run->entries ? 0 : rest / run->entries;
            entry[k] = run->start + rest - outer * run->entries;
            at[k] += outer * a->spread.values_outer + mid * a->spread.values_mid +
                     inner * a->spread.values_inner;
            weight_at[k] += mid * a->spread.weights_mid + inner * a->spread.weights_inner;
        }
    }
    if (a->segments.order.buffer) {
        UNROLL
        for (int k = 0; k < BATCH; k++)
            entry[k] = words_of(a->segments.order)[entry[k]];
    }
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        weight_at[k] += entry[k] * a->r.weights.row;
        weight[k] = 1;
    }
    look_up(a->r.take, entry);
    if (a->r.weights.buffer)
        load_batch(weight, weight_at, a->r.weights.dtype);
    UNROLL
    for (int k = 0; k < BATCH; k++)
        at[k] += entry[k] * a->r.values.row;
}
