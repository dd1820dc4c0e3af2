/* Cases for the operations of along_axis.h. */
#include "generate.h"
#include "operations.h"

indexed_shapes draw_table_and_lines(generator *g, int least_rank) {
    indexed_shapes shapes = {.entries = draw_entries_shape(g, 1)};
    while (shapes.entries.rank < least_rank)
        shapes.entries = tuple_joined(shapes.entries, TUPLE(1));
    shapes.table = tuple_with(&shapes.entries, g->c->axis, g->sizes.rows);
    draw_axis_option(g, shapes.table.rank, 0);
    draw_lines(g, shapes.entries);
    return shapes;
}

tuple telling_length(const generator *g, tuple values) {
    const test_case *c = g->c;
    if (c->source || c->index->shape.at[c->axis] == g->sizes.length)
        return values;
    int axes_after = c->index->shape.rank - 1 - c->axis;
    values = tuple_padded(values, axes_after + 1);
    return tuple_with(&values, values.rank - 1 - axes_after, g->sizes.length);
}

void generate_add_along_axis(generator *g) {
    test_case *c = g->c;
    draw_order(g);
    c->index_form = one_in(&g->form, 4) ? INDEX_SORTED : INDEX_UNSORTED;
    indexed_shapes shapes = draw_table_and_lines(g, 1);
    tuple values = telling_length(g, draw_broadcast(g, shapes.entries, -1));
    c->x.values = draw_input(g, "values", c->dtype, values);
    draw_table_to_add_to(g, shapes.table);
}

void generate_take_along_axis(generator *g) {
    test_case *c = g->c;
    c->options.ordered = !one_in(&g->form, 6);
    indexed_shapes shapes = draw_table_and_lines(g, 1);
    tuple a = tuple_padded(draw_broadcast(g, shapes.table, c->axis), shapes.table.rank);
    c->x.values = draw_input(g, "a", c->dtype, a);
    draw_output(g, c->dtype, shapes.entries);
}
