#include "samesum/tables.h"

#include <math.h>

#include "common/operations/indexed.h"
#include "common/operations/rows.h"
#include "common/primitives/update.h"
#include "common/reduce_by_key/reduce_by_key.h"

static const struct {
    const char *name;
    int states;
} rules[] = {[SAMESUM_SGD] = {"sgd", 0},
             [SAMESUM_ADAGRAD] = {"adagrad", 1},
             [SAMESUM_ROWWISE_ADAGRAD] = {"rowwise_adagrad", 1},
             [SAMESUM_ADAM] = {"adam", 2}};

typedef struct {
    samesum_optimiser optimiser;
    Indexed x; /* its entries are the gradient's rows, summed or not */
    const samesum_sparse *sparse;
    bool is_indexed;
} Update;

/* By squaring, since pow differs between C libraries. */
static double power(double base, i64 n) {
    double result = 1;
    for (; n; n >>= 1) {
        result = n & 1 ? result * base : result;
        base *= base;
    }
    return result;
}

/* It rounds, so it belongs within a pass. */
static Optimiser constants_of(const samesum_optimiser *o, int dtype) {
    double rate = o->lr;
    if (o->rule == SAMESUM_ADAM)
        rate = rate * sqrt(1 - power(o->betas[1], o->step)) / (1 - power(o->betas[0], o->step));
    return (Optimiser){
        .rate = constant_bits(rate, dtype),
        .eps = constant_bits(o->eps, dtype),
        .decay = constant_bits(o->weight_decay, dtype),
        .keeps = {constant_bits(o->betas[0], dtype), constant_bits(o->betas[1], dtype)},
        .takes = {constant_bits(1 - o->betas[0], dtype), constant_bits(1 - o->betas[1], dtype)},
        .seed = o->seed,
        .step = (u64)o->step,
        .rule = o->rule,
        .decays = o->weight_decay != 0,
        .is_stochastic = o->stochastic};
}

/* Where an entry has only its source, the sort carries that, which saves looking it up. */
static Segments group_gradient(Call *call, const Indexed *x, View *take) {
    const Index *index = &x->index;
    if (!has_source(index) || x->weights || index->is_sorted || has_segments(index) ||
        index->source_rows > INT32_MAX)
        return segments_of_index(call, index, take);
    Located located = locate(call, index, WANT_KEYS | WANT_TAKE);
    return segments_by_sort(call, located.keys, located.take, index->n, index->rows,
                            may_skip(index), 1);
}

static void take_as_summed(UpdateArgs *args, View rows, View count, i64 capacity) {
    args->segments = equal_segments(capacity, 1);
    args->segments.keys = rows;
    args->count = count;
    args->weights = args->take = (View){0};
}

static void sum_exactly(Call *call, UpdateArgs *args) {
    Segments segments = args->segments;
    i64 stored = most_segments(&segments);
    Reduction sum = {.values = args->values,
                     .weights = args->weights,
                     .take = args->take,
                     .extents = {1, 1, args->width},
                     .store = plain_store(args->values.dtype)};
    args->values = sum.out = scratch_rows(call, sum.values.dtype, stored, sum.extents);
    take_as_summed(args, segments.keys, view_of_list(segments.counts, SAMESUM_I32), stored);
    segments.keys = (View){0};
    reduce_segments(call, &sum, &segments, NULL, EXACT);
}

static void update(Call *call, const Update *u) {
    const Indexed *x = &u->x;
    UpdateArgs args = {.optimiser = constants_of(&u->optimiser, x->table.dtype)};
    if (u->sparse)
        check_row_ids(call, "grad", u->sparse);
    if (u->is_indexed)
        args.segments = group_gradient(call, x, &args.take);
    else
        take_as_summed(&args, list_view(call, u->sparse ? &u->sparse->rows : NULL),
                       count_view(call, u->sparse), x->entries.shape[0]);
    if (most_segments(&args.segments) == 0 || is_empty(&x->table) || is_empty(&x->entries))
        return;

    Rows table = rows_of(call, &x->table, 1), state[2] = {0};
    for (int i = 0; i < rules[u->optimiser.rule].states; i++)
        state[i] = rows_of(call, u->optimiser.state[i], 1);
    args.table = table.view, args.first = state[0].view, args.second = state[1].view;
    if (u->optimiser.rule == SAMESUM_ROWWISE_ADAGRAD)
        args.first.inner = 0;
    args.width = table.width;
    args.values = rows_of(call, &x->entries, 1).view;
    args.weights = list_view(call, x->weights);
    if (u->is_indexed && x->options.exact)
        sum_exactly(call, &args);
    update_rows(call, args);
    finish_rows(call, &table);
    finish_rows(call, &state[0]);
    finish_rows(call, &state[1]);
}

static samesum_status check_updated(Call *call, const char *name, const samesum_tensor *t) {
    TRY(check_output(call, name, t));
    call->outputs[call->output_count - 1].blank = BLANK_NEVER;
    return SAMESUM_OK;
}

