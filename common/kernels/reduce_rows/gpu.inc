/* The ordered sum along a row. One thread, one strip of addends; a team of them, one tile. */

#define MOST_STRIP STRIP_OF(SIZE, true)

/* Loads a strip of one factor from addend `first` on, and 0 for those past `left`. Packs are whole,
 * and never cross the end of an inner row. */
INLINE void load_strip(Acc *x, const RowReduction *a, View v, u64 row, i64 first, int left,
                       bool packed, int dtype) {
    const int count = packed ? PACK : 1, loads = STRIP_OF(SIZE, packed) / count;
    Lanes whole = lanes_of(count, count, packed);
    Raw raw[MOST_STRIP];
    if (a->inner.by < a->length) {
        UNROLL
        for (int k = 0; k < loads; k++) {
            i64 outer = first + k * count;
            i64 inner = split(&outer, a->inner);
            u64 at = row + outer * v.outer + inner * v.inner;
            raw[k] = k * count < left ? load_raw(at, 0, whole, SIZE_OF(dtype)) : no_bits();
        }
    } else {
        i64 apart = packed ? SIZE_OF(dtype) : v.inner;
        UNROLL
        for (int k = 0; k < loads; k++) {
            u64 at = row + first * apart + k * count * apart;
            raw[k] = k * count < left ? load_raw(at, 0, whole, SIZE_OF(dtype)) : no_bits();
        }
    }
    UNROLL
    for (int k = 0; k < loads; k++)
        decode_lanes(x + k * count, &raw[k], whole, dtype);
}

/* Only the first `left` addends of the strip exist. */
INLINE Acc sum_strip(Acc *x, int left, bool packed) {
    if (left < STRIP_OF(SIZE, packed)) {
        UNROLL
        for (int i = 0; i < STRIP_OF(SIZE, packed); i++)
            x[i] = i < left ? x[i] : IDENTITY;
    }
    return tree_of(x, STRIP_OF(SIZE, packed));
}

INLINE Acc load_and_sum(const RowReduction *a, const Tile *tile, i64 first, bool packed, int kind) {
    const int strip = STRIP_OF(SIZE, packed);
    int left = (int)least(tile->length - first, strip);
    Acc x[MOST_STRIP], y[MOST_STRIP];
    load_strip(x, a, a->a, tile->a, first, left, packed, DTYPE);
    if (kind == REDUCE_PRODUCTS) {
        WITH_DTYPE (known, a->b.dtype) {
            load_strip(y, a, a->b, tile->b, first, left, packed, known);
        }
    }
    UNROLL
    for (int i = 0; i < strip; i++)
        x[i] = kind == REDUCE_PLAIN ? x[i] : x[i] * (kind == REDUCE_SQUARES ? x[i] : y[i]);
    return sum_strip(x, left, packed);
}

/* A work-group's items stay in the loop together, for the barriers. */
INLINE void reduce_tiles(const RowReduction *a, Thread self, bool packed, int kind) {
    i64 tiles = failed(a->fault) ? 0 : count_tiles(a);
    int team = 1 << a->team_bits;
    for (i64 base = self.group * GROUP; base < tiles << a->team_bits; base += self.count) {
        Tile tile = find_tile(a, (base + self.local_id) >> a->team_bits, tiles, kind);
        int member = self.local_id & (team - 1);
        i64 first = (tile.number * team + member) * STRIP_OF(SIZE, packed);
        Acc sum = first < tile.length ? load_and_sum(a, &tile, first, packed, kind) : IDENTITY;
        sum = tree_of_team(sum, team, self);
        if (tile.exists && member == 0)
            store_tile(a, &tile, sum);
    }
}

KERNEL(reduce_packed, RowReduction) {
    reduce_tiles(a, self, true, REDUCE_PLAIN);
}

KERNEL(reduce_squares, RowReduction) {
    reduce_tiles(a, self, true, REDUCE_SQUARES);
}

KERNEL(reduce_products, RowReduction) {
    reduce_tiles(a, self, true, REDUCE_PRODUCTS);
}

KERNEL(reduce_single, RowReduction) {
    reduce_tiles(a, self, false, a->kind);
}

/* For rows that are contiguous but not whole packs, where a work-group's tiles are one stretch of
 * memory. It loads that side by side into local memory, and takes its strips from there. */
KERNEL(reduce_staged, RowReduction) {
    const int strip = STRIP_OF(SIZE, false);
    LOCAL Acc *staged = (LOCAL Acc *)(self.shared + GROUP);
    i64 tiles = failed(a->fault) ? 0 : count_tiles(a);
    int team = 1 << a->team_bits, member = self.local_id & (team - 1),
        own = self.local_id >> a->team_bits;
    for (i64 base = self.group * GROUP; base < tiles << a->team_bits; base += self.count) {
        i64 first_tile = base >> a->team_bits;
        Tile tile = find_tile(a, least(first_tile + own, tiles - 1), tiles, REDUCE_SQUARES);
        int each = (int)least(tile.length - tile.number * team * strip, team * strip);
        int present = (int)least(tiles - first_tile, GROUP >> a->team_bits);
        int start = (own < present ? own : present - 1) * each;
        u64 from = tile.a + (tile.number * team * strip - start + self.local_id) * SIZE;
        Acc x[MOST_STRIP];
        UNROLL
        for (int k = 0; k < strip; k++) {
            bool exists = self.local_id + k * GROUP < present * each;
            x[k] = decode(exists ? load_bits(from, k * GROUP, SIZE) : 0, DTYPE);
        }
        UNROLL
        for (int k = 0; k < strip; k++)
            staged[banked(self.local_id) + banked(k * GROUP)] =
                a->kind == REDUCE_PLAIN ? x[k] : x[k] * x[k];
        group_barrier();
        int left = each - member * strip;
        UNROLL
        for (int i = 0; i < strip; i++)
            x[i] = i < left ? staged[banked(start + member * strip + i)] : IDENTITY;
        Acc sum = tree_of_team(tree_of(x, strip), team, self);
        if (own < present && member == 0)
            store_tile(a, &tile, sum);
        group_barrier();
    }
}

/* Rows of at most SHORT_ROW elements or squares. One item, BATCH rows that lie far apart. */
KERNEL(reduce_short, RowReduction) {
    i64 rows = failed(a->fault) ? 0 : stored_rows(a->count, a->rows);
    i64 apart = (rows + BATCH - 1) / BATCH;
    int length = (int)a->length;
    Acc alpha = alpha_of(&a->store);
    FOR_EACH (item, apart) {
        i64 row[BATCH];
        Acc x[BATCH][SHORT_ROW];
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            row[k] = least(item + k * apart, rows - 1);
            u64 at = a->a.at + row[k] * a->a.row;
            UNROLL
            for (int i = 0; i < SHORT_ROW; i++)
                x[k][i] = decode(load_bits(at + (i < length ? i : 0) * a->a.inner, 0, SIZE), DTYPE);
        }
        look_up(a->put, row);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            UNROLL
            for (int i = 0; i < SHORT_ROW; i++)
                x[k][i] = i < length ? x[k][i] * (a->kind == REDUCE_PLAIN ? 1 : x[k][i]) : IDENTITY;
            State sum = tree_of(x[k], SHORT_ROW);
            if (item + k * apart < rows)
                store_element(sum, alpha, a->store.accumulate, a->out.at + row[k] * a->out.row,
                              a->out.dtype);
        }
    }
}
