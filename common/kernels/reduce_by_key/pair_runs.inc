/* The sum of each segment's integers as a WordPair, one level of runs at a time. */

#define PAIR_COLUMNS (SHAPE_GPU ? 1 : SPAN)

INLINE void add_row_to_pairs(const SumArgs *a, WordPair *sums, u64 at, int n) {
    i64 apart = a->r.values.inner;
    if (a->level.number > 0) {
        for (int i = 0; i < n; i++)
            sums[i] = add_pairs(sums[i], *AT(WordPair, at + i * apart));
        return;
    }
    bool is_unsigned = a->r.values.dtype == DTYPE_u8;
    for (int i = 0; i < n; i++)
        sums[i] = add_pairs(sums[i], pair_of(load_bits(at + i * apart, 0, SIZE), is_unsigned));
}

/* One item, one run, one column on a GPU and one span on a CPU. */
KERNEL(sum_pairs, SumArgs) {
    const Segments *s = &a->segments;
    i64 runs = (a->r.extents.outer - 1) * a->level.most_runs.by + count_runs(s, &a->level);
    FOR_EACH (item, failed(a->fault) ? 0 : runs * a->mid.by * a->columns.by) {
        i64 outer = item, column = split_rare(&outer, a->columns) * PAIR_COLUMNS;
        i64 mid = split_rare(&outer, a->mid), place = split(&outer, a->level.most_runs);
        Run run;
        if (place >= count_runs(s, &a->level) || !find_run(s, &a->level, place, &run))
            continue;
        int n = SHAPE_GPU ? 1 : (int)least(a->r.extents.inner - column, SPAN);
        WordPair sums[PAIR_COLUMNS];
        for (int i = 0; i < n; i++)
            sums[i].low = sums[i].high = 0;
        for (i64 position = run.first; position < run.first + run.count; position++) {
            i64 entry = s->order.buffer ? words_of(s->order)[position] : position;
            i64 row = entry_or_self(a->r.take, entry);
            add_row_to_pairs(a, sums, address_of(a->r.values, outer, row, mid, column), n);
        }
        View to = run.last ? a->r.out : a->level.partials;
        for (int i = 0; i < n; i++)
            *AT(WordPair, address_of(to, outer, run.target, mid, column + i)) = sums[i];
    }
}
