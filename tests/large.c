/* Tensors of more than 2^32 elements, and counts that f32 does not hold. */
#include "support/device.h"

enum { ROWS = 65537, WIDTH = 65536 };

DEVICE_SUITE(large);

static samesum_tensor row_of(const samesum_tensor *table, int64_t row) {
    return view_of(table, row * WIDTH, TUPLE(WIDTH), TUPLE(1));
}

/* The last row starts at element 2^32, so an offset cut to 32 bits lands in the first. */
static void expect_last_row(const samesum_tensor *table, double value) {
    samesum_tensor first = row_of(table, 0);
    samesum_tensor last = row_of(table, ROWS - 1);
    EXPECT_ALL(&first, 0);
    EXPECT_ALL(&last, value);
}

static void check_writers(const samesum_tensor *table, const samesum_tensor *last) {
    samesum_tensor *ones = tensor_filled(SAMESUM_U8, TUPLE(1, WIDTH), 1);
    samesum_sparse sparse = {ROWS, *last, *ones, {0}};
    ASSERT_OK(samesum_to_dense(ctx, table, &sparse));
    expect_last_row(table, 1);
    ASSERT_OK(samesum_index_add(ctx, table, INDEX(last), ones, NULL));
    expect_last_row(table, 2);
    ASSERT_OK(samesum_sparse_add(ctx, table, &sparse, NULL));
    expect_last_row(table, 3);
    ASSERT_OK(samesum_add_n(ctx, DENSE(table), SPARSE(&sparse), 1, OPTIONS(.accumulate = 1)));
    expect_last_row(table, 4);
    ASSERT_OK(samesum_count_sketch(ctx, table, INDEX(last), VECTOR(SAMESUM_U8, 1), ones,
                                   OPTIONS(.axis = 0, .accumulate = 1)));
    expect_last_row(table, 5);
}

static void check_readers(const samesum_tensor *table, const samesum_tensor *last) {
    samesum_tensor *row = tensor_filled(SAMESUM_U8, TUPLE(1, WIDTH), 0);
    ASSERT_OK(samesum_gather(ctx, row, INDEX(last), table, NULL));
    EXPECT_ALL(row, 5);
    ASSERT_OK(samesum_index_add(ctx, row, INDEX(IDS(0)), table, OPTIONS(.source = last)));
    EXPECT_ALL(row, 10);
    ASSERT_OK(samesum_index_add_backward(ctx, row, INDEX(last), table, NULL));
    EXPECT_ALL(row, 5);
    ASSERT_OK(samesum_count_sketch_backward(ctx, row, INDEX(last), VECTOR(SAMESUM_U8, 3), table,
                                            OPTIONS(.axis = 0)));
    EXPECT_ALL(row, 15);
    samesum_sparse merged = {1, *IDS(0), *row, *IDS(0)};
    ASSERT_OK(samesum_coalesce(ctx, &merged, INDEX(IDS(0)), table, OPTIONS(.source = last)));
    EXPECT_ALL(row, 5);

    /* Three columns, since a whole row of bytes sums to 0. */
    samesum_tensor narrow = view_of(table, 0, TUPLE(ROWS, 3), TUPLE(WIDTH, 1));
    samesum_tensor *sum = VECTOR(SAMESUM_U8, 0);
    ASSERT_OK(samesum_gather_dot(ctx, sum, INDEX(last), &narrow, VECTOR(SAMESUM_U8, 1), NULL));
    EXPECT_VALUES(sum, 15);
    samesum_tensor total = view_of(sum, 0, NO_AXES, NO_AXES);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(&total), DENSE(&narrow), NULL));
    EXPECT_VALUES(sum, 75);
    samesum_tensor *copy = tensor_from(SAMESUM_U8, TUPLE(ROWS, 3), NULL);
    samesum_tensor copys_end = view_of(copy, 3 * (ROWS - 1), TUPLE(3), TUPLE(1));
    ASSERT_OK(samesum_copy(ctx, copy, &narrow));
    EXPECT_ALL(&copys_end, 5);
    ASSERT_OK(samesum_square_sum_backward(ctx, DENSE(copy), DENSE(&narrow), DENSE(&total), NULL));
    EXPECT_ALL(&copys_end, 2 * 5 * 75 % 256);
    bool close = true;
    ASSERT_OK(samesum_allclose(ctx, &close, &narrow, VECTOR(SAMESUM_U8, 0), NULL));
    cr_expect_not(close);

    samesum_report report;
    ASSERT_OK(
        samesum_compare(ctx, &report, table, tensor_filled(SAMESUM_U8, TUPLE(WIDTH), 0), NULL));
    cr_expect_eq(report.elements, (int64_t)ROWS * WIDTH);
    cr_expect(report.mismatches == WIDTH && report.first_mismatch == INT64_C(1) << 32);
}

