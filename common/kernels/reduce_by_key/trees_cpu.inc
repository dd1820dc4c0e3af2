/* The ordered sum with no sort: the entries are read in input order, and each destination keeps
 * its unfinished tree. One item, one range of destinations; each reads all the keys.
 *
 * A destination's cell has 2^cell_bits slots for addends, with their count in the last. The addend
 * that would go there completes the cell, whose sum then climbs: where bit `level` of the number of
 * whole cells is set, that level's table holds the sum of 2^level of them. */

#define TREE_BLOCK 256 /* entries */
#define TREE_AHEAD 16
#define OCTET_BITS 3

INLINE GLOBAL State *cell_of(const ScatterArgs *a, i64 key, int width) {
    return AT(State, a->tables.at) + (key << a->cell_bits) * width;
}

INLINE u32 last_slot(const ScatterArgs *a) {
    return (1u << a->cell_bits) - 1;
}

INLINE GLOBAL u32 *count_in(const ScatterArgs *a, GLOBAL State *cell, int width) {
    return (GLOBAL u32 *)(cell + (i64)last_slot(a) * width);
}

/* Returns where x is to wait, if it is not the key's last subtree. */
INLINE GLOBAL State *climb_levels(const ScatterArgs *a, i64 key, u32 addends, bool is_last,
                                  State *x, int width) {
    GLOBAL State *waiting = cell_of(a, a->rows, width) + key * width;
    return climb_memory(x, waiting, a->rows * width, addends >> a->cell_bits, is_last, width);
}

/* The sum of a column's first `count` slots and one more term. */
INLINE State sum_slots(const GLOBAL State *column, int count, State last, int width) {
    State terms[RUN + OCTET];
    for (int k = 0; k < count; k++)
        terms[k] = column[k * width];
    for (int k = 0; k < OCTET; k++)
        terms[count + k] = last;
    return tree_of_terms(terms, count + 1);
}

/* Only single columns have cells of more than an octet. */
INLINE void complete_cell(const ScatterArgs *a, const GLOBAL State *cell, State *x, int width) {
    if (width == 1 && a->cell_bits == RUN_BITS) {
        State terms[RUN];
        FOR_SPAN (i, RUN) {
            State term = cell[i];
            terms[i] = i < RUN - 1 ? term : x[0];
        }
        x[0] = tree_of_terms(terms, RUN);
        return;
    }
    FOR_SPAN (i, width) {
        const GLOBAL State *t = cell + i;
        const State octet[OCTET] = {t[0],         t[width],     t[2 * width], t[3 * width],
                                    t[4 * width], t[5 * width], t[6 * width], x[i]};
        x[i] = tree_of_octet(octet);
    }
}

INLINE void push_addend(const ScatterArgs *a, i64 key, State *x, int width) {
    GLOBAL State *cell = cell_of(a, key, width);
    u32 before = (*count_in(a, cell, width))++, slot = before & last_slot(a);
    GLOBAL State *to = cell + (i64)slot * width;
    if (slot == last_slot(a)) {
        complete_cell(a, cell, x, width);
        to = climb_levels(a, key, before, false, x, width);
    }
    FOR_SPAN (i, width) {
        to[i] = x[i];
    }
}

INLINE void push_entries(const ScatterArgs *a, const u32 *key, const u32 *entry, int count,
                         int width) {
    for (int k = 0; k < count; k++) {
        fetch_line((uintptr_t)cell_of(a, key[k + TREE_AHEAD], width));
        i64 row = entry_or_self(a->r.take, entry[k]);
        u64 from = a->r.values.at + row * a->r.values.row;
        State x[SPAN];
        load_span(x, from, width == 1 ? SIZE : a->r.values.inner, width, DTYPE);
        if (a->r.weights.buffer) {
            Acc weight =
                load_value(a->r.weights.at + entry[k] * a->r.weights.row, a->r.weights.dtype);
            FOR_SPAN (i, width) {
                x[i] = addend_of(x[i], weight, true);
            }
        }
        push_addend(a, key[k], x, width);
    }
}

