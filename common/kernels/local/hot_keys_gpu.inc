/* Every work-group finds the same hot keys, from the same samples of the index. A wrong guess costs
 * time, and changes no result. */

#define IS_HOT 0x80000000u
#define NO_SAMPLE 0x7fffu

/* Four words for each sample. */
typedef struct {
    LOCAL u32 *keys, *counts; /* by sample; the keys are mixed */
    /* By a mixed key's high bits: the first sample there, and above it that of its rival, the next
     * key. A hot key's cell then has its first sample, and IS_HOT | digit << 16. */
    LOCAL u32 *cells;
} Samples;

typedef struct {
    u32 has_hot_keys, repeats; /* among the first GROUP samples */
} Repeats;

INLINE Samples samples_in(const Partition *p, LOCAL u32 *room) {
    Samples s = {room, room + p->samples, room + 2 * p->samples};
    return s;
}

/* Even NO_KEY has one. */
INLINE LOCAL u32 *cell_of(const Partition *p, Samples s, u32 mixed) {
    return s.cells + ((mixed & p->key_mask) >> p->cell_shift);
}

/* Of the samples from `first` to `end`, `count` for each thread at most. They are spaced unevenly,
 * so as to fall in with no period of the index. It ends with a barrier. */
INLINE void load_samples(const Partition *p, Thread self, Samples s, u32 first, u32 end,
                         int count) {
    u32 entry[DEEP_BATCH], mixed[DEEP_BATCH];
    first += self.local_id;
    UNROLL
    for (int k = 0; k < count; k++) {
        u32 sample = first + k * GROUP;
        entry[k] = sample < end ? (u32)((u64)hash_of(sample * sample) * p->n >> 32) : p->n;
    }
    load_mixed_keys(p, entry, p->n, count, true, mixed);
    UNROLL
    for (int k = 0; k < count; k++) {
        if (first + k * GROUP >= end)
            break;
        s.keys[first + k * GROUP] = mixed[k], s.counts[first + k * GROUP] = 0;
        if (mixed[k] != NO_KEY)
            local_min_u32(cell_of(p, s, mixed[k]), NO_SAMPLE << 16 | (first + k * GROUP));
    }
    group_barrier();
}

INLINE void count_repeat(const Partition *p, Samples s, u32 earliest, LOCAL Repeats *found) {
    if (local_add_u32(s.counts + earliest, 1) + 2 == p->hot_samples)
        local_or_u32(&found->has_hot_keys, 1);
}

/* Counts the repeats of each cell's first key at its first sample, and finds its rival. It ends
 * with a barrier. */
INLINE void count_samples(const Partition *p, Thread self, Samples s, u32 first, u32 end,
                          LOCAL Repeats *found) {
    NO_UNROLL
    for (u32 sample = first + self.local_id; sample < end; sample += GROUP) {
        u32 mixed = s.keys[sample];
        LOCAL u32 *cell = cell_of(p, s, mixed);
        u32 earliest = mixed == NO_KEY ? sample : local_add_u32(cell, 0) & 0xffff;
        if (earliest == sample)
            continue;
        if (s.keys[earliest] != mixed) {
            local_min_u32(cell, sample << 16 | earliest);
            continue;
        }
        count_repeat(p, s, earliest, found);
        if (first == 0)
            local_add_u32(&found->repeats, 1);
    }
    group_barrier();
}

/* Or a rare key that came first would hide a hot one. It ends with a barrier. */
INLINE void count_rivals(const Partition *p, Thread self, Samples s, LOCAL Repeats *found) {
    NO_UNROLL
    for (u32 sample = self.local_id; sample < p->samples; sample += GROUP) {
        u32 mixed = s.keys[sample], cell = *cell_of(p, s, mixed), rival = cell >> 16;
        if (rival < sample && s.keys[rival] == mixed &&
            s.counts[cell & 0xffff] + 1 < p->hot_samples)
            count_repeat(p, s, rival, found);
    }
    group_barrier();
}

/* One sample for each thread shows most indices to be even. The others are taken only if it has
 * more repeats than chance gives. */
