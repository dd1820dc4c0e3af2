"""The maximum, minimum and mean of each destination's entries."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from samesum._arrays import Array, Bounds, DType
from samesum._core import operation
from samesum._devices import DeviceLike
from samesum._operations.plan import Axis, Index

Role: TypeAlias = Literal["entry", "addend", "fill"]


@operation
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


@operation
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


@operation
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
