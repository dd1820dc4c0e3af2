/* The map on a CPU: a span of one wide row at a time, or a block of narrow rows. */

#define BLOCK 1024      /* elements */
#define FLAT_AHEAD 2048 /* bytes, in an operand that is read in order */

INLINE void copy_span(u64 to, i64 to_apart, u64 from, i64 from_apart, int n) {
    if (to_apart == SIZE && from_apart == SIZE) {
        FOR_SPAN (i, n) {
            store_bits(to, i, SIZE, load_bits(from, i, SIZE));
        }
    } else {
        for (int i = 0; i < n; i++)
            store_bits(to + i * to_apart, 0, SIZE, load_bits(from + i * from_apart, 0, SIZE));
    }
}

INLINE Acc scale_of(const Map *a) {
    return a->kind == MAP_DOUBLED ? 2 : 1;
}

INLINE void multiply_span(const Map *a, Acc *x, const Acc *factors, int n) {
    Acc scale = scale_of(a);
    FOR_SPAN (i, n) {
        x[i] = scale * x[i] * factors[i];
    }
}

/* Whether a span is multiplied and written in one loop, by one factor or by a word of them. */
INLINE bool writes_words(const Map *a) {
    return DTYPE != DTYPE_f16 && !a->store.accumulate && has_words(a->a, a->extents) &&
           has_words(a->out, a->extents) && (a->b.inner == 0 || has_words(a->b, a->extents));
}

INLINE void write_words(const Map *a, u64 out, u64 from, u64 factors, Acc alpha, int n,
                        bool varies) {
    Acc scale = scale_of(a), only = a->b.buffer ? load_value(factors, a->b.dtype) : 1;
    FOR_SPAN (i, n / IN_WORD) {
        Bits values = load_bits(from, i, WORD), word = 0;
        Bits others = varies ? load_bits(factors, i, WORD) : 0;
        UNROLL
        for (int part = 0; part < IN_WORD; part++) {
            Acc factor = varies ? decode(part_of(others, part), DTYPE) : only;
            Acc x = scale * decode(part_of(values, part), DTYPE) * factor;
            word |= written_bits(x, alpha, true) << 16 * part;
        }
        store_bits(out, i, WORD, word);
    }
}

INLINE void map_span(const Map *a, MapItem it, Acc alpha, bool by_words) {
    i64 column = it.column * SPAN;
    int n = (int)least(a->extents.inner - column, SPAN);
    i64 a_row = entry_or_self(a->take, it.row), b_row = entry_or_self(a->b_take, it.row);
    u64 out = address_of(a->out, it.outer, entry_or_self(a->put, it.row), it.mid, column);
    if (is_skipped(a, a_row, b_row)) {
        store_empty_span(a->store.accumulate, out, a->out.inner, n, a->out.dtype);
        return;
    }
    u64 from = address_of(a->a, it.outer, a_row, it.mid, column);
    if (a->kind == MAP_COPY) {
        copy_span(out, a->out.inner, from, a->a.inner, n);
        return;
    }
    u64 factors = address_of(a->b, it.outer, b_row, it.mid, column);
    Acc x[SPAN], y[SPAN];
    if (!a->take.buffer)
        fetch_lines(from + FLAT_AHEAD, n * SIZE);
    if (by_words) {
        if (a->b.inner == 0)
            write_words(a, out, from, factors, alpha, n, false);
        else
            write_words(a, out, from, factors, alpha, n, true);
        return;
    }
    if (a->b.inner == 0 && a->a.inner == SIZE && DTYPE != DTYPE_f16) {
        Acc scale = scale_of(a), factor = a->b.buffer ? load_value(factors, a->b.dtype) : 1;
        FOR_SPAN (i, n) {
            x[i] = scale * decode(load_bits(from, i, SIZE), DTYPE) * factor;
        }
    } else {
        load_span(x, from, a->a.inner, n, DTYPE);
        if (a->b.buffer) {
            load_span(y, factors, a->b.inner, n, a->b.dtype);
            multiply_span(a, x, y, n);
        }
    }
    store_span(x, alpha, a->store.accumulate, out, a->out.inner, n, a->out.dtype);
}

