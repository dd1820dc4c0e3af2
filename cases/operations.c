#include "operations.h"

enum {
    WIDE_REALS = 1 << SAMESUM_F32 | 1 << SAMESUM_F64,
    REALS = WIDE_REALS | 1 << SAMESUM_F16 | 1 << SAMESUM_BF16,
    INDICES = 1 << SAMESUM_I32 | 1 << SAMESUM_I64,
    ONE_OF_EACH_SIZE = 1 << SAMESUM_I8 | 1 << SAMESUM_F16 | WIDE_REALS,
    ALL = REALS | INDICES | 1 << SAMESUM_I8 | 1 << SAMESUM_U8,
};

const operation_entry operation_table[CASE_OPERATIONS] = {
    [CASE_INDEX_ADD] = {"index_add", ALL, generate_index_add, oracle_scatter, call_index_add},
    [CASE_INDEX_ADD_BACKWARD] = {"index_add_backward", ALL, generate_index_add_backward,
                                 oracle_scatter_backward, call_index_add_backward},
    [CASE_GATHER] = {"gather", ALL, generate_gather, oracle_gather, call_gather},
    [CASE_GATHER_DOT] = {"gather_dot", ALL, generate_gather_dot, oracle_gather_dot,
                         call_gather_dot},
    [CASE_COPY] = {"copy", ALL, generate_copy, oracle_copy, call_copy},
    [CASE_PLAN_COUNTS] = {"plan_counts", INDICES, generate_plan_counts, oracle_plan_counts,
                          call_plan_counts},
    [CASE_COALESCE] = {"coalesce", ALL, generate_coalesce, oracle_coalesce, call_coalesce},
    [CASE_ADD_N] = {"add_n", ALL, generate_add_n, oracle_add_n, call_add_n},
    [CASE_SQUARE_SUM] = {"square_sum", ALL, generate_square_sum, oracle_square_sum,
                         call_square_sum},
    [CASE_SQUARE_SUM_BACKWARD] = {"square_sum_backward", ALL, generate_square_sum_backward,
                                  oracle_square_sum_backward, call_square_sum_backward},
    [CASE_TO_DENSE] = {"to_dense", ALL, generate_to_dense, oracle_to_dense, call_to_dense},
    [CASE_SPARSE_ADD] = {"sparse_add", ALL, generate_sparse_add, oracle_sparse_add,
                         call_sparse_add},
    [CASE_COUNT_SKETCH] = {"count_sketch", ALL, generate_count_sketch, oracle_scatter,
                           call_count_sketch},
    [CASE_COUNT_SKETCH_BACKWARD] = {"count_sketch_backward", ALL, generate_count_sketch_backward,
                                    oracle_scatter_backward, call_count_sketch_backward},
    [CASE_SKETCH_APPLY] = {"sketch_apply", REALS, generate_sketch_apply, oracle_sketch_apply,
                           call_sketch_apply},
    [CASE_SKETCH_TRANSPOSE] = {"sketch_transpose", REALS, generate_sketch_transpose,
                               oracle_sketch_transpose, call_sketch_transpose},
    [CASE_SKETCH_HASHES] = {"sketch_hashes", WIDE_REALS, generate_sketch_hashes,
                            oracle_sketch_hashes, call_sketch_hashes},
    [CASE_ALLCLOSE] = {"allclose", ALL, generate_allclose, oracle_allclose, call_allclose},
    [CASE_COMPARE] = {"compare", ALL, generate_compare, oracle_compare, call_compare},
    [CASE_ADD_ALONG_AXIS] = {"add_along_axis", ALL, generate_add_along_axis, oracle_scatter,
                             call_add_along_axis},
    [CASE_TAKE_ALONG_AXIS] = {"take_along_axis", ALL, generate_take_along_axis, oracle_gather,
                              call_take_along_axis},
    [CASE_SCATTER_MAX] = {"scatter_max", ALL, generate_extreme, oracle_extreme, call_scatter_max},
    [CASE_SCATTER_MIN] = {"scatter_min", ALL, generate_extreme, oracle_extreme, call_scatter_min},
    [CASE_SCATTER_MEAN] = {"scatter_mean", ALL, generate_mean, oracle_scatter, call_scatter_mean},
    [CASE_INDEX_ADD_SORTED] = {"index_add_sorted", ONE_OF_EACH_SIZE, generate_index_add_sorted,
                               oracle_scatter, call_index_add},
    [CASE_EXACT_INDEX_ADD] = {.name = "exact_index_add", .dtypes = ALL},
    [CASE_EXACT_INDEX_ADD_SORTED] = {.name = "exact_index_add_sorted", .dtypes = REALS},
    [CASE_EXACT_INDEX_ADD_BACKWARD] = {.name = "exact_index_add_backward",
                                       .dtypes = REALS | 1 << SAMESUM_I32},
    [CASE_EXACT_ADD_ALONG_AXIS] = {.name = "exact_add_along_axis", .dtypes = REALS},
    [CASE_EXACT_SCATTER_MEAN] = {.name = "exact_scatter_mean", .dtypes = REALS | 1 << SAMESUM_I8},
    [CASE_EXACT_COALESCE] = {.name = "exact_coalesce", .dtypes = REALS},
    [CASE_EXACT_ADD_N] = {.name = "exact_add_n", .dtypes = REALS | 1 << SAMESUM_I64},
    [CASE_EXACT_COUNT_SKETCH] = {.name = "exact_count_sketch", .dtypes = REALS},
    [CASE_EXACT_COUNT_SKETCH_BACKWARD] = {.name = "exact_count_sketch_backward", .dtypes = REALS},
    [CASE_EXACT_SKETCH_APPLY] = {.name = "exact_sketch_apply", .dtypes = REALS},
    [CASE_EXACT_SKETCH_TRANSPOSE] = {.name = "exact_sketch_transpose", .dtypes = REALS},
    [CASE_COMPLEX_INDEX_ADD] = {.name = "complex_index_add", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_INDEX_ADD_SORTED] = {.name = "complex_index_add_sorted", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_INDEX_ADD_BACKWARD] = {.name = "complex_index_add_backward",
                                         .dtypes = WIDE_REALS},
    [CASE_COMPLEX_GATHER] = {.name = "complex_gather", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_COPY] = {.name = "complex_copy", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_ADD_ALONG_AXIS] = {.name = "complex_add_along_axis", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_TAKE_ALONG_AXIS] = {.name = "complex_take_along_axis", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_SCATTER_MEAN] = {.name = "complex_scatter_mean", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_COALESCE] = {.name = "complex_coalesce", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_ADD_N] = {.name = "complex_add_n", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_TO_DENSE] = {.name = "complex_to_dense", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_SPARSE_ADD] = {.name = "complex_sparse_add", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_COUNT_SKETCH] = {.name = "complex_count_sketch", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_COUNT_SKETCH_BACKWARD] = {.name = "complex_count_sketch_backward",
                                            .dtypes = WIDE_REALS},
    [CASE_COMPLEX_SKETCH_APPLY] = {.name = "complex_sketch_apply", .dtypes = WIDE_REALS},
    [CASE_COMPLEX_SKETCH_TRANSPOSE] = {.name = "complex_sketch_transpose", .dtypes = WIDE_REALS},
    [CASE_COUNT_SKETCH_MATRIX] = {"count_sketch_matrix", ALL, generate_count_sketch_matrix,
                                  oracle_count_sketch_matrix, call_count_sketch_matrix},
    [CASE_SKETCH_APPLY_MATRIX] = {"sketch_apply_matrix", REALS, generate_sketch_apply_matrix,
                                  oracle_sketch_apply_matrix, call_sketch_apply_matrix},
    [CASE_EXACT_COUNT_SKETCH_MATRIX] = {.name = "exact_count_sketch_matrix", .dtypes = WIDE_REALS},
    [CASE_EXACT_SKETCH_APPLY_MATRIX] = {.name = "exact_sketch_apply_matrix", .dtypes = REALS},
    [CASE_COMPLEX_COUNT_SKETCH_MATRIX] = {.name = "complex_count_sketch_matrix",
                                          .dtypes = WIDE_REALS},
    [CASE_COMPLEX_SKETCH_APPLY_MATRIX] = {.name = "complex_sketch_apply_matrix",
                                          .dtypes = WIDE_REALS},
    [CASE_DIGEST] = {"digest", ALL, generate_digest, oracle_digest, call_digest},
    [CASE_COMPARE_IN_ULPS] = {"compare_in_ulps", REALS, generate_compare_in_ulps},
    [CASE_SCATTER_MAX_FROM_TABLE] = {"scatter_max_from_table", ALL, generate_max_from_table},
    [CASE_SCATTER_MEAN_FROM_TABLE] = {"scatter_mean_from_table", ALL, generate_mean_from_table},
    [CASE_ACCUMULATOR] = {"accumulator", REALS, generate_accumulator, oracle_scatter,
                          call_accumulator},
    [CASE_BROKEN_PLAN] = {"broken_plan", INDICES, generate_broken_plan, oracle_broken_plan,
                          call_broken_plan},
    [CASE_EVERY_PATH] = {.name = "every_path", .dtypes = ALL},
    [CASE_SPECIAL_SIZES] = {.name = "special_sizes", .dtypes = ALL},
    [CASE_LARGE_SIZES] = {.name = "large_sizes", .dtypes = 1 << SAMESUM_F32},
    [CASE_DEPOSIT] = {"deposit", REALS, generate_deposit, oracle_deposit, call_deposit},
    [CASE_INTERPOLATE] = {"interpolate", REALS, generate_interpolate, oracle_interpolate,
                          call_interpolate},
    [CASE_INTERPOLATE_GRADIENT] = {"interpolate_gradient", REALS, generate_interpolate_gradient,
                                   oracle_interpolate_gradient, call_interpolate_gradient},
    [CASE_EXACT_DEPOSIT] = {.name = "exact_deposit", .dtypes = REALS},
    [CASE_ASSIGN] = {"assign", ONE_OF_EACH_SIZE, generate_assign, oracle_assign, call_assign},
};

