// Each operation's shapes and options, as its Python function finds them.
#include "plainly.h"

#include <algorithm>

#include "plain_call.h"

using namespace nb::literals;

namespace {

using Any = nb::handle;

// The output of a sum that starts from `a`.
const samesum_tensor &continued(PlainCall &call, Any a, Any out) {
    if (out.is(a))
        return call.target(a);
    call.options.a = &call.input(a);
    return call.output(out, *call.options.a, a);
}

void sum_options(PlainCall &call, Any alpha, Any bounds, Any ordered) {
    call.alpha(alpha);
    call.bounds(bounds);
    call.options.ordered = call.flag(ordered);
}

// The shape of a table that is made from `values` and `size`. It sets the axis.
Shape table_shape(PlainCall &call, const Shape &values, const Entries &entries, Any size,
                  Any axis) {
    const Shape extents = call.shape(size);
    call.require(extents.rank == entries.coordinates);
    const int rank = std::max(values.rank, 1) - 1 + entries.coordinates;
    return values.with_axes(call.axis(axis, entries.coordinates, rank), 1, extents);
}

nb::object index_add(const Shortcut &shortcut, Any a, Any index, Any values, Any axis, Any source,
                     Any weights, Any alpha, Any bounds, Any ordered, Any sorted, Any exact,
                     Any out) {
    PlainCall call(shortcut, a);
    const Entries entries = call.entries(index);
    const samesum_tensor &data = call.input(values);
    call.source_and_weights(source, weights);
    sum_options(call, alpha, bounds, ordered);
    call.options.sorted = call.flag(sorted);
    call.options.exact = call.flag(exact);
    const samesum_tensor &table = continued(call, a, out);
    call.axis(axis, entries.coordinates, table.rank);
    return call.run(samesum_index_add, &table, &entries.index, &data);
}

nb::object scatter_sum(const Shortcut &shortcut, Any values, Any index, Any size, Any axis,
                       Any source, Any weights, Any alpha, Any bounds, Any ordered, Any sorted,
                       Any exact, Any out, Any accumulate) {
    PlainCall call(shortcut, values);
    const Entries entries = call.entries(index);
    const samesum_tensor &data = call.input(values);
    call.source_and_weights(source, weights);
    sum_options(call, alpha, bounds, ordered);
    call.options.sorted = call.flag(sorted);
    call.options.exact = call.flag(exact);
    call.options.accumulate = call.flag(accumulate);
    if (out.is_none()) {
        const Shape shape = table_shape(call, data, entries, size, axis);
        return call.run(samesum_index_add, &call.output(out, shape, values), &entries.index, &data);
    }
    const samesum_tensor &table = call.target(out);
    const Shape extents = call.shape(size);
    const int first = call.axis(axis, entries.coordinates, table.rank);
    call.require(extents.rank == entries.coordinates &&
                 Shape(table).with_axes(first, extents.rank, extents) == table);
    return call.run(samesum_index_add, &table, &entries.index, &data);
}

nb::object index_add_backward(const Shortcut &shortcut, Any grad, Any index, Any shape, Any axis,
                              Any source, Any weights, Any alpha, Any bounds, Any ordered,
                              Any exact, Any out, Any accumulate) {
    PlainCall call(shortcut, grad);
    const Entries entries = call.entries(index);
    const samesum_tensor &table = call.input(grad);
    call.axis(axis, entries.coordinates, table.rank);
    call.source_and_weights(source, weights);
    sum_options(call, alpha, bounds, ordered);
    call.options.exact = call.flag(exact);
    call.options.accumulate = call.flag(accumulate);
    const samesum_tensor &result = call.output(out, call.shape(shape), grad);
    return call.run(samesum_index_add_backward, &result, &entries.index, &table);
}

nb::object gather(const Shortcut &shortcut, Any a, Any index, Any axis, Any weights, Any bounds,
                  Any out) {
    PlainCall call(shortcut, a);
    const Entries entries = call.entries(index);
    const samesum_tensor &table = call.input(a);
    const int first = call.axis(axis, entries.coordinates, table.rank);
    call.source_and_weights(nb::none(), weights);
    call.bounds(bounds);
    const Shape shape = Shape(table).with_axes(first, entries.coordinates, {entries.count});
    return call.run(samesum_gather, &call.output(out, shape, a), &entries.index, &table);
}

nb::object gather_dot(const Shortcut &shortcut, Any a, Any index, Any b, Any source, Any per_head,
                      Any axis, Any alpha, Any bounds, Any ordered, Any out, Any accumulate) {
    PlainCall call(shortcut, a);
    const Entries entries = call.entries(index);
    const samesum_tensor &table = call.input(a), &data = call.input(b);
    const int heads = call.axis(axis, entries.coordinates, table.rank) + entries.coordinates;
    call.source_and_weights(source, nb::none());
    sum_options(call, alpha, bounds, ordered);
    call.options.accumulate = call.flag(accumulate);
    Shape shape{entries.count};
    if (call.flag(per_head) && call.require(heads < table.rank))
        shape = {entries.count, table.shape[heads]};
    const bool b_is_half = data.dtype == SAMESUM_F16 || data.dtype == SAMESUM_BF16;
    const Any narrower = b_is_half && table.dtype == SAMESUM_F32 ? b : a;
    return call.run(samesum_gather_dot, &call.output(out, shape, narrower), &entries.index, &table,
                    &data);
}

// With `accumulate` false, it writes `a`, which is then `out` too.
nb::object add_along_axis(const Shortcut &shortcut, Any a, Any index, Any values, Any axis,
                          Any alpha, Any bounds, Any ordered, Any sorted, Any exact, Any out,
                          Any accumulate) {
    PlainCall call(shortcut, a);
    const samesum_tensor &where = call.integers(index), &data = call.input(values);
    sum_options(call, alpha, bounds, ordered);
    call.options.sorted = call.flag(sorted);
    call.options.exact = call.flag(exact);
    const samesum_tensor &table = continued(call, a, out);
    call.options.accumulate = call.flag(accumulate);
    call.require(where.rank == table.rank && !PySequence_Check(axis.ptr()));
    call.axis(axis, 1, table.rank);
    return call.run(samesum_add_along_axis, &table, &where, &data);
}

nb::object take_along_axis(const Shortcut &shortcut, Any a, Any index, Any axis, Any bounds,
                           Any out) {
    PlainCall call(shortcut, a);
    const samesum_tensor &table = call.input(a), &where = call.integers(index);
    call.bounds(bounds);
    call.require(!PySequence_Check(axis.ptr()));
    const int64_t extent = where.shape[call.axis(axis, 1, table.rank)];
    const Shape shape = call.broadcast_around(where, table, extent);
    return call.run(samesum_take_along_axis, &call.output(out, shape, a), &where, &table);
}

// `values` may be None beside `a`. With positions, `out` is None.
template <auto function>
nb::object scatter(const Shortcut &shortcut, Any values, Any index, Any size, Any axis, Any source,
                   Any bounds, Any sorted, Any exact, Any a, Any a_is, Any out, Any has_positions) {
    const Any like = values.is_none() ? a : values;
    PlainCall call(shortcut, like);
    const samesum_tensor &data = call.input(like);
    call.source_and_weights(source, nb::none());
    call.bounds(bounds);
    call.options.sorted = call.flag(sorted);
    call.options.exact = call.flag(exact);
    call.options.a_is = nb::cast<int32_t>(a_is);
    Entries entries;
    if (index.type().is(shortcut.plan_type))
        entries = call.entries(index);
    else
        entries.index.tensor = &call.integers(index);
    const samesum_tensor *where = entries.index.tensor;
    Shape shape;
    if (where && where->rank > 1) { // only as one for each element
        call.require(PyLong_CheckExact(size.ptr()));
        call.axis(axis, 1, data.rank);
        shape = call.broadcast_around(*where, data, call.shape(size).extents[0]);
    } else {
        call.require(!values.is_none() || entries.coordinates == 1);
        shape = table_shape(call, data, entries, size, axis);
    }
    const samesum_tensor &table = call.output(out, shape, a.is_none() ? like : a);
    if (!a.is_none())
        call.options.a = out.is(a) ? &table : &call.input(a);
    const samesum_tensor *given = values.is_none() ? nullptr : &data;
    if constexpr (std::is_same_v<decltype(function), decltype(&samesum_scatter_mean)>) {
        return call.run(function, &table, &entries.index, given);
    } else {
        const auto *positions = call.flag(has_positions) ? &call.positions(shape, like) : nullptr;
        return call.run(function, &table, positions, &entries.index, given);
    }
}

template <typename... Arguments, size_t... at>
nb::object spread(nb::object (*function)(const Shortcut &, Arguments...), const Shortcut &shortcut,
                  const nb::tuple &given, std::index_sequence<at...> /*places*/) {
    return function(shortcut, given[at]...);
}

template <typename... Arguments>
constexpr size_t count_of(nb::object (* /*function*/)(const Shortcut &, Arguments...)) {
    return sizeof...(Arguments);
}

// The arguments come as one tuple: nanobind is slower to pass over eight, or any that may be None.
template <auto function> nb::object from_tuple(const Shortcut &shortcut, const nb::tuple &given) {
    if (given.size() != count_of(function))
        throw nb::type_error("a shortcut has another number of arguments");
    return spread(function, shortcut, given, std::make_index_sequence<count_of(function)>());
}

} // namespace

