#include "tensor.h"

#include <algorithm>
#include <memory>
#include <string>

namespace {

// `strides` count units of `stride_bytes`; NULL means row-major.
std::optional<Tensor> make_view(nb::handle owner, samesum_dtype dtype, void *data, int rank,
                                const int64_t *shape, const int64_t *strides,
                                int64_t stride_bytes) {
    if (rank > SAMESUM_MAX_RANK)
        throw std::invalid_argument("an array has rank " + std::to_string(rank) + ", outside 0.." +
                                    std::to_string(SAMESUM_MAX_RANK));
    const auto size = static_cast<int64_t>(samesum_dtype_size(dtype));
    if (reinterpret_cast<intptr_t>(data) % size != 0)
        return std::nullopt;
    Tensor tensor{samesum_view(data, dtype, rank, shape), nb::borrow(owner)};
    for (int axis = 0; strides && axis < rank; axis++) {
        const int64_t bytes = strides[axis] * stride_bytes;
        if (bytes % size != 0)
            return std::nullopt;
        tensor.view.strides[axis] = bytes / size;
    }
    return tensor;
}

} // namespace

std::optional<Tensor> view_buffer(nb::handle array, samesum_dtype dtype) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_STRIDES) != 0)
        throw nb::python_error();
    // A NumPy array's memory lasts as long as the array, whether or not its buffer is held.
    const std::unique_ptr<Py_buffer, void (*)(Py_buffer *)> release(&buffer, PyBuffer_Release);
    return make_view(array, dtype, buffer.buf, buffer.ndim, buffer.shape, buffer.strides, 1);
}

std::optional<Tensor> view_capsule(const nb::capsule &capsule, samesum_dtype dtype) {
    // The capsule is not consumed, so it frees its DLManagedTensor, which begins with a DLTensor.
    return view_dltensor(capsule, dtype,
                         *static_cast<const nb::dlpack::dltensor *>(capsule.data("dltensor")));
}

std::optional<Tensor> view_dltensor(nb::handle owner, samesum_dtype dtype,
                                    const nb::dlpack::dltensor &tensor) {
    const int type = tensor.device.device_type;
    if (type != nb::device::cpu::value && type != nb::device::cuda_host::value &&
        type != nb::device::cuda::value)
        throw nb::type_error("an array is neither on the host nor on a CUDA device");
    return make_view(owner, dtype, static_cast<char *>(tensor.data) + tensor.byte_offset,
                     tensor.ndim, tensor.shape, tensor.strides, tensor.dtype.bits / 8);
}

std::optional<Tensor> view_address(nb::handle owner, samesum_dtype dtype, uintptr_t address,
                                   const std::vector<int64_t> &shape,
                                   const std::vector<int64_t> &byte_strides) {
    return make_view(owner, dtype, reinterpret_cast<void *>(address),
                     static_cast<int>(shape.size()), shape.data(), byte_strides.data(), 1);
}

nb::tuple shape_of(const Tensor &tensor) {
    nb::list shape;
    for (int axis = 0; axis < tensor.view.rank; axis++)
        shape.append(tensor.view.shape[axis]);
    return nb::tuple(shape);
}

void insert_axis(Tensor &tensor, int axis) {
    samesum_tensor &view = tensor.view;
    if (axis < 0 || axis > view.rank || view.rank == SAMESUM_MAX_RANK)
        throw std::invalid_argument("an array has no room for axis " + std::to_string(axis));
    for (int64_t *list : {view.shape, view.strides}) {
        std::copy_backward(list + axis, list + view.rank, list + view.rank + 1);
        list[axis] = 1;
    }
    view.rank++;
}
