/* CUDA memory. */
#define _GNU_SOURCE
#include <sys/uio.h>
#include <unistd.h>

#include "backend_cuda/backend.h"

static bool has_pools(const samesum_context *ctx) {
    return ((const CudaContext *)ctx)->has_pools;
}

/* The device's own pool would give its memory back at each wait, and may make a stream wait for
 * another so as to reuse that one's. */
static cudaError_t create_pool(CudaContext *cuda) {
    struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = cuda->base.number}};
    cudaError_t error = cudaMemPoolCreate(&cuda->pool, &properties);
    if (error == cudaSuccess)
        error = cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolAttrReleaseThreshold,
                                        &(u64){UINT64_MAX});
    if (error == cudaSuccess)
        error = cudaMemPoolSetAttribute(cuda->pool, cudaMemPoolReuseAllowInternalDependencies,
                                        &(int){0});
    return error;
}

static cudaError_t allocate_in_order(CudaContext *cuda, size_t bytes, void **memory) {
    cudaStream_t stream = cuda->base.stream;
    if (!cuda->base.pools_scratch)
        return cudaMallocAsync(memory, bytes, stream);
    cudaError_t error = cuda->pool ? cudaSuccess : create_pool(cuda);
    return error ? error : cudaMallocFromPoolAsync(memory, bytes, cuda->pool, stream);
}

/* Captured, cudaMallocAsync would give memory that exists only while the graph runs. */
samesum_status allocate_on_gpu(samesum_context *ctx, size_t bytes, bool scratch, void **memory) {
    cudaError_t error = scratch && has_pools(ctx) && !is_stream_capturing(ctx)
                            ? allocate_in_order((CudaContext *)ctx, bytes, memory)
                            : cudaMalloc(memory, bytes);
    samesum_status status = cuda_status(error, "cudaMalloc");
    if (status != SAMESUM_OK)
        *memory = NULL;
    REQUIRE(status != SAMESUM_NO_MEMORY, status, "%s cannot allocate %zu bytes", ctx->name, bytes);
    return status;
}

/* cudaFree waits for the device, so no queued work is left using the memory. */
void release_on_gpu(samesum_context *ctx, void *memory, bool scratch) {
    ThreadState callers;
    if (borrow_thread(ctx, &callers) != SAMESUM_OK)
        return;
    bool in_order = scratch && has_pools(ctx);
    if ((in_order ? cudaFreeAsync(memory, ctx->stream) : cudaFree(memory)) != cudaSuccess)
        (void)cudaGetLastError();
    return_thread(ctx, callers);
}

static bool host_can_read(void *address) {
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){&byte, 1}, 1, &(struct iovec){address, 1}, 1,
                            0) == 1;
}

samesum_status inspect_pointer(samesum_context *ctx, const char *name, void *memory, i64 low,
                               i64 high, Placement *where) {
    (void)high, (void)where;
    void *first = (void *)((uintptr_t)memory + (u64)low);
    struct cudaPointerAttributes found;
    CUcontext previous;
    TRY(make_current(ctx, &previous));
    cudaError_t error = cudaPointerGetAttributes(&found, first);
    /* What a capture allocates is only an address until its graph runs, and unknown to CUDA. */
    bool is_of_graph = error == cudaSuccess && found.type == cudaMemoryTypeUnregistered &&
                       is_stream_capturing(ctx) && !host_can_read(first);
    restore_current(ctx, previous);
    TRY(cuda_status(error, "cudaPointerGetAttributes"));
    if (is_of_graph)
        return SAMESUM_OK;
    /* Some devices see registered memory at another address than the host does. */
    bool is_elsewhere = found.type == cudaMemoryTypeHost && found.devicePointer != first;
    REQUIRE(found.type != cudaMemoryTypeUnregistered && !is_elsewhere, SAMESUM_BAD_ARGUMENT,
            "%s is in the host's memory, which %s cannot reach", name, ctx->name);
    REQUIRE(found.type != cudaMemoryTypeDevice || found.device == ctx->number, SAMESUM_BAD_ARGUMENT,
            "%s is on cuda:%d, not on %s", name, found.device, ctx->name);
    return SAMESUM_OK;
}

/* From pinned memory the copy has not happened when the call returns, so this waits. */
samesum_status write_to_gpu(samesum_context *ctx, View to, const void *host, size_t bytes) {
    TRY_CUDA(cudaMemcpyAsync(pointer_to(to), host, bytes, cudaMemcpyDefault, ctx->stream));
    TRY_CUDA(cudaStreamSynchronize(ctx->stream));
    return SAMESUM_OK;
}

samesum_status post_to_gpu(samesum_context *ctx, View to, const void *host, size_t bytes) {
    TRY_CUDA(post_words(pointer_to(to), host, bytes / sizeof(u64), ctx->stream));
    return SAMESUM_OK;
}

samesum_status read_from_gpu(samesum_context *ctx, void *host, View from, size_t bytes) {
    TRY_CUDA(cudaMemcpyAsync(host, pointer_to(from), bytes, cudaMemcpyDefault, ctx->stream));
    TRY_CUDA(cudaStreamSynchronize(ctx->stream));
    return SAMESUM_OK;
}
