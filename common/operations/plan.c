#include "common/operations/plan.h"

#include <stdlib.h>

#include "common/operations/indexed.h"
#include "common/primitives/map.h"
#include "common/runtime/fault.h"
#include "common/runtime/memory.h"

static samesum_status check_reach(const Call *call, const samesum_plan *plan) {
    REQUIRE(plan, SAMESUM_BAD_ARGUMENT, "plan is NULL");
    const samesum_context *owner = plan->owner, *ctx = call->ctx;
    REQUIRE(owner->backend == ctx->backend && owner->number == ctx->number, SAMESUM_BAD_ARGUMENT,
            "the plan is on %s, not on %s", owner->name, ctx->name);
    REQUIRE(owner->sharing == ctx->sharing, SAMESUM_BAD_ARGUMENT,
            "the plan belongs to another cl_context");
    return SAMESUM_OK;
}

samesum_status check_plan(Call *call, const samesum_plan *plan) {
    TRY(check_reach(call, plan));
    call->plan_is_broken = plan->is_broken;
    call->plan_built_at = plan->built_at;
    return SAMESUM_OK;
}

Index index_of(const samesum_plan *plan) {
    return (Index){.name = "plan",
                   .planned = &plan->segments,
                   .coordinates = plan->keys,
                   .count = 1,
                   .rank = 1,
                   .extents = {plan->segments.rows},
                   .n = plan->segments.n,
                   .rows = plan->segments.rows,
                   .bounds = BOUNDS_SKIP};
}

/* Carves the plan's tables from its memory, which is NULL at first, and returns their bytes. */
static size_t lay_out(samesum_plan *plan) {
    Call tables = {.ctx = plan->owner, .scratch = plan->memory};
    plan->segments =
        carve_segments(&tables, plan->segments.n, plan->segments.rows, plan->kind != OF_INDEX);
    plan->keys = scratch_list(&tables, plan->segments.keys.dtype, plan->segments.n);
    plan->is_broken = list_of(scratch_list(&tables, SAMESUM_I32, 1));
    return tables.scratch_used;
}

/* Offsets stand in `coordinates`. */
static samesum_status check_offsets(Call *call, Index *index, const samesum_tensor *offsets,
                                    i64 n) {
    TRY(check_input(call, "offsets", offsets));
    REQUIRE(is_index_dtype(offsets->dtype), SAMESUM_BAD_DTYPE, "offsets is %s, not i32 or i64",
            samesum_dtype_name(offsets->dtype));
    REQUIRE(offsets->rank == 1 && offsets->shape[0] >= 1, SAMESUM_BAD_ARGUMENT,
            "offsets has shape %s, not (R + 1) for R destinations", shape_text(offsets).text);
    REQUIRE(n >= 0, SAMESUM_BAD_ARGUMENT, "n is %" PRId64 ", below 0", n);
    TRY(check_index_count("offsets", offsets->shape[0]));
    *index =
        (Index){.coordinates = list_view(call, offsets), .n = n, .rows = offsets->shape[0] - 1};
    return check_index_count("the plan", n);
}

static samesum_status check_plan_index(Call *call, Index *index, const samesum_plan *plan,
                                       const samesum_tensor *tensor) {
    TRY(check_coordinates(call, index, "index", tensor, true));
    REQUIRE(index->count == plan->shape.rank, SAMESUM_BAD_ARGUMENT,
            "index has %d coordinates, but the plan's shape is %s", index->count,
            shape_text(&plan->shape).text);
    set_extents(index, plan->shape.shape);
    index->bounds = plan->bounds;
    index->is_sorted = plan->kind == OF_SORTED_INDEX;
    return SAMESUM_OK;
}

static samesum_status build(Call *call, samesum_plan *plan, const Index *index) {
    u64 now = faults_taken();
    while (next_pass(call)) {
        KeptKeys kept = {plan->keys, plan->is_broken};
        if (plan->kind == OF_OFFSETS)
            fill_from_offsets(call, &plan->segments, kept, index->coordinates, plan->bounds);
        else
            fill_segments(call, &plan->segments, kept, index);
        if (is_live(call) && !is_capturing(call->ctx))
            plan->built_at = now;
    }
    return call->status;
}

static samesum_status allocate_tables(samesum_plan *plan) {
    TRY(enter(plan->owner));
    samesum_status status = allocate_lasting(plan->owner, lay_out(plan), &plan->memory);
    leave(plan->owner);
    lay_out(plan);
    return status;
}

static samesum_status begin_plan(Call *call, samesum_context *ctx, const char *name,
                                 samesum_plan **plan) {
    if (plan)
        *plan = NULL;
    TRY(begin_call(call, ctx, name));
    REQUIRE(plan, SAMESUM_BAD_ARGUMENT, "plan is NULL");
    return SAMESUM_OK;
}

static samesum_status make_plan(Call *call, samesum_plan **plan, samesum_plan made,
                                const Index *checked) {
    made.owner = call->ctx;
    made.stream = call->ctx->stream;
    made.segments = (Segments){.n = checked->n, .rows = checked->rows};
    samesum_plan *kept = malloc(sizeof made);
    REQUIRE(kept, SAMESUM_NO_MEMORY, "the host is out of memory");
    *kept = made;
    retain_context(call->ctx);
    samesum_status status = allocate_tables(kept);
    if (status == SAMESUM_OK)
        status = build(call, kept, checked);
    if (status == SAMESUM_OK)
        *plan = kept;
    else
        samesum_plan_free(kept);
    return status;
}

