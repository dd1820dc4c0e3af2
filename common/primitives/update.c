#include "common/primitives/update.h"

#include "common/reduce_by_key/paths.h"

static bool is_in_packs(const Call *call, const UpdateArgs *args, int lanes) {
    bool has_one_state_a_row = args->optimiser.rule == RULE_ROWWISE_ADAGRAD;
    return call->packs && args->width % lanes == 0 && is_packed(args->table, lanes) &&
           is_packed(args->values, lanes) &&
           (!args->first.buffer || has_one_state_a_row || is_packed(args->first, lanes)) &&
           (!args->second.buffer || is_packed(args->second, lanes));
}

static void launch_level(Call *call, UpdateArgs *args) {
    int dtype = args->table.dtype, lanes = UPDATE_LANES(size_of(accumulator_of(dtype)));
    bool on_gpu = call->tuning->gpu_shape;
    i64 group = call->tuning->group;
    args->team_bits = bits_for(smaller(ceil_div(args->width, lanes), group));
    args->chunks = (i32)ceil_div(args->width, on_gpu ? lanes << args->team_bits : SPAN);
    args->chunk_bits = bits_for(args->chunks);
    KernelId kernel = !on_gpu                          ? KERNEL_update_spans
                      : is_in_packs(call, args, lanes) ? KERNEL_update_packed
                                                       : KERNEL_update_single;
    Items items = {(i64)1 << args->team_bits, 1, args->width};
    LAUNCH_SHARING(call, kernel, dtype, *args,
                   groups_for_level(call, &args->segments, &args->level, items, 1),
                   (size_t)group * sizeof(u64));
}

void update_rows(Call *call, UpdateArgs args) {
    Segments *s = &args.segments;
    args.fault = call->ctx->fault;
    args.summed_dtype = args.values.dtype;
    for (int number = 0; number < s->levels; number++) {
        args.level = level_of(s, number, (List){0});
        if (number + 1 < s->levels)
            args.level.partials = scratch_rows(call, accumulator_of(args.table.dtype),
                                               count_slots(s, number), (Extents){1, 1, args.width});
        launch_level(call, &args);
        args.values = args.level.partials;
        args.weights = args.take = (View){0};
        s->order = (List){0};
    }
}
