#include "common/runtime/memory.h"

#include <stdlib.h>

struct Retired {
    void *memory;
    Retired *next;
};

static samesum_status check_given(samesum_context *ctx, void *memory, size_t bytes) {
    if (!ctx->backend->has_pointers)
        return ctx->backend->inspect(ctx, "the allocator's memory", memory, 0, (i64)bytes,
                                     &(Placement){0});
    REQUIRE((uintptr_t)memory % 16 == 0, SAMESUM_BAD_ARGUMENT,
            "the allocator's memory is not aligned to 16 bytes");
    return SAMESUM_OK;
}

static samesum_status ask_caller(samesum_context *ctx, size_t bytes, void **memory) {
    *memory = ctx->allocator.allocate(ctx->allocator.user, bytes, ctx->stream);
    REQUIRE(*memory, SAMESUM_NO_MEMORY, "the allocator refused %zu bytes on %s", bytes, ctx->name);
    samesum_status status = check_given(ctx, *memory, bytes);
    if (status != SAMESUM_OK) {
        ctx->allocator.release(ctx->allocator.user, *memory, ctx->stream);
        *memory = NULL;
    }
    return status;
}

samesum_status allocate_lasting(samesum_context *ctx, size_t bytes, void **memory) {
    return ctx->allocator.allocate ? ask_caller(ctx, bytes, memory)
                                   : ctx->backend->allocate(ctx, bytes, false, memory);
}

void release_lasting(samesum_context *ctx, void *memory, void *stream) {
    if (ctx->allocator.allocate)
        ctx->allocator.release(ctx->allocator.user, memory, stream);
    else
        ctx->backend->release(ctx, memory, false);
}

/* Memory that a graph uses is kept until the context closes, as is any that would have to be
 * released during a capture. */
static samesum_status drop_arena(samesum_context *ctx) {
    Arena *arena = &ctx->arena;
    if (arena->memory && (arena->captured || is_capturing(ctx))) {
        Retired *retired = malloc(sizeof *retired);
        REQUIRE(retired, SAMESUM_NO_MEMORY, "the host is out of memory");
        *retired = (Retired){arena->memory, arena->retired};
        arena->retired = retired;
    } else if (arena->memory) {
        ctx->backend->release(ctx, arena->memory, true);
    }
    *arena = (Arena){.retired = arena->retired};
    return SAMESUM_OK;
}

/* The default stream is never captured, so no graph can hold this block. There may be no room for
 * it, where the allocator holds all the memory. */
static void *small_block(samesum_context *ctx, size_t bytes) {
    if (ctx->stream || bytes > ctx->small_scratch)
        return NULL;
    if (!ctx->small.memory)
        (void)ctx->backend->allocate(ctx, ctx->small_scratch, false, &ctx->small.memory);
    return ctx->small.memory;
}

samesum_status acquire_scratch(samesum_context *ctx, size_t bytes, void **memory) {
    Arena *arena = &ctx->arena;
    if (ctx->allocator.allocate) {
        *memory = small_block(ctx, bytes);
        return *memory ? SAMESUM_OK : ask_caller(ctx, bytes, memory);
    }
    if (ctx->pools_scratch && !is_capturing(ctx))
        return ctx->backend->allocate(ctx, bytes, true, memory);
    if (bytes > arena->size) {
        /* An eighth to spare, so that slowly growing calls seldom allocate. */
        size_t roomy = arena->size ? bytes + bytes / 8 : bytes;
        TRY(drop_arena(ctx));
        if (ctx->backend->allocate(ctx, roomy, true, &arena->memory) == SAMESUM_OK)
            bytes = roomy;
        else
            TRY(ctx->backend->allocate(ctx, bytes, true, &arena->memory));
        arena->size = bytes;
    }
    arena->captured = arena->captured || is_capturing(ctx);
    *memory = arena->memory;
    return SAMESUM_OK;
}

void return_scratch(samesum_context *ctx, void *memory) {
    if (memory == ctx->small.memory)
        return;
    if (ctx->allocator.allocate)
        ctx->allocator.release(ctx->allocator.user, memory, ctx->stream);
    else if (memory != ctx->arena.memory)
        ctx->backend->release(ctx, memory, true);
}

void free_arena(samesum_context *ctx, Arena *arena) {
    if (arena->memory)
        ctx->backend->release(ctx, arena->memory, false);
    for (Retired *retired = arena->retired, *next; retired; retired = next) {
        next = retired->next;
        ctx->backend->release(ctx, retired->memory, false);
        free(retired);
    }
    *arena = (Arena){0};
}

size_t samesum_scratch_size(const samesum_context *ctx) {
    return ctx ? ctx->last_scratch : 0;
}

void samesum_trim(samesum_context *ctx) {
    if (check_context(ctx, "trim") != SAMESUM_OK || enter(ctx) != SAMESUM_OK)
        return;
    if (ctx->has_many_streams)
        ctx->backend->trim_streams(ctx, false);
    else if (!ctx->arena.captured)
        (void)drop_arena(ctx);
    free_arena(ctx, &ctx->small);
    leave(ctx);
}
