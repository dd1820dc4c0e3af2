/* Comparing on a GPU. Each thread keeps its own findings, and each work-group stores one merged
 * record. Lanes past a row's end hold 0 on both sides, which counts for nothing. */

INLINE bool are_plainly_close(const Bits *x, const Bits *y, Lanes lanes) {
    if (x[0] != y[0])
        return false;
    bool plain = true;
    FOR_LANES (l, lanes) {
        plain &= is_plainly_close(x[l], y[l]);
    }
    return plain;
}

/* Notes the lanes of x and y, of which the first has `position`. */
INLINE void note_lanes(const CompareArgs *a, Findings *found, const Bits *x, const Bits *y,
                       Lanes lanes, i64 position, bool reports, bool mixed) {
    if (are_plainly_close(x, y, lanes))
        return;
    u32 far = 0, different = 0;
    FOR_LANES (l, lanes) {
        far |= (u32) !(lanes.packed ? is_close(a, x[l], y[l]) : is_close_or_near(a, x[l], y[l]))
               << l;
        different |= (u32)(x[l] != y[l]) << l;
    }
    if (!reports) {
        found->mismatches |= far;
        return;
    }
    i64 apart = a->position_inner;
    if (far) {
        found->mismatches += count_bits(far);
        found->first_mismatch = least(found->first_mismatch, position + lowest_bit(far) * apart);
    }
    if (!different)
        return;
    found->bit_differences += count_bits(different);
    found->first_bit_difference =
        least(found->first_bit_difference, position + lowest_bit(different) * apart);

    Difference most = {false, false, 0, 0, 0};
    int absolute_lane = 0, relative_lane = 0, ulps_lane = 0, nans = 0, infinities = 0;
    FOR_LANES (l, lanes) {
        Difference d = difference_of(a, x[l], y[l], mixed);
        nans += d.lone_nan;
        infinities += d.lone_infinity;
        if (d.absolute > most.absolute)
            most.absolute = d.absolute, absolute_lane = l;
        if (d.relative > most.relative)
            most.relative = d.relative, relative_lane = l;
        if (d.ulps > most.ulps)
            most.ulps = d.ulps, ulps_lane = l;
    }
    found->nans += nans;
    found->infinities += infinities;
    raise_peak(&found->absolute, most.absolute, position + absolute_lane * apart);
    raise_peak(&found->relative, most.relative, position + relative_lane * apart);
    raise_peak(&found->ulps, most.ulps, position + ulps_lane * apart);
}

INLINE void unpack(Bits *x, const Raw *raw, Lanes lanes) {
    FOR_LANES (l, lanes) {
        x[l] = lane_of(raw, lanes, SIZE, l);
    }
}

INLINE Raw load_promoted(View v, i64 offset, Lanes lanes) {
    Raw raw = no_bits();
    FOR_LANES (l, lanes) {
        if (l < lanes.valid)
            raw.slot[l] = promote(v.at + offset + l * v.inner, v.dtype);
    }
    return raw;
}

/* The lanes of one item, loaded and not yet looked at. */
typedef struct {
    Raw x, y;
    i64 position;
} Pair;

INLINE Pair load_pair(const CompareArgs *a, i64 item, bool packed) {
    const int count = packed ? PACK : BATCH;
    Place place = place_of(&a->walk, item);
    Lanes lanes = lanes_of(count, a->width - place.column * count, packed);
    Pair pair;
    pair.position = place.position;
    if (!packed && is_mixed(a)) {
        pair.x = load_promoted(a->a, place.a, lanes);
        pair.y = load_promoted(a->b, place.b, lanes);
    } else if (lanes.valid == count) {
        Lanes whole = lanes_of(count, count, packed);
        pair.x = load_raw(a->a.at + place.a, a->a.inner, whole, SIZE);
        pair.y = load_raw(a->b.at + place.b, a->b.inner, whole, SIZE);
    } else {
        pair.x = load_raw(a->a.at + place.a, a->a.inner, lanes, SIZE);
        pair.y = load_raw(a->b.at + place.b, a->b.inner, lanes, SIZE);
    }
    return pair;
}

