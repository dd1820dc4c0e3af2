/* Sums and gathers along the last axis of many rows, as a count sketch makes them. Neighbouring
 * entries would otherwise each fetch a whole line of memory. Only the slabs serve CPU shape too. */
#ifndef SAMESUM_PRIMITIVES_LINES_H
#define SAMESUM_PRIMITIVES_LINES_H

#include "common/reduce_by_key/reduce_by_key.h"

/* out[i] = alpha * (weights[i] * values[keys[i]]), or +0 for a key outside 0..rows-1. */
bool suits_gathering_lines(const Call *call, const Sum *sum, i64 n, i64 rows);
void gather_last_axis(Call *call, const Sum *sum, View keys, i64 n, i64 rows);

/* The unordered sum, where it suits atomics. */
bool suits_scattering_lines(const Call *call, const Sum *sum, i64 n, i64 rows);
void scatter_last_axis(Call *call, const Sum *sum, View keys, i64 n, i64 rows);

/* The ordered sum, by transposing a slab of outer rows at a time, which makes it a sum of wide
 * rows. The values have `length` elements along the indexed axis. */
bool suits_slabs(const Call *call, const Sum *sum, const Segments *groups, i64 length);
void sum_in_slabs(Call *call, const Sum *sum, const Segments *groups, i64 length);

#endif
