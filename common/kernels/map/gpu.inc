/* Maps that a GPU does faster when it knows the layout. */

/* Flat maps write a copy of `a`, or twice `a` times b, where `a` and `out` are contiguous and
 * aligned as a whole, whatever their width. One work-group, FLAT_PACKS packs for each thread. */

#define FLAT_ELEMENTS (FLAT_PACKS * GROUP * PACK)

/* Loads b at BATCH places, and returns a mask of those that b_take does not skip. For the others it
 * reads the start of `a`, as b may be empty. */
INLINE u32 load_factors(const Map *a, i64 *row, const i64 *column, Acc *factor) {
    u64 at[BATCH];
    u32 present = 0;
    look_up(a->b_take, row);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        bool skipped = a->b_take.buffer && outside(row[k], a->limit);
        at[k] = skipped ? a->a.at : address_of(a->b, 0, row[k], 0, column[k]);
        present |= (u32)!skipped << k;
    }
    load_batch(factor, at, a->b.dtype);
    return present;
}

/* The factors of a thread's packs, lane after lane. A row holds at least a pack, so a pack meets
 * at most two. */
INLINE u32 factors_by_row(const Map *a, i64 first, i64 rows, Acc *factor) {
    i64 row[BATCH], column[BATCH] = {0};
    int in_first_row[FLAT_PACKS];
    UNROLL
    for (int k = 0; k < FLAT_PACKS; k++) {
        row[2 * k] = first + k * GROUP * PACK;
        in_first_row[k] = (int)least(a->extents.inner - split(&row[2 * k], a->columns), PACK);
        row[2 * k + 1] = least(row[2 * k] + 1, rows - 1);
    }
    Acc of_row[BATCH];
    u32 rows_present = load_factors(a, row, column, of_row), present = 0;
    UNROLL
    for (int i = 0; i < FLAT_PACKS * PACK; i++) {
        int k = i / PACK;
        bool is_first = i % PACK < in_first_row[k];
        factor[i] = is_first ? of_row[2 * k] : of_row[2 * k + 1];
        present |= (rows_present >> (2 * k + !is_first) & 1) << i;
    }
    return present;
}

/* Where b is one row, in whole packs. */
INLINE u32 factors_by_column(const Map *a, i64 first, Acc *factor) {
    WITH_DTYPE (known, a->b.dtype) {
        UNROLL
        for (int k = 0; k < FLAT_PACKS; k++) {
            i64 row = first + k * GROUP * PACK;
            u64 at = a->b.at + split(&row, a->columns) * SIZE_OF(known);
            Raw raw = load_raw(at, 0, lanes_for(PACKED, 1), SIZE_OF(known));
            decode_lanes(factor + k * PACK, &raw, lanes_for(PACKED, 1), known);
        }
    }
    return ~0u;
}

INLINE u32 factors_by_element(const Map *a, i64 first, Acc *factor) {
    i64 row[FLAT_PACKS * PACK], column[FLAT_PACKS * PACK];
    u32 present = 0;
    UNROLL
    for (int i = 0; i < FLAT_PACKS * PACK; i++) {
        if (i % PACK == 0) {
            row[i] = first + i * GROUP;
            column[i] = split(&row[i], a->columns);
        } else {
            bool wraps = column[i - 1] + 1 == a->extents.inner;
            row[i] = row[i - 1] + wraps;
            column[i] = wraps ? 0 : column[i - 1] + 1;
        }
    }
    UNROLL
    for (int i = 0; i < FLAT_PACKS * PACK; i += BATCH)
        present |= load_factors(a, row + i, column + i, factor + i) << i;
    return present;
}

INLINE Bits doubled(Bits bits, Acc factor, bool present) {
    return written_bits(2 * decode(bits, DTYPE) * factor, 1, present);
}

/* The last work-group takes single elements. */
INLINE void map_flat_end(const Map *a, i64 first, i64 length, bool doubles) {
    for (i64 i = first; i < length; i += GROUP) {
        Bits bits = a->a.buffer ? load_bits(a->a.at, i, SIZE) : 0;
        if (doubles) {
            i64 row = i;
            i64 column = split(&row, a->columns);
            row = entry_or_self(a->b_take, row);
            bool present = !a->b_take.buffer || !outside(row, a->limit);
            Acc factor = present ? load_value(address_of(a->b, 0, row, 0, column), a->b.dtype) : 0;
            bits = doubled(bits, factor, present);
        }
        store_bits(a->out.at, i, SIZE, bits);
    }
}

