// What the binding needs of the Python package, and the names that it looks up.
#pragma once

#include <nanobind/nanobind.h>

namespace nb = nanobind;

// Looking up an interned name takes no allocation and no comparison of text.
template <size_t length> nb::handle intern(const char (&text)[length]) {
    return PyUnicode_InternFromString(text);
}
#define NAME(text)                                                                                 \
    ([] {                                                                                          \
        static const nb::handle name = intern(#text);                                              \
        return name;                                                                               \
    }())

// These last as long as the process.
struct Package {
    nb::handle library_of, dtype_name, as_numpy, as_bits, convert, sketchable, watch_exit;
    nb::handle plan, row_sparse, padded, report;
};

// Imports them at the first call, since the package imports the binding first.
const Package &package();

// Whether the argument is there, and is not None.
inline bool is_given(nb::handle argument) {
    return argument && !argument.is_none();
}

inline bool is_word(nb::handle text, const char *word) {
    return PyUnicode_CompareWithASCIIString(text.ptr(), word) == 0;
}

inline nb::object checked(PyObject *result) {
    if (!result)
        throw nb::python_error();
    return nb::steal(result);
}

inline nb::bytes path_from(nb::handle path) {
    PyObject *bytes = nullptr;
    if (!PyUnicode_FSConverter(path.ptr(), static_cast<void *>(&bytes)))
        throw nb::python_error();
    return nb::steal<nb::bytes>(bytes);
}

inline bool is_instance(nb::handle object, nb::handle type) {
    return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject *>(type.ptr()));
}

// An object of a Python class, without its __init__.
inline nb::object bare_instance(nb::handle type) {
    static const auto make =
        reinterpret_cast<newfunc>(PyType_GetSlot(&PyBaseObject_Type, Py_tp_new));
    return checked(make(reinterpret_cast<PyTypeObject *>(type.ptr()), nb::tuple().ptr(), nullptr));
}

// The `padded` of a RowSparse.
class Padded {
  public:
    explicit Padded(nb::handle row_sparse) : tuple_(row_sparse.attr(NAME(padded))) {}

    nb::handle rows() const {
        return part(0);
    }
    nb::handle values() const {
        return part(1);
    }
    nb::handle count() const {
        return part(2);
    }

  private:
    // A named tuple's own indexing takes several times as long.
    nb::handle part(int number) const {
        PyObject *found = PyTuple_GetItem(tuple_.ptr(), number);
        if (!found)
            throw nb::python_error();
        return found;
    }

    nb::object tuple_;
};
