#include "common/runtime/call.h"

#include <stdio.h>

#include "common/numbers.h"
#include "common/runtime/blank.h"
#include "common/runtime/fault.h"
#include "common/runtime/memory.h"
#include "common/tensor.h"

samesum_status begin_call(Call *call, samesum_context *ctx, const char *name) {
    TRY(check_context(ctx, name));
    *call =
        (Call){.ctx = ctx, .tuning = &ctx->tuning, .name = name, .packs = ctx->tuning.forced.packs};
    return SAMESUM_OK;
}

/* The dry run's scratch is never touched; it only has to look present and aligned. */
static _Alignas(SCRATCH_ALIGNMENT) char no_scratch[1];

/* Constants such as alpha are rounded on the host, so it too needs the default mode. */
static bool start_dry_run(Call *call) {
    call->status = enter(call->ctx);
    if (call->status != SAMESUM_OK)
        return false;
    enter_default_mode(&call->callers_mode);
    call->pass = PASS_DRY_RUN;
    call->scratch = no_scratch;
    if (call->waits)
        call->status = check_can_wait(call->ctx);
    /* An error that is still pending stops the call anyway. A graph may be replayed after any. */
    if (call->plan_is_broken.buffer && call->plan_built_at == faults_taken() &&
        !is_capturing(call->ctx))
        call->plan_is_broken = (List){0};
    return true;
}

static bool repeat_dry_run(Call *call) {
    const Backend *backend = call->ctx->backend;
    if (call->status == SAMESUM_OK || !backend->retune || !backend->retune(call->ctx))
        return false;
    call->status = SAMESUM_OK;
    call->scratch_used = 0;
    call->launches = 0;
    return true;
}

static bool start_launches(Call *call) {
    call->scratch = NULL;
    call->ctx->last_scratch = call->scratch_used;
    if (call->status == SAMESUM_OK && call->scratch_used)
        call->status = acquire_scratch(call->ctx, call->scratch_used, &call->scratch);
    call->pass = PASS_LAUNCHES;
    call->scratch_used = 0;
    return call->status == SAMESUM_OK;
}

void flush_launches(Call *call) {
    const Backend *backend = call->ctx->backend;
    if (call->pass == PASS_LAUNCHES && backend->flush && backend->flush(call->ctx) != SAMESUM_OK)
        call->status = SAMESUM_DRIVER_FAILED;
}

static void end_call(Call *call) {
    samesum_context *ctx = call->ctx;
    flush_launches(call);
    if (call->scratch)
        return_scratch(ctx, call->scratch);
    if (call->checks_data)
        call->status = follow_checks(ctx, call->status);
    restore_mode(&call->callers_mode);
    leave(ctx);
}

static bool begin_pass(Call *call) {
    call->unchecked_plan = call->plan_is_broken;
    return true;
}

List take_over_plan_check(Call *call) {
    List is_broken = call->unchecked_plan;
    call->unchecked_plan = (List){0};
    call->checks_data |= is_broken.buffer != 0;
    return is_broken;
}

/* Comes before a pass's first launch, or at its end. */
static void check_plan_now(Call *call) {
    BrokenPlanArgs args = {call->ctx->fault, take_over_plan_check(call), fault_names(call, "plan")};
    if (args.is_broken.buffer)
        LAUNCH(call, KERNEL_raise_broken_plan, UNTYPED, args, 1);
}

bool next_pass(Call *call) {
    if (call->pass == PASS_CHECKS)
        return start_dry_run(call) && begin_pass(call);
    check_plan_now(call);
    blank_outputs(call);
    if (call->pass == PASS_DRY_RUN && (repeat_dry_run(call) || start_launches(call)))
        return begin_pass(call);
    end_call(call);
    return false;
}

/* Far more than any device has, and small enough that offsets within it cannot overflow. */
#define MOST_SCRATCH ((i64)1 << 56)

static i64 carve(Call *call, i64 count, i64 size) {
    i64 offset = (i64)call->scratch_used, bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > MOST_SCRATCH - offset) {
        note_status(call, FAIL(SAMESUM_NO_MEMORY, "it needs over 2^56 bytes of scratch"));
        return 0;
    }
    call->scratch_used += (size_t)round_up(larger(bytes, 1), SCRATCH_ALIGNMENT);
    return offset;
}

