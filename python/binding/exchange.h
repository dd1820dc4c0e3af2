// DLPack's C exchange API: a library's arrays, current stream and allocator, with no call into
// Python and nothing to link.
#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "view.h"

struct ExchangeTable;
struct ManagedTensor;

class Exchange {
  public:
    // From an array type's __dlpack_c_exchange_api__.
    explicit Exchange(const nb::capsule &capsule);

    // False if it is not dense, or has no memory.
    bool describe(nb::handle array, nb::dlpack::dltensor &tensor) const;
    void *current_stream(int ordinal) const;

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
