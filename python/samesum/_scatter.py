"""The maximum, minimum and mean of each destination's entries."""

from collections.abc import Callable, Sequence
from typing import Any

from samesum import _core
from samesum._along_axis import broadcast_around
from samesum._call import Bounds, Call
from samesum._complex import linear_call
from samesum._devices import DeviceLike
from samesum._libraries import Array, DType, Shape
from samesum._plan import Axis, Index, first_axis, index_input, with_axes
from samesum._shortcut import shortcut_for


def _destinations(
    call: Call, data: _core.Tensor, index: Index, size: int | Sequence[int], axis: Axis
) -> tuple[_core.Tensor | _core.Plan, int, Shape]:
    """The index as C takes it, the first axis that it addresses, and the result's shape."""
    where, coordinates, _ = index_input(call, "index", index)
    extents = call.shape("size", size)
    if isinstance(where, _core.Tensor) and where.rank == data.rank > 1:
        if hasattr(size, "__index__") and len(extents) == 1 and getattr(size, "ndim", 0) == 0:
            first = first_axis(call, axis, 1, data.rank)
            shape = broadcast_around(call, where.shape, "values", data.shape, first, extents[0])
            return call.per_element(where), first, shape
        if where.rank == 2 and coordinates == 1:  # which C would take for one for each element
            where = call.index("index", call.index_array("index", index)[1][0])
    if len(extents) != coordinates:
        raise call.error(f"size is {size}, but the index addresses {coordinates} axes")
    first = first_axis(call, axis, coordinates, max(data.rank, 1) - 1 + coordinates)
    return where, first, with_axes(data.shape, first, 1, extents)


def _scatter_extreme(
    function: Callable[..., Any],
    values: Array,
    index: Index,
    size: int | Sequence[int],
    axis: Axis,
    source: Array | None,
    bounds: Bounds,
    sorted: bool,
    out: tuple[Array, Array] | None,
    device: DeviceLike,
) -> tuple[Array, Array]:
    is_pair = isinstance(out, tuple | list) and len(out) == 2
    result, position = out if out is not None and is_pair else (None, None)
    call = Call(function.__name__, device, values, result, position, index, source)
    if out is not None and not is_pair:
        raise call.error("out is not a pair of arrays, for the result and the position", TypeError)
    data = call.input("values", values, call.like(values, result))
    where, first, shape = _destinations(call, data, index, size, axis)
    result, target = call.output(result, shape, data.dtype)
    if position is None:
        position, positions = call.new(shape, _core.Dtype.int64)
    else:
        positions = call.target("positions", position)
    options = call.options(axis=first, bounds=bounds, sorted=sorted, source=source)
    call.run(function, target, positions, where, data, options)
    return result, position


def scatter_max(
    values: Array,
    index: Index,
    size: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    out: tuple[Array, Array] | None = None,
    device: DeviceLike = None,
) -> tuple[Array, Array]:
    """The largest of each destination's entries, and the lowest position that holds it.

    A NaN wins, and -0 is below +0. Positions are int64, along ``axis``, and count skipped entries.
    A destination with no entries gives +0 and -1.

    ``index``, ``size`` and ``axis`` are as in `scatter_sum`. But if ``size`` is one integer, an
    ``index`` with the rank of ``values`` is one for each element, as in `add_along_axis`.

    >>> samesum.scatter_max([1.0, 5.0, 4.0, 4.0], [2, 0, 2, 2], 3)
    (array([5., 0., 4.]), array([ 1, -1,  2]))
    """
    if out is None and device is None and (shortcut := shortcut_for(type(values))):
        given = values, index, size, axis, source, bounds, sorted
        if (pair := shortcut.scatter_max(given)) is not None:
            return pair
    function = _core.scatter_max
    return _scatter_extreme(
        function, values, index, size, axis, source, bounds, sorted, out, device
    )


def scatter_min(
    values: Array,
    index: Index,
    size: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    out: tuple[Array, Array] | None = None,
    device: DeviceLike = None,
) -> tuple[Array, Array]:
    """As `scatter_max`, with the smallest. A NaN wins here too.

    >>> samesum.scatter_min([[3, 1], [2, 4]], [[0, 0], [1, 0]], 2, axis=1)[0]
    array([[1, 0],
           [4, 2]])
    """
    if out is None and device is None and (shortcut := shortcut_for(type(values))):
        given = values, index, size, axis, source, bounds, sorted
        if (pair := shortcut.scatter_min(given)) is not None:
            return pair
    function = _core.scatter_min
    return _scatter_extreme(
        function, values, index, size, axis, source, bounds, sorted, out, device
    )


def scatter_mean(
    values: Array,
    index: Index,
    size: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """`scatter_sum` over the number of entries, for any index that `scatter_max` takes.

    Half types are summed and divided in float32, and rounded once. Integers round down. A
    destination with no entries gives +0.

    >>> samesum.scatter_mean([1.0, 2.0, 4.0], [2, 0, 2], 3)
    array([2. , 0. , 2.5])
    """
    if out is dtype is device is None and (shortcut := shortcut_for(type(values))):
        given = values, index, size, axis, source, bounds, sorted, exact
        if (result := shortcut.scatter_mean(given)) is not None:
            return result
    call = linear_call("scatter_mean", device, (values, out), index, source, dtype=dtype)
    data = call.input("values", values, call.like(values, out, dtype=dtype))
    where, first, shape = _destinations(call, data, index, size, axis)
    result, target = call.output(out, shape, data.dtype, dtype)
    options = call.options(axis=first, bounds=bounds, sorted=sorted, exact=exact, source=source)
    call.run(_core.scatter_mean, target, where, data, options)
    return result
