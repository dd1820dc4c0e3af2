// The handlers that XLA calls for samesum.jax. They are in xla/, which needs jaxlib's header.
#pragma once

#include <nanobind/nanobind.h>

// A capsule for each (target, platform).
nanobind::dict xla_handlers();
