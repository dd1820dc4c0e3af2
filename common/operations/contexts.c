/* Opening and closing contexts, and moving them between streams. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/check.h"
#include "common/reduce_by_key/reduce_by_key.h"
#include "common/runtime/memory.h"

samesum_status samesum_open(const char *device, samesum_context **ctx) {
    return samesum_open_with(device, NULL, ctx);
}

static void describe(samesum_context *ctx, const Backend *backend) {
    const char *flush = getenv("SAMESUM_ALLOW_FLUSH");
    ctx->backend = backend;
    (void)snprintf(ctx->name, sizeof ctx->name, backend == &cpu_backend ? "%s" : "%s:%d",
                   backend->name, ctx->number);
    ctx->device.name = ctx->name;
    ctx->device.description = ctx->description;
    ctx->allows_flush = flush && strcmp(flush, "1") == 0;
    ctx->device.lacks |= (uint32_t)ctx->tuning.forced.lacks;
    ctx->references = 1;
    ctx->forks = fork_count();
}

static void stop_tracing(const Switches *forced) {
    if (forced->trace != UNFORCED)
        (void)close(forced->trace);
}

static samesum_status open_device(const Backend *backend, int number,
                                  const samesum_context_options *options, samesum_context **ctx) {
    Switches forced;
    TRY(read_switches(&forced, path_names().text));
    samesum_status status = backend->open(number, options, &forced, ctx);
    if (status != SAMESUM_OK) {
        stop_tracing(&forced);
        return status;
    }
    describe(*ctx, backend);
    if (options->allocator)
        (*ctx)->allocator = *options->allocator;
    if (backend->use_stream)
        (*ctx)->small_scratch = options->small_scratch;
    return SAMESUM_OK;
}

/* A back end that builds its kernels at their first use can open a device whose compiler refuses
 * them. These two are in the programs that most sums need anyway. */
static bool loads_kernels(samesum_context *ctx) {
    const Backend *backend = ctx->backend;
    while (backend->prepare &&
           (backend->prepare(ctx, KERNEL_locate, UNTYPED) != SAMESUM_OK ||
            backend->prepare(ctx, KERNEL_sum_single, SAMESUM_F32) != SAMESUM_OK)) {
        if (!backend->retune || !backend->retune(ctx))
            return false;
    }
    return true;
}

static bool can_sum(samesum_context *ctx) {
    bool refuses_floats = (ctx->device.lacks & SAMESUM_LACKS_SUBNORMALS) && !ctx->allows_flush;
    return !refuses_floats && loads_kernels(ctx);
}

/* The first GPU that works, or else the CPU. */
static samesum_status open_default(const samesum_context_options *options, samesum_context **ctx) {
    const Backend *backend = NULL;
    int number = 0;
    for (int rank = 0; find_gpu(rank, &backend, &number); rank++) {
        samesum_status status = open_device(backend, number, options, ctx);
        /* Another device would misread the caller's stream, or the allocator's memory. */
        if (options->adopt_stream || options->allocator || (status == SAMESUM_OK && can_sum(*ctx)))
            return status;
        samesum_close(*ctx);
        *ctx = NULL;
        name_operation("open");
    }
    return open_device(&cpu_backend, 0, options, ctx);
}

samesum_status samesum_open_with(const char *device, const samesum_context_options *options,
                                 samesum_context **ctx) {
    name_operation("open");
    REQUIRE(ctx, SAMESUM_BAD_ARGUMENT, "ctx is NULL");
    *ctx = NULL;
    samesum_context_options chosen = SAMESUM_CONTEXT_DEFAULTS;
    TRY(read_options(&chosen, sizeof chosen, options, "SAMESUM_CONTEXT_DEFAULTS"));
    const samesum_allocator *allocator = chosen.allocator;
    REQUIRE(chosen.threads >= 0, SAMESUM_BAD_ARGUMENT, "threads is %d, below 0", chosen.threads);
    REQUIRE(chosen.adopt_stream || !chosen.stream, SAMESUM_BAD_ARGUMENT,
            "stream is set, but adopt_stream is not");
    REQUIRE(!allocator || (allocator->allocate && allocator->release), SAMESUM_BAD_ARGUMENT,
            "the allocator needs both allocate and release");

    const char *preferred = getenv("SAMESUM_DEVICE");
    if (!device && !(preferred && *preferred))
        return open_default(&chosen, ctx);
    const Backend *backend = NULL;
    int number = 0;
    TRY(find_device(device ? device : preferred, &backend, &number));
    return open_device(backend, number, &chosen, ctx);
}

void samesum_close(samesum_context *ctx) {
    if (!ctx || is_inherited(ctx))
        return;
    name_operation("close");
    if (enter(ctx) == SAMESUM_OK) {
        if (ctx->has_many_streams)
            ctx->backend->trim_streams(ctx, true);
        else
            (void)ctx->backend->wait(ctx);
        free_arena(ctx, &ctx->arena);
        free_arena(ctx, &ctx->small);
        leave(ctx);
    }
    stop_tracing(&ctx->tuning.forced);
    release_context(ctx);
}

const samesum_device *samesum_device_of(const samesum_context *ctx) {
    return ctx ? &ctx->device : NULL;
}

void *samesum_stream(const samesum_context *ctx) {
    return ctx ? ctx->stream : NULL;
}

samesum_status samesum_set_stream(samesum_context *ctx, void *stream) {
    TRY(check_context(ctx, "set_stream"));
    REQUIRE(ctx->backend->set_stream, SAMESUM_UNSUPPORTED, "%s cannot change its stream",
            ctx->name);
    if (stream == ctx->stream)
        return SAMESUM_OK;
    TRY(enter(ctx));
    samesum_status status = ctx->backend->set_stream(ctx, stream);
    leave(ctx);
    return status;
}

samesum_status samesum_use_stream(samesum_context *ctx, void *stream) {
    TRY(check_context(ctx, "use_stream"));
    REQUIRE(ctx->backend->use_stream, SAMESUM_UNSUPPORTED, "%s cannot change its stream",
            ctx->name);
    if (ctx->has_many_streams && !stream && !ctx->stream) /* which no capture can begin on */
        return SAMESUM_OK;
    TRY(enter(ctx));
    samesum_status status = ctx->backend->use_stream(ctx, stream);
    leave(ctx);
    return status;
}
