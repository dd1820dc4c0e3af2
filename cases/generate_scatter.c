/* Cases for the operations of scatter.h. */
#include "generate.h"
#include "operations.h"

static tuple draw_values_by_element(generator *g) {
    test_case *c = g->c;
    c->index_form = one_in(&g->form, 4) ? INDEX_SORTED : INDEX_UNSORTED;
    indexed_shapes shapes = draw_table_and_lines(g, 2);
    tuple values = telling_length(g, draw_source(g, shapes.entries));
    c->x.values = draw_input(g, "values", c->dtype, tuple_padded(values, shapes.entries.rank));

    /* An index of (1, N) for N entries could be one for each row too, and would be refused. */
    tuple *index = &c->index->shape;
    if (index->rank == 2 && c->axis == 0 && index->at[0] == 1 && index->at[1] == g->sizes.length &&
        index->at[1] > 1) {
        index->at[0] = index->at[1];
        c->index->strides[0] = 0;
    }
    return shapes.table;
}

static tuple draw_values_by_row(generator *g) {
    static const index_form forms[] = {INDEX_UNSORTED, INDEX_UNSORTED, INDEX_UNSORTED,
                                       INDEX_SORTED,   INDEX_SORTED,   INDEX_OFFSETS};
    test_case *c = g->c;
    c->index_form = RANDOM_ITEM(&g->form, forms);
    indexed_shapes shapes = draw_table_and_index(g);
    if (c->planned)
        c->options.sorted = one_in(&g->form, 4); /* which has no effect beside a plan */
    tuple values = draw_source(g, shapes.entries);
    c->x.values = draw_input(g, "values", c->dtype, values);

    /* Between two matrices, an index of (1, N) would be one for each element. */
    if (!c->planned && c->index->shape.rank == 2 && shapes.table.rank == 2 && values.rank == 2)
        *c->index = operand_line(c->index, &TUPLE(0, 0), 1);
    return shapes.table;
}

/* Everything but the outputs. Returns their shape. */
static tuple draw_scatter(generator *g) {
    g->c->options.ordered = !one_in(&g->form, 6); /* which must change no bit */
    return random_below(&g->form, 5) < 2 ? draw_values_by_element(g) : draw_values_by_row(g);
}

void generate_extreme(generator *g) {
    static const value_style telling[] = {VALUES_TIED, VALUES_TIED, VALUES_SPECIAL, VALUES_SPECIAL,
                                          VALUES_ZEROS};
    if (one_in(&g->form, 2))
        g->style = RANDOM_ITEM(&g->form, telling);
    tuple table = draw_scatter(g);
    draw_output(g, g->c->dtype, table);
    if (!one_in(&g->form, 4))
        g->c->second_out = draw_operand(g, "positions", SAMESUM_I64, table, LAYOUT_NO_REPEATS);
}

void generate_mean(generator *g) {
    /* Both give subnormal quotients; tied integers give small sums to round down. */
    if (one_in(&g->form, 4))
        g->style = one_in(&g->form, 3) ? VALUES_TIED : VALUES_SUBNORMAL;
    tuple table = draw_scatter(g);
    draw_output(g, draw_wider_dtype(g), table);
}

/* An integer mean of one more addend than it counts could pass its dtype. */
static void draw_starting_table(generator *g) {
    test_case *c = g->c;
    operand *out = c->out.values;
    c->options.a_is = (int32_t)random_below(&g->form, SAMESUM_A_IS_FILL + 1);
    if (c->options.a_is == SAMESUM_A_IS_ADDEND && !is_real_type(c->dtype))
        c->options.a_is = SAMESUM_A_IS_ENTRY;
    c->a = one_in(&g->form, 2) ? out : draw_input(g, "a", out->dtype, out->shape);
    fill_values(g, c->a, g->style);
}

/* Some tables are far larger than their index. */
static void generate_from_table(generator *g, case_operation operation) {
    if (!g->is_sized && one_in(&g->form, 4)) {
        g->sizes.rows += g->sizes.length;
        g->sizes.length = smaller(g->sizes.length, 3);
    }
    g->c->operation = operation;
    operation_table[operation].generate(g);
    draw_starting_table(g);
}

void generate_max_from_table(generator *g) {
    generate_from_table(g, one_in(&g->form, 4) ? CASE_SCATTER_MIN : CASE_SCATTER_MAX);
}

void generate_mean_from_table(generator *g) {
    generate_from_table(g, CASE_SCATTER_MEAN);
}
