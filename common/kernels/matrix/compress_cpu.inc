/* A CPU puts a matrix into CSR form. One item, one long tile of entries. */

KERNEL(count_rows, CompressArgs) {
    if (failed(a->fault))
        return;
    FOR_EACH (tile, a->tiles) {
        GLOBAL u32 *counts = words_of(a->counts) + tile * a->height;
        for (i64 row = 0; row < a->height; row++)
            counts[row] = 0;
        for (i64 i = tile * a->tile, end = least(i + a->tile, a->n); i < end; i++)
            counts[integer_at(a->rows, i)]++;
    }
}

/* One thread turns each count into the position of the tile's first entry in that row. */
KERNEL(scan_rows, CompressArgs) {
    if (self.id > 0 || failed(a->fault))
        return;
    u32 before = 0;
    for (i64 row = 0; row < a->height; row++) {
        words_of(a->offsets)[row] = before;
        for (i64 tile = 0; tile < a->tiles; tile++) {
            GLOBAL u32 *count = words_of(a->counts) + tile * a->height + row;
            u32 own = *count;
            *count = before;
            before += own;
        }
    }
    words_of(a->offsets)[a->height] = before;
}

/* The hardware follows only a few streams, so each store fetches its row's next line. */
INLINE void put_record(const CompressArgs *a, GLOBAL u32 *next, i64 entry, i64 column, bool wide) {
    u64 position = next[integer_at(a->rows, entry)]++, from = a->values.at + entry * a->values.row;
    u64 to = a->records.at + position * (a->parts + 1) * (wide ? 8 : 4);
    i64 last = a->parts - 1;
    if (wide) {
        AT(u64, to)[0] = AT(u64, from)[0], AT(u64, to)[last] = AT(u64, from)[last];
        AT(u64, to)[last + 1] = (u64)column;
    } else {
        AT(u32, to)[0] = AT(u32, from)[0], AT(u32, to)[last] = AT(u32, from)[last];
        AT(u32, to)[last + 1] = (u32)column;
    }
    fetch_line(to + CACHE_LINE);
}

INLINE void compress_tile(const CompressArgs *a, i64 tile, bool wide) {
    GLOBAL u32 *next = words_of(a->counts) + tile * a->height;
    i64 i = tile * a->tile, end = least(i + a->tile, a->n);
    if (!a->offset_count) {
        for (; i < end; i++)
            put_record(a, next, i, integer_at(a->columns, i), wide);
        return;
    }
    for (i64 column = count_up_to(a->columns, i, 0, a->offset_count) - 1; i < end; column++) {
        for (i64 last = least(integer_at(a->columns, column + 1), end); i < last; i++)
            put_record(a, next, i, column, wide);
    }
}

KERNEL(place_in_rows, CompressArgs) {
    if (failed(a->fault))
        return;
    FOR_EACH (tile, a->tiles) {
        if (a->values.dtype == DTYPE_f64 || a->values.dtype == DTYPE_i64)
            compress_tile(a, tile, true);
        else
            compress_tile(a, tile, false);
    }
}
