/* What indices, sources and row ids mean, and when they are bad. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "oracle.h"

/* Of a tensor that broadcasts to entries of `rank` axes. */
static int64_t extent_along_axis(const test_case *c, const operand *tensor, int rank) {
    int axis = c->axis - (rank - tensor->shape.rank);
    return axis < 0 ? 1 : tensor->shape.at[axis];
}

static int64_t line_length(const test_case *c) {
    const tuple *shape = &c->index->shape;
    if (c->operation == CASE_TAKE_ALONG_AXIS)
        return c->out.values->shape.at[c->axis];
    if (c->source)
        return c->source->shape.at[0];
    return shape->at[c->axis] != 1 ? shape->at[c->axis]
                                   : extent_along_axis(c, c->x.values, shape->rank);
}

int64_t oracle_entry_count(const test_case *c) {
    if (c->per_element)
        return line_length(c);
    if (c->index_form == INDEX_OFFSETS)
        return c->offsets_end;
    const tuple *shape = &c->index->shape;
    return shape->rank == 0 ? 1 : shape->at[shape->rank - 1];
}

static int64_t checked_coordinate(const operand *index, const tuple *position, int64_t extent,
                                  samesum_bounds bounds) {
    number stored = operand_value(index, position);
    int64_t value = (int64_t)stored.whole;
    if (is_real_type(index->dtype)) {
        bool is_whole = fabs(stored.real) < 0x1p63 && stored.real == floor(stored.real);
        value = is_whole ? (int64_t)stored.real : INT64_MAX;
    }
    if (value >= 0 && value < extent)
        return value;
    if (bounds == SAMESUM_BOUNDS_WRAP && value < 0 && value >= -extent)
        return value + extent;
    return bounds == SAMESUM_BOUNDS_SKIP ? NOWHERE : OUT_OF_RANGE;
}

int64_t oracle_destination(const test_case *c, int64_t i) {
    if (c->index_form == INDEX_OFFSETS)
        return segment_of(c->index, i);
    int64_t destination = 0;
    for (int k = 0; k < c->extents.rank; k++) {
        int64_t extent = c->extents.at[k];
        int64_t coordinate = checked_coordinate(c->index, &TUPLE(k, i), extent, c->index_bounds);
        if (coordinate < 0)
            return coordinate;
        destination = destination * extent + coordinate;
    }
    return destination;
}

/* The places at which the index is read: (N), or its own shape with N along the axis. */
static tuple index_places(const test_case *c) {
    int64_t n = oracle_entry_count(c);
    return c->per_element ? tuple_with(&c->index->shape, c->axis, n) : TUPLE(n);
}

static int64_t slot_of_element(const test_case *c, const tuple *position) {
    const tuple *shape = &c->index->shape;
    int64_t line = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        if (axis != c->axis && shape->at[axis] != 1)
            line = line * shape->at[axis] + position->at[axis];
    return line * oracle_entry_count(c) + position->at[c->axis];
}

oracle_entry oracle_entry_at(const test_case *c, const oracle_entry *entries,
                             const tuple *position) {
    return entries[c->per_element ? slot_of_element(c, position) : position->at[c->axis]];
}

bool has_one_line(const test_case *c) {
    for (int axis = 0; c->per_element && axis < c->index->shape.rank; axis++)
        if (axis != c->axis && c->index->shape.at[axis] > 1 && c->index->strides[axis] != 0)
            return false;
    return true;
}

static void blame_element(test_case *c, const tuple *place) {
    bool is_vector = has_one_line(c);
    int64_t extent = c->extents.at[0];
    snprintf(c->fault, sizeof c->fault,
             "index%s[%" PRId64 "] is %" PRId64 ", outside %" PRId64 "..%" PRId64,
             is_vector ? "" : ".flat",
             is_vector ? place->at[c->axis] : operand_element(c->index, place),
             (int64_t)operand_value(c->index, place).whole,
             c->index_bounds == SAMESUM_BOUNDS_WRAP ? -extent : 0, extent - 1);
}

