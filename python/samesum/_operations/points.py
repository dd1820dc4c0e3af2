"""Points at real coordinates in a grid."""

from collections.abc import Sequence

from samesum._arrays import Array, Bounds, DType
from samesum._core import operation
from samesum._devices import DeviceLike


@operation
def deposit(
    values: Array,
    coordinates: Array,
    size: int | Sequence[int],
    *,
    index: Array | None = None,
    source: Array | None = None,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    exact: bool = False,
    accumulate: bool = False,
    dtype: DType = None,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """A grid in which each point has added its values to its neighbours, by multilinear weights.

    ``coordinates`` is (N, K) or (B, N, K), in cells, for up to three axes. With ``index``, each
    point names its own grid, and ``size`` begins with their number. ``bounds="wrap"`` is periodic.

    >>> samesum.deposit([4.0, 1.0], [[0.25], [2.5]], 3, bounds="wrap")
    array([3.5, 1. , 0.5])
    """


@operation
def interpolate(
    a: Array,
    coordinates: Array,
    *,
    index: Array | None = None,
    bounds: Bounds = "error",
    dtype: DType = None,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """The grid ``a`` at each point, by the weights of `deposit`, whose transpose this is.

    >>> samesum.interpolate([[0.0, 1.0], [2.0, 3.0]], [[0.5, 0.25], [1, 1]])
    array([1.25, 3.  ])
    """


@operation
def interpolate_gradient(
    a: Array,
    coordinates: Array,
    values: Array,
    *,
    scale: Array | None = None,
    index: Array | None = None,
    bounds: Bounds = "error",
    dtype: DType = None,
    out: Array | None = None,
    device: DeviceLike = None,
) -> Array:
    """``scale`` times the gradient of ``sum(values * interpolate(a, coordinates))`` by the points.

    >>> samesum.interpolate_gradient([[0.0, 1.0], [2.0, 3.0]], [[0.5, 0.25]], 1)
    array([[2., 1.]])
    """
