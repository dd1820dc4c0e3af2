/* Cases for the operations of dense.h and plan.h. */
#include "generate.h"
#include "operations.h"

static tuple draw_extents(generator *g) {
    tuple extents = draw_axes(g, g->sizes.rows, 6);
    return extents.rank > 0 ? extents : TUPLE(1);
}

indexed_shapes draw_table_and_index(generator *g) {
    bool has_offsets = g->c->index_form == INDEX_OFFSETS;
    tuple extents = has_offsets ? TUPLE(g->sizes.rows) : draw_extents(g);
    indexed_shapes shapes = {.entries = draw_entries_shape(g, extents.rank)};
    shapes.table = tuple_spliced(&shapes.entries, g->c->axis, 1, &extents);
    draw_axis_option(g, shapes.table.rank, 0);
    if (has_offsets)
        draw_offsets(g, g->sizes.rows);
    else
        draw_index(g, extents, false);
    return shapes;
}

static indexed_shapes draw_indexing(generator *g) {
    draw_order(g);
    return draw_table_and_index(g);
}

void draw_table_to_add_to(generator *g, tuple table) {
    test_case *c = g->c;
    draw_alpha(g);
    draw_accumulate(g, true);
    samesum_dtype dtype = draw_wider_dtype(g);
    draw_output(g, dtype, table);
    if (c->accumulate && one_in(&g->form, 3))
        c->a = one_in(&g->form, 4) ? c->out.values : draw_input(g, "a", dtype, table);
}

void generate_index_add(generator *g) {
    test_case *c = g->c;
    indexed_shapes shapes = draw_indexing(g);
    c->x.values = draw_input(g, "values", c->dtype, draw_source(g, shapes.entries));
    draw_weights(g, shapes.entries);
    draw_table_to_add_to(g, shapes.table);
}

void generate_assign(generator *g) {
    test_case *c = g->c;
    indexed_shapes shapes = draw_table_and_index(g);
    c->x.values = draw_input(g, "values", c->dtype, draw_broadcast(g, shapes.entries, -1));
    c->accumulate = true;
    draw_output(g, c->dtype, shapes.table);
    if (one_in(&g->form, 3))
        c->a = one_in(&g->form, 4) ? c->out.values : draw_input(g, "a", c->dtype, shapes.table);
}

void generate_index_add_sorted(generator *g) {
    g->c->index_form = one_in(&g->form, 3) ? INDEX_OFFSETS : INDEX_SORTED;
    generate_index_add(g);
}

void generate_index_add_backward(generator *g) {
    samesum_dtype grad_dtype;
    samesum_dtype out_dtype;
    draw_backward_dtypes(g, &grad_dtype, &out_dtype);
    indexed_shapes shapes = draw_indexing(g);
    g->c->x.values = draw_input(g, "grad", grad_dtype, shapes.table);
    draw_weights(g, shapes.entries);
    draw_alpha(g);
    draw_accumulate(g, false);
    draw_output(g, out_dtype, draw_source(g, shapes.entries));
}

void generate_gather(generator *g) {
    indexed_shapes shapes = draw_indexing(g);
    g->c->x.values = draw_input(g, "a", g->c->dtype, shapes.table);
    draw_weights(g, shapes.entries);
    draw_output(g, draw_wider_dtype(g), shapes.entries);
}

void generate_gather_dot(generator *g) {
    test_case *c = g->c;
    samesum_dtype a_dtype;
    samesum_dtype b_dtype;
    draw_backward_dtypes(g, &a_dtype, &b_dtype);
    indexed_shapes shapes = draw_indexing(g);
    c->x.values = draw_input(g, "a", a_dtype, shapes.table);
    c->y.values = draw_input(g, "b", b_dtype, draw_source(g, shapes.entries));
    draw_alpha(g);
    draw_accumulate(g, false);

    tuple shape = TUPLE(g->sizes.length);
    if (c->axis + 1 < shapes.entries.rank && !g->is_sized && one_in(&g->form, 3))
        shape = tuple_joined(shape, TUPLE(shapes.entries.at[c->axis + 1]));
    draw_output(g, draw_wider_dtype(g), shape);
}

void generate_copy(generator *g) {
    tuple shape = one_in(&g->form, 40) && !g->is_sized ? NO_AXES : draw_entries_shape(g, 1);
    g->c->x.values = draw_input(g, "a", g->c->dtype, draw_broadcast(g, shape, -1));
    draw_output(g, g->c->dtype, shape);
}

void generate_plan_counts(generator *g) {
    g->c->planned = true;
    draw_index(g, draw_extents(g), false);
    draw_output(g, g->c->dtype, g->c->extents);
}
