/* Shapes, and positions within them. */
#ifndef CASES_TUPLE_H
#define CASES_TUPLE_H

#include <stdbool.h>

#include "samesum/tensor.h"

typedef struct {
    int rank;
    int64_t at[SAMESUM_MAX_RANK];
} tuple;

/* TUPLE(2, 3) is (2, 3). */
#define TUPLE(...)                                                                                 \
    ((tuple){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define NO_AXES ((tuple){0, {0}})

static inline int64_t tuple_product(const tuple *shape) {
    int64_t product = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        product *= shape->at[axis];
    return product;
}

static inline tuple tuple_joined(tuple first, tuple second) {
    for (int axis = 0; axis < second.rank; axis++)
        first.at[first.rank++] = second.at[axis];
    return first;
}

/* `whole`, with `count` of its axes from `first` on replaced by `part`. */
static inline tuple tuple_spliced(const tuple *whole, int first, int count, const tuple *part) {
    tuple result = *whole;
    result.rank = first;
    for (int axis = 0; axis < part->rank; axis++)
        result.at[result.rank++] = part->at[axis];
    for (int axis = first + count; axis < whole->rank; axis++)
        result.at[result.rank++] = whole->at[axis];
    return result;
}

static inline tuple tuple_with(const tuple *original, int axis, int64_t value) {
    tuple result = *original;
    result.at[axis] = value;
    return result;
}

/* `shape`, with as many leading extents of 1 as bring it to `rank`. */
static inline tuple tuple_padded(tuple shape, int rank) {
    while (shape.rank < rank)
        shape = tuple_joined(TUPLE(1), shape);
    return shape;
}

/* The position of the element that comes `element`th in row-major order. */
static inline tuple tuple_position(const tuple *shape, int64_t element) {
    tuple position = {shape->rank, {0}};
    for (int axis = shape->rank - 1; axis > 0; axis--) {
        position.at[axis] = element % shape->at[axis];
        element /= shape->at[axis];
    }
    position.at[0] = element;
    return position;
}

/* A walk over a shape in row-major order. */
typedef struct {
    tuple shape;
    tuple position;
    int64_t element;
    int64_t elements;
} tuple_walk;

static inline tuple_walk walk_start(tuple shape) {
    return (tuple_walk){shape, {shape.rank, {0}}, 0, tuple_product(&shape)};
}

static inline void walk_step(tuple_walk *walk) {
    int axis = walk->shape.rank - 1;
    for (; axis >= 0 && ++walk->position.at[axis] == walk->shape.at[axis]; axis--)
        walk->position.at[axis] = 0;
    walk->element++;
}

#define FOR_EACH(walk, shape)                                                                      \
    for (tuple_walk walk = walk_start(shape); (walk).element < (walk).elements; walk_step(&(walk)))

#endif
