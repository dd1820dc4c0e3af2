/* Exact sums: against the oracle, on values worked out with fractions, and by their properties. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cases/draw.h"
#include "support/against_oracle.h"

DEVICE_SUITE(exact);

#define WRITTEN OPTIONS(.exact = true, .accumulate = 0)

Test(exact, matches_the_oracle) {
    /* The operations differ in how they find their addends, and share the kernels that add them. */
    for (int operation = CASE_EXACT_INDEX_ADD; operation <= CASE_EXACT_SKETCH_TRANSPOSE;
         operation++)
        check_share_of_random_cases(operation, operation == CASE_EXACT_INDEX_ADD ? 1 : 8);
}

Test(exact, matches_the_oracle_at_the_edges_of_runs) {
    CHECK_EDGES(CASE_EXACT_INDEX_ADD, SIZES(1, EDGE, 1, 1), 64, 4096);
    CHECK_EDGES(CASE_EXACT_INDEX_ADD, SIZES(1, EDGE, 16, 1), 64, 4096);
    CHECK_EDGES(CASE_EXACT_INDEX_ADD_SORTED, SIZES(1, EDGE, 1, 1), 64, 4096);
}

/* Sums the vector in each of the ways that take different kernels: as scalars, as sorted ones, and
 * in every column of wide rows. */
static void expect_sum(int line, const samesum_tensor *x, double old, double expected) {
    enum { WIDE = 32 };
    int64_t n = x->shape[0];
    samesum_tensor zeros = view_of(IDS(0), 0, TUPLE(n), TUPLE(0));
    samesum_tensor column = view_of(x, 0, TUPLE(n, 1), TUPLE(1, 1));
    for (int way = 0; way < 3; way++) {
        int64_t width = way == 2 ? WIDE : 1;
        samesum_tensor *rows = tensor_from(x->dtype, TUPLE(n, width), NULL);
        samesum_tensor *out = tensor_filled(x->dtype, TUPLE(1, width), old);
        ASSERT_OK(samesum_copy(ctx, rows, &column));
        ASSERT_OK(samesum_index_add(
            ctx, out, INDEX(&zeros), rows,
            OPTIONS(.exact = true, .sorted = way == 1, .accumulate = old != UNWRITTEN)));
        expect_values(line, out, &expected, EVERY_ELEMENT);
    }
}

#define EXPECT_SUM(expected, dtype, ...)                                                           \
    expect_sum(__LINE__, VECTOR(dtype, __VA_ARGS__), UNWRITTEN, expected)

Test(exact, rounds_once_and_lets_the_least_addend_break_a_tie) {
    EXPECT_SUM(3, SAMESUM_F32, 0x1p24, 1, 1, 1, -0x1p24);
    EXPECT_SUM(0x1p24, SAMESUM_F32, 0x1p24, 1);
    EXPECT_SUM(0x1p24 + 2, SAMESUM_F32, 0x1p24, 1, 0x1p-149);
    EXPECT_SUM(0x1p24 + 2, SAMESUM_F32, 0x1p24 + 2, 1, -0x1p-149);
    EXPECT_SUM(0x1.4484cp-100, SAMESUM_F32, 1e30, 1, 1e-30, -1e30, -1);
    EXPECT_SUM(0x1p53 + 2, SAMESUM_F64, 0x1p53, 1, 0x1p-1074);
    EXPECT_SUM(0x1p-1074, SAMESUM_F64, 1e300, 1e100, 1, 1e-100, 0x1p-1074, -1e300, -1e100, -1,
               -1e-100);
}

/* The distance decides whether the planes' window, or three terms, still hold the sum. */
Test(exact, lets_an_addend_at_any_distance_break_a_tie) {
    for (int below = 1; below < 80; below += 6) {
        double tiny = ldexp(1, -below);
        EXPECT_SUM(0x1p24 + 2, SAMESUM_F32, 0x1p24, 1, tiny);
        EXPECT_SUM(-0x1p24 - 2, SAMESUM_F32, -0x1p24 - 2, -1, tiny);
    }
}

Test(exact, rounds_a_half_type_to_f32_first) {
    EXPECT_SUM(256, SAMESUM_BF16, 256, 1, 0x1p-100);
    EXPECT_SUM(258, SAMESUM_BF16, 256, 1, 0x1p-15);
}

