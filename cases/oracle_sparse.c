/* Oracles for sparse.h. */
#include <stdlib.h>

#include "operations.h"
#include "oracle.h"

static bool inputs_are_good(test_case *c) {
    bool good = rows_are_good(c, &c->x) && rows_are_good(c, &c->y);
    for (int i = 0; good && i < c->input_count; i++)
        good = rows_are_good(c, &c->inputs[i]);
    return good;
}

static row_list indexed_rows(test_case *c, int rank) {
    oracle_entry *entries = oracle_entries(c, c->x.values, rank);
    row_list all = {must_allocate(oracle_entry_count(c), sizeof(int64_t)), 0};
    for (int64_t i = 0; entries && i < oracle_entry_count(c); i++)
        if (entries[i].destination != NOWHERE)
            all.ids[all.count++] = entries[i].destination;
    free(entries);
    return sorted_distinct(all);
}

row_list oracle_result_rows(test_case *c, int rank) {
    if (c->index)
        return indexed_rows(c, rank);
    if (!inputs_are_good(c))
        return stored_rows(NULL, 0);
    return c->inputs ? stored_rows(c->inputs, c->input_count) : stored_rows(&c->x, 1);
}

/* Checks the inputs and, of a row-sparse output, the capacity; writes its ids and count. Returns
 * its rows, for the caller to free whether or not the status is now set. */
static row_list start_output(test_case *c) {
    const operand_array *out = &c->out;
    if (!out->rows) {
        inputs_are_good(c);
        return stored_rows(NULL, 0);
    }
    row_list rows = oracle_result_rows(c, out->values->shape.rank);
    if (rows.count > out->rows->shape.at[0]) {
        c->status = SAMESUM_BAD_CAPACITY;
        rows.count = 0;
    }
    image_set(out->count, out->count->after, &NO_AXES, (uint64_t)rows.count);
    FOR_EACH (walk, out->rows->shape) {
        int64_t id = walk.element < rows.count ? rows.ids[walk.element] : -1;
        image_set(out->rows, out->rows->after, &walk.position, (uint64_t)id);
    }
    return rows;
}

/* Appends every addend of an operation whose inputs are good. */
typedef void addend_rule(test_case *c, addend_list *sums, row_list rows);

static void sum_rows(test_case *c, addend_rule *rule) {
    row_list rows = start_output(c);
    if (c->status == SAMESUM_OK) {
        addend_list *sums = sums_start(c);
        rule(c, sums, rows);
        sums_finish(c, sums);
    }
    free(rows.ids);
}

/* The row of the output's values that holds logical row `id`. */
static int64_t output_row(const test_case *c, row_list rows, int64_t id) {
    return c->out.rows ? slot_of(rows, id) : id;
}

static void append_entries(test_case *c, addend_list *sums, row_list rows) {
    tuple shape = tuple_with(&c->out.values->shape, 0, oracle_entry_count(c));
    oracle_entry *entries = oracle_entries(c, c->x.values, shape.rank);
    FOR_EACH (walk, shape) {
        oracle_entry entry = entries[walk.position.at[0]];
        if (entry.destination == NOWHERE)
            continue;
        tuple to = tuple_with(&walk.position, 0, slot_of(rows, entry.destination));
        tuple from = in_values(c, &walk.position, entry);
        sums_append_input(c, sums, &to, c->x.values, &from, oracle_factor(c, &walk.position));
    }
    free(entries);
}

void oracle_coalesce(test_case *c) {
    sum_rows(c, append_entries);
}

static void append_array(test_case *c, addend_list *sums, row_list rows,
                         const operand_array *array) {
    FOR_EACH (walk, stored_shape(array)) {
        int64_t row = output_row(c, rows, stored_id(array, walk.position.at[0]));
        tuple to = tuple_with(&walk.position, 0, row);
        sums_append_input(c, sums, &to, array->values, &walk.position,
                          number_from_double(c->dtype, 1));
    }
}

static void append_inputs(test_case *c, addend_list *sums, row_list rows) {
    for (int i = 0; i < c->input_count; i++)
        append_array(c, sums, rows, &c->inputs[i]);
}

void oracle_add_n(test_case *c) {
    sum_rows(c, append_inputs);
}

static void append_x(test_case *c, addend_list *sums, row_list rows) {
    append_array(c, sums, rows, &c->x);
}

void oracle_sparse_add(test_case *c) {
    sum_rows(c, append_x);
}

/* Where the square at (row, column) goes in `sums`. Axes that were kept broadcast. */
static tuple in_sums(const test_case *c, const operand *sums, int64_t row, int64_t column) {
    return c->axis == 1 && sums->shape.rank == 1 ? TUPLE(row) : TUPLE(row, column);
}

/* Or for a plain sum, the elements. A square has no origin to show a visitor. */
static void append_squares(test_case *c, addend_list *sums, row_list rows) {
    FOR_EACH (walk, stored_shape(&c->x)) {
        int64_t row = output_row(c, rows, stored_id(&c->x, walk.position.at[0]));
        tuple to = in_sums(c, c->out.values, row, walk.position.at[1]);
        number x = operand_value(c->x.values, &walk.position);
        if (c->operation == CASE_SUM)
            sums_append_input(c, sums, &to, c->x.values, &walk.position,
                              number_from_double(c->dtype, 1));
        else if (!c->visit_addends)
            sums_append(c, sums, &to, number_product(c->dtype, x, x));
    }
}

void oracle_square_sum(test_case *c) {
    sum_rows(c, append_squares);
}

static void append_all_squares(test_case *c, addend_list *sums, row_list rows) {
    (void)rows;
    for (int i = 0; !c->visit_addends && i < c->input_count; i++) {
        FOR_EACH (walk, stored_shape(&c->inputs[i])) {
            number x = operand_value(c->inputs[i].values, &walk.position);
            sums_append(c, sums, &TUPLE(0), number_product(c->dtype, x, x));
        }
    }
}

void oracle_square_sum_n(test_case *c) {
    sum_rows(c, append_all_squares);
}

static void append_gradients(test_case *c, addend_list *sums, row_list rows) {
    (void)rows; /* they are x's, so each element stays where it is */
    row_list grad_rows = stored_rows(&c->y, c->y.rows ? 1 : 0);
    number two = number_from_double(c->dtype, 2);
    FOR_EACH (walk, stored_shape(&c->x)) {
        int64_t id = stored_id(&c->x, walk.position.at[0]);
        int64_t row = c->y.rows ? slot_of(grad_rows, id) : id;
        if (row == NOWHERE)
            continue;
        tuple from = in_sums(c, c->y.values, row, walk.position.at[1]);
        number doubled = number_product(c->dtype, two, operand_value(c->x.values, &walk.position));
        number grad = operand_value(c->y.values, &from);
        sums_append(c, sums, &walk.position, number_product(c->dtype, doubled, grad));
    }
    free(grad_rows.ids);
}

void oracle_square_sum_backward(test_case *c) {
    sum_rows(c, append_gradients);
}

void oracle_to_dense(test_case *c) {
    const operand *out = c->out.values;
    if (!rows_are_good(c, &c->x))
        return;
    FOR_EACH (walk, out->shape)
        image_set(out, out->after, &walk.position, 0);
    FOR_EACH (walk, stored_shape(&c->x)) {
        tuple to = tuple_with(&walk.position, 0, stored_id(&c->x, walk.position.at[0]));
        image_set(out, out->after, &to, operand_bits(c->x.values, &walk.position));
    }
}
