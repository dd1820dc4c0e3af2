/* Cases of several calls, which keep something from one to the next. */
#include <string.h>

#include "operations.h"
#include "oracle.h"

static operand *draw_zeros(generator *g, const char *name, samesum_dtype dtype, int64_t count) {
    operand *zeros = draw_operand(g, name, dtype, TUPLE(count), LAYOUT_ROW_MAJOR);
    memset(zeros->before + zeros->offset, 0, (size_t)(count * format_of(dtype)->bits / 8));
    return zeros;
}

static samesum_accumulator total_for(const test_case *c, samesum_tensor limbs) {
    const tuple *table = &c->out.values->shape;
    samesum_accumulator total = {limbs, (int32_t)c->dtype, table->rank, {0}};
    memcpy(total.shape, table->at, sizeof total.shape);
    return total;
}

/* The oracle is that of one exact index_add. */
void generate_accumulator(generator *g) {
    test_case *c = g->c;
    c->options.exact = true;
    draw_exact_style(g);
    tuple entries = tuple_joined(TUPLE(g->sizes.length), draw_axes(g, g->sizes.inner, 3));
    draw_index(g, TUPLE(g->sizes.rows), false);
    c->x.values = draw_input(g, "values", c->dtype, draw_source(g, entries));
    draw_weights(g, entries);
    draw_alpha(g);
    draw_accumulate(g, false);
    draw_output(g, draw_wider_dtype(g), tuple_with(&entries, 0, g->sizes.rows));
    int64_t words = tuple_product(&c->out.values->shape) * (c->dtype == SAMESUM_F64 ? 68 : 11) + 1;
    for (int i = 0; i < LENGTH_OF(c->limbs); i++) {
        c->limbs[i] = draw_zeros(g, "limbs", SAMESUM_I64, words);
        c->limbs[i]->is_scratch = true;
    }
}

/* Adds to one accumulator, merges that into another, and takes the other's result. */
samesum_status call_accumulator(const case_stage *stage, const test_case *c) {
    samesum_accumulator first = total_for(c, *stage_view(stage, c->limbs[0]));
    samesum_accumulator second = total_for(c, *stage_view(stage, c->limbs[1]));
    samesum_index index = {c->planned ? NULL : stage_view(stage, c->index), stage->plan};
    samesum_options adding = SAMESUM_OPTIONS_DEFAULTS, storing = SAMESUM_OPTIONS_DEFAULTS;
    adding.bounds = c->options.bounds;
    adding.source = stage_view(stage, c->source);
    adding.weights = stage_view(stage, c->weights);
    storing.accumulate = c->options.accumulate;
    storing.alpha = c->options.alpha;
    storing.device_alpha = stage_view(stage, c->device_alpha);
    samesum_status status = samesum_accumulator_add(stage->ctx, &first, &index,
                                                    stage_view(stage, c->x.values), &adding);
    status = status ? status : samesum_accumulator_merge(stage->ctx, &second, &first);
    return status ? status
                  : samesum_accumulator_result(stage->ctx, stage_view(stage, c->out.values),
                                               &second, &storing);
}

/* The bad index is all guard bytes. */
void generate_broken_plan(generator *g) {
    test_case *c = g->c;
    c->planned = c->waits = true;
    c->extents = TUPLE(g->sizes.rows + 1);
    c->index = draw_zeros(g, "index", c->dtype, g->sizes.length + 1);
    c->x.values = draw_operand(g, "bad index", c->dtype, c->index->shape, LAYOUT_ROW_MAJOR);
    c->out.values = draw_operand(g, "out", c->dtype, c->extents, LAYOUT_ROW_MAJOR);
}

void oracle_broken_plan(test_case *c) {
    const operand *out = c->out.values;
    c->status = SAMESUM_BAD_INDEX;
    snprintf(c->fault, sizeof c->fault, "the plan is broken");
    FOR_EACH (walk, out->shape)
        image_set(out, out->after, &walk.position, 0);
}

/* Uses a plan whose rebuild has failed, with SAMESUM_FILL_OUTPUTS or, on the CPU, its effect. */
samesum_status call_broken_plan(const case_stage *stage, const test_case *c) {
    samesum_context *ctx = stage->ctx;
    const samesum_tensor *out = stage_view(stage, c->out.values);
    samesum_status status = samesum_plan_rebuild(ctx, stage->plan, stage_view(stage, c->x.values));
    status = status ? status : samesum_sync(ctx);
    if (status != SAMESUM_BAD_INDEX)
        return status;
    bool fills = samesum_on_error(ctx, SAMESUM_FILL_OUTPUTS) == SAMESUM_OK;
    status = samesum_plan_counts(ctx, out, stage->plan);
    samesum_on_error(ctx, 0);
    if (!fills && status == SAMESUM_BAD_INDEX)
        samesum_write(ctx, out, c->out.values->after + c->out.values->offset);
    return status;
}
