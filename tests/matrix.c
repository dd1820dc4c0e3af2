/* Sketches of sparse matrices. */
#include <math.h>
#include <stdlib.h>

#include "support/trace.h"

DEVICE_SUITE(matrix);

#define SPARSE_MATRIX(format, height, width, rows, columns, values)                                \
    (&(samesum_matrix){format, {height, width}, *(rows), *(columns), *(values)})
#define FLOATS(...) VECTOR(SAMESUM_F32, __VA_ARGS__)

Test(matrix, matches_the_oracle) {
    check_random_cases(CASE_COUNT_SKETCH_MATRIX);
    check_random_cases(CASE_SKETCH_APPLY_MATRIX);
}

Test(matrix, matches_the_oracle_when_exact_or_complex) {
    for (int operation = CASE_EXACT_COUNT_SKETCH_MATRIX;
         operation <= CASE_COMPLEX_SKETCH_APPLY_MATRIX; operation++)
        check_share_of_random_cases(operation, 2);
}

/* Sizes are the rows, the entries of each, the columns and the buckets. */
Test(matrix, matches_the_oracle_at_the_edges_of_octets_and_of_each_way_to_order_a_row) {
    CHECK_EDGES(CASE_SKETCH_APPLY_MATRIX, SIZES(3, EDGE, 5000, 1), 8, 64, 512, 4096);
    CHECK_EDGES(CASE_SKETCH_APPLY_MATRIX, SIZES(5, EDGE, 900000, 3), 8, 64, 1024);
    CHECK_EDGES(CASE_EXACT_SKETCH_APPLY_MATRIX, SIZES(5, EDGE, 900000, 3), 64);
    CHECK_EDGES(CASE_COUNT_SKETCH_MATRIX, SIZES(9, 30, EDGE, 4), 64, 7680);
    CHECK_EDGES(CASE_COUNT_SKETCH_MATRIX, SIZES(9, 30, 100, EDGE), 60);
}

Test(matrix, matches_the_oracle_with_work_for_several_threads) {
    CHECK_EDGES(CASE_SKETCH_APPLY_MATRIX, SIZES(EDGE, 300, 2000, 20), 256);
    CHECK_EDGES(CASE_COUNT_SKETCH_MATRIX, SIZES(EDGE, 5, 2000, 20), 16384);
}

/* small=0 keeps a CPU from its own method. */
Test(matrix, is_sketched_by_rows_on_a_cpu_and_by_sorting_on_any_device) {
    for (int small = 0; small < 2; small++) {
        trace_with(small ? "small=1" : "small=0");
        bool sorts = !small || has_gpu_shape();
        for (int i = 0; i < 24; i++) {
            uint64_t seed = case_seed(CASE_COUNT_SKETCH_MATRIX + i % 6, SAMESUM_F32, 0, i);
            check_case(ctx, case_create_sized(seed, (case_sizes){7, 100, 300, 5}));
        }
        cr_expect_eq(has_run("kernel", "list_addends"), sorts);
        cr_expect_eq(has_run("kernel", "sketch_rows"), !sorts);
    }
}

/* The matrix is ((1, 0, 2), (0, 3, 4)). */
Test(matrix, gives_one_result_in_every_format_and_order) {
    const samesum_matrix *forms[] = {
        SPARSE_MATRIX(SAMESUM_CSR, 2, 3, IDS(0, 2, 4), IDS(0, 2, 1, 2), FLOATS(1, 2, 3, 4)),
        SPARSE_MATRIX(SAMESUM_CSR, 2, 3, IDS(0, 2, 4), IDS(2, 0, 2, 1), FLOATS(2, 1, 4, 3)),
        SPARSE_MATRIX(SAMESUM_CSC, 2, 3, IDS(0, 1, 1, 0), IDS(0, 1, 2, 4), FLOATS(1, 3, 4, 2)),
        SPARSE_MATRIX(SAMESUM_COO, 2, 3, IDS(1, 0, 1, 0, 1), IDS(2, 0, 1, 2, 2),
                      FLOATS(5, 1, 3, 2, -1))};
    for (int i = 0; i < LENGTH_OF(forms); i++) {
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
        ASSERT_OK(samesum_count_sketch_matrix(ctx, out, INDEX(IDS(1, 0, 1)), FLOATS(1, 1, -1),
                                              forms[i], NULL));
        EXPECT_VALUES(out, 0, -1, 3, -4);

        samesum_tensor *wide = tensor_filled(SAMESUM_F32, TUPLE(7), 1);
        samesum_tensor backwards = view_of(wide, 5, TUPLE(1, 3), TUPLE(0, -2));
        ASSERT_OK(samesum_count_sketch_matrix(ctx, &backwards, INDEX(IDS(0, 0)), FLOATS(1, 2),
                                              forms[i],
                                              OPTIONS(.axis = 0, .accumulate = 1, .alpha = 10)));
        EXPECT_VALUES(wide, 1, 101, 1, 61, 1, 11, 1);
    }
}

