/* A case's tensors, on the host. */
#ifndef CASES_OPERAND_H
#define CASES_OPERAND_H

#include "number.h"
#include "tuple.h"

/* Read by mistake, guard bytes are a huge float or a bad index. */
enum { GUARD_BYTES = 64, GUARD = 0xFB };

/* A view into an image of its own. Guard bytes surround the elements and fill the gaps between. */
typedef struct {
    const char *name;
    int serial; /* its place among the case's operands */
    samesum_dtype dtype;
    bool is_complex; /* the last axis holds the two parts, which the call sees as one element */
    bool is_scratch; /* the calls may leave anything in its elements */
    tuple shape;
    int64_t strides[SAMESUM_MAX_RANK];
    int64_t offset; /* bytes */
    int64_t size;   /* of the image, in bytes */
    unsigned char *before;
    unsigned char *after; /* what the oracle expects of an output; NULL for an input */
} operand;

/* Dense if `rows` is NULL. */
typedef struct {
    operand *values;
    operand *rows;
    operand *count; /* optional */
    int64_t num_rows;
} operand_array;

/* Zeroed, and never NULL: running out of host memory ends the process. */
void *must_allocate(int64_t count, size_t size);
void *must_resize(void *memory, int64_t count, size_t size);

/* Positions broadcast: they are right-aligned, and ignored along an extent of 1. */
int64_t operand_element(const operand *tensor, const tuple *position);
int64_t operand_byte(const operand *tensor, const tuple *position);

/* The vector along `axis` that starts at `position`. It shares the tensor's images. */
operand operand_line(const operand *tensor, const tuple *position, int axis);

/* `image` is `before`, `after`, or what came back from a device. */
uint64_t image_bits(const operand *tensor, const unsigned char *image, const tuple *position);
void image_set(const operand *tensor, unsigned char *image, const tuple *position, uint64_t bits);

/* These take `before`. */
uint64_t bits_at(const operand *tensor, int64_t byte);
void set_bits_at(const operand *tensor, int64_t byte, uint64_t bits);
uint64_t operand_bits(const operand *tensor, const tuple *position);
number operand_value(const operand *tensor, const tuple *position);
int64_t operand_integer(const operand *tensor, int64_t last_coordinate);

#endif
