/* Checked keys from an index for each element, of any layout and with any source. */

INLINE LinePlace line_place(const Lines *lines, i64 entry) {
    return place_of_entry(entry, lines->length, lines->after);
}

INLINE i64 element_at(const Lines *lines, LinePlace place) {
    View line = lines->index;
    line.at = address_of(line, place.before, 0, 0, place.after);
    return integer_at(line, place.along);
}

INLINE i64 source_row(const Lines *lines, i64 along) {
    return lines->source.buffer
               ? wrapped(integer_at(lines->source, along), lines->source_extent, lines->bounds)
               : along;
}

/* Along the axis. Negative if it or its source is out of range. */
INLINE i64 destination_of(const Lines *lines, i64 value, i64 along) {
    i64 destination = wrapped(value, lines->extent, lines->bounds);
    bool bad = outside(destination, lines->extent) |
               outside(source_row(lines, along), lines->source_extent);
    return bad ? (i64)-1 : destination;
}

INLINE i64 destination_at(const Lines *lines, LinePlace place, i64 along) {
    place.along = along;
    return destination_of(lines, element_at(lines, place), along);
}

/* Notes an entry that is below the one before it, or else the start of a gap before it. */
INLINE void check_order(const LineArgs *a, i64 entry, LinePlace place, i64 destination) {
    const Lines *lines = &a->lines;
    i64 earlier = place.along > 0 ? destination_at(lines, place, place.along - 1) : 0;
    if (earlier > destination)
        note_bad(a->fault, entry);
    for (i64 back = 1; earlier < 0 && lines->bounds == BOUNDS_SKIP && back < place.along; back++) {
        earlier = destination_at(lines, place, place.along - back - 1);
        if (earlier >= 0)
            note_bad(a->fault, entry - back * lines->after.by);
    }
}

INLINE void locate_element(const LineArgs *a, i64 entry, LinePlace place, i64 value) {
    const Lines *lines = &a->lines;
    i64 destination = destination_of(lines, value, place.along);
    bool bad = destination < 0;
    if (bad && lines->bounds != BOUNDS_SKIP)
        note_bad(a->fault, entry);
    if (!bad && lines->are_sorted)
        check_order(a, entry, place, destination);
    i64 key = (place.before * lines->extent + destination) * lines->after.by + place.after;
    if (a->keys.buffer)
        put_integer(a->keys, entry, bad ? a->rows : key);
    if (a->take.buffer) {
        i64 row = place.before * lines->source_extent + (bad ? 0 : source_row(lines, place.along));
        put_integer(a->take, entry, bad ? a->source_rows : row * lines->after.by + place.after);
    }
    if (a->order.buffer)
        AT(u32, a->order.at)[entry] = (u32)entry;
}

#if !SHAPE_GPU
/* The quick way, for a contiguous index whose block is all in range. Otherwise false. */
INLINE bool locate_block(const LineArgs *a, i64 first, int count) {
    const Lines *lines = &a->lines;
    View flat = lines->index;
    i64 after = lines->after.by, length = lines->length.by;
    flat.row = flat.dtype == DTYPE_i64 ? 8 : 4;
    bool is_flat = (after == 1 || flat.inner == flat.row) &&
                   (length == 1 || lines->index.row == after * flat.row) &&
                   (flat.outer == 0 || flat.outer == length * after * flat.row);
    u32 key[BLOCK_KEYS];
    if (!is_flat || lines->source.buffer || lines->are_sorted || a->take.buffer ||
        a->rows > 0x7fffffff || !narrow_keys(key, flat, first, count, lines->extent))
        return false;
    /* Each stretch has one `before`. Along it, `after` is 0 or else counts up. */
    LinePlace place = line_place(lines, first);
    for (int done = 0, n; a->keys.buffer && done < count; done += n) {
        n = (int)least(count - done, after > 1 ? after - place.after : length - place.along);
        u32 start = (u32)(place.before * lines->extent * after + place.after), step = after > 1;
        VECTORIZE
        for (int i = 0; i < n; i++)
            AT(u32, a->keys.at)[first + done + i] = start + key[done + i] * (u32)after + i * step;
        place.after = 0;
        place.along += after > 1 ? 1 : n;
        if (place.along == length)
            place.along = 0, place.before++;
    }
    for (int i = 0; a->order.buffer && i < count; i++)
        AT(u32, a->order.at)[first + i] = (u32)(first + i);
    return true;
}
#endif

KERNEL(locate_lines, LineArgs) {
#if SHAPE_GPU
    if (a->flat.list.buffer) {
        u32 bad = first_bad_key(a->flat, a->n, self.id, self.count);
        if (bad != NONE_BAD)
            note_bad(a->fault, bad);
        return;
    }
    /* One item, BATCH entries that lie far apart. */
    i64 apart = (a->n + BATCH - 1) / BATCH;
    FOR_EACH (item, apart) {
        LinePlace place[BATCH];
        i64 value[BATCH];
        View bytes = a->lines.index;
        bytes.row = 1;
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            place[k] = line_place(&a->lines, least(item + k * apart, a->n - 1));
            value[k] = place[k].before * a->lines.index.outer +
                       place[k].along * a->lines.index.row + place[k].after * a->lines.index.inner;
        }
        look_up(bytes, value);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (item + k * apart < a->n)
                locate_element(a, item + k * apart, place[k], value[k]);
        }
    }
#else
    /* One item, one block of entries. */
    FOR_EACH (block, (a->n + BLOCK_KEYS - 1) / BLOCK_KEYS) {
        i64 entry = block * BLOCK_KEYS, end = least(entry + BLOCK_KEYS, a->n);
        if (locate_block(a, entry, (int)(end - entry)))
            continue;
        for (LinePlace place = line_place(&a->lines, entry); entry < end; entry++) {
            locate_element(a, entry, place, element_at(&a->lines, place));
            if (++place.after < a->lines.after.by)
                continue;
            place.after = 0;
            if (++place.along == a->lines.length.by)
                place.along = 0, place.before++;
        }
    }
#endif
}

/* An entry that is not out of range was noted for breaking the order. */
KERNEL(raise_bad_element, BadElementArgs) {
    i64 entry = self.id == 0 ? take_first_bad(a->fault) : -1;
    if (entry < 0)
        return;
    const Lines *lines = &a->lines;
    LinePlace place = line_place(lines, entry);
    i64 value = element_at(lines, place), position = place_of(&a->walk, entry).position;
    FaultKind kind = destination_of(lines, value, place.along) >= 0 ? FAULT_DESCENT
                     : lines->bounds == BOUNDS_SKIP                 ? FAULT_GAP
                                                                    : FAULT_INDEX;
    Fault cause = fault_of(a->names, FLAT_PART, position, value,
                           lowest_index(lines->extent, lines->bounds), lines->extent - 1);
    if (kind == FAULT_INDEX &&
        !outside(wrapped(value, lines->extent, lines->bounds), lines->extent)) {
        FaultNames source = {a->names.operation, a->source_name};
        cause =
            fault_of(source, -1, place.along, integer_at(lines->source, place.along),
                     lowest_index(lines->source_extent, lines->bounds), lines->source_extent - 1);
    }
    raise_fault(a->fault, kind, cause);
}
