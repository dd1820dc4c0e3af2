/* The unordered sum, by atomics. Keys outside 0..rows-1 are skipped, and with BOUNDS_ERROR
 * noted as bad. */

/* The keys and weighted values of BATCH entries, `apart` from each other. Those from `end` on get
 * a negative key. */
INLINE void load_addends(const ScatterArgs *a, i64 first, i64 apart, i64 end, i64 outer, i64 mid,
                         i64 column, i64 *key, State *x) {
    i64 row[BATCH];
    u64 at[BATCH];
    Acc weight[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        key[k] = row[k] = least(first + k * apart, end - 1);
        at[k] = address_of(a->r.weights, 0, row[k], mid, 0);
        weight[k] = 1;
    }
    look_up(a->keys, key);
    if (a->r.weights.buffer)
        load_batch(weight, at, a->r.weights.dtype);
    if (a->r.take.buffer) {
        look_up(a->r.take, row);
        UNROLL
        for (int k = 0; k < BATCH; k++)
            row[k] = outside(key[k], a->rows) ? 0 : row[k];
    }
    u64 values = address_of(a->r.values, outer, 0, mid, column);
    UNROLL
    for (int k = 0; k < BATCH; k++)
        x[k] = decode(load_once(AT(Element, values + row[k] * a->r.values.row)), DTYPE);
    u32 bad = 0;
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        x[k] = addend_of(x[k], weight[k], true);
        bad |= (u32)outside(key[k], a->rows) << k;
        if (first + k * apart >= end || outside(key[k], a->rows))
            key[k] = -1;
    }
    if (bad && a->bounds == BOUNDS_ERROR)
        note_bad(a->fault, least(first + lowest_bit(bad) * apart, end - 1));
}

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
