"""What samesum needs of each array library. None is imported until one of its arrays arrives."""

import contextlib
import ctypes
import functools
import importlib
import math
import mmap
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from samesum import _core

Array: TypeAlias = Any
"""A NumPy, PyTorch, CuPy or JAX array; as an input, also anything that NumPy can convert."""

DType: TypeAlias = Any
"""Any of those libraries' dtypes, or a name such as ``"bfloat16"``."""

Shape: TypeAlias = tuple[int, ...]

HOST = -1
"""In place of a CUDA device's ordinal, for arrays in the host's memory."""

COMPLEX_PARTS = {"complex64": _core.Dtype.float32, "complex128": _core.Dtype.float64}
"""The dtype of the real and imaginary parts."""

HUGE_BYTES = 2**22
"""From this size on, a new array on the host asks for huge pages."""

_CONTAINERS = (list, tuple, deque, np.ndarray)


@functools.cache
def dtype_name(dtype: DType) -> str:
    """NumPy's name for any library's dtype."""
    if dtype == "bfloat16" or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return np.dtype(dtype).name


def numpy_dtype(name: str) -> np.dtype[Any]:
    """The inverse of `dtype_name`, for NumPy, CuPy and JAX."""
    if name == "bfloat16":
        import ml_dtypes

        return np.dtype(cast(type[np.generic], ml_dtypes.bfloat16))
    return np.dtype(name)


class Library(ABC):
    """An array library. Dtypes are NumPy's names, and devices are CUDA ordinals or `HOST`."""

    name: str
    module: Any
    """The namespace with the library's `where` and the like."""
    exchange: _core.Exchange | None = None
    """Lends the library's allocator to its CUDA contexts."""
    shares_stream = True
    """If not, the library cannot know of queued work, and each call must wait for its own."""

    @abstractmethod
    def ordinal(self, array: Array) -> int:
        """Where the array is."""

    @abstractmethod
    def view(self, array: Array, dtype: _core.Dtype) -> _core.Tensor | None:
        """The array's memory, or None if only a `copy` of it can be used."""

    def is_plain(self, operand: object) -> bool:
        """Whether it is an array that needs no conversion or refusal, if `exchange` can view it."""
        return False

    def has_memory(self, array: Array) -> bool:
        return True

    def unbroadcast(self, array: Array) -> Array:
        """A view with an extent of 1 wherever the array repeats itself."""
        strides = array.stride() if hasattr(array, "stride") else getattr(array, "strides", ())
        return array[(*(slice(None if stride else 1) for stride in strides), ...)]

    def plain_view(self, operand: object, ordinal: int) -> _core.Tensor | None:
        """The view of a plain array at `ordinal`."""
        exchange = self.exchange
        return exchange.view_at(operand, ordinal) if exchange and self.is_plain(operand) else None

    @abstractmethod
    def view_pairs(self, array: Array, part: _core.Dtype) -> _core.Tensor | None:
        """As `view`, of a complex array: its real and imaginary parts make a last axis."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        """A new array, for samesum to fill."""

    @abstractmethod
    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        """A NumPy array's values as an array of this library."""

    def to_host(self, array: Array) -> Array:
        """The array's values as a NumPy array."""
        return np.asarray(array)

    def copy(self, array: Array, dtype: str) -> Array:
        """A new array that can be viewed."""
        return array.astype(numpy_dtype(dtype))

    def alone(self, array: Array) -> Array:
        """The array, or a copy if it is a view that would keep more memory than its own."""
        is_view = getattr(array, "base", None) is not None
        return self.copy(array, dtype_name(array.dtype)) if is_view else array

    def begin_write(self, array: Array) -> bool:
        """Announces a write to the caller's array, and says whether it is allowed."""
        return True

    def needs_gradient(self, array: Array) -> bool:
        return False

    def wide_types(self) -> contextlib.AbstractContextManager[object]:
        """Within it, the library's own functions keep 64-bit types."""
        return contextlib.nullcontext()

    def current_stream(self, ordinal: int) -> int:
        """As a cudaStream_t."""
        return 0

    def wait(self, ordinal: int) -> None:  # noqa: B027
        """Waits for samesum's kernels on all the library's streams, replayed graphs included."""


class NumPy(Library):
    name = "NumPy"
    module = np

    def ordinal(self, array: Array) -> int:
        return HOST

    def view(self, array: Array, dtype: _core.Dtype) -> _core.Tensor | None:
        return _core.view_buffer(array, dtype) if array.dtype.isnative else None

    def view_pairs(self, array: Array, part: _core.Dtype) -> _core.Tensor | None:
        return self.view(as_reals(np.asarray(array)), part)

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        return np.empty(shape, numpy_dtype(dtype))

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        return array.astype(numpy_dtype(dtype), copy=False)

    def begin_write(self, array: Array) -> bool:
        return bool(array.flags.writeable)


