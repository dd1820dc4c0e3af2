/* The ordered sum with no sort: one thread reads and checks the entries in input order, and each
 * destination keeps its unfinished tree.
 *
 * A destination's cell has 2^cell_bits slots, and a small one counts its entries in the last. The
 * entry that would go there completes the cell, whose sum then climbs: where bit `level` of the
 * number of whole cells is set, that level's table holds the sum of 2^level of them. Skipped
 * entries go to one more row, which is not stored. */

#define ROWS_AHEAD 4096 /* bytes */

INLINE GLOBAL State *levels_of(const ScatterArgs *a) {
    return AT(State, a->tables.at) + ((a->rows + 1) << a->cell_bits);
}

/* Returns where x is to wait, if it is not the key's last subtree. */
INLINE GLOBAL State *climb_levels(const ScatterArgs *a, i64 key, u32 cells, bool is_last, State *x,
                                  int width) {
    return climb_memory(x, levels_of(a) + key * width, (a->rows + 1) * width, cells, is_last,
                        width);
}

/* Scalars: a slot holds the addend itself. `bits` is a constant. */

INLINE GLOBAL State *cell_of(const ScatterArgs *a, i64 key, int bits) {
    return AT(State, a->tables.at) + (key << bits);
}

/* In large cells the counts would all fall into a few sets of the nearest cache. */
INLINE GLOBAL u32 *count_of(const ScatterArgs *a, i64 key, int bits) {
    return bits == OCTET_BITS ? (GLOBAL u32 *)(cell_of(a, key, bits) + OCTET - 1)
                              : words_of(a->counts) + key;
}

INLINE void load_cell(State *terms, const GLOBAL State *cell, int bits) {
    const int slots = 1 << bits;
    FOR_SPAN (i, slots) {
        terms[i] = cell[i];
    }
}

INLINE void push_tree(const ScatterArgs *a, i64 key, u32 cells, State x) {
    GLOBAL State *waiting = climb_levels(a, key, cells, false, &x, 1);
    *waiting = x;
}

/* Returns the key's entries before this one. */
INLINE u32 count_entry(const ScatterArgs *a, i64 key, int bits) {
    return (*count_of(a, key, bits))++;
}

/* The tree of a cell whose last addend is x. */
INLINE State tree_of_cell(const GLOBAL State *cell, State x, int bits) {
    State terms[RUN];
    load_cell(terms, cell, bits);
    terms[(1 << bits) - 1] = x;
    return bits == OCTET_BITS ? tree_of_octet(terms) : tree_of_terms(terms, RUN);
}

OUTLINED State tree_of_large_cell(const GLOBAL State *cell, State x) {
    return tree_of_cell(cell, x, RUN_BITS);
}

INLINE void push_scalar(const ScatterArgs *a, i64 key, u32 before, State x, int bits) {
    const u32 last = (1u << bits) - 1;
    GLOBAL State *cell = cell_of(a, key, bits);
    if ((before & last) != last) {
        cell[before & last] = x;
        return;
    }
    x = bits == OCTET_BITS ? tree_of_cell(cell, x, bits) : tree_of_large_cell(cell, x);
    push_tree(a, key, before >> bits, x);
}

/* An octet of one key completes a small cell, and leaves it as full as it was. It reads up to two
 * octets from x. */
INLINE void push_streak(const ScatterArgs *a, i64 key, const State *x) {
    GLOBAL State *cell = cell_of(a, key, OCTET_BITS);
    u32 before = *count_of(a, key, OCTET_BITS);
    int held = (int)(before % OCTET);
    State terms[2 * OCTET];
    load_cell(terms, cell, OCTET_BITS);
    FOR_SPAN (i, OCTET) {
        terms[held + i] = x[i];
    }
    UNROLL
    for (int i = 0; i < OCTET - 1; i++)
        cell[i] = x[OCTET - held + i];
    *count_of(a, key, OCTET_BITS) = before + OCTET;
    push_tree(a, key, before / OCTET, tree_of_octet(terms));
}

