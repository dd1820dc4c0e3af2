/* The paths of a maximum or a minimum: by cells with no sort, or by levels of runs.
 *
 * On an H100 the cells are 1.4 times as fast as the next path on 1.5 million scalars. */
#include "common/reduce_by_key/paths.h"

#define MOST_ELEMENTS 12        /* of a row, up to which cells beat grouping the entries, */
#define PLANNED_MOST_ELEMENTS 4 /* and beat gathering them by a plan */

Fit fit_extreme_cells(const Call *call, const Problem *p) {
    if (call->tuning->gpu_shape
            ? size_of(p->r.values.dtype) > 4 || call->ctx->device.lacks & SAMESUM_LACKS_ATOMICS_64
            : p->index->rows > INT32_MAX)
        return IMPOSSIBLE;
    return preferred_if(!takes_one_launch(call, p) &&
                        width_of(&p->r) <=
                            (has_segments(p->index) ? PLANNED_MOST_ELEMENTS : MOST_ELEMENTS));
}

void run_extreme_cells(Call *call, Problem *p) {
    CellArgs args = {is_plain(p->index) ? by_unchecked_keys(call, p) : by_checked_keys(call, p),
                     *p->extreme, divider(p->index->rows)};
    ScatterArgs *s = &args.scatter;
    Extents extents = p->r.extents;
    i64 width = width_of(&p->r), copies = copies_for(call, p), outer = extents.outer;
    int dtype = copy_dtype(p->r.values.dtype);
    extents.outer *= copies;
    View cells = scratch_rows(call, SAMESUM_I64, s->rows * ceil_div(size_of(dtype), 4), extents);
    s->tables = list_of(cells);
    s->copies = (i32)copies;
    s->chunk = ceil_div(s->n, copies);
    s->batches = divider(ceil_div(s->n, BATCH));
    if (call->tuning->gpu_shape) {
        zero_rows(call, cells, s->rows, extents);
        LAUNCH(call, KERNEL_claim_cells, dtype, args,
               groups_for(call, outer * s->batches.by * width, BATCH));
    } else {
        LAUNCH(call, KERNEL_claim_cells, dtype, args,
               groups_for(call, extents.outer, (s->chunk + s->rows) * width));
    }
    if (s->bounds != BOUNDS_SKIP)
        raise_bad_index(call, p->index);
    LAUNCH(call, KERNEL_store_cells, dtype, args,
           groups_for(call, outer * s->rows * width, 2 * copies));
}

static void launch_level(Call *call, ExtremeArgs *args) {
    int dtype = copy_dtype(args->values.dtype);
    View positions = args->extreme.positions;
    bool packs = coverage_of(call, args->extents, args->values, args->out) == BY_PACK &&
                 (!positions.buffer || is_packed(positions, 2));
    Coverage coverage = !call->tuning->gpu_shape ? BY_SPAN : packs ? BY_PACK : BY_ELEMENT;
    Items items = items_of(coverage, args->extents, dtype);
    args->columns = divider(items.columns);
    LAUNCH(call,
           coverage == BY_SPAN ? KERNEL_extreme_spans
           : packs             ? KERNEL_extreme_packed
                               : KERNEL_extreme_single,
           dtype, *args,
           groups_for_level(call, &args->segments, &args->level, items, args->extents.mid));
}

/* Given an index, the first level takes every row of the output, and so also writes those with no
 * entries. */
void run_extreme_runs(Call *call, Problem *p) {
    const Reduction *r = &p->r;
    ExtremeArgs args = {call->ctx->fault,      .out = r->out,
                        .values = r->values,   .extreme = *p->extreme,
                        .extents = r->extents, .mid = divider(r->extents.mid)};
    const Segments *s = &args.segments;
    View lookup = {0};
    args.take = r->take;
    args.segments = p->index ? segments_of_index(call, p->index, &args.take) : *p->segments;
    if (p->index) {
        lookup = scratch_list(call, SAMESUM_I32, s->rows);
        list_segments(call, s, lookup, false);
    }
    for (int number = 0; number < s->levels; number++) {
        args.level = level_of(s, number, number ? (List){0} : list_of(lookup));
        if (number + 1 < s->levels) {
            i64 slots = count_slots(s, number);
            args.level.partials = scratch_rows(call, r->values.dtype, slots, r->extents);
            args.partial_entries = list_of(scratch_rows(call, SAMESUM_I32, slots, r->extents));
        }
        launch_level(call, &args);
        args.values = args.level.partials;
        args.entries = args.partial_entries;
        args.take = (View){0};
        args.segments.order = (List){0};
    }
}
