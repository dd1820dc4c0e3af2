/* Whether tensors share bytes. */
#ifndef SAMESUM_COMMON_OVERLAP_H
#define SAMESUM_COMMON_OVERLAP_H

#include "common/tensor.h"

/* What SAMESUM_FILL_OUTPUTS puts in an output: NaN or 0, -1, or nothing. */
typedef enum { BLANK_VALUES, BLANK_POSITIONS, BLANK_NEVER } Blank;

/* A checked argument, and the bytes from its lowest element to the end of its highest. */
typedef struct {
    const char *name;
    const samesum_tensor *tensor;
    const void *allocation;
    u64 low, high; /* equal if it is empty */
    bool read_only, write_only;
    Blank blank;
} Operand;

/* Exact for views that interleave, such as two sets of columns of one table. Layouts too tangled
 * to decide quickly count as overlapping. */
bool overlap(const Operand *x, const Operand *y);
bool overlaps_itself(const samesum_tensor *t);

/* The same elements at the same places. */
bool coincide(const Operand *x, const Operand *y);

#endif
