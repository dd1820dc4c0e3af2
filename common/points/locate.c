/* The kernels' view of points, their checks on the device, and lists of their neighbours. */
#include "common/points/points.h"
#include "common/primitives/map.h"

View view_by_point(const Call *call, const samesum_tensor *t) {
    View view = start_view(call, t);
    if (view.buffer) {
        view.outer = byte_stride(t, 0);
        view.row = byte_stride(t, 1);
        view.inner = byte_stride(t, 2);
    }
    return view;
}

static View checked_list(Call *call, const Index *index) {
    return index->name && index->n ? locate_in_place(call, index).keys : (View){0};
}

Points points_of(Call *call, const PointCloud *x) {
    i64 n = x->coordinates.shape[1];
    int axes = axes_of_cloud(x);
    Points p = {.coordinates = view_by_point(call, &x->coordinates),
                .n = divider(n),
                .total = x->coordinates.shape[0] * n,
                .grids = x->grid.shape[0],
                .source_rows = x->values.shape[1],
                .channels = extent_product(&x->values, 2, x->values.rank),
                .first_axis = GRID_AXES - axes,
                .bounds = x->options.bounds};
    for (int k = 0; k < GRID_AXES; k++) {
        i64 extent = k < p.first_axis ? 1 : x->grid.shape[1 + k - p.first_axis];
        p.extents[k] = extent ? divider(extent) : (Divider){0};
    }
    p.index = checked_list(call, &x->index);
    p.source = checked_list(call, &x->source);
    note_entries(call, p.total);
    return p;
}

void set_grid(const Call *call, Points *p, const Channels *grid) {
    const samesum_tensor *t = &grid->tensor;
    p->grid = start_view(call, t);
    p->grid.outer = byte_stride(t, 0);
    p->grid.inner = byte_stride(t, t->rank - 1);
    for (int k = p->first_axis; k < GRID_AXES; k++)
        p->strides[k] = byte_stride(t, 1 + k - p->first_axis);
}

void locate_points(Call *call, PointArgs args) {
    bool may_fail = args.p.bounds != BOUNDS_SKIP;
    int dtype = args.p.coordinates.dtype;
    if (args.p.total == 0 || (!may_fail && !args.boxes.buffer))
        return;
    args.fault = call->ctx->fault;
    args.names = fault_names(call, "coordinates");
    LAUNCH(call, KERNEL_locate_points, dtype, args, groups_for(call, args.p.total, 8));
    if (may_fail)
        LAUNCH(call, KERNEL_raise_bad_point, dtype, args, 1);
    call->checks_data |= may_fail;
}

Neighbours list_neighbours(Call *call, const Points *p, bool wants_weights) {
    i64 n = p->total * (NEIGHBOURS >> p->first_axis), cells = p->grids;
    for (int k = 0; k < GRID_AXES; k++)
        cells *= p->extents[k].by;
    Neighbours lists;
    lists.keys = scratch_tensor(call, index_dtype_for(cells), 1, &n);
    lists.take = scratch_tensor(call, index_dtype_for(p->total / p->n.by * p->source_rows), 1, &n);
    lists.weights = scratch_tensor(call, p->coordinates.dtype, 1, (const i64[]){wants_weights * n});
    PointArgs args = {.p = *p,
                      .keys = list_view(call, &lists.keys),
                      .take = list_view(call, &lists.take),
                      .weights = list_view(call, &lists.weights)};
    note_entries(call, n);
    LAUNCH(call, KERNEL_list_neighbours, p->coordinates.dtype, args, groups_for(call, n, 8));
    return lists;
}

static Axes inner_axes(const samesum_tensor *t, int first_inner) {
    Axes inner = axes_of((const samesum_tensor *[OPERANDS]){t},
                         axes_below(t->rank) & ~axes_below(first_inner));
    merge_axes(&inner);
    return inner;
}

Channels channels_of(Call *call, const samesum_tensor *t, int first_inner, Packing packing,
                     bool is_read) {
    Axes inner = inner_axes(t, first_inner);
    Channels x = {t, *t, inner.count > 1 || (packing == ROW_MAJOR && !is_row_major(t))};
    if (x.is_packed)
        x.tensor =
            is_read ? packed_copy(call, t, 0) : scratch_tensor(call, t->dtype, t->rank, t->shape);
    i64 stride = x.is_packed || !inner.count ? 1 : inner.axis[0].stride[0] / size_of(t->dtype);
    x.tensor = replace_axes(x.tensor, first_inner, t->rank - first_inner,
                            extent_product(t, first_inner, t->rank), stride);
    return x;
}

void finish_channels(Call *call, const Channels *output) {
    if (!output->is_packed)
        return;
    const samesum_tensor *t = output->original;
    samesum_tensor packed = samesum_view(output->tensor.memory, t->dtype, t->rank, t->shape);
    packed.offset = output->tensor.offset;
    copy_tensor(call, t, &packed);
}
