#include "samesum/along_axis.h"

#include "common/operations/lines.h"
#include "common/operations/sums.h"
#include "common/primitives/take.h"

samesum_status samesum_add_along_axis(samesum_context *ctx, const samesum_tensor *out,
                                      const samesum_tensor *index, const samesum_tensor *values,
                                      const samesum_options *options) {
    Call call;
    Indexed x = {0};
    bool in_place;
    TRY(begin_linear_call(&call, ctx, "add_along_axis"));
    TRY(check_options(&x.options, options,
                      TAKES_AXIS | TAKES_STORE | TAKES_BOUNDS | TAKES_A | TAKES_SORTED |
                          TAKES_EXACT | ACCUMULATES));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "values", values));
    x.table = *out;
    TRY(check_start(&call, &x, &in_place));
    TRY(check_lines(&call, &x, index, "out", "values", values));
    TRY(check_sum(&call, &x.options, out, values->dtype));
    samesum_tensor start = in_place ? x.table : in_line_order(&x, x.options.a);
    split_parts(&x);
    while (next_pass(&call))
        sum_into_table(&call, &x, in_place ? NULL : &start);
    return call.status;
}

/* Sets the table to `a`, broadcast along the other axes than the indexed one. */
static samesum_status check_table(Indexed *x, const samesum_tensor *a, const samesum_tensor *out) {
    TRY(check_axis(&x->options.axis, 0, "a", a));
    int axis = x->options.axis;
    x->table = *a;
    samesum_tensor like = *out;
    like.shape[axis] = a->shape[axis];
    REQUIRE(a->rank == out->rank && broadcast_to(&x->table, &like), SAMESUM_BAD_ARGUMENT,
            "a has shape %s, which does not broadcast to out's %s apart from axis %d",
            shape_text(a).text, shape_text(out).text, axis);
    return check_shape("a", &x->table);
}

samesum_status samesum_take_along_axis(samesum_context *ctx, const samesum_tensor *out,
                                       const samesum_tensor *index, const samesum_tensor *a,
                                       const samesum_options *options) {
    Call call;
    Indexed x = {0};
    TRY(begin_linear_call(&call, ctx, "take_along_axis"));
    TRY(check_options(&x.options, options, TAKES_AXIS | TAKES_BOUNDS));
    TRY(check_output(&call, "out", out));
    TRY(check_input(&call, "a", a));
    TRY(check_same_dtype("out", out, a->dtype));
    TRY(check_table(&x, a, out));
    int axis = x.options.axis;
    samesum_tensor table = x.table;
    TRY(check_lines(&call, &x, index, "a", "out", out));
    samesum_tensor wide = *index;
    REQUIRE(broadcast_to(&wide, out), SAMESUM_BAD_ARGUMENT,
            "index has shape %s, which does not broadcast to out's %s", shape_text(index).text,
            shape_text(out).text);
    split_parts(&x);
    while (next_pass(&call)) {
        if (!x.index.lines) {
            gather_rows(&call, &x, out, true);
            continue;
        }
        locate(&call, &x.index, 0);
        take_elements(&call, out, &table, &wide, axis, x.options.bounds);
    }
    return call.status;
}
