#include "common/operations/lines.h"

#include "common/layout.h"

samesum_tensor in_line_order(const Indexed *x, const samesum_tensor *t) {
    if (!x->index.lines)
        return *t;
    samesum_tensor moved = *t;
    for (int axis = 0; axis < t->rank; axis++) {
        moved.shape[axis] = t->shape[x->line_order[axis]];
        moved.strides[axis] = t->strides[x->line_order[axis]];
    }
    return moved;
}

/* The axes other than `axis` that a broadcast index varies along. An empty one varies along those
 * that make it so. */
static unsigned varying_axes(const samesum_tensor *own, int axis) {
    unsigned varying = 0;
    for (int other = 0; other < own->rank; other++)
        varying |= (unsigned)(own->shape[other] == 0 || byte_stride(own, other) != 0) << other;
    return varying & ~(1u << axis);
}

static void set_line_order(Indexed *x, unsigned indexed) {
    unsigned before = axes_below(x->options.axis);
    const unsigned groups[] = {before & ~indexed, indexed, ~before & ~indexed};
    for (int group = 0, placed = 0; group < 3; group++) {
        for (int axis = 0; axis < x->table.rank; axis++) {
            if (groups[group] >> axis & 1)
                x->line_order[placed++] = (u8)axis;
        }
    }
    x->indexed_axes = __builtin_popcount(indexed);
    x->options.axis = __builtin_popcount(groups[0]);
}

static samesum_status set_lines(Call *call, Indexed *x, const samesum_tensor *own,
                                unsigned varying) {
    int axis = x->options.axis;
    Index *index = &x->index;
    LineIndex *lines = &x->lines;
    i64 length = index->n, stride = own->shape[axis] == 1 ? 0 : own->strides[axis];
    *lines = (LineIndex){.tensor = replace_axes(*own, axis, 1, length, stride), .axis = axis};
    samesum_tensor numbers = samesum_view(NULL, SAMESUM_U8, own->rank, own->shape);
    for (int other = 0; other < own->rank; other++) {
        if (other != axis && !(varying >> other & 1))
            lines->tensor.shape[other] = 1;
        lines->positions[other] = byte_stride(&numbers, other);
    }
    i64 after = extent_product(&lines->tensor, axis + 1, own->rank);
    i64 count = extent_product(&lines->tensor, 0, axis) * after;
    lines->lines = (Lines){.source = index->source,
                           .after = divider(larger(after, 1)),
                           .length = divider(larger(length, 1)),
                           .extent = index->rows,
                           .source_extent = x->options.source ? index->source_rows : length,
                           .bounds = index->bounds,
                           .are_sorted = index->is_sorted};
    index->lines = lines;
    index->count = 0;
    index->n *= count;
    index->rows *= count;
    index->source_rows = count * lines->lines.source_extent;
    index->is_sorted &= after == 1 && !may_skip(index); /* the keys then ascend from line to line */
    find_flat_lines(index, lines);
    note_entries(call, index->n);
    set_line_order(x, varying | 1u << axis);
    x->table = in_line_order(x, &x->table);
    x->entries = in_line_order(x, &x->entries);
    return check_index_count("index", index->n);
}

static i64 count_entries(const Indexed *x, const samesum_tensor *index,
                         const samesum_tensor *entries) {
    int axis = x->options.axis, own_axis = axis - (index->rank - entries->rank);
    if (index->shape[axis] != 1)
        return index->shape[axis];
    if (x->options.source)
        return element_count(x->options.source);
    return own_axis >= 0 && own_axis < entries->rank ? entries->shape[own_axis] : 1;
}

samesum_status check_lines(Call *call, Indexed *x, const samesum_tensor *index,
                           const char *table_name, const char *entries_name,
                           const samesum_tensor *entries) {
    TRY(check_axis(&x->options.axis, 0, table_name, &x->table));
    TRY(check_input(call, "index", index));
    REQUIRE(index->rank == x->table.rank, SAMESUM_BAD_ARGUMENT,
            "index has shape %s, but must have the rank of %s, which has shape %s",
            shape_text(index).text, table_name, shape_text(&x->table).text);
    if (x->options.source)
        TRY(check_shape("source", x->options.source));
    int axis = x->options.axis;
    i64 n = count_entries(x, index, entries);
    samesum_tensor wide = *index, like = replace_axes(x->table, axis, 1, n, 0);
    REQUIRE(broadcast_to(&wide, &like), SAMESUM_BAD_ARGUMENT,
            "index has shape %s, which does not broadcast to %s", shape_text(index).text,
            shape_text(&like).text);

    samesum_tensor line = wide;
    line.rank = 1, line.shape[0] = n, line.strides[0] = wide.strides[axis];
    TRY(describe_coordinates(call, &x->index, "index", &line, false));
    TRY(check_indexed_axes(call, x, NULL, (IndexRole){.index = "index", .table = table_name}));
    TRY(check_entries(x, entries_name, entries));
    unsigned varying = varying_axes(index, axis);
    if (!varying)
        return SAMESUM_OK;
    return set_lines(call, x, index, varying);
}
