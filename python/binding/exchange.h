// DLPack's C exchange API: a library's arrays, current stream and allocator, with no call into
// Python and nothing to link.
#pragma once

#include <mutex>
#include <unordered_map>

#include "tensor.h"

struct ExchangeTable;
struct ManagedTensor;

class Exchange {
  public:
    // From an array type's __dlpack_c_exchange_api__.
    explicit Exchange(const nb::capsule &capsule);

    std::optional<Tensor> view(nb::handle array, samesum_dtype dtype) const;
    // Nothing unless it is dense, of one of samesum's dtypes, and on that GPU (-1: the host).
    std::optional<Tensor> view_at(nb::handle array, int ordinal) const;
    // The same in place, or false. It is 0 past the rank, and does not keep the array alive.
    bool describe(samesum_tensor &view, nb::handle array, int ordinal) const;
    // Nothing unless it is dense, and on the host or a GPU.
    std::optional<int> ordinal_of(nb::handle array) const;
    uintptr_t current_stream(int ordinal) const;

    // Memory in the order of the library's current stream; NULL on failure. Needs no GIL.
    ManagedTensor *allocate(nb::dlpack::device device, size_t bytes) const;

  private:
    const ExchangeTable *table_;
};

// A samesum_allocator that draws on a library's own. Plans are freed from any thread.
class LibraryAllocator {
  public:
    LibraryAllocator(Exchange exchange, nb::dlpack::device device)
        : exchange_(exchange), device_(device) {}

    samesum_allocator callbacks() {
        return {allocate, release, this};
    }

  private:
    static void *allocate(void *user, size_t bytes, void *stream) noexcept;
    static void release(void *user, void *memory, void *stream) noexcept;

    Exchange exchange_;
    nb::dlpack::device device_;
    std::mutex mutex_;
    std::unordered_map<void *, ManagedTensor *> lent_;
};
