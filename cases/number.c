#include "number.h"

#include <math.h>

/* Exact, and several times as fast as ldexp. For exponents of normal doubles. */
static double power_of_two(int exponent) {
    return (number){.whole = (uint64_t)(exponent + 1023) << 52}.real;
}

static double decode_magnitude(const number_format *format, uint64_t bits) {
    if (bits >= format->infinity)
        return bits == format->infinity ? INFINITY : NAN;
    uint64_t leading_one = UINT64_C(1) << format->fraction_bits;
    int exponent = (int)(bits >> format->fraction_bits);
    uint64_t steps = exponent == 0 ? bits : leading_one + (bits & (leading_one - 1));
    int last_place = (exponent == 0 ? 1 : exponent) - format->bias - format->fraction_bits;
    return (double)steps * power_of_two(last_place);
}

/* Counts the magnitude in units of its last place; a carry out of the fraction lands in the
 * exponent, where it belongs. */
static uint64_t encode_magnitude(const number_format *format, double magnitude) {
    if (magnitude >= power_of_two(format->bias + 1))
        return format->infinity;
    bool subnormal = magnitude < power_of_two(1 - format->bias);
    int exponent = subnormal ? 1 : ilogb(magnitude) + format->bias;
    double steps = rint(magnitude * power_of_two(format->bias + format->fraction_bits - exponent));
    return ((uint64_t)(exponent - 1) << format->fraction_bits) + (uint64_t)steps;
}

number number_from_bits(samesum_dtype dtype, uint64_t bits) {
    const number_format *format = format_of(dtype);
    bool negative = bits & format->sign;
    if (dtype == SAMESUM_F64)
        return (number){.whole = bits};
    if (!is_real_type(dtype))
        return (number){.whole = bits - 2 * (bits & format->sign)};
    return (number){copysign(decode_magnitude(format, bits & ~format->sign), 0.5 - negative)};
}

uint64_t number_to_bits(samesum_dtype dtype, number value) {
    const number_format *format = format_of(dtype);
    if (is_real_type(dtype) && isnan(value.real))
        return format->infinity | UINT64_C(1) << (format->fraction_bits - 1);
    if (dtype == SAMESUM_F64 || !is_real_type(dtype))
        return value.whole & UINT64_MAX >> (64 - format->bits);
    return (signbit(value.real) ? format->sign : 0) | encode_magnitude(format, fabs(value.real));
}

number number_from_double(samesum_dtype dtype, double value) {
    if (!is_real_type(dtype))
        return (number){.whole = (uint64_t)(int64_t)value};
    return (number){dtype == SAMESUM_F64 ? value : (float)value};
}

number number_sum(samesum_dtype dtype, number a, number b) {
    if (!is_real_type(dtype))
        return (number){.whole = a.whole + b.whole};
    return (number){dtype == SAMESUM_F64 ? a.real + b.real : (float)a.real + (float)b.real};
}

number number_product(samesum_dtype dtype, number a, number b) {
    if (!is_real_type(dtype))
        return (number){.whole = a.whole * b.whole};
    return (number){dtype == SAMESUM_F64 ? a.real * b.real : (float)a.real * (float)b.real};
}

number number_mean(samesum_dtype dtype, number sum, int64_t count) {
    return (number){dtype == SAMESUM_F64 ? sum.real / (double)count
                                         : (float)sum.real / (float)count};
}

number whole_mean(const number *addends, int64_t count) {
    __extension__ __int128 sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (int64_t)addends[i].whole;
    return (number){.whole = (uint64_t)(sum / count - (sum % count < 0))};
}

number pairwise_sum(samesum_dtype dtype, number *addends, int64_t count) {
    while (count > 1) {
        int64_t pairs = count / 2;
        for (int64_t i = 0; i < pairs; i++)
            addends[i] = number_sum(dtype, addends[2 * i], addends[2 * i + 1]);
        if (count % 2)
            addends[pairs] = addends[count - 1];
        count -= pairs;
    }
    return addends[0];
}
