/* The count sketch with the caller's hashes: index_add with h as the index and s as the weights. */
#include "samesum/sketch.h"

#include "common/matrix/matrix.h"
#include "common/operations/sums.h"

#define SKETCH_OPTIONS (TAKES_AXIS | TAKES_STORE | TAKES_BOUNDS | TAKES_EXACT)

typedef struct {
    Indexed indexed;
    samesum_tensor signs; /* s as (d) */
} CountSketch;

/* The table has out_dim along the axis, and the entries have d. */
static samesum_status check_hashes(Call *call, CountSketch *c, const samesum_index *h,
                                   const samesum_tensor *s, const char *buckets_name,
                                   const char *columns_name, int data) {
    Indexed *x = &c->indexed;
    TRY(check_index(call, x, h, (IndexRole){"h", buckets_name, -1, true, true}));
    samesum_tensor expected = entries_shape(x);
    TRY(check_same_shape(columns_name, &x->entries, &expected));
    x->index.source_rows = x->index.n;
    TRY(check_shape("s", s));
    c->signs = s->rank == 2 && s->shape[0] == 1 ? drop_axis(*s, 0) : *s;
    REQUIRE(c->signs.rank == 1, SAMESUM_BAD_ARGUMENT, "s has shape %s, not (d) or (1, d)",
            shape_text(s).text);
    return check_weights(call, x, "s", &c->signs, data);
}

samesum_status samesum_count_sketch(samesum_context *ctx, const samesum_tensor *out,
                                    const samesum_index *h, const samesum_tensor *s,
                                    const samesum_tensor *x, const samesum_options *options) {
    Call call;
    CountSketch c = {0};
    TRY(begin_linear_call(&call, ctx, "count_sketch"));
    TRY(check_options(&c.indexed.options, options, SKETCH_OPTIONS | TAKES_SORTED));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "x", x));
    c.indexed.table = *out;
    c.indexed.entries = *x;
    TRY(check_hashes(&call, &c, h, s, "out", "x", x->dtype));
    TRY(check_sum(&call, &c.indexed.options, out, x->dtype));
    split_parts(&c.indexed);
    while (next_pass(&call))
        sum_into_table(&call, &c.indexed, NULL);
    return call.status;
}

static Hashes checked_hashes(Call *call, const CountSketch *c) {
    const Index *h = &c->indexed.index;
    if (h->is_sorted)
        check_alone(call, h);
    View buckets = h->planned ? h->coordinates : locate(call, h, WANT_KEYS).keys;
    return (Hashes){buckets,
                    list_view(call, &c->signs),
                    {.out_dim = h->rows, .nnz = divider(1), .band = h->rows}};
}

samesum_status samesum_count_sketch_matrix(samesum_context *ctx, const samesum_tensor *out,
                                           const samesum_index *h, const samesum_tensor *s,
                                           const samesum_matrix *x,
                                           const samesum_options *options) {
    Call call;
    CountSketch c = {0};
    TRY(begin_linear_call(&call, ctx, "count_sketch_matrix"));
    TRY(check_options(&c.indexed.options, options, SKETCH_OPTIONS | TAKES_SORTED));
    TRY(check_output(&call, "out", out));
    TRY(check_matrix(&call, x, &c.indexed.entries));
    c.indexed.table = *out;
    TRY(check_hashes(&call, &c, h, s, "out", "x", x->values.dtype));
    TRY(check_sum(&call, &c.indexed.options, out, x->values.dtype));
    while (next_pass(&call))
        sketch_matrix(&call, out, x, checked_hashes(&call, &c), &c.indexed.options);
    return call.status;
}

samesum_status samesum_count_sketch_backward(samesum_context *ctx, const samesum_tensor *out,
                                             const samesum_index *h, const samesum_tensor *s,
                                             const samesum_tensor *grad,
                                             const samesum_options *options) {
    Call call;
    CountSketch c = {0};
    TRY(begin_linear_call(&call, ctx, "count_sketch_backward"));
    TRY(check_options(&c.indexed.options, options, SKETCH_OPTIONS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "grad", grad));
    c.indexed.table = *grad;
    c.indexed.entries = *out;
    TRY(check_hashes(&call, &c, h, s, "grad", "out", backward_dtype(out, grad)));
    TRY(check_sum(&call, &c.indexed.options, out, backward_dtype(out, grad)));
    split_parts(&c.indexed);
    while (next_pass(&call))
        sum_into_entries(&call, &c.indexed, out);
    return call.status;
}
