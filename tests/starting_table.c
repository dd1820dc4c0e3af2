/* The option `a` of means, maxima and minima; and a few entries into a large table. */
#include <math.h>
#include <stdlib.h>

#include "support/against_oracle.h"

DEVICE_SUITE(starting_table);

Test(starting_table, matches_the_oracle) {
    check_random_cases(CASE_SCATTER_MAX_FROM_TABLE);
    check_random_cases(CASE_SCATTER_MEAN_FROM_TABLE);
}

Test(starting_table, is_an_entry_an_addend_or_a_fill_of_a_mean) {
    static const samesum_dtype dtypes[] = {SAMESUM_F32, SAMESUM_F16, SAMESUM_U8, SAMESUM_I64};
    static const double means[][3] = {{160, 7, 4}, {240, 7, 8}, {180, 7, 2}};
    for (int i = 0; i < 3 * LENGTH_OF(dtypes); i++) {
        samesum_dtype dtype = dtypes[i / 3];
        samesum_tensor *out = tensor_filled(dtype, TUPLE(3), UNWRITTEN);
        ASSERT_OK(samesum_scatter_mean(ctx, out, INDEX(IDS(0, 2, 0)), VECTOR(dtype, 200, 2, 160),
                                       OPTIONS(.a = VECTOR(dtype, 120, 7, 6), .a_is = i % 3)));
        expect_values(__LINE__, out, means[i % 3], 3);
    }
}

Test(starting_table, with_no_values_is_divided_by_the_counts) {
    samesum_tensor *table = VECTOR(SAMESUM_F32, 0x6p-149, -0.0, -0.0, 9);
    ASSERT_OK(samesum_scatter_mean(ctx, table, INDEX(IDS(0, 2, 0, 2)), NULL,
                                   OPTIONS(.a = table, .a_is = SAMESUM_A_IS_ADDEND)));
    EXPECT_VALUES(table, 0x3p-149, -0.0, -0.0, 9);
    EXPECT_ERROR(samesum_scatter_mean(ctx, table, INDEX(IDS(0)), NULL, NULL), SAMESUM_BAD_ARGUMENT,
                 "scatter_mean: values is NULL");
}

Test(starting_table, wins_a_tie_and_has_no_position) {
    samesum_tensor *a = VECTOR(SAMESUM_F32, 5, -0.0, NAN, 1, 8), *index = IDS(0, 1, 2, 3);
    samesum_tensor *values = VECTOR(SAMESUM_F32, 5, 0, 9, NAN);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(5), UNWRITTEN), *at = IDS(9, 9, 9, 9, 9);
    ASSERT_OK(samesum_scatter_max(ctx, out, at, INDEX(index), values, OPTIONS(.a = a)));
    EXPECT_VALUES(out, 5, 0, NAN, NAN, 8);
    EXPECT_VALUES(at, -1, 1, -1, 3, -1);
    ASSERT_OK(samesum_scatter_min(ctx, a, at, INDEX(index), values,
                                  OPTIONS(.a = a, .a_is = SAMESUM_A_IS_FILL)));
    EXPECT_VALUES(a, 5, 0, 9, NAN, 8);
    EXPECT_VALUES(at, 0, 1, 2, 3, -1);
}

Test(starting_table, is_not_copied_past_a_bad_index_or_option) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    samesum_tensor *a = VECTOR(SAMESUM_F32, 1, 2), *one = VECTOR(SAMESUM_F32, 1);
    EXPECT_ERROR(samesum_scatter_mean(ctx, out, INDEX(IDS(2)), one, OPTIONS(.a = a)),
                 SAMESUM_BAD_INDEX, "scatter_mean: index[0] is 2, outside 0..1");
    EXPECT_ERROR(samesum_scatter_max(ctx, out, NULL, INDEX(IDS(2)), one, OPTIONS(.a = a)),
                 SAMESUM_BAD_INDEX, "scatter_max: index[0] is 2, outside 0..1");
    EXPECT_ERROR(samesum_scatter_max(ctx, out, NULL, INDEX(IDS(0)), one, OPTIONS(.a_is = 2)),
                 SAMESUM_BAD_ARGUMENT, "scatter_max: a_is is set, but a is not");
    EXPECT_ERROR(samesum_scatter_mean(ctx, out, INDEX(IDS(0)), IDS(1), OPTIONS(.a = a)),
                 SAMESUM_BAD_DTYPE, "scatter_mean: out is f32, but i64 data needs i64");
    EXPECT_ALL(out, UNWRITTEN);
}

