#include "against_oracle.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *name;
    int random_cases; /* for each operation and dtype */
    int scales;
    int edge_cases; /* for each small size */
} effort;

/* Above this many elements, an edge gets one case. */
enum { SMALL_EDGE = 100000 };

static const effort *chosen_effort(void) {
    static const effort efforts[] = {{"full", 40, CASE_SCALES, 4},
                                     {"brief", 10, CASE_SCALES - 1, 2},
                                     {"tiny", 8, SCALE_SMALL + 1, 1}};
    const char *name = getenv("SAMESUM_TEST_EFFORT");
    int i = 0;
    while (name && i < LENGTH_OF(efforts) && strcmp(name, efforts[i].name) != 0)
        i++;
    cr_assert_lt(i, LENGTH_OF(efforts), "SAMESUM_TEST_EFFORT is not full, brief or tiny");
    return &efforts[i];
}

static bool is_listed(samesum_dtype dtype) {
    const char *names = getenv("SAMESUM_TEST_DTYPES");
    char list[64];
    char name[8];
    snprintf(list, sizeof list, ",%s,", names ? names : "");
    snprintf(name, sizeof name, ",%s,", samesum_dtype_name(dtype));
    return strstr(list, name) != NULL;
}

bool run_has_dtype(samesum_dtype dtype) {
    const char *names = getenv("SAMESUM_TEST_DTYPES");
    return !names || !*names || is_listed(dtype);
}

/* An operation that takes none of the listed dtypes is tried with all that it does take. */
static bool is_tried(case_operation operation, samesum_dtype dtype) {
    bool takes_listed = false;
    for (int other = 0; other < DTYPE_COUNT; other++)
        takes_listed |= case_takes(operation, other) && is_listed(other);
    return case_takes(operation, dtype) && (is_listed(dtype) || !takes_listed);
}

bool expect_no_difference(const test_case *c, case_outcome outcome) {
    if (outcome.verdict != CASE_DIFFERS)
        return true;
    case_print(stderr, c);
    cr_expect_fail("%s %s, seed 0x%016" PRIx64 ": %s", case_operation_name(c->operation),
                   samesum_dtype_name(c->dtype), c->seed, outcome.detail);
    return false;
}

case_outcome check_case(samesum_context *on, test_case *c) {
    case_outcome outcome = case_run(on, c);
    expect_no_difference(c, outcome);
    case_free(c);
    return outcome;
}

void check_random_cases(case_operation operation) {
    check_share_of_random_cases(operation, 1);
}

void check_share_of_random_cases(case_operation operation, int shares) {
    const effort *how = chosen_effort();
    int identical = 0;
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        for (int i = 0; i * shares < how->random_cases && is_tried(operation, dtype); i++) {
            /* 7 shares no factor with a number of scales, so this visits them all. */
            int scale = (7 * i + 5 * dtype + (int)operation) % how->scales;
            test_case *c = case_create(case_seed(operation, dtype, scale, i));
            case_verdict verdict = check_case(ctx, c).verdict;
            identical += verdict == CASE_IDENTICAL;
            if (verdict == CASE_DIFFERS)
                break;
        }
    }
    cr_expect_gt(identical, 0, "the device refused every case");
}

/* Mostly the dtypes in which a wrong order shows. */
static samesum_dtype dtype_in_turn(case_operation operation, int turn) {
    static const samesum_dtype dtypes[] = {SAMESUM_F32, SAMESUM_BF16, SAMESUM_F64,
                                           SAMESUM_I32, SAMESUM_F32,  SAMESUM_F16,
                                           SAMESUM_U8,  SAMESUM_I64,  SAMESUM_I8};
    while (!is_tried(operation, dtypes[turn % LENGTH_OF(dtypes)]))
        turn++;
    return dtypes[turn % LENGTH_OF(dtypes)];
}

static int64_t size_or_edge(int64_t size, int64_t edge) {
    return size == EDGE ? edge : size;
}

static void check_sizes(case_operation operation, case_sizes sizes) {
    static int turn;
    bool is_small = sizes.outer * sizes.length * sizes.inner + sizes.rows <= SMALL_EDGE;
    for (int i = 0; i < (is_small ? chosen_effort()->edge_cases : 1); i++, turn++) {
        samesum_dtype dtype =
            is_small ? dtype_in_turn(operation, turn) : dtype_in_turn(operation, 0);
        test_case *c = case_create_sized(case_seed(operation, dtype, 0, turn), sizes);
        cr_expect_neq(check_case(ctx, c).verdict, CASE_DIFFERS,
                      "with outer %" PRId64 ", length %" PRId64 ", inner %" PRId64
                      ", rows %" PRId64,
                      sizes.outer, sizes.length, sizes.inner, sizes.rows);
    }
}

void check_edges(case_operation operation, case_sizes sizes, tuple tiles) {
    for (int tile = 0; tile < tiles.rank; tile++)
        for (int64_t edge = tiles.at[tile] - 1; edge <= tiles.at[tile] + 1; edge++)
            check_sizes(operation, (case_sizes){size_or_edge(sizes.outer, edge),
                                                size_or_edge(sizes.length, edge),
                                                size_or_edge(sizes.inner, edge),
                                                size_or_edge(sizes.rows, edge)});
}

void for_each_operation(int count, int top_scale, void (*visit)(uint64_t seed)) {
    for (int operation = 0; operation < CASE_OPERATIONS; operation++)
        for (int i = 0; i < count && case_is_one_call(operation); i++)
            visit(case_seed(operation, dtype_in_turn(operation, i % 4),
                            top_scale - 3 * i % (top_scale + 1), i));
}
