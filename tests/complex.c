/* Complex data. The oracle's cases cover every layout and option, and the rest is by hand. */
#include <math.h>
#include <stdlib.h>

#include "support/against_oracle.h"

DEVICE_SUITE(complex);

/* Compound literals, which last as long as the calling block. */
#define COMPLEX(parts) ((samesum_tensor[]){complex_view(parts)})
#define C64(...) COMPLEX(MATRIX(SAMESUM_F32, LENGTH_OF(VALUES(__VA_ARGS__)) / 2, __VA_ARGS__))

static samesum_tensor *unwritten_parts(int64_t count) {
    return tensor_filled(SAMESUM_F32, TUPLE(count, 2), UNWRITTEN);
}

Test(complex, matches_the_oracle) {
    for (int operation = CASE_COMPLEX_INDEX_ADD; operation <= CASE_COMPLEX_SKETCH_TRANSPOSE;
         operation++)
        check_random_cases(operation);
}

Test(complex, dtypes_have_sizes_and_names) {
    cr_expect(samesum_dtype_size(SAMESUM_C64) == 8 && samesum_dtype_size(SAMESUM_C128) == 16);
    cr_expect_str_eq(samesum_dtype_name(SAMESUM_C64), "c64");
    cr_expect_str_eq(samesum_dtype_name(SAMESUM_C128), "c128");
    cr_expect(!samesum_dtype_size(SAMESUM_C128 + 1) && !samesum_dtype_name(SAMESUM_C128 + 1));
}

Test(complex, tensors_are_created_written_and_read_in_whole_elements) {
    const double first[] = {1, 2, 3, 4}, second[] = {5, 6};
    double found[4];
    samesum_tensor *z = tensor_from(SAMESUM_C128, TUPLE(2), first);
    samesum_tensor last = view_of(z, 1, TUPLE(1), TUPLE(1));
    ASSERT_OK(samesum_write(ctx, &last, second));
    ASSERT_OK(samesum_read(ctx, found, z));
    cr_expect_arr_eq(found, VALUES(1, 2, 5, 6), sizeof found);
}

Test(complex, an_infinite_part_leaves_the_other_alone) {
    samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(2, 2), 0);
    ASSERT_OK(samesum_index_add(ctx, COMPLEX(out), INDEX(IDS(1, 0, 1)),
                                C64(0, 1, INFINITY, 1, 4, 1),
                                OPTIONS(.weights = VECTOR(SAMESUM_F32, 2, 1, 0.5), .alpha = 2)));
    EXPECT_VALUES(out, INFINITY, 2, 4, 5);
}

Test(complex, parts_are_not_taken_for_heads) {
    samesum_tensor *out = unwritten_parts(2), *weights = MATRIX(SAMESUM_F32, 1, 10, 100);
    samesum_tensor *table = C64(1, 2, 3, 4), rows = view_of(COMPLEX(out), 0, TUPLE(1), TUPLE(1));
    EXPECT_ERROR(samesum_gather(ctx, &rows, INDEX(IDS(0)), table, OPTIONS(.weights = weights)),
                 SAMESUM_BAD_ARGUMENT, "gather: weights has shape (1, 2), not (1)");
    samesum_tensor heads = view_of(table, 0, TUPLE(1, 2), TUPLE(2, 1));
    rows = view_of(&rows, 0, TUPLE(1, 2), TUPLE(2, 1));
    ASSERT_OK(samesum_gather(ctx, &rows, INDEX(IDS(0)), &heads, OPTIONS(.weights = weights)));
    EXPECT_VALUES(out, 10, 20, 300, 400);
}

Test(complex, elements_are_strided_and_need_only_their_parts_alignment) {
    samesum_tensor *from = VECTOR(SAMESUM_F32, 0, 1, 2, 0, 0, 3, 4);
    samesum_tensor *to = tensor_filled(SAMESUM_F32, TUPLE(5), UNWRITTEN);
    samesum_tensor a = view_of(from, 5, TUPLE(2), TUPLE(-2)),
                   out = view_of(to, 1, TUPLE(2), TUPLE(1));
    a.dtype = out.dtype = SAMESUM_C64;
    ASSERT_OK(samesum_copy(ctx, &out, &a));
    EXPECT_VALUES(to, UNWRITTEN, 3, 4, 1, 2);
    a.offset -= 2;
    EXPECT_ERROR(samesum_copy(ctx, &out, &a), SAMESUM_BAD_ARGUMENT,
                 "copy: a is not aligned to its 4-byte parts");
}

Test(complex, views_that_share_only_one_part_overlap) {
    samesum_tensor *parts = unwritten_parts(2);
    samesum_tensor out = view_of(parts, 0, NO_AXES, NO_AXES),
                   a = view_of(parts, 1, NO_AXES, NO_AXES);
    a.dtype = out.dtype = SAMESUM_C64;
    EXPECT_ERROR(samesum_copy(ctx, &out, &a), SAMESUM_OVERLAP, "copy: a overlaps out");
}

