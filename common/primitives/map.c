#include "common/primitives/map.h"

#define TRANSPOSED_LEAST_ROWS 32 /* from which a transposing copy goes through local memory */

static Coverage coverage_for(const Call *call, const Map *m, int dtype) {
    View from = m->a.buffer ? m->a : m->out;
    Coverage coverage = coverage_of(call, m->extents, from, m->out);
    bool b_packs = m->b.inner == 0 || is_packed(m->b, PACK_LANES(size_of(dtype)));
    return coverage == BY_PACK && !b_packs ? BY_ELEMENT : coverage;
}

static bool is_one_matrix(const Map *m) {
    return m->extents.outer * m->extents.mid == 1 && !m->put.buffer && !m->take.buffer;
}

static bool is_flat(View v, const Map *m) {
    i64 size = size_of(v.dtype);
    return v.at % 16 == 0 && (m->extents.inner == 1 || v.inner == size) &&
           (m->rows == 1 || v.row == m->extents.inner * size);
}

static bool suits_flat(const Call *call, const Map *m) {
    bool copies = m->kind == MAP_COPY && (!m->a.buffer || is_flat(m->a, m));
    bool doubles = m->kind == MAP_DOUBLED && m->a.dtype == m->out.dtype && is_flat(m->a, m);
    return call->tuning->gpu_shape && call->packs && is_one_matrix(m) && is_flat(m->out, m) &&
           (copies || doubles);
}

static bool is_unscaled(const Map *m) {
    Store store = m->store;
    return !store.accumulate && !m->store.alpha.buffer &&
           store.alpha_bits == constant_bits(1, m->a.dtype);
}

static bool suits_transposing(const Call *call, const Map *m) {
    i64 size = size_of(m->out.dtype);
    bool scales_rows = m->kind == MAP_PRODUCT && m->b.buffer && m->b.inner == 0 &&
                       !m->b_take.buffer && m->a.dtype == m->out.dtype && is_unscaled(m);
    return call->tuning->gpu_shape && is_one_matrix(m) && !m->count.buffer &&
           (m->kind == MAP_COPY || scales_rows) && m->a.row == size && m->out.inner == size &&
           m->rows >= TRANSPOSED_LEAST_ROWS && m->extents.inner >= DEEP_BATCH / 2;
}

static KernelId flat_kernel(const Map *args, int lanes) {
    if (args->kind == MAP_COPY)
        return KERNEL_copy_flat;
    if (args->b.inner == 0 && args->extents.inner >= lanes)
        return KERNEL_double_by_row;
    bool by_column = args->b.row == 0 && !args->b_take.buffer && args->extents.inner % lanes == 0 &&
                     is_packed(args->b, lanes);
    return by_column ? KERNEL_double_by_column : KERNEL_double_by_element;
}

static void launch_flat(Call *call, Map args, int dtype) {
    int lanes = PACK_LANES(size_of(dtype));
    args.columns = divider(args.extents.inner);
    LAUNCH(call, flat_kernel(&args, lanes), dtype, args,
           ceil_div(args.rows * args.extents.inner, (i64)call->tuning->group * FLAT_PACKS * lanes));
}

static void launch_transposed(Call *call, Map args, int dtype) {
    int group = call->tuning->group;
    args.columns = divider(ceil_div(args.extents.inner, DEEP_BATCH));
    LAUNCH_SHARING(call, KERNEL_map_transposed, dtype, args,
                   ceil_div(args.rows, group) * args.columns.by,
                   (size_t)TRANSPOSED_LOCAL_BYTES(group));
}

static void launch_rows(Call *call, Map args, int dtype) {
    static const KernelId kernels[] = {[BY_ELEMENT] = KERNEL_map_single,
                                       [BY_PACK] = KERNEL_map_packed,
                                       [BY_SPAN] = KERNEL_map_spans,
                                       [ACROSS_OUTER] = KERNEL_map_across};
    Coverage coverage = coverage_for(call, &args, dtype);
    Items items = items_of(coverage, args.extents, dtype);
    i64 depth = coverage == BY_ELEMENT || coverage == BY_PACK ? BATCH : 1;
    args.batches = divider(ceil_div(args.rows, depth));
    args.columns = divider(items.columns);
    LAUNCH(call, kernels[coverage], dtype, args,
           groups_for(call, items.outer * args.batches.by * args.extents.mid * items.columns,
                      items.elements * depth));
}

