/* The first level of the ordered sum of wide rows. One work-group, one tile of sorted positions,
 * one chunk of columns. It looks up the tile's addends and runs together, so that the teams which
 * then sum the runs wait for nothing but the rows themselves. */

typedef struct {
    i64 offset; /* of its row among the values */
    Acc weight;
} Addend;

typedef struct {
    i64 target; /* as in Run */
    u16 first, count;
    i32 last;
} TileRun;

ASSERT_FITS(Addend, 16);
ASSERT_FITS(TileRun, 16);

/* Segments of one addend are listed from the end of `runs`, and the other runs from its start. */
typedef struct {
    LOCAL u32 *others, *singles;
    LOCAL Addend *addends; /* the tile's, and those up to the end of its last run */
    LOCAL TileRun *runs;
} Staged;

INLINE Staged staged_in(const SumArgs *a, Thread self) {
    LOCAL Addend *addends = (LOCAL Addend *)(self.shared + 2);
    Staged staged = {(LOCAL u32 *)self.shared, (LOCAL u32 *)self.shared + 1, addends,
                     (LOCAL TileRun *)(self.shared + 2 + 2 * (a->tiling.positions + RUN))};
    return staged;
}

/* Stages BATCH addends from `place` in the tile on. */
INLINE void stage_addends(const SumArgs *a, Staged staged, u32 begin, int place, i64 mid) {
    Run batch = {begin + place, (int)least(a->segments.n - (begin + place), BATCH), 0, 0, 0, 0};
    u64 offset[BATCH];
    Acc weight[BATCH];
    find_addends(a, &batch, 0, false, 0, a->r.weights.at + mid * a->r.weights.mid, offset, weight);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        /* By member, since rusticl keeps only the last of these as whole structs. */
        staged.addends[place + k].offset = (i64)offset[k];
        staged.addends[place + k].weight = weight[k];
    }
}

/* Lists the runs that begin at BATCH positions from `place` in the tile on. */
INLINE void stage_runs(const SumArgs *a, Staged staged, u32 begin, int place, u32 segments) {
    const GLOBAL u32 *offsets = words_of(a->segments.offsets);
    i64 segment[BATCH], row[BATCH];
    u32 start[BATCH], end[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++)
        row[k] = segment[k] =
            least(segment_at(&a->segments, least(begin + place + k, (i32)a->segments.n - 1)),
                  segments - 1);
    UNROLL
    for (int k = 0; k < BATCH; k++)
        start[k] = offsets[segment[k]], end[k] = offsets[segment[k] + 1];
    look_up(a->segments.keys, row);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        u32 position = begin + place + k, before = position - start[k];
        if (before >= end[k] - start[k] || before % RUN != 0)
            continue;
        bool last = end[k] - start[k] <= RUN;
        TileRun run = {last ? row[k] : first_slot(segment[k], start[k], RUN_BITS) + before / RUN,
                       (u16)(place + k), (u16)least(end[k] - position, RUN), last};
        if (end[k] - start[k] == 1)
            staged.runs[a->tiling.positions - 1 - local_add_u32(staged.singles, 1)] = run;
        else
            staged.runs[local_add_u32(staged.others, 1)] = run;
    }
}

/* The threads at the start of the work-group take the addends, and those at its end the runs. */
INLINE void stage_tile(const SumArgs *a, Staged staged, u32 begin, i64 mid, Thread self) {
    u32 segments = count_segments(&a->segments);
    bool stopped = failed(a->fault) | (segments == 0);
    if (self.local_id == 0)
        *staged.others = *staged.singles = 0;
    group_barrier();
    int place = self.local_id * BATCH;
    if (!stopped && place < a->tiling.positions + RUN && begin + place < (u32)a->segments.n &&
        (place < a->tiling.positions ||
         segment_at(&a->segments, begin + place) ==
             segment_at(&a->segments, begin + a->tiling.positions - 1)))
        stage_addends(a, staged, begin, place, mid);
    place = (GROUP - 1 - self.local_id) * BATCH;
    if (!stopped && place < a->tiling.positions)
        stage_runs(a, staged, begin, place, segments);
    group_barrier();
}

/* A thread's lanes in row 0 of each operand. */
typedef struct {
    Lanes lanes;
    i64 apart; /* elements from lane to lane */
    u64 values, out, partials;
    Acc alpha;
    bool reads_once;
} Column;

/* An output of the values' own dtype is loaded beside them; any other, once the sum is ready. */
INLINE Raw load_output(const SumArgs *a, const Column *c, TileRun run) {
    if (!run.last || !a->r.store.accumulate || a->r.out.dtype != DTYPE)
        return no_bits();
    return load_raw(c->out + run.target * a->r.out.row, c->apart * a->r.out.inner, c->lanes, SIZE);
}

INLINE void store_run(const SumArgs *a, const Column *c, TileRun run, const Raw *old,
                      const State *x) {
    u64 out = c->out + run.target * a->r.out.row;
    if (!run.last)
        store_over(old, x, 1, false, c->partials + run.target * a->level.partials.row,
                   c->apart * SIZE_OF(ACC_DTYPE), c->lanes, ACC_DTYPE);
    else if (a->r.out.dtype == DTYPE)
        store_over(old, x, c->alpha, a->r.store.accumulate, out, c->apart * a->r.out.inner,
                   c->lanes, DTYPE);
    else
        store_lanes(x, c->alpha, a->r.store.accumulate, out, c->apart * a->r.out.inner, c->lanes,
                    a->r.out.dtype);
}

