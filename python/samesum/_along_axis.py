"""Operations with an index for each element."""

import numpy as np

from samesum import _core
from samesum._call import Bounds, Call
from samesum._complex import linear_call
from samesum._devices import DeviceLike
from samesum._libraries import Array, Shape
from samesum._plan import Plan, with_axes
from samesum._shortcut import shortcut_for


def element_index(call: Call, index: Array, name: str, shape: Shape) -> tuple[_core.Tensor, Shape]:
    """An index with the rank of the operand `name`, and its shape."""
    if isinstance(index, Plan):
        raise call.error("index is a plan, but must have an element for each entry", TypeError)
    view = call.index("index", index)
    own = view.shape
    if len(own) != len(shape):
        raise call.error(f"index has shape {own}, but must have the rank of {name}'s {shape}")
    return call.per_element(view), own


def broadcast_around(
    call: Call, index: Shape, name: str, shape: Shape, axis: int, extent: int
) -> Shape:
    """The shape that the two broadcast to, with `extent` along `axis`."""
    try:
        return np.broadcast_shapes(*(with_axes(x, axis, 1, (extent,)) for x in (index, shape)))
    except ValueError:
        message = f"index has shape {index} and {name} {shape}, which do not broadcast"
        raise call.error(f"{message} apart from axis {axis}") from None


def add_along_axis(
    a: Array,
    index: Array,
    values: Array,
    axis: int,
    *,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    sorted: bool = False,
    exact: bool = False,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """``a`` with each element of ``alpha * values`` added where its own index says along ``axis``.

    ``index`` has the rank of ``a``. It and ``values`` broadcast against each other, and to the
    other axes of ``a``. An element's addends go in order along ``axis``. ``out=a`` works in place.

    >>> samesum.add_along_axis(np.zeros((2, 3)), [[2, 0], [1, 1]], [[1, 2], [3, 4]], axis=1)
    array([[2., 0., 1.],
           [0., 7., 0.]])
    >>> samesum.add_along_axis(np.zeros((2, 3), int), [[2, 0, 2], [1, 1, 1]], 1, axis=1)
    array([[1, 0, 2],
           [0, 3, 0]])
    """
    if device is None and (shortcut := shortcut_for(type(a))):
        given = a, index, values, axis, alpha, bounds, ordered, sorted, exact, out, True
        if (result := shortcut.add_along_axis(given)) is not None:
            return result
    call = linear_call("add_along_axis", device, (a, out, values), index)
    start, result, target = call.start_and_output(a, out, values)
    where, _ = element_index(call, index, "a", target.shape)
    data = call.input("values", values, target.dtype)
    options = call.options(
        data,
        axis=call.axis(axis, target.rank),
        bounds=bounds,
        ordered=ordered,
        sorted=sorted,
        exact=exact,
        alpha=alpha,
        a=start,
    )
    call.run(_core.add_along_axis, target, where, data, options)
    return result


def sum_along_axis(
    out: Array,
    index: Array,
    values: Array,
    axis: int,
    bounds: Bounds,
    sorted: bool = False,
    exact: bool = False,
) -> None:
    """The written form of `add_along_axis`, and the backward of `take_along_axis`."""
    given = out, index, values, axis, 1, bounds, True, sorted, exact, out, False
    if (shortcut := shortcut_for(type(out))) and shortcut.add_along_axis(given) is not None:
        return
    call = linear_call("add_along_axis", None, (out, values), index)
    target = call.target("out", out)
    where, _ = element_index(call, index, "out", target.shape)
    data = call.input("values", values)
    options = call.options(
        data, axis=axis, accumulate=False, bounds=bounds, sorted=sorted, exact=exact
    )
    call.run(_core.add_along_axis, target, where, data, options)


def take_along_axis(
    a: Array,
    index: Array,
    axis: int,
    *,
    bounds: Bounds = "error",
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """For each element of ``index``, the element of ``a`` that it names along ``axis``.

    ``index`` has the rank of ``a``, and the two broadcast along the other axes. A skipped element
    gives +0.

    >>> samesum.take_along_axis([[1.0, 2.0], [3.0, 4.0]], [[1], [-1]], axis=1, bounds="skip")
    array([[2.],
           [0.]])
    """
    if device is None and (shortcut := shortcut_for(type(a))):
        given = a, index, axis, bounds, out
        if (result := shortcut.take_along_axis(given)) is not None:
            return result
    call = linear_call("take_along_axis", device, (a, out), index)
    table = call.input("a", a, call.like(a, out))
    where, shape = element_index(call, index, "a", table.shape)
    axis = call.axis(axis, table.rank)
    shape = broadcast_around(call, shape, "a", table.shape, axis, shape[axis])
    result, target = call.output(out, shape, table.dtype)
    call.run(_core.take_along_axis, target, where, table, call.options(axis=axis, bounds=bounds))
    return result
