#include "support/against_oracle.h"

DEVICE_SUITE(square_sum);

Test(square_sum, matches_the_oracle) {
    check_random_cases(CASE_SQUARE_SUM);
    check_random_cases(CASE_SQUARE_SUM_BACKWARD);
    check_random_cases(CASE_SUM);
    check_random_cases(CASE_SQUARE_SUM_N);
    check_share_of_random_cases(CASE_EXACT_SUM, 2);
    check_share_of_random_cases(CASE_EXACT_SQUARE_SUM, 4);
    check_share_of_random_cases(CASE_EXACT_SQUARE_SUM_N, 2);
}

Test(square_sum, matches_the_oracle_at_the_edges_of_tiles) {
    CHECK_EDGES(CASE_SQUARE_SUM, SIZES(1, 1, EDGE, 2), 4, 16, 32, 1024, 2048, 4096, 8192, 24576,
                262144);
    CHECK_EDGES(CASE_SQUARE_SUM, SIZES(1, 5, EDGE, 2), 16, 32, 64, 256, 1024, 2048, 4096, 8192);
    CHECK_EDGES(CASE_SQUARE_SUM, SIZES(1, EDGE, 8, 2), 4, 64, 1024, 4096);
    CHECK_EDGES(CASE_SQUARE_SUM, SIZES(1, EDGE, 1, 2), 8192, 262144);
    CHECK_EDGES(CASE_SQUARE_SUM_BACKWARD, SIZES(1, 7, EDGE, 2), 4, 16, 256);
    CHECK_EDGES(CASE_SUM, SIZES(1, 3, EDGE, 2), 4, 128, 512, 2048);
    CHECK_EDGES(CASE_EXACT_SUM, SIZES(1, 1, EDGE, 2), 128, 256, 16384);
    CHECK_EDGES(CASE_SQUARE_SUM_N, SIZES(3, 1, EDGE, 2), 16, 2048);
    CHECK_EDGES(CASE_EXACT_SQUARE_SUM_N, SIZES(EDGE, 1, 3, 2), 16, 128);
}

/* Of shape (5, 2), with rows {1: [1, 2], 3: [3, 4]}. */
static samesum_sparse two_rows(void) {
    return (samesum_sparse){
        5, *IDS(1, 3), *tensor_of(SAMESUM_F32, TUPLE(2, 2), VALUES(1, 2, 3, 4)), {0}};
}

Test(square_sum, gives_mxnets_results) {
    samesum_sparse x = two_rows();
    samesum_tensor *columns = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(columns), SPARSE(&x), OPTIONS(.axis = 0)));
    EXPECT_VALUES(columns, 10, 20);

    samesum_tensor *rows = tensor_filled(SAMESUM_F32, TUPLE(5), UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(rows), SPARSE(&x), OPTIONS(.axis = 1)));
    EXPECT_VALUES(rows, 0, 5, 0, 25, 0);

    samesum_sparse kept = sparse_output(SAMESUM_F32, 5, TUPLE(2, 1));
    ASSERT_OK(samesum_square_sum(ctx, SPARSE(&kept), SPARSE(&x), OPTIONS(.axis = 1)));
    EXPECT_VALUES(&kept.rows, 1, 3);
    EXPECT_VALUES(&kept.values, 5, 25);
}

Test(square_sum, backward_gives_mxnets_result_and_takes_any_gradient_rows) {
    samesum_sparse x = two_rows();
    samesum_sparse out = sparse_output(SAMESUM_F32, 5, TUPLE(2, 2));
    ASSERT_OK(samesum_square_sum_backward(ctx, SPARSE(&out), SPARSE(&x),
                                          DENSE(VECTOR(SAMESUM_F32, 10, 100)), OPTIONS(.axis = 0)));
    EXPECT_VALUES(&out.rows, 1, 3);
    EXPECT_VALUES(&out.values, 20, 400, 60, 800);

    samesum_sparse grad = {5, *IDS(0, 3), *VECTOR(SAMESUM_F32, 7, 10), {0}};
    ASSERT_OK(samesum_square_sum_backward(ctx, SPARSE(&out), SPARSE(&x), SPARSE(&grad),
                                          OPTIONS(.axis = 1)));
    EXPECT_VALUES(&out.rows, 1, 3);
    EXPECT_VALUES(&out.values, 0, 0, 60, 80);
}

Test(square_sum, takes_any_rank) {
    samesum_tensor *total = tensor_filled(SAMESUM_F32, NO_AXES, UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(total), DENSE(VECTOR(SAMESUM_F32, 1, 2)), NULL));
    EXPECT_VALUES(total, 5);
    ASSERT_OK(
        samesum_square_sum(ctx, DENSE(total), DENSE(tensor_filled(SAMESUM_F32, NO_AXES, 3)), NULL));
    EXPECT_VALUES(total, 9);

    samesum_sparse x = {
        3, *IDS(2), *tensor_of(SAMESUM_F32, TUPLE(1, 2, 2), VALUES(1, 2, 3, 4)), {0}};
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3, 2), UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(out), SPARSE(&x), OPTIONS(.axis = 1)));
    EXPECT_VALUES(out, 0, 0, 0, 0, 10, 20);
}

Test(square_sum, of_f16_fits_in_an_f32_output) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, NO_AXES, UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(out),
                                 DENSE(tensor_filled(SAMESUM_F16, TUPLE(1, 1), 256)), NULL));
    EXPECT_VALUES(out, 65536);
}

Test(square_sum, of_no_stored_rows_is_zeros) {
    samesum_sparse x = two_rows();
    x.count = *IDS(0);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(out), SPARSE(&x), OPTIONS(.axis = 0, .alpha = -1)));
    EXPECT_ALL(out, 0);
}

Test(square_sum, refuses_shapes_that_do_not_fit) {
    samesum_sparse x = two_rows();
    samesum_sparse sparse = sparse_output(SAMESUM_F32, 5, TUPLE(2));
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    EXPECT_ERROR(samesum_square_sum(ctx, DENSE(out), SPARSE(&x), OPTIONS(.axis = 1)),
                 SAMESUM_BAD_ARGUMENT, "square_sum: out has shape (2), not (5)");
    EXPECT_ERROR(samesum_square_sum(ctx, DENSE(out), SPARSE(&x), OPTIONS(.axis = 2)),
                 SAMESUM_BAD_ARGUMENT, "square_sum: axis is 2, but x has shape (5, 2)");
    EXPECT_ERROR(
        samesum_square_sum(ctx, DENSE(out), SPARSE(&x), OPTIONS(.axis = SAMESUM_UNIT_AXES)),
        SAMESUM_BAD_ARGUMENT,
        "square_sum: out has shape (2), but SAMESUM_UNIT_AXES needs the rank of x, 2");
    EXPECT_ERROR(samesum_square_sum(ctx, SPARSE(&sparse), SPARSE(&x), OPTIONS(.axis = 0)),
                 SAMESUM_BAD_ARGUMENT, "square_sum: out is row-sparse, so axis 0 cannot be summed");
    EXPECT_ALL(out, UNWRITTEN);
}
