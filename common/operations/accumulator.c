#include "common/operations/accumulator.h"

#include <stdio.h>
#include <string.h>

#include "common/operations/sums.h"
#include "common/reduce_by_key/paths.h"

/* Of one element. */
static i64 words_each(int dtype) {
    return LIMBS_OF(size_of(accumulator_of(dtype))) + 1;
}

samesum_status check_accumulator(const char *name, const samesum_accumulator *total,
                                 samesum_tensor *table, i64 *words) {
    REQUIRE(total, SAMESUM_BAD_ARGUMENT, "%s is NULL", name);
    *table = (samesum_tensor){.dtype = total->dtype, .rank = total->rank};
    memcpy(table->shape, total->shape, sizeof table->shape);
    TRY(check_shape(name, table));
    TRY(check_real(name, table));
    REQUIRE(is_float(table->dtype), SAMESUM_BAD_DTYPE,
            "%s is %s, not a float type: sums of integers are exact already", name,
            samesum_dtype_name(table->dtype));
    REQUIRE(table->rank > 0, SAMESUM_BAD_ARGUMENT, "%s has shape (), with no axis to index", name);
    i64 each = words_each(table->dtype);
    REQUIRE(element_count(table) < INT64_MAX / (i64)sizeof(i64) / each, SAMESUM_TOO_LARGE,
            "%s has shape %s, whose limbs pass 2^63 bytes", name, shape_text(table).text);
    *words = element_count(table) * each + 1;
    return SAMESUM_OK;
}

samesum_status check_limbs(const char *name, const samesum_accumulator *total,
                           samesum_tensor *table) {
    i64 words;
    char member[16];
    TRY(check_accumulator(name, total, table, &words));
    (void)snprintf(member, sizeof member, "%s.limbs", name);
    samesum_tensor expected = samesum_view(NULL, SAMESUM_I64, 1, &words);
    TRY(check_same_dtype(member, &total->limbs, SAMESUM_I64));
    TRY(check_same_shape(member, &total->limbs, &expected));
    REQUIRE(is_row_major(&total->limbs), SAMESUM_BAD_ARGUMENT,
            "%s has a stride of %" PRId64 ", not 1", member, total->limbs.strides[0]);
    return SAMESUM_OK;
}

static samesum_status check_changed(Call *call, const samesum_accumulator *total,
                                    samesum_tensor *table) {
    REQUIRE(total, SAMESUM_BAD_ARGUMENT, "total is NULL");
    TRY(check_output(call, "total.limbs", &total->limbs));
    TRY(check_limbs("total", total, table));
    return check_arithmetic(call, total->dtype);
}

/* Each element's first word, in the table's shape. The table is not empty. */
static samesum_tensor first_words(const samesum_accumulator *total) {
    samesum_tensor words =
        samesum_view(total->limbs.memory, SAMESUM_I64, total->rank, total->shape);
    words.offset = total->limbs.offset;
    for (int axis = 0; axis < words.rank; axis++)
        words.strides[axis] *= words_each(total->dtype);
    return words;
}

static View last_word(const Call *call, const samesum_accumulator *total) {
    View word = start_view(call, &total->limbs);
    word.at += (u64)(total->limbs.shape[0] - 1) * sizeof(i64);
    return word;
}

/* Comes after every other check on the device, and before the limbs are written. */
static void count_entries(Call *call, const samesum_accumulator *total, View other, i64 n) {
    EntryCountArgs args = {call->ctx->fault,
                           last_word(call, total),
                           other,
                           n,
                           SAMESUM_ACCUMULATOR_ENTRIES,
                           fault_names(call, "the accumulator")};
    LAUNCH(call, KERNEL_count_entries, UNTYPED, args, 1);
    call->checks_data = true;
}

samesum_status samesum_accumulator_words(int64_t *words, const samesum_accumulator *total) {
    samesum_tensor table;
    name_operation("accumulator_words");
    REQUIRE(words, SAMESUM_BAD_ARGUMENT, "words is NULL");
    return check_accumulator("total", total, &table, words);
}

static void launch_level(Call *call, SumArgs *args) {
    const Reduction *r = &args->r;
    bool is_first = args->level.number == 0;
    Items items = items_of(is_first && !call->tuning->gpu_shape ? BY_SPAN : BY_ELEMENT, r->extents,
                           r->values.dtype);
    args->columns = divider(items.columns);
    LAUNCH(call, is_first ? KERNEL_accumulate_addends : KERNEL_accumulate_records, r->values.dtype,
           *args, groups_for_level(call, &args->segments, &args->level, items, r->extents.mid));
}

