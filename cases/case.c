#include "case.h"

#include <stdlib.h>
#include <string.h>

#include "complex_data.h"
#include "operations.h"
#include "routes.h"

/* A seed's low four hex digits are the operation (one byte), the dtype (three bits) and the
 * scale (five bits). */
enum { DTYPE_SHIFT = 8, SCALE_SHIFT = 11, SALT_SHIFT = 16 };

uint64_t case_seed(case_operation operation, samesum_dtype dtype, int scale, uint64_t salt) {
    uint64_t kind = operation | dtype << DTYPE_SHIFT | (unsigned)scale << SCALE_SHIFT;
    return hash_pair(salt, kind) << SALT_SHIFT | kind;
}

/* The oracle of exact sums is slow, so one operation takes the largest sizes for them all. Complex
 * data, sparse matrices, points and tables have no kernels of their own to reach there. */
static int top_scale(const test_case *c) {
    if (c->is_complex || (c->operation >= CASE_COUNT_SKETCH_MATRIX && c->operation != CASE_DIGEST))
        return SCALE_MEDIUM;
    bool goes_on = c->operation == CASE_INDEX_ADD && is_real_type(c->dtype);
    return c->options.exact && !goes_on ? SCALE_MEDIUM + 1 : CASE_SCALES - 1;
}

static void follow_route(generator *g, const case_route *route) {
    g->sizes = route->sizes;
    g->plain = g->is_sized = g->is_routed = true;
    g->owes_fault = false;
    g->is_unordered = route->is_unordered;
    g->transposed = route->transposed;
    g->c->sketch.nnz = route->nnz;
}

/* The next that the operation takes. */
static void settle_dtype(test_case *c) {
    while (!case_takes(c->operation, c->dtype))
        c->dtype = (c->dtype + 1) % DTYPE_COUNT;
}

static generator start(uint64_t seed, uint64_t variant) {
    test_case *c = must_allocate(1, sizeof *c);
    c->seed = seed;
    c->operation = (seed & 0xFF) % CASE_OPERATIONS;
    c->dtype = (seed >> DTYPE_SHIFT) % DTYPE_COUNT;
    settle_dtype(c);
    int scale = (int)((seed >> SCALE_SHIFT) % CASE_SCALES);
    case_route route;
    bool is_routed = find_route(c->operation, scale, &route);
    c->takes_every_path = c->operation == CASE_EVERY_PATH;
    c->operation = is_routed ? route.operation : c->operation;
    settle_dtype(c);
    case_operation on_parts = operation_on_parts(c->operation, (seed >> SALT_SHIFT) % 4 == 0);
    c->is_complex = on_parts != c->operation;
    c->operation = on_parts;
    c->options = (samesum_options)SAMESUM_OPTIONS_DEFAULTS;
    c->options.exact = c->operation != case_without_exact(c->operation);
    c->operation = case_without_exact(c->operation);

    generator g = {.c = c, .form = {scramble(seed)}, .data = {hash_pair(seed, variant)}};
    g.plain = random_below(&g.form, 5) < 2;
    g.owes_fault = one_in(&g.data, 12);
    c->one_buffer = one_in(&g.form, 4);
    draw_sizes(&g, (int)smaller(scale, top_scale(c)));
    if (is_routed)
        follow_route(&g, &route);
    draw_style(&g);
    if (c->options.exact)
        draw_exact_style(&g);
    return g;
}

static void expect_no_change(operand *output) {
    if (!output)
        return;
    free(output->after);
    output->after = must_allocate(output->size, 1);
    memcpy(output->after, output->before, (size_t)output->size);
}

static void run_oracle(generator *g) {
    test_case *c = g->c;
    expect_no_change(c->out.values);
    expect_no_change(c->out.rows);
    expect_no_change(c->out.count);
    expect_no_change(c->second_out);
    expect_no_change(c->bags.source);
    expect_no_change(c->state[0]);
    expect_no_change(c->state[1]);
    if (g->trap_rarity > 0) {
        c->visit_addends = set_trap;
        c->visitor = g;
        operation_table[c->operation].oracle(c);
        c->visit_addends = NULL;
        c->visitor = NULL;
    }
    operation_table[c->operation].oracle(c);
}

static test_case *finish(generator *g) {
    operation_table[g->c->operation].generate(g);
    run_oracle(g);
    if (g->c->is_complex)
        add_imaginary_parts(g, run_oracle);
    return g->c;
}

test_case *case_create(uint64_t seed) {
    generator g = start(seed, 0);
    return finish(&g);
}

static generator start_sized(uint64_t seed, case_sizes sizes) {
    generator g = start(seed, 0);
    g.sizes = sizes;
    g.is_sized = true;
    g.owes_fault = false;
    return g;
}

test_case *case_create_sized(uint64_t seed, case_sizes sizes) {
    generator g = start_sized(seed, sizes);
    return finish(&g);
}

test_case *case_create_twisted(uint64_t seed, case_sizes sizes, case_twist twist) {
    generator g = start_sized(seed, sizes);
    g.only_twist = &twist;
    return finish(&g);
}

test_case *case_create_variant(uint64_t seed, uint64_t variant) {
    generator g = start(seed, variant);
    g.has_variants = true;
    return finish(&g);
}

void case_free(test_case *c) {
    for (int i = 0; i < c->operand_count; i++) {
        free(c->operands[i]->before);
        free(c->operands[i]->after);
        free(c->operands[i]);
    }
    free(c->operands);
    free(c->inputs);
    free(c);
}
