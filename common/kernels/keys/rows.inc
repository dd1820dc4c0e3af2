/* The row ids of row-sparse arrays: checking, searching and writing them. */

/* Part `number`, with absolute addresses for its rows and count. */
INLINE Part part_at(const RowIdArgs *a, i64 number) {
    if (!a->parts.buffer) {
        Part only = {(i64)a->rows.at,     (i64)a->count.at, 0, a->rows.row, 0, a->n, 0, 1,
                     a->count.buffer != 0};
        return only;
    }
    Part part = AT(Part, a->parts.at)[number];
    part.rows += (i64)a->parts.at;
    part.count += (i64)a->parts.at;
    return part;
}

/* The last part that starts at or before `position`, which passes over empty ones. */
INLINE i64 part_holding(const RowIdArgs *a, i64 position) {
    i64 low = 0, high = a->part_count;
    while (high - low > 1) {
        i64 middle = (low + high) >> 1;
        if (AT(Part, a->parts.at)[middle].first <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

INLINE i64 count_of(Part part) {
    return part.has_count ? *AT(i64, part.count) : part.capacity;
}

INLINE i64 id_of(Part part, i64 i) {
    return part.has_rows ? *AT(i64, part.rows + i * part.rows_stride) : i;
}

INLINE void check_row(const RowIdArgs *a, const Part *part, i64 count, i64 position) {
    i64 i = position - part->first, id = a->num_rows;
    if (i < count) {
        id = id_of(*part, i);
        if (outside(id, a->num_rows) || (i > 0 && id <= id_of(*part, i - 1))) {
            note_bad(a->fault, a->part_count + position);
            id = a->num_rows;
        }
    }
    if (a->keys.buffer) {
        put_integer(a->keys, position, id);
        AT(i64, a->take.at)[position] = (part->values + i * part->values_stride) >> a->take_bits;
    }
    if (a->order.buffer)
        AT(u32, a->order.at)[position] = (u32)position;
}

/* One item, one part's count; after those, one item, one stored row. A CPU goes on to the end of
 * its items in that part. */
KERNEL(check_rows, RowIdArgs) {
    FOR_EACH (item, a->part_count + a->n) {
        if (item < a->part_count) {
            Part part = part_at(a, item);
            if (outside(count_of(part), part.capacity + 1))
                note_bad(a->fault, item);
            continue;
        }
        i64 position = item - a->part_count;
        Part part = part_at(a, part_holding(a, position));
        i64 count = count_of(part);
        check_row(a, &part, count, position);
#if !SHAPE_GPU
        for (i64 end = least(item_end, a->part_count + part.first + part.capacity); item + 1 < end;)
            check_row(a, &part, count, ++item - a->part_count);
#endif
    }
}

KERNEL(raise_bad_rows, RowIdArgs) {
    i64 item = self.id == 0 ? take_first_bad(a->fault) : -1;
    if (item < 0)
        return;
    i64 position = item - a->part_count;
    i64 number = position < 0 ? item : part_holding(a, position);
    Part part = part_at(a, number);
    i64 named = a->parts.buffer ? number : -1;
    if (position < 0) {
        raise_fault(a->fault, FAULT_COUNT,
                    fault_of(a->names, named, -1, count_of(part), 0, part.capacity));
        return;
    }
    i64 i = position - part.first;
    raise_fault(a->fault, FAULT_ROW,
                fault_of(a->names, named, i, id_of(part, i), i ? id_of(part, i - 1) + 1 : 0,
                         a->num_rows - 1));
}

#if SHAPE_GPU
/* The keys of a part that are below `bound`. */
INLINE u32 count_below(View keys, i64 first, u32 length, u64 bound) {
    u32 below = 0;
    keys.at += first * keys.row;
    for (; length > 1; length -= length / 2)
        below += (u64)integer_at(keys, below + length / 2 - 1) < bound ? length / 2 : 0;
    return below + (length == 1 && (u64)integer_at(keys, below) < bound);
}

/* One item, one key, which finds its place by searching the other parts. Equal keys keep the order
 * of their parts. After a fault the parts may not ascend, and each key stays where it is. */
KERNEL(merge_parts, MergeArgs) {
    bool stays = failed(a->fault);
    FOR_EACH (position, a->n) {
        i64 key = integer_at(a->keys, position), place = stays ? position : 0;
        for (int number = 0; number < a->part_count && !stays; number++) {
            const GLOBAL Part *part = AT(Part, a->parts.at) + number;
            i64 first = part->first, capacity = part->capacity;
            if (outside(position - first, capacity))
                place += count_below(a->keys, first, (u32)capacity, (u64)key + (first < position));
            else
                place += position - first;
        }
        put_integer(a->sorted, place, key);
        AT(u32, a->order.at)[place] = (u32)position;
    }
}
#else
INLINE i64 first_of_part(const MergeArgs *a, i64 number) {
    return number < a->part_count ? AT(Part, a->parts.at)[number].first : a->n;
}

/* Fills the places from `place` up to `stop`, among those of the lists that begin at `left` and
 * `right`. The earlier list wins a tie. `dtype` is a constant. */
INLINE void merge_lists(const MergeArgs *a, i64 left, i64 right, i64 end, i64 place, i64 stop,
                        int dtype) {
    View keys = a->keys, sorted = a->sorted;
    keys.dtype = sorted.dtype = dtype;
    keys.row = sorted.row = dtype == DTYPE_i32 ? 4 : 8;
    i64 taken = place - left, i = left + taken - least(taken, end - right), left_end = right;
    for (i64 high = least(left + taken, right); i < high;) {
        i64 middle = (i + high) / 2, other = right + taken - (middle - left) - 1;
        if (integer_at(keys, middle) <= integer_at(keys, other))
            i = middle + 1;
        else
            high = middle;
    }
    const GLOBAL u32 *earlier = words_of(a->earlier);
    for (i64 j = right + taken - (i - left); place < stop; place++) {
        i64 x = integer_at(keys, least(i, a->n - 1)), y = integer_at(keys, least(j, a->n - 1));
        i64 is_right = (i == left_end) | ((j < end) & (y < x));
        i64 from = i + ((j - i) & -is_right);
        put_integer(sorted, place, integer_at(keys, from));
        AT(u32, a->order.at)[place] = a->earlier.buffer ? earlier[from] : (u32)from;
        i += 1 - is_right, j += is_right;
    }
}

/* One round, which merges neighbouring groups of `width` parts. One thread, one stretch of places.
 * After a fault the parts may not ascend, and each place still gets some entry. */
KERNEL(merge_parts, MergeArgs) {
    i64 share = (a->n + self.count - 1) / self.count, place = self.id * share;
    i64 stop = least(place + share, a->n);
    for (i64 part = 0; place < stop; part += 2 * a->width) {
        i64 left = first_of_part(a, part), right = first_of_part(a, part + a->width);
        i64 end = first_of_part(a, part + 2 * a->width);
        if (place >= end)
            continue;
        if (a->keys.dtype == DTYPE_i32)
            merge_lists(a, left, right, end, place, least(end, stop), DTYPE_i32);
        else
            merge_lists(a, left, right, end, place, least(end, stop), DTYPE_i64);
        place = end;
    }
}
#endif

KERNEL(raise_bad_capacity, ResultArgs) {
    if (self.id != 0 || failed(a->fault))
        return;
    i64 count = stored_rows(a->count, a->n);
    if (count > a->capacity)
        raise_fault(a->fault, FAULT_CAPACITY, fault_of(a->names, -1, -1, count, 0, a->capacity));
}

/* One item, one id of the result, which is empty after a fault. */
KERNEL(write_rows, ResultArgs) {
    i64 count = failed(a->fault) ? 0 : stored_rows(a->count, a->n);
    if (self.id == 0)
        put_integer(a->out_count, 0, count);
    FOR_EACH (i, a->capacity) {
        put_integer(a->out_rows, i, i < count ? integer_at(a->keys, i) : -1);
    }
}

/* One item, one wanted id. */
KERNEL(search_rows, SearchArgs) {
    if (failed(a->fault))
        return;
    i64 count = stored_rows(a->count, a->capacity);
    FOR_EACH (i, a->n) {
        i64 id = entry_or_self(a->wanted, i);
        i64 low = 0, high = count;
        /* A gradient most often has the rows of its input. */
        if (i < count && integer_at(a->rows, i) == id)
            low = high = i;
        while (low < high) {
            i64 middle = (low + high) >> 1;
            if (integer_at(a->rows, middle) < id)
                low = middle + 1;
            else
                high = middle;
        }
        put_integer(a->found, i, low < count && integer_at(a->rows, low) == id ? low : a->capacity);
    }
}
