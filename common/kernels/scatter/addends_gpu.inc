/* Addends in input order. Keys outside 0..rows-1 are skipped, and with BOUNDS_ERROR noted as bad.
 */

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
