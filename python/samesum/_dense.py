"""Indexed operations on dense arrays. The package's docstring describes the shared arguments."""

from collections.abc import Sequence

from samesum import _core
from samesum._call import Bounds, Call, accumulator
from samesum._complex import linear_call
from samesum._devices import DeviceLike
from samesum._libraries import Array, DType
from samesum._plan import Axis, Index, first_axis, index_input, with_axes
from samesum._shortcut import shortcut_for


def index_add(
    a: Array,
    index: Index,
    values: Array,
    *,
    axis: Axis = 0,
    source: Array | None = None,
    weights: Array | None = None,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    sorted: bool = False,
    exact: bool = False,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """``a`` with ``alpha * weights[i] * values[source[i]]`` added at ``index[i]``.

    ``values`` broadcasts to the shape of ``a`` with the indexed axes replaced by N; with
    ``source``, by any number of rows. ``out=a`` works in place.

    >>> samesum.index_add(np.zeros((3, 2)), [2, 0, 2], [[1, 2], [3, 4], [5, 6]])
    array([[3., 4.],
           [0., 0.],
           [6., 8.]])
    >>> samesum.index_add(np.zeros((2, 2)), [[0, 1, 1], [0, 0, 0]], 1.5, axis=(0, 1))
    array([[1.5, 0. ],
           [3. , 0. ]])
    """
    if device is None and (shortcut := shortcut_for(type(a))):
        given = a, index, values, axis, source, weights, alpha, bounds, ordered, sorted, exact, out
        if (result := shortcut.index_add(given)) is not None:
            return result
    call = linear_call("index_add", device, (a, out, values), index, weights, source)
    start, result, target = call.start_and_output(a, out, values, weights)
    where, coordinates, _ = index_input(call, "index", index)
    data = call.input("values", values, target.dtype)
    options = call.options(
        data,
        axis=first_axis(call, axis, coordinates, target.rank),
        bounds=bounds,
        ordered=ordered,
        sorted=sorted,
        exact=exact,
        alpha=alpha,
        source=source,
        weights=weights,
        a=start,
    )
    call.run(_core.index_add, target, where, data, options)
    return result


def scatter_sum(
    values: Array,
    index: Index,
    size: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    weights: Array | None = None,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    sorted: bool = False,
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array:
    """The written form of `index_add`: a destination with no entries is +0.

    The result has the shape of ``values`` with ``axis`` replaced by ``size``, which has K extents
    for a (K, N) index. Given ``out``, ``values`` may broadcast to its other axes.

    >>> features = np.array([[1.0, 2.0], [10.0, 20.0]])
    >>> samesum.scatter_sum(features, [0, 0, 2], 3, source=[0, 1, 1], weights=[1, 0.5, 2])
    array([[ 6., 12.],
           [ 0.,  0.],
           [20., 40.]])
    >>> samesum.scatter_sum(1, [2, 0, 2], 4)
    array([1, 0, 2, 0])
    >>> samesum.scatter_sum([1e30, 1.0, -1e30], [0, 0, 0], 1, exact=True)
    array([1.])
    """
    if device is dtype is None and (shortcut := shortcut_for(type(values))):
        given = (
            values,
            index,
            size,
            axis,
            source,
            weights,
            alpha,
            bounds,
            ordered,
            sorted,
            exact,
            out,
            accumulate,
        )
        if (result := shortcut.scatter_sum(given)) is not None:
            return result
    call = linear_call("scatter_sum", device, (values, out), index, weights, source, dtype=dtype)
    target = None if out is None else call.target("out", out)
    like = target.dtype if target else call.like(values, weights, dtype=dtype)
    data = call.input("values", values, like)
    where, coordinates, _ = index_input(call, "index", index)
    extents = call.shape("size", size)
    if len(extents) != coordinates:
        raise call.error(f"size is {size}, but the index addresses {coordinates} axes")
    if target is None:
        first = first_axis(call, axis, coordinates, max(data.rank, 1) - 1 + coordinates)
        out, target = call.output(None, with_axes(data.shape, first, 1, extents), data.dtype, dtype)
    else:
        first = first_axis(call, axis, coordinates, target.rank)
        shape = with_axes(target.shape, first, coordinates, extents)
        call.check_output(target.shape, target.dtype, shape, dtype)
    options = call.options(
        data,
        axis=first,
        accumulate=bool(accumulate),
        bounds=bounds,
        ordered=ordered,
        sorted=sorted,
        exact=exact,
        alpha=alpha,
        source=source,
        weights=weights,
    )
    call.run(_core.index_add, target, where, data, options)
    return out


def index_add_backward(
    grad: Array,
    index: Index,
    values_shape: int | Sequence[int],
    *,
    axis: Axis = 0,
    source: Array | None = None,
    weights: Array | None = None,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array:
    """The gradient of `index_add`'s ``values``, given that of its result.

    Where ``values`` was broadcast or read several times, the gradients are summed in row-major
    order. `gather_dot` gives the gradient of ``weights``.

    >>> grad = np.array([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    >>> samesum.index_add_backward(grad, [2, 0], (2, 1))
    array([[11.],
           [ 3.]])
    """
    if device is dtype is None and (shortcut := shortcut_for(type(grad))):
        given = (
            grad,
            index,
            values_shape,
            axis,
            source,
            weights,
            alpha,
            bounds,
            ordered,
            exact,
            out,
            accumulate,
        )
        if (result := shortcut.index_add_backward(given)) is not None:
            return result
    call = linear_call("index_add_backward", device, (grad, out), index, weights, dtype=dtype)
    table = call.input("grad", grad, call.like(grad, out, weights, dtype=dtype))
    where, coordinates, _ = index_input(call, "index", index)
    result, target = call.output(out, call.shape("values_shape", values_shape), table.dtype, dtype)
    first = first_axis(call, axis, coordinates, table.rank)
    options = call.options(
        table,
        axis=first,
        accumulate=accumulate,
        bounds=bounds,
        ordered=ordered,
        exact=exact,
        alpha=alpha,
        source=source,
        weights=weights,
    )
    call.run(_core.index_add_backward, target, where, table, options)
    return result


def gather(
    a: Array,
    index: Index,
    *,
    weights: Array | None = None,
    axis: Axis = 0,
    bounds: Bounds = "error",
    dtype: DType | None = None,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """``weights[i] * a[index[i]]`` for each entry. A skipped one gives +0.

    >>> samesum.gather([10.0, 20.0, 30.0], [2, -1, 0], weights=[1, 1, 0.5], bounds="skip")
    array([30.,  0.,  5.])
    """
    if device is dtype is None and (shortcut := shortcut_for(type(a))):
        given = a, index, axis, weights, bounds, out
        if (result := shortcut.gather(given)) is not None:
            return result
    call = linear_call("gather", device, (a, out), index, weights, dtype=dtype)
    table = call.input("a", a, call.like(a, out, weights, dtype=dtype))
    where, coordinates, entries = index_input(call, "index", index)
    first = first_axis(call, axis, coordinates, table.rank)
    shape = with_axes(table.shape, first, coordinates, (entries,))
    result, target = call.output(out, shape, table.dtype, dtype)
    options = call.options(table, axis=first, bounds=bounds, weights=weights)
    call.run(_core.gather, target, where, table, options)
    return result


def gather_dot(
    a: Array,
    index: Index,
    b: Array,
    source: Array | None = None,
    *,
    per_head: bool = False,
    axis: Axis = 0,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    dtype: DType | None = None,
    out: Array | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array:
    """The sum of ``a[index[i]] * b[source[i]]`` for each entry: (N), or (N, H) ``per_head``.

    Heads are the axis after the indexed ones. This is the gradient of `index_add`'s ``weights``
    and of `count_sketch`'s ``s``. One of ``a`` and ``b`` may be float32 beside a half type, which
    is then the result's.

    >>> x = np.array([[1.0, 2.0], [3.0, 4.0]])
    >>> samesum.gather_dot(x, [0, 1], x, source=[1, 1])
    array([11., 25.])
    """
    if device is dtype is None and (shortcut := shortcut_for(type(a))):
        given = a, index, b, source, per_head, axis, alpha, bounds, ordered, out, accumulate
        if (result := shortcut.gather_dot(given)) is not None:
            return result
    call = Call("gather_dot", device, a, b, out, index)
    table = call.input("a", a, call.like(a, out, b, dtype=dtype))
    data = call.input("b", b, table.dtype)
    where, coordinates, entries = index_input(call, "index", index)
    first = first_axis(call, axis, coordinates, table.rank)
    heads = table.shape[first + coordinates :][:1] if per_head else ()
    if per_head and not heads:
        raise call.error(f"per_head needs an axis after the indexed ones, but a is {table.shape}")
    narrower = data.dtype if accumulator(data.dtype) is table.dtype else table.dtype
    result, target = call.output(out, (entries, *heads), narrower, dtype)
    options = call.options(
        data,
        axis=first,
        accumulate=accumulate,
        bounds=bounds,
        ordered=ordered,
        alpha=alpha,
        source=source,
    )
    call.run(_core.gather_dot, target, where, table, data, options)
    return result
