#include "common/operations/arrange.h"

#include "common/primitives/map.h"

enum { TABLE, ENTRIES, WEIGHTS };

/* The three operands with one rank: the table's indexed axes are merged into one. */
typedef struct {
    samesum_tensor tensor[OPERANDS];
    int axis;
    unsigned heads, spread; /* masks of axes */
} Operands;

static Axes merged_axes(const Operands *o, unsigned mask, bool keeps_order) {
    const samesum_tensor *const tensors[] = {&o->tensor[TABLE], &o->tensor[ENTRIES],
                                             &o->tensor[WEIGHTS]};
    Axes axes = axes_of(tensors, mask);
    if (!keeps_order)
        sort_axes(&axes, TABLE);
    merge_axes(&axes);
    return axes;
}

static bool place_spread(const Operands *o, Spread *spread) {
    Axes before = merged_axes(o, o->spread & axes_below(o->axis), true);
    Axes after = merged_axes(o, o->spread & ~axes_below(o->axis), true);
    Axis outer = take_axis(&before, 0), inner = take_axis(&after, after.count - 1);
    Axis mid = take_axis(&after, 0);
    *spread = (Spread){.total = outer.extent * mid.extent * inner.extent,
                       .mid = divider(mid.extent),
                       .inner = divider(inner.extent),
                       .values_outer = outer.stride[TABLE],
                       .values_mid = mid.stride[TABLE],
                       .values_inner = inner.stride[TABLE],
                       .weights_mid = mid.stride[WEIGHTS],
                       .weights_inner = inner.stride[WEIGHTS]};
    return before.count + after.count == 0;
}

/* Whether neighbours along this axis lie further apart than neighbouring rows do. */
static bool is_slower_than_rows(const Operands *o, const Axis *axis) {
    for (int i = TABLE; i <= ENTRIES; i++) {
        i64 stride = magnitude(axis->stride[i]);
        if (stride != 0 && stride <= magnitude(byte_stride(&o->tensor[i], o->axis)))
            return false;
    }
    return magnitude(axis->stride[ENTRIES]) != size_of(o->tensor[ENTRIES].dtype);
}

static View view_of(const Call *call, const Operands *o, int operand, const Axis placed[3]) {
    View view = start_view(call, &o->tensor[operand]);
    view.outer = placed[0].stride[operand];
    view.row = byte_stride(&o->tensor[operand], o->axis);
    view.mid = placed[1].stride[operand];
    view.inner = placed[2].stride[operand];
    return view;
}

static bool place_axes(const Call *call, const Operands *o, Purpose purpose,
                       Arrangement *arranged) {
    unsigned kept = axes_below(o->tensor[ENTRIES].rank) & ~(1u << o->axis) & ~o->spread;
    Axes heads = merged_axes(o, kept & o->heads, true);
    Axes rest = merged_axes(o, kept & ~o->heads, purpose == IN_ORDER);
    int near_slots = heads.count || purpose == IN_ORDER ? 1 : 2;
    bool has_outer = rest.count > near_slots || (rest.count > 0 && purpose != IN_ORDER &&
                                                 is_slower_than_rows(o, &rest.axis[0]));
    Axis placed[3];
    placed[0] = take_axis(&rest, has_outer ? 0 : -1);
    placed[2] = take_axis(&rest, rest.count - 1);
    placed[1] = take_axis(near_slots == 1 ? &heads : &rest, 0);
    arranged->extents = (Extents){placed[0].extent, placed[1].extent, placed[2].extent};
    arranged->table = view_of(call, o, TABLE, placed);
    arranged->entries = view_of(call, o, ENTRIES, placed);
    arranged->weights = view_of(call, o, WEIGHTS, placed);
    return rest.count == 0 && place_spread(o, &arranged->spread);
}

/* Sets an operand to `t` with `count` axes merged into its rows. False if they do not merge. */
static bool set_rows(Operands *o, int operand, const samesum_tensor *t, int count) {
    Axes indexed = axes_of((const samesum_tensor *[OPERANDS]){t}, axes_below(count) << o->axis);
    merge_axes(&indexed);
    Axis rows = take_axis(&indexed, 0);
    o->tensor[operand] =
        replace_axes(*t, o->axis, count, rows.extent, rows.stride[0] / size_of(t->dtype));
    return indexed.count == 0;
}

bool has_scattered_rows(const Indexed *x) {
    Operands o = {.axis = x->options.axis};
    return !set_rows(&o, TABLE, &x->table, x->indexed_axes);
}

