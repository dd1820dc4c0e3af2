/* Oracles for tables.h, from docs/tables.md. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "operations.h"
#include "oracle.h"
#include "random.h"

/* Each result is computed in f64 and then rounded to the accumulator. For one operation on f32
 * operands, that is the correctly rounded f32. */
static double rounded(const test_case *c, double x) {
    return number_from_double(c->dtype, x).real;
}

static double times(const test_case *c, double x, double y) {
    return rounded(c, rounded(c, x) * y);
}

static double over_root(const test_case *c, double x, double squares) {
    return rounded(c, x / rounded(c, rounded(c, sqrt(squares)) + rounded(c, c->optimiser.eps)));
}

static double power(double base, int64_t n) {
    double result = 1;
    for (; n > 0; n /= 2) {
        result *= n % 2 ? base : 1;
        base *= base;
    }
    return result;
}

/* state = keeps * state + added */
static double move_state(const test_case *c, int which, const tuple *at, double keeps,
                         double added) {
    const operand *state = c->state[which];
    double moved = rounded(c, times(c, keeps, operand_value(state, at).real) + added);
    image_set(state, state->after, at, number_to_bits(state->dtype, (number){moved}));
    return moved;
}

static double change_of(const test_case *c, const tuple *at, double g, double rate) {
    const samesum_optimiser *o = &c->optimiser;
    double square = times(c, g, g);
    if (o->rule == SAMESUM_ADAGRAD)
        return times(c, rate, over_root(c, g, move_state(c, 0, at, 1, square)));
    if (o->rule != SAMESUM_ADAM)
        return times(c, rate, g);
    double m = move_state(c, 0, at, o->betas[0], times(c, 1 - o->betas[0], g));
    double v = move_state(c, 1, at, o->betas[1], times(c, 1 - o->betas[1], square));
    double size = rate * sqrt(1 - power(o->betas[1], o->step)) / (1 - power(o->betas[0], o->step));
    return times(c, size, over_root(c, m, v));
}

static uint32_t noise_at(const samesum_optimiser *o, int64_t row, int64_t column) {
    uint64_t h = scramble(o->seed + GOLDEN_RATIO);
    h = scramble(h + GOLDEN_RATIO * (uint64_t)o->step);
    h = scramble(h + GOLDEN_RATIO * (uint64_t)(row + 1));
    uint32_t x = (uint32_t)(h + UINT64_C(0x9E3779B9) * (uint64_t)column);
    x = (x ^ x >> 16) * UINT32_C(0x85EBCA6B);
    x = (x ^ x >> 13 ^ (uint32_t)(h >> 32)) * UINT32_C(0xC2B2AE35);
    return x >> 8;
}

static uint64_t stored_bits(const test_case *c, double x, int64_t row, int64_t column) {
    const number_format *format = format_of(c->dtype);
    if (!is_half_type(c->dtype) || !c->optimiser.stochastic || !isfinite(x) || x == 0)
        return number_to_bits(c->dtype, (number){x});
    int exponent = ilogb(x) > 1 - format->bias ? ilogb(x) : 1 - format->bias;
    double gap = ldexp(1, exponent - format->fraction_bits), gaps = fabs(x) / gap;
    double fraction = floor((gaps - floor(gaps)) * 0x1p24);
    bool goes_up = fraction + noise_at(&c->optimiser, row, column) >= 0x1p24;
    return number_to_bits(c->dtype, (number){copysign((floor(gaps) + goes_up) * gap, x)});
}

