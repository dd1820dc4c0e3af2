/* Scalar addends go through the sort as its payload, in place of their positions. A gather of
 * single words would waste most of each memory access.
 *
 * On an H100 it is 1.6 times as fast as the next path on 64 million entries. */
#include "common/reduce_by_key/paths.h"

/* On a GPU, gathers are quick for as long as the addends stay in its cache. */
#define GPU_LEAST_ENTRIES (1 << 22)
#define CPU_LEAST_ENTRIES 4096
/* Weighted addends from which a second sort beats a plan's two gathers from beyond the caches. */
#define GPU_SORT_AGAIN (1 << 23)
#define CPU_SORT_AGAIN (1 << 20)

Fit fit_payload(const Call *call, const Problem *p) {
    if (p->r.extents.outer * width_of(&p->r) > 1 || size_of(accumulator_of(p->r.values.dtype)) != 4)
        return IMPOSSIBLE;
    if (!has_segments(p->index))
        return preferred_if(p->index->n >=
                            (call->tuning->gpu_shape ? GPU_LEAST_ENTRIES : CPU_LEAST_ENTRIES));
    return preferred_if(p->r.weights.buffer &&
                        p->index->n >= (call->tuning->gpu_shape ? GPU_SORT_AGAIN : CPU_SORT_AGAIN));
}

/* The values themselves, if they are a list of such, and unless the sort uses its payload up. */
static View list_addends(Call *call, const Problem *p, View take, bool is_only_read) {
    const Reduction *r = &p->r;
    int dtype = accumulator_of(r->values.dtype);
    if (is_only_read && r->values.dtype == dtype && r->values.row == size_of(dtype) &&
        !r->weights.buffer)
        return r->values;
    View addends = sortable_list(call, dtype, p->index->n);
    map(call, &(Map){.kind = MAP_PRODUCT,
                     .out = addends,
                     .a = r->values,
                     .b = r->weights,
                     .take = take,
                     .limit = p->index->source_rows,
                     .rows = p->index->n,
                     .extents = r->extents,
                     .store = plain_store(r->values.dtype)});
    return addends;
}

void run_payload(Call *call, Problem *p) {
    const Index *index = p->index;
    Reduction *r = &p->r;
    bool in_place = groups_in_place(call, index);
    Located located = in_place ? (Located){0} : locate(call, index, WANT_KEYS | take_if_any(index));
    View addends = list_addends(call, p, located.take, in_place);
    Segments segments = in_place ? segments_in_place(call, index, addends)
                                 : segments_by_sort(call, located.keys, addends, index->n,
                                                    index->rows, may_skip(index), 1);
    copy_start(call, p);
    r->values = view_of_list(segments.order, addends.dtype);
    r->weights = (View){0};
    segments.order = (List){0};
    reduce_segments(call, r, &segments, NULL, ORDERED);
}
