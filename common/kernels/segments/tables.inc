/* From sorted keys to segments, and from long segments to their runs. Skipped entries have the key
 * `rows`. Those at the start are not marked, and those at the end are listed but not counted. */

#define STEP START_STEP(SHAPE_GPU)

/* A bit for each of STEP integers that differs from the one before. They are contiguous and, on a
 * GPU, aligned. `is_sound` is whether they and that one ascend within 0..rows-1. */
#if SHAPE_GPU
INLINE u32 changes_in(u64 at, bool wide, i64 rows, bool *is_sound) {
    i64 value[STEP + 1];
    value[0] = wide ? AT(i64, at)[-1] : AT(i32, at)[-1];
    UNROLL
    for (int i = 0; i < STEP; i += 4) {
        if (wide) {
            ulong2 p = AT(ulong2, at)[i / 2], q = AT(ulong2, at)[i / 2 + 1];
            value[i + 1] = p.x, value[i + 2] = p.y, value[i + 3] = q.x, value[i + 4] = q.y;
        } else {
            uint4 p = AT(uint4, at)[i / 4];
            value[i + 1] = (i32)p.x, value[i + 2] = (i32)p.y;
            value[i + 3] = (i32)p.z, value[i + 4] = (i32)p.w;
        }
    }
    u32 mask = 0, descents = 0;
    UNROLL
    for (int i = STEP - 1; i >= 0; i--) {
        mask = 2 * mask + (value[i + 1] != value[i]);
        descents |= value[i + 1] < value[i];
    }
    *is_sound = !descents && !outside(value[0], rows) && value[STEP] < rows;
    return mask;
}
#else
INLINE i64 contiguous_at(u64 at, i64 i, bool wide) {
    return wide ? AT(i64, at)[i] : AT(i32, at)[i];
}

INLINE u32 changes_in(u64 at, bool wide, i64 rows, bool *is_sound) {
    fetch_lines(at + FETCH_BYTES * 8, STEP * (wide ? 8 : 4));
    u64 mask = 0, descents = 0;
    VECTORIZE
    for (i64 i = 0; i < STEP; i++) {
        i64 value = contiguous_at(at, i, wide), before = contiguous_at(at, i - 1, wide);
        mask |= (u64)(value != before) << i;
        descents |= -(u64)(value < before);
    }
    *is_sound =
        !descents && contiguous_at(at, -1, wide) >= 0 && contiguous_at(at, STEP - 1, wide) < rows;
    return (u32)mask;
}
#endif

INLINE u32 changes_from(Keys keys, i64 first, i64 n, bool *is_sound) {
    View list = keys.list;
    bool wide = list.dtype == DTYPE_i64;
    u64 at = list.at + first * list.row;
    if (list.row == (wide ? 8 : 4) && first > 0 && first + STEP <= n &&
        (!SHAPE_GPU || at % 16 == 0))
        return wide ? changes_in(at, true, keys.rows, is_sound)
                    : changes_in(at, false, keys.rows, is_sound);
    i64 previous = integer_at(list, first ? first - 1 : 0);
    u32 mask = 0;
    for (int i = 0; i < STEP; i += BATCH) {
        i64 value[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            value[k] = least(first + i + k, n - 1);
        look_up(list, value);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            mask |= (u32)(value[k] != previous) << (i + k);
            previous = value[k];
        }
    }
    return mask;
}

INLINE i64 sorted_key(const TableArgs *a, i64 position) {
    return key_of(a->sorted, integer_at(a->sorted.list, position));
}

/* Only where the integers change can a key be bad, or out of order. */
INLINE u32 starts_from(const TableArgs *a, i64 first) {
    i64 rows = a->sorted.rows;
    bool is_sound = false;
    u32 mask = changes_from(a->sorted, first, a->segments.n, &is_sound) | (first == 0);
    for (u32 left = a->checks && !is_sound ? mask : first == 0; left; left &= left - 1) {
        int bit = lowest_bit(left);
        i64 position = first + bit, key = sorted_key(a, position);
        i64 previous = position ? sorted_key(a, position - 1) : rows;
        if (key == rows ? a->sorted.bounds != BOUNDS_SKIP : key < previous && previous != rows)
            note_bad(a->fault, position);
        mask &= ~((u32)(key == previous) << bit);
    }
    return mask;
}

