// The operations that make or take row-sparse arrays.
#include <algorithm>
#include <bitset>

#include "../call.h"
#include "../own_plan.h"
#include "../promotion.h"

namespace {

using A = Arguments;
using Axes = std::bitset<SAMESUM_MAX_RANK>;

std::optional<int64_t> capacity_of(const Array &x) {
    return x.array.sparse ? std::optional(x.array.sparse->rows.shape[0]) : std::nullopt;
}

nb::object coalesce(const A &given) {
    Call call(given, {given.values, given.out, given.index, given.weights, given.source});
    const auto &values = call.input("values", given.values, {given.out, given.weights});
    const Entries entries = call.entries("index", given.index);
    const Shape extents = call.shape("num_rows", given.size);
    if (extents.rank != entries.coordinates)
        call.fail(SAMESUM_BAD_ARGUMENT, "num_rows is %S, but the index has %ld coordinates",
                  given.size.ptr(), entries.coordinates);
    if (const Plan *plan = entries.index.plan ? Plan::of(given.index) : nullptr;
        plan && extents.rank > 1 && plan->shape != extents)
        call.fail(SAMESUM_BAD_ARGUMENT, "num_rows is %S, but the plan is for extents %S",
                  given.size.ptr(), plan->shape.tuple().ptr());
    int64_t num_rows = 1;
    for (int axis = 0; axis < extents.rank; axis++)
        if (__builtin_mul_overflow(num_rows, extents[axis], &num_rows))
            call.fail(SAMESUM_TOO_LARGE, "num_rows is %S, whose product is over 2^63-1",
                      given.size.ptr());
    const Shape shape = Shape(values).with_axes(0, 1, {num_rows});
    if (is_given(given.out) && !is_instance(given.out, package().row_sparse))
        call.fail(SAMESUM_BAD_DTYPE, "out must be a RowSparse with a count");
    const Array out = call.output(shape, values.dtype, std::min(entries.count, num_rows));
    const samesum_options *options = call.read_options(values.dtype);
    // C takes several coordinates as a plan's.
    if (entries.index.tensor && (extents.rank > 1 || may_have_gaps(*options)))
        return call.run(on_own_plan<samesum_coalesce, samesum_sparse>, out.array.sparse,
                        entries.index.tensor, &extents, &values, options);
    return call.run(samesum_coalesce, out.array.sparse, &entries.index, &values, options);
}

// Their capacities; or their counts, if those are far fewer and cost no wait to read. By capacities
// alone, a running total would grow at every step. A count out of range is left for C to refuse.
int64_t room_for(const Call &call, const std::vector<samesum_array> &inputs,
                 const nb::tuple &arrays) {
    const Library &library = *call.place.library;
    const bool is_on_host = call.place.ordinal == HOST;
    const bool can_read =
        is_on_host || !(library.stream(call.place.ordinal) || library.queue(call.place.ordinal));
    int64_t room = 0, needed = 0;
    for (size_t i = 0; i < inputs.size(); i++) {
        const samesum_tensor &count = inputs[i].sparse->count;
        const int64_t capacity = inputs[i].sparse->rows.shape[0];
        int64_t stored = capacity;
        if (can_read && count.memory && count.dtype == SAMESUM_I64 &&
            std::count(count.shape, count.shape + count.rank, 1) == count.rank)
            stored = is_on_host ? *static_cast<const int64_t *>(count.memory)
                                : nb::cast<int64_t>(Padded(arrays[i]).count().attr("item")());
        room += capacity;
        needed += std::clamp<int64_t>(stored, 0, capacity);
    }
    return room <= 2 * needed ? room : needed;
}

// The first member that is an array, if there is one.
std::pair<nb::handle, Place> first_placed(const nb::tuple &members) {
    for (const nb::handle each : members)
        if (const Place place = Place::of(each); place.library)
            return {each, place};
    return {};
}

nb::object add_n(const A &given) {
    const nb::tuple arrays(given.x);
    const auto [placed, place] = first_placed(arrays);
    Call call(given, placed ? place : first_place(std::array{given.out}));
    if (arrays.size() == 0)
        call.fail(SAMESUM_BAD_ARGUMENT, "arrays is empty");
    Name name("arrays");
    name.number = 0;
    const nb::object head = arrays[0];
    const Array first = placed && !head.is(placed)
                            ? call.array(name, head, dtype_from(placed.attr(NAME(dtype))).number)
                            : call.array(name, head, {given.out, arrays});
    std::vector<samesum_array> inputs;
    inputs.reserve(arrays.size());
    inputs.push_back(first.array);
    while (static_cast<size_t>(++name.number) < arrays.size())
        inputs.push_back(
            call.array(name, nb::object(arrays[name.number]), first.values->dtype).array);
    std::optional<int64_t> capacity;
    if (std::all_of(inputs.begin(), inputs.end(), [](auto each) { return each.sparse; }))
        capacity = std::min(room_for(call, inputs, arrays), first.shape[0]);
    const Array out = call.output(first.shape, first.values->dtype, capacity);
    return call.run(samesum_add_n, &out.array, inputs.data(), static_cast<int64_t>(inputs.size()),
                    call.read_options(first.values->dtype));
}

// The argument `axis` names one, several, or with None all.
Axes summed_axes(const Call &call, int rank) {
    const nb::handle axis = call.given.axis;
    if (!is_given(axis))
        return (1U << rank) - 1;
    if (Call::is_one_number(axis))
        return 1U << call.axis(axis, rank);
    Axes axes;
    for (const nb::handle each : axis) {
        const int number = call.axis(each, rank);
        if (axes[number])
            call.fail(SAMESUM_BAD_ARGUMENT, "axis is %S, which names an axis twice", axis.ptr());
        axes.set(number);
    }
    return axes;
}

Shape summed_shape(const Shape &shape, Axes axes, bool keeps_axes) {
    Shape summed;
    for (int axis = 0; axis < shape.rank; axis++)
        if (keeps_axes || !axes[axis])
            summed.append(axes[axis] ? 1 : shape[axis]);
    return summed;
}

// Several axes are marked for C by extents of 1, which this gives the sums if they lack them.
void set_axes(Call &call, Axes axes, int rank, const Array &sums) {
    if (axes.count() == 1 || axes.count() == static_cast<size_t>(rank)) {
        call.options.axis = axes.count() == 1 ? __builtin_ctzl(axes.to_ulong()) : SAMESUM_AUTO;
        return;
    }
    if (sums.array.sparse && axes[0])
        call.fail(SAMESUM_BAD_ARGUMENT, "the sums are row-sparse, so axis 0 cannot be summed");
    call.options.axis = SAMESUM_UNIT_AXES;
    samesum_tensor &view = *sums.values;
    for (int axis = rank - 1, own = view.rank - 1; own < axis; axis--) {
        view.shape[axis] = axes[axis] ? 1 : view.shape[own];
        view.strides[axis] = axes[axis] ? 1 : view.strides[own--];
    }
    view.rank = rank;
}

template <auto function> nb::object sum_along_axes(const A &given) {
    Call call(given, {given.x, given.out});
    const Array x = call.array("x", given.x, {given.out});
    const Axes axes = summed_axes(call, x.shape.rank);
    const bool keeps_axes = Call::flag(given.keepdims);
    const int dtype = x.values->dtype;
    const Array out = call.output(summed_shape(x.shape, axes, keeps_axes),
                                  is_complex(dtype) ? dtype : accumulator_of(dtype),
                                  keeps_axes && !axes[0] ? capacity_of(x) : std::nullopt);
    set_axes(call, axes, x.shape.rank, out);
    return call.run(function, &out.array, &x.array, call.read_options(x.values->dtype));
}

// A list that holds no array, or that has axes to name or keep, is the nested form of one array.
nb::object square_sum(const A &given) {
    const bool may_be_many = (PyList_Check(given.x.ptr()) || PyTuple_Check(given.x.ptr())) &&
                             !is_given(given.axis) && !Call::flag(given.keepdims);
    const nb::tuple arrays = may_be_many ? nb::tuple(given.x) : nb::tuple();
    const auto [placed, place] = first_placed(arrays);
    if (!placed)
        return sum_along_axes<samesum_square_sum>(given);
    Call call(given, place);
    const int dtype = call.dtype("x", placed.attr(NAME(dtype)));
    std::vector<samesum_array> inputs;
    inputs.reserve(arrays.size());
    Name name("x");
    for (const nb::handle each : arrays) {
        name.number++;
        inputs.push_back(call.array(name, each, dtype).array);
    }
    return call.run(samesum_square_sum_n, &call.output({}, accumulator_of(dtype)), inputs.data(),
                    static_cast<int64_t>(inputs.size()), call.read_options(dtype));
}

nb::object square_sum_backward(const A &given) {
    Call call(given, {given.x, given.grad, given.out});
    const Array x = call.array("x", given.x, {given.out, given.grad});
    const Array grad = call.array("grad", given.grad, accumulator_of(x.values->dtype));
    const Axes axes = summed_axes(call, x.shape.rank);
    const Shape expected = summed_shape(x.shape, axes, grad.shape.rank == x.shape.rank);
    if (grad.shape != expected)
        call.fail(SAMESUM_BAD_ARGUMENT, "grad has shape %S, not %S", grad.shape.tuple().ptr(),
                  expected.tuple().ptr());
    const Array out = call.output(x.shape, x.values->dtype, capacity_of(x));
    set_axes(call, axes, x.shape.rank, grad);
    return call.run(samesum_square_sum_backward, &out.array, &x.array, &grad.array, &call.options);
}

// In an operator, `axes` stands for `axis` if it is given.
template <Operation operation> nb::object by_either_axes(const A &given) {
    A named = given;
    named.axis = is_given(given.axes) ? given.axes : given.axis;
    return operation(named);
}

nb::object to_dense(const A &given) {
    Call call(given, {given.self, given.out});
    const Array x = call.array("x", given.self);
    return call.run(samesum_to_dense, &call.output(x.shape, x.values->dtype), x.array.sparse);
}

nb::object add_to(const A &given) {
    Call call(given, {given.out, given.self});
    const Array x = call.array("x", given.self);
    const auto &out = call.target("out", given.out);
    return call.run(samesum_sparse_add, &out, x.array.sparse, call.read_options(x.values->dtype));
}

// It waits, since an error on the device, of whichever stream, would otherwise pass for no rows.
nb::object stored_rows(const A &given) {
    Call call(given, {given.self});
    const Padded padded(given.self);
    if (call.place.ordinal != HOST)
        call.run(samesum_sync);
    const auto capacity = static_cast<int64_t>(nb::len(padded.rows()));
    nb::object stored = nb::borrow(padded.count());
    if (!nb::hasattr(stored, NAME(item)))
        stored = in_python(nb::getattr(call.place.library->python, "to_host"), stored);
    const int64_t count = call.integer("count", stored.attr(NAME(item))(), 0, capacity);
    if (call.place.ordinal != HOST && count == 0)
        check(call.context().locked(samesum_poll_streams));
    return nb::int_(count);
}

nb::object as_int64(Call &call, const char *name, nb::handle integers) {
    nb::object array = call.convert(name, integers, SAMESUM_I64, Call::INDEX);
    if (dtype_from(array.attr(NAME(dtype))).number != SAMESUM_I32)
        return array;
    return in_python(nb::getattr(Library::of(array)->python, "copy"), array, "int64");
}

// A row-sparse array's shape and buffers. Its rows are the argument `index`, and its count `size`.
nb::object parts(const A &given) {
    Call call(given, {given.values, given.index});
    const Shape shape = call.shape("shape", given.shape);
    const nb::object rows = as_int64(call, "rows", given.index);
    const nb::object values = call.convert("values", given.values, {}, Call::HELD);
    const Shape ids = call.shape("rows", rows.attr(NAME(shape))),
                own = call.shape("values", values.attr(NAME(shape)));
    if (shape.rank == 0 || ids.rank != 1 || own != shape.with_axes(0, 1, ids))
        call.fail(SAMESUM_BAD_ARGUMENT,
                  "rows of shape %S and values of shape %S do not make an array of shape %S",
                  ids.tuple().ptr(), own.tuple().ptr(), shape.tuple().ptr());
    const nb::object count =
        is_given(given.size) ? as_int64(call, "count", given.size) : nb::none();
    return nb::make_tuple(shape.tuple(), package().padded(rows, values, count));
}

} // namespace

