"""The commonest calls with no `Call`, which on small arrays takes as long as the launches.

Each function here gives up, with nothing done, on what needs a conversion or a refusal.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from samesum import _core
from samesum._call import BOUNDS
from samesum._contexts import host_context, thread_context
from samesum._libraries import HOST, Array, Library, library_of
from samesum._plan import Plan

Plainly: TypeAlias = Callable[..., bool]
"""One of `_core`'s functions that view the arrays themselves."""


@functools.cache
def _options(
    axis: int, adds: bool | None, bounds: str, ordered: bool, sorted: bool
) -> _core.Options:
    return _core.options(axis, adds, BOUNDS[bounds], ordered, sorted, 1, None, None, None, None, 0)


def plain_options(
    axis: object, adds: bool | None, bounds: str, ordered: bool, sorted: bool
) -> _core.Options | None:
    is_usual = type(axis) is int and -16 <= axis < 16 and bounds in BOUNDS
    return _options(axis, adds, bounds, bool(ordered), bool(sorted)) if is_usual else None


def _begin(data: Array, index: Any) -> tuple[Library, int, Any] | None:
    """The library and the place of plain operands, and the index as `_core` takes it."""
    library = library_of(type(data))
    if library is None or not library.is_plain(data):
        return None
    ordinal = library.ordinal(data)
    if type(index) is Plan and ordinal != HOST and len(index.shape) == 1:
        return library, ordinal, index._handle
    return (library, ordinal, index) if library.is_plain(index) else None


def _context(library: Library, ordinal: int) -> _core.Context:
    return host_context("cpu") if ordinal == HOST else thread_context(library, ordinal)


def add_plainly(
    function: Plainly, out: Array, index: Any, values: Array, options: _core.Options | None
) -> bool:
    begun = options and _begin(values, index)
    if not begun or not begun[0].is_plain(out):
        return False
    library, ordinal, where = begun
    context = _context(library, ordinal)
    is_done = function(context, library.exchange, ordinal, options, out, where, values)
    if is_done:
        library.begin_write(out)  # a plain array is writable, so this only tells autograd
    return is_done


def scatter_plainly(
    function: Plainly,
    size: object,
    index: Any,
    values: Array,
    options: _core.Options | None,
    with_positions: bool = False,
) -> list[Array] | None:
    """Into `size` new rows, along axis 0."""
    begun = options and _begin(values, index)
    if not begun or type(size) is not int or not 0 <= size < 2**31:
        return None
    library, ordinal, where = begun
    if not (shape := values.shape) or 0 in shape:
        return None
    shape = (size, *shape[1:])
    outputs = [library.empty_as(values, shape, ordinal)]
    if with_positions:
        outputs.append(library.empty(shape, "int64", ordinal))
    context = _context(library, ordinal)
    is_done = function(context, library.exchange, ordinal, options, *outputs, where, values)
    return outputs if is_done else None


def take_plainly(a: Array, index: Any, axis: int, options: _core.Options | None) -> Array | None:
    """For an index that has the result's shape."""
    begun = options and _begin(a, index)
    if not begun or begun[2] is not index:
        return None
    library, ordinal, _ = begun
    shape, table = index.shape, [*a.shape]
    if len(shape) != len(table) or not -len(shape) <= axis < len(shape):
        return None
    table[axis] = shape[axis]
    if table != [*shape]:
        return None
    out = library.empty_as(a, shape, ordinal)
    context = _context(library, ordinal)
    is_done = _core.take_along_axis_plainly(
        context, library.exchange, ordinal, options, out, index, a
    )
    return out if is_done else None
