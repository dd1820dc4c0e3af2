/* Along the last axis of many rows, as a count sketch goes. Each entry would otherwise fetch a
 * whole cache line of each row. */
#ifndef SAMESUM_PRIMITIVES_LAST_AXIS_H
#define SAMESUM_PRIMITIVES_LAST_AXIS_H

#include "common/primitives/locate.h"

#define TABLE_TRAFFIC 4 /* addends for each cell that make a table in local memory pay */

bool is_along_last_axis(const Reduction *r);

/* Whether a GPU can pack each entry's key and sign, and a row of the table fits its local memory.
 */
bool suits_codes(const Call *call, const Reduction *r, const Index *index);
bool row_fits_locally(const Call *call, const Reduction *r, const Index *index);

/* out[i] = alpha * (weights[i] * values[index[i]]), where it suits codes and is written. Of a
 * seeded sketch, out[i] is the sum over the entries of column i. */
void gather_last_axis(Call *call, const Reduction *r, const Index *index);

/* The unordered sum, where it suits codes and a row fits. */
void scatter_last_axis(Call *call, const Reduction *r, const Index *index);

#endif
