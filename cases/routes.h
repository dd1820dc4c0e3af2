/* Cases whose sizes are chosen, where drawn ones would seldom or never reach a kernel. */
#ifndef CASES_ROUTES_H
#define CASES_ROUTES_H

#include "case.h"

typedef struct {
    case_operation operation;
    bool is_unordered; /* otherwise it is ordered */
    case_sizes sizes;
    int64_t nnz;            /* of a seeded sketch, whose entries the length counts */
    const char *transposed; /* the name of an operand; all others are row-major and aligned */
} case_route;

/* False for an operation that draws its own sizes. */
bool find_route(case_operation operation, int scale, case_route *route);

#endif
