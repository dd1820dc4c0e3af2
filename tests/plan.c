#include "support/against_oracle.h"

DEVICE_SUITE(plan);

Test(plan, matches_the_oracle) {
    check_random_cases(CASE_PLAN_COUNTS);
}

Test(plan, matches_the_oracle_at_the_edges_of_tiles) {
    CHECK_EDGES(CASE_PLAN_COUNTS, SIZES(1, EDGE, 1, 300), 512, 2048, 16384);
    CHECK_EDGES(CASE_PLAN_COUNTS, SIZES(1, 3000, 1, EDGE), 2, 256, 2048, 65536);
}

static void rebuild_for_each_variant(uint64_t seed) {
    test_case *first = case_create_variant(seed, 0);
    case_stage stage;
    ASSERT_OK(stage_open(&stage, ctx, first));
    for (int variant = 1; variant <= 3; variant++) {
        test_case *c = case_create_variant(seed, variant);
        ASSERT_OK(stage_upload(&stage, c));
        expect_no_difference(c, stage_judge(&stage, c, stage_call(&stage, c)));
        case_free(c);
    }
    stage_close(&stage);
    case_free(first);
}

Test(plan, can_be_rebuilt_again_and_again) {
    for_each_operation(4, SCALE_MEDIUM, rebuild_for_each_variant);
}

static samesum_plan *plan_of(samesum_context *builder, const samesum_tensor *ids) {
    samesum_plan *plan = NULL;
    ASSERT_OK(samesum_sync(ctx));
    ASSERT_OK(samesum_plan_create(builder, &plan, ids, 1, (int64_t[]){3}, SAMESUM_BOUNDS_ERROR));
    ASSERT_OK(samesum_sync(builder));
    return plan;
}

Test(plan, outlives_its_context_and_its_index_and_serves_any_width_and_dtype) {
    samesum_context *builder = open_another(NULL);
    samesum_tensor *ids = IDS(2, 0, 2);
    samesum_plan *plan = plan_of(builder, ids);
    samesum_close(builder);
    ASSERT_OK(samesum_write(ctx, ids, (int64_t[]){-7, -7, -7}));

    samesum_tensor *narrow = tensor_filled(SAMESUM_I32, TUPLE(3), 0);
    ASSERT_OK(samesum_index_add(ctx, narrow, PLANNED(plan), VECTOR(SAMESUM_I32, 1, 2, 4), NULL));
    samesum_tensor *wide = tensor_filled(SAMESUM_BF16, TUPLE(3, 2), 0);
    ASSERT_OK(samesum_index_add(ctx, wide, PLANNED(plan), VECTOR(SAMESUM_BF16, 1, 8), NULL));
    samesum_plan_free(plan); /* while that work may still be queued */
    EXPECT_VALUES(narrow, 2, 0, 5);
    EXPECT_VALUES(wide, 1, 8, 0, 0, 2, 16);
}

Test(plan, is_refused_after_a_bad_rebuild_and_whole_after_a_good_one) {
    samesum_plan *plan = plan_of(ctx, IDS(2, 0, 2));
    samesum_tensor *counts = tensor_filled(SAMESUM_I32, TUPLE(3), UNWRITTEN);
    samesum_tensor *gathered = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(1, 3, 1)), SAMESUM_BAD_INDEX,
                 "plan_rebuild: index[1] is 3, outside 0..2");
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2, 3);
    EXPECT_ERROR(samesum_plan_counts(ctx, counts, plan), SAMESUM_BAD_INDEX,
                 "plan_counts" BROKEN_PLAN);
    EXPECT_ERROR(samesum_gather(ctx, gathered, PLANNED(plan), values, NULL), SAMESUM_BAD_INDEX,
                 "gather" BROKEN_PLAN);
    EXPECT_ERROR(samesum_index_add(ctx, gathered, PLANNED(plan), values, OPTIONS(.accumulate = 0)),
                 SAMESUM_BAD_INDEX, "index_add" BROKEN_PLAN);
    EXPECT_ALL(counts, UNWRITTEN);
    EXPECT_ALL(gathered, UNWRITTEN);

    ASSERT_OK(samesum_plan_rebuild(ctx, plan, IDS(1, 0, 1)));
    ASSERT_OK(samesum_plan_counts(ctx, counts, plan));
    EXPECT_VALUES(counts, 1, 2, 0);
    samesum_plan_free(plan);
}

Test(plan, gives_its_keys_with_the_number_of_destinations_for_a_skipped_entry) {
    samesum_plan *plan = NULL;
    samesum_tensor *index = tensor_of(SAMESUM_I64, TUPLE(2, 3), VALUES(1, 0, 2, 2, 1, 0));
    samesum_tensor *keys = tensor_filled(SAMESUM_I32, TUPLE(3), UNWRITTEN);
    ASSERT_OK(samesum_plan_create(ctx, &plan, index, 2, (int64_t[]){2, 3}, SAMESUM_BOUNDS_SKIP));
    ASSERT_OK(samesum_plan_keys(ctx, keys, plan));
    EXPECT_VALUES(keys, 5, 1, 6);
    cr_expect_eq(samesum_plan_keys(ctx, IDS(0, 0, 0), plan), SAMESUM_BAD_DTYPE);
    samesum_plan_free(plan);
}

Test(plan, refuses_what_it_was_not_built_for) {
    samesum_plan *plan = plan_of(ctx, IDS(2, 0, 2));
    samesum_tensor *four = tensor_filled(SAMESUM_I32, TUPLE(4), UNWRITTEN);
    EXPECT_ERROR(samesum_index_add(ctx, four, PLANNED(plan), VECTOR(SAMESUM_I32, 1), NULL),
                 SAMESUM_BAD_ARGUMENT,
                 "index_add: the plan is for extents (3), but out has (4) from axis 0 on");
    EXPECT_ERROR(samesum_plan_counts(ctx, four, plan), SAMESUM_BAD_ARGUMENT,
                 "plan_counts: counts has shape (4), not (3)");
    EXPECT_ERROR(samesum_plan_counts(ctx, VECTOR(SAMESUM_F32, 0, 0, 0), plan), SAMESUM_BAD_DTYPE,
                 "plan_counts: counts is f32, not i32 or i64");
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(1, 1)), SAMESUM_BAD_ARGUMENT,
                 "plan_rebuild: index has 2 entries, but the plan has 3");
    EXPECT_ALL(four, UNWRITTEN);

    if (!back_end_is("cpu")) {
        samesum_context *cpu = NULL;
        ASSERT_OK(samesum_open("cpu", &cpu));
        samesum_tensor counts = samesum_view((int32_t[3]){0}, SAMESUM_I32, 1, (int64_t[]){3});
        EXPECT_ERROR(samesum_plan_counts(cpu, &counts, plan), SAMESUM_BAD_ARGUMENT,
                     naming_device("plan_counts: the plan is on ", ", not on cpu"));
        samesum_close(cpu);
    }
    samesum_plan_free(plan);
}
