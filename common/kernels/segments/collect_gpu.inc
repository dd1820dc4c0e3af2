/* The second step of grouping by buckets. One work-group, one bucket. It gives each key a slot in a
 * local table, claims segments and positions for them, and sorts the entries by slot. The
 * work-groups after those copy the hot keys' entries, a slice each.
 *
 * The buckets lie in the order of their claims, which differs from call to call, and affects no
 * result. */

#define MOST_PROBES 64
#define BUCKET_TEAM 4 /* threads that share a piece */
#define SLICE_TEAM 8

typedef struct {
    u32 keys[ROUND_DIGITS];   /* by slot; the last is for no key */
    u32 counts[ROUND_DIGITS]; /* by slot: its entries, and then its segment */
    u32 runs[2];              /* the long ones of the first two levels, and then their places */
    u32 position, segment;    /* the first that it has claimed */
    u32 is_full, unused;
} Table;
ASSERT_FITS(Table, TABLE_LOCAL_BYTES(GROUP));

/* Keys that overflow the table are taken in shares: those whose hash begins with the `bits` bits of
 * `number`. */
typedef struct {
    u64 number;
    int bits;
} Share;

/* Where the rows are no more than all the buckets' slots, each key finds its own at once. */
INLINE u32 slot_of(const BucketArgs *a, LOCAL Table *t, u32 key, Share share) {
    if ((u32)((u64)hash_of(key) << share.bits >> 32) != (u32)share.number)
        return LAST_DIGIT;
    u32 name =
        (u32)(over_buckets(a, key) >> 32) << a->block_bits | (key & ((1u << a->block_bits) - 1));
    u32 slot = (name + (hash_of(name / ROUND_DIGITS) >> (32 - ROUND_BITS))) % ROUND_DIGITS;
    u32 step = hash_of(name) >> 16 | 1;
    NO_UNROLL
    for (int probe = 0; probe < MOST_PROBES; probe++, slot = (slot + step) % ROUND_DIGITS) {
        u32 found = peek_u32(t->keys + slot);
        if (found == NO_KEY)
            found = local_exchange_u32(t->keys + slot, NO_KEY, key);
        if (found == NO_KEY || found == key)
            return slot;
    }
    local_or_u32(&t->is_full, 1);
    return LAST_DIGIT;
}

INLINE int items_for(u32 length) {
    return (int)((length + GROUP - 1) / GROUP);
}

/* Makes the slots the digits of a round that has been loaded, and may count them. */
INLINE void find_slots(const BucketArgs *a, Thread self, LOCAL Table *t, Round round, u32 length,
                       Share share, bool counts) {
    NO_UNROLL
    for (u32 i = self.local_id; i < (u32)items_for(length) * GROUP; i += GROUP) {
        u32 slot = i < length ? slot_of(a, t, keys_in(round)[i], share) : LAST_DIGIT;
        round.digits[i] = (u16)slot;
        if (counts && slot != LAST_DIGIT)
            local_add_u32(t->counts + slot, 1);
    }
    group_barrier();
}

/* It ends with no barrier, as one follows in loading. */
INLINE void clear_table(Thread self, LOCAL Table *t) {
    FOR_QUAD (k) {
        int slot = k * GROUP + self.local_id;
        t->keys[slot] = NO_KEY - (slot == LAST_DIGIT), t->counts[slot] = 0;
    }
    if (self.local_id == 0)
        t->is_full = t->runs[0] = t->runs[1] = 0;
}

/* Of a segment with so many entries. */
INLINE u32 long_runs_at(u32 entries, int level) {
    return entries > (level ? 1u << RUN_BITS * level : RUN)
               ? ((entries - 1) >> RUN_BITS * (level + 1)) + 1
               : 0;
}

/* Lists a segment's runs from `first` to `end`, at a place in their level's table. */
INLINE void list_runs(const BucketArgs *a, int level, u32 place, u32 segment, u32 first, u32 end) {
    UNROLL
    for (int known = 0; known < BUCKET_LEVELS; known++)
        place += known == level ? (u32)a->first_long_run[known] : 0;
    NO_UNROLL
    for (LongRun run = {segment, first}; run.number < end; run.number++)
        AT(LongRun, a->segments.long_runs.at)[place++] = run;
}

