#include "lease.h"

#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

// It keeps no scratch between calls. It is never closed, since XLA may still call while the process
// exits.
struct PooledContext {
    int ordinal;
    samesum_context *ctx = nullptr;
    const Frame *frame = nullptr; // of the call that has it
    size_t scratch_bytes = 0;     // an operation takes its scratch in one piece
    PooledContext *next_idle = nullptr;
};

namespace {

constexpr int HOST = -1; // in the place of a GPU's ordinal

std::mutex idle_mutex;
PooledContext *idle;

// XLA has no allocator for the host.
void *allocate(void *user, size_t bytes, void *) {
    auto &pooled = *static_cast<PooledContext *>(user);
    pooled.scratch_bytes = bytes;
    if (pooled.ordinal != HOST)
        return pooled.frame->allocate(bytes);
    constexpr size_t cache_line = 64;
    void *memory = nullptr;
    return posix_memalign(&memory, cache_line, bytes) == 0 ? memory : nullptr;
}

void release(void *user, void *memory, void *) {
    const auto &pooled = *static_cast<PooledContext *>(user);
    if (pooled.ordinal == HOST)
        std::free(memory);
    else
        pooled.frame->release(memory, pooled.scratch_bytes);
}

PooledContext *open_context(int ordinal, void *stream) {
    auto pooled = std::make_unique<PooledContext>(PooledContext{ordinal});
    const samesum_allocator allocator = {allocate, release, pooled.get()};
    samesum_context_options options = SAMESUM_CONTEXT_DEFAULTS;
    options.adopt_stream = ordinal != HOST;
    options.stream = stream;
    options.allocator = &allocator;
    const std::string device = ordinal == HOST ? "cpu" : "cuda:" + std::to_string(ordinal);
    require_ok(samesum_open_with(device.c_str(), &options, &pooled->ctx));
    return pooled.release();
}

PooledContext *take_idle(int ordinal) {
    const std::lock_guard lock(idle_mutex);
    PooledContext **link = &idle;
    while (*link && (*link)->ordinal != ordinal)
        link = &(*link)->next_idle;
    PooledContext *found = *link;
    if (found)
        *link = found->next_idle;
    return found;
}

void make_idle(PooledContext *pooled) {
    const std::lock_guard lock(idle_mutex);
    pooled->next_idle = idle;
    idle = pooled;
}

} // namespace

Lease::Lease(const Frame &frame, bool on_gpu) {
    const int ordinal = on_gpu ? frame.ordinal() : HOST;
    void *stream = on_gpu ? frame.stream() : nullptr;
    pooled_ = take_idle(ordinal);
    if (!pooled_)
        pooled_ = open_context(ordinal, stream);
    pooled_->frame = &frame;
    const samesum_status status = on_gpu ? samesum_use_stream(pooled_->ctx, stream) : SAMESUM_OK;
    if (status != SAMESUM_OK)
        make_idle(pooled_);
    require_ok(status);
}

Lease::~Lease() {
    make_idle(pooled_);
}

samesum_context *Lease::context() const {
    return pooled_->ctx;
}
