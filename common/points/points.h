/* Points in a grid, once their arguments have been checked, and the methods that serve them. */
#ifndef SAMESUM_COMMON_POINTS_H
#define SAMESUM_COMMON_POINTS_H

#include "common/operations/indexed.h"

/* The tensors are real, and have an axis of grids or samples even if the caller's have none. */
typedef struct {
    samesum_options options;
    samesum_tensor coordinates; /* (samples, N, K) */
    samesum_tensor grid;        /* (grids, D1, ..., DK, inner...) */
    samesum_tensor values;      /* (samples, N or the source's rows, inner...) */
    Index index, source;        /* each has a name if it is given */
} PointCloud;

static inline int axes_of_cloud(const PointCloud *x) {
    return (int)x->coordinates.shape[2];
}

/* Each checks the points on the device first. The grid is the output of the first, and the values
 * are that of the second. `scale` is optional, and it and `out` are shaped as the coordinates. */
void deposit_points(Call *call, const PointCloud *x);
void interpolate_points(Call *call, const PointCloud *x);
void differentiate_points(Call *call, const PointCloud *x, const samesum_tensor *out,
                          const samesum_tensor *scale);

/* locate.c */

/* With the index and the source checked, and no views of the grid or the values yet. */
Points points_of(Call *call, const PointCloud *x);

/* Checks the coordinates, and writes the lists that `args` has for each point. */
void locate_points(Call *call, PointArgs args);

/* For each neighbour, its row of the row-major grid or -1, its row of the row-major values, and
 * perhaps its weight. */
typedef struct {
    samesum_tensor keys, take, weights;
} Neighbours;
Neighbours list_neighbours(Call *call, const Points *p, bool wants_weights);

/* A tensor whose axes from `first_inner` on are one axis of channels: itself, or a packed copy. */
typedef struct {
    const samesum_tensor *original;
    samesum_tensor tensor;
    bool is_packed;
} Channels;
typedef enum { ANY_STRIDES, ROW_MAJOR } Packing;
Channels channels_of(Call *call, const samesum_tensor *t, int first_inner, Packing packing,
                     bool is_read);

/* Copies a packed output back. */
void finish_channels(Call *call, const Channels *output);

/* Of a tensor with three axes, as its outer, row and inner ones. */
View view_by_point(const Call *call, const samesum_tensor *t);
void set_grid(const Call *call, Points *p, const Channels *grid);

/* Of a row-major one, with all but its channels as the rows. */
static inline samesum_tensor rows_of_channels(const Channels *x) {
    int leading = x->tensor.rank - 1;
    i64 channels = x->tensor.shape[leading];
    return replace_axes(x->tensor, 0, leading, extent_product(&x->tensor, 0, leading), channels);
}

/* Whether the channels lie closer together than the elements along the axis before them. */
static inline bool has_channels_last(const Channels *x) {
    int last = x->tensor.rank - 1;
    return magnitude(byte_stride(&x->tensor, last)) <= magnitude(byte_stride(&x->tensor, last - 1));
}

#endif