Test(exact, overflows_only_if_the_sum_does) {
    EXPECT_SUM(FLT_MAX, SAMESUM_F32, FLT_MAX, FLT_MAX, -FLT_MAX);
    EXPECT_SUM(INFINITY, SAMESUM_F32, FLT_MAX, 0x1p103);
    EXPECT_SUM(FLT_MAX, SAMESUM_F32, FLT_MAX, 0x1p103, -0x1p-149);
    EXPECT_SUM(-DBL_MAX, SAMESUM_F64, -DBL_MAX, -DBL_MAX, DBL_MAX);
    EXPECT_SUM(INFINITY, SAMESUM_F64, DBL_MAX, 0x1p970);
    EXPECT_SUM(DBL_MAX, SAMESUM_F64, DBL_MAX, 0x1p970, -0x1p-1074);
}

Test(exact, lets_an_infinity_win_unless_it_meets_the_other_or_a_nan) {
    EXPECT_SUM(NAN, SAMESUM_F32, INFINITY, 1, -INFINITY);
    EXPECT_SUM(NAN, SAMESUM_F32, INFINITY, NAN);
    EXPECT_SUM(-INFINITY, SAMESUM_F32, FLT_MAX, FLT_MAX, -INFINITY);
}

Test(exact, takes_a_sum_of_zero_for_no_addends) {
    EXPECT_SUM(0, SAMESUM_F32, -0.0, -0.0);
    expect_sum(__LINE__, VECTOR(SAMESUM_F32, 1, -1), -0.0, -0.0);

    samesum_sparse merged = sparse_output(SAMESUM_F32, 9, TUPLE(1));
    ASSERT_OK(samesum_coalesce(ctx, &merged, INDEX(IDS(4, 4)), VECTOR(SAMESUM_F32, 1, -1),
                               OPTIONS(.exact = true, .alpha = -INFINITY)));
    EXPECT_VALUES(&merged.rows, 4);
    EXPECT_VALUES(&merged.values, 0);
}

Test(exact, gives_the_bits_of_long_sums_of_fractions) {
    static const struct {
        int64_t count;
        double sum;
    } known[] = {
        {7, -0x1.330b52p+9}, {100, -0x1.f091p+10}, {1000, 0x1.3c7646p+4}, {100003, 0x1.9fb322p+14}};
    for (int i = 0; i < LENGTH_OF(known); i++) {
        double *x = must_allocate(known[i].count, sizeof *x);
        for (int64_t k = 0; k < known[i].count; k++)
            x[k] = (double)(k * 7919 % 10007 - 5003) / (double)(k % 13 + 3);
        expect_sum(__LINE__, tensor_of(SAMESUM_F32, TUPLE(known[i].count), x), UNWRITTEN,
                   known[i].sum);
        free(x);
    }
}

/* With so many entries, the planes are narrow, to leave room for more carries. */
Test(exact, has_room_for_the_carries_of_millions_of_addends) {
    enum { COUNT = 9000000 };
    float *x = must_allocate(COUNT, sizeof *x);
    for (int64_t i = 0; i < COUNT; i++)
        x[i] = i % 9 == 8 ? 0 : 0x1.fffffep0f;
    x[8] = 0x1p100f, x[17] = -0x1p100f, x[26] = 0x1p-149f; /* which the sample misses */
    samesum_tensor zeros = view_of(IDS(0), 0, TUPLE(COUNT), TUPLE(0));
    samesum_tensor *out = VECTOR(SAMESUM_F32, UNWRITTEN);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(&zeros), tensor_from(SAMESUM_F32, TUPLE(COUNT), x),
                                WRITTEN));
    EXPECT_VALUES(out, 8000000 * 0x1.fffffep0);
    free(x);
}

enum { ENTRIES = 3000, PADDED = 2 * ENTRIES, ROWS = 7, MOST_WIDTH = 16 };

typedef struct {
    double ids[PADDED];
    double values[PADDED * MOST_WIDTH];
} entry_list;

