/* Accumulators. Their results are held against one exact index_add, which the oracle judges. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "support/against_oracle.h"

DEVICE_SUITE(accumulator);

#define MOST SAMESUM_ACCUMULATOR_ENTRIES

static samesum_accumulator empty(samesum_dtype dtype, tuple shape) {
    samesum_accumulator total = {.dtype = dtype, .rank = shape.rank};
    memcpy(total.shape, shape.at, sizeof total.shape);
    int64_t words;
    ASSERT_OK(samesum_accumulator_words(&words, &total));
    total.limbs = *tensor_filled(SAMESUM_I64, TUPLE(words), 0);
    return total;
}

static samesum_status add(const samesum_accumulator *total, const samesum_tensor *ids,
                          const samesum_tensor *values) {
    return samesum_accumulator_add(ctx, total, INDEX(ids), values, NULL);
}

static samesum_tensor *result_of(const samesum_accumulator *total) {
    tuple shape = {.rank = total->rank};
    memcpy(shape.at, total->shape, sizeof shape.at);
    samesum_tensor *out = tensor_filled(total->dtype, shape, UNWRITTEN);
    ASSERT_OK(samesum_accumulator_result(ctx, out, total, NULL));
    return out;
}

static int64_t *read_words(const samesum_accumulator *total) {
    int64_t *words = must_allocate(total->limbs.shape[0], sizeof *words);
    ASSERT_OK(samesum_read(ctx, words, &total->limbs));
    return words;
}

static void set_count(const samesum_accumulator *total, int64_t count) {
    samesum_tensor last = view_of(&total->limbs, total->limbs.shape[0] - 1, TUPLE(1), TUPLE(1));
    ASSERT_OK(samesum_write(ctx, &last, &count));
}

/* It frees `before`. */
static void expect_words(const samesum_accumulator *total, int64_t *before) {
    int64_t *after = read_words(total);
    cr_expect_arr_eq(after, before, (size_t)total->limbs.shape[0] * sizeof *after);
    free(before);
    free(after);
}

static void expect_same(const samesum_tensor *found, const samesum_tensor *expected, int64_t n) {
    double *values = read_values(expected);
    expect_values(__LINE__, found, values, n);
    free(values);
}

/* Column 0 fits three terms. The others span the dtype's range, and their second half of the rows
 * cancels the first but for one in 64. */
static samesum_tensor *hard_values(samesum_dtype dtype, int64_t n, int64_t width) {
    int reach = dtype == SAMESUM_F64 ? 1020 : dtype == SAMESUM_F16 ? 14 : 126;
    double *drawn = must_allocate(n * width, sizeof *drawn);
    for (int64_t i = 0; i < n * width; i++) {
        int64_t twin = i - n / 2 * width;
        uint64_t bits = hash_pair((uint64_t)n, (uint64_t)i);
        int exponent = i % width ? (int)(bits % (uint64_t)(2 * reach + 20)) - reach - 20 : 0;
        drawn[i] = twin >= 0 && i % width && (bits >> 20 & 63 || fabs(drawn[twin]) > 1)
                       ? -drawn[twin]
                       : ldexp((double)(int64_t)bits * 0x1p-63, exponent);
    }
    samesum_tensor *values = tensor_of(dtype, TUPLE(n, width), drawn);
    free(drawn);
    return values;
}

/* Row 0 gets most entries, and the last row none. Twins share their row. */
static samesum_tensor *skewed_ids(int64_t n, int64_t rows) {
    int32_t *ids = must_allocate(n, sizeof *ids);
    for (int64_t i = 0; i < n; i++) {
        uint64_t bits = hash_pair(1, (uint64_t)(i % (n / 2)));
        ids[i] = bits & 3 ? 0 : (int32_t)((bits >> 2) % (uint64_t)(rows - 1));
    }
    samesum_tensor *tensor = tensor_from(SAMESUM_I32, TUPLE(n), ids);
    free(ids);
    return tensor;
}

