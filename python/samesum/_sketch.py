"""Count sketches, with the caller's hashes or from a seed."""

from dataclasses import KW_ONLY, dataclass
from functools import partial

from samesum import _core
from samesum._call import Bounds, Call, accumulator, is_literal, place_of
from samesum._complex import linear_call
from samesum._devices import DeviceLike
from samesum._float_mode import default_float_mode
from samesum._libraries import Array, DType, as_numpy, dtype_name, is_masked, library_of
from samesum._plan import Index, index_input, with_axes
from samesum._row_sparse import RowSparse, any_input
from samesum._scipy import SparseSketch, is_scipy_sparse

_COUNTS = ("bool", "int", "uint")
_WIDE_FLOATS = ("float32", "float64", "complex64", "complex128")


def _name_of_dtype(x: Array) -> str:
    is_known = library_of(type(x)) or isinstance(x, RowSparse) or is_scipy_sparse(x)
    return dtype_name((x if is_known else as_numpy(x)).dtype)


def _floats_for(x: Array, dtype: DType | None, *beside: Array | None) -> str | None:
    """What integers or bools become: `dtype`, or that of an array `beside`, or else float64."""
    if not _name_of_dtype(x).startswith(_COUNTS) or is_masked(x):  # a mask is refused later
        return None
    names = [] if dtype is None else [dtype_name(dtype)]
    names += [_name_of_dtype(each) for each in beside if each is not None]
    if names and is_literal(x):  # it takes their dtype, as any list does
        return None
    return names[0] if names and names[0] in _WIDE_FLOATS else "float64"


def _converted(x: Array, floats: str | None) -> Array:
    if floats is None:
        return x
    if isinstance(x, RowSparse):
        return x._with(x.padded._replace(values=_converted(x.padded.values, floats)))
    with default_float_mode():
        return place_of([x])[0].copy(x if library_of(type(x)) else as_numpy(x), floats)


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
    floats = _floats_for(x, dtype, out, s)
    if floats and "float" not in _name_of_dtype(s):
        floats = None
    if is_scipy_sparse(x):
        sparse = SparseSketch(
            "count_sketch", x, floats, axis, alpha, ordered, exact, dtype, out, accumulate, device
        )
        return sparse.by_hashes(partial(count_sketch, sorted=sorted), h, s, out_dim, bounds)
    x = _converted(x, floats)
    call = linear_call("count_sketch", device, (x, out), h, s, dtype=dtype)
    data = call.input("x", x, call.like(x, out, s, dtype=dtype))
    buckets, _, _ = index_input(call, "h", h)
    signs = call.input("s", s, accumulator(data.dtype))
    axis = call.axis(axis, data.rank)
    shape = with_axes(data.shape, axis, 1, (call.integer("out_dim", out_dim),))
    result, target = call.output(out, shape, data.dtype, dtype)
    options = call.options(
        data,
        axis=axis,
        accumulate=accumulate,
        bounds=bounds,
        ordered=ordered,
        sorted=sorted,
        exact=exact,
        alpha=alpha,
    )
    call.run(_core.count_sketch, target, buckets, signs, data, options)
    return result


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
    call = linear_call("count_sketch_backward", device, (grad, out), h, s, dtype=dtype)
    data = call.input("grad", grad, call.like(grad, out, s, dtype=dtype))
    buckets, _, columns = index_input(call, "h", h)
    signs = call.input("s", s, accumulator(data.dtype))
    axis = call.axis(axis, data.rank)
    result, target = call.output(out, with_axes(data.shape, axis, 1, (columns,)), data.dtype, dtype)
    options = call.options(
        data, axis=axis, accumulate=accumulate, bounds=bounds, exact=exact, alpha=alpha
    )
    call.run(_core.count_sketch_backward, target, buckets, signs, data, options)
    return result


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
        self._for(Call("Sketch", None))

    def _for(self, call: Call) -> _core.Sketch:
        return _core.Sketch(
            call.integer("seed", self.seed, 0, 2**64 - 1),
            call.integer("in_dim", self.in_dim),
            call.integer("out_dim", self.out_dim, 1),
            call.integer("nnz", self.nnz, 1, self.out_dim),
        )

    def _columns(self, call: Call, offset: int, length: int | None) -> int:
        left = self.in_dim - call.integer("offset", offset, 0, self.in_dim)
        return left if length is None else call.integer("length", length, 0, left)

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
        floats = _floats_for(x, dtype, out)
        if is_scipy_sparse(x):
            sparse = SparseSketch(
                "Sketch.apply",
                x,
                floats,
                axis,
                alpha,
                ordered,
                exact,
                dtype,
                out,
                accumulate,
                device,
            )
            return sparse.by_seed(self, offset)
        x = _converted(x, floats)
        call = linear_call("Sketch.apply", device, (x, out), dtype=dtype)
        operand, data, shape = any_input(call, "x", x, call.like(x, out, dtype=dtype))
        axis = call.axis(axis, len(shape))
        shape = with_axes(shape, axis, 1, (self.out_dim,))
        result, target = call.output(out, shape, data.dtype, dtype)
        offset = call.integer("offset", offset, 0, self.in_dim)
        options = call.options(
            data,
            axis=axis,
            accumulate=accumulate,
            ordered=ordered,
            exact=exact,
            alpha=alpha,
            offset=offset,
        )
        call.run(_core.sketch_apply, target, self._for(call), operand, options)
        return result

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
        y = _converted(y, _floats_for(y, dtype, out))
        call = linear_call("Sketch.transpose", device, (y, out), dtype=dtype)
        data = call.input("y", y, call.like(y, out, dtype=dtype))
        axis = call.axis(axis, data.rank)
        shape = with_axes(data.shape, axis, 1, (self._columns(call, offset, length),))
        result, target = call.output(out, shape, data.dtype, dtype)
        options = call.options(
            data, axis=axis, accumulate=accumulate, exact=exact, alpha=alpha, offset=offset
        )
        call.run(_core.sketch_transpose, target, self._for(call), data, options)
        return result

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
        call = Call("Sketch.hashes", device)
        shape = (self.nnz, self._columns(call, offset, length))
        h, buckets = call.new(shape, _core.Dtype.int64)
        s, signs = call.new(shape, call.dtype("dtype", dtype))
        call.run(_core.sketch_hashes, buckets, signs, self._for(call), call.options(offset=offset))
        return h, s