Test(complex, no_entries_give_zeros) {
    samesum_tensor *out = unwritten_parts(2), *none = tensor_from(SAMESUM_C64, TUPLE(0), NULL);
    ASSERT_OK(samesum_scatter_mean(ctx, COMPLEX(out),
                                   INDEX(tensor_from(SAMESUM_I32, TUPLE(0), NULL)), none, NULL));
    EXPECT_ALL(out, 0);
}

Test(complex, a_starting_table_is_an_entry_an_addend_or_a_fill_of_a_mean) {
    static const double means[][6] = {
        {160, 3, 7, -0.0, 4, 1}, {240, 4.5, 7, -0.0, 8, 2}, {180, 3, 7, -0.0, 2, 5}};
    for (int a_is = 0; a_is < 3; a_is++) {
        samesum_tensor *out = unwritten_parts(3);
        ASSERT_OK(samesum_scatter_mean(ctx, COMPLEX(out), INDEX(IDS(0, 2, 0)),
                                       C64(200, 2, 2, 5, 160, 4),
                                       OPTIONS(.a = C64(120, 3, 7, -0.0, 6, -3), .a_is = a_is)));
        expect_values(__LINE__, out, means[a_is], 6);
    }
}

/* The oracle's means have no starting table, so this holds them against the real call. */
Test(complex, a_mean_from_a_starting_table_has_the_bits_of_the_real_call_on_the_parts) {
    for (int form = 0; form < 4; form++) {
        bool by_element = form & 1, has_values = form & 2;
        samesum_tensor *a = tensor_of_noise(SAMESUM_F32, TUPLE(4, 3, 2));
        samesum_tensor *values = tensor_of_noise(SAMESUM_F32, TUPLE(3, 3, 2));
        samesum_tensor *real = tensor_filled(SAMESUM_F32, TUPLE(4, 3, 2), UNWRITTEN);
        samesum_tensor *out = tensor_filled(SAMESUM_F32, TUPLE(3, 4, 2), UNWRITTEN);
        samesum_tensor transposed = view_of(COMPLEX(out), 0, TUPLE(4, 3), TUPLE(1, 4));
        samesum_tensor *index =
            by_element ? MATRIX(SAMESUM_I32, 3, 0, 1, 2, 0, 3, 2, 1, 1, 2) : IDS(3, 0, 3);
        samesum_tensor for_parts =
            by_element ? view_of(index, 0, TUPLE(3, 3, 1), TUPLE(3, 1, 0)) : *index;
        ASSERT_OK(samesum_scatter_mean(ctx, real, INDEX(&for_parts), has_values ? values : NULL,
                                       OPTIONS(.a = a)));
        ASSERT_OK(samesum_scatter_mean(ctx, &transposed, INDEX(index),
                                       has_values ? COMPLEX(values) : NULL,
                                       OPTIONS(.a = COMPLEX(a))));
        ASSERT_OK(samesum_scatter_mean(ctx, COMPLEX(a), INDEX(index),
                                       has_values ? COMPLEX(values) : NULL,
                                       OPTIONS(.a = COMPLEX(a))));
        double *expected = read_values(real);
        expect_values(__LINE__, a, expected, 24);
        ASSERT_OK(samesum_copy(ctx, COMPLEX(real), &transposed));
        expect_values(__LINE__, real, expected, 24);
        free(expected);
    }
}

Test(complex, messages_have_the_callers_shapes) {
    samesum_tensor *parts = unwritten_parts(3), *out = COMPLEX(parts),
                   *three = C64(1, 2, 3, 4, 5, 6);
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, 1)), three, NULL), SAMESUM_BAD_ARGUMENT,
                 "index_add: values has shape (3), which does not broadcast to (2)");
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, 1, 2)), three, OPTIONS(.axis = 1)),
                 SAMESUM_BAD_ARGUMENT, "index_add: axis is 1, but out has shape (3)");
    EXPECT_ERROR(samesum_index_add(ctx, out, INDEX(IDS(0, 3, 2)), three, NULL), SAMESUM_BAD_INDEX,
                 "index_add: index[1] is 3, outside 0..2");
    samesum_tensor column = view_of(out, 0, TUPLE(3, 1), TUPLE(1, 1));
    samesum_tensor values = view_of(three, 0, TUPLE(3, 1), TUPLE(1, 1));
    EXPECT_ERROR(
        samesum_scatter_mean(ctx, &column, INDEX(MATRIX(SAMESUM_I32, 1, 0, 1, 2)), &values, NULL),
        SAMESUM_BAD_ARGUMENT,
        "scatter_mean: index has shape (1, 3), which may be one for each row or for each "
        "column: pass a vector for the rows, or broadcast it to (3, 3)");
    EXPECT_ALL(parts, UNWRITTEN);
}

