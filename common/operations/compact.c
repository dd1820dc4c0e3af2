#include "common/operations/compact.h"

Compact group_entries(Call *call, const Indexed *x) {
    Compact compact;
    compact.segments = segments_of_index(call, &x->index, &compact.take);
    compact.keys = compact.segments.keys;
    compact.segments.keys = (View){0};
    compact.stored = most_segments(&compact.segments);
    return compact;
}

Indexed with_stored_rows(Call *call, const Indexed *x, i64 stored, int dtype, int words) {
    Indexed y = *x;
    samesum_tensor *table = &y.table;
    for (int k = 0; k < x->indexed_axes; k++)
        table->shape[x->options.axis + k] = k ? 1 : stored;
    samesum_tensor room = scratch_tensor(call, dtype, 2, (i64[]){element_count(table), words});
    *table = samesum_view(room.memory, dtype, x->table.rank, table->shape);
    table->offset = room.offset;
    for (int axis = 0; axis < table->rank; axis++)
        table->strides[axis] *= words;
    return y;
}

/* How many of the last axes, from `first` on, one item of a CPU covers. A short last axis, such as
 * the parts of complex numbers, is joined with those before it. */
static int axes_of_item(const samesum_tensor *table, int first) {
    int axis = table->rank - 1;
    if (axis < first)
        return 0;
    i64 step = byte_stride(table, axis), length = table->shape[axis];
    while (axis > first && length < SPAN && byte_stride(table, axis - 1) == length * step)
        length *= table->shape[--axis];
    return table->rank - axis;
}

ApplyArgs apply_args(Call *call, const Indexed *x, const Compact *compact) {
    const samesum_tensor *table = &x->table;
    int first = x->options.axis, after = first + x->indexed_axes;
    int rank = table->rank - (call->tuning->gpu_shape ? 0 : axes_of_item(table, after));
    i64 columns = extent_product(table, after, rank);
    ApplyArgs args = {call->ctx->fault,
                      start_view(call, table),
                      compact->keys,
                      compact->segments.counts,
                      compact->segments.offsets,
                      .items = extent_product(table, 0, first) * compact->stored * columns,
                      .rows = x->index.rows,
                      .length = extent_product(table, rank, table->rank),
                      .stored = divider(compact->stored),
                      .columns = divider(columns),
                      .a_is = x->options.a ? x->options.a_is : A_IS_FILL,
                      .is_unsigned = table->dtype == SAMESUM_U8};
    args.out.inner = byte_stride(table, table->rank - 1);
    Axes axes = axes_of((const samesum_tensor *[OPERANDS]){table}, axes_below(rank));
    merge_axes(&axes);
    for (; args.rank < axes.count; args.rank++) {
        const Axis *axis = &axes.axis[axes.count - 1 - args.rank];
        args.extent[args.rank] = divider(axis->extent);
        args.stride[args.rank] = axis->stride[0];
    }
    return args;
}

void apply(Call *call, KernelId kernel, int dtype, const ApplyArgs *args) {
    LAUNCH(call, kernel, dtype, *args, groups_for(call, args->items, 4 * args->length));
}

void apply_sums(Call *call, const Indexed *x, const Compact *compact, bool has_values) {
    int dtype = x->entries.dtype;
    bool takes_pairs = x->averages && !is_float(dtype);
    Rule rule = rule_for(&x->options, dtype);
    ApplyArgs args = apply_args(call, x, compact);
    args.store = store_for(call, &x->options, dtype);
    args.store.averages = x->averages;
    args.is_exact = rule == EXACT;
    if (has_values) {
        Indexed y = takes_pairs
                        ? with_stored_rows(call, x, compact->stored, SAMESUM_I64, 2)
                        : with_stored_rows(call, x, compact->stored, accumulator_of(dtype), 1);
        Arrangement arranged;
        arrange(call, &y, INTO_TABLE, &arranged);
        Reduction sum = reduction_of(call, &y, &arranged);
        sum.take = compact->take;
        sum.store = plain_store(dtype);
        if (takes_pairs)
            reduce_to_pairs(call, &sum, &compact->segments);
        else
            reduce_segments(call, &sum, &compact->segments, NULL, rule);
        finish_arrangement(call, &arranged);
        args.results = list_of(start_view(call, &y.table));
    }
    apply(call, takes_pairs ? KERNEL_apply_pairs : KERNEL_apply_sums, dtype, &args);
}
