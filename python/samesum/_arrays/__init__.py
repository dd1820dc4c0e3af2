"""The array libraries that samesum serves. None is imported until one of its arrays arrives."""

import functools
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from samesum._arrays.libraries import HOST, NUMPY, Array, CuPy, Jax, Library, Shape, Torch
from samesum._arrays.opencl import PyOpenCl

__all__ = ["HOST", "Array", "Library", "Shape"]

DType: TypeAlias = Any
"""Any of those libraries' dtypes, or a name such as ``"bfloat16"``."""

Bounds: TypeAlias = Literal["error", "skip", "wrap"]

_LIBRARIES = {("torch", "Tensor"): Torch, ("cupy", "ndarray"): CuPy, ("jaxlib", "ArrayImpl"): Jax}
_LIBRARIES["pyopencl", "Array"] = PyOpenCl
_CARRIERS = {1: "uint8", 2: "float16", 4: "int32", 8: "int64"}


def _find_library(kind: type) -> Library | None:
    """The library whose arrays are of this type, or of a base of it."""
    if kind is np.ndarray:
        return NUMPY
    if library := _LIBRARIES.get((kind.__module__.partition(".")[0], kind.__name__)):
        return library(kind)
    return next(filter(None, map(library_of, kind.__bases__)), None)


library_of: Callable[[type], Library | None] = functools.cache(_find_library)


@functools.cache
def dtype_name(dtype: DType) -> str:
    """NumPy's name for any library's dtype."""
    if dtype == "bfloat16" or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return np.dtype(dtype).name


def as_numpy(operand: Array) -> Array:
    """Any array or array-like on the host, without a copy where it is there already."""
    if library := library_of(type(operand)):
        return library.to_host(operand)
    if hasattr(operand, "__dlpack__") and not hasattr(operand, "__array__"):
        return np.from_dlpack(operand)
    return np.asanyarray(operand)


def as_bits(array: Array) -> Array:
    """A view in one of samesum's dtypes, if there is one of the same size."""
    library = library_of(type(array)) or NUMPY
    if not getattr(array.dtype, "isnative", True):
        array = library.copy(array, array.dtype.name)
    carrier = _CARRIERS.get(array.dtype.itemsize)
    with library.on(library.ordinal(array)):
        return array.view(library.dtype(carrier)) if carrier else array


def with_axes(shape: Shape, first: int, count: int, extents: Shape) -> Shape:
    """`shape` with `count` axes from `first` on replaced by `extents`."""
    return (*shape[:first], *extents, *shape[first + count :])
