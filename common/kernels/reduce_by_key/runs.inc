/* The ordered sum of each group's addends.
 *
 * A group of up to RUN addends is one run, which goes straight to the output. A longer one writes
 * a partial sum for each run, and the next level's launch takes those as its addends. */

typedef struct {
    i64 first;   /* the position of its first addend, or at a higher level the slot */
    int count;   /* 0 for a row of the output that has no addends */
    bool last;   /* its sum goes to the output */
    i64 target;  /* the row of the output, or the slot of its partial sum */
    i64 start;   /* the group's first position */
    i64 entries; /* the group's positions */
} Run;

/* Where a long group's sums of 2^bits addends begin. A long group covers a multiple of 2^bits, so
 * both terms grow from one to the next, which leaves each room for a last, shorter run. */
INLINE i64 first_slot(i64 group, i64 first_addend, int bits) {
    i64 before = first_addend >> bits;
    return before + least(group, before);
}

INLINE i64 long_runs(const SumArgs *a) {
    return a->length < 0 ? AT(u32, a->tally.at)[1 + a->level] : 0;
}

/* A level's units are its long runs, which come first as they take longest. At level 0 the groups
 * follow, or with a lookup all the rows. */
INLINE i64 count_units(const SumArgs *a) {
    if (a->length >= 0)
        return a->units.by;
    if (a->level > 0)
        return long_runs(a);
    return long_runs(a) + (a->lookup.buffer ? a->n : *AT(u32, a->tally.at));
}

/* False for a unit that has nothing to do. */
INLINE bool find_run(const SumArgs *a, i64 unit, Run *run) {
    i64 group = unit, number = 0;
    bool listed = unit < long_runs(a);
    if (a->length >= 0) {
        number = split_rare(&group, a->runs_each);
        run->start = group * a->length;
        run->entries = stored_rows(a->tally, a->length);
    } else {
        group = unit - long_runs(a);
        if (listed) {
            LongRun found = AT(LongRun, a->tally.at + a->runs)[unit];
            group = found.group, number = found.number;
        } else if (a->lookup.buffer) {
            run->target = group;
            /* Widened first: rusticl takes a widened -1 for no less than 0. */
            group = (i64)AT(u32, a->lookup.at)[group] - 1;
            if (group < 0) {
                run->first = run->start = run->entries = run->count = 0;
                return run->last = true;
            }
        }
        const GLOBAL u32 *starts = AT(u32, a->tally.at + a->starts);
        run->start = starts[group];
        run->entries = starts[group + 1] - starts[group];
    }
    i64 row = entry_or_self(a->keys, group);
    i64 first_addend = run->start * a->spread.total;
    int bits = a->level * RUN_BITS;
    i64 length = ceil_shift(run->entries * a->spread.total, bits);
    run->last = length <= RUN;
    run->count = (int)least(length - number * RUN, RUN);
    run->first = number * RUN + (bits ? first_slot(group, first_addend, bits) : first_addend);
    run->target = run->last ? row : first_slot(group, first_addend, bits + RUN_BITS) + number;
    if (a->length < 0)
        return listed || run->last;
    /* A count on the device can end equal groups at a lower level than the host planned. */
    return (number == 0 || number * RUN < length) && (a->level == 0 || length > 1);
}

typedef struct {
    i64 outer, unit, mid, column;
} SumItem;

INLINE i64 count_sum_items(const SumArgs *a, i64 outer_items) {
    return ((outer_items - 1) * a->units.by + count_units(a)) * a->mid.by * a->columns.by;
}

INLINE SumItem sum_item(const SumArgs *a, i64 item) {
    SumItem it;
    it.column = split_rare(&item, a->columns);
    it.mid = split_rare(&item, a->mid);
    it.unit = a->outer > 1 ? split(&item, a->units) : item;
    it.outer = a->outer > 1 ? item : 0;
    return it;
}

