/* deposit, interpolate and interpolate_gradient. */
#include "samesum/points.h"

#include "common/points/points.h"

#define MOST_EXTENT ((i64)1 << 30)

static samesum_status check_list(Call *call, Index *index, const char *name,
                                 const samesum_tensor *list, const PointCloud *x, i64 extent) {
    TRY(check_coordinates(call, index, name, list, false));
    i64 n = x->coordinates.shape[1];
    REQUIRE(list->rank == 1 && index->n == n, SAMESUM_BAD_ARGUMENT,
            "%s has shape %s, not (%" PRId64 ")", name, shape_text(list).text, n);
    set_extents(index, &extent);
    index->bounds = x->options.bounds;
    index->source_rows = n;
    return SAMESUM_OK;
}

/* With an axis of extent 1 in front, unless it has one for the batch. */
static samesum_tensor batched(const samesum_tensor *t, bool is_batched) {
    return is_batched ? *t : replace_axes(*t, 0, 0, 1, 0);
}

static samesum_status check_points(Call *call, PointCloud *x, const samesum_points *points,
                                   const char *name, const samesum_tensor *grid, int data) {
    REQUIRE(points, SAMESUM_BAD_ARGUMENT, "points is NULL");
    const samesum_tensor *given = points->coordinates;
    TRY(check_input(call, "coordinates", given));
    REQUIRE(!is_integer(data), SAMESUM_BAD_DTYPE, "the data is %s, not a float type",
            samesum_dtype_name(data));
    TRY(check_same_dtype("coordinates", given, accumulator_of(part_dtype(data))));
    bool has_samples = given->rank == 3 && !points->index, has_grids = has_samples || points->index;
    i64 axes = given->rank == 2 + has_samples ? given->shape[given->rank - 1] : 0;
    REQUIRE(axes >= 1 && axes <= GRID_AXES, SAMESUM_BAD_ARGUMENT,
            "coordinates has shape %s, not (N, K)%s with K in 1..%d", shape_text(given).text,
            points->index ? "" : " or (B, N, K)", GRID_AXES);
    REQUIRE(grid->rank >= has_grids + axes && (!has_samples || grid->shape[0] == given->shape[0]),
            SAMESUM_BAD_ARGUMENT, "coordinates has shape %s%s, but %s has shape %s",
            shape_text(given).text, points->index ? " beside an index" : "", name,
            shape_text(grid).text);
    REQUIRE(grid->rank + !has_grids + is_complex(data) <= SAMESUM_MAX_RANK, SAMESUM_TOO_LARGE,
            "%s has rank %d, over %d", name, grid->rank,
            SAMESUM_MAX_RANK - !has_grids - is_complex(data));
    x->coordinates = batched(given, has_samples);
    x->grid = batched(grid, has_grids);
    for (int k = 1; k <= axes; k++)
        REQUIRE(x->grid.shape[k] <= MOST_EXTENT, SAMESUM_TOO_LARGE,
                "%s has shape %s, with over 2^30 cells along an axis", name, shape_text(grid).text);
    i64 total = extent_product(&x->coordinates, 0, 2);
    REQUIRE(total <= MOST_INDICES >> axes, SAMESUM_TOO_LARGE,
            "%" PRId64 " points have over 2^31-1 neighbours", total);
    return points->index ? check_list(call, &x->index, "index", points->index, x, grid->shape[0])
                         : SAMESUM_OK;
}

/* The shape that the caller's values have, with no memory. */
static samesum_tensor values_shape(const PointCloud *x, const samesum_points *points) {
    samesum_tensor like = replace_axes(x->grid, 1, axes_of_cloud(x), x->coordinates.shape[1], 0);
    return points->coordinates->rank == 3 ? like : drop_axis(like, 0);
}

