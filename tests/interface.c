/* What a compiled program relies on. A change here breaks it, and needs a new soname. */
#include <criterion/criterion.h>

#include "samesum/samesum.h"

#define EXPECT_SIZE(type, size) cr_expect_eq(sizeof(samesum_##type), size)
#define EXPECT_AT(type, member, offset) cr_expect_eq(offsetof(samesum_##type, member), offset)

static void need_64_bit_pointers(void) {
    if (sizeof(void *) != 8)
        cr_skip_test("these are the layouts with 64-bit pointers");
}

TestSuite(interface, .init = need_64_bit_pointers);

Test(interface, views_keep_their_layout) {
    EXPECT_SIZE(tensor, 280);
    EXPECT_AT(tensor, offset, 8);
    EXPECT_AT(tensor, dtype, 16);
    EXPECT_AT(tensor, rank, 20);
    EXPECT_AT(tensor, shape, 24);
    EXPECT_AT(tensor, strides, 152);
    EXPECT_SIZE(sparse, 848);
    EXPECT_AT(sparse, rows, 8);
    EXPECT_AT(sparse, values, 288);
    EXPECT_AT(sparse, count, 568);
    EXPECT_SIZE(array, 16);
    EXPECT_AT(array, sparse, 8);
    EXPECT_SIZE(index, 16);
    EXPECT_AT(index, plan, 8);
    EXPECT_SIZE(sketch, 32);
    EXPECT_AT(sketch, in_dim, 8);
    EXPECT_AT(sketch, out_dim, 16);
    EXPECT_AT(sketch, nnz, 24);

    EXPECT_SIZE(matrix, 864);
    EXPECT_AT(matrix, shape, 8);
    EXPECT_AT(matrix, rows, 24);
    EXPECT_AT(matrix, columns, 304);
    EXPECT_AT(matrix, values, 584);
    EXPECT_SIZE(accumulator, 416);
    EXPECT_AT(accumulator, dtype, 280);
    EXPECT_AT(accumulator, rank, 284);
    EXPECT_AT(accumulator, shape, 288);
}

Test(interface, options_keep_their_layout) {
    EXPECT_SIZE(options, 88);
    EXPECT_AT(options, axis, 4);
    EXPECT_AT(options, accumulate, 8);
    EXPECT_AT(options, bounds, 12);
    EXPECT_AT(options, ordered, 16);
    EXPECT_AT(options, alpha, 24);
    EXPECT_AT(options, device_alpha, 32);
    EXPECT_AT(options, source, 40);
    EXPECT_AT(options, weights, 48);
    EXPECT_AT(options, a, 56);
    EXPECT_AT(options, offset, 64);
    EXPECT_AT(options, sorted, 72);
    EXPECT_AT(options, exact, 73);
    EXPECT_AT(options, a_is, 76);
    EXPECT_AT(options, source_bounds, 80);
    EXPECT_SIZE(tolerance, 32);
    EXPECT_AT(tolerance, equal_nan, 4);
    EXPECT_AT(tolerance, rtol, 8);
    EXPECT_AT(tolerance, atol, 16);
    EXPECT_AT(tolerance, ulps, 24);
    EXPECT_SIZE(context_options, 40);
    EXPECT_AT(context_options, threads, 4);
    EXPECT_AT(context_options, adopt_stream, 8);
    EXPECT_AT(context_options, stream, 16);
    EXPECT_AT(context_options, allocator, 24);
    EXPECT_AT(context_options, small_scratch, 32);
    EXPECT_SIZE(allocator, 24);
    EXPECT_AT(allocator, release, 8);
    EXPECT_AT(allocator, user, 16);
}

Test(interface, results_keep_their_layout) {
    EXPECT_AT(device, description, 8);
    EXPECT_AT(device, memory, 16);
    EXPECT_AT(device, lacks, 24);
    EXPECT_AT(device, is_gpu, 28);
    EXPECT_SIZE(report, 112);
    EXPECT_SIZE(report, SAMESUM_REPORT_WORDS * sizeof(int64_t));
    EXPECT_AT(report, mismatches, 8);
    EXPECT_AT(report, first_mismatch, 16);
    EXPECT_AT(report, bit_differences, 24);
    EXPECT_AT(report, first_bit_difference, 32);
    EXPECT_AT(report, nan_mismatches, 40);
    EXPECT_AT(report, inf_mismatches, 48);
    EXPECT_AT(report, max_abs, 56);
    EXPECT_AT(report, max_abs_at, 64);
    EXPECT_AT(report, max_rel, 72);
    EXPECT_AT(report, max_rel_at, 80);
    EXPECT_AT(report, max_ulp, 88);
    EXPECT_AT(report, max_ulp_at, 96);
    EXPECT_AT(report, max_rel_is_approximate, 104);
}

#define EXPECT_TYPE(function, type) cr_expect(_Generic(samesum_##function, type * : 1, default : 0))

