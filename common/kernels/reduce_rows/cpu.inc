/* The ordered sum along a row. One item fills a buffer with as many padded tiles as fit, so that
 * each halving is one long loop however short the rows are. */

#define MOST_TILES 128 /* of one item */
#define FLAT_TERMS 512

INLINE void load_terms(Acc *x, const RowReduction *a, u64 from, int n) {
    if (a->kind == REDUCE_SQUARES && a->a.inner == SIZE && DTYPE != DTYPE_f16) {
        FOR_SPAN (i, n) {
            Acc value = decode(load_bits(from, i, SIZE), DTYPE);
            x[i] = value * value;
        }
        return;
    }
    load_span(x, from, a->a.inner, n, DTYPE);
    if (a->kind == REDUCE_SQUARES) {
        FOR_SPAN (i, n) {
            x[i] = x[i] * x[i];
        }
    }
}

INLINE void multiply_terms(Acc *x, const RowReduction *a, u64 factors, int n) {
    Acc y[SPAN_TILE];
    load_span(y, factors, a->b.inner, n, a->b.dtype);
    FOR_SPAN (i, n) {
        x[i] = x[i] * y[i];
    }
}

/* Returns how many of the tile's `width` addends exist. */
INLINE int load_tile(Acc *x, const RowReduction *a, const Tile *tile, int width) {
    i64 outer = tile->number * width;
    int count = outer < tile->length ? (int)least(tile->length - outer, width) : 0;
    i64 inner = outer ? split(&outer, a->inner) : 0;
    for (int done = 0; done < count; outer++, inner = 0) {
        int n = (int)least(a->inner.by - inner, count - done);
        load_terms(x + done, a, tile->a + outer * a->a.outer + inner * a->a.inner, n);
        if (a->kind == REDUCE_PRODUCTS)
            multiply_terms(x + done, a, tile->b + outer * a->b.outer + inner * a->b.inner, n);
        done += n;
    }
    return count;
}

/* Rows that need no padding, or are short enough to be summed one by one. */
INLINE bool rows_are_flat(const RowReduction *a) {
    bool suits = a->length == (i64)1 << a->team_bits || (a->length > 0 && a->length <= RUN);
    return suits && a->length <= FLAT_TERMS && a->kind != REDUCE_PRODUCTS && !a->take.buffer &&
           !a->put.buffer && !a->count_scale && a->inner.by == a->length && a->mid.by == 1 &&
           a->a.inner == SIZE && a->a.row == a->length * SIZE;
}

/* One item, as many whole rows as fit. Later rows load while these are summed. */
INLINE void reduce_flat(const RowReduction *a, Thread self, i64 rows) {
    int length = (int)a->length, together = FLAT_TERMS / length;
    Acc alpha = alpha_of(&a->store), terms[FLAT_TERMS + RUN] = {0}, spare[FLAT_TERMS];
    FOR_EACH (item, (rows + together - 1) / together) {
        i64 first = item * together;
        int held = (int)least(rows - first, together);
        u64 from = a->a.at + first * a->a.row;
        load_terms(terms, a, from, held * length);
        fetch_lines(from + 2 * held * a->a.row, held * a->a.row);
        const Acc *sums = spare;
        if (length == 1 << a->team_bits) {
            sums = trees_of_tiles(terms, spare, held, length);
        } else {
            for (int r = 0; r < held; r++)
                spare[r] = tree_of_terms(terms + r * length, length);
        }
        store_span(sums, alpha, a->store.accumulate, a->out.at + first * a->out.row, a->out.row,
                   held, a->out.dtype);
    }
}

KERNEL(reduce_spans, RowReduction) {
    i64 tiles = failed(a->fault) ? 0 : count_tiles(a);
    if (rows_are_flat(a)) {
        reduce_flat(a, self, tiles);
        return;
    }
    int width = 1 << a->team_bits;
    int together = (int)least(SPAN_TILE / width, MOST_TILES);
    i64 items = (tiles + together - 1) / together;
    Acc terms[SPAN_TILE], pairs[SPAN_TILE / 2];
    Tile tile[MOST_TILES];
    FOR_EACH (item, items) {
        int held = (int)least(tiles - item * together, together);
        for (int t = 0; t < held; t++) {
            tile[t] = find_tile(a, item * together + t, tiles, a->kind);
            if (a->take.buffer)
                fetch_line(tile[t].a), fetch_line(tile[t].b);
        }
        if (a->length < width) {
            FOR_SPAN (i, held * width) {
                terms[i] = IDENTITY;
            }
        }
        for (int t = 0; t < held; t++) {
            Acc *x = terms + t * width;
            for (int i = load_tile(x, a, &tile[t], width); i < least(width, a->length); i++)
                x[i] = IDENTITY;
        }
        const Acc *sums = trees_of_tiles(terms, pairs, held, width);
        for (int t = 0; t < held; t++)
            store_tile(a, &tile[t], sums[t]);
    }
}