/* Starts loading what a later row takes and puts. */
INLINE void fetch_row(const Map *a, MapItem it, i64 row) {
    i64 bytes = a->extents.inner * SIZE;
    if (a->take.buffer)
        fetch_span(address_of(a->a, it.outer, 0, it.mid, 0) +
                       (u64)integer_at(a->take, row) * (u64)a->a.row,
                   bytes);
    if (a->put.buffer)
        fetch_span(address_of(a->out, it.outer, integer_at(a->put, row), it.mid, 0), bytes);
}

/* The offsets of a block's rows in `v`. False if any is skipped. */
INLINE bool find_rows(i64 *offset, const Map *a, View v, View take, i64 first, int rows) {
    bool skips = false;
    for (int r = 0; r < rows; r++) {
        i64 row = entry_or_self(take, first + r);
        skips |= outside(row, a->limit);
        offset[r] = (i64)((u64)row * (u64)v.row);
    }
    return !(take.buffer && skips);
}

/* The bytes between the elements of an operand that is flat, row after row; otherwise 0. */
INLINE i64 flat_stride(const Map *a, View v, View take) {
    if (take.buffer)
        return 0;
    return a->extents.inner == 1 ? v.row : v.row == a->extents.inner * v.inner ? v.inner : 0;
}

/* Loads whole rows side by side, from their offsets or flat, with a stride that is `apart`. */
INLINE void load_block(Acc *x, View v, int dtype, MapItem it, const i64 *offset, i64 apart,
                       int rows, int width) {
    u64 base = address_of(v, it.outer, 0, it.mid, 0);
    if (apart) {
        load_span(x, base + it.row * v.row, apart, rows * width, dtype);
        return;
    }
    WITH_DTYPE (known, dtype) {
        const int size = SIZE_OF(known);
        if (width > 1 && v.inner == 0) {
            /* Each row's surplus is overwritten by the next. */
            for (int r = 0; r < rows; r++) {
                Acc value = decode(load_bits(base + offset[r], 0, size), known);
                for (int done = 0; done < width; done += OCTET) {
                    Acc *row = x + r * width + done;
                    FOR_SPAN (i, OCTET) {
                        row[i] = value;
                    }
                }
            }
            return;
        }
        int i = 0;
        for (; i + OCTET <= width; i += OCTET, base += OCTET * v.inner) {
            for (int r = 0; r < rows; r++) {
                u64 from = base + offset[r];
                Acc *to = x + r * width + i;
                UNROLL
                for (int k = 0; k < OCTET; k++)
                    to[k] = decode(load_bits(from + k * v.inner, 0, size), known);
            }
        }
        for (; i < width; i++, base += v.inner) {
            Acc *to = x + i;
            for (int r = 0; r < rows; r++, to += width)
                *to = decode(load_bits(base + offset[r], 0, size), known);
        }
    }
}

/* A transposition reads more streams than the hardware follows. */
INLINE void fetch_columns(const Map *a, MapItem it, int rows) {
    for (i64 i = 0; a->a.row == SIZE && a->extents.inner > 1 && i < a->extents.inner; i++)
        fetch_lines(address_of(a->a, it.outer, it.row + 2 * rows, it.mid, i), rows * SIZE);
}

INLINE void copy_block(const Map *a, MapItem it, const i64 *offset, const i64 *out_offset,
                       int rows) {
    for (i64 i = 0; i < a->extents.inner; i++) {
        u64 from = address_of(a->a, it.outer, 0, it.mid, i);
        u64 to = address_of(a->out, it.outer, 0, it.mid, i);
        for (int r = 0; a->put.buffer && r < rows; r++)
            store_bits(to + out_offset[r], 0, SIZE, load_bits(from + offset[r], 0, SIZE));
        to += it.row * a->out.row;
        for (int r = 0; !a->put.buffer && r < rows; r++, to += a->out.row)
            store_bits(to, 0, SIZE, load_bits(from + offset[r], 0, SIZE));
    }
}

