/* What the OpenCL back end's files share. */
#ifndef SAMESUM_OPENCL_BACKEND_H
#define SAMESUM_OPENCL_BACKEND_H

#include "backend_opencl/api.h"
#include "common/runtime/context.h"

/* A driver's compiler ends the process if the host's memory runs out, so each step that may use it
 * makes sure of this much address space first. PoCL also compiles at a kernel's first launch. */
#define ROOM_TO_COMPILE ((size_t)256 << 20)

typedef struct Program Program;

/* A device in a cl_context, with the programs built for it so far. Contexts on any thread share it.
 */
typedef struct Device {
    cl_context context;
    cl_device_id id;
    Hardware hardware;
    uint32_t lacks;
    bool takes_ptx;          /* NVIDIA's, from sm_60 on */
    bool understates_groups; /* in CL_KERNEL_WORK_GROUP_SIZE */
    cl_ulong memory, largest_buffer;
    Program *programs;
    int references;
    struct Device *next;
} Device;

typedef struct {
    samesum_context base;
    Device *device;
    cl_kernel kernels[DTYPE_COUNT + 1][KERNEL_COUNT]; /* arguments make a kernel one thread's */
    bool has_misfit; /* a kernel could not have the tuning's work-groups */
    cl_mem pinned;
    Fault *seen; /* maps `pinned`: the error flag as of `watching` */
    cl_event watching;
} OpenClContext;

static inline cl_mem buffer_of(View view) {
    return (cl_mem)(uintptr_t)view.buffer;
}

static inline cl_command_queue queue_of(const samesum_context *ctx) {
    return ctx->stream;
}

/* device.c */
int count_opencl_devices(void);
const char *why_no_opencl_devices(void);
bool is_opencl_gpu(int number);
/* The number of a device, or of the one that it is part of. */
int opencl_number_of(cl_device_id id);
/* In the caller's `context`, or with NULL in samesum's own for device `number`. */
samesum_status retain_device(cl_context context, cl_device_id id, int number, Device **device);
void release_device(Device *device);

/* program.c */
samesum_status build_program(const Device *device, const char *source, const char *options,
                             cl_program *program);
void free_programs(Program *programs);
samesum_status prepare_kernel(samesum_context *ctx, KernelId kernel, int dtype);
bool shrink_groups(samesum_context *ctx);
void release_kernels(OpenClContext *opencl);
samesum_status launch_kernel(samesum_context *ctx, const Launch *launch);

/* memory.c */
bool host_has_room(size_t bytes);
samesum_status allocate_buffer(samesum_context *ctx, size_t bytes, bool scratch, void **memory);
void release_buffer(samesum_context *ctx, void *memory, bool scratch);
samesum_status inspect_buffer(samesum_context *ctx, const char *name, void *memory, i64 low,
                              i64 high, Placement *where);
samesum_status write_buffer(samesum_context *ctx, View to, const void *host, size_t bytes);
samesum_status post_buffer(samesum_context *ctx, View to, const void *host, size_t bytes);
samesum_status read_buffer(samesum_context *ctx, void *host, View from, size_t bytes);

/* The embedded kernels.cl and probe.cl. */
extern const char kernels_source[], probe_source[];

#endif
