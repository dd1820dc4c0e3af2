/* The first level of the ordered sum of narrow rows. One work-group, the runs that begin in one
 * tile of positions. Its threads load all their addends into local memory side by side, however
 * long the runs are, and then each sums one column of one run. */

#define STAGED_BATCH 16

/* The first run that begins at a position or after it. */
INLINE u32 run_from(const Segments *s, u32 position, u32 segments) {
    const GLOBAL u32 *offsets = words_of(s->offsets);
    u32 segment = position < (u32)s->n ? segment_at(s, position) : segments;
    if (segment >= segments)
        return offsets[segment == ~0u ? 0 : segments];
    u32 next = position + (offsets[segment] - position) % RUN, end = offsets[segment + 1];
    return next < end ? next : end;
}

/* The segments that begin before a multiple of START_WORD; all ones for all of them. */
INLINE u32 segments_before(const Segments *s, u32 position) {
    return position < (u32)s->n ? words_of(s->numbers)[position / START_WORD] : ~0u;
}

/* Addends that are one aligned stretch of memory are loaded all at once. */
#define FLAT_LOADS (STAGED_BYTES / (SIZE == 8 ? 8 : 4) / PACK)

INLINE void load_flat(Raw *raw, u64 at, int count, Thread self) {
    int first = self.local_id * PACK;
    UNROLL
    for (int k = 0; k < FLAT_LOADS; k++) {
        bool is_whole = first + k * GROUP * PACK + PACK <= count;
        raw[k] = is_whole ? load_raw(at + first * SIZE + k * GROUP * PACK * SIZE, 0,
                                     lanes_for(PACKED, 1), SIZE)
                          : no_bits();
    }
}

INLINE void stage_flat(LOCAL State *staged, const Raw *raw, u64 at, int count, Thread self) {
    Lanes lanes = lanes_for(PACKED, 1);
    int first = self.local_id * PACK, rest = count / PACK * PACK + self.local_id;
    UNROLL
    for (int k = 0; k < FLAT_LOADS; k++) {
        FOR_LANES (l, lanes) {
            if (first + k * GROUP * PACK + PACK <= count)
                staged[banked(first) + banked(k * GROUP * PACK) + l] =
                    decode(lane_of(&raw[k], lanes, SIZE, l), DTYPE);
        }
    }
    if (rest < count)
        staged[banked(rest)] = decode(load_bits(at, rest, SIZE), DTYPE);
}

/* One item, BATCH positions, one column. */
INLINE void stage_gathered(const SumArgs *a, LOCAL State *staged, Run all, i64 outer, Thread self) {
    int width = a->tiling.width, items = (all.count + BATCH - 1) / BATCH * width;
    for (int item = self.local_id; item < items; item += GROUP) {
        i64 rest = item;
        int inner = (int)split_rare(&rest, a->tiling.inner);
        int mid = (int)split_rare(&rest, a->mid), done = (int)rest * BATCH;
        u64 at[BATCH];
        Acc weight[BATCH], value[BATCH];
        find_addends(a, &all, done, false, address_of(a->r.values, outer, 0, mid, inner),
                     a->r.weights.at + mid * a->r.weights.mid, at, weight);
        load_batch(value, at, DTYPE);
        int column = mid * (int)a->r.extents.inner + inner;
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (done + k < all.count)
                staged[banked((done + k) * width + column)] = addend_of(value[k], weight[k], true);
        }
    }
}

/* Of a tile: the segments that begin in it, and all there are. */
typedef struct {
    u32 begin, first_segment, own_segments, segments;
} Stage;

/* One column of one run. */
typedef struct {
    int first, count; /* among the staged addends */
    bool last;
    u64 out;
} Job;

/* The first jobs are those of the tile's windows of RUN positions, each of which holds the start of
 * at most one run that is not its segment's first. The others are those of its segments. */
INLINE Job find_job(const SumArgs *a, Stage stage, i64 outer, u32 origin, u32 item) {
    const Segments *s = &a->segments;
    Job job = {0, 0, false, 0};
    i64 rest = item;
    int inner = (int)split_rare(&rest, a->tiling.inner), mid = (int)split_rare(&rest, a->mid);
    u32 windows = (u32)a->tiling.positions / RUN, window = stage.begin + (u32)rest * RUN;
    bool is_window = (u32)rest < windows;
    u32 segment =
        (u32)rest - windows < stage.own_segments ? stage.first_segment + (u32)rest - windows : ~0u;
    if (is_window)
        segment = window < (u32)s->n ? segment_at(s, window) : ~0u;
    if (segment >= stage.segments)
        return job;
    u32 start = words_of(s->offsets)[segment], entries = words_of(s->offsets)[segment + 1] - start;
    i64 row = entry_or_self(s->keys, segment);
    u32 number = is_window ? (window - start + RUN - 1) / RUN : 0;
    if (is_window && (number == 0 || number * RUN >= entries))
        return job;
    job.first = (int)(start + number * RUN - origin) * a->tiling.width +
                mid * (int)a->r.extents.inner + inner;
    job.count = entries - number * RUN < RUN ? (int)(entries - number * RUN) : RUN;
    job.last = entries <= RUN;
    job.out = job.last ? address_of(a->r.out, outer, row, mid, inner)
                       : address_of(a->level.partials, outer,
                                    first_slot(segment, start, RUN_BITS) + number, mid, inner);
    return job;
}