static samesum_status plan_index(Call *call, samesum_plan **plan, const samesum_tensor *index,
                                 int rank, const int64_t *shape, samesum_plan made) {
    Index checked = {0};
    REQUIRE(shape, SAMESUM_BAD_ARGUMENT, "shape is NULL");
    made.shape = samesum_view(NULL, SAMESUM_U8, rank, shape);
    TRY(check_bounds("bounds", made.bounds));
    TRY(check_shape("the plan", &made.shape));
    TRY(check_plan_index(call, &checked, &made, index));
    return make_plan(call, plan, made, &checked);
}

samesum_status samesum_plan_create(samesum_context *ctx, samesum_plan **plan,
                                   const samesum_tensor *index, int rank, const int64_t *shape,
                                   samesum_bounds bounds) {
    Call call;
    TRY(begin_plan(&call, ctx, "plan_create", plan));
    return plan_index(&call, plan, index, rank, shape, (samesum_plan){.bounds = (int)bounds});
}

samesum_status samesum_plan_create_sorted(samesum_context *ctx, samesum_plan **plan,
                                          const samesum_tensor *index, int rank,
                                          const int64_t *shape, samesum_bounds bounds) {
    Call call;
    TRY(begin_plan(&call, ctx, "plan_create_sorted", plan));
    return plan_index(&call, plan, index, rank, shape,
                      (samesum_plan){.bounds = (int)bounds, .kind = OF_SORTED_INDEX});
}

samesum_status samesum_plan_from_offsets_with(samesum_context *ctx, samesum_plan **plan,
                                              const samesum_tensor *offsets, int64_t n,
                                              samesum_bounds bounds) {
    Call call;
    Index checked;
    TRY(begin_plan(&call, ctx, "plan_from_offsets", plan));
    TRY(check_bounds("bounds", (int)bounds));
    REQUIRE(bounds != SAMESUM_BOUNDS_WRAP, SAMESUM_BAD_ARGUMENT, "offsets cannot wrap");
    TRY(check_offsets(&call, &checked, offsets, n));
    samesum_plan made = {.shape = samesum_view(NULL, SAMESUM_U8, 1, &checked.rows),
                         .bounds = (int)bounds,
                         .kind = OF_OFFSETS};
    return make_plan(&call, plan, made, &checked);
}

samesum_status samesum_plan_from_offsets(samesum_context *ctx, samesum_plan **plan,
                                         const samesum_tensor *offsets, int64_t n) {
    return samesum_plan_from_offsets_with(ctx, plan, offsets, n, SAMESUM_BOUNDS_ERROR);
}

samesum_status samesum_plan_rebuild(samesum_context *ctx, samesum_plan *plan,
                                    const samesum_tensor *index) {
    Call call;
    Index checked = {0};
    TRY(begin_call(&call, ctx, "plan_rebuild"));
    TRY(check_reach(&call, plan));
    TRY(plan->kind == OF_OFFSETS ? check_offsets(&call, &checked, index, plan->segments.n)
                                 : check_plan_index(&call, &checked, plan, index));
    REQUIRE(checked.rows == plan->segments.rows, SAMESUM_BAD_ARGUMENT,
            "offsets is for %" PRId64 " destinations, but the plan has %" PRId64, checked.rows,
            plan->segments.rows);
    REQUIRE(checked.n == plan->segments.n, SAMESUM_BAD_ARGUMENT,
            "index has %" PRId64 " entries, but the plan has %" PRId64, checked.n,
            plan->segments.n);
    return build(&call, plan, &checked);
}

static void write_counts(Call *call, const samesum_tensor *counts, const samesum_plan *plan) {
    bool in_order = is_row_major(counts);
    samesum_tensor flat =
        in_order ? *counts : scratch_tensor(call, counts->dtype, counts->rank, counts->shape);
    View list = start_view(call, &flat);
    list.row = size_of(flat.dtype);
    list_segments(call, &plan->segments, list, true);
    if (!in_order)
        copy_tensor(call, counts, &flat);
}

samesum_status samesum_plan_counts(samesum_context *ctx, const samesum_tensor *counts,
                                   const samesum_plan *plan) {
    Call call;
    TRY(begin_call(&call, ctx, "plan_counts"));
    TRY(check_plan(&call, plan));
    TRY(check_output(&call, "counts", counts));
    TRY(check_same_shape("counts", counts, &plan->shape));
    REQUIRE(is_index_dtype(counts->dtype), SAMESUM_BAD_DTYPE, "counts is %s, not i32 or i64",
            samesum_dtype_name(counts->dtype));
    while (next_pass(&call))
        write_counts(&call, counts, plan);
    return call.status;
}

samesum_status samesum_plan_keys(samesum_context *ctx, const samesum_tensor *keys,
                                 const samesum_plan *plan) {
    Call call;
    TRY(begin_call(&call, ctx, "plan_keys"));
    TRY(check_plan(&call, plan));
    TRY(check_output(&call, "keys", keys));
    samesum_tensor entries = samesum_view(NULL, SAMESUM_U8, 1, &plan->segments.n);
    TRY(check_same_shape("keys", keys, &entries));
    TRY(check_same_dtype("keys", keys, plan->keys.dtype));
    while (next_pass(&call)) {
        if (!is_empty(keys))
            copy_list(&call, list_view(&call, keys), plan->keys, plan->segments.n);
    }
    return call.status;
}

/* It leaves the owner's state alone, since another thread may be using that context. */
void samesum_plan_free(samesum_plan *plan) {
    if (!plan)
        return;
    if (!is_inherited(plan->owner)) {
        if (plan->memory)
            release_lasting(plan->owner, plan->memory, plan->stream);
        release_context(plan->owner);
    }
    free(plan);
}
