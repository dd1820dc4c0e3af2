/* What a sparse matrix's entries mean, and when they are bad. */
#include <inttypes.h>
#include <stdlib.h>

#include "oracle.h"

static bool blame(test_case *c, samesum_status status, const operand *list, int64_t i) {
    c->status = status;
    snprintf(c->fault, sizeof c->fault, "%s[%" PRId64 "] is %" PRId64, list->name, i,
             operand_integer(list, i));
    return false;
}

static bool places_are_good(test_case *c, int axis) {
    const operand *list = c->matrix.places[axis];
    int64_t n = c->x.values->shape.at[0];
    int64_t extent = c->matrix.shape.at[axis];
    for (int64_t i = 0; i < list->shape.at[0]; i++) {
        int64_t found = operand_integer(list, i);
        if (!has_offsets_along(c, axis)) {
            if (found < 0 || found >= extent)
                return blame(c, SAMESUM_BAD_INDEX, list, i);
        } else if (found > n || (i == 0 ? found != 0 : found < operand_integer(list, i - 1)) ||
                   (i == extent && found != n)) {
            return blame(c, SAMESUM_BAD_ORDER, list, i);
        }
    }
    return true;
}

static int compare_entries(const void *first, const void *second) {
    const matrix_entry *a = first;
    const matrix_entry *b = second;
    int order = compare_ids(&a->place[0], &b->place[0]);
    order = order ? order : compare_ids(&a->place[1], &b->place[1]);
    return order ? order : compare_ids(&a->stored_at, &b->stored_at);
}

matrix_entry *oracle_matrix_entries(test_case *c) {
    if (!places_are_good(c, 0) || !places_are_good(c, 1))
        return NULL;
    int64_t n = c->x.values->shape.at[0];
    matrix_entry *entries = must_allocate(n, sizeof *entries);
    for (int64_t i = 0; i < n; i++) {
        entries[i].stored_at = i;
        for (int axis = 0; axis < 2; axis++)
            entries[i].place[axis] = has_offsets_along(c, axis)
                                         ? segment_of(c->matrix.places[axis], i)
                                         : operand_integer(c->matrix.places[axis], i);
    }
    qsort(entries, (size_t)n, sizeof *entries, compare_entries);
    return entries;
}

int64_t entries_at_place(const matrix_entry *entries, int64_t most) {
    int64_t count = 1;
    while (count < most && entries[count].place[0] == entries->place[0] &&
           entries[count].place[1] == entries->place[1])
        count++;
    return count;
}

static number as_stored(samesum_dtype dtype, number value) {
    return number_from_bits(dtype, number_to_bits(dtype, value));
}

static number element_of(const test_case *c, const matrix_entry *entries, int64_t count) {
    number *values = must_allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = operand_value(c->x.values, &TUPLE(entries[i].stored_at));
    number element = values[0];
    if (c->options.exact && is_real_type(c->dtype))
        element = as_stored(c->dtype, exact_sum(c->dtype, values, count));
    else
        for (int64_t i = 1; i < count; i++)
            element = as_stored(c->dtype, number_sum(c->dtype, element, values[i]));
    free(values);
    return element;
}

void sums_append_element(const test_case *c, addend_list *sums, const matrix_entry *entries,
                         int64_t count, int64_t bucket, number factor) {
    tuple to = tuple_with(&TUPLE(entries->place[0], entries->place[1]), c->axis, bucket);
    if (c->visit_addends) {
        for (int64_t i = 0; i < count; i++)
            sums_append_input(c, sums, &to, c->x.values, &TUPLE(entries[i].stored_at), factor);
        return;
    }
    number element = element_of(c, entries, count);
    if (is_real_type(c->dtype) ? element.real != 0 : element.whole != 0)
        sums_append(c, sums, &to, number_product(c->dtype, factor, element));
}
