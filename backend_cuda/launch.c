/* Launching kernels, and CUB's sort and scan in a call's scratch. */
#include "backend_cuda/backend.h"

/* A kernel gets more shared memory than this only by asking. */
#define USUAL_SHARED_BYTES (48 * 1024)

#define TABLE_ENTRY(element) cuda_kernel_##element,
static const void *(*const tables[])(KernelId) = {FOR_CUDA_TABLES(TABLE_ENTRY)};

/* Whether the code that the device runs waits for the kernel before it by itself, and so can be
 * started early. Graphs record that from CUDA 12.3 on. */
samesum_status find_overlap(CudaContext *cuda) {
    struct cudaFuncAttributes attributes;
    int driver;
    TRY_CUDA(cudaDriverGetVersion(&driver));
    cudaError_t error = cudaFuncGetAttributes(&attributes, cuda_kernel_untyped(KERNEL_locate));
    samesum_status status = cuda_status(error, "cudaFuncGetAttributes");
    REQUIRE(status == SAMESUM_OK, status, "kernels built with CUDA %d.%d do not load on %s: %s",
            CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, cuda->base.description,
            cudaGetErrorString(error));
    cuda->overlaps = attributes.ptxVersion >= 90 && driver >= 12030;
    return SAMESUM_OK;
}

samesum_status launch_on_gpu(samesum_context *ctx, const Launch *launch) {
    const void *kernel = tables[launch->dtype](launch->kernel);
    void *args = (void *)launch->args;
    TRY(ready_flag(ctx));
    if (launch->local_bytes > (size_t)USUAL_SHARED_BYTES)
        TRY_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      ctx->tuning.local_bytes));
    cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                 .val.programmaticStreamSerializationAllowed = 1};
    cudaLaunchConfig_t config = {.gridDim = {(unsigned)launch->groups, 1, 1},
                                 .blockDim = {CUDA_GROUP, 1, 1},
                                 .dynamicSmemBytes = launch->local_bytes,
                                 .stream = ctx->stream,
                                 .attrs = &early,
                                 .numAttrs = ((CudaContext *)ctx)->overlaps};
    TRY_CUDA(cudaLaunchKernelExC(&config, kernel, &args));
    return SAMESUM_OK;
}

static void note_cub(Call *call, cudaError_t error, const char *doing) {
    if (call->status == SAMESUM_OK)
        call->status = cuda_status(error, doing);
}

void sort_on_gpu(Call *call, SortBuffers *buffers, i64 n, int bits) {
    CubSort sort = {.keys = {pointer_to(buffers->keys), pointer_to(buffers->spare_keys)},
                    .payload = {pointer_to(buffers->payload), pointer_to(buffers->spare_payload)},
                    .wide_keys = buffers->keys.dtype == SAMESUM_I64,
                    .n = (int)n,
                    .bits = bits};
    cudaStream_t stream = call->ctx->stream;
    size_t bytes = 0;
    bool swapped = false;
    note_cub(call, sort_with_cub(&sort, NULL, &bytes, &swapped, stream), "CUB's sort");
    void *temporary = pointer_to(scratch_bytes(call, bytes));
    trace(call, "kernel", "cub_sort", UNTYPED);
    if (is_live(call))
        note_cub(call, sort_with_cub(&sort, temporary, &bytes, &swapped, stream), "CUB's sort");
    if (swapped)
        swap_buffers(buffers);
}

void scan_on_gpu(Call *call, View data, i64 n) {
    cudaStream_t stream = call->ctx->stream;
    size_t bytes = 0;
    note_cub(call, scan_with_cub(pointer_to(data), (int)n, NULL, &bytes, stream), "CUB's scan");
    void *temporary = pointer_to(scratch_bytes(call, bytes));
    trace(call, "kernel", "cub_scan", UNTYPED);
    if (is_live(call))
        note_cub(call, scan_with_cub(pointer_to(data), (int)n, temporary, &bytes, stream),
                 "CUB's scan");
}
