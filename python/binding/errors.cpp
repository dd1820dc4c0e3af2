#include "errors.h"

#include <cerrno>

#include "context.h"

namespace {

nb::handle exception_for(samesum_status status, bool is_torchs = false) {
    switch (status) {
    case SAMESUM_BAD_INDEX:
        return is_torchs || forced_rules & SAMESUM_STOP_DEVICE ? out_of_range() : PyExc_IndexError;
    case SAMESUM_BAD_DTYPE:
        return PyExc_TypeError;
    case SAMESUM_NO_MEMORY:
        return PyExc_MemoryError;
    case SAMESUM_UNSUPPORTED:
        return PyExc_NotImplementedError;
    case SAMESUM_NO_DEVICE:
    case SAMESUM_DRIVER_FAILED:
        return PyExc_RuntimeError;
    default:
        return PyExc_ValueError;
    }
}

nb::object with_status(samesum_status status, nb::object error) {
    error.attr("status") = status;
    return error;
}

[[noreturn]] void raise(const nb::object &error) {
    PyErr_SetObject(error.type().ptr(), error.ptr());
    throw nb::python_error();
}

} // namespace

nb::handle out_of_range() {
    static const nb::handle type = PyErr_NewException(
        "samesum._core.OutOfRange",
        nb::make_tuple(nb::handle(PyExc_IndexError), nb::handle(PyExc_RuntimeError)).ptr(),
        nullptr);
    return type;
}

void raise(samesum_status status, nb::handle message) {
    raise(with_status(status, exception_for(status)(message)));
}

nb::object error_for(samesum_status status, bool is_torchs) {
    const int number = errno;
    const nb::object message = checked(PyUnicode_DecodeFSDefault(samesum_message()));
    return with_status(status, status == SAMESUM_FILE_FAILED
                                   ? nb::handle(PyExc_OSError)(number, message)
                                   : exception_for(status, is_torchs)(message));
}

void check(samesum_status status) {
    if (status != SAMESUM_OK)
        raise(error_for(status));
}
