/* Each path and kernel is shown, by a trace, to have run on cases that match the oracle. */
#include <stdlib.h>
#include <string.h>

#include "common/kernels/list.h"
#undef DTYPE_COUNT /* the cases have their own */
#include "support/trace.h"

DEVICE_SUITE(paths);

typedef enum { CPU = 1, GPU, BOTH } shapes;

/* Cases of these sizes are to reach the path or kernel, given the right layout and options. */
typedef struct {
    const char *name;
    shapes on;
    case_operation operation;
    case_sizes sizes;
} route;

static const route paths[] = {
    {"lines", GPU, CASE_ADD_ALONG_AXIS, {9, 300, 2, 50}},
    {"distinct", BOTH, CASE_ADD_ALONG_AXIS, {2800, 1, 3, 4}},
    {"late_check", GPU, CASE_INDEX_ADD, {1, 530000, 1, 20}},
    {"last_axis_atomics", GPU, CASE_COUNT_SKETCH, {43, 1100, 1, 300}},
    {"local_atomics", GPU, CASE_INDEX_ADD, {1, 6500, 3, 100}},
    {"global_atomics", GPU, CASE_INDEX_ADD, {1, 6500, 3, 9000}},
    {"plain", CPU, CASE_INDEX_ADD, {1, 3000, 3, 100}},
    {"plain", CPU, CASE_INDEX_ADD, {1, 70000, 1, 100}},
    {"trees", CPU, CASE_INDEX_ADD, {4, 3000, 1, 200}},
    {"trees", CPU, CASE_INDEX_ADD, {1, 3000, 1, 200}},
    {"trees", CPU, CASE_INDEX_ADD, {1, 9000, 1, 20}},
    {"payload", CPU, CASE_INDEX_ADD, {1, 5000, 1, 6000}},
    {"slabs", BOTH, CASE_COUNT_SKETCH, {171, 2100, 1, 300}},
    {"slabs", BOTH, CASE_SKETCH_APPLY, {171, 2100, 1, 300}},
    {"local", GPU, CASE_INDEX_ADD, {1, 700, 6, 50}},
    {"local", GPU, CASE_INDEX_ADD, {1, 7000, 16, 900}},
    {"tiles", GPU, CASE_INDEX_ADD, {1, 6500, 32, 2000}},
    {"staged", GPU, CASE_INDEX_ADD, {1, 6500, 1, 3000}},
    {"runs", BOTH, CASE_INDEX_ADD, {1, 6500, 2, 3000}},
    {"exact_planes", BOTH, CASE_EXACT_INDEX_ADD, {1, 6500, 3, 100}},
    {"exact_table", CPU, CASE_EXACT_INDEX_ADD, {1, 1500, 24, 20}},
    {"exact_local", GPU, CASE_EXACT_INDEX_ADD, {1, 700, 6, 50}},
    {"exact_local", GPU, CASE_EXACT_INDEX_ADD, {1, 7000, 16, 900}},
    {"exact_tiles", GPU, CASE_EXACT_INDEX_ADD, {1, 6500, 32, 2000}},
    {"exact_runs", BOTH, CASE_EXACT_INDEX_ADD, {1, 6500, 2, 9000}},
    {"extreme_cells", BOTH, CASE_SCATTER_MAX, {1, 6500, 2, 300}},
    {"extreme_local", GPU, CASE_SCATTER_MAX, {1, 700, 6, 50}},
    {"extreme_local", GPU, CASE_SCATTER_MIN, {1, 7000, 16, 900}},
    {"extreme_runs", BOTH, CASE_SCATTER_MIN, {1, 6500, 32, 30}},
};

