/* allclose and compare. */
#include <math.h>

#include "support/against_oracle.h"

DEVICE_SUITE(compare);

Test(compare, matches_the_oracle) {
    check_random_cases(CASE_ALLCLOSE);
    check_random_cases(CASE_COMPARE);
    check_random_cases(CASE_COMPARE_IN_ULPS);
}

Test(compare, matches_the_oracle_at_the_edges_of_tiles) {
    for (case_operation operation = CASE_ALLCLOSE; operation <= CASE_COMPARE; operation++) {
        CHECK_EDGES(operation, SIZES(1, EDGE, 1, 1), 4, 16, 256, 1024, 4096, 262144);
        CHECK_EDGES(operation, SIZES(1, EDGE, EDGE, 1), 4, 8, 64, 128);
    }
}

static bool is_close(const samesum_tensor *a, const samesum_tensor *b,
                     const samesum_tolerance *tolerance) {
    bool close = false;
    ASSERT_OK(samesum_allclose(ctx, &close, a, b, tolerance));
    return close;
}

static samesum_report report_of(const samesum_tensor *a, const samesum_tensor *b) {
    samesum_report report;
    ASSERT_OK(samesum_compare(ctx, &report, a, b, NULL));
    return report;
}

#define F32(...) VECTOR(SAMESUM_F32, __VA_ARGS__)

/* Every place of a transposed operand, in blocks that are whole and blocks that are cut short. */
Test(compare, finds_the_one_difference_anywhere_in_a_transposed_operand) {
    static const int64_t sides[] = {3, 4, 5, 8, 9, 63, 64, 65, 136};
    for (int i = 0; i < LENGTH_OF(sides); i++) {
        int64_t rows = sides[i];
        int64_t columns = sides[(i + 3) % LENGTH_OF(sides)];
        samesum_tensor *a = tensor_filled(SAMESUM_F32, TUPLE(rows, columns), 1);
        samesum_tensor *stored = tensor_filled(SAMESUM_F32, TUPLE(columns, rows), 1);
        samesum_tensor b = view_of(stored, 0, TUPLE(rows, columns), TUPLE(1, rows));
        cr_expect(is_close(a, &b, NULL));
        for (int64_t at = rows * columns - 1; at >= 0; at -= 1 + at / 3) {
            samesum_tensor element = view_of(a, at, NO_AXES, NO_AXES);
            ASSERT_OK(samesum_write(ctx, &element, &(float){2}));
            samesum_report report = report_of(a, &b);
            cr_expect(!is_close(a, &b, NULL) && report.mismatches == 1 &&
                      report.first_mismatch == at);
            ASSERT_OK(samesum_write(ctx, &element, &(float){1}));
        }
    }
}

Test(compare, takes_infinities_and_nans_as_numpy_does) {
    cr_expect(is_close(F32(INFINITY), F32(INFINITY), NULL));
    cr_expect_not(is_close(F32(INFINITY), F32(-INFINITY), NULL));
    cr_expect_not(is_close(F32(1), F32(INFINITY), NULL));
    cr_expect_not(is_close(F32(NAN), F32(NAN), NULL));
    cr_expect(is_close(F32(NAN), F32(NAN), TOLERANCE(.equal_nan = true)));
}

Test(compare, scales_the_tolerance_by_b_alone) {
    cr_expect(is_close(F32(1), F32(2), TOLERANCE(.rtol = 0.5)));
    cr_expect_not(is_close(F32(2), F32(1), TOLERANCE(.rtol = 0.5)));
}

Test(compare, takes_a_bound_in_ulps_for_finite_floats_alone) {
    cr_expect(is_close(F32(1 + 0x1p-22, -0x1p-149), F32(1, 0x1p-149), TOLERANCE(.ulps = 2)));
    cr_expect_not(is_close(F32(1 + 0x1p-22), F32(1), TOLERANCE(.ulps = 1)));
    cr_expect(is_close(F32(1 + 0x1p-23, 1e-9), F32(1, 0), TOLERANCE(.ulps = 1, .atol = 1e-8)));
    cr_expect_not(is_close(F32(0x1.fffffep127), F32(INFINITY), TOLERANCE(.ulps = 9)));
    cr_expect_not(is_close(IDS(1), IDS(2), TOLERANCE(.ulps = 9)));
}

