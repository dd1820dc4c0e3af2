#include "plain_call.h"

#include <algorithm>

namespace {

constexpr samesum_tensor no_view{};

bool is_sequence(nb::handle value) {
    return PyTuple_Check(value.ptr()) || PyList_CheckExact(value.ptr());
}

nb::object tuple_of(const int64_t *numbers, int count) {
    nb::object tuple = nb::steal(PyTuple_New(count));
    for (int i = 0; i < count; i++)
        PyTuple_SetItem(tuple.ptr(), i, nb::int_(numbers[i]).release().ptr());
    return tuple;
}

} // namespace

Shape::Shape(std::initializer_list<int64_t> list) : rank(static_cast<int>(list.size())) {
    std::copy(list.begin(), list.end(), extents.begin());
}

Shape::Shape(const samesum_tensor &tensor) : rank(tensor.rank) {
    std::copy_n(tensor.shape, SAMESUM_MAX_RANK, extents.begin());
}

Shape Shape::with_axes(int first, int count, const Shape &others) const {
    const int before = std::min(first, rank), after = std::min(first + count, rank);
    Shape joined;
    joined.rank = before + others.rank + rank - after;
    if (joined.rank > SAMESUM_MAX_RANK)
        return joined;
    int64_t *end = std::copy_n(extents.data(), before, joined.extents.data());
    end = std::copy_n(others.extents.data(), others.rank, end);
    std::copy_n(extents.data() + after, rank - after, end);
    return joined;
}

bool Shape::operator==(const Shape &other) const {
    return rank == other.rank && extents == other.extents;
}

PlainCall::PlainCall(const Shortcut &shortcut, nb::handle first) : shortcut_(shortcut) {
    const auto ordinal = shortcut.exchange.ordinal_of(first);
    ordinal_ = ordinal.value_or(-1);
    require(ordinal && nb::cast<int>(shortcut.forward_mode.attr(shortcut.current_level)) < 0);
    // A mode, such as torch.set_default_device's, would run Python for each question to a tensor.
    if (is_plain_ && shortcut.has_function_modes().ptr() == Py_True) {
        without_modes_ = shortcut.disable_functions();
        without_modes_.attr(shortcut.enter)();
    }
}

PlainCall::~PlainCall() {
    if (without_modes_)
        Py_XDECREF(PyObject_CallMethodObjArgs(without_modes_.ptr(), shortcut_.exit.ptr(), nullptr));
}

bool PlainCall::needs_python(nb::handle array) const {
    const auto is_true = [](const nb::object &value) { return value.ptr() == Py_True; };
    const nb::handle type = array.type();
    return !(type.is(shortcut_.tensor_type) || type.is(shortcut_.parameter_type)) ||
           (is_true(array.attr(shortcut_.requires_grad)) && is_true(shortcut_.is_grad_enabled())) ||
           is_true(array.attr(shortcut_.is_neg)());
}

const samesum_tensor &PlainCall::view(nb::handle array) {
    if (!is_plain_)
        return no_view;
    samesum_tensor &tensor = views_.at(count_++);
    return require(shortcut_.exchange.describe(tensor, array, ordinal_)) ? tensor : no_view;
}

const samesum_tensor &PlainCall::input(nb::handle array) {
    require(is_plain_ && !needs_python(array));
    const samesum_tensor &tensor = view(array);
    // With its storage freed, as FSDP leaves a parameter, a tensor's address is its offset.
    if (is_plain_ && tensor.memory)
        require(reinterpret_cast<uintptr_t>(tensor.memory) !=
                nb::cast<uintptr_t>(array.attr(shortcut_.storage_offset)()) *
                    samesum_dtype_size(static_cast<samesum_dtype>(tensor.dtype)));
    return tensor;
}

const samesum_tensor &PlainCall::integers(nb::handle array) {
    const samesum_tensor &tensor = input(array);
    require(tensor.dtype == SAMESUM_I64 || tensor.dtype == SAMESUM_I32);
    return tensor;
}

Entries PlainCall::entries(nb::handle index_or_plan) {
    Entries found;
    Shape own;
    if (index_or_plan.type().is(shortcut_.plan_type)) {
        // Host arrays would have to be staged on the plan's device.
        require(ordinal_ >= 0 || index_or_plan.attr(shortcut_.device).equal(nb::str("cpu")));
        plan_ = index_or_plan.attr(shortcut_.handle);
        found.index.plan = nb::cast<const Plan &>(plan_).handle.get();
        own = shape(index_or_plan.attr(shortcut_.index_shape));
    } else {
        found.index.tensor = &integers(index_or_plan);
        own = *found.index.tensor;
    }
    if (own.rank == 2 && require(own.extents[0] >= 1 && own.extents[0] <= SAMESUM_MAX_RANK))
        found.coordinates = static_cast<int>(own.extents[0]);
    found.count = own.rank ? own.extents[own.rank - 1] : 1;
    return found;
}

const samesum_tensor &PlainCall::target(nb::handle out) {
    result_ = nb::borrow(out);
    writes_callers_ = true;
    return input(out);
}

const samesum_tensor &PlainCall::output(nb::handle out, const Shape &shape, nb::handle like) {
    if (out.is_none()) {
        require(options.accumulate != 1);
        result_ = allocate(shape, like, is_plain_ ? like.attr(shortcut_.dtype) : nb::none());
        return view(result_);
    }
    const samesum_tensor &tensor = target(out);
    require(shape == tensor);
    return tensor;
}

