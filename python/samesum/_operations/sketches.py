"""Count sketches, with the caller's hashes or from a seed."""

from dataclasses import KW_ONLY, dataclass

from samesum import _core
from samesum._arrays import Array, Bounds, DType
from samesum._core import operation
from samesum._devices import DeviceLike
from samesum._operations import method
from samesum._operations.plan import Index
from samesum._operations.row_sparse import RowSparse


@operation
def count_sketch(
    x: Array,
    h: Index,
    s: Array,
    out_dim: int,
    *,
    axis: int = -1,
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
    """Sums ``s[j] * x[..., j]`` into bucket ``h[j]`` of ``out_dim``, along ``axis``.

    ``h`` and ``s`` are (d) or (1, d). ``h`` is a plan, integers, or whole numbers in a float type.
    ``x`` may be a SciPy sparse matrix, whose sketch is a NumPy array. Integers and bools become
    floats if ``s`` holds floats.

    >>> samesum.count_sketch([[1.0, 2.0, 4.0]], [1, 0, 1], [1, 1, -1], 2)
    array([[ 2., -3.]])
    """


@operation
def count_sketch_backward(
    grad: Array,
    h: Index,
    s: Array,
    *,
    axis: int = -1,
    alpha: float | Array = 1,
    bounds: Bounds = "error",
    exact: bool = False,
    dtype: DType | None = None,
    out: Array | None = None,
    accumulate: bool = False,
    device: DeviceLike = None,
) -> Array:
    """``s[j] * grad[..., h[j]]``: the gradient of `count_sketch`'s ``x``.

    >>> samesum.count_sketch_backward([[10.0, 20.0]], [1, 0, 1], [1, 1, -1])
    array([[ 20.,  10., -20.]])
    """


@dataclass(frozen=True)
class Sketch:
    """A random (out_dim, in_dim) matrix that is never stored: a seed gives its entries.

    Each column has ``nnz`` entries of plus or minus ``1 / sqrt(nnz)``, in distinct rows. A seed,
    0 to 2**64 - 1, gives the same matrix on every device and in every release.

    >>> sketch = samesum.Sketch(10_000, 64, seed=7, nnz=4)
    >>> sketch.apply(np.ones((10_000, 3)), axis=0).shape
    (64, 3)
    """

    in_dim: int
    out_dim: int
    _: KW_ONLY
    seed: int
    nnz: int = 1

    def __post_init__(self) -> None:
        _core.check_sketch(self)

    @method
    def apply(
        self,
        x: Array | RowSparse,
        *,
        axis: int,
        offset: int = 0,
        alpha: float | Array = 1,
        ordered: bool = True,
        exact: bool = False,
        dtype: DType | None = None,
        out: Array | None = None,
        accumulate: bool = False,
        device: DeviceLike = None,
    ) -> Array:
        """Multiplies by the sketch along ``axis``, whose extent becomes ``out_dim``.

        ``x`` may be a chunk, whose first column is ``offset``, or row-sparse with ``axis=0``, or a
        SciPy sparse matrix, whose sketch is a NumPy array. Integers and bools give float64,
        unless ``dtype`` or ``out`` asks for float32.

        >>> sketch = samesum.Sketch(6, 3, seed=1)
        >>> x = np.arange(6.0)
        >>> y = sketch.apply(x[:4], axis=0)
        >>> y = sketch.apply(x[4:], axis=0, offset=4, out=y, accumulate=True)
        >>> samesum.allclose(y, sketch.apply(x, axis=0))
        True
        """

    @method
    def transpose(
        self,
        y: Array,
        *,
        axis: int,
        offset: int = 0,
        length: int | None = None,
        alpha: float | Array = 1,
        exact: bool = False,
        dtype: DType | None = None,
        out: Array | None = None,
        accumulate: bool = False,
        device: DeviceLike = None,
    ) -> Array:
        """Multiplies by the transpose, which is the backward of `apply`.

        The result covers ``length`` columns from ``offset`` on; by default, all the rest.

        >>> samesum.Sketch(6, 3, seed=1).transpose(np.ones((2, 3)), axis=1, offset=2).shape
        (2, 4)
        """

    @method
    def hashes(
        self,
        *,
        offset: int = 0,
        length: int | None = None,
        dtype: DType = "float64",
        device: DeviceLike = None,
    ) -> tuple[Array, Array]:
        """The buckets ``h`` and the weights ``s``, as NumPy arrays of shape (nnz, length).

        >>> sketch = samesum.Sketch(6, 3, seed=1)
        >>> x = np.arange(6.0)
        >>> samesum.allclose(samesum.count_sketch(x, *sketch.hashes(), 3), sketch.apply(x, axis=0))
        True
        """
