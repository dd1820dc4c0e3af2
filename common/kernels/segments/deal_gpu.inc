/* The first step of grouping by buckets. One work-group, one tile of entries, which it checks and
 * sorts by digit. A key's digit is its bucket, by a hash, unless the key is hot: those have the
 * first digits, one each. */

#define IS_HOT 0x80000000u
#define NO_SAMPLE ROUND_DIGITS

/* Neighbouring keys fall evenly over all 32 bits. */
INLINE u32 hash_of(u32 key) {
    return key * 0x9E3779B1u;
}

/* Keys are dealt in blocks, so that neighbouring rows of the output are written together. This is
 * a key's block over the number of buckets, with 32 bits of fraction. Blocks of one whole part fall
 * into different buckets, so a bucket can tell them apart by that. */
INLINE u64 over_buckets(const BucketArgs *a, u32 key) {
    return (u64)(key >> a->block_bits) * a->per_bucket;
}

/* Every work-group finds the hot keys from the same samples of the index, four for each thread. */
typedef struct {
    /* By a key's hash: the first sample there, and if it is hot, IS_HOT | its digit << 16. */
    u32 cells[2 * ROUND_DIGITS];
    u32 keys[ROUND_DIGITS], counts[ROUND_DIGITS]; /* by sample */
} Samples;
ASSERT_FITS(Samples, sizeof(Ranking));

INLINE LOCAL u32 *cell_of(LOCAL Samples *s, u32 key) {
    return s->cells + (hash_of(key) >> (31 - ROUND_BITS));
}

/* They are spaced unevenly, so as to fall in with no period of the index. */
INLINE i64 sampled_entry(const BucketArgs *a, u32 sample) {
    return (i64)((u64)hash_of(sample * sample) * (u32)a->segments.n >> 32);
}

INLINE void load_samples(const BucketArgs *a, Thread self, i64 *value) {
    FOR_QUAD (k) {
        value[k] = sampled_entry(a, k * GROUP + self.local_id);
    }
    look_up(a->keys.list, value);
}

/* A value's key or, for lines, its destination along the axis. */
INLINE u32 first_key_of(const BucketArgs *a, i64 value) {
    Keys keys = {a->keys.list, a->flat.position_step ? a->flat.extent : a->keys.rows,
                 a->keys.bounds};
    return (u32)key_of(keys, value);
}

/* Turns the destinations that this thread has stored into keys. It is a loop apart, so that a
 * vector need not fetch its instructions. */
INLINE void finish_keys(const BucketArgs *a, Thread self, LOCAL u32 *keys, u32 begin, u32 length,
                        bool are_samples) {
    NO_UNROLL
    for (u32 i = self.local_id; a->flat.position_step && i < length; i += GROUP) {
        i64 entry = are_samples ? sampled_entry(a, i) : begin + i;
        keys[i] = (u32)key_of_entry(a->keys, &a->flat, entry, keys[i]);
    }
}

/* Those past the tile's end repeat its last. */
INLINE void load_keys(const BucketArgs *a, Thread self, LOCAL u32 *keys, u32 begin, u32 length) {
    NO_UNROLL
    for (u32 first = self.local_id; first < length; first += DEEP_BATCH * GROUP) {
        i64 value[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++)
            value[k] = begin + (first + k * GROUP < length ? first + k * GROUP : length - 1);
        look_up(a->keys.list, value);
        look_up(a->keys.list, value + BATCH);
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            if (first + k * GROUP < length)
                keys[first + k * GROUP] = first_key_of(a, value[k]);
        }
    }
    finish_keys(a, self, keys, begin, length, false);
}

/* Counts each key at its first sample, unless another key's came first in its cell. */
INLINE void count_samples(const BucketArgs *a, Thread self, LOCAL Samples *s, const i64 *value) {
    u32 key[4];
    FOR_QUAD (k) {
        int sample = k * GROUP + self.local_id;
        s->cells[sample] = s->cells[ROUND_DIGITS + sample] = NO_SAMPLE;
        s->keys[sample] = first_key_of(a, value[k]);
        s->counts[sample] = 0;
    }
    finish_keys(a, self, s->keys, 0, ROUND_DIGITS, true);
    group_barrier();
    FOR_QUAD (k) {
        key[k] = s->keys[k * GROUP + self.local_id];
        local_min_u32(cell_of(s, key[k]), k * GROUP + self.local_id);
    }
    group_barrier();
    FOR_QUAD (k) {
        u32 first = *cell_of(s, key[k]);
        if (s->keys[first] == key[k] && key[k] != (u32)a->keys.rows)
            local_add_u32(s->counts + first, 1);
    }
    group_barrier();
}

