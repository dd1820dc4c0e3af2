/* A round: a work-group sorts as many of its entries as it can hold by slot, and lists the runs. */

/* Replaces each slot's size by the sum of those before it, and puts the sum of all after them. An
 * empty stage comes before the first. */
INLINE void scan_sizes(const LocalArgs *a, Thread self) {
    Room room = room_in(a, self);
    LocalStage none = {0, 0, 0, 0, 0, 0};
    u32 each = (count_slots(a) + GROUP - 1) / GROUP, first = self.local_id * each;
    u32 end = min(first + each, count_slots(a)), sum = 0, all;
    NO_UNROLL
    for (u32 slot = first; slot < end; slot++)
        sum += room.sizes[slot];
    sum = scan_group(sum, &all, self);
    NO_UNROLL
    for (u32 slot = first; slot < end; slot++) {
        u32 size = room.sizes[slot];
        room.sizes[slot] = sum, sum += size;
    }
    if (self.local_id == 0)
        room.sizes[count_slots(a)] = all, room.state->stage = none;
    group_barrier_global();
}

/* Goes on to the stage's next round, or else to the next stage. False if there is none. */
INLINE bool next_stage(const LocalArgs *a, Room room, GroupPart part, LocalStage *stage) {
    stage->done += a->capacity, stage->kept = 0;
    if (stage->done < stage->entries || stage->high == count_slots(a))
        return stage->done < stage->entries;
    stage->low = stage->high, stage->done = 0, stage->next = part.begin;
    stage->high = search(room.sizes, count_slots(a) + 1, room.sizes[stage->low] + a->capacity);
    stage->high = max(stage->high, stage->low + 1);
    stage->entries = room.sizes[stage->high] - room.sizes[stage->low];
    return true;
}

INLINE u32 length_of_round(const LocalArgs *a, LocalStage stage) {
    return min(stage.entries - stage.done, a->capacity);
}

/* Keeps and counts the round's words among some more of the part's entries, as take_slots does for
 * a whole part. True once it has them all. */
INLINE bool collect_more(const LocalArgs *a, Thread self) {
    Room room = room_in(a, self);
    LocalStage stage = room.state->stage;
    const GLOBAL u32 *spilled = spilled_words(a, self, room);
    u32 word[DEEP_BATCH], slot[DEEP_BATCH], length = length_of_round(a, stage), own = 0, all;
    u32 first = stage.next + self.local_id * DEEP_BATCH, end = room.state->part.end;
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++) {
        word[k] = first + k < end ? spilled[first + k] : NO_WORD;
        slot[k] = word[k] == NO_WORD ? NO_KEY : word[k] >> ENTRY_BITS;
    }
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++)
        own += slot[k] - stage.low < stage.high - stage.low;
    u32 per_stretch = 0xffffffffu / stretch_of(max(length, 1u)) + 1;
    u32 place = stage.kept + scan_group(own, &all, self);
    UNROLL
    for (int k = 0; k < DEEP_BATCH; k++) {
        if (slot[k] - stage.low >= stage.high - stage.low || place >= length)
            continue;
        u32 team = (u32)((u64)place * per_stretch >> 32);
        count_item(sorter_in(room.counters, count_slots(a), team * TEAM), slot[k]);
        room.words[place++] = word[k];
        if (place == length)
            room.state->stage.next = first + k + 1;
    }
    if (self.local_id == 0 && stage.kept + all < length)
        room.state->stage.next = first + GROUP * DEEP_BATCH, room.state->stage.kept += all;
    group_barrier();
    return stage.kept + all >= length;
}

/* A long segment has no more runs than twice its whole ones, so this leaves each its own places. */
INLINE u32 first_partial(const LocalArgs *a, u32 entries_before) {
    return 2 * (entries_before >> a->run_bits);
}

