/* The ordered sum with no sort: one thread reads and checks the entries in input order, and each
 * destination keeps its unfinished tree.
 *
 * A destination's cell has 2^cell_bits slots, with the count of its entries in the last. The entry
 * that would go there completes the cell, whose sum then climbs: where bit `level` of the number of
 * whole cells is set, that level's table holds the sum of 2^level of them. Skipped entries go to
 * one more row, which is not stored. */

#define ROWS_AHEAD 4096 /* bytes */

/* Returns where x is to wait, if it is not the key's last subtree. */
INLINE GLOBAL State *climb_levels(const ScatterArgs *a, i64 key, u32 cells, bool is_last, State *x,
                                  int width) {
    GLOBAL State *levels = AT(State, a->tables.at) + ((a->rows + 1) << a->cell_bits);
    return climb_memory(x, levels + key * width, (a->rows + 1) * width, cells, is_last, width);
}

INLINE Keys keys_of(const ScatterArgs *a) {
    Keys keys = {a->keys, a->rows, a->bounds};
    return keys;
}

INLINE u64 row_at(const ScatterArgs *a, i64 entry) {
    return a->r.values.at + entry_or_self(a->r.take, entry) * a->r.values.row;
}

INLINE Acc weight_at(const ScatterArgs *a, i64 entry) {
    View weights = a->r.weights;
    return weights.buffer ? load_value(weights.at + entry * weights.row, weights.dtype) : 1;
}

/* Scalars: a slot holds the addend itself. `bits` is a constant. */

INLINE GLOBAL State *cell_of(const ScatterArgs *a, i64 key, int bits) {
    return AT(State, a->tables.at) + (key << bits);
}

INLINE GLOBAL u32 *count_in(GLOBAL State *cell, int bits) {
    return (GLOBAL u32 *)(cell + (1 << bits) - 1);
}

INLINE void load_cell(State *terms, const GLOBAL State *cell, int bits) {
    FOR_SPAN (i, 1 << bits) {
        terms[i] = cell[i];
    }
}

/* Of the entries from `first` on. Those that are skipped may have no row to take. */
INLINE void load_scalars(State *x, const ScatterArgs *a, const KeyBlock *block, i64 first) {
    View weights = a->r.weights;
    if (a->r.take.buffer) {
        for (int i = 0; i < block->count; i++)
            x[i] = block->key[i] < a->rows ? decode(load_bits(row_at(a, first + i), 0, SIZE), DTYPE)
                                           : 0;
    } else {
        load_span(x, row_at(a, first), a->r.values.row, block->count, DTYPE);
    }
    if (!weights.buffer)
        return;
    Acc weight[BLOCK_KEYS];
    load_span(weight, weights.at + first * weights.row, weights.row, block->count, weights.dtype);
    FOR_SPAN (i, block->count) {
        x[i] = addend_of(x[i], weight[i], true);
    }
}

INLINE void push_scalar(const ScatterArgs *a, i64 key, State x, int bits) {
    const u32 last = (1u << bits) - 1;
    GLOBAL State *cell = cell_of(a, key, bits);
    u32 before = (*count_in(cell, bits))++;
    if ((before & last) != last) {
        cell[before & last] = x;
        return;
    }
    State terms[RUN];
    load_cell(terms, cell, bits);
    terms[last] = x;
    x = bits == OCTET_BITS ? tree_of_octet(terms) : tree_of_terms(terms, RUN);
    *climb_levels(a, key, before >> bits, false, &x, 1) = x;
}

/* An octet of one key completes a small cell, and leaves it as full as it was. It reads up to two
 * octets from x. */
INLINE void push_streak(const ScatterArgs *a, i64 key, const State *x) {
    GLOBAL State *cell = cell_of(a, key, OCTET_BITS);
    u32 before = *count_in(cell, OCTET_BITS);
    int held = (int)(before % OCTET);
    State terms[2 * OCTET];
    load_cell(terms, cell, OCTET_BITS);
    FOR_SPAN (i, OCTET) {
        terms[held + i] = x[i];
        cell[i] = x[OCTET - held + i];
    }
    *count_in(cell, OCTET_BITS) = before + OCTET;
    State tree = tree_of_octet(terms);
    *climb_levels(a, key, before / OCTET, false, &tree, 1) = tree;
}

INLINE void push_scalars(const ScatterArgs *a, const KeyBlock *block, const State *x, i64 first,
                         int bits) {
    for (int i = 0; i < block->count; i += OCTET) {
        fetch_keys(keys_of(a), first + i);
        fetch_line(a->r.values.at + (first + i + 2 * BLOCK_KEYS) * a->r.values.row);
        if (bits == OCTET_BITS && is_streak(block, i)) {
            push_streak(a, block->key[i], x + i);
            continue;
        }
        for (int k = i, end = (int)least(i + OCTET, block->count); k < end; k++) {
            if (bits == OCTET_BITS)
                fetch_line((uintptr_t)cell_of(a, block->key[k + KEYS_AHEAD], bits));
            push_scalar(a, block->key[k], x[k], bits);
        }
    }
}