/* Row `row` of the table has its gradient in row `slot` of that image. */
static void update_row(const test_case *c, int64_t row, const operand *grad,
                       const unsigned char *image, int64_t slot) {
    const operand *table = c->out.values;
    tuple shape = tuple_with(&table->shape, 0, 1);
    int64_t width = tuple_product(&shape);
    number *g = must_allocate(2 * width, sizeof *g), *squares = g + width;
    FOR_EACH (walk, shape) {
        tuple from = tuple_with(&walk.position, 0, slot), at = tuple_with(&walk.position, 0, row);
        double x = number_from_bits(grad->dtype, image_bits(grad, image, &from)).real;
        if (c->optimiser.weight_decay != 0)
            x = rounded(c, x + times(c, c->optimiser.weight_decay, operand_value(table, &at).real));
        g[walk.element].real = x;
        squares[walk.element].real = times(c, x, x);
    }
    double rate = c->optimiser.lr;
    if (c->optimiser.rule == SAMESUM_ROWWISE_ADAGRAD && width > 0) {
        number mean = number_mean(c->dtype, pairwise_sum(c->dtype, squares, width), width);
        rate = over_root(c, rounded(c, rate), move_state(c, 0, &TUPLE(row), 1, mean.real));
    }
    FOR_EACH (walk, shape) {
        tuple at = tuple_with(&walk.position, 0, row);
        double change = change_of(c, &at, g[walk.element].real, rate);
        double weight = rounded(c, operand_value(table, &at).real - change);
        image_set(table, table->after, &at, stored_bits(c, weight, row, walk.element));
    }
    free(g);
}

static operand row_major_operand(samesum_dtype dtype, tuple shape) {
    operand made = {.dtype = dtype, .shape = shape};
    int64_t elements = 1;
    for (int axis = shape.rank - 1; axis >= 0; elements *= shape.at[axis--])
        made.strides[axis] = elements;
    made.after = must_allocate(elements, sizeof(uint64_t));
    return made;
}

void oracle_update(test_case *c) {
    row_list rows = oracle_result_rows(c, c->out.values->shape.rank);
    operand summed = row_major_operand(c->x.values->dtype, c->out.values->shape);
    if (c->index && c->status == SAMESUM_OK) {
        test_case sum = *c;
        sum.out.values = &summed;
        oracle_scatter(&sum);
    }
    for (int64_t slot = 0; slot < rows.count; slot++) {
        if (c->index)
            update_row(c, rows.ids[slot], &summed, summed.after, rows.ids[slot]);
        else
            update_row(c, rows.ids[slot], c->x.values, c->x.values->before, slot);
    }
    free(summed.after);
    free(rows.ids);
}

static int64_t table_of(const test_case *c, int64_t i) {
    return segment_of(c->index, i) / c->out.values->shape.at[0];
}

static bool bags_are_good(test_case *c) {
    int64_t first = operand_integer(c->index, 0), last = c->index->shape.at[0] - 1;
    if (first == 0 && !offsets_are_good(c))
        return false;
    if (first != 0 || operand_integer(c->index, last) != c->offsets_end) {
        c->status = SAMESUM_BAD_ORDER;
        snprintf(c->fault, sizeof c->fault, "offsets[%" PRId64 "] is ", first != 0 ? 0 : last);
        return false;
    }
    for (int64_t i = 0; i < c->offsets_end; i++) {
        const int64_t *start = &c->bags.starts[table_of(c, i)];
        int64_t id = operand_integer(c->bags.ids, i), rows = start[1] - start[0];
        if (id >= 0 && id < rows)
            continue;
        c->status = SAMESUM_BAD_INDEX;
        snprintf(c->fault, sizeof c->fault, "ids[%" PRId64 "] is %" PRId64 ", outside 0..%" PRId64,
                 i, id, rows - 1);
        return false;
    }
    return true;
}

static void list_number(const operand *list, int64_t i, int64_t value) {
    if (list)
        image_set(list, list->after, &TUPLE(i), (uint64_t)value);
}

void oracle_pool(test_case *c) {
    if (!bags_are_good(c))
        return;
    addend_list *sums = sums_start(c);
    for (int64_t i = 0; i < c->offsets_end; i++) {
        int64_t t = table_of(c, i), b = segment_of(c->index, i) % c->out.values->shape.at[0];
        int64_t row = c->bags.starts[t] + operand_integer(c->bags.ids, i);
        list_number(c->second_out, i, row);
        list_number(c->bags.source, i, b * c->bags.tables + t);
        FOR_EACH (walk, tuple_with(&c->x.values->shape, 0, 1)) {
            tuple entry = tuple_with(&walk.position, 0, i), from = tuple_with(&entry, 0, row);
            tuple to = tuple_spliced(&entry, 0, 1, &TUPLE(b, t));
            sums_append_input(c, sums, &to, c->x.values, &from, oracle_factor(c, &entry));
        }
    }
    sums_finish(c, sums);
}
