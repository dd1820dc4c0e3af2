// pyopencl's arrays. An ordinal is the number of a queue: see queues.h.
#include "gil.h"
#include "library.h"
#include "queues.h"

namespace {

void *handle_of(nb::handle object) {
    return PyLong_AsVoidPtr(nb::object(object.attr(NAME(int_ptr))).ptr());
}

class PyOpenCl final : public Library {
  public:
    using Library::Library;

    bool view(nb::handle array, samesum_tensor &view, Facts &facts) const override {
        const nb::object buffer = array.attr(NAME(base_data));
        const auto offset = nb::cast<intptr_t>(array.attr(NAME(offset)));
        facts.ordinal = ordinal(array);
        if (!buffer.is_none() && !nb::isinstance(buffer, buffer_type_))
            raise(SAMESUM_BAD_DTYPE,
                  nb::str("a pyopencl array is in shared virtual memory, not in a buffer"));
        if (!view_by_attributes(array, reinterpret_cast<void *>(offset), view))
            return false;
        view.memory = buffer.is_none() ? nullptr : handle_of(buffer);
        view.offset = offset;
        return true;
    }

    int ordinal(nb::handle array) const override {
        const nb::object own = array.attr(NAME(queue));
        if (own.is_none())
            raise(SAMESUM_BAD_ARGUMENT,
                  nb::str("a pyopencl array has no queue: give it one by with_queue()"));
        return ordinal_of_queue(own);
    }

    // As pyopencl's own results, it comes from the operands' allocator.
    nb::object empty_beside(const Operands &operands, const Shape &shape, int number,
                            int ordinal) const override {
        nb::object allocator = nb::none();
        for (auto each = operands.begin(); each != operands.end() && allocator.is_none(); ++each)
            allocator = each->array.attr(NAME(allocator));
        return in_python(array_type_, queue(ordinal), shape.tuple(), dtype(number), NAME(C),
                         allocator);
    }

    nb::object queue(int ordinal) const override {
        return queue_of(ordinal);
    }

    // The queue is in order, so only the events of others need waiting for.
    void follow_events(const Operands &operands, int ordinal) const override {
        nb::list others;
        const nb::object own = queue(ordinal);
        for (const Operand &operand : operands)
            for (const nb::handle event : nb::list(operand.array.attr(NAME(events))))
                if (!own.equal(nb::object(event.attr(NAME(command_queue)))))
                    others.append(event);
        if (others.size())
            in_python(barrier_, own, others);
    }

    // The marker comes after all of an output's events, and so takes their place.
    void leave_event(const Operands &operands, int ordinal) const override {
        nb::object marker;
        for (const Operand &operand : operands) {
            if (operand.use == Operand::READ)
                continue;
            if (!marker)
                marker = nb::make_tuple(in_python(marker_, queue(ordinal)));
            const nb::object events = operand.array.attr(NAME(events));
            if (guarding_exit(
                    [&] { return PyList_SetSlice(events.ptr(), 0, PY_SSIZE_T_MAX, marker.ptr()); }))
                throw nb::python_error();
        }
    }

  private:
    const nb::object cl_ = nb::module_::import_("pyopencl");
    const nb::object buffer_type_ = cl_.attr("MemoryObjectHolder"),
                     barrier_ = cl_.attr("enqueue_barrier"), marker_ = cl_.attr("enqueue_marker");
};

} // namespace

const Library *make_opencl_library(nb::handle python) {
    return new PyOpenCl(python);
}

// Its own `get` takes no gaps between the elements.
nb::object read_opencl(nb::handle array) {
    const nb::object numpy = nb::module_::import_("numpy"), dtype = array.attr(NAME(dtype));
    const nb::object shape = array.attr(NAME(shape)), strides = array.attr(NAME(strides));
    if (nb::cast<int64_t>(array.attr("size")) == 0)
        return numpy.attr("empty")(shape, dtype);
    int64_t lead = 0, bytes = nb::cast<int64_t>(dtype.attr("itemsize"));
    for (size_t axis = 0; axis < nb::len(shape); axis++) {
        const int64_t reach =
            (nb::cast<int64_t>(shape[axis]) - 1) * nb::cast<int64_t>(strides[axis]);
        lead -= std::min<int64_t>(reach, 0);
        bytes += std::abs(reach);
    }
    const nb::object span = numpy.attr("empty")(bytes, "uint8");
    in_python(nb::getattr(nb::module_::import_("pyopencl"), "enqueue_copy"),
              queue_of(Place::of(array).ordinal), span, array.attr(NAME(base_data)),
              nb::arg("src_offset") = nb::cast<int64_t>(array.attr(NAME(offset))) - lead,
              nb::arg("wait_for") = array.attr(NAME(events)));
    return numpy.attr("ndarray")(shape, dtype, span, lead, strides);
}
