/* The ways to make Segments, which common/kernels/args/segments.inc describes. */
#ifndef SAMESUM_SEGMENTS_H
#define SAMESUM_SEGMENTS_H

#include "common/primitives/locate.h"

/* An entry that is skipped for its source leaves its segment, which moves the others in the tree.
 */
static inline bool has_segments(const Index *index) {
    return index->planned && !skips_sources(index);
}

/* Checks an index and sorts it, unless it is sorted or planned. Sets *take, which is absent without
 * a source. */
Segments segments_of_index(Call *call, const Index *index, View *take);

/* Whether an index can be checked and sorted where it lies. */
bool groups_in_place(const Call *call, const Index *index);

/* Does that. `payload`, an optional list of words that is only read, becomes the order. */
Segments segments_in_place(Call *call, const Index *index, View payload);

/* Only checks an index, as those do. */
void check_alone(Call *call, const Index *index);

/* WANT_ORDER, unless the sort of `n` entries takes an absent payload for their numbers. */
unsigned order_if_needed(const Call *call, i64 n, i64 rows);

/* Sorts `payload`, which becomes the order, by `keys`. Both are from sortable_list, and are used
 * up. Unless `skips`, no key may equal `rows` while the error flag is clear. */
Segments segments_by_sort(Call *call, View keys, View payload, i64 n, i64 rows, bool skips,
                          i64 spread);

/* Checks the inputs of locate_parts, and merges their rows. */
Segments segments_of_parts(Call *call, View parts, i64 count, i64 n, i64 rows, bool skips,
                           int take_bits, View *take);

/* Of checked keys, none skipped, that have their entries side by side already. Unlike those of
 * other segments, they need not ascend. */
Segments segments_of_groups(Call *call, View keys, i64 n, i64 rows);

Segments equal_segments(i64 count, i64 length);

/* The keys in input order, and a u32 that says whether the build met an error. */
typedef struct {
    View keys;
    List is_broken;
} KeptKeys;

/* For a plan: carves tables that last, and then fills them as often as it is built. */
Segments carve_segments(Call *call, i64 n, i64 rows, bool is_sorted);
void fill_segments(Call *call, const Segments *segments, KeptKeys kept, const Index *index);
void fill_from_offsets(Call *call, const Segments *segments, KeptKeys kept, View offsets,
                       int bounds);

static inline i64 most_segments(const Segments *segments) {
    return smaller(segments->n, segments->rows);
}

/* Where a level's long runs begin in their table; the next level's begin where they end. */
i64 first_long_run(const Segments *segments, int level);

/* On a GPU, orders the first level's long runs roughly by the first of `rows` rows that each takes.
 * `take` goes by position. */
void order_runs(Call *call, const Segments *segments, View take, i64 rows);

/* Writes each segment's size, or its number + 1, at its key in `out`, and 0 at the others. */
void list_segments(Call *call, const Segments *segments, View out, bool sizes);

/* Gives a row-sparse result their keys, and makes each segment's number its row. */
void move_keys_to(Call *call, Segments *segments, const samesum_sparse *out);

#endif
