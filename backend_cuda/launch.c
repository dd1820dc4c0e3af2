/* Launching kernels, alone or in chains. */
#include <string.h>

#include "backend_cuda/backend.h"
#include "common/runtime/blank.h"

/* A kernel gets more shared memory than this only by asking. */
#define USUAL_SHARED_BYTES (48 * 1024)
/* Beyond this it leaves little cache, and a kernel that starts early would have no more. */
#define CROWDING_BYTES (64 * 1024)
#define CHAINED_MOST_GROUPS 1024

#define TABLE_ENTRY(element) [DTYPE_##element] = cuda_kernel_##element,
static const void *(*const tables[])(KernelId) = {FOR_CUDA_TABLES(TABLE_ENTRY)};

/* Whether the code that the device runs waits for the kernel before it by itself, and so can be
 * started early. Graphs record that from CUDA 12.3 on. */
samesum_status find_overlap(CudaContext *cuda) {
    struct cudaFuncAttributes attributes;
    int driver;
    TRY_CUDA(cudaDriverGetVersion(&driver));
    cudaError_t error = cudaFuncGetAttributes(&attributes, cuda_kernel_untyped(KERNEL_locate));
    samesum_status status = cuda_status(error, "cudaFuncGetAttributes");
    REQUIRE(status == SAMESUM_OK, status, "kernels built with CUDA %d.%d do not load on %s: %s",
            CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, cuda->base.description,
            cudaGetErrorString(error));
    cuda->overlaps = attributes.ptxVersion >= 90 && driver >= 12030;
    return SAMESUM_OK;
}

static Aftermath aftermath_of(const Call *call) {
    Aftermath after = {0};
    if (!call || !call->ctx->error_actions)
        return after;
    after.fault = pointer_to(call->ctx->fault);
    after.stops = call->ctx->error_actions & SAMESUM_STOP_DEVICE;
    bool fills = call->ctx->error_actions & SAMESUM_FILL_OUTPUTS;
    for (int i = 0; fills && i < smaller(call->output_count, 2); i++) {
        const Operand *output = &call->outputs[i];
        u64 bytes = (u64)(element_count(output->tensor) * size_of(output->tensor->dtype));
        if (output->blank == BLANK_NEVER || bytes != output->high - output->low)
            continue;
        after.blanks[i].memory = (u8 *)(uintptr_t)output->low;
        after.blanks[i].bytes = bytes;
        after.blanks[i].pattern = blank_of(output);
    }
    return after;
}

static samesum_status launch_now(samesum_context *ctx, const Launch *launch) {
    CudaContext *cuda = (CudaContext *)ctx;
    const void *kernel = tables[launch->dtype](launch->kernel);
    Aftermath after = aftermath_of(launch->acts);
    void *args[] = {(void *)launch->args, &after};
    TRY(ready_flag(ctx));
    bool *has_asked = &cuda->has_asked_for_memory[launch->dtype][launch->kernel];
    if (launch->local_bytes > (size_t)USUAL_SHARED_BYTES && !*has_asked) {
        TRY_CUDA(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      ctx->tuning.local_bytes));
        *has_asked = true;
    }
    cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                 .val.programmaticStreamSerializationAllowed = 1};
    cudaLaunchConfig_t config = {.gridDim = {(unsigned)launch->groups, 1, 1},
                                 .blockDim = {CUDA_GROUP, 1, 1},
                                 .dynamicSmemBytes = launch->local_bytes,
                                 .stream = ctx->stream,
                                 .attrs = &early,
                                 .numAttrs = cuda->overlaps && !cuda->is_cache_small};
    cuda->is_cache_small = launch->local_bytes > (size_t)CROWDING_BYTES;
    TRY_CUDA(cudaLaunchKernelExC(&config, kernel, args));
    return launch->is_last ? mark_end_of_call(cuda) : SAMESUM_OK;
}

samesum_status flush_on_gpu(samesum_context *ctx) {
    Pending *pending = &((CudaContext *)ctx)->pending;
    Chain *chain = &pending->chain;
    int steps = pending->steps;
    Launch launch = {.dtype = pending->dtype, .local_bytes = pending->local_bytes};
    pending->steps = pending->words = 0;
    pending->local_bytes = 0;
    /* A graph with no flag of its own might be replayed beside another that counts in the same. */
    if (steps > 1 && (ctx->has_many_streams || !is_stream_capturing(ctx))) {
        chain->flag = pointer_to(ctx->fault);
        launch.kernel = KERNEL_CHAIN, launch.args = chain;
        launch.is_last = pending->is_last, launch.acts = pending->acts;
        launch.local_bytes = (size_t)larger((i64)launch.local_bytes, sizeof(u32));
        launch.groups = chain->firsts[steps - 1] + chain->steps[steps - 1].blocks;
        memset(chain->firsts + steps, 0xff, (size_t)(CHAIN_STEPS - steps) * sizeof(u32));
        return launch_now(ctx, &launch);
    }
    for (const Step *step = chain->steps; step < chain->steps + steps; step++) {
        launch.kernel = (KernelId)step->kernel, launch.args = chain->words + step->word;
        launch.groups = step->blocks;
        if (step + 1 == chain->steps + steps)
            launch.is_last = pending->is_last, launch.acts = pending->acts;
        TRY(launch_now(ctx, &launch));
    }
    return SAMESUM_OK;
}

bool can_act_on_gpu(KernelId kernel) {
    return CAN_ACT(kernel);
}

#define OR_IS(name, module, Args) || launch->kernel == KERNEL_##name

samesum_status launch_on_gpu(samesum_context *ctx, const Launch *launch) {
    Pending *pending = &((CudaContext *)ctx)->pending;
    int words = (int)(launch->size / sizeof(u64));
    bool is_level = false CHAINED_SUMS(OR_IS) CHAINED_RECORDS(OR_IS);
    bool chains = (is_level || (launch->is_short && (false CHAINED_INDEX_KERNELS(OR_IS)))) &&
                  launch->groups <= CHAINED_MOST_GROUPS;
    /* A chain of levels ends at its first empty one, so it holds those of one sum alone. */
    bool begins_sum = is_level && ((const SumArgs *)launch->args)->level.number == 0;
    if (!chains || begins_sum || launch->dtype != pending->dtype || pending->steps == CHAIN_STEPS ||
        pending->words + words > CHAIN_WORDS)
        TRY(flush_on_gpu(ctx));
    if (!chains)
        return launch_now(ctx, launch);
    int number = pending->steps++;
    Step *step = &pending->chain.steps[number], last = number ? step[-1] : (Step){0};
    u32 first = pending->chain.firsts[number] =
        number ? pending->chain.firsts[number - 1] + last.blocks : 0;
    *step = (Step){(u32)launch->groups, launch->is_beside ? last.waits_for : first, launch->kernel,
                   (u32)pending->words};
    u64 *args = pending->chain.words;
    if ((int)last.word + words == pending->words &&
        memcmp(args + last.word, launch->args, launch->size) == 0) {
        step->word = last.word;
    } else {
        memcpy(args + pending->words, launch->args, launch->size);
        pending->words += words;
    }
    pending->dtype = launch->dtype;
    pending->is_last = launch->is_last, pending->acts = launch->acts;
    if (launch->local_bytes > pending->local_bytes)
        pending->local_bytes = launch->local_bytes;
    return SAMESUM_OK;
}
