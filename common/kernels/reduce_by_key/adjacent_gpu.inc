/* The ordered sum of addends that lie in neighbouring rows, in order and with no weights: partial
 * sums, addends that came through the sort, and squares. */

#define ADJACENT_BATCH 16

INLINE State sum_adjacent_batch(const SumArgs *a, u64 at, int count) {
    State x[ADJACENT_BATCH];
    UNROLL
    for (int k = 0; k < ADJACENT_BATCH; k++)
        x[k] = decode(k < count ? load_bits(at + k * a->r.values.row, 0, SIZE) : 0, DTYPE);
    UNROLL
    for (int k = 0; k < ADJACENT_BATCH; k++)
        x[k] = k >= count ? IDENTITY : a->r.squares ? x[k] * x[k] : x[k];
    return tree_of(x, ADJACENT_BATCH);
}

/* One item, one run, one column. */
KERNEL(sum_adjacent, SumArgs) {
    if (failed(a->fault))
        return;
    Lanes one = lanes_for(SINGLE, 1);
    i64 runs = count_runs(&a->segments, &a->level);
    FOR_EACH (item, count_sum_items(a, a->r.extents.outer)) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.place >= runs || !find_run(&a->segments, &a->level, it.place, &run))
            continue;
        u64 at = address_of(a->r.values, it.outer, run.first, it.mid, it.column);
        State x[MAX_LANES] = {0}, waiting[2][MAX_LANES] = {{0}};
        for (int done = 0; done < run.count; done += ADJACENT_BATCH) {
            /* A whole batch is compiled apart, with no conditions on its loads. */
            x[0] = done + ADJACENT_BATCH <= run.count ? sum_adjacent_batch(a, at, ADJACENT_BATCH)
                                                      : sum_adjacent_batch(a, at, run.count - done);
            at += ADJACENT_BATCH * a->r.values.row;
            climb(x, waiting, 2, done / ADJACENT_BATCH, one);
        }
        store_column(a, &run, x, it.outer, it.mid, it.column, SINGLE);
    }
}
