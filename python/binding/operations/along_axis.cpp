// The operations whose index may have an element for each of the data's.
#include "../call.h"
#include "../promotion.h"

namespace {

using A = Arguments;

const samesum_tensor &element_index(Call &call, const char *name, const Shape &shape) {
    if (Plan::of(call.given.index))
        call.fail(SAMESUM_BAD_DTYPE, "index is a plan, but must have an element for each entry");
    const auto &index = call.integers("index", call.given.index);
    if (index.rank != shape.rank)
        call.fail(SAMESUM_BAD_ARGUMENT, "index has shape %S, but must have the rank of %s's %S",
                  Shape(index).tuple().ptr(), name, shape.tuple().ptr());
    return index;
}

nb::object add_along_axis(const A &given) {
    Call call(given, {given.a, given.out, given.values, given.index});
    const auto &out = call.updated({given.out, given.values});
    const auto &index = element_index(call, "a", out);
    const auto &values = call.input("values", given.values, out.dtype);
    call.options.axis = call.axis(given.axis, out.rank);
    return call.run(samesum_add_along_axis, &out, &index, &values, call.read_options(values.dtype));
}

// The written form of add_along_axis, and the backward of take_along_axis.
nb::object sum_along_axis(const A &given) {
    Call call(given, {given.values, given.index});
    const auto &values = call.input("values", given.values);
    const auto &index = element_index(call, "values", values);
    const int axis = call.options.axis = call.axis(given.axis, values.rank);
    const Shape shape = Shape(values).with_axes(axis, 1, {call.integer("size", given.size)});
    const auto &out = call.fresh(shape, values.dtype);
    call.options.accumulate = 0;
    return call.run(samesum_add_along_axis, &out, &index, &values, call.read_options(values.dtype));
}

nb::object take_along_axis(const A &given) {
    Call call(given, {given.a, given.out, given.index});
    const auto &a = call.input("a", given.a, {given.out});
    const auto &index = element_index(call, "a", a);
    const int axis = call.options.axis = call.axis(given.axis, a.rank);
    const auto &out =
        call.output(broadcast_around(call, index, "a", a, axis, index.shape[axis]), a.dtype);
    return call.run(samesum_take_along_axis, &out, &index, &a, call.read_options(a.dtype));
}

// A mean, a maximum or a minimum. Beside `a`, a mean may have no values.
struct Reduction {
    const samesum_tensor *values = nullptr, *out = nullptr;
    Entries entries;

    explicit Reduction(Call &call) {
        const A &given = call.given;
        const samesum_tensor *a = nullptr;
        if (is_given(given.a))
            a = given.a.is(given.out) ? out = &call.target("out", given.a)
                                      : &call.input("a", given.a, {given.out, given.values});
        if (!a)
            values = &call.input("values", given.values, {given.out});
        else if (is_given(given.values))
            values = &call.input("values", given.values, a->dtype);
        const Shape shape = destinations(call, values ? *values : *a);
        if (out)
            call.check_output(*out, out->dtype, shape);
        else
            out = &call.output(shape, (a ? a : values)->dtype);
        call.options.a = a;
    }

