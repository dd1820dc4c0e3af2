/* An index that is said to be sorted, and plans from offsets. */
#include <stdlib.h>
#include <string.h>

#include "support/trace.h"

DEVICE_SUITE(sorted);

#define SORTED(...) OPTIONS(.sorted = true, __VA_ARGS__)

/* `n` entries in `rows` rows, of which `before` and `after` are skipped. */
typedef struct {
    int64_t n, rows, width, before, after;
} layout;

typedef struct {
    samesum_tensor *index, *offsets, *values, *weights;
} problem;

static int ascending(const void *x, const void *y) {
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

/* Rows of all lengths: cubes crowd the offsets at the start, and leave long rows at the end. */
static problem draw(layout at, samesum_dtype dtype, samesum_dtype index_dtype) {
    random_stream stream = {(uint64_t)(at.n + at.width)};
    int64_t kept = at.n - at.before - at.after;
    double *offsets = must_allocate(at.rows + 1, sizeof *offsets);
    double *index = must_allocate(at.n, sizeof *index);
    for (int64_t r = 0; r <= at.rows; r++) {
        double u = r == 0 ? 0 : r == at.rows ? 1 : (double)random_below(&stream, 1 << 20) * 0x1p-20;
        offsets[r] = (double)(at.before + (int64_t)(u * u * u * (double)kept));
    }
    qsort(offsets, (size_t)at.rows + 1, sizeof *offsets, ascending);
    for (int64_t i = 0, r = -1; i < at.n; i++) {
        while (r < at.rows && offsets[r + 1] <= (double)i)
            r++;
        bool is_skipped = r < 0 || r == at.rows;
        index[i] = (double)(!is_skipped ? r : i % 3 ? -1 - i % 2 : at.rows);
    }
    problem p = {tensor_of(index_dtype, TUPLE(at.n), index),
                 tensor_of(index_dtype, TUPLE(at.rows + 1), offsets),
                 tensor_of_noise(dtype, TUPLE(at.n, at.width)),
                 tensor_of_noise(dtype, TUPLE(at.n))};
    free(offsets);
    free(index);
    return p;
}

static double *sum_of(layout at, const problem *p, const samesum_index *index,
                      const samesum_options *options) {
    samesum_tensor *out = tensor_filled(p->values->dtype, TUPLE(at.rows, at.width), UNWRITTEN);
    ASSERT_OK(samesum_index_add(ctx, out, index, p->values, options));
    return read_values(out);
}

static void expect_the_bits_of_a_sort(layout at, samesum_dtype dtype, int turn) {
    problem p = draw(at, dtype, turn % 2 ? SAMESUM_I32 : SAMESUM_I64);
    samesum_options options =
        *OPTIONS(.accumulate = turn % 3 == 0, .weights = turn % 4 == 3 ? p.weights : NULL,
                 .bounds = at.before + at.after ? SAMESUM_BOUNDS_SKIP : SAMESUM_BOUNDS_ERROR);
    double *expected = sum_of(at, &p, INDEX(p.index), &options);
    samesum_plan *plans[2];
    forget_trace();
    ASSERT_OK(samesum_plan_create_sorted(ctx, &plans[0], p.index, 1, &at.rows, options.bounds));
    ASSERT_OK(samesum_plan_from_offsets_with(ctx, &plans[1], p.offsets, at.n, SAMESUM_BOUNDS_SKIP));
    options.sorted = true;
    for (int form = 0; form < 3; form++) {
        double *got = sum_of(at, &p, form < 2 ? PLANNED(plans[form]) : INDEX(p.index), &options);
        cr_expect(memcmp(got, expected, (size_t)(at.rows * at.width) * sizeof *got) == 0,
                  "form %d differs, for %d entries of width %d", form, (int)at.n, (int)at.width);
        free(got);
    }
    cr_expect_not(has_run("kernel", "move_keys"));
    samesum_plan_free(plans[0]);
    samesum_plan_free(plans[1]);
    free(expected);
}

Test(sorted, gives_the_bits_of_a_sort_without_one) {
    static const layout layouts[] = {
        {0, 3, 2, 0, 0},       {1, 1, 1, 0, 0},         {70, 5, 1, 40, 30},
        {33, 90, 3, 1, 0},     {2048, 9, 1, 0, 0},      {2049, 3000, 4, 0, 1},
        {9000, 2, 1, 130, 70}, {9000, 40, 3, 2050, 64}, {5000, 60, 8, 63, 0},
        {5000, 7, 16, 0, 0},   {4200, 2, 17, 64, 65},   {3000, 500, 64, 200, 900},
        {300000, 3, 1, 0, 0},  {70000, 9000, 2, 5, 0},  {300, 20, 700, 0, 0},
    };
    static const samesum_dtype dtypes[] = {SAMESUM_F32, SAMESUM_BF16, SAMESUM_F64};
    trace_with("");
    for (int i = 0; i < LENGTH_OF(layouts); i++)
        for (int k = 0; k < LENGTH_OF(dtypes); k++)
            if (run_has_dtype(dtypes[k]))
                expect_the_bits_of_a_sort(layouts[i], dtypes[k], i + k);
}

#define DECREASES(operation, argument, at)                                                         \
    operation ": " argument " is said to be sorted, but decreases at position " #at

static void judge_wrapped_and_joint_coordinates(void) {
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2, 4), *out = VECTOR(SAMESUM_F32, 0, 0, 0);
    const samesum_options *wrap = SORTED(.bounds = SAMESUM_BOUNDS_WRAP);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(IDS(0, -1, 2)), values, wrap));
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(-1, 0, 1)), values, wrap), SAMESUM_BAD_ORDER,
                 DECREASES("index_add", "index", 1));
    EXPECT_VALUES(out, 1, 0, 6);
    samesum_tensor *table = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 0);
    samesum_tensor *pairs = tensor_of(SAMESUM_I64, TUPLE(2, 3), VALUES(0, 1, 1, 1, 0, 1));
    ASSERT_OK(samesum_index_add(ctx, table, INDEX(pairs), values, SORTED(.axis = 0)));
    pairs = tensor_of(SAMESUM_I64, TUPLE(2, 3), VALUES(0, 1, 1, 1, 1, 0));
    EXPECT_ERROR(samesum_index_add(ctx, table, INDEX(pairs), values, SORTED(.axis = 0)),
                 SAMESUM_BAD_ORDER, DECREASES("index_add", "index", 2));
    EXPECT_VALUES(table, 0, 1, 2, 4);
}

