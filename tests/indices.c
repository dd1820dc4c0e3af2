/* Negative and oversized indices, in each argument that holds any. */
#include <stdio.h>
#include <stdlib.h>

#include "support/device.h"

DEVICE_SUITE(indices);

/* Each call takes two ids into an axis of 3, and writes `out`. */
typedef samesum_status indexed_call(const samesum_tensor *out, const samesum_tensor *ids,
                                    const samesum_options *options);

#define FLOATS(...) VECTOR(SAMESUM_F32, __VA_ARGS__)

static samesum_status index_add(const samesum_tensor *out, const samesum_tensor *ids,
                                const samesum_options *options) {
    return samesum_index_add(ctx, out, INDEX(ids), FLOATS(1, 3), options);
}

static samesum_status plan_create(const samesum_tensor *out, const samesum_tensor *ids,
                                  const samesum_options *options) {
    samesum_plan *plan = NULL;
    samesum_status status = samesum_plan_create(ctx, &plan, ids, 1, out->shape, options->bounds);
    if (status == SAMESUM_OK)
        status = samesum_index_add(ctx, out, PLANNED(plan), FLOATS(1, 3), OPTIONS(.accumulate = 0));
    samesum_plan_free(plan);
    return status;
}

static samesum_status coalesce(const samesum_tensor *out, const samesum_tensor *ids,
                               const samesum_options *options) {
    samesum_sparse merged = sparse_output(SAMESUM_F32, 3, TUPLE(2));
    samesum_status status = samesum_coalesce(ctx, &merged, INDEX(ids), FLOATS(1, 3), options);
    return status ? status : samesum_to_dense(ctx, out, &merged);
}

static samesum_status count_sketch(const samesum_tensor *out, const samesum_tensor *ids,
                                   const samesum_options *options) {
    return samesum_count_sketch(ctx, out, INDEX(ids), FLOATS(1, 1), FLOATS(1, 3), options);
}

static samesum_status gather(const samesum_tensor *out, const samesum_tensor *ids,
                             const samesum_options *options) {
    return samesum_gather(ctx, out, INDEX(ids), FLOATS(1, 2, 3), options);
}

static samesum_status gather_dot(const samesum_tensor *out, const samesum_tensor *ids,
                                 const samesum_options *options) {
    return samesum_gather_dot(ctx, out, INDEX(ids), FLOATS(1, 2, 3), FLOATS(1, 1), options);
}

static samesum_status index_add_backward(const samesum_tensor *out, const samesum_tensor *ids,
                                         const samesum_options *options) {
    return samesum_index_add_backward(ctx, out, INDEX(ids), FLOATS(1, 2, 3), options);
}

static samesum_status count_sketch_backward(const samesum_tensor *out, const samesum_tensor *ids,
                                            const samesum_options *options) {
    return samesum_count_sketch_backward(ctx, out, INDEX(ids), FLOATS(1, 1), FLOATS(1, 2, 3),
                                         options);
}

static samesum_status index_add_from(const samesum_tensor *out, const samesum_tensor *ids,
                                     const samesum_options *options) {
    return samesum_index_add(ctx, out, INDEX(IDS(0, 1)), FLOATS(1, 2, 3),
                             OPTIONS(.source = ids, .bounds = options->bounds, .accumulate = 0));
}

static samesum_status index_add_backward_to(const samesum_tensor *out, const samesum_tensor *ids,
                                            const samesum_options *options) {
    return samesum_index_add_backward(ctx, out, INDEX(IDS(0, 1)), FLOATS(1, 3),
                                      OPTIONS(.source = ids, .bounds = options->bounds));
}

static samesum_status coalesce_from(const samesum_tensor *out, const samesum_tensor *ids,
                                    const samesum_options *options) {
    samesum_sparse merged = sparse_output(SAMESUM_F32, 2, TUPLE(2));
    samesum_status status = samesum_coalesce(ctx, &merged, INDEX(IDS(0, 1)), FLOATS(1, 2, 3),
                                             OPTIONS(.source = ids, .bounds = options->bounds));
    return status ? status : samesum_to_dense(ctx, out, &merged);
}

