/* Sketches from a seed. */
#include <stdlib.h>

#include "support/against_oracle.h"

DEVICE_SUITE(sketch);

Test(sketch, matches_the_oracle) {
    check_random_cases(CASE_SKETCH_APPLY);
    check_random_cases(CASE_SKETCH_TRANSPOSE);
    check_random_cases(CASE_SKETCH_HASHES);
}

Test(sketch, matches_the_oracle_at_the_edges_of_tiles) {
    CHECK_EDGES(CASE_SKETCH_APPLY, SIZES(1, EDGE, 4, 1), 64, 2048, 4096);
    CHECK_EDGES(CASE_SKETCH_APPLY, SIZES(EDGE, 500, 1, 9), 4);
    CHECK_EDGES(CASE_SKETCH_TRANSPOSE, SIZES(1, 30, EDGE, 9), 4, 16, 256);
    CHECK_EDGES(CASE_SKETCH_HASHES, SIZES(1, 100, 1, EDGE), INT64_C(1) << 31, INT64_C(1) << 32,
                INT64_C(1) << 50);
}

/* Worked out from the formula in sketch.h with Python's integers. Users store sketches, so these
 * may never change. */
Test(sketch, hashes_are_the_documented_ones) {
    const samesum_sketch sketch = {
        .seed = 42, .in_dim = INT64_C(1) << 41, .out_dim = 1000003, .nnz = 4};
    samesum_tensor *h = tensor_from(SAMESUM_I64, TUPLE(4, 3), NULL);
    samesum_tensor *s = tensor_from(SAMESUM_F32, TUPLE(4, 3), NULL);
    ASSERT_OK(samesum_sketch_hashes(ctx, h, s, &sketch, OPTIONS(.offset = INT64_C(1) << 40)));
    EXPECT_VALUES(h, 149810, 94930, 67905, 484661, 392997, 342550, 590820, 505406, 528192, 988783,
                  873872, 992537);
    EXPECT_VALUES(s, 0.5, -0.5, 0.5, -0.5, 0.5, -0.5, -0.5, 0.5, -0.5, 0.5, -0.5, -0.5);
}

Test(sketch, refuses_a_bad_sketch_or_a_chunk_beyond_it) {
    samesum_sketch sketch = {.seed = 1, .in_dim = 10, .out_dim = 4, .nnz = 2};
    samesum_tensor *x = tensor_filled(SAMESUM_F32, TUPLE(3), 1);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(4), UNWRITTEN);
    EXPECT_ERROR(samesum_sketch_apply(ctx, out, &sketch, DENSE(x), OPTIONS(.offset = 8)),
                 SAMESUM_BAD_ARGUMENT,
                 "sketch_apply: 3 columns from offset 8 do not lie within in_dim 10");
    EXPECT_ERROR(samesum_sketch_apply(ctx, out, &sketch, DENSE(x), OPTIONS(.offset = -1)),
                 SAMESUM_BAD_ARGUMENT,
                 "sketch_apply: 3 columns from offset -1 do not lie within in_dim 10");
    EXPECT_ERROR(
        samesum_sketch_transpose(ctx, x, &sketch, out, OPTIONS(.offset = INT64_MAX)),
        SAMESUM_BAD_ARGUMENT,
        "sketch_transpose: 3 columns from offset 9223372036854775807 do not lie within in_dim 10");
    EXPECT_ERROR(samesum_sketch_apply(ctx, IDS(0, 0, 0, 0), &sketch, DENSE(IDS(1, 2, 3)), NULL),
                 SAMESUM_BAD_DTYPE, "sketch_apply: the data is i64, not a float type");
    sketch.nnz = 5;
    EXPECT_ERROR(samesum_sketch_apply(ctx, out, &sketch, DENSE(x), NULL), SAMESUM_BAD_ARGUMENT,
                 "sketch_apply: nnz is 5, but must be from 1 to out_dim, which is 4");
    sketch = (samesum_sketch){.in_dim = 10, .out_dim = INT64_MAX, .nnz = 1};
    EXPECT_ERROR(samesum_sketch_apply(ctx, out, &sketch, DENSE(x), NULL), SAMESUM_BAD_ARGUMENT,
                 "sketch_apply: out has shape (4), not (9223372036854775807)");
    EXPECT_ALL(out, UNWRITTEN);
    EXPECT_ALL(x, 1);
}

