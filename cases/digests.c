/* Cases for digest.h, and their oracle, which follows docs/digest.md. */
#include "operations.h"
#include "oracle.h"

void generate_digest(generator *g) {
    test_case *c = g->c;
    c->waits = !g->has_variants && one_in(&g->form, 2);
    if (!g->is_sized && one_in(&g->form, 4)) {
        tuple shape = tuple_joined(TUPLE(g->sizes.length), draw_axes(g, g->sizes.inner, 4));
        g->sizes.rows += g->sizes.length;
        c->x = draw_sparse_input(g, "x", c->dtype, shape, draw_logical_rows(g));
    } else {
        tuple shape = !g->is_sized && one_in(&g->form, 40) ? NO_AXES : draw_entries_shape(g, 1);
        c->x.values = draw_input(g, "x", c->dtype, shape);
    }
    c->out.values = draw_operand(g, "digest", SAMESUM_I64, TUPLE(2),
                                 c->waits ? LAYOUT_ROW_MAJOR : LAYOUT_NO_REPEATS);
}

static void add_word(uint32_t *sums, uint32_t word, uint64_t position) {
    static const uint32_t factors[] = {0x85EBCA6B, 0xC2B2AE35, 0x7FEB352D,
                                       0x846CA68B, 0x21F0AAAD, 0x735A2D97};
    uint32_t u = (uint32_t)position * 0x9E3779B9U, v = word * 0x2C1B3C6DU;
    for (int step = 0; step < LENGTH_OF(factors); step++) {
        uint32_t next = (u ^ v ^ v >> 16) * factors[step];
        u = v;
        v = step == 1 ? next + (uint32_t)(position >> 32) : next;
        if (step >= 2)
            sums[step - 2] += v;
    }
}

static void add_elements(uint32_t *sums, const operand *x, tuple shape, uint64_t position) {
    FOR_EACH (walk, shape) {
        uint64_t bits = operand_bits(x, &walk.position);
        add_word(sums, (uint32_t)bits, position++);
        if (format_of(x->dtype)->bits == 64)
            add_word(sums, (uint32_t)(bits >> 32), position++);
    }
}

void oracle_digest(test_case *c) {
    const operand_array *x = &c->x;
    const operand *out = c->out.values;
    if (!rows_are_good(c, x))
        return;
    uint32_t sums[4] = {0};
    tuple shape = x->rows ? stored_shape(x) : x->values->shape;
    add_elements(sums, x->values, shape, 0);
    if (x->rows) {
        add_elements(sums, x->rows, TUPLE(shape.at[0]), UINT64_C(1) << 63);
        shape.at[0] = x->num_rows;
    }
    uint64_t hash = scramble(GOLDEN_RATIO + c->dtype + (x->rows ? 256 : 0));
    for (int axis = -1; axis < shape.rank; axis++)
        hash = scramble(hash + GOLDEN_RATIO + (uint64_t)(axis < 0 ? shape.rank : shape.at[axis]));
    for (int half = 0; half < 2; half++) {
        hash = scramble(hash + ((uint64_t)sums[3 - 2 * half] << 32 | sums[2 - 2 * half]));
        image_set(out, out->after, &TUPLE(half), hash);
    }
}
