/* A work-group's part of the entries: a bucket, or a slice of a hot key's. They lie in pieces, one
 * in each tile of the partition. Without a partition, a work-group goes through the whole index. */

/* A run of `count` sorted entries. It goes to a partial result, or if IS_LAST is set in its count,
 * to a row of the output. */
#define IS_LAST 0x8000u
typedef struct __attribute__((aligned(8))) {
    u32 target;
    u16 place, count;
} LocalRun;

/* A segment of several runs, whose partial results lie side by side. */
typedef struct {
    u32 first, entries, key;
} LongSegment;

/* It has the entries from `begin` to `end` among the `entries` of its digit. */
typedef struct {
    u32 first, names; /* its range of mixed keys; a slice has one key, and no names */
    u32 entries, begin, end;
} GroupPart;

/* Keys that overflow the table of slots are taken a class at a time: those whose name's hash begins
 * with the `bits` bits of `number`. */
typedef struct __attribute__((aligned(8))) {
    u32 number, bits;
} Class;

/* A part that is too large for one round is taken in stages, each a range of slots that fits. A
 * slot that is too large by itself is a stage of several rounds. */
typedef struct {
    u32 low, high;     /* its slots */
    u32 entries, done; /* its own, and those of earlier rounds */
    u32 next, kept;    /* where to go on among the part's entries, and those of this round so far */
} LocalStage;

enum { FAILED_BEFORE = 1, HAS_BROKEN_PLAN = 2 };

typedef struct __attribute__((aligned(16))) {
    GroupPart part;
    u32 zero; /* see afresh */
    Class keys;
    u32 first_bad, stops;
    LocalStage stage;
    u32 before;                          /* the entries of all lower digits */
    u32 pieces;                          /* that are not empty */
    u32 is_full, is_disordered, is_last; /* see the steps that set them */
    u32 runs, singles;                   /* listed from the start of `runs`, and from its end */
    u32 long_segments;
    u32 most_entries; /* of any of those */
} GroupState;
ASSERT_FITS(GroupState, GROUP_STATE_BYTES);

/* A work-group's local memory. */
typedef struct {
    LOCAL GroupState *state;
    LOCAL u32 *words;  /* slot << ENTRY_BITS | entry; once sorted, each one's row of the values */
    LOCAL u32 *sorted; /* those words */
    LOCAL u32 *counters;
    LOCAL u16 *starts; /* by slot: where its words begin in order */
    LOCAL LocalRun *runs;
    LOCAL u32 *names, *sizes; /* by slot */
    /* By piece: where it begins among the part's entries, and from there to its records. */
    LOCAL u32 *begins, *shifts;
    LOCAL LongSegment *long_segments;
} Room;

INLINE Room room_in(const LocalArgs *a, Thread self) {
    LOCAL u8 *base = (LOCAL u8 *)self.shared;
    Room room = {AFTER_SCAN(GroupState, self),
                 AFTER_SCAN(u32, self) + GROUP_STATE_BYTES / 4,
                 (LOCAL u32 *)(base + a->room.sorted),
                 (LOCAL u32 *)(base + a->room.counters),
                 (LOCAL u16 *)(base + a->room.starts),
                 (LOCAL LocalRun *)(base + a->room.runs),
                 (LOCAL u32 *)(base + a->room.names),
                 (LOCAL u32 *)(base + a->room.sizes),
                 (LOCAL u32 *)(base + a->room.begins),
                 (LOCAL u32 *)(base + a->room.shifts),
                 (LOCAL LongSegment *)(base + a->room.long_segments)};
    return room;
}

/* Whether other slices have more of its key. */
INLINE bool is_partial(GroupPart part) {
    return part.end - part.begin < part.entries;
}

/* The last of `count` ascending numbers that is at most x. It counts bytes, which saves CUDA half
 * the instructions of a pointer or an index. */
INLINE u32 search(const LOCAL u32 *numbers, u32 count, u32 x) {
    u32 found = 0;
    NO_UNROLL
    for (; count > 1; count -= count / 2) {
        u32 next = found + count / 2 * 4;
        found = *(const LOCAL u32 *)((const LOCAL u8 *)numbers + next) <= x ? next : found;
    }
    return found / 4;
}

