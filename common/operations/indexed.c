#include "common/operations/indexed.h"

#include <string.h>

#include "common/layout.h"
#include "common/operations/plan.h"

static samesum_status check_form(const char *name, const samesum_tensor *tensor, bool floats) {
    REQUIRE(is_index_dtype(tensor->dtype) || (floats && is_float(tensor->dtype)), SAMESUM_BAD_DTYPE,
            "%s is %s, not i32 or i64%s", name, samesum_dtype_name(tensor->dtype),
            floats ? " or a float type" : "");
    int rank = tensor->rank;
    REQUIRE(rank < 2 || (rank == 2 && tensor->shape[0] >= 1 && tensor->shape[0] <= MAX_AXES),
            SAMESUM_BAD_ARGUMENT, "%s has shape %s, not (), (N) or (K, N) with K in 1..%d", name,
            shape_text(tensor).text, MAX_AXES);
    return check_index_count(name, rank ? tensor->shape[rank - 1] : 1);
}

samesum_status describe_coordinates(Call *call, Index *index, const char *name,
                                    const samesum_tensor *tensor, bool floats) {
    TRY(check_form(name, tensor, floats));
    int rank = tensor->rank;
    index->name = name;
    index->rank = rank;
    index->count = rank == 2 ? (int)tensor->shape[0] : 1;
    index->n = rank ? tensor->shape[rank - 1] : 1;
    note_entries(call, index->n);
    View list = list_view(call, tensor);
    index->coordinates = list;
    if (rank == 2) {
        index->coordinates.row = list.inner;
        index->coordinates.inner = list.row;
    }
    return SAMESUM_OK;
}

samesum_status check_coordinates(Call *call, Index *index, const char *name,
                                 const samesum_tensor *tensor, bool floats) {
    TRY(check_shape(name, tensor));
    TRY(check_form(name, tensor, floats)); /* says more than a fault of its memory would */
    TRY(check_input(call, name, tensor));
    return describe_coordinates(call, index, name, tensor, floats);
}

void set_extents(Index *index, const i64 *extents) {
    index->rows = 1;
    for (int k = 0; k < index->count; k++) {
        index->extents[k] = extents[k];
        index->rows *= extents[k];
    }
}

static samesum_status check_plan_fits(const Indexed *x, const samesum_plan *plan,
                                      const char *table_name) {
    samesum_tensor axes =
        samesum_view(NULL, SAMESUM_U8, x->indexed_axes, x->table.shape + x->options.axis);
    REQUIRE(same_shape(&axes, &plan->shape), SAMESUM_BAD_ARGUMENT,
            "the plan is for extents %s, but %s has %s from axis %d on",
            shape_text(&plan->shape).text, table_name, shape_text(&axes).text, x->options.axis);
    return SAMESUM_OK;
}

static samesum_status check_source(Call *call, Indexed *x) {
    const samesum_tensor *source = x->options.source;
    x->index.source_bounds = x->options.source_bounds;
    if (!source)
        return SAMESUM_OK;
    TRY(check_input(call, "source", source));
    REQUIRE(is_index_dtype(source->dtype), SAMESUM_BAD_DTYPE, "source is %s, not i32 or i64",
            samesum_dtype_name(source->dtype));
    REQUIRE(source->rank <= 1 && element_count(source) == x->index.n, SAMESUM_BAD_ARGUMENT,
            "source has shape %s, not (%" PRId64 ")", shape_text(source).text, x->index.n);
    x->index.source = list_view(call, source);
    return SAMESUM_OK;
}

samesum_status check_index(Call *call, Indexed *x, const samesum_index *index, IndexRole role) {
    REQUIRE(index, SAMESUM_BAD_ARGUMENT, "%s is NULL", role.index);
    REQUIRE(!index->tensor != !index->plan, SAMESUM_BAD_ARGUMENT, "%s needs one of tensor and plan",
            role.index);
    TRY(check_axis(&x->options.axis, role.usual_axis, role.table, &x->table));
    TRY(index->plan
            ? check_plan(call, index->plan)
            : check_coordinates(call, &x->index, role.index, index->tensor, role.takes_floats));
    return check_indexed_axes(call, x, index->plan, role);
}

