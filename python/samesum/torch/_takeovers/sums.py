"""samesum's sums, by the rule that the innermost switch asks for as they run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import samesum
from samesum.torch._coverage import is_exact


class Sums(NamedTuple):
    index_add: Callable[..., Any] = samesum.index_add
    scatter_sum: Callable[..., Any] = samesum.scatter_sum
    add_along_axis: Callable[..., Any] = samesum.add_along_axis
    scatter_mean: Callable[..., Any] = samesum.scatter_mean
    coalesce: Callable[..., Any] = samesum.coalesce


_ORDERED = Sums()
_EXACT = Sums(*(functools.partial(function, exact=True) for function in _ORDERED))


def current_sums() -> Sums:
    return _EXACT if is_exact() else _ORDERED
