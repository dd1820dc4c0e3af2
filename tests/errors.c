/* What all operations share: a refusal names its cause, changes nothing and leaves the context
 * usable, which EXPECT_ERROR checks. */
#include <stdlib.h>
#include <string.h>

#include "support/against_oracle.h"

/* A good call, for each test to spoil. */
static samesum_tensor out;
static samesum_tensor ids;
static samesum_tensor values;

static void set_up(void) {
    open_device();
    out = *tensor_filled(SAMESUM_F32, TUPLE(3, 2), UNWRITTEN);
    ids = *IDS(2, 0);
    values = *tensor_filled(SAMESUM_F32, TUPLE(2, 2), 1);
}

TestSuite(errors, .init = set_up, .fini = close_device);

static samesum_status add_values(samesum_tensor other) {
    return samesum_index_add(ctx, &out, INDEX(&ids), &other, NULL);
}

static samesum_status add_at(const samesum_tensor *other) {
    return samesum_index_add(ctx, &out, INDEX(other), &values, NULL);
}

static samesum_status add_with(const samesum_options *options) {
    return samesum_index_add(ctx, &out, INDEX(&ids), &values, options);
}

Test(errors, missing_arguments_are_refused) {
    EXPECT_ERROR(samesum_index_add(NULL, &out, INDEX(&ids), &values, NULL), SAMESUM_BAD_ARGUMENT,
                 "index_add: ctx is NULL");
    EXPECT_ERROR(samesum_index_add(ctx, NULL, INDEX(&ids), &values, NULL), SAMESUM_BAD_ARGUMENT,
                 "index_add: out is NULL");
    EXPECT_ERROR(samesum_index_add(ctx, &out, NULL, &values, NULL), SAMESUM_BAD_ARGUMENT,
                 "index_add: index is NULL");
    EXPECT_ERROR(add_at(NULL), SAMESUM_BAD_ARGUMENT,
                 "index_add: index needs one of tensor and plan");
    EXPECT_ERROR(add_values(samesum_view(NULL, SAMESUM_F32, 1, (int64_t[]){2})),
                 SAMESUM_BAD_ARGUMENT, "index_add: values has shape (2) but no memory");
    EXPECT_ERROR(samesum_square_sum(ctx, DENSE(&out), DENSE(NULL), NULL), SAMESUM_BAD_ARGUMENT,
                 "square_sum: x needs one of dense and sparse");
    EXPECT_ALL(&out, UNWRITTEN);
}

Test(errors, malformed_tensors_are_refused) {
    samesum_tensor bad = values;
    bad.rank = SAMESUM_MAX_RANK + 1;
    EXPECT_ERROR(add_values(bad), SAMESUM_BAD_ARGUMENT,
                 "index_add: values has rank 17, outside 0..16");
    bad = values;
    bad.dtype = 10;
    EXPECT_ERROR(add_values(bad), SAMESUM_BAD_DTYPE,
                 "index_add: values has dtype 10, which is no samesum_dtype");
    bad = view_of(&values, 0, TUPLE(2), TUPLE(1));
    bad.offset += 2;
    EXPECT_ERROR(add_values(bad), SAMESUM_BAD_ARGUMENT,
                 "index_add: values is not aligned to its 4-byte elements");
    EXPECT_ERROR(add_values(view_of(&values, 0, TUPLE(2, -2), TUPLE(2, 1))), SAMESUM_BAD_ARGUMENT,
                 "index_add: values has shape (2, -2), with a negative extent");
    EXPECT_ALL(&out, UNWRITTEN);
}

