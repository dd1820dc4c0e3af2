/* An index whose keys are far from even gives the bits of its plan. A GPU groups the one in local
 * memory, and the other by sorting. */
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
    IN_CLUMPS,  /* of 16 distinct keys */
    CROWDED,    /* the keys fall into a few buckets, and overflow their tables */
    HALF_WRONG, /* every other entry is skipped, and the rest follow a power law */
} pattern;

typedef struct {
    pattern keys;
    int64_t n, rows, width;
} problem;

/* The key that common/kernels/local/keys_gpu.inc mixes into this, among a power of two of rows. */
static int64_t crowded_key(int64_t rows, uint32_t mixed) {
    uint32_t multiplier = (uint32_t)((uint64_t)0x9E3779B9 * (uint64_t)rows >> 32) | 1, key = 0;
    for (uint32_t bit = 1; bit < rows; bit *= 2)
        key |= (key * multiplier ^ mixed) & bit;
    return key;
}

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
    case CROWDED:
        return crowded_key(p.rows, (uint32_t)(even % (p.rows / 512)));
    case IN_CLUMPS:
        return even / 16 * 16 + entry % 16;
    default:
        return p.keys == HALF_WRONG && entry % 2 ? -1 - entry % 5 : even >> bits % 16;
    }
}

static samesum_tensor *index_of(problem p, int64_t first_bad) {
    int64_t *keys = must_allocate(p.n, sizeof *keys);
    for (int64_t entry = 0; entry < p.n; entry++)
        keys[entry] = entry < first_bad ? key_of(p, entry) : p.rows + entry;
    samesum_tensor *index = tensor_from(SAMESUM_I64, TUPLE(p.n), keys);
    free(keys);
    return index;
}

typedef enum { ADDED, WRITTEN, STARTED, GATHERED, EXACT, MEAN, STARTED_MEAN, MAXIMUM, FORMS } form;

typedef struct {
    samesum_tensor *values, *start, *weights, *source;
} operands;

static void reduce(form f, const samesum_index *index, operands x, samesum_options options,
                   const samesum_tensor *out, const samesum_tensor *positions) {
    options.a = f == STARTED || f == STARTED_MEAN ? x.start : NULL;
    options.exact = f == EXACT;
    if (f == GATHERED)
        options.weights = x.weights, options.source = x.source;
    if (f == WRITTEN)
        options.accumulate = 0;
    ASSERT_OK(f == MAXIMUM ? samesum_scatter_max(ctx, out, positions, index, x.values, &options)
              : f >= MEAN  ? samesum_scatter_mean(ctx, out, index, x.values, &options)
                           : samesum_index_add(ctx, out, index, x.values, &options));
}

static bool are_same(const samesum_tensor *x, const samesum_tensor *y, int64_t elements) {
    double *first = read_values(x), *second = read_values(y);
    bool same = memcmp(first, second, (size_t)elements * sizeof *first) == 0;
    free(first);
    free(second);
    return same;
}

/* Every `step`th form is tried, from `first` on. */
static void expect_the_bits_of_a_plan(problem p, form first, int step) {
    trace_with(p.keys == POWER_LAW ? "reverse=1" : "");
    samesum_tensor *index = index_of(p, p.n);
    operands x = {tensor_of_noise(SAMESUM_F32, TUPLE(p.n, p.width)),
                  tensor_of_noise(SAMESUM_F32, TUPLE(p.rows, p.width)),
                  tensor_of_noise(SAMESUM_F32, TUPLE(p.n)),
                  index_of((problem){IN_CLUMPS, p.n, p.n / 16 * 16, 1}, p.n)};
    samesum_options options =
        *OPTIONS(.bounds = p.keys == HALF_WRONG ? SAMESUM_BOUNDS_SKIP : SAMESUM_BOUNDS_ERROR);
    samesum_tensor *out[2], *positions[2];
    for (int i = 0; i < 2; i++) {
        out[i] = tensor_filled(SAMESUM_F32, TUPLE(p.rows, p.width), UNWRITTEN);
        positions[i] = tensor_filled(SAMESUM_I64, TUPLE(p.rows, p.width), UNWRITTEN);
    }
    samesum_plan *plan = NULL;
    ASSERT_OK(samesum_plan_create(ctx, &plan, index, 1, &p.rows, options.bounds));
    bool has_partitioned = false;
    for (form f = first; f < FORMS; f += step) {
        reduce(f, PLANNED(plan), x, *OPTIONS(), out[0], positions[0]);
        forget_trace();
        reduce(f, INDEX(index), x, options, out[1], positions[1]);
        has_partitioned |= has_run("kernel", "partition_entries");
        cr_expect(are_same(out[0], out[1], p.rows * p.width), "form %d of keys %d differs", f,
                  p.keys);
    }
    cr_expect(are_same(positions[0], positions[1], p.rows * p.width));
    /* A device with little local memory has no room for the larger ones. */
    if (p.n < 100000 || !back_end_is("opencl"))
        cr_expect_eq(has_partitioned, has_gpu_shape(), "keys %d of %d", p.keys, (int)p.n);
    samesum_plan_free(plan);
}

Test(skew, changes_no_bit_of_any_reduction) {
    static const problem problems[] = {{ONE_ROW, 7000, 5, 16},        {ONE_ROW, 70000, 900, 13},
                                       {POWER_LAW, 20000, 30000, 32}, {WARM_ROWS, 30000, 1000, 16},
                                       {HALF_WRONG, 70000, 9000, 16}, {CROWDED, 40000, 1 << 15, 16},
                                       {CROWDED, 30000, 1 << 20, 1}};
    for (int i = 0; i < LENGTH_OF(problems); i++)
        expect_the_bits_of_a_plan(problems[i], ADDED, 1);
}

Test(skew, changes_no_bit_of_a_long_index) {
    static const problem problems[] = {
        {ONE_ROW, 300000, 900, 1},      {POWER_LAW, 400000, 60000, 3},
        {WARM_ROWS, 500000, 100000, 2}, {ASCENDING, 200000, 1500, 1},
        {STRIDED, 50000, 1 << 21, 1},   {IN_CLUMPS, 640000, 1 << 22, 1}};
    for (int i = 0; i < LENGTH_OF(problems); i++)
        expect_the_bits_of_a_plan(problems[i], i % 2 ? WRITTEN : ADDED, FORMS);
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
