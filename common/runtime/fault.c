/* Errors that the device found: waiting for them, and putting them into words. */
#include "common/runtime/fault.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/tensor.h"

static double float_in(const Fault *fault) {
    u64 bits = (u64)fault->value;
    if (fault->dtype == SAMESUM_F64) {
        double wide;
        memcpy(&wide, &bits, sizeof wide);
        return wide;
    }
    if (fault->dtype == SAMESUM_F16) {
        int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
        double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                      : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                     : ldexp(fraction, -24);
        return bits >> 15 ? -size : size;
    }
    u32 word = (u32)(fault->dtype == SAMESUM_BF16 ? bits << 16 : bits);
    float narrow;
    memcpy(&narrow, &word, sizeof narrow);
    return narrow;
}

static samesum_status index_message(const Fault *fault, const char *argument) {
    char subscript[48] = "", range[64] = "an empty axis";
    if (fault->part == FLAT_PART)
        (void)snprintf(subscript, sizeof subscript, ".flat[%" PRId64 "]", fault->position);
    else if (fault->part >= 0)
        (void)snprintf(subscript, sizeof subscript, "[%" PRId64 ", %" PRId64 "]", fault->part,
                       fault->position);
    else if (fault->position >= 0)
        (void)snprintf(subscript, sizeof subscript, "[%" PRId64 "]", fault->position);
    if (fault->high >= 0)
        (void)snprintf(range, sizeof range, "%" PRId64 "..%" PRId64, fault->low, fault->high);
    if (fault->kind == FAULT_COORDINATE)
        return FAIL(SAMESUM_BAD_INDEX, "%s%s is %.*g, outside %s", argument, subscript,
                    fault->dtype == SAMESUM_F64 ? 17 : 9, float_in(fault), range);
    if (is_float((int)fault->dtype))
        return FAIL(SAMESUM_BAD_INDEX, "%s%s is %.17g, not a whole number in %s", argument,
                    subscript, float_in(fault), range);
    return FAIL(SAMESUM_BAD_INDEX, "%s%s is %" PRId64 ", outside %s", argument, subscript,
                fault->value, range);
}

static samesum_status rows_message(const Fault *fault, const char *argument) {
    char input[64];
    (void)snprintf(input, sizeof input, fault->part < 0 ? "%s" : "%s[%" PRId64 "]", argument,
                   fault->part);
    if (fault->kind == FAULT_COUNT)
        return FAIL(SAMESUM_BAD_ROWS, "%s.count is %" PRId64 ", outside 0..%" PRId64, input,
                    fault->value, fault->high);
    if (fault->value >= 0 && fault->value < fault->low)
        return FAIL(SAMESUM_BAD_ROWS,
                    "%s.rows[%" PRId64 "] is %" PRId64 " after %" PRId64
                    ", but row ids must ascend without repeats",
                    input, fault->position, fault->value, fault->low - 1);
    return FAIL(SAMESUM_BAD_ROWS, "%s.rows[%" PRId64 "] is %" PRId64 ", outside 0..%" PRId64, input,
                fault->position, fault->value, fault->high);
}

static samesum_status order_message(const Fault *fault, const char *argument) {
    if (fault->kind == FAULT_UNCOVERED || fault->kind == FAULT_UNMATCHED)
        return FAIL(SAMESUM_BAD_ORDER,
                    "%s[%" PRId64 "] is %" PRId64 ", but offsets run from 0 to %" PRId64 "%s",
                    argument, fault->position, fault->value, fault->high,
                    fault->kind == FAULT_UNCOVERED ? " unless bounds is skip" : "");
    if (fault->kind != FAULT_OFFSET)
        return FAIL(SAMESUM_BAD_ORDER, "%s is said to be sorted, but %s at position %" PRId64,
                    argument,
                    fault->kind == FAULT_GAP ? "has a skipped entry between others" : "decreases",
                    fault->position);
    if (fault->value >= 0 && fault->value <= fault->high)
        return FAIL(SAMESUM_BAD_ORDER,
                    "%s[%" PRId64 "] is %" PRId64 " after %" PRId64 ", but offsets never decrease",
                    argument, fault->position, fault->value, fault->low);
    return FAIL(SAMESUM_BAD_ORDER, "%s[%" PRId64 "] is %" PRId64 ", outside 0..%" PRId64, argument,
                fault->position, fault->value, fault->high);
}

static samesum_status count_message(const Fault *fault, const char *argument) {
    if (fault->low < 0 || fault->value < 0)
        return FAIL(SAMESUM_BAD_CAPACITY, "the limbs are damaged: they count %" PRId64 " entries",
                    smaller(fault->low, fault->value));
    return FAIL(SAMESUM_BAD_CAPACITY,
                "%s has %" PRId64 " entries and would get %" PRId64 " more, but holds %" PRId64,
                argument, fault->low, fault->value, fault->high);
}

