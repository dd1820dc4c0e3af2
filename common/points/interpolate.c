/* Reading a grid at points, and the derivative of that. */
#include "common/operations/sums.h"
#include "common/points/points.h"
#include "common/primitives/reduce_rows.h"

/* Checks the points. It is false if there is nothing more to do. */
static bool begin(Call *call, const PointCloud *x, const samesum_tensor *out,
                  InterpolateArgs *args) {
    *args = (InterpolateArgs){call->ctx->fault, points_of(call, x),
                              .store = store_for(call, &x->options, x->grid.dtype)};
    locate_points(call, (PointArgs){.p = args->p});
    bool has_addends = !is_empty(out) && !is_empty(&x->grid);
    if (!has_addends)
        store_nothing(call, out, &x->options);
    return has_addends;
}

void interpolate_points(Call *call, const PointCloud *x) {
    InterpolateArgs args;
    if (!begin(call, x, &x->values, &args))
        return;
    Channels grid = channels_of(call, &x->grid, 1 + axes_of_cloud(x), ANY_STRIDES, true);
    Channels out = channels_of(call, &x->values, 2, ANY_STRIDES, x->options.accumulate);
    set_grid(call, &args.p, &grid);
    args.out = view_by_point(call, &out.tensor);
    args.columns = divider(ceil_div(args.p.channels, BATCH));
    args.is_by_channel = has_channels_last(&out);
    LAUNCH(call, KERNEL_interpolate_points, x->grid.dtype, args,
           groups_for(call, args.p.total * args.columns.by, 64));
    finish_channels(call, &out);
}

/* For more channels than one thread sums. The tensors are row-major. */
static List list_dots(Call *call, const Points *p, const Channels *grid, const Channels *values) {
    Neighbours lists = list_neighbours(call, p, false);
    samesum_tensor table = rows_of_channels(grid), rows = rows_of_channels(values);
    View dots = scratch_list(call, p->coordinates.dtype, lists.keys.shape[0]);
    reduce_rows(call, &(RowReduction){.out = dots,
                                      .a = list_view(call, &table),
                                      .b = list_view(call, &rows),
                                      .take = list_view(call, &lists.keys),
                                      .b_take = list_view(call, &lists.take),
                                      .limit = table.shape[0],
                                      .rows = lists.keys.shape[0],
                                      .extents = {1, 1, p->channels},
                                      .store = plain_store(table.dtype)});
    return list_of(dots);
}

void differentiate_points(Call *call, const PointCloud *x, const samesum_tensor *out,
                          const samesum_tensor *scale) {
    InterpolateArgs args;
    if (!begin(call, x, out, &args))
        return;
    Packing packing = args.p.channels > RUN ? ROW_MAJOR : ANY_STRIDES;
    Channels grid = channels_of(call, &x->grid, 1 + axes_of_cloud(x), packing, true);
    Channels values = channels_of(call, &x->values, 2, packing, true);
    if (packing == ROW_MAJOR)
        args.dots = list_dots(call, &args.p, &grid, &values);
    set_grid(call, &args.p, &grid);
    args.p.values = view_by_point(call, &values.tensor);
    args.out = view_by_point(call, out);
    args.scale = view_by_point(call, scale);
    LAUNCH(call, args.p.channels == 1 ? KERNEL_differentiate_scalars : KERNEL_differentiate_points,
           x->grid.dtype, args,
           groups_for(call, args.p.total, 64 + 8 * smaller(args.p.channels, RUN)));
}
