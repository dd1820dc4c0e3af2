/* pool and update. */
#include <math.h>

#include "cases/random.h"
#include "support/against_oracle.h"
#include "support/trace.h"

DEVICE_SUITE(tables);

#define OPTIMISER(...) (&(samesum_optimiser){.size = sizeof(samesum_optimiser), __VA_ARGS__})

Test(tables, matches_the_oracle) {
    check_random_cases(CASE_UPDATE);
    check_random_cases(CASE_POOL);
}

Test(tables, matches_the_oracle_at_the_edges_of_runs_and_teams) {
    CHECK_EDGES(CASE_UPDATE, SIZES(1, EDGE, 4, 1), 8, 64, 4096);
    CHECK_EDGES(CASE_UPDATE, SIZES(1, 70, EDGE, 2), 4, 128, 256, 1024);
    CHECK_EDGES(CASE_UPDATE, SIZES(1, 3, EDGE, 2), 3072);
    CHECK_EDGES(CASE_POOL, SIZES(1, EDGE, 8, 40), 8, 256, 4096);
}

Test(tables, pooling_lists_what_the_update_needs) {
    samesum_tensor *table = VECTOR(SAMESUM_F32, 1, 2, 10, 20, 40);
    samesum_bags bags = {IDS(1, 1, 0, 2, 0), IDS(0, 3, 3, 4, 5), (int64_t[]){0, 2, 5}, 2, false};
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), UNWRITTEN);
    samesum_tensor *index = IDS(9, 9, 9, 9, 9), *source = IDS(9, 9, 9, 9, 9);
    ASSERT_OK(samesum_pool(ctx, out, index, source, table, &bags, NULL));
    EXPECT_VALUES(out, 5, 40, 0, 10);
    ASSERT_OK(samesum_update(ctx, table, INDEX(index), DENSE(VECTOR(SAMESUM_F32, 1, 2, 4, 8)),
                             OPTIMISER(.lr = 0.5), OPTIONS(.source = source)));
    EXPECT_VALUES(table, 0.5, 1, 6, 20, 39);

    bags.ids = IDS(1, 2, 0, 2, 0);
    EXPECT_ERROR(samesum_pool(ctx, out, NULL, NULL, table, &bags, NULL), SAMESUM_BAD_INDEX,
                 "pool: ids[1] is 2, outside 0..1");
    bags.starts = (int64_t[]){0, 2, 6};
    EXPECT_ERROR(samesum_pool(ctx, out, NULL, NULL, table, &bags, NULL), SAMESUM_BAD_ARGUMENT,
                 "pool: the tables run from row 0 to 6, but table has shape (5)");
    EXPECT_VALUES(out, 5, 40, 0, 10);
}

Test(tables, a_bad_index_leaves_the_table_and_state_even_where_outputs_are_filled) {
    if (!back_end_is("cpu"))
        ASSERT_OK(samesum_on_error(ctx, SAMESUM_FILL_OUTPUTS));
    samesum_tensor *table = VECTOR(SAMESUM_F32, 1, 2), *squares = VECTOR(SAMESUM_F32, 3, 4);
    EXPECT_ERROR(samesum_update(ctx, table, INDEX(IDS(0, 2)), DENSE(VECTOR(SAMESUM_F32, 1, 1)),
                                OPTIMISER(.rule = SAMESUM_ADAGRAD, .state = {squares}, .lr = 1),
                                NULL),
                 SAMESUM_BAD_INDEX, "update: index[1] is 2, outside 0..1");
    EXPECT_VALUES(table, 1, 2);
    EXPECT_VALUES(squares, 3, 4);
}

/* With betas of 1/2 and no gradient, Adam takes m / sqrt(v) from a table of zeros. */
static void expect_correct_quotients_and_roots(double eps) {
    enum { COUNT = 1 << 16 };
    static float moments[2][COUNT];
    static double expected[COUNT];
    random_stream stream = {1};
    for (int i = 0; i < COUNT; i++) {
        for (int which = 0; which < 2; which++) {
            uint32_t bits = (uint32_t)random_bits(&stream) >> (one_in(&stream, 8) ? 1 + i % 31 : 0);
            moments[which][i] = (float)number_from_bits(SAMESUM_F32, bits).real;
        }
        float m = moments[0][i] / 2 + 0, v = moments[1][i] / 2 + 0;
        expected[i] = 0 - m / (sqrtf(v) + (float)eps);
    }
    samesum_tensor *table = tensor_filled(SAMESUM_F32, TUPLE(COUNT / 4, 4), 0);
    samesum_optimiser *adam = OPTIMISER(.rule = SAMESUM_ADAM, .lr = 1, .eps = eps, .step = 9999);
    for (int which = 0; which < 2; which++) {
        adam->state[which] = tensor_from(SAMESUM_F32, TUPLE(COUNT / 4, 4), moments[which]);
        adam->betas[which] = 0.5;
    }
    ASSERT_OK(samesum_update(
        ctx, table, NULL, DENSE(tensor_filled(SAMESUM_F32, TUPLE(COUNT / 4, 4), 0)), adam, NULL));
    expect_values(__LINE__, table, expected, COUNT);
}

Test(tables, quotients_and_roots_are_correctly_rounded_with_or_without_the_devices_own) {
    for (int lacks = 0; lacks < 2; lacks++) {
        trace_with(lacks ? "lacks=4" : "");
        expect_correct_quotients_and_roots(0);
        expect_correct_quotients_and_roots(0x3p-148);
        expect_correct_quotients_and_roots(1e37);
    }
}
