#include "list.h"

#include "random.h"

/* List N starts where list N-1 ends. */
static const int ends[NEWEST_CASE_LIST + 1] = {0,
                                               CASE_COMPARE + 1,
                                               CASE_INDEX_ADD_SORTED + 1,
                                               CASE_EXACT_SKETCH_TRANSPOSE + 1,
                                               CASE_COMPLEX_SKETCH_TRANSPOSE + 1,
                                               CASE_LARGE_SIZES + 1,
                                               CASE_ASSIGN + 1,
                                               CASE_EXACT_SQUARE_SUM_N + 1};

/* docs/check.md has them too. */
static const uint64_t published[NEWEST_CASE_LIST + 1] = {
    [1] = 0x0dc870f1a3b7ba55, [2] = 0x0b1f9d882550eb4f, [3] = 0xcfc407c7caaedf45,
    [4] = 0xb20c8cd1ff50f0b3, [5] = 0x132d7f7e34bab7d8, [6] = 0x9f22c7f9af96426c,
    [7] = 0xc4745925bccd125d,
};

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

/* Kinds start at different scales, so that even a short list has them all. */
int case_list_scale(const case_list *list, int64_t i) {
    return (int)((i / list->kind_count + 7 * (i % list->kind_count)) % list->scales);
}

uint64_t case_list_seed(const case_list *list, int64_t i) {
    int64_t kind = i % list->kind_count;
    return case_seed(list->kinds[kind].operation, list->kinds[kind].dtype, case_list_scale(list, i),
                     hash_pair(list->seed, (uint64_t)i));
}

uint64_t published_digest(const case_list *list) {
    bool is_standard = list->seed == 0 && list->scales == CASE_SCALES &&
                       list->dtype == EVERY_DTYPE &&
                       list->count == (int64_t)list->kind_count * CASE_SCALES;
    return is_standard ? published[list->version] : 0;
}
