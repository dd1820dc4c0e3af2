/* Entries grouped by key, in input order within each group, with tables of their runs. */
#ifndef SAMESUM_PRIMITIVES_GROUP_H
#define SAMESUM_PRIMITIVES_GROUP_H

#include "common/primitives/locate.h"

/* All the views lie in one allocation. GroupArgs says what they hold. */
typedef struct {
    i64 n, rows;
    i64 spread; /* addends for each entry */
    int levels;
    i64 table[MAX_LEVELS + 1]; /* where each level's long runs begin, and where the last end */
    View order;                /* the payload, sorted */
    View heads, earlier, keys, starts, tally, runs;
} Segments;

/* Levels of runs that `addends` addends of one element need. */
int levels_for(i64 addends);

/* The sizes alone. */
Segments size_groups(i64 n, i64 rows, i64 spread);

static inline i64 most_segments(const Segments *groups) {
    return smaller(groups->n, groups->rows);
}

/* Carves the tables that do not take the place of the sort's buffers. */
void carve_tables(Call *call, Segments *groups);

/* Sorts `payload` by `keys`, both from sortable_list, and uses them up. Unless `skips`, no key may
 * equal `rows` while the error flag is clear. */
Segments group_by_key(Call *call, View keys, View payload, i64 n, i64 rows, bool skips, i64 spread);

/* The same for what locate_parts found. */
Segments group_parts(Call *call, View parts, i64 count, Located located, i64 n, i64 rows,
                     bool skips);

/* The same into a plan's lasting tables, with a copy of the keys in `kept_keys`. */
void group_into(Call *call, const Segments *groups, View kept_keys, Located located);

/* Writes each group's size, or its number + 1, at its key in `out`. */
void list_groups(Call *call, const Segments *groups, View out, bool sizes);

/* The sort and scan of back ends that have none of their own. */
void radix_sort(Call *call, SortBuffers *buffers, i64 n, int bits);
void tiled_scan(Call *call, View data, i64 n);

#endif
