/* The sketch of a sparse matrix, and its two methods. */
#ifndef SAMESUM_MATRIX_MATRIX_H
#define SAMESUM_MATRIX_MATRIX_H

#include "common/operations/sums.h"
#include "samesum/matrix.h"

/* The place of each entry along one axis: a list, or else offsets. */
typedef struct {
    const char *name;
    View numbers;
    i64 extent;
    bool is_compressed;
} Places;

static inline Index index_of_places(const Places *places, i64 n) {
    return (Index){.name = places->name,
                   .coordinates = places->numbers,
                   .count = 1,
                   .rank = 1,
                   .extents = {places->extent},
                   .n = n,
                   .rows = places->extent};
}

/* Of a tensor with two axes. */
static inline samesum_tensor transposed(samesum_tensor t) {
    return replace_axes(drop_axis(t, 0), 1, 0, t.shape[0], t.strides[0]);
}

/* Transposed if need be, so that the sketched axis is that of the columns. Of complex data,
 * `values` and `out` show the real parts. A zero in one part is no addend of that part, so the two
 * have lists of their own. */
typedef struct {
    Places rows, columns;
    View values;
    i64 n;
    int parts;
    samesum_tensor out; /* (rows, buckets) */
    Hashes hashes;
    const samesum_options *options;
} MatrixSketch;

/* Checks x on the host, and sets `shape` to a tensor that serves for its shape and dtype alone. */
samesum_status check_matrix(Call *call, const samesum_matrix *x, samesum_tensor *shape);

/* Checks x's places on the device, and sketches it. The options' axis is not negative. */
void sketch_matrix(Call *call, const samesum_tensor *out, const samesum_matrix *x, Hashes hashes,
                   const samesum_options *options);

/* The methods take checked places, at least one entry, and an `out` that is not empty. For the
 * sorting one, compressed places have been expanded to a list, which then never decreases. */
bool suits_rows(const Call *call, const MatrixSketch *m);
/* `whole` is the output with all its parts. */
void sketch_by_rows(Call *call, const MatrixSketch *m, const samesum_tensor *whole);
void sketch_by_sorting(Call *call, const MatrixSketch *m);

#endif
