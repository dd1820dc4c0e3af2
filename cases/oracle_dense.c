/* Oracles for dense.h and plan.h, and for what differs from them only in its index or its last
 * step: along_axis.h, the mean, and the count sketch, which is index_add with s for weights. */
#include <stdlib.h>

#include "operations.h"
#include "oracle.h"

tuple entries_shape(const test_case *c, const operand *table) {
    return tuple_spliced(&table->shape, c->axis, c->extents.rank, &TUPLE(oracle_entry_count(c)));
}

/* (i), or (i, head) for a tensor with two axes. */
static tuple entry_and_head(const test_case *c, const operand *tensor, const tuple *position) {
    const int64_t *at = &position->at[c->axis];
    return tensor->shape.rank == 2 ? TUPLE(at[0], at[1]) : TUPLE(at[0]);
}

number oracle_factor(const test_case *c, const tuple *position) {
    if (c->s)
        return operand_value(c->s, &TUPLE(position->at[c->axis]));
    if (!c->weights)
        return number_from_double(c->dtype, 1);
    tuple at = entry_and_head(c, c->weights, position);
    return operand_value(c->weights, &at);
}

tuple in_table(const test_case *c, const tuple *position, oracle_entry entry) {
    tuple coordinates = tuple_position(&c->extents, entry.destination);
    return tuple_spliced(position, c->axis, 1, &coordinates);
}

tuple in_values(const test_case *c, const tuple *position, oracle_entry entry) {
    return tuple_with(position, c->axis, entry.row);
}

/* Appends the addend of one place in the entries. */
typedef void entry_rule(const test_case *c, addend_list *sums, const tuple *position,
                        oracle_entry entry);

static void sum_entries(test_case *c, const operand *table, const operand *values,
                        entry_rule *rule) {
    tuple shape = entries_shape(c, table);
    oracle_entry *entries = oracle_entries(c, values, shape.rank);
    if (!entries)
        return;
    addend_list *sums = sums_start(c);
    FOR_EACH (walk, shape) {
        oracle_entry entry = oracle_entry_at(c, entries, &walk.position);
        if (entry.destination != NOWHERE)
            rule(c, sums, &walk.position, entry);
    }
    sums_finish(c, sums);
    free(entries);
}

static void values_to_table(const test_case *c, addend_list *sums, const tuple *position,
                            oracle_entry entry) {
    tuple to = in_table(c, position, entry);
    tuple from = in_values(c, position, entry);
    sums_append_input(c, sums, &to, c->x.values, &from, oracle_factor(c, position));
}

static void table_to_values(const test_case *c, addend_list *sums, const tuple *position,
                            oracle_entry entry) {
    tuple from = in_table(c, position, entry);
    tuple to = in_values(c, position, entry);
    sums_append_input(c, sums, &to, c->x.values, &from, oracle_factor(c, position));
}

static void table_times_values(const test_case *c, addend_list *sums, const tuple *position,
                               oracle_entry entry) {
    tuple in_a = in_table(c, position, entry);
    tuple in_b = in_values(c, position, entry);
    tuple to = entry_and_head(c, c->out.values, position);
    number a = operand_value(c->x.values, &in_a);
    number b = operand_value(c->y.values, &in_b);
    sums_append(c, sums, &to, number_product(c->dtype, a, b));
}

void oracle_scatter(test_case *c) {
    sum_entries(c, c->out.values, c->x.values, values_to_table);
}

void oracle_scatter_backward(test_case *c) {
    sum_entries(c, c->x.values, c->out.values, table_to_values);
}

void oracle_gather_dot(test_case *c) {
    sum_entries(c, c->x.values, c->y.values, table_times_values);
}

void oracle_gather(test_case *c) {
    const operand *out = c->out.values;
    if (c->weights || out->dtype != c->dtype) {
        oracle_scatter_backward(c);
        return;
    }
    oracle_entry *entries = oracle_entries(c, NULL, 0);
    if (!entries)
        return;
    FOR_EACH (walk, out->shape) {
        oracle_entry entry = oracle_entry_at(c, entries, &walk.position);
        uint64_t bits = 0;
        if (entry.destination != NOWHERE) {
            tuple from = in_table(c, &walk.position, entry);
            bits = operand_bits(c->x.values, &from);
        }
        image_set(out, out->after, &walk.position, bits);
    }
    free(entries);
}

void oracle_assign(test_case *c) {
    const operand *out = c->out.values;
    oracle_entry *entries = oracle_entries(c, NULL, 0);
    if (!entries)
        return;
    FOR_EACH (walk, out->shape)
        image_set(out, out->after, &walk.position, operand_bits(c->a ? c->a : out, &walk.position));
    FOR_EACH (walk, entries_shape(c, out)) {
        oracle_entry entry = oracle_entry_at(c, entries, &walk.position);
        if (entry.destination != NOWHERE) {
            tuple to = in_table(c, &walk.position, entry);
            image_set(out, out->after, &to, operand_bits(c->x.values, &walk.position));
        }
    }
    free(entries);
}

void oracle_copy(test_case *c) {
    const operand *out = c->out.values;
    FOR_EACH (walk, out->shape)
        image_set(out, out->after, &walk.position, operand_bits(c->x.values, &walk.position));
}

static void count_one(const test_case *c, addend_list *sums, const tuple *position,
                      oracle_entry entry) {
    tuple to = in_table(c, position, entry);
    sums_append(c, sums, &to, (number){.whole = 1});
}

void oracle_plan_counts(test_case *c) {
    sum_entries(c, c->out.values, NULL, count_one);
}
