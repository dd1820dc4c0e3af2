/* One pass of a stable radix sort on a GPU. One work-group, one tile, of which each team of TEAM
 * threads takes a stretch. The first pass also checks the keys, and finds whether they are sorted
 * already: it then only copies them, and the others do nothing. The digits are counted by bands of
 * tiles, which keeps the scan of a long list short.
 *
 * The last tile is filled up with keys of all ones, which stay at the end. Short lists spend their
 * time on these kernels' instructions, so they keep to 32 bits and test no bounds. */

#define SORT_TILE (GROUP * SORT_ITEMS)
#define DIGITS (1 << GPU_DIGIT_BITS)
#define OWN_DIGITS (DIGITS / GROUP)

#define FOR_ITEMS(k)                                                                               \
    UNROLL                                                                                         \
    for (int k = 0; k < SORT_ITEMS; k++)

#define FOR_OWN_DIGITS(k)                                                                          \
    UNROLL                                                                                         \
    for (int k = 0; k < OWN_DIGITS; k++)

INLINE bool is_needless(const SortArgs *a) {
    return a->shift > 0 && words_of(a->was_sorted)[0];
}

INLINE u32 digit_of(const SortArgs *a, u64 key, bool wide) {
    return (wide ? (u32)(key >> a->shift) : (u32)key >> a->shift) & ((1u << a->bits) - 1);
}

INLINE u64 load_key(u64 at, int i, bool wide) {
    return wide ? AT(u64, at)[i] : AT(u32, at)[i];
}

INLINE void store_key(u64 at, int i, u64 key, bool wide) {
    if (wide)
        AT(u64, at)[i] = key;
    else
        AT(u32, at)[i] = (u32)key;
}

INLINE u64 address_in(List list, u32 entry, bool wide) {
    return list.at + (u64)entry * (wide ? 8 : 4);
}

INLINE void clear_counts(Thread self) {
    for (int digit = self.local_id; digit < COUNTS_PITCH; digit += GROUP)
        ((LOCAL u32 *)self.shared)[digit] = 0;
}

