// The extents of an array or a result.
#pragma once

#include <array>

#include "errors.h"

struct Shape {
    int rank = 0;
    std::array<int64_t, SAMESUM_MAX_RANK> extents;

    Shape() = default;
    Shape(std::initializer_list<int64_t> list);
    Shape(const samesum_tensor &tensor);

    int64_t operator[](int axis) const {
        return extents[axis];
    }
    bool operator!=(const Shape &other) const;

    // Raises past SAMESUM_MAX_RANK.
    void append(int64_t extent);
    // With `count` axes from `first` on replaced by `others`.
    Shape with_axes(int first, int count, const Shape &others) const;
    nb::object tuple() const;
};

nb::object tuple_of(const int64_t *numbers, int count);
