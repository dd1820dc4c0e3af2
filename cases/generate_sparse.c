/* Cases for the operations of sparse.h. */
#include "generate.h"
#include "operations.h"

enum { MOST_INPUTS = 3000, MOST_INPUTS_APART = 200 };

tuple draw_rows_shape(generator *g) {
    return tuple_joined(TUPLE(g->sizes.length), draw_axes(g, g->sizes.inner, highest_rank(g) - 1));
}

void fold_outer(generator *g) {
    g->sizes.length *= larger(g->sizes.outer, 1);
    g->sizes.rows *= larger(g->sizes.outer, 1);
    g->sizes.outer = 1;
}

void generate_coalesce(generator *g) {
    test_case *c = g->c;
    fold_outer(g);
    draw_order(g);
    int64_t num_rows = draw_logical_rows(g);
    tuple shape = draw_rows_shape(g);
    draw_index(g, TUPLE(num_rows), false);
    c->x.values = draw_input(g, "values", c->dtype, draw_source(g, shape));
    draw_weights(g, shape);
    draw_alpha(g);
    shape.at[0] = smaller(shape.at[0], num_rows);
    draw_sparse_output(g, draw_wider_dtype(g), shape, num_rows);
}

/* Shares the rows out among the inputs. */
static void draw_input_count(generator *g) {
    static const int64_t limits[] = {2, 4, 9, 9, 9, 70, 70, 300};
    case_sizes *sizes = &g->sizes;
    int64_t total = larger(sizes->outer, 1) * sizes->length;
    int64_t limit = one_in(&g->form, 30) ? MOST_INPUTS : RANDOM_ITEM(&g->form, limits);
    sizes->outer = draw_extent(&g->form, smaller(limit, total + 2));
    sizes->length = (total + sizes->outer - 1) / sizes->outer;
    sizes->rows = sizes->rows == 0 ? 0 : draw_extent(&g->form, 3 * sizes->length);
}

/* Returns the rows that the inputs can hold together. */
static int64_t draw_addends(generator *g, tuple shape, int64_t num_rows, int dense_percent) {
    test_case *c = g->c;
    int64_t capacity = 0;
    for (int i = 0; i < c->input_count; i++) {
        if (random_below(&g->form, 100) < dense_percent) {
            c->inputs[i].values = draw_input(g, "input", c->dtype, tuple_with(&shape, 0, num_rows));
            continue;
        }
        tuple stored = shape;
        if (!g->is_sized && one_in(&g->form, 2))
            stored.at[0] = random_below(&g->form, shape.at[0] + 1);
        c->inputs[i] = draw_sparse_input(g, "input", c->dtype, stored, num_rows);
        capacity += c->inputs[i].rows->shape.at[0];
    }
    return capacity;
}

static void draw_dense_total(generator *g, tuple shape) {
    test_case *c = g->c;
    draw_accumulate(g, false);
    operand_array *input = &c->inputs[random_below(&g->form, c->input_count)];
    bool in_place = !input->rows && one_in(&g->form, 2);
    draw_output(g, in_place ? c->dtype : draw_wider_dtype(g), shape);
    if (in_place) {
        input->values = c->out.values;
        fill_values(g, input->values, g->style);
    }
}

void generate_add_n(generator *g) {
    static const int dense_percents[] = {0, 30, 100};
    test_case *c = g->c;
    draw_order(g);
    if (!g->is_sized)
        draw_input_count(g);
    c->input_count = (int)g->sizes.outer;
    c->inputs = must_allocate(c->input_count, sizeof *c->inputs);
    c->one_buffer |= c->input_count > MOST_INPUTS_APART && !one_in(&g->form, 4);
    draw_alpha(g);

    tuple shape = draw_rows_shape(g);
    if (one_in(&g->form, 2)) {
        draw_addends(g, shape, g->sizes.rows, RANDOM_ITEM(&g->form, dense_percents));
        draw_dense_total(g, tuple_with(&shape, 0, g->sizes.rows));
        return;
    }
    int64_t num_rows = draw_logical_rows(g);
    shape.at[0] = smaller(draw_addends(g, shape, num_rows, 0), num_rows);
    draw_sparse_output(g, draw_wider_dtype(g), shape, num_rows);
}

/* Draws square_sum's axis and x. Returns x's logical shape, which is vast only if nothing dense
 * needs a value for each of its rows. */
