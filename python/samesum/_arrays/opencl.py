"""pyopencl's arrays. Each queue counts as a device, whose ordinal the binding gives."""

import numpy as np

from samesum import _core
from samesum._arrays.libraries import Array, Library, Shape


class PyOpenCl(Library):
    name, module_name = "pyopencl", "pyopencl.array"

    def ordinal(self, array: Array) -> int:
        return _core.place_of(array)[1]

    def describe(self, ordinal: int) -> str:
        return f"pyopencl on the queue {_core.queue_of(ordinal).int_ptr:#x}"

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        return self.module.empty(_core.queue_of(ordinal), shape, self.dtype(dtype))

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        plain = np.array(array, self.dtype(dtype), order="C")
        return self.module.to_device(_core.queue_of(ordinal), plain)

    def to_host(self, array: Array) -> Array:
        return _core.read_opencl(array)

    def copy(self, array: Array, dtype: str) -> Array:
        """Its own kernels take no strides, and not every dtype on every device."""
        is_simple = array.dtype == self.dtype(dtype) or "int" in dtype
        if is_simple and array.flags.c_contiguous and array.size and array.dtype.isnative:
            is_mask = array.dtype == bool and dtype != "bool"
            return (array.view(np.uint8) if is_mask else array).astype(self.dtype(dtype))
        return self.from_host(self.to_host(array), dtype, self.ordinal(array))

    def alone(self, array: Array) -> Array:
        return self.copy(array, array.dtype.name)

    def wait(self, ordinal: int) -> None:
        if queue := _core.queue_of(ordinal):
            queue.finish()
