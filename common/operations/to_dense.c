/* A row-sparse array into a dense one: to_dense and sparse_add. */
#include "samesum/sparse.h"

#include "common/check.h"
#include "common/operations/rows.h"
#include "common/primitives/locate.h"

static samesum_status check_pair(Call *call, const samesum_tensor *out, const samesum_sparse *x) {
    TRY(check_output(call, "out", out));
    TRY(check_sparse_input(call, "x", x));
    samesum_tensor expected = logical_shape(&(samesum_array){.sparse = x});
    return check_same_shape("out", out, &expected);
}

static void put_rows(Call *call, const samesum_tensor *out, const samesum_sparse *x, MapKind kind,
                     Store store) {
    if (is_empty(out) || is_empty(&x->values))
        return;
    Rows from = rows_of(call, &x->values, 1);
    Rows to = rows_of(call, out, 1);
    map(call, &(Map){.kind = kind,
                     .out = to.view,
                     .a = from.view,
                     .put = list_view(call, &x->rows),
                     .count = count_view(call, x),
                     .rows = x->rows.shape[0],
                     .extents = {1, 1, to.width},
                     .store = store});
    finish_rows(call, &to);
}

samesum_status samesum_to_dense(samesum_context *ctx, const samesum_tensor *out,
                                const samesum_sparse *x) {
    Call call;
    TRY(begin_linear_call(&call, ctx, "to_dense"));
    TRY(check_pair(&call, out, x));
    TRY(check_same_dtype("out", out, x->values.dtype));
    while (next_pass(&call)) {
        check_row_ids(&call, "x", x);
        copy_tensor(&call, out, NULL);
        put_rows(&call, out, x, MAP_COPY, (Store){0});
    }
    return call.status;
}

samesum_status samesum_sparse_add(samesum_context *ctx, const samesum_tensor *out,
                                  const samesum_sparse *x, const samesum_options *options) {
    Call call;
    samesum_options chosen;
    TRY(begin_linear_call(&call, ctx, "sparse_add"));
    TRY(check_options(&chosen, options, TAKES_ALPHA | ACCUMULATES));
    TRY(check_pair(&call, out, x));
    TRY(check_sum(&call, &chosen, out, x->values.dtype));
    while (next_pass(&call)) {
        check_row_ids(&call, "x", x);
        put_rows(&call, out, x, MAP_PRODUCT,
                 store_for(&call, &chosen, part_dtype(x->values.dtype)));
    }
    return call.status;
}
