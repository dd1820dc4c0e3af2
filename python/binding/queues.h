// pyopencl's queues. Each gets an ordinal when it is first seen, and keeps it for as long as it
// lives.
#pragma once

#include "package.h"

int ordinal_of_queue(nb::handle queue);

// None if it has gone.
nb::object queue_of(int ordinal);

// What the device had found on queues that have gone, and nobody had taken.
nb::handle errors_of_closed_queues();

void define_queues(nb::module_ &module);
