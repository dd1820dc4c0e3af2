/* The extreme of each segment, one level of runs at a time. A run's entries ascend, so the first of
 * the highest grade wins. A partial result is that element's bits, and its entry. */

/* An item's run, and its first element in row 0 of the values and in its row of each result. */
typedef struct {
    Run run;
    i64 column;
    u64 values, out, positions;
} ExtremeItem;

INLINE i64 count_extreme_items(const ExtremeArgs *a) {
    i64 runs = (a->extents.outer - 1) * a->level.most_runs.by + count_runs(&a->segments, &a->level);
    return failed(a->fault) ? 0 : runs * a->mid.by * a->columns.by;
}

INLINE bool find_extreme_item(const ExtremeArgs *a, i64 item, int width, ExtremeItem *it) {
    it->column = split_rare(&item, a->columns) * width;
    i64 mid = split_rare(&item, a->mid), place = split(&item, a->level.most_runs), outer = item;
    if (place >= count_runs(&a->segments, &a->level) ||
        !find_run(&a->segments, &a->level, place, &it->run))
        return false;
    i64 row = it->run.target;
    it->values = address_of(a->values, outer, 0, mid, it->column);
    it->out = it->run.last ? address_of(a->out, outer, row, mid, it->column)
                           : address_of(a->level.partials, outer, row, mid, it->column);
    it->positions = address_of(a->extreme.positions, outer, row, mid, it->column);
    return true;
}

/* An entry at the first level, and a slot above it. */
INLINE u32 member_at(const ExtremeArgs *a, i64 position) {
    return a->segments.order.buffer ? words_of(a->segments.order)[position] : (u32)position;
}

INLINE u64 address_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member) {
    return it->values + entry_or_self(a->take, member) * a->values.row;
}

/* Lists of entries are laid out as the partial results are. */
INLINE u32 entry_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member, i64 lane) {
    if (a->level.number == 0)
        return member;
    return words_of(a->entries)[(it->values - a->values.at + member * a->values.row) / SIZE + lane];
}

INLINE GLOBAL u32 *partial_entries(const ExtremeArgs *a, const ExtremeItem *it) {
    return words_of(a->partial_entries) + (it->out - a->level.partials.at) / SIZE;
}

INLINE i64 position_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member, i64 lane) {
    return it->run.count ? position_of(&a->extreme, entry_of_member(a, it, member, lane)) : (i64)-1;
}

/* A grade tells the bits, unless it is a NaN's. */
INLINE Bits bits_of_member(const ExtremeArgs *a, const ExtremeItem *it, u32 member, Bits grade,
                           i64 lane) {
    if (grade == NAN_GRADE)
        return load_bits(address_of_member(a, it, member) + lane * a->values.inner, 0, SIZE);
    return it->run.count ? bits_of_grade(a->extreme.grading, grade) : 0;
}

#if SHAPE_GPU
/* A thread's lanes are one element, or pairs that lie a row of threads apart. Its stores of
 * positions, which are most of the traffic where rows have few entries, then fill whole sectors. */
INLINE i64 lane_offset(const ExtremeArgs *a, int lane) {
    return lane / 2 * 2 * a->columns.by + lane % 2;
}

INLINE Raw load_piece(u64 at, Lanes piece) {
    if (SIZE >= 4 || !piece.packed)
        return load_raw(at, 0, piece, SIZE);
    Raw raw = no_bits();
    raw.slot[0] = load_bits(at, 0, 2 * SIZE);
    return raw;
}

/* Of the element or pair that begins with `lane`. */
INLINE void store_winners(const ExtremeArgs *a, const ExtremeItem *it, const Bits *best,
                          const u32 *member, int lane, Lanes piece) {
    i64 offset = lane_offset(a, lane);
    Raw raw = no_bits();
    u64 position[2];
    FOR_LANES (l, piece) {
        set_lane(&raw, piece, SIZE, l,
                 bits_of_member(a, it, member[lane + l], best[lane + l], offset + l));
        if (it->run.last)
            position[l % 2] = (u64)position_of_member(a, it, member[lane + l], offset + l);
        else
            partial_entries(a, it)[offset + l] =
                entry_of_member(a, it, member[lane + l], offset + l);
    }
    if (SIZE >= 4 || !piece.packed)
        store_raw(&raw, it->out + offset * SIZE, 0, piece, SIZE);
    else
        store_bits(it->out + offset * SIZE, 0, 2 * SIZE, raw.slot[0]);
    if (!it->run.last || !a->extreme.positions.buffer)
        return;
    if (piece.packed) {
        ulong2 pair = {position[0], position[1]};
        *AT(ulong2, it->positions + offset * sizeof(u64)) = pair;
    } else {
        *AT(u64, it->positions) = position[0];
    }
}

