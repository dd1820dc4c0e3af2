#include "draw.h"

samesum_dtype draw_wider_dtype(generator *g) {
    return g->is_routed || one_in(&g->form, 2) ? g->c->dtype : accumulator_type(g->c->dtype);
}

void draw_backward_dtypes(generator *g, samesum_dtype *grad, samesum_dtype *out) {
    *out = draw_wider_dtype(g);
    *grad = *out == g->c->dtype ? draw_wider_dtype(g) : g->c->dtype;
}

void draw_order(generator *g) {
    g->c->options.ordered = g->is_routed ? !g->is_unordered : !one_in(&g->form, 6);
    if (!g->c->options.ordered && !g->c->options.exact && is_real_type(g->c->dtype))
        g->style = VALUES_WHOLE;
}

void draw_axis_option(generator *g, int rank, int default_axis) {
    test_case *c = g->c;
    if (c->axis == default_axis && (c->axis < 0 || one_in(&g->form, 2)))
        return;
    c->options.axis = one_in(&g->form, 3) ? c->axis - rank : c->axis;
}

void draw_accumulate(generator *g, bool by_default) {
    test_case *c = g->c;
    c->accumulate = one_in(&g->form, 2);
    if (c->accumulate != by_default || one_in(&g->form, 2))
        c->options.accumulate = c->accumulate;
}

void draw_alpha(generator *g) {
    static const double reals[] = {-1, 0.1, -0.7, 1.0 / 3, 2.7, 1e-3, 0};
    static const double wholes[] = {-1, 2, -3};
    static const double integers[] = {-1, 3, 0, 259, -4294967299.0, -0x1p63};
    if (one_in(&g->form, 2))
        return;
    if (one_in(&g->form, 3))
        g->c->device_alpha =
            draw_factor(g, "device_alpha", one_in(&g->form, 2) ? NO_AXES : TUPLE(1));
    else if (g->style == VALUES_WHOLE)
        g->c->options.alpha = RANDOM_ITEM(&g->form, wholes);
    else if (is_real_type(g->c->dtype))
        g->c->options.alpha = RANDOM_ITEM(&g->form, reals);
    else
        g->c->options.alpha = RANDOM_ITEM(&g->form, integers);
}
