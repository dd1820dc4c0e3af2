// nanobind's own dispatch, or a Python function that passed a dozen arguments on, would each take a
// tenth of a small call.
#include "arguments.h"

#include <structmember.h>

#include <algorithm>
#include <map>
#include <string>

namespace {

using A = Arguments;

// These last as long as the process.
struct Signature {
    Operation operation;
    std::vector<Parameter> parameters;
    Arguments defaults{};
    // Of a public function:
    std::vector<nb::handle> names{};
    size_t positional = 0, required = 0; // a bit for each parameter, in the second
    nb::handle declaration{};
};

PyObject *run(Operation operation, const Arguments &arguments) noexcept {
    try {
        return operation(arguments).release().ptr();
    } catch (nb::python_error &error) {
        error.restore();
    } catch (const std::bad_alloc &) {
        PyErr_NoMemory();
    } catch (const std::exception &error) {
        PyErr_Format(PyExc_TypeError, "%s: %s", arguments.operation, error.what());
    }
    return nullptr;
}

PyObject *call_private(PyObject *self, PyObject *const *values, Py_ssize_t count) noexcept {
    const auto &signature = *static_cast<const Signature *>(PyLong_AsVoidPtr(self));
    Arguments arguments = signature.defaults;
    if (static_cast<size_t>(count) > signature.parameters.size())
        return PyErr_Format(PyExc_TypeError, "%s has too many arguments", arguments.operation);
    for (Py_ssize_t i = 0; i < count; i++)
        arguments.*signature.parameters[i] = values[i];
    return run(signature.operation, arguments);
}

void define_private(nb::handle module, const char *name, const char *label, Signature signature) {
    signature.defaults.operation = label;
    const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_private));
    auto *method = new PyMethodDef{name, function, METH_FASTCALL, nullptr};
    const nb::object self = checked(PyLong_FromVoidPtr(new Signature(std::move(signature))));
    module.attr(name) = checked(PyCFunction_New(method, self.ptr()));
}

struct PublicFunction {
    PyObject head;
    vectorcallfunc call;
    PyObject *dict;
    const Signature *signature;
};

const Signature &signature_of(PyObject *function) {
    return *reinterpret_cast<PublicFunction *>(function)->signature;
}

size_t place_of(const std::vector<nb::handle> &names, nb::handle name) {
    const auto is_it = [&](nb::handle each) { return each.is(name); };
    const auto equals = [&](nb::handle each) { return !PyUnicode_Compare(each.ptr(), name.ptr()); };
    const auto found = std::find_if(names.begin(), names.end(), is_it);
    return (found != names.end() ? found : std::find_if(names.begin(), found, equals)) -
           names.begin();
}

PyObject *call_public(PyObject *self, PyObject *const *values, size_t flags, PyObject *keywords) {
    const Signature &signature = signature_of(self);
    const size_t count = PyVectorcall_NARGS(flags), named = keywords ? PyTuple_Size(keywords) : 0;
    Arguments arguments = signature.defaults;
    size_t given = 0;
    bool fits = count <= signature.positional;
    for (size_t i = 0; fits && i < count + named; i++) {
        const size_t place =
            i < count ? i : place_of(signature.names, PyTuple_GetItem(keywords, i - count));
        if ((fits = place < signature.names.size() && !(given >> place & 1))) {
            given |= size_t{1} << place;
            arguments.*signature.parameters[place] = values[i];
        }
    }
    if (fits && (given & signature.required) == signature.required)
        return run(signature.operation, arguments);
    return PyObject_Vectorcall(signature.declaration.ptr(), values, flags,
                               keywords); // Python's error
}

// As a function, it binds as a method, prints as its declaration, and is pickled by its name.
nb::object make_public_type() {
    static PyMemberDef members[] = {
        {"__vectorcalloffset__", T_PYSSIZET, offsetof(PublicFunction, call), READONLY, nullptr},
        {"__dictoffset__", T_PYSSIZET, offsetof(PublicFunction, dict), READONLY, nullptr},
        {}};
    static PyGetSetDef attributes[] = {
        {"__dict__", PyObject_GenericGetDict, nullptr, nullptr, nullptr}, {}};
    static PyMethodDef methods[] = {
        {"__reduce__",
         [](PyObject *self, PyObject *) { return PyObject_GetAttrString(self, "__qualname__"); },
         METH_NOARGS, nullptr},
        {}};
    static const nb::handle method =
        nb::getattr(nb::module_::import_("types"), "MethodType").release();
    const descrgetfunc bind = [](PyObject *self, PyObject *owner, PyObject *) {
        return is_given(owner) ? PyObject_CallFunctionObjArgs(method.ptr(), self, owner, nullptr)
                               : Py_NewRef(self);
    };
    const reprfunc print = [](PyObject *self) {
        return PyObject_Repr(signature_of(self).declaration.ptr());
    };
    PyType_Slot slots[] = {{Py_tp_call, reinterpret_cast<void *>(PyVectorcall_Call)},
                           {Py_tp_descr_get, reinterpret_cast<void *>(bind)},
                           {Py_tp_repr, reinterpret_cast<void *>(print)},
                           {Py_tp_members, members},
                           {Py_tp_getset, attributes},
                           {Py_tp_methods, methods},
                           {}};
    PyType_Spec spec = {"samesum._core.Operation", sizeof(PublicFunction), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL |
                            Py_TPFLAGS_METHOD_DESCRIPTOR | Py_TPFLAGS_IMMUTABLETYPE |
                            Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        slots};
    return checked(PyType_FromSpec(&spec));
}

