// Running host arrays on a device.
#pragma once

#include <functional>
#include <memory_resource>
#include <vector>

#include "context.h"

// One of a call's arrays.
struct Operand {
    enum Use { READ, UPDATED, NEW };

    samesum_tensor *view;
    Use use;
    nb::object array, keeper;
    nb::object original; // of which `array` is a copy, and which is to get its new values
};

// Points the views at the device's memory, calls `operation`, and brings the outputs back.
//
// What travels is the span of memory that a view covers, and spans that overlap share a buffer. So
// the device sees the caller's strides and aliases, and accepts and refuses what the CPU does.
void run_staged(Context &device, const std::pmr::vector<Operand> &operands,
                const std::function<void()> &operation);