static void check_splits(samesum_dtype dtype, int64_t n, int64_t rows, int64_t width) {
    samesum_tensor *ids = skewed_ids(n, rows), *values = hard_values(dtype, n, width);
    samesum_tensor *expected = tensor_filled(dtype, TUPLE(rows, width), 0);
    ASSERT_OK(samesum_index_add(ctx, expected, INDEX(ids), values, OPTIONS(.exact = true)));
    samesum_accumulator whole = empty(dtype, TUPLE(rows, width));
    ASSERT_OK(add(&whole, ids, values));
    expect_same(result_of(&whole), expected, rows * width);

    samesum_accumulator parts[] = {empty(dtype, TUPLE(rows, width)),
                                   empty(dtype, TUPLE(rows, width))};
    for (int64_t k = 0; k < 3; k++) { /* every third entry, from the end */
        int64_t last = n - 1 - k, count = last / 3 + 1;
        samesum_tensor some_ids = view_of(ids, last, TUPLE(count), TUPLE(-3));
        samesum_tensor some =
            view_of(values, last * width, TUPLE(count, width), TUPLE(-3 * width, 1));
        ASSERT_OK(add(&parts[k % 2], &some_ids, &some));
    }
    ASSERT_OK(samesum_accumulator_merge(ctx, &parts[0], &parts[1]));
    expect_words(&parts[0], read_words(&whole));
}

Test(accumulator, any_split_gives_the_same_words_and_the_bits_of_one_exact_sum) {
    /* OpenCL builds each dtype's kernels as it runs, and f16's differ from bf16's in one load. */
    samesum_dtype first = back_end_is("opencl") ? SAMESUM_BF16 : SAMESUM_F16;
    for (samesum_dtype dtype = first; dtype <= SAMESUM_F64; dtype++) {
        if (dtype == SAMESUM_F64 && samesum_device_of(ctx)->lacks & SAMESUM_LACKS_F64)
            continue;
        if (!run_has_dtype(dtype))
            continue;
        check_splits(dtype, 9000, 40, 3);  /* planes; on a GPU, for the whole alone */
        check_splits(dtype, 4400, 200, 9); /* three levels */
        check_splits(dtype, 200, 9, 259);  /* more than a span */
        check_splits(dtype, 300, 500, 1);
    }
}

Test(accumulator, the_words_are_laid_out_as_documented) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(3));
    ASSERT_OK(add(&total, IDS(0, 0, 1, 1, 2, 2),
                  VECTOR(SAMESUM_F32, -1, 0x1p-149, 0x1p10, -INFINITY, NAN, INFINITY)));
    EXPECT_VALUES(&total.limbs, 1, 0, 0, 0, -0x1p21, 0, 0, 0, 0, 0, 0, /* row 0 */
                  0, 0, 0, 0, -0x1p31, 1, 0, 0, 0, 0, 0x1p32,          /* row 1 */
                  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x1p32 + 1,            /* row 2 */
                  6);
    cr_expect_eq(empty(SAMESUM_F64, TUPLE(2, 3)).limbs.shape[0], 6 * 68 + 1);
    cr_expect_eq(empty(SAMESUM_BF16, TUPLE(2, 3)).limbs.shape[0], 6 * 11 + 1);
}

/* As the integer sum of 2^20 copies. */
static void multiply_words(const samesum_accumulator *total) {
    int64_t *words = read_words(total);
    for (int64_t i = 0; i < total->limbs.shape[0]; i++)
        words[i] *= 1 << 20;
    ASSERT_OK(samesum_write(ctx, &total->limbs, words));
    free(words);
}

