/* scatter_max, scatter_min and scatter_mean. */
#include "samesum/scatter.h"

#include "common/operations/lines.h"
#include "common/operations/sums.h"
#include "common/primitives/map.h"

#define SCATTER_OPTIONS (TAKES_AXIS | TAKES_BOUNDS | TAKES_SOURCE | TAKES_SORTED)

/* After the outputs. */
static samesum_status check_scatter(Call *call, Indexed *x, const samesum_tensor *out,
                                    const samesum_index *index, const samesum_tensor *values) {
    TRY(check_input(call, "values", values));
    x->table = *out;
    const samesum_tensor *tensor = index && !index->plan ? index->tensor : NULL;
    if (tensor && tensor->rank > 0 && tensor->rank == out->rank && tensor->rank == values->rank)
        return check_lines(call, x, tensor, "out", "values", values);
    TRY(check_index(call, x, index, (IndexRole){.index = "index", .table = "out"}));
    return check_entries(x, "values", values);
}

samesum_status samesum_scatter_mean(samesum_context *ctx, const samesum_tensor *out,
                                    const samesum_index *index, const samesum_tensor *values,
                                    const samesum_options *options) {
    Call call;
    Indexed x = {.averages = true};
    TRY(begin_call(&call, ctx, "scatter_mean"));
    TRY(check_options(&x.options, options, SCATTER_OPTIONS | TAKES_EXACT));
    TRY(check_output(&call, "out", out));
    TRY(check_scatter(&call, &x, out, index, values));
    TRY(check_sum(&call, &x.options, out, values->dtype));
    x.options.ordered = true; /* only segments know their sizes */
    while (next_pass(&call))
        sum_into_table(&call, &x, NULL);
    return call.status;
}

static Grading grading_for(int dtype, bool is_minimum) {
    static const u64 infinities[] = {[SAMESUM_F16] = 0x7c00,
                                     [SAMESUM_BF16] = 0x7f80,
                                     [SAMESUM_F32] = 0x7f800000,
                                     [SAMESUM_F64] = 0x7ff0000000000000};
    u64 sign = (u64)1 << (8 * size_of(dtype) - 1), all = sign | (sign - 1);
    u64 flips = (dtype == SAMESUM_U8 ? 0 : sign) ^ (is_minimum ? all : 0);
    return is_float(dtype) ? (Grading){flips, sign - 1, infinities[dtype]}
                           : (Grading){flips, 0, all};
}

static bool has_same_strides(const samesum_tensor *x, const samesum_tensor *y) {
    for (int axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] > 1 && x->strides[axis] != y->strides[axis])
            return false;
    }
    return true;
}

/* A view of `t`, whose elements lie as those of another view do. */
static View laid_out_as(const Call *call, const samesum_tensor *t, View like) {
    View view = start_view(call, t);
    i64 scale = size_of(t->dtype) / size_of(like.dtype);
    view.outer = like.outer * scale, view.row = like.row * scale;
    view.mid = like.mid * scale, view.inner = like.inner * scale;
    return view;
}

static void clear_positions(Call *call, const samesum_tensor *positions) {
    samesum_tensor none = scratch_tensor(call, SAMESUM_I64, 0, NULL);
    post(call, start_view(call, &none), &(i64){-1}, sizeof(i64));
    broadcast_to(&none, positions);
    copy_tensor(call, positions, &none);
}

static void find_extremes(Call *call, const Indexed *x, const samesum_tensor *positions,
                          Grading grading) {
    if (has_no_addends(x)) {
        check_alone(call, &x->index);
        copy_tensor(call, &x->table, NULL);
        if (positions)
            clear_positions(call, positions);
        return;
    }
    Arrangement arranged;
    arrange(call, x, positions && !has_same_strides(positions, &x->table) ? INTO_COPY : INTO_TABLE,
            &arranged);
    const LineIndex *lines = x->index.lines;
    Extreme extreme = {.grading = grading,
                       .after = lines ? lines->lines.after : divider(1),
                       .length = lines ? lines->lines.length : divider(x->index.n)};
    bool packs = positions && arranged.packs_output;
    samesum_tensor packed =
        packs ? scratch_tensor(call, SAMESUM_I64, positions->rank, positions->shape) : x->table;
    if (positions)
        extreme.positions = laid_out_as(call, packs ? &packed : positions, arranged.table);
    Reduction r = {.out = arranged.table, .values = arranged.entries, .extents = arranged.extents};
    reduce_to_extremes(call, &r, &x->index, &extreme);
    finish_arrangement(call, &arranged);
    if (packs)
        copy_tensor(call, positions, &packed);
}

static samesum_status scatter_extreme(Call *call, const samesum_tensor *out,
                                      const samesum_tensor *positions, const samesum_index *index,
                                      const samesum_tensor *values, const samesum_options *options,
                                      bool is_minimum) {
    Indexed x = {0};
    TRY(check_options(&x.options, options, SCATTER_OPTIONS));
    TRY(check_output(call, "out", out));
    if (positions) {
        TRY(check_output(call, "positions", positions));
        TRY(check_same_dtype("positions", positions, SAMESUM_I64));
        TRY(check_same_shape("positions", positions, out));
    }
    TRY(check_scatter(call, &x, out, index, values));
    TRY(check_same_dtype("out", out, values->dtype));
    samesum_tensor ordered = in_line_order(&x, positions ? positions : out);
    while (next_pass(call))
        find_extremes(call, &x, positions ? &ordered : NULL, grading_for(out->dtype, is_minimum));
    return call->status;
}

samesum_status samesum_scatter_max(samesum_context *ctx, const samesum_tensor *out,
                                   const samesum_tensor *positions, const samesum_index *index,
                                   const samesum_tensor *values, const samesum_options *options) {
    Call call;
    TRY(begin_call(&call, ctx, "scatter_max"));
    return scatter_extreme(&call, out, positions, index, values, options, false);
}

samesum_status samesum_scatter_min(samesum_context *ctx, const samesum_tensor *out,
                                   const samesum_tensor *positions, const samesum_index *index,
                                   const samesum_tensor *values, const samesum_options *options) {
    Call call;
    TRY(begin_call(&call, ctx, "scatter_min"));
    return scatter_extreme(&call, out, positions, index, values, options, true);
}