def _advise_huge_pages(address: int, size: int) -> None:
    """As NumPy does for its own arrays. Faults on small pages cost more than most operations."""
    first = address + -address % mmap.PAGESIZE
    length = ctypes.c_size_t(address + size - first)
    ctypes.CDLL(None).madvise(ctypes.c_void_p(first), length, mmap.MADV_HUGEPAGE)


class Torch(Library):
    name = "PyTorch"

    def __init__(self) -> None:
        import torch

        if torch.__version__ < "2.11.0.dev0":  # the builds that lead up to it serve too
            raise ImportError(f"samesum needs PyTorch 2.11 or later, not {torch.__version__}")
        self.module = torch
        self.exchange: _core.Exchange = _core.Exchange(torch.Tensor.__dlpack_c_exchange_api__)
        self.plain_types = (torch.Tensor, torch.nn.Parameter)
        self._increment_version = torch.autograd.graph.increment_version
        self._forward_ad: Any = torch.autograd.forward_ad

    def ordinal(self, array: Array) -> int:
        return array.get_device()  # type: ignore[no-any-return]

    def view_pairs(self, array: Array, part: _core.Dtype) -> _core.Tensor | None:
        is_lazy = array.is_conj() or array.is_neg()
        return None if is_lazy else self.view(self.module.view_as_real(array.detach()), part)

    def view(self, array: Array, dtype: _core.Dtype) -> _core.Tensor | None:
        return None if array.is_neg() else self.exchange.view(array, dtype)

    def is_plain(self, operand: Any) -> bool:
        return (
            type(operand) in self.plain_types
            and not (operand.requires_grad and self.module.is_grad_enabled())
            and not operand.is_neg()
            and self._forward_ad._current_level < 0
            and self.has_memory(operand)
        )

    def has_memory(self, array: Array) -> bool:
        """A wrapper has none, nor does a tensor with freed storage: its address is its offset."""
        try:
            start = array.data_ptr() - array.storage_offset() * array.element_size()
        except RuntimeError:
            return False
        return bool(start) or not (array.numel() or array.is_meta)

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        torch = self.module
        no_memory = RuntimeError if ordinal == HOST else torch.OutOfMemoryError
        try:
            array = torch.empty(shape, dtype=getattr(torch, dtype), device=self._device(ordinal))
        except no_memory as error:
            raise MemoryError(str(error)) from error
        if ordinal == HOST and array.nbytes >= HUGE_BYTES:
            _advise_huge_pages(array.data_ptr(), array.nbytes)
        return array

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        torch = self.module
        return torch.tensor(array, dtype=getattr(torch, dtype), device=self._device(ordinal))

    def to_host(self, array: Array) -> Array:
        if array.dtype == self.module.bfloat16:
            return self.to_host(array.view(self.module.int16)).view(numpy_dtype("bfloat16"))
        return array.numpy(force=True)

    def copy(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.module, dtype), copy=True)

    def alone(self, array: Array) -> Array:
        return array.clone() if array.untyped_storage().nbytes() > array.nbytes else array

    def begin_write(self, array: Array) -> bool:
        # Autograd then notices if it had saved the old values for a backward.
        self._increment_version(array)
        return True

    def needs_gradient(self, array: Array) -> bool:
        if self._may_have_tangents() and self._forward_ad.unpack_dual(array).tangent is not None:
            return True
        return array.requires_grad and self.module.is_grad_enabled()  # type: ignore[no-any-return]

    def _may_have_tangents(self) -> bool:
        """PyTorch has no public way to ask whether forward mode is on."""
        level: int = self._forward_ad._current_level
        return level >= 0 and self.module._C._is_fwd_grad_enabled()

    def current_stream(self, ordinal: int) -> int:
        return self.exchange.current_stream(ordinal)

    def wait(self, ordinal: int) -> None:
        self.module.cuda.synchronize(ordinal)

    @staticmethod
    def _device(ordinal: int) -> int | str:
        return "cpu" if ordinal == HOST else ordinal


