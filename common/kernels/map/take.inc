/* A copy in which each element has an index of its own. The walk gives its places in the output,
 * the table and the index, as `a`, `b` and `position`. */

#if SHAPE_GPU
/* One item, lanes at BATCH places that lie far apart along the slowest axis. */
INLINE void take_lanes(const TakeArgs *a, Thread self, Access access) {
    const Lanes lanes = lanes_for(access, 1);
    FOR_EACH (item, failed(a->fault) ? 0 : a->n) {
        Place place = place_of(&a->walk, item);
        View index = a->index.list;
        index.at += place.position;
        i64 key[BATCH];
        Raw raw[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            key[k] = item + k * a->n < a->length ? k : 0;
        look_up(index, key);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            key[k] = item + k * a->n < a->length ? key_of(a->index, key[k]) : a->index.rows;
            u64 from = a->a.at + place.b + k * a->a.inner + key[k] * a->a.row;
            raw[k] = key[k] < a->index.rows ? load_raw(from, 0, lanes, SIZE) : no_bits();
        }
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (item + k * a->n < a->length)
                store_raw(&raw[k], a->out.at + place.a + k * a->out.inner, 0, lanes, SIZE);
        }
    }
}

KERNEL(take_single, TakeArgs) {
    take_lanes(a, self, SINGLE);
}

KERNEL(take_packed, TakeArgs) {
    take_lanes(a, self, PACKED);
}
#else
/* The width of the index's integers is a constant. */
INLINE void take_each(const TakeArgs *a, u64 to, u64 from, u64 index, int n, bool wide) {
    for (int i = 0; i < n; i++, index += a->index.list.row, from += a->a.inner) {
        i64 key = wide ? *AT(i64, index) : *AT(i32, index);
        if (outside(key, a->index.rows))
            key = key_of(a->index, key);
        Bits bits = key < a->index.rows ? load_bits(from + key * a->a.row, 0, SIZE) : 0;
        store_bits(to + i * a->out.inner, 0, SIZE, bits);
    }
}

/* One item, one span of the fastest axis. */
KERNEL(take_spans, TakeArgs) {
    View index = a->index.list;
    bool copies = index.row == 0 && a->a.inner == SIZE && a->out.inner == SIZE;
    FOR_EACH (item, failed(a->fault) ? 0 : a->n) {
        Place place = place_of(&a->walk, item);
        int n = (int)least(a->length - place.column * SPAN, SPAN);
        u64 to = a->out.at + place.a, from = a->a.at + place.b;
        index.at = a->index.list.at + place.position;
        i64 key = key_of(a->index, integer_at(index, 0));
        if (copies && key < a->index.rows) {
            FOR_SPAN (i, n) {
                store_bits(to, i, SIZE, load_bits(from + key * a->a.row, i, SIZE));
            }
        } else if (index.dtype == DTYPE_i64) {
            take_each(a, to, from, index.at, n, true);
        } else {
            take_each(a, to, from, index.at, n, false);
        }
    }
}
#endif
