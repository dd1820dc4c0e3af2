/* Exact sums with no sort, on a CPU. Each element of the output has its terms in a table, to which
 * the entries are added in input order. The few elements that those do not settle are then marked,
 * and another pass over the entries sums them in limbs.
 *
 * A table serves one span of columns and one chunk of entries. Each of its rows has the span's
 * high terms, and then the middle ones, the low ones and what is lost. Skipped entries go to one
 * more row. */

#define MARKED ((Acc)-1) /* in the place of what is lost; `high` then has the bits of a slot */
#define TERMS_AHEAD 4    /* rows of several columns */

typedef struct {
    ScatterArgs s; /* moved on to its first column */
    GLOBAL Acc *table;
    GLOBAL u32 *counts;
    int n;
} TermColumns;

INLINE TermColumns term_columns(const TermArgs *a, i64 number, i64 copy) {
    const ScatterArgs *s = &a->scatter;
    i64 table = number * s->copies + copy;
    Column column;
    column.inner = split_rare(&number, a->spans) * SPAN;
    column.mid = split_rare(&number, s->mid);
    column.outer = number;
    TermColumns found = {from_column(s, column), AT(Acc, s->tables.at) + table * a->table_words,
                         AT(u32, s->counts.at + table * (s->rows + 1) * sizeof(u32)),
                         (int)least(s->inner.by - column.inner, SPAN)};
    return found;
}

INLINE Terms terms_in(const GLOBAL Acc *cell, i64 n) {
    Terms terms = {cell[0], cell[n], cell[2 * n], 0, cell[3 * n]};
    return terms;
}

INLINE void add_to_cell(GLOBAL Acc *cell, i64 n, Acc x) {
    Terms terms = terms_in(cell, n);
    add_to_terms(&terms, x);
    cell[0] = terms.high, cell[n] = terms.middle, cell[2 * n] = terms.low, cell[3 * n] = terms.lost;
}

INLINE GLOBAL Acc *cells_of_row(const TermColumns *c, i64 row) {
    return c->table + row * CELL_TERMS * c->n;
}

/* Most addends leave nothing after two terms. The others are listed, and go on in a second loop. */
INLINE void add_scalars_to_terms(const TermColumns *c, const KeyBlock *block, i64 first) {
    GLOBAL Acc *table = c->table;
    Acc x[BLOCK_KEYS], errors[BLOCK_KEYS];
    u32 key[BLOCK_KEYS];
    int left = 0;
    load_addends(x, &c->s, block, first);
    for (int done = 0; done < block->count; done += OCTET) {
        fetch_entries(&c->s, first + done);
        for (int i = done, end = (int)least(done + OCTET, block->count); i < end; i++) {
            fetch_line((uintptr_t)(table + (i64)block->key[i + KEYS_AHEAD] * CELL_TERMS));
            GLOBAL Acc *cell = table + (i64)block->key[i] * CELL_TERMS;
            Acc high = cell[0], middle = cell[1], error = two_sum(&middle, two_sum(&high, x[i]));
            cell[0] = high, cell[1] = middle;
            errors[left] = error, key[left] = block->key[i];
            left += BITS_OF(error) << 1 != 0;
        }
    }
    for (int i = 0; i < left; i++) {
        GLOBAL Acc *cell = table + (i64)key[i] * CELL_TERMS;
        Terms terms = terms_in(cell, 1);
        add_to_low_terms(&terms, errors[i]);
        cell[2] = terms.low, cell[3] = terms.lost;
    }
}

INLINE void add_rows_to_terms(const TermColumns *c, const KeyBlock *block, i64 first) {
    Acc x[SPAN];
    const int n = c->n;
    for (int i = 0; i < block->count; i++) {
        if (block->key[i] == c->s.rows)
            continue;
        fetch_lines((uintptr_t)cells_of_row(c, block->key[i + TERMS_AHEAD]),
                    CELL_TERMS * n * ACC_SIZE);
        GLOBAL Acc *cells = cells_of_row(c, block->key[i]);
        Acc weight = weight_at(&c->s, first + i);
        load_span(x, row_at(&c->s, first + i), c->s.r.values.inner, n, DTYPE);
        FOR_SPAN (k, n) {
            add_to_cell(cells + k, n, x[k] * weight);
        }
    }
}

/* One item, one table. */
KERNEL(fill_terms, TermArgs) {
    const ScatterArgs *s = &a->scatter;
    FOR_EACH (item, failed(s->fault) ? 0 : a->groups * s->copies) {
        TermColumns c = term_columns(a, item / s->copies, item % s->copies);
        for (i64 i = 0; i < a->table_words; i++)
            c.table[i] = 0;
        for (i64 row = 0; s->counts.buffer && row <= s->rows; row++)
            c.counts[row] = 0;
        i64 first = item % s->copies * s->chunk, end = least(first + s->chunk, s->n);
        for (; first < end; first += BLOCK_KEYS) {
            KeyBlock block;
            read_keys(&block, s->fault, keys_of(s), first, end);
            for (int i = 0; s->counts.buffer && i < block.count; i++)
                c.counts[block.key[i]]++;
            if (c.n == 1)
                add_scalars_to_terms(&c, &block, first);
            else
                add_rows_to_terms(&c, &block, first);
        }
    }
}

