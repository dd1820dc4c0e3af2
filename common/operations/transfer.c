/* Tensors that the context allocates, and copies to and from the host. */
#include "common/check.h"
#include "common/runtime/fault.h"
#include "common/runtime/memory.h"

static size_t bytes_of(const samesum_tensor *tensor) {
    return (size_t)(element_count(tensor) * size_of(tensor->dtype));
}

static View start_of(const samesum_context *ctx, const samesum_tensor *tensor) {
    return view_at(ctx, tensor->memory, tensor->offset, tensor->dtype);
}

static samesum_status allocate_and_fill(samesum_context *ctx, samesum_tensor *tensor,
                                        const void *host) {
    size_t bytes = bytes_of(tensor);
    if (host)
        TRY(check_can_wait(ctx));
    TRY(allocate_lasting(ctx, bytes ? bytes : 1, &tensor->memory));
    samesum_status status = SAMESUM_OK;
    if (host && bytes)
        status = ctx->backend->write(ctx, start_of(ctx, tensor), host, bytes);
    if (status != SAMESUM_OK)
        release_lasting(ctx, tensor->memory, ctx->stream);
    return status;
}

samesum_status samesum_tensor_create(samesum_context *ctx, samesum_tensor *tensor,
                                     samesum_dtype dtype, int rank, const int64_t *shape,
                                     const void *host) {
    samesum_tensor made = samesum_view(NULL, dtype, rank, shape);
    if (tensor)
        *tensor = (samesum_tensor){0};
    TRY(check_context(ctx, "tensor_create"));
    REQUIRE(tensor, SAMESUM_BAD_ARGUMENT, "tensor is NULL");
    REQUIRE(shape || rank == 0, SAMESUM_BAD_ARGUMENT, "shape is NULL");
    TRY(check_shape("tensor", &made));
    TRY(enter(ctx));
    samesum_status status = allocate_and_fill(ctx, &made, host);
    leave(ctx);
    if (status == SAMESUM_OK)
        *tensor = made;
    return status;
}

void samesum_tensor_free(samesum_context *ctx, samesum_tensor *tensor) {
    if (!tensor || !tensor->memory || check_context(ctx, "tensor_free") != SAMESUM_OK ||
        enter(ctx) != SAMESUM_OK)
        return;
    release_lasting(ctx, tensor->memory, ctx->stream);
    leave(ctx);
    *tensor = (samesum_tensor){0};
}

static samesum_status check_transfer(Call *call, const char *name, const samesum_tensor *tensor,
                                     const void *host) {
    Operand operand;
    TRY(check_memory(call, name, tensor, &operand));
    REQUIRE(is_row_major(tensor), SAMESUM_BAD_ARGUMENT,
            "%s is not row-major; samesum_copy changes a layout", name);
    REQUIRE(host || is_empty(tensor), SAMESUM_BAD_ARGUMENT, "host is NULL");
    return SAMESUM_OK;
}

samesum_status samesum_write(samesum_context *ctx, const samesum_tensor *to, const void *host) {
    Call call;
    TRY(begin_call(&call, ctx, "write"));
    TRY(check_transfer(&call, "to", to, host));
    if (is_empty(to))
        return SAMESUM_OK;
    TRY(enter(ctx));
    samesum_status status = check_can_wait(ctx);
    if (status == SAMESUM_OK)
        status = ctx->backend->write(ctx, start_of(ctx, to), host, bytes_of(to));
    leave(ctx);
    return status;
}

samesum_status samesum_read(samesum_context *ctx, void *host, const samesum_tensor *from) {
    Call call;
    TRY(begin_call(&call, ctx, "read"));
    TRY(check_transfer(&call, "from", from, host));
    TRY(enter(ctx));
    samesum_status status = read_checked(ctx, host, start_of(ctx, from), bytes_of(from));
    leave(ctx);
    return status;
}