Test(accumulator, the_integer_sum_of_a_million_is_one_that_every_call_takes) {
    const double big = 0x1.fffffep127, odd = 0x1.fffffep9;
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(6)), merged = empty(SAMESUM_F32, TUPLE(6));
    samesum_tensor *ids = IDS(0, 1, 2, 3, 4, 5);
    samesum_tensor *values = VECTOR(SAMESUM_F32, odd, -odd, big, INFINITY, -INFINITY, NAN);
    ASSERT_OK(add(&total, ids, values));
    multiply_words(&total);
    EXPECT_VALUES(result_of(&total), odd * 0x1p20, -odd * 0x1p20, INFINITY, INFINITY, -INFINITY,
                  NAN);

    ASSERT_OK(samesum_accumulator_merge(ctx, &merged, &total));
    multiply_words(&merged);
    EXPECT_VALUES(result_of(&merged), odd * 0x1p40, -odd * 0x1p40, INFINITY, INFINITY, -INFINITY,
                  NAN);

    ASSERT_OK(add(&total, IDS(0, 0, 1, 3),
                  VECTOR(SAMESUM_F32, -odd * 0x1p20, 0x1p-149, odd * 0x1p20, -INFINITY)));
    ASSERT_OK(add(&total, tensor_filled(SAMESUM_I32, TUPLE((1 << 20) - 1), 2),
                  VECTOR(SAMESUM_F32, -big)));
    EXPECT_VALUES(result_of(&total), 0x1p-149, 0, big, NAN, -INFINITY, NAN);

    samesum_accumulator carried = empty(SAMESUM_F32, TUPLE(6));
    ASSERT_OK(samesum_accumulator_merge(ctx, &carried, &total));
    ASSERT_OK(samesum_accumulator_merge(ctx, &total, NULL));
    expect_words(&total, read_words(&carried));
}

Test(accumulator, takes_a_plan_a_source_weights_and_bounds) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(3, 2));
    samesum_tensor *values = MATRIX(SAMESUM_BF16, 2, 1, 2, 16, 32);
    samesum_plan *plan = NULL;
    ASSERT_OK(samesum_plan_create(ctx, &plan, IDS(2, 0, 2), 1, total.shape, SAMESUM_BOUNDS_ERROR));
    ASSERT_OK(samesum_accumulator_add(
        ctx, &total, PLANNED(plan), values,
        OPTIONS(.source = IDS(1, 0, 0), .weights = MATRIX(SAMESUM_F32, 3, 1, 2, 3, 4, 5, 6))));
    EXPECT_VALUES(result_of(&total), 3, 8, 0, 0, 21, 76);
    samesum_plan_free(plan);
    ASSERT_OK(samesum_accumulator_add(ctx, &total, INDEX(IDS(7, 1)), values,
                                      OPTIONS(.bounds = SAMESUM_BOUNDS_SKIP)));
    ASSERT_OK(samesum_accumulator_add(ctx, &total, INDEX(IDS(-3, 1)), values,
                                      OPTIONS(.bounds = SAMESUM_BOUNDS_WRAP, .sorted = true)));
    ASSERT_OK(add(&total, MATRIX(SAMESUM_I32, 2, 2, 1), VECTOR(SAMESUM_F32, 0.5)));
    EXPECT_VALUES(result_of(&total), 4, 10, 32, 64, 21, 76.5);
}

Test(accumulator, a_result_is_stored_as_a_sum_is_in_any_layout) {
    samesum_accumulator total = empty(SAMESUM_BF16, TUPLE(2, 2));
    ASSERT_OK(add(&total, IDS(0, 0, 1), MATRIX(SAMESUM_BF16, 3, 256, 1, 1, -1, 3, 5)));
    EXPECT_VALUES(result_of(&total), 256, 0, 3, 5);
    samesum_tensor *out = VECTOR(SAMESUM_F32, 1, 1, -0.0, 1);
    samesum_tensor transposed = view_of(out, 0, TUPLE(2, 2), TUPLE(1, 2));
    ASSERT_OK(
        samesum_accumulator_result(ctx, &transposed, &total, OPTIONS(.alpha = 2, .accumulate = 1)));
    EXPECT_VALUES(out, 515, 7, -0.0, 11);
}

