/* scatter_max, scatter_min and scatter_mean. */
#include <math.h>

#include "support/against_oracle.h"

DEVICE_SUITE(scatter);

Test(scatter, matches_the_oracle) {
    check_random_cases(CASE_SCATTER_MAX);
    check_random_cases(CASE_SCATTER_MIN);
    check_random_cases(CASE_SCATTER_MEAN);
}

Test(scatter, matches_the_oracle_at_the_edges_of_runs_and_rows) {
    CHECK_EDGES(CASE_SCATTER_MAX, SIZES(1, EDGE, 1, 1), 64, 4096, 262144);
    CHECK_EDGES(CASE_SCATTER_MIN, SIZES(1, EDGE, 8, 1), 64, 4096);
    CHECK_EDGES(CASE_SCATTER_MAX, SIZES(1, 70, EDGE, 3), 4, 32, 256);
    CHECK_EDGES(CASE_SCATTER_MEAN, SIZES(1, EDGE, 1, 1), 64, 4096, 262144);
    CHECK_EDGES(CASE_SCATTER_MEAN, SIZES(1, EDGE, 8, 1), 64, 4096);
    CHECK_EDGES(CASE_SCATTER_MEAN, SIZES(1, 70, EDGE, 3), 4, 32, 256);
}

Test(scatter, an_extreme_is_at_the_lowest_entry_that_holds_it_skipped_ones_counted) {
    samesum_tensor *index = IDS(7, 2, 0, 2, 2, 2, 0);
    samesum_tensor *values = VECTOR(SAMESUM_F32, 9, 1, -4, 5, 1, 5, -4);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    samesum_tensor *at = tensor_filled(SAMESUM_I64, TUPLE(3), UNWRITTEN);
    const samesum_options *skip = OPTIONS(.bounds = SAMESUM_BOUNDS_SKIP);
    ASSERT_OK(samesum_scatter_max(ctx, out, at, INDEX(index), values, skip));
    EXPECT_VALUES(out, -4, 0, 5);
    EXPECT_VALUES(at, 2, -1, 3);
    ASSERT_OK(samesum_scatter_min(ctx, out, at, INDEX(index), values, skip));
    EXPECT_VALUES(out, -4, 0, 1);
    EXPECT_VALUES(at, 2, -1, 1);
}

Test(scatter, a_position_counts_entries_and_not_the_rows_of_a_source) {
    samesum_tensor *out = VECTOR(SAMESUM_F32, UNWRITTEN), *at = IDS(UNWRITTEN);
    ASSERT_OK(samesum_scatter_max(ctx, out, at, INDEX(IDS(0, 0, 0)),
                                  VECTOR(SAMESUM_F32, 9, 2, 3, 5),
                                  OPTIONS(.source = IDS(1, 3, 2))));
    EXPECT_VALUES(out, 5);
    EXPECT_VALUES(at, 1);
}

Test(scatter, minus_zero_is_below_zero) {
    samesum_tensor *index = IDS(0, 0, 1, 1);
    samesum_tensor *values = VECTOR(SAMESUM_F16, -0.0, 0, 0, -0.0);
    samesum_tensor *out = VECTOR(SAMESUM_F16, UNWRITTEN, UNWRITTEN), *at = IDS(9, 9);
    ASSERT_OK(samesum_scatter_max(ctx, out, at, INDEX(index), values, NULL));
    EXPECT_VALUES(out, 0, 0);
    EXPECT_VALUES(at, 1, 2);
    ASSERT_OK(samesum_scatter_min(ctx, out, at, INDEX(index), values, NULL));
    EXPECT_VALUES(out, -0.0, -0.0);
    EXPECT_VALUES(at, 0, 3);
}

Test(scatter, the_first_nan_wins_and_keeps_its_bits) {
    const uint32_t drawn[] = {0x7F800000, 0xFF800000, 0xFF812345,
                              0x7FFFFFFF, 0xFFFFFFFF, 0x7F800001};
    samesum_tensor *values = tensor_from(SAMESUM_F32, TUPLE(6), drawn);
    samesum_tensor *out = VECTOR(SAMESUM_F32, UNWRITTEN, UNWRITTEN), *at = IDS(9, 9);
    for (int is_max = 0; is_max < 2; is_max++) {
        ASSERT_OK((is_max ? samesum_scatter_max : samesum_scatter_min)(
            ctx, out, at, INDEX(IDS(0, 0, 0, 0, 1, 1)), values, NULL));
        uint32_t bits[2];
        ASSERT_OK(samesum_read(ctx, bits, out));
        cr_expect(bits[0] == drawn[2] && bits[1] == drawn[4]);
        EXPECT_VALUES(at, 2, 4);
    }
}

