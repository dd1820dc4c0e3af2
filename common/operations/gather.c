/* gather, gather_dot and copy. */
#include "samesum/dense.h"

#include "common/operations/sums.h"
#include "common/primitives/map.h"
#include "common/primitives/reduce_rows.h"

samesum_status samesum_gather(samesum_context *ctx, const samesum_tensor *out,
                              const samesum_index *index, const samesum_tensor *a,
                              const samesum_options *options) {
    Call call;
    Indexed x = {0};
    TRY(begin_linear_call(&call, ctx, "gather"));
    TRY(check_options(&x.options, options, TAKES_AXIS | TAKES_BOUNDS | TAKES_WEIGHTS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "a", a));
    x.table = *a;
    x.entries = *out;
    TRY(check_index(&call, &x, index, (IndexRole){.index = "index", .table = "a"}));
    samesum_tensor entries = entries_shape(&x);
    TRY(check_same_shape("out", out, &entries));
    TRY(check_weights(&call, &x, "weights", x.options.weights, a->dtype));
    bool copies = !x.weights && out->dtype == a->dtype;
    if (!copies)
        TRY(check_sum(&call, &x.options, out, a->dtype));
    split_parts(&x);
    while (next_pass(&call))
        gather_rows(&call, &x, out, copies);
    return call.status;
}

static void gather_dot(Call *call, const Indexed *x, const samesum_tensor *out) {
    Located located = locate_in_place(call, &x->index);
    if (is_empty(&x->table) || is_empty(&x->entries) || is_empty(out)) {
        store_nothing(call, out, &x->options);
        return;
    }
    Arrangement arranged;
    arrange(call, x, IN_ORDER, &arranged);
    View sums = list_view(call, out);
    sums.mid = sums.inner;
    reduce_rows(call, &(RowReduction){.out = sums,
                                      .a = arranged.table,
                                      .b = arranged.entries,
                                      .take = located.keys,
                                      .b_take = located.take,
                                      .limit = x->index.rows,
                                      .rows = x->index.n,
                                      .extents = arranged.extents,
                                      .store = store_for(call, &x->options, x->table.dtype)});
}

samesum_status samesum_gather_dot(samesum_context *ctx, const samesum_tensor *out,
                                  const samesum_index *index, const samesum_tensor *a,
                                  const samesum_tensor *b, const samesum_options *options) {
    Call call;
    Indexed x = {0};
    TRY(begin_call(&call, ctx, "gather_dot"));
    TRY(check_options(&x.options, options,
                      TAKES_AXIS | TAKES_STORE | TAKES_BOUNDS | TAKES_SOURCE |
                          TAKES_SOURCE_BOUNDS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "a", a));
    TRY(check_input(&call, "b", b));
    int data = backward_dtype(b, a);
    TRY(check_data_or_accumulator("b", b, data));
    x.table = *a;
    TRY(check_index(&call, &x, index, (IndexRole){.index = "index", .table = "a"}));
    TRY(check_entries(&x, "b", b));
    TRY(check_per_entry(&x, "out", out));
    TRY(check_sum(&call, &x.options, out, data));
    while (next_pass(&call))
        gather_dot(&call, &x, out);
    return call.status;
}

samesum_status samesum_copy(samesum_context *ctx, const samesum_tensor *out,
                            const samesum_tensor *a) {
    Call call;
    TRY(begin_linear_call(&call, ctx, "copy"));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "a", a));
    TRY(check_same_dtype("out", out, a->dtype));
    samesum_tensor from = *a;
    REQUIRE(broadcast_to(&from, out), SAMESUM_BAD_ARGUMENT,
            "a has shape %s, which does not broadcast to %s", shape_text(a).text,
            shape_text(out).text);
    while (next_pass(&call))
        copy_tensor(&call, out, &from);
    return call.status;
}