  private:
    // Reads the index and the axis, and gives the result's shape.
    Shape destinations(Call &call, const samesum_tensor &data) {
        const nb::handle size = call.given.size;
        entries = call.entries("index", call.given.index);
        const Shape extents = call.shape("size", size);
        auto *index = const_cast<samesum_tensor *>(entries.index.tensor);
        if (index && index->rank == data.rank && data.rank > 1) {
            if (Call::is_one_number(size))
                return broadcast_around(call, *index, "values", data, call.first_axis(1, data.rank),
                                        extents[0]);
            if (index->rank == 2 &&
                entries.coordinates == 1) { // C would take it for one for each element
                index->rank = 1;
                index->shape[0] = index->shape[1];
                index->strides[0] = index->strides[1];
            }
        }
        if (extents.rank != entries.coordinates)
            call.fail(SAMESUM_BAD_ARGUMENT, "size is %S, but the index addresses %ld axes",
                      size.ptr(), entries.coordinates);
        const int first = call.first_axis(extents.rank, std::max(data.rank, 1) - 1 + extents.rank);
        return Shape(data).with_axes(first, 1, extents);
    }
};

nb::object scatter_mean(const A &given) {
    Call call(given, {given.values, given.a, given.out, given.index, given.source});
    const Reduction mean(call);
    return call.run(samesum_scatter_mean, mean.out, &mean.entries.index, mean.values,
                    call.read_options(mean.out->dtype));
}

template <auto function> nb::object extreme_alone(const A &given) {
    Call call(given, {given.values, given.index});
    const Reduction extreme(call);
    return call.run(function, extreme.out, nullptr, &extreme.entries.index, extreme.values,
                    call.read_options(extreme.out->dtype));
}

// The argument `out` is a pair, for the result and the positions.
template <auto function> nb::object extreme_and_positions(const A &original) {
    A given = original;
    nb::object out, positions;
    if (is_given(given.out)) {
        if (!(PyTuple_Check(given.out.ptr()) || PyList_Check(given.out.ptr())) ||
            nb::len(given.out) != 2)
            Call(given, Place::numpy())
                .fail(SAMESUM_BAD_DTYPE,
                      "out is not a pair of arrays, for the result and the position");
        positions = original.out[1];
        given.out = out = original.out[0];
    }
    Call call(given, {given.values, given.a, out, positions, given.index, given.source});
    const Reduction extreme(call);
    const nb::object result = call.result;
    const auto &places = is_given(positions) ? call.target("positions", positions)
                                             : call.fresh(*extreme.out, SAMESUM_I64);
    call.result = nb::make_tuple(result, call.result);
    return call.run(function, extreme.out, &places, &extreme.entries.index, extreme.values,
                    call.read_options(extreme.out->dtype));
}

constexpr Operation any_mean = promoting<scatter_mean, Use::MEANS>;
constexpr Operation any_maximum =
    promoting<extreme_and_positions<samesum_scatter_max>, Use::EXTREMES>;
constexpr Operation any_minimum =
    promoting<extreme_and_positions<samesum_scatter_min>, Use::EXTREMES>;

nb::object any_extreme(const A &given) {
    A named = given;
    const bool is_minimum = Call::flag(given.is_minimum);
    named.operation = is_minimum ? "scatter_min" : "scatter_max";
    return (is_minimum ? any_minimum : any_maximum)(named);
}

// For an operator that takes the table `a` in place of its size. A mean does not count that.
template <Operation operation> nb::object from_table(const A &given) {
    const nb::object size = given.a.attr(NAME(shape))[given.axis];
    A completed = given;
    completed.size = size;
    completed.a_is = operation == any_mean ? NAME(addend) : NAME(entry);
    return operation(completed);
}

} // namespace

void define_along_axis(nb::module_ &module) {
    const Operation add = promoting<add_along_axis, Use::SUMS>;
    const Operation take = promoting<take_along_axis, Use::COPIES, &A::a>;
    implement("add_along_axis", add);
    implement("take_along_axis", take);
    implement("scatter_mean", any_mean);
    implement("scatter_max", any_maximum);
    implement("scatter_min", any_minimum);

    const auto summing = [](Parameter table) {
        return std::vector<Parameter>{&A::values, table,      &A::index, &A::axis,
                                      &A::bounds, &A::sorted, &A::exact};
    };
    const auto choosing = [](Parameter table) {
        return std::vector<Parameter>{&A::values,     table,      &A::index, &A::axis,
                                      &A::is_minimum, &A::bounds, &A::sorted};
    };
    define_operator(
        module, "add_along_axis", "add_along_axis", add,
        {&A::values, &A::a, &A::index, &A::axis, &A::alpha, &A::bounds, &A::sorted, &A::exact});
    define_operator(module, "take_along_axis", "take_along_axis", take,
                    {&A::a, &A::index, &A::axis, &A::bounds, &A::ignored, &A::ignored});
    define_operator(module, "sum_along_axis", "add_along_axis", sum_along_axis, summing(&A::size));
    define_operator(module, "scatter_mean", "scatter_mean", any_mean, summing(&A::size));
    define_operator(module, "scatter_mean_from", "scatter_mean", from_table<any_mean>,
                    summing(&A::a));
    define_operator(module, "scatter_extreme", "scatter_max", any_extreme, choosing(&A::size));
    define_operator(module, "scatter_extreme_from", "scatter_max", from_table<any_extreme>,
                    choosing(&A::a));

    const std::vector<Parameter> alone = {&A::values, &A::index, &A::size, &A::axis};
    define(module, "maxima", "scatter_max", extreme_alone<samesum_scatter_max>, alone);
    define(module, "minima", "scatter_min", extreme_alone<samesum_scatter_min>, alone);
}
