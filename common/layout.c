#include "common/layout.h"

#include <string.h>

Axes axes_of(const samesum_tensor *const operands[OPERANDS], unsigned mask) {
    Axes axes;
    axes.count = 0;
    for (int number = 0; number < operands[0]->rank; number++) {
        if (!(mask >> number & 1) || operands[0]->shape[number] == 1)
            continue;
        Axis *axis = &axes.axis[axes.count++];
        axis->extent = operands[0]->shape[number];
        for (int i = 0; i < OPERANDS; i++)
            axis->stride[i] = operands[i] ? byte_stride(operands[i], number) : 0;
    }
    return axes;
}

/* An axis that is broadcast counts as the slowest. */
static u64 slowness(const Axis *axis, int operand) {
    return (u64)magnitude(axis->stride[operand]) - 1;
}

void sort_axes(Axes *axes, int operand) {
    for (int i = 1; i < axes->count; i++) {
        Axis moved = axes->axis[i];
        int place = i;
        for (; place > 0 && slowness(&axes->axis[place - 1], operand) < slowness(&moved, operand);
             place--)
            axes->axis[place] = axes->axis[place - 1];
        axes->axis[place] = moved;
    }
}

static bool continues(const Axis *slow, const Axis *fast) {
    for (int i = 0; i < OPERANDS; i++) {
        if ((u64)slow->stride[i] != (u64)fast->stride[i] * (u64)fast->extent)
            return false;
    }
    return true;
}

void merge_axes(Axes *axes) {
    int kept = 0;
    for (int i = 0; i < axes->count; i++) {
        Axis axis = axes->axis[i];
        if (kept && continues(&axes->axis[kept - 1], &axis))
            axis.extent *= axes->axis[--kept].extent;
        axes->axis[kept++] = axis;
    }
    axes->count = kept;
}

Axis take_axis(Axes *axes, int number) {
    if (number < 0 || number >= axes->count)
        return (Axis){.extent = 1};
    Axis taken = axes->axis[number];
    axes->count--;
    memmove(axes->axis + number, axes->axis + number + 1,
            sizeof(Axis) * (size_t)(axes->count - number));
    return taken;
}

View start_view(const Call *call, const samesum_tensor *t) {
    return t && t->memory && !is_empty(t) ? view_at(call->ctx, t->memory, t->offset, t->dtype)
                                          : (View){.dtype = t ? t->dtype : 0};
}

View list_view(const Call *call, const samesum_tensor *t) {
    View list = start_view(call, t);
    if (list.buffer) {
        list.row = t->rank > 0 ? byte_stride(t, 0) : 0;
        list.inner = t->rank > 1 ? byte_stride(t, 1) : 0;
    }
    return list;
}

View with_strides(View v, const Axis axis[4], int operand) {
    v.outer = axis[0].stride[operand];
    v.row = axis[1].stride[operand];
    v.mid = axis[2].stride[operand];
    v.inner = axis[3].stride[operand];
    return v;
}

View scratch_rows(Call *call, int dtype, i64 rows, Extents extents) {
    i64 shape[] = {extents.outer, rows, extents.mid, extents.inner};
    samesum_tensor room = scratch_tensor(call, dtype, 4, shape);
    View view = start_view(call, &room);
    view.outer = byte_stride(&room, 0);
    view.row = byte_stride(&room, 1);
    view.mid = byte_stride(&room, 2);
    view.inner = size_of(dtype);
    return view;
}

bool is_packed(View v, int lanes) {
    u64 alignment = (u64)smaller((i64)lanes * size_of(v.dtype), 16);
    return v.inner == size_of(v.dtype) &&
           (v.at | (u64)v.outer | (u64)v.row | (u64)v.mid) % alignment == 0;
}

Coverage coverage_of(const Call *call, Extents extents, View from, View to) {
    int lanes = PACK_LANES(size_of(from.dtype));
    if (call->packs && call->tuning->gpu_shape) {
        if (extents.inner % lanes == 0 && is_packed(from, lanes) && is_packed(to, lanes))
            return BY_PACK;
    } else if (call->packs) {
        return BY_SPAN;
    }
    return extents.mid * extents.inner == 1 && extents.outer > 1 ? ACROSS_OUTER : BY_ELEMENT;
}

Items items_of(Coverage coverage, Extents extents, int dtype) {
    if (coverage == ACROSS_OUTER)
        return (Items){1, ceil_div(extents.outer, BATCH), BATCH};
    i64 width = coverage == BY_PACK ? PACK_LANES(size_of(dtype)) : coverage == BY_SPAN ? SPAN : 1;
    return (Items){ceil_div(extents.inner, width), extents.outer, smaller(width, extents.inner)};
}

Walk walk_of(const Axes *axes, i64 width, i64 height, i64 *items) {
    Walk walk = {.rank = axes->count};
    *items = 1;
    for (int i = 0; i < axes->count; i++) {
        const Axis *axis = &axes->axis[axes->count - 1 - i];
        i64 block = i == 0 ? width : i == 1 ? height : 1;
        walk.extent[i] = divider(ceil_div(axis->extent, block));
        *items *= walk.extent[i].by;
        if (walk.extent[i].by > 1) {
            walk.a[i] = axis->stride[0] * block;
            walk.b[i] = axis->stride[1] * block;
            walk.position[i] = axis->stride[2] * block;
        }
    }
    return walk;
}
