/* From a case to the public API. The macros make compound literals, which last as long as the
 * calling block. */
#include <stdlib.h>

#include "operations.h"

static const samesum_options *fill_options(samesum_options *options, const case_stage *stage,
                                           const test_case *c) {
    *options = c->options;
    options->device_alpha = stage_view(stage, c->device_alpha);
    options->source = stage_view(stage, c->source);
    options->weights = stage_view(stage, c->weights);
    options->a = stage_view(stage, c->a);
    return options;
}

typedef struct {
    samesum_array array;
    samesum_sparse sparse;
} array_storage;

static const samesum_array *fill_array(array_storage *storage, const case_stage *stage,
                                       const operand_array *array) {
    if (!array->rows) {
        storage->array.dense = stage_view(stage, array->values);
        return &storage->array;
    }
    storage->sparse.num_rows = array->num_rows;
    storage->sparse.rows = *stage_view(stage, array->rows);
    storage->sparse.values = *stage_view(stage, array->values);
    if (array->count)
        storage->sparse.count = *stage_view(stage, array->count);
    storage->array.sparse = &storage->sparse;
    return &storage->array;
}

static const samesum_matrix *fill_matrix(samesum_matrix *matrix, const case_stage *stage,
                                         const test_case *c) {
    *matrix = (samesum_matrix){(int32_t)c->matrix.format,
                               {c->matrix.shape.at[0], c->matrix.shape.at[1]},
                               *stage_view(stage, c->matrix.places[0]),
                               *stage_view(stage, c->matrix.places[1]),
                               *stage_view(stage, c->x.values)};
    return matrix;
}

#define MATRIX fill_matrix(&(samesum_matrix){0}, stage, c)
#define DENSE(member) stage_view(stage, c->member.values)
#define ARRAY(member) fill_array(&(array_storage){0}, stage, &c->member)
#define INDEX (&(samesum_index){c->planned ? NULL : stage_view(stage, c->index), stage->plan})
#define POINTS                                                                                     \
    (&(samesum_points){stage_view(stage, c->coordinates), stage_view(stage, c->grid_index)})
#define OPTIONS fill_options(&(samesum_options){0}, stage, c)

samesum_status call_index_add(const case_stage *stage, const test_case *c) {
    return samesum_index_add(stage->ctx, DENSE(out), INDEX, DENSE(x), OPTIONS);
}

samesum_status call_assign(const case_stage *stage, const test_case *c) {
    return samesum_assign(stage->ctx, DENSE(out), INDEX, DENSE(x), OPTIONS);
}

samesum_status call_index_add_backward(const case_stage *stage, const test_case *c) {
    return samesum_index_add_backward(stage->ctx, DENSE(out), INDEX, DENSE(x), OPTIONS);
}

samesum_status call_gather(const case_stage *stage, const test_case *c) {
    return samesum_gather(stage->ctx, DENSE(out), INDEX, DENSE(x), OPTIONS);
}

samesum_status call_gather_dot(const case_stage *stage, const test_case *c) {
    return samesum_gather_dot(stage->ctx, DENSE(out), INDEX, DENSE(x), DENSE(y), OPTIONS);
}

samesum_status call_add_along_axis(const case_stage *stage, const test_case *c) {
    return samesum_add_along_axis(stage->ctx, DENSE(out), stage_view(stage, c->index), DENSE(x),
                                  OPTIONS);
}

samesum_status call_take_along_axis(const case_stage *stage, const test_case *c) {
    return samesum_take_along_axis(stage->ctx, DENSE(out), stage_view(stage, c->index), DENSE(x),
                                   OPTIONS);
}

samesum_status call_scatter_max(const case_stage *stage, const test_case *c) {
    return samesum_scatter_max(stage->ctx, DENSE(out), stage_view(stage, c->second_out), INDEX,
                               DENSE(x), OPTIONS);
}

samesum_status call_scatter_min(const case_stage *stage, const test_case *c) {
    return samesum_scatter_min(stage->ctx, DENSE(out), stage_view(stage, c->second_out), INDEX,
                               DENSE(x), OPTIONS);
}

samesum_status call_scatter_mean(const case_stage *stage, const test_case *c) {
    return samesum_scatter_mean(stage->ctx, DENSE(out), INDEX, DENSE(x), OPTIONS);
}

samesum_status call_copy(const case_stage *stage, const test_case *c) {
    return samesum_copy(stage->ctx, DENSE(out), DENSE(x));
}

samesum_status call_plan_counts(const case_stage *stage, const test_case *c) {
    return samesum_plan_counts(stage->ctx, DENSE(out), stage->plan);
}

samesum_status call_coalesce(const case_stage *stage, const test_case *c) {
    return samesum_coalesce(stage->ctx, ARRAY(out)->sparse, INDEX, DENSE(x), OPTIONS);
}

samesum_status call_on_inputs(const case_stage *stage, const test_case *c) {
    array_storage *storage = must_allocate(c->input_count, sizeof *storage);
    samesum_array *inputs = must_allocate(c->input_count, sizeof *inputs);
    for (int i = 0; i < c->input_count; i++)
        inputs[i] = *fill_array(&storage[i], stage, &c->inputs[i]);
    samesum_status status =
        c->operation == CASE_ADD_N
            ? samesum_add_n(stage->ctx, ARRAY(out), inputs, c->input_count, OPTIONS)
            : samesum_square_sum_n(stage->ctx, DENSE(out), inputs, c->input_count, OPTIONS);
    free(inputs);
    free(storage);
    return status;
}

