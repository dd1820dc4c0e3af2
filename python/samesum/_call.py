"""One call of the C library: where it runs, and its operands as views."""

import functools
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from samesum import _core
from samesum._contexts import cuda_context, host_context
from samesum._core import Dtype, Tensor
from samesum._devices import DeviceLike
from samesum._float_mode import default_float_mode
from samesum._libraries import (
    COMPLEX_PARTS,
    HOST,
    NUMPY,
    Array,
    DType,
    Library,
    Shape,
    as_numpy,
    dtype_name,
    is_masked,
    library_of,
    was_rounded,
)

Bounds: TypeAlias = Literal["error", "skip", "wrap"]
Place: TypeAlias = tuple[Library, int]

BOUNDS = {"error": 0, "skip": 1, "wrap": 2}
_DTYPES = dict(Dtype.__members__)
_NAMES_AND_SIZES = {
    dtype: (name, 2 if name == "bfloat16" else np.dtype(name).itemsize)
    for name, dtype in _DTYPES.items()
}
_INDEX_DTYPES = (Dtype.int64, Dtype.int32)
_LITERALS = (list, tuple, range, int, float, complex, np.generic)
_INTEGERS = (int, np.integer)
_REALS = (float, numbers.Real)  # the abstract class is slow to ask
_OTHER_INTEGERS = frozenset({"int8", "int16", "uint8", "uint16", "uint32", "uint64"})
_PYTHONS_DTYPES = ("bool", "int64", "float64", "complex128")
_INT64_MAX = 2**63 - 1
_MOST_ENTRIES = 2**31 - 1
_MOST_AXES = 16


def accumulator(dtype: Dtype) -> Dtype:
    return Dtype.float32 if dtype in (Dtype.float16, Dtype.bfloat16) else dtype


def is_literal(operand: object) -> bool:
    """Whether it is a list or a scalar, whose dtype and device follow the other operands'."""
    return isinstance(operand, _LITERALS)


def _dtype_of(array: Array) -> DType:
    is_known = library_of(type(array)) or hasattr(array, "_place")
    return (array if is_known else as_numpy(array)).dtype


def _holds_floats(literal: object) -> bool:
    array = np.asarray(literal)
    return array.size > 0 and array.dtype.kind == "f"


def place_of(operands: Iterable[object]) -> Place:
    """That of the first array, row-sparse array or plan; NumPy's if there is none."""
    for operand in operands:
        if library := library_of(type(operand)):
            return library, library.ordinal(operand)
        if place := getattr(operand, "_place", None):
            return place  # type: ignore[no-any-return]
    return NUMPY, HOST


def _describe(library: Library, ordinal: int) -> str:
    return f"{library.name} on " + ("the host" if ordinal == HOST else f"cuda:{ordinal}")


