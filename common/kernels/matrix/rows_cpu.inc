/* A CPU sketches a matrix in CSR form. One thread, a stretch of rows. */

#define BUCKETS_FOR_LONE 2  /* for each entry of a row, from which most have one to themselves */
#define CLEARED_BYTES 65536 /* at once: a long stream, which is still in a cache for its sums */

/* Entry k of the sketch's columns. */
typedef struct {
    const Hashes *hashes;
    u64 stream;
    i64 k;
} Band;

/* `is_listed` is a constant, and the lists' dtypes become so. */
INLINE SketchEntry entry_in(Band band, i64 column, bool is_listed) {
    View buckets = band.hashes->buckets, weights = band.hashes->weights;
    buckets.dtype = DTYPE_i32, buckets.row = 4, weights.dtype = DTYPE;
    return is_listed ? listed_entry(buckets, weights, column, band.k)
                     : hashed_entry(&band.hashes->seeded, band.stream, column, band.k);
}

/* Returns false at once if the row is not in order. */
INLINE bool gather_row(Pool *pool, Row row, Band band, bool is_listed) {
    i64 before = -1;
    for (i64 i = 0; i < row.n; i++) {
        Acc value = value_in(row, i);
        if (value == 0)
            continue;
        i64 column = column_in(row, i);
        if (column <= before)
            return false;
        before = column;
        SketchEntry entry = entry_in(band, column, is_listed);
        gather_addend(pool, (u32)entry.bucket, addend_of(value, entry.weight, true));
    }
    return true;
}

/* The pool is idle, so its places can count each bucket's addends. */
INLINE void count_addends(const Pool *pool, Row row, Band band, bool is_listed) {
    for (i64 i = 0; i < row.n; i++) {
        Acc value = value_in(row, i);
        SketchEntry entry = entry_in(band, column_in(row, i), is_listed);
        u32 bucket = value == 0 ? pool->skipped : (u32)entry.bucket;
        pool->places[bucket]++;
        pool->owners[i] = bucket;
        pool->sums[i] = addend_of(value, entry.weight, true);
    }
}

/* An entry that has a bucket to itself has no duplicate, and needs neither an order nor a tree.
 * Stores those, and returns the others in the room of `rest`. */
INLINE Row store_lone_addends(const Pool *pool, Row row, Band band, RowOutput out, Row rest) {
    pool->places[pool->skipped] = 1;
    if (band.hashes->buckets.buffer)
        count_addends(pool, row, band, true);
    else
        count_addends(pool, row, band, false);
    for (i64 i = 0; i < row.n; i++) {
        u32 bucket = pool->owners[i];
        bool is_lone = pool->places[bucket] == 1;
        pool->places[bucket] = 0;
        store_bucket(out, bucket, pool->sums[i], is_lone, (u64)(pool->sums + i));
        AT(i32, rest.columns)[rest.n] = column_in(row, i);
        AT(Acc, rest.values)[rest.n] = value_in(row, i);
        rest.n += !is_lone;
    }
    pool->places[pool->skipped] = 0;
    return rest;
}

/* A thread's room in the lists begins at its first entry, and serves each of its rows in turn, so
 * that it stays in a cache. */
typedef struct {
    Pool pool;
    Row rest;
    OrderingRoom ordering;
} RowRoom;

INLINE RowRoom room_of(const RowSketchArgs *a, i64 thread, i64 entry, i64 entries) {
    i64 buckets = a->hashes.seeded.out_dim, octet = OCTETS_BEFORE(thread, entry, buckets, least);
    GLOBAL u64 *words = AT(u64, a->words.at) + 3 * entry + 2 * SPARE_MARKS * thread;
    RowRoom room = {{words_of(a->places) + thread * (buckets + 1), words_of(a->owners) + octet,
                     AT(State, a->octets.at) + octet * OCTET, AT(State, a->sums.at) + octet, 0, 0,
                     (u32)buckets},
                    empty_row(a->rest_columns, a->rest_values, octet),
                    {empty_row(a->ordered_columns, a->ordered_values, entry), words,
                     words + 2 * (entries + SPARE_MARKS), IS_FLOAT && a->is_exact}};
    for (i64 bucket = 0; bucket <= buckets; bucket++)
        room.pool.places[bucket] = 0;
    return room;
}

/* Returns the row, in order if it has had to be put so. */
INLINE Row store_sums(const RowSketchArgs *a, RowRoom *room, Row row, Band band, RowOutput out) {
    make_room(&room->pool, row.n);
    while (!(a->hashes.buckets.buffer ? gather_row(&room->pool, row, band, true)
                                      : gather_row(&room->pool, row, band, false))) {
        drop_addends(&room->pool);
        row = ordered_row(row, room->ordering, a->width, a->column_bits);
    }
#if IS_FLOAT
    if (out.is_exact)
        store_exact_sums(&room->pool, out, room->ordering.links);
#endif
    store_pooled_sums(&room->pool, out);
    return row;
}

INLINE void sketch_row(const RowSketchArgs *a, RowRoom *room, Row row, u64 stream, RowOutput out) {
    bool is_sparse = row.n * BUCKETS_FOR_LONE <= a->hashes.seeded.band;
    for (Band band = {&a->hashes, stream, 0}; band.k < a->hashes.seeded.nnz.by; band.k++) {
        Row rest = is_sparse ? store_lone_addends(&room->pool, row, band, out, room->rest) : row;
        if (rest.n > 0)
            rest = store_sums(a, room, rest, band, out);
        if (!is_sparse)
            row = rest;
    }
}

/* Returns how many of the rows, which are adjacent, it has zeroed. */
INLINE i64 clear_rows(u64 at, i64 rows, i64 width) {
    rows = least(rows, CLEARED_BYTES / (width * SIZE) + 1);
    for (i64 i = 0; i < rows * width; i++)
        AT(Bits, at)[i] = 0;
    return rows;
}

KERNEL(sketch_rows, RowSketchArgs) {
    if (failed(a->fault))
        return;
    i64 number = a->height * self.id / self.count, last = a->height * (self.id + 1) / self.count;
    i64 first = integer_at(a->offsets, number);
    RowRoom room = room_of(a, self.id, first, integer_at(a->offsets, last) - first);
    u64 stream = stream_of(&a->hashes.seeded);
    RowOutput out = {0, a->out.inner, alpha_of(&a->store), a->store.accumulate != 0,
                     room.ordering.is_exact};
    for (i64 cleared = a->clears ? number : last; number < last; number++) {
        out.at = a->out.at + number * a->out.row;
        if (number == cleared)
            cleared += clear_rows(out.at, last - number, a->parts * a->hashes.seeded.out_dim);
        Row row = {a->columns.at + first * a->columns.row, a->values.at + first * a->values.row,
                   a->columns.row, a->values.row, integer_at(a->offsets, number + 1) - first};
        first += row.n;
        for (int part = 0; row.n > 0 && part < a->parts; part++) {
            sketch_row(a, &room, row, stream, out);
            row.values += SIZE, out.at += SIZE;
        }
    }
}
