/* The ordered sum along a row. One item fills a buffer with as many padded tiles as fit, so that
 * each halving is one long loop however short the rows are. */

#define MOST_TILES 128 /* of one item */
#define FLAT_TERMS 512
#define STREAM_AHEAD 4096 /* bytes */

INLINE void load_terms(Acc *x, const RowReduction *a, u64 from, i64 apart, int n) {
    if (a->kind == REDUCE_SQUARES && apart == SIZE && DTYPE != DTYPE_f16) {
        FOR_SPAN (i, n) {
            Acc value = decode(load_bits(from, i, SIZE), DTYPE);
            x[i] = value * value;
        }
        return;
    }
    load_span(x, from, apart, n, DTYPE);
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
        load_terms(x + done, a, tile->a + outer * a->a.outer + inner * a->a.inner, a->a.inner, n);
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
        load_terms(terms, a, from, SIZE, held * length);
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

INLINE bool rows_are_streams(const RowReduction *a) {
    return a->length > 2 * RUN && a->kind != REDUCE_PRODUCTS && !a->take.buffer &&
           a->inner.by == a->length && a->a.inner == SIZE;
}

/* The trees of `n` words of two addends. */
INLINE void load_pairs(Acc *x, u64 from, int n, bool squares) {
    FOR_SPAN (i, n) {
        Bits word = load_bits(from, i, WORD);
        Acc left = decode(part_of(word, 0), DTYPE), right = decode(part_of(word, 1), DTYPE);
        x[i] = squares ? combine(left * left, right * right) : combine(left, right);
    }
}

/* Of up to a tile of contiguous addends. It sums a span's octets as soon as it has them, so that
 * memory is never idle. */
INLINE State sum_stream(const RowReduction *a, u64 from, int count) {
    const int octets = SPAN / OCTET;
    State terms[SPAN], sums[SPAN_TILE / OCTET], spare[SPAN_TILE / OCTET / 2];
    bool takes_pairs = IN_WORD == 2 && (from | (u64)count * SIZE) % WORD == 0;
    int done = 0, width = octets, bytes = SPAN * (takes_pairs ? WORD : SIZE);
    for (count >>= takes_pairs; done * OCTET < count; done += octets, from += bytes) {
        int n = (int)least(count - done * OCTET, SPAN);
        fetch_lines(from + STREAM_AHEAD, bytes);
#if defined(trees_of_octets) && SIZE == ACC_SIZE
        if (a->kind == REDUCE_PLAIN && n == SPAN) {
            trees_of_each_octet(sums + done, AT(State, from), octets);
            continue;
        }
#endif
        if (!takes_pairs)
            load_terms(terms, a, from, SIZE, n);
        else if (a->kind == REDUCE_SQUARES)
            load_pairs(terms, from, n, true);
        else
            load_pairs(terms, from, n, false);
        FOR_SPAN (i, SPAN - n) {
            terms[n + i] = IDENTITY;
        }
        trees_of_each_octet(sums + done, terms, octets);
    }
    while (width < done)
        width *= 2;
    FOR_SPAN (i, width - done) {
        sums[done + i] = IDENTITY;
    }
    return *trees_of_tiles(sums, spare, 1, width);
}

/* One item, one tile. */
OUTLINED void reduce_streams(const RowReduction *RESTRICT a, Thread self, i64 tiles) {
    i64 width = (i64)1 << a->team_bits;
    FOR_EACH (item, tiles) {
        Tile tile = find_tile(a, item, tiles, a->kind);
        i64 first = tile.number * width;
        int count = first < tile.length ? (int)least(tile.length - first, width) : 0;
        store_tile(a, &tile, sum_stream(a, tile.a + first * SIZE, count));
    }
}

KERNEL(reduce_spans, RowReduction) {
    i64 tiles = failed(a->fault) ? 0 : count_tiles(a);
    if (rows_are_flat(a)) {
        reduce_flat(a, self, tiles);
        return;
    }
    if (rows_are_streams(a)) {
        reduce_streams(a, self, tiles);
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
