#include "support/against_oracle.h"

DEVICE_SUITE(index_add);

Test(index_add, matches_the_oracle) {
    check_random_cases(CASE_INDEX_ADD);
    check_random_cases(CASE_INDEX_ADD_BACKWARD);
    check_random_cases(CASE_INDEX_ADD_SORTED);
}

Test(index_add, matches_the_oracle_at_the_edges_of_runs) {
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(1, EDGE, 1, 1), 4, 64, 128, 4096, 8192, 262144);
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(1, EDGE, 8, 1), 4, 64, 128, 4096, 262144);
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(5, EDGE, 1, 1), 4, 64, 4096);
    CHECK_EDGES(CASE_INDEX_ADD_BACKWARD, SIZES(1, EDGE, 8, 3), 64, 2048, 4096);
}

Test(index_add, matches_the_oracle_at_the_edges_of_rows_and_sorts) {
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(1, 70, EDGE, 3), 2, 4, 8, 16, 32, 256, 512, 1024);
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(EDGE, 150, 1, 7), 4, 8, 256);
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(1, EDGE, 2, 100), 512, 2048, 4096, 16384, 32768);
    CHECK_EDGES(CASE_INDEX_ADD, SIZES(1, 5000, 1, EDGE), 256, 2048, 4096, 12288, 65536, 1 << 22);
}

Test(index_add, broadcasts_values_as_mxnet_does) {
    samesum_tensor *along_row = tensor_filled(SAMESUM_F32, TUPLE(3, 2), 0);
    ASSERT_OK(samesum_index_add(ctx, along_row, INDEX(IDS(2, 0)), VECTOR(SAMESUM_F32, 1, 2), NULL));
    EXPECT_VALUES(along_row, 1, 2, 0, 0, 1, 2);

    samesum_tensor *by_update = tensor_filled(SAMESUM_F32, TUPLE(3, 2), 0);
    samesum_tensor *column = tensor_of(SAMESUM_F32, TUPLE(2, 1), VALUES(1, 2));
    ASSERT_OK(samesum_index_add(ctx, by_update, INDEX(IDS(2, 0)), column, NULL));
    EXPECT_VALUES(by_update, 2, 2, 0, 0, 1, 1);
}

Test(index_add, reads_repeated_reversed_and_misaligned_views_as_their_copies) {
    samesum_tensor *data = VECTOR(SAMESUM_F32, 0, 1, 2, 3, 4, 5, 6, 7, 8);
    samesum_tensor *table = tensor_filled(SAMESUM_F32, TUPLE(9), UNWRITTEN);
    samesum_tensor out = view_of(table, 1, TUPLE(2, 4), TUPLE(4, 1));
    samesum_tensor ids = view_of(IDS(7, 1, 0), 1, TUPLE(2), TUPLE(1));
    const samesum_options *write = OPTIONS(.accumulate = 0);

    samesum_tensor misaligned = view_of(data, 1, TUPLE(2, 4), TUPLE(4, 1));
    ASSERT_OK(samesum_index_add(ctx, &out, INDEX(&ids), &misaligned, write));
    EXPECT_VALUES(table, UNWRITTEN, 5, 6, 7, 8, 1, 2, 3, 4);

    samesum_tensor repeated = view_of(data, 4, TUPLE(2, 4), TUPLE(0, 1));
    ASSERT_OK(samesum_index_add(ctx, &out, INDEX(&ids), &repeated, write));
    EXPECT_VALUES(table, UNWRITTEN, 4, 5, 6, 7, 4, 5, 6, 7);

    samesum_tensor reversed = view_of(data, 8, TUPLE(2, 4), TUPLE(-1, -2));
    ASSERT_OK(samesum_index_add(ctx, &out, INDEX(&ids), &reversed, write));
    EXPECT_VALUES(table, UNWRITTEN, 7, 5, 3, 1, 8, 6, 4, 2);
}

Test(index_add, changes_nothing_with_no_indices_or_no_width) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3, 2), UNWRITTEN);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(tensor_from(SAMESUM_I64, TUPLE(0), NULL)),
                                tensor_from(SAMESUM_F32, TUPLE(0, 2), NULL), NULL));
    samesum_tensor no_width = view_of(out, 0, TUPLE(3, 0), TUPLE(2, 1));
    ASSERT_OK(samesum_index_add(ctx, &no_width, INDEX(IDS(1, 2)),
                                tensor_from(SAMESUM_F32, TUPLE(2, 0), NULL), NULL));
    EXPECT_ALL(out, UNWRITTEN);
}

Test(index_add, backward_writes_the_gradient_summed_over_broadcast_axes) {
    samesum_tensor *grad = tensor_of(SAMESUM_F32, TUPLE(3, 2), VALUES(1, 2, 10, 20, 100, 200));
    samesum_tensor *of_row = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    ASSERT_OK(samesum_index_add_backward(ctx, of_row, INDEX(IDS(2, 0)), grad, NULL));
    EXPECT_VALUES(of_row, 101, 202);

    samesum_tensor *of_column = tensor_filled(SAMESUM_F32, TUPLE(2, 1), UNWRITTEN);
    ASSERT_OK(samesum_index_add_backward(ctx, of_column, INDEX(IDS(2, 0)), grad, NULL));
    EXPECT_VALUES(of_column, 300, 3);
}

Test(index_add, takes_a_column_of_weights) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 0);
    samesum_tensor *values = tensor_of(SAMESUM_F32, TUPLE(2, 2), VALUES(1, 2, 3, 4));
    samesum_tensor *weights = tensor_of(SAMESUM_F32, TUPLE(2, 1), VALUES(10, 100));
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(IDS(1, 1)), values, OPTIONS(.weights = weights)));
    EXPECT_VALUES(out, 0, 0, 310, 420);
}

Test(index_add, assigning_matches_the_oracle) {
    check_random_cases(CASE_ASSIGN);
}

Test(index_add, assigning_keeps_the_last_entry_of_each_row) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3), 9);
    samesum_index index = {.tensor = VECTOR(SAMESUM_I32, 2, 0, 2, 2)};
    ASSERT_OK(samesum_assign(ctx, out, &index, VECTOR(SAMESUM_F32, 1, 2, 3, 4), NULL));
    EXPECT_VALUES(out, 2, 9, 4);
}

Test(index_add, assigning_by_axes_that_lie_apart_takes_no_copy_of_the_table) {
    samesum_tensor *cache = tensor_filled(SAMESUM_F32, TUPLE(2, 3, 100000), 0);
    samesum_tensor out = view_of(cache, 0, TUPLE(2, 100000, 3), TUPLE(300000, 1, 100000));
    samesum_index index = {.tensor = MATRIX(SAMESUM_I32, 2, 1, 7)};
    ASSERT_OK(samesum_assign(ctx, &out, &index, VECTOR(SAMESUM_F32, 1, 2, 3), NULL));
    cr_expect_lt(samesum_scratch_size(ctx), 600000);
    samesum_tensor written = view_of(cache, 300007, TUPLE(3), TUPLE(100000));
    samesum_tensor *found = tensor_filled(SAMESUM_F32, TUPLE(3), 0);
    ASSERT_OK(samesum_copy(ctx, found, &written));
    EXPECT_VALUES(found, 1, 2, 3);
}
