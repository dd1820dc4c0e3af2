/* A table, its entries and their weights on the kernels' four axes. Output elements do not depend
 * on each other, so the axes that are not indexed may be reordered and merged. The rare layout
 * that still has too many is packed. */
#ifndef SAMESUM_OPERATIONS_ARRANGE_H
#define SAMESUM_OPERATIONS_ARRANGE_H

#include "common/layout.h"
#include "common/operations/indexed.h"

typedef enum {
    INTO_TABLE,
    INTO_COPY,    /* of the table, packed whatever its layout */
    INTO_ENTRIES, /* the axes that the entries are broadcast along become the spread */
    IN_ORDER      /* neither is an output, and (outer, inner) is row-major */
} Purpose;

typedef struct {
    View table, entries, weights; /* heads are the mid axis */
    Extents extents;
    Spread spread;
    bool packs_output;
    samesum_tensor output, packed_output;
} Arrangement;

/* Neither the table nor the entries may be empty. */
void arrange(Call *call, const Indexed *x, Purpose purpose, Arrangement *arranged);

/* Whether that would pack the table, because its indexed axes do not merge into one. */
bool has_scattered_rows(const Indexed *x);

/* Copies a packed output back. */
void finish_arrangement(Call *call, const Arrangement *arranged);

#endif
