/* What the generators of indexed operations share. */
#ifndef CASES_GENERATE_H
#define CASES_GENERATE_H

#include "draw.h"

typedef struct {
    tuple table;
    tuple entries;
} indexed_shapes;

/* generate_dense.c */

/* The axis, and an index of the case's `index_form` as index_add takes it. */
indexed_shapes draw_table_and_index(generator *g);

/* index_add's output, with alpha, accumulation and `a`. */
void draw_table_to_add_to(generator *g, tuple table);

/* generate_sparse.c */

/* With no outer axes to spend it on, their share of the elements goes to the rows. */
void fold_outer(generator *g);

/* (length, inner...) */
tuple draw_rows_shape(generator *g);

/* generate_along_axis.c */

/* The axis, and an index for each element with at least `least_rank` axes. */
indexed_shapes draw_table_and_lines(generator *g, int least_rank);

/* `values`, a shape that broadcasts to the entries, widened if the index leaves it to tell N. */
tuple telling_length(const generator *g, tuple values);

#endif