/* Sets the status at the first index or source that is out of range. */
static bool read_entries(test_case *c, oracle_entry *entries, int64_t source_rows) {
    FOR_EACH (walk, index_places(c)) {
        const tuple *place = &walk.position;
        int64_t i = place->at[c->per_element ? c->axis : 0];
        int64_t destination =
            c->per_element ? checked_coordinate(c->index, place, c->extents.at[0], c->index_bounds)
                           : oracle_destination(c, i);
        oracle_entry entry = {destination, i};
        if (c->source && destination >= 0) {
            entry.row = checked_coordinate(c->source, &TUPLE(i), source_rows, c->options.bounds);
            if (entry.row < 0)
                entry.destination = entry.row;
        }
        if (entry.destination == OUT_OF_RANGE) {
            c->status = SAMESUM_BAD_INDEX;
            if (c->per_element && destination == OUT_OF_RANGE)
                blame_element(c, place);
            else if (c->index->shape.rank > 0)
                snprintf(c->fault, sizeof c->fault, "%" PRId64 "] is ", i);
            return false;
        }
        entries[c->per_element ? slot_of_element(c, place) : i] = entry;
    }
    return true;
}

oracle_entry *oracle_entries(test_case *c, const operand *values, int rank) {
    if (c->index_form == INDEX_OFFSETS && !offsets_are_good(c))
        return NULL;
    tuple places = index_places(c);
    int64_t count = tuple_product(&places);
    oracle_entry *entries = must_allocate(count, sizeof *entries);
    bool good = read_entries(c, entries, c->source ? extent_along_axis(c, values, rank) : 0);
    if (c->index_form == INDEX_SORTED)
        for (int64_t first = 0; good && first < count; first += oracle_entry_count(c))
            good = line_is_sorted(c, &entries[first]);
    if (good)
        return entries;
    free(entries);
    return NULL;
}

/* A dense array stores every row. */
static int64_t stored_count(const operand_array *array) {
    return array->count ? operand_integer(array->count, 0) : array->values->shape.at[0];
}

int64_t stored_id(const operand_array *array, int64_t slot) {
    return array->rows ? operand_integer(array->rows, slot) : slot;
}

tuple stored_shape(const operand_array *array) {
    return array->rows ? tuple_with(&array->values->shape, 0, stored_count(array))
                       : array->values->shape;
}

bool rows_are_good(test_case *c, const operand_array *array) {
    if (!array->rows)
        return true;
    int64_t count = stored_count(array);
    if (count < 0 || count > array->rows->shape.at[0]) {
        c->status = SAMESUM_BAD_ROWS;
        snprintf(c->fault, sizeof c->fault, "count is %" PRId64, count);
        return false;
    }
    for (int64_t slot = 0; slot < count; slot++) {
        int64_t previous = slot > 0 ? stored_id(array, slot - 1) : -1;
        if (stored_id(array, slot) <= previous || stored_id(array, slot) >= array->num_rows) {
            c->status = SAMESUM_BAD_ROWS;
            snprintf(c->fault, sizeof c->fault, "rows[%" PRId64 "] is ", slot);
            return false;
        }
    }
    return true;
}

int compare_ids(const void *first, const void *second) {
    int64_t a = *(const int64_t *)first;
    int64_t b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

row_list sorted_distinct(row_list all) {
    qsort(all.ids, (size_t)all.count, sizeof *all.ids, compare_ids);
    row_list rows = {all.ids, 0};
    for (int64_t i = 0; i < all.count; i++)
        if (rows.count == 0 || all.ids[i] != rows.ids[rows.count - 1])
            rows.ids[rows.count++] = all.ids[i];
    return rows;
}

row_list stored_rows(const operand_array *arrays, int count) {
    int64_t total = 0;
    for (int i = 0; i < count; i++)
        total += stored_count(&arrays[i]);
    row_list all = {must_allocate(total, sizeof(int64_t)), 0};
    for (int i = 0; i < count; i++)
        for (int64_t slot = 0; slot < stored_count(&arrays[i]); slot++)
            all.ids[all.count++] = stored_id(&arrays[i], slot);
    return sorted_distinct(all);
}

int64_t slot_of(row_list rows, int64_t id) {
    const int64_t *found = bsearch(&id, rows.ids, (size_t)rows.count, sizeof id, compare_ids);
    return found ? found - rows.ids : NOWHERE;
}