static samesum_status check_table(Call *call, const samesum_tensor *table) {
    TRY(check_updated(call, "table", table));
    REQUIRE(is_float(table->dtype), SAMESUM_BAD_DTYPE, "table is %s, not f16, bf16, f32 or f64",
            samesum_dtype_name(table->dtype));
    REQUIRE(table->rank >= 1, SAMESUM_BAD_ARGUMENT, "table has shape (), and so no rows");
    REQUIRE(extent_product(table, 1, table->rank) <= INT32_MAX, SAMESUM_TOO_LARGE,
            "table has shape %s, with over 2^31-1 elements in a row", shape_text(table).text);
    return check_arithmetic(call, table->dtype);
}

static samesum_status check_numbers(const samesum_optimiser *o, int dtype) {
    const struct {
        const char *name;
        double value, limit;
    } numbers[] = {{"lr", o->lr, INFINITY},
                   {"eps", o->eps, INFINITY},
                   {"betas[0]", o->betas[0], 1},
                   {"betas[1]", o->betas[1], 1},
                   {"weight_decay", o->weight_decay, INFINITY}};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        REQUIRE(numbers[i].value >= 0 && numbers[i].value < numbers[i].limit, SAMESUM_BAD_ARGUMENT,
                "%s is %g, outside [0, %g)", numbers[i].name, numbers[i].value, numbers[i].limit);
    REQUIRE(o->step >= 0, SAMESUM_BAD_ARGUMENT, "step is %" PRId64 ", but steps count from 1",
            o->step);
    REQUIRE(o->step || o->rule != SAMESUM_ADAM, SAMESUM_BAD_ARGUMENT,
            "adam needs step, which counts from 1");
    REQUIRE(o->step || !o->stochastic || !is_half(dtype), SAMESUM_BAD_ARGUMENT,
            "the stochastic rounding of %s needs step, which counts from 1",
            samesum_dtype_name(dtype));
    return SAMESUM_OK;
}

static samesum_status check_optimiser(Call *call, samesum_optimiser *o,
                                      const samesum_optimiser *given, const samesum_tensor *table) {
    static const char *const names[] = {"state[0]", "state[1]"};
    REQUIRE(given, SAMESUM_BAD_ARGUMENT, "optimiser is NULL");
    TRY(read_options(o, sizeof *o, given, "SAMESUM_OPTIMISER_DEFAULTS"));
    REQUIRE(o->rule >= SAMESUM_SGD && o->rule <= SAMESUM_ADAM, SAMESUM_BAD_ARGUMENT,
            "rule is %d, which is no samesum_rule", o->rule);
    int states = rules[o->rule].states, has = !!o->state[0] + !!o->state[1];
    REQUIRE(has == states, SAMESUM_BAD_ARGUMENT, "state has %d array%s, but %s needs %d", has,
            has == 1 ? "" : "s", rules[o->rule].name, states);
    samesum_tensor shape = *table;
    shape.rank = o->rule == SAMESUM_ROWWISE_ADAGRAD ? 1 : table->rank;
    for (int i = 0; i < states; i++) {
        TRY(check_updated(call, names[i], o->state[i]));
        TRY(check_same_dtype(names[i], o->state[i], accumulator_of(table->dtype)));
        TRY(check_same_shape(names[i], o->state[i], &shape));
    }
    return check_numbers(o, table->dtype);
}

static samesum_status check_gradient(Call *call, Update *u, const samesum_index *index,
                                     const samesum_array *grad) {
    Indexed *x = &u->x;
    TRY(check_array_input(call, "grad", grad));
    int dtype = values_of(grad)->dtype;
    REQUIRE(accumulator_of(dtype) == x->table.dtype ||
                check_data_or_accumulator("grad", values_of(grad), x->table.dtype) == SAMESUM_OK,
            SAMESUM_BAD_DTYPE, "grad is %s, but table is %s", samesum_dtype_name(dtype),
            samesum_dtype_name(x->table.dtype));
    u->sparse = grad->sparse;
    u->is_indexed = index != NULL;
    if (!index) {
        samesum_tensor shape = logical_shape(grad);
        x->entries = *values_of(grad);
        return check_same_shape("grad", &shape, &x->table);
    }
    REQUIRE(grad->dense, SAMESUM_BAD_ARGUMENT, "grad is row-sparse, so it takes no index");
    TRY(check_index(call, x, index,
                    (IndexRole){.index = "index", .table = "table", .has_one_axis = true}));
    TRY(check_entries(x, "grad", grad->dense));
    TRY(check_weights(call, x, "weights", x->options.weights, dtype));
    REQUIRE(!x->has_heads, SAMESUM_BAD_ARGUMENT, "weights has shape %s, not (%" PRId64 ")",
            shape_text(x->weights).text, x->index.n);
    return SAMESUM_OK;
}

samesum_status samesum_update(samesum_context *ctx, const samesum_tensor *table,
                              const samesum_index *index, const samesum_array *grad,
                              const samesum_optimiser *optimiser, const samesum_options *options) {
    const unsigned with_index = TAKES_BOUNDS | TAKES_SOURCE | TAKES_WEIGHTS | TAKES_SORTED;
    Call call;
    Update u = {0};
    TRY(begin_call(&call, ctx, "update"));
    TRY(check_options(&u.x.options, options, TAKES_EXACT | (index ? with_index : 0)));
    TRY(check_table(&call, table));
    TRY(check_optimiser(&call, &u.optimiser, optimiser, table));
    u.x.table = *table;
    TRY(check_gradient(&call, &u, index, grad));
    while (next_pass(&call))
        update(&call, &u);
    return call.status;
}