INLINE void sum_scalar_trees(const ScatterArgs *a, int bits) {
    for (i64 key = 0; key <= a->rows; key++)
        *count_in(cell_of(a, key, bits), bits) = 0;
    KeyBlock block;
    State addends[BLOCK_KEYS + OCTET] = {0};
    for (i64 first = 0; first < a->n; first += BLOCK_KEYS) {
        read_keys(&block, a->fault, keys_of(a), first, a->n);
        if (block.has_bad)
            return;
        load_scalars(addends, a, &block, first);
        push_scalars(a, &block, addends, first, bits);
    }
    Acc alpha = alpha_of(&a->r.store);
    for (i64 key = 0; key < a->rows; key++) {
        GLOBAL State *cell = cell_of(a, key, bits);
        u32 count = *count_in(cell, bits);
        u64 out = a->r.out.at + key * a->r.out.row;
        State terms[RUN];
        load_cell(terms, cell, bits);
        State x = tree_of_terms(terms, (int)(count & ((1u << bits) - 1)));
        climb_levels(a, key, count >> bits, true, &x, 1);
        if (count > 0)
            store_element(x, alpha, a->r.store.accumulate, out, a->r.out.dtype);
        else
            store_empty(a->r.store.accumulate, out, 0, lanes_for(SINGLE, 1), a->r.out.dtype);
    }
}

/* Longer rows: a slot holds the entry's number, and the row waits in the cache. */

INLINE void sum_entries(State (*x)[SPAN], const ScatterArgs *a, const GLOBAL u32 *entry,
                        int count) {
    u64 at[OCTET];
    Acc weight[OCTET];
    for (int k = 0; k < count; k++)
        at[k] = row_at(a, entry[k]), weight[k] = weight_at(a, entry[k]);
    sum_octet(x, &a->r, at, weight, count, (int)a->r.extents.inner);
}

INLINE void sum_row_trees(const ScatterArgs *a) {
    const int last = OCTET - 1;
    int width = (int)a->r.extents.inner;
    i64 bytes = a->r.values.inner == SIZE ? width * SIZE : 1, ahead = ROWS_AHEAD / (width * SIZE);
    Acc alpha = alpha_of(&a->r.store);
    State x[2][SPAN];
    for (i64 key = 0; key < a->rows; key++)
        words_of(a->tables)[key * OCTET + last] = 0;
    /* After the entries, each row has a step that ends its tree. */
    for (i64 step = 0; step < a->n + a->rows; step++) {
        bool ends = step >= a->n;
        i64 key = ends ? step - a->n : key_of(keys_of(a), integer_at(a->keys, step));
        if (key == a->rows && a->bounds != BOUNDS_SKIP) {
            note_bad(a->fault, step);
            return;
        }
        if (key == a->rows)
            continue;
        GLOBAL u32 *cell = words_of(a->tables) + key * OCTET;
        u32 before = cell[last];
        int count = before % OCTET;
        if (!ends) {
            if (step + ahead < a->n)
                fetch_lines(row_at(a, step + ahead), bytes);
            cell[last] = before + 1;
            cell[count++] = (u32)step;
            if (count < OCTET)
                continue;
        }
        if (count > 0) {
            sum_entries(x, a, cell, count);
        } else {
            FOR_SPAN (i, width) {
                x[0][i] = IDENTITY;
            }
        }
        GLOBAL State *waiting = climb_levels(a, key, before / OCTET, ends, x[0], width);
        u64 out = a->r.out.at + key * a->r.out.row;
        if (!ends) {
            cell[last] = before + 1;
            FOR_SPAN (i, width) {
                waiting[i] = x[0][i];
            }
        } else if (before > 0) {
            store_span(x[0], alpha, a->r.store.accumulate, out, a->r.out.inner, width,
                       a->r.out.dtype);
        } else {
            store_empty_span(a->r.store.accumulate, out, a->r.out.inner, width, a->r.out.dtype);
        }
    }
}

KERNEL(sum_trees, ScatterArgs) {
    if (self.id > 0 || failed(a->fault))
        return;
    if (a->r.extents.inner > 1)
        sum_row_trees(a);
    else if (a->cell_bits == RUN_BITS)
        sum_scalar_trees(a, RUN_BITS);
    else
        sum_scalar_trees(a, OCTET_BITS);
}
