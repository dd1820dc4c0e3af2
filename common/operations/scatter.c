/* scatter_max, scatter_min and scatter_mean. */
#include "samesum/scatter.h"

#include "common/operations/compact.h"
#include "common/operations/lines.h"
#include "common/primitives/map.h"

#define SCATTER_OPTIONS                                                                            \
    (TAKES_AXIS | TAKES_BOUNDS | TAKES_SOURCE | TAKES_SORTED | TAKES_A | TAKES_A_IS)
#define DENSE_ROWS_EACH 2 /* for each entry, up to which extremes are found for every row */

typedef struct {
    Indexed x;
    bool in_place;    /* there is no `a` to copy */
    samesum_tensor a; /* with its axes in the order of the table's */
} Scatter;

/* index_add reads an index of (1, N) as a vector, so that reading must not fit too. */
static samesum_status check_one_reading(const Indexed *x, const samesum_tensor *index,
                                        const samesum_tensor *values) {
    const samesum_options *options = &x->options;
    bool is_along_first = options->axis == SAMESUM_AUTO || options->axis % 2 == 0;
    if (index->rank != 2 || index->shape[0] != 1 || index->shape[1] < 2 || !is_along_first)
        return SAMESUM_OK;
    if (options->source)
        TRY(check_shape("source", options->source));
    i64 n = options->source ? element_count(options->source) : values->shape[0];
    REQUIRE(n != index->shape[1], SAMESUM_BAD_ARGUMENT,
            "index has shape %s, which may be one for each row or for each column: pass a "
            "vector for the rows, or broadcast it to (%" PRId64 ", %" PRId64 ")",
            shape_text(index).text, n, n);
    return SAMESUM_OK;
}

static samesum_status check_destinations(Call *call, Indexed *x, const samesum_index *index,
                                         const samesum_tensor *values) {
    const samesum_tensor *tensor = index && !index->plan ? index->tensor : NULL;
    if (tensor && tensor->rank > 0 && tensor->rank == x->table.rank &&
        tensor->rank == values->rank) {
        TRY(check_one_reading(x, tensor, values));
        return check_lines(call, x, tensor, "out", "values", values);
    }
    TRY(check_index(call, x, index, (IndexRole){.index = "index", .table = "out"}));
    return check_entries(x, "values", values);
}

/* After the outputs and the values. */
static samesum_status check_scatter(Call *call, Scatter *s, const samesum_tensor *out,
                                    const samesum_index *index, const samesum_tensor *values) {
    Indexed *x = &s->x;
    x->table = *out;
    x->options.accumulate = x->options.a != NULL;
    TRY(check_start(call, x, &s->in_place));
    TRY(check_destinations(call, x, index, values));
    if (!s->in_place)
        s->a = in_line_order(x, x->options.a);
    return SAMESUM_OK;
}

/* Comes after the index is checked. */
static void start_table(Call *call, const Scatter *s) {
    if (!s->x.options.a || !s->in_place)
        copy_tensor(call, &s->x.table, s->in_place ? NULL : &s->a);
}

/* False, with nothing written, unless that is quickest in local memory. */
static bool continue_mean_in_place(Call *call, const Scatter *s) {
    const Indexed *x = &s->x;
    if (!call->tuning->gpu_shape || !is_float(x->entries.dtype) || x->options.exact ||
        x->table.dtype != x->entries.dtype || !is_row_major(&x->table))
        return false;
    Arrangement arranged;
    arrange(call, x, INTO_TABLE, &arranged);
    Reduction mean = reduction_of(call, x, &arranged);
    mean.store.averages = true;
    Start start = {&x->table, &s->a};
    return continue_mean_locally(call, &mean, &x->index, s->in_place ? NULL : &start,
                                 x->options.a_is);
}

static void find_means(Call *call, const Scatter *s, bool has_values) {
    const Indexed *x = &s->x;
    if (has_no_addends(x)) {
        check_alone(call, &x->index);
        start_table(call, s);
    } else if (!x->options.a && is_float(x->entries.dtype)) {
        sum_into_table(call, x, NULL);
    } else if (!has_values || !continue_mean_in_place(call, s)) {
        Compact compact = group_entries(call, x);
        start_table(call, s);
        apply_sums(call, x, &compact, has_values);
    }
}

/* Stands for absent values. It has the rank that makes the index one for each element, if that has
 * the table's. */
static samesum_tensor no_values(const samesum_tensor *out, const samesum_index *index) {
    bool is_for_each = index && index->tensor && index->tensor->rank == out->rank;
    samesum_tensor none = {.dtype = out->dtype, .rank = is_for_each ? out->rank : 0};
    for (int axis = 0; axis < none.rank; axis++)
        none.shape[axis] = 1;
    return none;
}

