/* Along the last axis, a slab of outer rows at a time is transposed in scratch, which makes it a
 * sum of wide rows. The columns of transposed values count as such outer rows.
 *
 * On an H100 it is 2.1 times as fast as the next path on 1.25 million transposed rows of 8 f64. */
#include "common/primitives/last_axis.h"
#include "common/reduce_by_key/paths.h"

#define GPU_LEAST_ENTRIES 1024
#define CPU_LEAST_ENTRIES 2048 /* below these, a row's gathers hit the nearest cache */
#define LEAST_COLUMNS 4
#define LEAST_ROW_BYTES 32 /* once transposed */
#define SHARE 8            /* a slab takes at most this part of the addends' size */
#define INDEX_BYTES 16     /* and this much for each entry */
#define GPU_BYTES 16777216 /* and this much more on a GPU, where each slab costs five launches */
#define CPU_BYTES 524288   /* at most on a CPU, unless its rows would be under a cache line */
#define NEAR_BYTES 32768   /* of a row, within which a GPU gathers as fast by a sorted index */

/* A seeded sketch takes each value several times, so a GPU sums a slab in bands that stay in its
 * cache. Where the columns are too many for that, it takes the runs in order of column. */
#define BAND_BYTES (1 << 25)
#define LEAST_BAND_BYTES 128  /* of a row */
#define SWEPT_LEAST_RUNS 4    /* of an average segment */
#define FAR_ENTRIES (1 << 20) /* whose weights and columns are too many to gather */

static bool shares_values(const Call *call, const Index *index) {
    return call->tuning->gpu_shape && index->hashing && has_source(index);
}

static bool hashes_in_order(const Call *call, const Index *index) {
    return shares_values(call, index) && index->n >= FAR_ENTRIES;
}

static bool sweeps_columns(const Call *call, const Index *index) {
    return hashes_in_order(call, index) && index->source_rows > BAND_BYTES / LEAST_BAND_BYTES &&
           index->n / RUN / SWEPT_LEAST_RUNS >= index->rows;
}

/* The outer rows of a band, or 0 for none. */
static i64 band_width(const Call *call, const Problem *p) {
    const Index *index = p->index;
    if (!shares_values(call, index))
        return 0;
    /* The runs that are under way cover about twice the columns of one. */
    i64 columns = sweeps_columns(call, index) ? 2 * RUN * index->rows / index->hashing->sketch->nnz
                                              : index->source_rows;
    i64 bytes = LEAST_BAND_BYTES, most = BAND_BYTES / columns;
    while (2 * bytes <= most)
        bytes *= 2;
    return bytes <= most ? bytes / size_of(p->r.values.dtype) : 0;
}

/* The outer rows of a slab: whole bands or sectors, within the scratch that an indexed call may
 * take. */
static i64 slab_width(const Call *call, const Problem *p) {
    const Reduction *r = &p->r;
    i64 n = p->index->n, rows = p->index->rows;
    i64 size = size_of(r->values.dtype), sector = LEAST_ROW_BYTES / size;
    i64 each = p->index->source_rows * size + rows * size_of(r->out.dtype) +
               (n / RUN + smaller(rows, n / RUN)) * size_of(accumulator_of(r->values.dtype));
    i64 allowed = n * (r->extents.outer * size / SHARE + INDEX_BYTES);
    if (call->tuning->gpu_shape) {
        allowed += GPU_BYTES;
    } else {
        i64 cached = smaller(CPU_BYTES / each, BLOCK_WIDTH);
        allowed = larger(smaller(allowed, cached * each), CACHE_LINE / size * each);
    }
    i64 width = smaller(allowed / each, r->extents.outer), band = band_width(call, p);
    i64 unit = band && band <= width ? band : sector;
    return width == r->extents.outer && !call->tuning->gpu_shape ? width : width / unit * unit;
}

/* A slab copies every element of the values and of the output, so neither should outnumber the
 * addends. */
