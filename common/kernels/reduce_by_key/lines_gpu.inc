/* An index for each element whose lines are short. One work-group, a tile of whole lines, which
 * share no destination with any other: it sorts their entries in local memory, and sums there.
 *
 * An entry's slot is its place in the tile, line after line. So a stable sort by destination alone
 * makes the segments. */

#define SLOT_MASK ((1u << SLOT_BITS) - 1)

typedef struct {
    u32 first_bad, stopped, long_runs, unused;
} LinesState;
ASSERT_FITS(LinesState, LINES_STATE_BYTES);

typedef struct {
    i64 first;  /* line */
    u32 lines;  /* fewer in the last tile */
    u32 length; /* of a line */
    LOCAL LinesState *state;
    LOCAL u32 *words;     /* destination << SLOT_BITS | slot; a skipped entry's is the extent */
    LOCAL State *addends; /* by slot */
    LOCAL u16 *starts;    /* each segment's first position, and then the end */
    LOCAL u32 *long_runs; /* first position << 16 | addends */
} LineTile;

INLINE u32 small_quotient(u32 x, u32 inverse) {
    return (u32)((u64)x * inverse >> INVERSE_BITS);
}

INLINE LinePlace place_in_tile(const LineSumArgs *a, LineTile t, u32 line, u32 along) {
    LinePlace place = {t.first + line, along, 0};
    place.after = split_rare(&place.before, a->lines.after);
    return place;
}

typedef struct {
    LinePlace place; /* of some entry of the tile, should this one not exist */
    u32 slot;
    bool exists;
} Visit;

/* Neighbouring numbers are neighbours in memory. */
INLINE Visit visit_of(const LineSumArgs *a, LineTile t, u32 number) {
    u32 line = small_quotient(number, a->per_length), along = number - line * t.length;
    bool is_slot = line < (u32)a->tile_lines;
    if (a->lines.after.by > 1 && is_slot)
        along = small_quotient(number, a->per_tile_lines), line = number - along * a->tile_lines;
    Visit visit = {place_in_tile(a, t, line < t.lines ? line : 0, along), line * t.length + along,
                   line < t.lines};
    return visit;
}

/* Every work-group reads all of a short index, so each knows of a fault before any writes. */
INLINE void check_whole_index(const LineSumArgs *a, Thread self, LOCAL LinesState *s) {
    if (self.local_id == 0) {
        s->first_bad = NONE_BAD, s->long_runs = 0;
        s->stopped = peek_u32(&AT(Fault, a->fault.at)->kind);
    }
    u32 bad = first_bad_key(a->unchecked, a->unchecked_entries, self.local_id, GROUP);
    group_barrier();
    if (bad != NONE_BAD)
        local_min_u32(&s->first_bad, bad);
}

INLINE void load_destinations(const LineSumArgs *a, Thread self, LineTile t) {
    View index = a->lines.index;
    Keys bytes = {index, a->lines.extent, a->lines.bounds};
    bytes.list.row = 1;
    NO_UNROLL
    for (u32 first = self.local_id; first < (u32)a->items * GROUP; first += DEEP_BATCH * GROUP) {
        i64 value[DEEP_BATCH];
        u32 word[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            Visit v = visit_of(a, t, first + k * GROUP);
            value[k] = v.place.before * index.outer + v.place.along * index.row +
                       v.place.after * index.inner;
            word[k] = v.slot << 1 | v.exists;
        }
        look_up(bytes.list, value);
        look_up(bytes.list, value + BATCH);
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            u32 destination = (u32)(word[k] & 1 ? key_of(bytes, value[k]) : bytes.rows);
            if (first + k * GROUP < (u32)a->items * GROUP)
                t.words[word[k] >> 1] = destination << SLOT_BITS | word[k] >> 1;
        }
    }
    group_barrier();
}

INLINE void sort_words(const LineSumArgs *a, Thread self, Round round) {
    NO_UNROLL
    for (int shift = SLOT_BITS; shift < SLOT_BITS + a->sorted_bits; shift += ROUND_BITS) {
        FOR_TEAMS_ITEMS (i, a->items) {
            round.digits[i] = (u16)(round.words[i] >> shift & LAST_DIGIT);
        }
        group_barrier();
        sort_round(self, round, a->items);
        u32 word[LINE_ITEMS];
        UNROLL
        for (int k = 0; k < LINE_ITEMS; k++)
            word[k] = k < a->items ? round.words[round.sorted[k * GROUP + self.local_id]] : 0;
        group_barrier();
        UNROLL
        for (int k = 0; k < LINE_ITEMS; k++) {
            if (k < a->items)
                round.words[k * GROUP + self.local_id] = word[k];
        }
        group_barrier();
    }
}

INLINE u32 line_of_word(const LineSumArgs *a, u32 word) {
    return small_quotient(word & SLOT_MASK, a->per_length);
}

/* Returns their number. `marks` has room for a byte for each position. */
INLINE u32 list_line_segments(const LineSumArgs *a, Thread self, LineTile t, LOCAL u8 *marks) {
    u32 positions = (u32)a->items * GROUP, first = (u32)self.local_id * LINE_ITEMS, own = 0, all;
    for (u32 i = self.local_id; i < positions; i += GROUP) {
        u32 word = t.words[i], before = t.words[i ? i - 1 : 0];
        marks[i] = i == 0 || (word ^ before) >> SLOT_BITS ||
                   line_of_word(a, word) != line_of_word(a, before);
    }
    group_barrier();
    UNROLL
    for (int k = 0; k < LINE_ITEMS; k += 4) { /* the product gathers the four bytes' bits */
        u32 four = first < positions ? ((LOCAL u32 *)marks)[(first + k) / 4] : 0;
        own |= four * 0x10204080u >> 28 << k;
    }
    u32 segment = scan_group((u32)count_bits(own), &all, self);
    for (; own; own &= own - 1)
        t.starts[segment++] = (u16)(first + count_bits(~own & (own - 1)));
    if (self.local_id == 0)
        t.starts[all] = (u16)positions;
    group_barrier();
    return all;
}

