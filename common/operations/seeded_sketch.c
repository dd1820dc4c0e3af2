/* The seeded sketch: the hash makes keys and weights, and the indexed sums do the rest. */
#include "samesum/sketch.h"

#include "common/matrix/matrix.h"
#include "common/operations/sums.h"
#include "common/primitives/last_axis.h"

#define SEEDED_OPTIONS (TAKES_AXIS | TAKES_STORE | TAKES_OFFSET | TAKES_EXACT)
#define LISTED_ENTRIES_EACH 6 /* for each column of a matrix, from which its hashes are listed */

typedef struct {
    Indexed indexed; /* the table is the output, and the entries are the input */
    const samesum_sketch *sketch;
    const samesum_sparse *sparse;
    const samesum_tensor *stored; /* of any sparse input: its values, each with a column to hash */
    i64 columns;                  /* to hash */
} Seeded;

/* The call covers `covered` columns from the offset on, and hashes `hashed` of them. */
static samesum_status check_sketch(const samesum_sketch *sketch, i64 offset, i64 covered,
                                   i64 hashed) {
    REQUIRE(sketch, SAMESUM_BAD_ARGUMENT, "sketch is NULL");
    REQUIRE(sketch->in_dim >= 0, SAMESUM_BAD_ARGUMENT, "in_dim is %" PRId64 ", below 0",
            sketch->in_dim);
    REQUIRE(sketch->nnz >= 1 && sketch->nnz <= sketch->out_dim, SAMESUM_BAD_ARGUMENT,
            "nnz is %" PRId64 ", but must be from 1 to out_dim, which is %" PRId64, sketch->nnz,
            sketch->out_dim);
    REQUIRE(offset >= 0 && offset <= sketch->in_dim - covered, SAMESUM_BAD_ARGUMENT,
            "%" PRId64 " columns from offset %" PRId64 " do not lie within in_dim %" PRId64,
            covered, offset, sketch->in_dim);
    REQUIRE(hashed <= MOST_INDICES / sketch->nnz, SAMESUM_TOO_LARGE,
            "%" PRId64 " columns with nnz %" PRId64 " pass the 2^31-1 entries of one call", hashed,
            sketch->nnz);
    return SAMESUM_OK;
}

/* `columns` and `buckets` are the logical shapes on the two sides of the sketch. */
static samesum_status check_sides(Call *call, Seeded *s, const samesum_tensor *columns,
                                  const char *buckets_name, const samesum_tensor *buckets,
                                  int data) {
    Indexed *x = &s->indexed;
    int axis = x->options.axis;
    s->columns = s->stored ? s->stored->shape[0] : columns->shape[axis];
    TRY(check_sketch(s->sketch, x->options.offset, columns->shape[axis], s->columns));
    samesum_tensor expected = replace_axes(*columns, axis, 1, s->sketch->out_dim, 0);
    TRY(check_same_shape(buckets_name, buckets, &expected));
    REQUIRE(!is_integer(data), SAMESUM_BAD_DTYPE, "the data is %s, not a float type",
            samesum_dtype_name(data));
    x->indexed_axes = 1;
    TRY(check_sum(call, &x->options, &x->table, data));
    split_parts(x);
    return SAMESUM_OK;
}

/* The entries, column by column, as an index. Locating it writes the reduction's weights. */
static Index hashed_index(Call *call, const Seeded *s, Hashing *hashing, Reduction *sum) {
    i64 nnz = s->sketch->nnz, n = s->columns * nnz;
    sum->weights = scratch_list(call, accumulator_of(s->indexed.entries.dtype), n);
    *hashing = (Hashing){s->sketch, s->indexed.options.offset, s->columns, s->sparse, sum->weights};
    hashing->weights.inner = sum->weights.row;
    hashing->weights.row *= nnz;
    return (Index){.hashing = hashing,
                   .n = n,
                   .rows = s->sketch->out_dim,
                   .bounds = s->sparse ? BOUNDS_SKIP : BOUNDS_ERROR,
                   .source_rows = s->columns};
}

static void sum_by_bucket(Call *call, const Seeded *s, Reduction *sum, const Index *index) {
    reduce_by_index(call, sum, index, rule_for(&s->indexed.options, sum->values.dtype), NULL);
}

static void sum_by_column(Call *call, const Seeded *s, Reduction *sum, const Index *index) {
    Rule rule = rule_for(&s->indexed.options, sum->values.dtype);
    if (rule != EXACT && suits_codes(call, sum, index) && !sum->store.accumulate) {
        gather_last_axis(call, sum, index);
        return;
    }
    Segments columns = equal_segments(s->columns, s->sketch->nnz);
    sum->take = locate(call, index, WANT_KEYS).keys;
    reduce_segments(call, sum, &columns, NULL, rule);
}

static samesum_status run(Call *call, const Seeded *s,
                          void (*direction)(Call *, const Seeded *, Reduction *, const Index *)) {
    const Indexed *x = &s->indexed;
    while (next_pass(call)) {
        if (s->sparse)
            check_row_ids(call, "x", s->sparse);
        if (is_empty(&x->table) || is_empty(&x->entries)) {
            store_nothing(call, &x->table, &x->options);
            continue;
        }
        Arrangement arranged;
        arrange(call, x, INTO_TABLE, &arranged);
        Reduction sum = reduction_of(call, x, &arranged);
        Hashing hashing;
        Index index = hashed_index(call, s, &hashing, &sum);
        direction(call, s, &sum, &index);
        finish_arrangement(call, &arranged);
    }
    return call->status;
}

