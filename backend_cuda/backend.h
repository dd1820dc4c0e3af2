/* What the CUDA back end's C files share. */
#ifndef SAMESUM_CUDA_BACKEND_H
#define SAMESUM_CUDA_BACKEND_H

#include <cuda.h>

#include "backend_cuda/kernels.h"
#include "common/runtime/call.h"

/* What the library changes on a thread while it works there. */
typedef struct {
    CUcontext current;
    enum cudaStreamCaptureMode capture_mode;
} ThreadState;

typedef struct StreamState StreamState;
typedef struct FlagBlock FlagBlock;

/* The launches that are held back, which have one dtype. */
typedef struct {
    Chain chain;
    int steps, words, dtype;
    size_t local_bytes;
    bool is_last; /* these two are as in the last one's Launch */
    const Call *acts;
} Pending;

typedef struct {
    samesum_context base;
    CUcontext primary;   /* the device's */
    ThreadState callers; /* before `enter` */
    bool is_guest;  /* until `leave`, it stands in for the default stream of the callers' context */
    bool has_pools; /* for cudaMallocAsync; a virtual GPU may have none */
    bool overlaps;  /* a kernel may start before the one before it has ended */
    cudaStream_t own_stream;
    cudaEvent_t handover; /* orders a new stream after the last */
    StreamState *states;  /* the current one first */
    int stream_states;    /* how many are not a capture's */
    FlagBlock *flags;
    cudaMemPool_t pool; /* of scratch, for independent streams; made at first use */
    Pending pending;
    bool is_cache_small;                                      /* in the last launch */
    bool has_asked_for_memory[UNTYPED + 1][KERNEL_CHAIN + 1]; /* more shared memory */
} CudaContext;

samesum_status cuda_status(cudaError_t error, const char *doing);

#define TRY_CUDA(call) TRY(cuda_status(call, #call))

static inline void *pointer_to(View view) {
    return (void *)(uintptr_t)view.at;
}

/* device.c. These leave `ctx` alone, so any thread may call them. */
samesum_status make_current(const samesum_context *ctx, CUcontext *previous);
void restore_current(const samesum_context *ctx, CUcontext previous);
samesum_status borrow_thread(const samesum_context *ctx, ThreadState *callers);
void return_thread(const samesum_context *ctx, ThreadState callers);

/* streams.c */
samesum_status open_streams(CudaContext *cuda);
void close_streams(CudaContext *cuda);
bool is_stream_capturing(samesum_context *ctx);
samesum_status set_stream(samesum_context *ctx, void *stream);
samesum_status use_stream(samesum_context *ctx, void *stream);
void trim_streams(samesum_context *ctx, bool closes);
samesum_status take_fault(samesum_context *ctx, Fault *fault);
void take_any_fault(samesum_context *ctx, Fault *fault);
/* Comes before each kernel that may look at the error flag. */
samesum_status ready_flag(samesum_context *ctx);
/* Follows a call's last kernel. */
samesum_status mark_end_of_call(CudaContext *cuda);

/* memory.c */
samesum_status allocate_on_gpu(samesum_context *ctx, size_t bytes, bool scratch, void **memory);
void release_on_gpu(samesum_context *ctx, void *memory, bool scratch);
samesum_status inspect_pointer(samesum_context *ctx, const char *name, void *memory, i64 low,
                               i64 high, Placement *where);
samesum_status write_to_gpu(samesum_context *ctx, View to, const void *host, size_t bytes);
samesum_status post_to_gpu(samesum_context *ctx, View to, const void *host, size_t bytes);
samesum_status read_from_gpu(samesum_context *ctx, void *host, View from, size_t bytes);

/* launch.c */
samesum_status find_overlap(CudaContext *cuda);
samesum_status launch_on_gpu(samesum_context *ctx, const Launch *launch);
bool can_act_on_gpu(KernelId kernel);
samesum_status flush_on_gpu(samesum_context *ctx);

#endif
