"""Indexed operations on dense arrays. The package's docstring describes the shared arguments."""

from collections.abc import Sequence

from samesum._arrays import Array, Bounds, DType
from samesum._core import operation
from samesum._devices import DeviceLike
from samesum._operations.plan import Axis, Index


@operation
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


@operation
def assign(
    a: Array,
    index: Index,
    values: Array,
    *,
    axis: Axis = 0,
    bounds: Bounds = "error",
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """``a`` with the rows of ``values`` where ``index`` says. Of several, the last one stays.

    >>> samesum.assign(np.zeros(3), [2, 0, 2], [1, 2, 3])
    array([2., 0., 3.])
    """


@operation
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


@operation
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


@operation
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


@operation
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
