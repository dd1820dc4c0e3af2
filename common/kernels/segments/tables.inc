/* From sorted keys to segments, and from long segments to their runs. Skipped entries have the key
 * `rows`, sort last and form no segment. */

/* One item, one key that a plan keeps in input order. After a fault all are skipped. */
KERNEL(keep_keys, KeepArgs) {
    bool empty = failed(a->fault);
    FOR_EACH (i, a->n) {
        put_integer(a->kept, i, empty ? a->rows : integer_at(a->keys, i));
    }
}

/* For a whole word of 32-bit keys. */
INLINE u32 narrow_starts(u64 keys, u32 previous) {
    u32 key[START_WORD + 1], mask = 0;
    key[0] = previous;
#if SHAPE_GPU
    UNROLL
    for (int i = 0; i < START_WORD; i += 4) {
        uint4 four = AT(uint4, keys)[i / 4];
        key[i + 1] = four.x, key[i + 2] = four.y, key[i + 3] = four.z, key[i + 4] = four.w;
    }
    UNROLL
#else
    for (int i = 0; i < START_WORD; i++)
        key[i + 1] = AT(u32, keys)[i];
#endif
    for (int i = 0; i < START_WORD; i++)
        mask |= (u32)(key[i + 1] != key[i]) << i;
    return mask;
}

INLINE u32 starts_from(const TableArgs *a, i64 first) {
    i64 previous = first ? integer_at(a->sorted_keys, first - 1) : -1;
    if (a->sorted_keys.dtype == DTYPE_i32 && first + START_WORD <= a->segments.n)
        return narrow_starts(a->sorted_keys.at + first * sizeof(u32), (u32)previous);
    u32 mask = 0;
    for (int i = 0; i < START_WORD && first + i < a->segments.n; i += BATCH) {
        i64 key[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            key[k] = least(first + i + k, a->segments.n - 1);
        look_up(a->sorted_keys, key);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            mask |= (u32)(key[k] != previous) << (i + k);
            previous = key[k];
        }
    }
    return mask;
}

/* One item, one word of start bits. */
KERNEL(mark_starts, TableArgs) {
    FOR_EACH (word, (a->segments.n + START_WORD - 1) / START_WORD) {
        u32 mask = starts_from(a, word * START_WORD);
        words_of(a->segments.start_bits)[word] = mask;
        words_of(a->segments.starts_before)[word] = count_bits(mask);
    }
}

/* One item, one step of positions, once the words' counts are scanned. The last also starts the
 * counts. After a fault there are no segments, as the sort may not have put the bad entries last.
 */
KERNEL(write_offsets, TableArgs) {
    const int step = START_STEP(SHAPE_GPU);
    i64 items = failed(a->fault) ? 0 : (a->segments.n + step - 1) / step;
    GLOBAL u32 *counts = words_of(a->segments.counts);
    if (self.id == 0) {
        for (int i = items ? 1 : 0; i <= MAX_LEVELS; i++)
            counts[i] = 0;
    }
    FOR_EACH (item, items) {
        u32 first = (u32)(item * step), skipped = first % START_WORD;
        u32 word = words_of(a->segments.start_bits)[first / START_WORD];
        u32 segment = words_of(a->segments.starts_before)[first / START_WORD] +
                      count_bits(word & ((1u << skipped) - 1));
        for (u32 mask = word >> skipped & ~0u >> (START_WORD - step); mask; mask &= mask - 1) {
            u32 position = first + lowest_bit(mask);
            words_of(a->segments.offsets)[segment] = position;
            put_integer(a->segments.keys, segment++, integer_at(a->sorted_keys, position));
        }
        if (item == items - 1) {
            words_of(a->segments.offsets)[segment] = (u32)a->segments.n;
            counts[0] =
                segment - (integer_at(a->sorted_keys, a->segments.n - 1) == a->segments.rows);
        }
    }
}

/* Lists a long segment's run, and the runs of the higher levels that begin with its sum. Their
 * order in the tables differs from call to call, and affects no result. */
INLINE void list_run(const TableArgs *a, i64 segment, i64 number, i64 length) {
    UNROLL
    for (int level = 0; level < MAX_LEVELS; level++) {
        LongRun run = {(u32)segment, (u32)number};
        u32 slot = atomic_add_u32(words_of(a->segments.counts) + 1 + level, 1);
        AT(LongRun, a->segments.long_runs.at)[a->first_long_run[level] + slot] = run;
        length = ceil_shift(length, RUN_BITS);
        if (length == 1 || number % RUN != 0)
            break;
        number >>= RUN_BITS;
    }
}

/* One item, every RUN-th addend. A long segment holds one such addend for each of its runs, or one
 * fewer, so its last lists the run that is left over. */
KERNEL(cut_runs, TableArgs) {
    const GLOBAL u32 *offsets = words_of(a->segments.offsets);
    i64 segments = count_segments(&a->segments);
    i64 marks = segments ? ceil_shift(offsets[segments] * a->spread.by, RUN_BITS) : 0;
    FOR_EACH (mark, marks) {
        i64 position = mark * RUN;
        split_rare(&position, a->spread);
        i64 segment = segment_at(&a->segments, (u32)position);
        i64 begin = offsets[segment] * a->spread.by, end = offsets[segment + 1] * a->spread.by;
        if (end - begin <= RUN)
            continue;
        i64 number = mark - ceil_shift(begin, RUN_BITS);
        list_run(a, segment, number, end - begin);
        if ((mark + 1) * RUN >= end && (number + 1) * RUN < end - begin)
            list_run(a, segment, number + 1, end - begin);
    }
}

/* One item, one segment: writes its size, or its number + 1, at its key. */
KERNEL(list_segments, ListingArgs) {
    const GLOBAL u32 *offsets = words_of(a->segments.offsets);
    i64 segments = failed(a->fault) ? 0 : count_segments(&a->segments);
    FOR_EACH (segment, segments) {
        put_integer(a->out, integer_at(a->segments.keys, segment),
                    a->writes_sizes ? offsets[segment + 1] - offsets[segment] : segment + 1);
    }
}