/* The addresses and weights of the run's addends `done` to `done + BATCH - 1`. Those past its end
 * repeat the last. `values` and `weights` are the item's addresses in row 0. */
INLINE void find_addends(const SumArgs *a, const Run *run, int done, bool spread, u64 values,
                         u64 weights, u64 *at, Acc *weight) {
    i64 entry[BATCH];
    u64 weight_at[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        entry[k] = run->first + (done + k < run->count ? done + k : run->count - 1);
        at[k] = values;
        weight_at[k] = weights;
        if (spread) {
            i64 rest = entry[k] - run->start * a->spread.total;
            i64 inner = split_rare(&rest, a->spread.inner);
            i64 mid = split_rare(&rest, a->spread.mid);
            i64 outer = rest < run->entries ? 0 : rest / run->entries;
            entry[k] = run->start + rest - outer * run->entries;
            at[k] += outer * a->spread.values_outer + mid * a->spread.values_mid +
                     inner * a->spread.values_inner;
            weight_at[k] += mid * a->spread.weights_mid + inner * a->spread.weights_inner;
        }
    }
    if (a->order) {
        UNROLL
        for (int k = 0; k < BATCH; k++)
            entry[k] = AT(u32, a->tally.at + a->order)[entry[k]];
    }
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        weight_at[k] += entry[k] * a->weights.row;
        weight[k] = 1;
    }
    look_up(a->take, entry);
    if (a->weights.buffer)
        load_batch(weight, weight_at, a->weights.dtype);
    UNROLL
    for (int k = 0; k < BATCH; k++)
        at[k] += entry[k] * a->values.row;
}

/* x = (a0 + a1) + (a2 + a3), of which the first `count` exist. */
INLINE void sum_batch(Acc *x, const u64 *at, const Acc *weight, int count, bool squares, i64 apart,
                      Lanes lanes) {
    Raw raw[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++)
        raw[k] = k == 0 || k < count ? load_raw(at[k], apart, lanes, SIZE) : no_bits();
    FOR_LANES (l, lanes) {
        Acc term[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            /* An absent addend is 0 * IDENTITY, which is IDENTITY. */
            Acc value = decode(lane_of(&raw[k], lanes, SIZE, l), DTYPE);
            term[k] = value * (k >= count ? IDENTITY : squares ? value : weight[k]);
        }
        x[l] = (term[0] + term[1]) + (term[2] + term[3]);
    }
}

/* Takes the sum of batch `number` up the tree, which makes x the sum of all batches so far. Where
 * bit `level` of the number is set, waiting[level] holds the 2^level batches before. */
INLINE void climb(Acc *x, Acc (*waiting)[MAX_LANES], int levels, int number, Lanes lanes) {
    UNROLL
    for (int level = 0; level < levels; level++) {
        bool waits = number >> level & 1;
        FOR_LANES (l, lanes) {
            if (waits)
                x[l] = waiting[level][l] + x[l];
            else
                waiting[level][l] = x[l];
        }
    }
}

#define RUN_LEVELS (RUN_BITS - 2) /* above a batch */

/* Stores a run's sum, or what stands for a sum of nothing. */
INLINE void store_column(const SumArgs *a, const Run *run, const Acc *x, i64 outer, i64 mid,
                         i64 column, Access access) {
    Lanes lanes = lanes_for(access, a->outer - outer);
    View to = run->last ? a->out : a->partials;
    u64 out = address_of(to, outer, run->target, mid, column);
    if (run->count == 0)
        store_empty(a->store.accumulate, out, lanes_apart(to, access), lanes, to.dtype);
    else
        store_lanes(x, run->last ? alpha_of(a->alpha, a->store) : 1,
                    run->last && a->store.accumulate, out, lanes_apart(to, access), lanes,
                    to.dtype);
}

