/* Generated cases on the device under test.
 *
 * SAMESUM_TEST_EFFORT sets how many: "full" (the default), "brief", or "tiny" for a simulator.
 * SAMESUM_TEST_DTYPES, such as "f32,i64", keeps to those dtypes. */
#ifndef TESTS_AGAINST_ORACLE_H
#define TESTS_AGAINST_ORACLE_H

#include "cases/stage.h"
#include "device.h"

/* For tests that choose their own dtypes: whether this run has that one. */
bool run_has_dtype(samesum_dtype dtype);

/* Fails the test, with the case in words, if the outcome is a difference. Returns false then. */
bool expect_no_difference(const test_case *c, case_outcome outcome);

/* Runs the case, expects no difference and frees it. */
case_outcome check_case(samesum_context *on, test_case *c);

/* Random cases of every dtype that the operation takes. */
void check_random_cases(case_operation operation);

/* One in `shares` of those. */
void check_share_of_random_cases(case_operation operation, int shares);

/* Cases in which one size is one below, at and one above each tile. EDGE in `sizes` marks it. */
#define CHECK_EDGES(operation, sizes, ...)                                                         \
    check_edges(operation, (case_sizes)sizes, TUPLE(__VA_ARGS__))
#define SIZES(outer, length, inner, rows)                                                          \
    { outer, length, inner, rows }

enum { EDGE = -1 };

void check_edges(case_operation operation, case_sizes sizes, tuple tiles);

/* Calls `visit` with `count` seeds for each operation. They take turns at the dtypes, and at the
 * scales up to `top_scale`. */
void for_each_operation(int count, int top_scale, void (*visit)(uint64_t seed));

#endif
