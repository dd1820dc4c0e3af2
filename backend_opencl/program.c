/* Building kernels when they are first needed, and launching them. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend_opencl/backend.h"

#define OPTIONS_SIZE 320

struct Program {
    char options[OPTIONS_SIZE];
    cl_program program;
    Program *next;
};

#define MOST_BUFFERS 17
#define ONE_MORE(way, name) +1 /* NOLINT(bugprone-macro-parentheses) */
#define LIST_ONE(way, name) *buffers++ = a->way name.buffer;
#define DEFINE_LISTER(name, module, Args)                                                          \
    enum { name##_count = 0 Args##_BUFFERS(ONE_MORE) };                                            \
    _Static_assert(name##_count <= MOST_BUFFERS &&                                                 \
                       sizeof(Args) + (1 + name##_count) * sizeof(u64) <= 1024,                    \
                   #Args " is too large");                                                         \
    static void list_##name(const void *args, u64 *buffers) {                                      \
        const Args *a = args;                                                                      \
        Args##_BUFFERS(LIST_ONE)                                                                   \
    }
ALL_KERNELS(DEFINE_LISTER)

#define DESCRIBE(name, module, Args)                                                               \
    [KERNEL_##name] = {#name "_kernel", #module, list_##name, name##_count},
static const struct {
    const char *function, *module;
    void (*list_buffers)(const void *args, u64 *buffers);
    int buffer_count;
} kernels[KERNEL_COUNT] = {ALL_KERNELS(DESCRIBE)};

static pthread_mutex_t building = PTHREAD_MUTEX_INITIALIZER;

static samesum_status report_build_failure(const Device *device, cl_program program, cl_int error,
                                           const char *options) {
    size_t size = 0;
    (void)cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        (void)cl.GetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    set_message("OpenCL error %d in building kernels with \"%s\":\n%s", error, options,
                log ? log : "");
    free(log);
    return SAMESUM_DRIVER_FAILED;
}

samesum_status build_program(const Device *device, const char *source, const char *options,
                             cl_program *program) {
    REQUIRE(host_has_room(ROOM_TO_COMPILE), SAMESUM_NO_MEMORY,
            "the host has under %zu MiB left for OpenCL's compiler", ROOM_TO_COMPILE >> 20);
    cl_int error;
    cl_program made = cl.CreateProgramWithSource(device->context, 1, &source, NULL, &error);
    TRY(opencl_status(error, "CreateProgramWithSource"));
    error = cl.BuildProgram(made, 1, &device->id, options, NULL, NULL);
    if (error == CL_SUCCESS) {
        *program = made;
        return SAMESUM_OK;
    }
    samesum_status status = report_build_failure(device, made, error, options);
    cl.ReleaseProgram(made);
    return status;
}

void free_programs(Program *programs) {
    for (Program *next; programs; programs = next) {
        next = programs->next;
        cl.ReleaseProgram(programs->program);
        free(programs);
    }
}

static samesum_status find_program(Device *device, const char *options, cl_program *program) {
    for (const Program *known = device->programs; known; known = known->next) {
        *program = known->program;
        if (strcmp(known->options, options) == 0)
            return SAMESUM_OK;
    }
    Program *added = calloc(1, sizeof *added);
    REQUIRE(added, SAMESUM_NO_MEMORY, "the host is out of memory");
    samesum_status status = build_program(device, kernels_source, options, &added->program);
    if (status != SAMESUM_OK) {
        free(added);
        return status;
    }
    memcpy(added->options, options, OPTIONS_SIZE);
    added->next = device->programs;
    device->programs = added;
    *program = added->program;
    return SAMESUM_OK;
}

/* A kernel that needs many registers may not get work-groups as large as the device's largest. */
static samesum_status keep_if_it_fits(OpenClContext *opencl, cl_kernel made, cl_kernel *kept) {
    size_t limit = 0;
    cl_int error = cl.GetKernelWorkGroupInfo(made, opencl->device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                             sizeof limit, &limit, NULL);
    bool fits = limit >= (size_t)opencl->base.tuning.group || opencl->device->understates_groups;
    if (error == CL_SUCCESS && fits) {
        *kept = made;
        return SAMESUM_OK;
    }
    cl.ReleaseKernel(made);
    TRY(opencl_status(error, "GetKernelWorkGroupInfo"));
    opencl->has_misfit = opencl->base.tuning.gpu_shape;
    return FAIL(SAMESUM_UNSUPPORTED,
                "%s limits a kernel to work-groups of %zu, and cuts long loops", opencl->base.name,
                limit);
}

samesum_status prepare_kernel(samesum_context *ctx, KernelId kernel, int dtype) {
    OpenClContext *opencl = (OpenClContext *)ctx;
    if (opencl->kernels[dtype][kernel])
        return SAMESUM_OK;
    uint32_t lacks = ctx->device.lacks;
    char options[OPTIONS_SIZE] = "";
    (void)snprintf(
        options, sizeof options,
        "-w -DONE_MODULE -DMODULE_%s -DSHAPE_GPU=%d -DGROUP=%d -DHAS_F64=%d "
        "-DHAS_ATOMICS_64=%d -DHAS_EXACT_DIVISION=%d -DHAS_PTX=%d%s%s%s%s",
        kernels[kernel].module, ctx->tuning.gpu_shape, ctx->tuning.group,
        !(lacks & SAMESUM_LACKS_F64), !(lacks & SAMESUM_LACKS_ATOMICS_64),
        !(lacks & SAMESUM_LACKS_EXACT_DIVISION), opencl->device->takes_ptx,
        lacks & SAMESUM_LACKS_EXACT_DIVISION ? "" : " -cl-fp32-correctly-rounded-divide-sqrt",
        /* So that two work-groups fit on a unit. */
        opencl->device->takes_ptx ? " -cl-nv-maxrregcount=128" : "",
        dtype == UNTYPED ? "" : " -DELEMENT=", dtype == UNTYPED ? "" : samesum_dtype_name(dtype));
    cl_program program = NULL;
    pthread_mutex_lock(&building);
    samesum_status status = find_program(opencl->device, options, &program);
    pthread_mutex_unlock(&building);
    TRY(status);
    cl_int error;
    cl_kernel made = cl.CreateKernel(program, kernels[kernel].function, &error);
    TRY(opencl_status(error, "CreateKernel"));
    return keep_if_it_fits(opencl, made, &opencl->kernels[dtype][kernel]);
}

void release_kernels(OpenClContext *opencl) {
    for (int dtype = 0; dtype <= UNTYPED; dtype++) {
        for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
            if (opencl->kernels[dtype][kernel])
                cl.ReleaseKernel(opencl->kernels[dtype][kernel]);
            opencl->kernels[dtype][kernel] = NULL;
        }
    }
}

/* By halves: a kernel that is built for a smaller group may get another limit. */
bool shrink_groups(samesum_context *ctx) {
    OpenClContext *opencl = (OpenClContext *)ctx;
    if (!opencl->has_misfit)
        return false;
    opencl->has_misfit = false;
    Hardware hardware = opencl->device->hardware;
    hardware.largest_group = ctx->tuning.group / 2;
    hardware.has_gpu_shape = hardware.largest_group >= hardware.smallest_group;
    if (!hardware.has_gpu_shape && !hardware.has_cpu_shape)
        return false;
    ctx->tuning = tuning_for(hardware, &ctx->tuning.forced);
    release_kernels(opencl);
    return true;
}

samesum_status launch_kernel(samesum_context *ctx, const Launch *launch) {
    cl_kernel kernel = ((OpenClContext *)ctx)->kernels[launch->dtype][launch->kernel];
    u64 buffers[MOST_BUFFERS];
    kernels[launch->kernel].list_buffers(launch->args, buffers);
    TRY_CL(SetKernelArg(kernel, 0, launch->size, launch->args));
    TRY_CL(SetKernelArg(kernel, 1, launch->local_bytes ? launch->local_bytes : 16, NULL));
    for (int i = 0; i < kernels[launch->kernel].buffer_count; i++) {
        /* Not every driver takes a null buffer, so an absent view gets one that it never uses. */
        cl_mem buffer = (cl_mem)(uintptr_t)(buffers[i] ? buffers[i] : ctx->fault.buffer);
        TRY_CL(SetKernelArg(kernel, (cl_uint)(2 + i), sizeof(cl_mem), &buffer));
    }
    size_t group = (size_t)ctx->tuning.group, items = (size_t)launch->groups * group;
    TRY_CL(EnqueueNDRangeKernel(queue_of(ctx), kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    return SAMESUM_OK;
}
