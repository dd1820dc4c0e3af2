/* A stable sort of entries by key. */
#ifndef SAMESUM_SEGMENTS_SORT_H
#define SAMESUM_SEGMENTS_SORT_H

#include "common/runtime/call.h"

/* Keys with a 32-bit payload each, and as much room again. A sort leaves its result in the first
 * two, swapping them with the spares if it needs to. */
typedef struct {
    View keys, payload;
    View spare_keys, spare_payload;
} SortBuffers;

/* Sorts `lists.payload` by `lists.keys`, which are from sortable_list and are used up. No key is
 * above `highest` while the error flag is clear. In GPU shape the payload may be absent, and so
 * may the keys, for which `index` then stands; its first bad entry is noted. An optional
 * `payload` then stands for that list, and is only read. */
SortBuffers sort_by_key(Call *call, SortBuffers lists, Keys index, View payload, i64 n,
                        i64 highest);

#endif
