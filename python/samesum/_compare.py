"""Comparing two arrays, with the same answer on every device."""

from dataclasses import dataclass
from typing import TypeAlias, overload

import numpy as np

from samesum import _core
from samesum._call import Call, is_literal
from samesum._core import Dtype, Tensor
from samesum._devices import DeviceLike
from samesum._libraries import Array, Shape, all_integers, dtype_name

Position: TypeAlias = tuple[int, ...] | None


@dataclass(frozen=True)
class Report:
    """What `compare` found. A position indexes the broadcast arrays, and is None for none.

    Each position is the first in row-major order. The three maxima are over finite pairs.
    """

    shape: Shape
    elements: int
    mismatches: int
    """Pairs that are not close."""
    first_mismatch: Position
    bit_differences: int
    """Of two dtypes: pairs that differ in value or in a zero's sign."""
    first_bit_difference: Position
    nan_mismatches: int
    """Pairs with exactly one NaN."""
    inf_mismatches: int
    """Unequal pairs with an infinity and no NaN."""
    max_abs: float
    max_abs_at: Position
    max_rel: float
    """The largest ``abs(a - b) / abs(b)``."""
    max_rel_at: Position
    max_ulp: int
    """In steps of the dtype of less precision; for integers, the exact difference."""
    max_ulp_at: Position
    max_rel_is_approximate: bool
    """The device lacks exact division."""

    def __str__(self) -> str:
        about = "about " if self.max_rel_is_approximate else ""
        lines = [
            ("elements", f"{self.elements:,} in shape {self.shape}"),
            ("not close", f"{self.mismatches:,}{_at(self.first_mismatch, ', first')}"),
            ("other bits", f"{self.bit_differences:,}{_at(self.first_bit_difference, ', first')}"),
            ("NaN mismatches", f"{self.nan_mismatches:,}"),
            ("Inf mismatches", f"{self.inf_mismatches:,}"),
            ("max absolute", f"{self.max_abs:.6g}{_at(self.max_abs_at)}"),
            ("max relative", f"{about}{self.max_rel:.6g}{_at(self.max_rel_at)}"),
            ("max ULPs", f"{self.max_ulp:,}{_at(self.max_ulp_at)}"),
        ]
        return "\n".join(f"{label:<15} {text}" for label, text in lines)


def _at(position: Position, prefix: str = "") -> str:
    return "" if position is None else f"{prefix} at {list(position)}"


def _report(found: _core.Report, shape: Shape) -> Report:
    def position(flat: int) -> Position:
        return None if flat < 0 else tuple(int(i) for i in np.unravel_index(flat, shape))

    return Report(
        shape=shape,
        elements=found.elements,
        mismatches=found.mismatches,
        first_mismatch=position(found.first_mismatch),
        bit_differences=found.bit_differences,
        first_bit_difference=position(found.first_bit_difference),
        nan_mismatches=found.nan_mismatches,
        inf_mismatches=found.inf_mismatches,
        max_abs=found.max_abs,
        max_abs_at=position(found.max_abs_at),
        max_rel=found.max_rel,
        max_rel_at=position(found.max_rel_at),
        max_ulp=found.max_ulp,
        max_ulp_at=position(found.max_ulp_at),
        max_rel_is_approximate=bool(found.max_rel_is_approximate),
    )


def _operand(call: Call, name: str, operand: Array, other: Array) -> Tensor:
    """Beside floats, a Python number takes their dtype and a list float64, as in NumPy."""
    like = None
    if is_literal(operand) and not all_integers(other):
        theirs = other.dtype if hasattr(other, "dtype") else np.asarray(other).dtype
        if "float" in dtype_name(theirs):
            weak = type(operand) in (int, float)
            like = call.dtype("the other array", theirs) if weak else Dtype.float64
    return call.input(name, operand, like)


