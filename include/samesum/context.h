/* Devices, contexts and their memory. */
#ifndef SAMESUM_CONTEXT_H
#define SAMESUM_CONTEXT_H

#include <stdbool.h>

#include "samesum/tensor.h"

/* One device and one stream, for one thread at a time. Operations are asynchronous on that stream,
 * and wait only to return a value to the host. On the CPU they are complete when they return.
 * After a fork of a process that has had threads, the CPU runs on one thread. A CUDA or OpenCL
 * context that a fork inherits is refused. */
typedef struct samesum_context samesum_context;

/* The devices, as names for samesum_open: "cpu", then "opencl:N", then "cuda:N". A name lasts as
 * long as the process, and is NULL for a number out of range. */
SAMESUM_API int samesum_device_count(void);
SAMESUM_API const char *samesum_device_name(int number);

/* Gives a context its scratch, plans and samesum_tensor_create's memory: pointers aligned to 16
 * bytes, or cl_mem objects. `allocate` returns NULL on failure. Scratch is allocated and released
 * within each call, so `release` comes while work on `stream` may still use the memory: hand it out
 * again only in that stream's order. Memory that a captured graph uses must outlive the graph. */
typedef struct {
    void *(*allocate)(void *user, size_t bytes, void *stream);
    void (*release)(void *user, void *memory, void *stream);
    void *user;
} samesum_allocator;

typedef struct {
    uint32_t size;
    int32_t threads;   /* the most that the CPU back end uses; 0 follows OpenMP, call by call */
    bool adopt_stream; /* use `stream`, which stays the caller's, instead of a new one */
    /* A cudaStream_t (NULL is the default stream) or an in-order cl_command_queue. A queue decides
     * the device and the cl_context: open it as "opencl". */
    void *stream;
    const samesum_allocator *allocator; /* copied; NULL for the back end's own */
    /* With an allocator, on CUDA's default stream: calls that need at most so many bytes of scratch
     * share one block of the back end's own, which saves them the allocator's time. */
    size_t small_scratch;
} samesum_context_options;

#define SAMESUM_CONTEXT_DEFAULTS                                                                   \
    { sizeof(samesum_context_options), 0, false, NULL, NULL, 0 }

/* Opens "cpu", "cuda:N" or "opencl:N"; "cuda" and "opencl" mean number 0. NULL means the device
 * that the environment's SAMESUM_DEVICE names, or else the first that works of the CUDA devices,
 * the OpenCL GPUs and the CPU. A GPU is passed over if it does not open, cannot load its kernels,
 * or flushes subnormals without SAMESUM_ALLOW_FLUSH=1; but with a stream or an allocator of the
 * caller's, the first is taken or refused. A named device that is missing gives SAMESUM_NO_DEVICE.
 * Contexts that samesum opens on one OpenCL device share a cl_context. */
SAMESUM_API samesum_status samesum_open(const char *device, samesum_context **ctx);
SAMESUM_API samesum_status samesum_open_with(const char *device,
                                             const samesum_context_options *options,
                                             samesum_context **ctx);

/* Waits for the context's work and frees it, with the scratch that its captured graphs use. An
 * error that is still pending is lost: call samesum_sync first. Takes NULL. */
SAMESUM_API void samesum_close(samesum_context *ctx);

typedef enum {
    SAMESUM_LACKS_F64 = 1,            /* refuses f64, and integer comparisons that need it */
    SAMESUM_LACKS_SUBNORMALS = 2,     /* refuses float arithmetic unless SAMESUM_ALLOW_FLUSH=1 */
    SAMESUM_LACKS_EXACT_DIVISION = 4, /* a report's max_rel is approximate */
    SAMESUM_LACKS_ATOMICS_64 = 8      /* unordered f64 and i64 sums take the ordered path */
} samesum_lack;

typedef struct {
    const char *name;        /* "cuda:0" */
    const char *description; /* the hardware and its driver */
    uint64_t memory;         /* bytes */
    uint32_t lacks;          /* samesum_lack bits */
    bool is_gpu;
} samesum_device;

