/* The seeded sketch's buckets and signs. samesum/sketch.h states the hash, which never changes. */

#define GOLDEN 0x9E3779B97F4A7C15UL

INLINE u64 scramble(u64 z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9UL;
    z = (z ^ z >> 27) * 0x94D049BB133111EBUL;
    return z ^ z >> 31;
}

/* One item, one entry of one column. A column that is not stored gets the key of a skipped entry.
 */
KERNEL(hash_columns, HashArgs) {
    if (failed(a->fault))
        return;
    i64 stored = stored_rows(a->count, a->n);
    u64 stream = scramble(a->seed + GOLDEN);
    FOR_EACH (item, a->n * a->nnz.by) {
        i64 j = a->entries.buffer ? words_of(a->entries)[item] : item;
        i64 k = split_rare(&j, a->nnz);
        u64 column = (u64)a->offset + (j < stored ? (u64)entry_or_self(a->rows, j) : 0);
        u64 bits = scramble(scramble(stream + GOLDEN * (column + 1)) + GOLDEN * (u64)(k + 1));
        i64 bucket = k * a->band + least(k, a->wide_bands) +
                     (i64)multiply_high(bits, (u64)a->band + (k < a->wide_bands));

        View keys = a->keys;
        keys.at += k * keys.inner;
        if (keys.buffer)
            put_integer(keys, j, j < stored ? bucket : a->out_dim);
        u64 weight = a->entries.buffer ? a->weights.at + item * a->weights.inner
                                       : address_of(a->weights, 0, j, 0, k);
        if (a->weights.dtype == DTYPE_f64)
            *AT(u64, weight) = a->weight | bits << 63;
        else
            *AT(u32, weight) = (u32)a->weight | (u32)bits << 31;
        if (a->take.buffer)
            put_integer(a->take, item, j);
        if (a->order.buffer)
            AT(u32, a->order.at)[item] = (u32)item;
    }
}