/* An implementation may start from these, and must not take them for "no entries". */
Test(scatter, the_ends_of_a_dtypes_range_are_entries_like_any_other) {
    static const struct {
        samesum_dtype dtype;
        double least, most;
    } ranges[] = {{SAMESUM_F32, -INFINITY, INFINITY},
                  {SAMESUM_F64, -INFINITY, INFINITY},
                  {SAMESUM_U8, 0, 255},
                  {SAMESUM_I32, INT32_MIN, INT32_MAX},
                  {SAMESUM_I64, -0x1p63, 0x1p62}};
    for (int i = 0; i < LENGTH_OF(ranges); i++) {
        samesum_tensor *values = VECTOR(ranges[i].dtype, ranges[i].least, ranges[i].most);
        samesum_tensor *out = tensor_filled(ranges[i].dtype, TUPLE(3), UNWRITTEN);
        samesum_tensor *at = IDS(9, 9, 9);
        for (int is_max = 0; is_max < 2; is_max++) {
            ASSERT_OK((is_max ? samesum_scatter_max
                              : samesum_scatter_min)(ctx, out, at, INDEX(IDS(0, 2)), values, NULL));
            EXPECT_VALUES(out, ranges[i].least, 0, ranges[i].most);
            EXPECT_VALUES(at, 0, -1, 1);
        }
    }
}

Test(scatter, an_index_is_for_each_element_only_with_the_rank_of_both_out_and_values) {
    samesum_tensor *index = MATRIX(SAMESUM_I64, 2, 0, 1, 0, 0);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    ASSERT_OK(
        samesum_scatter_mean(ctx, out, INDEX(index), MATRIX(SAMESUM_F32, 2, 1, 2, 4, 8), NULL));
    EXPECT_VALUES(out, 2.5, 8, 0, 2);
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(index), VECTOR(SAMESUM_F32, 1, 2), NULL));
    EXPECT_VALUES(out, 1, 0, 2, 0);
}

Test(scatter, a_mean_leaves_out_what_the_index_or_the_source_skips) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(
        ctx, out, INDEX(IDS(0, 0, -1, 0, 2)), VECTOR(SAMESUM_F32, 1, 2),
        OPTIONS(.source = IDS(0, 5, 0, 1, -1), .bounds = SAMESUM_BOUNDS_SKIP)));
    EXPECT_VALUES(out, 1.5, 0, 0);
}

Test(scatter, a_mean_divides_in_the_accumulator_and_rounds_to_nearest_even) {
    /* The sum is beyond f16. */
    samesum_tensor *half = VECTOR(SAMESUM_F16, UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, half, INDEX(IDS(0, 0)), VECTOR(SAMESUM_F16, 60000), NULL));
    EXPECT_VALUES(half, 60000);

    /* 5 times a rounded third is one place higher. The others are ties between subnormals. */
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(IDS(0, 0, 0, 1, 1, 2, 2)),
                                   VECTOR(SAMESUM_F32, 1, 2, 2, 0x3p-149, 0, -0x1p-149, 0), NULL));
    EXPECT_VALUES(out, 0x1.aaaaaap0, 0x2p-149, -0.0);
}

Test(scatter, an_integer_mean_never_wraps_and_rounds_down) {
    samesum_tensor *out = tensor_filled(SAMESUM_I8, TUPLE(3), UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(IDS(0, 0, 1, 1, 2, 2)),
                                   VECTOR(SAMESUM_I8, 1, 2, -1, -2, 100, 101), NULL));
    EXPECT_VALUES(out, 1, -2, 100);

    static const struct {
        samesum_dtype dtype;
        double value;
    } ends[] = {{SAMESUM_U8, 255},        {SAMESUM_I8, -128},     {SAMESUM_I32, INT32_MAX},
                {SAMESUM_I32, INT32_MIN}, {SAMESUM_I64, -0x1p63}, {SAMESUM_I64, 0x1.fp62}};
    samesum_tensor *index = tensor_filled(SAMESUM_I32, TUPLE(4099), 1);
    for (int i = 0; i < LENGTH_OF(ends); i++) {
        out = tensor_filled(ends[i].dtype, TUPLE(3), UNWRITTEN);
        ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(index), VECTOR(ends[i].dtype, ends[i].value),
                                       NULL));
        EXPECT_VALUES(out, 0, ends[i].value, 0);
    }
}

