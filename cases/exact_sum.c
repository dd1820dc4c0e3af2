/* The exact rule in school arithmetic: the positive addends and the negative ones make two natural
 * numbers, the smaller is taken from the larger, and the difference is read a bit at a time. */
#include <float.h>
#include <math.h>

#include "number.h"

/* Bit 0 stands for 2^UNIT, which is the last bit that frexp can give of the least subnormal. The
 * digits have room for 2^63 times the largest double. */
enum { UNIT = DBL_MIN_EXP - 2 * DBL_MANT_DIG + 1, DIGITS = (DBL_MAX_EXP - UNIT) / 64 + 2 };

typedef struct {
    uint64_t digit[DIGITS];
} natural;

static void add_at(natural *n, int place, uint64_t amount) {
    for (; amount; place++) {
        n->digit[place] += amount;
        amount = n->digit[place] < amount;
    }
}

static void add_magnitude(natural *n, double x) {
    int exponent = 0;
    uint64_t whole = (uint64_t)(frexp(fabs(x), &exponent) * 0x1p53);
    int shift = exponent - DBL_MANT_DIG - UNIT;
    add_at(n, shift / 64, whole << shift % 64);
    if (shift % 64)
        add_at(n, shift / 64 + 1, whole >> (64 - shift % 64));
}

/* The highest place at which they differ, or -1. */
static int first_difference(const natural *a, const natural *b) {
    int place = DIGITS - 1;
    while (place >= 0 && a->digit[place] == b->digit[place])
        place--;
    return place;
}

static void subtract(natural *from, const natural *smaller) {
    bool borrows = false;
    for (int place = 0; place < DIGITS; place++) {
        uint64_t had = from->digit[place];
        from->digit[place] = had - smaller->digit[place] - borrows;
        borrows = borrows ? had <= smaller->digit[place] : had < smaller->digit[place];
    }
}

static bool bit_of(const natural *n, int bit) {
    return n->digit[bit / 64] >> bit % 64 & 1;
}

static bool has_bit_below(const natural *n, int bit) {
    bool found = n->digit[bit / 64] % (UINT64_C(1) << bit % 64) != 0;
    for (int place = 0; !found && place < bit / 64; place++)
        found = n->digit[place] != 0;
    return found;
}

/* For n > 0, with no digit above `place`. A sum below the normal range has no bits to lose. */
static double nearest(const natural *n, int place, const number_format *format) {
    int first = 64 * place + 63;
    while (!bit_of(n, first))
        first--;
    int last = first - format->fraction_bits;
    uint64_t kept = 0;
    for (int bit = first; bit >= last; bit--)
        kept = 2 * kept + bit_of(n, bit);
    if (last > 0 && bit_of(n, last - 1) && (kept % 2 || has_bit_below(n, last - 1)))
        kept++;
    double rounded = ldexp((double)kept, last + UNIT);
    return ilogb(rounded) > format->bias ? INFINITY : rounded;
}

number exact_sum(samesum_dtype dtype, const number *addends, int64_t count) {
    natural plus = {0};
    natural minus = {0};
    double not_finite = 0;
    for (int64_t i = 0; i < count; i++) {
        double x = addends[i].real;
        if (isfinite(x))
            add_magnitude(x < 0 ? &minus : &plus, x);
        else
            not_finite += x;
    }
    int place = first_difference(&plus, &minus);
    if (not_finite != 0 || place < 0)
        return (number){not_finite};
    bool is_negative = minus.digit[place] > plus.digit[place];
    natural *larger = is_negative ? &minus : &plus;
    subtract(larger, is_negative ? &plus : &minus);
    double magnitude = nearest(larger, place, format_of(accumulator_type(dtype)));
    return (number){is_negative ? -magnitude : magnitude};
}