Test(compare, never_takes_integers_through_floats_or_wraps_them) {
    samesum_tensor *odd = tensor_from(SAMESUM_I64, TUPLE(1), &(int64_t){(INT64_C(1) << 53) + 1});
    cr_expect_not(is_close(IDS(0x1p53), odd, TOLERANCE(.rtol = 0)));

    samesum_report bytes = report_of(VECTOR(SAMESUM_U8, 1), VECTOR(SAMESUM_U8, 5));
    cr_expect(bytes.mismatches == 1 && bytes.max_ulp == 4 && bytes.max_abs == 4);

    samesum_tensor *most = VECTOR(SAMESUM_I32, INT32_MAX);
    samesum_tensor *least = VECTOR(SAMESUM_I32, INT32_MIN);
    cr_expect_eq(report_of(most, least).max_ulp, UINT32_MAX);
    cr_expect_not(is_close(most, least, NULL));
}

Test(compare, reports_each_kind_of_difference) {
    samesum_report report = report_of(F32(1, -0.0, 1 + 0x1p-23, NAN, INFINITY, 3, 108, 3),
                                      F32(1, 0, 1, 1, 1, 1, 100, 1));
    cr_expect_eq(report.elements, 8);
    cr_expect(report.mismatches == 5 && report.first_mismatch == 3);
    cr_expect(report.bit_differences == 7 && report.first_bit_difference == 1);
    cr_expect(report.nan_mismatches == 1 && report.inf_mismatches == 1);
    cr_expect(report.max_abs == 8 && report.max_abs_at == 6);
    cr_expect(report.max_rel == 2 && report.max_rel_at == 5);
    cr_expect(report.max_ulp == 3 << 22 && report.max_ulp_at == 5);
}

Test(compare, needs_at_most_a_mebibyte_of_scratch) {
    samesum_tensor *row = tensor_filled(SAMESUM_F32, TUPLE(4096), 1);
    samesum_tensor *column = tensor_filled(SAMESUM_F32, TUPLE(2048, 1), 2);
    cr_expect_not(is_close(row, column, NULL));
    cr_expect_leq(samesum_scratch_size(ctx), 1 << 20);
    cr_expect_eq(report_of(row, column).mismatches, 4096 * 2048);
    cr_expect_leq(samesum_scratch_size(ctx), 1 << 20);
}

Test(compare, refuses_bad_tolerances_and_operands_that_do_not_go_together) {
    bool close = false;
    EXPECT_ERROR(samesum_allclose(ctx, &close, F32(1), F32(1), TOLERANCE(.rtol = -1)),
                 SAMESUM_BAD_ARGUMENT,
                 "allclose: rtol is -1 and atol 0, but neither may be negative or NaN");
    EXPECT_ERROR(samesum_allclose(ctx, &close, F32(1), F32(1), TOLERANCE(.atol = NAN)),
                 SAMESUM_BAD_ARGUMENT,
                 "allclose: rtol is 0 and atol nan, but neither may be negative or NaN");
    EXPECT_ERROR(samesum_allclose(ctx, &close, F32(1, 1), F32(1, 1, 1), NULL), SAMESUM_BAD_ARGUMENT,
                 "allclose: a has shape (2) and b (3), which do not broadcast");
    EXPECT_ERROR(samesum_allclose(ctx, &close, F32(1), IDS(1), NULL), SAMESUM_BAD_DTYPE,
                 "allclose: a is f32 and b is i64, but both must be floats or both integers");
    EXPECT_ERROR(samesum_allclose_into(ctx, F32(0), F32(1), F32(1), NULL), SAMESUM_BAD_DTYPE,
                 "allclose: verdict is f32, not an integer type");
    EXPECT_ERROR(samesum_compare_into(ctx, IDS(0), F32(1), F32(1), NULL), SAMESUM_BAD_ARGUMENT,
                 "compare: report has shape (1), not (14)");
}
