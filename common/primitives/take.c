#include "common/primitives/take.h"

#include "common/primitives/map.h"

enum { OUT, TABLE, INDEX };

/* Whether whole packs along the fastest axis share an element of the index. */
static bool is_in_packs(const Call *call, const TakeArgs *args, const Axes *axes, int size) {
    const Axis *fastest = &axes->axis[axes->count - 1];
    u64 offsets = args->out.at | args->a.at | (u64)args->a.row;
    for (const Axis *axis = axes->axis; axis < fastest; axis++)
        offsets |= (u64)(axis->stride[OUT] | axis->stride[TABLE]);
    return call->packs && offsets % 16 == 0 && fastest->extent % PACK_LANES(size) == 0 &&
           fastest->stride[OUT] == size && fastest->stride[TABLE] == size &&
           fastest->stride[INDEX] == 0;
}

static void step_along(TakeArgs *args, const Axis *axis, i64 step) {
    args->out.inner = step * axis->stride[OUT];
    args->a.inner = step * axis->stride[TABLE];
    args->index.list.row = step * axis->stride[INDEX];
}

static void take_reals(Call *call, const samesum_tensor *out, const samesum_tensor *a,
                       const samesum_tensor *index, int axis, int bounds) {
    TakeArgs args = {call->ctx->fault, start_view(call, out), start_view(call, a),
                     .index = {start_view(call, index), a->shape[axis], bounds}};
    args.a.row = byte_stride(a, axis);
    samesum_tensor first_row = replace_axes(*a, axis, 1, 1, 0);
    Axes axes = axes_of((const samesum_tensor *[]){out, &first_row, index}, axes_below(out->rank));
    sort_axes(&axes, OUT);
    merge_axes(&axes);
    int size = size_of(out->dtype), dtype = copy_dtype(out->dtype);
    if (!call->tuning->gpu_shape) {
        step_along(&args, &axes.axis[axes.count - 1], 1);
        args.length = axes.axis[axes.count - 1].extent;
        args.walk = walk_of(&axes, SPAN, 1, &args.n);
        LAUNCH(call, KERNEL_take_spans, dtype, args,
               groups_for(call, args.n, smaller(args.length, SPAN)));
        return;
    }
    bool packs = is_in_packs(call, &args, &axes, size);
    i64 lanes = packs ? PACK_LANES(size) : 1, share = ceil_div(axes.axis[0].extent, BATCH);
    args.length = element_count(out) / lanes;
    step_along(&args, &axes.axis[0], share);
    axes.axis[0].extent = share;
    args.walk = walk_of(&axes, lanes, 1, &args.n);
    LAUNCH(call, packs ? KERNEL_take_packed : KERNEL_take_single, dtype, args,
           groups_for(call, args.n, BATCH));
}

void take_elements(Call *call, const samesum_tensor *out, const samesum_tensor *a,
                   const samesum_tensor *index, int axis, int bounds) {
    if (is_empty(out) || is_empty(a)) {
        copy_tensor(call, out, NULL);
    } else if (is_complex(out->dtype)) {
        samesum_tensor out_parts = parts_of(out), a_parts = parts_of(a);
        samesum_tensor for_both = replace_axes(*index, index->rank, 0, 2, 0);
        take_reals(call, &out_parts, &a_parts, &for_both, axis, bounds);
    } else {
        take_reals(call, out, a, index, axis, bounds);
    }
}
