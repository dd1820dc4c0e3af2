#include <stdlib.h>
#include <string.h>

#include "draw.h"

typedef struct {
    int order[SAMESUM_MAX_RANK];       /* the axes, from the slowest in memory to the fastest */
    int64_t step[SAMESUM_MAX_RANK];    /* as in a slice; 0 repeats one element */
    int64_t padding[SAMESUM_MAX_RANK]; /* unused elements after the axis */
    int64_t shift;                     /* elements by which the start misses its alignment */
} layout;

static void swap_axes(layout *plan, int first, int second) {
    int held = plan->order[first];
    plan->order[first] = plan->order[second];
    plan->order[second] = held;
}

static void apply_twist(generator *g, layout *plan, int rank, case_twist kind) {
    int axis = (int)random_below(&g->form, rank);
    int last = (int)larger(rank - 1, 0);
    switch (kind) {
    case TWIST_PAD_BY_PACKS:
        plan->padding[last] = 8;
        break;
    case TWIST_PAD:
        plan->padding[axis] = 1 + random_below(&g->form, 3);
        break;
    case TWIST_SLICE:
        plan->step[axis] *= 2;
        break;
    case TWIST_REVERSE:
        plan->step[axis] *= -1;
        break;
    case TWIST_TRANSPOSE:
        swap_axes(plan, (int)larger(last - 1, 0), last);
        break;
    case TWIST_PERMUTE:
        swap_axes(plan, axis, (int)random_below(&g->form, rank));
        break;
    case TWIST_MISALIGN:
        plan->shift = 1;
        break;
    case TWIST_REPEAT:
        plan->step[axis] = 0;
        break;
    }
}

static layout draw_layout(generator *g, int rank, layout_freedom freedom) {
    layout plan = {0};
    for (int axis = 0; axis < SAMESUM_MAX_RANK; axis++) {
        plan.order[axis] = axis;
        plan.step[axis] = 1;
    }
    if (freedom == LAYOUT_ROW_MAJOR)
        return plan;
    int allowed = TWIST_REPEAT + (freedom == LAYOUT_ANY);
    if (g->only_twist) {
        if ((int)*g->only_twist < allowed)
            apply_twist(g, &plan, rank, *g->only_twist);
        return plan;
    }
    for (int64_t twists = g->plain ? 0 : random_below(&g->form, 4); twists > 0; twists--)
        apply_twist(g, &plan, rank, (case_twist)random_below(&g->form, allowed));
    return plan;
}

static void lay_out(operand *tensor, const layout *plan) {
    int64_t span = 1;
    int64_t first = plan->shift;
    for (int place = tensor->shape.rank - 1; place >= 0; place--) {
        int axis = plan->order[place];
        int64_t extent = larger(tensor->shape.at[axis], 1);
        tensor->strides[axis] = span * plan->step[axis];
        if (plan->step[axis] < 0)
            first -= tensor->strides[axis] * (extent - 1);
        span *= larger(extent * llabs(plan->step[axis]), 1);
        span += plan->padding[axis];
    }
    int64_t element_size = format_of(tensor->dtype)->bits / 8;
    int64_t packs = ((plan->shift + span) * element_size + 15) / 16;
    tensor->offset = GUARD_BYTES + first * element_size;
    tensor->size = GUARD_BYTES + 16 * packs + GUARD_BYTES;
}

operand *draw_operand(generator *g, const char *name, samesum_dtype dtype, tuple shape,
                      layout_freedom freedom) {
    test_case *c = g->c;
    operand *tensor = must_allocate(1, sizeof *tensor);
    *tensor = (operand){.name = name, .serial = c->operand_count, .dtype = dtype, .shape = shape};
    layout plan = draw_layout(g, shape.rank, freedom);
    if (g->transposed && strcmp(name, g->transposed) == 0)
        apply_twist(g, &plan, shape.rank, TWIST_TRANSPOSE);
    lay_out(tensor, &plan);
    tensor->before = must_allocate(tensor->size, 1);
    memset(tensor->before, GUARD, (size_t)tensor->size);

    c->operands = must_resize(c->operands, c->operand_count + 1, sizeof(operand *));
    c->operands[c->operand_count++] = tensor;
    return tensor;
}

operand *draw_scalar(generator *g, const char *name, samesum_dtype dtype) {
    tuple shape = one_in(&g->form, 2) ? NO_AXES : TUPLE(1);
    return draw_operand(g, name, dtype, shape, LAYOUT_NO_REPEATS);
}
