/* Oracles for points.h. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "operations.h"
#include "oracle.h"

/* A point's own position is (i), or (sample, i). */
static tuple points_shape(const test_case *c) {
    return tuple_spliced(&c->coordinates->shape, c->axis + 1, 1, &NO_AXES);
}

static double coordinate(const test_case *c, const tuple *point, int k) {
    tuple at = tuple_joined(*point, TUPLE(k));
    return operand_value(c->coordinates, &at).real;
}

/* Element i of an index or a source, or NOWHERE. */
static int64_t listed(const test_case *c, const operand *list, int64_t i, int64_t extent) {
    int64_t value = operand_integer(list, i);
    if (c->options.bounds == SAMESUM_BOUNDS_WRAP && value < 0)
        value += extent;
    return value >= 0 && value < extent ? value : NOWHERE;
}

static bool list_is_good(test_case *c, const operand *list, int64_t extent) {
    for (int64_t i = 0; list && i < list->shape.at[0]; i++) {
        if (listed(c, list, i, extent) == NOWHERE) {
            snprintf(c->fault, sizeof c->fault, "%s[%" PRId64 "] is ", list->name, i);
            return false;
        }
    }
    return true;
}

static bool coordinates_are_good(test_case *c) {
    FOR_EACH (walk, c->coordinates->shape) {
        double x = operand_value(c->coordinates, &walk.position).real;
        double extent = (double)c->extents.at[walk.position.at[c->axis + 1]];
        bool is_good = c->options.bounds == SAMESUM_BOUNDS_WRAP ? extent > 0 && fabs(x) <= extent
                                                                : x >= 0 && x <= extent - 1;
        if (!is_good) {
            snprintf(c->fault, sizeof c->fault, "coordinates.flat[%" PRId64 "] is ", walk.element);
            return false;
        }
    }
    return true;
}

static bool points_are_good(test_case *c, const operand *grid) {
    int64_t source_rows = c->source ? c->x.values->shape.at[c->axis] : 0;
    if (c->options.bounds == SAMESUM_BOUNDS_SKIP ||
        (list_is_good(c, c->grid_index, grid->shape.at[0]) &&
         list_is_good(c, c->source, source_rows) && coordinates_are_good(c)))
        return true;
    c->status = SAMESUM_BAD_INDEX;
    return false;
}

typedef struct {
    bool exists;
    tuple cell; /* its position in the grid, without the inner axes */
    number factors[3];
} neighbour;

static bool is_upper(const test_case *c, int which, int k) {
    return which >> (c->extents.rank - 1 - k) & 1;
}

static neighbour neighbour_of(const test_case *c, const operand *grid, const tuple *point,
                              int which) {
    neighbour found = {true, tuple_spliced(point, c->axis, 1, &NO_AXES), {{0}}};
    if (c->grid_index) {
        found.cell = TUPLE(listed(c, c->grid_index, point->at[0], grid->shape.at[0]));
        found.exists = found.cell.at[0] != NOWHERE;
    }
    for (int k = 0; k < c->extents.rank; k++) {
        double x = coordinate(c, point, k), extent = (double)c->extents.at[k];
        double place = floor(x) + is_upper(c, which, k);
        double distance = fabs(number_sum(c->dtype, (number){x}, (number){-place}).real);
        found.factors[k] = number_sum(c->dtype, (number){1}, (number){-distance});
        if (c->options.bounds == SAMESUM_BOUNDS_WRAP)
            place = fmod(place + extent, extent);
        found.exists &= place >= 0 && place < extent;
        found.cell = tuple_joined(found.cell, TUPLE(found.exists ? (int64_t)place : 0));
    }
    return found;
}

static number weight_of(const test_case *c, const neighbour *found) {
    number weight = found->factors[0];
    for (int k = 1; k < c->extents.rank; k++)
        weight = number_product(c->dtype, weight, found->factors[k]);
    return weight;
}

static tuple inner_shape(const test_case *c, const operand *grid) {
    int leading = (c->axis || c->grid_index) + c->extents.rank;
    return tuple_spliced(&grid->shape, 0, leading, &NO_AXES);
}

/* Between the grid and the values, in either direction. */
static void move_along_weights(test_case *c, const operand *grid) {
    if (!points_are_good(c, grid))
        return;
    addend_list *sums = sums_start(c);
    FOR_EACH (point, points_shape(c)) {
        tuple row = point.position;
        if (c->source)
            row.at[c->axis] = listed(c, c->source, row.at[c->axis], c->x.values->shape.at[c->axis]);
        for (int which = 0; row.at[c->axis] != NOWHERE && which < 1 << c->extents.rank; which++) {
            neighbour found = neighbour_of(c, grid, &point.position, which);
            if (!found.exists)
                continue;
            FOR_EACH (inner, inner_shape(c, grid)) {
                tuple cell = tuple_joined(found.cell, inner.position);
                tuple value = tuple_joined(row, inner.position);
                bool deposits = grid == c->out.values;
                sums_append_input(c, sums, deposits ? &cell : &value, c->x.values,
                                  deposits ? &value : &cell, weight_of(c, &found));
            }
        }
    }
    sums_finish(c, sums);
}

void oracle_deposit(test_case *c) {
    move_along_weights(c, c->out.values);
}

void oracle_interpolate(test_case *c) {
    move_along_weights(c, c->x.values);
}

static number dot_with(const test_case *c, const tuple *point, const neighbour *found) {
    if (!found->exists)
        return (number){0};
    tuple shape = inner_shape(c, c->x.values);
    number *products = must_allocate(tuple_product(&shape), sizeof *products);
    FOR_EACH (inner, shape) {
        tuple cell = tuple_joined(found->cell, inner.position);
        tuple value = tuple_joined(*point, inner.position);
        products[inner.element] = number_product(c->dtype, operand_value(c->x.values, &cell),
                                                 operand_value(c->y.values, &value));
    }
    number dot = pairwise_sum(c->dtype, products, tuple_product(&shape));
    free(products);
    return dot;
}

void oracle_interpolate_gradient(test_case *c) {
    const operand *grid = c->x.values;
    if (!points_are_good(c, grid))
        return;
    addend_list *sums = sums_start(c);
    FOR_EACH (point, points_shape(c)) {
        bool has_neighbour = false;
        for (int which = 0; tuple_product(&grid->shape) && which < 1 << c->extents.rank; which++)
            has_neighbour |= neighbour_of(c, grid, &point.position, which).exists;
        for (int which = 0; has_neighbour && which < 1 << c->extents.rank; which++) {
            neighbour found = neighbour_of(c, grid, &point.position, which);
            number dot = dot_with(c, &point.position, &found);
            for (int k = 0; k < c->extents.rank; k++) {
                tuple to = tuple_joined(point.position, TUPLE(k));
                double scale = c->s ? operand_value(c->s, &to).real : 1;
                neighbour sloped = found;
                sloped.factors[k].real = is_upper(c, which, k) ? scale : -scale;
                sums_append(c, sums, &to, number_product(c->dtype, weight_of(c, &sloped), dot));
            }
        }
    }
    sums_finish(c, sums);
}