Fit fit_slabs(const Call *call, const Problem *p) {
    bool transposes = is_transposed(&p->r) && p->r.extents.inner >= LEAST_COLUMNS;
    if (!transposes && !is_along_last_axis(&p->r))
        return IMPOSSIBLE;
    Problem outside = *p;
    outside.r = with_columns_outside(p->r);
    if (slab_width(call, &outside) == 0)
        return IMPOSSIBLE;
    i64 least = call->tuning->gpu_shape ? GPU_LEAST_ENTRIES : CPU_LEAST_ENTRIES;
    bool is_near = call->tuning->gpu_shape && !transposes && is_in_order(p) &&
                   p->index->source_rows <= NEAR_BYTES / size_of(p->r.values.dtype);
    return preferred_if(
        !is_near && p->index->n >= larger(larger(p->index->rows, p->index->source_rows), least));
}

/* The outer rows from `first` on, as columns. */
static View as_columns(View v, i64 first) {
    v.at += (u64)(first * v.outer);
    v.inner = v.outer;
    v.outer = v.mid = 0;
    return v;
}

static View transposed(View matrix) {
    return (View){matrix.at, matrix.buffer, .row = matrix.inner, .inner = matrix.row,
                  .dtype = matrix.dtype};
}

static void copy_matrix(Call *call, View to, View from, i64 rows, i64 width) {
    map(call,
        &(Map){.kind = MAP_COPY, .out = to, .a = from, .rows = rows, .extents = {1, 1, width}});
}

static Reduction in_bands(Reduction wide, i64 band) {
    if (band == 0 || wide.extents.inner % band != 0)
        return wide;
    wide.extents = (Extents){wide.extents.inner / band, 1, band};
    wide.values.outer = band * wide.values.inner;
    wide.out.outer = band * wide.out.inner;
    return wide;
}

static void sum_slab(Call *call, const Problem *p, const Segments *segments, i64 first, i64 width) {
    const Reduction *r = &p->r;
    int dtype = r->values.dtype;
    i64 length = p->index->source_rows;
    View out = as_columns(r->out, first);
    Reduction wide = *r;
    wide.extents = (Extents){1, 1, width};
    wide.values = scratch_rows(call, dtype, length, wide.extents);
    wide.out = scratch_rows(call, out.dtype, segments->rows, wide.extents);
    Map fill = {.kind = MAP_COPY,
                .out = wide.values,
                .a = as_columns(r->values, first),
                .rows = length,
                .extents = wide.extents};
    /* Where the slab can hold the addends unrounded, the weights are read in order. */
    if (r->weights.buffer && !r->take.buffer && accumulator_of(dtype) == dtype) {
        fill.kind = MAP_PRODUCT;
        fill.b = r->weights;
        fill.store = plain_store(dtype);
        wide.weights = (View){0};
    }
    map(call, &fill);
    if (r->store.accumulate)
        copy_matrix(call, wide.out, out, segments->rows, width);
    Reduction banded = in_bands(wide, band_width(call, p));
    if (sweeps_columns(call, p->index))
        run_runs(call, &(Problem){banded, .segments = segments});
    else
        reduce_segments(call, &banded, segments, NULL, ORDERED);
    if (out.row == size_of(out.dtype))
        copy_matrix(call, transposed(out), transposed(wide.out), width, segments->rows);
    else
        copy_matrix(call, out, wide.out, segments->rows, width);
}

/* The slabs take turns in one stretch of scratch. */
void run_slabs(Call *call, Problem *p) {
    p->r = with_columns_outside(p->r);
    Segments segments = segments_of_index(call, p->index, &p->r.take);
    if (hashes_in_order(call, p->index)) {
        hash_in_order(call, p->index->hashing, p->r.take, segments.order);
        segments.order = (List){0};
    }
    if (sweeps_columns(call, p->index))
        order_runs(call, &segments, p->r.take, p->index->source_rows);
    i64 width = slab_width(call, p), outer = p->r.extents.outer;
    size_t start = call->scratch_used, end = start;
    for (i64 first = 0; first < outer; first += width) {
        call->scratch_used = start;
        sum_slab(call, p, &segments, first, smaller(width, outer - first));
        end = call->scratch_used > end ? call->scratch_used : end;
    }
    call->scratch_used = end;
}
