// The handlers that XLA calls for samesum.jax. They are in xla/, which needs jaxlib's header.
#pragma once

#include <nanobind/nanobind.h>

// For each (target, platform), a capsule for each of its stages.
nanobind::dict xla_handlers();

// Frees the scratch of the CPU contexts that no call is using.
void trim_idle_contexts();
