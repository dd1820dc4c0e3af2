/* An index for each element. It has a line along the axis for each place on the other axes that it
 * is not broadcast along. Those axes and the indexed one count as the indexed axes of one long
 * index, and the rest make up its rows. */
#ifndef SAMESUM_OPERATIONS_LINES_H
#define SAMESUM_OPERATIONS_LINES_H

#include "common/operations/indexed.h"

/* With `options` and `table` set, checks the axis, the index, the source and `entries`. An index of
 * one line is left as a vector. For any other, `x` is reordered as by `in_line_order`. */
samesum_status check_lines(Call *call, Indexed *x, const samesum_tensor *index,
                           const char *table_name, const char *entries_name,
                           const samesum_tensor *entries);

/* A tensor of the table's rank, with the axes that the index varies along side by side. */
samesum_tensor in_line_order(const Indexed *x, const samesum_tensor *t);

#endif