static void add_entries(Call *call, const samesum_accumulator *total, Indexed x) {
    if (has_no_addends(&x)) {
        check_alone(call, &x.index);
        count_entries(call, total, (View){0}, x.index.n);
        return;
    }
    /* It is row-major, so the arrangement never packs it. */
    x.table = first_words(total);
    x.options.accumulate = true;
    Arrangement arranged;
    arrange(call, &x, INTO_TABLE, &arranged);
    Problem problem = {reduction_of(call, &x, &arranged), .index = &x.index, .rule = EXACT};
    if (takes_path(call, &problem, run_exact_planes)) {
        PlaneArgs planes = fill_exact_planes(call, &problem);
        planes.has_limbs = true;
        count_entries(call, total, (View){0}, x.index.n);
        store_exact_planes(call, &planes);
        return;
    }
    if (takes_path(call, &problem, run_exact_table)) {
        TermArgs terms = fill_exact_table(call, &problem);
        count_entries(call, total, (View){0}, x.index.n);
        settle_exact_table(call, &terms);
        return;
    }
    SumArgs args = first_level(call, &problem, true);
    count_entries(call, total, (View){0}, x.index.n);
    do
        launch_level(call, &args);
    while (next_level(call, &args, EXACT));
}

samesum_status samesum_accumulator_add(samesum_context *ctx, const samesum_accumulator *total,
                                       const samesum_index *index, const samesum_tensor *values,
                                       const samesum_options *options) {
    Call call;
    Indexed x = {0};
    TRY(begin_call(&call, ctx, "accumulator_add"));
    TRY(check_options(&x.options, options,
                      TAKES_BOUNDS | TAKES_SOURCE | TAKES_WEIGHTS | TAKES_SORTED | TAKES_EXACT |
                          ACCUMULATES));
    TRY(check_changed(&call, total, &x.table));
    TRY(check_input(&call, "values", values));
    TRY(check_data_or_accumulator("the accumulator", &x.table, values->dtype));
    TRY(check_index(&call, &x, index, (IndexRole){.index = "index", .table = "the accumulator"}));
    TRY(check_entries(&x, "values", values));
    TRY(check_weights(&call, &x, "weights", x.options.weights, values->dtype));
    while (next_pass(&call))
        add_entries(&call, total, x);
    return call.status;
}

static void launch_elements(Call *call, KernelId kernel, int dtype, const LimbArgs *args) {
    LAUNCH(call, kernel, accumulator_of(dtype), *args,
           groups_for(call, args->n, words_each(dtype)));
}

samesum_status samesum_accumulator_merge(samesum_context *ctx, const samesum_accumulator *total,
                                         const samesum_accumulator *other) {
    Call call;
    samesum_tensor table, others;
    TRY(begin_call(&call, ctx, "accumulator_merge"));
    TRY(check_changed(&call, total, &table));
    if (other) {
        TRY(check_input(&call, "other.limbs", &other->limbs));
        TRY(check_limbs("other", other, &others));
        TRY(check_same_dtype("other", &others, table.dtype));
        TRY(check_same_shape("other", &others, &table));
    }
    while (next_pass(&call)) {
        count_entries(&call, total, other ? last_word(&call, other) : (View){0}, 0);
        LimbArgs args = {ctx->fault, start_view(&call, &total->limbs),
                         start_view(&call, other ? &other->limbs : NULL),
                         .n = element_count(&table)};
        launch_elements(&call, KERNEL_merge_limbs, table.dtype, &args);
    }
    return call.status;
}

static void store_result(Call *call, const samesum_tensor *out, const samesum_accumulator *total,
                         const samesum_options *options) {
    if (is_empty(out))
        return;
    samesum_tensor words = first_words(total);
    Axes axes = axes_of((const samesum_tensor *[OPERANDS]){out, &words}, axes_below(out->rank));
    merge_axes(&axes);
    LimbArgs args = {call->ctx->fault, start_view(call, out), start_view(call, &words),
                     .store = store_for(call, options, total->dtype)};
    args.walk = walk_of(&axes, 1, 1, &args.n);
    launch_elements(call, KERNEL_store_limbs, total->dtype, &args);
}

samesum_status samesum_accumulator_result(samesum_context *ctx, const samesum_tensor *out,
                                          const samesum_accumulator *total,
                                          const samesum_options *options) {
    Call call;
    samesum_options taken;
    samesum_tensor table;
    TRY(begin_call(&call, ctx, "accumulator_result"));
    TRY(check_options(&taken, options, TAKES_STORE | TAKES_EXACT));
    TRY(check_output(&call, "out", out));
    REQUIRE(total, SAMESUM_BAD_ARGUMENT, "total is NULL");
    TRY(check_input(&call, "total.limbs", &total->limbs));
    TRY(check_limbs("total", total, &table));
    TRY(check_same_shape("out", out, &table));
    TRY(check_sum(&call, &taken, out, table.dtype));
    while (next_pass(&call))
        store_result(&call, out, total, &taken);
    return call.status;
}
