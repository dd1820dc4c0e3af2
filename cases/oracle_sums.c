#include <stdlib.h>

#include "oracle.h"

struct addend_list {
    number *addends;
    addend_origin *origins; /* in their place, for a visitor */
    int64_t count;
};

enum { FIRST_ROOM = 2 };

addend_list *sums_start(const test_case *c) {
    return must_allocate(tuple_product(&c->out.values->shape), sizeof(addend_list));
}

/* The room is a power of two, so a list is full when its count is one. */
static void *with_room(void *items, int64_t count, size_t size) {
    if (count == 0)
        return must_resize(NULL, FIRST_ROOM, size);
    bool is_full = count >= FIRST_ROOM && (count & (count - 1)) == 0;
    return is_full ? must_resize(items, 2 * count, size) : items;
}

void sums_append(const test_case *c, addend_list *sums, const tuple *position, number addend) {
    addend_list *list = &sums[operand_element(c->out.values, position)];
    list->addends = with_room(list->addends, list->count, sizeof(number));
    list->addends[list->count++] = addend;
}

void sums_append_input(const test_case *c, addend_list *sums, const tuple *position,
                       const operand *input, const tuple *from, number factor) {
    if (!c->visit_addends) {
        sums_append(c, sums, position,
                    number_product(c->dtype, factor, operand_value(input, from)));
        return;
    }
    addend_list *list = &sums[operand_element(c->out.values, position)];
    list->origins = with_room(list->origins, list->count, sizeof(addend_origin));
    list->origins[list->count++] =
        (addend_origin){input, operand_byte(input, from), factor.real < 0};
}

/* The bits of an ordered mean that starts from the option `a`. */
static uint64_t mean_from_table(const test_case *c, const tuple *position, addend_list *list) {
    if (list->count == 0)
        return operand_bits(c->a, position);
    bool is_entry = c->options.a_is == SAMESUM_A_IS_ENTRY;
    number start =
        c->options.a_is == SAMESUM_A_IS_FILL ? (number){0} : operand_value(c->a, position);
    int64_t count = list->count + is_entry;
    if (!is_real_type(c->dtype)) {
        list->addends = must_resize(list->addends, list->count + 1, sizeof(number));
        list->addends[list->count] = start;
        return number_to_bits(c->dtype, whole_mean(list->addends, count));
    }
    number sum = number_sum(c->dtype, start, pairwise_sum(c->dtype, list->addends, list->count));
    return number_to_bits(c->a->dtype, number_mean(c->dtype, sum, count));
}

static void finish_element(const test_case *c, const tuple *position, addend_list list,
                           number alpha) {
    const operand *out = c->out.values;
    const operand *old = c->a ? c->a : out;
    bool is_exact = c->options.exact && is_real_type(c->dtype);
    number sum = {0};
    bool averages = c->operation == CASE_SCATTER_MEAN || c->bags.averages;
    if (list.count > 0 && averages && !is_real_type(c->dtype))
        sum = whole_mean(list.addends, list.count);
    else if (list.count > 0)
        sum = is_exact ? exact_sum(c->dtype, list.addends, list.count)
                       : pairwise_sum(c->dtype, list.addends, list.count);
    if (list.count == 0 || (is_exact && sum.real == 0)) {
        image_set(out, out->after, position, c->accumulate ? operand_bits(old, position) : 0);
        return;
    }
    if (averages && is_real_type(c->dtype))
        sum = number_mean(c->dtype, sum, list.count);
    number result = number_product(c->dtype, alpha, sum);
    if (c->accumulate)
        result = number_sum(c->dtype, operand_value(old, position), result);
    image_set(out, out->after, position, number_to_bits(out->dtype, result));
}

void sums_finish(const test_case *c, addend_list *sums) {
    number alpha = c->device_alpha ? operand_value(c->device_alpha, &NO_AXES)
                                   : number_from_double(c->dtype, c->options.alpha);
    tuple written = c->out.values->shape;
    if (c->out.rows)
        written.at[0] = (int64_t)image_bits(c->out.count, c->out.count->after, &NO_AXES);
    FOR_EACH (walk, written) {
        addend_list list = sums[walk.element];
        if (c->a && c->operation == CASE_SCATTER_MEAN)
            image_set(c->out.values, c->out.values->after, &walk.position,
                      mean_from_table(c, &walk.position, &list));
        else if (!c->visit_addends)
            finish_element(c, &walk.position, list, alpha);
        else if (list.count > 0)
            c->visit_addends(c->visitor, list.origins, list.count);
        free(list.addends);
        free(list.origins);
    }
    free(sums);
}