samesum_status samesum_sketch_apply(samesum_context *ctx, const samesum_tensor *out,
                                    const samesum_sketch *sketch, const samesum_array *x,
                                    const samesum_options *options) {
    Call call;
    Seeded s = {.sketch = sketch};
    int32_t *axis = &s.indexed.options.axis;
    TRY(begin_linear_call(&call, ctx, "sketch_apply"));
    TRY(check_options(&s.indexed.options, options, SEEDED_OPTIONS));
    TRY(check_output(&call, "out", out));
    TRY(check_array_input(&call, "x", x));
    s.sparse = x->sparse;
    s.stored = x->sparse ? &x->sparse->values : NULL;
    s.indexed.table = *out;
    s.indexed.entries = *values_of(x);
    samesum_tensor columns = logical_shape(x);
    TRY(check_axis(axis, x->sparse ? 0 : -1, "x", &columns));
    REQUIRE(!x->sparse || *axis == 0, SAMESUM_BAD_ARGUMENT,
            "axis is %d, but a row-sparse x is sketched along axis 0", *axis);
    TRY(check_sides(&call, &s, &columns, "out", out, columns.dtype));
    return run(&call, &s, sum_by_bucket);
}

/* A column that several entries share is quicker to look up than to hash for each. */
static Hashes hashes_for(Call *call, const Seeded *s, const samesum_tensor *matrix) {
    const samesum_sketch *sketch = s->sketch;
    i64 offset = s->indexed.options.offset, columns = matrix->shape[s->indexed.options.axis];
    int weights_dtype = accumulator_of(part_dtype(matrix->dtype));
    Hashes hashes = {.seeded = seeded_hash(sketch, offset, weights_dtype)};
    if (columns == 0 || columns > s->columns / LISTED_ENTRIES_EACH)
        return hashes;
    hashes.buckets = scratch_list(call, index_dtype_for(sketch->out_dim), columns * sketch->nnz);
    hashes.weights = scratch_list(call, weights_dtype, columns * sketch->nnz);
    hashes.buckets.inner = columns * hashes.buckets.row;
    hashes.weights.inner = columns * hashes.weights.row;
    hash_columns(call, &(Hashing){sketch, offset, columns, NULL, hashes.weights},
                 (Located){.keys = hashes.buckets});
    return hashes;
}

samesum_status samesum_sketch_apply_matrix(samesum_context *ctx, const samesum_tensor *out,
                                           const samesum_sketch *sketch, const samesum_matrix *x,
                                           const samesum_options *options) {
    Call call;
    Seeded s = {.sketch = sketch};
    samesum_options *chosen = &s.indexed.options;
    samesum_tensor columns;
    TRY(begin_linear_call(&call, ctx, "sketch_apply_matrix"));
    TRY(check_options(chosen, options, SEEDED_OPTIONS));
    TRY(check_output(&call, "out", out));
    TRY(check_matrix(&call, x, &columns));
    s.stored = &x->values;
    s.indexed.table = *out;
    TRY(check_axis(&chosen->axis, -1, "x", &columns));
    TRY(check_sides(&call, &s, &columns, "out", out, columns.dtype));
    while (next_pass(&call))
        sketch_matrix(&call, out, x, hashes_for(&call, &s, &columns), chosen);
    return call.status;
}

samesum_status samesum_sketch_transpose(samesum_context *ctx, const samesum_tensor *out,
                                        const samesum_sketch *sketch, const samesum_tensor *y,
                                        const samesum_options *options) {
    Call call;
    Seeded s = {.sketch = sketch};
    TRY(begin_linear_call(&call, ctx, "sketch_transpose"));
    TRY(check_options(&s.indexed.options, options, SEEDED_OPTIONS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "y", y));
    s.indexed.table = *out;
    s.indexed.entries = *y;
    TRY(check_axis(&s.indexed.options.axis, -1, "out", out));
    TRY(check_sides(&call, &s, out, "y", y, backward_dtype(out, y)));
    return run(&call, &s, sum_by_column);
}

static View transposed_list(const Call *call, const samesum_tensor *t) {
    View list = start_view(call, t);
    list.row = byte_stride(t, 1);
    list.inner = byte_stride(t, 0);
    return list;
}

samesum_status samesum_sketch_hashes(samesum_context *ctx, const samesum_tensor *h,
                                     const samesum_tensor *s, const samesum_sketch *sketch,
                                     const samesum_options *options) {
    Call call;
    samesum_options chosen;
    TRY(begin_call(&call, ctx, "sketch_hashes"));
    TRY(check_options(&chosen, options, TAKES_OFFSET));
    TRY(check_output(&call, "h", h));
    TRY(check_output(&call, "s", s));
    i64 columns = h->rank == 2 ? h->shape[1] : 0;
    TRY(check_sketch(sketch, chosen.offset, columns, columns));
    REQUIRE(h->rank == 2 && h->shape[0] == sketch->nnz, SAMESUM_BAD_ARGUMENT,
            "h has shape %s, not (%" PRId64 ", d)", shape_text(h).text, sketch->nnz);
    TRY(check_same_shape("s", s, h));
    REQUIRE(h->dtype == SAMESUM_I64 || h->dtype == index_dtype_for(sketch->out_dim - 1),
            SAMESUM_BAD_DTYPE, "h is %s, not i64 or an i32 that holds every bucket",
            samesum_dtype_name(h->dtype));
    REQUIRE(s->dtype == SAMESUM_F32 || s->dtype == SAMESUM_F64, SAMESUM_BAD_DTYPE,
            "s is %s, not f32 or f64", samesum_dtype_name(s->dtype));
    while (next_pass(&call)) {
        if (columns > 0)
            hash_columns(
                &call, &(Hashing){sketch, chosen.offset, columns, NULL, transposed_list(&call, s)},
                (Located){.keys = transposed_list(&call, h)});
    }
    return call.status;
}
