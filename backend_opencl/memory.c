/* OpenCL buffers. A released buffer lasts until the commands that use it have finished. */
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "backend_opencl/backend.h"

bool host_has_room(size_t bytes) {
    void *room = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return room != MAP_FAILED && munmap(room, bytes) == 0;
}

static const Device *device_of(const samesum_context *ctx) {
    return ((const OpenClContext *)ctx)->device;
}

/* Elsewhere CL_OUT_OF_RESOURCES can also stand for a kernel that went wrong. */
static samesum_status allocation_status(cl_int error, const char *doing) {
    return opencl_status(error == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : error,
                         doing);
}

/* A driver may put off finding the memory until a command uses it, which would be in mid-call. */
static samesum_status commit_scratch(samesum_context *ctx, void **memory) {
    static const cl_uchar zero = 0;
    cl_int error = cl.EnqueueFillBuffer(queue_of(ctx), *memory, &zero, 1, 0, 1, 0, NULL, NULL);
    if (error != CL_SUCCESS) {
        cl.ReleaseMemObject(*memory);
        *memory = NULL;
    }
    return allocation_status(error, "EnqueueFillBuffer");
}

samesum_status allocate_buffer(samesum_context *ctx, size_t bytes, bool scratch, void **memory) {
    const Device *device = device_of(ctx);
    REQUIRE(bytes <= device->largest_buffer, SAMESUM_NO_MEMORY,
            "%zu bytes pass the largest buffer of %s, %" PRIu64, bytes, ctx->name,
            (uint64_t)device->largest_buffer);
    bool is_on_host = !device->hardware.is_gpu;
    REQUIRE(!is_on_host || host_has_room(bytes + ROOM_TO_COMPILE), SAMESUM_NO_MEMORY,
            "the host has no room for %zu bytes beside the compiler of %s", bytes, ctx->name);
    /* Without the flag, PoCL allocates at first use and aborts if it cannot. */
    cl_mem_flags flags = CL_MEM_READ_WRITE | (is_on_host ? CL_MEM_ALLOC_HOST_PTR : 0);
    cl_int error;
    *memory = cl.CreateBuffer(device->context, flags, bytes, NULL, &error);
    TRY(allocation_status(error, "CreateBuffer"));
    return scratch ? commit_scratch(ctx, memory) : SAMESUM_OK;
}

void release_buffer(samesum_context *ctx, void *memory, bool scratch) {
    (void)ctx, (void)scratch;
    cl.ReleaseMemObject(memory);
}

/* 0 if the host cannot read it, as it cannot a CUDA pointer or beyond the end of a mapping. */
static uintptr_t first_word(void *object) {
    uintptr_t word = 0;
    ssize_t got = process_vm_readv(getpid(), &(struct iovec){&word, sizeof word}, 1,
                                   &(struct iovec){object, sizeof word}, 1, 0);
    if (got < 0 && errno != EFAULT) /* a sandbox forbids the call */
        memcpy(&word, object, sizeof word);
    return word;
}

/* The loader calls through the first word of whatever it is given, which in each of a driver's
 * objects points to that driver's functions. One that is linked with no loader need have no such
 * word, and then its objects begin differently. */
static bool is_of_driver(const samesum_context *ctx, void *memory) {
    uintptr_t functions = *(const uintptr_t *)buffer_of(ctx->fault);
    return functions != *(const uintptr_t *)device_of(ctx)->context ||
           functions == first_word(memory);
}

samesum_status inspect_buffer(samesum_context *ctx, const char *name, void *memory, i64 low,
                              i64 high, Placement *where) {
    cl_context context = NULL;
    cl_mem parent = NULL;
    size_t size = 0, origin = 0;
    void *host = NULL;
    cl_mem_flags flags = 0;
    cl_mem_object_type type = 0;
    REQUIRE(is_of_driver(ctx, memory), SAMESUM_BAD_ARGUMENT,
            "%s is not a cl_mem of %s; samesum_tensor_create copies the host's memory into one",
            name, ctx->name);
    REQUIRE(cl.GetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL) ==
                    CL_SUCCESS &&
                context == device_of(ctx)->context,
            SAMESUM_BAD_ARGUMENT, "%s is not a buffer of this context's cl_context", name);
    TRY_CL(GetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL));
    REQUIRE(type == CL_MEM_OBJECT_BUFFER, SAMESUM_BAD_ARGUMENT, "%s is an image or a pipe", name);
    TRY_CL(GetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL));
    REQUIRE(low >= 0 && (u64)high <= size, SAMESUM_BAD_ARGUMENT,
            "%s covers bytes %" PRId64 "..%" PRId64 " of a buffer of %zu", name, low, high - 1,
            size);
    TRY_CL(GetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent, NULL));
    TRY_CL(GetMemObjectInfo(memory, CL_MEM_OFFSET, sizeof origin, &origin, NULL));
    TRY_CL(GetMemObjectInfo(memory, CL_MEM_HOST_PTR, sizeof host, (void *)&host, NULL));
    TRY_CL(GetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    /* Buffers that wrap the host's memory overlap where that does. */
    *where = host ? (Placement){.start = (uintptr_t)host, .misaligned = (uintptr_t)host % 16 != 0}
                  : (Placement){.allocation = parent ? parent : memory, .start = origin};
    where->read_only = flags & CL_MEM_READ_ONLY;
    where->write_only = flags & CL_MEM_WRITE_ONLY;
    return SAMESUM_OK;
}

samesum_status write_buffer(samesum_context *ctx, View to, const void *host, size_t bytes) {
    TRY_CL(EnqueueWriteBuffer(queue_of(ctx), buffer_of(to), CL_TRUE, to.at, bytes, host, 0, NULL,
                              NULL));
    return SAMESUM_OK;
}

samesum_status post_buffer(samesum_context *ctx, View to, const void *host, size_t bytes) {
    cl_int error;
    cl_mem staged =
        cl.CreateBuffer(device_of(ctx)->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes,
                        (void *)host, &error);
    TRY(allocation_status(error, "CreateBuffer"));
    error =
        cl.EnqueueCopyBuffer(queue_of(ctx), staged, buffer_of(to), 0, to.at, bytes, 0, NULL, NULL);
    cl.ReleaseMemObject(staged);
    return opencl_status(error, "EnqueueCopyBuffer");
}

samesum_status read_buffer(samesum_context *ctx, void *host, View from, size_t bytes) {
    TRY_CL(EnqueueReadBuffer(queue_of(ctx), buffer_of(from), CL_TRUE, from.at, bytes, host, 0, NULL,
                             NULL));
    return SAMESUM_OK;
}
