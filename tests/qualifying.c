/* The standard cases of `samesum check` launch every kernel that the device has. */
#include <string.h>

#include "common/kernels/list.h"
#undef DTYPE_COUNT /* the cases have their own */
#include "cases/list.h"
#include "cli/check/runner.h"
#include "support/faulty_driver.h"
#include "support/trace.h"

DEVICE_SUITE(qualifying);

#define NAME(name, module, Args) #name,
#define MARK(name, module, Args) is_done[KERNEL_##name] = true;

static const char *const names[] = {ALL_KERNELS(NAME)};
static bool is_done[KERNEL_COUNT];

static bool are_all_done(void) {
    bool are_done = true;
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        are_done &= is_done[kernel] = is_done[kernel] || has_run("kernel", names[kernel]);
    forget_trace();
    return are_done;
}

/* OpenCL on a CPU would take minutes. The host chooses every kernel, so that driver need not run
 * them, unless the case depends on what the device has found. Other suites judge its results. */
static void run_case(runner *device, test_case *c) {
    bool skips = false;
#ifdef HAS_FAULTY_DRIVER
    skips = driver.skips_launches = back_end_is("opencl") && !samesum_device_of(ctx)->is_gpu &&
                                    c->operation != CASE_BROKEN_PLAN;
#endif
    case_outcome outcome = runner_run(device, c);
    if (!skips || outcome.driver_failed)
        expect_no_difference(c, outcome);
    case_free(c);
}

/* Those of one dtype and some scales, for as long as a kernel is missing. */
static void run_standard_cases(runner *device, samesum_dtype dtype, int from_scale, int to_scale) {
    for (int version = NEWEST_CASE_LIST; version > 0; version--) {
        case_list list = standard_case_list(version, EVERY_DTYPE);
        for (int kind = 0; kind < list.kind_count; kind++) {
            if (list.kinds[kind].dtype != dtype || are_all_done())
                continue;
            for (int64_t i = kind; i < list.count; i += list.kind_count) {
                int scale = case_list_scale(&list, i);
                if (scale >= from_scale && scale <= to_scale)
                    run_case(device, case_create(case_list_seed(&list, i)));
            }
        }
    }
}

Test(qualifying, the_check_launches_every_kernel) {
    if (samesum_device_of(ctx)->lacks & ~SAMESUM_LACKS_EXACT_DIVISION)
        cr_skip_test("the device cannot run them all");
    trace_with("");
    if (has_gpu_shape()) {
        CPU_SHAPE_KERNELS(MARK)
    } else {
        GPU_SHAPE_KERNELS(MARK)
    }
    if (!back_end_is("opencl")) {
        BLANK_KERNELS(MARK)
    }
    runner device;
    ASSERT_OK(runner_open(&device, samesum_device_of(ctx)->name, 2));
    run_standard_cases(&device, SAMESUM_F32, 0, SCALE_MEDIUM);
    run_standard_cases(&device, SAMESUM_F32, SCALE_MEDIUM + 1, CASE_SCALES);
    for (int dtype = SAMESUM_I32; dtype < SAMESUM_I32 + DTYPE_COUNT; dtype++)
        run_standard_cases(&device, dtype % DTYPE_COUNT, 0, CASE_SCALES);
    runner_close(&device);
    are_all_done();
    for (int kernel = 0; kernel < KERNEL_COUNT; kernel++)
        cr_expect(is_done[kernel], "no case launches %s: see cases/routes.c", names[kernel]);
}
