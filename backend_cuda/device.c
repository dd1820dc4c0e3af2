/* The CUDA back end: the driver, and a context's device. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "backend_cuda/backend.h"

/* Local tables up to this size leave room for two blocks on a multiprocessor. */
#define MOST_SHARED_BYTES (96 * 1024)

/* cudaSetDevice cannot restore "no context", and would start device 0 in trying. */
static __typeof__(cuCtxGetCurrent) *get_current;
static __typeof__(cuCtxSetCurrent) *set_current;

samesum_status cuda_status(cudaError_t error, const char *doing) {
    if (error == cudaSuccess)
        return SAMESUM_OK;
    (void)cudaGetLastError(); /* or another library would take it for its own */
    return FAIL(error == cudaErrorMemoryAllocation ? SAMESUM_NO_MEMORY : SAMESUM_DRIVER_FAILED,
                "%.*s failed: %s", (int)strcspn(doing, "("), doing, cudaGetErrorString(error));
}

static char start_failure[200];

static const char *why_no_devices(void) {
    return start_failure;
}

static void note_start_failure(void *driver, cudaError_t error) {
    __typeof__(cuDriverGetVersion) *get_version;
    void *symbol = dlsym(driver, "cuDriverGetVersion");
    memcpy((void *)&get_version, (void *)&symbol, sizeof symbol);
    int version = 0;
    if (symbol)
        (void)get_version(&version);
    (void)snprintf(start_failure, sizeof start_failure,
                   "this build is for CUDA %d.%d, and the driver is for CUDA %d.%d: %s",
                   CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, version / 1000,
                   version % 1000 / 10, cudaGetErrorString(error));
}

static int count_devices(void) {
    int count = 0;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver)
        return 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess) {
        if (error != cudaErrorNoDevice)
            note_start_failure(driver, error);
        return 0;
    }
    void *getter = dlsym(driver, "cuCtxGetCurrent"), *setter = dlsym(driver, "cuCtxSetCurrent");
    memcpy((void *)&get_current, (void *)&getter, sizeof getter);
    memcpy((void *)&set_current, (void *)&setter, sizeof setter);
    return count;
}

static bool is_gpu(int number) {
    (void)number;
    return true;
}

samesum_status make_current(const samesum_context *ctx, CUcontext *previous) {
    CUcontext primary = ((const CudaContext *)ctx)->primary;
    CUresult result = get_current(previous);
    if (result == CUDA_SUCCESS && *previous != primary)
        result = set_current(primary);
    REQUIRE(result == CUDA_SUCCESS, SAMESUM_DRIVER_FAILED,
            "CUDA error %d in making %s the current device", (int)result, ctx->name);
    return SAMESUM_OK;
}

void restore_current(const samesum_context *ctx, CUcontext previous) {
    if (previous != ((const CudaContext *)ctx)->primary)
        (void)set_current(previous);
}

/* A capture on any thread forbids allocating, freeing and waiting, and is spoilt by the attempt,
 * unless this thread's mode is relaxed. */
samesum_status borrow_thread(const samesum_context *ctx, ThreadState *callers) {
    TRY(make_current(ctx, &callers->current));
    callers->capture_mode = cudaStreamCaptureModeRelaxed;
    (void)cudaThreadExchangeStreamCaptureMode(&callers->capture_mode);
    return SAMESUM_OK;
}

void return_thread(const samesum_context *ctx, ThreadState callers) {
    (void)cudaThreadExchangeStreamCaptureMode(&callers.capture_mode);
    restore_current(ctx, callers.current);
}

/* Makes the default stream of `to` wait for that of `from`, and leaves `to` current. */
static samesum_status hand_over(cudaStream_t stream, CUcontext from, CUcontext to) {
    cudaEvent_t event = NULL;
    (void)set_current(from);
    cudaError_t error = cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    error = error ? error : cudaEventRecord(event, stream);
    (void)set_current(to);
    error = error ? error : cudaStreamWaitEvent(stream, event, 0);
    if (event)
        (void)cudaEventDestroy(event);
    return cuda_status(error, "ordering with the current context's default stream");
}

/* A default stream means that of the current context, which may be another than the primary one of
 * the same device, such as a green context. */
static bool means_other_stream(const CudaContext *cuda) {
    cudaStream_t stream = cuda->base.stream;
    CUcontext current = NULL;
    int device = -1;
    return (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread) &&
           get_current(&current) == CUDA_SUCCESS && current && current != cuda->primary &&
           cudaGetDevice(&device) == cudaSuccess && device == cuda->base.number;
}

