#include "exchange.h"

// These two follow the ABI of DLPack 1.2's DLManagedTensorVersioned and DLPackExchangeAPI, which
// nanobind does not declare. Every function returns 0 on success.
struct ManagedTensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(ManagedTensor *self);
    uint64_t flags;
    nb::dlpack::dltensor tensor;
};

struct ExchangeTable {
    uint32_t major, minor;
    const ExchangeTable *older;
    int (*allocate)(nb::dlpack::dltensor *prototype, ManagedTensor **out, void *user,
                    void (*set_error)(void *user, const char *kind, const char *message));
    int (*export_managed)(void *array, ManagedTensor **out);
    int (*import_managed)(ManagedTensor *tensor, void **array);
    int (*export_view)(void *array, nb::dlpack::dltensor *out); // optional
    int (*current_stream)(int32_t device_type, int32_t ordinal, void **stream);
};

namespace {

std::optional<samesum_dtype> dtype_of(nb::dlpack::dtype dtype) {
    using Code = nb::dlpack::dtype_code;
    static constexpr struct {
        Code code;
        uint8_t bits;
        samesum_dtype dtype;
    } known[] = {{Code::Float, 16, SAMESUM_F16}, {Code::Bfloat, 16, SAMESUM_BF16},
                 {Code::Float, 32, SAMESUM_F32}, {Code::Float, 64, SAMESUM_F64},
                 {Code::Int, 8, SAMESUM_I8},     {Code::UInt, 8, SAMESUM_U8},
                 {Code::Int, 32, SAMESUM_I32},   {Code::Int, 64, SAMESUM_I64}};
    for (const auto &each : known)
        if (dtype == nb::dlpack::dtype{static_cast<uint8_t>(each.code), each.bits, 1})
            return each.dtype;
    return std::nullopt;
}

std::optional<int> ordinal_on(nb::dlpack::device device) {
    if (device.device_type == nb::device::cuda::value)
        return device.device_id;
    return device.device_type == nb::device::cpu::value ? std::optional(-1) : std::nullopt;
}

} // namespace

Exchange::Exchange(const nb::capsule &capsule)
    : table_(static_cast<const ExchangeTable *>(capsule.data("dlpack_exchange_api"))) {
    while (table_ && table_->major != 1)
        table_ = table_->older;
    if (!table_ || !table_->export_view)
        throw nb::type_error("the library offers no views through version 1 of DLPack's C API");
}

std::optional<Tensor> Exchange::view(nb::handle array, samesum_dtype dtype) const {
    nb::dlpack::dltensor tensor;
    if (table_->export_view(array.ptr(), &tensor) != 0) {
        nb::python_error cause;
        nb::raise_from(cause, PyExc_TypeError, "an array is not dense, or has no memory");
    }
    return view_dltensor(array, dtype, tensor);
}

std::optional<Tensor> Exchange::view_at(nb::handle array, int ordinal) const {
    samesum_tensor view;
    if (!describe(view, array, ordinal))
        return std::nullopt;
    return Tensor{view, nb::borrow(array)};
}

bool Exchange::describe(samesum_tensor &view, nb::handle array, int ordinal) const {
    nb::dlpack::dltensor tensor;
    if (table_->export_view(array.ptr(), &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    const auto dtype = dtype_of(tensor.dtype);
    if (!dtype || ordinal_on(tensor.device) != ordinal || tensor.ndim > SAMESUM_MAX_RANK ||
        (tensor.ndim > 0 && !tensor.strides))
        return false;
    view.memory = static_cast<char *>(tensor.data) + tensor.byte_offset;
    view.offset = 0;
    view.dtype = *dtype;
    view.rank = tensor.ndim;
    for (int axis = 0; axis < SAMESUM_MAX_RANK; axis++) {
        view.shape[axis] = axis < tensor.ndim ? tensor.shape[axis] : 0;
        view.strides[axis] = axis < tensor.ndim ? tensor.strides[axis] : 0;
    }
    return reinterpret_cast<uintptr_t>(view.memory) % (tensor.dtype.bits / 8) == 0;
}

std::optional<int> Exchange::ordinal_of(nb::handle array) const {
    nb::dlpack::dltensor tensor;
    if (table_->export_view(array.ptr(), &tensor) != 0) {
        PyErr_Clear();
        return std::nullopt;
    }
    return ordinal_on(tensor.device);
}

uintptr_t Exchange::current_stream(int ordinal) const {
    void *stream = nullptr;
    if (table_->current_stream(nb::device::cuda::value, ordinal, &stream) != 0)
        throw nb::python_error();
    return reinterpret_cast<uintptr_t>(stream);
}

ManagedTensor *Exchange::allocate(nb::dlpack::device device, size_t bytes) const {
    auto extent = static_cast<int64_t>(bytes);
    nb::dlpack::dltensor prototype{nullptr, device, 1, nb::dtype<uint8_t>(), &extent};
    ManagedTensor *managed = nullptr;
    // samesum words the failure itself, with the operation and the size.
    const auto ignore_error = [](void *, const char *, const char *) {};
    return table_->allocate(&prototype, &managed, nullptr, ignore_error) == 0 ? managed : nullptr;
}

// The stream is not passed on: a context always runs on the library's current one.
void *LibraryAllocator::allocate(void *user, size_t bytes, void * /*stream*/) noexcept {
    auto &self = *static_cast<LibraryAllocator *>(user);
    ManagedTensor *managed = self.exchange_.allocate(self.device_, bytes);
    if (!managed)
        return nullptr;
    void *memory = static_cast<char *>(managed->tensor.data) + managed->tensor.byte_offset;
    const std::lock_guard lock(self.mutex_);
    self.lent_.emplace(memory, managed);
    return memory;
}

void LibraryAllocator::release(void *user, void *memory, void * /*stream*/) noexcept {
    auto &self = *static_cast<LibraryAllocator *>(user);
    std::unique_lock lock(self.mutex_);
    const auto entry = self.lent_.extract(memory);
    lock.unlock(); // the deleter may wait for the GIL
    if (entry)
        entry.mapped()->deleter(entry.mapped());
}
