// The arrays of NumPy, PyTorch, CuPy, JAX and pyopencl: their memory, new ones, and their streams.
#pragma once

#include <memory_resource>
#include <vector>

#include "exchange.h"
#include "shape.h"

// What a library says of one of its arrays, beside its view.
struct Facts {
    int ordinal = HOST;
    bool is_read_only = false;
    nb::object keeper; // of the memory, where the array itself is not enough
};

// One of a call's arrays.
struct Operand {
    enum Use { READ, UPDATED, NEW };

    samesum_tensor *view;
    Use use;
    nb::object array, keeper;
    nb::object original; // of which `array` is a copy, and which is to get its new values
};

// The compiled half of one of samesum._arrays' libraries, which does what every call needs.
class Library {
  public:
    using Operands = std::pmr::vector<Operand>;

    // The library of an array, or NULL.
    static const Library *of(nb::handle operand) {
        return of_type(operand.type());
    }
    static const Library *of_type(nb::handle type);

    explicit Library(nb::handle python) : python(python) {}
    virtual ~Library() = default;

    // False if only a copy could be viewed, or if the dtype is not one of samesum's.
    virtual bool view(nb::handle array, samesum_tensor &view, Facts &facts) const = 0;
    virtual bool view_new(nb::handle array, samesum_tensor &tensor, Facts &facts) const {
        return view(array, tensor, facts);
    }
    // Whether the package need not look at it first: it is no subclass, and holds plain data.
    virtual bool is_ordinary(nb::handle array) const;
    virtual bool has_plain_data(nb::handle, const samesum_tensor &,
                                bool /*may_have_gradient*/) const {
        return true;
    }
    virtual int ordinal(nb::handle array) const;
    virtual nb::object empty(const Shape &shape, int dtype, int ordinal) const;
    virtual nb::object empty_beside(const Operands &, const Shape &shape, int dtype,
                                    int ordinal) const {
        return empty(shape, dtype, ordinal);
    }
    virtual void begin_write(nb::handle /*array*/) const {}
    // Gives the context manager that is to be ended after the call, if it has entered one.
    virtual nb::object begin_call() const {
        return {};
    }
    // Nothing if the library cannot know of queued work, so that each call must wait for its own.
    virtual std::optional<void *> stream(int /*ordinal*/) const {
        return std::nullopt;
    }
    // pyopencl's queue, which stands for a device and a stream. The others are on CUDA.
    virtual nb::object queue(int /*ordinal*/) const {
        return {};
    }
    // For arrays that list the work on them: these come before and after a call's own.
    virtual void follow_events(const Operands &, int /*ordinal*/) const {}
    virtual void leave_event(const Operands &, int /*ordinal*/) const {}
    // Lends the library's allocator to its CUDA contexts.
    virtual const Exchange *exchange() const {
        return nullptr;
    }

    const nb::handle python;

  protected:
    // The library's own object for it.
    nb::handle dtype(int number) const;
    // Of an array with NumPy's `dtype`, `shape` and `strides`.
    static bool view_by_attributes(nb::handle array, void *address, samesum_tensor &view);

    const nb::object array_type_ = python.attr("array_type");

  private:
    mutable std::array<nb::object, DTYPES> dtypes_;
};

const Library *make_torch_library(nb::handle python);
const Library *make_opencl_library(nb::handle python);
// A pyopencl array of any dtype and layout, as NumPy's.
nb::object read_opencl(nb::handle array);

// Where a call runs, and whose arrays its results are.
struct Place {
    const Library *library = nullptr;
    int ordinal = HOST;

    // That of an array, a row-sparse array or a plan. Anything else has no library.
    static Place of(nb::handle operand);
    static Place numpy();
};

// NumPy's if none of them has one.
template <typename Operands> Place first_place(const Operands &operands) {
    for (const nb::handle operand : operands)
        if (const Place place = Place::of(operand); place.library)
            return place;
    return Place::numpy();
}
