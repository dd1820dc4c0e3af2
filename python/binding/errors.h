// Statuses as Python's exceptions, each of which carries its status.
#pragma once

#include "package.h"
#include "samesum/samesum.h"

[[noreturn]] void raise(samesum_status status, nb::handle message);

// A bad index in what may be one of PyTorch's own operators, whose callers expect an IndexError or
// a RuntimeError. It is both.
nb::handle out_of_range();

// With samesum_message(). A bad index is `out_of_range` if it is PyTorch's, or under the switch.
nb::object error_for(samesum_status status, bool is_torchs = false);

// Raises any but SAMESUM_OK. Needs the GIL.
void check(samesum_status status);