/* Those that random cases seldom reach, most of them for contiguous operands. */
static const route kernels[] = {
    {"sum_tile_packed", GPU, CASE_INDEX_ADD, {1, 6200, 32, 2000}},
    {"sum_tile_packed", GPU, CASE_INDEX_ADD_SORTED, {2, 140, 520, 100}},
    {"sum_tile_once", GPU, CASE_INDEX_ADD, {1, 6200, 32, 2000}},
    {"sum_tile_single", GPU, CASE_INDEX_ADD, {1, 6200, 33, 30}},
    {"sum_packed", GPU, CASE_ADD_N, {5, 300, 8, 900}},
    {"sum_local_packed", GPU, CASE_INDEX_ADD, {1, 300, 16, 100}},
    {"exact_local_packed", GPU, CASE_EXACT_INDEX_ADD, {1, 300, 16, 100}},
    {"extreme_local_packed", GPU, CASE_SCATTER_MAX, {1, 300, 16, 100}},
    {"sum_across", GPU, CASE_COUNT_SKETCH, {430, 300, 1, 2500}},
    {"map_transposed", GPU, CASE_COUNT_SKETCH, {171, 1100, 1, 300}},
    {"gather_last_axis", GPU, CASE_COUNT_SKETCH_BACKWARD, {5, 300, 1, 2500}},
    {"gather_last_axis_cached", GPU, CASE_COUNT_SKETCH_BACKWARD, {5, 4500, 1, 300}},
    {"gather_last_axis_cached", GPU, CASE_SKETCH_TRANSPOSE, {5, 2100, 1, 300}},
    {"sum_partials", GPU, CASE_INDEX_ADD, {1, 6200, 8, 3}},
    {"move_wide_keys", GPU, CASE_COALESCE, {1, 5000, 2, INT64_C(1) << 33}},
    {"place_entries", CPU, CASE_INDEX_ADD, {1, 140000, 3, 9000}},
    {"place_entries", CPU, CASE_INDEX_ADD, {1, 300, 700, 200}},
    {"place_entries", CPU, CASE_COUNT_SKETCH, {11, 700, 1, 2500}},
    {"move_keys", CPU, CASE_COALESCE, {1, 40000, 2, 900000}},
    {"extreme_packed", GPU, CASE_SCATTER_MAX, {1, 6200, 48, 30}},
    {"exact_single", BOTH, CASE_EXACT_COALESCE, {1, 300, 1, 30}},
    {"exact_packed", GPU, CASE_EXACT_ADD_N, {5, 300, 8, 900}},
    {"exact_spans", CPU, CASE_EXACT_COALESCE, {1, 500, 48, 3}},
    {"exact_records", CPU, CASE_EXACT_COALESCE, {1, 6200, 12, 3}},
    {"exact_records", GPU, CASE_EXACT_INDEX_ADD, {1, 6200, 12, 3}},
    {"repack", BOTH, CASE_COPY, {16, 6, 16, 1}},
    {"reduce_short", GPU, CASE_SQUARE_SUM, {1, 3003, 3, 6006}},
    {"reduce_staged", GPU, CASE_SQUARE_SUM, {1, 903, 10, 1806}},
    {"reduce_staged", GPU, CASE_SQUARE_SUM, {1, 246, 37, 492}},
    {"reduce_staged", GPU, CASE_SQUARE_SUM, {1, 5, 4099, 10}},
    {"reduce_squares", GPU, CASE_SQUARE_SUM, {1, 143, 64, 286}},
    {"reduce_products", GPU, CASE_GATHER_DOT, {1, 143, 64, 50}},
    {"double_by_row", GPU, CASE_SQUARE_SUM_BACKWARD, {1, 246, 37, 492}},
    {"double_by_column", GPU, CASE_SQUARE_SUM_BACKWARD, {1, 143, 64, 286}},
    {"double_by_element", GPU, CASE_SQUARE_SUM_BACKWARD, {1, 3003, 3, 6006}},
    {"allclose_flat", GPU, CASE_ALLCLOSE, {1, 5003, 1, 1}},
    {"compare_flat", GPU, CASE_COMPARE, {1, 40003, 1, 1}},
    {"allclose_packed", GPU, CASE_ALLCLOSE, {1, 48, 32, 1}},
    {"compare_packed", GPU, CASE_COMPARE, {1, 48, 32, 1}},
    {"allclose_transposed", GPU, CASE_ALLCLOSE, {1, 48, 32, 1}},
    {"compare_transposed", GPU, CASE_COMPARE, {1, 48, 32, 1}},
};

