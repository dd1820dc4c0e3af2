/* add_along_axis and take_along_axis. */
#include <stdio.h>
#include <string.h>

#include "support/against_oracle.h"

DEVICE_SUITE(along_axis);

Test(along_axis, matches_the_oracle) {
    check_random_cases(CASE_ADD_ALONG_AXIS);
    check_random_cases(CASE_TAKE_ALONG_AXIS);
}

Test(along_axis, matches_the_oracle_at_the_edges_of_runs_and_rows) {
    CHECK_EDGES(CASE_ADD_ALONG_AXIS, SIZES(2, EDGE, 2, 1), 2, 64, 4096);
    CHECK_EDGES(CASE_ADD_ALONG_AXIS, SIZES(EDGE, 1, 1, 7), 4, 256);
    CHECK_EDGES(CASE_ADD_ALONG_AXIS, SIZES(1, 20, EDGE, 3), 4, 32, 256);
    CHECK_EDGES(CASE_TAKE_ALONG_AXIS, SIZES(3, EDGE, 1, 9), 4, 256, 1024);
    CHECK_EDGES(CASE_TAKE_ALONG_AXIS, SIZES(1, 5, EDGE, 9), 4, 16, 256);
}

Test(along_axis, matches_the_oracle_at_the_edges_of_tiles_of_lines) {
    CHECK_EDGES(CASE_ADD_ALONG_AXIS, SIZES(3, EDGE, 1, 3), 128, 1024);
    CHECK_EDGES(CASE_ADD_ALONG_AXIS, SIZES(5, 70, 3, EDGE), 256, 1024);
    CHECK_EDGES(CASE_ADD_ALONG_AXIS, SIZES(EDGE, 32, 1, 40), 256);
}

/* Each of these shapes has its index checked by another kernel on a GPU. */
Test(along_axis, names_a_bad_element_of_an_expanded_index_and_writes_nothing) {
    static const int64_t shapes[][3] = {
        {5, 7, 2}, {5, 7, 9}, {900, 1, 9}, {90, 100, 2}, {2, 5000, 2}};
    for (int i = 0; i < LENGTH_OF(shapes); i++) {
        int64_t lines = shapes[i][0], length = shapes[i][1], width = shapes[i][2];
        static int32_t ids[10000];
        memset(ids, 0, sizeof ids);
        ids[lines * length - 3] = 4, ids[lines * length - 1] = -1;
        samesum_tensor index = view_of(tensor_from(SAMESUM_I32, TUPLE(lines * length), ids), 0,
                                       TUPLE(lines, length, width), TUPLE(length, 1, 0));
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(lines, 4, width), UNWRITTEN);
        samesum_tensor *ones = tensor_filled(SAMESUM_F32, TUPLE(lines, length, width), 1);
        char message[80];
        snprintf(message, sizeof message, "add_along_axis: index.flat[%d] is 4, outside 0..3",
                 (int)((lines * length - 3) * width));
        for (int adds = 0; adds < 2; adds++) {
            EXPECT_ERROR(samesum_add_along_axis(ctx, out, &index, ones,
                                                OPTIONS(.axis = 1, .accumulate = adds)),
                         SAMESUM_BAD_INDEX, message);
        }
        EXPECT_ALL(out, UNWRITTEN);
    }
}

Test(along_axis, adds_each_element_where_its_own_index_says) {
    samesum_tensor *index = MATRIX(SAMESUM_I32, 2, 0, 1, 1, 1, 1, 0);
    samesum_tensor *values = MATRIX(SAMESUM_F32, 2, 1, 2, 4, 8, 16, 32);
    samesum_tensor *down = tensor_filled(SAMESUM_F32, TUPLE(2, 3), 100);
    ASSERT_OK(samesum_add_along_axis(ctx, down, index, values, NULL));
    EXPECT_VALUES(down, 101, 100, 132, 108, 118, 104);

    samesum_tensor *across = tensor_filled(SAMESUM_F32, TUPLE(2, 3), UNWRITTEN);
    ASSERT_OK(samesum_add_along_axis(ctx, across, index, values,
                                     OPTIONS(.axis = -1, .accumulate = 0, .alpha = 2)));
    EXPECT_VALUES(across, 2, 12, 0, 64, 48, 0);
}

Test(along_axis, pairs_an_elements_addends_in_order_along_the_axis) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 1), 0);
    samesum_tensor *values = MATRIX(SAMESUM_F32, 2, 0x1p24, 0, 1, 1, 0x1p24, 1, 0, 1);
    ASSERT_OK(samesum_add_along_axis(ctx, out, tensor_filled(SAMESUM_I64, TUPLE(2, 4), 0), values,
                                     OPTIONS(.axis = 1)));
    EXPECT_VALUES(out, 0x1p24 + 2, 0x1p24);
}

Test(along_axis, broadcasts_the_index_and_the_values_against_each_other) {
    samesum_tensor *histograms = tensor_filled(SAMESUM_I32, TUPLE(2, 2), 0);
    ASSERT_OK(samesum_add_along_axis(ctx, histograms, MATRIX(SAMESUM_I64, 2, 0, 1, 1, 0, 0, 0),
                                     VECTOR(SAMESUM_I32, 1), OPTIONS(.axis = 1)));
    EXPECT_VALUES(histograms, 1, 2, 3, 0);

    /* The index has one entry along the axis, so the values tell N. */
    ASSERT_OK(samesum_add_along_axis(ctx, histograms, MATRIX(SAMESUM_I64, 2, 1, 0),
                                     VECTOR(SAMESUM_I32, 10, 20, 40), OPTIONS(.axis = 1)));
    EXPECT_VALUES(histograms, 1, 72, 73, 0);
}

