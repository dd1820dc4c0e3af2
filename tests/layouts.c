/* Every operation on views that are not dense, aligned and full. The random cases mix such layouts;
 * here each is certain to meet each operation, at sizes that would otherwise take the fast path. */
#include <stdlib.h>

#include "support/against_oracle.h"

DEVICE_SUITE(layouts);

static const case_sizes wide = {2, 80, 16, 8};
static const case_sizes narrow = {4, 80, 1, 8};

static case_twist twist;

static void run_twisted(uint64_t seed) {
    check_case(ctx, case_create_twisted(seed, wide, twist));
    check_case(ctx, case_create_twisted(seed, narrow, twist));
}

static void check_twist(case_twist chosen) {
    twist = chosen;
    for_each_operation(8, 0, run_twisted);
}

Test(layouts, every_operand_may_start_one_element_into_its_allocation) {
    check_twist(TWIST_MISALIGN);
}

Test(layouts, every_input_may_have_a_stride_of_0) {
    check_twist(TWIST_REPEAT);
}

Test(layouts, every_operand_may_be_reversed_sliced_padded_or_transposed) {
    check_twist(TWIST_REVERSE);
    check_twist(TWIST_SLICE);
    check_twist(TWIST_PAD_BY_PACKS);
    check_twist(TWIST_TRANSPOSE);
}

static void run_empty(uint64_t seed) {
    const case_sizes no_entries = {2, 0, 16, 8};
    const case_sizes no_width = {2, 80, 0, 8};
    check_case(ctx, case_create_sized(seed, no_entries));
    check_case(ctx, case_create_sized(seed, no_width));
}

Test(layouts, every_operation_takes_no_entries_and_no_width) {
    for_each_operation(8, 0, run_empty);
}

/* Those of a tensor's axes that are not in `mask`, and then those that are. */
static samesum_tensor with_axes_last(const samesum_tensor *tensor, unsigned mask) {
    samesum_tensor moved = *tensor;
    int placed = 0;
    for (unsigned is_last = 0; is_last < 2; is_last++) {
        for (int axis = 0; axis < tensor->rank; axis++) {
            if ((mask >> axis & 1) != is_last)
                continue;
            moved.shape[placed] = tensor->shape[axis];
            moved.strides[placed++] = tensor->strides[axis];
        }
    }
    return moved;
}

/* The 2-D form is what the oracle checks. */
static void compare_with_matrix(const samesum_tensor *x, const samesum_tensor *spare, tuple shape,
                                unsigned summed) {
    samesum_tensor moved = with_axes_last(x, summed);
    samesum_tensor packed = samesum_view(spare->memory, SAMESUM_F32, moved.rank, moved.shape);
    ASSERT_OK(samesum_copy(ctx, &packed, &moved));
    tuple kept = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        kept.at[axis] = summed >> axis & 1 ? 1 : shape.at[axis];
    int64_t rows = tuple_product(&kept);
    samesum_tensor matrix = samesum_view(spare->memory, SAMESUM_F32, 2,
                                         (int64_t[]){rows, tuple_product(&shape) / rows});
    samesum_tensor *expected = tensor_filled(SAMESUM_F32, TUPLE(rows), UNWRITTEN);
    samesum_tensor *out = tensor_filled(SAMESUM_F32, kept, UNWRITTEN);
    ASSERT_OK(samesum_square_sum(ctx, DENSE(expected), DENSE(&matrix), OPTIONS(.axis = 1)));
    ASSERT_OK(samesum_square_sum(ctx, DENSE(out), DENSE(x), OPTIONS(.axis = SAMESUM_UNIT_AXES)));
    double *values = read_values(expected);
    expect_values(__LINE__, out, values, rows);
    free(values);
}

Test(layouts, square_sum_along_any_axes_has_the_bits_of_a_matrix_with_those_axes_last) {
    const tuple shape = TUPLE(3, 2, 5, 2, 3, 7);
    double values[3 * 2 * 5 * 2 * 3 * 7];
    random_stream stream = {0};
    for (int i = 0; i < LENGTH_OF(values); i++)
        values[i] = (double)random_below(&stream, 1 << 24) / 1000;
    samesum_tensor *x = tensor_of(SAMESUM_F32, shape, values);
    samesum_tensor *spare = tensor_from(SAMESUM_F32, shape, NULL);
    for (unsigned summed = 0; summed < 1u << shape.rank; summed++)
        compare_with_matrix(x, spare, shape, summed);
}
