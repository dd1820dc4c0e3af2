/* The caller's own OpenCL queue and buffers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "support/against_oracle.h"
#include "support/faulty_driver.h"

#define ASSERT_CL(call) cr_assert_eq(call, CL_SUCCESS, "%s", #call)

static cl_device_id device;
static cl_context own_context;
static cl_command_queue own_queue;
static samesum_context *adopter;

static samesum_status adopt(cl_command_queue queue, samesum_context **opened) {
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    options.stream = queue;
    return samesum_open_with("opencl", &options, opened);
}

static void set_up(void) {
    open_device();
    ASSERT_CL(clGetCommandQueueInfo(samesum_stream(ctx), CL_QUEUE_DEVICE, sizeof(cl_device_id),
                                    &device, NULL));
    own_context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    own_queue = clCreateCommandQueue(own_context, device, 0, NULL);
    cr_assert_not_null(own_queue);
    ASSERT_OK(adopt(own_queue, &adopter));
}

static void tear_down(void) {
    samesum_close(adopter);
    ASSERT_CL(clFinish(own_queue)); /* it is still the caller's */
    ASSERT_CL(clReleaseCommandQueue(own_queue));
    ASSERT_CL(clReleaseContext(own_context));
    close_device();
}

TestSuite(opencl, .init = set_up, .fini = tear_down);

/* Three i32 in a buffer of the caller's. */
static samesum_tensor own_vector(int32_t *host, cl_mem_flags access) {
    cl_mem buffer =
        clCreateBuffer(own_context, access | CL_MEM_COPY_HOST_PTR, 3 * sizeof *host, host, NULL);
    cr_assert_not_null(buffer);
    return samesum_view(buffer, SAMESUM_I32, 1, (int64_t[]){3});
}

static void run_on_adopted_queue(uint64_t seed) {
    check_case(adopter, case_create(seed));
}

Test(opencl, an_adopted_queue_decides_the_device_and_runs_every_operation) {
    cr_expect_eq(samesum_stream(adopter), own_queue);
    cr_expect_str_eq(samesum_device_of(adopter)->description, samesum_device_of(ctx)->description);
    for_each_operation(1, SCALE_MEDIUM, run_on_adopted_queue);
}

Test(opencl, a_call_does_not_wait_and_sees_inputs_that_were_still_being_written) {
    samesum_tensor out = own_vector((int32_t[]){0, 0, 0}, CL_MEM_READ_WRITE);
    samesum_tensor ids = own_vector((int32_t[]){0, 0, 0}, CL_MEM_READ_WRITE);
    ASSERT_OK(samesum_index_add(adopter, &out, INDEX(&ids), &ids, NULL));
    ASSERT_OK(samesum_sync(adopter));

    static const int32_t late[] = {2, 1, 2};
    cl_event gate = clCreateUserEvent(own_context, NULL);
    ASSERT_CL(clEnqueueWriteBuffer(own_queue, ids.memory, CL_FALSE, 0, sizeof late, late, 1, &gate,
                                   NULL));
    ASSERT_OK(samesum_index_add(adopter, &out, INDEX(&ids), &ids, NULL));
    ASSERT_OK(samesum_poll(adopter));
    ASSERT_CL(clSetUserEventStatus(gate, CL_COMPLETE));

    int32_t sums[3];
    ASSERT_CL(
        clEnqueueReadBuffer(own_queue, out.memory, CL_TRUE, 0, sizeof sums, sums, 0, NULL, NULL));
    cr_expect(sums[0] == 0 && sums[1] == 1 && sums[2] == 4);
    clReleaseEvent(gate);
    clReleaseMemObject(ids.memory);
    clReleaseMemObject(out.memory);
}

Test(opencl, a_buffer_is_held_to_its_real_size_and_its_context) {
    samesum_tensor own = own_vector((int32_t[]){1, 2, 3}, CL_MEM_READ_WRITE);
    samesum_tensor beyond_end = view_of(&own, 1, TUPLE(3), TUPLE(1));
    samesum_tensor before_start = view_of(&own, 1, TUPLE(3), TUPLE(-1));
    bool close = false;
    EXPECT_ERROR(samesum_allclose(adopter, &close, &own, &beyond_end, NULL), SAMESUM_BAD_ARGUMENT,
                 "allclose: b covers bytes 4..15 of a buffer of 12");
    EXPECT_ERROR(samesum_allclose(adopter, &close, &before_start, &own, NULL), SAMESUM_BAD_ARGUMENT,
                 "allclose: a covers bytes -4..7 of a buffer of 12");
    EXPECT_ERROR(samesum_allclose(ctx, &close, &own, &own, NULL), SAMESUM_BAD_ARGUMENT,
                 "allclose: a is not a buffer of this context's cl_context");
    clReleaseMemObject(own.memory);
}

Test(opencl, a_pointer_that_is_no_buffer_is_refused_before_the_driver_sees_it) {
    samesum_tensor *ids = IDS(0);
    void *unreadable = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); /* as CUDA's */
    void *pointers[] = {(float[4]){0}, (float[]){1, 2, 4}, (char[16]){0} + 1, &ids->memory,
                        unreadable};
    for (int i = 0; i < LENGTH_OF(pointers); i++) {
        samesum_tensor stray = samesum_view(pointers[i], SAMESUM_I64, 1, (int64_t[]){1});
        const char *remedy = "; samesum_tensor_create copies the host's memory into one";
        EXPECT_ERROR(samesum_index_add(ctx, &stray, INDEX(ids), ids, NULL), SAMESUM_BAD_ARGUMENT,
                     naming_device("index_add: out is not a cl_mem of ", remedy));
        EXPECT_ERROR(samesum_read(ctx, &(int64_t){0}, &stray), SAMESUM_BAD_ARGUMENT,
                     naming_device("read: from is not a cl_mem of ", remedy));
    }
    munmap(unreadable, 1);
}

