/* sum, square_sum and its backward. Axes are merged until the kernels' four hold them; the rare
 * layout that has too many is packed. The rows of a row-sparse array stay an axis of their own. */
#include "common/operations/squares.h"
#include "common/operations/sums.h"
#include "common/primitives/map.h"
#include "common/primitives/reduce_rows.h"

enum { X, SUMS, RESULT };

static Axis rows_of(const samesum_tensor *const operands[OPERANDS]) {
    Axes rows = axes_of(operands, 1);
    return take_axis(&rows, 0);
}

static void copy_row_ids(Call *call, const samesum_sparse *out, const samesum_sparse *x) {
    set_row_ids(call, out, list_view(call, &x->rows), count_view(call, x), x->rows.shape[0]);
}

/* Each thread sums down a column, and its neighbours lie beside it in memory. */
static void sum_columns(Call *call, const Squares *s, Axis summed, Axes kept) {
    Axis inner = take_axis(&kept, kept.count - 1), mid = take_axis(&kept, kept.count - 1);
    const Axis placed[4] = {take_axis(&kept, 0), summed, mid, inner};
    Reduction sum = {.out = with_strides(start_view(call, &s->sums), placed, SUMS),
                     .values = with_strides(start_view(call, &s->stored), placed, X),
                     .extents = {placed[0].extent, mid.extent, inner.extent},
                     .squares = s->kind == REDUCE_SQUARES,
                     .store = store_for(call, &s->options, s->stored.dtype)};
    Segments all_rows = equal_segments(1, summed.extent);
    all_rows.stored_length = list_of(count_view(call, s->x->sparse));
    reduce_segments(call, &sum, &all_rows, NULL, ORDERED);
}

static bool suits_columns(const Squares *s, const Axes *summed, const Axes *kept) {
    if (kept->count == 0 || kept->count > 3)
        return false;
    if (s->x->sparse)
        return s->summed & 1 && summed->count == 0;
    i64 across = magnitude(kept->axis[kept->count - 1].stride[X]);
    return summed->count == 1 && across != 0 && across < magnitude(summed->axis[0].stride[X]);
}

/* False, with nothing launched, if the layout has too many axes. */
static bool sum_squares(Call *call, const Squares *s, bool puts_rows) {
    const samesum_tensor *const operands[OPERANDS] = {&s->stored, &s->sums};
    const samesum_sparse *x = s->x->sparse;
    unsigned mergeable = x ? ~1u : ~0u;
    Axes summed = axes_of(operands, s->summed & mergeable);
    Axes kept = axes_of(operands, s->kept & mergeable);
    sort_axes(&kept, X);
    merge_axes(&kept);
    Rule rule = rule_for(&s->options, s->stored.dtype);
    if (rule == EXACT)
        sort_axes(&summed, X);
    merge_axes(&summed);
    Axis rows = rows_of(operands);
    if (puts_rows) /* the one stored row may go to any of the output's */
        rows.stride[SUMS] = byte_stride(&s->sums, 0);
    if (rule != EXACT && suits_columns(s, &summed, &kept)) {
        sum_columns(call, s, x ? rows : summed.axis[0], kept);
        return true;
    }
    bool sums_rows = x && s->summed & 1;
    Axis placed[4];
    placed[3] = take_axis(&summed, summed.count - 1);
    placed[0] = sums_rows ? rows : take_axis(&summed, 0);
    placed[1] = x && !sums_rows ? rows : take_axis(&kept, 0);
    placed[2] = take_axis(&kept, 0);
    if (summed.count + kept.count > 0)
        return false;
    RowReduction sum = {.out = with_strides(start_view(call, &s->sums), placed, SUMS),
                        .a = with_strides(start_view(call, &s->stored), placed, X),
                        .put = list_view(call, puts_rows ? &x->rows : NULL),
                        .count = count_view(call, x),
                        .count_scale = sums_rows && x->count.memory ? placed[3].extent : 0,
                        .rows = placed[1].extent,
                        .extents = {placed[0].extent, placed[2].extent, placed[3].extent},
                        .store = store_for(call, &s->options, s->stored.dtype),
                        .kind = s->kind};
    if (rule == EXACT)
        reduce_rows_exactly(call, &sum);
    else
        reduce_rows(call, &sum);
    return true;
}

/* Copies of x and the sums whose kept axes merge, as do the summed ones. */
static Squares packed_squares(Call *call, Squares s, unsigned slowest) {
    s.stored = packed_copy(call, &s.stored, slowest);
    s.sums = packed_copy(call, &s.sums, 0);
    return s;
}

static void zero_stored_sums(Call *call, const Squares *s) {
    samesum_tensor sums = is_row_major(&s->sums) ? s->sums : packed_copy(call, &s->sums, 0);
    View out = list_view(call, &sums);
    out.inner = size_of(sums.dtype);
    map(call, &(Map){.kind = MAP_COPY,
                     .out = out,
                     .count = count_view(call, s->x->sparse),
                     .rows = s->stored.shape[0],
                     .extents = {1, 1, extent_product(&sums, 1, sums.rank)}});
    if (!is_row_major(&s->sums))
        copy_tensor(call, &s->sums, &sums);
}

static void square_sum(Call *call, const samesum_array *out, const Squares *s) {
    const samesum_sparse *x = s->x->sparse;
    if (x)
        check_row_ids(call, "x", x);
    if (x && out->sparse)
        copy_row_ids(call, out->sparse, x);
    bool puts_rows = x && out->dense && s->kept & 1;
    bool has_addends = !is_empty(&s->stored);
    if (out->dense && (puts_rows || !has_addends))
        store_nothing(call, out->dense, &s->options);
    if (is_empty(&s->sums))
        return;
    if (!has_addends) {
        if (out->sparse)
            zero_stored_sums(call, s);
    } else if (!sum_squares(call, s, puts_rows)) {
        Squares packed = packed_squares(call, *s, s->kept | (x != NULL));
        sum_squares(call, &packed, puts_rows);
        copy_tensor(call, &s->sums, &packed.sums);
    }
}