/* The context's device. The context owns the struct, which may grow. */
SAMESUM_API const samesum_device *samesum_device_of(const samesum_context *ctx);

/* The context's cudaStream_t or cl_command_queue; NULL on the CPU. */
SAMESUM_API void *samesum_stream(const samesum_context *ctx);

/* Moves a CUDA context to another of the caller's streams on its device. Later calls come after
 * earlier ones, so the stream that it leaves must still exist. If either stream is being captured,
 * ordering the two is left to the caller. */
SAMESUM_API samesum_status samesum_set_stream(samesum_context *ctx, void *stream);

/* Moves a CUDA context to one of the caller's streams, with no order between its streams. Each has
 * an error flag and scratch of its own, as has each capture on it: call this again once a capture
 * has begun or ended. The stream that it leaves need not exist any more, and from the first call on
 * samesum_poll_streams, samesum_trim and samesum_close use none of the caller's streams. */
SAMESUM_API samesum_status samesum_use_stream(samesum_context *ctx, void *stream);

/* An error found on the device sets the context's flag. While it is set, that call and all later
 * ones write nothing. A row-sparse result that they were to build is empty, and a plan is broken.
 *
 * samesum_sync waits for the stream, returns that error and clears the flag, as does any call that
 * returns a value to the host. samesum_poll does the same without waiting: on CUDA once the device
 * has found the error, on OpenCL once it has finished the calls made so far. The CPU back end
 * returns the error from the call itself. */
SAMESUM_API samesum_status samesum_sync(samesum_context *ctx);
SAMESUM_API samesum_status samesum_poll(samesum_context *ctx);

/* After samesum_use_stream, those two see the errors of the current stream, and of graphs replayed
 * anywhere. This is samesum_poll for all the context's streams: one error for each call. */
SAMESUM_API samesum_status samesum_poll_streams(samesum_context *ctx);

typedef enum {
    /* For outputs that hold nothing yet: each dense one that has no gaps is filled with NaN, with 0
     * if it holds integers, and with -1 if it holds positions. */
    SAMESUM_FILL_OUTPUTS = 1,
    /* As a failed assertion in a kernel does: every later wait for the device fails, in any
     * library, until the process ends. samesum_poll_streams still gives the cause. */
    SAMESUM_STOP_DEVICE = 2
} samesum_error_action;

/* Sets what a CUDA context's later calls do if they end with the error flag set: any of those bits,
 * and at first none. It is for programs that wait for the device without asking samesum. An OpenCL
 * context takes SAMESUM_FILL_OUTPUTS alone, which there costs a launch for each output. */
SAMESUM_API samesum_status samesum_on_error(samesum_context *ctx, uint32_t actions);

/* The bytes of scratch that the context's last operation needed. */
SAMESUM_API size_t samesum_scratch_size(const samesum_context *ctx);

/* Frees the scratch that the context keeps between calls, except what captured graphs use. */
SAMESUM_API void samesum_trim(samesum_context *ctx);

/* Allocates a row-major tensor and fills it from `host`, unless that is NULL. On failure, and after
 * samesum_tensor_free, the struct is zeroed; freeing a zeroed struct does nothing. samesum_close
 * does not free tensors: destroy each one first, with the context that created it. Both can wait
 * for the device, so neither belongs in a graph's capture. */
SAMESUM_API samesum_status samesum_tensor_create(samesum_context *ctx, samesum_tensor *tensor,
                                                 samesum_dtype dtype, int rank,
                                                 const int64_t *shape, const void *host);
SAMESUM_API void samesum_tensor_free(samesum_context *ctx, samesum_tensor *tensor);

/* Copy between the host and a row-major view, in stream order. samesum_write returns once `host`
 * can be reused, which may mean waiting for the stream, and ignores the error flag. samesum_read is
 * samesum_sync and then the copy. Neither can be captured in a graph. */
SAMESUM_API samesum_status samesum_write(samesum_context *ctx, const samesum_tensor *to,
                                         const void *host);
SAMESUM_API samesum_status samesum_read(samesum_context *ctx, void *host,
                                        const samesum_tensor *from);

#endif
