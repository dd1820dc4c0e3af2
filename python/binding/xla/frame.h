// One call from XLA, in samesum's terms.
//
// This uses only what version 0.1 of XLA's C API had, and only by names that have not changed
// since, so any jaxlib's header serves. XLA calls from its own threads, without the GIL.
#pragma once

#include <xla/ffi/api/c_api.h>

#include <optional>
#include <stdexcept>

#include "samesum/samesum.h"

// Ends a handler, which hands it to XLA.
struct Refusal : std::runtime_error {
    Refusal(XLA_FFI_Error_Code code, const char *message) : runtime_error(message), code(code) {}
    XLA_FFI_Error_Code code;
};

// Throws the status, with samesum_message().
void require_ok(samesum_status status);

// As python/samesum/jax/_primitives.py passes them. The optional ones differ in rank.
struct Operands {
    samesum_tensor out, values, index;
    std::optional<samesum_tensor> fill, source, weights, other;
    bool is_said_sorted, is_exact;
};

class Frame {
  public:
    explicit Frame(const XLA_FFI_CallFrame *frame) : frame_(frame) {}

    // XLA calls a handler once as it is registered, only to ask its version. False for other calls.
    bool tell_version() const;
    Operands operands() const;
    XLA_FFI_Error *error(XLA_FFI_Error_Code code, const char *message) const;

    // These are for a GPU alone.
    int ordinal() const;
    void *stream() const;

  private:
    bool succeeded(XLA_FFI_Error *error) const;

    const XLA_FFI_CallFrame *frame_;
};
