// A call's arguments that are no arrays.
#include "call.h"

namespace {

constexpr int64_t LARGEST_WHOLE_DOUBLE = int64_t{1} << 53;

bool is_real_number(nb::handle value) {
    if (Library::of(value))
        return false;
    return nb::isinstance(value, nb::module_::import_("numbers").attr("Real"));
}

} // namespace

int64_t Call::integer(const char *name, nb::handle value, int64_t lowest, int64_t highest) const {
    if (!PyIndex_Check(value.ptr()))
        fail(SAMESUM_BAD_DTYPE, "%s is %R, not an integer", name, value.ptr());
    int overflow = 0;
    const long long number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    if (number == -1 && PyErr_Occurred())
        throw nb::python_error();
    if (overflow || number < lowest || number > highest)
        fail(SAMESUM_BAD_ARGUMENT, "%s is %S, outside %ld..%ld", name, value.ptr(), lowest,
             highest);
    return number;
}

Shape Call::shape(const char *name, nb::handle extents) const {
    if (is_one_number(extents))
        return {integer(name, extents)};
    Shape found;
    const bool is_tuple = PyTuple_Check(extents.ptr());
    for (const nb::handle extent : is_tuple ? nb::borrow<nb::tuple>(extents) : nb::tuple(extents))
        found.append(integer(name, extent));
    return found;
}

int Call::dtype(const Name &name, nb::handle dtype) const {
    const int number = dtype_from(dtype).number;
    if (number != NO_DTYPE)
        return number;
    const nb::object names = nb::module_::import_("samesum._core").attr("DTYPES");
    fail(SAMESUM_BAD_DTYPE, "%S is %S, not one of %S", name.str().ptr(),
         package().dtype_name(dtype).ptr(), nb::str(", ").attr("join")(names).ptr());
}

int Call::axis(nb::handle axis, int rank) const {
    if (rank == 0)
        fail(SAMESUM_BAD_ARGUMENT, "axis is %S, but the array has no axes", axis.ptr());
    const auto number = static_cast<int>(integer("axis", axis, -rank, rank - 1));
    return number < 0 ? number + rank : number;
}

int Call::first_axis(int64_t coordinates, int rank) {
    if (!given.axis)
        return options.axis = 0;
    const bool is_one = is_one_number(given.axis);
    if (is_one && (coordinates == 1 || given.is_operator))
        return options.axis = axis(given.axis, rank);
    int64_t count = 0;
    bool are_neighbours = true;
    for (const nb::handle each : is_one ? nb::make_tuple(given.axis) : nb::borrow(given.axis)) {
        const int number = axis(each, rank);
        options.axis = count == 0 ? number : options.axis;
        are_neighbours &= number == options.axis + count++;
    }
    if (!are_neighbours || count != coordinates || count == 0)
        fail(SAMESUM_BAD_ARGUMENT,
             "axis is %S, but an index of shape (%ld, N) needs %ld neighbouring axes in ascending "
             "order",
             given.axis.ptr(), coordinates, coordinates);
    return options.axis;
}

bool Call::is_one_number(nb::handle value) {
    if (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr()))
        return false;
    return PyLong_Check(value.ptr()) || !nb::hasattr(value, NAME(__iter__)) ||
           nb::getattr(value, NAME(ndim), nb::none()).equal(nb::int_(0));
}

bool Call::flag(nb::handle value) {
    const int truth = value ? PyObject_IsTrue(value.ptr()) : 0;
    if (truth < 0)
        throw nb::python_error();
    return truth;
}

int Call::choice(const char *name, nb::handle value,
                 const std::array<const char *, 3> &words) const {
    for (int number = 0; number < 3 && PyUnicode_Check(value.ptr()); number++)
        if (PyUnicode_CompareWithASCIIString(value.ptr(), words[number]) == 0)
            return number;
    fail(SAMESUM_BAD_ARGUMENT, "%s is %R, not '%s', '%s' or '%s'", name, value.ptr(), words[0],
         words[1], words[2]);
}

// Arrays, and integers that a double would round, go as tensors.
void Call::read_alpha(int dtype) {
    PyObject *alpha = given.alpha.ptr();
    bool is_double = PyFloat_Check(alpha);
    if (!is_double && (PyLong_Check(alpha) || is_real_number(alpha))) {
        int overflow = 0;
        const auto whole =
            PyIndex_Check(alpha) ? PyLong_AsLongLongAndOverflow(alpha, &overflow) : 0;
        is_double = !overflow && whole >= -LARGEST_WHOLE_DOUBLE && whole <= LARGEST_WHOLE_DOUBLE;
    }
    if (!is_double)
        options.device_alpha = &input("alpha", alpha, dtype);
    else if ((options.alpha = PyFloat_AsDouble(alpha)) == -1 && PyErr_Occurred())
        throw nb::python_error();
}

void Call::read_bounds() {
    const auto policy = [this](nb::handle word) {
        return choice("bounds", word, {"error", "skip", "wrap"});
    };
    if (!given.is_operator || !PyUnicode_Check(given.bounds.ptr()) ||
        PyUnicode_FindChar(given.bounds.ptr(), ',', 0, PY_SSIZE_T_MAX, 1) < 0) {
        options.bounds = policy(given.bounds);
        return;
    }
    const nb::object parts = given.bounds.attr(NAME(partition))(",");
    options.bounds = policy(parts[0]);
    options.source_bounds = policy(parts[2]);
}

const samesum_options *Call::read_options(int dtype) {
    if (given.accumulate && (options.accumulate = flag(given.accumulate)) && has_new_outputs_)
        fail(SAMESUM_BAD_ARGUMENT, "accumulate needs out");
    if (given.bounds)
        read_bounds();
    if (given.a_is)
        options.a_is = choice("a_is", given.a_is, {"entry", "addend", "fill"});
    options.ordered = !given.ordered || flag(given.ordered) || forced_rules & ALWAYS_ORDERED;
    options.exact = given.exact && (flag(given.exact) || forced_rules & ALWAYS_EXACT);
    options.sorted = flag(given.sorted);
    if (given.alpha)
        read_alpha(accumulator_of(dtype));
    if (is_given(given.source))
        options.source = &integers("source", given.source);
    if (is_given(given.weights))
        options.weights = &input("weights", given.weights, accumulator_of(dtype));
    return &options;
}
