/* What the operators get from a work-group that has grouped its entries. */

#ifndef load_with_policy
#define policy_for(reads_once) 0
#endif

/* A thread's lanes in row 0 of each operand, and their place among a row's elements. */
typedef struct {
    u64 values, weights, out;
    u64 policy; /* of the cache, for the values */
    u32 element;
    u32 inner; /* its place among the threads along the inner axis */
} LocalColumn;

INLINE LocalColumn local_column(const LocalArgs *a, u32 column, Lanes lanes) {
    i64 outer = column, inner = column, mid = 0;
    if (a->columns > (u32)a->inner.by) {
        inner = split(&outer, a->inner);
        mid = split(&outer, a->mid);
    } else {
        outer = 0;
    }
    LocalColumn c = {address_of(a->r.values, outer, 0, mid, inner * lanes.count),
                     a->r.weights.at + mid * a->r.weights.mid,
                     address_of(a->r.out, outer, 0, mid, inner * lanes.count),
                     policy_for(a->reads_once),
                     column * lanes.count,
                     (u32)inner};
    return c;
}

/* The same for one of its lanes alone. */
INLINE LocalColumn lane_of_column(const LocalArgs *a, LocalColumn c, u32 lane) {
    c.values += lane * a->r.values.inner, c.out += lane * a->r.out.inner, c.element += lane;
    return c;
}

/* A run's sorted words, and the rows of values that they take. */
typedef struct {
    const LOCAL u32 *words, *rows;
    int count;
} Members;

/* Where a result goes: if it is the last of a segment of so many entries, to that row of the
 * output, and otherwise to that partial result. */
typedef struct {
    bool is_last;
    u32 at, entries;
} Destination;

INLINE Members members_of(Room room, LocalRun run) {
    Members m = {room.sorted + run.place, room.words + run.place, (int)(run.count & (IS_LAST - 1))};
    return m;
}

INLINE u32 entry_of(Members m, int member) {
    return low_bits(m.words[member], ENTRY_BITS);
}

INLINE Destination destination_of(LocalRun run) {
    Destination target = {run.count >= IS_LAST, run.target, run.count & (IS_LAST - 1)};
    return target;
}

/* Of so many rows, fewer than 2^31: one instruction. */
INLINE i64 bytes_of(u32 rows, i32 step) {
    return (i64)(i32)rows * step;
}

INLINE u64 output_at(const LocalArgs *a, LocalColumn c, u32 key) {
    return c.out + bytes_of(key, a->out_step);
}

/* Of what an element of the output adds to. */
INLINE u64 start_at(const LocalArgs *a, u64 out) {
    return out + (a->start.at - a->r.out.at);
}

INLINE u64 partial_at(const LocalArgs *a, u32 partial) {
    return a->partials.at + (u64)partial * a->partial_bytes;
}

INLINE Raw load_member(const LocalArgs *a, LocalColumn c, u32 row, Lanes lanes) {
    u64 at = c.values + bytes_of(row, a->value_step);
#if defined(load_with_policy) && SIZE > 1
    if (lanes.packed) {
        Raw raw = no_bits();
        load_with_policy(raw.slot, at, c.policy);
        return raw;
    }
#endif
    return load_raw(at, SIZE, lanes, SIZE);
}

/* The threads that share a cache line start loading it for one each of the next DEEP_BATCH members.
 */
INLINE void fetch_members(const LocalArgs *a, LocalColumn c, Members m, int done) {
    int member = done + (int)(c.inner % DEEP_BATCH);
    if (member < m.count)
        fetch_line(c.values + bytes_of(m.rows[member], a->value_step));
}

/* Of the next `depth` members, a constant. Those past the run's end are not to be used. */
INLINE void load_rows(const LocalArgs *a, LocalColumn c, Members m, int done, int depth, Raw *raw,
                      Lanes lanes) {
    UNROLL
    for (int k = 0; k < depth; k++) {
        if (k == BATCH && done + k >= m.count)
            break;
        raw[k] =
            k == 0 || done + k < m.count ? load_member(a, c, m.rows[done + k], lanes) : no_bits();
    }
    if (a->fetches_ahead && done % DEEP_BATCH == 0)
        fetch_members(a, c, m, done + DEEP_BATCH);
}

INLINE void fetch_run(const LocalArgs *a, Room room, LocalColumn c, LocalRun run) {
    fetch_members(a, c, members_of(room, run), 0);
    if (a->loads_old && run.count >= IS_LAST && c.inner % DEEP_BATCH == 0)
        fetch_line(start_at(a, output_at(a, c, run.target)));
}

/* A thread's team among those of its work-group, and its column. One that has none is in no team.
 */
typedef struct {
    u32 team;
    LocalColumn column;
} Seat;

INLINE Seat seat_of(const LocalArgs *a, Thread self, Lanes lanes) {
    Seat seat;
    seat.team = self.local_id * a->per_team >> 16;
    u32 column = (chunk_of_part(a, self) - seat.team) * a->team + self.local_id;
    seat.team = seat.team < a->teams && column < a->columns ? seat.team : 1u << 20;
    seat.column = local_column(a, column, lanes);
    return seat;
}
