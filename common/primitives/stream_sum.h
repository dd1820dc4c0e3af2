/* The ordered sum on a few CPU threads, with no sort: see kernels/cpu/stream_sum.inc. */
#ifndef SAMESUM_PRIMITIVES_STREAM_SUM_H
#define SAMESUM_PRIMITIVES_STREAM_SUM_H

#include "common/reduce_by_key/reduce_by_key.h"

/* For outputs that fit in a cache, and have several addends for each row. */
bool suits_streaming(const Call *call, const Sum *sum, i64 n, i64 rows);

/* Keys outside 0..rows-1 are skipped. */
void stream_sum(Call *call, const Sum *sum, View keys, i64 n, i64 rows);

#endif
