/* Checked keys from an index's coordinates, and checked rows from its source. */

#define NOT_WHOLE (-0x7fffffffffffffffL - 1)

INLINE bool holds_floats(View index) {
    return index.dtype <= DTYPE_f64;
}

INLINE u64 float_bits_at(View index, i64 i) {
    u64 at = index.at + i * index.row;
    if (index.dtype == DTYPE_f64)
        return *AT(u64, at);
    return index.dtype == DTYPE_f32 ? *AT(u32, at) : *AT(u16, at);
}

/* The whole number that a float holds, or NOT_WHOLE. Integers alone, so every device agrees. */
INLINE i64 whole_number(u64 bits, int dtype) {
    int fraction = dtype == DTYPE_f16 ? 10 : dtype == DTYPE_bf16 ? 7 : dtype == DTYPE_f32 ? 23 : 52;
    int sign_bit = dtype == DTYPE_f64 ? 63 : dtype == DTYPE_f32 ? 31 : 15;
    int bias = (1 << (sign_bit - fraction - 1)) - 1;
    u64 magnitude = bits & (((u64)1 << sign_bit) - 1);
    int exponent = (int)(magnitude >> fraction) - bias;
    if (magnitude == 0)
        return 0;
    if (exponent < 0 || exponent > 62 || exponent > bias)
        return NOT_WHOLE;
    u64 significand = magnitude << (63 - fraction) | (u64)1 << 63;
    if (significand << (exponent + 1))
        return NOT_WHOLE;
    i64 value = (i64)(significand >> (63 - exponent));
    return bits >> sign_bit ? -value : value;
}

INLINE View coordinate_list(const LocateArgs *a, int coordinate) {
    View list = a->index;
    list.at += coordinate * list.inner;
    return list;
}

INLINE i64 coordinate_at(View list, i64 i) {
    return holds_floats(list) ? whole_number(float_bits_at(list, i), list.dtype)
                              : integer_at(list, i);
}

/* Constant subscripts keep the arguments out of private memory. */
INLINE i64 extent_of(const LocateArgs *a, int coordinate) {
    i64 extent = 0;
    UNROLL
    for (int k = 0; k < MAX_AXES; k++)
        extent |= a->extents[k] & -(i64)(k == coordinate);
    return extent;
}

/* Appends a coordinate to BATCH row-major keys. A bad one makes its key negative for good. */
INLINE void add_coordinate(i64 *key, const i64 *entry, View list, i64 extent, int bounds) {
    i64 value[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++)
        value[k] = holds_floats(list) ? coordinate_at(list, entry[k]) : entry[k];
    if (!holds_floats(list))
        look_up(list, value);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        i64 within = wrapped(value[k], extent, bounds);
        key[k] = key[k] < 0 || outside(within, extent) ? -1 : key[k] * extent + within;
    }
}

/* BATCH entries from `first` on, of those before `end`. */
INLINE void locate_batch(const LocateArgs *a, i64 first, i64 apart, i64 end) {
    i64 entry[BATCH], key[BATCH], row[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        entry[k] = least(first + k * apart, end - 1);
        key[k] = 0;
        row[k] = a->source.buffer || a->source_rows == 1 ? 0 : entry[k];
    }
    add_coordinate(key, entry, a->index, a->extents[0], a->bounds);
    for (int c = 1; c < a->coordinates; c++)
        add_coordinate(key, entry, coordinate_list(a, c), extent_of(a, c), a->bounds);
    if (a->source.buffer)
        add_coordinate(row, entry, a->source, a->source_rows, a->source_bounds);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        if (first + k * apart >= end)
            continue;
        bool bad = key[k] < 0 || row[k] < 0;
        if (bad && (key[k] < 0 ? a->bounds : a->source_bounds) != BOUNDS_SKIP)
            note_bad(a->fault, entry[k]);
        if (a->keys.buffer)
            put_integer(a->keys, entry[k], bad ? a->rows : key[k]);
        if (a->take.buffer)
            put_integer(a->take, entry[k], bad ? a->source_rows : row[k]);
        if (a->order.buffer)
            AT(u32, a->order.at)[entry[k]] = (u32)entry[k];
    }
}

/* One item, BATCH entries that lie far apart; on a CPU, one block of entries. */
KERNEL(locate, LocateArgs) {
#if SHAPE_GPU
    i64 apart = (a->n + BATCH - 1) / BATCH;
    FOR_EACH (item, apart)
        locate_batch(a, item, apart, a->n);
#else
    FOR_EACH (block, (a->n + BLOCK_KEYS - 1) / BLOCK_KEYS) {
        i64 first = block * BLOCK_KEYS, end = least(first + BLOCK_KEYS, a->n);
        if (locate_usual(a, first, (int)(end - first)))
            continue;
        for (; first < end; first += BATCH)
            locate_batch(a, first, 1, end);
    }
#endif
}

/* An entry that is not out of range was noted for breaking the order of a sorted index. */
KERNEL(raise_bad_index, LocateArgs) {
    i64 entry = self.id == 0 ? take_first_bad(a->fault) : -1;
    if (entry < 0)
        return;
    FaultKind kind = FAULT_DESCENT;
    Fault cause = fault_of(a->names, -1, entry, 0, 0, 0);
    i64 row = a->source.buffer ? integer_at(a->source, entry) : 0;
    if (a->source.buffer &&
        outside(wrapped(row, a->source_rows, a->source_bounds), a->source_rows)) {
        FaultNames source = {a->names.operation, a->source_name};
        kind = a->source_bounds == BOUNDS_SKIP ? FAULT_GAP : FAULT_INDEX;
        if (kind == FAULT_INDEX)
            cause = fault_of(source, -1, entry, row, lowest_index(a->source_rows, a->source_bounds),
                             a->source_rows - 1);
    }
    for (int c = a->coordinates - 1; c >= 0; c--) {
        View list = coordinate_list(a, c);
        i64 extent = extent_of(a, c);
        i64 value = coordinate_at(list, entry);
        if (!outside(wrapped(value, extent, a->bounds), extent))
            continue;
        kind = a->bounds == BOUNDS_SKIP ? FAULT_GAP : FAULT_INDEX;
        cause = fault_of(a->names, a->index_rank == 2 ? c : -1, a->index_rank ? entry : -1,
                         holds_floats(list) ? (i64)float_bits_at(list, entry) : value,
                         lowest_index(extent, a->bounds), extent - 1);
        cause.dtype = list.dtype;
    }
    raise_fault(a->fault, kind, cause);
}
