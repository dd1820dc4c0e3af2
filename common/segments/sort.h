/* A stable sort of entries by key. */
#ifndef SAMESUM_SEGMENTS_SORT_H
#define SAMESUM_SEGMENTS_SORT_H

#include "common/runtime/call.h"

static inline Keys checked_keys(View list, i64 rows) {
    return (Keys){list, rows, BOUNDS_SKIP};
}

/* Whether the sort of `n` entries can read an index as it is, and number the entries by itself. */
bool sort_locates(const Call *call, i64 n);

/* Sorts `lists.payload` by `lists.keys`, which are from sortable_list and are used up. No key is
 * above `highest` while the error flag is clear. If sort_locates, the payload may be absent, and so
 * may the keys, for which `index` then stands; its first bad entry is noted. */
SortBuffers sort_by_key(Call *call, SortBuffers lists, Keys index, i64 n, i64 highest);

#endif