Test(errors, shapes_and_dtypes_that_do_not_fit_are_refused) {
    EXPECT_ERROR(add_values(*VECTOR(SAMESUM_F32, 1, 2, 3)), SAMESUM_BAD_ARGUMENT,
                 "index_add: values has shape (3), which does not broadcast to (2, 2)");
    EXPECT_ERROR(add_values(*VECTOR(SAMESUM_I32, 1)), SAMESUM_BAD_DTYPE,
                 "index_add: out is f32, but i32 data needs i32");
    EXPECT_ERROR(add_at(VECTOR(SAMESUM_F32, 0, 1)), SAMESUM_BAD_DTYPE,
                 "index_add: index is f32, not i32 or i64");
    EXPECT_ERROR(add_at(tensor_filled(SAMESUM_I32, TUPLE(3, 2), 0)), SAMESUM_BAD_ARGUMENT,
                 "index_add: index has 3 coordinates from axis 0 on, but out has shape (3, 2)");
    EXPECT_ERROR(add_with(OPTIONS(.weights = VECTOR(SAMESUM_F32, 1, 2, 3))), SAMESUM_BAD_ARGUMENT,
                 "index_add: weights has shape (3), not (2)");
    EXPECT_ERROR(add_with(OPTIONS(.weights = VECTOR(SAMESUM_F16, 1, 2))), SAMESUM_BAD_DTYPE,
                 "index_add: weights is f16, but f32 data needs f32");
    EXPECT_ERROR(add_with(OPTIONS(.source = IDS(0))), SAMESUM_BAD_ARGUMENT,
                 "index_add: source has shape (1), not (2)");
    EXPECT_ERROR(add_with(OPTIONS(.a = &values)), SAMESUM_BAD_ARGUMENT,
                 "index_add: a has shape (2, 2), not (3, 2)");
    EXPECT_ALL(&out, UNWRITTEN);
}

Test(errors, bad_options_are_refused) {
    EXPECT_ERROR(
        add_with(&(samesum_options){0}), SAMESUM_BAD_ARGUMENT,
        "index_add: the options' size is 0, not 88: start them from SAMESUM_OPTIONS_DEFAULTS");
    EXPECT_ERROR(add_with(OPTIONS(.axis = -3)), SAMESUM_BAD_ARGUMENT,
                 "index_add: axis is -3, but out has shape (3, 2)");
    EXPECT_ERROR(add_with(OPTIONS(.bounds = 3)), SAMESUM_BAD_ARGUMENT,
                 "index_add: bounds is 3, which is no samesum_bounds");
    EXPECT_ERROR(add_with(OPTIONS(.accumulate = 2)), SAMESUM_BAD_ARGUMENT,
                 "index_add: accumulate is 2, not 0, 1 or SAMESUM_AUTO");
    EXPECT_ERROR(add_with(OPTIONS(.offset = 1)), SAMESUM_BAD_ARGUMENT,
                 "index_add: the option offset does not apply here");
    EXPECT_ERROR(add_with(OPTIONS(.a = &out, .accumulate = 0)), SAMESUM_BAD_ARGUMENT,
                 "index_add: a is set, but accumulate is 0");
    EXPECT_ERROR(samesum_index_add(ctx, IDS(0, 0, 0), INDEX(&ids), IDS(1), OPTIONS(.alpha = 0.5)),
                 SAMESUM_BAD_ARGUMENT,
                 "index_add: alpha is 0.5, but i64 data needs a whole number within i64");
    EXPECT_ALL(&out, UNWRITTEN);
}

Test(errors, overlap_is_refused) {
    samesum_tensor part_of_out = view_of(&out, 2, TUPLE(2, 2), TUPLE(2, 1));
    EXPECT_ERROR(add_values(part_of_out), SAMESUM_OVERLAP, "index_add: values overlaps out");
    EXPECT_ERROR(samesum_gather(ctx, &part_of_out, INDEX(&ids), &out, NULL), SAMESUM_OVERLAP,
                 "gather: a overlaps out");
    samesum_tensor reversed = view_of(&out, 4, TUPLE(3, 2), TUPLE(-2, 1));
    EXPECT_ERROR(add_with(OPTIONS(.a = &reversed)), SAMESUM_OVERLAP, "index_add: a overlaps out");
    samesum_tensor folded = view_of(&out, 0, TUPLE(2, 2), TUPLE(1, 1));
    EXPECT_ERROR(samesum_copy(ctx, &folded, &values), SAMESUM_OVERLAP,
                 "copy: out has strides that make it overlap itself");
    EXPECT_ALL(&out, UNWRITTEN);
}

