/* A reduction into scratch, with a row for each destination that has entries, whose results are
 * then applied to the table. Its cost follows the entries, whatever the table's size and layout. */
#ifndef SAMESUM_OPERATIONS_COMPACT_H
#define SAMESUM_OPERATIONS_COMPACT_H

#include "common/operations/sums.h"

typedef struct {
    Segments segments; /* with no keys, so that each one's number is its row */
    View keys, take;
    i64 stored; /* rows */
} Compact;

/* Checks and groups the index. */
Compact group_entries(Call *call, const Indexed *x);

/* `x` with a row-major table in scratch, of `stored` rows and `words` for each element. */
Indexed with_stored_rows(Call *call, const Indexed *x, i64 stored, int dtype, int words);

/* All but the results, for a kernel of map/apply.inc. */
ApplyArgs apply_args(Call *call, const Indexed *x, const Compact *compact);
void apply(Call *call, KernelId kernel, int dtype, const ApplyArgs *args);

/* Adds the sums to the table or, if `x` averages, makes means of the two. */
void apply_sums(Call *call, const Indexed *x, const Compact *compact, bool has_values);

#endif
