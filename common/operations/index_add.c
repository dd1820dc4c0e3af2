#include "samesum/dense.h"

#include "common/operations/sums.h"
#include "common/primitives/map.h"

#define INDEXED_OPTIONS                                                                            \
    (TAKES_AXIS | TAKES_STORE | TAKES_BOUNDS | TAKES_SOURCE | TAKES_SOURCE_BOUNDS |                \
     TAKES_WEIGHTS | TAKES_EXACT)

/* A run's number has 32 bits. */
#define MOST_SPREAD_ADDENDS ((i64)1 << 37)

samesum_status samesum_index_add(samesum_context *ctx, const samesum_tensor *out,
                                 const samesum_index *index, const samesum_tensor *values,
                                 const samesum_options *options) {
    Call call;
    Indexed x = {0};
    bool in_place;
    TRY(begin_linear_call(&call, ctx, "index_add"));
    TRY(check_options(&x.options, options, INDEXED_OPTIONS | TAKES_A | TAKES_SORTED | ACCUMULATES));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "values", values));
    x.table = *out;
    TRY(check_start(&call, &x, &in_place));
    TRY(check_index(&call, &x, index, (IndexRole){.index = "index", .table = "out"}));
    TRY(check_entries(&x, "values", values));
    TRY(check_weights(&call, &x, "weights", x.options.weights, values->dtype));
    TRY(check_sum(&call, &x.options, out, values->dtype));
    split_parts(&x);
    while (next_pass(&call))
        sum_into_table(&call, &x, in_place ? NULL : x.options.a);
    return call.status;
}

static samesum_status check_spread(const Indexed *x, const samesum_tensor *out) {
    samesum_tensor entries = entries_shape(x);
    i64 row_elements = element_count(out) / larger(x->index.source_rows, 1);
    i64 addends = row_elements ? element_count(&entries) / row_elements : 0;
    REQUIRE(addends <= MOST_SPREAD_ADDENDS, SAMESUM_TOO_LARGE,
            "a column of out has %" PRId64 " addends, over 2^37", addends);
    return SAMESUM_OK;
}

samesum_status samesum_index_add_backward(samesum_context *ctx, const samesum_tensor *out,
                                          const samesum_index *index, const samesum_tensor *grad,
                                          const samesum_options *options) {
    Call call;
    Indexed x = {0};
    TRY(begin_linear_call(&call, ctx, "index_add_backward"));
    TRY(check_options(&x.options, options, INDEXED_OPTIONS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "grad", grad));
    x.table = *grad;
    TRY(check_index(&call, &x, index, (IndexRole){.index = "index", .table = "grad"}));
    TRY(check_entries(&x, "out", out));
    TRY(check_spread(&x, out));
    TRY(check_weights(&call, &x, "weights", x.options.weights, backward_dtype(out, grad)));
    TRY(check_sum(&call, &x.options, out, backward_dtype(out, grad)));
    split_parts(&x);
    while (next_pass(&call))
        sum_into_entries(&call, &x, out);
    return call.status;
}