void map(Call *call, const Map *m) {
    bool moves_bits = m->kind == MAP_COPY || m->kind == MAP_CLEAR;
    int dtype = moves_bits ? copy_dtype(m->out.dtype) : m->a.dtype;
    Map args = *m;
    args.fault = call->ctx->fault;
    args.mid = divider(m->extents.mid);
    if (moves_bits)
        args.out.dtype = dtype;
    if (suits_flat(call, m))
        launch_flat(call, args, dtype);
    else if (suits_transposing(call, m))
        launch_transposed(call, args, dtype);
    else
        launch_rows(call, args, dtype);
}

/* The elements of a row when a long axis is cut into rows, of which each thread takes several.
 */
#define CUT_WIDTH 1024

static void copy_long_row(Call *call, Map m, i64 length) {
    m.rows = length / CUT_WIDTH;
    m.extents.inner = CUT_WIDTH;
    if (m.rows > 0) {
        m.out.row = CUT_WIDTH * m.out.inner;
        m.a.row = CUT_WIDTH * m.a.inner;
        map(call, &m);
    }
    m.out.at += (u64)(m.rows * m.out.row);
    m.a.at += (u64)(m.rows * m.a.row);
    m.rows = 1;
    m.extents.inner = length % CUT_WIDTH;
    map(call, &m);
}

static void copy_axes(Call *call, View to, View from, Axes axes) {
    sort_axes(&axes, 0);
    merge_axes(&axes);
    if (axes.count > 4) {
        RepackArgs args = {.fault = call->ctx->fault, .out = to, .a = from};
        args.walk = walk_of(&axes, 1, 1, &args.n);
        LAUNCH(call, KERNEL_repack, copy_dtype(to.dtype), args, groups_for(call, args.n, 4));
        return;
    }
    Axis axis[4];
    axis[3] = take_axis(&axes, axes.count - 1);
    axis[2] = take_axis(&axes, axes.count == 3 ? 2 : -1);
    axis[1] = take_axis(&axes, axes.count - 1);
    axis[0] = take_axis(&axes, 0);
    Map m = {.kind = MAP_COPY,
             .out = with_strides(to, axis, 0),
             .a = with_strides(from, axis, 1),
             .rows = axis[1].extent,
             .extents = {axis[0].extent, axis[2].extent, axis[3].extent}};
    if (m.rows == 1 && !suits_flat(call, &m))
        copy_long_row(call, m, m.extents.inner);
    else
        map(call, &m);
}

void zero_rows(Call *call, View out, i64 rows, Extents extents) {
    const Axis all[] = {{extents.outer, {out.outer}},
                        {rows, {out.row}},
                        {extents.mid, {out.mid}},
                        {extents.inner, {out.inner}}};
    Axes axes = {0};
    for (int i = 0; i < 4; i++) {
        if (all[i].extent != 1)
            axes.axis[axes.count++] = all[i];
    }
    copy_axes(call, out, (View){0}, axes);
}

void copy_list(Call *call, View to, View from, i64 n) {
    copy_axes(call, to, from, (Axes){1, {{n, {to.row, from.row}}}});
}

void copy_tensor(Call *call, const samesum_tensor *to, const samesum_tensor *from) {
    if (is_empty(to))
        return;
    samesum_tensor parts[2];
    const samesum_tensor *const sides[OPERANDS] = {as_real(to, &parts[0]),
                                                   as_real(from, &parts[1])};
    copy_axes(call, start_view(call, sides[0]), start_view(call, sides[1]),
              axes_of(sides, axes_below(sides[0]->rank)));
}

samesum_tensor packed_layout(const samesum_tensor *t, unsigned slowest) {
    samesum_tensor packed = *t;
    i64 stride = 1;
    for (unsigned slow = 0; slow < 2; slow++) {
        for (int axis = t->rank - 1; axis >= 0; axis--) {
            if ((slowest >> axis & 1) == slow) {
                packed.strides[axis] = stride;
                stride *= t->shape[axis];
            }
        }
    }
    return packed;
}

samesum_tensor packed_copy(Call *call, const samesum_tensor *t, unsigned slowest) {
    samesum_tensor room = scratch_tensor(call, t->dtype, t->rank, t->shape);
    samesum_tensor packed = packed_layout(&room, slowest);
    copy_tensor(call, &packed, t);
    return packed;
}
