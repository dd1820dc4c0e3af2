/* Checked keys on a CPU, in loops that vectorise. */

/* Gives `extent` for an integer that is out of range, and returns whether none is. */
INLINE bool narrow_coordinates(u32 *key, View list, i64 first, int count, i64 extent, int bounds) {
    if (narrow_keys(key, list, first, count, extent))
        return true;
    Keys keys = {list, extent, bounds};
    bool is_bad = false;
    for (int i = 0; i < count; i++) {
        key[i] = (u32)key_of(keys, integer_at(list, first + i));
        is_bad |= key[i] == extent;
    }
    return !is_bad;
}

INLINE void put_block(View list, i64 first, const u32 *from, int count) {
    if (!list.buffer)
        return;
    VECTORIZE
    for (int i = 0; i < count; i++)
        AT(u32, list.at)[first + i] = from[i];
}

/* The quick way, for a block whose entries are all in range, or skipped by a plain index.
 * Otherwise false. */
INLINE bool locate_usual(const LocateArgs *a, i64 first, int count) {
    u32 key[BLOCK_KEYS], other[BLOCK_KEYS];
    View list = a->index;
    if (list.dtype < DTYPE_i32 || a->rows == 0 || (a->rows | a->source_rows) >> 31 ||
        (a->take.buffer && !a->source.buffer))
        return false;
    bool may_skip = a->bounds == BOUNDS_SKIP && a->coordinates == 1 && !a->take.buffer;
    bool is_read = !may_skip || a->keys.buffer;
    if (is_read && !narrow_coordinates(key, list, first, count, a->extents[0], a->bounds) &&
        !may_skip)
        return false;
    for (int c = 1; c < a->coordinates; c++) {
        list.at += list.inner;
        if (!narrow_coordinates(other, list, first, count, a->extents[c], a->bounds))
            return false;
        VECTORIZE
        for (int i = 0; i < count; i++)
            key[i] = key[i] * (u32)a->extents[c] + other[i];
    }
    if (a->source.buffer &&
        !narrow_coordinates(other, a->source, first, count, a->source_rows, a->source_bounds))
        return false;
    if (is_read)
        put_block(a->keys, first, key, count);
    put_block(a->take, first, other, count);
    if (a->order.buffer) {
        VECTORIZE
        for (int i = 0; i < count; i++)
            AT(u32, a->order.at)[first + i] = (u32)first + (u32)i;
    }
    return true;
}
