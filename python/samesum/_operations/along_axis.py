"""Operations with an index for each element."""

from samesum._arrays import Array, Bounds
from samesum._core import operation
from samesum._devices import DeviceLike


@operation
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


@operation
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