typedef const samesum_tensor *tensor;
typedef const samesum_index *keys;
typedef const samesum_options *options;

Test(interface, scatters_keep_their_parameters) {
    typedef samesum_status along_axis(samesum_context *, tensor, tensor, tensor, options);
    typedef samesum_status extreme(samesum_context *, tensor, tensor, keys, tensor, options);
    typedef samesum_status mean(samesum_context *, tensor, keys, tensor, options);
    EXPECT_TYPE(add_along_axis, along_axis);
    EXPECT_TYPE(take_along_axis, along_axis);
    EXPECT_TYPE(scatter_max, extreme);
    EXPECT_TYPE(scatter_min, extreme);
    EXPECT_TYPE(scatter_mean, mean);
}

Test(interface, accumulators_keep_their_parameters) {
    typedef const samesum_accumulator *total;
    EXPECT_TYPE(accumulator_words, __typeof__(samesum_status(int64_t *, total)));
    EXPECT_TYPE(accumulator_add,
                __typeof__(samesum_status(samesum_context *, total, keys, tensor, options)));
    EXPECT_TYPE(accumulator_merge, __typeof__(samesum_status(samesum_context *, total, total)));
    EXPECT_TYPE(accumulator_result,
                __typeof__(samesum_status(samesum_context *, tensor, total, options)));
    typedef samesum_status with_file(samesum_context *, total, const char *);
    EXPECT_TYPE(accumulator_save, with_file);
    EXPECT_TYPE(accumulator_load, with_file);
    EXPECT_TYPE(accumulator_describe,
                __typeof__(samesum_status(samesum_accumulator *, const char *)));
}

Test(interface, plans_and_streams_keep_their_parameters) {
    typedef samesum_context *context;
    typedef samesum_status create(context, samesum_plan **, tensor, int, const int64_t *,
                                  samesum_bounds);
    EXPECT_TYPE(plan_create_sorted, create);
    EXPECT_TYPE(plan_from_offsets,
                __typeof__(samesum_status(context, samesum_plan **, tensor, int64_t)));
    EXPECT_TYPE(plan_keys, __typeof__(samesum_status(context, tensor, const samesum_plan *)));
    EXPECT_TYPE(use_stream, __typeof__(samesum_status(context, void *)));
    EXPECT_TYPE(poll_streams, __typeof__(samesum_status(context)));
}

#define EXPECT_NUMBERED_FROM_0(...)                                                                \
    for (size_t i = 0; i < sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t); i++)                  \
    cr_expect_eq(((size_t[]){__VA_ARGS__})[i], i, "%s", #__VA_ARGS__)

Test(interface, constants_keep_their_values) {
    EXPECT_NUMBERED_FROM_0(SAMESUM_OK, SAMESUM_BAD_ARGUMENT, SAMESUM_BAD_DTYPE, SAMESUM_BAD_INDEX,
                           SAMESUM_BAD_ROWS, SAMESUM_BAD_CAPACITY, SAMESUM_OVERLAP,
                           SAMESUM_TOO_LARGE, SAMESUM_NO_MEMORY, SAMESUM_UNSUPPORTED,
                           SAMESUM_NO_DEVICE, SAMESUM_DRIVER_FAILED, SAMESUM_BAD_ORDER,
                           SAMESUM_FILE_FAILED, SAMESUM_BAD_FILE);
    EXPECT_NUMBERED_FROM_0(SAMESUM_F16, SAMESUM_BF16, SAMESUM_F32, SAMESUM_F64, SAMESUM_I8,
                           SAMESUM_U8, SAMESUM_I32, SAMESUM_I64, SAMESUM_C64, SAMESUM_C128);
    EXPECT_NUMBERED_FROM_0(SAMESUM_BOUNDS_ERROR, SAMESUM_BOUNDS_SKIP, SAMESUM_BOUNDS_WRAP);
    EXPECT_NUMBERED_FROM_0(SAMESUM_A_IS_ENTRY, SAMESUM_A_IS_ADDEND, SAMESUM_A_IS_FILL);
    cr_expect(SAMESUM_FILL_OUTPUTS == 1 && SAMESUM_STOP_DEVICE == 2);
    cr_expect(SAMESUM_LACKS_F64 == 1 && SAMESUM_LACKS_SUBNORMALS == 2 &&
              SAMESUM_LACKS_EXACT_DIVISION == 4 && SAMESUM_LACKS_ATOMICS_64 == 8);
    const samesum_options defaults = SAMESUM_OPTIONS_DEFAULTS;
    cr_expect_eq(defaults.axis, INT32_MIN);
    cr_expect_eq(SAMESUM_UNIT_AXES, INT32_MIN + 1);
    cr_expect(SAMESUM_ACCUMULATOR_VERSION == 1 && SAMESUM_ACCUMULATOR_ENTRIES == INT64_C(1) << 42);
}
