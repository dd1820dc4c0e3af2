// A context for the length of one call from XLA, whose threads come and go.
#pragma once

#include "frame.h"

struct PooledContext;

class Lease {
  public:
    // Takes an idle context of the call's device, or opens one. On a GPU it is on XLA's stream.
    Lease(const Frame &frame, bool on_gpu);
    ~Lease();
    Lease(const Lease &) = delete;
    Lease &operator=(const Lease &) = delete;

    samesum_context *context() const;

  private:
    PooledContext *pooled_;
};