enum { CASES_FOR_EACH_DTYPE = 2, MOST_DRAWS = 200 };

/* Only an unordered sum can take these paths, so no time is spent on the others. */
static bool is_unordered(const route *r) {
    return strstr(r->name, "atomics") || strstr("late_check plain", r->name);
}

static void reach(const char *kind, const route *r, samesum_dtype dtype, bool forgets) {
    if (!run_has_dtype(dtype))
        return;
    int reached = 0;
    for (int draw = 0; draw < MOST_DRAWS && reached < CASES_FOR_EACH_DTYPE; draw++) {
        test_case *c = case_create_sized(case_seed(r->operation, dtype, 0, draw), r->sizes);
        if (is_unordered(r) && c->options.ordered) {
            case_free(c);
            continue;
        }
        if (forgets)
            forget_trace();
        check_case(ctx, c);
        reached += has_run(kind, r->name);
    }
    cr_expect_gt(reached, 0, "no %s case ran the %s %s", samesum_dtype_name(dtype), kind, r->name);
}

/* Atomics take no half types, and the sort's payload, planes, a GPU's cells and one kernel no more
 * than four bytes. */
static bool takes(const route *r, samesum_dtype dtype) {
    if (dtype == SAMESUM_F64)
        return !strstr("payload exact_planes sum_tile_once", r->name) &&
               !(has_gpu_shape() && strstr("extreme_cells", r->name));
    return dtype != SAMESUM_BF16 || !is_unordered(r);
}

static void reach_each(const char *kind, const route *routes, int count, const char *forcing) {
    static const samesum_dtype dtypes[] = {SAMESUM_F32, SAMESUM_BF16, SAMESUM_F64};
    trace_with("");
    shapes shape = has_gpu_shape() ? GPU : CPU;
    for (const route *r = routes; r < routes + count; r++) {
        char switches[64] = "";
        if (forcing)
            snprintf(switches, sizeof switches, "%s=%s", forcing, r->name);
        route tried = *r;
        if (forcing && r->sizes.length > 1) /* at a size where another path is the usual one */
            tried.sizes.length = 400, tried.sizes.rows = 300;
        trace_with(switches);
        for (int i = 0; i < LENGTH_OF(dtypes) && r->on & shape; i++) {
            if (takes(r, dtypes[i]))
                reach(kind, &tried, dtypes[i], true);
        }
    }
}

Test(paths, each_is_taken_at_its_own_sizes) {
    reach_each("path", paths, LENGTH_OF(paths), NULL);
}

Test(paths, each_can_be_forced_at_other_sizes) {
    reach_each("path", paths, LENGTH_OF(paths), "path");
}

/* Left to themselves they take no fewer than 16 MiB. */
Test(paths, unfinished_trees_take_longer_rows_too) {
    trace_with("path=trees");
    if (has_gpu_shape())
        cr_skip_test("the path is a CPU's");
    for (samesum_dtype dtype = SAMESUM_F16; dtype <= SAMESUM_F64; dtype++) {
        reach("path", &(route){"trees", CPU, CASE_INDEX_ADD, {1, 3000, 3, 20}}, dtype, true);
        reach("path", &(route){"trees", CPU, CASE_INDEX_ADD, {1, 1100, 44, 90}}, dtype, true);
    }
}

Test(paths, special_kernels_are_taken_at_their_own_sizes) {
    reach_each("kernel", kernels, LENGTH_OF(kernels), NULL);
}

/* Enough cases for each kind of trap in cases/draw_traps.c to meet the route. */
static void run_hard_data(const char *kind, const route *r, samesum_dtype dtype, int cases) {
    if (!run_has_dtype(dtype))
        return;
    forget_trace();
    for (int draw = 0; draw < cases; draw++)
        check_case(ctx, case_create_sized(case_seed(r->operation, dtype, 1, draw), r->sizes));
    cr_expect(has_run(kind, r->name), "no %s case ran %s", samesum_dtype_name(dtype), r->name);
}

