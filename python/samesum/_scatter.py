"""The maximum, minimum and mean of each destination's entries."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from samesum import _core
from samesum._along_axis import broadcast_around
from samesum._call import Bounds, Call
from samesum._complex import linear_call
from samesum._devices import DeviceLike
from samesum._libraries import Array, DType, Shape
from samesum._plan import Axis, Index, first_axis, index_input, with_axes
from samesum._shortcut import shortcut_for

Role: TypeAlias = Literal["entry", "addend", "fill"]
Reduction: TypeAlias = Literal["scatter_max", "scatter_min", "scatter_mean"]

_ROLES = {"entry": 0, "addend": 1, "fill": 2}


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


def reduce(
    name: Reduction,
    values: Array | None,
    index: Index,
    size: int | Sequence[int],
    axis: Axis = 0,
    *,
    source: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
    a: Array | None = None,
    a_is: Role = "entry",
    dtype: DType | None = None,
    out: Array | None = None,
    positions: Array | bool = False,
    device: DeviceLike = None,
) -> Any:
    """The result; with `positions`, which is an array or True for a new one, a pair.

    A mean's `values` may be None beside `a`. Its entries are then counted, and add nothing.
    """
    if a_is not in _ROLES:
        raise ValueError(f"{name}: a_is is {a_is!r}, not 'entry', 'addend' or 'fill'")
    like, role = a if values is None else values, _ROLES[a_is]
    is_plain = dtype is device is None and (
        positions is False or (positions is True and out is None)
    )
    if is_plain and (shortcut := shortcut_for(type(like))):
        given = values, index, size, axis, source, bounds, sorted, exact, a, role, out, positions
        if (result := getattr(shortcut, name)(given)) is not None:
            return result
    if name == "scatter_mean":
        call = linear_call(name, device, (values, a, out), index, source, dtype=dtype)
    else:
        call = Call(name, device, values, a, out, positions, index, source)
    start = None if a is None else call.input("a", a, call.like(a, out, values, dtype=dtype))
    kind = start.dtype if start else call.like(values, out, dtype=dtype)
    data = start if start and values is None else call.input("values", values, kind)
    where, first, shape = _destinations(call, data, index, size, axis)
    result, target = call.output(out, shape, (start or data).dtype, dtype)
    outputs: list[_core.Tensor | None] = [target]
    if positions is True:
        positions, view = call.new(shape, _core.Dtype.int64)
        outputs.append(view)
    elif name != "scatter_mean":
        outputs.append(None if positions is False else call.target("positions", positions))
    start = target if start and out is a else start
    options = call.options(
        axis=first, bounds=bounds, sorted=sorted, exact=exact, source=source, a=start, a_is=role
    )
    call.run(getattr(_core, name), *outputs, where, None if values is None else data, options)
    return result if positions is False else (result, positions)


def _extremes(
    name: Reduction, out: tuple[Array, Array] | None, *args: Any, **options: Any
) -> tuple[Array, Array]:
    if out is not None and not (isinstance(out, tuple | list) and len(out) == 2):
        raise TypeError(f"{name}: out is not a pair of arrays, for the result and the position")
    result, positions = out or (None, None)
    pair: tuple[Array, Array] = reduce(
        name, *args, out=result, positions=True if positions is None else positions, **options
    )
    return pair


def scatter_max(
    values: Array,
    index: Index,
    size: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    a: Array | None = None,
    a_is: Role = "entry",
    out: tuple[Array, Array] | None = None,
    device: DeviceLike = None,
) -> tuple[Array, Array]:
    """The largest of each destination's entries, and the lowest position that holds it.

    A NaN wins, and -0 is below +0. Positions are int64, along ``axis``, and count skipped entries.
    A destination with no entries gives +0 and -1.

    ``index``, ``size`` and ``axis`` are as in `scatter_sum`. But if ``size`` is one integer, an
    ``index`` with the rank of ``values`` is one for each element, as in `add_along_axis`.

    ``a`` is a table to start from. Its elements come before the entries, at the position -1; with
    ``a_is="fill"`` they stay only where there are no entries.

    >>> samesum.scatter_max([1.0, 5.0, 4.0, 4.0], [2, 0, 2, 2], 3)
    (array([5., 0., 4.]), array([ 1, -1,  2]))
    >>> samesum.scatter_max([1.0, 5.0], [2, 0], 3, a=[3.0, 3.0, 3.0])
    (array([5., 3., 3.]), array([ 1, -1, -1]))
    """
    how: Any = {"source": source, "bounds": bounds, "sorted": sorted, "device": device}
    return _extremes("scatter_max", out, values, index, size, axis, a=a, a_is=a_is, **how)


def scatter_min(
    values: Array,
    index: Index,
    size: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    a: Array | None = None,
    a_is: Role = "entry",
    out: tuple[Array, Array] | None = None,
    device: DeviceLike = None,
) -> tuple[Array, Array]:
    """As `scatter_max`, with the smallest. A NaN wins here too.

    >>> samesum.scatter_min([[3, 1], [2, 4]], [[0, 0], [1, 0]], 2, axis=1)[0]
    array([[1, 0],
           [4, 2]])
    """
    how: Any = {"source": source, "bounds": bounds, "sorted": sorted, "device": device}
    return _extremes("scatter_min", out, values, index, size, axis, a=a, a_is=a_is, **how)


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
    a: Array | None = None,
    a_is: Role = "entry",
    dtype: DType | None = None,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """`scatter_sum` over the number of entries, for any index that `scatter_max` takes.

    Half types are summed and divided in float32, and rounded once. Integers are summed without
    overflow and round down; a float ``dtype`` gives their true mean. A destination with no entries
    gives +0.

    ``a`` is a table to start from, and stays where there are no entries. Elsewhere it is one more
    ``"entry"``, an ``"addend"`` that is not counted, or a ``"fill"`` that is ignored.

    >>> samesum.scatter_mean([1.0, 2.0, 4.0], [2, 0, 2], 3)
    array([2. , 0. , 2.5])
    >>> samesum.scatter_mean(np.uint8([200, 255]), [0, 0], 1, dtype="float32")
    array([227.5], dtype=float32)
    """
    how: Any = {"source": source, "bounds": bounds, "sorted": sorted, "device": device}
    how |= {"exact": exact, "a": a, "a_is": a_is, "dtype": dtype, "out": out}
    return reduce("scatter_mean", values, index, size, axis, **how)
