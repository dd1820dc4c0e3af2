/* Values are put together from their bits, so that no machine's arithmetic has a say. */
#include "draw.h"

void draw_style(generator *g) {
    static const value_style unusual[] = {VALUES_CANCELLING, VALUES_CANCELLING, VALUES_SPECIAL,
                                          VALUES_SPECIAL,    VALUES_SPECIAL,    VALUES_ZEROS,
                                          VALUES_SUBNORMAL,  VALUES_TINY,       VALUES_HUGE};
    g->style = random_below(&g->form, 5) < 3 ? VALUES_ORDINARY : RANDOM_ITEM(&g->form, unusual);
}

uint64_t draw_special(random_stream *stream, samesum_dtype dtype) {
    const number_format *format = format_of(dtype);
    if (!is_real_type(dtype)) {
        const uint64_t extremes[] = {0, 1, UINT64_MAX, format->sign, format->sign - 1};
        return RANDOM_ITEM(stream, extremes);
    }
    uint64_t bits = random_bits(stream);
    uint64_t smallest_normal = UINT64_C(1) << format->fraction_bits;
    uint64_t fraction = bits % smallest_normal;
    const uint64_t magnitudes[] = {0,
                                   1,
                                   fraction,
                                   smallest_normal,
                                   format->infinity - 1,
                                   format->infinity,
                                   format->infinity | fraction | 1};
    return (bits & format->sign) | RANDOM_ITEM(stream, magnitudes);
}

/* The largest exponent field of a style's values. */
static int top_exponent(const number_format *format, value_style style) {
    switch (style) {
    case VALUES_SUBNORMAL:
        return 3;
    case VALUES_TINY:
        return format->bias / 2;
    case VALUES_HUGE:
        return 2 * format->bias;
    default:
        return format->bias + 1;
    }
}

static uint64_t draw_real(random_stream *stream, samesum_dtype dtype, value_style style) {
    const number_format *format = format_of(dtype);
    uint64_t bits = random_bits(stream);
    uint64_t sign = bits & format->sign;
    if (style == VALUES_ZEROS && !one_in(stream, 64))
        return one_in(stream, 16) ? 0 : format->sign;
    if (style == VALUES_CANCELLING && one_in(stream, 2))
        return sign | (uint64_t)(format->bias + 12) << format->fraction_bits;

    /* Short fractions need exponents far apart before an f32 sum of them rounds. */
    int64_t drop = is_half_type(dtype) ? random_below(stream, 16) : random_below(stream, 8);
    uint64_t exponent = (uint64_t)larger(top_exponent(format, style) - drop, 0);
    uint64_t fraction = bits & ((UINT64_C(1) << format->fraction_bits) - 1);
    return sign | exponent << format->fraction_bits | fraction;
}

static uint64_t draw_tied(random_stream *stream, samesum_dtype dtype) {
    if (!is_real_type(dtype))
        return (uint64_t)(random_below(stream, 4) - 2);
    /* 1 is the least subnormal, which a comparison that flushes takes for 0. */
    uint64_t sign = random_bits(stream) & format_of(dtype)->sign;
    return sign | one_in(stream, 4);
}

static uint64_t draw_value(generator *g, samesum_dtype dtype, value_style style) {
    random_stream *stream = &g->data;
    if (style == VALUES_IN_BAND) {
        exponent_band band = g->band; /* of the case's dtype, which may be narrower */
        band.lowest += format_of(dtype)->bias - format_of(g->c->dtype)->bias;
        return draw_in_band(stream, dtype, band);
    }
    if (style == VALUES_SIGNS)
        return number_to_bits(dtype, (number){one_in(stream, 2) ? 1 : -1});
    if (style == VALUES_TIED)
        return draw_tied(stream, dtype);
    if (style == VALUES_WHOLE)
        return number_to_bits(dtype, (number){(double)(random_below(stream, 7) - 3)});
    return is_real_type(dtype) ? draw_real(stream, dtype, style) : random_bits(stream);
}

void fill_values(generator *g, operand *tensor, value_style style) {
    /* Rare ones leave most long sums finite; frequent ones meet each other. */
    const int64_t rarities[] = {4, 32, tensor->size / 16};
    int64_t rarity = RANDOM_ITEM(&g->data, rarities);
    FOR_EACH (walk, tensor->shape) {
        bool special = style == VALUES_SPECIAL && one_in(&g->data, rarity);
        uint64_t bits =
            special ? draw_special(&g->data, tensor->dtype) : draw_value(g, tensor->dtype, style);
        image_set(tensor, tensor->before, &walk.position, bits);
    }
}

operand *draw_input(generator *g, const char *name, samesum_dtype dtype, tuple shape) {
    operand *tensor = draw_operand(g, name, dtype, shape, LAYOUT_ANY);
    fill_values(g, tensor, g->style);
    return tensor;
}

operand *draw_factor(generator *g, const char *name, tuple shape) {
    operand *tensor = draw_operand(g, name, draw_wider_dtype(g), shape, LAYOUT_ANY);
    /* An ordinary factor leaves a product in the range that the data's style aims at. */
    bool shares_style = g->style == VALUES_SPECIAL || g->style == VALUES_WHOLE;
    value_style style = shares_style ? g->style : VALUES_ORDINARY;
    fill_values(g, tensor, g->has_unit_factors ? VALUES_SIGNS : style);
    return tensor;
}

void draw_output(generator *g, samesum_dtype dtype, tuple shape) {
    g->c->out.values = draw_operand(g, "out", dtype, shape, LAYOUT_NO_REPEATS);
    /* A -0 hides no small sum, and shows whether a sum of zero has touched it. */
    bool starts_at_zero = g->trap_rarity > 0 && one_in(&g->form, 2);
    if (g->c->accumulate)
        fill_values(g, g->c->out.values, starts_at_zero ? VALUES_ZEROS : g->style);
}
