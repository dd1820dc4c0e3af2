/* An index whose keys are far from even gives the bits of its plan, which is made by sorting. */
#include <stdlib.h>
#include <string.h>

#include "support/trace.h"

DEVICE_SUITE(skew);

typedef enum {
    ONE_ROW,
    POWER_LAW,  /* a few keys are hot, and many are warm */
    WARM_ROWS,  /* each of 300 keys is just too rare to be found hot, but may fill a round */
    ASCENDING,  /* a tile has a few keys */
    STRIDED,    /* the keys have no low bits */
    IN_CLUMPS,  /* of 16 distinct keys, which overflow some buckets' tables */
    HALF_WRONG, /* every other entry is skipped, and the rest follow a power law */
} pattern;

typedef struct {
    pattern keys;
    int64_t n, rows, width;
} problem;

static int64_t key_of(problem p, int64_t entry) {
    uint64_t bits = hash_pair((uint64_t)p.n, (uint64_t)(p.keys == IN_CLUMPS ? entry / 16 : entry));
    int64_t even = (int64_t)(bits >> 8) % p.rows;
    switch (p.keys) {
    case ONE_ROW:
        return p.rows / 2;
    case WARM_ROWS:
        return (int64_t)(hash_pair(0, (uint64_t)even % 300) % (uint64_t)p.rows);
    case ASCENDING:
        return entry * p.rows / p.n;
    case STRIDED:
        return even / 1024 * 1024;
    case IN_CLUMPS:
        return even / 16 * 16 + entry % 16;
    default:
        return p.keys == HALF_WRONG && entry % 2 ? -1 - entry % 5 : even >> bits % 16;
    }
}

static double *sum_of(problem p, const samesum_index *index, const samesum_tensor *values,
                      const samesum_options *options) {
    samesum_tensor *out = tensor_filled(values->dtype, TUPLE(p.rows, p.width), UNWRITTEN);
    ASSERT_OK(samesum_index_add(ctx, out, index, values, options));
    return read_values(out);
}

static samesum_tensor *index_of(problem p, int64_t first_bad) {
    int64_t *keys = must_allocate(p.n, sizeof *keys);
    for (int64_t entry = 0; entry < p.n; entry++)
        keys[entry] = entry < first_bad ? key_of(p, entry) : p.rows + entry;
    samesum_tensor *index = tensor_from(SAMESUM_I64, TUPLE(p.n), keys);
    free(keys);
    return index;
}

static void expect_the_bits_of_a_plan(problem p, bool by_buckets, int turn) {
    samesum_tensor *index = index_of(p, p.n),
                   *values = tensor_of_noise(SAMESUM_F32, TUPLE(p.n, p.width));
    samesum_options options =
        *OPTIONS(.accumulate = turn % 2,
                 .bounds = p.keys == HALF_WRONG ? SAMESUM_BOUNDS_SKIP : SAMESUM_BOUNDS_ERROR);
    samesum_plan *plan = NULL;
    ASSERT_OK(samesum_plan_create(ctx, &plan, index, 1, &p.rows, options.bounds));
    double *expected = sum_of(p, PLANNED(plan), values, &options);
    forget_trace();
    double *got = sum_of(p, INDEX(index), values, &options);
    cr_expect(memcmp(got, expected, (size_t)(p.rows * p.width) * sizeof *got) == 0,
              "problem %d differs", turn);
    /* A device with little local memory has no room for the larger ones. */
    if (p.n < 100000 || !back_end_is("opencl"))
        cr_expect_eq(has_run("kernel", "deal_entries"), by_buckets, "problem %d", turn);
    samesum_plan_free(plan);
    free(expected);
    free(got);
}

Test(skew, changes_no_bit) {
    static const problem problems[] = {
        {ONE_ROW, 3000, 5, 16},          {ONE_ROW, 300000, 900, 1},
        {POWER_LAW, 20000, 30000, 32},   {POWER_LAW, 400000, 60000, 3},
        {WARM_ROWS, 500000, 100000, 2},  {WARM_ROWS, 30000, 1000, 16},
        {ASCENDING, 200000, 1500, 1},    {STRIDED, 50000, 1 << 21, 1},
        {IN_CLUMPS, 640000, 1 << 23, 1}, {HALF_WRONG, 70000, 9000, 16},
        {HALF_WRONG, 70000, 9000, 1},
    };
    trace_with("");
    bool by_buckets =
        has_gpu_shape() && !(samesum_device_of(ctx)->lacks & SAMESUM_LACKS_ATOMICS_64);
    for (int i = 0; i < LENGTH_OF(problems); i++)
        expect_the_bits_of_a_plan(problems[i], by_buckets, i);
}

Test(skew, a_device_without_64_bit_atomics_sorts) {
    char lacks[32];
    snprintf(lacks, sizeof lacks, "lacks=%d", SAMESUM_LACKS_ATOMICS_64);
    if (!back_end_is("opencl"))
        cr_skip_test("only an OpenCL device may lack them");
    trace_with(lacks);
    expect_the_bits_of_a_plan((problem){POWER_LAW, 20000, 30000, 1}, false, 0);
}

Test(skew, the_first_of_many_bad_keys_is_named_and_nothing_changes) {
    problem p = {POWER_LAW, 40000, 700, 16};
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(p.rows, p.width), UNWRITTEN);
    samesum_tensor *values = tensor_filled(SAMESUM_F32, TUPLE(p.n, p.width), 1);
    for (int accumulate = 0; accumulate < 2; accumulate++)
        EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(index_of(p, 9001)), values,
                                       OPTIONS(.accumulate = accumulate)),
                     SAMESUM_BAD_INDEX, "index_add: index[9001] is 9701, outside 0..699");
    EXPECT_ALL(out, UNWRITTEN);
}