/* Lists a slot's `size` sorted words from `place` on as runs. */
INLINE void list_runs(const LocalArgs *a, Room room, GroupPart part, LocalStage stage, u32 slot,
                      u32 place, u32 size, bool lists_singles) {
    LOCAL GroupState *state = room.state;
    u32 run = 1u << a->run_bits, key = key_of_mixed(&a->p, part.first + name_in(a, room, slot));
    u32 entries = stage.entries > a->capacity ? stage.entries : size;
    LocalRun one = {key, (u16)place, (u16)(size | IS_LAST)};
    if (entries <= run && !is_partial(part)) {
        if (size == 1 && lists_singles)
            room.runs[a->most_runs - 1 - local_add_u32(&state->singles, 1)] = one;
        else
            room.runs[local_add_u32(&state->runs, 1)] = one;
        return;
    }
    LongSegment segment = {first_partial(a, state->before + place) + (part.begin >> a->run_bits),
                           entries, key};
    if (stage.done == 0) {
        room.long_segments[local_add_u32(&state->long_segments, 1)] = segment;
        local_max_u32(&state->most_entries, entries);
    }
    LOCAL LocalRun *to = room.runs + local_add_u32(&state->runs, (size + run - 1) >> a->run_bits);
    one.target = segment.first + (stage.done >> a->run_bits);
    NO_UNROLL
    for (; size > 0; size -= one.count, one.place += (u16)run, one.target++) {
        one.count = (u16)min(size, run);
        *to++ = one;
    }
}

/* Sets the row of the values that each sorted word takes, and says whether any are out of order. */
INLINE bool find_rows(const LocalArgs *a, Thread self, Room room, u32 kept) {
    bool is_disordered = false;
    NO_UNROLL
    for (u32 first = self.local_id; first < kept; first += BATCH * GROUP) {
        i64 row[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            row[k] = low_bits(checked_tag(room.sorted, first + k * GROUP, kept, &is_disordered),
                              ENTRY_BITS);
        look_up(a->r.take, row);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (first + k * GROUP < kept)
                room.words[first + k * GROUP] = (u32)row[k];
        }
    }
    return is_disordered;
}

/* Sorts the words that have been counted, and lists their runs. One thread, one slot: the last
 * threads first, since they have the fewest words. It follows a barrier, and ends with one. */
INLINE void group_round(const LocalArgs *a, Thread self, bool lists_singles) {
    Room room = room_in(a, self);
    GroupPart part = room.state->part;
    LocalStage stage = room.state->stage;
    u32 length = length_of_round(a, stage);
    Sorter sorter = sorter_of(a, self, room);
    if (self.local_id == 0) {
        room.state->runs = room.state->singles = room.state->is_disordered = 0;
        if (stage.done == 0)
            room.state->long_segments = room.state->most_entries = 0;
    }
    u32 kept = scan_counters(sorter, self, room.starts);
    NO_UNROLL
    for (u32 slot = stage.low + GROUP - 1 - self.local_id; slot < stage.high; slot += GROUP) {
        u32 place = room.starts[slot], end = slot + 1 < stage.high ? room.starts[slot + 1] : kept;
        if (place < end)
            list_runs(a, room, part, stage, slot, place, end - place, lists_singles);
    }
    FOR_OWN_ITEMS (i, length, a->p.member_flips, PLACE_BATCH) {
        u32 word[PLACE_BATCH], slot[PLACE_BATCH], place[PLACE_BATCH];
        UNROLL
        for (int k = 0; k < PLACE_BATCH; k++) {
            word[k] = i + k * TEAM < min(i_end, length) ? room.words[i + k * TEAM] : NO_WORD;
            slot[k] = word[k] == NO_WORD || !part.names ? NO_KEY : word[k] >> ENTRY_BITS;
        }
        place_items(sorter, room.words, ENTRY_BITS, i, slot, place);
        UNROLL
        for (int k = 0; k < PLACE_BATCH; k++) {
            if (word[k] != NO_WORD)
                room.sorted[part.names ? place[k] : i + k * TEAM] = word[k];
        }
    }
    group_barrier();
    NO_UNROLL
    for (int turn = 0; turn < 2; turn++) {
        if (find_rows(a, self, room, kept))
            local_or_u32(&room.state->is_disordered, 1);
        group_barrier();
        if (turn || !CHECKS_ORDER || !room.state->is_disordered)
            break;
        repair_order(self, room.sorted, kept);
    }
}
