#include "common/primitives/locate.h"

#include <math.h>
#include <string.h>

#include "common/primitives/map.h"

View sortable_list(Call *call, int dtype, i64 n) {
    return scratch_list(call, dtype, round_up(n + 1, (i64)call->tuning->group * SORT_ITEMS));
}

static LocateArgs args_for(const Call *call, const Index *index, Located located) {
    LocateArgs args = {.fault = call->ctx->fault,
                       .index = index->coordinates,
                       .source = index->source,
                       .keys = located.keys,
                       .take = located.take,
                       .order = located.order,
                       .n = index->n,
                       .rows = index->rows,
                       .source_rows = index->source_rows,
                       .coordinates = index->count,
                       .index_rank = index->rank,
                       .bounds = index->bounds,
                       .source_bounds = index->source_bounds,
                       .names = fault_names(call, index->name),
                       .source_name = fault_names(call, "source").argument};
    memcpy(args.extents, index->extents, sizeof args.extents);
    return args;
}

/* Sets the strides of the one axis that those in `mask` merge into. False if they do not. */
static bool merge_into(i64 *stride, const samesum_tensor *t, unsigned mask) {
    Axes axes = axes_of((const samesum_tensor *[OPERANDS]){t}, mask);
    merge_axes(&axes);
    *stride = take_axis(&axes, 0).stride[0];
    return axes.count == 0;
}

Lines lines_of(Call *call, const LineIndex *index) {
    Lines lines = index->lines;
    samesum_tensor t = index->tensor;
    for (;; t = packed_copy(call, &t, 0)) {
        lines.index = start_view(call, &t);
        lines.index.row = byte_stride(&t, index->axis);
        if (merge_into(&lines.index.outer, &t, axes_below(index->axis)) &&
            merge_into(&lines.index.inner, &t, ~axes_below(index->axis + 1)))
            return lines;
    }
}

/* The lines, with each element's row-major position in the caller's index for its address. */
static samesum_tensor positions_of(const LineIndex *lines) {
    samesum_tensor numbers = lines->tensor;
    numbers.dtype = SAMESUM_U8;
    memcpy(numbers.strides, lines->positions, sizeof numbers.strides);
    return numbers;
}

void find_flat_lines(Index *index, LineIndex *lines) {
    samesum_tensor numbers = positions_of(lines);
    i64 stride, step;
    if (index->n == 0 || index->source.buffer || lines->lines.are_sorted ||
        !merge_into(&stride, &lines->tensor, ~0u) || !merge_into(&step, &numbers, ~0u))
        return;
    index->coordinates.row = stride;
    lines->flat = (FlatLines){lines->lines.after, lines->lines.length, lines->lines.extent, step};
}

static void locate_lines(Call *call, const Index *index, Located to) {
    LineArgs args = {
        call->ctx->fault, lines_of(call, index->lines),     to.keys, to.take, to.order, index->n,
        index->rows,      .source_rows = index->source_rows};
    bool only_checks = !to.keys.buffer && !to.take.buffer && !to.order.buffer;
    i64 batch = BATCH;
    if (call->tuning->gpu_shape && only_checks && has_flat_lines(index))
        args.flat = flat_keys(index), batch = DEEP_BATCH;
    LAUNCH(call, KERNEL_locate_lines, UNTYPED, args,
           groups_for(call, ceil_div(index->n, batch), batch));
    if (!may_fail(index))
        return;
    samesum_tensor numbers = positions_of(index->lines);
    Axes axes = axes_of((const samesum_tensor *[]){&numbers, NULL, &numbers}, ~0u);
    i64 items;
    BadElementArgs bad = {args.fault, args.lines, walk_of(&axes, 1, 1, &items),
                          fault_names(call, index->name), fault_names(call, "source").argument};
    LAUNCH(call, KERNEL_raise_bad_element, UNTYPED, bad, 1);
    call->checks_data = true;
}

void raise_bad_index(Call *call, const Index *index) {
    LocateArgs args = args_for(call, index, (Located){0});
    LAUNCH(call, KERNEL_raise_bad_index, UNTYPED, args, 1);
    call->checks_data = true;
}

Located locate(Call *call, const Index *index, unsigned wanted) {
    Located located = {0};
    if (wanted & WANT_KEYS)
        located.keys = sortable_list(call, index_dtype_for(index->rows), index->n);
    if (wanted & WANT_TAKE)
        located.take = sortable_list(call, index_dtype_for(index->source_rows), index->n);
    if (wanted & WANT_ORDER)
        located.order = sortable_list(call, SAMESUM_I32, index->n);
    if (index->hashing) {
        Located to = located;
        to.keys.inner = to.keys.row;
        to.keys.row *= index->hashing->sketch->nnz;
        hash_columns(call, index->hashing, to);
        return located;
    }
    if (index->n == 0 || (!wanted && !may_fail(index)))
        return located;
    if (index->lines) {
        locate_lines(call, index, located);
        return located;
    }

    LocateArgs args = args_for(call, index, located);
    LAUNCH(call, KERNEL_locate, UNTYPED, args, groups_for(call, ceil_div(index->n, BATCH), BATCH));
    if (may_fail(index))
        raise_bad_index(call, index);
    return located;
}

bool is_plain(const Index *index) {
    return index->count == 1 && is_index_dtype(index->coordinates.dtype) && !index->source.buffer;
}

