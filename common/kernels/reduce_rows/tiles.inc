/* The ordered sum along a row: what its two shapes share. A row of several tiles writes a partial
 * sum for each, and the next launch sums those. */

typedef struct {
    bool exists; /* false past the last stored row */
    i64 length;  /* the row's addends; 0 for a skipped one */
    i64 number;
    u64 a, b, out;
} Tile;

INLINE i64 count_tiles(const RowReduction *a) {
    i64 rows = a->count_scale ? a->rows : stored_rows(a->count, a->rows);
    return rows * a->mid.by * a->tiles.by;
}

INLINE Tile find_tile(const RowReduction *a, i64 item, i64 tiles, int kind) {
    Tile tile = {item < tiles, 0, 0, 0, 0, 0};
    if (!tile.exists)
        return tile;
    tile.number = split_rare(&item, a->tiles);
    i64 mid = split_rare(&item, a->mid);
    i64 a_row = entry_or_self(a->take, item);
    tile.out = address_of(a->out, 0, entry_or_self(a->put, item), mid, tile.number);
    if (a->take.buffer && outside(a_row, a->limit))
        return tile;
    tile.a = address_of(a->a, 0, kind == REDUCE_PLAIN ? item : a_row, mid, 0);
    if (kind == REDUCE_PRODUCTS)
        tile.b = address_of(a->b, 0, entry_or_self(a->b_take, item), mid, 0);
    tile.length =
        a->count_scale ? least(a->length, integer_at(a->count, 0) * a->count_scale) : a->length;
    return tile;
}

/* The host gives a launch that writes partial sums an alpha of 1 and no accumulation. */
INLINE void store_tile(const RowReduction *a, const Tile *tile, Acc sum) {
    if (tile->length == 0)
        store_empty(a->store.accumulate, tile->out, 0, lanes_for(SINGLE, 1), a->out.dtype);
    else
        store_element(sum, alpha_of(&a->store), a->store.accumulate, tile->out, a->out.dtype);
}
