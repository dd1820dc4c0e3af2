/* allclose and compare. */
#include "samesum/compare.h"

#include "common/check.h"
#include "common/primitives/compare.h"

_Static_assert(sizeof(samesum_report) == SAMESUM_REPORT_WORDS * sizeof(i64),
               "the device writes a report word by word");

typedef struct {
    samesum_tensor a, b; /* broadcast */
    samesum_tolerance tolerance;
    bool reports;
} Comparison;

static samesum_status check_broadcast(Comparison *c) {
    const samesum_tensor *a = &c->a, *b = &c->b;
    samesum_tensor both = a->rank > b->rank ? *a : *b, wide_a = *a, wide_b = *b;
    const samesum_tensor *lower = a->rank > b->rank ? b : a;
    for (int axis = 0; axis < lower->rank; axis++) {
        i64 *extent = &both.shape[axis + both.rank - lower->rank];
        *extent = *extent == 1 ? lower->shape[axis] : *extent;
    }
    REQUIRE(broadcast_to(&wide_a, &both) && broadcast_to(&wide_b, &both), SAMESUM_BAD_ARGUMENT,
            "a has shape %s and b %s, which do not broadcast", shape_text(a).text,
            shape_text(b).text);
    c->a = wide_a;
    c->b = wide_b;
    return check_shape("the broadcast of a and b", &both);
}

static samesum_status check_device(const Call *call, const Comparison *c) {
    int dtype = comparison_dtype(c->a.dtype, c->b.dtype);
    bool is_exact = !c->reports && c->tolerance.rtol == 0 && c->tolerance.atol == 0;
    REQUIRE(is_float(dtype) || is_exact || !(call->ctx->device.lacks & SAMESUM_LACKS_F64),
            SAMESUM_UNSUPPORTED,
            "%s has no f64, which integers need for a report or a tolerance above 0",
            call->ctx->name);
    return check_arithmetic(call, dtype);
}

static samesum_status check_comparison(Call *call, Comparison *c, const samesum_tensor *a,
                                       const samesum_tensor *b,
                                       const samesum_tolerance *tolerance) {
    c->tolerance = (samesum_tolerance)SAMESUM_TOLERANCE_DEFAULTS;
    TRY(read_options(&c->tolerance, sizeof c->tolerance, tolerance, "SAMESUM_TOLERANCE_DEFAULTS"));
    REQUIRE(c->tolerance.rtol >= 0 && c->tolerance.atol >= 0, SAMESUM_BAD_ARGUMENT,
            "rtol is %g and atol %g, but neither may be negative or NaN", c->tolerance.rtol,
            c->tolerance.atol);
    TRY(check_input(call, "a", a));
    TRY(check_input(call, "b", b));
    REQUIRE(is_float(a->dtype) == is_float(b->dtype), SAMESUM_BAD_DTYPE,
            "a is %s and b is %s, but both must be floats or both integers",
            samesum_dtype_name(a->dtype), samesum_dtype_name(b->dtype));
    c->a = *a;
    c->b = *b;
    TRY(check_broadcast(c));
    return check_device(call, c);
}

static samesum_status compare_into(Call *call, const samesum_tensor *out, const samesum_tensor *a,
                                   const samesum_tensor *b, const samesum_tolerance *tolerance,
                                   bool reports) {
    Comparison c = {.reports = reports};
    TRY(check_comparison(call, &c, a, b, tolerance));
    while (next_pass(call))
        compare(call, list_view(call, out), &c.a, &c.b, &c.tolerance, reports);
    return call->status;
}

/* Leaves a report's words, or one word for the verdict, in `host`. */
static samesum_status compare_to_host(Call *call, void *host, const samesum_tensor *a,
                                      const samesum_tensor *b, const samesum_tolerance *tolerance,
                                      bool reports) {
    Comparison c = {.reports = reports};
    i64 words = reports ? SAMESUM_REPORT_WORDS : 1;
    TRY(check_comparison(call, &c, a, b, tolerance));
    call->waits = true;
    while (next_pass(call)) {
        View out = scratch_list(call, SAMESUM_I64, words);
        compare(call, out, &c.a, &c.b, &c.tolerance, reports);
        fetch(call, host, out, (size_t)words * sizeof(i64));
    }
    return call->status;
}

samesum_status samesum_allclose(samesum_context *ctx, bool *close, const samesum_tensor *a,
                                const samesum_tensor *b, const samesum_tolerance *tolerance) {
    Call call;
    i64 verdict = 0;
    TRY(begin_call(&call, ctx, "allclose"));
    REQUIRE(close, SAMESUM_BAD_ARGUMENT, "close is NULL");
    TRY(compare_to_host(&call, &verdict, a, b, tolerance, false));
    *close = verdict;
    return SAMESUM_OK;
}

samesum_status samesum_allclose_into(samesum_context *ctx, const samesum_tensor *verdict,
                                     const samesum_tensor *a, const samesum_tensor *b,
                                     const samesum_tolerance *tolerance) {
    Call call;
    TRY(begin_call(&call, ctx, "allclose"));
    TRY(check_output(&call, "verdict", verdict));
    REQUIRE(is_integer(verdict->dtype), SAMESUM_BAD_DTYPE, "verdict is %s, not an integer type",
            samesum_dtype_name(verdict->dtype));
    REQUIRE(element_count(verdict) == 1, SAMESUM_BAD_ARGUMENT,
            "verdict has shape %s, not one element", shape_text(verdict).text);
    return compare_into(&call, verdict, a, b, tolerance, false);
}

samesum_status samesum_compare(samesum_context *ctx, samesum_report *report,
                               const samesum_tensor *a, const samesum_tensor *b,
                               const samesum_tolerance *tolerance) {
    Call call;
    TRY(begin_call(&call, ctx, "compare"));
    REQUIRE(report, SAMESUM_BAD_ARGUMENT, "report is NULL");
    return compare_to_host(&call, report, a, b, tolerance, true);
}

samesum_status samesum_compare_into(samesum_context *ctx, const samesum_tensor *report,
                                    const samesum_tensor *a, const samesum_tensor *b,
                                    const samesum_tolerance *tolerance) {
    Call call;
    samesum_tensor expected = samesum_view(NULL, SAMESUM_I64, 1, (i64[]){SAMESUM_REPORT_WORDS});
    TRY(begin_call(&call, ctx, "compare"));
    TRY(check_output(&call, "report", report));
    TRY(check_same_dtype("report", report, SAMESUM_I64));
    TRY(check_same_shape("report", report, &expected));
    return compare_into(&call, report, a, b, tolerance, true);
}