INLINE void put_products(const Map *a, MapItem it, const Acc *x, const i64 *out_offset, int rows,
                         Acc alpha) {
    int width = (int)a->extents.inner;
    for (int i = 0; i < width; i++) {
        u64 to = address_of(a->out, it.outer, 0, it.mid, i);
        for (int r = 0; r < rows; r++)
            store_element(x[r * width + i], alpha, a->store.accumulate, to + out_offset[r],
                          a->out.dtype);
    }
}

/* Contiguous rows that are taken as they are. */

#define FAR_TABLE_BYTES (1 << 19) /* from which its rows are worth fetching */

INLINE bool copies_rows(const Map *a) {
    bool are_contiguous = a->extents.inner == 1 || (a->a.inner == SIZE && a->out.inner == SIZE);
    return MOVES_BITS && a->kind == MAP_COPY && a->a.buffer && a->take.buffer && !a->put.buffer &&
           are_contiguous && a->extents.inner <= SPAN;
}

INLINE void copy_piece(u64 to, u64 from, int piece) {
    FOR_SPAN (i, piece) {
        store_bits(to, i, SIZE, load_bits(from, i, SIZE));
    }
}

/* In pieces of a constant length, of which the last may overlap the one before. */
INLINE void copy_pieces(const Map *a, MapItem it, const u32 *key, int rows, int width, int piece) {
    u64 table = address_of(a->a, it.outer, 0, it.mid, 0);
    u64 to = address_of(a->out, it.outer, it.row, it.mid, 0);
    int far_rows = a->limit * a->a.row > FAR_TABLE_BYTES ? rows - FETCH_AHEAD : 0;
    for (int r = 0; r < rows; r++, to += a->out.row) {
        u64 from = table + key[r] * a->a.row;
        if (r < far_rows)
            fetch_span(table + key[r + FETCH_AHEAD] * a->a.row, width * SIZE);
        for (int done = 0; done + piece < width; done += piece)
            copy_piece(to + done * SIZE, from + done * SIZE, piece);
        copy_piece(to + (width - piece) * SIZE, from + (width - piece) * SIZE, piece);
    }
}

INLINE void copy_scalars(const Map *a, MapItem it, const u32 *key, int rows) {
    u64 table = address_of(a->a, it.outer, 0, it.mid, 0);
    u64 to = address_of(a->out, it.outer, it.row, it.mid, 0);
    int done = 0;
    for (; a->a.row == SIZE && a->out.row == SIZE && done + OCTET <= rows; done += OCTET) {
        fetch_line(a->take.at + (it.row + done + BLOCK) * a->take.row);
        UNROLL
        for (int k = done; k < done + OCTET; k++)
            store_bits(to, k, SIZE, load_bits(table, key[k], SIZE));
    }
    for (; done < rows; done++)
        store_bits(to + done * a->out.row, 0, SIZE,
                   load_bits(table + key[done] * a->a.row, 0, SIZE));
}

/* False, with nothing written, if a row is skipped. */
INLINE bool copy_rows(const Map *a, MapItem it, int rows, i64 outer_end) {
    u32 key[BLOCK];
    int width = (int)a->extents.inner;
    if (!narrow_keys(key, a->take, it.row, rows, a->limit))
        return false;
    for (; it.outer < outer_end; it.outer++) {
        if (width == 1)
            copy_scalars(a, it, key, rows);
        else if (width * SIZE >= 32)
            copy_pieces(a, it, key, rows, width, 32 / SIZE);
        else if (width * SIZE >= 8)
            copy_pieces(a, it, key, rows, width, 8 / SIZE);
        else
            copy_pieces(a, it, key, rows, width, 1);
    }
    return true;
}

/* Products that are written an octet at a time, with no buffer between. */

INLINE bool writes_products(const Map *a) {
    return a->kind == MAP_PRODUCT && a->a.buffer && !a->b_take.buffer && !a->store.accumulate &&
           IS_OWN(a->out.dtype) && flat_stride(a, a->out, a->put) == SIZE && SIZE >= 4 &&
           (!a->b.buffer || (a->b.outer == 0 && (a->b.inner == 0 || a->extents.inner == 1)));
}

