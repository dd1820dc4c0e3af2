#include "shape.h"

#include <algorithm>

Shape::Shape(std::initializer_list<int64_t> list) : rank(static_cast<int>(list.size())) {
    std::copy(list.begin(), list.end(), extents.begin());
}

Shape::Shape(const samesum_tensor &tensor) : rank(tensor.rank) {
    for (int axis = 0; axis < rank; axis++)
        extents[axis] = tensor.shape[axis];
}

bool Shape::operator!=(const Shape &other) const {
    return !std::equal(extents.data(), extents.data() + rank, other.extents.data(),
                       other.extents.data() + other.rank);
}

void Shape::append(int64_t extent) {
    if (rank == SAMESUM_MAX_RANK)
        raise(SAMESUM_BAD_ARGUMENT, nb::str("the result has a rank outside 0..{}").format(rank));
    extents[rank++] = extent;
}

Shape Shape::with_axes(int first, int count, const Shape &others) const {
    Shape joined;
    for (int axis = 0; axis < std::min(first, rank); axis++)
        joined.append(extents[axis]);
    for (int axis = 0; axis < others.rank; axis++)
        joined.append(others[axis]);
    for (int axis = first + count; axis < rank; axis++)
        joined.append(extents[axis]);
    return joined;
}

nb::object Shape::tuple() const {
    return tuple_of(extents.data(), rank);
}

nb::object tuple_of(const int64_t *numbers, int count) {
    nb::object tuple = checked(PyTuple_New(count));
    for (int i = 0; i < count; i++)
        PyTuple_SetItem(tuple.ptr(), i, checked(PyLong_FromLongLong(numbers[i])).release().ptr());
    return tuple;
}
