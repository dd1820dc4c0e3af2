"""What samesum needs of each array library, beyond the views that the binding takes itself."""

import contextlib
import importlib
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
"""A NumPy, PyTorch, CuPy, JAX or pyopencl array; as an input, also what NumPy can convert."""

Shape: TypeAlias = tuple[int, ...]

HOST = -1
"""In place of a CUDA device's ordinal, for arrays in the host's memory."""


class Library:
    """NumPy, and what the others share with it. Dtypes are NumPy's names, and devices ordinals."""

    name = "NumPy"
    module_name = "numpy"
    records_event = ""
    """The name of the method by which a stream does."""

    def __init__(self, array_type: type) -> None:
        self.array_type = array_type
        self.module: Any = importlib.import_module(self.module_name)

    def dtype(self, name: str) -> Any:
        """The library's own object for it."""
        is_extra = name.startswith(("bfloat16", "float8"))
        return np.dtype(getattr(importlib.import_module("ml_dtypes"), name) if is_extra else name)

    def ordinal(self, array: Array) -> int:
        return HOST

    def describe(self, ordinal: int) -> str:
        return f"{self.name} on " + ("the host" if ordinal == HOST else f"cuda:{ordinal}")

    def on(self, ordinal: int) -> contextlib.AbstractContextManager[object]:
        """Within it, the library's own functions make their arrays there, and keep 64-bit types."""
        return contextlib.nullcontext()

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        """A new array, for samesum to fill."""
        with self.on(ordinal):
            return self.module.empty(shape, self.dtype(dtype))

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        """A NumPy array's values as an array of this library."""
        with self.on(ordinal):
            return self.module.asarray(array.astype(self.dtype(dtype), copy=False))

    def to_host(self, array: Array) -> Array:
        """The array's values as a NumPy array."""
        return np.asarray(array)

    def copy(self, array: Array, dtype: str) -> Array:
        """A new array that the binding can view."""
        with self.on(self.ordinal(array)):
            return array.astype(self.dtype(dtype))

    def view(self, array: Array, dtype: str) -> Array:
        """The same bits, as another dtype of their size."""
        return array.view(self.dtype(dtype))

    def alone(self, array: Array) -> Array:
        """The array, or a copy if it is a view that would keep more memory than its own."""
        is_view = getattr(array, "base", None) is not None
        return self.copy(array, array.dtype.name) if is_view else array

    def has_memory(self, array: Array) -> bool:
        return True

    def needs_gradient(self, array: Array) -> bool:
        return False

    def current_stream(self, ordinal: int) -> Any:
        """None within a capture, whose replays the caller orders."""

    def wait(self, ordinal: int) -> None:
        """Waits for samesum's kernels on all the library's streams, replayed graphs included."""


class Torch(Library):
    name, module_name, records_event = "PyTorch", "torch", "record_event"

    def __init__(self, array_type: type) -> None:
        super().__init__(array_type)
        self._private = importlib.import_module("samesum._torch_private.tensors")

    def dtype(self, name: str) -> Any:
        return getattr(self.module, name)

    def ordinal(self, array: Array) -> int:
        return int(array.get_device())

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        no_memory = RuntimeError if ordinal == HOST else self.module.OutOfMemoryError
        try:
            return self.module.empty(shape, dtype=self.dtype(dtype), device=self._device(ordinal))
        except no_memory as error:
            raise MemoryError(str(error)) from error

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        return self.module.tensor(array, dtype=self.dtype(dtype), device=self._device(ordinal))

    def to_host(self, array: Array) -> Array:
        if (name := str(array.dtype).removeprefix("torch.")).startswith(("bfloat16", "float8")):
            bits = array.view(self.dtype(f"int{8 * array.dtype.itemsize}"))
            return self.to_host(bits).view(NUMPY.dtype(name))
        return array.numpy(force=True)

    def copy(self, array: Array, dtype: str) -> Array:
        return array.to(self.dtype(dtype), copy=True)

    def alone(self, array: Array) -> Array:
        return array.clone() if array.untyped_storage().nbytes() > array.nbytes else array

    def has_memory(self, array: Array) -> bool:
        """A wrapper has none, nor does a tensor with freed storage: its address is its offset."""
        try:
            start = array.data_ptr() - array.storage_offset() * array.element_size()
        except RuntimeError:
            return False
        return bool(start) or not (array.numel() or array.is_meta)

    def needs_gradient(self, array: Array) -> bool:
        is_recorded = array.requires_grad and self.module.is_grad_enabled()
        return bool(is_recorded or self._private.has_tangent(array))

    def current_stream(self, ordinal: int) -> Any:
        cuda = self.module.cuda
        return None if cuda.is_current_stream_capturing() else cuda.current_stream(ordinal)

    def wait(self, ordinal: int) -> None:
        self.module.cuda.synchronize(ordinal)

    @staticmethod
    def _device(ordinal: int) -> int | str:
        return "cpu" if ordinal == HOST else ordinal


class CuPy(Library):
    name, module_name, records_event = "CuPy", "cupy", "record"

    def ordinal(self, array: Array) -> int:
        return int(array.data.device_id)

    def on(self, ordinal: int) -> Any:
        return self.module.cuda.Device(ordinal)

    def to_host(self, array: Array) -> Array:
        return array.get()

    def current_stream(self, ordinal: int) -> Any:
        stream = self.module.cuda.get_current_stream(ordinal)
        return None if stream.ptr and stream.is_capturing() else stream

    def wait(self, ordinal: int) -> None:
        self.on(ordinal).synchronize()


class Jax(Library):
    name, module_name = "JAX", "jax.numpy"

    def ordinal(self, array: Array) -> int:
        platform = {device.platform for device in array.devices()}
        return HOST if platform == {"cpu"} else int(array.__dlpack_device__()[1])

    def on(self, ordinal: int) -> Any:
        jax = importlib.import_module("jax")
        home = jax if hasattr(jax, "enable_x64") else importlib.import_module("jax.experimental")
        return home.enable_x64(True)  # it moved in JAX 0.8

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        # The copy is a buffer that no constant or other array shares, so it can be filled.
        with self.on(ordinal):
            return self.module.empty(shape, dtype, device=self._device(ordinal)).copy()

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        with self.on(ordinal):
            return self.module.asarray(
                array.astype(self.dtype(dtype)), device=self._device(ordinal)
            )

    @staticmethod
    def _device(ordinal: int) -> Any:
        devices = importlib.import_module("jax").local_devices
        if ordinal == HOST:
            return devices(backend="cpu")[0]
        return next(gpu for gpu in devices(backend="cuda") if gpu.local_hardware_id == ordinal)


NUMPY = Library(np.ndarray)