INLINE u32 claim_runs(const BucketArgs *a, int level, u32 runs) {
    return runs ? atomic_add_u32(words_of(a->segments.counts) + 1 + level, runs) : 0;
}

INLINE void put_key(const BucketArgs *a, u32 segment, u32 key, u32 end) {
    words_of(a->segments.offsets)[segment + 1] = end;
    AT(u32, a->segments.keys.at)[segment] = key;
}

/* Of one thread's slots, or of those before them. */
typedef struct {
    u32 positions, segments, runs[2];
} Claim;

/* Takes a thread's needs to its first position, segment and runs. */
INLINE Claim claim(const BucketArgs *a, Thread self, LOCAL Table *t, Pieces p, Claim own) {
    Claim all, before = {0, 0, {0, 0}};
    if (own.runs[0]) {
        before.runs[0] = local_add_u32(t->runs, own.runs[0]);
        before.runs[1] = local_add_u32(t->runs + 1, own.runs[1]);
    }
    before.positions = scan_group(own.positions, &all.positions, self);
    before.segments = scan_group(own.segments, &all.segments, self);
    if (self.local_id == 0) {
        u64 claimed =
            atomic_add_u64(AT(u64, a->claimed.at), (u64)all.segments << 32 | all.positions);
        atomic_add_u32(words_of(a->segments.counts), all.segments);
        t->position = *p.hot_entries + (u32)claimed, t->segment = (u32)(claimed >> 32);
    }
    int level = self.local_id - TEAM;
    if (level == 0 || level == 1)
        t->runs[level] = claim_runs(a, level, t->runs[level]);
    group_barrier();
    before.positions += t->position, before.segments += t->segment;
    before.runs[0] += t->runs[0], before.runs[1] += t->runs[1];
    return before;
}

/* Lists the segments of this thread's four slots, and sets their first positions. */
INLINE void list_slots(const BucketArgs *a, Thread self, LOCAL Table *t, Pieces p, bool fits,
                       u32 *next) {
    Claim own = {0, 0, {0, 0}};
    FOR_QUAD (k) {
        u32 entries = fits ? t->counts[4 * self.local_id + k] : 0;
        next[k] = own.positions;
        own.positions += entries, own.segments += entries > 0;
        own.runs[0] += long_runs_at(entries, 0), own.runs[1] += long_runs_at(entries, 1);
    }
    Claim at = claim(a, self, t, p, own);
    FOR_QUAD (k) {
        next[k] += at.positions;
    }
    NO_UNROLL
    for (int slot = 4 * self.local_id; own.segments > 0; slot++) {
        u32 entries = t->counts[slot];
        if (entries == 0)
            continue;
        put_key(a, at.segments, t->keys[slot], at.positions += entries);
        NO_UNROLL
        for (int level = 0; level < BUCKET_LEVELS && long_runs_at(entries, level); level++) {
            u32 runs = long_runs_at(entries, level);
            u32 place = level > 1 ? claim_runs(a, level, runs) : level ? at.runs[1] : at.runs[0];
            list_runs(a, level, place, at.segments, 0, runs);
        }
        at.runs[0] += long_runs_at(entries, 0), at.runs[1] += long_runs_at(entries, 1);
        t->counts[slot] = at.segments++, own.segments--;
    }
    group_barrier();
}

INLINE void put_position(const BucketArgs *a, u32 position, u32 payload, u32 segment) {
    words_of(a->segments.order)[position] = payload;
    words_of(a->segments.numbers)[position] = segment;
}

INLINE void place_round(const BucketArgs *a, Thread self, LOCAL Table *t, Round round, u32 length,
                        u32 *next) {
    Quad quad = sort_round(self, round, items_for(length));
    LOCAL u32 *shifts = round.ranking->spare;
    FOR_QUAD (k) {
        shifts[4 * self.local_id + k] = next[k] - part_of_quad(quad.starts, k);
        next[k] += part_of_quad(quad.counts, k);
    }
    group_barrier();
    NO_UNROLL
    for (u32 place = self.local_id; place < length; place += GROUP) {
        u32 i = round.sorted[place], slot = round.digits[i];
        if (slot != LAST_DIGIT)
            put_position(a, shifts[slot] + place, round.words[i], t->counts[slot]);
    }
    group_barrier();
}

