/* A work-group looks up the addends and the runs of a tile of sorted positions together, so that
 * the teams which then sum the runs wait for nothing but the rows themselves. */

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

/* A thread's tile, which begins at a position; its team; and its column of lanes. */
typedef struct {
    i64 outer, mid, column;
    u32 begin;
    int team, teams;
} TileItem;

INLINE TileItem stage_own_tile(const SumArgs *a, Staged staged, Thread self) {
    TileItem own;
    own.outer = self.group;
    i64 chunk = split_rare(&own.outer, a->tiling.chunks);
    own.mid = split_rare(&own.outer, a->mid);
    own.begin = (u32)split(&own.outer, a->tiling.tiles) * a->tiling.positions;
    stage_tile(a, staged, own.begin, own.mid, self);
    own.teams = GROUP / a->tiling.team, own.team = self.local_id / a->tiling.team;
    own.column = chunk * a->tiling.team + (self.local_id - own.team * a->tiling.team);
    return own;
}
