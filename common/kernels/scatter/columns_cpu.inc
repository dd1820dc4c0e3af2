/* For the CPU's reductions that read their entries in input order, a block of one column at a time.
 */

typedef struct {
    i64 outer, mid, inner;
} Column;

INLINE i64 count_columns(const ScatterArgs *s) {
    return s->r.extents.outer * s->mid.by * s->inner.by;
}

INLINE Column column_at(const ScatterArgs *s, i64 number) {
    Column column;
    column.inner = split_rare(&number, s->inner);
    column.mid = split_rare(&number, s->mid);
    column.outer = number;
    return column;
}

INLINE u64 address_in(View v, Column column, i64 row) {
    return address_of(v, column.outer, row, column.mid, column.inner);
}

/* The arguments with their operands moved on to that column. */
INLINE ScatterArgs from_column(const ScatterArgs *s, Column column) {
    ScatterArgs moved = *s;
    moved.r.values.at = address_in(s->r.values, column, 0);
    moved.r.out.at = address_in(s->r.out, column, 0);
    moved.r.weights.at += column.mid * s->r.weights.mid;
    return moved;
}

INLINE Keys keys_of(const ScatterArgs *s) {
    Keys keys = {s->keys, s->rows, s->bounds};
    return keys;
}

INLINE u64 row_at(const ScatterArgs *s, i64 entry) {
    return s->r.values.at + entry_or_self(s->r.take, entry) * s->r.values.row;
}

INLINE Acc weight_at(const ScatterArgs *s, i64 entry) {
    View weights = s->r.weights;
    return weights.buffer ? load_value(weights.at + entry * weights.row, weights.dtype) : 1;
}

/* For each octet of a loop: starts loading the entries of a later block. */
INLINE void fetch_entries(const ScatterArgs *s, i64 entry) {
    fetch_keys(keys_of(s), entry);
    fetch_line(s->r.values.at + (entry + 2 * BLOCK_KEYS) * s->r.values.row);
}

/* The first column's addends, from entry `first` on. Those that are skipped may have no row to
 * take. */
OUTLINED void load_addends(State *RESTRICT x, const ScatterArgs *s, const KeyBlock *block,
                           i64 first) {
    View weights = s->r.weights;
    if (s->r.take.buffer) {
        for (int i = 0; i < block->count; i++)
            x[i] = block->key[i] < s->rows ? decode(load_bits(row_at(s, first + i), 0, SIZE), DTYPE)
                                           : 0;
    } else {
        load_span(x, row_at(s, first), s->r.values.row, block->count, DTYPE);
    }
    if (!weights.buffer)
        return;
    Acc weight[BLOCK_KEYS];
    load_span(weight, weights.at + first * weights.row, weights.row, block->count, weights.dtype);
    FOR_SPAN (i, block->count) {
        x[i] = addend_of(x[i], weight[i], true);
    }
}