static samesum_status enter_device(samesum_context *ctx) {
    CudaContext *cuda = (CudaContext *)ctx;
    cuda->is_guest = means_other_stream(cuda);
    TRY(borrow_thread(ctx, &cuda->callers));
    samesum_status status =
        cuda->is_guest ? hand_over(ctx->stream, cuda->callers.current, cuda->primary) : SAMESUM_OK;
    if (status != SAMESUM_OK)
        return_thread(ctx, cuda->callers);
    return status;
}

static void leave_device(samesum_context *ctx) {
    CudaContext *cuda = (CudaContext *)ctx;
    if (cuda->is_guest) {
        (void)hand_over(ctx->stream, cuda->primary, cuda->callers.current);
        (void)set_current(cuda->primary);
    }
    return_thread(ctx, cuda->callers);
}

static samesum_status describe(samesum_context *ctx) {
    struct cudaDeviceProp properties;
    int driver;
    TRY_CUDA(cudaGetDeviceProperties(&properties, ctx->number));
    TRY_CUDA(cudaDriverGetVersion(&driver));
    (void)snprintf(ctx->description, sizeof ctx->description, "%.160s, sm_%d%d, CUDA driver %d.%d",
                   properties.name, properties.major, properties.minor, driver / 1000,
                   driver % 1000 / 10);
    ctx->device.memory = properties.totalGlobalMem;
    ctx->device.is_gpu = true;
    ((CudaContext *)ctx)->has_pools = properties.memoryPoolsSupported;
    Hardware hardware = {
        .is_gpu = true,
        .has_gpu_shape = true,
        .smallest_group = CUDA_GROUP,
        .largest_group = CUDA_GROUP,
        .units = properties.multiProcessorCount,
        .has_fences = true,
        .local_bytes = (int)smaller((i64)properties.sharedMemPerBlockOptin, MOST_SHARED_BYTES)};
    ctx->tuning = tuning_for(hardware, &ctx->tuning.forced);
    return SAMESUM_OK;
}

static samesum_status furnish(CudaContext *cuda, const samesum_context_options *options) {
    TRY(describe(&cuda->base));
    TRY(find_overlap(cuda));
    TRY_CUDA(cudaStreamCreateWithFlags(&cuda->own_stream, cudaStreamNonBlocking));
    TRY_CUDA(cudaEventCreateWithFlags(&cuda->handover, cudaEventDisableTiming));
    cuda->base.stream = options->adopt_stream ? options->stream : cuda->own_stream;
    return open_streams(cuda);
}

static samesum_status start_device(CudaContext *cuda, const samesum_context_options *options) {
    TRY_CUDA(cudaSetDevice(cuda->base.number));
    (void)get_current(&cuda->primary);
    TRY(enter_device(&cuda->base));
    samesum_status status = furnish(cuda, options);
    leave_device(&cuda->base);
    return status;
}

/* Also takes a context that was only partly opened. */
static void close_device(samesum_context *ctx) {
    CudaContext *cuda = (CudaContext *)ctx;
    if (cuda->own_stream && enter_device(ctx) == SAMESUM_OK) {
        close_streams(cuda);
        if (cuda->handover)
            (void)cudaEventDestroy(cuda->handover);
        (void)cudaStreamDestroy(cuda->own_stream);
        leave_device(ctx);
    }
    free(cuda);
}

static samesum_status open_device(int number, const samesum_context_options *options,
                                  const Switches *forced, samesum_context **ctx) {
    CudaContext *cuda = calloc(1, sizeof *cuda);
    REQUIRE(cuda, SAMESUM_NO_MEMORY, "the host is out of memory");
    CUcontext previous = NULL;
    (void)get_current(&previous);
    cuda->base.number = number;
    cuda->base.tuning.forced = *forced;
    samesum_status status = start_device(cuda, options);
    (void)set_current(previous);
    if (status == SAMESUM_OK)
        *ctx = &cuda->base;
    else
        close_device(&cuda->base);
    return status;
}

static samesum_status wait_for_stream(samesum_context *ctx) {
    TRY_CUDA(cudaStreamSynchronize(ctx->stream));
    return SAMESUM_OK;
}

const Backend cuda_backend = {
    .name = "cuda",
    .has_pointers = true,
    .count = count_devices,
    .why_none = why_no_devices,
    .is_gpu = is_gpu,
    .open = open_device,
    .close = close_device,
    .enter = enter_device,
    .leave = leave_device,
    .allocate = allocate_on_gpu,
    .release = release_on_gpu,
    .inspect = inspect_pointer,
    .write = write_to_gpu,
    .post = post_to_gpu,
    .read = read_from_gpu,
    .wait = wait_for_stream,
    .is_capturing = is_stream_capturing,
    .set_stream = set_stream,
    .use_stream = use_stream,
    .take_any_fault = take_any_fault,
    .trim_streams = trim_streams,
    .take_fault = take_fault,
    .can_act = can_act_on_gpu,
    .launch = launch_on_gpu,
    .flush = flush_on_gpu,
};