static samesum_status check_values(Call *call, PointCloud *x, const samesum_points *points,
                                   const samesum_tensor *values) {
    bool has_samples = points->coordinates->rank == 3;
    samesum_tensor like = values_shape(x, points), whole = *values;
    if (x->options.source) {
        int axis = has_samples - (like.rank - values->rank);
        like.shape[has_samples] = axis >= 0 ? values->shape[axis] : 1;
        TRY(check_list(call, &x->source, "source", x->options.source, x, like.shape[has_samples]));
    }
    REQUIRE(broadcast_to(&whole, &like), SAMESUM_BAD_ARGUMENT,
            "values has shape %s, which does not broadcast to %s", shape_text(values).text,
            shape_text(&like).text);
    TRY(check_shape("values", &whole));
    x->values = batched(&whole, has_samples);
    return SAMESUM_OK;
}

static void split_cloud(PointCloud *x) {
    if (is_complex(x->grid.dtype)) {
        x->grid = parts_of(&x->grid);
        x->values = parts_of(&x->values);
    }
}

samesum_status samesum_deposit(samesum_context *ctx, const samesum_tensor *out,
                               const samesum_points *points, const samesum_tensor *values,
                               const samesum_options *options) {
    Call call;
    PointCloud x = {0};
    TRY(begin_linear_call(&call, ctx, "deposit"));
    TRY(check_options(&x.options, options,
                      TAKES_STORE | TAKES_BOUNDS | TAKES_SOURCE | TAKES_EXACT));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "values", values));
    TRY(check_points(&call, &x, points, "out", out, values->dtype));
    TRY(check_values(&call, &x, points, values));
    TRY(check_sum(&call, &x.options, out, values->dtype));
    split_cloud(&x);
    while (next_pass(&call))
        deposit_points(&call, &x);
    return call.status;
}

samesum_status samesum_interpolate(samesum_context *ctx, const samesum_tensor *out,
                                   const samesum_points *points, const samesum_tensor *a,
                                   const samesum_options *options) {
    Call call;
    PointCloud x = {0};
    TRY(begin_linear_call(&call, ctx, "interpolate"));
    TRY(check_options(&x.options, options, TAKES_STORE | TAKES_BOUNDS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "a", a));
    TRY(check_points(&call, &x, points, "a", a, a->dtype));
    samesum_tensor like = values_shape(&x, points);
    TRY(check_same_shape("out", out, &like));
    x.values = batched(out, points->coordinates->rank == 3);
    TRY(check_sum(&call, &x.options, out, a->dtype));
    split_cloud(&x);
    while (next_pass(&call))
        interpolate_points(&call, &x);
    return call.status;
}

static samesum_status check_scale(Call *call, const PointCloud *x, const samesum_tensor *scale,
                                  const samesum_tensor *coordinates, samesum_tensor *whole) {
    TRY(check_input(call, "scale", scale));
    TRY(check_same_dtype("scale", scale, coordinates->dtype));
    *whole = *scale;
    REQUIRE(scale->rank <= coordinates->rank && broadcast_to(whole, &x->coordinates),
            SAMESUM_BAD_ARGUMENT, "scale has shape %s, which does not broadcast to %s",
            shape_text(scale).text, shape_text(coordinates).text);
    return SAMESUM_OK;
}

samesum_status samesum_interpolate_gradient(samesum_context *ctx, const samesum_tensor *out,
                                            const samesum_points *points, const samesum_tensor *a,
                                            const samesum_tensor *values,
                                            const samesum_tensor *scale,
                                            const samesum_options *options) {
    Call call;
    PointCloud x = {0};
    samesum_tensor scales;
    TRY(begin_call(&call, ctx, "interpolate_gradient"));
    TRY(check_options(&x.options, options, TAKES_STORE | TAKES_BOUNDS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "a", a));
    TRY(check_input(&call, "values", values));
    TRY(check_same_dtype("values", values, a->dtype));
    TRY(check_points(&call, &x, points, "a", a, a->dtype));
    TRY(check_values(&call, &x, points, values));
    TRY(check_same_shape("out", out, points->coordinates));
    if (scale)
        TRY(check_scale(&call, &x, scale, points->coordinates, &scales));
    TRY(check_sum(&call, &x.options, out, a->dtype));
    samesum_tensor gradient = batched(out, out->rank == 3);
    while (next_pass(&call))
        differentiate_points(&call, &x, &gradient, scale ? &scales : NULL);
    return call.status;
}
