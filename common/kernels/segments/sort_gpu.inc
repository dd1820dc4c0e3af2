/* One pass of a stable radix sort, and the scan, for an OpenCL GPU: no subgroups, and little local
 * memory. One work-group, one tile. */

#define SORT_TILE (GROUP * SORT_ITEMS)
#define DIGITS (1 << GPU_DIGIT_BITS)
#define ROUND_BITS (GPU_DIGIT_BITS / 2)
#define ROUND_DIGITS (1 << ROUND_BITS)
#define RAKE 16

typedef struct {
    u32 values[GROUP + GROUP / RAKE];
    u32 totals[RAKE];
} ScanShared;

/* The sum of x over the threads before this one. */
INLINE u32 scan_group(u32 x, LOCAL ScanShared *s, Thread self) {
    int own = self.local_id + self.local_id / RAKE;
    s->values[own] = x;
    group_barrier();
    if (self.local_id < GROUP / RAKE) {
        LOCAL u32 *rake = s->values + self.local_id * (RAKE + 1);
        u32 before = 0;
        UNROLL
        for (int i = 0; i < RAKE; i++) {
            u32 value = rake[i];
            rake[i] = before;
            before += value;
        }
        s->totals[self.local_id] = before;
    }
    group_barrier();
    u32 before = s->values[own];
    for (int rake = 0; rake < self.local_id / RAKE; rake++)
        before += s->totals[rake];
    return before;
}

KERNEL(scan_tiles, ScanArgs) {
    GLOBAL u32 *data = AT(u32, a->data.at);
    i64 first = self.id * SORT_ITEMS;
    u32 x[SORT_ITEMS], sum = 0;
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        x[k] = first + k < a->n ? data[first + k] : 0;
        sum += x[k];
    }
    u32 before = scan_group(sum, (LOCAL ScanShared *)self.shared, self);
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        if (first + k < a->n)
            data[first + k] = before;
        before += x[k];
    }
    if (a->totals.buffer && self.local_id == GROUP - 1)
        AT(u32, a->totals.at)[self.group] = before;
}

KERNEL(add_totals, ScanArgs) {
    FOR_EACH (i, a->n) {
        AT(u32, a->data.at)[i] += AT(u32, a->totals.at)[i / SORT_TILE];
    }
}

/* The digits of keys local_id, local_id + GROUP, ... of the tile. Past the end they are the
 * highest, which a stable sort leaves last. */
INLINE void load_digits(const SortArgs *a, Thread self, u32 *digit) {
    UNROLL
    for (int batch = 0; batch < SORT_ITEMS; batch += BATCH) {
        i64 first = self.group * SORT_TILE + batch * GROUP + self.local_id;
        i64 key[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            key[k] = least(first + k * GROUP, a->n - 1);
        look_up(a->keys, key);
        UNROLL
        for (int k = 0; k < BATCH; k++)
            digit[batch + k] = (first + k * GROUP < a->n ? (u32)(key[k] >> a->shift) : ~0u) &
                               ((1u << a->bits) - 1);
    }
}

KERNEL(count_digits, SortArgs) {
    LOCAL u32 *counts = (LOCAL u32 *)self.shared;
    u32 digit[SORT_ITEMS];
    load_digits(a, self, digit);
    for (int d = self.local_id; d < DIGITS; d += GROUP)
        counts[d] = 0;
    group_barrier();
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        if (self.group * SORT_TILE + k * GROUP + self.local_id < a->n)
            local_add_u32(&counts[digit[k]], 1);
    }
    group_barrier();
    for (int d = self.local_id; d < 1 << a->bits; d += GROUP)
        AT(u32, a->counts.at)[d * a->tiles + self.group] = counts[d];
}

typedef struct {
    u32 entries[SORT_TILE + SORT_TILE / 32];  /* digit << 16 | place in the tile */
    u16 counters[(ROUND_DIGITS + 2) * GROUP]; /* by digit, then by thread */
    u32 offsets[DIGITS];                      /* from a sorted place to the output */
    ScanShared scan;
} SortShared;
ASSERT_FITS(SortShared, SORT_LOCAL_BYTES(GROUP));

/* Both tables are padded, so that threads that walk their own stretches use different banks. */
INLINE int entry_slot(int place) {
    return place + place / 32;
}

INLINE int counter_slot(int counter) {
    return counter + counter / ROUND_DIGITS * 2;
}

/* Sorts the tile's entries, stably, by ROUND_BITS bits from `shift` on. */
INLINE void sort_round(LOCAL SortShared *s, int shift, Thread self) {
    u32 entry[SORT_ITEMS];
    int counter[SORT_ITEMS], rank[SORT_ITEMS];
    UNROLL
    for (int d = 0; d < ROUND_DIGITS; d++)
        s->counters[counter_slot(d * GROUP + self.local_id)] = 0;
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        entry[k] = s->entries[entry_slot(self.local_id * SORT_ITEMS + k)];
        counter[k] =
            counter_slot((int)(entry[k] >> shift & (ROUND_DIGITS - 1)) * GROUP + self.local_id);
        rank[k] = s->counters[counter[k]]++;
    }
    group_barrier();
    LOCAL u16 *own = s->counters + counter_slot(self.local_id * ROUND_DIGITS);
    u32 counts[ROUND_DIGITS], sum = 0;
    UNROLL
    for (int i = 0; i < ROUND_DIGITS; i++)
        sum += counts[i] = own[i];
    u32 before = scan_group(sum, &s->scan, self);
    UNROLL
    for (int i = 0; i < ROUND_DIGITS; i++) {
        own[i] = (u16)before;
        before += counts[i];
    }
    group_barrier();
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++)
        s->entries[entry_slot(s->counters[counter[k]] + rank[k])] = entry[k];
    group_barrier();
}

KERNEL(move_keys, SortArgs) {
    LOCAL SortShared *s = (LOCAL SortShared *)self.shared;
    u32 entry[SORT_ITEMS];
    load_digits(a, self, entry);
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++)
        s->entries[entry_slot(k * GROUP + self.local_id)] =
            entry[k] << 16 | (k * GROUP + self.local_id);
    for (int d = self.local_id; d < 1 << a->bits; d += GROUP)
        s->offsets[d] = AT(u32, a->counts.at)[d * a->tiles + self.group];
    group_barrier();
    for (int shift = 0; shift < a->bits; shift += ROUND_BITS)
        sort_round(s, 16 + shift, self);

    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        int place = k * GROUP + self.local_id;
        entry[k] = s->entries[entry_slot(place)];
        if (place > 0 && s->entries[entry_slot(place - 1)] >> 16 != entry[k] >> 16)
            s->offsets[entry[k] >> 16] -= place;
    }
    group_barrier();
    i64 key[SORT_ITEMS];
    u32 payload[SORT_ITEMS];
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        key[k] = least(self.group * SORT_TILE + (entry[k] & 0xffff), a->n - 1);
        payload[k] = AT(u32, a->payload.at)[key[k]];
    }
    look_up(a->keys, key);
    look_up(a->keys, key + BATCH);
    UNROLL
    for (int k = 0; k < SORT_ITEMS; k++) {
        u32 place = k * GROUP + self.local_id;
        u32 to = s->offsets[entry[k] >> 16] + place;
        if (self.group * SORT_TILE + place < a->n) {
            put_integer(a->keys_out, to, key[k]);
            AT(u32, a->payload_out.at)[to] = payload[k];
        }
    }
}
