/* The two directions of an indexed sum, which several public functions share. */
#ifndef SAMESUM_OPERATIONS_SUMS_H
#define SAMESUM_OPERATIONS_SUMS_H

#include "common/operations/arrange.h"
#include "common/reduce_by_key/reduce_by_key.h"

/* table[index[i]] gets weights[i] * entries[source[i]], after a copy of `from` if there is one. */
void sum_into_table(Call *call, const Indexed *x, const samesum_tensor *from);

/* entries[source[i]] gets weights[i] * table[index[i]]. `out` is the entries before broadcasting.
 */
void sum_into_entries(Call *call, const Indexed *x, const samesum_tensor *out);

/* out[i] = weights[i] * table[index[i]], or a copy of those bits. `out` is the entries. */
void gather_rows(Call *call, const Indexed *x, const samesum_tensor *out, bool copies);

bool has_no_addends(const Indexed *x);

/* The operands of a sum into the table. */
Reduction reduction_of(Call *call, const Indexed *x, const Arrangement *arranged);

/* What a sum with no addends leaves. */
void store_nothing(Call *call, const samesum_tensor *out, const samesum_options *options);

#endif
