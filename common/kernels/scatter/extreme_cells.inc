/* Extremes with no sort. Each element of the output has a cell in scratch, which keeps the
 * strongest of its entries' claims. The keys are checked on the way. */

INLINE GLOBAL Claim *cells_of(const ScatterArgs *s, i64 table, i64 mid, i64 column) {
    return AT(Claim, s->tables.at) + (table * s->rows * s->mid.by + mid) * s->inner.by + column;
}

#if SHAPE_GPU
/* Negative for an entry that is left out. */
INLINE i64 checked_key(const ScatterArgs *s, i64 entry, i64 value) {
    i64 key = wrapped(value, s->rows, s->bounds);
    if (!outside(key, s->rows))
        return key;
    if (s->bounds != BOUNDS_SKIP)
        note_bad(s->fault, entry);
    return -1;
}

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
#define NEAR_CELL_BYTES 262144 /* which are not worth fetching */

/* Of one column. A skipped entry may have no row to take. */
INLINE void load_grades(Bits *grade, const CellArgs *a, const KeyBlock *block, u64 values,
                        i64 first) {
    const ScatterArgs *s = &a->scatter;
    i64 apart = s->r.values.row;
    u64 from = values + first * apart;
    if (s->r.take.buffer || apart != SIZE) {
        for (int i = 0; i < block->count; i++) {
            i64 row = block->key[i] < s->rows ? entry_or_self(s->r.take, first + i) : 0;
            grade[i] = grade_of(a->extreme.grading, load_bits(values + row * apart, 0, SIZE));
        }
        return;
    }
    FOR_SPAN (i, block->count) {
        grade[i] = grade_of(a->extreme.grading, load_bits(from, i, SIZE));
    }
}

INLINE void claim_cell(GLOBAL Claim *cells, i64 width, u32 key, i64 rows, Claim claim) {
    if (key < rows)
        cells[key * width] = stronger(claim, cells[key * width]);
}

/* `is_far` is a constant. */
INLINE void claim_block(const ScatterArgs *s, GLOBAL Claim *cells, i64 width, const KeyBlock *block,
                        const Bits *grade, i64 first, bool is_far) {
    int i = 0;
    for (; i + OCTET <= block->count; i += OCTET) {
        fetch_entries(s, first + i);
        UNROLL
        for (int k = i; k < i + OCTET; k++) {
            if (is_far)
                fetch_line((uintptr_t)(cells + block->key[k + KEYS_AHEAD] * width));
            claim_cell(cells, width, block->key[k], s->rows, claim_of(grade[k], first + k));
        }
    }
    for (; i < block->count; i++)
        claim_cell(cells, width, block->key[i], s->rows, claim_of(grade[i], first + i));
}

/* One item, one of the `copies` tables of an outer row, and a chunk of entries. */
KERNEL(claim_cells, CellArgs) {
    const ScatterArgs *s = &a->scatter;
    i64 width = s->mid.by * s->inner.by;
    FOR_EACH (table, failed(s->fault) ? 0 : s->r.extents.outer * s->copies) {
        i64 first = table % s->copies * s->chunk, end = least(first + s->chunk, s->n);
        GLOBAL Claim *cells = cells_of(s, table, 0, 0);
        for (i64 i = 0; i < s->rows * width; i++)
            cells[i] = claim_of(0, -1);
        for (; first < end; first += BLOCK_KEYS) {
            KeyBlock block;
            Bits grade[BLOCK_KEYS];
            read_keys(&block, s->fault, keys_of(s), first, end);
            for (i64 i = 0; i < width; i++) {
                Column column = column_at(s, table / s->copies * width + i);
                load_grades(grade, a, &block, address_in(s->r.values, column, 0), first);
                if (width == 1 && s->rows * sizeof(Claim) <= NEAR_CELL_BYTES)
                    claim_block(s, cells, 1, &block, grade, first, false);
                else
                    claim_block(s, cells + i, width, &block, grade, first, true);
            }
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
        const GLOBAL Claim *cells = AT(Claim, s->tables.at) + item + outer * (copies - 1) * table;
        Claim cell = cells[0];
        for (i64 copy = 1; copy < copies; copy++)
            cell = stronger(cells[copy * table], cell);
        u32 entry = ~RANK_OF_CLAIM(cell);
        bool is_claimed = RANK_OF_CLAIM(cell) != 0;
        Bits grade = GRADE_OF_CLAIM(cell), bits = bits_of_grade(a->extreme.grading, grade);
        if (grade == NAN_GRADE)
            bits = load_bits(
                address_of(s->r.values, outer, entry_or_self(s->r.take, entry), mid, column), 0,
                SIZE);
        store_bits(address_of(s->r.out, outer, row, mid, column), 0, SIZE, is_claimed ? bits : 0);
        if (a->extreme.positions.buffer)
            *AT(i64, address_of(a->extreme.positions, outer, row, mid, column)) =
                is_claimed ? position_of(a->extreme.after, a->extreme.length, entry) : (i64)-1;
    }
}
