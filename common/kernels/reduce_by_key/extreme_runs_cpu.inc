/* Runs of a maximum or a minimum on a CPU: vectors lie along a span of columns. */

INLINE void challenge(const ExtremeArgs *a, Bits *best, u32 *winner, u32 member, u64 at, i64 apart,
                      int n) {
    FOR_SPAN (i, n) {
        Bits grade = grade_of(a->extreme.grading, load_bits(at + i * apart, 0, SIZE));
        winner[i] = grade > best[i] ? member : winner[i];
        best[i] = grade > best[i] ? grade : best[i];
    }
}

/* For rows that fill no vector: one column, in registers. */
INLINE void challenge_column(const ExtremeArgs *a, const ExtremeItem *it, Bits *best, u32 *winner,
                             int column) {
    Bits highest = *best;
    u32 own = *winner;
    for (i64 position = it->run.first; position < it->run.first + it->run.count; position++) {
        u32 member = member_at(a, position);
        u64 at = address_of_member(a, it, member) + column * a->values.inner;
        Bits grade = grade_of(a->extreme.grading, load_bits(at, 0, SIZE));
        own ^= (own ^ member) & -(u32)(grade > highest);
        highest = grade > highest ? grade : highest;
    }
    *best = highest, *winner = own;
}

INLINE void store_bits_of_span(const ExtremeArgs *a, const ExtremeItem *it, const Bits *best,
                               const u32 *winner, int n) {
    i64 apart = it->run.last ? a->out.inner : SIZE;
    Bits kept = it->run.count ? ~(Bits)0 : 0, has_nan = 0;
    if (apart == SIZE) {
        FOR_SPAN (i, n) {
            store_bits(it->out, i, SIZE, bits_of_grade(a->extreme.grading, best[i]) & kept);
            has_nan |= best[i] == NAN_GRADE;
        }
    }
    for (int i = 0; (apart != SIZE || has_nan) && i < n; i++)
        store_bits(it->out + i * apart, 0, SIZE, bits_of_member(a, it, winner[i], best[i], i));
}

INLINE void store_positions(const ExtremeArgs *a, const ExtremeItem *it, const u32 *winner, int n) {
    i64 apart = a->extreme.positions.inner, none = it->run.count ? 0 : -1;
    bool are_members = a->level.number == 0 && a->extreme.length.by == a->segments.n;
    if (apart == sizeof(i64) && (are_members || none)) {
        FOR_SPAN (i, n) {
            AT(i64, it->positions)[i] = winner[i] | none;
        }
    } else {
        for (int i = 0; i < n; i++)
            *AT(i64, it->positions + i * apart) = position_of_member(a, it, winner[i], i);
    }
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
        for (int i = 0; n < BATCH && i < n; i++)
            challenge_column(a, &it, best + i, winner + i, i);
        i64 end = n < BATCH ? 0 : it.run.first + it.run.count;
        for (i64 position = it.run.first; position < end; position++) {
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
        store_bits_of_span(a, &it, best, winner, n);
        for (int i = 0; !it.run.last && i < n; i++)
            partial_entries(a, &it)[i] = entry_of_member(a, &it, winner[i], i);
        if (it.run.last && a->extreme.positions.buffer)
            store_positions(a, &it, winner, n);
    }
}
