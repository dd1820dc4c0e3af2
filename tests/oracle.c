/* The oracle's own arithmetic, and what the generator reaches. No device takes part. */
#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "cases/list.h"
#include "cases/oracle.h"

static double decoded(samesum_dtype dtype, uint64_t bits) {
    return number_from_bits(dtype, bits).real;
}

static uint64_t encoded(samesum_dtype dtype, double value) {
    return number_to_bits(dtype, (number){value});
}

Test(oracle, knows_the_formats) {
    cr_expect(decoded(SAMESUM_F16, 0x3C00) == 1 && decoded(SAMESUM_F16, 0x7BFF) == 65504);
    cr_expect(decoded(SAMESUM_F16, 0x8001) == -0x1p-24 &&
              decoded(SAMESUM_BF16, 0xC049) == -3.140625);
    cr_expect(encoded(SAMESUM_F16, 65519.99) == 0x7BFF && encoded(SAMESUM_F16, 65520) == 0x7C00);
    cr_expect(encoded(SAMESUM_F32, 0.1) == 0x3DCCCCCD && encoded(SAMESUM_F32, -0.0) == 0x80000000);
    cr_expect(encoded(SAMESUM_F16, -NAN) == 0x7E00 && encoded(SAMESUM_BF16, NAN) == 0x7FC0);
    cr_expect_eq((int64_t)number_from_bits(SAMESUM_I8, 0xFE).whole, -2);
}

Test(oracle, rounds_between_every_two_halves_to_nearest_even) {
    int wrong = 0;
    for (samesum_dtype dtype = SAMESUM_F16; dtype <= SAMESUM_BF16; dtype++) {
        for (uint64_t low = 0; low + 1 < format_of(dtype)->infinity; low++) {
            double tie = (decoded(dtype, low) + decoded(dtype, low + 1)) / 2;
            wrong += encoded(dtype, decoded(dtype, low)) != low;
            wrong += encoded(dtype, nextafter(tie, 0)) != low;
            wrong += encoded(dtype, tie) != low + low % 2;
            wrong += encoded(dtype, nextafter(tie, INFINITY)) != low + 1;
        }
    }
    cr_expect_eq(wrong, 0);
}

Test(oracle, small_cases_of_list_1_already_reach_every_feature) {
    enum { FEATURES = 16 };
    int reached[FEATURES] = {0};
    case_list list = standard_case_list(1);
    list.count = 5000;
    list.scales = SCALE_SMALL + 1;
    for (int64_t i = 0; i < list.count; i++) {
        test_case *c = case_create(case_list_seed(&list, i));
        const operand *out = c->out.values;
        const bool features[FEATURES] = {c->status == SAMESUM_BAD_INDEX,
                                         c->status == SAMESUM_BAD_ROWS,
                                         c->status == SAMESUM_BAD_CAPACITY,
                                         out->shape.rank == SAMESUM_MAX_RANK,
                                         tuple_product(&out->shape) == 0,
                                         (out->strides[0] < 0),
                                         c->out.num_rows >= INT64_C(1) << 40,
                                         c->extents.rank > 2,
                                         c->first_index != NULL,
                                         c->source && c->weights && c->device_alpha,
                                         c->weights && c->weights->shape.rank == 2,
                                         c->a == out,
                                         c->index && is_real_type(c->index->dtype),
                                         c->input_count > 64,
                                         c->sketch.nnz > 4,
                                         !c->options.ordered};
        for (int feature = 0; feature < FEATURES; feature++)
            reached[feature] += features[feature];
        case_free(c);
    }
    for (int feature = 0; feature < FEATURES; feature++)
        cr_expect_gt(reached[feature], 0, "feature %d", feature);
}

/* Whether an index for each element is broadcast along some axis, by a stride of 0 or else by an
 * extent of 1. */
static bool is_broadcast(const test_case *c, bool by_stride) {
    for (int axis = 0; c->per_element && axis < c->index->shape.rank; axis++)
        if (axis != c->axis && c->out.values->shape.at[axis] > 1 &&
            (by_stride ? c->index->strides[axis] == 0 : c->index->shape.at[axis] == 1))
            return true;
    return false;
}

Test(oracle, small_cases_of_list_2_already_reach_every_feature) {
    enum { FEATURES = 18 };
    int reached[FEATURES] = {0};
    case_list list = standard_case_list(2);
    list.count = 3000;
    list.scales = SCALE_SMALL + 1;
    for (int64_t i = 0; i < list.count; i++) {
        test_case *c = case_create(case_list_seed(&list, i));
        const operand *out = c->out.values;
        bool is_sorted = c->index_form == INDEX_SORTED;
        bool has_lines = !has_one_line(c);
        const bool features[FEATURES] = {
            strstr(c->fault, "index.flat[") != NULL,
            c->per_element && strstr(c->fault, "index[") != NULL,
            strstr(c->fault, "decreases") != NULL,
            strstr(c->fault, "offsets[") != NULL,
            has_lines && c->status == SAMESUM_BAD_ORDER,
            has_lines && is_broadcast(c, true) && is_broadcast(c, false),
            has_lines && is_sorted && c->source && c->index_bounds == SAMESUM_BOUNDS_SKIP,
            has_lines && c->index_bounds == SAMESUM_BOUNDS_WRAP,
            has_lines && c->a == out,
            has_lines && oracle_entry_count(c) == 1,
            c->per_element && oracle_entry_count(c) == 0,
            c->per_element && c->index->shape.at[c->axis] < oracle_entry_count(c),
            is_sorted && c->extents.rank > 1,
            is_sorted && c->first_index,
            c->index_form == INDEX_OFFSETS && c->source,
            c->second_out && c->second_out->strides[0] != out->strides[0],
            c->operation == CASE_SCATTER_MIN && !c->second_out,
            c->operation == CASE_SCATTER_MEAN && out->dtype != c->dtype};
        for (int feature = 0; feature < FEATURES; feature++)
            reached[feature] += features[feature];
        case_free(c);
    }
    for (int feature = 0; feature < FEATURES; feature++)
        cr_expect_gt(reached[feature], 0, "feature %d", feature);
}