Test(accumulator, no_entries_and_no_elements_are_no_error) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(2)),
                        flat = empty(SAMESUM_F32, TUPLE(2, 0));
    ASSERT_OK(add(&total, tensor_filled(SAMESUM_I64, TUPLE(0), 0), VECTOR(SAMESUM_F32, 1)));
    EXPECT_ALL(&total.limbs, 0);
    EXPECT_ALL(result_of(&total), 0);
    ASSERT_OK(add(&flat, IDS(1, 0), VECTOR(SAMESUM_F32, 1)));
    ASSERT_OK(samesum_accumulator_merge(ctx, &flat, NULL));
    result_of(&flat);
    EXPECT_VALUES(&flat.limbs, 2);
}

Test(accumulator, a_refused_add_changes_no_word) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(3));
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2),
                   *many = tensor_filled(SAMESUM_I32, TUPLE(9000), 1);
    samesum_tensor last = view_of(many, 8999, TUPLE(1), TUPLE(1));
    ASSERT_OK(samesum_write(ctx, &last, &(int32_t){3}));
    ASSERT_OK(add(&total, IDS(0, 2), values));
    int64_t *before = read_words(&total);
    EXPECT_ERROR(add(&total, IDS(0, 3), values), SAMESUM_BAD_INDEX,
                 "accumulator_add: index[1] is 3, outside 0..2");
    EXPECT_ERROR(add(&total, many, VECTOR(SAMESUM_F32, 1)), SAMESUM_BAD_INDEX,
                 "accumulator_add: index[8999] is 3, outside 0..2");
    EXPECT_ERROR(samesum_accumulator_add(ctx, &total, INDEX(IDS(0, 1)), values,
                                         OPTIONS(.source = IDS(0, 2))),
                 SAMESUM_BAD_INDEX, "accumulator_add: source[1] is 2, outside 0..1");
    EXPECT_ERROR(
        samesum_accumulator_add(ctx, &total, INDEX(IDS(1, 0)), values, OPTIONS(.sorted = true)),
        SAMESUM_BAD_ORDER,
        "accumulator_add: index is said to be sorted, but decreases at position 1");
    expect_words(&total, before);
}

Test(accumulator, entries_past_the_limit_are_refused_and_change_no_word) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(1)), other = empty(SAMESUM_F32, TUPLE(1));
    samesum_tensor *one = VECTOR(SAMESUM_F32, 1);
    ASSERT_OK(add(&other, IDS(0, 0, 0), one));
    set_count(&total, MOST - 2);
    int64_t *before = read_words(&total);
    EXPECT_ERROR(add(&total, IDS(0, 0, 0), one), SAMESUM_BAD_CAPACITY,
                 "accumulator_add: the accumulator has 4398046511102 entries and would get 3 more, "
                 "but holds 4398046511104");
    EXPECT_ERROR(samesum_accumulator_merge(ctx, &total, &other), SAMESUM_BAD_CAPACITY,
                 "accumulator_merge: the accumulator has 4398046511102 entries and would get 3 "
                 "more, but holds 4398046511104");
    set_count(&other, -5);
    EXPECT_ERROR(samesum_accumulator_merge(ctx, &total, &other), SAMESUM_BAD_CAPACITY,
                 "accumulator_merge: the limbs are damaged: they count -5 entries");
    expect_words(&total, before);
    ASSERT_OK(add(&total, IDS(0, 0), one));
    EXPECT_VALUES(result_of(&total), 2);
}

