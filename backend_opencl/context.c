/* The OpenCL back end: a context's queue and its error flag. */
#include <stdio.h>
#include <stdlib.h>

#include "backend_opencl/backend.h"
#include "common/runtime/call.h"

static const Fault no_fault = {.first_bad = NONE_BAD};

static samesum_status adopt_queue(OpenClContext *opencl, cl_command_queue queue) {
    cl_context context;
    cl_device_id id;
    cl_command_queue_properties properties;
    REQUIRE(queue, SAMESUM_BAD_ARGUMENT, "the cl_command_queue to adopt is NULL");
    TRY_CL(GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL));
    TRY_CL(GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &id, NULL));
    TRY_CL(GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    REQUIRE(!(properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), SAMESUM_BAD_ARGUMENT,
            "the cl_command_queue is out of order, and must be in order");
    opencl->base.number = opencl_number_of(id);
    TRY(retain_device(context, id, opencl->base.number, &opencl->device));
    TRY_CL(RetainCommandQueue(queue));
    opencl->base.stream = queue;
    return SAMESUM_OK;
}

static samesum_status create_queue(OpenClContext *opencl, int number) {
    cl_int error;
    opencl->base.number = number;
    TRY(retain_device(NULL, NULL, number, &opencl->device));
    opencl->base.stream =
        cl.CreateCommandQueue(opencl->device->context, opencl->device->id, 0, &error);
    return opencl_status(error, "CreateCommandQueue");
}

/* The host's copy is in mapped memory, as some drivers wait in a read to any other. */
static samesum_status create_flag(OpenClContext *opencl) {
    cl_context context = opencl->device->context;
    cl_int error;
    cl_mem flag = cl.CreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof(Fault),
                                  (void *)&no_fault, &error);
    TRY(opencl_status(error, "CreateBuffer"));
    opencl->base.fault.buffer = (uintptr_t)flag;
    opencl->pinned = cl.CreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                     sizeof(Fault), NULL, &error);
    TRY(opencl_status(error, "CreateBuffer"));
    opencl->seen =
        cl.EnqueueMapBuffer(queue_of(&opencl->base), opencl->pinned, CL_TRUE,
                            CL_MAP_READ | CL_MAP_WRITE, 0, sizeof(Fault), 0, NULL, NULL, &error);
    return opencl_status(error, "EnqueueMapBuffer");
}

static void describe(samesum_context *ctx, const Device *device, const Switches *forced) {
    char name[160] = "", driver[80] = "";
    (void)cl.GetDeviceInfo(device->id, CL_DEVICE_NAME, sizeof name, name, NULL);
    (void)cl.GetDeviceInfo(device->id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    (void)snprintf(ctx->description, sizeof ctx->description, "%s, driver %s", name, driver);
    ctx->device.memory = device->memory;
    ctx->device.lacks = device->lacks;
    ctx->device.is_gpu = device->hardware.is_gpu;
    ctx->sharing = device->context;
    ctx->tuning = tuning_for(device->hardware, forced);
}

static void stop_watching(OpenClContext *opencl) {
    if (opencl->watching)
        cl.ReleaseEvent(opencl->watching);
    opencl->watching = NULL;
}

/* Also takes a context that was only partly opened. */
static void close_device(samesum_context *ctx) {
    OpenClContext *opencl = (OpenClContext *)ctx;
    stop_watching(opencl);
    if (opencl->seen) {
        cl.EnqueueUnmapMemObject(queue_of(ctx), opencl->pinned, opencl->seen, 0, NULL, NULL);
        cl.Finish(queue_of(ctx));
    }
    release_kernels(opencl);
    if (opencl->pinned)
        cl.ReleaseMemObject(opencl->pinned);
    if (ctx->fault.buffer)
        cl.ReleaseMemObject(buffer_of(ctx->fault));
    if (ctx->stream)
        cl.ReleaseCommandQueue(queue_of(ctx));
    if (opencl->device)
        release_device(opencl->device);
    free(opencl);
}

static samesum_status open_device(int number, const samesum_context_options *options,
                                  const Switches *forced, samesum_context **ctx) {
    OpenClContext *opencl = calloc(1, sizeof *opencl);
    REQUIRE(opencl, SAMESUM_NO_MEMORY, "the host is out of memory");
    samesum_status status =
        options->adopt_stream ? adopt_queue(opencl, options->stream) : create_queue(opencl, number);
    if (status == SAMESUM_OK)
        status = create_flag(opencl);
    if (status != SAMESUM_OK) {
        close_device(&opencl->base);
        return status;
    }
    describe(&opencl->base, opencl->device, forced);
    *ctx = &opencl->base;
    return SAMESUM_OK;
}

/* On rusticl an event can still count as running after clFinish. */
static samesum_status wait_for_queue(samesum_context *ctx) {
    const cl_event *watching = &((OpenClContext *)ctx)->watching;
    TRY_CL(Finish(queue_of(ctx)));
    if (*watching)
        TRY_CL(WaitForEvents(1, watching));
    return SAMESUM_OK;
}

static samesum_status watch_fault(samesum_context *ctx) {
    OpenClContext *opencl = (OpenClContext *)ctx;
    stop_watching(opencl);
    TRY_CL(EnqueueReadBuffer(queue_of(ctx), buffer_of(ctx->fault), CL_FALSE, 0, sizeof(Fault),
                             opencl->seen, 0, NULL, &opencl->watching));
    return SAMESUM_OK;
}

static samesum_status take_fault(samesum_context *ctx, Fault *fault) {
    OpenClContext *opencl = (OpenClContext *)ctx;
    if (!opencl->watching)
        return SAMESUM_OK;
    cl_int state;
    TRY_CL(Flush(queue_of(ctx)));
    TRY_CL(GetEventInfo(opencl->watching, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                        NULL));
    if (state > CL_COMPLETE)
        return SAMESUM_OK;
    if (state == CL_COMPLETE && opencl->seen->kind != FAULT_NONE) {
        TRY_CL(EnqueueWriteBuffer(queue_of(ctx), buffer_of(ctx->fault), CL_FALSE, 0,
                                  sizeof no_fault, &no_fault, 0, NULL, NULL));
        *fault = *opencl->seen;
    }
    stop_watching(opencl);
    return opencl_status(state, "EnqueueReadBuffer");
}

const Backend opencl_backend = {
    .name = "opencl",
    .count = count_opencl_devices,
    .why_none = why_no_opencl_devices,
    .is_gpu = is_opencl_gpu,
    .open = open_device,
    .close = close_device,
    .allocate = allocate_buffer,
    .release = release_buffer,
    .inspect = inspect_buffer,
    .write = write_buffer,
    .post = post_buffer,
    .read = read_buffer,
    .wait = wait_for_queue,
    .watch_fault = watch_fault,
    .take_fault = take_fault,
    .prepare = prepare_kernel,
    .retune = shrink_groups,
    .launch = launch_kernel,
};
