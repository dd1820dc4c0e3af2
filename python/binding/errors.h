// Statuses as Python's exceptions, each of which carries its status.
#pragma once

#include "package.h"
#include "samesum/samesum.h"

[[noreturn]] void raise(samesum_status status, nb::handle message);

// With samesum_message().
nb::object error_for(samesum_status status);

// Raises any but SAMESUM_OK. Needs the GIL.
void check(samesum_status status);