static void set_weights(Operands *o, const Indexed *x) {
    samesum_tensor *weights = &o->tensor[WEIGHTS];
    *weights = x->weights ? *x->weights : (samesum_tensor){0};
    samesum_tensor given = *weights;
    weights->rank = x->entries.rank;
    for (int axis = 0; axis < weights->rank; axis++) {
        int own = axis - o->axis;
        weights->shape[axis] = own >= 0 && own < given.rank ? given.shape[own] : 1;
        weights->strides[axis] = own >= 0 && own < given.rank ? given.strides[own] : 0;
    }
}

/* Gives an output that was broadcast its own shape back, and returns the axes other than the
 * rows that this changes. */
static unsigned undo_broadcast(samesum_tensor *entries, int rows_axis) {
    unsigned spread = 0;
    for (int axis = 0; axis < entries->rank; axis++) {
        if (entries->shape[axis] > 1 && entries->strides[axis] == 0) {
            entries->shape[axis] = 1;
            spread |= 1u << axis;
        }
    }
    return spread & ~(1u << rows_axis);
}

/* The table's axes that are neither indexed nor spread. Packed outermost, they leave the others
 * together. */
static unsigned kept_table_axes(const Operands *o, const Indexed *x) {
    unsigned kept = o->spread ? axes_below(x->entries.rank) & ~o->spread : 0;
    return (kept & axes_below(o->axis)) | (kept >> (o->axis + 1) << (o->axis + x->indexed_axes));
}

/* Points a view, which already has the packed strides, at a packed copy of its operand. */
static void pack_operand(Call *call, const samesum_tensor *t, unsigned slowest, bool is_output,
                         View *view, Arrangement *arranged) {
    samesum_tensor copy = packed_copy(call, t, slowest);
    View start = start_view(call, &copy);
    view->at = start.at;
    view->buffer = start.buffer;
    if (is_output) {
        arranged->packs_output = true;
        arranged->output = *t;
        arranged->packed_output = copy;
    }
}

enum { PACK_ENTRIES = 1, PACK_TABLE = 2 };

/* Whether rows whose elements lie apart are each read often enough to be packed first. */
static bool is_worth_packing(View from, Extents extents, i64 rows, i64 reads) {
    return extents.inner > 1 && magnitude(from.inner) > larger(magnitude(from.row), CACHE_LINE) &&
           rows <= reads;
}

static unsigned wanted_packs(const Indexed *x, Purpose purpose, const Arrangement *arranged) {
    const Index *index = &x->index;
    bool reads_table = purpose == INTO_ENTRIES || purpose == IN_ORDER;
    if (reads_table && is_worth_packing(arranged->table, arranged->extents, index->rows, index->n))
        return PACK_TABLE;
    bool reads_source = purpose != INTO_ENTRIES && index->source.buffer;
    return reads_source && is_worth_packing(arranged->entries, arranged->extents,
                                            2 * index->source_rows, index->n)
               ? PACK_ENTRIES
               : 0;
}

void arrange(Call *call, const Indexed *x, Purpose purpose, Arrangement *arranged) {
    int axis = x->options.axis;
    Operands o = {.axis = axis, .heads = (unsigned)x->has_heads << (axis + 1)};
    samesum_tensor entries = x->entries;
    if (purpose == INTO_ENTRIES)
        o.spread = undo_broadcast(&entries, axis);
    unsigned slowest = kept_table_axes(&o, x);
    set_weights(&o, x);

    /* With both packed, every layout fits. */
    unsigned packs = purpose == INTO_COPY ? PACK_TABLE : 0;
    for (;; packs++) {
        samesum_tensor table = packs & PACK_TABLE ? packed_layout(&x->table, slowest) : x->table;
        samesum_tensor rows = packs & PACK_ENTRIES ? packed_layout(&entries, 0) : entries;
        if (set_rows(&o, TABLE, &table, x->indexed_axes) &&
            set_rows(&o, ENTRIES, &rows, x->index.lines ? x->indexed_axes : 1) &&
            place_axes(call, &o, purpose, arranged) &&
            !(wanted_packs(x, purpose, arranged) & ~packs))
            break;
    }
    arranged->packs_output = false;
    if (packs & PACK_TABLE)
        pack_operand(call, &x->table, slowest, purpose == INTO_TABLE || purpose == INTO_COPY,
                     &arranged->table, arranged);
    if (packs & PACK_ENTRIES)
        pack_operand(call, &entries, 0, purpose == INTO_ENTRIES, &arranged->entries, arranged);
}

void finish_arrangement(Call *call, const Arrangement *arranged) {
    if (arranged->packs_output)
        copy_tensor(call, &arranged->output, &arranged->packed_output);
}
