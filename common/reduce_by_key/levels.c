/* The sizes of a level of runs, for any operator. */
#include "common/reduce_by_key/paths.h"

#define LATER_WAVES 3  /* for the levels above the first, which mostly find little to do */
#define LATER_TURNS 16 /* of a thread there, if rows have several columns */

Level level_of(const Segments *s, int number, List lookup) {
    Level level = {.lookup = lookup, .number = number};
    int bits = RUN_BITS * (number + 1);
    if (s->are_equal) {
        level.runs_each = divider(bits < 63 && s->length > 1 ? ((s->length - 1) >> bits) + 1 : 1);
        level.most_runs = divider(s->rows * level.runs_each.by);
    } else {
        i64 whole = number > 0 ? 0 : lookup.buffer ? s->rows : most_segments(s);
        level.first_long_run = first_long_run(s, number);
        level.most_runs = divider(first_long_run(s, number + 1) - level.first_long_run + whole);
    }
    return level;
}

i64 count_slots(const Segments *s, int number) {
    i64 before = s->n * s->spread >> RUN_BITS * (number + 1); /* see first_slot */
    return before + smaller(most_segments(s), before) + 1;
}

i64 addends_of_run(const Segments *s, const Level *level) {
    if (s->are_equal)
        return smaller(s->length, RUN);
    return (s->n * s->spread >> RUN_BITS * level->number) / larger(level->most_runs.by, 1) + 1;
}

i64 groups_for_level(const Call *call, const Segments *s, const Level *level, Items items,
                     i64 mid) {
    i64 groups = groups_for(call, items.outer * level->most_runs.by * mid * items.columns,
                            items.elements * addends_of_run(s, level));
    if (!call->tuning->gpu_shape || level->number == 0 || s->are_equal)
        return groups;
    return smaller(groups, larger((i64)call->tuning->units * LATER_WAVES,
                                  groups / (items.columns > 1 ? LATER_TURNS : 2)));
}
