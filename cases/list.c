#include "list.h"

#include "random.h"

/* List N starts where list N-1 ends. */
static const int ends[NEWEST_CASE_LIST + 1] = {0,
                                               CASE_COMPARE + 1,
                                               CASE_INDEX_ADD_SORTED + 1,
                                               CASE_EXACT_SKETCH_TRANSPOSE + 1,
                                               CASE_COMPLEX_SKETCH_TRANSPOSE + 1,
                                               CASE_COMPLEX_SKETCH_APPLY_MATRIX + 1,
                                               CASE_ASSIGN + 1};

case_list standard_case_list(int version, int only) {
    case_list list = {version, ends[version - 1], ends[version], .scales = CASE_SCALES,
                      .dtype = only};
    for (int operation = list.first_operation; operation < list.end_operation; operation++)
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++)
            if (case_takes(operation, dtype) && (only == EVERY_DTYPE || dtype == only))
                list.kinds[list.kind_count++] = (case_kind){operation, dtype};
    list.count = (int64_t)list.kind_count * CASE_SCALES;
    return list;
}

uint64_t case_list_seed(const case_list *list, int64_t i) {
    int64_t kind = i % list->kind_count;
    /* Kinds start at different scales, so that even a short list has them all. */
    int scale = (int)((i / list->kind_count + 7 * kind) % list->scales);
    return case_seed(list->kinds[kind].operation, list->kinds[kind].dtype, scale,
                     hash_pair(list->seed, (uint64_t)i));
}