samesum_status call_sum(const case_stage *stage, const test_case *c) {
    return samesum_sum(stage->ctx, ARRAY(out), ARRAY(x), OPTIONS);
}

samesum_status call_square_sum(const case_stage *stage, const test_case *c) {
    return samesum_square_sum(stage->ctx, ARRAY(out), ARRAY(x), OPTIONS);
}

samesum_status call_square_sum_backward(const case_stage *stage, const test_case *c) {
    return samesum_square_sum_backward(stage->ctx, ARRAY(out), ARRAY(x), ARRAY(y), OPTIONS);
}

samesum_status call_to_dense(const case_stage *stage, const test_case *c) {
    return samesum_to_dense(stage->ctx, DENSE(out), ARRAY(x)->sparse);
}

samesum_status call_sparse_add(const case_stage *stage, const test_case *c) {
    return samesum_sparse_add(stage->ctx, DENSE(out), ARRAY(x)->sparse, OPTIONS);
}

samesum_status call_count_sketch(const case_stage *stage, const test_case *c) {
    return samesum_count_sketch(stage->ctx, DENSE(out), INDEX, stage_view(stage, c->s), DENSE(x),
                                OPTIONS);
}

samesum_status call_count_sketch_backward(const case_stage *stage, const test_case *c) {
    return samesum_count_sketch_backward(stage->ctx, DENSE(out), INDEX, stage_view(stage, c->s),
                                         DENSE(x), OPTIONS);
}

samesum_status call_sketch_apply(const case_stage *stage, const test_case *c) {
    return samesum_sketch_apply(stage->ctx, DENSE(out), &c->sketch, ARRAY(x), OPTIONS);
}

samesum_status call_sketch_transpose(const case_stage *stage, const test_case *c) {
    return samesum_sketch_transpose(stage->ctx, DENSE(out), &c->sketch, DENSE(x), OPTIONS);
}

samesum_status call_sketch_hashes(const case_stage *stage, const test_case *c) {
    return samesum_sketch_hashes(stage->ctx, DENSE(out), stage_view(stage, c->second_out),
                                 &c->sketch, OPTIONS);
}

samesum_status call_count_sketch_matrix(const case_stage *stage, const test_case *c) {
    return samesum_count_sketch_matrix(stage->ctx, DENSE(out), INDEX, stage_view(stage, c->s),
                                       MATRIX, OPTIONS);
}

samesum_status call_sketch_apply_matrix(const case_stage *stage, const test_case *c) {
    return samesum_sketch_apply_matrix(stage->ctx, DENSE(out), &c->sketch, MATRIX, OPTIONS);
}

/* A comparison that waits has its result written to `out`, so that one judge serves both forms. */

samesum_status call_allclose(const case_stage *stage, const test_case *c) {
    if (!c->waits)
        return samesum_allclose_into(stage->ctx, DENSE(out), DENSE(x), DENSE(y), &c->tolerance);
    bool close = false;
    samesum_status status = samesum_allclose(stage->ctx, &close, DENSE(x), DENSE(y), &c->tolerance);
    const int64_t little_endian = close;
    return status ? status : samesum_write(stage->ctx, DENSE(out), &little_endian);
}

samesum_status call_compare(const case_stage *stage, const test_case *c) {
    if (!c->waits)
        return samesum_compare_into(stage->ctx, DENSE(out), DENSE(x), DENSE(y), &c->tolerance);
    samesum_report report;
    samesum_status status = samesum_compare(stage->ctx, &report, DENSE(x), DENSE(y), &c->tolerance);
    return status ? status : samesum_write(stage->ctx, DENSE(out), &report);
}

samesum_status call_digest(const case_stage *stage, const test_case *c) {
    if (!c->waits)
        return samesum_digest_into(stage->ctx, DENSE(out), ARRAY(x), NULL);
    uint64_t digest[2];
    samesum_status status = samesum_digest(stage->ctx, digest, ARRAY(x), NULL);
    return status ? status : samesum_write(stage->ctx, DENSE(out), digest);
}

samesum_status call_deposit(const case_stage *stage, const test_case *c) {
    return samesum_deposit(stage->ctx, DENSE(out), POINTS, DENSE(x), OPTIONS);
}

samesum_status call_interpolate(const case_stage *stage, const test_case *c) {
    return samesum_interpolate(stage->ctx, DENSE(out), POINTS, DENSE(x), OPTIONS);
}

samesum_status call_interpolate_gradient(const case_stage *stage, const test_case *c) {
    return samesum_interpolate_gradient(stage->ctx, DENSE(out), POINTS, DENSE(x), DENSE(y),
                                        stage_view(stage, c->s), OPTIONS);
}

samesum_status call_update(const case_stage *stage, const test_case *c) {
    samesum_optimiser optimiser = c->optimiser;
    optimiser.state[0] = stage_view(stage, c->state[0]);
    optimiser.state[1] = stage_view(stage, c->state[1]);
    return samesum_update(stage->ctx, DENSE(out), c->index ? INDEX : NULL, ARRAY(x), &optimiser,
                          OPTIONS);
}

samesum_status call_pool(const case_stage *stage, const test_case *c) {
    samesum_bags bags = {stage_view(stage, c->bags.ids), stage_view(stage, c->index),
                         c->bags.starts, c->bags.tables, c->bags.averages};
    return samesum_pool(stage->ctx, DENSE(out), stage_view(stage, c->second_out),
                        stage_view(stage, c->bags.source), DENSE(x), &bags, OPTIONS);
}
