/* Runs of a maximum or a minimum on a GPU. */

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
