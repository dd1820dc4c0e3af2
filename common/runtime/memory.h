/* Device memory, from the caller's allocator or the back end. Call between enter and leave. */
#ifndef SAMESUM_RUNTIME_MEMORY_H
#define SAMESUM_RUNTIME_MEMORY_H

#include "common/runtime/context.h"

/* For plans and tensors. */
samesum_status allocate_lasting(samesum_context *ctx, size_t bytes, void **memory);
void release_lasting(samesum_context *ctx, void *memory, void *stream);

/* For the length of one call. */
samesum_status acquire_scratch(samesum_context *ctx, size_t bytes, void **memory);
void return_scratch(samesum_context *ctx, void *memory);

/* Once no queued work or graph uses it. */
void free_arena(samesum_context *ctx, Arena *arena);

#endif