static samesum_status check_and_sum(Call *call, const samesum_array *out, const samesum_array *x,
                                    const samesum_options *options, ReduceKind kind) {
    Squares s = {.kind = kind};
    TRY(check_array_output(call, out));
    TRY(check_options(&s.options, options,
                      TAKES_AXIS | TAKES_EXACT | (out->dense ? TAKES_STORE : TAKES_ALPHA)));
    TRY(check_array_input(call, "x", x));
    REQUIRE(out->dense || x->sparse, SAMESUM_BAD_ARGUMENT, "x is dense, so out must be too");
    TRY(check_squares(&s, x, "out", out));
    TRY(check_sum(call, &s.options, &s.sums, s.stored.dtype));
    if (is_complex(s.stored.dtype)) {
        s.kept |= 1u << s.stored.rank;
        s.stored = parts_of(&s.stored);
        s.sums = parts_of(&s.sums);
    }
    while (next_pass(call))
        square_sum(call, out, &s);
    return call->status;
}

samesum_status samesum_sum(samesum_context *ctx, const samesum_array *out, const samesum_array *x,
                           const samesum_options *options) {
    Call call;
    TRY(begin_linear_call(&call, ctx, "sum"));
    return check_and_sum(&call, out, x, options, REDUCE_PLAIN);
}

samesum_status samesum_square_sum(samesum_context *ctx, const samesum_array *out,
                                  const samesum_array *x, const samesum_options *options) {
    Call call;
    TRY(begin_call(&call, ctx, "square_sum"));
    return check_and_sum(&call, out, x, options, REDUCE_SQUARES);
}

/* result = (2 * x) * the gradient. False, with nothing launched, if there are too many axes. */
static bool double_and_scale(Call *call, const Squares *s, const samesum_tensor *result,
                             const samesum_sparse *grad) {
    const samesum_tensor *const operands[OPERANDS] = {&s->stored, &s->sums, result};
    const samesum_sparse *x = s->x->sparse;
    bool has_rows = x || grad;
    Axes axes = axes_of(operands, has_rows ? ~1u : ~0u);
    sort_axes(&axes, X);
    merge_axes(&axes);
    Axis placed[4];
    placed[3] = take_axis(&axes, axes.count - 1);
    placed[2] = take_axis(&axes, axes.count + has_rows == 3 ? axes.count - 1 : -1);
    placed[1] = has_rows ? rows_of(operands) : take_axis(&axes, axes.count - 1);
    placed[0] = take_axis(&axes, 0);
    if (axes.count > 0)
        return false;
    Map m = {.kind = MAP_DOUBLED,
             .out = with_strides(start_view(call, result), placed, RESULT),
             .a = with_strides(start_view(call, &s->stored), placed, X),
             .b = with_strides(start_view(call, &s->sums), placed, SUMS),
             .count = count_view(call, x),
             .rows = placed[1].extent,
             .extents = {placed[0].extent, placed[2].extent, placed[3].extent},
             .store = plain_store(s->stored.dtype)};
    if (has_rows && s->kept & 1) {
        View ids = list_view(call, x ? &x->rows : NULL);
        m.b.row = byte_stride(&s->sums, 0);
        m.b_take = grad ? search_row_ids(call, grad, ids, m.rows) : ids;
        m.limit = s->sums.shape[0];
    }
    map(call, &m);
    return true;
}

static void square_sum_backward(Call *call, const samesum_array *out, const Squares *s,
                                const samesum_sparse *grad) {
    const samesum_sparse *x = s->x->sparse;
    const samesum_tensor *result = values_of(out);
    if (x)
        check_row_ids(call, "x", x);
    if (grad)
        check_row_ids(call, "grad", grad);
    if (x)
        copy_row_ids(call, out->sparse, x);
    if (is_empty(result) || is_empty(&s->stored) || double_and_scale(call, s, result, grad))
        return;
    unsigned slowest = s->kept | (x != NULL);
    Squares packed = packed_squares(call, *s, slowest);
    samesum_tensor packed_result = packed_copy(call, result, slowest);
    double_and_scale(call, &packed, &packed_result, grad);
    copy_tensor(call, result, &packed_result);
}

samesum_status samesum_square_sum_backward(samesum_context *ctx, const samesum_array *out,
                                           const samesum_array *x, const samesum_array *grad,
                                           const samesum_options *options) {
    Call call;
    Squares s = {0};
    TRY(begin_call(&call, ctx, "square_sum_backward"));
    TRY(check_options(&s.options, options, TAKES_AXIS));
    TRY(check_array_output(&call, out));
    TRY(check_array_input(&call, "x", x));
    TRY(check_array_input(&call, "grad", grad));
    REQUIRE(!out->sparse == !x->sparse, SAMESUM_BAD_ARGUMENT, "x is %s, so out must be too",
            x->sparse ? "row-sparse" : "dense");
    samesum_tensor shape = logical_shape(out), expected = logical_shape(x);
    TRY(check_same_shape("out", &shape, &expected));
    TRY(check_squares(&s, x, "grad", grad));
    TRY(check_data_or_accumulator("grad", &s.sums, s.stored.dtype));
    TRY(check_sum(&call, &s.options, &shape, s.stored.dtype));
    while (next_pass(&call))
        square_sum_backward(&call, out, &s, grad->sparse);
    return call.status;
}
