#include "stage.h"

#include <stdlib.h>
#include <string.h>

#include "operations.h"

static samesum_status allocate_buffers(case_stage *stage, const test_case *c) {
    int64_t total = 0;
    for (int i = 0; i < stage->count; i++)
        total += c->operands[i]->size;
    samesum_status status = SAMESUM_OK;
    for (int i = 0; !status && i < (c->one_buffer ? 1 : stage->count); i++) {
        const int64_t *size = c->one_buffer ? &total : &c->operands[i]->size;
        status = samesum_tensor_create(stage->ctx, &stage->buffers[i], SAMESUM_U8, 1, size, NULL);
    }
    return status;
}

static samesum_tensor view_within(const samesum_tensor *image, const operand *tensor) {
    samesum_tensor view = {.dtype = (int32_t)tensor->dtype, .rank = tensor->shape.rank};
    memcpy(view.shape, tensor->shape.at, sizeof view.shape);
    memcpy(view.strides, tensor->strides, sizeof view.strides);
    if (tensor->is_complex) {
        view.dtype = tensor->dtype == SAMESUM_F32 ? SAMESUM_C64 : SAMESUM_C128;
        view.rank--;
        for (int axis = 0; axis < view.rank; axis++)
            view.strides[axis] /= 2;
    }
    /* An empty tensor may go without memory, and every other one does. */
    if (tuple_product(&tensor->shape) > 0 || tensor->serial % 2) {
        view.memory = image->memory;
        view.offset = image->offset + tensor->offset;
    }
    return view;
}

static void place_operands(case_stage *stage, const test_case *c) {
    int64_t used = 0;
    for (int i = 0; i < stage->count; i++) {
        samesum_tensor *image = &stage->images[i];
        *image = stage->buffers[c->one_buffer ? 0 : i];
        image->offset += c->one_buffer ? used : 0;
        image->shape[0] = c->operands[i]->size;
        used += c->operands[i]->size;
        stage->views[i] = view_within(image, c->operands[i]);
    }
}

samesum_status stage_open(case_stage *stage, samesum_context *ctx, const test_case *c) {
    *stage = (case_stage){.ctx = ctx, .count = c->operand_count};
    stage->buffers = must_allocate(stage->count, sizeof(samesum_tensor));
    stage->images = must_allocate(stage->count, sizeof(samesum_tensor));
    stage->views = must_allocate(stage->count, sizeof(samesum_tensor));
    samesum_status status = allocate_buffers(stage, c);
    if (status)
        return status;
    place_operands(stage, c);
    status = stage_upload(stage, c);
    return status ? status : stage_plan(stage, c);
}

samesum_status stage_plan(case_stage *stage, const test_case *c) {
    if (!c->planned)
        return SAMESUM_OK;
    samesum_plan_free(stage->plan);
    stage->plan = NULL;
    const samesum_tensor *index =
        &stage->views[(c->first_index ? c->first_index : c->index)->serial];
    if (c->index_form == INDEX_OFFSETS)
        return samesum_plan_from_offsets_with(stage->ctx, &stage->plan, index, c->offsets_end,
                                              c->index_bounds);
    return (c->index_form == INDEX_SORTED ? samesum_plan_create_sorted : samesum_plan_create)(
        stage->ctx, &stage->plan, index, c->extents.rank, c->extents.at, c->index_bounds);
}

samesum_status stage_upload(const case_stage *stage, const test_case *c) {
    samesum_status status = SAMESUM_OK;
    for (int i = 0; !status && i < stage->count; i++)
        status = samesum_write(stage->ctx, &stage->images[i], c->operands[i]->before);
    return status;
}

samesum_status stage_call(const case_stage *stage, const test_case *c) {
    samesum_status status = SAMESUM_OK;
    if (c->first_index)
        status = samesum_plan_rebuild(stage->ctx, stage->plan, &stage->views[c->index->serial]);
    return status ? status : operation_table[c->operation].call(stage, c);
}

void stage_close(case_stage *stage) {
    samesum_plan_free(stage->plan);
    for (int i = 0; i < stage->count; i++)
        samesum_tensor_free(stage->ctx, &stage->buffers[i]);
    free(stage->buffers);
    free(stage->images);
    free(stage->views);
}

case_outcome case_run(samesum_context *ctx, const test_case *c) {
    case_stage stage;
    samesum_status status = stage_open(&stage, ctx, c);
    if (!status)
        status = stage_call(&stage, c);
    case_outcome outcome = stage_judge(&stage, c, status);
    stage_close(&stage);
    return outcome;
}