Test(paths, exact_planes_hold_hard_data) {
    static const case_sizes sizes[] = {{1, 2000, 1, 40}, {1, 300, 3, 50}, {3, 100, 12, 9}};
    trace_with("path=exact_planes");
    for (int i = 0; i < LENGTH_OF(sizes); i++) {
        route planes = {"exact_planes", BOTH, CASE_EXACT_INDEX_ADD, sizes[i]};
        run_hard_data("path", &planes, SAMESUM_F32, 60);
        run_hard_data("path", &planes, SAMESUM_BF16, 20);
    }
    /* So many entries give each thread of a CPU planes of its own. */
    run_hard_data("path", &(route){"exact_planes", BOTH, CASE_EXACT_INDEX_ADD, {1, 140000, 1, 30}},
                  SAMESUM_F32, 8);
}

/* The largest gives each thread a table of its own, and a stripe of the rows to settle. */
Test(paths, the_exact_table_holds_hard_data) {
    static const samesum_dtype dtypes[] = {SAMESUM_F64, SAMESUM_F32, SAMESUM_BF16};
    static const case_sizes sizes[] = {{1, 2000, 1, 40}, {3, 100, 5, 60}, {1, 40, 300, 3}};
    trace_with("path=exact_table");
    if (has_gpu_shape())
        cr_skip_test("the path is a CPU's");
    route table = {"exact_table", CPU, CASE_EXACT_INDEX_ADD, {1, 140000, 1, 5000}};
    run_hard_data("path", &table, SAMESUM_F64, 6);
    for (int i = 0; i < LENGTH_OF(dtypes) * LENGTH_OF(sizes); i++) {
        table.sizes = sizes[i % LENGTH_OF(sizes)];
        run_hard_data("path", &table, dtypes[i / LENGTH_OF(sizes)], 30);
    }
}

Test(paths, exact_runs_hold_hard_data_at_each_level) {
    static const samesum_dtype dtypes[] = {SAMESUM_F32, SAMESUM_BF16, SAMESUM_F64};
    static const case_sizes sizes[] = {{1, 9000, 1, 2}, {1, 300, 24, 3}};
    trace_with("path=exact_runs");
    for (int i = 0; i < LENGTH_OF(dtypes) * LENGTH_OF(sizes); i++) {
        route records = {"exact_records", BOTH, CASE_EXACT_INDEX_ADD, sizes[i % LENGTH_OF(sizes)]};
        run_hard_data("kernel", &records, dtypes[i / LENGTH_OF(sizes)], 30);
    }
    run_hard_data("kernel",
                  &(route){"exact_records", BOTH, CASE_EXACT_INDEX_ADD, {1, 270000, 1, 1}},
                  SAMESUM_F32, 4);
}

Test(paths, exact_tiles_hold_hard_data) {
    static const case_sizes sizes[] = {{1, 300, 48, 3}, {1, 200, 48, 300}};
    trace_with("path=exact_tiles");
    if (!has_gpu_shape())
        cr_skip_test("tiles are a GPU's");
    for (int i = 0; i < 2 * LENGTH_OF(sizes); i++)
        run_hard_data("path", &(route){"exact_tiles", GPU, CASE_EXACT_INDEX_ADD, sizes[i / 2]},
                      i % 2 ? SAMESUM_BF16 : SAMESUM_F32, 30);
}

Test(paths, exact_sums_in_local_memory_hold_hard_data) {
    static const case_sizes sizes[] = {
        {1, 700, 3, 9}, {1, 300, 24, 3}, {1, 300, 24, 400}, {1, 9000, 8, 2}};
    trace_with("path=exact_local");
    if (!has_gpu_shape())
        cr_skip_test("the path is a GPU's");
    for (samesum_dtype dtype = SAMESUM_BF16; dtype <= SAMESUM_F64; dtype++) {
        for (int i = 0; i < LENGTH_OF(sizes); i++)
            run_hard_data("path", &(route){"exact_local", GPU, CASE_EXACT_INDEX_ADD, sizes[i]},
                          dtype, sizes[i].length > 1000 ? 10 : 25);
    }
}

