/* A work-group gives each of its keys a slot. If there are as many slots as names, each has its
 * own; otherwise the slots are a hash table. */

#define MOST_PROBES 128
#define NO_WORD 0xffffffffu

INLINE bool is_hashed(const LocalArgs *a) {
    return a->slot_bits < a->p.name_bits;
}

INLINE u32 count_slots(const LocalArgs *a) {
    return 1u << a->slot_bits;
}

INLINE Sorter sorter_of(const LocalArgs *a, Thread self, Room room) {
    return sorter_in(room.counters, count_slots(a), (u32)self.local_id);
}

INLINE u32 name_in(const LocalArgs *a, Room room, u32 slot) {
    return is_hashed(a) ? room.names[slot] : slot;
}

/* Replaces BATCH names by their slots, or by NO_KEY if they are of another class or the table is
 * full. Their probes go side by side, since each waits long for its atomic. */
INLINE void hash_names(const LocalArgs *a, Room room, Class c, u32 *slot) {
    u32 name[BATCH], hash[BATCH], step[BATCH], shift = 32 - a->slot_bits, all = 0;
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        u32 first = hash_of(slot[k]);
        name[k] = (u32)((u64)first << c.bits >> 32) == c.number ? slot[k] : NO_KEY;
        hash[k] = hash_of(first ^ first >> 15), step[k] = (hash_of(first) >> shift | 1) << shift;
        slot[k] = NO_KEY;
    }
    NO_UNROLL
    for (int probe = 0; probe < MOST_PROBES && all != NO_KEY; probe++) {
        u32 found[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            found[k] = name[k] == NO_KEY
                           ? 0
                           : local_exchange_u32(room.names + (hash[k] >> shift), NO_KEY, name[k]);
        all = NO_KEY;
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (found[k] == name[k] || found[k] == NO_KEY)
                slot[k] = hash[k] >> shift, name[k] = NO_KEY;
            hash[k] += step[k], all &= name[k];
        }
    }
    if (all != NO_KEY)
        local_or_u32(&room.state->is_full, 1);
}

/* Gives BATCH entries their slots, by their keys' names. Those with none become NO_WORD. */
INLINE void add_slots(const LocalArgs *a, Room room, Class c, u32 *name, u32 *word) {
    if (is_hashed(a))
        hash_names(a, room, c, name);
    UNROLL
    for (int k = 0; k < BATCH; k++)
        word[k] = name[k] == NO_KEY ? NO_WORD : name[k] << ENTRY_BITS | word[k];
}

/* The same as load_records_of without a partition, for entries that are TEAM apart. It checks them,
 * and returns how many are in lower buckets. */
INLINE u32 pick_from_index(const Partition *p, Room room, GroupPart part, u32 first, u32 end,
                           u32 *entry, u32 *name) {
    u32 before = 0;
    load_checked_keys(p, first, end, BATCH, false, name, &room.state->first_bad);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        before += name[k] < part.first;
        entry[k] = first + k * TEAM;
        name[k] = name[k] - part.first < part.names ? name[k] - part.first : NO_KEY;
    }
    return before;
}

INLINE bool fits_one_round(const LocalArgs *a, GroupPart part) {
    return part.end - part.begin <= a->capacity;
}

/* Where a part that does not fit keeps its words. */
INLINE GLOBAL u32 *spilled_words(const LocalArgs *a, Thread self, Room room) {
    return TABLE(u32, &a->p, spills) + (u64)chunk_of_part(a, self) * a->p.n + room.state->before;
}

/* A barrier must follow. */
INLINE void clear_slots(const LocalArgs *a, Thread self, Room room) {
    clear_counters(sorter_of(a, self, room), self);
    NO_UNROLL
    for (u32 slot = self.local_id; slot < count_slots(a); slot += GROUP)
        room.names[slot] = NO_KEY, room.sizes[slot] = 0;
    if (self.local_id == 0)
        room.state->is_full = 0;
}

/* Gives the class's keys their slots. If the part fits one round, it keeps and counts the words for
 * that, and otherwise spills them and finds each slot's size. */
INLINE void take_slots(const LocalArgs *a, Thread self, Room room, GroupPart part, Class c) {
    Sorter sorter = sorter_of(a, self, room);
    u32 length = part.end - part.begin, start = start_of_stretch(self, length), before = 0;
    u32 last = min(start + stretch_of(length), length), member = (u32)self.local_id % TEAM;
    u32 apart = a->p.tiles ? 1 : TEAM, many = min(stretch_of(length) / TEAM, (u32)BATCH);
    NO_UNROLL
    for (u32 i = start + (a->p.tiles ? member * many : member); i < last; i += TEAM * BATCH) {
        u32 word[BATCH], name[BATCH], end = a->p.tiles ? min(i + many, last) : last;
        if (a->p.tiles)
            load_records_of(&a->p, room, part.begin + i, part.begin + end, word, name);
        else
            before += pick_from_index(&a->p, room, part, i, end, word, name);
        add_slots(a, room, c, name, word);
        if (!fits_one_round(a, part)) {
            UNROLL
            for (int k = 0; k < BATCH; k++) {
                if (i + k < end)
                    spilled_words(a, self, room)[part.begin + i + k] = word[k];
                if (word[k] != NO_WORD)
                    local_add_u32(room.sizes + name[k], 1);
            }
            continue;
        }
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (i + k * apart < end)
                room.words[i + k * apart] = word[k];
            count_item(sorter, name[k]);
        }
    }
    if (before && c.bits == 0)
        local_add_u32(&room.state->before, before);
}

/* Where the names are the slots, marks those that have entries, here or as hot keys. It follows
 * take_slots, and ends with a barrier. */
INLINE void mark_taken_slots(const LocalArgs *a, Thread self, Room room, GroupPart part) {
    const Partition *p = &a->p;
    NO_UNROLL
    for (u32 slot = self.local_id; slot < count_slots(a); slot += GROUP) {
        u32 counts = room.sizes[slot];
        UNROLL
        for (int pair = 0; pair < TEAM_PAIRS; pair++)
            counts |= room.counters[pair * count_slots(a) + slot];
        if (counts)
            room.names[slot] = 0;
    }
    NO_UNROLL
    for (u32 i = self.local_id; p->tiles && !is_hashed(a) && i < p->parts; i += GROUP) {
        Role role = role_of(p, i);
        if (role.slices && role.first - part.first < part.names)
            room.names[role.first - part.first] = 0;
    }
    group_barrier();
}