/* One item, neighbouring lanes of one row. The next item loads while this one is looked at. */
INLINE void compare_rows(const CompareArgs *a, Thread self, bool packed, bool reports) {
    Lanes lanes = lanes_of(packed ? PACK : BATCH, MAX_LANES, packed);
    Findings found = no_findings();
    Pair next = {no_bits(), no_bits(), 0}; /* zeros count for nothing */
    NO_UNROLL
    for (i64 item = self.id; item - self.count < a->n; item += self.count) {
        Pair pair = next;
        if (item < a->n)
            next = load_pair(a, item, packed);
        Bits x[MAX_LANES], y[MAX_LANES];
        unpack(x, &pair.x, lanes);
        unpack(y, &pair.y, lanes);
        note_lanes(a, &found, x, y, lanes, pair.position, reports, !packed && is_mixed(a));
    }
    store_findings(a, found, reports, self);
}

/* Of a square that one operand holds by rows and the other by columns. The rest moves up, since
 * registers cannot be picked by a number. */
INLINE void take_first_row(Bits *x, Bits *y, Raw *rows, Raw *columns) {
    Lanes lanes = lanes_for(PACKED, 1);
    unpack(x, &rows[0], lanes);
    UNROLL
    for (int i = 0; i < PACK; i++) {
        y[i] = lane_of(&columns[i], lanes, SIZE, 0);
        rows[i] = rows[i + 1 < PACK ? i + 1 : i];
        UNROLL
        for (int slot = 0; slot < PACK / lanes_in_slot(lanes, SIZE); slot++) {
            Bits next =
                slot + 1 < PACK / lanes_in_slot(lanes, SIZE) ? columns[i].slot[slot + 1] : 0;
            columns[i].slot[slot] =
                SIZE >= 4 ? next
                          : (Bits)(((u64)next << 32 | columns[i].slot[slot]) >> 8 * (SIZE & 3));
        }
    }
}

/* `a` is contiguous along the first axis and `b` along the second, both in whole packs. One item,
 * one square of packs, transposed in registers; TRANSPOSED_SIDE squared items, one block. */
INLINE void compare_squares(const CompareArgs *a, Thread self, bool reports) {
    Lanes lanes = lanes_for(PACKED, 1);
    Findings found = no_findings();
    FOR_EACH (item, a->n * TRANSPOSED_SIDE * TRANSPOSED_SIDE) {
        Place place = place_of(&a->walk, item / (TRANSPOSED_SIDE * TRANSPOSED_SIDE));
        /* Thirty-two neighbours cover 8 by 4 squares, for long pieces of both operands. */
        int column = (int)((item & 7) | (item >> 2 & 8)) * PACK;
        int row = (int)((item >> 3 & 3) | (item >> 4 & 12)) * PACK;
        if (place.column * TRANSPOSED_SIDE * PACK + column >= a->width ||
            place.row * TRANSPOSED_SIDE * PACK + row >= a->height)
            continue;
        u64 x_at = address_of(a->a, 0, row, 0, column) + place.a;
        u64 y_at = address_of(a->b, 0, row, 0, column) + place.b;
        Raw rows[PACK], columns[PACK];
        UNROLL
        for (int i = 0; i < PACK; i++) {
            rows[i] = load_raw(x_at + i * a->a.row, 0, lanes, SIZE);
            columns[i] = load_raw(y_at + i * a->b.inner, 0, lanes, SIZE);
        }
        /* A report's notes are too long to have a copy for each row. */
        const int copies = reports ? 1 : PACK;
        NO_UNROLL
        for (int first = 0; first < PACK; first += copies) {
            UNROLL
            for (int i = 0; i < copies; i++) {
                Bits x[MAX_LANES], y[MAX_LANES];
                take_first_row(x, y, rows, columns);
                note_lanes(a, &found, x, y, lanes,
                           place.position + (row + first + i) * a->position_row +
                               column * a->position_inner,
                           reports, false);
            }
        }
    }
    store_findings(a, found, reports, self);
}

KERNEL(allclose_packed, CompareArgs) {
    compare_rows(a, self, true, false);
}

KERNEL(allclose_single, CompareArgs) {
    compare_rows(a, self, false, false);
}

KERNEL(allclose_transposed, CompareArgs) {
    compare_squares(a, self, false);
}

KERNEL(compare_packed, CompareArgs) {
    compare_rows(a, self, true, true);
}

KERNEL(compare_single, CompareArgs) {
    compare_rows(a, self, false, true);
}

KERNEL(compare_transposed, CompareArgs) {
    compare_squares(a, self, true);
}