/* The hot keys' segments come first. The slices after theirs are empty. */
INLINE void start_tables(const BucketArgs *a, Thread self, u32 hot_keys, u32 slices) {
    if (self.local_id <= MAX_LEVELS)
        words_of(a->segments.counts)[self.local_id] = self.local_id ? 0 : hot_keys;
    if (self.local_id == 0) {
        *AT(u64, a->claimed.at) = (u64)hot_keys << 32;
        words_of(a->segments.offsets)[0] = 0;
    }
    Slice empty = {0, 0, 0, 0};
    if (slices + self.local_id < (u32)a->hot_digits)
        AT(Slice, a->slices.at)[slices + self.local_id] = empty;
}

/* Marks the hot keys' cells, and returns whether there are any. Each gets a slice for every
 * `hot_samples` of its samples. A wrong guess costs time, and changes no result. */
INLINE bool mark_hot_keys(const BucketArgs *a, Thread self, LOCAL Samples *s) {
    u32 least = (u32)a->hot_samples, own = 0, all;
    NO_UNROLL
    for (int sample = self.local_id; sample < ROUND_DIGITS; sample += GROUP) {
        if (s->counts[sample] >= least)
            own += (s->counts[sample] /= least) << 16 | 1;
        else
            s->counts[sample] = 0;
    }
    u32 before = scan_group(own, &all, self);
    NO_UNROLL
    for (int sample = self.local_id; own && sample < ROUND_DIGITS; sample += GROUP) {
        Slice slice = {s->keys[sample], before & 0xffff, 0, s->counts[sample]};
        if (slice.count == 0)
            continue;
        *cell_of(s, slice.key) |= IS_HOT | slice.digit << 16;
        NO_UNROLL
        for (; self.group == 0 && slice.number < slice.count; slice.number++)
            AT(Slice, a->slices.at)[(before >> 16) + slice.number] = slice;
        before += slice.count << 16 | 1;
    }
    if (self.group == 0)
        start_tables(a, self, all & 0xffff, all >> 16);
    group_barrier();
    return all > 0;
}

INLINE u32 digit_for(const BucketArgs *a, LOCAL Samples *s, bool has_hot_keys, u32 key) {
    u32 cell = has_hot_keys ? *cell_of(s, key) : 0;
    if (cell >= IS_HOT && s->keys[cell & 0xffff] == key)
        return (cell - IS_HOT) >> 16;
    u64 ratio = over_buckets(a, key);
    return a->hot_digits +
           (u32)((u64)((u32)ratio + hash_of((u32)(ratio >> 32))) * (u32)a->buckets >> 32);
}

KERNEL(deal_entries, BucketArgs) {
    Round round = round_in(AFTER_SCAN(u64, self), a->items);
    LOCAL Samples *samples = (LOCAL Samples *)round.ranking->spare;
    u32 rows = (u32)a->keys.rows, begin = (u32)self.group * a->items * GROUP;
    u32 length = (u32)least(a->segments.n - begin, a->items * GROUP);
    i64 sample[4];
    load_samples(a, self, sample);
    load_keys(a, self, round.words, begin, length);
    count_samples(a, self, samples, sample);
    bool has_hot_keys = mark_hot_keys(a, self, samples);
    FOR_TEAMS_ITEMS (i, a->items) {
        u32 key = (u32)i < length ? round.words[i] : rows;
        round.digits[i] =
            (u16)(key == rows ? LAST_DIGIT : digit_for(a, samples, has_hot_keys, key));
        if (key == rows && (u32)i < length && a->keys.bounds != BOUNDS_SKIP)
            note_bad(a->fault, begin + i);
    }
    group_barrier();
    AT(u64, a->starts.at)[self.id] = sort_round(self, round, a->items).starts;
    NO_UNROLL
    for (u32 place = self.local_id; place < length; place += GROUP) {
        u32 i = round.sorted[place];
        u32 payload = a->payload.buffer ? words_of(a->payload)[begin + i] : begin + i;
        AT(u64, a->dealt.at)[begin + place] = (u64)payload << 32 | round.words[i];
        if (a->skips) { /* which leaves positions over */
            words_of(a->segments.order)[begin + place] = 0;
            words_of(a->segments.numbers)[begin + place] = rows;
        }
    }
}
