"""Assertions whose failures say how and where arrays differ, and a check across devices.

They take arrays of any library on any device, row-sparse arrays, numbers, and tuples, lists and
dicts of those. Arrays that are not on one device are compared on the host.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

import samesum
from samesum import _core
from samesum.testing._differences import (
    Parts,
    copied,
    differences,
    differences_of_parts,
    parts_of,
    tolerance_of,
)

__all__ = ["DeviceComparison", "assert_close", "assert_same_bits", "compare_devices"]


def assert_close(
    actual: Any,
    expected: Any,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    *,
    ulps: int | None = None,
) -> None:
    """Raises AssertionError unless the shapes are equal and `samesum.allclose` holds.

    ``rtol`` and ``atol`` default to 1e-5 and 1e-8. With ``ulps`` they default to 0, and floats that
    are up to so many steps apart are close.

    Integers may be ids or positions, so ``rtol`` never applies to them, and ``atol`` only if they
    are all that is compared: one array against another.

    >>> samesum.testing.assert_close(np.float32([0.1, 0.2]), [0.1, 0.2])
    """
    __tracebackhide__ = True
    if ulps is None:
        rtol, atol = 1e-5 if rtol is None else rtol, 1e-8 if atol is None else atol
    if found := differences(actual, expected, tolerance_of(rtol, atol, ulps, equal_nan)):
        raise AssertionError(found)


def assert_same_bits(actual: Any, expected: Any) -> None:
    """Raises AssertionError unless the shapes, dtypes and bits are equal. So -0 is not +0.

    >>> samesum.testing.assert_same_bits(np.array([1.0, 0.0]), np.array([1.0, -0.0]))
    Traceback (most recent call last):
    AssertionError: the arrays differ in bits
    first at [1]: 0.0 against -0.0
    elements        2 in shape (2,)
    ...
    """
    __tracebackhide__ = True
    if found := differences(actual, expected, None):
        raise AssertionError(found)


@dataclass(frozen=True)
class DeviceComparison:
    """What `compare_devices` found, by device name.

    It is true if two or more devices ran, their results hold something, and nothing differs.
    """

    results: dict[str, Any]
    """What the function returned. The first is the reference."""
    differences: dict[str, str]
    """The comparison report of each device that differs from the reference."""
    unsupported: dict[str, str]
    """Why a device refused."""
    has_tolerance: bool = False

    def __bool__(self) -> bool:
        return not self.differences and not self._why_nothing_was_compared()

    def _why_nothing_was_compared(self) -> str:
        count = len({_core.full_device_name(name) for name in self.results})
        if count < 2:
            return f"it takes two devices, and {count} ran"
        parts = [x for result in self.results.values() for x in parts_of(result).values()]
        if all(x is None or 0 in np.shape(x) for x in parts):
            return f"the function returned {next(iter(self.results.values()))!r}"
        return ""

    def __str__(self) -> str:
        reference, *_ = *self.results, None
        agrees = "close" if self.has_tolerance else "identical"
        verdicts = dict.fromkeys(self.results, f"{agrees} to {reference}")
        verdicts |= {name: "the reference" for name in verdicts if name == reference}
        verdicts |= {name: f"differs: {text}" for name, text in self.differences.items()}
        verdicts |= {name: f"unsupported: {text}" for name, text in self.unsupported.items()}
        lines = [f"{name:<9} {x}".replace("\n", "\n" + " " * 10) for name, x in verdicts.items()]
        if not self.differences and (reason := self._why_nothing_was_compared()):
            lines.insert(0, f"nothing was compared: {reason}")
        return "\n".join(lines)

    __repr__ = __str__  # so that `assert compare_devices(...)` shows the report


def compare_devices(
    function: Callable[[str], Any],
    devices: Iterable[samesum.Device | str] | None = None,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulps: int | None = None,
) -> DeviceComparison:
    """Calls ``function(name)`` for each device, all by default, and compares the results' bits.

    Given any of ``rtol``, ``atol`` and ``ulps``, the others are 0, and the results need only be
    close as in `assert_close`. Two NaNs then agree.

    A device on which it raises NotImplementedError is reported as unsupported. The result is
    false unless two devices ran and gave something to compare.

    >>> def histogram(device):
    ...     return samesum.scatter_sum(np.float32([0.1, 0.2, 0.3]), [1, 1, 1], 2, device=device)
    >>> samesum.testing.compare_devices(histogram).differences
    {}
    >>> samesum.testing.compare_devices(histogram, ["cpu"])
    nothing was compared: it takes two devices, and 1 ran
    cpu       the reference
    """
    results, found, unsupported = {}, {}, {}
    reference: Parts | None = None
    tolerance = tolerance_of(rtol, atol, ulps, True)
    for name in dict.fromkeys(map(str, samesum.devices() if devices is None else devices)):
        try:
            results[name] = function(name)
        except NotImplementedError as refusal:
            unsupported[name] = str(refusal)
            continue
        parts = parts_of(results[name])
        if reference is None:
            reference = copied(parts)  # the next device may write into the same array
        elif text := differences_of_parts(parts, reference, tolerance):
            found[name] = text
    return DeviceComparison(results, found, unsupported, bool(tolerance))
