#include "lease.h"

#include "../xla.h"

#include <map>
#include <string>
#include <vector>

namespace {

struct Gpu {
    std::mutex turn;
    samesum_context *ctx = nullptr;
};

// Guards these two, which outlive the destructors that run at exit.
std::mutex contexts_mutex;
auto &idle_on_host = *new std::vector<samesum_context *>;
auto &gpus = *new std::map<int, Gpu>;

Gpu &gpu_of(const Frame &frame) {
    const std::lock_guard lock(contexts_mutex);
    return gpus[frame.ordinal()];
}

} // namespace

HostLease::HostLease(const Frame &) {
    const std::lock_guard lock(contexts_mutex);
    if (!idle_on_host.empty()) {
        ctx_ = idle_on_host.back();
        idle_on_host.pop_back();
        return;
    }
    idle_on_host.reserve(idle_on_host.capacity() + 1); // so that the destructor cannot throw
    require_ok(samesum_open("cpu", &ctx_));
}

HostLease::~HostLease() {
    const std::lock_guard lock(contexts_mutex);
    idle_on_host.push_back(ctx_);
}

void trim_idle_contexts() {
    const std::lock_guard lock(contexts_mutex);
    for (samesum_context *ctx : idle_on_host)
        samesum_trim(ctx);
}

void open_gpu(const Frame &frame) {
    Gpu &gpu = gpu_of(frame);
    const std::lock_guard turn(gpu.turn);
    if (!gpu.ctx)
        require_ok(samesum_open(("cuda:" + std::to_string(frame.ordinal())).c_str(), &gpu.ctx));
}

GpuLease::GpuLease(const Frame &frame) {
    Gpu &gpu = gpu_of(frame);
    turn_ = std::unique_lock(gpu.turn);
    ctx_ = gpu.ctx;
    if (!ctx_)
        throw Refusal(XLA_FFI_Error_Code_INTERNAL, "XLA skipped the call's initialize stage");
    require_ok(samesum_use_stream(ctx_, frame.stream()));
}