INLINE bool find_hot_keys(const Partition *p, Thread self, Samples s, LOCAL Repeats *found) {
    u32 empty = NO_SAMPLE << 16 | NO_SAMPLE;
    uint4 none = {empty, empty, empty, empty};
    NO_UNROLL
    for (u32 i = self.local_id; i < p->samples / 2; i += GROUP)
        ((LOCAL uint4 *)s.cells)[i] = none;
    if (self.local_id == 0)
        found->has_hot_keys = found->repeats = 0;
    group_barrier();
    load_samples(p, self, s, 0, GROUP, 1);
    count_samples(p, self, s, 0, GROUP, found);
    bool is_uneven = found->has_hot_keys || found->repeats > p->even_repeats;
    if (UNLESS_NEEDLESS(is_uneven && p->samples > GROUP)) {
        load_samples(p, self, s, GROUP, p->samples, DEEP_BATCH - 1);
        count_samples(p, self, s, GROUP, p->samples, found);
    }
    if (UNLESS_NEEDLESS(is_uneven))
        count_rivals(p, self, s, found);
    return found->has_hot_keys;
}

/* How the keys are shared out. The hot keys' slices take the last parts, and leave the buckets
 * fewer and larger. */
typedef struct {
    u32 hot_keys, names, per_grains;
} Sharing;

INLINE void list_buckets(const Partition *p, Thread self, Sharing sharing) {
    NO_UNROLL
    for (u32 part = self.local_id; self.group == 0 && part < p->parts; part += GROUP) {
        Role bucket = {part * sharing.names, part, sharing.names, 0};
        TABLE(Role, p, roles)[part] = bucket;
    }
}

INLINE void list_slices(const Partition *p, Role slice) {
    NO_UNROLL
    for (; slice.number < slice.slices; slice.number++)
        TABLE(Role, p, roles)[slice.digit + slice.number] = slice;
}

/* Each hot key gets one slice, and its share of the others by its samples. Its digit is its first
 * slice's part. Those that were sampled first come first. The first work-group lists the roles. */
INLINE Sharing share_with_hot_keys(const Partition *p, Thread self, Samples s) {
    u32 own = 0, all;
    NO_UNROLL
    for (u32 sample = self.local_id; sample < p->samples; sample += GROUP)
        own += s.counts[sample] + 1 >= p->hot_samples ? (s.counts[sample] + 1) << 16 | 1 : 0;
    u32 before = scan_group(own, &all, self), hot_keys = min(all & 0xffff, p->most_hot_keys);
    u32 rate = min(p->slice_rate, ((p->most_slices - hot_keys) << 16) / max(all >> 16, 1u));
    u32 buckets = p->parts - hot_keys - ((all >> 16) * rate >> 16);
    u32 grains = (p->key_mask >> p->grain_bits) / buckets + 1;
    Sharing sharing = {hot_keys, grains << p->grain_bits, 0x7fffffffu / grains + 1};
    list_buckets(p, self, sharing);
    NO_UNROLL
    for (u32 i = self.local_id; self.group == 0 && i < p->parts * p->chunks; i += GROUP)
        TABLE(u32, p, arrivals)[i] = 0;
    group_barrier_global();
    NO_UNROLL
    for (u32 sample = self.local_id; own && sample < p->samples; sample += GROUP) {
        u32 count = s.counts[sample] + 1, first = (before >> 16) * rate >> 16;
        if (count < p->hot_samples || (before & 0xffff) >= hot_keys)
            continue;
        Role slice = {s.keys[sample], buckets + (before & 0xffff) + first, 0,
                      (((before >> 16) + count) * rate >> 16) - first + 1};
        *cell_of(p, s, slice.first) = IS_HOT | slice.digit << 16 | sample;
        if (self.group == 0)
            list_slices(p, slice);
        before += count << 16 | 1;
    }
    group_barrier();
    return sharing;
}

/* digit << name_bits | name. A hot key's name is 0. */
INLINE u32 code_of(const Partition *p, Samples s, Sharing sharing, u32 mixed) {
    u32 bucket = (u32)((u64)(mixed >> p->grain_bits << 1) * sharing.per_grains >> 32);
    u32 code = mixed + bucket * ((1u << p->name_bits) - sharing.names);
    u32 cell = sharing.hot_keys ? *cell_of(p, s, mixed) : 0;
    return cell >= IS_HOT && s.keys[cell & 0xffff] == mixed ? (cell - IS_HOT) >> 16 << p->name_bits
                                                            : code;
}
