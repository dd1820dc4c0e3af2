/* A context's life, and the way its faults reach the host. */
#ifndef SAMESUM_RUNTIME_CONTEXT_H
#define SAMESUM_RUNTIME_CONTEXT_H

#include "common/runtime/backend.h"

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

/* A plan keeps its context's device state alive. */
void retain_context(samesum_context *ctx);
void release_context(samesum_context *ctx);

/* Finds the back end and number that a name, or the lack of one, stands for. */
samesum_status find_device(const char *name, const Backend **backend, int *number);

/* These are called between enter and leave. */
samesum_status check_can_wait(samesum_context *ctx);
/* Ends a call that checked data on the device, and has come to `status`. */
samesum_status follow_checks(samesum_context *ctx, samesum_status status);
samesum_status read_checked(samesum_context *ctx, void *host, View from, size_t bytes);

#endif
