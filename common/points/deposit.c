/* The two methods of a deposit. One sorts the points by the box that they are in, and merges the
 * boxes round each cell. The other lists every neighbour for an indexed sum, which takes 2^K times
 * the scratch, but has the exact rule and the kernels for wide rows. */
#include "common/operations/sums.h"
#include "common/points/points.h"
#include "common/segments/sort.h"

#define CPU_WIDE_CHANNELS 8  /* from which listing is faster */
#define GPU_WIDE_CHANNELS 32 /* the same, if it needs no packing */
#define BOXES_EACH 8         /* for each addend, beyond which a sum in place looks at too many */
#define CUT_LOOP_ADDENDS (1 << 18) /* a thread lists all the runs of a cell, in one loop */

static i64 count_boxes(const Points *p) {
    i64 boxes = p->grids;
    for (int k = p->first_axis; k < GRID_AXES; k++)
        boxes = smaller(boxes, INT32_MAX) * (p->extents[k].by + 1);
    return boxes;
}

static i64 count_addends(const Points *p) {
    return p->total * (NEIGHBOURS >> p->first_axis);
}

static bool prefers_lists(const Call *call, const PointCloud *x, const Points *p) {
    const Tuning *tuning = call->tuning;
    if (x->options.exact || count_boxes(p) >= INT32_MAX ||
        (tuning->cuts_loops && count_addends(p) > CUT_LOOP_ADDENDS))
        return true;
    if (!tuning->forced.small)
        return false;
    if (x->options.accumulate && count_boxes(p) / BOXES_EACH > count_addends(p))
        return is_row_major(&x->grid);
    if (!tuning->gpu_shape)
        return p->channels >= CPU_WIDE_CHANNELS;
    return p->channels >= GPU_WIDE_CHANNELS && is_row_major(&x->grid) && is_row_major(&x->values);
}

static void deposit_by_lists(Call *call, const PointCloud *x, const Points *p) {
    locate_points(call, (PointArgs){.p = *p});
    Neighbours lists = list_neighbours(call, p, true);
    Channels values = channels_of(call, &x->values, 2, ROW_MAJOR, true);
    Channels grid =
        channels_of(call, &x->grid, 1 + axes_of_cloud(x), ROW_MAJOR, x->options.accumulate);
    Indexed sum = {.options = x->options,
                   .indexed_axes = 1,
                   .table = rows_of_channels(&grid),
                   .entries = rows_of_channels(&values),
                   .weights = &lists.weights};
    note_status(call, describe_coordinates(call, &sum.index, "coordinates", &lists.keys, false));
    set_extents(&sum.index, sum.table.shape);
    sum.options.axis = 0;
    sum.options.source = &lists.take;
    sum.index.bounds = sum.index.source_bounds = BOUNDS_SKIP;
    sum.index.source = list_view(call, &lists.take);
    sum.index.source_rows = sum.entries.shape[0];
    sum_into_table(call, &sum, NULL);
    finish_channels(call, &grid);
}

static void sort_by_box(Call *call, DepositArgs *args) {
    i64 n = args->p.total, boxes = args->box_count, stretch = BOX_STRETCH(call->tuning->gpu_shape);
    PointArgs located = {.p = args->p, .run_count = args->run_count, .box_count = boxes};
    located.boxes = sortable_list(call, SAMESUM_I32, n);
    if (!call->tuning->gpu_shape)
        located.order = sortable_list(call, SAMESUM_I32, n);
    locate_points(call, located);
    SortBuffers sorted =
        sort_by_key(call, (SortBuffers){.keys = located.boxes, .payload = located.order},
                    checked_keys(located.boxes, boxes), (View){0}, n, boxes);
    args->boxes = list_of(sorted.keys);
    args->order = list_of(sorted.payload);
    args->starts = scratch_words(call, boxes + 1);
    LAUNCH(call, KERNEL_find_box_starts, args->p.coordinates.dtype, *args,
           groups_for(call, boxes / stretch + 1, 2 * stretch));
}

/* For a launch over the runs, of which there are mostly few. */
static i64 groups_for_runs(const Call *call, i64 items, i64 cost) {
    i64 groups = groups_for(call, items, cost);
    bool is_capped = call->tuning->gpu_shape && !call->tuning->cuts_loops;
    return is_capped ? smaller(groups, (i64)call->tuning->units * GPU_RARE_WAVES) : groups;
}

static void deposit_by_boxes(Call *call, const PointCloud *x, const Points *p) {
    int dtype = x->values.dtype, axes = axes_of_cloud(x);
    i64 cells = extent_product(&x->grid, 0, 1 + axes), addends = count_addends(p);
    i64 columns = ceil_div(p->channels, BATCH);
    /* On a periodic axis of one cell, a point reaches that cell twice. */
    i64 longest = p->bounds == BOUNDS_WRAP ? p->n.by << axes : p->n.by;
    i64 runs = longest > RUN ? addends / RUN + smaller(cells, addends / RUN) : 0;
    DepositArgs args = {call->ctx->fault,
                        *p,
                        .run_count = scratch_words(call, 1),
                        .store = store_for(call, &x->options, dtype),
                        .box_count = count_boxes(p),
                        .cells = divider(cells),
                        .columns = divider(columns)};
    sort_by_box(call, &args);
    Channels values = channels_of(call, &x->values, 2, ANY_STRIDES, true);
    Channels grid = channels_of(call, &x->grid, 1 + axes, ANY_STRIDES, x->options.accumulate);
    args.p.values = view_by_point(call, &values.tensor);
    set_grid(call, &args.p, &grid);
    args.is_by_channel = has_channels_last(&grid);
    args.runs = list_of(scratch_bytes(call, (size_t)runs * sizeof(CellRun)));
    args.partials = list_of(scratch_list(call, accumulator_of(dtype), runs * p->channels));

    static const KernelId kernels[2][2] = {{KERNEL_deposit_in_planes, KERNEL_scalars_in_planes},
                                           {KERNEL_deposit_in_volumes, KERNEL_scalars_in_volumes}};
    KernelId kernel = kernels[axes == GRID_AXES][p->channels == 1];
    LAUNCH(call, kernel, dtype, args,
           groups_for(call, cells * columns, 16 * (1 + addends / cells)));
    args.takes_runs = true;
    LAUNCH(call, kernel, dtype, args, groups_for_runs(call, runs * columns, 16 * (i64)RUN));
    for (; (i64)RUN << args.level_bits < longest; args.level_bits += RUN_BITS)
        LAUNCH(call, KERNEL_join_cell_runs, dtype, args, groups_for_runs(call, runs * columns, 4));
    finish_channels(call, &grid);
}

void deposit_points(Call *call, const PointCloud *x) {
    Points p = points_of(call, x);
    if (p.total == 0 || is_empty(&x->grid) || is_empty(&x->values)) {
        locate_points(call, (PointArgs){.p = p});
        store_nothing(call, &x->grid, &x->options);
    } else if (prefers_lists(call, x, &p)) {
        deposit_by_lists(call, x, &p);
    } else {
        deposit_by_boxes(call, x, &p);
    }
}