static tuple draw_squared(generator *g, bool sums_are_sparse) {
    test_case *c = g->c;
    fold_outer(g);
    draw_order(g);
    c->axis = sums_are_sparse ? 1 : (int)random_below(&g->form, 3) - 1;
    draw_axis_option(g, 2, -1);

    tuple shape = TUPLE(g->sizes.length, g->sizes.inner);
    if (!g->is_sized && one_in(&g->form, 3))
        shape = TUPLE(g->sizes.inner, g->sizes.length);
    if (c->operation == CASE_SUM && c->axis < 0 && !g->is_sized && one_in(&g->form, 2)) {
        shape = TUPLE(8 + shape.at[0] % 300, 32 + shape.at[1] % 100);
        g->transposed = "x";
        c->x.values = draw_input(g, "x", c->dtype, shape);
        return shape;
    }
    if (one_in(&g->form, 2)) {
        c->x.values = draw_input(g, "x", c->dtype, shape);
        return shape;
    }
    g->sizes.rows += shape.at[0];
    int64_t num_rows = c->axis == 1 && !sums_are_sparse ? g->sizes.rows : draw_logical_rows(g);
    c->x = draw_sparse_input(g, "x", c->dtype, shape, num_rows);
    return tuple_with(&shape, 0, num_rows);
}

/* `shape` with the summed axes kept as 1, or dropped. */
static tuple draw_sums_shape(generator *g, tuple shape) {
    int axis = g->c->axis;
    bool keep = one_in(&g->form, 2);
    if (axis < 0)
        return keep ? TUPLE(1, 1) : NO_AXES;
    return keep ? tuple_with(&shape, axis, 1) : TUPLE(shape.at[1 - axis]);
}

void generate_square_sum(generator *g) {
    test_case *c = g->c;
    bool may_be_sparse = one_in(&g->form, 4);
    tuple logical = draw_squared(g, may_be_sparse);
    draw_alpha(g);
    samesum_dtype dtype = draw_wider_dtype(g);
    if (may_be_sparse && c->x.rows) {
        draw_sparse_output(g, dtype, draw_sums_shape(g, c->x.values->shape), logical.at[0]);
        return;
    }
    draw_accumulate(g, false);
    draw_output(g, dtype, draw_sums_shape(g, logical));
}

void generate_square_sum_n(generator *g) {
    test_case *c = g->c;
    draw_order(g);
    if (!g->is_sized)
        draw_input_count(g);
    c->input_count = (int)smaller(g->sizes.outer, MOST_INPUTS_APART);
    c->inputs = must_allocate(c->input_count, sizeof *c->inputs);
    samesum_dtype dtype = draw_wider_dtype(g);
    bool mixes = dtype == SAMESUM_F32 && one_in(&g->form, 2);
    for (int i = 0; i < c->input_count; i++) {
        samesum_dtype own = mixes ? (samesum_dtype)random_below(&g->form, dtype + 1) : c->dtype;
        tuple shape = draw_rows_shape(g);
        if (!g->is_sized && one_in(&g->form, 2))
            shape.at[0] = random_below(&g->form, shape.at[0] + 1);
        if (one_in(&g->form, 3))
            c->inputs[i] = draw_sparse_input(g, "input", own, shape, draw_logical_rows(g));
        else
            c->inputs[i].values = draw_input(g, "input", own, shape);
    }
    draw_alpha(g);
    draw_accumulate(g, false);
    draw_output(g, dtype, one_in(&g->form, 2) ? NO_AXES : TUPLE(1));
}

void generate_square_sum_backward(generator *g) {
    test_case *c = g->c;
    bool grad_is_sparse = one_in(&g->form, 3);
    tuple logical = draw_squared(g, grad_is_sparse);
    tuple grad_shape = draw_sums_shape(g, logical);
    if (grad_is_sparse) {
        grad_shape.at[0] = random_below(&g->form, 2 * c->x.values->shape.at[0] + 1);
        g->sizes.rows = c->x.rows ? g->sizes.rows : logical.at[0];
        c->y = draw_sparse_input(g, "grad", draw_wider_dtype(g), grad_shape, logical.at[0]);
    } else {
        c->y.values = draw_factor(g, "grad", grad_shape);
    }
    if (c->x.rows)
        draw_sparse_output(g, draw_wider_dtype(g), c->x.values->shape, logical.at[0]);
    else
        draw_output(g, draw_wider_dtype(g), logical);
}

/* Returns x's logical shape. */
static tuple draw_stored_rows(generator *g) {
    fold_outer(g);
    tuple shape = draw_rows_shape(g);
    if (!g->is_sized && one_in(&g->form, 2))
        g->sizes.rows += g->sizes.length;
    g->c->x = draw_sparse_input(g, "x", g->c->dtype, shape, g->sizes.rows);
    return tuple_with(&shape, 0, g->sizes.rows);
}

void generate_to_dense(generator *g) {
    draw_output(g, g->c->dtype, draw_stored_rows(g));
}

void generate_sparse_add(generator *g) {
    draw_order(g);
    tuple shape = draw_stored_rows(g);
    draw_alpha(g);
    g->c->accumulate = true;
    draw_output(g, draw_wider_dtype(g), shape);
}
