// Contexts for the length of one call from XLA, whose threads come and go. None is ever closed,
// since XLA may still call while the process exits.
#pragma once

#include <mutex>

#include "frame.h"

// An idle CPU context, or a new one. It keeps its scratch, since fresh pages cost more than most
// sums.
class HostLease {
  public:
    explicit HostLease(const Frame &frame);
    ~HostLease();
    HostLease(const HostLease &) = delete;
    HostLease &operator=(const HostLease &) = delete;

    samesum_context *context() const {
        return ctx_;
    }

  private:
    samesum_context *ctx_;
};

// Opens the one context of the call's GPU, unless it is open. This belongs in XLA's initialize
// stage: opening waits for the device, where a collective may later be waiting for this thread.
void open_gpu(const Frame &frame);

// That context, on the call's stream. Its scratch comes from samesum's pool in that stream's order.
// XLA's allocator would hand it out again while a stream other than its main one still used it.
class GpuLease {
  public:
    explicit GpuLease(const Frame &frame);

    samesum_context *context() const {
        return ctx_;
    }

  private:
    std::unique_lock<std::mutex> turn_;
    samesum_context *ctx_;
};
