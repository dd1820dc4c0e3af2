// Contexts and plans that Python owns.
#pragma once

#include <memory>
#include <string>

#include "gil.h"
#include "library.h"

// What this thread's calls do beside what they ask for: samesum_error_action bits, and these.
enum : uint32_t { ALWAYS_ORDERED = 1 << 8, ALWAYS_EXACT = 1 << 9 };
extern thread_local uint32_t forced_rules;

// This thread's, by the device's name. Every call on them finishes, so they close with the thread.
nb::handle host_contexts();
// By thread, library and ordinal. They outlive their thread, because a captured graph or an
// unreported error may. The next thread to get that identifier takes them over.
nb::handle gpu_contexts();

// "cuda:0" for "cuda", and for "auto" that of the device that samesum_open(NULL) takes.
nb::object full_device_name(const nb::str &name);

class Context {
  public:
    // This thread's, for host arrays on the device of that name, or the CPU if it is NULL.
    static nb::object for_host(nb::handle device);
    // This thread's, for a library's arrays on a GPU, on the library's current stream.
    static nb::object for_gpu(Place place, bool has_new_outputs);

    // For host arrays, on a stream of its own. The name is as samesum_open takes it.
    explicit Context(const char *device);
    // For arrays on a CUDA device, on their library's streams and, if it lends it, its allocator;
    // or for pyopencl's, on their queue.
    explicit Context(Place place);

    // Calls `function(ctx)` without the GIL, unless the device has found an error before. It also
    // waits, unless the arrays' library knows of the stream.
    template <typename Function> void run(Function function) {
        check(locked([&](samesum_context *ctx) {
            samesum_status status = stream_ ? samesum_use_stream(ctx, *stream_) : SAMESUM_OK;
            if ((stream_ || !waits_) && status == SAMESUM_OK)
                status = samesum_on_error(ctx, actions_);
            status = status != SAMESUM_OK ? status : samesum_poll(ctx);
            status = status != SAMESUM_OK ? status : function(ctx);
            return status != SAMESUM_OK || !waits_ ? status : samesum_sync(ctx);
        }));
    }

    // The same with the GIL, which costs more to give up than such a call takes.
    template <typename Function> void run_small_on_cpu(Function function) {
        check(function(ctx_.get()));
    }

    // The lock is for synchronize(), which visits other threads' contexts; it is never awaited with
    // the GIL.
    template <typename Function> auto locked(Function function) {
        const WithoutGil release;
        const std::lock_guard lock(mutex_);
        return function(ctx_.get());
    }

    const samesum_device &device() const {
        return *samesum_device_of(ctx_.get());
    }

    bool serves_torch() const {
        return serves_torch_;
    }
    const std::shared_ptr<LibraryAllocator> &allocator() const {
        return allocator_;
    }

  private:
    void open(const char *device, const samesum_context_options &options);

    // Closing uses the allocator, so that is declared first.
    std::shared_ptr<LibraryAllocator> allocator_;
    std::optional<void *> stream_; // none for host arrays, and for a queue
    uint32_t actions_ = 0;
    bool waits_ = true, serves_torch_ = false;
    std::mutex mutex_;
    std::unique_ptr<samesum_context, void (*)(samesum_context *)> ctx_{nullptr, samesum_close};
};

struct Plan {
    // That of a samesum.Plan, or the binding's own; NULL for anything else.
    static const Plan *of(nb::handle operand);
    // The one that a tensor stands in for, or NULL. See samesum.torch._operators.plans.
    static const Plan *behind(nb::handle tensor);
    // Those plans, by the `id` of each one's tensor.
    static nb::handle stand_ins();

    Place place;
    nb::object device; // its name, unless it is on the CPU
    Shape shape, index_shape;
    nb::object queue;                            // of pyopencl, whose ordinal lasts no longer
    std::shared_ptr<LibraryAllocator> allocator; // a plan may outlive its context
    std::unique_ptr<samesum_plan, void (*)(samesum_plan *)> handle{nullptr, samesum_plan_free};
};