samesum_status samesum_scatter_mean(samesum_context *ctx, const samesum_tensor *out,
                                    const samesum_index *index, const samesum_tensor *values,
                                    const samesum_options *options) {
    Call call;
    Scatter s = {.x.averages = true};
    samesum_options *chosen = &s.x.options;
    TRY(begin_linear_call(&call, ctx, "scatter_mean"));
    TRY(check_options(chosen, options, SCATTER_OPTIONS | TAKES_EXACT));
    TRY(check_output(&call, "out", out));
    if (values || !chosen->a || chosen->source)
        TRY(check_input(&call, "values", values));
    samesum_tensor data = values ? *values : no_values(out, index);
    TRY(check_scatter(&call, &s, out, index, &data));
    if (chosen->a || !is_integer(data.dtype) || !is_float(out->dtype))
        TRY(check_sum(&call, chosen, out, data.dtype));
    chosen->ordered = true; /* only segments know their sizes */
    split_parts(&s.x);
    while (next_pass(&call))
        find_means(&call, &s, values != NULL);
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

/* A view of `t`, whose elements lie as those of another view do. */
static View laid_out_as(const Call *call, const samesum_tensor *t, View like) {
    View view = start_view(call, t);
    i64 scale = size_of(t->dtype) / size_of(like.dtype);
    view.outer = like.outer * scale, view.row = like.row * scale;
    view.mid = like.mid * scale, view.inner = like.inner * scale;
    return view;
}

/* Posting can run out of memory, so it must come before any other write. */
static void clear_positions(Call *call, const samesum_tensor *positions) {
    samesum_tensor none = scratch_tensor(call, SAMESUM_I64, 0, NULL);
    post(call, start_view(call, &none), &(i64){-1}, sizeof(i64));
    broadcast_to(&none, positions);
    copy_tensor(call, positions, &none);
}

/* Writes the table of `x`: by its index, or else by the segments of `compact`. */
static void write_extremes(Call *call, const Indexed *x, const Compact *compact,
                           const samesum_tensor *positions, Grading grading) {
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
    Reduction r = {.out = arranged.table,
                   .values = arranged.entries,
                   .take = compact->take,
                   .extents = arranged.extents};
    reduce_to_extremes(call, &r, compact->keys.buffer ? NULL : &x->index, &compact->segments,
                       &extreme);
    finish_arrangement(call, &arranged);
    if (packs)
        copy_tensor(call, positions, &packed);
}

/* Finds the entries' own extremes in scratch, and then holds them against the starting table. */
static void continue_extremes(Call *call, const Scatter *s, const samesum_tensor *positions,
                              Grading grading) {
    const Indexed *x = &s->x;
    bool is_dense = x->index.rows / DENSE_ROWS_EACH <= x->index.n;
    Compact compact = is_dense ? (Compact){.stored = x->index.rows} : group_entries(call, x);
    Indexed y = with_stored_rows(call, x, compact.stored, x->table.dtype, 1);
    samesum_tensor winners = scratch_tensor(call, SAMESUM_I64, y.table.rank, y.table.shape);
    write_extremes(call, &y, &compact, &winners, grading);

    ApplyArgs args = apply_args(call, x, &compact);
    args.results = list_of(start_view(call, &y.table));
    args.winners = list_of(start_view(call, &winners));
    args.grading = grading;
    bool packs = positions && !is_row_major(positions);
    samesum_tensor packed =
        packs ? scratch_tensor(call, SAMESUM_I64, positions->rank, positions->shape) : x->table;
    args.positions = list_of(start_view(call, packs ? &packed : positions));
    if (positions && !is_dense)
        clear_positions(call, packs ? &packed : positions);
    start_table(call, s);
    apply(call, KERNEL_apply_extremes, copy_dtype(x->table.dtype), &args);
    if (packs)
        copy_tensor(call, positions, &packed);
}

static void find_extremes(Call *call, const Scatter *s, const samesum_tensor *positions,
                          Grading grading) {
    const Indexed *x = &s->x;
    if (has_no_addends(x)) {
        check_alone(call, &x->index);
        if (positions)
            clear_positions(call, positions);
        start_table(call, s);
    } else if (x->options.a) {
        continue_extremes(call, s, positions, grading);
    } else {
        write_extremes(call, x, &(Compact){0}, positions, grading);
    }
}

static samesum_status scatter_extreme(Call *call, const samesum_tensor *out,
                                      const samesum_tensor *positions, const samesum_index *index,
                                      const samesum_tensor *values, const samesum_options *options,
                                      bool is_minimum) {
    Scatter s = {0};
    TRY(check_options(&s.x.options, options, SCATTER_OPTIONS));
    TRY(check_output(call, "out", out));
    if (positions) {
        TRY(check_output(call, "positions", positions));
        TRY(check_same_dtype("positions", positions, SAMESUM_I64));
        TRY(check_same_shape("positions", positions, out));
        call->outputs[1].blank = BLANK_POSITIONS;
    }
    TRY(check_input(call, "values", values));
    TRY(check_scatter(call, &s, out, index, values));
    TRY(check_same_dtype("out", out, values->dtype));
    samesum_tensor ordered = in_line_order(&s.x, positions ? positions : out);
    while (next_pass(call))
        find_extremes(call, &s, positions ? &ordered : NULL, grading_for(out->dtype, is_minimum));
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
