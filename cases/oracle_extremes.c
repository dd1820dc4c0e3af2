/* The oracle for scatter_max and scatter_min. */
#include <math.h>
#include <stdlib.h>

#include "operations.h"
#include "oracle.h"

/* For numbers that are not NaN. */
static bool is_below(samesum_dtype dtype, number a, number b) {
    if (!is_real_type(dtype))
        return (int64_t)a.whole < (int64_t)b.whole;
    return a.real == b.real ? signbit(a.real) && !signbit(b.real) : a.real < b.real;
}

/* A tie goes to the earlier entry. */
static bool displaces(const test_case *c, uint64_t later_bits, uint64_t earlier_bits) {
    number later = number_from_bits(c->dtype, later_bits);
    number earlier = number_from_bits(c->dtype, earlier_bits);
    if (is_real_type(c->dtype) && (isnan(later.real) || isnan(earlier.real)))
        return !isnan(earlier.real);
    return c->operation == CASE_SCATTER_MAX ? is_below(c->dtype, earlier, later)
                                            : is_below(c->dtype, later, earlier);
}

typedef struct {
    bool is_set;
    int64_t entry;
    uint64_t bits;
} winner;

static void write_winners(const test_case *c, const winner *winners) {
    const operand *out = c->out.values;
    const operand *positions = c->second_out;
    FOR_EACH (walk, out->shape) {
        winner best = winners[walk.element];
        uint64_t start = c->a ? operand_bits(c->a, &walk.position) : 0;
        bool competes = c->a && c->options.a_is != SAMESUM_A_IS_FILL;
        best.is_set = best.is_set && (!competes || displaces(c, best.bits, start));
        image_set(out, out->after, &walk.position, best.is_set ? best.bits : start);
        if (positions)
            image_set(positions, positions->after, &walk.position,
                      (uint64_t)(best.is_set ? best.entry : -1));
    }
}

void oracle_extreme(test_case *c) {
    const operand *out = c->out.values;
    tuple shape = entries_shape(c, out);
    oracle_entry *entries = oracle_entries(c, c->x.values, shape.rank);
    if (!entries)
        return;
    winner *winners = must_allocate(tuple_product(&out->shape), sizeof *winners);
    FOR_EACH (walk, shape) {
        oracle_entry entry = oracle_entry_at(c, entries, &walk.position);
        if (entry.destination == NOWHERE)
            continue;
        tuple from = in_values(c, &walk.position, entry);
        tuple to = in_table(c, &walk.position, entry);
        uint64_t bits = operand_bits(c->x.values, &from);
        winner *best = &winners[operand_element(out, &to)];
        if (!best->is_set || displaces(c, bits, best->bits))
            *best = (winner){true, walk.position.at[c->axis], bits};
    }
    write_winners(c, winners);
    free(winners);
    free(entries);
}