Located locate_in_place(Call *call, const Index *index) {
    if (!is_plain(index) || index->bounds == BOUNDS_WRAP)
        return locate(call, index, WANT_KEYS | take_if_any(index));
    locate(call, index, 0);
    return (Located){.keys = index->coordinates};
}

void expand_offsets(Call *call, const char *name, View offsets, View keys, i64 n, i64 rows,
                    FaultKind uncovered) {
    OffsetArgs args = {call->ctx->fault,       offsets, keys, n, rows, uncovered,
                       fault_names(call, name)};
    LAUNCH(call, KERNEL_expand_offsets, UNTYPED, args,
           groups_for(call, larger(keys.buffer ? n / 8 : 0, rows + 1), 8));
    LAUNCH(call, KERNEL_raise_bad_offset, UNTYPED, args, 1);
    call->checks_data = true;
}

static void launch_row_checks(Call *call, RowIdArgs args) {
    note_entries(call, args.n);
    LAUNCH(call, KERNEL_check_rows, UNTYPED, args, groups_for(call, args.part_count + args.n, 2));
    LAUNCH(call, KERNEL_raise_bad_rows, UNTYPED, args, 1);
    call->checks_data = true;
}

View count_view(const Call *call, const samesum_sparse *x) {
    return start_view(call, x && x->count.memory ? &x->count : NULL);
}

void check_row_ids(Call *call, const char *name, const samesum_sparse *x) {
    launch_row_checks(call, (RowIdArgs){.fault = call->ctx->fault,
                                        .rows = list_view(call, &x->rows),
                                        .count = count_view(call, x),
                                        .n = x->rows.shape[0],
                                        .part_count = 1,
                                        .num_rows = x->num_rows,
                                        .names = fault_names(call, name)});
}

Located locate_parts(Call *call, View parts, i64 count, i64 n, i64 num_rows, int take_bits,
                     bool wants_order) {
    Located located = {0};
    located.keys = sortable_list(call, index_dtype_for(num_rows), n);
    located.take = scratch_list(call, SAMESUM_I64, n);
    if (wants_order)
        located.order = sortable_list(call, SAMESUM_I32, n);
    launch_row_checks(call, (RowIdArgs){.fault = call->ctx->fault,
                                        .parts = parts,
                                        .keys = located.keys,
                                        .take = located.take,
                                        .order = located.order,
                                        .n = n,
                                        .part_count = count,
                                        .num_rows = num_rows,
                                        .take_bits = take_bits,
                                        .names = fault_names(call, "inputs")});
    return located;
}

View search_row_ids(Call *call, const samesum_sparse *x, View ids, i64 n) {
    SearchArgs args = {.fault = call->ctx->fault,
                       .rows = list_view(call, &x->rows),
                       .count = count_view(call, x),
                       .wanted = ids,
                       .found = scratch_list(call, SAMESUM_I32, n),
                       .n = n,
                       .capacity = x->rows.shape[0]};
    LAUNCH(call, KERNEL_search_rows, UNTYPED, args, groups_for(call, n, 8));
    return args.found;
}

void set_row_ids(Call *call, const samesum_sparse *out, View ids, View count, i64 n) {
    ResultArgs args = {.fault = call->ctx->fault,
                       .keys = ids,
                       .count = count,
                       .out_rows = list_view(call, &out->rows),
                       .out_count = count_view(call, out),
                       .n = n,
                       .capacity = out->rows.shape[0],
                       .names = fault_names(call, "out")};
    if (args.capacity < n) {
        LAUNCH(call, KERNEL_raise_bad_capacity, UNTYPED, args, 1);
        call->checks_data = true;
    }
    LAUNCH(call, KERNEL_write_rows, UNTYPED, args, groups_for(call, larger(args.capacity, 1), 2));
}

SeededHash seeded_hash(const samesum_sketch *sketch, i64 offset, int dtype) {
    return (SeededHash){.offset = offset,
                        .out_dim = sketch->out_dim,
                        .nnz = divider(sketch->nnz),
                        .band = sketch->out_dim / sketch->nnz,
                        .wide_bands = sketch->out_dim % sketch->nnz,
                        .seed = sketch->seed,
                        .weight = constant_bits(1.0 / sqrt((double)sketch->nnz), dtype)};
}

static void launch_hash(Call *call, const Hashing *hashing, Located to, List entries) {
    const samesum_sketch *sketch = hashing->sketch;
    const samesum_sparse *x = hashing->x;
    HashArgs args = {.fault = call->ctx->fault,
                     .rows = list_view(call, x ? &x->rows : NULL),
                     .count = count_view(call, x),
                     .keys = to.keys,
                     .weights = hashing->weights,
                     .take = to.take,
                     .order = to.order,
                     .entries = entries,
                     .n = hashing->columns,
                     .hash = seeded_hash(sketch, hashing->offset, hashing->weights.dtype)};
    note_entries(call, args.n * sketch->nnz);
    LAUNCH(call, KERNEL_hash_columns, UNTYPED, args, groups_for(call, args.n * sketch->nnz, 8));
}

void hash_columns(Call *call, const Hashing *hashing, Located to) {
    launch_hash(call, hashing, to, (List){0});
}

void hash_in_order(Call *call, const Hashing *hashing, View take, List order) {
    launch_hash(call, hashing, (Located){.take = take}, order);
}