typedef enum { SUM, MEAN, MAXIMUM } reduction;

/* The table is (rows, width), in column-major order. */
typedef struct {
    int64_t n, rows, width;
    bool by_element;
} sizes;

static double *drawn(int64_t count, uint64_t seed, int64_t range) {
    double *numbers = must_allocate(count, sizeof *numbers);
    for (int64_t i = 0; i < count; i++)
        numbers[i] = (double)(hash_pair(seed, (uint64_t)i) % (uint64_t)range);
    return numbers;
}

static void reduce_naively(reduction how, sizes s, double *table, const double *ids,
                           const double *values) {
    double *counts = must_allocate(s.rows * s.width, sizeof *counts);
    for (int64_t i = 0; i < s.n * s.width; i++) {
        int64_t at = i % s.width * s.rows + (int64_t)ids[s.by_element ? i : i / s.width];
        table[at] = how == MAXIMUM ? fmax(table[at], values[i]) : table[at] + values[i];
        counts[at]++;
    }
    for (int64_t at = 0; how == MEAN && at < s.rows * s.width; at++)
        table[at] /= counts[at] + 1;
    free(counts);
}

static void check_in_place(reduction how, samesum_dtype dtype, sizes s) {
    double *table = drawn(s.rows * s.width, 1, 99), *values = drawn(s.n * s.width, 2, 99);
    double *ids = drawn(s.n * s.width, 3, s.rows);
    samesum_tensor *stored = tensor_of(dtype, TUPLE(s.width, s.rows), table);
    samesum_tensor out = view_of(stored, 0, TUPLE(s.rows, s.width), TUPLE(1, s.rows));
    samesum_tensor *data = tensor_of(dtype, TUPLE(s.n, s.width), values);
    samesum_tensor *index =
        tensor_of(SAMESUM_I32, s.by_element ? TUPLE(s.n, s.width) : TUPLE(s.n), ids);
    if (how == SUM)
        ASSERT_OK(samesum_add_along_axis(ctx, &out, index, data, NULL));
    else if (how == MEAN)
        ASSERT_OK(samesum_scatter_mean(ctx, &out, INDEX(index), data, OPTIONS(.a = &out)));
    else
        ASSERT_OK(samesum_scatter_max(ctx, &out, NULL, INDEX(index), data, OPTIONS(.a = &out)));
    if (s.rows > 100 * s.n)
        cr_expect_lt(samesum_scratch_size(ctx), (size_t)(s.rows * s.width));
    reduce_naively(how, s, table, ids, values);
    for (int64_t i = 0; i < s.rows * s.width; i++)
        table[i] = dtype == SAMESUM_F32 ? (float)table[i] : floor(table[i]);
    expect_values(__LINE__, stored, table, s.rows * s.width);
    free(table), free(values), free(ids);
}

Test(starting_table, is_updated_in_place_in_any_layout_with_scratch_for_the_entries) {
    static const sizes all[] = {{3, 40000, 8, false}, {3, 40000, 8, true}, {4500, 1, 2, false},
                                {700, 90, 20, false}, {300, 50, 3, true},  {900, 5000, 20, false}};
    for (int i = 0; i < LENGTH_OF(all); i++) {
        for (reduction how = all[i].by_element ? SUM : MEAN; how <= MAXIMUM; how++) {
            check_in_place(how, SAMESUM_F32, all[i]);
            check_in_place(how, SAMESUM_I32, all[i]);
        }
    }
}
