// PyTorch's tensors. What is private in PyTorch comes from samesum._torch_private.tensors.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "library.h"

namespace {

constexpr int64_t HUGE_BYTES = 1 << 22; // from which a new array on the host asks for huge pages
constexpr uintptr_t LARGEST_OFFSET = uintptr_t{1} << 40; // in bytes, within a storage

bool is_true(const nb::object &value) {
    return value.ptr() == Py_True;
}

// As NumPy does for its own arrays. Faults on small pages cost more than most operations.
void advise_huge_pages(void *memory, int64_t bytes) {
    const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(memory) % getpagesize());
    madvise(static_cast<char *>(memory) + skipped, bytes - skipped, MADV_HUGEPAGE);
}

class Torch final : public Library {
  public:
    using Library::Library;

    bool view_new(nb::handle array, samesum_tensor &view, Facts &facts) const override {
        nb::dlpack::dltensor tensor;
        return exchange_.describe(array, tensor) && set_view(view, tensor, facts.ordinal);
    }

    bool view(nb::handle array, samesum_tensor &view, Facts &facts) const override {
        if (!view_new(array, view, facts))
            return false;
        // A lazy negation or conjugation is not in the memory. Neither arises for integers.
        return is_integer(view.dtype) ||
               !(is_true(array.attr(NAME(is_neg))()) ||
                 (is_complex(view.dtype) && is_true(array.attr(NAME(is_conj))())));
    }

    bool is_ordinary(nb::handle array) const override {
        return array.type().is(array_type_) || array.type().is(parameter_type_);
    }

    bool has_plain_data(nb::handle array, const samesum_tensor &view,
                        bool may_have_gradient) const override {
        // With its storage freed, as FSDP leaves a parameter, a tensor's address is its offset.
        const auto address = reinterpret_cast<uintptr_t>(view.memory);
        if (address < LARGEST_OFFSET && !std::count(view.shape, view.shape + view.rank, 0) &&
            address ==
                nb::cast<uintptr_t>(array.attr(NAME(storage_offset))()) * size_of(view.dtype))
            return false;
        if (may_have_gradient || is_integer(view.dtype))
            return true;
        return !(is_true(array.attr(NAME(requires_grad))) && is_true(is_grad_enabled_())) &&
               nb::cast<int>(forward_mode_.attr(NAME(_current_level))) < 0;
    }

    int ordinal(nb::handle array) const override {
        nb::dlpack::dltensor tensor;
        if (!is_ordinary(array) || !exchange_.describe(array, tensor))
            return Library::ordinal(array);
        return tensor.device.device_type == nb::device::cuda::value ? tensor.device.device_id
                                                                    : HOST;
    }

    // Not by DLPack's table: PyTorch can neither resize such a tensor nor record a stream for it.
    // Its functions for compiled code take a third of the time of `empty`, on the current device.
    nb::object empty(const Shape &shape, int number, int ordinal) const override {
        if (ordinal != HOST && nb::cast<int>(current_device_()) != ordinal)
            return Library::empty(shape, number, ordinal);
        const Layout layout = layout_of(shape);
        nb::object array;
        try {
            const nb::handle allocate = ordinal == HOST ? empty_on_host_ : empty_on_gpu_;
            array = allocate(layout.extents, layout.strides, dtype(number));
        } catch (const nb::python_error &error) {
            if (!error.matches(PyExc_RuntimeError))
                throw;
            return Library::empty(shape, number, ordinal); // which tells a lack of memory apart
        }
        nb::dlpack::dltensor tensor;
        const int64_t bytes = layout.elements * size_of(number);
        if (ordinal == HOST && bytes >= HUGE_BYTES && exchange_.describe(array, tensor) &&
            tensor.data)
            advise_huge_pages(tensor.data, bytes);
        return array;
    }

    // Autograd then notices if it had saved the old values for a backward.
    void begin_write(nb::handle array) const override {
        increment_version_(nb::make_tuple(array));
    }

    // A mode, such as torch.set_default_device's, would run Python for each question to a tensor.
    nb::object begin_call() const override {
        if (!is_true(has_function_modes_()))
            return {};
        nb::object without_modes = without_function_modes_();
        without_modes.attr(NAME(__enter__))();
        return without_modes;
    }

    std::optional<void *> stream(int ordinal) const override {
        return exchange_.current_stream(ordinal);
    }

    const Exchange *exchange() const override {
        return &exchange_;
    }

  private:
    // A row-major one, as PyTorch takes it.
    struct Layout {
        nb::object extents, strides;
        int64_t elements = 1;
    };

    // The last of each rank is kept, since a loop asks for the same again.
    Layout layout_of(const Shape &shape) const {
        auto &[known, layout] = layouts_[shape.rank];
        if (!layout.extents || known != shape) {
            int64_t strides[SAMESUM_MAX_RANK], elements = 1;
            for (int axis = shape.rank - 1; axis >= 0; axis--) {
                strides[axis] = elements;
                elements *= std::max<int64_t>(shape[axis], 1);
            }
            layout = {shape.tuple(), tuple_of(strides, shape.rank), elements};
            known = shape;
        }
        return layout;
    }

    static nb::object private_part(const char *name) {
        return nb::module_::import_("samesum._torch_private.tensors").attr(name);
    }

    mutable std::array<std::pair<Shape, Layout>, SAMESUM_MAX_RANK + 1> layouts_;
    const Exchange exchange_{nb::cast<nb::capsule>(array_type_.attr("__dlpack_c_exchange_api__"))};
    const nb::object parameter_type_ = python.attr("module").attr("nn").attr("Parameter"),
                     is_grad_enabled_ = python.attr("module").attr("is_grad_enabled"),
                     forward_mode_ = private_part("forward_ad"),
                     increment_version_ = private_part("increment_version"),
                     has_function_modes_ = private_part("has_function_modes"),
                     without_function_modes_ = private_part("without_function_modes"),
                     empty_on_host_ = private_part("empty_on_host"),
                     empty_on_gpu_ = private_part("empty_on_gpu"),
                     current_device_ = private_part("current_device");
};

} // namespace

const Library *make_torch_library(nb::handle python) {
    return new Torch(python);
}