/* Does nothing, and returns false, if the share's keys overflow the table. A bucket of several
 * rounds is read twice. */
INLINE bool collect_share(const BucketArgs *a, Thread self, LOCAL Table *t, Pieces p, Round round,
                          Share share) {
    u32 next[4], most = a->round_items * GROUP;
    clear_table(self, t);
    for (u32 begin = 0; begin < p.entries; begin += most) {
        u32 length = (u32)least(p.entries - begin, most);
        load_round(a, self, p, round, begin, length, BUCKET_TEAM);
        find_slots(a, self, t, round, length, share, true);
    }
    bool fits = !t->is_full;
    list_slots(a, self, t, p, fits, next);
    for (u32 begin = 0; begin < p.entries && fits; begin += most) {
        u32 length = (u32)least(p.entries - begin, most);
        if (p.entries > most) {
            load_round(a, self, p, round, begin, length, BUCKET_TEAM);
            find_slots(a, self, t, round, length, share, false);
        }
        place_round(a, self, t, round, length, next);
    }
    group_barrier();
    return fits;
}

/* Where a slice's part of so many things begins. */
INLINE u32 part_begins(u32 things, u32 number, u32 slices) {
    return (u32)least(number * ((things + slices - 1) / slices), things);
}

/* A slice also lists its part of the long runs, a level for each thread. */
INLINE void copy_slice(const BucketArgs *a, Thread self, Pieces p, Round round, Slice slice) {
    u32 most = a->round_items * GROUP, end = part_begins(p.entries, slice.number + 1, slice.count);
    for (u32 begin = part_begins(p.entries, slice.number, slice.count); begin < end;
         begin += most) {
        u32 length = (u32)least(end - begin, most);
        load_round(a, self, p, round, begin, length, SLICE_TEAM);
        NO_UNROLL
        for (u32 i = self.local_id; i < length; i += GROUP)
            put_position(a, *p.hot_entries + begin + i, round.words[i], slice.digit);
        group_barrier();
    }
    if (self.local_id == 0 && slice.number == 0)
        put_key(a, slice.digit, slice.key, *p.hot_entries + p.entries);
    if (self.local_id < BUCKET_LEVELS) {
        int level = self.local_id;
        u32 runs = long_runs_at(p.entries, level),
            first = part_begins(runs, slice.number, slice.count);
        end = part_begins(runs, slice.number + 1, slice.count);
        list_runs(a, level, claim_runs(a, level, end - first), slice.digit, first, end);
    }
}

KERNEL(collect_buckets, BucketArgs) {
    i64 bad = self.id == 0 && a->keys.bounds != BOUNDS_SKIP ? take_first_bad(a->fault) : -1;
    if (bad >= 0)
        raise_bad_entry(a->fault, a->names, a->keys, &a->flat, bad);
    LOCAL Table *t = AFTER_SCAN(Table, self);
    Round round = round_in((LOCAL u64 *)(t + 1), a->round_items);
    Slice slice = {0, (u32)self.group + a->hot_digits, 0, 1};
    bool is_bucket = self.group < a->buckets;
    if (!is_bucket)
        slice = AT(Slice, a->slices.at)[self.group - a->buckets];
    if (slice.count > 0) {
        Pieces p =
            find_pieces(a, self, (LOCAL u32 *)(round.sorted + a->round_items * GROUP), slice.digit);
        if (!is_bucket)
            copy_slice(a, self, p, round, slice);
        for (Share share = {0, 0}; is_bucket && p.entries > 0 && share.number >> share.bits == 0;) {
            bool fits = collect_share(a, self, t, p, round, share);
            share.number = fits ? share.number + 1 : 2 * share.number, share.bits += !fits;
        }
    }
    group_barrier(); /* for PoCL, as some work-groups skip the barriers above */
}