Test(opencl, a_buffer_is_held_to_what_kernels_may_do_with_it) {
    int32_t host[] = {1, 2, 3};
    samesum_tensor both = own_vector(host, CL_MEM_READ_WRITE);
    samesum_tensor readable = own_vector((int32_t[]){4, 5, 6}, CL_MEM_READ_ONLY);
    samesum_tensor writable = own_vector(host, CL_MEM_WRITE_ONLY);
    EXPECT_ERROR(samesum_copy(adopter, &readable, &both), SAMESUM_BAD_ARGUMENT,
                 "copy: out is in a read-only buffer");
    EXPECT_ERROR(samesum_copy(adopter, &both, &writable), SAMESUM_BAD_ARGUMENT,
                 "copy: a is in a write-only buffer");
    ASSERT_OK(samesum_copy(adopter, &both, &readable));
    ASSERT_OK(samesum_read(adopter, host, &both));
    cr_expect_eq(host[2], 6);
    clReleaseMemObject(writable.memory);
    clReleaseMemObject(readable.memory);
    clReleaseMemObject(both.memory);
}

Test(opencl, a_sub_buffer_overlaps_its_parent) {
    samesum_tensor whole = own_vector((int32_t[]){1, 2, 3}, CL_MEM_READ_WRITE);
    samesum_tensor part = whole;
    part.memory = clCreateSubBuffer(whole.memory, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, 3 * sizeof(int32_t)}, NULL);
    EXPECT_ERROR(samesum_copy(adopter, &whole, &part), SAMESUM_OVERLAP, "copy: a overlaps out");
    clReleaseMemObject(part.memory);
    clReleaseMemObject(whole.memory);
}

Test(opencl, an_image_is_not_taken_for_a_buffer) {
    const cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    const cl_image_desc line = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 1};
    cl_mem image = clCreateImage(own_context, CL_MEM_READ_WRITE, &format, &line, NULL, NULL);
    if (!image)
        cr_skip_test("the device has no images");
    samesum_tensor pixel = samesum_view(image, SAMESUM_I32, 1, (int64_t[]){4});
    EXPECT_ERROR(samesum_allclose(adopter, &(bool){false}, &pixel, &pixel, NULL),
                 SAMESUM_BAD_ARGUMENT, "allclose: a is an image or a pipe");
    clReleaseMemObject(image);
}

/* In a cl_context that samesum has not met, so that it asks about the device again. */
static samesum_status open_afresh(samesum_context **opened) {
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    samesum_status status = adopt(queue, opened);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return status;
}

Test(opencl, a_device_that_cannot_round_to_nearest_is_refused) {
    driver.float_support_withheld = CL_FP_ROUND_TO_NEAREST;
    EXPECT_ERROR(open_afresh(&(samesum_context *){NULL}), SAMESUM_UNSUPPORTED,
                 "open: the device does not round to nearest");
}

Test(opencl, work_groups_keep_within_the_limit_of_their_first_dimension) {
    samesum_context *narrow = NULL;
    driver.widest_group = 64;
    setenv("SAMESUM_TUNING", "shape=gpu", 1);
    ASSERT_OK(open_afresh(&narrow));
    check_case(narrow, case_create(case_seed(CASE_COPY, SAMESUM_F32, SCALE_MEDIUM, 0)));
    samesum_close(narrow);
}

/* With the second, no GPU shape is left. The plan is from before the change. */
Test(opencl, work_groups_shrink_to_the_limit_of_a_built_kernel) {
    setenv("SAMESUM_TUNING", "shape=gpu", 1);
    for (int limit = 96; limit >= 32; limit -= 64) {
        driver.largest_kernel_group = 0;
        samesum_context *narrow = open_another(NULL);
        samesum_tensor *ids = IDS(2, 0, 2), *out = IDS(0, 0, 0);
        samesum_plan *plan = NULL;
        ASSERT_OK(samesum_sync(ctx));
        ASSERT_OK(samesum_plan_create(narrow, &plan, ids, 1, (int64_t[]){3}, SAMESUM_BOUNDS_ERROR));
        driver.largest_kernel_group = limit;
        ASSERT_OK(samesum_index_add(narrow, out, PLANNED(plan), ids, NULL));
        ASSERT_OK(samesum_sync(narrow));
        check_case(narrow, case_create(case_seed(CASE_COALESCE, SAMESUM_F32, SCALE_MEDIUM, 0)));
        driver.largest_kernel_group = 0;
        EXPECT_VALUES(out, 0, 0, 4);
        samesum_plan_free(plan);
        samesum_close(narrow);
    }
}

Test(opencl, an_out_of_order_queue_is_refused) {
    cl_command_queue queue =
        clCreateCommandQueue(own_context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!queue)
        cr_skip_test("the device has no out-of-order queues");
    EXPECT_ERROR(adopt(queue, &(samesum_context *){NULL}), SAMESUM_BAD_ARGUMENT,
                 "open: the cl_command_queue is out of order, and must be in order");
    clReleaseCommandQueue(queue);
}
