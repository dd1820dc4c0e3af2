/* An OpenCL driver that fails. */
#include <string.h>

#include "support/against_oracle.h"
#include "support/faulty_driver.h"

DEVICE_SUITE(driver);

static int refusals;

static void refuse_each_buffer(uint64_t seed) {
    test_case *c = case_create_variant(seed, 0);
    int live = driver.live_buffers;
    case_stage stage;
    ASSERT_OK(stage_open(&stage, ctx, c));
    for (int turn = 1; c->status == SAMESUM_OK; turn++) {
        samesum_trim(ctx);
        driver.buffer_to_refuse = turn;
        samesum_status status = stage_call(&stage, c);
        bool was_refused = driver.buffer_to_refuse == 0;
        driver.buffer_to_refuse = 0;
        /* The library may get by, when it asks again for less. */
        if (was_refused && status != SAMESUM_OK) {
            refusals++;
            cr_expect_eq(status, SAMESUM_NO_MEMORY, "%s", samesum_message());
            expect_no_difference(c, stage_judge_unchanged(&stage, c));
            continue;
        }
        expect_no_difference(c, stage_judge(&stage, c, status));
        if (!was_refused)
            break;
        ASSERT_OK(stage_upload(&stage, c));
    }
    stage_close(&stage);
    samesum_trim(ctx);
    cr_expect_eq(driver.live_buffers, live, "%s leaks", case_operation_name(c->operation));
    case_free(c);
}

Test(driver, each_buffer_that_it_refuses_is_reported_and_loses_nothing) {
    for_each_operation(4, SCALE_MEDIUM, refuse_each_buffer);
    cr_expect_gt(refusals, 0);
}

Test(driver, no_resources_for_a_buffer_is_no_memory) {
    driver.lacks_resources = true;
    driver.buffer_to_refuse = 1;
    EXPECT_ERROR(samesum_tensor_create(ctx, &(samesum_tensor){0}, SAMESUM_U8, 0, NULL, NULL),
                 SAMESUM_NO_MEMORY, "tensor_create: OpenCL is out of memory in clCreateBuffer");
}

Test(driver, a_context_that_it_cannot_finish_leaks_nothing) {
    int live = driver.live_buffers;
    samesum_context *opened = NULL;
    while (!opened) {
        driver.buffer_to_refuse = ++refusals;
        samesum_status status = samesum_open(NULL, &opened);
        cr_assert_eq(status, opened ? SAMESUM_OK : SAMESUM_NO_MEMORY, "%s", samesum_message());
        samesum_close(opened);
        cr_expect_eq(driver.live_buffers, live);
    }
    cr_expect_gt(refusals, 1);
}

Test(driver, a_failed_build_carries_the_log_and_comes_before_the_first_write) {
    samesum_tensor *out = VECTOR(SAMESUM_F32, UNWRITTEN, UNWRITTEN);
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2);
    samesum_tensor *ids = IDS(1, 1);
    const samesum_options *options = OPTIONS(.a = values);
    driver.preamble = "#ifdef MODULE_SUM\n#error planted by the test\n#endif\n";
    cr_expect_eq(samesum_index_add(ctx, out, INDEX(ids), values, options), SAMESUM_DRIVER_FAILED);
    cr_expect(strstr(samesum_message(), "planted by the test"), "%s", samesum_message());
    EXPECT_ALL(out, UNWRITTEN);

    driver.preamble = NULL;
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(ids), values, options));
    EXPECT_VALUES(out, 1, 5);
}

Test(driver, memory_that_it_only_promised_is_missed_before_the_first_write) {
    samesum_tensor *out = VECTOR(SAMESUM_F32, UNWRITTEN, UNWRITTEN);
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2), *ids = IDS(1, 1);
    int live = driver.live_buffers;
    driver.commits_nothing = true;
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(ids), values, OPTIONS(.a = values)),
                 SAMESUM_NO_MEMORY, "index_add: OpenCL is out of memory in clEnqueueFillBuffer");
    cr_expect_eq(driver.live_buffers, live);
    EXPECT_ALL(out, UNWRITTEN);
}

/* SAMESUM_NO_MEMORY would promise unchanged outputs. */
Test(driver, a_failed_launch_is_the_drivers_failure_and_the_next_call_works) {
    samesum_tensor *out = IDS(0, 0);
    samesum_tensor *ids = IDS(1, 1);
    driver.launch_to_refuse = 1;
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(ids), ids, NULL), SAMESUM_DRIVER_FAILED,
                 "index_add: OpenCL is out of memory in clEnqueueNDRangeKernel");
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(ids), ids, NULL));
    EXPECT_VALUES(out, 0, 2);
}

Test(driver, no_failure_leaves_the_error_flag_set_unseen) {
    samesum_tensor *out = IDS(0, 0);
    samesum_tensor *bad = IDS(1, 2);
    samesum_status status = SAMESUM_DRIVER_FAILED;
    for (int turn = 1; status == SAMESUM_DRIVER_FAILED; turn++) {
        driver.launch_to_refuse = turn;
        status = samesum_index_add(ctx, out, INDEX(bad), bad, NULL);
        driver.launch_to_refuse = 0;
        driver.buffer_to_refuse = 1;
        samesum_status found = samesum_sync(ctx);
        driver.buffer_to_refuse = 0;
        cr_expect(found == SAMESUM_BAD_INDEX || (status && !found), "%s", samesum_message());
        ASSERT_OK(samesum_index_add(ctx, out, INDEX(IDS(0)), IDS(1), NULL));
        EXPECT_VALUES(out, turn, 0);
    }
}