void bind_plainly(nb::module_ &module) {
    using Object = nb::object;
    nb::class_<Shortcut>(module, "Shortcut")
        .def(nb::init<Exchange, Object, Object, Object, Object, Object, Object, Object, Object,
                      Object, Object, Object, Object, Object, Object, Object, int64_t>(),
             "exchange"_a, "tensor_type"_a, "parameter_type"_a, "plan_type"_a, "int64"_a,
             "forward_mode"_a, "is_grad_enabled"_a, "increment_version"_a, "has_function_modes"_a,
             "disable_functions"_a, "empty_on_host"_a, "empty_on_gpu"_a, "current_device"_a,
             "library"_a, "cuda_contexts"_a, "context_at"_a, "huge_bytes"_a)
        .def("index_add", from_tuple<index_add>)
        .def("scatter_sum", from_tuple<scatter_sum>)
        .def("index_add_backward", from_tuple<index_add_backward>)
        .def("gather", from_tuple<gather>)
        .def("gather_dot", from_tuple<gather_dot>)
        .def("add_along_axis", from_tuple<add_along_axis>)
        .def("take_along_axis", from_tuple<take_along_axis>)
        .def("scatter_max", from_tuple<scatter<samesum_scatter_max>>)
        .def("scatter_min", from_tuple<scatter<samesum_scatter_min>>)
        .def("scatter_mean", from_tuple<scatter<samesum_scatter_mean>>);
}
