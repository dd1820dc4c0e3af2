#include "draw.h"

/* Where some kernel changes its ways: packs, runs, spans, sort tiles and digits. */
static const int64_t tiles[] = {4,    8,    16,   32,   64,    256,   512,
                                1024, 2048, 4096, 8192, 16384, 65536, 262144};

static const int64_t scale_elements[CASE_SCALES] = {
    64,    64,    64,    64,    260,   260,   260,   260,   1100,   1100,  1100,
    1100,  4200,  4200,  4200,  4200,  8400,  8400,  8400,  8400,   20000, 20000,
    20000, 20000, 40000, 40000, 70000, 70000, 70000, 70000, 140000, 530000};

int64_t draw_extent(random_stream *stream, int64_t limit) {
    int fitting = 0;
    while (fitting < LENGTH_OF(tiles) && tiles[fitting] <= limit)
        fitting++;
    if (fitting == 0 || one_in(stream, 2))
        return 1 + random_below(stream, limit);
    int64_t tile = tiles[fitting - 1 - random_below(stream, smaller(fitting, 3))];
    int64_t multiple = one_in(stream, 3) ? 1 + random_below(stream, smaller(limit / tile, 5)) : 1;
    return tile * multiple + random_below(stream, 3) - 1;
}

static int64_t whole_packs(int64_t elements) {
    return (elements + 7) / 8 * 8;
}

void draw_sizes(generator *g, int scale) {
    case_sizes *sizes = &g->sizes;
    int64_t room = scale_elements[scale];

    const int64_t widths[] = {1, 1, 4, 8, 8, 40, 40, 140, 520, room};
    sizes->inner = draw_extent(&g->form, smaller(RANDOM_ITEM(&g->form, widths), room / 4));
    if (g->plain && sizes->inner > 1)
        sizes->inner = whole_packs(sizes->inner);
    room /= sizes->inner;

    const int64_t heights[] = {3, 9, 9, 70, room};
    sizes->outer = 1;
    if (one_in(&g->form, sizes->inner == 1 ? 2 : 4))
        sizes->outer = draw_extent(&g->form, smaller(RANDOM_ITEM(&g->form, heights), room / 2));
    room /= sizes->outer;

    sizes->length = one_in(&g->form, 40) ? 1 : draw_extent(&g->form, room);
    if (g->plain && sizes->inner == 1 && one_in(&g->form, 2))
        sizes->length = whole_packs(sizes->length);

    const int64_t tables[] = {1, 4, sizes->length / 64, sizes->length / 8, sizes->length, room};
    sizes->rows = draw_extent(&g->form, RANDOM_ITEM(&g->form, tables));

    int64_t *const emptied[] = {&sizes->outer, &sizes->length, &sizes->length, &sizes->inner,
                                &sizes->rows};
    if (scale <= SCALE_SMALL && one_in(&g->form, 10)) {
        *RANDOM_ITEM(&g->form, emptied) = 0;
        g->owes_fault = false; /* a call with nothing to do need not look at its indices */
    }
}

/* Mostly a small divisor of `elements` other than 1, if there is one. */
static int64_t draw_divisor(generator *g, int64_t elements) {
    int64_t first = 2 + random_below(&g->form, 8);
    for (int64_t divisor = first; divisor > 1; divisor--)
        if (elements % divisor == 0)
            return divisor;
    return 1;
}

tuple draw_axes(generator *g, int64_t elements, int most_axes) {
    tuple axes = {elements != 1, {0}};
    if (g->is_routed)
        return elements == 1 ? NO_AXES : TUPLE(elements);
    if (one_in(&g->form, 20))
        axes.rank = most_axes;
    else if (one_in(&g->form, 3))
        axes.rank = (int)smaller(axes.rank + 1 + random_below(&g->form, 2), most_axes);
    if (axes.rank == 0)
        return axes;

    /* The last axis takes what is left, so that rows stay wide. */
    for (int axis = 0; axis < axes.rank - 1; axis++) {
        axes.at[axis] = elements == 0 ? random_below(&g->form, 3) : draw_divisor(g, elements);
        elements /= larger(axes.at[axis], 1);
    }
    axes.at[axes.rank - 1] = elements;
    return axes;
}

tuple draw_entries_shape(generator *g, int k) {
    int spare_axes = highest_rank(g) - k;
    tuple outer = draw_axes(g, g->sizes.outer, spare_axes / 2);
    tuple inner = draw_axes(g, g->sizes.inner, spare_axes - outer.rank);
    g->c->axis = outer.rank;
    return tuple_joined(tuple_joined(outer, TUPLE(g->sizes.length)), inner);
}

tuple draw_broadcast(generator *g, tuple shape, int kept) {
    if (g->is_sized || !one_in(&g->form, g->plain ? 8 : 3))
        return shape;
    for (int axis = 0; axis < shape.rank; axis++)
        if (axis != kept && one_in(&g->form, 2))
            shape.at[axis] = 1;
    int dropped = 0;
    while (dropped < shape.rank && dropped != kept && shape.at[dropped] == 1 &&
           !one_in(&g->form, 3))
        dropped++;
    return tuple_spliced(&shape, 0, dropped, &NO_AXES);
}

int64_t draw_logical_rows(generator *g) {
    static const int key_bits[] = {8, 11, 16, 22, 31, 32, 33, 40};
    if (g->is_sized || g->sizes.rows == 0 || one_in(&g->form, 2))
        return g->sizes.rows;
    int64_t power = INT64_C(1) << RANDOM_ITEM(&g->form, key_bits);
    return larger(power + random_below(&g->form, 3) - 1, g->sizes.rows);
}