INLINE void sum_column(const SumArgs *a, const Run *run, i64 outer, i64 mid, i64 column,
                       Access access, bool spread) {
    Lanes lanes = lanes_for(access, a->outer - outer);
    u64 values = address_of(a->values, outer, 0, mid, column);
    u64 weights = a->weights.at + mid * a->weights.mid;
    Acc x[MAX_LANES] = {0}, waiting[RUN_LEVELS][MAX_LANES] = {{0}};
    for (int done = 0; done < run->count; done += BATCH) {
        u64 at[BATCH];
        Acc weight[BATCH];
        find_addends(a, run, done, spread, values, weights, at, weight);
        sum_batch(x, at, weight, run->count - done, a->squares, lanes_apart(a->values, access),
                  lanes);
        climb(x, waiting, RUN_LEVELS, done / BATCH, lanes);
    }
    store_column(a, run, x, outer, mid, column, access);
}

/* One item, one run, one column of lanes. */
INLINE void sum_runs(const SumArgs *a, Thread self, Access access, bool spread) {
    if (failed(a->fault))
        return;
    i64 units = count_units(a);
    FOR_EACH (item, count_sum_items(a, a->outer)) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.unit < units && find_run(a, it.unit, &run))
            sum_column(a, &run, it.outer, it.mid, access == PACKED ? it.column * PACK : it.column,
                       access, spread);
    }
}

KERNEL(sum_single, SumArgs) {
    sum_runs(a, self, SINGLE, false);
}

KERNEL(sum_spread, SumArgs) {
    sum_runs(a, self, SINGLE, true);
}

#if SHAPE_GPU
KERNEL(sum_packed, SumArgs) {
    sum_runs(a, self, PACKED, false);
}
#endif

/* Writes a whole group of at most two addends in `rows` outer rows, a multiple of DEEP_BATCH. */
INLINE void write_pairs(const SumArgs *a, const Run *run, i64 outer, int rows) {
    u64 at[BATCH] = {0}, out = address_of(a->out, outer, run->target, 0, 0);
    Acc weight[BATCH] = {0}, alpha = alpha_of(a->alpha, a->store);
    if (run->count > 0)
        find_addends(a, run, 0, false, address_of(a->values, outer, 0, 0, 0), a->weights.at, at,
                     weight);
    Acc second_weight = run->count > 1 ? weight[1] : IDENTITY;
    for (int done = 0; done < rows; done += DEEP_BATCH) {
        Bits first[DEEP_BATCH], second[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            first[k] = run->count > 0 ? load_bits(at[0], 0, SIZE) : 0;
            second[k] = run->count > 1 ? load_bits(at[1], 0, SIZE) : 0;
            at[0] += a->values.outer, at[1] += a->values.outer;
        }
        UNROLL
        for (int k = 0; k < DEEP_BATCH; k++) {
            Acc x = decode(first[k], DTYPE) * weight[0] + decode(second[k], DTYPE) * second_weight;
            store_bits(out, 0, SIZE, run->count > 0 ? encode(alpha * x, DTYPE) : 0);
            out += a->out.outer;
        }
    }
}

/* Rows of one element. One item, one run, `across` outer rows. */
KERNEL(sum_across, SumArgs) {
    if (failed(a->fault))
        return;
    i64 units = count_units(a);
    bool writes_plainly = SHAPE_GPU && !a->store.accumulate && a->out.dtype == DTYPE && !a->squares;
    FOR_EACH (item, count_sum_items(a, ceil_shift(a->outer, a->across_bits))) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.unit >= units || !find_run(a, it.unit, &run))
            continue;
        i64 outer = it.outer << a->across_bits;
        i64 end = least(outer + (1 << a->across_bits), a->outer);
        if (writes_plainly && run.last && run.count <= 2) {
            int rows = (int)(end - outer) / DEEP_BATCH * DEEP_BATCH;
            write_pairs(a, &run, outer, rows);
            outer += rows;
        }
        for (; outer < end; outer += BATCH)
            sum_column(a, &run, outer, 0, 0, ACROSS, false);
    }
}