static samesum_tensor *sum_of_row(const samesum_tensor *columns, const samesum_tensor *values,
                                  double weight, const samesum_options *options) {
    samesum_tensor *out = tensor_filled(values->dtype, TUPLE(1, 1), UNWRITTEN);
    ASSERT_OK(samesum_count_sketch_matrix(
        ctx, out, INDEX(tensor_filled(SAMESUM_I32, TUPLE(8), 0)),
        tensor_filled(values->dtype, TUPLE(8), weight),
        SPARSE_MATRIX(SAMESUM_CSR, 1, 8, IDS(0, (double)values->shape[0]), columns, values),
        options));
    return out;
}

Test(matrix, adds_duplicates_from_left_to_right_and_elements_in_pairs) {
    samesum_tensor *values = FLOATS(0x1p24, 1, 1, 1, -0x1p24);
    EXPECT_VALUES(sum_of_row(IDS(3, 3, 3, 3, 3), values, 1, NULL), 0);
    EXPECT_VALUES(sum_of_row(IDS(0, 1, 2, 3, 4), values, 1, NULL), 2);
    EXPECT_VALUES(sum_of_row(IDS(3, 3, 3, 3, 3), values, 1, OPTIONS(.exact = true)), 3);
    EXPECT_VALUES(sum_of_row(IDS(3, 3, 3), VECTOR(SAMESUM_BF16, 256, 1, 1), 1, NULL), 256);
}

/* Some drivers end a loop after 65,535 turns. */
Test(matrix, adds_any_number_of_duplicates) {
    enum { COUNT = 70001 };
    EXPECT_VALUES(sum_of_row(tensor_filled(SAMESUM_I32, TUPLE(COUNT), 5),
                             tensor_filled(SAMESUM_F32, TUPLE(COUNT), 1), 1, NULL),
                  COUNT);
}

Test(matrix, gives_a_zero_no_place_among_the_addends) {
    EXPECT_VALUES(sum_of_row(IDS(0, 1, 2, 3), FLOATS(0x1p24, 0, 1, 1), 1, NULL), 0x1p24);
    EXPECT_VALUES(sum_of_row(IDS(1, 0, 2, 3, 1), FLOATS(5, 0x1p24, 1, 1, -5), 1, NULL), 0x1p24);
    EXPECT_VALUES(sum_of_row(IDS(0, 4, 4), FLOATS(-0.0, 5, -5), INFINITY, OPTIONS(.alpha = -1)), 0);
}

Test(matrix, without_entries_writes_zeros_or_accumulates_nothing) {
    samesum_tensor *none = tensor_from(SAMESUM_I32, TUPLE(0), NULL);
    const samesum_matrix *x = SPARSE_MATRIX(SAMESUM_CSR, 2, 0, IDS(0, 0, 0), none,
                                            tensor_from(SAMESUM_F32, TUPLE(0), NULL));
    const samesum_sketch sketch = {.in_dim = 0, .out_dim = 3, .nnz = 2};
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 3), -0.0);
    ASSERT_OK(samesum_sketch_apply_matrix(ctx, out, &sketch, x, OPTIONS(.accumulate = 1)));
    EXPECT_ALL(out, -0.0);
    ASSERT_OK(samesum_sketch_apply_matrix(ctx, out, &sketch, x, NULL));
    EXPECT_ALL(out, 0);
}

Test(matrix, of_the_greatest_extent_is_sketched_as_its_stored_rows_are) {
    const int64_t ids[] = {0, INT64_C(1) << 32, INT64_MAX - 1};
    const samesum_sketch sketch = {.seed = 5, .in_dim = INT64_MAX, .out_dim = 6, .nnz = 3};
    samesum_tensor *rows = tensor_from(SAMESUM_I64, TUPLE(3), ids);
    samesum_tensor *values = tensor_of_noise(SAMESUM_F32, TUPLE(3));
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(6, 1), UNWRITTEN);
    samesum_tensor *same = tensor_filled(SAMESUM_F32, TUPLE(6), UNWRITTEN);
    ASSERT_OK(samesum_sketch_apply_matrix(
        ctx, out, &sketch, SPARSE_MATRIX(SAMESUM_CSC, INT64_MAX, 1, rows, IDS(0, 3), values),
        OPTIONS(.axis = 0)));
    samesum_sparse stored = {.num_rows = INT64_MAX, .rows = *rows, .values = *values};
    ASSERT_OK(samesum_sketch_apply(ctx, same, &sketch, SPARSE(&stored), NULL));
    double *expected = read_values(same);
    expect_values(__LINE__, out, expected, 6);
    free(expected);
}

static void expect_refusal(int line, const samesum_matrix *x, samesum_status status,
                           const char *cause) {
    char message[200];
    snprintf(message, sizeof message, "sketch_apply_matrix: %s", cause);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    const samesum_sketch sketch = {.in_dim = 9, .out_dim = 2, .nnz = 1};
    expect_error(line, samesum_sketch_apply_matrix(ctx, out, &sketch, x, NULL), status, message);
    expect_values(line, out, VALUES(UNWRITTEN), EVERY_ELEMENT);
}

#define EXPECT_REFUSAL(format, rows, columns, status, cause)                                       \
    expect_refusal(__LINE__, SPARSE_MATRIX(format, 2, 3, rows, columns, FLOATS(1, 2, 3)), status,  \
                   cause)

