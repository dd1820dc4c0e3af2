/* Reading segments, as runs.
 *
 * A segment of up to RUN addends is one run, which goes straight to the output. A longer one writes
 * a partial sum for each run, and the next level's launch takes those as its addends. */

typedef struct {
    i64 first;   /* the position of its first addend, or at a higher level the slot */
    int count;   /* 0 for a row of the output that has no addends */
    bool last;   /* its sum goes to the output */
    i64 target;  /* the row of the output, or the slot of its partial sum */
    i64 start;   /* the segment's first position */
    i64 entries; /* the segment's positions */
} Run;

INLINE u32 count_segments(const Segments *s) {
    return words_of(s->counts)[0];
}

INLINE u32 segment_at(const Segments *s, u32 position) {
    u32 word = position / START_WORD, up_to = (2u << position % START_WORD) - 1;
    return words_of(s->numbers)[word] + count_bits(words_of(s->start_bits)[word] & up_to) - 1;
}

/* Where a long segment's sums of 2^bits addends begin. It covers a multiple of 2^bits, so both
 * terms grow from one to the next, which leaves each room for a last, shorter run. */
INLINE i64 first_slot(i64 segment, i64 first_addend, int bits) {
    i64 before = first_addend >> bits;
    return before + least(segment, before);
}

INLINE i64 count_long_runs(const Segments *s, const Level *level) {
    return s->are_equal ? 0 : words_of(s->counts)[1 + level->number];
}

/* A level's long runs come first, as they take longest. At level 0 the segments follow, or with a
 * lookup all the rows. */
INLINE i64 count_runs(const Segments *s, const Level *level) {
    if (s->are_equal)
        return level->most_runs.by;
    if (level->number > 0)
        return count_long_runs(s, level);
    return count_long_runs(s, level) + (level->lookup.buffer ? s->rows : count_segments(s));
}

/* False if there is nothing to do at that place among the level's runs. */
INLINE bool find_run(const Segments *s, const Level *level, i64 place, Run *run) {
    i64 segment = place, number = 0;
    bool is_long = place < count_long_runs(s, level);
    if (s->are_equal) {
        number = split_rare(&segment, level->runs_each);
        run->start = segment * s->length;
        run->entries = s->stored_length.buffer ? *AT(i64, s->stored_length.at) : s->length;
    } else {
        segment = place - count_long_runs(s, level);
        if (is_long) {
            LongRun found = AT(LongRun, s->long_runs.at)[level->first_long_run + place];
            segment = found.segment, number = found.number;
        } else if (level->lookup.buffer) {
            run->target = segment;
            /* Widened first: rusticl takes a widened -1 for no less than 0. */
            segment = (i64)words_of(level->lookup)[segment] - 1;
            if (segment < 0) {
                run->first = run->start = run->entries = run->count = 0;
                return run->last = true;
            }
        }
        const GLOBAL u32 *offsets = words_of(s->offsets);
        run->start = offsets[segment];
        run->entries = offsets[segment + 1] - offsets[segment];
    }
    i64 row = entry_or_self(s->keys, segment);
    i64 first_addend = run->start * s->spread;
    int bits = level->number * RUN_BITS;
    i64 length = ceil_shift(run->entries * s->spread, bits);
    run->last = length <= RUN;
    run->count = (int)least(length - number * RUN, RUN);
    run->first = number * RUN + (bits ? first_slot(segment, first_addend, bits) : first_addend);
    run->target = run->last ? row : first_slot(segment, first_addend, bits + RUN_BITS) + number;
    if (!s->are_equal)
        return is_long || run->last;
    /* A stored length can end a segment at a lower level than the host planned. */
    return (number == 0 || number * RUN < length) && (level->number == 0 || length > 1);
}