Test(complex, data_has_up_to_15_axes) {
    samesum_tensor *parts = unwritten_parts(1), out = complex_view(parts), a = *C64(1, 2);
    for (; out.rank < 15; out.rank++)
        out.shape[out.rank] = 1;
    ASSERT_OK(samesum_copy(ctx, &out, &a));
    EXPECT_VALUES(parts, 1, 2);
    out.shape[out.rank++] = 1;
    EXPECT_ERROR(samesum_copy(ctx, &out, &a), SAMESUM_BAD_ARGUMENT,
                 "copy: out has rank 16, outside 0..15 for a complex dtype");
}

#define EXPECT_BAD_DTYPE(call, message) EXPECT_ERROR(call, SAMESUM_BAD_DTYPE, message)

Test(complex, factors_and_indices_are_real_and_nothing_is_promoted) {
    samesum_tensor *parts = unwritten_parts(1), *out = COMPLEX(parts), *z = C64(1, 2), *id = IDS(0);
    samesum_tensor *real = VECTOR(SAMESUM_F32, UNWRITTEN), *wide = VECTOR(SAMESUM_F64, 1);
    EXPECT_BAD_DTYPE(samesum_index_add(ctx, out, INDEX(id), z, OPTIONS(.weights = z)),
                     "index_add: weights is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_gather(ctx, out, INDEX(id), z, OPTIONS(.weights = wide)),
                     "gather: weights is f64, but c64 data needs f32");
    EXPECT_BAD_DTYPE(samesum_index_add(ctx, out, INDEX(id), z, OPTIONS(.device_alpha = z)),
                     "index_add: device_alpha is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_count_sketch(ctx, out, INDEX(id), z, z, NULL),
                     "count_sketch: s is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_count_sketch(ctx, out, INDEX(z), real, z, NULL),
                     "count_sketch: h is c64, not i32 or i64 or a float type");
    EXPECT_BAD_DTYPE(samesum_add_along_axis(ctx, out, z, z, NULL),
                     "add_along_axis: index is c64, not i32 or i64");
    EXPECT_BAD_DTYPE(samesum_index_add(ctx, out, INDEX(id), real, NULL),
                     "index_add: out is c64, but f32 data needs f32");
    EXPECT_BAD_DTYPE(samesum_index_add(ctx, out, INDEX(id), z, OPTIONS(.a = real)),
                     "index_add: a is f32, not c64");
    EXPECT_BAD_DTYPE(samesum_scatter_mean(ctx, real, INDEX(id), z, NULL),
                     "scatter_mean: out is f32, but c64 data needs c64");
    EXPECT_BAD_DTYPE(samesum_scatter_mean(ctx, out, INDEX(id), id, NULL),
                     "scatter_mean: out is c64, but i64 data needs i64");
    EXPECT_BAD_DTYPE(samesum_copy(ctx, out, tensor_from(SAMESUM_C128, TUPLE(1), VALUES(1, 2))),
                     "copy: out is c64, not c128");
    EXPECT_ALL(parts, UNWRITTEN);
    EXPECT_ALL(real, UNWRITTEN);
}

Test(complex, operations_that_are_not_linear_refuse_it) {
    samesum_tensor *parts = unwritten_parts(1), *out = COMPLEX(parts), *z = C64(1, 2), *id = IDS(0);
    samesum_tensor *real = VECTOR(SAMESUM_F32, 1);
    samesum_sparse rows = {.num_rows = 1, .rows = *id, .values = *z};
    bool close;
    EXPECT_BAD_DTYPE(samesum_scatter_max(ctx, out, NULL, INDEX(id), z, NULL),
                     "scatter_max: values is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_scatter_min(ctx, out, NULL, INDEX(id), real, NULL),
                     "scatter_min: out is c64, not f32");
    EXPECT_BAD_DTYPE(samesum_gather_dot(ctx, out, INDEX(id), z, z, NULL),
                     "gather_dot: a is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_square_sum(ctx, DENSE(out), SPARSE(&rows), NULL),
                     "square_sum: x.values is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_square_sum_backward(ctx, DENSE(out), DENSE(z), DENSE(z), NULL),
                     "square_sum_backward: x is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_allclose(ctx, &close, id, z, NULL),
                     "allclose: b is c64, but must be real");
    EXPECT_BAD_DTYPE(samesum_allclose_into(ctx, out, id, id, NULL),
                     "allclose: verdict is c64, not an integer type");
    samesum_accumulator total = {.dtype = SAMESUM_C64, .rank = 1, .shape = {1}};
    int64_t words = 12;
    EXPECT_BAD_DTYPE(samesum_accumulator_words(&words, &total),
                     "accumulator_words: total is c64, but must be real");
    total.dtype = SAMESUM_F32, total.limbs = *tensor_filled(SAMESUM_I64, TUPLE(words), 0);
    EXPECT_BAD_DTYPE(samesum_accumulator_add(ctx, &total, INDEX(id), z, NULL),
                     "accumulator_add: values is c64, but must be real");
    EXPECT_ALL(parts, UNWRITTEN);
}
