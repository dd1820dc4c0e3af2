/* A seeded sketch's entries, as lists of keys and weights. */

/* One item, one entry of one column. A column that is not stored gets the key of a skipped entry.
 */
KERNEL(hash_columns, HashArgs) {
    if (failed(a->fault))
        return;
    i64 stored = stored_rows(a->count, a->n);
    u64 stream = stream_of(&a->hash);
    FOR_EACH (item, a->n * a->hash.nnz.by) {
        i64 j = a->entries.buffer ? words_of(a->entries)[item] : item;
        i64 k = split_rare(&j, a->hash.nnz);
        u64 bits = hashed_bits(&a->hash, stream, j < stored ? entry_or_self(a->rows, j) : 0, k);
        i64 bucket = hashed_bucket(&a->hash, bits, k);

        View keys = a->keys;
        keys.at += k * keys.inner;
        if (keys.buffer)
            put_integer(keys, j, j < stored ? bucket : a->hash.out_dim);
        u64 weight = a->entries.buffer ? a->weights.at + item * a->weights.inner
                                       : address_of(a->weights, 0, j, 0, k);
        if (a->weights.dtype == DTYPE_f64)
            *AT(u64, weight) = hashed_weight(&a->hash, bits, DTYPE_f64);
        else
            *AT(u32, weight) = (u32)hashed_weight(&a->hash, bits, DTYPE_f32);
        if (a->take.buffer)
            put_integer(a->take, item, j);
        if (a->order.buffer)
            AT(u32, a->order.at)[item] = (u32)item;
    }
}
