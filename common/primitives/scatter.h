/* Sums that read their keys in input order, with no sort. GPU shape only. */
#ifndef SAMESUM_PRIMITIVES_SCATTER_H
#define SAMESUM_PRIMITIVES_SCATTER_H

#include "common/reduce_by_key/reduce_by_key.h"

/* Whether atomics can serve an unordered sum of `data` into `out`, and are faster than sorting. */
bool suits_atomics(const Call *call, const Sum *sum, i64 n);

/* The unordered sum, by keys that need no check or by an index that may. */
void scatter(Call *call, const Sum *sum, View keys, i64 n, i64 rows);
void check_and_scatter(Call *call, Sum *sum, const Index *index);

/* Whether one launch can check the index and make the ordered sum. */
bool suits_one_launch(const Call *call, const Sum *sum, const Index *index);
void sum_in_one_launch(Call *call, const Sum *sum, const Index *index);

#endif