/* Of all the copies. Each addition to what is lost may have rounded it down by half a unit. */
INLINE Terms total_terms(const TermArgs *a, const GLOBAL Acc *cell, int n) {
    Terms total = terms_in(cell, n);
    for (int copy = 1; copy < a->scatter.copies; copy++) {
        Terms more = terms_in(cell + copy * a->table_words, n);
        for (int term = 0; term < TERMS; term++)
            add_to_terms(&total, term_of(more, term));
        total.lost += more.lost;
    }
    total.lost *= 1 + (Acc)a->scatter.n / (Acc)((u64)1 << FRACTION_BITS);
    return total;
}

INLINE u64 element_of(const TermColumns *c, i64 row, int k) {
    return c->s.r.out.at + row * c->s.r.out.row + k * c->s.r.out.inner;
}

INLINE void store_sum(const TermColumns *c, State sum, i64 row, int k) {
    const ScatterArgs *s = &c->s;
    u32 entries = 0;
    for (int copy = 0; s->counts.buffer && copy < s->copies; copy++)
        entries += c->counts[copy * (s->rows + 1) + row];
    State x[MAX_LANES] = {sum};
    store_exact(x, 0, &s->r.store, entries, element_of(c, row, k), lanes_for(SINGLE, 1),
                s->r.out.dtype);
}

/* False, with nothing written, if the element needs limbs. */
INLINE bool settle_element(const TermArgs *a, const TermColumns *c, Terms terms, i64 row, int k) {
    if (!a->limbs.buffer) {
        for (int term = 0; terms.lost == 0 && term < TERMS; term++) {
            if (term_of(terms, term) != 0)
                add_to_stored(AT(u64, element_of(c, row, k)), term_of(terms, term));
        }
        return terms.lost == 0;
    }
    State sum;
    if (!round_surely(&sum, terms))
        return false;
    store_sum(c, sum, row, k);
    return true;
}

/* The limbs of a marked element: in a slot, or else the accumulator's own. */
INLINE GLOBAL u64 *limbs_of(const TermColumns *c, GLOBAL u64 *slots, i64 row, int k) {
    return slots ? slots + (i64)BITS_OF(cells_of_row(c, row)[k]) * STORED_WORDS
                 : AT(u64, element_of(c, row, k));
}

INLINE bool is_marked(const TermColumns *c, i64 row, int k) {
    return cells_of_row(c, row)[3 * c->n + k] == MARKED;
}

/* Sums the marked elements of the rows from `low` up to `high`. */
OUTLINED void sum_marked(const TermColumns *RESTRICT c, GLOBAL u64 *slots, i64 low, i64 high) {
    const ScatterArgs *s = &c->s;
    for (i64 first = 0; first < s->n; first += BLOCK_KEYS) {
        KeyBlock block;
        u32 listed[BLOCK_KEYS];
        int count = 0;
        read_keys(&block, s->fault, keys_of(s), first, s->n);
        for (int i = 0; i < block.count; i++) {
            listed[count] = (u32)i;
            count += !outside(block.key[i] - low, high - low);
        }
        for (int i = 0; i < count; i++) {
            i64 row = block.key[listed[i]], entry = first + listed[i];
            for (int k = 0; k < c->n; k++) {
                if (!is_marked(c, row, k))
                    continue;
                Bits bits = load_bits(row_at(s, entry) + k * s->r.values.inner, 0, SIZE);
                add_any_to_stored(limbs_of(c, slots, row, k),
                                  decode(bits, DTYPE) * weight_at(s, entry));
            }
        }
    }
    for (i64 row = low; slots && row < high; row++) {
        for (int k = 0; k < c->n; k++) {
            if (is_marked(c, row, k))
                store_sum(c, round_stored((GLOBAL i64 *)limbs_of(c, slots, row, k)), row, k);
        }
    }
}

/* One item, a stripe of a table's rows, with slots of its own. */
KERNEL(settle_terms, TermArgs) {
    const ScatterArgs *s = &a->scatter;
    FOR_EACH (item, failed(s->fault) ? 0 : a->groups * a->stripes) {
        TermColumns c = term_columns(a, item / a->stripes, 0);
        GLOBAL u64 *slots =
            a->limbs.buffer ? AT(u64, a->limbs.at) + item * a->slots * STORED_WORDS : 0;
        i64 row = item % a->stripes * a->stripe, end = least(row + a->stripe, s->rows);
        for (i64 marked = 0, low = row; row < end; row++) {
            low = marked ? low : row;
            for (int k = 0; k < c.n; k++) {
                GLOBAL Acc *cell = cells_of_row(&c, row) + k;
                if (settle_element(a, &c, total_terms(a, cell, c.n), row, k))
                    continue;
                for (int i = 0; slots && i < STORED_WORDS; i++)
                    slots[marked * STORED_WORDS + i] = 0;
                cell[0] = constant_of((u64)marked++), cell[3 * c.n] = MARKED;
            }
            if (marked && (row + 1 == end || (slots && marked + c.n > a->slots))) {
                sum_marked(&c, slots, low, row + 1);
                marked = 0;
            }
        }
    }
}