/* One work-group, one tile of positions. It marks those that begin a segment, and counts them. */
KERNEL(mark_starts, TableArgs) {
    i64 n = a->segments.n, whole_words = (n + START_WORD - 1) / START_WORD * START_WORD;
    i64 begin = self.group * a->tile, end = least(begin + a->tile, whole_words);
    u32 starts = 0;
    for (i64 first = begin + self.local_id * STEP; first < end; first += GROUP * STEP) {
        u32 mask = first < n ? starts_from(a, first) : 0;
        if (STEP == START_WORD)
            words_of(a->segments.start_bits)[first / STEP] = mask;
        else
            AT(u8, a->segments.start_bits.at)[first / STEP] = (u8)mask;
        starts += count_bits(mask);
        if (SHAPE_GPU && a->last_keys.buffer && (first + STEP) % START_WORD == 0)
            words_of(a->last_keys)[first / START_WORD] =
                (u32)sorted_key(a, least(first + STEP, n) - 1);
    }
    starts = sum_group(starts, self);
    if (self.local_id == 0)
        words_of(a->tile_starts)[self.group] = starts;
}

/* Keys that are bad may make more segments than the tables hold. */
INLINE void put_segment(const TableArgs *a, u32 segment, u32 all, u32 position, i64 value) {
    i64 key = key_of(a->sorted, value);
    if (a->checks && key == a->sorted.rows && segment + 1 < all && a->sorted.bounds == BOUNDS_SKIP)
        note_bad(a->fault, position);
    if (segment <= a->segments.rows) {
        words_of(a->segments.offsets)[segment] = position;
        put_integer(a->segments.keys, segment, key);
    }
}

INLINE u32 start_word(const TableArgs *a, u32 word, u32 end) {
    return word < end ? words_of(a->segments.start_bits)[word] : 0;
}

/* A word of start_bits, and the keys before and at its end, where those are kept. */
typedef struct {
    u32 mask, before, last;
} Word;

INLINE Word load_word(const TableArgs *a, u32 word, u32 end) {
    bool has_keys = SHAPE_GPU && a->last_keys.buffer && word > 0 && word < end;
    Word loaded = {start_word(a, word, end), has_keys ? words_of(a->last_keys)[word - 1] : 0,
                   has_keys ? words_of(a->last_keys)[word] : ~0u};
    return loaded;
}

/* Lists the segments that begin in GROUP words from `base` on, of which this thread has one, and
 * returns how many they are. A GPU deals them out again, so that neighbours write side by side. It
 * does not read the index again for a word whose keys count up by one. */
INLINE u32 put_segments(const TableArgs *a, Thread self, u32 base, u32 end, Word own, u32 earlier,
                        u32 all) {
    u32 word = base + self.local_id, mask = own.mask;
    u32 found, before = scan_group(count_bits(mask), &found, self);
    if (word < end)
        words_of(a->segments.numbers)[word] = earlier + before;
#if SHAPE_GPU
    LOCAL u32 *shifts = AFTER_SCAN(u32, self); /* by word: from a place to its key + found, or 0 */
    LOCAL u16 *places = (LOCAL u16 *)(shifts + GROUP);
    bool counts_up = own.last == own.before + count_bits(mask) && own.last < a->sorted.rows;
    shifts[self.local_id] = counts_up ? own.before + 1 + found - before : 0;
    for (; mask; mask &= mask - 1)
        places[before++] = (u16)(self.local_id * START_WORD + lowest_bit(mask));
    group_barrier();
    for (u32 first = self.local_id; first < found; first += BATCH * GROUP) {
        u32 position[BATCH];
        i64 value[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            u32 i = first + k * GROUP < found ? first + k * GROUP : first;
            u32 shift = shifts[places[i] / START_WORD];
            position[k] = base * START_WORD + places[i];
            value[k] = shift ? shift + i - found : integer_at(a->sorted.list, position[k]);
        }
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (first + k * GROUP < found)
                put_segment(a, earlier + first + k * GROUP, all, position[k], value[k]);
        }
    }
#else
    u32 ahead = start_word(a, word + START_WORD, end);
    if (ahead)
        fetch_line(a->sorted.list.at + (((i64)word + START_WORD) * START_WORD + lowest_bit(ahead)) *
                                           a->sorted.list.row);
    for (; mask; mask &= mask - 1) {
        u32 position = word * START_WORD + lowest_bit(mask);
        put_segment(a, earlier++, all, position, integer_at(a->sorted.list, position));
    }
#endif
    return found;
}

