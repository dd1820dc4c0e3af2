/* Keys of an index for each element, for the kernels that read it where it lies. Its entries are
 * numbered in row-major order of (before, along, after), and its destinations and source rows
 * likewise. */

typedef struct {
    i64 before, along, after;
} LinePlace;

INLINE LinePlace place_of_entry(i64 entry, Divider length, Divider after) {
    LinePlace place;
    place.after = split_rare(&entry, after);
    place.along = split_rare(&entry, length);
    place.before = entry;
    return place;
}

/* The inverse, for lines of any length. */
INLINE i64 row_of(LinePlace place, i64 length, Divider after) {
    return (place.before * length + place.along) * after.by + place.after;
}

/* `key_of`, for a vector or for flat lines. */
INLINE i64 key_of_entry(Keys keys, const FlatLines *flat, i64 entry, i64 value) {
    if (!flat->position_step)
        return key_of(keys, value);
    LinePlace place = place_of_entry(entry, flat->length, flat->after);
    place.along = wrapped(value, flat->extent, (int)keys.bounds);
    return outside(place.along, flat->extent) ? keys.rows
                                              : row_of(place, flat->extent, flat->after);
}

/* The keys' rows are the extent along the axis. */
INLINE void raise_bad_element_at(View fault, FaultNames names, Keys keys, i64 entry, i64 step) {
    raise_fault(fault, FAULT_INDEX,
                fault_of(names, FLAT_PART, entry * step, integer_at(keys.list, entry),
                         lowest_index(keys.rows, (int)keys.bounds), keys.rows - 1));
}

INLINE void raise_bad_entry(View fault, FaultNames names, Keys keys, const FlatLines *flat,
                            i64 entry) {
    Keys along = {keys.list, flat->extent, keys.bounds};
    if (flat->position_step)
        raise_bad_element_at(fault, names, along, entry, flat->position_step);
    else
        raise_bad_key(fault, names, keys, entry);
}

#if SHAPE_GPU
/* Among the entries `first`, `first + apart` and so on, of `n`; or NONE_BAD. */
INLINE u32 first_bad_key(Keys keys, i64 n, i64 first, i64 apart) {
    u32 bad = NONE_BAD;
    NO_UNROLL
    for (; first < n; first += DEEP_BATCH * apart) {
        i64 value[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++)
            value[k] = first + k * apart < n ? first + k * apart : first;
        look_up(keys.list, value);
        look_up(keys.list, value + BATCH);
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            if (key_of(keys, value[k]) == keys.rows && bad == NONE_BAD)
                bad = (u32)(first + k * apart);
        }
    }
    return bad;
}
#endif