static u64 taken;

u64 faults_taken(void) {
    return __atomic_load_n(&taken, __ATOMIC_RELAXED);
}

static samesum_status status_of(const Fault *fault) {
    if (fault->kind == FAULT_NONE)
        return SAMESUM_OK;
    __atomic_add_fetch(&taken, 1, __ATOMIC_RELAXED);
    const char *argument = (const char *)(uintptr_t)fault->argument;
    name_operation((const char *)(uintptr_t)fault->operation);
    if (fault->kind == FAULT_INDEX || fault->kind == FAULT_COORDINATE)
        return index_message(fault, argument);
    if (fault->kind == FAULT_BROKEN_PLAN)
        return FAIL(SAMESUM_BAD_INDEX, "the plan is broken, since its last build met an error");
    if (fault->kind == FAULT_FULL)
        return count_message(fault, argument);
    if (fault->kind > FAULT_CAPACITY)
        return order_message(fault, argument);
    if (fault->kind != FAULT_CAPACITY)
        return rows_message(fault, argument);
    return FAIL(SAMESUM_BAD_CAPACITY,
                "the result has %" PRId64 " rows, but the capacity of %s is %" PRId64, fault->value,
                argument, fault->high);
}

static samesum_status report_fault(samesum_context *ctx) {
    Fault fault = {0};
    samesum_status status = ctx->backend->take_fault(ctx, &fault);
    return fault.kind == FAULT_NONE ? status
                                    : status_of(&fault); /* it may have stopped the device */
}

/* A failed launch may have come between a check and the kernel that raises the flag, or after. */
samesum_status follow_checks(samesum_context *ctx, samesum_status status) {
    const Backend *backend = ctx->backend;
    if (status == SAMESUM_DRIVER_FAILED && !is_capturing(ctx)) {
        View first_bad = ctx->fault;
        first_bad.at += offsetof(Fault, first_bad);
        (void)backend->write(ctx, first_bad, &(u32){NONE_BAD}, sizeof(u32));
    }
    if (backend->watch_fault && backend->watch_fault(ctx) != SAMESUM_OK)
        return SAMESUM_DRIVER_FAILED;
    return backend == &cpu_backend && status == SAMESUM_OK ? report_fault(ctx) : status;
}

samesum_status check_can_wait(samesum_context *ctx) {
    REQUIRE(!is_capturing(ctx), SAMESUM_UNSUPPORTED,
            "it waits for the stream, so it cannot be captured in a graph");
    return SAMESUM_OK;
}

samesum_status read_checked(samesum_context *ctx, void *host, View from, size_t bytes) {
    TRY(check_can_wait(ctx));
    TRY(ctx->backend->wait(ctx));
    TRY(report_fault(ctx));
    return bytes ? ctx->backend->read(ctx, host, from, bytes) : SAMESUM_OK;
}

samesum_status wait_checked(samesum_context *ctx) {
    TRY(enter(ctx));
    samesum_status status = read_checked(ctx, NULL, (View){0}, 0);
    leave(ctx);
    return status;
}

samesum_status samesum_sync(samesum_context *ctx) {
    TRY(check_context(ctx, "sync"));
    return wait_checked(ctx);
}

samesum_status samesum_poll(samesum_context *ctx) {
    TRY(check_context(ctx, "poll"));
    TRY(enter(ctx));
    samesum_status status = report_fault(ctx);
    leave(ctx);
    return status;
}

samesum_status samesum_poll_streams(samesum_context *ctx) {
    TRY(check_context(ctx, "poll_streams"));
    if (!ctx->has_many_streams)
        return samesum_poll(ctx);
    Fault fault = {0};
    ctx->backend->take_any_fault(ctx, &fault);
    return status_of(&fault);
}

samesum_status samesum_on_error(samesum_context *ctx, uint32_t actions) {
    TRY(check_context(ctx, "on_error"));
    REQUIRE(actions <= (SAMESUM_FILL_OUTPUTS | SAMESUM_STOP_DEVICE), SAMESUM_BAD_ARGUMENT,
            "actions is %" PRIu32 ", which is no set of samesum_error_action bits", actions);
    REQUIRE(!actions || ctx->backend != &cpu_backend, SAMESUM_UNSUPPORTED,
            "%s takes no actions on an error", ctx->name);
    REQUIRE(!(actions & SAMESUM_STOP_DEVICE) || ctx->backend->can_act, SAMESUM_UNSUPPORTED,
            "%s cannot be stopped on an error", ctx->name);
    ctx->error_actions = actions;
    return SAMESUM_OK;
}
