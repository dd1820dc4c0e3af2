/* From sorted keys to groups, and from long groups to their runs. Skipped entries have the key
 * `rows`, sort last and form no group. */

/* One item, one key that a plan keeps in input order. After a fault all are skipped. */
KERNEL(keep_keys, GroupArgs) {
    bool empty = failed(a->fault);
    FOR_EACH (i, a->n) {
        put_integer(a->out, i, empty ? a->rows : integer_at(a->sorted, i));
    }
}

/* For a whole word of 32-bit keys. */
INLINE u32 narrow_heads(u64 keys, u32 previous) {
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

INLINE u32 heads_from(const GroupArgs *a, i64 first) {
    i64 previous = first ? integer_at(a->sorted, first - 1) : -1;
    if (a->sorted.dtype == DTYPE_i32 && first + START_WORD <= a->n)
        return narrow_heads(a->sorted.at + first * sizeof(u32), (u32)previous);
    u32 mask = 0;
    for (int i = 0; i < START_WORD && first + i < a->n; i += BATCH) {
        i64 key[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++)
            key[k] = least(first + i + k, a->n - 1);
        look_up(a->sorted, key);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            mask |= (u32)(key[k] != previous) << (i + k);
            previous = key[k];
        }
    }
    return mask;
}

/* One item, one word of heads. */
KERNEL(mark_heads, GroupArgs) {
    FOR_EACH (word, (a->n + START_WORD - 1) / START_WORD) {
        u32 mask = heads_from(a, word * START_WORD);
        AT(u32, a->heads.at)[word] = mask;
        AT(u32, a->earlier.at)[word] = count_bits(mask);
    }
}

/* One item, one step of positions, once the counts are scanned. The last also starts the tally.
 * After a fault there are no groups, as the sort may not have put the bad entries last. */
KERNEL(write_heads, GroupArgs) {
    const int step = START_STEP(SHAPE_GPU);
    i64 items = failed(a->fault) ? 0 : (a->n + step - 1) / step;
    GLOBAL u32 *tally = AT(u32, a->tally.at);
    if (self.id == 0) {
        for (int i = items ? 1 : 0; i <= MAX_LEVELS; i++)
            tally[i] = 0;
    }
    FOR_EACH (item, items) {
        u32 first = (u32)(item * step), skipped = first % START_WORD;
        u32 word = AT(u32, a->heads.at)[first / START_WORD];
        u32 group =
            AT(u32, a->earlier.at)[first / START_WORD] + count_bits(word & ((1u << skipped) - 1));
        for (u32 mask = word >> skipped & ~0u >> (START_WORD - step); mask; mask &= mask - 1) {
            u32 position = first + lowest_bit(mask);
            AT(u32, a->starts.at)[group] = position;
            put_integer(a->keys, group++, integer_at(a->sorted, position));
        }
        if (item == items - 1) {
            AT(u32, a->starts.at)[group] = (u32)a->n;
            tally[0] = group - (integer_at(a->sorted, a->n - 1) == a->rows);
        }
    }
}

/* Lists a long group's run, and the runs of the higher levels that begin with its sum. Their
 * order in the tables differs from call to call, and affects no result. */
INLINE void list_run(const GroupArgs *a, i64 group, i64 number, i64 length) {
    UNROLL
    for (int level = 0; level < MAX_LEVELS; level++) {
        LongRun run = {(u32)group, (u32)number};
        u32 slot = atomic_add_u32(AT(u32, a->tally.at) + 1 + level, 1);
        AT(LongRun, a->runs.at)[a->table[level] + slot] = run;
        length = ceil_shift(length, RUN_BITS);
        if (length == 1 || number % RUN != 0)
            break;
        number >>= RUN_BITS;
    }
}

/* One item, every RUN-th addend. A long group holds one such addend for each of its runs, or one
 * fewer, so its last lists the run that is left over. */
KERNEL(cut_runs, GroupArgs) {
    const GLOBAL u32 *starts = AT(u32, a->starts.at);
    i64 groups = *AT(u32, a->tally.at);
    i64 marks = groups ? ceil_shift(starts[groups] * a->spread.by, RUN_BITS) : 0;
    FOR_EACH (mark, marks) {
        i64 position = mark * RUN;
        split_rare(&position, a->spread);
        i64 group = group_at(a->heads.at, a->earlier.at, (u32)position);
        i64 begin = starts[group] * a->spread.by, end = starts[group + 1] * a->spread.by;
        if (end - begin <= RUN)
            continue;
        i64 number = mark - ceil_shift(begin, RUN_BITS);
        list_run(a, group, number, end - begin);
        if ((mark + 1) * RUN >= end && (number + 1) * RUN < end - begin)
            list_run(a, group, number + 1, end - begin);
    }
}

/* One item, one group: writes its size, or its number + 1, at its key. */
KERNEL(list_groups, GroupArgs) {
    const GLOBAL u32 *starts = AT(u32, a->starts.at);
    i64 groups = failed(a->fault) ? 0 : *AT(u32, a->tally.at);
    FOR_EACH (group, groups) {
        put_integer(a->out, integer_at(a->keys, group),
                    a->lists_sizes ? starts[group + 1] - starts[group] : group + 1);
    }
}
