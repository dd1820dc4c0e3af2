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
    const nb::str asked(given.device);
    if (place.ordinal == HOST) {
        const nb::object name = full_device_name(asked);
        device = is_word(name, "cpu") ? nb::object() : name;
    } else if (!is_word(asked, "auto") && !full_device_name(asked).equal(device_name())) {
        fail(SAMESUM_BAD_ARGUMENT, "device is %R, but the arrays are on %S",
             full_device_name(asked).ptr(), device_name().ptr());
    }
}

nb::str Call::device_name() {
    return place.library->queue(place.ordinal) ? nb::str(context().device().name)
                                               : nb::str("cuda:{}").format(place.ordinal);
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
    place.library->leave_event(operands_, place.ordinal);
    for (const Operand &operand : operands_)
        if (operand.original)
            operand.original[nb::ellipsis()] = operand.array;
    return std::move(result);
}
