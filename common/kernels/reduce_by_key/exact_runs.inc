/* The exact sum of each segment's addends, one level of runs at a time. A thread sums in terms, and
 * does again in limbs the few elements that those could not hold. */

/* The addends `done` to `done + BATCH - 1` of a run, for the item's `column`. */
INLINE void find_exact_addends(const SumArgs *a, const Run *run, SumItem it, int done, bool spread,
                               u64 *at, Acc *weight) {
    find_addends(a, run, done, spread, address_of(a->r.values, it.outer, 0, it.mid, it.column),
                 a->r.weights.at + it.mid * a->r.weights.mid, at, weight);
}

INLINE Record record_of(const SumArgs *a, const Run *run, SumItem it) {
    return record_at(a->level.partials, it.outer, run->target, it.mid, it.column);
}

/* The slow way, for one element. */
OUTLINED void fill_limbs(Limbs *sum, const SumArgs *a, const Run *run, SumItem it, bool of_records,
                         bool spread) {
    Bins bins = {{0}};
    clear_limbs(sum);
    for (int done = 0; of_records && done < run->count; done++)
        add_record(sum, record_at(a->r.values, it.outer, run->first + done, it.mid, it.column));
    for (int done = 0; !of_records && done < run->count; done += BATCH) {
        u64 at[BATCH];
        Acc value[BATCH], weight[BATCH];
        find_exact_addends(a, run, it, done, spread, at, weight);
        load_batch(value, at, DTYPE);
        UNROLL
        for (int k = 0; k < BATCH; k++)
            add_by_bins(sum, &bins, done + k < run->count ? value[k] * weight[k] : 0);
    }
    empty_bins(sum, &bins);
}

INLINE u64 output_of_item(const SumArgs *a, SumItem it, i64 row) {
    return address_of(a->r.out, it.outer, row, it.mid, it.column);
}

/* An element is read before it is written, since the output may be an input. */
INLINE void finish_in_limbs(const SumArgs *a, const Run *run, SumItem it, int elements,
                            bool of_records, bool spread) {
    NO_UNROLL
    for (; elements > 0; elements--, it.column++) {
        Limbs sum;
        fill_limbs(&sum, a, run, it, of_records, spread);
        if (!run->last) {
            store_record(&sum, record_of(a, run, it));
            continue;
        }
        State x[MAX_LANES] = {round_limbs(&sum)};
        store_exact(x, 0, &a->r.store, (u32)run->entries, output_of_item(a, it, run->target),
                    lanes_for(SINGLE, 1), a->r.out.dtype);
    }
}

/* False, with the output as it was, if any lane needs limbs. */
INLINE bool finish_in_terms(const SumArgs *a, const Run *run, SumItem it, const Terms *sum,
                            Lanes lanes) {
    if (!run->last) {
        store_terms(record_of(a, run, it), sum, lanes);
        bool are_whole = true;
        FOR_LANES (l, lanes) {
            are_whole &= sum[l].lost == 0;
        }
        return are_whole;
    }
    State x[MAX_LANES];
    if (!round_lanes(x, sum, lanes))
        return false;
    store_exact(x, 0, &a->r.store, (u32)run->entries, output_of_item(a, it, run->target), lanes,
                a->r.out.dtype);
    return true;
}

INLINE void sum_addends_exactly(const SumArgs *a, const Run *run, SumItem it, Terms *sum,
                                Lanes lanes, bool spread) {
    for (int done = 0; done < run->count; done += BATCH) {
        u64 at[BATCH];
        Acc weight[BATCH];
        Raw raw[BATCH];
        find_exact_addends(a, run, it, done, spread, at, weight);
        UNROLL
        for (int k = 0; k < BATCH; k++)
            raw[k] =
                k == 0 || done + k < run->count ? load_raw(at[k], SIZE, lanes, SIZE) : no_bits();
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (k == 0 || done + k < run->count)
                add_weighted(sum, &raw[k], weight[k], lanes);
        }
    }
}

INLINE void sum_records(const SumArgs *a, const Run *run, SumItem it, Terms *sum) {
    const int depth = ACC_SIZE == 4 ? DEEP_BATCH : BATCH;
    Record record = record_at(a->r.values, it.outer, run->first, it.mid, it.column);
    for (int left = run->count; left > 0; left -= depth, record = later_record(record, depth)) {
        Terms others[DEEP_BATCH];
        load_records(others, record, 1, left, depth);
        UNROLL
        for (int k = 0; k < depth; k += BATCH) {
            if (k == 0 || k < left)
                merge_terms(sum, others + k);
        }
    }
}

/* One item, one run, one column of lanes. */
INLINE void sum_runs_exactly(const SumArgs *a, Thread self, Access access, bool of_records,
                             bool spread) {
    const Lanes lanes = lanes_for(access, 1);
    i64 runs = failed(a->fault) ? 0 : count_runs(&a->segments, &a->level);
    FOR_EACH (item, runs ? count_sum_items(a, a->r.extents.outer) : 0) {
        SumItem it = sum_item(a, item);
        Run run;
        if (it.place >= runs || !find_run(&a->segments, &a->level, it.place, &run))
            continue;
        it.column *= lanes.count;
        Terms sum[MAX_LANES];
        FOR_LANES (l, lanes) {
            sum[l] = no_terms();
        }
        if (of_records)
            sum_records(a, &run, it, sum);
        else
            sum_addends_exactly(a, &run, it, sum, lanes, spread);
        if (!finish_in_terms(a, &run, it, sum, lanes))
            finish_in_limbs(a, &run, it, lanes.count, of_records, spread);
    }
}

KERNEL(exact_single, SumArgs) {
    sum_runs_exactly(a, self, SINGLE, false, a->segments.spread > 1);
}

#if DTYPE == ACC_DTYPE
KERNEL(exact_records, SumArgs) {
    sum_runs_exactly(a, self, SINGLE, true, false);
}
#endif

#if SHAPE_GPU
KERNEL(exact_packed, SumArgs) {
    sum_runs_exactly(a, self, PACKED, false, false);
}
#endif
