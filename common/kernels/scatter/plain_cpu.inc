/* The unordered sum of narrow rows on a CPU: each addend goes straight into its row. One thread,
 * one stretch of entries, and a table of its own or else the output. It checks the keys as it goes.
 */

/* Returns the first entry that is bad, or `end`. The last three arguments are constants. */
INLINE i64 add_entries(const ScatterArgs *a, u64 table, i64 apart, i64 entry, i64 end, int width,
                       bool wide, bool scaled) {
    u64 keys = a->keys.at + entry * a->keys.row, values = a->r.values.at + entry * a->r.values.row;
    Acc alpha = alpha_of(&a->r.store);
    for (; entry < end; entry++, keys += a->keys.row, values += a->r.values.row) {
        i64 key = wide ? *AT(i64, keys) : *AT(i32, keys);
        if (outside(key, a->rows)) {
            key = wrapped(key, a->rows, a->bounds);
            if (outside(key, a->rows) && a->bounds != BOUNDS_SKIP)
                break;
            if (outside(key, a->rows))
                continue;
        }
        Acc weight = 1;
        if (scaled && a->r.take.buffer)
            values = a->r.values.at + integer_at(a->r.take, entry) * a->r.values.row;
        if (scaled && a->r.weights.buffer)
            weight = load_value(a->r.weights.at + entry * a->r.weights.row, a->r.weights.dtype);
        GLOBAL State *row = AT(State, table + key * apart);
        for (int i = 0; i < width; i++) {
            State x = decode(load_bits(values + i * a->r.values.inner, 0, SIZE), DTYPE);
            row[i] = combine(row[i],
                             scaled ? result_of(addend_of(x, weight, true), alpha, false, 0) : x);
        }
    }
    return entry;
}

/* The same for scalars, up to the first octet that has a key out of range. Some
 * processors let no load pass a store whose address is unknown, so an octet's keys are all loaded
 * first. */
INLINE i64 add_octets(const ScatterArgs *a, u64 table, i64 entry, i64 end, bool wide,
                      bool weighted) {
    const int key_size = wide ? 8 : 4;
    u64 keys = a->keys.at, values = a->r.values.at, rows = (u64)a->rows, weights = a->r.weights.at;
    Acc alpha = alpha_of(&a->r.store);
    i64 apart = a->r.values.row;
    for (; entry + OCTET <= end; entry += OCTET) {
        u64 key[OCTET];
        bool is_bad = false;
        fetch_line(keys + entry * key_size + FETCH_BYTES * 4);
        fetch_line(values + entry * apart + FETCH_BYTES * 4);
        UNROLL
        for (int k = 0; k < OCTET; k++) {
            key[k] = (u64)(wide ? AT(i64, keys)[entry + k] : AT(i32, keys)[entry + k]);
            is_bad |= key[k] >= rows;
        }
        if (is_bad)
            break;
        UNROLL
        for (int k = 0; k < OCTET; k++) {
            GLOBAL State *cell = AT(State, table) + key[k];
            State x = decode(load_bits(values + (entry + k) * apart, 0, SIZE), DTYPE);
            if (weighted)
                x = result_of(
                    addend_of(x, decode(load_bits(weights, entry + k, SIZE), DTYPE), true), alpha,
                    false, 0);
            *cell = combine(*cell, x);
        }
    }
    return entry;
}

INLINE i64 add_of_width(const ScatterArgs *a, u64 table, i64 apart, i64 first, i64 end, int width) {
    bool scaled = a->r.take.buffer || a->r.weights.buffer || alpha_of(&a->r.store) != 1;
    bool wide = a->keys.dtype == DTYPE_i64;
    bool is_dense = width == 1 && apart == sizeof(State) && a->keys.row == (wide ? 8 : 4);
    View weights = a->r.weights;
    if (is_dense && !scaled)
        first = wide ? add_octets(a, table, first, end, true, false)
                     : add_octets(a, table, first, end, false, false);
    else if (is_dense && !a->r.take.buffer && weights.buffer && IS_OWN(weights.dtype) &&
             weights.row == SIZE)
        first = add_octets(a, table, first, end, wide, true);
    if (scaled)
        return add_entries(a, table, apart, first, end, width, wide, true);
    return wide ? add_entries(a, table, apart, first, end, width, true, false)
                : add_entries(a, table, apart, first, end, width, false, false);
}

INLINE void add_stretch(const ScatterArgs *a, i64 copy) {
    int width = (int)a->inner.by;
    u64 table = a->r.out.at;
    i64 apart = a->r.out.row, first = copy * a->chunk, end = least(first + a->chunk, a->n);
    if (a->tables.buffer) {
        GLOBAL State *own = AT(State, a->tables.at) + copy * a->rows * width;
        for (i64 i = 0; i < a->rows * width; i++)
            own[i] = EMPTY_CELL;
        table = (uintptr_t)own, apart = width * sizeof(State);
    }
    i64 stop = width == 1 ? add_of_width(a, table, apart, first, end, 1)
                          : add_of_width(a, table, apart, first, end,
                                         width < PLAIN_WIDTH ? width : PLAIN_WIDTH);
    if (stop < end)
        note_bad(a->fault, stop);
}

/* One item, one table; or with no tables, one outer row and head of the output. */
KERNEL(scatter_plainly, ScatterArgs) {
    i64 items = a->tables.buffer ? a->copies : a->r.extents.outer * a->mid.by;
    FOR_EACH (item, failed(a->fault) ? 0 : items) {
        ScatterArgs moved = from_column(a, column_at(a, a->tables.buffer ? 0 : item * a->inner.by));
        add_stretch(&moved, a->tables.buffer ? item : 0);
    }
}

/* One item, the rows of a span in all `copies` tables. Alpha is in their cells already. */
KERNEL(merge_tables, ScatterArgs) {
    i64 width = a->inner.by, height = SPAN / width;
    bool is_flat = width == 1 || a->r.out.row == width * a->r.out.inner;
    FOR_EACH (item, failed(a->fault) ? 0 : (a->rows + height - 1) / height) {
        int rows = (int)least(a->rows - item * height, height), n = rows * (int)width;
        const GLOBAL State *cells = AT(State, a->tables.at) + item * height * width;
        State x[SPAN];
        FOR_SPAN (i, n) {
            x[i] = cells[i];
        }
        for (int copy = 1; copy < a->copies; copy++) {
            cells += a->rows * width;
            FOR_SPAN (i, n) {
                x[i] = combine(x[i], cells[i]);
            }
        }
        for (int row = 0; row < (is_flat ? 1 : rows); row++)
            merge_span(x + row * width, a->r.store.accumulate,
                       a->r.out.at + (item * height + row) * a->r.out.row,
                       width == 1 ? a->r.out.row : a->r.out.inner, is_flat ? n : (int)width,
                       a->r.out.dtype);
    }
}