const samesum_tensor &PlainCall::positions(const Shape &shape, nb::handle like) {
    const nb::object array = allocate(shape, like, shortcut_.int64);
    if (is_plain_)
        result_ = nb::make_tuple(result_, array);
    return view(array);
}

// Not by DLPack's table: PyTorch can neither resize such a tensor nor record a stream for it. Its
// functions for compiled code take a third of the time of `new_empty`, but only the current device.
nb::object PlainCall::allocate(const Shape &shape, nb::handle like, nb::handle dtype) {
    if (!require(shape.rank <= SAMESUM_MAX_RANK))
        return {};
    double most_bytes = sizeof(int64_t);
    for (int axis = 0; axis < shape.rank; axis++)
        most_bytes *= static_cast<double>(std::max<int64_t>(shape.extents[axis], 1));
    // `Call` asks for huge pages, and refuses a size that overflows.
    if (!require(most_bytes < (ordinal_ < 0 ? static_cast<double>(shortcut_.huge_bytes) : 0x1p62)))
        return {};
    const samesum_tensor dense =
        samesum_view(nullptr, SAMESUM_U8, shape.rank, shape.extents.data());
    const nb::object extents = tuple_of(dense.shape, dense.rank);
    try {
        if (ordinal_ >= 0 && nb::cast<int>(shortcut_.current_device()) != ordinal_)
            return like.attr("new_empty")(extents, nb::arg("dtype") = dtype);
        const nb::handle empty = ordinal_ < 0 ? shortcut_.empty_on_host : shortcut_.empty_on_gpu;
        return empty(extents, tuple_of(dense.strides, dense.rank), dtype);
    } catch (const nb::python_error &error) {
        if (!error.matches(PyExc_RuntimeError))
            throw;
        is_plain_ = false;
        return {};
    }
}

int64_t PlainCall::integer(nb::handle value, int64_t lowest, int64_t highest) {
    if (!require(PyLong_CheckExact(value.ptr())))
        return 0;
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    return require(!overflow && number >= lowest && number <= highest) ? number : 0;
}

bool PlainCall::flag(nb::handle value) {
    require(PyBool_Check(value.ptr()));
    return value.ptr() == Py_True;
}

Shape PlainCall::shape(nb::handle extents) {
    if (!is_sequence(extents))
        return {integer(extents, 0, INT64_MAX)};
    Shape found;
    const auto rank = static_cast<int64_t>(nb::len(extents));
    for (; require(rank <= SAMESUM_MAX_RANK) && found.rank < rank; found.rank++)
        found.extents[found.rank] = integer(extents[found.rank], 0, INT64_MAX);
    return found;
}

Shape PlainCall::broadcast_around(const Shape &index, const Shape &data, int64_t extent) {
    Shape both = index;
    for (int axis = 0; require(index.rank == data.rank) && axis < index.rank; axis++) {
        int64_t &own = both.extents[axis];
        if (axis == options.axis)
            own = extent;
        else if (own == 1)
            own = data.extents[axis];
        else
            require(data.extents[axis] == own || data.extents[axis] == 1);
    }
    return both;
}

int PlainCall::axis(nb::handle axes, int coordinates, int rank) {
    const auto from_first = [&](nb::handle axis) {
        const auto number = static_cast<int>(integer(axis, -rank, rank - 1));
        return number < 0 ? number + rank : number;
    };
    if (!is_sequence(axes))
        return options.axis = require(coordinates == 1) ? from_first(axes) : 0;
    if (!require(static_cast<int64_t>(nb::len(axes)) == coordinates))
        return 0;
    options.axis = from_first(axes[0]);
    for (int next = 1; next < coordinates; next++)
        require(from_first(axes[next]) == options.axis + next);
    return options.axis;
}

void PlainCall::bounds(nb::handle name) {
    const auto is = [&](const char *text) {
        return PyUnicode_CompareWithASCIIString(name.ptr(), text) == 0;
    };
    if (!require(PyUnicode_CheckExact(name.ptr())) || is("error"))
        return;
    options.bounds = is("skip") ? SAMESUM_BOUNDS_SKIP : SAMESUM_BOUNDS_WRAP;
    require(options.bounds == SAMESUM_BOUNDS_SKIP || is("wrap"));
}

void PlainCall::alpha(nb::handle value) {
    constexpr int64_t exact = int64_t{1} << 53;
    if (PyFloat_CheckExact(value.ptr()))
        options.alpha = PyFloat_AsDouble(value.ptr());
    else if (PyLong_Check(value.ptr()))
        options.alpha = static_cast<double>(integer(value, -exact, exact));
    else
        options.device_alpha = &input(value);
}

void PlainCall::source_and_weights(nb::handle source, nb::handle weights) {
    options.source = source.is_none() ? nullptr : &integers(source);
    options.weights = weights.is_none() ? nullptr : &input(weights);
}

// Gives this thread's context, on the current stream.
nb::object PlainCall::begin() {
    if (writes_callers_) // autograd then notices if it had saved the old values for a backward
        shortcut_.increment_version(nb::make_tuple(result_));
    if (ordinal_ < 0)
        return shortcut_.context_at(ordinal_);
    const nb::tuple key = nb::make_tuple(PyThread_get_thread_ident(), shortcut_.library, ordinal_);
    nb::object context = nb::borrow(PyDict_GetItem(shortcut_.cuda_contexts.ptr(), key.ptr()));
    if (!context)
        context = shortcut_.context_at(ordinal_);
    nb::inst_ptr<Context>(context)->move_to(shortcut_.exchange.current_stream(ordinal_),
                                            !writes_callers_);
    return context;
}
