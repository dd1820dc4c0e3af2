// samesum._core: the C API for the Python package, which alone uses it. See _core.pyi.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "operations.h"
#include "plainly.h"
#include "staging.h"
#include "xla.h"

using namespace nb::literals;

namespace {

std::vector<std::string> device_names() {
    const WithoutGil release; // the first call loads the drivers
    std::vector<std::string> names(samesum_device_count());
    for (size_t number = 0; number < names.size(); number++)
        names[number] = samesum_device_name(static_cast<int>(number));
    return names;
}

// It takes (actions, function, *arguments). No interrupt can come between the call and the reset.
PyObject *with_error_actions(PyObject * /*module*/, PyObject *given) {
    const long actions = PyLong_AsLong(PyTuple_GetItem(given, 0));
    PyObject *function = actions < 0 ? nullptr : PyTuple_GetItem(given, 1);
    const nb::object arguments = nb::steal(PyTuple_GetSlice(given, 2, PyTuple_Size(given)));
    if (!function || !arguments)
        return nullptr;
    const uint32_t before = std::exchange(error_actions, error_actions | actions);
    PyObject *result = PyObject_CallObject(function, arguments.ptr());
    error_actions = before;
    return result;
}

// Python has printed and flushed all else by then.
void fail_at_exit() {
    std::atexit([] {
        std::fflush(nullptr);
        _exit(EXIT_FAILURE);
    });
}

void bind_errors(nb::module_ &module) {
    static PyMethodDef methods[] = {
        {"with_error_actions", with_error_actions, METH_VARARGS, nullptr}, {}};
    if (PyModule_AddFunctions(module.ptr(), methods) != 0)
        throw nb::python_error();
    module.attr("FILL_OUTPUTS") = static_cast<int>(SAMESUM_FILL_OUTPUTS);
    module.attr("STOP_DEVICE") = static_cast<int>(SAMESUM_STOP_DEVICE);
    module.def("fail_at_exit", fail_at_exit);
}

void bind_tensors(nb::module_ &module) {
    nb::enum_<samesum_dtype>(module, "Dtype")
        .value("float16", SAMESUM_F16)
        .value("bfloat16", SAMESUM_BF16)
        .value("float32", SAMESUM_F32)
        .value("float64", SAMESUM_F64)
        .value("int8", SAMESUM_I8)
        .value("uint8", SAMESUM_U8)
        .value("int32", SAMESUM_I32)
        .value("int64", SAMESUM_I64);
    nb::class_<Tensor>(module, "Tensor")
        .def("insert_axis", insert_axis)
        .def_prop_ro("shape", shape_of)
        .def_prop_ro("rank", [](const Tensor &tensor) { return tensor.view.rank; })
        .def_prop_ro("dtype", [](const Tensor &tensor) {
            return static_cast<samesum_dtype>(tensor.view.dtype);
        });
    module.def("view_buffer", view_buffer);
    module.def("view_capsule", view_capsule);
    module.def("view_address", view_address);
    nb::class_<Exchange>(module, "Exchange")
        .def(nb::init<const nb::capsule &>())
        .def("view", &Exchange::view)
        .def("view_at", &Exchange::view_at)
        .def("current_stream", &Exchange::current_stream);
}

void bind_contexts(nb::module_ &module) {
    module.def("device_names", device_names);
    nb::class_<samesum_device>(module, "Device")
        .def_ro("name", &samesum_device::name)
        .def_ro("description", &samesum_device::description)
        .def_ro("memory", &samesum_device::memory)
        .def_ro("lacks", &samesum_device::lacks)
        .def_ro("is_gpu", &samesum_device::is_gpu);
    nb::class_<Context>(module, "Context")
        .def(nb::init<const std::string &>())
        .def(nb::init<int, const Exchange *>(), "ordinal"_a, "exchange"_a.none())
        .def_prop_ro("device", &Context::device)
        .def("move_to", &Context::move_to)
        .def("poll_streams", [](Context &context) { check(context.locked(samesum_poll_streams)); })
        .def("trim", [](Context &context) { context.locked(samesum_trim); });
    module.def("run_staged", run_staged);
}

} // namespace

NB_MODULE(_core, module) {
    // Daemon threads and autograd's hold their contexts past the interpreter's end.
    nb::set_leak_warnings(false);
    finish_calls_at_exit();
    module.attr("version") = samesum_version();
    module.attr("UNIT_AXES") = SAMESUM_UNIT_AXES;
    bind_errors(module);
    bind_tensors(module);
    bind_contexts(module);
    bind_operations(module);
    bind_plainly(module);
#ifdef SAMESUM_HAS_XLA
    module.def("xla_handlers", xla_handlers);
#else
    module.def("xla_handlers", [] { return nb::dict(); });
#endif
}
