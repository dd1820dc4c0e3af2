#include <stdlib.h>

#include "oracle.h"

struct addend_list {
    number *addends;
    int64_t count;
};

enum { FIRST_ROOM = 2 };

addend_list *sums_start(const test_case *c) {
    return must_allocate(tuple_product(&c->out.values->shape), sizeof(addend_list));
}

void sums_append(const test_case *c, addend_list *sums, const tuple *position, number addend) {
    addend_list *list = &sums[operand_element(c->out.values, position)];
    /* The room is a power of two, so the list is full when its count is one. */
    if (list->count == 0)
        list->addends = must_resize(NULL, FIRST_ROOM, sizeof(number));
    else if (list->count >= FIRST_ROOM && (list->count & (list->count - 1)) == 0)
        list->addends = must_resize(list->addends, 2 * list->count, sizeof(number));
    list->addends[list->count++] = addend;
}

static void finish_element(const test_case *c, const tuple *position, addend_list list,
                           number alpha) {
    const operand *out = c->out.values;
    const operand *old = c->a ? c->a : out;
    if (list.count == 0) {
        image_set(out, out->after, position, c->accumulate ? operand_bits(old, position) : 0);
        return;
    }
    number sum = pairwise_sum(c->dtype, list.addends, list.count);
    if (c->operation == CASE_SCATTER_MEAN)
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
        finish_element(c, &walk.position, sums[walk.element], alpha);
        free(sums[walk.element].addends);
    }
    free(sums);
}
