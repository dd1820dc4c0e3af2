/* deposit, interpolate and interpolate_gradient. */
#include <math.h>

#include "support/against_oracle.h"

DEVICE_SUITE(points);

#define POINTS(at) (&(samesum_points){.coordinates = (at)})

Test(points, matches_the_oracle) {
    check_random_cases(CASE_DEPOSIT);
    check_random_cases(CASE_INTERPOLATE);
    check_random_cases(CASE_INTERPOLATE_GRADIENT);
    check_share_of_random_cases(CASE_EXACT_DEPOSIT, 4);
}

Test(points, matches_the_oracle_at_the_edges_of_runs_and_columns) {
    CHECK_EDGES(CASE_DEPOSIT, SIZES(2, EDGE, 3, 1), 4, 64, 4096);
    CHECK_EDGES(CASE_DEPOSIT, SIZES(1, EDGE, 1, 12), 512, 16384);
    CHECK_EDGES(CASE_DEPOSIT, SIZES(2, 70, EDGE, 30), 4, 8, 32);
    CHECK_EDGES(CASE_INTERPOLATE_GRADIENT, SIZES(2, 9, EDGE, 30), 4, 64);
}

Test(points, a_point_shares_its_value_among_its_neighbours) {
    samesum_tensor *at = MATRIX(SAMESUM_F32, 2, 0.5, 1.25, 1, 2);
    samesum_tensor *grid = tensor_filled(SAMESUM_F32, TUPLE(2, 3), UNWRITTEN);
    samesum_tensor *values = VECTOR(SAMESUM_F32, 8, 16);
    ASSERT_OK(samesum_deposit(ctx, grid, POINTS(at), values, NULL));
    EXPECT_VALUES(grid, 0, 3, 1, 0, 3, 17);
    ASSERT_OK(samesum_interpolate(ctx, values, POINTS(at), grid, NULL));
    EXPECT_VALUES(values, 4.5, 17);
    samesum_tensor *slopes = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    ASSERT_OK(samesum_interpolate_gradient(ctx, slopes, POINTS(at), grid, VECTOR(SAMESUM_F32, 1, 0),
                                           VECTOR(SAMESUM_F32, 1, 10), NULL));
    EXPECT_VALUES(slopes, 4, 60, 0, 0);
}

Test(points, a_point_outside_the_grid_is_an_error_or_is_skipped_or_wraps) {
    samesum_tensor *grid = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    samesum_tensor *at = MATRIX(SAMESUM_F32, 2, -0.25, 2.5), *value = VECTOR(SAMESUM_F32, 8);
    EXPECT_ERROR(samesum_deposit(ctx, grid, POINTS(at), value, NULL), SAMESUM_BAD_INDEX,
                 "deposit: coordinates.flat[0] is -0.25, outside 0..2");
    EXPECT_ERROR(samesum_deposit(ctx, grid, POINTS(MATRIX(SAMESUM_F32, 2, 3, NAN)), value,
                                 OPTIONS(.bounds = SAMESUM_BOUNDS_WRAP)),
                 SAMESUM_BAD_INDEX, "deposit: coordinates.flat[1] is nan, outside -3..3");
    EXPECT_ALL(grid, UNWRITTEN);
    ASSERT_OK(
        samesum_deposit(ctx, grid, POINTS(at), value, OPTIONS(.bounds = SAMESUM_BOUNDS_SKIP)));
    EXPECT_VALUES(grid, 6, 0, 4);
    ASSERT_OK(
        samesum_deposit(ctx, grid, POINTS(at), value, OPTIONS(.bounds = SAMESUM_BOUNDS_WRAP)));
    EXPECT_VALUES(grid, 10, 0, 6);
}

Test(points, refuse_coordinates_that_do_not_fit) {
    samesum_tensor *grid = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    samesum_tensor *value = VECTOR(SAMESUM_F32, 8);
    EXPECT_ERROR(samesum_deposit(ctx, grid, POINTS(VECTOR(SAMESUM_F32, 1)), value, NULL),
                 SAMESUM_BAD_ARGUMENT,
                 "deposit: coordinates has shape (1), not (N, K) or (B, N, K) with K in 1..3");
    EXPECT_ERROR(samesum_deposit(ctx, grid, POINTS(MATRIX(SAMESUM_F32, 1, 0, 0)), value, NULL),
                 SAMESUM_BAD_ARGUMENT,
                 "deposit: coordinates has shape (1, 2), but out has shape (3)");
    EXPECT_ERROR(samesum_deposit(ctx, grid, POINTS(MATRIX(SAMESUM_F16, 1, 0)), value, NULL),
                 SAMESUM_BAD_DTYPE, "deposit: coordinates is f16, not f32");
}
