/* Data for exact sums. Chance alone would give no tie, and cancel no long sum, so a trap rewrites
 * the addends of one element: a few that decide the sum, among pairs that cancel. */
#include <math.h>

#include "draw.h"

enum { MOST_DECIDING = 4, BINADES_OF_ORDINARY = 8 };

typedef enum {
    TRAP_ZERO,
    TRAP_SUBNORMAL,
    TRAP_ANY_REMAINDER,
    TRAP_TIE,
    TRAP_OVERFLOW_ON_THE_WAY,
    TRAP_OVERFLOW,
    TRAP_BRINK, /* the tie between the largest number and infinity */
    TRAP_NOT_FINITE,
    TRAP_OUTLIER /* which leaves the other addends as they are */
} trap;

static int64_t top_field(samesum_dtype dtype) {
    return 2 * (int64_t)format_of(dtype)->bias;
}

void draw_exact_style(generator *g) {
    static const int64_t rarities[] = {0, 0, 1, 1, 1, 3, 16, 200};
    const int64_t depths[] = {1, BINADES_OF_ORDINARY, 20, 40, 100, top_field(g->c->dtype) + 1};
    if (!is_real_type(g->c->dtype))
        return;
    g->trap_rarity = RANDOM_ITEM(&g->form, rarities);
    g->has_unit_factors = g->trap_rarity > 0 && !one_in(&g->form, 4);
    if (one_in(&g->form, 2))
        return;
    g->style = VALUES_IN_BAND;
    g->band.depth = smaller(RANDOM_ITEM(&g->form, depths), top_field(g->c->dtype) + 1);
    int64_t room = top_field(g->c->dtype) + 1 - g->band.depth;
    const int64_t lowest[] = {0, room, room / 2, random_below(&g->form, room + 1)};
    g->band.lowest = RANDOM_ITEM(&g->form, lowest);
}

uint64_t draw_in_band(random_stream *stream, samesum_dtype dtype, exponent_band band) {
    const number_format *format = format_of(dtype);
    int64_t field = smaller(band.lowest + random_below(stream, band.depth), top_field(dtype));
    uint64_t unit = UINT64_C(1) << format->fraction_bits;
    return (random_bits(stream) & (format->sign | (unit - 1))) + (uint64_t)field * unit;
}

static double draw_number(random_stream *stream, samesum_dtype dtype, exponent_band band) {
    return number_from_bits(dtype, draw_in_band(stream, dtype, band)).real;
}

static double draw_anywhere(random_stream *stream, samesum_dtype dtype) {
    return draw_number(stream, dtype, (exponent_band){0, top_field(dtype) + 1});
}

/* Puts two addends after x[0]: half of the accumulator's last place, and one that is to break the
 * tie upwards, downwards or not at all. That one may be close by, or the least subnormal. */
static void draw_tie(random_stream *stream, samesum_dtype dtype, double *x) {
    int digits = format_of(accumulator_type(dtype))->fraction_bits + 1;
    double least = number_from_bits(dtype, 1).real;
    x[1] = x[0] == 0 ? 0 : copysign(ldexp(1, ilogb(x[0]) - digits), x[0]);
    int below = 1 + (int)random_below(stream, one_in(stream, 2) ? 3 * digits : digits);
    double tiny = one_in(stream, 3) ? least : fmax(ldexp(fabs(x[1]), -below), least);
    x[2] = tiny * (double)(random_below(stream, 3) - 1);
}