typedef enum { NO_FACTORS, BY_ROW, BY_COLUMN, BY_EACH } Factors;

INLINE void map_flat(const Map *a, Thread self, Factors factors) {
    i64 rows = failed(a->fault) ? 0 : stored_rows(a->count, a->rows);
    i64 begin = self.group * FLAT_ELEMENTS, first = begin + self.local_id * PACK;
    if (begin + FLAT_ELEMENTS > rows * a->extents.inner) {
        map_flat_end(a, begin + self.local_id, rows * a->extents.inner, factors != NO_FACTORS);
        return;
    }
    Lanes lanes = lanes_for(PACKED, 1);
    Raw raw[FLAT_PACKS];
    UNROLL
    for (int k = 0; k < FLAT_PACKS; k++) {
        u64 at = a->a.at + (first + k * GROUP * PACK) * SIZE;
        raw[k] = factors != NO_FACTORS || a->a.buffer ? load_raw(at, 0, lanes, SIZE) : no_bits();
    }
    Acc factor[FLAT_PACKS * MAX_LANES];
    u32 present = factors == BY_ROW      ? factors_by_row(a, first, rows, factor)
                  : factors == BY_COLUMN ? factors_by_column(a, first, factor)
                  : factors == BY_EACH   ? factors_by_element(a, first, factor)
                                         : 0;
    UNROLL
    for (int k = 0; k < FLAT_PACKS; k++) {
        Raw result = factors == NO_FACTORS ? raw[k] : no_bits();
        FOR_LANES (l, lanes) {
            int i = k * PACK + l;
            if (factors != NO_FACTORS)
                set_lane(&result, lanes, SIZE, l,
                         doubled(lane_of(&raw[k], lanes, SIZE, l), factor[i], present >> i & 1));
        }
        store_raw(&result, a->out.at + (first + k * GROUP * PACK) * SIZE, 0, lanes, SIZE);
    }
}

KERNEL(copy_flat, Map) {
    map_flat(a, self, NO_FACTORS);
}

KERNEL(double_by_row, Map) {
    map_flat(a, self, BY_ROW);
}

KERNEL(double_by_column, Map) {
    map_flat(a, self, BY_COLUMN);
}

KERNEL(double_by_element, Map) {
    map_flat(a, self, BY_EACH);
}

/* A copy, or a product with one factor for each row, where `a` is contiguous from row to row and
 * `out` within a row. One work-group transposes GROUP rows of DEEP_BATCH columns in local memory.
 */
KERNEL(map_transposed, Map) {
    bool stopped = failed(a->fault);
    LOCAL Bits *block = (LOCAL Bits *)self.shared;
    const int pitch = GROUP + 4; /* spreads a row's elements over the banks */
    i64 top = self.group;
    i64 left = split(&top, a->columns) * DEEP_BATCH;
    top *= GROUP;
    i64 row = least(top + self.local_id, a->rows - 1);
    u64 from = address_of(a->a, 0, row, 0, left);
    Bits bits[DEEP_BATCH];
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++)
        bits[k] = left + k < a->extents.inner ? load_bits(from + k * a->a.inner, 0, SIZE) : 0;
    if (a->b.buffer) {
        Acc factor = load_value(a->b.at + row * a->b.row, a->b.dtype);
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++)
            bits[k] = written_bits(decode(bits[k], DTYPE) * factor, 1, true);
    }
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++)
        block[k * pitch + self.local_id] = bits[k];
    group_barrier();
    int column = self.local_id % DEEP_BATCH, first = self.local_id / DEEP_BATCH;
    u64 to = address_of(a->out, 0, top + first, 0, left + column);
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++) {
        int below = k * (GROUP / DEEP_BATCH);
        if (!stopped && left + column < a->extents.inner && top + first + below < a->rows)
            store_bits(to + below * a->out.row, 0, SIZE, block[column * pitch + first + below]);
    }
}