INLINE void sum_job(const SumArgs *a, const LOCAL State *staged, Job job, Acc alpha) {
    Lanes one = lanes_for(SINGLE, 1);
    bool accumulate = job.last && a->r.store.accumulate;
    int dtype = job.last ? a->r.out.dtype : ACC_DTYPE;
    Raw old = no_bits();
    WITH_DTYPE (known, dtype) {
        old = accumulate ? load_raw(job.out, 0, one, SIZE_OF(known)) : old;
    }
    State x[MAX_LANES] = {0}, waiting[2][MAX_LANES] = {{0}}, term[STAGED_BATCH];
    for (int done = 0, at = job.first; done < job.count; done += STAGED_BATCH) {
        UNROLL
        for (int k = 0; k < STAGED_BATCH; k++, at += a->tiling.width)
            term[k] = k < job.count - done ? staged[banked(at)] : IDENTITY;
        x[0] = tree_of(term, STAGED_BATCH);
        climb(x, waiting, 2, done / STAGED_BATCH, one);
    }
    if (job.last)
        average(x, &a->r.store, (u32)job.count, one);
    WITH_DTYPE (known, dtype) {
        store_over(&old, x, job.last ? alpha : 1, accumulate, job.out, 0, one, known);
    }
}

/* A thread's later jobs would each wait for memory twice. */
INLINE void fetch_later_jobs(const SumArgs *a, Stage stage, i64 outer, Thread self) {
    for (u32 first = GROUP / 2 + self.local_id; first < stage.own_segments;
         first += BATCH * GROUP) {
        i64 row[BATCH];
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            row[k] = stage.first_segment +
                     (first + k * GROUP < stage.own_segments ? first + k * GROUP : first);
            fetch_line(a->segments.offsets.at + row[k] * sizeof(u32));
        }
        look_up(a->segments.keys, row);
        UNROLL
        for (int k = 0; k < BATCH; k++) {
            if (a->r.store.accumulate)
                fetch_line(address_of(a->r.out, outer, row[k], 0, 0));
        }
    }
}

/* Flat addends are staged from the tile's start to the furthest end of its last run, so that their
 * loads wait for no table. */
INLINE void sum_staged(const SumArgs *a, Thread self, bool is_flat) {
    LOCAL State *staged = (LOCAL State *)self.shared;
    const Segments *s = &a->segments;
    i64 outer = self.group;
    Stage stage = {(u32)split(&outer, a->tiling.tiles) * a->tiling.positions, 0, 0, 0};
    u64 flat = address_of(a->r.values, outer, stage.begin, 0, 0);
    int width = a->tiling.width,
        count = (int)least(s->n - stage.begin, a->tiling.positions + RUN) * width;
    Raw raw[FLAT_LOADS];
    if (is_flat)
        load_flat(raw, flat, count, self);
    u32 end = stage.begin + a->tiling.positions, segments = count_segments(s);
    u32 first_segment = segments_before(s, stage.begin), end_segment = segments_before(s, end);
    stage.segments = failed(a->fault) ? 0 : segments;
    stage.first_segment = first_segment < stage.segments ? first_segment : stage.segments;
    stage.own_segments =
        (end_segment < stage.segments ? end_segment : stage.segments) - stage.first_segment;
    u32 origin = is_flat || stage.segments == 0 ? stage.begin : run_from(s, stage.begin, segments);
    Job job = find_job(a, stage, outer, origin, self.local_id);
    if (is_flat) {
        stage_flat(staged, raw, flat, count, self);
    } else {
        Run all = {origin, stage.segments ? (int)(run_from(s, end, segments) - origin) : 0, 0, 0, 0,
                   0};
        stage_gathered(a, staged, all, outer, self);
    }
    fetch_later_jobs(a, stage, outer, self);
    int items = ((int)stage.own_segments + a->tiling.positions / RUN) * width;
    Acc alpha = alpha_of(&a->r.store);
    group_barrier();
    for (int item = self.local_id; item < items; item += GROUP) {
        Job next = find_job(a, stage, outer, origin, item + GROUP);
        if (job.count > 0)
            sum_job(a, staged, job, alpha);
        job = next;
    }
}

KERNEL(sum_staged_flat, SumArgs) {
    sum_staged(a, self, true);
}

KERNEL(sum_staged_single, SumArgs) {
    sum_staged(a, self, false);
}
