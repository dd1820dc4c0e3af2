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

Exchange::Exchange(const nb::capsule &capsule)
    : table_(static_cast<const ExchangeTable *>(capsule.data("dlpack_exchange_api"))) {
    while (table_ && table_->major != 1)
        table_ = table_->older;
    if (!table_ || !table_->export_view)
        throw nb::type_error("the library offers no views through version 1 of DLPack's C API");
}

bool Exchange::describe(nb::handle array, nb::dlpack::dltensor &tensor) const {
    if (table_->export_view(array.ptr(), &tensor) == 0)
        return true;
    PyErr_Clear();
    return false;
}

void *Exchange::current_stream(int ordinal) const {
    void *stream = nullptr;
    if (table_->current_stream(nb::device::cuda::value, ordinal, &stream) != 0)
        throw nb::python_error();
    return stream;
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