Test(errors, sizes_that_overflow_are_refused_at_once) {
    const int64_t vast = INT64_C(1) << 62;
    samesum_tensor created;
    EXPECT_ERROR(samesum_tensor_create(ctx, &created, SAMESUM_F32, 1, &vast, NULL),
                 SAMESUM_TOO_LARGE,
                 "tensor_create: tensor has shape (4611686018427387904), which passes 2^63 bytes");
    EXPECT_ERROR(add_values(view_of(&values, 0, TUPLE(vast, 4), TUPLE(0, 0))), SAMESUM_TOO_LARGE,
                 "index_add: values has shape (4611686018427387904, 4), which passes 2^63 bytes");
    EXPECT_ERROR(add_values(view_of(&values, 0, TUPLE(2, 2), TUPLE(vast, 1))), SAMESUM_TOO_LARGE,
                 "index_add: values has strides or an offset that pass 2^63 bytes");
    samesum_tensor empty = view_of(&values, 0, TUPLE(0, 2), TUPLE(1, vast));
    EXPECT_ERROR(samesum_square_sum(ctx, DENSE(&values), DENSE(&empty), NULL), SAMESUM_TOO_LARGE,
                 "square_sum: x has strides or an offset that pass 2^63 bytes");

    samesum_tensor too_many = view_of(&ids, 0, TUPLE(INT64_C(1) << 31), TUPLE(0));
    EXPECT_ERROR(samesum_index_add(ctx, &out, INDEX(&too_many), VECTOR(SAMESUM_F32, 1), NULL),
                 SAMESUM_TOO_LARGE,
                 "index_add: index has 2147483648 entries, and one call takes up to 2^31-1");
    samesum_tensor buckets = view_of(&out, 0, TUPLE(2, vast), TUPLE(vast, 1));
    EXPECT_ERROR(
        samesum_count_sketch(ctx, &buckets, INDEX(&ids), VECTOR(SAMESUM_F32, 1, 1), &values, NULL),
        SAMESUM_TOO_LARGE,
        "count_sketch: out has shape (2, 4611686018427387904), which passes 2^63 bytes");
    EXPECT_ALL(&out, UNWRITTEN);
}

static int refusals;

/* Spoils each tensor that the call takes in turn. `spoil` returns false to pass one over. */
/* In a case of add_n in place, the output has taken the place of an input. */
static bool was_replaced(const test_case *c, const operand *tensor) {
    for (int i = 0; i < c->input_count; i++)
        if (c->inputs[i].values == tensor)
            return false;
    return strcmp(tensor->name, "input") == 0;
}

static void expect_each_refused(uint64_t seed, samesum_status expected,
                                bool (*spoil)(const case_stage *, const test_case *, operand *)) {
    test_case *c = case_create_variant(seed, 0);
    case_stage stage;
    samesum_status status = stage_open(&stage, ctx, c);
    status = status ? status : samesum_sync(ctx);
    for (int i = 0; !status && !c->status && i < c->operand_count && i < 12; i++) {
        operand *tensor = c->operands[i];
        samesum_tensor whole = stage.views[i];
        bool is_in_plan = c->planned && (tensor == c->index || tensor == c->first_index);
        if (is_in_plan || was_replaced(c, tensor) || !spoil(&stage, c, tensor))
            continue;
        refusals++;
        cr_expect_eq(stage_call(&stage, c), expected, "%s of %s: %s", tensor->name,
                     case_operation_name(c->operation), samesum_message());
        expect_no_difference(c, stage_judge_unchanged(&stage, c));
        stage.views[i] = whole;
    }
    stage_close(&stage);
    case_free(c);
}

