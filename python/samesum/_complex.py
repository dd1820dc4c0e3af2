"""Complex data, which C sums as pairs of reals.

An operation that is linear in its data takes complex arrays by starting from `linear_call` in place
of `Call`. It goes on seeing the caller's shapes, while C sees each followed by (1, 2). The 2 holds
the parts, and the 1 keeps C from taking them for the heads of (N, 2) weights.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from samesum import _core
from samesum._call import Call, is_literal
from samesum._core import Dtype, Tensor
from samesum._devices import DeviceLike
from samesum._libraries import (
    COMPLEX_PARTS,
    Array,
    DType,
    Library,
    Shape,
    as_numpy,
    dtype_name,
    is_masked,
    library_of,
)

_REAL_OPERANDS = frozenset({"alpha", "count", "h", "index", "rows", "s", "source", "weights"})
"""By the names that a call is given. An operand of any other name is data."""

_MOST_AXES = 14  # of C's 16
_SHAPE_MESSAGE = re.compile(r"(\S+) has shape \(")
_ADDED_AXES = re.compile(r"(?:, |(?<=\())1, 2(?=\))")
_ADDED_TO_INDEX = re.compile(r"(index has shape \([^)]*), 1, 1\)(?=, which does not broadcast)")

# Those that have been met, by which a call on real arrays is told at a glance.
_array_types: set[type] = set()
_real_dtypes: set[DType] = set()


def linear_call(
    name: str,
    device: DeviceLike,
    data: Sequence[Any],
    *others: object,
    dtype: DType | None = None,
) -> Call:
    """``Call(name, device, *data, *others)``, on pairs if `dtype` or any of `data` is complex.

    `data` are the operands that have the result's dtype, `out` among them.
    """
    for operand in data:
        if operand is not None and not (
            type(operand) in _array_types and operand.dtype in _real_dtypes
        ):
            break
    else:
        if dtype is None or dtype in _real_dtypes:
            return Call(name, device, *data, *others)
    return _examined_call(name, device, data, others, dtype)


def _examined_call(
    name: str, device: DeviceLike, data: Sequence[Any], others: Sequence[object], dtype: DType
) -> Call:
    given = [x for x in data if x is not None]
    kinds = [_complex_name(_noted_dtype(x)) for x in given if not is_literal(x)]
    kind = next(filter(None, [*kinds, None if dtype is None else _complex_name(dtype)]), None)
    if kind or any(_complex_name(_noted_dtype(x)) for x in given if is_literal(x)):
        return _ComplexCall(kind, name, device, *data, *others)
    return Call(name, device, *data, *others)


def _noted_dtype(operand: Any) -> DType:
    is_row_sparse = hasattr(type(operand), "_place")
    if is_row_sparse or library_of(type(operand)):
        _array_types.add(type(operand))
        return operand.dtype
    return float if is_masked(operand) else as_numpy(operand).dtype  # a mask is refused later


def _complex_name(dtype: DType) -> str | None:
    if dtype_name(dtype) in COMPLEX_PARTS:
        return dtype_name(dtype)
    _real_dtypes.add(dtype)
    return None


def _is_data(name: str) -> bool:
    return name.rpartition(".")[2] not in _REAL_OPERANDS


class _Pairs:
    """Stands for a `Tensor` in Python: the complex array's shape, and its parts' dtype."""

    __slots__ = ("dtype", "rank", "shape", "view")

    def __init__(self, view: Tensor) -> None:
        self.view, self.dtype = view, view.dtype
        self.shape, self.rank = view.shape[:-2], view.rank - 2


class _ComplexCall(Call):
    __slots__ = ("_kind",)

    def __init__(self, kind: str | None, name: str, device: DeviceLike, *operands: object) -> None:
        """`kind` is the data's dtype, or None if a literal is to decide it."""
        super().__init__(name, device, *operands)
        self._kind = kind

    def dtype(self, name: str, dtype: DType) -> Dtype:
        if not _is_data(name):
            return super().dtype(name, dtype)
        if dtype_name(dtype) != self._kind:
            message = f"{name} is {dtype_name(dtype)}, but the call's data is "
            raise self.error(f"{message}{self._kind or 'complex'}: nothing is promoted", TypeError)
        return COMPLEX_PARTS[self._kind]

    def _from_literal(self, name: str, literal: object, like: Dtype | None) -> Array:
        if not _is_data(name):
            return super()._from_literal(name, literal, like)
        array = np.asarray(literal)
        if array.dtype.kind not in "biufc":
            raise self.error(f"{name} does not hold numbers of up to 64 bits", TypeError)
        is_narrow = like is Dtype.float32 or array.dtype.name in ("complex64", "float32")
        self._kind = self._kind or ("complex64" if is_narrow else "complex128")
        return self.library.from_host(array, self._kind, self.ordinal)

    def _view(self, name: str, library: Library, array: Array, written: bool = False) -> Tensor:
        if not _is_data(name):
            return super()._view(name, library, array, written)
        view = self._pairs(name, library, array)
        if view is None:
            copy = library.copy(array, dtype_name(array.dtype))
            if written:
                self._copied_outputs.append((array, copy))
            return self._view(name, library, copy)
        self._filled.append(view)
        return view

    def _pairs(self, name: str, library: Library, array: Array) -> Tensor | None:
        part = self.dtype(name, array.dtype)
        if array.ndim > _MOST_AXES:
            raise self.error(f"{name} is complex and has rank {array.ndim}, over {_MOST_AXES}")
        view = library.view_pairs(array, part)
        if view is not None:
            view.insert_axis(array.ndim)
        return view

    def _shown(self, name: str, view: Tensor) -> Tensor:
        return cast(Tensor, _Pairs(view)) if _is_data(name) else view

    def input(
        self, name: str, operand: object, like: Dtype | None = None, part: str = ""
    ) -> Tensor:
        name += part
        return self._shown(name, self._view(name, *self.array(name, operand, like)))

    def target(self, name: str, operand: object) -> Tensor:
        return self._shown(name, self._checked_target(name, operand))

    def new(self, shape: Shape, dtype: Dtype) -> tuple[Array, Tensor]:
        """Floats come in pairs. Integers are row ids or counts."""
        if dtype not in COMPLEX_PARTS.values():
            return super().new(shape, dtype)
        assert self._kind is not None
        array = self._empty(shape, self._kind, np.dtype(self._kind).itemsize)
        view = self._pairs("the result", self.library, array)
        assert view is not None
        self._blank.append(view)
        self._outputs.append(view)
        return array, self._shown("out", view)

    def for_c(self, view: Any) -> Any:
        if isinstance(view, list):
            return [self.for_c(each) for each in view]
        return view.view if isinstance(view, _Pairs) else view

    def per_element(self, view: Tensor) -> Tensor:
        view.insert_axis(view.rank)
        view.insert_axis(view.rank)
        return view

    def options(self, data: Tensor | None = None, **keywords: Any) -> _core.Options:
        return super().options(data, **keywords | {"a": self.for_c(keywords.get("a"))})

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return super().run(function, *map(self.for_c, arguments))
        except ValueError as error:
            subject = _SHAPE_MESSAGE.search(str(error))
            message, is_of_index = _ADDED_TO_INDEX.subn(r"\1)", _ADDED_AXES.sub("", str(error)))
            if is_of_index or (subject and _is_data(subject[1])):
                error.args = (message,)
            raise