INLINE Raw load_addend(const SumArgs *a, const Column *c, i64 offset) {
    Lanes lanes = c->lanes;
    lanes.once = c->reads_once;
    return load_raw(c->values + offset, c->apart * a->r.values.inner, lanes, SIZE);
}

/* The tree of `depth` addends, a constant, of which the first `count` exist. */
INLINE void sum_addends(State *x, const SumArgs *a, const Column *c, const LOCAL Addend *addends,
                        int count, int depth) {
    Raw raw[DEEP_BATCH];
    Acc weight[DEEP_BATCH];
    UNROLL
    for (int k = 0; k < depth; k++)
        raw[k] = k == 0 || k < count ? load_addend(a, c, addends[k].offset) : no_bits();
    UNROLL
    for (int k = 0; k < depth; k++)
        weight[k] = k == 0 || k < count ? addends[k].weight : addend_of(1, 1, false);
    FOR_LANES (l, c->lanes) {
        State term[DEEP_BATCH];
        UNROLL
        for (int k = 0; k < depth; k++)
            term[k] =
                addend_of(decode(lane_of(&raw[k], c->lanes, SIZE, l), DTYPE), weight[k], true);
        x[l] = tree_of(term, depth);
    }
}

/* For half types this just fits its registers, so it holds on to little and initialises nothing.
 * Wider ones have room for twice the loads. */
INLINE void sum_staged_run(const SumArgs *a, const Column *c, Staged staged, int job) {
    const bool is_deep = c->lanes.packed && SIZE >= 4;
    const int depth = is_deep ? DEEP_BATCH : BATCH;
    Raw old = load_output(a, c, staged.runs[job]);
    int first = staged.runs[job].first, count = staged.runs[job].count;
    State x[MAX_LANES], waiting[RUN_LEVELS][MAX_LANES];
    for (int done = 0; done < count; done += depth) {
        sum_addends(x, a, c, staged.addends + first + done, count - done, depth);
        climb(x, waiting, RUN_LEVELS - is_deep, done / depth, c->lanes);
    }
    if (staged.runs[job].last)
        average(x, &a->r.store, staged.runs[job].count, c->lanes);
    store_run(a, c, staged.runs[job], &old, x);
}

/* Up to BATCH segments of one addend, which are listed downwards from `top`. */
INLINE void sum_singles(const SumArgs *a, const Column *c, Staged staged, int top, int count) {
    Raw raw[BATCH], old[BATCH];
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        TileRun run = staged.runs[k < count ? top - k : top];
        run.last = true;
        raw[k] = load_addend(a, c, staged.addends[run.first].offset);
        old[k] = load_output(a, c, run);
    }
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        if (k >= count)
            continue;
        TileRun run = staged.runs[top - k];
        run.last = true;
        State x[MAX_LANES];
        Acc weight = staged.addends[run.first].weight;
        FOR_LANES (l, c->lanes) {
            x[l] = addend_of(decode(lane_of(&raw[k], c->lanes, SIZE, l), DTYPE), weight, true);
        }
        store_run(a, c, run, &old[k], x);
    }
}

/* Lanes that are not packed lie a row of threads apart, so that each load is coalesced. */
INLINE Column column_at(const SumArgs *a, i64 outer, i64 mid, i64 column, bool packed) {
    i64 valid = 1; /* rusticl miscounts in an int that is then widened */
    UNROLL
    for (int l = 1; l < BATCH; l++)
        valid += column + l * a->columns.by < a->r.extents.inner;
    i64 first = packed ? column * PACK : column;
    Column c = {packed ? lanes_for(PACKED, 1) : lanes_of(BATCH, valid, false),
                packed ? 1 : a->columns.by,
                address_of(a->r.values, outer, 0, mid, first),
                address_of(a->r.out, outer, 0, mid, first),
                address_of(a->level.partials, outer, 0, mid, first),
                alpha_of(&a->r.store),
                false};
    return c;
}

INLINE void sum_tile(const SumArgs *a, Thread self, bool packed, bool reads_once) {
    i64 outer = self.group;
    i64 chunk = split_rare(&outer, a->tiling.chunks);
    i64 mid = split_rare(&outer, a->mid);
    u32 begin = (u32)split(&outer, a->tiling.tiles) * a->tiling.positions;
    Staged staged = staged_in(a, self);
    stage_tile(a, staged, begin, mid, self);

    int teams = GROUP / a->tiling.team, team = self.local_id / a->tiling.team;
    i64 column = chunk * a->tiling.team + (self.local_id - team * a->tiling.team);
    if (team >= teams || column >= a->columns.by)
        return;
    Column c = column_at(a, outer, mid, column, packed);
    c.reads_once = reads_once;
    int others = (int)*staged.others, singles = (int)*staged.singles, job = team;
    for (; job < others; job += teams)
        sum_staged_run(a, &c, staged, job);
    for (int done = (job - others) * BATCH; done < singles; done += teams * BATCH)
        sum_singles(a, &c, staged, a->tiling.positions - 1 - done, singles - done);
}

KERNEL(sum_tile_packed, SumArgs) {
    sum_tile(a, self, true, false);
}

/* A choice at run time would cost a tenth of the speed. */
KERNEL(sum_tile_once, SumArgs) {
    if (IS_FLOAT && SIZE <= 4)
        sum_tile(a, self, true, true);
}

KERNEL(sum_tile_single, SumArgs) {
    sum_tile(a, self, false, false);
}