/* Lists the digit's pieces that are not empty, and returns their entries. One thread, a few
 * neighbouring tiles. A barrier must follow. */
INLINE u32 find_pieces(const Partition *p, Thread self, Room room, u32 digit) {
    u32 each = (p->tiles + GROUP - 1) / GROUP, first = self.local_id * each;
    u32 end = min(first + each, p->tiles), before = 0, own = 0, bad = NONE_BAD, all;
    NO_UNROLL
    for (u32 tile = first; tile < end; tile++) {
        const GLOBAL u16 *starts = TABLE(u16, p, starts) + (tile * p->digits + digit);
        u32 start = starts[0], length = starts[1] - start;
        bad = min(bad, TABLE(u32, p, bad)[tile]);
        room.words[tile] = start << 16 | length;
        before += start, own += length ? 1u << ENTRY_BITS | length : 0;
    }
    u32 earlier = scan_group(own, &all, self), piece = earlier >> ENTRY_BITS;
    u32 place = low_bits(earlier, ENTRY_BITS);
    NO_UNROLL
    for (u32 tile = first; tile < end; tile++) {
        u32 found = room.words[tile], length = found & 0xffff;
        if (length)
            room.begins[piece] = place,
            room.shifts[piece++] = tile * p->tile + (found >> 16) - place;
        place += length;
    }
    if (self.local_id == 0)
        room.begins[room.state->pieces = all >> ENTRY_BITS] = NO_KEY;
    if (bad != NONE_BAD)
        local_min_u32(&room.state->first_bad, bad);
    if (before)
        local_add_u32(&room.state->before, before);
    return low_bits(all, ENTRY_BITS);
}

/* A slice has a power of two of runs, so that its result is a subtree. This is log2 of them. */
INLINE u32 bits_of_slice(const LocalArgs *a, u32 entries, u32 slices) {
    u32 bits = 0;
    NO_UNROLL
    while (slices << a->run_bits << bits < entries)
        bits++;
    return bits;
}

INLINE u32 number_of_part(const LocalArgs *a, Thread self) {
    return (u32)((u32)self.group * a->per_chunks >> 32);
}

INLINE u32 chunk_of_part(const LocalArgs *a, Thread self) {
    return (u32)self.group - number_of_part(a, self) * a->p.chunks;
}

INLINE Role role_of(const Partition *p, u32 part) {
    Role bucket = {part * p->grains << p->grain_bits, part, p->grains << p->grain_bits, 0};
    return p->tiles ? TABLE(Role, p, roles)[part] : bucket;
}

/* Whether the call has to stop, for a fault of its own or an earlier one. Every work-group knows
 * that before any writes. */
INLINE bool must_stop(Room room) {
    return room.state->first_bad != NONE_BAD || room.state->stops;
}

INLINE void raise_own_fault(const LocalArgs *a, Room room) {
    if (room.state->stops & FAILED_BEFORE)
        return;
    if (room.state->stops)
        raise_fault(a->fault, FAULT_BROKEN_PLAN, fault_of(a->p.names, -1, -1, 0, 0, 0));
    else if (room.state->first_bad != NONE_BAD)
        raise_bad_entry(a->fault, a->p.names, a->p.keys, &a->p.flat, room.state->first_bad);
}

/* BATCH neighbouring entries of a partitioned part, and their keys' names. Those from `end` on
 * get NO_KEY. */
INLINE void load_records_of(const Partition *p, Room room, u32 first, u32 end, u32 *entry,
                            u32 *name) {
    u32 piece = search(room.begins, room.state->pieces, first);
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        piece += k > 0 && room.begins[piece + 1] <= first + k;
        entry[k] = room.shifts[piece] + first + k;
        name[k] = first + k < end ? words_of(p->tables)[entry[k]] : 0;
    }
    UNROLL
    for (int k = 0; k < BATCH; k++) {
        entry[k] += (u32)((i32)name[k] >> NAME_BITS);
        name[k] = first + k < end ? low_bits(name[k], NAME_BITS) : NO_KEY;
    }
}
