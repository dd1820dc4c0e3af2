/* One pass of a stable radix sort on a CPU. One item, one long tile of keys. */

INLINE u64 key_at(List keys, i64 i, bool wide) {
    return wide ? AT(u64, keys.at)[i] : AT(u32, keys.at)[i];
}

INLINE u32 digit_of(const SortArgs *a, u64 key) {
    return (u32)(key >> a->shift) & ((1u << a->bits) - 1);
}

KERNEL(count_digits, SortArgs) {
    bool wide = a->is_wide;
    FOR_EACH (tile, a->tiles) {
        u32 counts[1 << CPU_DIGIT_BITS];
        for (int digit = 0; digit < 1 << a->bits; digit++)
            counts[digit] = 0;
        for (i64 i = tile * a->tile, end = least(i + a->tile, a->n); i < end; i++)
            counts[digit_of(a, key_at(a->keys, i, wide))]++;
        for (int digit = 0; digit < 1 << a->bits; digit++)
            words_of(a->counts)[digit * a->tiles + tile] = counts[digit];
    }
}

INLINE void put_key(List keys, i64 i, u64 key, bool wide) {
    if (wide)
        AT(u64, keys.at)[i] = key;
    else
        AT(u32, keys.at)[i] = (u32)key;
}

/* The hardware follows only a few streams, so each store fetches its stream's next line. */
INLINE void move_tile(const SortArgs *a, i64 tile, bool wide) {
    u32 next[1 << CPU_DIGIT_BITS];
    for (int digit = 0; digit < 1 << a->bits; digit++)
        next[digit] = words_of(a->counts)[digit * a->tiles + tile];
    for (i64 i = tile * a->tile, end = least(i + a->tile, a->n); i < end; i++) {
        u64 key = key_at(a->keys, i, wide);
        i64 to = next[digit_of(a, key)]++;
        put_key(a->keys_out, to, key, wide);
        words_of(a->payload_out)[to] = words_of(a->payload)[i];
        fetch_line(a->keys_out.at + to * (wide ? 8 : 4) + CACHE_LINE);
        fetch_line(a->payload_out.at + to * 4 + CACHE_LINE);
    }
}

KERNEL(move_keys, SortArgs) {
    FOR_EACH (tile, a->tiles) {
        if (a->is_wide)
            move_tile(a, tile, true);
        else
            move_tile(a, tile, false);
    }
}

/* Tiles are so long here that one thread scans all their counts. */
KERNEL(scan_counts, SortArgs) {
    GLOBAL u32 *data = words_of(a->counts);
    u32 before = 0;
    FOR_EACH (i, a->tiles << a->bits) {
        u32 count = data[i];
        data[i] = before;
        before += count;
    }
}
