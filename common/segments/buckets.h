/* Segments in no order of their keys, in two steps, on a GPU. */
#ifndef SAMESUM_SEGMENTS_BUCKETS_H
#define SAMESUM_SEGMENTS_BUCKETS_H

#include "common/primitives/locate.h"

/* Whether that beats a sort, for `n` entries with keys below `rows`. */
bool suits_buckets(const Call *call, i64 n, i64 rows);

/* Fills all the tables. The order gets `payload`, or else the entries' numbers. The keys are
 * checked ones, or else those of `unchecked`. Unless `skips`, only bad ones lie outside the rows.
 */
void fill_by_buckets(Call *call, const Segments *segments, Keys keys, View payload, bool skips,
                     const Index *unchecked);

#endif
