#ifndef SAMESUM_OPERATIONS_PLAN_H
#define SAMESUM_OPERATIONS_PLAN_H

#include "common/segments/segments.h"
#include "samesum/plan.h"

typedef enum { OF_INDEX, OF_SORTED_INDEX, OF_OFFSETS } PlanKind;

struct samesum_plan {
    samesum_context *owner; /* retained */
    void *memory;
    void *stream;         /* that the memory was allocated on */
    samesum_tensor shape; /* the destinations' extents alone */
    int bounds;
    PlanKind kind;
    View keys; /* in input order, for the operations that need no segments */
    Segments segments;
    List is_broken; /* a u32 */
    u64 built_at;   /* faults_taken() before its last build outside a graph */
};

/* The call's device can reach the plan's memory, and will refuse a plan that is broken. */
samesum_status check_plan(Call *call, const samesum_plan *plan);

/* The plan's keys, as an index that needs no checks. */
Index index_of(const samesum_plan *plan);

#endif
