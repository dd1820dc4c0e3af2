/* Cases for the operations of points.h. Their sizes are the grids, the points of each, the channels
 * and the cells of each. */
#include "generate.h"
#include "operations.h"

enum { MOST_AXES = 3, MOST_INNER_AXES = 3 };

static tuple draw_extents(generator *g) {
    tuple extents = {1 + (int)random_below(&g->form, MOST_AXES), {0}};
    int64_t cells = g->sizes.rows;
    for (int k = 0; k < extents.rank - 1; k++) {
        extents.at[k] = 1 + random_below(&g->form, smaller(cells, 12));
        cells /= extents.at[k];
    }
    extents.at[extents.rank - 1] = cells;
    return extents;
}

/* Mostly anywhere in low..high, but also on a cell, at either end, and a hair from 0. */
static double draw_coordinate(random_stream *stream, int64_t low, int64_t high) {
    int64_t kind = random_below(stream, 16), cell = low + random_below(stream, high - low);
    double fraction = (double)(random_bits(stream) >> 11) * 0x1p-53;
    if (kind == 0 || low >= high)
        return (double)cell;
    if (kind == 1)
        return (double)(fraction < 0.5 ? low : high);
    if (kind == 2)
        return (low < 0 ? -0x1p-20 : 0x1p-20) * fraction;
    return (double)cell + fraction;
}

static void fill_coordinates(generator *g) {
    test_case *c = g->c;
    operand *x = c->coordinates;
    samesum_bounds bounds = c->options.bounds;
    bool are_crowded = one_in(&g->data, 4), may_stray = bounds == SAMESUM_BOUNDS_SKIP;
    int64_t elements = tuple_product(&x->shape);
    int64_t spoilt = !may_stray && take_fault(g, 1) ? random_below(&g->data, elements) : -1;
    FOR_EACH (walk, x->shape) {
        int64_t extent = c->extents.at[walk.position.at[x->shape.rank - 1]];
        int64_t low = may_stray ? -2 : bounds == SAMESUM_BOUNDS_WRAP ? -extent : 0;
        int64_t high = may_stray ? extent + 1 : extent - (bounds == SAMESUM_BOUNDS_ERROR);
        double value = are_crowded ? draw_coordinate(&g->data, 0, smaller(high, 2))
                                   : draw_coordinate(&g->data, low, high);
        if (walk.element == spoilt)
            value = one_in(&g->data, 2) ? (double)high + 0.25 : (double)low - 0.25;
        bool is_special =
            (may_stray && one_in(&g->data, 50)) || (walk.element == spoilt && one_in(&g->data, 3));
        image_set(x, x->before, &walk.position,
                  is_special ? draw_special(&g->data, x->dtype)
                             : number_to_bits(x->dtype, (number){value}));
    }
}

static operand *draw_list(generator *g, const char *name, int64_t extent) {
    samesum_bounds bounds = g->c->options.bounds;
    samesum_dtype dtype = one_in(&g->form, 2) ? SAMESUM_I32 : SAMESUM_I64;
    operand *list = draw_operand(g, name, dtype, TUPLE(g->sizes.length), LAYOUT_ANY);
    int64_t spoilt = take_fault(g, 3) ? random_below(&g->data, g->sizes.length) : -1;
    FOR_EACH (walk, list->shape) {
        int64_t value = random_below(&g->data, extent);
        if (bounds != SAMESUM_BOUNDS_ERROR && one_in(&g->data, 8))
            value -= extent;
        image_set(list, list->before, &walk.position,
                  (uint64_t)(walk.element == spoilt ? extent : value));
    }
    return list;
}

/* The table is the grid, and the entries are the points' values. */
static indexed_shapes draw_points(generator *g) {
    static const samesum_bounds policies[] = {SAMESUM_BOUNDS_ERROR, SAMESUM_BOUNDS_SKIP,
                                              SAMESUM_BOUNDS_SKIP, SAMESUM_BOUNDS_WRAP};
    test_case *c = g->c;
    c->options.ordered = true;
    c->options.bounds = c->index_bounds = RANDOM_ITEM(&g->form, policies);
    c->extents = draw_extents(g);
    tuple inner = draw_axes(g, g->sizes.inner, MOST_INNER_AXES), grids = TUPLE(g->sizes.outer);
    if (g->sizes.outer == 1 && one_in(&g->form, 2))
        grids = NO_AXES;
    else if (!g->is_sized && one_in(&g->form, 3))
        c->grid_index = draw_list(g, "index", g->sizes.outer);
    tuple points = tuple_joined(c->grid_index ? NO_AXES : grids, TUPLE(g->sizes.length));
    c->axis = points.rank - 1;
    c->coordinates = draw_operand(g, "coordinates", accumulator_type(c->dtype),
                                  tuple_joined(points, TUPLE(c->extents.rank)), LAYOUT_ANY);
    fill_coordinates(g);
    draw_accumulate(g, false);
    draw_alpha(g);
    return (indexed_shapes){tuple_joined(tuple_joined(grids, c->extents), inner),
                            tuple_joined(points, inner)};
}

void generate_deposit(generator *g) {
    test_case *c = g->c;
    g->trap_rarity = 0; /* weights would not leave a trap whole */
    indexed_shapes shapes = draw_points(g);
    tuple values = draw_broadcast(g, shapes.entries, -1);
    if (!g->is_sized && one_in(&g->form, 3)) {
        values = tuple_with(&shapes.entries, c->axis, 1 + random_below(&g->form, g->sizes.length));
        c->source = draw_list(g, "source", values.at[c->axis]);
    }
    c->x.values = draw_input(g, "values", c->dtype, values);
    draw_output(g, draw_wider_dtype(g), shapes.table);
}

void generate_interpolate(generator *g) {
    indexed_shapes shapes = draw_points(g);
    g->c->x.values = draw_input(g, "a", g->c->dtype, shapes.table);
    draw_output(g, draw_wider_dtype(g), shapes.entries);
}

void generate_interpolate_gradient(generator *g) {
    test_case *c = g->c;
    indexed_shapes shapes = draw_points(g);
    c->x.values = draw_input(g, "a", c->dtype, shapes.table);
    c->y.values = draw_input(g, "values", c->dtype, draw_broadcast(g, shapes.entries, -1));
    if (one_in(&g->form, 2)) {
        tuple shape = draw_broadcast(g, c->coordinates->shape, -1);
        c->s = draw_operand(g, "scale", c->coordinates->dtype, shape, LAYOUT_ANY);
        fill_values(g, c->s, g->style == VALUES_SPECIAL ? VALUES_SPECIAL : VALUES_ORDINARY);
    }
    draw_output(g, draw_wider_dtype(g), c->coordinates->shape);
}