class CuPy(Library):
    name = "CuPy"

    def __init__(self) -> None:
        import cupy

        self.module = cupy

    def ordinal(self, array: Array) -> int:
        return int(array.data.device_id)

    def view(self, array: Array, dtype: _core.Dtype) -> _core.Tensor | None:
        # CuPy's DLPack export rounds strides that are not whole elements.
        return _core.view_address(array, dtype, array.data.ptr, array.shape, array.strides)

    def view_pairs(self, array: Array, part: _core.Dtype) -> _core.Tensor | None:
        strides = (*array.strides, array.itemsize // 2)
        return _core.view_address(array, part, array.data.ptr, (*array.shape, 2), strides)

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        with self.module.cuda.Device(ordinal):
            return self.module.empty(shape, numpy_dtype(dtype))

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        with self.module.cuda.Device(ordinal):
            return self.module.asarray(array.astype(numpy_dtype(dtype)))

    def to_host(self, array: Array) -> Array:
        return array.get()

    def copy(self, array: Array, dtype: str) -> Array:
        with array.device:
            return super().copy(array, dtype)

    def current_stream(self, ordinal: int) -> int:
        return int(self.module.cuda.get_current_stream(ordinal).ptr)

    def wait(self, ordinal: int) -> None:
        self.module.cuda.Device(ordinal).synchronize()


class Jax(Library):
    name = "JAX"
    shares_stream = False

    def __init__(self) -> None:
        import jax

        self._jax: Any = jax
        home = jax if hasattr(jax, "enable_x64") else importlib.import_module("jax.experimental")
        self._enable_x64 = home.enable_x64  # moved in JAX 0.8
        self.module = jax.numpy

    def ordinal(self, array: Array) -> int:
        platform = {device.platform for device in array.devices()}
        return HOST if platform == {"cpu"} else int(array.__dlpack_device__()[1])

    def view(self, array: Array, dtype: _core.Dtype) -> _core.Tensor | None:
        return _core.view_capsule(array.block_until_ready().__dlpack__(), dtype)

    def view_pairs(self, array: Array, part: _core.Dtype) -> _core.Tensor | None:
        # JAX's own views are copies, which could not be filled.
        if self.ordinal(array.block_until_ready()) == HOST:
            return NUMPY.view_pairs(np.from_dlpack(array), part)
        memory, shape, size = array.__cuda_array_interface__, array.shape, array.dtype.itemsize
        row_major = [math.prod(shape[axis + 1 :]) * size for axis in range(array.ndim)]
        strides = (*(memory.get("strides") or row_major), size // 2)
        return _core.view_address(array, part, memory["data"][0], (*shape, 2), strides)

    def empty(self, shape: Shape, dtype: str, ordinal: int) -> Array:
        # The copy is a buffer that no constant or other array shares, so it can be filled.
        with self.wide_types():
            return self.module.empty(shape, dtype, device=self._device(ordinal)).copy()

    def from_host(self, array: Array, dtype: str, ordinal: int) -> Array:
        with self.wide_types():
            return self._jax.device_put(array.astype(numpy_dtype(dtype)), self._device(ordinal))

    def copy(self, array: Array, dtype: str) -> Array:
        with self.wide_types():
            return super().copy(array, dtype)

    def begin_write(self, array: Array) -> bool:
        return False

    def wide_types(self) -> contextlib.AbstractContextManager[object]:
        return self._enable_x64(True)  # type: ignore[no-any-return]

    def _device(self, ordinal: int) -> Any:
        if ordinal == HOST:
            return self._jax.local_devices(backend="cpu")[0]
        gpus = self._jax.local_devices(backend="cuda")
        return next(gpu for gpu in gpus if gpu.local_hardware_id == ordinal)


NUMPY = NumPy()

_LIBRARIES: dict[tuple[str, str], type[Library]] = {
    ("torch", "Tensor"): Torch,
    ("cupy", "ndarray"): CuPy,
    ("jaxlib", "ArrayImpl"): Jax,
}


def _find_library(kind: type) -> Library | None:
    """The library whose arrays are of this type, or of a base of it."""
    if issubclass(kind, np.ndarray):
        return NUMPY
    if library := _LIBRARIES.get((kind.__module__.partition(".")[0], kind.__name__)):
        return library()
    return next(filter(None, map(library_of, kind.__bases__)), None)


library_of: Callable[[type], Library | None] = functools.cache(_find_library)


def as_numpy(operand: Array) -> Array:
    """Any array or array-like on the host, without a copy where it is there already."""
    if library := library_of(type(operand)):
        return library.to_host(operand)
    if hasattr(operand, "__dlpack__") and not hasattr(operand, "__array__"):
        return np.from_dlpack(operand)
    return np.asanyarray(operand)


def as_reals(array: Array) -> Array:
    """A view of a NumPy array in which complex numbers' parts make a last axis."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array


def is_masked(operand: object) -> bool:
    """Whether it is or lists a masked array with anything masked, which conversion would unmask."""
    if isinstance(operand, list | tuple | deque):
        may_hide = any(issubclass(kind, _CONTAINERS) for kind in set(map(type, operand)))
        return may_hide and any(map(is_masked, operand))
    is_subclass = isinstance(operand, np.ndarray) and type(operand) is not np.ndarray
    return is_subclass and bool(np.ma.is_masked(operand))


def all_integers(item: object) -> bool:
    if isinstance(item, list | tuple):
        return all(map(all_integers, item))
    return isinstance(item, int | np.integer)


def was_rounded(operand: object, array: Array) -> bool:
    """NumPy makes floats of a list of integers that fit neither int64 nor uint64."""
    return array.dtype.kind == "f" and array.size > 0 and all_integers(operand)