static samesum_status gather_dot_from(const samesum_tensor *out, const samesum_tensor *ids,
                                      const samesum_options *options) {
    return samesum_gather_dot(ctx, out, INDEX(IDS(0, 1)), FLOATS(1, 1), FLOATS(1, 2, 3),
                              OPTIONS(.source = ids, .bounds = options->bounds));
}

enum { GATHERS = 2, SCATTERS = 3 };

/* A scatter sends (1, 3) to the ids, and a gather takes them from (1, 2, 3). */
static const struct {
    indexed_call *call;
    const char *culprit;
    int64_t out_length;
} uses[] = {
    {index_add, "index_add: index", SCATTERS},
    {plan_create, "plan_create: index", SCATTERS},
    {coalesce, "coalesce: index", SCATTERS},
    {count_sketch, "count_sketch: h", SCATTERS},
    {index_add_backward_to, "index_add_backward: source", SCATTERS},
    {gather, "gather: index", GATHERS},
    {gather_dot, "gather_dot: index", GATHERS},
    {index_add_backward, "index_add_backward: index", GATHERS},
    {count_sketch_backward, "count_sketch_backward: h", GATHERS},
    {index_add_from, "index_add: source", GATHERS},
    {coalesce_from, "coalesce: source", GATHERS},
    {gather_dot_from, "gather_dot: source", GATHERS},
};

static void expect_all_to_refuse(const samesum_tensor *ids, samesum_bounds bounds,
                                 const char *complaint) {
    for (int i = 0; i < LENGTH_OF(uses); i++) {
        char message[100];
        snprintf(message, sizeof message, "%s%s", uses[i].culprit, complaint);
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(uses[i].out_length), UNWRITTEN);
        EXPECT_ERROR(uses[i].call(out, ids, OPTIONS(.bounds = bounds)), SAMESUM_BAD_INDEX, message);
        EXPECT_ALL(out, UNWRITTEN);
    }
}

/* The first id is 0. `last` is what the second makes of the output's last element. */
static void expect_all_to_give(const samesum_tensor *ids, samesum_bounds bounds, double last) {
    for (int i = 0; i < LENGTH_OF(uses); i++) {
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(uses[i].out_length), UNWRITTEN);
        ASSERT_OK(uses[i].call(out, ids, OPTIONS(.bounds = bounds, .accumulate = 0)));
        if (uses[i].out_length == SCATTERS)
            EXPECT_VALUES(out, 1, 0, last);
        else
            EXPECT_VALUES(out, 1, last);
    }
}

Test(indices, minus_one_is_an_error_or_skipped_or_the_last_row_and_is_not_modified) {
    for (samesum_dtype dtype = SAMESUM_I32; dtype <= SAMESUM_I64; dtype++) {
        samesum_tensor *ids = VECTOR(dtype, 0, -1);
        expect_all_to_refuse(ids, SAMESUM_BOUNDS_ERROR, "[1] is -1, outside 0..2");
        expect_all_to_give(ids, SAMESUM_BOUNDS_SKIP, 0);
        expect_all_to_give(ids, SAMESUM_BOUNDS_WRAP, 3);
        EXPECT_VALUES(ids, 0, -1);
    }
}

Test(indices, an_i64_is_checked_before_it_is_narrowed) {
    samesum_tensor *ids = IDS(0, 0x1p32 + 1);
    expect_all_to_refuse(ids, SAMESUM_BOUNDS_ERROR, "[1] is 4294967297, outside 0..2");
    expect_all_to_refuse(ids, SAMESUM_BOUNDS_WRAP, "[1] is 4294967297, outside -3..2");
    expect_all_to_give(ids, SAMESUM_BOUNDS_SKIP, 0);
}

enum { USES_OF_A_SOURCE = 4, ROWS = 3 };

typedef struct {
    samesum_tensor *rows, *table, *out, *expected, *unwritten;
    samesum_sparse merged;
} operands;

