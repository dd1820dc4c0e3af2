// Where a call runs.
#include "call.h"

#include <cstdarg>

namespace {

constexpr size_t USUAL_OPERANDS = 12;
constexpr double SMALL_ELEMENTS = 1024; // of all the operands together

double elements_of(const Shape &shape) {
    double elements = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        elements *= static_cast<double>(shape[axis]);
    return elements;
}

bool is_word(nb::handle text, const char *word) {
    return PyUnicode_CompareWithASCIIString(text.ptr(), word) == 0;
}

} // namespace

Call::Call(const Arguments &given, std::initializer_list<nb::handle> operands)
    : Call(given, first_place(operands)) {}

Call::Call(const Arguments &given, Place place) : given(given), place(place) {
    operands_.reserve(USUAL_OPERANDS);
    if (is_given(given.device))
        choose_device();
    scope_ = place.library->begin_call();
}

Call::~Call() {
    if (scope_)
        Py_XDECREF(PyObject_CallMethodObjArgs(scope_.ptr(), NAME(__exit__).ptr(), nullptr));
}

void Call::choose_device() {
    nb::object name = nb::str(given.device);
    if (is_word(name, "cuda") || is_word(name, "opencl"))
        name = name + nb::str(":0");
    if (place.ordinal == HOST)
        device = is_word(name, "cpu") ? nb::object() : name;
    else if (!name.equal(nb::str("cuda:{}").format(place.ordinal)))
        fail(SAMESUM_BAD_ARGUMENT, "device is %R, but the arrays are on cuda:%d", name.ptr(),
             place.ordinal);
}

const Plan &Call::use(const Plan &plan) {
    if (place.ordinal == HOST && !is_given(given.device))
        device = plan.device;
    elements_ += elements_of(plan.index_shape) + elements_of(plan.shape);
    return plan;
}

void Call::fail(samesum_status status, const char *format, ...) const {
    va_list values;
    va_start(values, format);
    PyObject *cause = PyUnicode_FromFormatV(format, values);
    va_end(values);
    raise(status, nb::str("{}: {}").format(given.operation, checked(cause)));
}

bool Call::is_small_on_cpu() const {
    double elements = elements_;
    for (const Operand &operand : operands_)
        elements += elements_of(*operand.view);
    // A file may keep it waiting.
    return place.ordinal == HOST && !given.path && elements <= SMALL_ELEMENTS;
}

Context &Call::context() {
    context_ = place.ordinal == HOST ? Context::for_host(device)
                                     : Context::for_gpu(place, !has_callers_outputs_);
    return *nb::inst_ptr<Context>(context_);
}

nb::object Call::finish() {
    for (const Operand &operand : operands_)
        if (operand.original)
            operand.original[nb::ellipsis()] = operand.array;
    return std::move(result);
}