/* One item, one run, one thread's lanes. Members past a run's end repeat its last, and lose. */
INLINE void find_extremes(const ExtremeArgs *a, Thread self, bool in_pairs) {
    const Lanes piece = in_pairs ? lanes_of(2, 2, true) : lanes_of(1, 1, false);
    const int lanes = in_pairs ? PACK : 1;
    FOR_EACH (item, count_extreme_items(a)) {
        ExtremeItem it;
        if (!find_extreme_item(a, item, piece.count, &it))
            continue;
        Bits best[PACK] = {0};
        u32 winner[PACK] = {0};
        if (it.run.count == 0) { /* compiled apart, since most rows of a large table are so */
            it.run.last = true;
            UNROLL
            for (int l = 0; l < lanes; l += 2)
                store_winners(a, &it, best, winner, l, piece);
            continue;
        }
        UNROLL
        for (int l = 0; l < lanes; l++)
            winner[l] = l ? winner[0] : member_at(a, it.run.first);
        for (int done = 0; done < it.run.count; done += BATCH) {
            u32 member[BATCH];
            i64 row[BATCH];
            Raw raw[BATCH][PACK / 2];
            UNROLL
            for (int k = 0; k < BATCH; k++)
                row[k] = member[k] = member_at(a, it.run.first + least(done + k, it.run.count - 1));
            look_up(a->take, row);
            UNROLL
            for (int k = 0; k < BATCH; k++) {
                u64 at = it.values + row[k] * a->values.row;
                UNROLL
                for (int l = 0; l < lanes; l += 2)
                    raw[k][l / 2] = load_piece(at + lane_offset(a, l) * SIZE, piece);
            }
            UNROLL
            for (int k = 0; k < BATCH; k++) {
                UNROLL
                for (int l = 0; l < lanes; l++) {
                    Bits grade =
                        grade_of(a->extreme.grading, lane_of(&raw[k][l / 2], piece, SIZE, l % 2));
                    if (grade > best[l])
                        best[l] = grade, winner[l] = member[k];
                }
            }
        }
        UNROLL
        for (int l = 0; l < lanes; l += 2)
            store_winners(a, &it, best, winner, l, piece);
    }
}

KERNEL(extreme_single, ExtremeArgs) {
    find_extremes(a, self, false);
}

KERNEL(extreme_packed, ExtremeArgs) {
    find_extremes(a, self, true);
}
#else
INLINE void challenge(const ExtremeArgs *a, Bits *best, u32 *winner, u32 member, u64 at, i64 apart,
                      int n) {
    FOR_SPAN (i, n) {
        Bits grade = grade_of(a->extreme.grading, load_bits(at + i * apart, 0, SIZE));
        winner[i] = grade > best[i] ? member : winner[i];
        best[i] = grade > best[i] ? grade : best[i];
    }
}

INLINE void store_winners(const ExtremeArgs *a, const ExtremeItem *it, const Bits *best,
                          const u32 *winner, int n) {
    i64 apart = it->run.last ? a->out.inner : SIZE;
    for (int i = 0; i < n; i++)
        store_bits(it->out + i * apart, 0, SIZE, bits_of_member(a, it, winner[i], best[i], i));
    for (int i = 0; !it->run.last && i < n; i++)
        partial_entries(a, it)[i] = entry_of_member(a, it, winner[i], i);
    for (int i = 0; it->run.last && a->extreme.positions.buffer && i < n; i++)
        *AT(i64, it->positions + i * a->extreme.positions.inner) =
            position_of_member(a, it, winner[i], i);
}

/* One item, one run, one span. */
KERNEL(extreme_spans, ExtremeArgs) {
    FOR_EACH (item, count_extreme_items(a)) {
        ExtremeItem it;
        if (!find_extreme_item(a, item, SPAN, &it))
            continue;
        int n = (int)least(a->extents.inner - it.column, SPAN);
        Bits best[SPAN];
        u32 winner[SPAN], first = it.run.count ? member_at(a, it.run.first) : 0;
        FOR_SPAN (i, n) {
            best[i] = 0, winner[i] = first;
        }
        for (i64 position = it.run.first; position < it.run.first + it.run.count; position++) {
            if (a->segments.order.buffer && position + FETCH_AHEAD < a->segments.n &&
                !a->take.buffer)
                fetch_span(address_of_member(a, &it, member_at(a, position + FETCH_AHEAD)),
                           n * SIZE);
            u32 member = member_at(a, position);
            u64 at = address_of_member(a, &it, member);
            if (a->values.inner == SIZE)
                challenge(a, best, winner, member, at, SIZE, n);
            else
                challenge(a, best, winner, member, at, a->values.inner, n);
        }
        store_winners(a, &it, best, winner, n);
    }
}
#endif