INLINE void load_factors(Acc *y, const Map *a, MapItem it, int rows) {
    if (a->b.buffer) {
        load_span(y, address_of(a->b, 0, it.row, it.mid, 0), a->b.row, rows, a->b.dtype);
    } else {
        FOR_SPAN (r, rows) {
            y[r] = 1;
        }
    }
}

INLINE Bits product_bits(Bits value, Acc factor, Acc alpha) {
    return result_bits(decode(value, DTYPE) * factor, alpha, false, 0, DTYPE);
}

/* Scalars that are taken from contiguous rows. False, with nothing written, if one is skipped. */
INLINE bool gather_scalars(const Map *a, MapItem it, int rows, i64 outer_end, Acc alpha) {
    u32 key[BLOCK];
    Acc y[BLOCK];
    u64 keys = a->take.at + it.row * a->take.row;
    if (!narrow_keys(key, a->take, it.row, rows, a->limit))
        return false;
    load_factors(y, a, it, rows);
    for (bool first = true; it.outer < outer_end; it.outer++, first = false) {
        u64 from = address_of(a->a, it.outer, 0, it.mid, 0);
        u64 out = address_of(a->out, it.outer, it.row, it.mid, 0);
        int done = 0;
        for (; done + OCTET <= rows; done += OCTET) {
            if (first) {
                fetch_line(keys + (done + BLOCK) * a->take.row);
                fetch_line(address_of(a->b, 0, it.row + done + BLOCK, it.mid, 0));
            }
            fetch_line(out + (done + BLOCK / 4) * SIZE);
            Bits value[OCTET];
            UNROLL
            for (int k = 0; k < OCTET; k++)
                value[k] = load_bits(from, key[done + k], SIZE);
            FOR_SPAN (k, OCTET) {
                store_bits(out, done + k, SIZE, product_bits(value[k], y[done + k], alpha));
            }
        }
        for (; done < rows; done++)
            store_bits(out, done, SIZE,
                       product_bits(load_bits(from, key[done], SIZE), y[done], alpha));
    }
    return true;
}

/* Rows of whole octets whose elements lie apart, as in a transposition. */
INLINE void gather_columns(const Map *a, MapItem it, int rows, i64 outer_end, Acc alpha) {
    Acc y[BLOCK];
    load_factors(y, a, it, rows);
    for (; it.outer < outer_end; it.outer++) {
        for (i64 column = 0; column < a->extents.inner; column += OCTET) {
            u64 from = address_of(a->a, it.outer, it.row, it.mid, column);
            u64 out = address_of(a->out, it.outer, it.row, it.mid, column);
            for (int r = 0; r < rows; r++, from += a->a.row, out += a->out.row) {
                fetch_line(from + r % OCTET * a->a.inner + FETCH_BYTES);
                Bits value[OCTET];
                UNROLL
                for (int k = 0; k < OCTET; k++)
                    value[k] = load_bits(from + k * a->a.inner, 0, SIZE);
                FOR_SPAN (k, OCTET) {
                    store_bits(out, k, SIZE, product_bits(value[k], y[r], alpha));
                }
            }
        }
    }
}

/* Rows that are taken from afar, or put there, go one by one once they fill a vector, as they can
 * then be fetched ahead. */
INLINE bool suits_blocks(const Map *a) {
    return a->extents.inner > 0 &&
           a->extents.inner <= (a->take.buffer || a->put.buffer ? SPAN_LEAST - 1 : BLOCK_WIDTH) &&
           (a->put.buffer ? a->a.buffer != 0 : flat_stride(a, a->out, a->put) != 0);
}

