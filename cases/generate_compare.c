/* Cases for compare.h: a starts as a copy of b, and then some or all of it is disturbed. */
#include <math.h>

#include "operations.h"
#include "oracle.h"

static const samesum_dtype integer_types[] = {SAMESUM_I8, SAMESUM_U8, SAMESUM_I32, SAMESUM_I64};

/* Never f64 beside another dtype's case, which a device without f64 must be able to run. */
static samesum_dtype draw_other_dtype(generator *g) {
    static const samesum_dtype real_types[] = {SAMESUM_F16, SAMESUM_BF16, SAMESUM_F32};
    if (g->is_routed || !one_in(&g->form, 4))
        return g->c->dtype;
    return is_real_type(g->c->dtype) ? RANDOM_ITEM(&g->form, real_types)
                                     : RANDOM_ITEM(&g->form, integer_types);
}

static void draw_tolerance(generator *g) {
    static const double relative[] = {0, 0, 1e-5, 1e-5, 1e-12, 1e-2, 0.7, 0.7};
    static const double absolute[] = {0, 0, 1e-8, 1e-8, 1e-40, 1e-3, 0.3, 2};
    samesum_tolerance *tolerance = &g->c->tolerance;
    *tolerance = (samesum_tolerance)SAMESUM_TOLERANCE_DEFAULTS;
    if (one_in(&g->form, 4))
        return;
    tolerance->rtol = one_in(&g->form, 40) ? INFINITY : RANDOM_ITEM(&g->form, relative);
    tolerance->atol = one_in(&g->form, 40) ? INFINITY : RANDOM_ITEM(&g->form, absolute);
    tolerance->equal_nan = one_in(&g->form, 2);
}

static void copy_values(operand *to, const operand *from, tuple shape) {
    FOR_EACH (walk, shape) {
        uint64_t bits = to->dtype == from->dtype
                            ? operand_bits(from, &walk.position)
                            : number_to_bits(to->dtype, operand_value(from, &walk.position));
        image_set(to, to->before, &walk.position, bits);
    }
}

typedef enum {
    BY_A_STEP,
    BY_MANY_STEPS,
    TO_THE_BOUND,
    TO_A_SPECIAL,
    BY_SIGN,
    DISTURBANCES
} disturbance;

static uint64_t disturbed(generator *g, const tuple *position, disturbance kind) {
    const test_case *c = g->c;
    samesum_dtype dtype = c->x.values->dtype;
    uint64_t bits = operand_bits(c->x.values, position);
    if (kind == TO_A_SPECIAL)
        return draw_special(&g->data, dtype);
    if (kind == BY_SIGN)
        return bits ^ format_of(dtype)->sign;
    if (kind == TO_THE_BOUND && is_real_type(dtype)) {
        /* With a large rtol this difference is exact, so the bound's last bit decides. */
        double b = operand_value(c->y.values, position).real;
        return number_to_bits(dtype, (number){b - copysign(oracle_bound(c, fabs(b)), b)});
    }
    int64_t reach = kind == BY_A_STEP ? 1 : INT64_C(1) << random_below(&g->data, 12);
    return bits + (uint64_t)(random_below(&g->data, 2 * reach + 1) - reach);
}

static void disturb(generator *g, tuple shape) {
    operand *a = g->c->x.values;
    int64_t elements = tuple_product(&shape);
    const int64_t counts[] = {0, 1, 1, 3, elements / 16, elements};
    int64_t count = smaller(RANDOM_ITEM(&g->data, counts), elements);
    int64_t kind = random_below(&g->data, DISTURBANCES + 1);
    for (int64_t i = 0; i < count; i++) {
        /* The last element is the one that a loop's tail forgets. */
        bool last = i == 0 && one_in(&g->data, 3);
        tuple position =
            tuple_position(&shape, last ? elements - 1 : random_below(&g->data, elements));
        int64_t this_kind = kind < DISTURBANCES ? kind : random_below(&g->data, DISTURBANCES);
        image_set(a, a->before, &position, disturbed(g, &position, (disturbance)this_kind));
    }
}

static void draw_pair(generator *g) {
    test_case *c = g->c;
    draw_tolerance(g);
    c->waits = !g->has_variants && one_in(&g->form, 2);
    tuple shape = one_in(&g->form, 40) && !g->is_sized ? NO_AXES : draw_entries_shape(g, 1);
    samesum_dtype dtypes[] = {c->dtype, c->dtype};
    int other = one_in(&g->form, 2);
    dtypes[other] = draw_other_dtype(g);
    operand *a = c->x.values = draw_input(g, "a", dtypes[0], draw_broadcast(g, shape, -1));
    if (dtypes[0] == dtypes[1] && one_in(&g->form, 30)) {
        c->y.values = a;
        return;
    }
    operand *b = c->y.values = draw_input(g, "b", dtypes[1], draw_broadcast(g, shape, -1));
    if (one_in(&g->data, 10))
        return;
    /* There and back, so that they agree whichever is broadcast or narrower. */
    copy_values(a, b, shape);
    copy_values(b, a, shape);
    disturb(g, shape);
}

void generate_allclose(generator *g) {
    draw_pair(g);
    g->c->out.values = draw_scalar(g, "verdict", RANDOM_ITEM(&g->form, integer_types));
}

void generate_compare(generator *g) {
    draw_pair(g);
    g->c->out.values = draw_operand(g, "report", SAMESUM_I64, TUPLE(SAMESUM_REPORT_WORDS),
                                    g->c->waits ? LAYOUT_ROW_MAJOR : LAYOUT_NO_REPEATS);
}

void generate_compare_in_ulps(generator *g) {
    static const uint64_t bounds[] = {1, 1, 2, 30, 1000, UINT64_C(1) << 32, UINT64_MAX};
    test_case *c = g->c;
    c->operation = one_in(&g->form, 3) ? CASE_ALLCLOSE : CASE_COMPARE;
    operation_table[c->operation].generate(g);
    c->tolerance.ulps = RANDOM_ITEM(&g->form, bounds);
    if (one_in(&g->form, 2))
        c->tolerance.rtol = c->tolerance.atol = 0;
}
