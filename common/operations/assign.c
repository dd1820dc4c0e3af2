#include "samesum/dense.h"

#include "common/operations/arrange.h"
#include "common/primitives/map.h"
#include "common/segments/segments.h"

/* Each segment's last entry is copied to its key. */
static void assign_rows(Call *call, const Indexed *x, const samesum_tensor *start) {
    bool has_entries = !is_empty(&x->table) && !is_empty(&x->entries);
    View take;
    ListingArgs last = {.fault = call->ctx->fault};
    if (has_entries)
        last.segments = segments_in_any_order(call, &x->index, &take);
    else
        check_alone(call, &x->index);
    if (start)
        copy_tensor(call, &x->table, start);
    if (!has_entries)
        return;
    i64 rows = most_segments(&last.segments);
    last.out = scratch_list(call, SAMESUM_I32, rows);
    LAUNCH(call, KERNEL_list_last_entries, UNTYPED, last, groups_for(call, rows, 4));
    Arrangement arranged;
    arrange(call, x, INTO_TABLE, &arranged);
    map(call, &(Map){.kind = MAP_COPY,
                     .out = arranged.table,
                     .a = arranged.entries,
                     .put = last.segments.keys,
                     .take = last.out,
                     .count = view_of_list(last.segments.counts, SAMESUM_I32),
                     .limit = x->index.n,
                     .rows = rows,
                     .extents = arranged.extents});
    finish_arrangement(call, &arranged);
}

samesum_status samesum_assign(samesum_context *ctx, const samesum_tensor *out,
                              const samesum_index *index, const samesum_tensor *values,
                              const samesum_options *options) {
    Call call;
    Indexed x = {0};
    bool in_place;
    TRY(begin_linear_call(&call, ctx, "assign"));
    TRY(check_options(&x.options, options, TAKES_AXIS | TAKES_BOUNDS | TAKES_A | ACCUMULATES));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "values", values));
    TRY(check_same_dtype("values", values, out->dtype));
    x.table = *out;
    TRY(check_start(&call, &x, &in_place));
    TRY(check_index(&call, &x, index, (IndexRole){.index = "index", .table = "out"}));
    TRY(check_entries(&x, "values", values));
    split_parts(&x);
    while (next_pass(&call))
        assign_rows(&call, &x, in_place ? NULL : x.options.a);
    return call.status;
}
