/* square_sum and its backward. The dense forms take the stored rows of the row-sparse ones. */
#include "cases.h"

enum { DENSE, ROW_SPARSE };
enum { ROWS_PER_STORED_ROW = 4 };

typedef struct {
    samesum_sparse x;
    /* The rest belongs to the form that is being timed. */
    bool x_is_sparse, sums_are_sparse;
    samesum_sparse sums, x_gradient;
    samesum_options options;
} squares;

static void make_data(pool *p, workload *w, void *state) {
    squares *s = state;
    row_law even = {w->stored * ROWS_PER_STORED_ROW, 0, false};
    draw_sparse(p, &s->x, 1, even, w->stored, w->dtype, w->width);
}

static samesum_array argument(const samesum_sparse *array, bool sparse) {
    return sparse ? (samesum_array){.sparse = array} : (samesum_array){.dense = &array->values};
}

static samesum_status forward(samesum_context *ctx, void *state) {
    squares *s = state;
    samesum_array x = argument(&s->x, s->x_is_sparse);
    samesum_array sums = argument(&s->sums, s->sums_are_sparse);
    return samesum_square_sum(ctx, &sums, &x, &s->options);
}

static samesum_status backward(samesum_context *ctx, void *state) {
    squares *s = state;
    samesum_array x = argument(&s->x, s->x_is_sparse);
    samesum_array sums = argument(&s->sums, s->sums_are_sparse);
    samesum_array out = argument(&s->x_gradient, s->x_is_sparse);
    return samesum_square_sum_backward(ctx, &out, &x, &sums, &s->options);
}

static void prepare_forward(pool *p, workload *w, void *state, int variant) {
    squares *s = state;
    s->x_is_sparse = variant == ROW_SPARSE;
    s->sums_are_sparse = s->x_is_sparse && w->axis == 1;
    s->options = (samesum_options)SAMESUM_OPTIONS_DEFAULTS;
    s->options.axis = w->axis;

    samesum_dtype accumulator = w->dtype == SAMESUM_F64 ? SAMESUM_F64 : SAMESUM_F32;
    int64_t rows = w->axis == 1 ? w->stored : 1;
    int64_t width = w->axis == 1 ? 1 : w->width;
    s->sums = pool_sparse(p, accumulator, s->x.num_rows, rows, width);
    w->touched = rows * width;
}

/* The forward's result serves as the gradient. */
static void prepare_backward(pool *p, workload *w, void *state, int variant) {
    squares *s = state;
    prepare_forward(p, w, s, variant);
    s->x_gradient = pool_sparse(p, w->dtype, s->x.num_rows, w->stored, w->width);
    if (pool_ok(p))
        pool_check(p, forward(p->ctx, s));
}

static const form forms[] = {
    {"square_sum", "dense", prepare_forward, forward, .variant = DENSE},
    {"square_sum", "row-sparse", prepare_forward, forward, .variant = ROW_SPARSE},
    {"square_sum_backward", "dense", prepare_backward, backward, .variant = DENSE},
    {"square_sum_backward", "row-sparse", prepare_backward, backward, .variant = ROW_SPARSE},
    {0},
};

const family square_sum_family = {"square_sum", sizeof(squares), make_data, forms};
