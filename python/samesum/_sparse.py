"""Operations that make or take row-sparse arrays."""

from collections.abc import Iterable, Sequence

from samesum import _core
from samesum._call import Bounds, Call, accumulator, is_literal
from samesum._complex import linear_call
from samesum._core import Tensor
from samesum._devices import DeviceLike
from samesum._libraries import HOST, Array, DType, Shape
from samesum._plan import Index, index_input
from samesum._row_sparse import RowSparse, any_input, any_output, most_rows, sparse_output


def coalesce(
    index: Index,
    values: Array,
    num_rows: int,
    *,
    source: Array | None = None,
    weights: Array | None = None,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    sorted: bool = False,
    exact: bool = False,
    dtype: DType | None = None,
    out: RowSparse | None = None,
    device: DeviceLike = None,
) -> RowSparse:
    """Sums the rows of unsorted, repeated ids into a row-sparse array of ``num_rows`` rows.

    >>> grad = samesum.coalesce([7, 2, 7], [[1.0], [2.0], [4.0]], 2**40)
    >>> grad.rows, grad.values.ravel()
    (array([2, 7]), array([2., 5.]))
    """
    call = linear_call("coalesce", device, (values, out), index, weights, source, dtype=dtype)
    data = call.input("values", values, call.like(values, out, weights, dtype=dtype))
    where, _, entries = index_input(call, "index", index)
    shape = (call.integer("num_rows", num_rows), *data.shape[1:])
    result, target, _ = sparse_output(call, out, shape, min(entries, shape[0]), data.dtype, dtype)
    options = call.options(
        data,
        bounds=bounds,
        ordered=ordered,
        sorted=sorted,
        exact=exact,
        alpha=alpha,
        source=source,
        weights=weights,
    )
    call.run(_core.coalesce, target, where, data, options)
    return result


def _room_for(call: Call, arrays: list[RowSparse]) -> int:
    """Their capacities; or their counts, if those are far fewer and cost no wait to read.

    By capacities alone, a running total would grow at every step.
    """
    room: int = sum([x.padded.rows.shape[0] for x in arrays])
    if call.ordinal != HOST and call.library.shares_stream:
        return room
    needed = sum(most_rows(x) for x in arrays)
    return room if room <= 2 * needed else needed


def add_n(
    arrays: Iterable[Array | RowSparse],
    *,
    alpha: float | Array = 1,
    ordered: bool = True,
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | RowSparse | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array | RowSparse:
    """The sum of arrays of one shape and dtype, taken in their order.

    Row-sparse inputs give the sorted union of their rows, those that cancel included. A dense
    input or ``out`` makes the result dense, and ``out`` may be one of the dense inputs.

    >>> x = samesum.RowSparse([1, 3], [1.0, 2.0], (5,))
    >>> y = samesum.RowSparse([3, 4], [10.0, 20.0], (5,))
    >>> total = samesum.add_n([x, y])
    >>> total.rows, total.values
    (array([1, 3, 4]), array([ 1., 12., 20.]))
    """
    arrays = list(arrays)
    call = linear_call("add_n", device, (*arrays, out), dtype=dtype)
    if not arrays:
        raise call.error("arrays is empty")
    like = call.like(arrays[0], *arrays[1:])
    if all(map(is_literal, arrays)):
        like = call.like(arrays[0], out, dtype=dtype) or like
    first, data, shape = any_input(call, "arrays[0]", arrays[0], like)
    rest = [any_input(call, f"arrays[{i}]", x, data.dtype)[0] for i, x in enumerate(arrays[1:], 1)]
    capacity = None
    if all(isinstance(x, RowSparse) for x in arrays):
        capacity = min(_room_for(call, arrays), shape[0])
    result, target, _ = any_output(call, out, shape, capacity, data.dtype, dtype)
    options = call.options(data, accumulate=accumulate, ordered=ordered, exact=exact, alpha=alpha)
    call.run(_core.add_n, target, [first, *rest], options)
    return result


def _summed_shape(shape: Shape, axes: list[int], keepdims: bool) -> Shape:
    return tuple([1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes])


def _axis_option(
    call: Call, axes: list[int], rank: int, sums: Tensor, is_sparse: bool
) -> int | None:
    """Several axes are marked for C by extents of 1, which this gives `sums` if it lacks them."""
    if len(axes) in (1, rank):
        return axes[0] if len(axes) == 1 else None
    if is_sparse and 0 in axes:
        raise call.error("the sums are row-sparse, so axis 0 cannot be summed")
    for axis in axes if sums.rank < rank else ():
        sums.insert_axis(axis)
    return _core.UNIT_AXES


def square_sum(
    x: Array | RowSparse,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    alpha: float | Array = 1,
    ordered: bool = True,
    dtype: DType | None = None,
    out: Array | RowSparse | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array | RowSparse:
    """The sum of ``x * x`` along one axis, several or all, in row-major order.

    Half types give float32 by default. A row-sparse ``x`` with ``keepdims`` gives a row-sparse
    result unless axis 0 is summed; all else is dense.

    >>> x = samesum.RowSparse([1, 3], [[1.0, 2.0], [3.0, 4.0]], (5, 2))
    >>> samesum.square_sum(x, axis=1)
    array([ 0.,  5.,  0., 25.,  0.])
    >>> samesum.square_sum(np.ones((2, 3, 4)), axis=(0, -1))
    array([8., 8., 8.])
    """
    call = Call("square_sum", device, x, out)
    operand, data, shape = any_input(call, "x", x, call.like(x, out, dtype=dtype))
    axes = call.axes(axis, len(shape))
    capacity = x.capacity if isinstance(x, RowSparse) and 0 not in axes and keepdims else None
    summed = _summed_shape(shape, axes, keepdims)
    result, target, sums = any_output(call, out, summed, capacity, accumulator(data.dtype), dtype)
    option = _axis_option(call, axes, len(shape), sums, isinstance(result, RowSparse))
    options = call.options(data, axis=option, accumulate=accumulate, ordered=ordered, alpha=alpha)
    call.run(_core.square_sum, target, operand, options)
    return result


def square_sum_backward(
    x: Array | RowSparse,
    grad: Array | RowSparse,
    axis: int | Sequence[int] | None = None,
    *,
    dtype: DType | None = None,
    out: Array | RowSparse | None = None,
    device: DeviceLike = None,
) -> Array | RowSparse:
    """``(2 * x) * grad``, where ``grad`` is shaped as `square_sum`'s result.

    A row-sparse ``x`` gives a result with its rows. Unless axis 0 is summed, ``grad`` may be
    row-sparse with any rows; an absent one gives +0.

    >>> samesum.square_sum_backward([[1.0, 2.0], [3.0, 4.0]], [10, 100], axis=0)
    array([[ 20., 400.],
           [ 60., 800.]])
    """
    call = Call("square_sum_backward", device, x, grad, out)
    operand, data, shape = any_input(call, "x", x, call.like(x, out, grad, dtype=dtype))
    gradient, sums, summed = any_input(call, "grad", grad, accumulator(data.dtype))
    axes = call.axes(axis, len(shape))
    expected = _summed_shape(shape, axes, len(summed) == len(shape))
    if summed != expected:
        raise call.error(f"grad has shape {summed}, not {expected}")
    capacity = x.capacity if isinstance(x, RowSparse) else None
    result, target, _ = any_output(call, out, shape, capacity, data.dtype, dtype)
    option = _axis_option(call, axes, len(shape), sums, isinstance(grad, RowSparse))
    call.run(_core.square_sum_backward, target, operand, gradient, call.options(axis=option))
    return result
