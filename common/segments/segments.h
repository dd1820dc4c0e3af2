/* The ways to make Segments, which common/kernels/args.h describes. */
#ifndef SAMESUM_SEGMENTS_H
#define SAMESUM_SEGMENTS_H

#include "common/primitives/locate.h"

/* An entry that is skipped for its source leaves its segment, which moves the others in the tree.
 */
static inline bool has_segments(const Index *index) {
    return index->planned && !skips_sources(index);
}

/* Checks and sorts an index, unless its plan has. Sets *take, which is absent without a source. */
Segments segments_of_index(Call *call, const Index *index, View *take);

/* Sorts `payload`, which becomes the order, by `keys`. Both are from sortable_list, and are used
 * up. Unless `skips`, no key may equal `rows` while the error flag is clear. */
Segments segments_by_sort(Call *call, View keys, View payload, i64 n, i64 rows, bool skips,
                          i64 spread);

/* Checks the inputs of locate_parts, and merges their rows. */
Segments segments_of_parts(Call *call, View parts, i64 count, i64 n, i64 rows, bool skips,
                           int take_bits, View *take);

Segments equal_segments(i64 count, i64 length);

/* For a plan: carves tables that last, and then fills them as often as it is built. `kept_keys`
 * gets the keys in input order. */
Segments carve_segments(Call *call, i64 n, i64 rows);
void fill_segments(Call *call, const Segments *segments, View kept_keys, const Index *index);

static inline i64 most_segments(const Segments *segments) {
    return smaller(segments->n, segments->rows);
}

/* Where a level's long runs begin in their table; the next level's begin where they end. */
i64 first_long_run(const Segments *segments, int level);

/* Writes each segment's size, or its number + 1, at its key in `out`. */
void list_segments(Call *call, const Segments *segments, View out, bool sizes);

/* Gives a row-sparse result their keys, and makes each segment's number its row. */
void move_keys_to(Call *call, Segments *segments, const samesum_sparse *out);

/* The sort and scan of back ends that have none of their own. */
void radix_sort(Call *call, SortBuffers *buffers, i64 n, int bits);
void tiled_scan(Call *call, View data, i64 n);

#endif