std::map<std::string, Operation> implemented;

Parameter parameter_named(const std::string &name) {
    static const std::map<std::string, Parameter> parameters = {{"self", &A::self},
                                                                {"a", &A::a},
                                                                {"b", &A::b},
                                                                {"x", &A::x},
                                                                {"y", &A::x},
                                                                {"arrays", &A::x},
                                                                {"coordinates", &A::x},
                                                                {"scale", &A::s},
                                                                {"grad", &A::grad},
                                                                {"values", &A::values},
                                                                {"index", &A::index},
                                                                {"h", &A::index},
                                                                {"s", &A::s},
                                                                {"size", &A::size},
                                                                {"num_rows", &A::size},
                                                                {"out_dim", &A::size},
                                                                {"values_shape", &A::shape},
                                                                {"axis", &A::axis},
                                                                {"length", &A::length},
                                                                {"source", &A::source},
                                                                {"weights", &A::weights},
                                                                {"alpha", &A::alpha},
                                                                {"bounds", &A::bounds},
                                                                {"ordered", &A::ordered},
                                                                {"sorted", &A::sorted},
                                                                {"exact", &A::exact},
                                                                {"accumulate", &A::accumulate},
                                                                {"a_is", &A::a_is},
                                                                {"offset", &A::offset},
                                                                {"per_head", &A::per_head},
                                                                {"keepdims", &A::keepdims},
                                                                {"rtol", &A::rtol},
                                                                {"atol", &A::atol},
                                                                {"equal_nan", &A::equal_nan},
                                                                {"table", &A::a},
                                                                {"rule", &A::rule},
                                                                {"state", &A::state},
                                                                {"lr", &A::lr},
                                                                {"eps", &A::eps},
                                                                {"betas", &A::betas},
                                                                {"weight_decay", &A::weight_decay},
                                                                {"step", &A::step},
                                                                {"seed", &A::seed},
                                                                {"dtype", &A::dtype},
                                                                {"out", &A::out},
                                                                {"device", &A::device}};
    return parameters.at(name);
}

const Signature *read_signature(nb::handle declaration) {
    const auto found = implemented.find(nb::str(declaration.attr("__qualname__")).c_str());
    if (found == implemented.end())
        throw nb::key_error("the binding has no operation of that name");
    auto *signature = new Signature{found->second, {}};
    signature->defaults.operation = found->first.c_str();
    signature->declaration = declaration.inc_ref();
    const nb::object declared = nb::module_::import_("inspect").attr("signature")(declaration);
    for (const nb::handle each : declared.attr("parameters").attr("values")()) {
        const nb::handle name = nb::getattr(each, "name").release();
        const nb::handle fallback = nb::getattr(each, "default").release();
        const Parameter parameter = parameter_named(nb::str(name).c_str());
        signature->positional += !each.attr("kind").is(each.attr("KEYWORD_ONLY"));
        signature->required |= size_t{fallback.is(each.attr("empty"))} << signature->names.size();
        signature->defaults.*parameter = fallback;
        signature->parameters.push_back(parameter);
        signature->names.push_back(name);
    }
    return signature;
}

} // namespace

void implement(const char *name, Operation operation) {
    implemented[name] = operation;
}

void define_decorator(nb::module_ &module) {
    static const nb::handle type = make_public_type().release();
    module.def("operation", [](nb::handle declaration) {
        const nb::object function =
            checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject *>(type.ptr()), 0));
        auto &fields = *reinterpret_cast<PublicFunction *>(function.ptr());
        fields.call = call_public;
        fields.signature = read_signature(declaration);
        return nb::module_::import_("functools").attr("update_wrapper")(function, declaration);
    });
}

void define(nb::module_ &module, const char *name, const char *label, Operation operation,
            std::vector<Parameter> parameters) {
    define_private(module, name, label, {operation, std::move(parameters)});
}

void define_operator(nb::module_ &module, const char *name, const char *label, Operation operation,
                     std::vector<Parameter> parameters) {
    Signature signature{operation, std::move(parameters)};
    signature.defaults.is_operator = true;
    define_private(module.def_submodule("operators"), name, label, std::move(signature));
}
