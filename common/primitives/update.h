/* An optimiser's update of the rows that have segments, whose sums are their gradients. */
#ifndef SAMESUM_PRIMITIVES_UPDATE_H
#define SAMESUM_PRIMITIVES_UPDATE_H

#include "common/primitives/store.h"

/* It sets the fault, the level and all from `chunks` on. There is at least one column. */
void update_rows(Call *call, UpdateArgs args);

#endif