class Call:
    """Gathers the operands of an operation, then runs it once.

    The first of `operands` that is an array decides the results' library and device.
    """

    __slots__ = (
        "_blank",
        "_copied_outputs",
        "_filled",
        "_outputs",
        "device",
        "drops_gradients",
        "library",
        "name",
        "ordinal",
    )

    def __init__(self, name: str, device: DeviceLike, *operands: object) -> None:
        self.name = name
        self.library, self.ordinal = place_of(operands)
        self.device = None if device is None else self._device_name(device)
        self.drops_gradients = False
        # C holds pointers to these views, so the lists also keep them alive.
        self._filled: list[Tensor] = []
        self._blank: list[Tensor] = []
        self._outputs: list[Tensor] = []
        self._copied_outputs: list[tuple[Array, Array]] = []

    def _device_name(self, device: DeviceLike) -> str:
        name = str(device)
        if name in ("cuda", "opencl"):
            name += ":0"
        if self.ordinal != HOST and name != f"cuda:{self.ordinal}":
            raise self.error(f"device is {name!r}, but the arrays are on cuda:{self.ordinal}")
        return name

    def error(self, message: str, kind: type[Exception] = ValueError) -> Exception:
        return kind(f"{self.name}: {message}")

    def dtype(self, name: str, dtype: DType) -> Dtype:
        try:
            return _DTYPES[dtype_name(dtype)]
        except KeyError:
            if dtype_name(dtype) in COMPLEX_PARTS:
                message = f"{name} is {dtype_name(dtype)}, but must be real"
                raise self.error(message, TypeError) from None
            message = f"{name} is {dtype_name(dtype)}, not one of {', '.join(_DTYPES)}"
            raise self.error(message, TypeError) from None

    def integer(self, name: str, value: int, lowest: int = 0, highest: int = _INT64_MAX) -> int:
        if not hasattr(value, "__index__"):
            raise self.error(f"{name} is {value!r}, not an integer", TypeError)
        if not lowest <= operator.index(value) <= highest:
            raise self.error(f"{name} is {value}, outside {lowest}..{highest}")
        return operator.index(value)

    def shape(self, name: str, shape: int | Iterable[int]) -> Shape:
        """From an extent, or a sequence of them."""
        extents: Any = (shape,) if np.ndim(shape) == 0 else shape  # type: ignore[arg-type]
        return tuple(self.integer(name, extent) for extent in extents)

    def axis(self, axis: int, rank: int) -> int:
        """Counted from the first."""
        if type(axis) is int and 0 <= axis < rank:
            return axis
        if rank == 0:
            raise self.error(f"axis is {axis}, but the array has no axes")
        return self.integer("axis", axis, -rank, rank - 1) % rank

    def axes(self, axis: int | Sequence[int] | None, rank: int) -> list[int]:
        """Ascending. None is all of them."""
        if axis is None:
            return list(range(rank))
        if type(axis) is int:
            return [self.axis(axis, rank)]
        axes = [self.axis(each, rank) for each in (axis if isinstance(axis, Sequence) else [axis])]
        if len(set(axes)) < len(axes):
            raise self.error(f"axis is {axis}, which names an axis twice")
        return sorted(axes)

    def bounds(self, bounds: Bounds) -> int:
        if bounds not in BOUNDS:
            raise self.error(f"bounds is {bounds!r}, not 'error', 'skip' or 'wrap'")
        return BOUNDS[bounds]

    def array(self, name: str, operand: object, like: Dtype | None = None) -> tuple[Library, Array]:
        """The operand as an array where the call's are. A literal becomes `like` if it can."""
        library = library_of(type(operand))
        if library is None:
            self._refuse_masks(name, operand)
            if is_literal(operand):
                with default_float_mode():
                    return self.library, self._from_literal(name, operand, like)
            library, operand = NUMPY, as_numpy(operand)
        if library is NUMPY and type(operand) is not np.ndarray:
            self._refuse_masks(name, operand)
        if not library.has_memory(operand):
            remedy = "pass the plain tensor that holds its data, such as a DTensor's to_local()"
            raise self.error(f"{name} is not dense, or has no memory: {remedy}", TypeError)
        ordinal = library.ordinal(operand)
        if ordinal != self.ordinal or (ordinal != HOST and library.name != self.library.name):
            others = _describe(self.library, self.ordinal)
            raise self.error(f"{name} is {_describe(library, ordinal)}, the others {others}")
        if library.needs_gradient(operand) and not self.drops_gradients:
            raise self.error(
                f"{name} requires grad or has a tangent: use samesum.torch, or detach it", TypeError
            )
        return library, operand

    def _refuse_masks(self, name: str, operand: object) -> None:
        if is_masked(operand):
            raise self.error(f"{name} has masked elements: fill them, or drop them", TypeError)

    def like(self, operand: object, *beside: object, dtype: DType | None = None) -> Dtype | None:
        """What data of plain Python numbers becomes: `dtype`, or else that of an array `beside`."""
        if not is_literal(operand):
            return None
        dtypes = [] if dtype is None else [dtype]
        dtypes += [_dtype_of(x) for x in beside if x is not None and not is_literal(x)]
        if not dtypes and any(is_literal(x) and _holds_floats(x) for x in beside):
            dtypes = ["float64"]
        if not dtypes or np.asarray(operand).dtype.name not in _PYTHONS_DTYPES:
            return None
        return _DTYPES.get(dtype_name(dtypes[0]))

    def _from_literal(self, name: str, literal: object, like: Dtype | None) -> Array:
        array = np.asarray(literal)
        wants_floats = like is not None and "float" in like.name
        is_real = array.dtype.kind in "biuf" or array.dtype.name == "bfloat16"
        if not is_real or (not wants_floats and was_rounded(literal, array)):
            raise self.error(f"{name} does not hold real numbers of up to 64 bits", TypeError)
        dtype = array.dtype.name
        if like is not None and "float" in like.name:
            dtype = like.name
        elif like is not None and (array.dtype.kind in "iu" or array.size == 0):
            dtype = like.name
            if np.any(array.astype(dtype) != array):
                raise self.error(f"{name} holds a number that does not fit {dtype}")
        return self.library.from_host(array, dtype, self.ordinal)

    def index_array(self, name: str, operand: object) -> tuple[Library, Array]:
        """As `array`, with the integer types that C does not take widened to int64."""
        if isinstance(operand, range):
            self.check_entries(name, (len(operand),))
        library, array = self.array(name, operand, Dtype.int64)
        dtype, shape = dtype_name(array.dtype), tuple(array.shape)
        if dtype not in _OTHER_INTEGERS:
            return library, array
        array = library.unbroadcast(array)
        # An index of (K, N) holds K numbers for each entry.
        lines = array.shape[1:] if len(shape) == 2 and shape[0] <= _MOST_AXES else array.shape
        self.check_entries(name, lines)
        array = library.copy(array, "int64")
        with library.wide_types():
            if dtype == "uint64":  # 2**64 - 1 must stay out of range, and not wrap as -1 would
                array = library.module.where(array < 0, _INT64_MAX, array)
            return library, library.module.broadcast_to(array, shape)

    def check_entries(self, name: str, shape: Shape) -> None:
        """C refuses them too, but only once the conversions and the result have their memory."""
        if (entries := math.prod(shape)) > _MOST_ENTRIES:
            raise self.error(f"{name} has {entries} entries, over 2^31-1")

    def _view(self, name: str, library: Library, array: Array, written: bool = False) -> Tensor:
        dtype = self.dtype(name, array.dtype)
        view = library.view(array, dtype)
        if view is None:
            copy = library.copy(array, dtype.name)
            if written:
                self._copied_outputs.append((array, copy))
            return self._view(name, library, copy)
        self._filled.append(view)
        return view

    def input(
        self, name: str, operand: object, like: Dtype | None = None, part: str = ""
    ) -> Tensor:
        if view := self.library.plain_view(operand, self.ordinal):
            self._filled.append(view)
            return view
        library, array = self.array(name + part, operand, like)
        return self._view(name + part, library, array)

    def index(self, name: str, operand: object) -> Tensor:
        view = self.library.plain_view(operand, self.ordinal)
        if view and view.dtype in _INDEX_DTYPES:
            self._filled.append(view)
            return view
        library, array = self.index_array(name, operand)
        return self._view(name, library, array)

    def shared(self, name: str, operand: object) -> tuple[Library, Array]:
        """As `array`, if a write to the result reaches the operand."""
        kind = type(operand).__name__
        if is_literal(operand):
            raise self.error(f"{name} is a {kind}, not an array", TypeError)
        library, array = self.array(name, operand)
        # Two conversions that are alive at once lie in one place only if neither is a copy.
        if (
            array is not operand
            and array.size
            and as_numpy(operand).ctypes.data != array.ctypes.data
        ):
            raise self.error(f"{name} is a {kind} that NumPy can only copy, not write", TypeError)
        return library, array

    def target(self, name: str, operand: object) -> Tensor:
        """The caller's array, to be written."""
        if view := self.library.plain_view(operand, self.ordinal):
            self.library.begin_write(operand)
            self._filled.append(view)
            self._outputs.append(view)
            return view
        return self._checked_target(name, operand)

    def _checked_target(self, name: str, operand: object) -> Tensor:
        library, array = self.shared(name, operand)
        if not library.begin_write(array):
            raise self.error(f"{name} is read-only")
        view = self._view(name, library, array, written=True)
        self._outputs.append(view)
        return view

    def new(self, shape: Shape, dtype: Dtype) -> tuple[Array, Tensor]:
        """A new array, to be written."""
        array = self._empty(shape, *_NAMES_AND_SIZES[dtype])
        view = self.library.view(array, dtype)
        assert view is not None
        self._blank.append(view)
        self._outputs.append(view)
        return array, view

    def _empty(self, shape: Shape, dtype: str, size: int) -> Array:
        if math.prod(filter(None, shape)) * size > _INT64_MAX:
            raise self.error(f"a result of shape {shape} would take over 2^63-1 bytes")
        return self.library.empty(shape, dtype, self.ordinal)

    def for_c(self, view: Tensor) -> Tensor:
        """A view of data as `_core` takes it. `options` and `run` do this themselves."""
        return view

    def per_element(self, view: Tensor) -> Tensor:
        """A view that broadcasts against the data, such as an index, as C is to see it."""
        return view

    def output(
        self, out: Array | None, shape: Shape, default: Dtype, dtype: DType | None = None
    ) -> tuple[Array, Tensor]:
        """The result and its view: `out`, or a new array of `dtype`, or else of `default`."""
        if out is None:
            return self.new(shape, default if dtype is None else self.dtype("dtype", dtype))
        view = self.target("out", out)
        self.check_output(view.shape, view.dtype, shape, dtype)
        return out, view

    def start_and_output(
        self, a: Array, out: Array | None, *beside: object
    ) -> tuple[Tensor | None, Array, Tensor]:
        """The view of `a`, or None for a call in place, and then what `output` gives."""
        if out is a:
            return None, a, self.target("out", a)
        start = self.input("a", a, self.like(a, out, *beside))
        return start, *self.output(out, start.shape, start.dtype)

    def check_output(self, has: Shape, holds: Dtype, shape: Shape, dtype: DType | None) -> None:
        if has != shape:
            raise self.error(f"out has shape {has}, but the result has {shape}")
        if dtype is not None and self.dtype("dtype", dtype) is not holds:
            raise self.error(f"out is {holds.name}, but dtype is {dtype_name(dtype)}", TypeError)

    def options(
        self,
        data: Tensor | None = None,
        *,
        axis: int | None = None,
        accumulate: bool | None = None,
        bounds: Bounds = "error",
        ordered: bool = True,
        sorted: bool = False,
        exact: bool = False,
        alpha: float | Array = 1,
        source: Array | None = None,
        weights: Array | None = None,
        a: Tensor | None = None,
        a_is: int = 0,
        offset: int = 0,
    ) -> _core.Options:
        """Comes after the outputs. Literal weights take the accumulator type of `data`."""
        if accumulate and self._blank:
            raise self.error("accumulate needs out")
        on_host = _is_double(alpha)
        like = accumulator(data.dtype) if data and (weights is not None or not on_host) else None
        return _core.options(
            axis,
            None if accumulate is None else bool(accumulate),
            self.bounds(bounds),
            bool(ordered),
            bool(sorted),
            bool(exact),
            float(alpha) if on_host else 1.0,
            None if on_host else self.input("alpha", alpha, like),
            None if source is None else self.index("source", source),
            None if weights is None else self.input("weights", weights, like),
            a,
            a_is,
            offset,
        )

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Calls a function of `_core` with the right context and `arguments`."""
        if self.ordinal != HOST:
            is_new = len(self._blank) == len(self._outputs)
            context = cuda_context(self.library, self.ordinal, is_new)
            result = function(context, *arguments)
            if not self.library.shares_stream:
                _core.sync(context)
        elif self.device is None or self.device == "cpu":
            result = function(host_context("cpu"), *arguments)
        else:
            context = host_context(self.device)
            operation = functools.partial(function, context, *arguments)
            result = _core.run_staged(
                context, host_context("cpu"), self._filled, self._blank, self._outputs, operation
            )
        for array, copy in self._copied_outputs:
            array[...] = copy
        return result


def _is_double(alpha: Any) -> bool:
    """Whether C's `double alpha` can carry it. Arrays and wider integers go as tensors."""
    if isinstance(alpha, _INTEGERS):
        return abs(int(alpha)) <= 2**53
    return isinstance(alpha, _REALS)