def _operands(call: Call, a: Array, b: Array) -> tuple[Tensor, Tensor]:
    call.drops_gradients = True  # a verdict has no gradient
    return _operand(call, "a", a, b), _operand(call, "b", b, a)


@overload
def allclose(
    a: Array,
    b: Array,
    rtol: float = ...,
    atol: float = ...,
    equal_nan: bool = ...,
    *,
    device: DeviceLike = ...,
) -> bool: ...
@overload
def allclose(
    a: Array,
    b: Array,
    rtol: float = ...,
    atol: float = ...,
    equal_nan: bool = ...,
    *,
    out: Array,
    device: DeviceLike = ...,
) -> Array: ...
def allclose(
    a: Array,
    b: Array,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
) -> bool | Array:
    """Whether each pair is equal, or finite with ``abs(a - b) <= atol + rtol * abs(b)``.

    The arrays broadcast, and are both floats or both integers; integers are compared exactly.
    Given ``out``, one bool or integer element, the verdict goes there and the call does not wait.

    >>> samesum.allclose([1.0, 2.0], [1.0, 2.00001])
    True
    >>> samesum.allclose(2**53, 2**53 + 1, rtol=0, atol=0)
    False
    """
    call = Call("allclose", device, a, b, out)
    left, right = _operands(call, a, b)
    tolerance = _core.tolerance(float(rtol), float(atol), bool(equal_nan))
    if out is None:
        return call.run(_core.allclose, left, right, tolerance)
    library, verdict = call.shared("out", out)
    is_bool = dtype_name(verdict.dtype) == "bool"
    target = call.target("out", verdict.view(library.module.uint8) if is_bool else verdict)
    call.run(_core.allclose_into, target, left, right, tolerance)
    return out


def compare(
    a: Array,
    b: Array,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
    *,
    device: DeviceLike = None,
) -> Report:
    """Reports, in one pass, how and where two arrays differ. Close means as in `allclose`.

    >>> print(samesum.compare([[1.0, 2.0, np.nan]], [[1.0, 2.5, 3.0]]))
    elements        3 in shape (1, 3)
    not close       2, first at [0, 1]
    other bits      2, first at [0, 1]
    NaN mismatches  1
    Inf mismatches  0
    max absolute    0.5 at [0, 1]
    max relative    0.2 at [0, 1]
    max ULPs        1,125,899,906,842,624 at [0, 1]
    """
    call = Call("compare", device, a, b)
    left, right = _operands(call, a, b)
    tolerance = _core.tolerance(float(rtol), float(atol), bool(equal_nan))
    found = call.run(_core.compare, left, right, tolerance)
    return _report(found, np.broadcast_shapes(left.shape, right.shape))


def compare_integers(a: Array, b: Array, atol: float) -> Report:
    """`compare` in Python's integers, for NumPy arrays of one shape that int64 may not hold."""
    unequal = np.flatnonzero(a != b)
    ours, theirs = (x.ravel()[unequal].astype(object) for x in (a, b))
    gaps, sizes = abs(ours - theirs), abs(theirs).astype(float)
    far = unequal[gaps > atol]
    with np.errstate(divide="ignore"):
        ratios = gaps.astype(float) / sizes

    def first(places: Array) -> Position:
        return tuple(map(int, np.unravel_index(places[0], a.shape))) if len(places) else None

    widest, steepest = gaps.max(initial=0), ratios.max(initial=0)
    return Report(
        shape=a.shape,
        elements=a.size,
        mismatches=len(far),
        first_mismatch=first(far),
        bit_differences=len(unequal),
        first_bit_difference=first(unequal),
        nan_mismatches=0,
        inf_mismatches=0,
        max_abs=float(widest),
        max_abs_at=first(unequal[gaps == widest]),
        max_rel=float(steepest),
        max_rel_at=first(unequal[ratios == steepest]),
        max_ulp=int(widest),
        max_ulp_at=first(unequal[gaps == widest]),
        max_rel_is_approximate=False,
    )
