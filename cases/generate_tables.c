/* Cases for the operations of tables.h. */
#include <stdlib.h>

#include "generate.h"
#include "operations.h"

/* A state of squares is mostly not negative, or its roots would all be NaN. */
static operand *draw_state(generator *g, tuple shape, bool holds_squares) {
    samesum_dtype dtype = accumulator_type(g->c->dtype);
    operand *state = draw_operand(g, "state", dtype, shape, LAYOUT_NO_REPEATS);
    fill_values(g, state, g->style);
    FOR_EACH (walk, shape) {
        uint64_t bits = operand_bits(state, &walk.position);
        if (holds_squares && !one_in(&g->data, 64))
            image_set(state, state->before, &walk.position, bits & ~format_of(dtype)->sign);
    }
    return state;
}

static void draw_optimiser(generator *g, tuple table) {
    static const double rates[] = {0.1, 0.001, 1.0 / 3, 2.7}, epsilons[] = {1e-8, 1e-10, 0, 0.3};
    static const double betas[] = {0.9, 0.999, 0.5, 0}, decays[] = {0, 0, 0.01, 0.7};
    test_case *c = g->c;
    samesum_optimiser *o = &c->optimiser;
    *o = (samesum_optimiser)SAMESUM_OPTIMISER_DEFAULTS;
    o->rule = (int32_t)random_below(&g->form, SAMESUM_ADAM + 1);
    o->lr = RANDOM_ITEM(&g->form, rates);
    o->eps = RANDOM_ITEM(&g->form, epsilons);
    o->betas[0] = RANDOM_ITEM(&g->form, betas);
    o->betas[1] = RANDOM_ITEM(&g->form, betas);
    o->weight_decay = RANDOM_ITEM(&g->form, decays);
    o->step = 1 + random_below(&g->form, one_in(&g->form, 4) ? INT64_C(1) << 40 : 3000);
    o->seed = random_bits(&g->form);
    o->stochastic = !one_in(&g->form, 4);
    if (o->rule != SAMESUM_SGD)
        c->state[0] = draw_state(g, o->rule == SAMESUM_ROWWISE_ADAGRAD ? TUPLE(table.at[0]) : table,
                                 o->rule != SAMESUM_ADAM);
    if (o->rule == SAMESUM_ADAM)
        c->state[1] = draw_state(g, table, true);
}

static void draw_unsummed_gradient(generator *g, samesum_dtype dtype, tuple shape) {
    test_case *c = g->c;
    c->options.exact = one_in(&g->form, 8);
    c->index_form = one_in(&g->form, 6) ? INDEX_SORTED : INDEX_UNSORTED;
    draw_index(g, TUPLE(g->sizes.rows), false);
    c->x.values = draw_input(g, "grad", dtype, draw_source(g, shape));
    if (one_in(&g->form, 2))
        c->weights = draw_input(g, "weights", one_in(&g->form, 2) ? dtype : accumulator_type(dtype),
                                TUPLE(g->sizes.length));
}

void generate_update(generator *g) {
    test_case *c = g->c;
    fold_outer(g);
    tuple shape = draw_rows_shape(g), table = tuple_with(&shape, 0, g->sizes.rows);
    bool takes_halves = c->dtype == SAMESUM_F32 && one_in(&g->form, 5);
    samesum_dtype dtype = !takes_halves         ? draw_wider_dtype(g)
                          : one_in(&g->form, 2) ? SAMESUM_F16
                                                : SAMESUM_BF16;
    int64_t form = random_below(&g->form, 10);
    if (form == 0)
        c->x.values = draw_input(g, "grad", dtype, table);
    else if (form <= 2)
        c->x = draw_sparse_input(g, "grad", dtype, shape, g->sizes.rows);
    else
        draw_unsummed_gradient(g, dtype, shape);
    c->out.values = draw_operand(g, "table", c->dtype, table, LAYOUT_NO_REPEATS);
    fill_values(g, c->out.values, g->style);
    draw_optimiser(g, table);
}

static void draw_ids(generator *g, int64_t batch) {
    test_case *c = g->c;
    int64_t n = g->sizes.length, bags = batch * c->bags.tables;
    c->index = draw_operand(g, "offsets", draw_index_dtype(g, n, false), TUPLE(bags + 1),
                            LAYOUT_NO_REPEATS);
    c->bags.ids = draw_operand(g, "ids", draw_index_dtype(g, g->sizes.rows + MOST_TABLES, false),
                               TUPLE(n), LAYOUT_NO_REPEATS);
    int64_t *members = draw_members(&g->data, n, bags);
    int64_t *counts = must_allocate(bags + 1, sizeof *counts);
    for (int64_t i = 0; i < n; i++)
        counts[members[i]]++;
    int64_t bad = n > 0 && take_fault(g, 2) ? random_below(&g->data, n) : -1;
    for (int64_t bag = 0, i = 0; bag <= bags; bag++) {
        image_set(c->index, c->index->before, &TUPLE(bag), (uint64_t)i);
        for (int64_t end = i + counts[bag]; i < end; i++) {
            int64_t rows = c->bags.starts[bag / batch + 1] - c->bags.starts[bag / batch];
            int64_t id = i != bad ? random_below(&g->data, rows) : one_in(&g->data, 2) ? rows : -1;
            image_set(c->bags.ids, c->bags.ids->before, &TUPLE(i), (uint64_t)id);
        }
    }
    if (take_fault(g, 1))
        plant_bad_offset(g, c->index);
    free(counts);
    free(members);
}

static operand *draw_listing(generator *g, const char *name) {
    samesum_dtype dtype = one_in(&g->form, 2) ? SAMESUM_I32 : SAMESUM_I64;
    return one_in(&g->form, 4)
               ? NULL
               : draw_operand(g, name, dtype, TUPLE(g->sizes.length), LAYOUT_NO_REPEATS);
}

void generate_pool(generator *g) {
    test_case *c = g->c;
    fold_outer(g);
    int64_t tables = c->bags.tables = 1 + random_below(&g->form, MOST_TABLES);
    for (int64_t t = 0; t < tables; t++)
        c->bags.starts[t + 1] =
            c->bags.starts[t] + 1 + random_below(&g->form, g->sizes.rows / tables + 1);
    int64_t batch = draw_extent(&g->form, g->sizes.length / tables);
    batch = g->sizes.length == 0 && one_in(&g->form, 2) ? 0 : batch;
    c->bags.averages = one_in(&g->form, 3);
    c->options.exact = one_in(&g->form, 8);
    c->index_form = INDEX_OFFSETS;
    c->offsets_end = g->sizes.length;
    c->extents = TUPLE(tables * batch);
    draw_ids(g, batch);
    tuple row = draw_axes(g, g->sizes.inner, highest_rank(g) - 2);
    c->x.values =
        draw_input(g, "table", c->dtype, tuple_joined(TUPLE(c->bags.starts[tables]), row));
    draw_weights(g, tuple_joined(TUPLE(g->sizes.length), row));
    draw_output(g, draw_wider_dtype(g), tuple_joined(TUPLE(batch, tables), row));
    c->second_out = draw_listing(g, "index");
    c->bags.source = draw_listing(g, "source");
}
