#include "samesum/sparse.h"

#include "common/operations/plan.h"
#include "common/operations/sums.h"

static void coalesce(Call *call, const samesum_sparse *out, const Indexed *x) {
    View take;
    Segments segments = segments_of_index(call, &x->index, &take);
    move_keys_to(call, &segments, out);
    if (most_segments(&segments) == 0 || is_empty(&x->table) || is_empty(&x->entries))
        return;
    Arrangement arranged;
    arrange(call, x, INTO_TABLE, &arranged);
    Reduction sum = reduction_of(call, x, &arranged);
    sum.take = take;
    reduce_segments(call, &sum, &segments, NULL, rule_for(&x->options, sum.values.dtype));
    finish_arrangement(call, &arranged);
}

samesum_status samesum_coalesce(samesum_context *ctx, const samesum_sparse *out,
                                const samesum_index *index, const samesum_tensor *values,
                                const samesum_options *options) {
    Call call;
    Indexed x = {0};
    TRY(begin_linear_call(&call, ctx, "coalesce"));
    TRY(check_options(&x.options, options,
                      TAKES_BOUNDS | TAKES_ALPHA | TAKES_SOURCE | TAKES_SOURCE_BOUNDS |
                          TAKES_WEIGHTS | TAKES_SORTED | TAKES_EXACT));
    TRY(check_sparse_output(&call, out));
    TRY(check_input(&call, "values", values));
    /* The index addresses the logical rows, and the sums go to the stored ones. */
    x.table = logical_shape(&(samesum_array){.sparse = out});
    /* A plan's keys are the row-major numbers of its destinations. */
    samesum_plan flat;
    samesum_index flattened = {.plan = &flat};
    if (index && index->plan && !index->tensor) {
        flat = *index->plan;
        flat.shape = samesum_view(NULL, SAMESUM_U8, 1, &flat.segments.rows);
        index = &flattened;
    }
    TRY(check_index(&call, &x, index,
                    (IndexRole){.index = "index", .table = "out", .has_one_axis = true}));
    TRY(check_entries(&x, "values", values));
    TRY(check_weights(&call, &x, "weights", x.options.weights, values->dtype));
    TRY(check_sum(&call, &x.options, &out->values, values->dtype));
    x.table = out->values;
    split_parts(&x);
    while (next_pass(&call))
        coalesce(&call, out, &x);
    return call.status;
}