/* One work-group, one tile of positions. The first also ends the offsets, and starts the counts. */
KERNEL(write_offsets, TableArgs) {
    i64 n = a->segments.n;
    u32 earlier = 0, all = 0;
    u32 base = (u32)(self.group * a->tile / START_WORD);
    u32 end = (u32)((least((self.group + 1) * a->tile, n) + START_WORD - 1) / START_WORD);
    Word own = load_word(a, base + self.local_id, end);
    bool ends_skipped = self.id == 0 && n > 0 && sorted_key(a, n - 1) == a->sorted.rows;
    for (int first = self.local_id; first < a->tiles; first += BATCH * GROUP) {
        UNROLL
        for (int tile = first; tile < first + BATCH * GROUP; tile += GROUP) {
            u32 starts = tile < a->tiles ? words_of(a->tile_starts)[tile] : 0;
            earlier += tile < self.group ? starts : 0;
            all += starts;
        }
    }
    earlier = sum_group(earlier, self);
    all = sum_group(all, self);
    if (self.id == 0) {
        GLOBAL u32 *counts = words_of(a->segments.counts);
        counts[0] = all - (all > 0 && ends_skipped);
        for (int level = 1; level <= MAX_LEVELS; level++)
            counts[level] = 0;
        words_of(a->segments.offsets)[least((i64)all - 1, a->segments.rows) + 1] = (u32)n;
    }
    for (; base < end; base += GROUP) {
        Word next = load_word(a, base + GROUP + self.local_id, end);
        earlier += put_segments(a, self, base, end, own, earlier, all);
        own = next;
    }
}

INLINE void put_run(const TableArgs *a, int level, u32 slot, u32 segment, u32 number) {
    LongRun run = {segment, number};
    AT(LongRun, a->segments.long_runs.at)[a->first_long_run[level] + slot] = run;
}

/* Lists the runs from level 2 on that begin with this run of level 1. They are few. */
INLINE void list_higher_runs(const TableArgs *a, u32 segment, u32 number, i64 addends) {
    UNROLL
    for (int level = 2; level < MAX_LEVELS; level++) {
        if (addends <= (i64)1 << RUN_BITS * level || number % RUN != 0)
            break;
        number /= RUN;
        put_run(a, level, atomic_add_u32(words_of(a->segments.counts) + 1 + level, 1), segment,
                number);
    }
}

/* Where this thread's runs of levels 0 and 1 go. Their order in the tables differs from call to
 * call, and affects no result. A GPU claims the slots of a whole work-group at a time. */
INLINE void claim_slots(const TableArgs *a, Thread self, u32 runs, u32 upper_runs, u32 *slot) {
    GLOBAL u32 *counts = words_of(a->segments.counts) + 1;
#if SHAPE_GPU
    LOCAL u32 *claimed = AFTER_SCAN(u32, self);
    u32 all, before = scan_group(runs | upper_runs << 16, &all, self);
    if (self.local_id < 2 && all)
        claimed[self.local_id] =
            atomic_add_u32(counts + self.local_id, self.local_id ? all >> 16 : all & 0xffff);
    group_barrier();
    slot[0] = runs ? claimed[0] + (before & 0xffff) : 0;
    slot[1] = runs ? claimed[1] + (before >> 16) : 0;
#else
    (void)self;
    slot[0] = runs ? atomic_add_u32(counts, runs) : 0;
    slot[1] = upper_runs ? atomic_add_u32(counts + 1, upper_runs) : 0;
#endif
}

/* One item, every RUN-th addend. A long segment holds one such addend for each of its runs, or one
 * fewer, so its last lists the run that is left over. After a fault there are no segments. */
KERNEL(cut_runs, TableArgs) {
    const GLOBAL u32 *offsets = words_of(a->segments.offsets);
    bool stopped = failed(a->fault);
    u32 segments = stopped ? 0 : count_segments(&a->segments);
    if (stopped && self.id == 0)
        words_of(a->segments.counts)[0] = 0;
    i64 marks = a->segments.levels > 1 ? ceil_shift(a->segments.n * a->spread.by, RUN_BITS) : 0;
    for (i64 base = self.group * a->marks_each;
         base < least((self.group + 1) * a->marks_each, marks); base += GROUP) {
        i64 mark = base + self.local_id, position = least(mark, marks - 1) * RUN, begin = 0,
            end = 0;
        split_rare(&position, a->spread);
        u32 segment = segment_at(&a->segments, (u32)position), slot[2];
        if (segment < segments && mark < marks)
            begin = offsets[segment] * a->spread.by, end = offsets[segment + 1] * a->spread.by;
        u32 number = (u32)(mark - ceil_shift(begin, RUN_BITS));
        u32 runs = end - begin <= RUN
                       ? 0
                       : 1 + ((mark + 1) * RUN >= end && ((i64)number + 1) * RUN < end - begin);
        u32 upper = number + runs - 1, upper_runs = runs > 0 && upper % RUN < runs;
        claim_slots(a, self, runs, upper_runs, slot);
        for (u32 k = 0; k < runs; k++)
            put_run(a, 0, slot[0] + k, segment, number + k);
        if (upper_runs) {
            put_run(a, 1, slot[1], segment, upper / RUN);
            list_higher_runs(a, segment, upper / RUN, end - begin);
        }
    }
}
