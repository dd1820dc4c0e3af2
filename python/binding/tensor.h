// Views of other libraries' arrays.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "samesum/samesum.h"

namespace nb = nanobind;

struct Tensor {
    samesum_tensor view;
    nb::object owner; // keeps the memory alive
};

// Each gives nothing if the address or a stride is not a multiple of the element's size. The caller
// names the dtype, since the buffer protocol cannot describe bfloat16.
std::optional<Tensor> view_buffer(nb::handle array, samesum_dtype dtype);
std::optional<Tensor> view_capsule(const nb::capsule &capsule, samesum_dtype dtype);
std::optional<Tensor> view_dltensor(nb::handle owner, samesum_dtype dtype,
                                    const nb::dlpack::dltensor &tensor);
std::optional<Tensor> view_address(nb::handle owner, samesum_dtype dtype, uintptr_t address,
                                   const std::vector<int64_t> &shape,
                                   const std::vector<int64_t> &byte_strides);

nb::tuple shape_of(const Tensor &tensor);

// Of extent 1. In place, since a call knows its views by their identity.
void insert_axis(Tensor &tensor, int axis);
