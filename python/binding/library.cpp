#include "library.h"

#include <memory>
#include <string_view>

#include "context.h"

namespace {

class NumPy final : public Library {
  public:
    using Library::Library;

    bool view(nb::handle array, samesum_tensor &view, Facts &facts) const override {
        const Dtype dtype = dtype_from(array.attr(NAME(dtype)));
        if (dtype.number == NO_DTYPE || dtype.is_swapped)
            return false;
        Py_buffer buffer;
        if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0)
            throw nb::python_error();
        // An array's memory lasts as long as the array, whether or not its buffer is held.
        const std::unique_ptr<Py_buffer, void (*)(Py_buffer *)> release(&buffer, PyBuffer_Release);
        facts.is_read_only = buffer.readonly;
        return set_view(view, buffer.buf, dtype.number, buffer.ndim, buffer.shape, buffer.strides,
                        1);
    }

    int ordinal(nb::handle /*array*/) const override {
        return HOST;
    }

    nb::object empty(const Shape &shape, int number, int /*ordinal*/) const override {
        return empty_(shape.tuple(), dtype(number));
    }

  private:
    const nb::object empty_ = python.attr("module").attr("empty");
};

class CuPy final : public Library {
  public:
    using Library::Library;

    // CuPy's DLPack export rounds strides that are not whole elements.
    bool view(nb::handle array, samesum_tensor &view, Facts &facts) const override {
        const nb::object memory = array.attr(NAME(data));
        facts.ordinal = nb::cast<int>(memory.attr(NAME(device_id)));
        return view_by_attributes(array, PyLong_AsVoidPtr(nb::object(memory.attr(NAME(ptr))).ptr()),
                                  view);
    }

    std::optional<void *> stream(int ordinal) const override {
        return PyLong_AsVoidPtr(nb::object(current_stream_(ordinal).attr(NAME(ptr))).ptr());
    }

  private:
    const nb::object current_stream_ =
        python.attr("module").attr("cuda").attr("get_current_stream");
};

class Jax final : public Library {
  public:
    using Library::Library;

    bool view(nb::handle array, samesum_tensor &view, Facts &facts) const override {
        if (dtype_from(array.attr(NAME(dtype))).number == NO_DTYPE)
            return false;
        // The capsule is not consumed, so it frees its DLManagedTensor, which begins with a
        // DLTensor.
        const nb::capsule capsule =
            nb::cast<nb::capsule>(array.attr(NAME(block_until_ready))().attr(NAME(__dlpack__))());
        facts.keeper = capsule;
        facts.is_read_only = true;
        const auto *tensor = static_cast<const nb::dlpack::dltensor *>(capsule.data("dltensor"));
        return set_view(view, *tensor, facts.ordinal);
    }
};

const Library *make_library(nb::handle python) {
    const nb::str own(python.attr("name"));
    const std::string_view name = own.c_str();
    if (name == "NumPy")
        return new NumPy(python);
    if (name == "CuPy")
        return new CuPy(python);
    if (name == "pyopencl")
        return make_opencl_library(python);
    return name == "JAX" ? new Jax(python) : make_torch_library(python);
}

// By the type of an array, and by the package's library itself. They last as long as the process.
const Library *remembered(nb::handle key, const Library *(*find)(nb::handle)) {
    static const nb::handle known = PyDict_New();
    PyObject *found = PyDict_GetItem(known.ptr(), key.ptr());
    if (!found) {
        const nb::object address = checked(PyLong_FromVoidPtr(const_cast<Library *>(find(key))));
        // Another thread may have come first while `find` ran Python.
        found = known.attr("setdefault")(key, address).ptr();
    }
    return static_cast<const Library *>(PyLong_AsVoidPtr(found));
}

} // namespace

const Library *Library::of_type(nb::handle type) {
    static nb::handle last_type;
    static const Library *last;
    if (!type.is(last_type)) {
        last = remembered(type, [](nb::handle key) {
            const nb::object python = package().library_of(key);
            return python.is_none() ? nullptr : remembered(python, make_library);
        });
        last_type = type;
    }
    return last;
}

bool Library::is_ordinary(nb::handle array) const {
    return array.type().is(array_type_);
}

int Library::ordinal(nb::handle array) const {
    return nb::cast<int>(in_python(nb::getattr(python, NAME(ordinal)), array));
}

nb::object Library::empty(const Shape &shape, int number, int ordinal) const {
    return in_python(nb::getattr(python, NAME(empty)), shape.tuple(), DTYPE_NAMES[number], ordinal);
}

nb::handle Library::dtype(int number) const {
    if (!dtypes_[number])
        dtypes_[number] = python.attr("dtype")(DTYPE_NAMES[number]);
    return dtypes_[number];
}

bool Library::view_by_attributes(nb::handle array, void *address, samesum_tensor &view) {
    const Dtype dtype = dtype_from(array.attr(NAME(dtype)));
    const nb::object shape = array.attr(NAME(shape)), strides = array.attr(NAME(strides));
    const auto rank = static_cast<int>(nb::len(shape));
    int64_t extents[SAMESUM_MAX_RANK], bytes[SAMESUM_MAX_RANK];
    for (int axis = 0; axis < rank && axis < SAMESUM_MAX_RANK; axis++) {
        extents[axis] = nb::cast<int64_t>(shape[axis]);
        bytes[axis] = nb::cast<int64_t>(strides[axis]);
    }
    return dtype.number != NO_DTYPE && !dtype.is_swapped &&
           set_view(view, address, dtype.number, rank, extents, bytes, 1);
}

Place Place::of(nb::handle operand) {
    if (!is_given(operand))
        return {};
    if (const Library *library = Library::of(operand))
        return {library, library->ordinal(operand)};
    if (is_instance(operand, package().row_sparse))
        return of(Padded(operand).rows());
    const Plan *plan = Plan::of(operand);
    return plan ? plan->place : Place{};
}

Place Place::numpy() {
    static const Library *library;
    if (!library)
        library = Library::of_type(nb::module_::import_("numpy").attr("ndarray"));
    return {library, HOST};
}
