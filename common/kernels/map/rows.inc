/* out[put[i]] = alpha * (a[take[i]] * b[b_take[i]]), each part optional. With no `a` it zeroes. */

typedef struct {
    i64 outer, row, mid, column;
} MapItem;

INLINE i64 count_map_items(const Map *a, i64 outer_items) {
    return outer_items * a->batches.by * a->mid.by * a->columns.by;
}

INLINE MapItem map_item(const Map *a, i64 item) {
    MapItem it;
    it.column = split_rare(&item, a->columns);
    it.mid = split_rare(&item, a->mid);
    it.row = a->extents.outer > 1 ? split(&item, a->batches) : item;
    it.outer = a->extents.outer > 1 ? item : 0;
    return it;
}

INLINE bool is_skipped(const Map *a, i64 a_row, i64 b_row) {
    return !a->a.buffer || (a->take.buffer && outside(a_row, a->limit)) ||
           (a->b_take.buffer && outside(b_row, a->limit));
}

/* One item, one column of lanes in `depth` rows that lie far apart, so that each of its loads is
 * next to its neighbours'. */
INLINE void map_rows(const Map *a, Thread self, Access access, int depth) {
    i64 stored = failed(a->fault) ? 0 : stored_rows(a->count, a->rows);
    if (stored == 0)
        return;
    i64 items = count_map_items(a, access == ACROSS ? (a->extents.outer + BATCH - 1) / BATCH
                                                    : a->extents.outer);
    Acc alpha = alpha_of(&a->store);
    FOR_EACH (item, items) {
        MapItem it = map_item(a, item);
        i64 outer = access == ACROSS ? it.outer * BATCH : it.outer;
        i64 column = access == PACKED ? it.column * PACK : it.column;
        Lanes lanes = lanes_for(access, a->extents.outer - outer);
        i64 a_row[BATCH], b_row[BATCH], out_row[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            a_row[k] = b_row[k] = out_row[k] = least(it.row + k * a->batches.by, stored - 1);
        look_up(a->take, a_row);
        look_up(a->b_take, b_row);
        look_up(a->put, out_row);

        u64 from = address_of(a->a, outer, 0, it.mid, column);
        u64 factors = address_of(a->b, outer, 0, it.mid, column);
        u64 to = address_of(a->out, outer, 0, it.mid, column);
        Raw raw[BATCH];
        Acc factor[BATCH];
        bool skipped[BATCH];
        UNROLL
        for (int k = 0; k < depth; k++) {
            skipped[k] = is_skipped(a, a_row[k], b_row[k]);
            raw[k] = skipped[k] ? no_bits()
                                : load_raw(from + a_row[k] * a->a.row, lanes_apart(a->a, access),
                                           lanes, SIZE);
            factor[k] = 1;
        }
        bool one_factor = lanes.count == 1 || lanes_apart(a->b, access) == 0;
        if (a->b.buffer && one_factor) {
            WITH_DTYPE (known, a->b.dtype) {
                UNROLL
                for (int k = 0; k < depth; k++) {
                    u64 at = factors + b_row[k] * a->b.row;
                    factor[k] = decode(skipped[k] ? 0 : load_bits(at, 0, SIZE_OF(known)), known);
                }
            }
        }

        UNROLL
        for (int k = 0; k < depth; k++) {
            u64 out = to + out_row[k] * a->out.row;
            i64 apart = lanes_apart(a->out, access);
            if (it.row + k * a->batches.by >= stored || (a->kind == MAP_CLEAR && a_row[k] != 0))
                continue;
            if (a->kind == MAP_COPY || a->kind == MAP_CLEAR) {
                store_raw(&raw[k], out, apart, lanes, SIZE);
            } else if (skipped[k]) {
                store_empty(a->store.accumulate, out, apart, lanes, a->out.dtype);
            } else {
                Acc x[MAX_LANES], y[MAX_LANES];
                decode_lanes(x, &raw[k], lanes, DTYPE);
                FOR_LANES (l, lanes) {
                    y[l] = factor[k];
                }
                if (!one_factor)
                    load_lanes(y, factors + b_row[k] * a->b.row, lanes_apart(a->b, access), lanes,
                               a->b.dtype);
                FOR_LANES (l, lanes) {
                    x[l] = (a->kind == MAP_DOUBLED ? 2 * x[l] : x[l]) * y[l];
                }
                store_lanes(x, alpha, a->store.accumulate, out, apart, lanes, a->out.dtype);
            }
        }
    }
}

KERNEL(map_single, Map) {
    map_rows(a, self, SINGLE, BATCH);
}

KERNEL(map_across, Map) {
    map_rows(a, self, ACROSS, 1);
}

#if SHAPE_GPU
KERNEL(map_packed, Map) {
    map_rows(a, self, PACKED, BATCH);
}
#endif

/* One item, one element of a copy between layouts that do not merge into four axes. */
KERNEL(repack, RepackArgs) {
    i64 items = failed(a->fault) ? 0 : a->n;
    FOR_EACH (item, items) {
        Place place = place_of(&a->walk, item);
        store_bits(a->out.at + place.a, 0, SIZE,
                   a->a.buffer ? load_bits(a->a.at + place.b, 0, SIZE) : 0);
    }
}