Test(along_axis, takes_bits_as_they_are_and_zero_for_a_skipped_element) {
    const uint32_t table[] = {0xFF812345, 0x80000000, 1};
    samesum_tensor *a = tensor_from(SAMESUM_F32, TUPLE(1, 3), table);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    ASSERT_OK(samesum_take_along_axis(ctx, out, MATRIX(SAMESUM_I64, 2, 2, 0, 3, 1), a,
                                      OPTIONS(.axis = 1, .bounds = SAMESUM_BOUNDS_SKIP)));
    uint32_t bits[4];
    ASSERT_OK(samesum_read(ctx, bits, out));
    cr_expect(bits[0] == table[2] && bits[1] == table[0] && bits[2] == 0 && bits[3] == table[1]);
}

Test(along_axis, names_the_lowest_bad_element_in_the_indexs_own_shape) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    samesum_tensor *ones = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 1);
    /* The first line's bad element comes later in row-major order than the second line's. */
    samesum_tensor *index = MATRIX(SAMESUM_I64, 2, 0, 2, -3, 1);
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, index, ones, OPTIONS(.a = ones)),
                 SAMESUM_BAD_INDEX, "add_along_axis: index.flat[1] is 2, outside 0..1");
    samesum_tensor transposed = view_of(index, 0, TUPLE(2, 2), TUPLE(1, 2));
    EXPECT_ERROR(samesum_take_along_axis(ctx, out, &transposed, ones,
                                         OPTIONS(.bounds = SAMESUM_BOUNDS_WRAP)),
                 SAMESUM_BAD_INDEX, "take_along_axis: index.flat[1] is -3, outside -2..1");
    samesum_tensor one_line = view_of(index, 0, TUPLE(2, 2), TUPLE(1, 0));
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, &one_line, ones, NULL), SAMESUM_BAD_INDEX,
                 "add_along_axis: index[1] is 2, outside 0..1");
    EXPECT_ALL(out, UNWRITTEN);
}

Test(along_axis, judges_the_order_of_each_line_by_itself) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 0);
    samesum_tensor *one = VECTOR(SAMESUM_F32, 1);
    const samesum_options *sorted =
        OPTIONS(.axis = 1, .sorted = true, .bounds = SAMESUM_BOUNDS_SKIP);
    ASSERT_OK(
        samesum_add_along_axis(ctx, out, MATRIX(SAMESUM_I64, 2, 1, 1, -1, 7, 0, 1), one, sorted));
    EXPECT_ERROR(
        samesum_add_along_axis(ctx, out, MATRIX(SAMESUM_I64, 2, 0, 0, 1, 0, 1, 0), one, sorted),
        SAMESUM_BAD_ORDER,
        "add_along_axis: index is said to be sorted, but decreases at position 5");
    EXPECT_ERROR(
        samesum_add_along_axis(ctx, out, MATRIX(SAMESUM_I64, 2, 0, 0, 1, 0, 7, 1), one, sorted),
        SAMESUM_BAD_ORDER,
        "add_along_axis: index is said to be sorted, but has a skipped entry between others at "
        "position 4");
    EXPECT_VALUES(out, 0, 2, 1, 1);
}

Test(along_axis, refuses_shapes_dtypes_and_options_that_do_not_fit) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    samesum_tensor *ones = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 1);
    samesum_tensor *index = tensor_filled(SAMESUM_I32, TUPLE(2, 2), 0);
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, NULL, ones, NULL), SAMESUM_BAD_ARGUMENT,
                 "add_along_axis: index is NULL");
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, IDS(0, 1), ones, NULL), SAMESUM_BAD_ARGUMENT,
                 "add_along_axis: index has shape (2), but must have the rank of out, which has "
                 "shape (2, 2)");
    EXPECT_ERROR(
        samesum_add_along_axis(ctx, out, tensor_filled(SAMESUM_I32, TUPLE(2, 3), 0), ones, NULL),
        SAMESUM_BAD_ARGUMENT,
        "add_along_axis: index has shape (2, 3), which does not broadcast to (2, 2)");
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, ones, ones, NULL), SAMESUM_BAD_DTYPE,
                 "add_along_axis: index is f32, not i32 or i64");
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, index, ones, OPTIONS(.source = IDS(0, 1))),
                 SAMESUM_BAD_ARGUMENT, "add_along_axis: the option source does not apply here");
    EXPECT_ERROR(samesum_take_along_axis(ctx, out, index, index, NULL), SAMESUM_BAD_DTYPE,
                 "take_along_axis: out is f32, not i32");
    EXPECT_ERROR(samesum_take_along_axis(ctx, out, index, VECTOR(SAMESUM_F32, 1, 2), NULL),
                 SAMESUM_BAD_ARGUMENT,
                 "take_along_axis: a has shape (2), which does not broadcast to out's (2, 2) apart "
                 "from axis 0");
    EXPECT_ERROR(samesum_take_along_axis(ctx, out, index, ones, OPTIONS(.alpha = 2)),
                 SAMESUM_BAD_ARGUMENT, "take_along_axis: the option alpha does not apply here");

    samesum_tensor two_long_lines = view_of(index, 0, TUPLE(1 << 30, 2), TUPLE(0, 1));
    EXPECT_ERROR(samesum_add_along_axis(ctx, out, &two_long_lines, VECTOR(SAMESUM_F32, 1), NULL),
                 SAMESUM_TOO_LARGE,
                 "add_along_axis: index has 2147483648 entries, and one call takes up to 2^31-1");
    EXPECT_ALL(out, UNWRITTEN);
}
