/* What a back end provides. It knows no operation by name. */
#ifndef SAMESUM_RUNTIME_BACKEND_H
#define SAMESUM_RUNTIME_BACKEND_H

#include "common/kernels/list.h"
#include "common/runtime/status.h"
#include "common/runtime/tuning.h"
#include "samesum/context.h"

typedef struct Call Call;

typedef struct {
    KernelId kernel;
    int dtype; /* or UNTYPED */
    const void *args;
    size_t size;
    i64 groups; /* of tuning.group threads in GPU shape, and of one in CPU shape */
    size_t local_bytes;
    bool is_short;    /* its call takes the host longer to launch than the device to run */
    bool is_beside;   /* it and the launch before may run in any order */
    bool is_last;     /* of its call */
    const Call *acts; /* the call, for the one launch that does what samesum_on_error asks */
} Launch;

/* Which allocation a tensor lies in, for the overlap checks. */
typedef struct {
    const void *allocation;     /* NULL where memory is one address space */
    u64 start;                  /* of the tensor's `memory`, within it */
    bool misaligned;            /* offsets that are multiples of 16 may not be aligned to it */
    bool read_only, write_only; /* for kernels */
} Placement;

typedef struct {
    const char *name;
    /* Memory is one address space: a kernel can reach any of it from any view. */
    bool has_pointers;
    int (*count)(void);
    const char *(*why_none)(void); /* optional: why its driver did not start, or "" */
    bool (*is_gpu)(int number);
    /* Allocates a struct that begins with the context, and sets its backend-specific fields. */
    samesum_status (*open)(int number, const samesum_context_options *options,
                           const Switches *forced, samesum_context **ctx);
    void (*close)(samesum_context *ctx);
    /* Optional. Everything below but `inspect` and `release` happens between the two. */
    samesum_status (*enter)(samesum_context *ctx);
    void (*leave)(samesum_context *ctx);

    /* Scratch is allocated and released in stream order, without waiting. */
    samesum_status (*allocate)(samesum_context *ctx, size_t bytes, bool scratch, void **memory);
    void (*release)(samesum_context *ctx, void *memory, bool scratch);
    /* Checks that this device can reach the bytes from `low` to `high` of a tensor's memory. */
    samesum_status (*inspect)(samesum_context *ctx, const char *name, void *memory, i64 low,
                              i64 high, Placement *where);
    /* `write` returns when the host's bytes can be reused, and `read` when they have arrived.
     * `post` is `write` for small tables: it never waits, and can be captured. */
    samesum_status (*write)(samesum_context *ctx, View to, const void *host, size_t bytes);
    samesum_status (*post)(samesum_context *ctx, View to, const void *host, size_t bytes);
    samesum_status (*read)(samesum_context *ctx, void *host, View from, size_t bytes);
    samesum_status (*wait)(samesum_context *ctx);
    bool (*is_capturing)(samesum_context *ctx);                       /* optional */
    samesum_status (*set_stream)(samesum_context *ctx, void *stream); /* optional */

    /* Optional, for independent streams. The last two use none of the caller's streams: one takes
     * a fault of any, and the other frees their idle scratch or, to close, waits and frees all. */
    samesum_status (*use_stream)(samesum_context *ctx, void *stream);
    void (*take_any_fault)(samesum_context *ctx, Fault *fault);
    void (*trim_streams)(samesum_context *ctx, bool closes);

    /* Optional: follows a call that may have raised the error flag. */
    samesum_status (*watch_fault)(samesum_context *ctx);
    /* Takes the fault that the host can see now, if any, and clears the flag in stream order. */
    samesum_status (*take_fault)(samesum_context *ctx, Fault *fault);

    /* Optional: builds a kernel, so that its launch cannot fail for that reason. */
    samesum_status (*prepare)(samesum_context *ctx, KernelId kernel, int dtype);
    /* Whether the kernel can do what samesum_on_error asks. NULL if none can. */
    bool (*can_act)(KernelId kernel);
    /* Optional: follows a failed `prepare`. True if the tuning has changed to get round it. */
    bool (*retune)(samesum_context *ctx);
    samesum_status (*launch)(samesum_context *ctx, const Launch *launch);
    /* Optional: `launch` may hold launches back until this, so as to make one of them. */
    samesum_status (*flush)(samesum_context *ctx);
} Backend;

extern const Backend cpu_backend, cuda_backend, opencl_backend;

/* devices.c: the back end and number that a name stands for; those of the GPU that is `rank`th
 * from 0 in the order of preference, or false if there are not so many; and how many forks lie
 * between this process and the one that loaded the library. */
samesum_status find_device(const char *name, const Backend **backend, int *number);
bool find_gpu(int rank, const Backend **backend, int *number);
int fork_count(void);

#endif
