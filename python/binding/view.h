// Another library's memory as a samesum_tensor.
#pragma once

#include <nanobind/ndarray.h>

#include "dtypes.h"

// In place of a CUDA device's ordinal, for the host's memory.
constexpr int HOST = -1;

// Each gives false unless the elements are aligned and a whole number of them apart, on at most
// SAMESUM_MAX_RANK axes. `strides` count units of `stride_bytes`, and NULL means row-major.
bool set_view(samesum_tensor &view, void *data, int dtype, int rank, const int64_t *shape,
              const int64_t *strides, int64_t stride_bytes);
// Also false for a dtype or a device that is not one of samesum's.
bool set_view(samesum_tensor &view, const nb::dlpack::dltensor &tensor, int &ordinal);
