/* Cases for the operations of sketch.h and matrix.h. */
#include "operations.h"

typedef struct {
    tuple columns;
    tuple buckets;
} sketch_shapes;

static sketch_shapes draw_sketching(generator *g) {
    sketch_shapes shapes = {.columns = draw_entries_shape(g, 1)};
    shapes.buckets = tuple_with(&shapes.columns, g->c->axis, g->sizes.rows);
    draw_axis_option(g, shapes.columns.rank, shapes.columns.rank - 1);
    if (!g->is_routed) /* some of their kernels only write */
        draw_accumulate(g, false);
    draw_alpha(g);
    return shapes;
}

static void draw_h_and_s(generator *g) {
    int64_t columns = g->sizes.length;
    draw_order(g);
    draw_index(g, TUPLE(g->sizes.rows), true);
    g->c->s = draw_factor(g, "s", one_in(&g->form, 3) ? TUPLE(1, columns) : TUPLE(columns));
}

static sketch_shapes draw_given_hashes(generator *g) {
    draw_h_and_s(g);
    return draw_sketching(g);
}

/* Draws the buckets' gradient and the columns'. */
static void draw_gradients(generator *g, const char *name, sketch_shapes shapes) {
    samesum_dtype grad_dtype;
    samesum_dtype out_dtype;
    draw_backward_dtypes(g, &grad_dtype, &out_dtype);
    g->c->x.values = draw_input(g, name, grad_dtype, shapes.buckets);
    draw_output(g, out_dtype, shapes.columns);
}

void generate_count_sketch(generator *g) {
    sketch_shapes shapes = draw_given_hashes(g);
    g->c->x.values = draw_input(g, "x", g->c->dtype, shapes.columns);
    draw_output(g, draw_wider_dtype(g), shapes.buckets);
}

void generate_count_sketch_backward(generator *g) {
    draw_gradients(g, "grad", draw_given_hashes(g));
}

/* The entries of a column take their share of the case's elements. */
static void draw_nnz(generator *g) {
    static const int64_t limits[] = {1, 1, 4, 8, 8, 70};
    samesum_sketch *sketch = &g->c->sketch;
    sketch->out_dim = g->sizes.rows = larger(g->sizes.rows, 1);
    int64_t drawn = draw_extent(&g->form, RANDOM_ITEM(&g->form, limits));
    sketch->nnz = smaller(g->is_sized ? larger(sketch->nnz, 1) : drawn, sketch->out_dim);
    /* Only a power of 4 has weights that keep an unordered sum exact. */
    if (!g->c->options.ordered)
        sketch->nnz = sketch->nnz >= 4 ? 4 : 1;
    g->sizes.length = (g->sizes.length + sketch->nnz - 1) / sketch->nnz;
}

static void draw_chunk(generator *g, int64_t columns) {
    static const int64_t offsets[] = {0, 0, 1, 1000, (INT64_C(1) << 32) - 3, INT64_C(1) << 50};
    test_case *c = g->c;
    c->sketch.seed = random_bits(&g->form);
    c->options.offset = RANDOM_ITEM(&g->form, offsets);
    c->sketch.in_dim = larger(c->options.offset + columns + random_below(&g->form, 2), 1);
}

static void generate_sparse_sketch(generator *g) {
    test_case *c = g->c;
    g->sizes.length *= g->sizes.outer;
    g->sizes.rows = 2 * g->sizes.length;
    int64_t num_rows = draw_logical_rows(g);
    tuple inner = draw_axes(g, g->sizes.inner, highest_rank(g) - 1);
    draw_chunk(g, num_rows);
    draw_axis_option(g, inner.rank + 1, 0);
    draw_accumulate(g, false);
    draw_alpha(g);
    c->x =
        draw_sparse_input(g, "x", c->dtype, tuple_joined(TUPLE(g->sizes.length), inner), num_rows);
    draw_output(g, draw_wider_dtype(g), tuple_joined(TUPLE(c->sketch.out_dim), inner));
}

void generate_sketch_apply(generator *g) {
    draw_order(g);
    draw_nnz(g);
    if (!g->is_routed && one_in(&g->form, 3)) {
        generate_sparse_sketch(g);
        return;
    }
    draw_chunk(g, g->sizes.length);
    sketch_shapes shapes = draw_sketching(g);
    g->c->x.values = draw_input(g, "x", g->c->dtype, shapes.columns);
    draw_output(g, draw_wider_dtype(g), shapes.buckets);
}

void generate_sketch_transpose(generator *g) {
    draw_order(g);
    draw_nnz(g);
    draw_chunk(g, g->sizes.length);
    draw_gradients(g, "y", draw_sketching(g));
}

void generate_sketch_hashes(generator *g) {
    test_case *c = g->c;
    g->sizes.rows = draw_logical_rows(g);
    draw_nnz(g);
    draw_chunk(g, g->sizes.length);
    tuple shape = TUPLE(c->sketch.nnz, g->sizes.length);
    bool narrow = one_in(&g->form, 2) && c->sketch.out_dim <= INT32_MAX;
    draw_output(g, narrow ? SAMESUM_I32 : SAMESUM_I64, shape);
    c->second_out = draw_operand(g, "s", c->dtype, shape, LAYOUT_NO_REPEATS);
}

static void draw_matrix_and_output(generator *g) {
    draw_axis_option(g, 2, 1);
    draw_accumulate(g, false);
    draw_alpha(g);
    draw_matrix(g);
    draw_output(g, draw_wider_dtype(g), tuple_with(&g->c->matrix.shape, g->c->axis, g->sizes.rows));
}

void generate_count_sketch_matrix(generator *g) {
    int64_t columns = draw_matrix_form(g, false);
    int64_t entries_each = g->sizes.length;
    g->sizes.length = columns;
    g->c->index_form = one_in(&g->form, 6) ? INDEX_SORTED : INDEX_UNSORTED;
    draw_h_and_s(g);
    g->sizes.length = entries_each;
    draw_matrix_and_output(g);
}

void generate_sketch_apply_matrix(generator *g) {
    draw_order(g);
    draw_nnz(g);
    draw_chunk(g, draw_matrix_form(g, true));
    draw_matrix_and_output(g);
}