samesum_status check_indexed_axes(Call *call, Indexed *x, const samesum_plan *plan,
                                  IndexRole role) {
    if (plan) {
        x->index = index_of(plan);
        x->indexed_axes = plan->shape.rank;
    } else {
        x->index.bounds = x->options.bounds;
        x->index.is_sorted = x->options.sorted;
        x->indexed_axes = x->index.count;
    }
    int axis = x->options.axis;
    REQUIRE(!role.has_one_axis || x->indexed_axes == 1, SAMESUM_BAD_ARGUMENT,
            "%s has %d coordinates, not one", role.index, x->indexed_axes);
    REQUIRE(axis + x->indexed_axes <= x->table.rank, SAMESUM_BAD_ARGUMENT,
            "%s has %d coordinates from axis %d on, but %s has shape %s", role.index,
            x->indexed_axes, axis, role.table, shape_text(&x->table).text);
    if (plan)
        TRY(check_plan_fits(x, plan, role.table));
    else
        set_extents(&x->index, x->table.shape + axis);
    samesum_tensor entries = entries_shape(x);
    TRY(check_shape("the indexed selection", &entries));
    return check_source(call, x);
}

samesum_status check_start(Call *call, const Indexed *x, bool *in_place) {
    const samesum_tensor *a = x->options.a;
    *in_place = true;
    if (!a)
        return SAMESUM_OK;
    REQUIRE(x->options.accumulate, SAMESUM_BAD_ARGUMENT, "a is set, but accumulate is 0");
    TRY(check_in_place(call, "a", a, in_place));
    TRY(check_same_dtype("a", a, x->table.dtype));
    return check_same_shape("a", a, &x->table);
}

samesum_tensor entries_shape(const Indexed *x) {
    return replace_axes(x->table, x->options.axis, x->indexed_axes, x->index.n, 0);
}

samesum_status check_entries(Indexed *x, const char *name, const samesum_tensor *t) {
    int axis = x->options.axis;
    samesum_tensor like = entries_shape(x);
    int own_axis = axis - (like.rank - t->rank);
    i64 rows = own_axis >= 0 && own_axis < t->rank ? t->shape[own_axis] : 1;
    if (x->options.source)
        like.shape[axis] = rows;
    x->entries = *t;
    x->index.source_rows = rows;
    REQUIRE(broadcast_to(&x->entries, &like), SAMESUM_BAD_ARGUMENT,
            "%s has shape %s, which does not broadcast to %s", name, shape_text(t).text,
            shape_text(&like).text);
    return check_shape(name, &x->entries);
}

samesum_status check_per_entry(Indexed *x, const char *name, const samesum_tensor *t) {
    samesum_tensor entries = entries_shape(x);
    int axis = x->options.axis;
    samesum_tensor plain = samesum_view(NULL, SAMESUM_U8, 1, entries.shape + axis);
    x->has_heads = t->rank == 2 && axis + 1 < entries.rank;
    if (!x->has_heads)
        return check_same_shape(name, t, &plain);
    samesum_tensor with_heads = samesum_view(NULL, SAMESUM_U8, 2, entries.shape + axis);
    return check_same_shape(name, t, &with_heads);
}

samesum_status check_weights(Call *call, Indexed *x, const char *name,
                             const samesum_tensor *weights, int data) {
    x->weights = weights;
    if (!weights)
        return SAMESUM_OK;
    TRY(check_input(call, name, weights));
    TRY(check_factor(name, weights, data));
    /* Such as (N, 1): the shape that broadcasts against the rows in NumPy. */
    samesum_tensor trimmed = *weights;
    while (trimmed.rank > 1 && trimmed.shape[trimmed.rank - 1] == 1)
        trimmed.rank--;
    return check_per_entry(x, name, &trimmed);
}