/* Each has ROWS rows on both sides, and as many entries. */
static samesum_status call_with_source(int use, const operands *x, const samesum_tensor *out,
                                       const samesum_index *index, const samesum_options *options) {
    if (use == 0)
        return samesum_index_add(ctx, out, index, x->rows, options);
    if (use == 1)
        return samesum_index_add_backward(ctx, out, index, x->rows, options);
    if (use == 2)
        return samesum_gather_dot(ctx, out, index, x->table, x->rows, options);
    samesum_status status = samesum_coalesce(ctx, &x->merged, index, x->rows, options);
    return status ? status : samesum_to_dense(ctx, out, &x->merged);
}

static samesum_status waited_for(samesum_status status) {
    return status ? status : samesum_sync(ctx);
}

/* Beside a plan, which has its own policy, `bounds` is the source's. */
static void expect_as_with_a_plan(int use, const operands *x, const samesum_tensor *ids,
                                  samesum_bounds bounds, const samesum_tensor *source,
                                  samesum_bounds source_bounds) {
    ASSERT_OK(samesum_copy(ctx, x->out, x->unwritten));
    ASSERT_OK(samesum_copy(ctx, x->expected, x->unwritten));
    samesum_plan *plan = NULL;
    samesum_status status =
        waited_for(samesum_plan_create(ctx, &plan, ids, 1, x->out->shape, bounds));
    if (status == SAMESUM_OK)
        status = waited_for(call_with_source(use, x, x->expected, PLANNED(plan),
                                             OPTIONS(.source = source, .bounds = source_bounds)));
    samesum_plan_free(plan);
    const samesum_options *both =
        OPTIONS(.source = source, .bounds = bounds, .source_bounds = source_bounds);
    cr_assert_eq(waited_for(call_with_source(use, x, x->out, INDEX(ids), both)), status,
                 "use %d, with the policies %d and %d", use, bounds, source_bounds);
    double *values = read_values(x->expected);
    expect_values(__LINE__, x->out, values, ROWS);
    free(values);
}

Test(indices, a_source_may_have_a_policy_of_its_own) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(ROWS), 0);
    const samesum_options *wraps =
        OPTIONS(.source = IDS(-1, 0), .source_bounds = SAMESUM_BOUNDS_WRAP);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(IDS(0, 2)), FLOATS(1, 2, 4), wraps));
    EXPECT_VALUES(out, 4, 0, 1);
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, -1)), FLOATS(1, 2, 4), wraps),
                 SAMESUM_BAD_INDEX, "index_add: index[1] is -1, outside 0..2");
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0)), FLOATS(1), OPTIONS(.source_bounds = 3)),
                 SAMESUM_BAD_ARGUMENT, "index_add: source_bounds is 3, which is no samesum_bounds");
    EXPECT_ERROR(samesum_scatter_mean(ctx, out, INDEX(IDS(0, 2)), FLOATS(1, 2, 4), wraps),
                 SAMESUM_BAD_ARGUMENT,
                 "scatter_mean: the option source_bounds does not apply here");
}

Test(indices, two_policies_give_what_a_plan_with_the_first_gives) {
    const operands x = {FLOATS(1, 2, 4),
                        FLOATS(8, 64, 512),
                        FLOATS(0, 0, 0),
                        FLOATS(0, 0, 0),
                        tensor_filled(SAMESUM_F32, TUPLE(ROWS), UNWRITTEN),
                        sparse_output(SAMESUM_F32, ROWS, TUPLE(ROWS))};
    samesum_tensor *const lists[] = {IDS(2, 0, 2), IDS(1, -1, 0), IDS(0, 3, 1)};
    for (int use = 0; use < USES_OF_A_SOURCE; use++)
        for (int policies = 0; policies < 9; policies++)
            for (int pair = 0; pair < 9; pair++)
                expect_as_with_a_plan(use, &x, lists[pair / 3], policies / 3, lists[pair % 3],
                                      policies % 3);
}