Test(sorted, refuses_a_descent_by_its_position_and_changes_nothing) {
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2, 4, 8);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3), UNWRITTEN);
    const samesum_options *forms[] = {
        SORTED(.accumulate = 0), SORTED(.ordered = false), SORTED(.source = IDS(3, 2, 1, 0)),
        SORTED(.a = VECTOR(SAMESUM_F32, 1, 2, 3)), SORTED(.bounds = SAMESUM_BOUNDS_SKIP)};
    for (int i = 0; i < LENGTH_OF(forms); i++)
        EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, 2, 1, 0)), values, forms[i]),
                     SAMESUM_BAD_ORDER, DECREASES("index_add", "index", 2));
    EXPECT_ERROR(samesum_count_sketch(ctx, out, INDEX(VECTOR(SAMESUM_F32, 1, 0, 1, 2)), values,
                                      values, forms[0]),
                 SAMESUM_BAD_ORDER, DECREASES("count_sketch", "h", 1));
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, 3, 1, 2)), values, forms[0]),
                 SAMESUM_BAD_INDEX, "index_add: index[1] is 3, outside 0..2");
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, 7, 2, 1)), values, forms[4]),
                 SAMESUM_BAD_ORDER,
                 "index_add: index is said to be sorted, but has a skipped entry between others at "
                 "position 1");
    EXPECT_ALL(out, UNWRITTEN);
    samesum_sparse sparse = sparse_output(SAMESUM_F32, 3, TUPLE(3));
    EXPECT_ERROR(samesum_coalesce(ctx, &sparse, INDEX(IDS(0, 0, 2, 1)), values, forms[1]),
                 SAMESUM_BAD_ORDER, DECREASES("coalesce", "index", 3));
    ASSERT_OK(samesum_coalesce(ctx, &sparse, INDEX(IDS(-1, 0, 2, 2)), values, forms[4]));
    EXPECT_VALUES(&sparse.rows, 0, 2, -1);
    EXPECT_VALUES(&sparse.values, 2, 12, UNWRITTEN);
    judge_wrapped_and_joint_coordinates();
}

/* Far more segments than there are rows, which is all that the tables have room for. */
Test(sorted, survives_an_index_that_is_not_sorted_at_all) {
    enum { N = 50000 };
    int32_t *ids = must_allocate(N, sizeof *ids);
    for (int i = 4097; i < N; i++)
        ids[i] = i % 2;
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2), UNWRITTEN);
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(tensor_from(SAMESUM_I32, TUPLE(N), ids)),
                                   VECTOR(SAMESUM_F32, 1), SORTED(.axis = 0)),
                 SAMESUM_BAD_ORDER, DECREASES("index_add", "index", 4098));
    EXPECT_ALL(out, UNWRITTEN);
    free(ids);
}

