"""Comparisons and digests, with the same answer on every device."""

from dataclasses import dataclass
from typing import Any, TypeAlias

from samesum._arrays import Array, Shape
from samesum._core import operation
from samesum._devices import DeviceLike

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


@operation
def allclose(
    a: Array,
    b: Array,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
    *,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """Whether each pair is equal, or finite with ``abs(a - b) <= atol + rtol * abs(b)``.

    The arrays broadcast, and are both floats or both integers; integers are compared exactly.
    Given ``out``, one bool or integer element, the verdict goes there and the call does not wait.

    >>> samesum.allclose([1.0, 2.0], [1.0, 2.00001])
    True
    >>> samesum.allclose(2**53, 2**53 + 1, rtol=0, atol=0)
    False
    """


@operation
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


@operation
def digest(x: Any, *, out: Array | None = None, device: DeviceLike = None) -> Any:
    """32 hex digits that stand for the dtype, the shape, and each element's bits and position.

    They are computed where the array lives, and are the same for any device, library and strides.
    ``x`` may also be row-sparse, or a list or a dict of arrays and scalars. Given ``out``, two
    int64, the digest goes there and the call does not wait. It is not cryptographic.

    >>> samesum.digest(np.float32([1, 2, 3]))
    '7ac7bf3d61e1277b1303f891e97c8eee'
    """
