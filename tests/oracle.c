/* The oracle's own arithmetic, and what the generator reaches. No device takes part. */
#include <criterion/criterion.h>
#include <math.h>

#include "cases/list.h"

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

Test(oracle, small_cases_already_reach_every_feature) {
    enum { FEATURES = 16 };
    int reached[FEATURES] = {0};
    case_list list = standard_case_list(NEWEST_CASE_LIST);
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