/* x[0] comes as one of the case's own values. Returns how many addends decide the sum. */
static int draw_deciding(random_stream *stream, samesum_dtype dtype, trap kind, double *x) {
    static const double not_finite[] = {INFINITY, INFINITY, -INFINITY, NAN, 1};
    double largest = number_from_bits(dtype, format_of(dtype)->infinity - 1).real;
    switch (kind) {
    case TRAP_ZERO:
        return 0;
    case TRAP_SUBNORMAL:
        x[0] = one_in(stream, 2) ? number_from_bits(dtype, 1).real
                                 : draw_number(stream, dtype, (exponent_band){0, 1});
        return 1;
    case TRAP_TIE:
        x[0] = isfinite(x[0]) && !one_in(stream, 4) ? x[0] : draw_anywhere(stream, dtype);
        draw_tie(stream, dtype, x);
        x[3] = 2 * x[1]; /* a half type's x[0] alone is always even */
        return 3 + one_in(stream, 2);
    case TRAP_OVERFLOW_ON_THE_WAY:
        x[0] = x[1] = largest;
        x[2] = -largest;
        x[3] = -fabs(draw_number(stream, dtype, (exponent_band){top_field(dtype), 1}));
        return 3 + one_in(stream, 2);
    case TRAP_OVERFLOW:
        x[0] = x[1] = x[2] = largest;
        return 2 + one_in(stream, 2);
    case TRAP_BRINK:
        x[0] = largest;
        draw_tie(stream, dtype, x);
        return 3;
    case TRAP_NOT_FINITE:
        x[0] = RANDOM_ITEM(stream, not_finite);
        x[1] = RANDOM_ITEM(stream, not_finite);
        return 2;
    default:
        x[0] = draw_anywhere(stream, dtype);
        return 1;
    }
}

static double value_of(addend_origin origin) {
    return number_from_bits(origin.tensor->dtype, bits_at(origin.tensor, origin.byte)).real;
}

static void set_addend(addend_origin origin, double value) {
    number stored = {origin.is_negated ? -value : value};
    set_bits_at(origin.tensor, origin.byte, number_to_bits(origin.tensor->dtype, stored));
}

static void shuffle_origins(random_stream *stream, addend_origin *origins, int64_t count) {
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t other = random_below(stream, i + 1);
        addend_origin held = origins[i];
        origins[i] = origins[other];
        origins[other] = held;
    }
}

/* The pairs keep the case's own values, but for one in `wild_rarity`, so that some runs of a long
 * sum are hard and the others are not. */
static void cancel_in_pairs(random_stream *stream, const addend_origin *origins, int64_t count) {
    const int64_t rarities[] = {1, 8, 100, count / 4, INT64_MAX, INT64_MAX};
    int64_t wild_rarity = RANDOM_ITEM(stream, rarities);
    for (int64_t i = 0; i + 1 < count; i += 2) {
        double x = value_of(origins[i]);
        if (!isfinite(x) || one_in(stream, wild_rarity))
            x = draw_anywhere(stream, origins[i].tensor->dtype);
        set_addend(origins[i], x);
        set_addend(origins[i + 1], -x);
    }
    if (count % 2)
        set_addend(origins[count - 1], one_in(stream, 2) ? 0.0 : -0.0);
}

void set_trap(void *generator_in_use, addend_origin *origins, int64_t count) {
    static const trap traps[] = {TRAP_ZERO,     TRAP_SUBNORMAL,  TRAP_ANY_REMAINDER,
                                 TRAP_TIE,      TRAP_TIE,        TRAP_TIE,
                                 TRAP_OVERFLOW, TRAP_BRINK,      TRAP_OVERFLOW_ON_THE_WAY,
                                 TRAP_OUTLIER,  TRAP_NOT_FINITE, TRAP_OUTLIER};
    generator *g = generator_in_use;
    random_stream *stream = &g->data;
    if (!one_in(stream, g->trap_rarity))
        return;
    /* One addend far from the others can change the path of the whole call, so some cases have
     * traps of one kind alone. */
    uint64_t choice = scramble(g->c->seed);
    trap kind = choice % 2 ? traps[choice / 2 % LENGTH_OF(traps)] : RANDOM_ITEM(stream, traps);

    shuffle_origins(stream, origins, count);
    double x[MOST_DECIDING] = {value_of(origins[0])};
    int64_t deciding = smaller(draw_deciding(stream, origins[0].tensor->dtype, kind, x), count);
    double sign = one_in(stream, 2) ? 1 : -1;
    for (int64_t i = 0; i < deciding; i++)
        set_addend(origins[i], sign * x[i]);
    if (kind != TRAP_OUTLIER)
        cancel_in_pairs(stream, origins + deciding, count - deciding);
}
