/* What each operation brings: a generator, an oracle and a call. */
#ifndef CASES_OPERATIONS_H
#define CASES_OPERATIONS_H

#include "draw.h"
#include "stage.h"

/* Fills in the case's operands and options. */
typedef void generate_function(generator *g);

/* Sets the case's status, and its outputs' `after`, which start as copies of `before`. */
typedef void oracle_function(test_case *c);

typedef samesum_status call_function(const case_stage *stage, const test_case *c);

/* An exact or complex operation borrows the functions of the ordinary one. A generator may also
 * hand its case over to another operation. */
typedef struct {
    const char *name;
    unsigned dtypes; /* a bit for each */
    generate_function *generate;
    oracle_function *oracle;
    call_function *call;
} operation_entry;

extern const operation_entry operation_table[CASE_OPERATIONS];

generate_function generate_index_add, generate_index_add_backward, generate_gather,
    generate_gather_dot, generate_copy, generate_plan_counts, generate_coalesce, generate_add_n,
    generate_square_sum, generate_square_sum_backward, generate_to_dense, generate_sparse_add,
    generate_count_sketch, generate_count_sketch_backward, generate_sketch_apply,
    generate_sketch_transpose, generate_sketch_hashes, generate_allclose, generate_compare,
    generate_add_along_axis, generate_take_along_axis, generate_extreme, generate_mean,
    generate_index_add_sorted, generate_count_sketch_matrix, generate_sketch_apply_matrix,
    generate_deposit, generate_interpolate, generate_interpolate_gradient, generate_assign,
    generate_update, generate_pool, generate_square_sum_n;

oracle_function oracle_scatter, oracle_scatter_backward, oracle_gather, oracle_gather_dot,
    oracle_copy, oracle_plan_counts, oracle_coalesce, oracle_add_n, oracle_square_sum,
    oracle_square_sum_backward, oracle_to_dense, oracle_sparse_add, oracle_sketch_apply,
    oracle_sketch_transpose, oracle_sketch_hashes, oracle_allclose, oracle_compare, oracle_extreme,
    oracle_count_sketch_matrix, oracle_sketch_apply_matrix, oracle_deposit, oracle_interpolate,
    oracle_interpolate_gradient, oracle_assign, oracle_update, oracle_pool, oracle_square_sum_n;

call_function call_index_add, call_index_add_backward, call_gather, call_gather_dot, call_copy,
    call_plan_counts, call_coalesce, call_on_inputs, call_square_sum, call_square_sum_backward,
    call_to_dense, call_sparse_add, call_count_sketch, call_count_sketch_backward,
    call_sketch_apply, call_sketch_transpose, call_sketch_hashes, call_allclose, call_compare,
    call_add_along_axis, call_take_along_axis, call_scatter_max, call_scatter_min,
    call_scatter_mean, call_count_sketch_matrix, call_sketch_apply_matrix, call_deposit,
    call_interpolate, call_interpolate_gradient, call_assign, call_update, call_pool, call_sum;

generate_function generate_digest, generate_compare_in_ulps, generate_max_from_table,
    generate_mean_from_table, generate_accumulator, generate_broken_plan;
oracle_function oracle_digest, oracle_broken_plan;
call_function call_digest, call_accumulator, call_broken_plan;

#endif
