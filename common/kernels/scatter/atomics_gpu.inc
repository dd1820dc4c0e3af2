/* The unordered sum, by atomics. */

/* One item, one column of BATCH entries that lie far apart. It only accumulates. */
KERNEL(scatter_global, ScatterArgs) {
    i64 items = failed(a->fault) ? 0 : a->r.extents.outer * a->batches.by * a->mid.by * a->inner.by;
    Acc alpha = alpha_of(&a->r.store);
    FOR_EACH (item, items) {
        i64 outer = item;
        i64 column = split_rare(&outer, a->inner);
        i64 mid = split_rare(&outer, a->mid);
        i64 first = split(&outer, a->batches);
        i64 key[BATCH];
        State x[BATCH];
        load_addends(a, first, a->batches.by, a->n, outer, mid, column, key, x);
        u64 out = address_of(a->r.out, outer, 0, mid, column);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (key[k] >= 0)
                store_atomically(AT(Acc, out + key[k] * a->r.out.row), x[k], alpha);
        }
    }
}

/* One work-group, one chunk of entries of one outer row, summed in a local copy of that row's
 * output. A small table has a copy for each of several threads, so that they seldom collide. With
 * several chunks it only accumulates. */
KERNEL(scatter_local, ScatterArgs) {
    LOCAL State *table = (LOCAL State *)self.shared;
    int width = (int)(a->mid.by * a->inner.by), cells = (int)a->rows * width;
    i64 outer = self.group;
    i64 begin = split_rare(&outer, a->chunks) * a->chunk;
    i64 end = least(begin + a->chunk, a->n);
    bool stopped = failed(a->fault);
    for (int i = self.local_id; i < cells * a->copies; i += GROUP)
        table[i] = EMPTY_CELL;
    group_barrier();

    int entries = GROUP / width; /* in one step of the work-group */
    i64 mid = self.local_id % width;
    i64 column = split_rare(&mid, a->inner);
    int own = self.local_id % width * a->copies + (self.local_id / width & (a->copies - 1));
    if (!stopped && self.local_id < entries * width) {
        for (i64 first = begin + self.local_id / width; first < end; first += entries * BATCH) {
            i64 key[BATCH];
            State x[BATCH];
            load_addends(a, first, entries, end, outer, mid, column, key, x);
            UNROLL
            for (int k = 0; k < BATCH; k++) {
                if (key[k] >= 0)
                    COMBINE_INTO(local)(table + (int)key[k] * width * a->copies + own, x[k]);
            }
        }
    }
    group_barrier();

    Acc alpha = alpha_of(&a->r.store);
    for (int cell = self.local_id; cell < cells && !stopped; cell += GROUP) {
        State sum = table[cell * a->copies];
        for (int copy = 1; copy < a->copies; copy++)
            sum = combine(sum,
                          table[cell * a->copies + ((copy + self.local_id) % (a->copies - 1) + 1)]);
        i64 row = cell;
        i64 cell_column = split_rare(&row, a->inner);
        i64 cell_mid = split_rare(&row, a->mid);
        store_cell(AT(Acc, address_of(a->r.out, outer, row, cell_mid, cell_column)), sum, alpha,
                   a->r.store.accumulate);
    }
}
