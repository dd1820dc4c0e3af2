/* Segments by counting each key, on a CPU. One thread, one tile of entries, and a tally for each
 * key and for the skipped entries. */

#define TALLY_NEAR 131072 /* entries whose order stays in a core's own cache */

INLINE GLOBAL u32 *tallies_of(const TallyArgs *a, i64 tile) {
    return words_of(a->tallies) + tile * (a->keys.rows + 1);
}

KERNEL(tally_keys, TallyArgs) {
    GLOBAL u32 *tallies = tallies_of(a, self.id);
    for (i64 key = 0; key <= a->keys.rows; key++)
        tallies[key] = 0;
    KeyBlock block;
    i64 first = self.id * a->tile, end = least(first + a->tile, a->segments.n);
    u32 last =
        first > 0 && first < end ? (u32)key_of(a->keys, integer_at(a->keys.list, first - 1)) : 0;
    words_of(a->descents)[self.id] = false;
    for (; first < end; first += BLOCK_KEYS) {
        read_keys(&block, a->fault, a->keys, first, end);
        if (!block.ascends || block.key[0] < last)
            words_of(a->descents)[self.id] = true;
        last = block.key[block.count - 1];
        int i = 0;
        for (; i + OCTET <= block.count; i += OCTET) {
            fetch_keys(a->keys, first + i);
            if (is_streak(&block, i)) {
                tallies[block.key[i]] += OCTET;
                continue;
            }
            UNROLL
            for (int k = 0; k < OCTET; k++)
                tallies[block.key[i + k]]++;
        }
        for (; i < block.count; i++)
            tallies[block.key[i]]++;
    }
}

INLINE void list_long_runs(const TallyArgs *a, u32 segment, i64 addends) {
    GLOBAL u32 *counts = words_of(a->segments.counts) + 1;
    for (int level = 0; level < MAX_LEVELS && addends > RUN; level++) {
        i64 runs = ceil_shift(addends, RUN_BITS);
        GLOBAL LongRun *to = AT(LongRun, a->segments.long_runs.at) + a->first_long_run[level];
        for (u32 number = 0; number < runs; number++)
            to[counts[level] + number] = (LongRun){segment, number};
        counts[level] += (u32)runs;
        if (runs <= RUN) {
            to += a->first_long_run[level + 1] - a->first_long_run[level];
            to[counts[level + 1]++] = (LongRun){segment, 0};
        }
        addends = runs;
    }
}

/* Returns the number of segments. Their keys are i32, as the rows are few. */
INLINE u32 list_keys(const TallyArgs *a, i64 tiles) {
    GLOBAL u32 *offsets = words_of(a->segments.offsets), *keys = AT(u32, a->segments.keys.at);
    u32 position = 0, segments = 0, longest = (u32)(RUN / a->segments.spread);
    for (i64 key = 0;; key++) {
        u32 first = position;
        for (i64 tile = 0; tile < tiles; tile++) {
            u32 tally = tallies_of(a, tile)[key];
            tallies_of(a, tile)[key] = position;
            position += tally;
        }
        /* The next key overwrites one that has no entries. */
        offsets[segments] = first, keys[segments] = (u32)key;
        if (key == a->keys.rows)
            return segments;
        if (position - first > longest)
            list_long_runs(a, segments, (position - first) * a->segments.spread);
        segments += position > first;
    }
}

/* Turns each tally into the position of its first entry, and lists the segments and their long
 * runs. One thread does it all. After a fault there are no segments. */
KERNEL(list_tallies, TallyArgs) {
    GLOBAL u32 *counts = words_of(a->segments.counts);
    for (int level = 0; level <= MAX_LEVELS; level++)
        counts[level] = 0;
    if (self.id == 0 && !failed(a->fault))
        counts[0] = a->tiles == 1 ? list_keys(a, 1) : list_keys(a, a->tiles);
}

/* `has_payload` is a constant. */
INLINE void place_block(const TallyArgs *a, GLOBAL u32 *next, const KeyBlock *block, i64 first,
                        bool has_payload) {
    GLOBAL u32 *order = words_of(a->segments.order);
    const GLOBAL u32 *payload = AT(u32, a->payload.at + first * sizeof(u32));
    int i = 0;
    for (; i + OCTET <= block->count; i += OCTET) {
        const u32 *key = block->key + i;
        fetch_keys(a->keys, first + i);
        if (is_streak(block, i)) {
            GLOBAL u32 *to = order + next[key[0]];
            next[key[0]] += OCTET;
            VECTORIZE
            for (int k = 0; k < OCTET; k++)
                to[k] = has_payload ? payload[i + k] : (u32)first + i + k;
            continue;
        }
        if (a->segments.n > TALLY_NEAR) {
            UNROLL
            for (int k = 0; k < OCTET; k++)
                fetch_line((uintptr_t)(order + next[key[k + KEYS_AHEAD]]));
        }
        u32 position[OCTET];
        UNROLL
        for (int k = 0; k < OCTET; k++)
            position[k] = next[key[k]]++;
        UNROLL
        for (int k = 0; k < OCTET; k++)
            order[position[k]] = has_payload ? payload[i + k] : (u32)first + i + k;
    }
    for (; i < block->count; i++)
        order[next[block->key[i]]++] = has_payload ? payload[i] : (u32)first + i;
}

/* Keys that are in order already are not read again. */
KERNEL(place_entries, TallyArgs) {
    KeyBlock block;
    i64 first = self.id * a->tile, end = least(first + a->tile, a->segments.n);
    u32 moves = a->payload.buffer != 0;
    for (i64 tile = 0; tile < a->tiles; tile++)
        moves |= words_of(a->descents)[tile];
    if (!moves) {
        VECTORIZE
        for (i64 entry = first; entry < end; entry++)
            words_of(a->segments.order)[entry] = (u32)entry;
        return;
    }
    for (; first < end && !failed(a->fault); first += BLOCK_KEYS) {
        read_keys(&block, a->fault, a->keys, first, end);
        if (a->payload.buffer)
            place_block(a, tallies_of(a, self.id), &block, first, true);
        else
            place_block(a, tallies_of(a, self.id), &block, first, false);
    }
}
