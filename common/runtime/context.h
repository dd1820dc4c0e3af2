/* The context that a back end extends. */
#ifndef SAMESUM_RUNTIME_CONTEXT_H
#define SAMESUM_RUNTIME_CONTEXT_H

#include "common/runtime/backend.h"

typedef struct Retired Retired;

/* The scratch that a context keeps from call to call. */
typedef struct {
    void *memory;
    size_t size;
    bool captured;    /* a graph uses it */
    Retired *retired; /* earlier arenas that graphs use */
} Arena;

struct samesum_context {
    /* Set by the back end. */
    samesum_device device;
    char description[256];
    int number;
    const void *sharing; /* equal for contexts that can use each other's memory */
    void *stream;
    View fault;
    Tuning tuning;
    bool has_many_streams; /* samesum_use_stream has been called */
    bool pools_scratch;    /* outside a capture, each call allocates its own in stream order */

    const Backend *backend;
    char name[24];
    samesum_allocator allocator; /* `allocate` is NULL for the back end's own */
    Arena arena;
    Arena small; /* made by the first call that needs at most `small_scratch` bytes */
    size_t small_scratch;
    size_t last_scratch;
    bool allows_flush;
    uint32_t error_actions;
    int references; /* the caller's, and one for each plan */
    int forks;      /* fork_count() when it was opened */
};

static inline samesum_status enter(samesum_context *ctx) {
    return ctx->backend->enter ? ctx->backend->enter(ctx) : SAMESUM_OK;
}

static inline void leave(samesum_context *ctx) {
    if (ctx->backend->leave)
        ctx->backend->leave(ctx);
}

static inline bool is_capturing(samesum_context *ctx) {
    return ctx->backend->is_capturing && ctx->backend->is_capturing(ctx);
}

/* A device context of the parent process, which must not be touched. */
static inline bool is_inherited(const samesum_context *ctx) {
    return ctx->backend != &cpu_backend && ctx->forks != fork_count();
}

/* Begins every public function that takes a context. */
static inline samesum_status check_context(const samesum_context *ctx, const char *name) {
    name_operation(name);
    REQUIRE(ctx, SAMESUM_BAD_ARGUMENT, "ctx is NULL");
    REQUIRE(!is_inherited(ctx), SAMESUM_UNSUPPORTED,
            "%s was opened before a fork, which its driver does not survive", ctx->name);
    return SAMESUM_OK;
}

/* A plan keeps its context's device state alive. */
static inline void retain_context(samesum_context *ctx) {
    __atomic_add_fetch(&ctx->references, 1, __ATOMIC_RELAXED);
}

static inline void release_context(samesum_context *ctx) {
    if (__atomic_sub_fetch(&ctx->references, 1, __ATOMIC_ACQ_REL) == 0)
        ctx->backend->close(ctx);
}

#endif
