/* Lists of cases. A list deals its cases out in turn to the pairs of operation and dtype, and each
 * pair goes through the scales.
 *
 * People keep the digests of a list, so what it generates never changes. A new operation goes at
 * the end of case_operation, and into a new list. */
#ifndef CASES_LIST_H
#define CASES_LIST_H

#include "case.h"

enum { NEWEST_CASE_LIST = 7, EVERY_DTYPE = -1, MAX_CASE_KINDS = CASE_OPERATIONS * DTYPE_COUNT };

typedef struct {
    case_operation operation;
    samesum_dtype dtype;
} case_kind;

typedef struct {
    int version;
    int first_operation; /* no two lists share an operation */
    int end_operation;
    int kind_count;
    case_kind kinds[MAX_CASE_KINDS]; /* by operation, then by dtype */
    uint64_t seed;
    int64_t count;
    int scales; /* its cases have scales below this */
    int dtype;  /* of all its kinds, or EVERY_DTYPE */
} case_list;

/* Each kind once at each scale. `only` is a dtype, or EVERY_DTYPE. */
case_list standard_case_list(int version, int only);

/* Case i is of kind i % kind_count. */
uint64_t case_list_seed(const case_list *list, int64_t i);
int case_list_scale(const case_list *list, int64_t i);

/* What a right device gives; 0 unless the list is a standard one of every dtype. */
uint64_t published_digest(const case_list *list);

#endif