Test(matrix, with_bad_places_is_refused_by_position_before_any_write) {
    samesum_tensor *good = IDS(0, 1, 1);
    EXPECT_REFUSAL(SAMESUM_CSR, IDS(1, 2, 3), good, SAMESUM_BAD_ORDER,
                   "x.rows[0] is 1, but offsets run from 0 to 3");
    EXPECT_REFUSAL(SAMESUM_CSR, IDS(0, 2, 2), good, SAMESUM_BAD_ORDER,
                   "x.rows[2] is 2, but offsets run from 0 to 3");
    EXPECT_REFUSAL(SAMESUM_CSR, IDS(0, 0x1p40, 3), good, SAMESUM_BAD_ORDER,
                   "x.rows[1] is 1099511627776, outside 0..3");
    EXPECT_REFUSAL(SAMESUM_CSC, good, IDS(0, 2, 1, 3), SAMESUM_BAD_ORDER,
                   "x.columns[2] is 1 after 2, but offsets never decrease");
    EXPECT_REFUSAL(SAMESUM_CSR, IDS(0, 1, 3), IDS(0, 0x1p32, 3), SAMESUM_BAD_INDEX,
                   "x.columns[1] is 4294967296, outside 0..2");
    EXPECT_REFUSAL(SAMESUM_COO, IDS(0, 0, -1), good, SAMESUM_BAD_INDEX,
                   "x.rows[2] is -1, outside 0..1");
}

Test(matrix, with_a_bad_description_is_refused_by_name) {
    samesum_tensor *good = IDS(0, 1, 1), *values = FLOATS(1, 2, 3);
    EXPECT_REFUSAL(3, good, good, SAMESUM_BAD_ARGUMENT,
                   "x.format is 3, which is no samesum_format");
    EXPECT_REFUSAL(SAMESUM_CSC, good, good, SAMESUM_BAD_ARGUMENT,
                   "x.columns has shape (3), not (4)");
    EXPECT_REFUSAL(SAMESUM_COO, IDS(0, 1), good, SAMESUM_BAD_ARGUMENT,
                   "x.rows has shape (2), not (3)");
    EXPECT_REFUSAL(SAMESUM_COO, good, values, SAMESUM_BAD_DTYPE,
                   "x.columns is f32, not i32 or i64");
    expect_refusal(__LINE__, NULL, SAMESUM_BAD_ARGUMENT, "x is NULL");
    expect_refusal(__LINE__, SPARSE_MATRIX(SAMESUM_COO, 2, -3, good, good, values),
                   SAMESUM_BAD_ARGUMENT, "x.shape[1] is -3, below 0");
    expect_refusal(__LINE__, SPARSE_MATRIX(SAMESUM_CSR, INT64_MAX, 3, good, good, values),
                   SAMESUM_TOO_LARGE,
                   "x.shape[0] is 9223372036854775807, which takes over 2^31-1 offsets");
    expect_refusal(__LINE__,
                   SPARSE_MATRIX(SAMESUM_COO, 2, 3, good, good, MATRIX(SAMESUM_F32, 1, 1, 2, 3)),
                   SAMESUM_BAD_ARGUMENT, "x.values has shape (1, 3), not (N)");
    expect_refusal(__LINE__, SPARSE_MATRIX(SAMESUM_COO, 4, 3, good, good, values),
                   SAMESUM_BAD_ARGUMENT, "out has shape (2, 2), not (4, 2)");
    expect_refusal(__LINE__, SPARSE_MATRIX(SAMESUM_COO, 2, 10, good, good, values),
                   SAMESUM_BAD_ARGUMENT, "10 columns from offset 0 do not lie within in_dim 9");
    expect_refusal(__LINE__, SPARSE_MATRIX(SAMESUM_COO, 2, 3, good, good, good), SAMESUM_BAD_DTYPE,
                   "the data is i64, not a float type");
}

Test(matrix, has_all_of_h_checked_and_its_own_places_whatever_the_bounds) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(1, 2), UNWRITTEN), *s = FLOATS(1, 1);
    const samesum_matrix *first = SPARSE_MATRIX(SAMESUM_COO, 1, 2, IDS(0), IDS(0), FLOATS(1));
    EXPECT_ERROR(samesum_count_sketch_matrix(ctx, out, INDEX(IDS(0, 2)), s, first, NULL),
                 SAMESUM_BAD_INDEX, "count_sketch_matrix: h[1] is 2, outside 0..1");
    const samesum_matrix *beyond = SPARSE_MATRIX(SAMESUM_COO, 1, 2, IDS(0), IDS(2), FLOATS(1));
    EXPECT_ERROR(samesum_count_sketch_matrix(ctx, out, INDEX(IDS(0, 1)), s, beyond,
                                             OPTIONS(.bounds = SAMESUM_BOUNDS_SKIP)),
                 SAMESUM_BAD_INDEX, "count_sketch_matrix: x.columns[0] is 2, outside 0..1");
    EXPECT_ALL(out, UNWRITTEN);
}
