"""Sums of whole arrays, dense or row-sparse, and of their squares."""

from collections.abc import Iterable, Sequence

from samesum._arrays import Array, DType
from samesum._core import operation
from samesum._devices import DeviceLike
from samesum._operations.row_sparse import RowSparse


@operation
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


@operation
def sum(
    x: Array | RowSparse,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    alpha: float | Array = 1,
    ordered: bool = True,
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | RowSparse | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array | RowSparse:
    """The sum along one axis, several or all, in row-major order. The result is as `square_sum`'s.

    Integers wrap in their own dtype, unlike NumPy's.

    >>> x = np.float32([[2**24, 1, 1, 1, -(2**24)]])
    >>> samesum.sum(x, axis=1), samesum.sum(x, axis=1, exact=True)
    (array([2.], dtype=float32), array([3.], dtype=float32))
    """


@operation
def square_sum(
    x: Array | RowSparse | Sequence[Array | RowSparse],
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    alpha: float | Array = 1,
    ordered: bool = True,
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | RowSparse | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array | RowSparse:
    """The sum of ``x * x`` along one axis, several or all, in row-major order.

    Half types give float32 by default. A row-sparse ``x`` with ``keepdims`` gives a row-sparse
    result unless axis 0 is summed; all else is dense. With no axis, ``x`` may be a list of dense
    and row-sparse arrays of any shapes, which count as if they were flattened and joined.

    >>> x = samesum.RowSparse([1, 3], [[1.0, 2.0], [3.0, 4.0]], (5, 2))
    >>> samesum.square_sum(x, axis=1)
    array([ 0.,  5.,  0., 25.,  0.])
    >>> samesum.square_sum(np.ones((2, 3, 4)), axis=(0, -1))
    array([8., 8., 8.])
    >>> samesum.square_sum([x, np.ones((2, 3))], exact=True)
    array(36.)
    """


@operation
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