INLINE void push_scalars(const ScatterArgs *a, const KeyBlock *block, const State *x, i64 first,
                         int bits) {
    for (int i = 0; i < block->count; i += OCTET) {
        fetch_entries(a, first + i);
        if (bits == OCTET_BITS && is_streak(block, i)) {
            push_streak(a, block->key[i], x + i);
            continue;
        }
        if (i + OCTET > block->count) {
            for (int k = i; k < block->count; k++)
                push_scalar(a, block->key[k], count_entry(a, block->key[k], bits), x[k], bits);
            continue;
        }
        if (bits == RUN_BITS) {
            UNROLL
            for (int k = 0; k < OCTET; k++) {
                u32 key = block->key[i + k];
                push_scalar(a, key, count_entry(a, key, bits), x[i + k], bits);
            }
            continue;
        }
        /* Small cells lie far, and loads of their counts overlap best with no stores between. */
        u32 before[OCTET];
        UNROLL
        for (int k = 0; k < OCTET; k++) {
            fetch_line((uintptr_t)cell_of(a, block->key[i + k + KEYS_AHEAD], bits));
            before[k] = count_entry(a, block->key[i + k], bits);
        }
        UNROLL
        for (int k = 0; k < OCTET; k++)
            push_scalar(a, block->key[i + k], before[k], x[i + k], bits);
    }
}

/* Ends the trees of `n` keys side by side, since no branch on their counts can be predicted. */
INLINE void store_scalars(const ScatterArgs *a, i64 first, int n, Acc alpha, int bits) {
    State x[SPAN];
    u32 count[SPAN], cells[SPAN], all = 0;
    bool has_empty = false;
    for (int i = 0; i < n; i++) {
        GLOBAL State *cell = cell_of(a, first + i, bits);
        State terms[RUN];
        load_cell(terms, cell, bits);
        count[i] = *count_of(a, first + i, bits), cells[i] = count[i] >> bits;
        all |= cells[i], has_empty |= count[i] == 0;
        x[i] = tree_of_terms(terms, (int)(count[i] & ((1u << bits) - 1)));
    }
    end_trees(x, levels_of(a) + first, a->rows + 1, cells, all, n);
    for (int i = 0; a->r.store.averages && i < n; i++)
        x[i] = mean_of(x[i], count[i] + !count[i]);
    u64 out = a->r.out.at + first * a->r.out.row;
    if (!has_empty) {
        store_span(x, alpha, a->r.store.accumulate, out, a->r.out.row, n, a->r.out.dtype);
        return;
    }
    for (int i = 0; i < n; i++, out += a->r.out.row) {
        if (count[i] > 0)
            store_element(x[i], alpha, a->r.store.accumulate, out, a->r.out.dtype);
        else
            store_empty(a->r.store.accumulate, out, 0, lanes_for(SINGLE, 1), a->r.out.dtype);
    }
}

INLINE void sum_scalar_trees(const ScatterArgs *a, const ScatterArgs *shared, int bits) {
    for (i64 key = 0; key <= a->rows; key++)
        *count_of(a, key, bits) = 0;
    KeyBlock block;
    State addends[BLOCK_KEYS + OCTET] = {0};
    for (i64 first = 0; first < a->n; first += BLOCK_KEYS) {
        read_keys(&block, a->fault, keys_of(a), first, a->n);
        if (block.has_bad)
            return;
        load_addends(addends, shared, &block, first);
        push_scalars(a, &block, addends, first, bits);
    }
    for (i64 first = 0; first < a->rows; first += SPAN)
        store_scalars(a, first, (int)least(a->rows - first, SPAN), alpha_of(&a->r.store), bits);
}

/* With a copy of the arguments that no other function sees, so that they stay in registers. */
OUTLINED void sum_trees_of_scalars(const ScatterArgs *a) {
    ScatterArgs own = *a;
    if (own.cell_bits == RUN_BITS)
        sum_scalar_trees(&own, a, RUN_BITS);
    else
        sum_scalar_trees(&own, a, OCTET_BITS);
}

