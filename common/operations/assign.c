#include "samesum/dense.h"

#include "common/operations/arrange.h"
#include "common/primitives/map.h"
#include "common/segments/segments.h"

/* Indexed axes that do not merge, as in cache[batch, :, position], would have the whole table
 * packed. This gives it one axis of fine steps in their place, and a walk from keys to those. It
 * leaves a table that might have to be packed for its other axes. */
static bool step_finely(Indexed *x, Walk *walk) {
    const samesum_tensor *table[OPERANDS] = {&x->table};
    unsigned mask = axes_below(x->indexed_axes) << x->options.axis;
    if (!has_scattered_rows(x) || axes_of(table, ~mask).count > 2)
        return false;
    Axes indexed = axes_of(table, mask);
    u64 strides = 0;
    for (int i = 0; i < indexed.count; i++)
        strides |= (u64)indexed.axis[i].stride[0];
    i64 step = (i64)(strides & -strides), keys;
    for (int i = 0; i < indexed.count; i++)
        indexed.axis[i].stride[0] /= step;
    *walk = walk_of(&indexed, 1, 1, &keys);
    x->table = replace_axes(x->table, x->options.axis, x->indexed_axes, keys,
                            step / size_of(x->table.dtype));
    x->indexed_axes = 1;
    return true;
}

/* Each segment's last entry is copied to its key. */
static void copy_last_entries(Call *call, Indexed x, const Segments *s) {
    i64 rows = most_segments(s);
    LastEntryArgs last = {call->ctx->fault, s->keys,
                          s->counts,        s->offsets,
                          s->order,         .entries = scratch_list(call, SAMESUM_I32, rows)};
    if (step_finely(&x, &last.walk))
        last.places = scratch_list(call, SAMESUM_I64, rows);
    LAUNCH(call, KERNEL_list_last_entries, UNTYPED, last, groups_for(call, rows, 4));
    Arrangement arranged;
    arrange(call, &x, INTO_TABLE, &arranged);
    map(call, &(Map){.kind = MAP_COPY,
                     .out = arranged.table,
                     .a = arranged.entries,
                     .put = last.places.buffer ? last.places : s->keys,
                     .take = last.entries,
                     .count = view_of_list(s->counts, SAMESUM_I32),
                     .limit = x.index.n,
                     .rows = rows,
                     .extents = arranged.extents});
    finish_arrangement(call, &arranged);
}

static void assign_rows(Call *call, const Indexed *x, const samesum_tensor *start) {
    bool has_entries = !is_empty(&x->table) && !is_empty(&x->entries);
    View take;
    Segments segments;
    if (has_entries)
        segments = segments_of_index(call, &x->index, &take);
    else
        check_alone(call, &x->index);
    if (start)
        copy_tensor(call, &x->table, start);
    if (has_entries)
        copy_last_entries(call, *x, &segments);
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
