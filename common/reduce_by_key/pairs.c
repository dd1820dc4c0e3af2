/* The sums of an integer mean, by levels of runs. */
#include "common/reduce_by_key/paths.h"

void reduce_to_pairs(Call *call, const Reduction *r, const Segments *segments) {
    int dtype = r->values.dtype;
    Items items = items_of(call->tuning->gpu_shape ? BY_ELEMENT : BY_SPAN, r->extents, dtype);
    SumArgs args = {call->ctx->fault, *segments, *r, .mid = divider(r->extents.mid),
                    .columns = divider(items.columns)};
    Extents words = {r->extents.outer, r->extents.mid, 2 * r->extents.inner};
    for (int number = 0; number < segments->levels; number++) {
        args.level = level_of(segments, number, (List){0});
        if (number + 1 < segments->levels) {
            View *partials = &args.level.partials;
            *partials = scratch_rows(call, SAMESUM_I64, count_slots(segments, number), words);
            partials->inner *= 2;
        }
        LAUNCH(call, KERNEL_sum_pairs, dtype, args,
               groups_for_level(call, segments, &args.level, items, r->extents.mid));
        args.r.values = args.level.partials;
        args.r.take = (View){0};
        args.segments.order = (List){0};
    }
}
