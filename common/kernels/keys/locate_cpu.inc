/* Checked keys on a CPU, for the usual index: one contiguous list of integers, with no source. */

#define KEY_BLOCK 4096

INLINE bool is_usual_index(const LocateArgs *a) {
    bool contiguous = a->index.row == (a->index.dtype == DTYPE_i64 ? 8 : 4);
    return a->coordinates == 1 && a->index.dtype >= DTYPE_i32 && contiguous && !a->take.buffer &&
           !a->source.buffer && (!a->keys.buffer || a->keys.dtype == DTYPE_i32);
}

INLINE i64 usual_key(const LocateArgs *a, i64 entry, bool wide) {
    i64 value = wide ? AT(i64, a->index.at)[entry] : AT(i32, a->index.at)[entry];
    i64 turn = a->bounds == BOUNDS_WRAP ? a->rows : 0;
    return value + (value < 0 ? turn : 0);
}

/* Returns whether any key is bad. */
INLINE bool write_keys(const LocateArgs *a, i64 first, i64 end, bool wide, bool keeps) {
    u64 bad = 0;
    VECTORIZE
    for (i64 entry = first; entry < end; entry++) {
        i64 key = usual_key(a, entry, wide);
        bool is_bad = (key < 0) | (key >= a->rows);
        bad |= is_bad;
        if (keeps)
            AT(i32, a->keys.at)[entry] = (i32)(is_bad ? a->rows : key);
    }
    return bad != 0;
}

/* One item, one block of entries. */
INLINE void locate_usual(const LocateArgs *a, Thread self) {
    bool wide = a->index.dtype == DTYPE_i64;
    FOR_EACH (block, (a->n + KEY_BLOCK - 1) / KEY_BLOCK) {
        i64 first = block * KEY_BLOCK, end = least(first + KEY_BLOCK, a->n);
        bool bad;
        if (a->keys.buffer)
            bad = wide ? write_keys(a, first, end, true, true)
                       : write_keys(a, first, end, false, true);
        else
            bad = wide ? write_keys(a, first, end, true, false)
                       : write_keys(a, first, end, false, false);
        if (a->order.buffer) {
            VECTORIZE
            for (int i = 0; i < (int)(end - first); i++)
                AT(u32, a->order.at)[first + i] = (u32)first + (u32)i;
        }
        if (bad && a->bounds != BOUNDS_SKIP) {
            while (!outside(usual_key(a, first, wide), a->rows) && first + 1 < end)
                first++;
            note_bad(a->fault, first);
        }
    }
}
