// Running host arrays on a device.
#pragma once

#include <functional>

#include "context.h"

// Points the views at the device's memory, calls `operation`, and brings the outputs back.
//
// What travels is the span of memory that a view covers, and spans that overlap share a buffer. So
// the device sees the caller's strides and aliases, and accepts and refuses what the CPU does.
void run_staged(Context &device, const std::pmr::vector<Operand> &operands,
                const std::function<void()> &operation);