Test(paths, exact_sums_are_grouped_on_a_gpu_without_64_bit_atomics) {
    char switches[64];
    snprintf(switches, sizeof switches, "lacks=%d,path=exact_planes", SAMESUM_LACKS_ATOMICS_64);
    trace_with(switches);
    if (!has_gpu_shape())
        cr_skip_test("a CPU's planes need no atomics");
    run_hard_data("path", &(route){"exact_local", GPU, CASE_EXACT_INDEX_ADD, {1, 7000, 1, 40}},
                  SAMESUM_F32, 20);
    cr_expect_not(has_run("path", "exact_planes"));
}

/* Other suites judge these results. */
static void run_what_no_case_does(void) {
    samesum_plan *plan = NULL;
    samesum_tensor *values = VECTOR(SAMESUM_F32, 1, 2);
    ASSERT_OK(samesum_plan_from_offsets(ctx, &plan, IDS(0, 2), 2));
    ASSERT_OK(samesum_index_add(ctx, VECTOR(SAMESUM_F32, 0), PLANNED(plan), values, NULL));
    EXPECT_ERROR(samesum_plan_rebuild(ctx, plan, IDS(0, 3)), SAMESUM_BAD_ORDER,
                 "plan_rebuild: offsets[1] is 3, outside 0..2");
    EXPECT_ERROR(samesum_plan_counts(ctx, IDS(0), plan), SAMESUM_BAD_INDEX,
                 "plan_counts" BROKEN_PLAN);
    samesum_plan_free(plan);
    samesum_tensor *start = VECTOR(SAMESUM_F32, 0);
    ASSERT_OK(samesum_scatter_mean(ctx, start, INDEX(IDS(0, 0)), values, OPTIONS(.a = start)));
    ASSERT_OK(samesum_scatter_max(ctx, start, NULL, INDEX(IDS(0, 0)), values, OPTIONS(.a = start)));
    ASSERT_OK(samesum_scatter_mean(ctx, IDS(0), INDEX(IDS(0, 0)), IDS(1, 2), NULL));
    samesum_accumulator total = {
        *tensor_filled(SAMESUM_I64, TUPLE(187001), 0), SAMESUM_F32, 1, {17000}};
    ASSERT_OK(samesum_accumulator_add(ctx, &total, INDEX(tensor_filled(SAMESUM_I32, TUPLE(100), 0)),
                                      VECTOR(SAMESUM_F32, 1), NULL));
    ASSERT_OK(samesum_accumulator_merge(ctx, &total, NULL));
    ASSERT_OK(
        samesum_accumulator_result(ctx, tensor_filled(SAMESUM_F32, TUPLE(17000), 0), &total, NULL));
    ASSERT_OK(samesum_take_along_axis(ctx, tensor_filled(SAMESUM_F32, TUPLE(2, 3, 8), 0),
                                      tensor_filled(SAMESUM_I32, TUPLE(2, 3, 1), 0),
                                      tensor_filled(SAMESUM_F32, TUPLE(1, 3, 8), 1), NULL));
    ASSERT_OK(samesum_sketch_transpose(ctx, tensor_filled(SAMESUM_F32, TUPLE(4, 300), 0),
                                       &(samesum_sketch){1, 300, 8, 2},
                                       tensor_filled(SAMESUM_F32, TUPLE(4, 8), 1), NULL));
    ASSERT_OK(samesum_sketch_apply(ctx, tensor_filled(SAMESUM_F32, TUPLE(8, 8), 0),
                                   &(samesum_sketch){1, 270000, 8, 4},
                                   DENSE(tensor_filled(SAMESUM_F32, TUPLE(8, 270000), 1)), NULL));
}

#define NAME(name, module, Args) #name,
#define EXPECT_RUN(KERNELS)                                                                        \
    for (const char *const *name = (const char *const[]){KERNELS(NAME) NULL}; *name; name++)       \
    cr_expect(has_run("kernel", *name), "%s never ran", *name)

