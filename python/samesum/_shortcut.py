"""The commonest sums with no `Call`, which on small arrays takes as long as the launches."""

from typing import Any

from samesum import _core
from samesum._call import BOUNDS
from samesum._contexts import host_context, thread_context
from samesum._libraries import HOST, Array, dtype_name, library_of
from samesum._plan import Plan

_OPTIONS: dict[tuple[bool, str, bool, bool], _core.Options] = {
    (adds, bounds, ordered, sorted): _core.options(
        0, adds, BOUNDS[bounds], ordered, sorted, 1, None, None, None, None, 0
    )
    for adds in (False, True)
    for bounds in BOUNDS
    for ordered in (False, True)
    for sorted in (False, True)
}


def sum_plainly(
    out: Array | None,
    size: object,
    index: Any,
    values: Array,
    bounds: str,
    ordered: bool,
    sorted: bool,
) -> Array | None:
    """Adds along axis 0 to `out`, or sums into `size` new rows. None if that needs a `Call`."""
    library, adds = library_of(type(values)), out is not None
    options = _OPTIONS.get((adds, bounds, bool(ordered), bool(sorted)))
    if library is None or library.exchange is None or options is None:
        return None
    is_plain = library.is_plain
    if not is_plain(values) or (adds and not is_plain(out)):
        return None
    ordinal = library.ordinal(values)
    if type(index) is Plan and ordinal != HOST and len(index.shape) == 1:
        index = index._handle
    elif not is_plain(index):
        return None
    if not adds:
        shape = values.shape
        if type(size) is not int or not 0 <= size < 2**31 or not shape or not values.nbytes:
            return None
        out = library.empty((size, *shape[1:]), dtype_name(values.dtype), ordinal)
    context = host_context("cpu") if ordinal == HOST else thread_context(library, ordinal)
    if not _core.add_plainly(context, library.exchange, ordinal, out, index, values, options):
        return None
    if adds:
        library.begin_write(out)
    return out
