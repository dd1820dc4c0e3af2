// Contexts and plans that Python owns, and statuses as exceptions.
#pragma once

#include <memory>
#include <string>

#include "exchange.h"
#include "gil.h"

// Raises the status's exception, with samesum_message(). Needs the GIL.
void check(samesum_status status);

// The samesum_error_action bits that this thread's calls on a GPU take, beside their own.
extern thread_local uint32_t error_actions;

class Context {
  public:
    // For host arrays, on a stream of its own.
    explicit Context(const std::string &device);
    // For arrays on a CUDA device, on their library's streams and, if given, its allocator.
    Context(int ordinal, const Exchange *exchange);

    // Calls `function(ctx)` without the GIL, unless the device has found an error before. For host
    // arrays it also waits, so that no driver is left working when the process exits.
    template <typename Function> void run(Function function) {
        check(locked([&](samesum_context *ctx) {
            samesum_status status = stream_ ? samesum_use_stream(ctx, *stream_) : SAMESUM_OK;
            if (stream_ && status == SAMESUM_OK)
                status = samesum_on_error(ctx, error_actions | own_actions_);
            status = status != SAMESUM_OK ? status : samesum_poll(ctx);
            status = status != SAMESUM_OK ? status : function(ctx);
            return status != SAMESUM_OK || stream_ ? status : samesum_sync(ctx);
        }));
    }

    // The lock is for synchronize(), which visits other threads' contexts; it is never awaited with
    // the GIL.
    template <typename Function> auto locked(Function function) {
        const WithoutGil release;
        const std::lock_guard lock(mutex_);
        return function(ctx_.get());
    }

    // For the next `run`, after which the stream may be destroyed.
    void move_to(uintptr_t stream, bool has_new_outputs) {
        stream_ = reinterpret_cast<void *>(stream);
        own_actions_ = has_new_outputs ? SAMESUM_FILL_OUTPUTS : 0;
    }

    const samesum_device &device() const {
        return *samesum_device_of(ctx_.get());
    }

    const std::shared_ptr<LibraryAllocator> &allocator() const {
        return allocator_;
    }

  private:
    void open(const std::string &device, const samesum_context_options &options);

    // Closing uses the allocator, so that is declared first.
    std::shared_ptr<LibraryAllocator> allocator_;
    std::optional<void *> stream_; // none for host arrays
    uint32_t own_actions_ = 0;
    std::mutex mutex_;
    std::unique_ptr<samesum_context, void (*)(samesum_context *)> ctx_{nullptr, samesum_close};
};

struct Plan {
    std::shared_ptr<LibraryAllocator> allocator; // a plan may outlive its context
    std::unique_ptr<samesum_plan, void (*)(samesum_plan *)> handle{nullptr, samesum_plan_free};
};