/* Of the band's tiles. */
#define FOR_TILES(tile)                                                                            \
    NO_UNROLL                                                                                      \
    for (u32 tile = (u32)self.group << a->band_bits,                                               \
             tile##_end = is_needless(a) ? 0                                                       \
                                         : min(tile + (1u << a->band_bits),                        \
                                               (u32)((a->n - 1) / SORT_TILE + 1));                 \
         tile < tile##_end; tile++)

/* Keeps the counts of the band's tiles before this one. It begins and ends with a barrier. */
INLINE void start_tile(const SortArgs *a, Thread self, u32 tile) {
    group_barrier();
    for (int digit = self.local_id; a->band_bits && digit < 1 << a->bits; digit += GROUP)
        AT(u16, a->within.at)
    [((u64)tile << a->bits) + digit] = (u16)((LOCAL u32 *)self.shared)[digit];
    group_barrier();
}

INLINE void write_counts(const SortArgs *a, Thread self) {
    GLOBAL u32 *counts = words_of(a->counts) + self.group * COUNTS_PITCH;
    group_barrier();
    for (int digit = self.local_id; digit < (1 << a->bits) + SCAN_COLUMNS; digit += GROUP)
        counts[digit] = ((LOCAL u32 *)self.shared)[digit];
}

/* The first pass. Wide keys are taken to descend. */
KERNEL(count_keys, SortArgs) {
    LOCAL u32 *counts = (LOCAL u32 *)self.shared, *lows = counts + COUNTS_PITCH;
    bool wide = a->is_wide, descends = wide;
    clear_counts(self);
    FOR_TILES (tile) {
        u32 first = tile * SORT_TILE + self.local_id, last = (u32)a->n - 1;
        i64 key[SORT_ITEMS];
        FOR_ITEMS (k) {
            key[k] = first + k * GROUP < last ? first + k * GROUP : last;
        }
        UNROLL
        for (int k = 0; k < SORT_ITEMS; k += BATCH)
            look_up(a->index.list, key + k);
        LOCAL u32 *own = lows + tile % 2 * (SORT_TILE + 1);
        if (self.local_id == 0)
            own[0] = first ? (u32)key_of(a->index, integer_at(a->index.list, first - 1)) : 0;
        u32 bad = 0, to_store = a->index.list.at == a->keys.at ? 0 : ~0u;
        FOR_ITEMS (k) {
            i64 value = key[k];
            key[k] = first + k * GROUP <= last ? key_of(a->index, value) : -1;
            to_store |= (u32)(key[k] != value || first + k * GROUP > last) << k;
            bad |= (u32)(key[k] == a->index.rows) << k;
            own[1 + self.local_id + k * GROUP] = (u32)key[k];
        }
        if (bad && a->index.bounds != BOUNDS_SKIP)
            note_bad(a->fault, first + lowest_bit(bad) * GROUP);
        start_tile(a, self, tile);
        FOR_ITEMS (k) {
            if (to_store >> k & 1)
                store_key(address_in(a->keys, first, wide), k * GROUP, (u64)key[k], wide);
            local_add_u32(&counts[(u32)key[k] & ((1u << a->bits) - 1)], 1);
            descends |= (u32)key[k] < own[self.local_id + k * GROUP];
        }
    }
    if (descends)
        local_add_u32(&counts[1 << a->bits], 1);
    write_counts(a, self);
}

KERNEL(count_digits, SortArgs) {
    clear_counts(self);
    FOR_TILES (tile) {
        u32 first = tile * SORT_TILE + self.local_id, digit[SORT_ITEMS];
        if (a->is_wide) {
            FOR_ITEMS (k) {
                digit[k] =
                    digit_of(a, load_key(address_in(a->keys, first, true), k * GROUP, true), true);
            }
        } else {
            FOR_ITEMS (k) {
                digit[k] = digit_of(
                    a, load_key(address_in(a->keys, first, false), k * GROUP, false), false);
            }
        }
        start_tile(a, self, tile);
        FOR_ITEMS (k) {
            local_add_u32((LOCAL u32 *)self.shared + digit[k], 1);
        }
    }
    write_counts(a, self);
}

/* Of a column's counts in SCAN_BATCH tiles, those before `end`. */
INLINE u32 load_counts(const SortArgs *a, int column, i32 first, i32 end, u32 *count) {
    const GLOBAL u32 *counts = words_of(a->counts) + (i64)first * COUNTS_PITCH + column;
    u32 sum = 0;
    UNROLL
    for (int k = 0; k < SCAN_BATCH; k++)
        count[k] = k < end - first ? counts[k * COUNTS_PITCH] : 0;
    UNROLL
    for (int k = 0; k < SCAN_BATCH; k++)
        sum += count[k];
    return sum;
}

/* One work-group, SCAN_COLUMNS columns; one thread, a stretch of the tiles. The totals follow. */
KERNEL(scan_counts, SortArgs) {
    const int stretches = GROUP / SCAN_COLUMNS;
    LOCAL u32 *sums = (LOCAL u32 *)self.shared;
    int column = (int)self.group * SCAN_COLUMNS + self.local_id % SCAN_COLUMNS;
    int stretch = self.local_id / SCAN_COLUMNS;
    i32 tiles = is_needless(a) ? 0 : (i32)a->tiles, each = (tiles + stretches - 1) / stretches;
    i32 begin = stretch * each, end = begin + each < tiles ? begin + each : tiles;
    u32 count[SCAN_BATCH], sum = 0;
    for (i32 first = begin; first < end; first += SCAN_BATCH)
        sum += load_counts(a, column, first, end, count);
    sums[self.local_id] = sum;
    group_barrier();
    u32 before = 0;
    UNROLL
    for (int i = 0; i < stretches; i++)
        before += i < stretch ? sums[i * SCAN_COLUMNS + self.local_id % SCAN_COLUMNS] : 0;
    GLOBAL u32 *counts = words_of(a->counts) + column;
    if (stretch == stretches - 1)
        counts[a->tiles * COUNTS_PITCH] = before + sum;
    for (i32 first = begin; first < end; first += SCAN_BATCH) {
        if (each > SCAN_BATCH)
            load_counts(a, column, first, end, count);
        UNROLL
        for (int k = 0; k < SCAN_BATCH; k++) {
            if (k < end - first)
                (counts + (i64)first * COUNTS_PITCH)[k * COUNTS_PITCH] = before;
            before += count[k];
        }
    }
}

/* The counts of this thread's digits in the tiles before this one, and in all. Returns the
 * descents. */
INLINE u32 find_counts(const SortArgs *a, Thread self, u32 *before, u32 *all) {
    const GLOBAL u32 *counts = words_of(a->counts);
    int digits = 1 << a->bits, tiles = (int)a->tiles, tile = (int)self.group >> a->band_bits;
    int own = self.local_id * OWN_DIGITS;
    if (a->is_scanned) {
        const GLOBAL u32 *earlier = counts + (i64)tile * COUNTS_PITCH,
                         *totals = counts + (i64)tiles * COUNTS_PITCH;
        FOR_OWN_DIGITS (k) {
            before[k] = own + k < digits ? earlier[own + k] : 0;
            all[k] = own + k < digits ? totals[own + k] : 0;
            if (a->band_bits && own + k < digits)
                before[k] += AT(u16, a->within.at)[(self.group << a->bits) + own + k];
        }
        return totals[digits];
    }
    u32 descents = 0;
    FOR_OWN_DIGITS (k) {
        before[k] = all[k] = 0;
    }
    for (int first = 0; first < tiles; first += DEEP_BATCH, counts += DEEP_BATCH * COUNTS_PITCH) {
        UNROLL
        for (int t = 0; t < DEEP_BATCH; t++) {
            bool exists = t < tiles - first;
            descents += exists ? (counts + digits)[t * COUNTS_PITCH] : 0;
            FOR_OWN_DIGITS (k) {
                u32 count = exists && own + k < digits ? (counts + own)[t * COUNTS_PITCH + k] : 0;
                before[k] += t < tile - first ? count : 0;
                all[k] += count;
            }
        }
    }
    return descents;
}

/* A word holds the counters of two digits. */
typedef struct {
    u32 shifts[DIGITS]; /* from a sorted place in the tile to the output */
    union {
        u32 pairs[TEAMS][DIGITS / 2];
        struct {
            u16 counters[TEAMS][DIGITS];
            u16 digits[SORT_TILE]; /* where a team is no warp */
        } ranking;
        struct {
            u32 low[SORT_TILE], payload[SORT_TILE];
            u32 high[SORT_TILE]; /* of wide keys, or else tags as in local/counting_sort_gpu.inc */
        } sorted;
    } u;
    u32 is_disordered;
} SortShared;
ASSERT_FITS(SortShared, SORT_LOCAL_BYTES(GROUP) - SCAN_LOCAL_BYTES(GROUP));

/* Sets each entry's rank among its team's entries of that digit, and counts those. If it `hopes`
 * that a warp's atomics keep its order, that has to be checked. */
INLINE void rank_in_teams(Thread self, LOCAL SortShared *s, const u32 *digit, u32 *rank, int bits,
                          bool hopes) {
    u32 team = (u32)self.local_id / TEAM, member = (u32)self.local_id % TEAM;
    LOCAL u16 *counters = s->u.ranking.counters[team];
    LOCAL u16 *digits = s->u.ranking.digits + team * (TEAM * SORT_ITEMS);
    UNROLL
    for (int i = 0; i < DIGITS / 2; i += TEAM) {
        if (i == 0 || 2 * i < 1 << bits)
            s->u.pairs[team][member + i] = 0;
    }
#ifndef WARP
    FOR_ITEMS (k) {
        digits[k * TEAM + member] = (u16)digit[k];
    }
#endif
    FOR_ITEMS (k) {
        if (!hopes)
            break;
        u32 shift = digit[k] % 2 * 16;
        team_barrier();
        rank[k] = local_add_u32(s->u.pairs[team] + digit[k] / 2, 1u << shift) >> shift & 0xffff;
    }
    FOR_ITEMS (k) {
        if (hopes)
            break;
        team_barrier();
        u32 peers = bits <= 7 ? peers_of(digit[k], 7, digits + k * TEAM)
                              : peers_of(digit[k], GPU_DIGIT_BITS, digits + k * TEAM);
        rank[k] = counters[digit[k]] + count_bits(peers & ((1u << member) - 1));
        team_barrier();
        if (peers >> member == 1)
            counters[digit[k]] = (u16)(rank[k] + 1);
    }
    group_barrier();
}

/* Makes each counter the place in the tile where its entries begin, and sets the shifts. One
 * thread, OWN_DIGITS neighbouring digits. */
INLINE void place_digits(Thread self, LOCAL SortShared *s, int bits, const u32 *before,
                         const u32 *all) {
    int own = self.local_id * (OWN_DIGITS / 2);
    bool has_digits = 2 * own < 1 << bits;
    u32 sums[OWN_DIGITS / 2], in_tile = 0, in_all = 0, unused;
    UNROLL
    for (int k = 0; k < OWN_DIGITS / 2; k++) {
        sums[k] = 0;
        UNROLL
        for (int team = 0; has_digits && team < TEAMS; team++)
            sums[k] += s->u.pairs[team][own + k];
        in_tile += (sums[k] & 0xffff) + (sums[k] >> 16);
        in_all += all[2 * k] + all[2 * k + 1];
    }
    u32 place = scan_group(in_tile, &unused, self), start = scan_group(in_all, &unused, self);
    UNROLL
    for (int k = 0; has_digits && k < OWN_DIGITS / 2; k++) {
        u32 second = place + (sums[k] & 0xffff), places = place | second << 16;
        s->shifts[2 * (own + k)] = start + before[2 * k] - place;
        s->shifts[2 * (own + k) + 1] = start + all[2 * k] + before[2 * k + 1] - second;
        start += all[2 * k] + all[2 * k + 1];
        place = second + (sums[k] >> 16);
        UNROLL
        for (int team = 0; team < TEAMS; team++) {
            u32 counts = s->u.pairs[team][own + k];
            s->u.pairs[team][own + k] = places;
            places += counts;
        }
    }
    group_barrier();
}

INLINE void load_payload(const SortArgs *a, u32 first, u32 *payload) {
    const GLOBAL u32 *from = words_of(a->payload) + first;
    int present = a->payload.buffer ? (int)(a->n - first) : 0;
    FOR_ITEMS (k) {
        payload[k] = k * TEAM < present ? from[k * TEAM] : first + k * TEAM;
    }
}

/* False if its hope fails. */
INLINE bool sort_tile(const SortArgs *a, Thread self, const u64 *key, u32 first, const u32 *before,
                      const u32 *all, bool wide, bool hopes) {
    LOCAL SortShared *s = AFTER_SCAN(SortShared, self);
    u32 digit[SORT_ITEMS], place[SORT_ITEMS];
    FOR_ITEMS (k) {
        digit[k] = digit_of(a, key[k], wide);
    }
    rank_in_teams(self, s, digit, place, a->bits, hopes);
    u32 payload[SORT_ITEMS];
    load_payload(a, first, payload);
    place_digits(self, s, a->bits, before, all);
    FOR_ITEMS (k) {
        place[k] += s->u.ranking.counters[(u32)self.local_id / TEAM][digit[k]];
    }
    group_barrier();
    FOR_ITEMS (k) {
        s->u.sorted.low[place[k]] = (u32)key[k];
        s->u.sorted.payload[place[k]] = payload[k];
        if (wide || hopes)
            s->u.sorted.high[place[k]] =
                wide ? (u32)(key[k] >> 32) : digit[k] * SORT_TILE + (first + k * TEAM) % SORT_TILE;
    }
    if (self.local_id == 0)
        s->is_disordered = 0;
    group_barrier();
    bool is_disordered = false;
    FOR_ITEMS (k) {
        int own = k * GROUP + self.local_id;
        u64 sorted = s->u.sorted.low[own] | (wide ? (u64)s->u.sorted.high[own] << 32 : 0);
        u32 to = s->shifts[digit_of(a, sorted, wide)] + own;
        store_key(address_in(a->keys_out, to, wide), 0, sorted, wide);
        words_of(a->payload_out)[to] = s->u.sorted.payload[own];
        is_disordered |= hopes && own > 0 && s->u.sorted.high[own] < s->u.sorted.high[own - 1];
    }
    if (is_disordered)
        local_or_u32(&s->is_disordered, 1);
    group_barrier();
    return !s->is_disordered;
}

/* A thread's entries lie TEAM apart. */
INLINE bool move_tile(const SortArgs *a, Thread self, bool wide, bool hopes) {
    u32 id = (u32)self.local_id ^ (hopes ? a->member_flips : 0);
    u32 first = (u32)self.group * SORT_TILE + id / TEAM * (TEAM * SORT_ITEMS) + id % TEAM;
    u32 before[OWN_DIGITS], all[OWN_DIGITS];
    u64 key[SORT_ITEMS];
    bool needless = is_needless(a);
    FOR_ITEMS (k) {
        key[k] = needless ? 0 : load_key(address_in(a->keys, first, wide), k * TEAM, wide);
    }
    u32 descents = find_counts(a, self, before, all) | (a->shift > 0);
    if (a->shift == 0 && self.id == 0)
        words_of(a->was_sorted)[0] = descents == 0;
    if (!wide && descents == 0) {
        u32 payload[SORT_ITEMS];
        load_payload(a, first, payload);
        FOR_ITEMS (k) {
            AT(u32, address_in(a->last_keys, first, false))[k * TEAM] = (u32)key[k];
            AT(u32, address_in(a->last_payload, first, false))[k * TEAM] = payload[k];
        }
    }
    return descents == 0 || needless || sort_tile(a, self, key, first, before, all, wide, hopes);
}

KERNEL(move_keys, SortArgs) {
#ifdef WARP
    if (is_needless(a) || move_tile(a, self, false, true))
        return;
#endif
    move_tile(a, self, false, false);
}

KERNEL(move_wide_keys, SortArgs) {
    move_tile(a, self, true, false);
}
