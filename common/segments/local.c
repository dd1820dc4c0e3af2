#include "common/segments/local.h"

/* The kernels' messages name a plain position. */
static void find_keys(Call *call, const Index *index, LocalArgs *args) {
    Partition *p = &args->p;
    p->keys = (Keys){index->coordinates, index->rows, index->bounds};
    p->names = fault_names(call, index->name);
    if (has_flat_lines(index)) {
        p->flat = index->lines->flat;
    } else if (!is_plain(index) || index->rank != 1) {
        Located located = locate(call, index, WANT_KEYS | take_if_any(index));
        p->keys = checked_keys(located.keys, index->rows);
        args->r.take = located.take;
    }
    p->is_unusual = p->flat.position_step || p->keys.bounds == BOUNDS_WRAP;
    call->checks_data |= p->keys.bounds != BOUNDS_SKIP;
}

void partition_index(Call *call, const Index *index, LocalArgs *args) {
    Partition *p = &args->p;
    args->fault = call->ctx->fault;
    find_keys(call, index, args);
    if (index->planned)
        args->is_broken = take_over_plan_check(call);
    if (p->tiles == 0)
        return;
    p->starts = (u32)round_up((i64)p->n * 4, sizeof(Role));
    p->roles = p->starts + (u32)round_up((i64)p->tiles * p->digits * 2, sizeof(Role));
    p->bad = p->roles + p->parts * (u32)sizeof(Role);
    p->arrivals = p->bad + p->tiles * 4;
    p->spills = p->arrivals + p->parts * p->chunks * 4;
    p->tables = list_of(scratch_bytes(call, p->spills + (size_t)p->n * p->chunks * 4));
    LAUNCH_SHARING(call, KERNEL_partition_entries, UNTYPED, *p, p->tiles,
                   (size_t)PARTITION_LOCAL_BYTES(call->tuning->group, *p));
}

void launch_parts(Call *call, KernelId kernel, int dtype, LocalArgs *args, u32 steps) {
    args->steps = steps;
    LAUNCH_SHARING(call, kernel, dtype, *args, (i64)args->p.parts * args->p.chunks, args->room.end);
}