static samesum_tensor *sum_entries(const entry_list *entries, samesum_dtype dtype, tuple shape) {
    samesum_tensor *out =
        tensor_filled(accumulator_type(dtype), TUPLE(ROWS, shape.at[1]), UNWRITTEN);
    ASSERT_OK(samesum_index_add(ctx, out,
                                INDEX(tensor_of(SAMESUM_I32, TUPLE(shape.at[0]), entries->ids)),
                                tensor_of(dtype, shape, entries->values), WRITTEN));
    return out;
}

static void expect_no_trace_of_order(samesum_dtype dtype, int64_t width, int64_t binades) {
    static entry_list drawn, moved;
    random_stream stream = {(uint64_t)(width * binades)};
    exponent_band band = {format_of(dtype)->bias - binades / 2, binades};
    for (int64_t i = 0; i < PADDED; i++) {
        drawn.ids[i] = (double)random_below(&stream, ROWS);
        for (int64_t j = i * width; j < (i + 1) * width; j++) {
            double x = number_from_bits(dtype, draw_in_band(&stream, dtype, band)).real;
            drawn.values[j] = i < ENTRIES ? x : copysign(0, x);
        }
    }
    double *expected = read_values(sum_entries(&drawn, dtype, TUPLE(ENTRIES, width)));
    for (int64_t count = ENTRIES; count <= PADDED; count += ENTRIES) {
        for (int64_t i = 0; i < count; i++) {
            int64_t from = i * 2477 % count; /* a prime, so this permutes */
            moved.ids[i] = drawn.ids[from];
            memcpy(&moved.values[i * width], &drawn.values[from * width],
                   (size_t)width * sizeof(double));
        }
        expect_values(__LINE__, sum_entries(&moved, dtype, TUPLE(count, width)), expected,
                      ROWS * width);
    }
    free(expected);
}

Test(exact, permuting_the_entries_and_padding_them_with_zeros_changes_no_bit) {
    for (samesum_dtype dtype = SAMESUM_BF16; dtype <= SAMESUM_F64; dtype++) {
        for (int64_t binades = 8; binades <= 200; binades *= 5) {
            expect_no_trace_of_order(dtype, 1, binades);
            expect_no_trace_of_order(dtype, MOST_WIDTH, binades);
        }
    }
}

Test(exact, a_bad_index_changes_nothing) {
    enum { COUNT = 5000 };
    static double ids[COUNT];
    ids[COUNT - 2] = 3;
    for (int64_t width = 1; width <= MOST_WIDTH; width *= MOST_WIDTH) {
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3, width), UNWRITTEN);
        EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(tensor_of(SAMESUM_I64, TUPLE(COUNT), ids)),
                                       tensor_of_noise(SAMESUM_F32, TUPLE(COUNT, width)), WRITTEN),
                     SAMESUM_BAD_INDEX, "index_add: index[4998] is 3, outside 0..2");
        EXPECT_ALL(out, UNWRITTEN);
    }
}

static bool takes_exact(case_operation operation) {
    for (int other = CASE_EXACT_INDEX_ADD; other < CASE_OPERATIONS; other++)
        if (case_without_exact(other) == operation)
            return true;
    return operation == CASE_UPDATE || operation == CASE_POOL;
}

static bool takes_options(case_operation operation) {
    return operation != CASE_COPY && operation != CASE_PLAN_COUNTS && operation != CASE_TO_DENSE &&
           operation != CASE_ALLCLOSE && operation != CASE_COMPARE;
}

Test(exact, is_refused_by_every_other_operation) {
    for (int operation = 0; operation < CASE_EXACT_INDEX_ADD; operation++) {
        if (takes_exact(operation) || !takes_options(operation))
            continue;
        test_case *c =
            case_create_sized(case_seed(operation, SAMESUM_F32, 0, 0), (case_sizes){1, 8, 4, 8});
        c->options.exact = true;
        case_stage stage;
        ASSERT_OK(stage_open(&stage, ctx, c));
        ASSERT_OK(stage_plan(&stage, c));
        cr_expect_eq(stage_call(&stage, c), SAMESUM_BAD_ARGUMENT, "%s",
                     case_operation_name(operation));
        cr_expect(strstr(samesum_message(), "the option exact does not apply here"), "%s",
                  samesum_message());
        expect_no_difference(c, stage_judge_unchanged(&stage, c));
        stage_close(&stage);
        case_free(c);
    }
}