Test(sorted, plans_are_rebuilt_as_they_were_built_and_left_broken_by_bad_input) {
    samesum_plan *plan = NULL;
    samesum_tensor *counts = IDS(9, 9, 9), *keys = VECTOR(SAMESUM_I32, 9, 9, 9, 9, 9);
    ASSERT_OK(samesum_plan_from_offsets_with(ctx, &plan, IDS(0, 2, 2, 5), 5, SAMESUM_BOUNDS_SKIP));
    ASSERT_OK(samesum_plan_rebuild(ctx, plan, IDS(1, 1, 3, 4)));
    ASSERT_OK(samesum_plan_keys(ctx, keys, plan));
    EXPECT_VALUES(keys, 3, 1, 1, 2, 3);
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(0, 5)), SAMESUM_BAD_ARGUMENT,
                 "plan_rebuild: offsets is for 1 destinations, but the plan has 3");
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(0, 3, 2, 5)), SAMESUM_BAD_ORDER,
                 "plan_rebuild: offsets[2] is 2 after 3, but offsets never decrease");
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(-1, 3, 4, 5)), SAMESUM_BAD_ORDER,
                 "plan_rebuild: offsets[0] is -1, outside 0..5");
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(0, 3, 4, 6)), SAMESUM_BAD_ORDER,
                 "plan_rebuild: offsets[3] is 6, outside 0..5");
    EXPECT_ERROR(samesum_plan_counts(ctx, counts, plan), SAMESUM_BAD_INDEX,
                 "plan_counts" BROKEN_PLAN);
    samesum_plan_free(plan);

    ASSERT_OK(samesum_plan_create_sorted(ctx, &plan, IDS(0, 0, 1, 2, 2), 1, (int64_t[]){3},
                                         SAMESUM_BOUNDS_ERROR));
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(0, 1, 2, 2, 1)), SAMESUM_BAD_ORDER,
                 DECREASES("plan_rebuild", "index", 4));
    EXPECT_ERROR(samesum_plan_keys(ctx, keys, plan), SAMESUM_BAD_INDEX, "plan_keys" BROKEN_PLAN);
    samesum_plan_free(plan);
}

Test(sorted, offsets_that_leave_entries_out_are_refused_unless_they_may_skip) {
    samesum_plan *plan = NULL;
    EXPECT_ERROR(
        samesum_plan_from_offsets(ctx, &plan, IDS(0, 2), 5), SAMESUM_BAD_ORDER,
        "plan_from_offsets: offsets[1] is 2, but offsets run from 0 to 5 unless bounds is skip");
    samesum_plan_free(plan);
    ASSERT_OK(samesum_plan_from_offsets(ctx, &plan, IDS(0, 5), 5));
    EXPECT_ERROR(
        samesum_plan_rebuild(ctx, plan, IDS(1, 5)), SAMESUM_BAD_ORDER,
        "plan_rebuild: offsets[0] is 1, but offsets run from 0 to 5 unless bounds is skip");
    samesum_plan_free(plan);
    EXPECT_ERROR(samesum_plan_from_offsets_with(ctx, &plan, IDS(0, 5), 5, SAMESUM_BOUNDS_WRAP),
                 SAMESUM_BAD_ARGUMENT, "plan_from_offsets: offsets cannot wrap");
}

/* A GPU reads so long an index only once, where its keys count up without a gap. */
Test(sorted, finds_the_gaps_in_a_long_index) {
    enum { N = (1 << 21) + 77, ROWS = N };
    int32_t *ids = must_allocate(N, sizeof *ids);
    double *counts = must_allocate(ROWS, sizeof *counts);
    for (int i = 0, key = 3; i < N; i++) {
        uint64_t bits = hash_pair(2, (uint64_t)i);
        key += (bits % 4 == 0) + 2 * (bits % 101 == 0);
        counts[ids[i] = key]++;
    }
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(ROWS), UNWRITTEN);
    ASSERT_OK(samesum_index_add(ctx, out, INDEX(tensor_from(SAMESUM_I32, TUPLE(N), ids)),
                                VECTOR(SAMESUM_F32, 1), SORTED(.accumulate = 0)));
    expect_values(__LINE__, out, counts, ROWS);
    free(counts);
    free(ids);
}