Test(paths, every_kernel_of_the_devices_shape_runs) {
    trace_with("");
    shapes shape = has_gpu_shape() ? GPU : CPU;
    for (int operation = 0; operation < CASE_OPERATIONS; operation++) {
        for (int i = 0; i < 40 && case_takes(operation, SAMESUM_F32) && case_is_one_call(operation);
             i++)
            check_case(ctx, case_create(case_seed(operation, SAMESUM_F32, i % SCALE_MEDIUM, i)));
    }
    for (const route *r = kernels; r < kernels + LENGTH_OF(kernels); r++) {
        if (r->on & shape)
            reach("kernel", r, SAMESUM_F32, false);
    }
    for (const route *r = paths; r < paths + LENGTH_OF(paths); r++) {
        char switches[64];
        snprintf(switches, sizeof switches, "path=%s", r->name);
        trace_with(switches);
        if (r->on & shape)
            reach("path", r, SAMESUM_F32, false);
    }
    trace_with("");
    check_case(ctx, case_create_sized(case_seed(CASE_COALESCE, SAMESUM_F32, 0, 0),
                                      (case_sizes){1, 40000, 2, 50000}));
    run_what_no_case_does();
    trace_with("packs=0");
    for (int i = 0; i < 40; i++) {
        check_case(ctx, case_create(case_seed(CASE_INDEX_ADD, SAMESUM_F32, SCALE_SMALL, i)));
        check_case(ctx, case_create(case_seed(CASE_GATHER, SAMESUM_F32, SCALE_SMALL, i)));
    }
    EXPECT_RUN(INDEX_KERNELS);
    EXPECT_RUN(TYPED_KERNELS);
    EXPECT_RUN(SHARED_BIT_KERNELS);
    EXPECT_RUN(PAIR_KERNELS);
    EXPECT_RUN(CELL_KERNELS);
    EXPECT_RUN(FLOAT_KERNELS);
    EXPECT_RUN(RECORD_KERNELS);
    EXPECT_RUN(PLANE_KERNELS);
    EXPECT_RUN(POINT_KERNELS);
    EXPECT_RUN(COORDINATE_KERNELS);
    if (shape == CPU) {
        EXPECT_RUN(CPU_EXACT_KERNELS);
        EXPECT_RUN(CPU_INDEX_KERNELS);
        EXPECT_RUN(CPU_KERNELS);
        EXPECT_RUN(CPU_MATRIX_KERNELS);
        EXPECT_RUN(CPU_BIT_KERNELS);
        return;
    }
    EXPECT_RUN(GPU_INDEX_KERNELS);
    EXPECT_RUN(GPU_KERNELS);
    EXPECT_RUN(GPU_BIT_KERNELS);
    EXPECT_RUN(ATOMIC_KERNELS);
    EXPECT_RUN(GPU_EXACT_KERNELS);
}

static void expect_refused(const char *tuning, const char *part) {
    samesum_context *opened = NULL;
    setenv("SAMESUM_TUNING", tuning, 1);
    cr_expect_eq(samesum_open(NULL, &opened), SAMESUM_BAD_ARGUMENT, "%s is accepted", tuning);
    cr_expect(strstr(samesum_message(), part), "%s gives \"%s\"", tuning, samesum_message());
}

Test(paths, an_unknown_switch_is_an_error_that_lists_the_known_ones) {
    expect_refused("pack=0", "the key \"pack\", which is not one of shape, group,");
    expect_refused("packs=0,shape=gup", "shape=gup, which is not one of cpu, gpu");
    expect_refused("waves=many", "waves=many, which is not one of 0 to 9999");
    expect_refused("trace=/nowhere/trace", "cannot trace to /nowhere/trace");
    expect_refused("path=", "path=, which is not one of ");
    /* So a path that the table gains must be added here. */
    char *known = strdup(strstr(samesum_message(), "one of ") + strlen("one of "));
    for (char *rest = known, *name; (name = strtok_r(NULL, ", ", &rest));) {
        bool is_tested = false;
        for (int i = 0; i < LENGTH_OF(paths); i++)
            is_tested |= strcmp(paths[i].name, name) == 0;
        cr_expect(is_tested, "the path %s has no test", name);
    }
    free(known);
}