/* One element can be the very view that a call in place takes. */
static bool lay_over(const case_stage *stage, const operand *output, const operand *tensor) {
    if (tensor == output || tuple_product(&tensor->shape) == 0 || tuple_product(&output->shape) < 2)
        return false;
    samesum_tensor *view = &stage->views[tensor->serial];
    const samesum_tensor *under = &stage->views[output->serial];
    view->memory = under->memory;
    view->offset = under->offset - under->offset % (int64_t)samesum_dtype_size(view->dtype);
    memset(view->strides, 0, sizeof view->strides);
    return true;
}

static bool lay_over_output(const case_stage *stage, const test_case *c, operand *tensor) {
    return lay_over(stage, c->out.values, tensor);
}

static bool lay_over_second_output(const case_stage *stage, const test_case *c, operand *tensor) {
    return c->second_out && lay_over(stage, c->second_out, tensor);
}

static bool make_vast(const case_stage *stage, const test_case *c, operand *tensor) {
    (void)c;
    samesum_tensor *view = &stage->views[tensor->serial];
    *view = view_of(view, 0, TUPLE(INT64_C(1) << 62, 4), TUPLE(4, 1));
    return true;
}

static void overlap_each_operand(uint64_t seed) {
    expect_each_refused(seed, SAMESUM_OVERLAP, lay_over_output);
    expect_each_refused(seed, SAMESUM_OVERLAP, lay_over_second_output);
}

static void overflow_each_operand(uint64_t seed) {
    expect_each_refused(seed, SAMESUM_TOO_LARGE, make_vast);
}

Test(errors, any_operand_of_any_operation_is_refused_if_it_overlaps_an_output) {
    for_each_operation(12, SCALE_SMALL, overlap_each_operand);
    cr_expect_gt(refusals, 10 * CASE_OPERATIONS);
}

Test(errors, any_operand_of_any_operation_is_refused_if_its_size_overflows) {
    for_each_operation(12, SCALE_SMALL, overflow_each_operand);
    cr_expect_gt(refusals, 10 * CASE_OPERATIONS);
}

Test(errors, a_bad_index_is_named_before_it_is_narrowed_and_before_a_is_copied) {
    samesum_tensor *start = tensor_filled(SAMESUM_F32, TUPLE(3, 2), 0);
    EXPECT_ERROR(
        samesum_index_add(ctx, &out, INDEX(IDS(0, 0x1p32 + 1)), &values, OPTIONS(.a = start)),
        SAMESUM_BAD_INDEX, "index_add: index[1] is 4294967297, outside 0..2");
    EXPECT_ERROR(samesum_index_add(ctx, &out, INDEX(IDS(-4, 0)), &values,
                                   OPTIONS(.bounds = SAMESUM_BOUNDS_WRAP)),
                 SAMESUM_BAD_INDEX, "index_add: index[0] is -4, outside -3..2");
    EXPECT_ERROR(add_with(OPTIONS(.source = IDS(0, 2))), SAMESUM_BAD_INDEX,
                 "index_add: source[1] is 2, outside 0..1");
    samesum_tensor *pairs = tensor_of(SAMESUM_I32, TUPLE(2, 2), VALUES(0, 1, 0, 2));
    EXPECT_ERROR(samesum_index_add(ctx, &out, INDEX(pairs), VECTOR(SAMESUM_F32, 1), NULL),
                 SAMESUM_BAD_INDEX, "index_add: index[1, 1] is 2, outside 0..1");
    EXPECT_ALL(&out, UNWRITTEN);
}

