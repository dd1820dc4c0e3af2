// Points at real coordinates in a grid.
#include "../call.h"

namespace {

using A = Arguments;

// PyTorch's sampling grids have the last axis first, and its tensors cannot run backwards.
void put_in_order(const Call &call, samesum_tensor &tensor) {
    const int last = tensor.rank - 1;
    if (Call::flag(call.given.reverses)) {
        tensor.offset += (tensor.shape[last] - 1) * tensor.strides[last] * size_of(tensor.dtype);
        tensor.strides[last] *= -1;
    }
}

// Literal coordinates take the dtype that data of this one needs.
samesum_points points_for(Call &call, int data) {
    const A &given = call.given;
    auto &coordinates = call.input("coordinates", given.x, accumulator_of(data));
    if (coordinates.rank < 2)
        call.fail(SAMESUM_BAD_ARGUMENT, "coordinates has shape %S, not (N, K) or (B, N, K)",
                  Shape(coordinates).tuple().ptr());
    put_in_order(call, coordinates);
    return {&coordinates, is_given(given.index) ? &call.integers("index", given.index) : nullptr};
}

// `leading`, and then the axes of `data` from `first` on.
Shape followed_by(Shape leading, const samesum_tensor &data, int64_t first) {
    for (int64_t axis = first; axis < data.rank; axis++)
        leading.append(data.shape[axis]);
    return leading;
}

nb::object deposit(const A &given) {
    Call call(given, {given.values, given.x, given.out, given.index, given.source});
    const auto &values = call.input("values", given.values, {given.out, given.x});
    const samesum_points points = points_for(call, values.dtype);
    const samesum_tensor &coordinates = *points.coordinates;
    const Shape extents = call.shape("size", given.size);
    const int64_t axes = coordinates.shape[coordinates.rank - 1] + (points.index ? 1 : 0);
    if (extents.rank != axes)
        call.fail(SAMESUM_BAD_ARGUMENT, "size is %S, but the points address %ld axes",
                  given.size.ptr(), axes);
    const Shape cells = Shape(coordinates).with_axes(coordinates.rank - 2, 2, extents);
    const auto &out = call.output(followed_by(cells, values, coordinates.rank - 1), values.dtype);
    return call.run(samesum_deposit, &out, &points, &values, call.read_options(values.dtype));
}

nb::object interpolate(const A &given) {
    Call call(given, {given.a, given.x, given.out, given.index});
    const auto &a = call.input("a", given.a, {given.out, given.x});
    const samesum_points points = points_for(call, a.dtype);
    const int last = points.coordinates->rank - 1;
    const int64_t leading = points.coordinates->shape[last] + (points.index || last > 1 ? 1 : 0);
    const Shape shape = followed_by(Shape(*points.coordinates).with_axes(last, 1, {}), a, leading);
    return call.run(samesum_interpolate, &call.output(shape, a.dtype), &points, &a,
                    call.read_options(a.dtype));
}

nb::object interpolate_gradient(const A &given) {
    Call call(given, {given.a, given.x, given.values, given.out, given.index, given.s});
    const auto &a = call.input("a", given.a, {given.values, given.x});
    const samesum_points points = points_for(call, a.dtype);
    const auto &values = call.input("values", given.values, a.dtype);
    auto *scale =
        is_given(given.s) ? &call.input("scale", given.s, accumulator_of(a.dtype)) : nullptr;
    auto &out = call.output(*points.coordinates, accumulator_of(a.dtype));
    put_in_order(call, out);
    if (scale)
        put_in_order(call, *scale);
    return call.run(samesum_interpolate_gradient, &out, &points, &a, &values, scale,
                    call.read_options(a.dtype));
}

} // namespace

void define_points(nb::module_ &module) {
    implement("deposit", deposit);
    implement("interpolate", interpolate);
    implement("interpolate_gradient", interpolate_gradient);
    define(module, "sampled_input_gradient", "deposit", deposit,
           {&A::x, &A::values, &A::bounds, &A::reverses, &A::size, &A::out, &A::exact});
    define(module, "sampled_grid_gradient", "interpolate_gradient", interpolate_gradient,
           {&A::x, &A::values, &A::bounds, &A::reverses, &A::a, &A::s, &A::dtype});
}
