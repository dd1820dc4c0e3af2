"""samesum's sums, by the rule that the switch asks for as they run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

import samesum
from samesum import _scatter
from samesum.torch._coverage import switches


class Sums(NamedTuple):
    index_add: Callable[..., Any] = samesum.index_add
    scatter_sum: Callable[..., Any] = samesum.scatter_sum
    add_along_axis: Callable[..., Any] = samesum.add_along_axis
    scatter_mean: Callable[..., Any] = functools.partial(_scatter.reduce, "scatter_mean")
    coalesce: Callable[..., Any] = samesum.coalesce


_ORDERED = Sums()
_EXACT = Sums(*(functools.partial(function, exact=True) for function in _ORDERED))


def current_sums() -> Sums:
    return _EXACT if switches.is_exact else _ORDERED


def over_counts(table: Tensor, index: Any, out: Tensor | None = None, **how: Any) -> Tensor:
    """Each row over the number of entries that go to it. One with none stays as it is."""
    how |= {"a": table, "a_is": "addend", "out": out}
    divided: Tensor = _ORDERED.scatter_mean(None, index, len(table), **how)
    return divided