Test(accumulator, a_bad_description_is_refused) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(2)), bad = total;
    samesum_tensor *ids = IDS(0), *one = VECTOR(SAMESUM_F32, 1);
    int64_t words;
    EXPECT_ERROR(add(NULL, ids, one), SAMESUM_BAD_ARGUMENT, "accumulator_add: total is NULL");
    EXPECT_ERROR(samesum_accumulator_words(NULL, &total), SAMESUM_BAD_ARGUMENT,
                 "accumulator_words: words is NULL");
    bad.dtype = SAMESUM_I32;
    EXPECT_ERROR(
        samesum_accumulator_words(&words, &bad), SAMESUM_BAD_DTYPE,
        "accumulator_words: total is i32, not a float type: sums of integers are exact already");
    bad = total, bad.rank = 0;
    EXPECT_ERROR(add(&bad, ids, one), SAMESUM_BAD_ARGUMENT,
                 "accumulator_add: total has shape (), with no axis to index");
    bad = total, bad.shape[0] = INT64_C(1) << 57;
    EXPECT_ERROR(
        add(&bad, ids, one), SAMESUM_TOO_LARGE,
        "accumulator_add: total has shape (144115188075855872), whose limbs pass 2^63 bytes");
    bad = total, bad.shape[0] = 3;
    EXPECT_ERROR(add(&bad, ids, one), SAMESUM_BAD_ARGUMENT,
                 "accumulator_add: total.limbs has shape (23), not (34)");
    bad = total, bad.limbs.dtype = SAMESUM_F64;
    EXPECT_ERROR(add(&bad, ids, one), SAMESUM_BAD_DTYPE,
                 "accumulator_add: total.limbs is f64, not i64");
    bad.limbs = view_of(&total.limbs, 22, TUPLE(23), TUPLE(-1));
    EXPECT_ERROR(add(&bad, ids, one), SAMESUM_BAD_ARGUMENT,
                 "accumulator_add: total.limbs has a stride of -1, not 1");
}

Test(accumulator, operands_that_do_not_fit_it_or_overlap_it_are_refused) {
    samesum_accumulator total = empty(SAMESUM_F32, TUPLE(2, 3));
    samesum_accumulator turned = empty(SAMESUM_F32, TUPLE(3, 2)),
                        halves = empty(SAMESUM_F16, TUPLE(2, 3));
    samesum_tensor *one = VECTOR(SAMESUM_F32, 1),
                   inside = view_of(&total.limbs, 66, TUPLE(1), TUPLE(1));
    EXPECT_ERROR(samesum_accumulator_merge(ctx, &total, &turned), SAMESUM_BAD_ARGUMENT,
                 "accumulator_merge: other has shape (3, 2), not (2, 3)");
    EXPECT_ERROR(samesum_accumulator_merge(ctx, &total, &halves), SAMESUM_BAD_DTYPE,
                 "accumulator_merge: other is f16, not f32");
    EXPECT_ERROR(add(&halves, IDS(0), one), SAMESUM_BAD_DTYPE,
                 "accumulator_add: the accumulator is f16, but f32 data needs f32");
    EXPECT_ERROR(samesum_accumulator_add(ctx, &total, INDEX(IDS(0)), one, OPTIONS(.alpha = 2)),
                 SAMESUM_BAD_ARGUMENT, "accumulator_add: the option alpha does not apply here");
    EXPECT_ERROR(samesum_accumulator_result(ctx, one, &total, NULL), SAMESUM_BAD_ARGUMENT,
                 "accumulator_result: out has shape (1), not (2, 3)");
    EXPECT_ERROR(samesum_accumulator_merge(ctx, &total, &total), SAMESUM_OVERLAP,
                 "accumulator_merge: other.limbs overlaps total.limbs");
    EXPECT_ERROR(add(&total, &inside, one), SAMESUM_OVERLAP,
                 "accumulator_add: index overlaps total.limbs");
    inside = view_of(&total.limbs, 0, TUPLE(2, 3), TUPLE(3, 1));
    inside.dtype = SAMESUM_F32;
    EXPECT_ERROR(samesum_accumulator_result(ctx, &inside, &total, NULL), SAMESUM_OVERLAP,
                 "accumulator_result: total.limbs overlaps out");
    EXPECT_ALL(&total.limbs, 0);
}
