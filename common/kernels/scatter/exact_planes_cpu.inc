/* Filling the planes a block of entries at a time, and rounding them, on a CPU. */

/* A skipped entry goes to the spare row. */
INLINE void add_block(const ScatterArgs *s, const KeyBlock *block, GLOBAL u64 *plane, i64 pitch,
                      const u64 *whole, i64 first) {
    int i = 0;
    for (; i + OCTET <= block->count; i += OCTET) {
        fetch_entries(s, first + i);
        UNROLL
        for (int k = 0; k < OCTET; k++)
            plane[block->key[i + k] * pitch] += whole[i + k];
    }
    for (; i < block->count; i++)
        plane[block->key[i] * pitch] += whole[i];
}

/* The addends as units of plane 1, in a loop that vectorises. One that lies elsewhere
 * gives 0, and is marked. Returns whether any is. */
INLINE bool to_usual_plane(const PlaneArgs *a, const Acc *x, int count, u64 *whole,
                           u32 *is_elsewhere) {
    /* The stored exponents that fit, of normal numbers. */
    int lowest = window_of(a)->top - a->binades + 1, highest = window_of(a)->top;
    int below = lowest > 1 ? lowest - 1 : 0, above = (int)least(highest + 1, TOP_EXPONENT);
    u32 has_others = 0;
    FOR_SPAN (i, count) {
        u32 bits = bits_of_float(x[i]);
        i32 exponent = (i32)(bits >> FRACTION_BITS & TOP_EXPONENT), sign = (i32)bits >> 31;
        i32 fits = -((exponent > below) & (exponent < above));
        i32 units = ((((i32)(bits & 0x7fffff) | 0x800000) ^ sign) - sign) & fits;
        whole[i] = (u64)((i64)units * (i32)(1u << ((exponent - lowest) & fits)));
        has_others |= is_elsewhere[i] = (u32)~fits & bits << 1;
    }
    return has_others != 0;
}

/* Adds the addends that are marked, with no branch on any. False if one has to wait for the second
 * round. */
OUTLINED bool add_others(const PlaneArgs *RESTRICT a, const KeyBlock *block, GLOBAL u64 *words,
                         const Acc *x, const u32 *is_elsewhere) {
    u32 listed[BLOCK_KEYS], waits = 0;
    u64 units[BLOCK_KEYS];
    i64 word[BLOCK_KEYS];
    int count = 0;
    for (int i = 0; i < block->count; i++) {
        listed[count] = (u32)i;
        count += (is_elsewhere[i] != 0) & (block->key[i] < a->scatter.rows);
    }
    Window window = {window_of(a)->top, window_of(a)->planes, 0};
    int deposits = 0;
    for (int k = 0; k < count; k++) {
        Deposit deposit = deposit_of(a, window, x[listed[k]]);
        word[deposits] = block->key[listed[k]] * a->pitch + deposit.word;
        fetch_line((uintptr_t)(words + word[deposits]));
        units[deposits] = deposit.units;
        deposits += deposit.units != 0;
        waits |= deposit.waits;
    }
    for (int k = 0; k < deposits; k++)
        words[word[k]] += units[k];
    return !waits;
}

/* One column of a block of entries. False if an addend has to wait for the second round. */
INLINE bool deposit_block(const PlaneArgs *a, const KeyBlock *block, i64 table, i64 first,
                          Column column) {
    ScatterArgs s = from_column(&a->scatter, column);
    Acc x[BLOCK_KEYS];
    u64 whole[BLOCK_KEYS];
    u32 is_elsewhere[BLOCK_KEYS];
    load_addends(x, &s, block, first);
    bool has_others = to_usual_plane(a, x, block->count, whole, is_elsewhere);
    GLOBAL u64 *words = words_for(a, table, column.mid, column.inner);
    if (a->round == 0 && a->pitch == 1)
        add_block(&s, block, words + a->plane_words, 1, whole, first);
    else if (a->round == 0)
        add_block(&s, block, words + a->plane_words, a->pitch, whole, first);
    return !has_others || add_others(a, block, words, x, is_elsewhere);
}

/* One item, one of the `copies` tables of an outer row, and a chunk of entries. */
KERNEL(fill_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    i64 width = s->mid.by * s->inner.by;
    bool are_added = true;
    FOR_EACH (table, has_work(a) ? s->r.extents.outer * s->copies : 0) {
        i64 first = table % s->copies * s->chunk, end = least(first + s->chunk, s->n);
        for (; first < end; first += BLOCK_KEYS) {
            KeyBlock block;
            read_keys(&block, s->fault, keys_of(s), first, end);
            for (i64 i = 0; i < width; i++)
                are_added &= deposit_block(a, &block, table, first,
                                           column_at(s, table / s->copies * width + i));
        }
    }
    if (!are_added)
        ask_for_second_round(a);
}

/* plane_total for `n` rows. */
INLINE void load_totals(u64 *total, const PlaneArgs *a, const GLOBAL u64 *words, int plane, int n) {
    words += plane * a->plane_words;
    FOR_SPAN (i, n) {
        total[i] = words[i * a->pitch];
    }
    for (int copy = 1; copy < a->scatter.copies; copy++) {
        FOR_SPAN (i, n) {
            total[i] += words[copy * a->table_words + i * a->pitch];
        }
    }
}

INLINE void sum_rows_of_planes(State *x, const PlaneArgs *a, const GLOBAL u64 *words, int n) {
    Window window = *window_of(a);
    bool is_usual = is_usual_window(a, window);
    i64 whole[SPAN] = {0};
    u64 below[SPAN] = {0}, total[SPAN];
    for (int plane = is_usual ? window.planes - 1 : 0;; plane--) {
        load_totals(total, a, words, plane, n);
        if (plane == 0)
            break;
        FOR_SPAN (i, n) {
            carry_plane(a, &whole[i], &below[i], (i64)total[i]);
        }
    }
    for (int i = 0; i < n; i++)
        x[i] = is_usual && total[i] == 0 && is_long_enough(whole[i], below[i])
                   ? round_whole(a, window, whole[i], below[i])
                   : round_planes(a, words + i * a->pitch, window);
}

/* One item, one column of a span of rows. */
KERNEL(store_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    if (a->has_limbs) {
        add_planes_to_limbs(a, self);
        return;
    }
    i64 spans = (s->rows + SPAN - 1) / SPAN;
    FOR_EACH (item, failed(s->fault) ? 0 : s->r.extents.outer * spans * s->mid.by * s->inner.by) {
        i64 rest = item;
        i64 column = split_rare(&rest, s->inner), mid = split_rare(&rest, s->mid);
        i64 outer = rest / spans, row = rest % spans * SPAN;
        int n = (int)least(s->rows - row, SPAN);
        State x[SPAN];
        sum_rows_of_planes(x, a, words_for(a, outer * s->copies, mid, column) + row * a->pitch, n);
        store_exact_span(x, &s->r.store, address_of(s->r.out, outer, row, mid, column),
                         s->r.out.row, n, s->r.out.dtype);
    }
}