Test(errors, the_lowest_of_many_bad_positions_is_named) {
    enum { COUNT = 300000, FIRST_BAD = 70001 };
    double *many = must_allocate(COUNT, sizeof *many);
    for (int i = FIRST_BAD; i < COUNT; i++)
        many[i] = COUNT + 3 - i;
    samesum_tensor *index = tensor_of(SAMESUM_I32, TUPLE(COUNT), many);
    free(many);
    EXPECT_ERROR(samesum_index_add(ctx, &out, INDEX(index), VECTOR(SAMESUM_F32, 1), NULL),
                 SAMESUM_BAD_INDEX, "index_add: index[70001] is 230002, outside 0..2");
}

static const char flagged[] = "index_add: index[0] is 3, outside 0..2";

static void set_the_flag(void) {
    if (back_end_is("cpu"))
        cr_skip_test("the CPU returns every error at once");
    ASSERT_OK(samesum_write(ctx, &ids, (int64_t[]){3, 0}));
    ASSERT_OK(add_at(&ids));
}

static void expect_nothing_written(test_case *c) {
    c->status = SAMESUM_BAD_INDEX;
    snprintf(c->fault, sizeof c->fault, "%s", flagged);
    for (int i = 0; i < c->operand_count; i++)
        if (c->operands[i]->after)
            memcpy(c->operands[i]->after, c->operands[i]->before, (size_t)c->operands[i]->size);
    if (!c->out.rows)
        return;
    image_set(c->out.count, c->out.count->after, &NO_AXES, 0);
    FOR_EACH (walk, c->out.rows->shape)
        image_set(c->out.rows, c->out.rows->after, &walk.position, UINT64_MAX);
}

static void call_while_flagged(uint64_t seed) {
    set_the_flag();
    test_case *c = case_create_variant(seed, 0);
    expect_nothing_written(c);
    case_stage stage;
    ASSERT_OK(stage_open(&stage, ctx, c));
    expect_no_difference(c, stage_judge(&stage, c, stage_call(&stage, c)));
    stage_close(&stage);
    case_free(c);
}

Test(errors, while_the_flag_is_set_no_operation_writes_and_the_first_error_stays) {
    for_each_operation(12, SCALE_MEDIUM, call_while_flagged);
}

Test(errors, a_plan_built_while_the_flag_is_set_is_broken) {
    samesum_tensor *good = IDS(1, 1);
    samesum_tensor *counts = IDS(UNWRITTEN, UNWRITTEN);
    samesum_plan *plan = NULL;
    set_the_flag();
    EXPECT_ERROR(samesum_plan_create(ctx, &plan, good, 1, (int64_t[]){2}, SAMESUM_BOUNDS_ERROR),
                 SAMESUM_BAD_INDEX, flagged);
    EXPECT_ERROR(samesum_plan_counts(ctx, counts, plan), SAMESUM_BAD_INDEX,
                 "plan_counts" BROKEN_PLAN);
    EXPECT_ALL(counts, UNWRITTEN);
    samesum_plan_free(plan);
}

Test(errors, calls_that_wait_and_poll_return_the_error_once) {
    bool close = false;
    float host[6];
    set_the_flag();
    cr_expect_eq(samesum_allclose(ctx, &close, &out, &out, NULL), SAMESUM_BAD_INDEX);
    ASSERT_OK(samesum_sync(ctx));
    set_the_flag();
    cr_expect_eq(samesum_read(ctx, host, &out), SAMESUM_BAD_INDEX);
    ASSERT_OK(samesum_sync(ctx));

    set_the_flag();
    samesum_status polled = SAMESUM_OK;
    while (polled == SAMESUM_OK)
        polled = samesum_poll(ctx);
    cr_expect_eq(polled, SAMESUM_BAD_INDEX);
    cr_expect_str_eq(samesum_message(), flagged);
    ASSERT_OK(add_at(IDS(2, 0)));
    EXPECT_VALUES(&out, UNWRITTEN + 1, UNWRITTEN + 1, UNWRITTEN, UNWRITTEN, UNWRITTEN + 1,
                  UNWRITTEN + 1);
}
