/* A key is multiplied by an odd number, modulo a power of two, which loses nothing. Each bucket has
 * an equal range of these mixed keys, and a key's place in that is its name. The multiplier is at
 * the golden section, so that neighbouring keys fall evenly over the buckets. */

#define TABLE(Type, p, name) AT(Type, (p)->tables.at + (p)->name)

INLINE u32 hash_of(u32 x) {
    return x * 0x9E3779B1u;
}

INLINE u32 low_bits(u32 x, u32 bits) {
    return x & ((1u << bits) - 1);
}

INLINE u32 key_of_mixed(const Partition *p, u32 mixed) {
    return mixed * p->inverse & p->key_mask;
}

/* The mixed keys of so many entries, a constant; or NO_KEY for those that are out of range, and for
 * those from `end` on. Returns a bit for each that is out of range. */
INLINE u32 load_mixed_keys(const Partition *p, const u32 *entry, u32 end, int count,
                           bool takes_lines, u32 *mixed) {
    const View list = p->keys.list;
    i64 value[DEEP_BATCH];
    if (list.dtype == DTYPE_i32) {
        UNROLL
        for (int k = 0; k < count; k++)
            value[k] = entry[k] < end ? *AT(i32, list.at + entry[k] * list.row) : 0;
    } else {
        UNROLL
        for (int k = 0; k < count; k++)
            value[k] = entry[k] < end ? *AT(i64, list.at + entry[k] * list.row) : 0;
    }
    if (p->is_unusual) {
        UNROLL
        for (int k = 0; k < count; k++)
            value[k] = takes_lines && entry[k] < end
                           ? key_of_entry(p->keys, &p->flat, entry[k], value[k])
                           : key_of(p->keys, value[k]);
    }
    u32 bad = 0;
    UNROLL
    for (int k = 0; k < count; k++) {
        bool is_bad = outside(value[k], p->keys.rows);
        bad |= (u32)is_bad << k;
        mixed[k] = is_bad || entry[k] >= end ? NO_KEY : (u32)value[k] * p->multiplier & p->key_mask;
    }
    return bad;
}

/* The same for entries that are TEAM apart. It notes the first bad one. */
INLINE void load_checked_keys(const Partition *p, u32 first, u32 end, int count, bool takes_lines,
                              u32 *mixed, LOCAL u32 *first_bad) {
    u32 entry[DEEP_BATCH];
    UNROLL
    for (int k = 0; k < count; k++)
        entry[k] = first + k * TEAM;
    u32 bad = load_mixed_keys(p, entry, end, count, takes_lines, mixed);
    if (bad && p->keys.bounds != BOUNDS_SKIP)
        local_min_u32(first_bad, first + count_bits(~bad & (bad - 1)) * TEAM);
}
