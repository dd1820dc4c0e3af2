#include "operand.h"

#include <stdio.h>
#include <stdlib.h>

static void *or_exit(void *memory) {
    if (!memory) {
        fputs("samesum: no host memory for a case\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *must_allocate(int64_t count, size_t size) {
    return or_exit(calloc(count > 0 ? (size_t)count : 1, size));
}

void *must_resize(void *memory, int64_t count, size_t size) {
    return or_exit(realloc(memory, (size_t)count * size));
}

static int64_t coordinate(const operand *tensor, const tuple *position, int axis) {
    int aligned = axis + position->rank - tensor->shape.rank;
    return tensor->shape.at[axis] == 1 ? 0 : position->at[aligned];
}

int64_t operand_element(const operand *tensor, const tuple *position) {
    int64_t element = 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        element = element * tensor->shape.at[axis] + coordinate(tensor, position, axis);
    return element;
}

int64_t operand_byte(const operand *tensor, const tuple *position) {
    int64_t elements = 0;
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        elements += tensor->strides[axis] * coordinate(tensor, position, axis);
    return tensor->offset + elements * (format_of(tensor->dtype)->bits / 8);
}

operand operand_line(const operand *tensor, const tuple *position, int axis) {
    operand line = *tensor;
    line.shape = TUPLE(tensor->shape.at[axis]);
    line.strides[0] = tensor->strides[axis];
    line.offset = operand_byte(tensor, position);
    return line;
}

static uint64_t load(const operand *tensor, const void *element) {
    switch (format_of(tensor->dtype)->bits) {
    case 8:
        return *(const uint8_t *)element;
    case 16:
        return *(const uint16_t *)element;
    case 32:
        return *(const uint32_t *)element;
    default:
        return *(const uint64_t *)element;
    }
}

static void store(const operand *tensor, void *element, uint64_t bits) {
    switch (format_of(tensor->dtype)->bits) {
    case 8:
        *(uint8_t *)element = (uint8_t)bits;
        break;
    case 16:
        *(uint16_t *)element = (uint16_t)bits;
        break;
    case 32:
        *(uint32_t *)element = (uint32_t)bits;
        break;
    default:
        *(uint64_t *)element = bits;
    }
}

uint64_t image_bits(const operand *tensor, const unsigned char *image, const tuple *position) {
    return load(tensor, image + operand_byte(tensor, position));
}

void image_set(const operand *tensor, unsigned char *image, const tuple *position, uint64_t bits) {
    store(tensor, image + operand_byte(tensor, position), bits);
}

uint64_t bits_at(const operand *tensor, int64_t byte) {
    return load(tensor, tensor->before + byte);
}

void set_bits_at(const operand *tensor, int64_t byte, uint64_t bits) {
    store(tensor, tensor->before + byte, bits);
}

uint64_t operand_bits(const operand *tensor, const tuple *position) {
    return image_bits(tensor, tensor->before, position);
}

number operand_value(const operand *tensor, const tuple *position) {
    return number_from_bits(tensor->dtype, operand_bits(tensor, position));
}

int64_t operand_integer(const operand *tensor, int64_t last_coordinate) {
    return (int64_t)operand_value(tensor, &TUPLE(last_coordinate)).whole;
}
