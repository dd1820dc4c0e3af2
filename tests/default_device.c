/* samesum_open(NULL) beside OpenCL GPUs that do not work. CTest hides CUDA's. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>

#include "support/device.h"
#include "support/faulty_driver.h"

/* Makes the probe's result that of a device that flushes. */
static const char flushing[] = "#undef as_uint\n#define as_uint(x) 0\n";

static void set_up(void) {
    unsetenv("SAMESUM_DEVICE");
    unsetenv("SAMESUM_ALLOW_FLUSH");
    driver.poses_as_gpu = true;
}

TestSuite(default_device, .init = set_up, .fini = close_device);

static void expect_sums_on_the_cpu(void) {
    open_device();
    cr_expect_str_eq(samesum_device_of(ctx)->name, "cpu");
    cr_expect_eq(driver.live_buffers, 0);
    samesum_tensor *out = VECTOR(SAMESUM_F32, 0, 0);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(IDS(1, 1)), VECTOR(SAMESUM_F32, 1, 2), NULL));
    EXPECT_VALUES(out, 0, 3);
}

Test(default_device, is_a_gpu_that_works) {
    open_device();
    cr_expect(back_end_is("opencl"));
}

Test(default_device, is_a_gpu_whose_kernels_need_smaller_groups) {
    driver.largest_kernel_group = 64;
    open_device();
    cr_expect(back_end_is("opencl"));
}

Test(default_device, is_not_a_gpu_that_flushes_subnormals) {
    driver.preamble = flushing;
    expect_sums_on_the_cpu();
}

Test(default_device, is_not_a_gpu_that_does_not_open) {
    driver.float_support_withheld = CL_FP_ROUND_TO_NEAREST;
    expect_sums_on_the_cpu();
}

Test(default_device, is_not_a_gpu_whose_kernels_do_not_build) {
    driver.preamble = "#ifdef MODULE_SUM\n#error planted by the test\n#endif\n";
    expect_sums_on_the_cpu();
}

Test(default_device, is_the_second_gpu_if_only_the_first_fails) {
    const char *second = samesum_device_name(2);
    if (!second)
        cr_skip_test("there is one OpenCL device");
    driver.buffer_to_refuse = 1;
    open_device();
    cr_expect_str_eq(samesum_device_of(ctx)->name, second);
}

Test(default_device, may_flush_subnormals_if_that_is_allowed) {
    setenv("SAMESUM_TUNING", "lacks=2", 1);
    setenv("SAMESUM_ALLOW_FLUSH", "1", 1);
    open_device();
    cr_expect(back_end_is("opencl"));
}

Test(default_device, that_the_environment_names_is_taken_or_refused_as_named) {
    setenv("SAMESUM_DEVICE", "opencl:0", 1);
    driver.buffer_to_refuse = 1;
    cr_expect_eq(samesum_open(NULL, &ctx), SAMESUM_NO_MEMORY);
    driver.preamble = flushing;
    open_device();
    cr_expect(back_end_is("opencl") && samesum_device_of(ctx)->lacks & SAMESUM_LACKS_SUBNORMALS);
}

Test(default_device, is_not_changed_under_the_callers_stream) {
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    cr_expect_eq(samesum_open_with(NULL, &options, &ctx), SAMESUM_BAD_ARGUMENT);
    cr_expect_str_eq(samesum_message(), "open: the cl_command_queue to adopt is NULL");
}