/* The last axis of many rows has a kernel of its own on a GPU, and sized cases have an nnz of 1. */
Test(sketch, transposes_many_rows_as_it_does_each_alone) {
    enum { ROWS = 5, COLUMNS = 2100 };
    static const int64_t shapes[][2] = {{2, 9}, {3, 300}, {4, 300}, {8, 20000}, {13, 40}, {64, 64}};
    for (int i = 0; i < LENGTH_OF(shapes); i++) {
        samesum_sketch sketch = {
            .seed = 7, .in_dim = COLUMNS, .out_dim = shapes[i][1], .nnz = shapes[i][0]};
        samesum_tensor *y = tensor_of_noise(SAMESUM_F32, TUPLE(ROWS, sketch.out_dim));
        samesum_tensor *all = tensor_filled(SAMESUM_F32, TUPLE(ROWS, COLUMNS), UNWRITTEN);
        samesum_tensor *each = tensor_filled(SAMESUM_F32, TUPLE(ROWS, COLUMNS), UNWRITTEN);
        ASSERT_OK(samesum_sketch_transpose(ctx, all, &sketch, y, OPTIONS(.alpha = 3)));
        for (int64_t row = 0; row < ROWS; row++) {
            samesum_tensor to = view_of(each, row * COLUMNS, TUPLE(COLUMNS), TUPLE(1));
            samesum_tensor from = view_of(y, row * sketch.out_dim, TUPLE(sketch.out_dim), TUPLE(1));
            ASSERT_OK(samesum_sketch_transpose(ctx, &to, &sketch, &from, OPTIONS(.alpha = 3)));
        }
        double *expected = read_values(each);
        expect_values(__LINE__, all, expected, (int64_t)ROWS * COLUMNS);
        free(expected);
    }
}

/* A GPU takes these in bands of rows, with the hashes by position, and with its runs by column. */
Test(sketch, applies_to_many_rows_as_it_does_to_columns) {
    static const int64_t shapes[][3] = {{560, 33000, 40}, {70, 270000, 600}};
    for (int i = 0; i < LENGTH_OF(shapes); i++) {
        int64_t rows = shapes[i][0], columns = shapes[i][1], buckets = shapes[i][2];
        samesum_sketch sketch = {.seed = 7, .in_dim = columns, .out_dim = buckets, .nnz = 4};
        samesum_tensor *x = tensor_of_noise(SAMESUM_F32, TUPLE(rows, columns));
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(rows, buckets), UNWRITTEN);
        ASSERT_OK(samesum_sketch_apply(ctx, out, &sketch, DENSE(x), NULL));

        samesum_tensor *tall = tensor_from(SAMESUM_F32, TUPLE(columns, rows), NULL);
        samesum_tensor *again = tensor_filled(SAMESUM_F32, TUPLE(rows, buckets), UNWRITTEN);
        samesum_tensor from = view_of(x, 0, TUPLE(columns, rows), TUPLE(1, columns));
        samesum_tensor to = view_of(again, 0, TUPLE(buckets, rows), TUPLE(1, buckets));
        ASSERT_OK(samesum_copy(ctx, tall, &from));
        ASSERT_OK(samesum_sketch_apply(ctx, &to, &sketch, DENSE(tall), OPTIONS(.axis = 0)));
        double *expected = read_values(again);
        expect_values(__LINE__, out, expected, rows * buckets);
        free(expected);
    }
}