INLINE bool is_kept(const LineSumArgs *a, u32 word) {
    return word >> SLOT_BITS != (u32)a->lines.extent;
}

INLINE void list_long_runs(const LineSumArgs *a, Thread self, LineTile t, u32 segments) {
    for (u32 s = self.local_id; t.length > RUN && s < segments; s += GROUP) {
        u32 at = t.starts[s], end = t.starts[s + 1];
        if (end - at <= RUN || !is_kept(a, t.words[at]))
            continue;
        u32 place = local_add_u32(&t.state->long_runs, (end - at + RUN - 1) / RUN);
        for (; at < end; at += RUN)
            t.long_runs[place++] = at << 16 | (end - at < RUN ? end - at : RUN);
    }
}

INLINE void load_line_addends(const LineSumArgs *a, Thread self, LineTile t, i64 column) {
    u32 slots = (u32)a->tile_lines * t.length;
    NO_UNROLL
    for (u32 first = self.local_id; first < slots; first += DEEP_BATCH * GROUP) {
        u32 slot[DEEP_BATCH];
        Bits bits[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            Visit v = visit_of(a, t, first + k * GROUP);
            i64 entry = row_of(v.place, t.length, a->lines.after);
            bits[k] = load_bits(address_of(a->r.values, 0, entry, 0, column), 0, SIZE);
            slot[k] = v.slot;
        }
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            if (slot[k] < slots)
                t.addends[slot[k]] = decode(bits[k], DTYPE);
        }
    }
    group_barrier();
}

/* Of up to RUN positions, which lie `apart`. */
INLINE State sum_positions(LineTile t, u32 first, u32 count, u32 apart) {
    State x[MAX_LANES] = {0}, waiting[RUN_LEVELS][MAX_LANES] = {{0}};
    NO_UNROLL
    for (u32 done = 0; done < count; done += BATCH) {
        State term[BATCH];
        UNROLL
        for (u32 k = 0; k < BATCH; k++) {
            term[k] = done + k < count ? t.addends[t.words[first + (done + k) * apart] & SLOT_MASK]
                                       : IDENTITY;
        }
        x[0] = tree_of_four(term[0], term[1], term[2], term[3]);
        climb(x, waiting, RUN_LEVELS, (int)(done / BATCH), lanes_for(SINGLE, 1));
    }
    return x[0];
}

/* A long run's sum takes the place of its first addend. */
INLINE void sum_line_segments(const LineSumArgs *a, Thread self, LineTile t, u32 segments,
                              i64 column) {
    for (u32 run = self.local_id; run < t.state->long_runs; run += GROUP) {
        u32 first = t.long_runs[run] >> 16;
        t.addends[t.words[first] & SLOT_MASK] =
            sum_positions(t, first, t.long_runs[run] & 0xffff, 1);
    }
    group_barrier();
    Acc alpha = alpha_of(&a->r.store);
    for (u32 s = self.local_id; s < segments; s += GROUP) {
        u32 first = t.starts[s], count = t.starts[s + 1] - first, word = t.words[first];
        if (!is_kept(a, word))
            continue;
        u32 apart = count > RUN ? RUN : 1, terms = count > RUN ? (count + RUN - 1) / RUN : count;
        State x[MAX_LANES] = {sum_positions(t, first, terms, apart)};
        average(x, &a->r.store, count, lanes_for(SINGLE, 1));
        LinePlace place = place_in_tile(a, t, line_of_word(a, word), word >> SLOT_BITS);
        i64 key = row_of(place, a->lines.extent, a->lines.after);
        store_element(x[0], alpha, a->r.store.accumulate, address_of(a->r.out, 0, key, 0, column),
                      a->r.out.dtype);
    }
    group_barrier();
}

KERNEL(sum_lines, LineSumArgs) {
    LineTile t;
    t.first = self.group * a->tile_lines;
    t.lines = (u32)least(a->count - t.first, a->tile_lines);
    t.length = (u32)a->lines.length.by;
    t.state = AFTER_SCAN(LinesState, self);
    Round round = round_in((LOCAL u64 *)(t.state + 1), a->items);
    t.words = round.words;
    /* The sort's tables are free by the time that these are filled. */
    t.addends = sizeof(State) == 4 ? (LOCAL State *)round.ranking
                                   : (LOCAL State *)(round.sorted + a->items * GROUP);
    t.starts = round.ranks;
    t.long_runs = (LOCAL u32 *)round.digits;

    check_whole_index(a, self, t.state);
    load_destinations(a, self, t);
    u32 bad = t.state->first_bad;
    bool stops = t.state->stopped || bad != NONE_BAD;
    if (self.id == 0 && stops && !t.state->stopped)
        raise_bad_element_at(a->fault, a->names, a->unchecked, bad, a->position_step);
    sort_words(a, self, round);
    u32 segments = list_line_segments(a, self, t, (LOCAL u8 *)round.digits);
    list_long_runs(a, self, t, segments);
    for (i64 column = 0; column < a->r.extents.inner; column++) {
        load_line_addends(a, self, t, column);
        sum_line_segments(a, self, t, stops ? 0 : segments, column);
    }
}
