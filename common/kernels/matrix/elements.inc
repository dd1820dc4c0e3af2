/* From a matrix's sorted entries to its elements, and from those to the addends of its sketch. */

INLINE i64 entry_at(const SortedEntries *x, i64 position) {
    return words_of(x->order)[position];
}

INLINE bool share_place(const SortedEntries *x, i64 position, i64 other) {
    i64 entry = entry_at(x, position), other_entry = entry_at(x, other);
    return integer_at(x->rows, entry) == integer_at(x->rows, other_entry) &&
           integer_at(x->columns, entry) == integer_at(x->columns, other_entry);
}

INLINE Bits value_at(const SortedEntries *x, i64 position) {
    return load_bits(x->values.at + entry_at(x, position) * x->values.row, 0, SIZE);
}

/* Of the positions at this one's place, which is not itself the first. */
INLINE i64 first_at_place(const SortedEntries *x, i64 position) {
    i64 low = 0, high = position - 1;
    while (low < high) {
        i64 middle = (low + high) >> 1;
        if (share_place(x, middle, position))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Adds the entries that follow one position at its place, as far as the end of their stretch. */
INLINE Bits with_later_entries(const DuplicateArgs *a, Bits element, i64 position,
                               i64 stretch_end) {
    const SortedEntries *x = &a->x;
    for (i64 next = position + 1; next < least(x->n, stretch_end) && share_place(x, position, next);
         next++)
        element = encode(combine(decode(element, DTYPE), decode(value_at(x, next), DTYPE)), DTYPE);
    return element;
}

INLINE void resume_sum(const DuplicateArgs *a) {
    if (!share_place(&a->x, a->resumed - 1, a->resumed))
        return;
    i64 first = first_at_place(&a->x, a->resumed);
    Bits so_far = load_bits(a->elements.at, first, SIZE);
    store_bits(a->elements.at, first, SIZE,
               with_later_entries(a, so_far, a->resumed - 1, a->resumed + a->stretch));
}

/* After an error the sum that follows writes nothing, but it still reads its index. */
INLINE void skip_all(View index, i64 n, Thread self) {
    FOR_EACH (entry, index.buffer ? n : 0)
        put_integer(index, entry, -1);
}

/* One item, one position. A sum from left to right cannot be shared, so a place's first does it. */
KERNEL(merge_duplicates, DuplicateArgs) {
    const SortedEntries *x = &a->x;
    if (failed(x->fault)) {
        skip_all(a->firsts, x->n, self);
        return;
    }
    if (a->resumed && self.id == 0)
        resume_sum(a);
    FOR_EACH (position, a->resumed ? 0 : x->n) {
        bool is_first = position == 0 || !share_place(x, position - 1, position);
        Bits element = value_at(x, position);
        if (a->firsts.buffer)
            put_integer(a->firsts, position, is_first ? position : first_at_place(x, position));
        else if (is_first)
            element = with_later_entries(a, element, position, (position | (a->stretch - 1)) + 1);
        else
            element = 0;
        store_bits(a->elements.at, position, SIZE, element);
    }
}

/* One item, one entry of the sketch for one position. */
KERNEL(list_addends, AddendArgs) {
    const SortedEntries *x = &a->x;
    if (failed(x->fault)) {
        skip_all(a->to_rows, x->n * a->hashes.seeded.nnz.by, self);
        skip_all(a->to_buckets, x->n * a->hashes.seeded.nnz.by, self);
        return;
    }
    u64 stream = stream_of(&a->hashes.seeded);
    FOR_EACH (item, x->n * a->hashes.seeded.nnz.by) {
        i64 position = item, k = split_rare(&position, a->hashes.seeded.nnz);
        i64 entry = entry_at(x, position);
        Bits element = load_bits(a->elements.at, position, SIZE);
        i64 column = integer_at(x->columns, entry);
        SketchEntry hashed = a->hashes.buckets.buffer
                                 ? listed_entry(a->hashes.buckets, a->hashes.weights, column, k)
                                 : hashed_entry(&a->hashes.seeded, stream, column, k);
        bool is_addend =
            decode(element, DTYPE) != 0 && !outside(hashed.bucket, a->hashes.seeded.out_dim);
        put_integer(a->to_rows, item, is_addend ? integer_at(x->rows, entry) : -1);
        put_integer(a->to_buckets, item, hashed.bucket);
        store_bits(a->to_values.at, item, SIZE, element);
        store_bits(a->to_weights.at, item, SIZE_OF(ACC_DTYPE), encode(hashed.weight, ACC_DTYPE));
    }
}
