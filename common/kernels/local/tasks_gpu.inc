/* What a work-group does next. Most have one class of keys, one round and nothing more, so how far
 * one has come is kept in local memory, and takes no registers from the operators.
 *
 * Each task has the same barriers whatever it finds, and returns the next one. PoCL cannot compile
 * barriers under one condition after another. */

enum {
    TASK_NONE,
    TASK_CLASS,   /* give a class of keys their slots */
    TASK_FILL,    /* the operator's: write the rows that have no entries */
    TASK_ROUND,   /* group a round; the operator then reduces its runs */
    TASK_LEVEL,   /* the operator's: reduce one level of partial results */
    TASK_SIZES,   /* ready a part that is too large for one round */
    TASK_COLLECT, /* keep some more of a round's entries */
    TASK_ADVANCE, /* find the next round, stage or class */
    TASK_SLICES,  /* perhaps take over a hot key's slices */
    TASK_KIND = 15,
    /* With a level: whether it is of those slices, and above that log2 of how far apart the partial
     * results are. */
    OF_SLICES = 16,
    APART_SHIFT = 5
};

/* Keeps a compiler from working out ahead all that follows from a thread's number. The loop that it
 * would lift that out of has few turns, and the registers are needed within them. */
INLINE Thread afresh(Thread self) {
    u32 zero = *(volatile LOCAL u32 *)&AFTER_SCAN(GroupState, self)->zero;
    self.local_id += (int)zero, self.shared += zero;
    return self;
}

INLINE u32 open_part(const LocalArgs *a, Thread self) {
    const Partition *p = &a->p;
    Room room = room_in(a, self);
    u32 stops = 0;
    clear_slots(a, self, room);
    follow_earlier_kernels();
    if (!p->tiles)
        admit_later_kernels();
    Role role = role_of(p, number_of_part(a, self));
    GroupPart part = {role.first, role.slices ? 0 : role.number, p->n, 0, p->n};
    if (self.local_id == 0) {
        stops = peek_u32(&AT(Fault, a->fault.at)->kind) ? FAILED_BEFORE : 0;
        stops |= a->is_broken.buffer && *words_of(a->is_broken) ? HAS_BROKEN_PLAN : 0;
        room.state->first_bad = NONE_BAD, room.state->before = room.state->zero = 0;
    }
    if (UNLESS_NEEDLESS(p->tiles)) {
        u32 entries = find_pieces(p, self, room, role.digit);
        part.entries = part.end = p->tiles ? entries : p->n;
    }
    if (role.slices) {
        u32 bits = a->run_bits + bits_of_slice(a, part.entries, role.slices);
        part.begin = min(role.number << bits, part.entries);
        part.end = min(part.begin + (1u << bits), part.entries);
    }
    if (self.local_id == 0) {
        Class all = {0, 0};
        room.state->stops = stops, room.state->part = part, room.state->keys = all;
    }
    group_barrier();
    return a->steps == STEP_SLICES ? TASK_SLICES : TASK_CLASS;
}

INLINE u32 first_round(const LocalArgs *a, Room room) {
    return !(a->steps & STEP_RUNS)               ? TASK_NONE
           : fits_one_round(a, room.state->part) ? TASK_ROUND
                                                 : TASK_SIZES;
}

INLINE u32 begin_class(const LocalArgs *a, Thread self) {
    Room room = room_in(a, self);
    GroupPart part = room.state->part;
    LocalStage whole = {0, count_slots(a), part.end - part.begin, 0, 0, 0};
    if (a->steps & STEP_RUNS)
        take_slots(a, self, room, part, room.state->keys);
    if (self.local_id == 0)
        room.state->stage = whole;
    group_barrier();
    if (self.id == 0)
        raise_own_fault(a, room);
    if (UNLESS_NEEDLESS(false))
        group_barrier(); /* PoCL would take that branch for every thread */
    return must_stop(room)        ? TASK_NONE
           : room.state->is_full  ? TASK_ADVANCE
           : a->steps & STEP_FILL ? TASK_FILL
                                  : first_round(a, room);
}