/* False, with nothing written, if a row is skipped. */
INLINE bool map_block(const Map *a, MapItem it, int rows, i64 outer_end, Acc alpha) {
    int width = (int)a->extents.inner, n = rows * width;
    i64 a_apart = flat_stride(a, a->a, a->take), b_apart = flat_stride(a, a->b, a->b_take);
    i64 out_apart = flat_stride(a, a->out, a->put);
    i64 a_offset[BLOCK], b_offset[BLOCK], out_offset[BLOCK];
    if (copies_rows(a) && copy_rows(a, it, rows, outer_end))
        return true;
    if (!suits_blocks(a))
        return false;
    if (a->put.buffer) {
        find_rows(out_offset, a, a->out, a->put, it.row, rows);
        a_apart = a->kind == MAP_COPY ? 0 : a_apart;
    }
    if (writes_products(a) && a->take.buffer && width == 1 && a->a.row == SIZE &&
        gather_scalars(a, it, rows, outer_end, alpha))
        return true;
    if (writes_products(a) && !a->take.buffer && !a_apart && width % OCTET == 0) {
        gather_columns(a, it, rows, outer_end, alpha);
        return true;
    }
    if (a->a.buffer && !a_apart && !find_rows(a_offset, a, a->a, a->take, it.row, rows))
        return false;
    if ((a->b.buffer || a->b_take.buffer) && !b_apart &&
        !find_rows(b_offset, a, a->b, a->b_take, it.row, rows))
        return false;
    Acc x[BLOCK + OCTET], y[BLOCK + OCTET];
    for (bool first = true; it.outer < outer_end; it.outer++, first = false) {
        u64 out = address_of(a->out, it.outer, it.row, it.mid, 0);
        fetch_columns(a, it, rows);
        if (!a->a.buffer) {
            store_empty_span(a->store.accumulate, out, out_apart, n, a->out.dtype);
        } else if (a->kind == MAP_COPY && a_apart) {
            copy_span(out, out_apart, address_of(a->a, it.outer, it.row, it.mid, 0), a_apart, n);
        } else if (a->kind == MAP_COPY) {
            copy_block(a, it, a_offset, out_offset, rows);
        } else {
            load_block(x, a->a, DTYPE, it, a_offset, a_apart, rows, width);
            if (a->b.buffer && (first || a->b.outer))
                load_block(y, a->b, a->b.dtype, it, b_offset, b_apart, rows, width);
            if (a->b.buffer)
                multiply_span(a, x, y, n);
            if (a->put.buffer)
                put_products(a, it, x, out_offset, rows, alpha);
            else
                store_span(x, alpha, a->store.accumulate, out, out_apart, n, a->out.dtype);
        }
    }
    return true;
}

INLINE MapItem block_item(const Map *a, i64 item, i64 blocks, i64 height, i64 depth) {
    i64 mid = split_rare(&item, a->mid);
    MapItem it = {item / blocks * depth, item % blocks * height, mid, 0};
    return it;
}

/* One item, one span of one row; or one block of narrow rows in a block of outer rows. */
KERNEL(map_spans, Map) {
    i64 stored = failed(a->fault) ? 0 : stored_rows(a->count, a->rows);
    if (stored == 0)
        return;
    Acc alpha = alpha_of(&a->store);
    bool in_blocks = suits_blocks(a) || copies_rows(a), by_words = writes_words(a);
    i64 height = suits_blocks(a) ? BLOCK / a->extents.inner : in_blocks ? BLOCK / OCTET : 1;
    i64 depth = in_blocks ? OUTER_BLOCK : 1, blocks = (stored + height - 1) / height;
    i64 items = in_blocks ? (a->extents.outer + depth - 1) / depth * blocks * a->mid.by
                          : count_map_items(a, a->extents.outer);
    FOR_EACH (item, items) {
        MapItem it = in_blocks ? block_item(a, item, blocks, height, depth) : map_item(a, item);
        i64 first = it.row, end = least(first + height, stored);
        i64 outer_end = least(it.outer + depth, a->extents.outer);
        if (in_blocks && map_block(a, it, (int)(end - first), outer_end, alpha))
            continue;
        for (; it.outer < outer_end; it.outer++) {
            for (it.row = first; it.row < end; it.row++) {
                if (it.column == 0 && it.row + FETCH_AHEAD < stored)
                    fetch_row(a, it, it.row + FETCH_AHEAD);
                map_span(a, it, alpha, by_words);
            }
        }
    }
}
