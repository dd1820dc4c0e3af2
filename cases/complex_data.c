#include "complex_data.h"

#include <stdlib.h>
#include <string.h>

case_operation operation_on_parts(case_operation operation, bool wants_exact) {
    static const case_operation on_parts[CASE_OPERATIONS][2] = {
        [CASE_COMPLEX_INDEX_ADD] = {CASE_INDEX_ADD, CASE_EXACT_INDEX_ADD},
        [CASE_COMPLEX_INDEX_ADD_SORTED] = {CASE_INDEX_ADD_SORTED, CASE_EXACT_INDEX_ADD_SORTED},
        [CASE_COMPLEX_INDEX_ADD_BACKWARD] = {CASE_INDEX_ADD_BACKWARD,
                                             CASE_EXACT_INDEX_ADD_BACKWARD},
        [CASE_COMPLEX_GATHER] = {CASE_GATHER, CASE_GATHER},
        [CASE_COMPLEX_COPY] = {CASE_COPY, CASE_COPY},
        [CASE_COMPLEX_ADD_ALONG_AXIS] = {CASE_ADD_ALONG_AXIS, CASE_EXACT_ADD_ALONG_AXIS},
        [CASE_COMPLEX_TAKE_ALONG_AXIS] = {CASE_TAKE_ALONG_AXIS, CASE_TAKE_ALONG_AXIS},
        [CASE_COMPLEX_SCATTER_MEAN] = {CASE_SCATTER_MEAN, CASE_EXACT_SCATTER_MEAN},
        [CASE_COMPLEX_COALESCE] = {CASE_COALESCE, CASE_EXACT_COALESCE},
        [CASE_COMPLEX_ADD_N] = {CASE_ADD_N, CASE_EXACT_ADD_N},
        [CASE_COMPLEX_TO_DENSE] = {CASE_TO_DENSE, CASE_TO_DENSE},
        [CASE_COMPLEX_SPARSE_ADD] = {CASE_SPARSE_ADD, CASE_SPARSE_ADD},
        [CASE_COMPLEX_COUNT_SKETCH] = {CASE_COUNT_SKETCH, CASE_EXACT_COUNT_SKETCH},
        [CASE_COMPLEX_COUNT_SKETCH_BACKWARD] = {CASE_COUNT_SKETCH_BACKWARD,
                                                CASE_EXACT_COUNT_SKETCH_BACKWARD},
        [CASE_COMPLEX_SKETCH_APPLY] = {CASE_SKETCH_APPLY, CASE_EXACT_SKETCH_APPLY},
        [CASE_COMPLEX_SKETCH_TRANSPOSE] = {CASE_SKETCH_TRANSPOSE, CASE_EXACT_SKETCH_TRANSPOSE},
        [CASE_COMPLEX_COUNT_SKETCH_MATRIX] = {CASE_COUNT_SKETCH_MATRIX,
                                              CASE_EXACT_COUNT_SKETCH_MATRIX},
        [CASE_COMPLEX_SKETCH_APPLY_MATRIX] = {CASE_SKETCH_APPLY_MATRIX,
                                              CASE_EXACT_SKETCH_APPLY_MATRIX},
    };
    /* The gaps in the table read as index_add, which is no row's second. */
    bool is_complex = on_parts[operation][1] != CASE_INDEX_ADD;
    return is_complex ? on_parts[operation][wants_exact] : operation;
}

static void mark_data(test_case *c) {
    operand *const data[] = {c->out.values, c->x.values, c->a};
    for (int i = 0; i < LENGTH_OF(data); i++)
        if (data[i])
            data[i]->is_complex = true;
    for (int i = 0; i < c->input_count; i++)
        c->inputs[i].values->is_complex = true;
}

/* Returns the operand with its real parts, and gives it new images with other values. */
static operand draw_imaginary_parts(generator *g, operand *tensor) {
    operand real = *tensor;
    tensor->before = must_allocate(tensor->size, 1);
    tensor->after = NULL;
    memset(tensor->before, GUARD, (size_t)tensor->size);
    fill_values(g, tensor, g->style);
    return real;
}

/* Frees the two images, which may both be NULL. `shift` bytes of the guard move to the front. */
static unsigned char *interleaved(unsigned char *real, unsigned char *imaginary, int64_t size,
                                  int64_t part, int64_t shift) {
    if (!real)
        return NULL;
    unsigned char *both = must_allocate(2 * size, 1);
    memset(both, GUARD, (size_t)(2 * size));
    for (int64_t at = 0; at + part < size; at += part) {
        memcpy(both + shift + 2 * at, real + at, (size_t)part);
        memcpy(both + shift + 2 * at + part, imaginary + at, (size_t)part);
    }
    free(real);
    free(imaginary);
    return both;
}

static void join_parts(generator *g, operand *tensor, const operand *real) {
    int64_t part = format_of(tensor->dtype)->bits / 8;
    /* An element need only be aligned to its parts. */
    int64_t shift = !g->plain && one_in(&g->form, 3) ? part : 0;
    tensor->before = interleaved(real->before, tensor->before, tensor->size, part, shift);
    tensor->after = interleaved(real->after, tensor->after, tensor->size, part, shift);
    tensor->size *= 2;
    tensor->offset = 2 * tensor->offset + shift;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        tensor->strides[axis] *= 2;
    tensor->strides[tensor->shape.rank] = 1;
    tensor->shape = tuple_joined(tensor->shape, TUPLE(2));
}

void add_imaginary_parts(generator *g, void (*expect)(generator *g)) {
    test_case *c = g->c;
    mark_data(c);
    operand *reals = must_allocate(c->operand_count, sizeof *reals);
    for (int i = 0; i < c->operand_count; i++)
        if (c->operands[i]->is_complex)
            reals[i] = draw_imaginary_parts(g, c->operands[i]);
    expect(g);
    for (int i = 0; i < c->operand_count; i++)
        if (c->operands[i]->is_complex)
            join_parts(g, c->operands[i], &reals[i]);
    free(reals);
}
