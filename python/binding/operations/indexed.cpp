// Sums and gathers by an index of rows.
#include <utility>

#include "../call.h"
#include "../own_plan.h"
#include "../promotion.h"

namespace {

using A = Arguments;

template <auto function> nb::object update_rows(const A &given) {
    Call call(given, {given.a, given.out, given.values, given.index, given.weights, given.source});
    const auto &out = call.updated({given.out, given.values, given.weights});
    const Entries entries = call.entries("index", given.index);
    const auto &values = call.input("values", given.values, out.dtype);
    call.first_axis(entries.coordinates, out.rank);
    return call.run(function, &out, &entries.index, &values, call.read_options(values.dtype));
}

// The result has the argument `shape`, or else `size` along the indexed axes.
nb::object scatter_sum(const A &given) {
    Call call(given, {given.values, given.out, given.index, given.weights, given.source});
    const samesum_tensor *out = is_given(given.out) ? &call.target("out", given.out) : nullptr;
    const auto &values = out ? call.input("values", given.values, out->dtype)
                             : call.input("values", given.values, {given.weights});
    const Entries entries = call.entries("index", given.index);
    const int count = static_cast<int>(entries.coordinates);
    if (given.shape) {
        out = &call.output(call.shape("shape", given.shape), values.dtype);
        call.first_axis(count, out->rank);
    } else {
        const Shape extents = call.shape("size", given.size);
        if (extents.rank != entries.coordinates)
            call.fail(SAMESUM_BAD_ARGUMENT, "size is %S, but the index addresses %ld axes",
                      given.size.ptr(), entries.coordinates);
        const int first =
            call.first_axis(count, out ? out->rank : std::max(values.rank, 1) - 1 + count);
        if (out)
            call.check_output(*out, out->dtype, Shape(*out).with_axes(first, count, extents));
        else
            out = &call.output(Shape(values).with_axes(first, 1, extents), values.dtype);
    }
    call.options.accumulate = 0;
    const samesum_options *options = call.read_options(values.dtype);
    if (!entries.index.tensor || !may_have_gaps(*options))
        return call.run(samesum_index_add, out, &entries.index, &values, options);
    const Shape indexed =
        Shape(*out).with_axes(0, options->axis, {}).with_axes(count, out->rank, {});
    return call.run(on_own_plan<samesum_index_add, samesum_tensor>, out, entries.index.tensor,
                    &indexed, &values, options);
}

nb::object index_add_backward(const A &given) {
    Call call(given, {given.grad, given.out, given.index, given.weights});
    const auto &grad = call.input("grad", given.grad, {given.out, given.weights});
    const Entries entries = call.entries("index", given.index);
    const auto &out = call.output(call.shape("values_shape", given.shape), grad.dtype);
    call.first_axis(entries.coordinates, grad.rank);
    return call.run(samesum_index_add_backward, &out, &entries.index, &grad,
                    call.read_options(grad.dtype));
}

// If the source stands in for a plan, it is the same sum with the two indices exchanged, since only
// an index can be a plan.
nb::object backward_by_either(const A &given) {
    const Plan *senders = is_given(given.source) ? Plan::behind(given.source) : nullptr;
    if (!senders || nb::cast<int>(given.index.attr(NAME(ndim))) != 1 ||
        !given.dtype.is(given.grad.attr(NAME(dtype))))
        return index_add_backward(given);
    const Call call(given, Place::numpy());
    const Shape rows = call.shape("grad", given.grad.attr(NAME(shape)));
    if (call.shape("values_shape", given.shape) !=
        rows.with_axes(call.axis(given.axis, rows.rank), 1, senders->shape))
        return index_add_backward(given);
    const nb::object bounds = given.bounds.attr(NAME(partition))(",")[0];
    A exchanged = given;
    exchanged.values = given.grad, exchanged.bounds = bounds;
    std::swap(exchanged.index, exchanged.source);
    return scatter_sum(exchanged);
}

nb::object gather(const A &given) {
    Call call(given, {given.a, given.out, given.index, given.weights});
    const auto &a = call.input("a", given.a, {given.out, given.weights});
    const Entries entries = call.entries("index", given.index);
    const int first = call.first_axis(entries.coordinates, a.rank);
    const auto &out = call.output(
        Shape(a).with_axes(first, static_cast<int>(entries.coordinates), {entries.count}), a.dtype);
    return call.run(samesum_gather, &out, &entries.index, &a, call.read_options(a.dtype));
}

// Given the argument `shape`, the result has it. As weights may, it can end in extents of 1.
nb::object gather_dot(const A &given) {
    Call call(given, {given.a, given.b, given.out, given.index});
    const auto &a = call.input("a", given.a, {given.out, given.b});
    const auto &b = call.input("b", given.b, a.dtype);
    const Entries entries = call.entries("index", given.index);
    const auto heads = call.first_axis(entries.coordinates, a.rank) + entries.coordinates;
    Shape shape = given.shape ? call.shape("shape", given.shape) : Shape{entries.count};
    if (Call::flag(given.per_head)) {
        if (heads >= a.rank)
            call.fail(SAMESUM_BAD_ARGUMENT,
                      "per_head needs an axis after the indexed ones, but a is %S",
                      Shape(a).tuple().ptr());
        shape.append(a.shape[heads]);
    }
    auto &out = call.output(shape, accumulator_of(b.dtype) == a.dtype ? b.dtype : a.dtype);
    while (given.shape && out.rank > 1 && out.shape[out.rank - 1] == 1)
        out.rank--;
    return call.run(samesum_gather_dot, &out, &entries.index, &a, &b, call.read_options(b.dtype));
}

} // namespace

void define_indexed(nb::module_ &module) {
    const Operation index_add = promoting<update_rows<samesum_index_add>, Use::SUMS>;
    const Operation gather_any = promoting<gather, Use::COPIES, &A::a>;
    implement("index_add", index_add);
    implement("assign", promoting<update_rows<samesum_assign>, Use::COPIES>);
    implement("scatter_sum", promoting<scatter_sum, Use::SUMS>);
    implement("index_add_backward", promoting<index_add_backward, Use::SUMS, &A::grad>);
    implement("gather", gather_any);
    implement("gather_dot", gather_dot);

    const Parameter unused = &A::ignored; // by the kernel, though not by the derivatives
    const auto partial = [](Parameter x, Parameter y, Parameter sorted, Parameter exact) {
        return std::vector<Parameter>{x,          y,           &A::shape, &A::dtype,
                                      &A::index,  &A::source,  &A::axis,  &A::alpha,
                                      &A::bounds, &A::ordered, sorted,    exact};
    };
    define_operator(module, "scatter_sum", "scatter_sum", scatter_sum,
                    partial(&A::values, &A::weights, &A::sorted, &A::exact));
    define_operator(module, "index_add_backward", "index_add_backward", backward_by_either,
                    partial(&A::grad, &A::weights, unused, &A::exact));
    define_operator(module, "gather_dot", "gather_dot", gather_dot,
                    partial(&A::a, &A::b, unused, unused));
    // Compiled graphs also give it those after `exact`.
    define_operator(module, "index_add", "index_add", index_add,
                    {&A::values, &A::a, &A::index, &A::axis, &A::alpha, &A::bounds, &A::sorted,
                     &A::exact, &A::source, &A::weights, &A::out});
    define_operator(module, "gather", "gather", gather_any,
                    {&A::a, &A::weights, &A::index, &A::axis, &A::bounds, unused, unused});
    define_operator(module, "embedding", "gather", gather_any,
                    {&A::a, &A::index, unused, unused, &A::bounds, unused, unused});
}