samesum_tensor scratch_tensor(Call *call, int dtype, int rank, const i64 *shape) {
    samesum_tensor tensor = samesum_view(call->scratch, dtype, rank, shape);
    tensor.offset = carve(call, element_count(&tensor), size_of(dtype));
    return tensor;
}

View scratch_list(Call *call, int dtype, i64 n) {
    View start = view_at(call->ctx, call->scratch, carve(call, n, size_of(dtype)), dtype);
    return (View){start.at, start.buffer, .row = size_of(dtype), .dtype = dtype};
}

View scratch_bytes(Call *call, size_t bytes) {
    return scratch_list(call, SAMESUM_U8, (i64)bytes);
}

View view_at(const samesum_context *ctx, void *memory, i64 offset, int dtype) {
    u64 buffer = (u64)(uintptr_t)memory;
    return (View){.at = (ctx->backend->has_pointers ? buffer : 0) + (u64)offset,
                  .buffer = buffer,
                  .dtype = dtype};
}

#define GPU_MOST_TURNS 16 /* of a thread's outer loop; some drivers cut long loops short */
#define CPU_GRAIN 32768   /* elements that are worth a thread's waking */

i64 groups_for(const Call *call, i64 items, i64 cost) {
    const Tuning *tuning = call->tuning;
    i64 plenty = (i64)tuning->units * tuning->waves;
    if (!tuning->gpu_shape)
        return smaller(ceil_div(items, larger(CPU_GRAIN / larger(cost, 1), 1)), plenty);
    i64 needed = ceil_div(items, tuning->group);
    return smaller(smaller(needed, larger(plenty, needed / GPU_MOST_TURNS)), INT32_MAX);
}

void trace(const Call *call, const char *kind, const char *name, int dtype) {
    if (call->tuning->forced.trace != UNFORCED && is_live(call))
        (void)dprintf(call->tuning->forced.trace, "%s %s %s %s %s\n", call->ctx->name, call->name,
                      kind, name, dtype == UNTYPED ? "-" : samesum_dtype_name(dtype));
}

#define KERNEL_NAME(name, module, Args) #name,

void launch(Call *call, Launch launch) {
    const Backend *backend = call->ctx->backend;
    if (call->unchecked_plan.buffer)
        check_plan_now(call);
    launch.is_short = !call->is_long;
    launch.is_beside = call->goes_beside;
    call->goes_beside = false;
    if (call->status != SAMESUM_OK || launch.groups == 0)
        return;
    if (launch.groups > INT32_MAX) {
        call->status = FAIL(SAMESUM_TOO_LARGE, "it needs over 2^31-1 work-groups in one launch");
        return;
    }
    static const char *const names[] = {ALL_KERNELS(KERNEL_NAME)};
    trace(call, "kernel", names[launch.kernel], launch.dtype);
    call->launches += call->pass == PASS_LAUNCHES ? -1 : 1;
    if (call->pass == PASS_DRY_RUN && backend->can_act)
        call->after_acting = backend->can_act(launch.kernel) ? 0 : call->after_acting + 1;
    launch.is_last = call->launches == 0;
    launch.acts = call->launches == call->after_acting ? call : NULL;
    /* i8 takes u8's kernels. Only means and comparisons differ, and they look at run time. */
    if (launch.dtype == SAMESUM_I8)
        launch.dtype = SAMESUM_U8;
    /* Whatever stops a launch, lack of memory too, earlier ones may have written the outputs. */
    if (call->pass == PASS_LAUNCHES)
        call->status = backend->launch(call->ctx, &launch) ? SAMESUM_DRIVER_FAILED : SAMESUM_OK;
    else if (backend->prepare)
        call->status = backend->prepare(call->ctx, launch.kernel, launch.dtype);
}

void post(Call *call, View to, const void *host, size_t bytes) {
    flush_launches(call);
    if (is_live(call))
        call->status = call->ctx->backend->post(call->ctx, to, host, bytes);
}

void fetch(Call *call, void *host, View from, size_t bytes) {
    check_plan_now(call);
    flush_launches(call);
    if (is_live(call) && call->checks_data)
        call->status = follow_checks(call->ctx, SAMESUM_OK);
    if (is_live(call))
        call->status = read_checked(call->ctx, host, from, bytes);
}
