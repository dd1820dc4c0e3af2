/* Comparing two tensors, with the same answer on every device and under 1 MiB of scratch.
 *
 * `a` and `b` broadcast against each other, may overlap, and are both floats or both integers. A
 * pair is close if a == b, or both are finite and abs(a - b) <= atol + rtol * abs(b). For floats
 * the tolerances and every step are rounded to the wider of the two accumulators. For integers the
 * exact difference is held against that bound in f64. Complex data is refused. */
#ifndef SAMESUM_COMPARE_H
#define SAMESUM_COMPARE_H

#include "samesum/context.h"

/* A NULL pointer means SAMESUM_TOLERANCE_DEFAULTS. Negative and NaN tolerances are refused. */
typedef struct {
    uint32_t size;
    bool equal_nan; /* two NaNs are close */
    double rtol;
    double atol;
    /* Finite floats that are up to so many steps apart, as a report's max_ulp counts them, are
     * close too. It has no effect on integers. */
    uint64_t ulps;
} samesum_tolerance;

#define SAMESUM_TOLERANCE_DEFAULTS                                                                 \
    { sizeof(samesum_tolerance), false, 1e-5, 1e-8, 0 }

/* Whether every pair is close; true if there is none. Waits. */
SAMESUM_API samesum_status samesum_allclose(samesum_context *ctx, bool *close,
                                            const samesum_tensor *a, const samesum_tensor *b,
                                            const samesum_tolerance *tolerance);

/* The same without waiting: writes 1 or 0 to `verdict`, one element of an integer type. */
SAMESUM_API samesum_status samesum_allclose_into(samesum_context *ctx,
                                                 const samesum_tensor *verdict,
                                                 const samesum_tensor *a, const samesum_tensor *b,
                                                 const samesum_tolerance *tolerance);

/* Positions are row-major in the broadcast shape, the lowest on ties, and -1 where there is none.
 * The three maxima are over finite pairs; a maximum of 0 has position -1. The struct will not
 * grow. */
typedef struct {
    int64_t elements;
    int64_t mismatches; /* pairs that are not close */
    int64_t first_mismatch;
    /* Pairs whose bits differ. Where a and b have two dtypes, pairs that differ in value or in a
     * zero's sign, two NaNs counting as alike. */
    int64_t bit_differences;
    int64_t first_bit_difference;
    int64_t nan_mismatches; /* exactly one of the pair is NaN */
    int64_t inf_mismatches; /* unequal pairs with an infinity and no NaN */
    /* abs(a - b) in the accumulator. For integers it is max_ulp rounded to f64, at max_ulp_at. */
    double max_abs;
    int64_t max_abs_at;
    /* abs(a - b) / abs(b) in the accumulator (f64 for integers): 0 if equal, else Inf at b = 0. */
    double max_rel;
    int64_t max_rel_at;
    /* Steps between the two, once both are rounded to the dtype of less precision (bf16, then f16,
     * then f32); +0 and -0 are none apart. For integers, the exact absolute difference. */
    uint64_t max_ulp;
    int64_t max_ulp_at;
    int64_t max_rel_is_approximate; /* 1 where SAMESUM_LACKS_EXACT_DIVISION affects max_rel */
} samesum_report;

/* Makes the report in one pass. Waits. */
SAMESUM_API samesum_status samesum_compare(samesum_context *ctx, samesum_report *report,
                                           const samesum_tensor *a, const samesum_tensor *b,
                                           const samesum_tolerance *tolerance);

#define SAMESUM_REPORT_WORDS 14

/* The same without waiting: writes the report's bytes to an i64 (SAMESUM_REPORT_WORDS) tensor. */
SAMESUM_API samesum_status samesum_compare_into(samesum_context *ctx, const samesum_tensor *report,
                                                const samesum_tensor *a, const samesum_tensor *b,
                                                const samesum_tolerance *tolerance);

#endif