Test(scatter, a_float_output_gets_the_true_mean_of_integers) {
    samesum_tensor *index = IDS(0, 0, 0, 1, 1, 2, 2, 4, 4);
    /* The second mean is a tie in f32, and the third lies just above one. */
    samesum_tensor *values = IDS(-1, -2, -2, 0x1p25, 2, 0x1p25, 3, -0x1p63, -0x1p63);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(5), UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(index), values, NULL));
    EXPECT_VALUES(out, -0x1.aaaaaap0, 0x1p24, 0x1p24 + 2, 0, -0x1p63);
    out = tensor_filled(SAMESUM_F64, TUPLE(5), UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(index), values, NULL));
    EXPECT_VALUES(out, -5.0 / 3, 0x1p24 + 1, 0x1p24 + 1.5, 0, -0x1p63);
    out = VECTOR(SAMESUM_F16, UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(IDS(0, 0)), VECTOR(SAMESUM_U8, 200, 255), NULL));
    EXPECT_VALUES(out, 227.5);
}

Test(scatter, an_index_of_one_row_is_refused_where_it_could_be_read_in_two_ways) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    samesum_tensor *index = MATRIX(SAMESUM_I64, 1, 1, 0);
    EXPECT_ERROR(
        samesum_scatter_mean(ctx, out, INDEX(index), MATRIX(SAMESUM_F32, 2, 1, 2, 3, 4), NULL),
        SAMESUM_BAD_ARGUMENT,
        "scatter_mean: index has shape (1, 2), which may be one for each row or for each column: "
        "pass a vector for the rows, or broadcast it to (2, 2)");
    ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(index), MATRIX(SAMESUM_F32, 2, 1, 2, 3, 4),
                                   OPTIONS(.axis = 1)));
    EXPECT_VALUES(out, 2, 1, 4, 3);
}

Test(scatter, refuses_bad_input_by_name_and_writes_neither_output) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    samesum_tensor *at = tensor_filled(SAMESUM_I64, TUPLE(2, 2), UNWRITTEN);
    samesum_tensor *ones = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 1);
    const samesum_index *good = INDEX(IDS(1, 0));
    EXPECT_ERROR(samesum_scatter_max(ctx, out, at, INDEX(IDS(0, 2)), ones, NULL), SAMESUM_BAD_INDEX,
                 "scatter_max: index[1] is 2, outside 0..1");
    EXPECT_ERROR(
        samesum_scatter_min(ctx, out, at, INDEX(MATRIX(SAMESUM_I32, 2, 0, 1, -1, 0)), ones, NULL),
        SAMESUM_BAD_INDEX, "scatter_min: index.flat[2] is -1, outside 0..1");
    EXPECT_ERROR(samesum_scatter_mean(ctx, out, good, ones, OPTIONS(.source = IDS(0, 2))),
                 SAMESUM_BAD_INDEX, "scatter_mean: source[1] is 2, outside 0..1");
    EXPECT_ERROR(samesum_scatter_max(ctx, out, at, good, ones, OPTIONS(.sorted = true)),
                 SAMESUM_BAD_ORDER,
                 "scatter_max: index is said to be sorted, but decreases at position 1");
    EXPECT_ERROR(samesum_scatter_max(ctx, out, IDS(0, 0), good, ones, NULL), SAMESUM_BAD_ARGUMENT,
                 "scatter_max: positions has shape (2), not (2, 2)");
    EXPECT_ERROR(
        samesum_scatter_max(ctx, out, tensor_filled(SAMESUM_I32, TUPLE(2, 2), 0), good, ones, NULL),
        SAMESUM_BAD_DTYPE, "scatter_max: positions is i32, not i64");
    EXPECT_ERROR(samesum_scatter_min(ctx, out, at, good, VECTOR(SAMESUM_F16, 1), NULL),
                 SAMESUM_BAD_DTYPE, "scatter_min: out is f32, not f16");
    EXPECT_ERROR(samesum_scatter_min(ctx, at, at, good, IDS(1), NULL), SAMESUM_OVERLAP,
                 "scatter_min: positions overlaps out");
    EXPECT_ERROR(samesum_scatter_max(ctx, out, at, good, ones, OPTIONS(.accumulate = 1)),
                 SAMESUM_BAD_ARGUMENT, "scatter_max: the option accumulate does not apply here");
    EXPECT_ERROR(
        samesum_scatter_mean(ctx, out, good, ones, OPTIONS(.weights = VECTOR(SAMESUM_F32, 1, 1))),
        SAMESUM_BAD_ARGUMENT, "scatter_mean: the option weights does not apply here");
    EXPECT_ALL(out, UNWRITTEN);
    EXPECT_ALL(at, UNWRITTEN);
}
