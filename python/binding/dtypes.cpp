#include "dtypes.h"

#include <algorithm>
#include <string_view>

namespace {

// The number, plus DTYPES if it is swapped.
long look_up(nb::handle dtype) {
    const nb::str name(package().dtype_name(dtype));
    const auto *found =
        std::find(DTYPE_NAMES, DTYPE_NAMES + DTYPES, std::string_view(name.c_str()));
    if (found == DTYPE_NAMES + DTYPES)
        return NO_DTYPE;
    const bool is_swapped = nb::getattr(dtype, "isnative", nb::none()).ptr() == Py_False;
    return (found - DTYPE_NAMES) + (is_swapped ? DTYPES : 0);
}

} // namespace

Dtype dtype_from(nb::handle dtype) {
    static const nb::handle known = PyDict_New();
    PyObject *found = PyDict_GetItem(known.ptr(), dtype.ptr());
    const long code = found ? PyLong_AsLong(found) : look_up(dtype);
    if (!found)
        known[dtype] = code;
    return {static_cast<int>(code % DTYPES), code >= DTYPES};
}
