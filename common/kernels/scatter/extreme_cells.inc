/* Extremes with no sort. Each element of the output has a cell in scratch, which keeps the largest
 * of its entries' claims. The keys are checked on the way. */

INLINE GLOBAL u64 *cells_of(const ScatterArgs *s, i64 table, i64 mid, i64 column) {
    return AT(u64, s->tables.at) + (table * s->rows * s->mid.by + mid) * s->inner.by + column;
}

/* Negative for an entry that is left out. */
INLINE i64 checked_key(const ScatterArgs *s, i64 entry, i64 value) {
    i64 key = wrapped(value, s->rows, s->bounds);
    if (!outside(key, s->rows))
        return key;
    if (s->bounds != BOUNDS_SKIP)
        note_bad(s->fault, entry);
    return -1;
}

#if SHAPE_GPU
/* One item, one column of BATCH entries that lie far apart. Most lose to what their cell holds
 * already, and need no atomic. */
KERNEL(claim_cells, CellArgs) {
    const ScatterArgs *s = &a->scatter;
    i64 width = s->mid.by * s->inner.by;
    FOR_EACH (item, failed(s->fault) ? 0 : s->r.extents.outer * s->batches.by * width) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 first = split(&outer, s->batches), entry[BATCH], key[BATCH], row[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            entry[k] = key[k] = row[k] = least(first + k * s->batches.by, s->n - 1);
        look_up(s->keys, key);
        if (s->r.take.buffer) {
            look_up(s->r.take, row);
            UNROLL
            for (int k = 0; k < BATCH; k++)
                row[k] = outside(key[k], s->rows) ? 0 : row[k];
        }
        u64 values = address_of(s->r.values, outer, 0, mid, column), seen[BATCH];
        GLOBAL u64 *cells = cells_of(s, outer, mid, column);
        Bits bits[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            bits[k] = load_once(AT(Element, values + row[k] * s->r.values.row));
        UNROLL
        for (int k = 0; k < BATCH; k++)
            key[k] = checked_key(s, entry[k], key[k]);
        UNROLL
        for (int k = 0; k < BATCH; k++)
            seen[k] = key[k] < 0 ? ~(u64)0 : glance_u64(cells + key[k] * width);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            u64 claim = claim_of(grade_of(a->extreme.grading, bits[k]), entry[k]);
            if (claim > seen[k])
                atomic_max_u64(cells + key[k] * width, claim);
        }
    }
}
#else
/* The width is a constant where it is 1. */
INLINE void claim_stretch(const CellArgs *a, GLOBAL u64 *cells, u64 values, i64 entry, i64 end,
                          i64 width) {
    const ScatterArgs *s = &a->scatter;
    i64 apart = s->mid.by * width;
    for (; entry < end; entry++) {
        i64 key = checked_key(s, entry, integer_at(s->keys, entry));
        if (key < 0)
            continue;
        u64 row = values + entry_or_self(s->r.take, entry) * s->r.values.row;
        for (i64 i = 0; i < width; i++) {
            Bits bits = load_bits(row + i * s->r.values.inner, 0, SIZE);
            u64 claim = claim_of(grade_of(a->extreme.grading, bits), entry);
            u64 seen = cells[key * apart + i];
            cells[key * apart + i] = claim > seen ? claim : seen;
        }
    }
}

/* One item, one of the `copies` tables of an outer row, and a chunk of entries. */
KERNEL(claim_cells, CellArgs) {
    const ScatterArgs *s = &a->scatter;
    FOR_EACH (table, failed(s->fault) ? 0 : s->r.extents.outer * s->copies) {
        i64 first = table % s->copies * s->chunk, end = least(first + s->chunk, s->n);
        GLOBAL u64 *cells = cells_of(s, table, 0, 0);
        for (i64 i = 0; i < s->rows * s->mid.by * s->inner.by; i++)
            cells[i] = 0;
        for (i64 mid = 0; mid < s->mid.by; mid++, cells += s->inner.by) {
            u64 values = address_of(s->r.values, table / s->copies, 0, mid, 0);
            if (s->inner.by == 1)
                claim_stretch(a, cells, values, first, end, 1);
            else
                claim_stretch(a, cells, values, first, end, s->inner.by);
        }
    }
}
#endif

/* One item, one element of the output. */
KERNEL(store_cells, CellArgs) {
    const ScatterArgs *s = &a->scatter;
    i64 table = s->rows * s->mid.by * s->inner.by, copies = SHAPE_GPU ? 1 : s->copies;
    FOR_EACH (item, failed(s->fault) ? 0 : s->r.extents.outer * table) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 row = split(&outer, a->rows);
        const GLOBAL u64 *cells = AT(u64, s->tables.at) + item + outer * (copies - 1) * table;
        u64 cell = cells[0];
        for (i64 copy = 1; copy < copies; copy++)
            cell = cells[copy * table] > cell ? cells[copy * table] : cell;
        u32 entry = ~(u32)cell;
        Bits grade = (Bits)(cell >> 32), bits = bits_of_grade(a->extreme.grading, grade);
        if (grade == NAN_GRADE)
            bits = load_bits(
                address_of(s->r.values, outer, entry_or_self(s->r.take, entry), mid, column), 0,
                SIZE);
        store_bits(address_of(s->r.out, outer, row, mid, column), 0, SIZE, cell ? bits : 0);
        if (a->extreme.positions.buffer)
            *AT(i64, address_of(a->extreme.positions, outer, row, mid, column)) =
                cell ? position_of(a->extreme.after, a->extreme.length, entry) : (i64)-1;
    }
}