void define_row_sparse(nb::module_ &module) {
    implement("coalesce", promoting<coalesce, Use::SUMS>);
    implement("add_n", promoting<add_n, Use::SUMS, &A::x>);
    implement("sum", sum_along_axes<samesum_sum>);
    implement("square_sum", square_sum);
    implement("square_sum_backward", square_sum_backward);
    implement("RowSparse.to_dense", promoting<to_dense, Use::COPIES, &A::self>);
    implement("RowSparse.add_to", promoting<add_to, Use::SUMS, &A::self>);
    define_operator(module, "coalesce", "coalesce", promoting<coalesce, Use::SUMS>,
                    {&A::values, &A::weights, &A::index, &A::source, &A::size, &A::bounds,
                     &A::sorted, &A::exact, &A::out});
    define_operator(module, "add_n", "add_n", promoting<add_n, Use::SUMS, &A::x>,
                    {&A::x, &A::exact});
    define_operator(module, "square_sum", "square_sum", by_either_axes<square_sum>,
                    {&A::x, &A::axis, &A::dtype, &A::axes});
    define_operator(module, "square_sum_backward", "square_sum_backward",
                    by_either_axes<square_sum_backward>, {&A::x, &A::grad, &A::axis, &A::axes});
    define(module, "stored_rows", "RowSparse", stored_rows, {&A::self});
    define(module, "row_sparse_parts", "RowSparse", parts,
           {&A::index, &A::values, &A::shape, &A::size});
}