/* Leaves the last row as it finds it, holding 5. */
static void check_scatters(const samesum_tensor *table, const samesum_tensor *last) {
    samesum_tensor *row = tensor_filled(SAMESUM_U8, TUPLE(1, WIDTH), 0);
    samesum_tensor *lines = tensor_filled(SAMESUM_I32, TUPLE(1, WIDTH), ROWS - 1);
    ASSERT_OK(samesum_take_along_axis(ctx, row, lines, table, NULL));
    EXPECT_ALL(row, 5);
    ASSERT_OK(samesum_add_along_axis(ctx, table, lines, row, NULL));
    expect_last_row(table, 10);
    ASSERT_OK(samesum_scatter_max(ctx, row, NULL, INDEX(IDS(0)), table, OPTIONS(.source = last)));
    EXPECT_ALL(row, 10);
    ASSERT_OK(samesum_add_along_axis(ctx, table, lines, VECTOR(SAMESUM_U8, 251), NULL));
    ASSERT_OK(samesum_scatter_mean(ctx, row, INDEX(IDS(0)), table, OPTIONS(.source = last)));
    EXPECT_ALL(row, 5);
}

/* Sketches take floats, so for them it is the bytes that pass 2^32. */
static void check_sketches(const samesum_tensor *table) {
    samesum_tensor halves = view_of(table, 0, TUPLE(2, 8), TUPLE(INT64_C(1) << 31, 1));
    halves.dtype = SAMESUM_F16;
    samesum_tensor *x = tensor_of(SAMESUM_F16, TUPLE(2, 1), VALUES(3, 7));
    samesum_tensor *back = tensor_filled(SAMESUM_F16, TUPLE(2, 1), UNWRITTEN);
    const samesum_sketch sketch = {.seed = 1, .in_dim = 1, .out_dim = 8, .nnz = 4};
    ASSERT_OK(samesum_sketch_apply(ctx, &halves, &sketch, DENSE(x), NULL));
    ASSERT_OK(samesum_sketch_transpose(ctx, back, &sketch, &halves, NULL));
    EXPECT_VALUES(back, 3, 7);
}

Test(large, only_the_row_past_2_to_the_32_changes) {
    samesum_tensor table;
    bool has_room = samesum_device_of(ctx)->memory >= UINT64_C(12) << 30;
    if (!has_room || samesum_tensor_create(ctx, &table, SAMESUM_U8, 2, (int64_t[]){ROWS, WIDTH},
                                           NULL) == SAMESUM_NO_MEMORY)
        cr_skip_test("the device has no room for 4 GiB in one piece");
    check_writers(&table, IDS(ROWS - 1));
    check_readers(&table, IDS(ROWS - 1));
    check_scatters(&table, IDS(ROWS - 1));
    check_sketches(&table);
    samesum_tensor_free(ctx, &table);
}

/* The sum rounds to 2^24 + 4, as the count does. A count kept in f32 would stop at 2^24. */
Test(large, a_mean_counts_past_2_to_the_24) {
    enum { N = (1 << 24) + 3 };
    samesum_plan *plan = NULL;
    ASSERT_OK(samesum_plan_from_offsets(ctx, &plan, IDS(0, N), N));
    samesum_tensor *mean = VECTOR(SAMESUM_F32, UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, mean, PLANNED(plan), VECTOR(SAMESUM_F32, 1), NULL));
    EXPECT_VALUES(mean, 1);

    /* Over a count that was rounded up, this would be 99. */
    samesum_tensor *whole = VECTOR(SAMESUM_I32, UNWRITTEN);
    ASSERT_OK(samesum_scatter_mean(ctx, whole, PLANNED(plan), VECTOR(SAMESUM_I32, 100), NULL));
    EXPECT_VALUES(whole, 100);
    samesum_plan_free(plan);
}
