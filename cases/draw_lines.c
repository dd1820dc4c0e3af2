/* An index for each element. Each of its lines along the axis is drawn as a vector is. */
#include "draw.h"

/* A bit for each axis that the index is broadcast along: none, all but the indexed one, which
 * leaves one line, or any. */
static unsigned draw_broadcast_axes(generator *g) {
    unsigned indexed = 1u << g->c->axis;
    if (g->is_sized || one_in(&g->form, 3))
        return 0;
    unsigned others = one_in(&g->form, 6) ? ~0u : (unsigned)random_bits(&g->form);
    return one_in(&g->form, 8) ? others | indexed : others & ~indexed;
}

static operand *draw_empty_index(generator *g, tuple shape) {
    unsigned broadcast = draw_broadcast_axes(g);
    unsigned by_stride = broadcast & (unsigned)random_bits(&g->form);
    for (int axis = 0; axis < shape.rank; axis++)
        if ((broadcast & ~by_stride) >> axis & 1)
            shape.at[axis] = 1;
    samesum_dtype dtype = draw_index_dtype(g, g->sizes.rows, false);
    operand *index =
        draw_operand(g, "index", dtype, shape, g->only_twist ? LAYOUT_ANY : LAYOUT_NO_REPEATS);
    for (int axis = 0; axis < shape.rank; axis++)
        if (by_stride >> axis & 1)
            index->strides[axis] = 0;
    return index;
}

static operand draw_some_line(generator *g, const tuple *starts) {
    tuple start = tuple_position(starts, random_below(&g->data, tuple_product(starts)));
    return operand_line(g->c->index, &start, g->c->axis);
}

static void plant_fault(generator *g, const tuple *starts) {
    const test_case *c = g->c;
    if (c->index_bounds != SAMESUM_BOUNDS_SKIP && take_fault(g, 2)) {
        /* In several lines, since the lowest position need not be in the first of them. */
        for (int i = 0; i < 3; i++) {
            operand line = draw_some_line(g, starts);
            plant_bad_indices(g, &line);
        }
    } else if (c->index_form == INDEX_SORTED && take_fault(g, 1)) {
        operand line = draw_some_line(g, starts);
        plant_disorder(g, &line);
    }
}

void draw_lines(generator *g, tuple entries) {
    test_case *c = g->c;
    c->per_element = true;
    draw_index_options(g, TUPLE(g->sizes.rows));
    c->index = draw_empty_index(g, entries);

    tuple starts = tuple_with(&c->index->shape, c->axis, 1);
    for (int axis = 0; axis < starts.rank; axis++)
        if (c->index->strides[axis] == 0)
            starts.at[axis] = smaller(starts.at[axis], 1);
    FOR_EACH (walk, starts) {
        operand line = operand_line(c->index, &walk.position, c->axis);
        fill_line(g, &line);
    }
    plant_fault(g, &starts);
}
