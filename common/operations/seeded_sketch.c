/* The seeded sketch: the hash makes keys and weights, and the indexed sums do the rest. */
#include "samesum/sketch.h"

#include "common/operations/sums.h"
#include "common/primitives/last_axis.h"
#include "common/primitives/scatter.h"

#define SEEDED_OPTIONS (TAKES_AXIS | TAKES_STORE | TAKES_OFFSET)

typedef struct {
    Indexed indexed; /* the table is the output, and the entries are the input */
    const samesum_sketch *sketch;
    const samesum_sparse *sparse;
    i64 columns; /* to hash */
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
    s->columns = s->sparse ? s->sparse->rows.shape[0] : columns->shape[axis];
    TRY(check_sketch(s->sketch, x->options.offset, columns->shape[axis], s->columns));
    samesum_tensor expected = replace_axes(*columns, axis, 1, s->sketch->out_dim, 0);
    TRY(check_same_shape(buckets_name, buckets, &expected));
    REQUIRE(is_float(data), SAMESUM_BAD_DTYPE, "the data is %s, not a float type",
            samesum_dtype_name(data));
    x->indexed_axes = 1;
    return check_sum(call, &x->options, &x->table, data);
}

static View by_column(View list, i64 nnz) {
    list.inner = list.row;
    list.row *= nnz;
    return list;
}

/* Lists the entries column by column, with the wanted lists beside their keys. */
static Located hash_entries(Call *call, const Seeded *s, unsigned wanted, View *weights) {
    i64 nnz = s->sketch->nnz, n = s->columns * nnz;
    Located located = {.keys = sortable_list(call, index_dtype_for(s->sketch->out_dim), n)};
    if (wanted & WANT_TAKE)
        located.take = scratch_list(call, SAMESUM_I32, n);
    if (wanted & WANT_ORDER)
        located.order = sortable_list(call, SAMESUM_I32, n);
    *weights = scratch_list(call, accumulator_of(s->indexed.entries.dtype), n);
    hash_columns(call, s->sketch, s->indexed.options.offset, s->columns, s->sparse,
                 (Located){by_column(located.keys, nnz), located.take, located.order},
                 by_column(*weights, nnz));
    return located;
}

static void sum_by_bucket(Call *call, const Seeded *s, Sum *sum) {
    bool atomics =
        !s->indexed.options.ordered && suits_atomics(call, sum, s->columns * s->sketch->nnz);
    unsigned wanted = (s->sketch->nnz > 1 ? WANT_TAKE : 0) | (atomics ? 0 : WANT_ORDER);
    Located located = hash_entries(call, s, wanted, &sum->weights);
    Index entries = {.n = s->columns * s->sketch->nnz,
                     .rows = s->sketch->out_dim,
                     .bounds = s->sparse ? BOUNDS_SKIP : BOUNDS_ERROR,
                     .source_rows = s->columns};
    sum->take = located.take;
    if (atomics)
        scatter(call, sum, located.keys, entries.n, entries.rows);
    else
        sort_and_sum(call, sum, located, &entries);
}

static void sum_by_column(Call *call, const Seeded *s, Sum *sum) {
    View keys = hash_entries(call, s, 0, &sum->weights).keys;
    if (s->sketch->nnz == 1 && suits_gathering_lines(call, sum, s->columns, s->sketch->out_dim)) {
        gather_last_axis(call, sum, keys, s->columns, s->sketch->out_dim);
        return;
    }
    sum->take = keys;
    sum_equal_groups(call, sum, s->columns, s->sketch->nnz);
}

static samesum_status run(Call *call, const Seeded *s,
                          void (*direction)(Call *, const Seeded *, Sum *)) {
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
        Sum sum = sum_of(call, x, &arranged);
        direction(call, s, &sum);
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
    TRY(begin_call(&call, ctx, "sketch_apply"));
    TRY(check_options(&s.indexed.options, options, SEEDED_OPTIONS));
    TRY(check_output(&call, "out", out));
    TRY(check_array_input(&call, "x", x));
    s.sparse = x->sparse;
    s.indexed.table = *out;
    s.indexed.entries = *values_of(x);
    samesum_tensor columns = logical_shape(x);
    TRY(check_axis(axis, x->sparse ? 0 : -1, "x", &columns));
    REQUIRE(!x->sparse || *axis == 0, SAMESUM_BAD_ARGUMENT,
            "axis is %d, but a row-sparse x is sketched along axis 0", *axis);
    TRY(check_sides(&call, &s, &columns, "out", out, columns.dtype));
    return run(&call, &s, sum_by_bucket);
}

samesum_status samesum_sketch_transpose(samesum_context *ctx, const samesum_tensor *out,
                                        const samesum_sketch *sketch, const samesum_tensor *y,
                                        const samesum_options *options) {
    Call call;
    Seeded s = {.sketch = sketch};
    TRY(begin_call(&call, ctx, "sketch_transpose"));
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
            hash_columns(&call, sketch, chosen.offset, columns, NULL,
                         (Located){.keys = transposed_list(&call, h)}, transposed_list(&call, s));
    }
    return call.status;
}