/* What follows a round, and its levels if it has any. */
INLINE u32 after_stage(const LocalArgs *a, Room room) {
    GroupPart part = room.state->part;
    return is_partial(part) || !fits_one_round(a, part) || room.state->keys.bits ? TASK_ADVANCE
                                                                                 : TASK_NONE;
}

INLINE u32 after_round(const LocalArgs *a, Room room) {
    LocalStage stage = room.state->stage;
    return room.state->long_segments && stage.done + a->capacity >= stage.entries
               ? TASK_LEVEL
               : after_stage(a, room);
}

INLINE u32 advance(const LocalArgs *a, Thread self) {
    Room room = room_in(a, self);
    GroupPart part = room.state->part;
    LocalStage stage = room.state->stage;
    Class c = room.state->keys;
    bool is_full = room.state->is_full, has_stage = !is_full && next_stage(a, room, part, &stage);
    c.number = is_full ? 2 * c.number : c.number + 1, c.bits += is_full;
    group_barrier_global();
    if (has_stage)
        clear_counters(sorter_of(a, self, room), self);
    else
        clear_slots(a, self, room);
    if (self.local_id == 0 && has_stage)
        room.state->stage = stage;
    else if (self.local_id == 0)
        room.state->keys = c;
    group_barrier();
    return has_stage                 ? TASK_COLLECT
           : c.number >> c.bits == 0 ? TASK_CLASS
           : a->steps & STEP_SLICES  ? TASK_SLICES
                                     : TASK_NONE;
}

/* Each slice of a hot key leaves one partial result. One work-group then takes them over, as its
 * one long segment: the last to finish or, where a device cannot order its writes for other
 * work-groups, the first slice's in a later launch. None waits for another. */
INLINE u32 take_over_slices(const LocalArgs *a, Thread self) {
    Room room = room_in(a, self);
    LOCAL GroupState *state = room.state;
    GroupPart part = state->part;
    Role slice = role_of(&a->p, number_of_part(a, self));
    bool has_result = is_partial(part) && part.begin < part.end && !must_stop(room);
    u32 bits = has_result ? bits_of_slice(a, part.entries, slice.slices) : 0;
    if (self.local_id == 0) {
        LOCAL LongSegment *whole = room.long_segments; /* by member, or rusticl crashes */
        whole->first = first_partial(a, state->before), whole->entries = part.entries;
        whole->key = key_of_mixed(&a->p, slice.first);
        state->long_segments = 1, state->most_entries = part.entries;
        state->is_last = has_result && part.begin == 0;
#ifdef fence_for_groups
        u32 counter = slice.digit * a->p.chunks + chunk_of_part(a, self);
        fence_for_groups();
        if (has_result && a->steps & STEP_RUNS)
            state->is_last = atomic_add_u32(TABLE(u32, &a->p, arrivals) + counter, 1) ==
                             (part.entries - 1) >> a->run_bits >> bits;
        fence_for_groups();
#endif
    }
    group_barrier();
    return state->is_last ? TASK_LEVEL | OF_SLICES | bits << APART_SHIFT : TASK_NONE;
}

/* Those that need no operator. */
INLINE u32 do_own_task(const LocalArgs *a, Thread self, u32 task) {
    switch (task) {
    case TASK_CLASS:
        return begin_class(a, self);
    case TASK_SIZES:
        scan_sizes(a, self);
        return TASK_ADVANCE;
    case TASK_COLLECT:
        return collect_more(a, self) ? TASK_ROUND : TASK_COLLECT;
    case TASK_ADVANCE:
        return advance(a, self);
    default:
        return take_over_slices(a, self);
    }
}

/* Where barriers cost little, one between the tasks keeps them apart for the compiler. */
#ifdef WARP
#define FOR_TASKS(task) for (u32 task = open_part(a, self); task != TASK_NONE;)
#else
#define FOR_TASKS(task) for (u32 task = open_part(a, self); group_barrier(), task != TASK_NONE;)
#endif
