/* One work-group, one part of the entries, one chunk of columns. It groups its entries by key in
 * local memory, and teams of its threads reduce their runs, a column for each thread.
 *
 * This is included once for each OPERATOR, which supplies these, with its name before each:
 *
 *     _run              reduces a run's members
 *     _singles_of       the same for up to BATCH segments of one entry, if it _HAS_SINGLES
 *     _partial_results  reduces up to 2^_FAN_BITS of those, in _PARTIAL_LANES
 *     _fill             writes a row that has no entries
 */

#define OP(name) PASTE(OPERATOR, name)

INLINE u32 OP(_round)(const LocalArgs *a, Thread self, Seat seat, Lanes lanes) {
    group_round(a, self, OP(_HAS_SINGLES) && IS_OWN(a->r.out.dtype) && !a->mean_start);
    Room room = room_in(a, self);
    u32 runs = room.state->runs, job = seat.team;
    NO_UNROLL
    for (; job < runs; job += a->teams) {
        LocalRun run = room.runs[job];
        if (a->fetches_ahead && job + a->teams < runs)
            fetch_run(a, room, seat.column, room.runs[job + a->teams]);
        OP(_run)(a, seat.column, members_of(room, run), destination_of(run), lanes);
    }
#if OP(_HAS_SINGLES)
    int singles = (int)room.state->singles;
    NO_UNROLL
    for (int done = (int)(job - runs) * BATCH; done < singles; done += (int)a->teams * BATCH)
        OP(_singles_of)
    (a, room, seat.column, room.runs + (a->most_runs - 1 - done), singles - done, lanes);
#endif
    return after_round(a, room_in(a, afresh(self)));
}

/* Of each long segment. A result takes the place of the first partial result that it has read. */
INLINE u32 OP(_level)(const LocalArgs *a, Thread self, Seat seat, u32 task, Lanes lanes) {
    const Lanes own = OP(_PARTIAL_LANES)(lanes);
    const u32 fan_bits = OP(_FAN_BITS)(own), pieces = lanes.count / own.count;
    Room room = room_in(a, self);
    u32 segments = room.state->long_segments, bits = task >> APART_SHIFT;
    u32 most_nodes = (room.state->most_entries - 1) >> a->run_bits >> bits >> fan_bits;
    bool is_whole = task & OF_SLICES || !is_partial(room.state->part);
    group_barrier_global();
    NO_UNROLL
    for (u32 job = seat.team; job < (most_nodes + 1) * segments * pieces; job += a->teams) {
        u32 node = job < segments * pieces ? 0 : job / pieces / segments;
        LongSegment s = room.long_segments[job / pieces - node * segments];
        u32 nodes = ((s.entries - 1) >> a->run_bits >> bits) + 1;
        u32 first = s.first + (node << fan_bits << bits);
        int count = min((int)(nodes - (node << fan_bits)), 1 << fan_bits);
        Destination to = {is_whole && nodes <= 1u << fan_bits, first, s.entries};
        to.at = to.is_last ? s.key : first;
        if (count > 1)
            OP(_partial_results)
        (a, lane_of_column(a, seat.column, job % pieces), first, count, 1u << bits, to, own);
    }
    return most_nodes > 0     ? task + (fan_bits << APART_SHIFT)
           : task & OF_SLICES ? TASK_NONE
                              : after_stage(a, room);
}

/* Writes the rows that have no entries: those of a bucket whose names are its slots, or else in a
 * launch apart, a stretch of all the rows. */
INLINE u32 OP(_fill_rows)(const LocalArgs *a, Thread self, Seat seat, Lanes lanes) {
    Room room = room_in(a, self);
    bool is_apart = !(a->steps & STEP_RUNS);
    u32 rows = (u32)a->p.keys.rows, first = room.state->part.first, each = room.state->part.names;
    mark_taken_slots(a, self, room, room.state->part);
    if (is_apart)
        each = (rows - 1) / a->p.parts + 1, first = number_of_part(a, self) * each;
    NO_UNROLL
    for (u32 i = seat.team; i < each && first + i <= a->p.key_mask; i += a->teams) {
        u32 key = is_apart ? first + i : key_of_mixed(&a->p, first + i);
        if (key < rows && (is_apart || room.names[i] == NO_KEY))
            OP(_fill)(a, seat.column, key, lanes);
    }
    return first_round(a, room);
}

INLINE void OP(_locally)(const LocalArgs *a, Thread self, Lanes lanes) {
    Seat seat = seat_of(a, self, lanes);
    FOR_TASKS (task) {
        if (task == TASK_ROUND)
            task = OP(_round)(a, afresh(self), seat, lanes);
        else if (task == TASK_FILL)
            task = OP(_fill_rows)(a, afresh(self), seat, lanes);
        else if ((task & TASK_KIND) == TASK_LEVEL)
            task = OP(_level)(a, afresh(self), seat, task, lanes);
        else
            task = do_own_task(a, afresh(self), task);
    }
}

#undef OP
#undef OPERATOR
