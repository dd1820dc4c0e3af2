#include "context.h"

namespace {

PyObject *exception_for(samesum_status status) {
    switch (status) {
    case SAMESUM_BAD_INDEX:
        return PyExc_IndexError;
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

} // namespace

thread_local uint32_t error_actions;

void check(samesum_status status) {
    if (status == SAMESUM_OK)
        return;
    PyErr_Format(exception_for(status), "%s", samesum_message());
    throw nb::python_error();
}

Context::Context(const std::string &device) {
    open(device, SAMESUM_CONTEXT_DEFAULTS);
}

Context::Context(int ordinal, const Exchange *exchange) : stream_(nullptr) {
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = true;
    samesum_allocator callbacks;
    if (exchange) {
        allocator_ = std::make_shared<LibraryAllocator>(
            *exchange, nb::dlpack::device{nb::device::cuda::value, ordinal});
        callbacks = allocator_->callbacks();
        options.allocator = &callbacks;
    }
    open("cuda:" + std::to_string(ordinal), options);
}

void Context::open(const std::string &device, const samesum_context_options &options) {
    samesum_context *opened = nullptr;
    check(locked(
        [&](samesum_context *) { return samesum_open_with(device.c_str(), &options, &opened); }));
    ctx_.reset(opened);
}
