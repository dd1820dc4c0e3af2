// samesum._core: the C API for the Python package, which alone uses it. See _core.pyi.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "call.h"
#include "queues.h"
#include "xla.h"

namespace {

std::vector<std::string> device_names() {
    const WithoutGil release; // the first call loads the drivers
    std::vector<std::string> names(samesum_device_count());
    for (size_t number = 0; number < names.size(); number++)
        names[number] = samesum_device_name(static_cast<int>(number));
    return names;
}

// Calls the arguments from `first` on, as a function and its own. No interrupt can come between
// that and what the caller does next.
PyObject *call_rest(PyObject *given, Py_ssize_t first, PyObject *keywords) {
    PyObject *function = PyTuple_GetItem(given, first);
    const nb::object rest = nb::steal(PyTuple_GetSlice(given, first + 1, PyTuple_Size(given)));
    if (!function || !rest)
        return nullptr;
    return guarding_exit([&] { return PyObject_Call(function, rest.ptr(), keywords); });
}

PyObject *with_rules(PyObject * /*module*/, PyObject *given, PyObject *keywords) {
    const long rules = PyLong_AsLong(PyTuple_GetItem(given, 0));
    if (rules < 0)
        return nullptr;
    const uint32_t before = std::exchange(forced_rules, forced_rules | rules);
    PyObject *result = call_rest(given, 1, keywords);
    forced_rules = before;
    return result;
}

// The calling thread rounds to nearest and keeps subnormals, within its `with`.
struct DefaultFloatMode {
    std::fenv_t callers;
};

// Python has printed and flushed all else by then.
void fail_at_exit() {
    std::atexit([] {
        std::fflush(nullptr);
        _exit(EXIT_FAILURE);
    });
}

void bind_rules(nb::module_ &module) {
    const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(with_rules));
    static PyMethodDef methods[] = {{"with_rules", function, METH_VARARGS | METH_KEYWORDS, nullptr},
                                    {}};
    if (PyModule_AddFunctions(module.ptr(), methods) != 0)
        throw nb::python_error();
    module.attr("FILL_OUTPUTS") = static_cast<int>(SAMESUM_FILL_OUTPUTS);
    module.attr("STOP_DEVICE") = static_cast<int>(SAMESUM_STOP_DEVICE);
    module.attr("ALWAYS_ORDERED") = static_cast<int>(ALWAYS_ORDERED);
    module.attr("ALWAYS_EXACT") = static_cast<int>(ALWAYS_EXACT);
    nb::class_<DefaultFloatMode>(module, "DefaultFloatMode")
        .def(nb::init<>())
        .def("__enter__",
             [](DefaultFloatMode &mode) {
                 std::fegetenv(&mode.callers);
                 std::fesetenv(FE_DFL_ENV);
             })
        .def("__exit__",
             [](DefaultFloatMode &mode, const nb::args &) { std::fesetenv(&mode.callers); });
}

void bind_errors(nb::module_ &module) {
    nb::enum_<samesum_status>(module, "Status", nb::is_arithmetic())
        .value("OK", SAMESUM_OK)
        .value("BAD_ARGUMENT", SAMESUM_BAD_ARGUMENT)
        .value("BAD_DTYPE", SAMESUM_BAD_DTYPE)
        .value("BAD_INDEX", SAMESUM_BAD_INDEX)
        .value("BAD_ROWS", SAMESUM_BAD_ROWS)
        .value("BAD_CAPACITY", SAMESUM_BAD_CAPACITY)
        .value("OVERLAP", SAMESUM_OVERLAP)
        .value("TOO_LARGE", SAMESUM_TOO_LARGE)
        .value("NO_MEMORY", SAMESUM_NO_MEMORY)
        .value("UNSUPPORTED", SAMESUM_UNSUPPORTED)
        .value("NO_DEVICE", SAMESUM_NO_DEVICE)
        .value("DRIVER_FAILED", SAMESUM_DRIVER_FAILED)
        .value("BAD_ORDER", SAMESUM_BAD_ORDER)
        .value("FILE_FAILED", SAMESUM_FILE_FAILED)
        .value("BAD_FILE", SAMESUM_BAD_FILE);
    module.attr("OutOfRange") = out_of_range();
    module.def("fail_at_exit", fail_at_exit);
}

// Those that the GPU has found so far. Each stream may have one.
nb::list take_errors(Context &context) {
    nb::list errors;
    for (;;) {
        const samesum_status status = context.locked(samesum_poll_streams);
        if (status == SAMESUM_OK)
            return errors;
        if (status == SAMESUM_DRIVER_FAILED || status == SAMESUM_UNSUPPORTED)
            check(status);
        errors.append(error_for(status, context.serves_torch()));
    }
}

void bind_contexts(nb::module_ &module) {
    module.def("device_names", device_names);
    nb::class_<samesum_device>(module, "Device")
        .def_ro("description", &samesum_device::description)
        .def_ro("memory", &samesum_device::memory)
        .def_ro("lacks", &samesum_device::lacks)
        .def_ro("is_gpu", &samesum_device::is_gpu);
    nb::class_<Context>(module, "Context")
        .def("take_errors", take_errors)
        .def("trim", [](Context &context) { context.locked(samesum_trim); });
    module.attr("gpu_contexts") = gpu_contexts();
    module.def("host_contexts", host_contexts);
    module.def("describe", [](const nb::str &name) {
        return nb::inst_ptr<Context>(Context::for_host(full_device_name(name)))->device();
    });
    module.def("full_device_name", full_device_name);
    module.def("open_gpu", [](nb::handle array_type, int ordinal) {
        Context::for_gpu({Library::of_type(array_type), ordinal}, false);
    });
    module.def("place_of", [](const nb::args &operands) {
        const Place place = first_place(operands);
        return nb::make_tuple(place.library->python, place.ordinal);
    });
}

} // namespace

NB_MODULE(_core, module) {
    // Daemon threads and autograd's hold their contexts past the interpreter's end.
    nb::set_leak_warnings(false);
    finish_calls_at_exit();
    module.attr("version") = samesum_version();
    module.attr("MAX_RANK") = SAMESUM_MAX_RANK;
    module.attr("DTYPES") = std::vector<std::string>(DTYPE_NAMES, DTYPE_NAMES + DTYPES);
    bind_rules(module);
    bind_errors(module);
    bind_contexts(module);
    define_decorator(module);
    define_indexed(module);
    define_along_axis(module);
    define_aten_scatters(module);
    define_aten_index_put(module);
    define_row_sparse(module);
    define_sketches(module);
    define_comparisons(module);
    define_digest();
    define_queues(module);
    module.def("read_opencl", read_opencl);
    define_points(module);
    define_tables(module);
    define_plans(module);
    define_accumulators(module);
    define_torch_routes(module);
    define_whole_file(module);
#ifdef SAMESUM_HAS_XLA
    module.def("xla_handlers", xla_handlers);
    module.def("trim_xla", trim_idle_contexts);
#else
    module.def("xla_handlers", [] { return nb::dict(); });
    module.def("trim_xla", [] {});
#endif
}