/* The same for scalars as they are, in a loop that keeps all it needs in registers. */
INLINE void push_scalars(const ScatterArgs *a, const u32 *key, const u32 *entry, int count,
                         int bits) {
    const u32 last = (1u << bits) - 1;
    GLOBAL State *cells = cell_of(a, 0, 1);
    u64 values = a->r.values.at;
    i64 apart = a->r.values.row;
    for (int k = 0; k < count; k++) {
        if (bits < RUN_BITS)
            fetch_line((uintptr_t)(cells + ((i64)key[k + TREE_AHEAD] << bits)));
        State x = decode(load_bits(values + entry[k] * apart, 0, SIZE), DTYPE);
        GLOBAL State *cell = cells + ((i64)key[k] << bits);
        GLOBAL u32 *held = (GLOBAL u32 *)(cell + last);
        u32 before = *held;
        if ((before & last) == last) {
            push_addend(a, key[k], &x, 1);
        } else {
            *held = before + 1;
            cell[before & last] = x;
        }
    }
}

INLINE void store_tree(const ScatterArgs *a, i64 key, Acc alpha, int width) {
    GLOBAL State *cell = cell_of(a, key, width);
    u32 count = *count_in(a, cell, width);
    u64 out = a->r.out.at + key * a->r.out.row;
    if (count == 0) {
        store_empty_span(a->r.store.accumulate, out, a->r.out.inner, width, a->r.out.dtype);
        return;
    }
    State x[SPAN];
    for (int i = 0; i < width; i++)
        x[i] = sum_slots(cell + i, (int)(count & last_slot(a)), IDENTITY, width);
    climb_levels(a, key, count, true, x, width);
    store_span(x, alpha, a->r.store.accumulate, out, a->r.out.inner, width, a->r.out.dtype);
}

/* Lists the block's entries whose keys lie in a range, without a branch, and counts them. */
INLINE int pick_entries(u32 *key, u32 *entry, View keys, i64 first, i64 end, i64 low, i64 high) {
    int count = 0;
    for (i64 i = first; i < end; i++) {
        i64 found = integer_at(keys, i);
        key[count] = (u32)found, entry[count] = (u32)i;
        count += (u64)found - (u64)low < (u64)(high - low);
    }
    for (int k = 0; k < TREE_AHEAD; k++)
        key[count + k] = (u32)low;
    return count;
}

KERNEL(sum_trees, ScatterArgs) {
    if (failed(a->fault))
        return;
    int width = (int)a->r.extents.inner;
    i64 low = a->rows * self.id / self.count, high = a->rows * (self.id + 1) / self.count;
    bool plain = !a->r.take.buffer && !a->r.weights.buffer;
    for (i64 key = low; key < high; key++)
        *count_in(a, cell_of(a, key, width), width) = 0;
    for (i64 first = 0; first < a->n; first += TREE_BLOCK) {
        u32 key[TREE_BLOCK + TREE_AHEAD], entry[TREE_BLOCK];
        int count =
            pick_entries(key, entry, a->keys, first, least(first + TREE_BLOCK, a->n), low, high);
        fetch_lines(a->keys.at + (first + 2 * TREE_BLOCK) * a->keys.row,
                    a->keys.row > 0 ? least(a->keys.row, 8) * TREE_BLOCK : 0);
        if (width == 1 && plain && a->cell_bits == RUN_BITS)
            push_scalars(a, key, entry, count, RUN_BITS);
        else if (width == 1 && plain)
            push_scalars(a, key, entry, count, OCTET_BITS);
        else if (width == 1)
            push_entries(a, key, entry, count, 1);
        else if (width < SPAN_LEAST) /* told so, the compiler unrolls the loops along a row */
            push_entries(a, key, entry, count, (int)least(width, SPAN_LEAST - 1));
        else
            push_entries(a, key, entry, count, width);
    }
    Acc alpha = alpha_of(&a->r.store);
    for (i64 key = low; key < high; key++)
        store_tree(a, key, alpha, width);
}
