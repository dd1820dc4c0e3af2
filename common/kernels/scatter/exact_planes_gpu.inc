/* Filling the planes by atomics, and rounding them, on a GPU. */

/* One item, one column of BATCH neighbouring entries. In a sorted index they mostly share a word,
 * and so an atomic. */
KERNEL(fill_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    Window window = {window_of(a)->top, window_of(a)->planes, 0};
    bool are_added = true;
    FOR_EACH (item,
              has_work(a) ? s->r.extents.outer * s->batches.by * s->mid.by * s->inner.by : 0) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 first = split(&outer, s->batches), key[BATCH];
        State x[BATCH];
        load_addends(s, first * BATCH, 1, s->n, outer, mid, column, key, x);
        GLOBAL u64 *words = words_for(a, outer, mid, column);
        Deposit held = {0, 0, false};
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            Deposit next = deposit_of(a, window, key[k] >= 0 ? x[k] : 0);
            next.word += key[k] * a->pitch;
            are_added &= !next.waits;
            if (next.word == held.word)
                next.units += held.units;
            else if (held.units)
                atomic_add_u64(words + held.word, held.units);
            held = next;
        }
        if (held.units)
            atomic_add_u64(words + held.word, held.units);
    }
    if (!are_added)
        ask_for_second_round(a);
}

INLINE Acc sum_of_planes(const PlaneArgs *a, const GLOBAL u64 *words, Window window) {
    bool is_usual = is_usual_window(a, window) && plane_total(a, words, 0) == 0;
    i64 whole = 0;
    u64 below = 0;
    for (int plane = window.planes - 1; is_usual && plane > 0; plane--)
        carry_plane(a, &whole, &below, plane_total(a, words, plane));
    return is_usual && is_long_enough(whole, below) ? round_whole(a, window, whole, below)
                                                    : round_planes(a, words, window);
}

/* One item, one element of the output. */
KERNEL(store_planes, PlaneArgs) {
    const ScatterArgs *s = &a->scatter;
    if (a->has_limbs) {
        add_planes_to_limbs(a, self);
        return;
    }
    i64 elements = s->r.extents.outer * s->rows * s->mid.by * s->inner.by;
    Window window = *window_of(a);
    FOR_EACH (item, failed(s->fault) ? 0 : elements) {
        i64 outer = item;
        i64 column = split_rare(&outer, s->inner), mid = split_rare(&outer, s->mid);
        i64 row = split(&outer, a->rows);
        const GLOBAL u64 *words = words_for(a, outer, mid, column) + row * a->pitch;
        State x = sum_of_planes(a, words, window);
        store_exact(&x, 0, &s->r.store, 1, address_of(s->r.out, outer, row, mid, column),
                    lanes_for(SINGLE, 1), s->r.out.dtype);
    }
}
