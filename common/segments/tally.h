/* Segments by counting each key. On a CPU that replaces the check, the sort and the tables' own
 * passes, where the keys are few enough. */
#ifndef SAMESUM_SEGMENTS_TALLY_H
#define SAMESUM_SEGMENTS_TALLY_H

#include "common/primitives/locate.h"

bool suits_tallies(const Call *call, i64 n, i64 rows);

/* Fills the tables of `segments` that a CPU reads. Its order gets the u32 of `payload`, or without
 * one the entries' numbers. `unchecked` is the index of keys that may be bad, or NULL. */
void fill_by_tallies(Call *call, const Segments *segments, Keys keys, View payload,
                     const Index *unchecked);

#endif
