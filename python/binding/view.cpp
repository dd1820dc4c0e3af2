#include "view.h"

namespace {

int dtype_of(nb::dlpack::dtype dtype) {
    using Code = nb::dlpack::dtype_code;
    static constexpr struct {
        Code code;
        uint8_t bits;
    } known[DTYPES] = {{Code::Float, 16},   {Code::Bfloat, 16}, {Code::Float, 32},
                       {Code::Float, 64},   {Code::Int, 8},     {Code::UInt, 8},
                       {Code::Int, 32},     {Code::Int, 64},    {Code::Complex, 64},
                       {Code::Complex, 128}};
    for (int number = 0; number < DTYPES; number++)
        if (dtype ==
            nb::dlpack::dtype{static_cast<uint8_t>(known[number].code), known[number].bits, 1})
            return number;
    return NO_DTYPE;
}

} // namespace

bool set_view(samesum_tensor &view, void *data, int dtype, int rank, const int64_t *shape,
              const int64_t *strides, int64_t stride_bytes) {
    const int64_t size = size_of(dtype), alignment = is_complex(dtype) ? size / 2 : size;
    if (rank > SAMESUM_MAX_RANK || reinterpret_cast<intptr_t>(data) & (alignment - 1))
        return false;
    // Only the axes in use are written, since clearing the rest would take longer than all this.
    view.memory = data;
    view.offset = 0;
    view.dtype = dtype;
    view.rank = rank;
    int64_t row_major = size;
    for (int axis = rank - 1; axis >= 0; row_major *= shape[axis--]) {
        const int64_t bytes = strides ? strides[axis] * stride_bytes : row_major;
        if (bytes & (size - 1))
            return false;
        view.shape[axis] = shape[axis];
        view.strides[axis] = bytes >> __builtin_ctzll(size);
    }
    return true;
}

bool set_view(samesum_tensor &view, const nb::dlpack::dltensor &tensor, int &ordinal) {
    const int type = tensor.device.device_type, dtype = dtype_of(tensor.dtype);
    const bool is_on_host = type == nb::device::cpu::value || type == nb::device::cuda_host::value;
    ordinal = is_on_host ? HOST : tensor.device.device_id;
    return dtype != NO_DTYPE && (is_on_host || type == nb::device::cuda::value) &&
           set_view(view, static_cast<char *>(tensor.data) + tensor.byte_offset, dtype, tensor.ndim,
                    tensor.shape, tensor.strides, tensor.dtype.bits / 8);
}
