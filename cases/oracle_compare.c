/* Oracles for compare.h. */
#include <math.h>
#include <string.h>

#include "operations.h"
#include "oracle.h"

typedef struct {
    bool close;
    bool same_bits;
    bool nan_mismatch;
    bool inf_mismatch;
    /* These stay 0 unless both are finite. */
    double abs;
    double rel;
    uint64_t ulp;
} pair_facts;

static samesum_dtype working_type(const test_case *c) {
    bool wide = c->x.values->dtype == SAMESUM_F64 || c->y.values->dtype == SAMESUM_F64;
    return wide || !is_real_type(c->dtype) ? SAMESUM_F64 : SAMESUM_F32;
}

double oracle_bound(const test_case *c, double magnitude) {
    samesum_dtype dtype = working_type(c);
    number rtol = number_from_double(dtype, c->tolerance.rtol);
    number atol = number_from_double(dtype, c->tolerance.atol);
    return number_sum(dtype, atol, number_product(dtype, rtol, (number){magnitude})).real;
}

static uint64_t distance(int64_t a, int64_t b) {
    return a > b ? (uint64_t)a - (uint64_t)b : (uint64_t)b - (uint64_t)a;
}

/* How many values of `dtype` lie between zero and `value`, with its sign. */
static int64_t steps_from_zero(samesum_dtype dtype, double value) {
    int64_t steps = (int64_t)number_to_bits(dtype, (number){fabs(value)});
    return value < 0 ? -steps : steps;
}

static pair_facts compare_reals(const test_case *c, double a, double b) {
    pair_facts facts = {
        .close = a == b || (c->tolerance.equal_nan && isnan(a) && isnan(b)),
        .same_bits = (a == b && !signbit(a) == !signbit(b)) || (isnan(a) && isnan(b)),
        .nan_mismatch = !isnan(a) != !isnan(b),
        .inf_mismatch = a != b && (isinf(a) || isinf(b)) && !isnan(a) && !isnan(b),
    };
    if (a == b || !isfinite(a) || !isfinite(b))
        return facts;

    samesum_dtype dtype = working_type(c);
    facts.abs = fabs(number_sum(dtype, (number){a}, (number){-b}).real);
    facts.rel = dtype == SAMESUM_F64 ? facts.abs / fabs(b) : (float)facts.abs / (float)fabs(b);
    facts.close = facts.abs <= oracle_bound(c, fabs(b));

    samesum_dtype coarse = c->x.values->dtype;
    if (format_of(c->y.values->dtype)->fraction_bits < format_of(coarse)->fraction_bits)
        coarse = c->y.values->dtype;
    facts.ulp = distance(steps_from_zero(coarse, a), steps_from_zero(coarse, b));
    facts.close |= c->tolerance.ulps > 0 && facts.ulp <= c->tolerance.ulps;
    return facts;
}

static pair_facts compare_integers(const test_case *c, int64_t a, int64_t b) {
    if (a == b)
        return (pair_facts){.close = true, .same_bits = true};
    uint64_t difference = distance(a, b);
    double magnitude = fabs((double)b);
    double bound = oracle_bound(c, magnitude);
    return (pair_facts){.close = bound >= 0x1p64 || (bound >= 0 && difference <= (uint64_t)bound),
                        .abs = (double)difference,
                        .rel = (double)difference / magnitude,
                        .ulp = difference};
}

static pair_facts compare_pair(const test_case *c, const tuple *position) {
    const operand *x = c->x.values;
    const operand *y = c->y.values;
    number a = operand_value(x, position);
    number b = operand_value(y, position);
    pair_facts facts = is_real_type(c->dtype)
                           ? compare_reals(c, a.real, b.real)
                           : compare_integers(c, (int64_t)a.whole, (int64_t)b.whole);
    if (x->dtype == y->dtype)
        facts.same_bits = operand_bits(x, position) == operand_bits(y, position);
    return facts;
}

static void record(samesum_report *report, pair_facts facts, int64_t at, bool of_integers) {
    if (!facts.close && report->mismatches++ == 0)
        report->first_mismatch = at;
    if (!facts.same_bits && report->bit_differences++ == 0)
        report->first_bit_difference = at;
    report->nan_mismatches += facts.nan_mismatch;
    report->inf_mismatches += facts.inf_mismatch;
    if (of_integers ? facts.ulp > report->max_ulp : facts.abs > report->max_abs) {
        report->max_abs = facts.abs;
        report->max_abs_at = at;
    }
    if (facts.rel > report->max_rel) {
        report->max_rel = facts.rel;
        report->max_rel_at = at;
    }
    if (facts.ulp > report->max_ulp) {
        report->max_ulp = facts.ulp;
        report->max_ulp_at = at;
    }
}

static tuple broadcast_shape(tuple a, tuple b) {
    tuple shape = a.rank > b.rank ? a : b;
    const tuple *shorter = a.rank > b.rank ? &b : &a;
    for (int axis = 0; axis < shorter->rank; axis++)
        if (shorter->at[axis] != 1)
            shape.at[axis + shape.rank - shorter->rank] = shorter->at[axis];
    return shape;
}

static samesum_report make_report(const test_case *c) {
    tuple shape = broadcast_shape(c->x.values->shape, c->y.values->shape);
    samesum_report report = {.elements = tuple_product(&shape),
                             .first_mismatch = -1,
                             .first_bit_difference = -1,
                             .max_abs_at = -1,
                             .max_rel_at = -1,
                             .max_ulp_at = -1};
    FOR_EACH (walk, shape)
        record(&report, compare_pair(c, &walk.position), walk.element, !is_real_type(c->dtype));
    return report;
}

void oracle_allclose(test_case *c) {
    const operand *verdict = c->out.values;
    image_set(verdict, verdict->after, &NO_AXES, make_report(c).mismatches == 0);
}

void oracle_compare(test_case *c) {
    const operand *out = c->out.values;
    samesum_report report = make_report(c);
    uint64_t words[SAMESUM_REPORT_WORDS];
    memcpy(words, &report, sizeof words);
    FOR_EACH (walk, out->shape)
        image_set(out, out->after, &walk.position, words[walk.element]);
}