const char *case_operation_name(case_operation operation) {
    return operation_table[operation].name;
}

bool case_takes(case_operation operation, samesum_dtype dtype) {
    return operation_table[operation].dtypes >> dtype & 1;
}

bool case_only_moves_bits(case_operation operation) {
    return operation == CASE_TAKE_ALONG_AXIS || operation == CASE_SCATTER_MAX ||
           operation == CASE_SCATTER_MIN || operation == CASE_SCATTER_MAX_FROM_TABLE ||
           operation == CASE_DIGEST || operation == CASE_ASSIGN;
}

case_operation case_without_exact(case_operation operation) {
    static const case_operation plain[CASE_OPERATIONS] = {
        [CASE_EXACT_INDEX_ADD] = CASE_INDEX_ADD,
        [CASE_EXACT_INDEX_ADD_SORTED] = CASE_INDEX_ADD_SORTED,
        [CASE_EXACT_INDEX_ADD_BACKWARD] = CASE_INDEX_ADD_BACKWARD,
        [CASE_EXACT_ADD_ALONG_AXIS] = CASE_ADD_ALONG_AXIS,
        [CASE_EXACT_SCATTER_MEAN] = CASE_SCATTER_MEAN,
        [CASE_EXACT_COALESCE] = CASE_COALESCE,
        [CASE_EXACT_ADD_N] = CASE_ADD_N,
        [CASE_EXACT_COUNT_SKETCH] = CASE_COUNT_SKETCH,
        [CASE_EXACT_COUNT_SKETCH_BACKWARD] = CASE_COUNT_SKETCH_BACKWARD,
        [CASE_EXACT_SKETCH_APPLY] = CASE_SKETCH_APPLY,
        [CASE_EXACT_SKETCH_TRANSPOSE] = CASE_SKETCH_TRANSPOSE,
        [CASE_EXACT_COUNT_SKETCH_MATRIX] = CASE_COUNT_SKETCH_MATRIX,
        [CASE_EXACT_SKETCH_APPLY_MATRIX] = CASE_SKETCH_APPLY_MATRIX,
        [CASE_EXACT_DEPOSIT] = CASE_DEPOSIT,
    };
    /* The gaps in the table read as index_add. */
    bool is_exact = operation == CASE_EXACT_INDEX_ADD || plain[operation] != CASE_INDEX_ADD;
    return is_exact ? plain[operation] : operation;
}
