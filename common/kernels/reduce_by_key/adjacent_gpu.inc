/* The ordered sum of addends that lie in neighbouring rows, in order and with no weights: partial
 * sums, and squares. */

#define ADJACENT_BATCH 16 /* single elements in flight; or half as many packs */

INLINE void sum_adjacent_batch(State *x, const SumArgs *a, u64 at, int count, Lanes lanes) {
    const int depth = lanes.packed ? ADJACENT_BATCH / 2 : ADJACENT_BATCH;
    Raw raw[ADJACENT_BATCH];
    UNROLL
    for (int k = 0; k < depth; k++)
        raw[k] = k < count ? load_raw(at + k * a->r.values.row, 0, lanes, SIZE) : no_bits();
    FOR_LANES (l, lanes) {
        State term[ADJACENT_BATCH];
        UNROLL
        for (int k = 0; k < depth; k++) {
            Acc value = decode(lane_of(&raw[k], lanes, SIZE, l), DTYPE);
            term[k] = k >= count ? IDENTITY : !lanes.packed && a->r.squares ? value * value : value;
        }
        x[l] = tree_of(term, depth);
    }
}

/* One item, one run, one column of lanes. */
INLINE void sum_adjacent_runs(const SumArgs *a, Thread self, Access access) {
    Lanes lanes = lanes_for(access, 1);
    const int depth = lanes.packed ? ADJACENT_BATCH / 2 : ADJACENT_BATCH;
    i64 runs = count_runs(&a->segments, &a->level);
    i64 items = failed(a->fault) ? 0 : count_sum_items(a, a->r.extents.outer);
    FOR_EACH (item, items) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.place >= runs || !find_run(&a->segments, &a->level, it.place, &run))
            continue;
        i64 column = it.column * lanes.count;
        u64 at = address_of(a->r.values, it.outer, run.first, it.mid, column);
        State x[MAX_LANES] = {0}, waiting[3][MAX_LANES] = {{0}};
        for (int done = 0; done < run.count; done += depth) {
            /* A whole batch is compiled apart, with no conditions on its loads. */
            if (done + depth <= run.count)
                sum_adjacent_batch(x, a, at, depth, lanes);
            else
                sum_adjacent_batch(x, a, at, run.count - done, lanes);
            at += depth * a->r.values.row;
            climb(x, waiting, lanes.packed ? 3 : 2, done / depth, lanes);
        }
        if (run.last)
            average(x, &a->r.store, (u32)run.entries, lanes);
        store_column(a, &run, x, it.outer, it.mid, column, access);
    }
}

KERNEL(sum_adjacent, SumArgs) {
    sum_adjacent_runs(a, self, SINGLE);
}

/* Partial sums have an accumulator's dtype. */
KERNEL(sum_partials, SumArgs) {
    if (SIZE >= 4)
        sum_adjacent_runs(a, self, PACKED);
}

/* A level with no runs has none above it. */
INLINE bool is_empty_level(const SumArgs *a) {
    return a->level.number > 0 && count_runs(&a->segments, &a->level) == 0;
}