/* Longer rows: a slot holds the entry's number, and the row waits in the cache. */

/* Sums a key's cell, which has had `entries`. The sum then waits in its level, or ends the tree. */
OUTLINED void empty_cell(const ScatterArgs *RESTRICT a, i64 key, const u32 *entry, u32 entries,
                         bool ends) {
    int width = (int)a->r.extents.inner, count = ends ? (int)(entries % OCTET) : OCTET;
    u64 at[OCTET], out = a->r.out.at + key * a->r.out.row;
    Acc weight[OCTET];
    State x[2][SPAN];
    for (int k = 0; k < count; k++)
        at[k] = row_at(a, entry[k]), weight[k] = weight_at(a, entry[k]);
    if (count > 0) {
        sum_octet(x, &a->r, at, weight, count, width);
    } else {
        FOR_SPAN (i, width) {
            x[0][i] = IDENTITY;
        }
    }
    GLOBAL State *waiting = climb_levels(a, key, (entries - count) / OCTET, ends, x[0], width);
    if (!ends) {
        FOR_SPAN (i, width) {
            waiting[i] = x[0][i];
        }
    } else if (entries > 0) {
        for (int i = 0; a->r.store.averages && i < width; i++)
            x[0][i] = mean_of(x[0][i], entries);
        store_span(x[0], alpha_of(&a->r.store), a->r.store.accumulate, out, a->r.out.inner, width,
                   a->r.out.dtype);
    } else {
        store_empty_span(a->r.store.accumulate, out, a->r.out.inner, width, a->r.out.dtype);
    }
}

OUTLINED void sum_row_trees(const ScatterArgs *RESTRICT a) {
    const int last = OCTET - 1;
    bool is_flat = !a->r.take.buffer && a->r.values.inner == SIZE;
    i64 bytes = is_flat ? a->r.extents.inner * SIZE : 0, ahead = ROWS_AHEAD / (bytes + 1);
    for (i64 key = 0; key < a->rows; key++)
        words_of(a->tables)[key * OCTET + last] = 0;
    KeyBlock block;
    u32 entry[OCTET];
    for (i64 first = 0; first < a->n; first += BLOCK_KEYS) {
        read_keys(&block, a->fault, keys_of(a), first, a->n);
        if (block.has_bad)
            return;
        for (int i = 0; i < block.count; i++) {
            fetch_lines(a->r.values.at + (first + i + ahead) * a->r.values.row, bytes);
            if (block.key[i] == a->rows)
                continue;
            GLOBAL u32 *cell = words_of(a->tables) + (i64)block.key[i] * OCTET;
            u32 before = cell[last]++;
            if ((int)(before % OCTET) < last) {
                cell[before % OCTET] = (u32)(first + i);
                continue;
            }
            fetch_keys(keys_of(a), first + i);
            for (int k = 0; k < OCTET; k++)
                entry[k] = k < last ? cell[k] : (u32)(first + i);
            empty_cell(a, block.key[i], entry, before + 1, false);
        }
    }
    for (i64 key = 0; key < a->rows; key++) {
        for (int k = 0; k < OCTET; k++)
            entry[k] = words_of(a->tables)[key * OCTET + k];
        empty_cell(a, key, entry, entry[last], true);
    }
}

/* One item, one column, in the trees of the thread that takes it; or else whole rows. Each checks
 * all the keys before it writes. */
KERNEL(sum_trees, ScatterArgs) {
    if (failed(a->fault))
        return;
    if (!a->is_by_column) {
        sum_row_trees(a);
        return;
    }
    FOR_EACH (column, count_columns(a)) {
        ScatterArgs moved = from_column(a, column_at(a, column));
        moved.tables.at += self.id * a->chunk;
        moved.counts.at += self.id * (a->rows + 1) * sizeof(u32);
        sum_trees_of_scalars(&moved);
    }
}
