"""Row-sparse arrays, and how they go into and come out of a call."""

import copy
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from samesum import _core
from samesum._call import Call, Place, place_of
from samesum._complex import linear_call
from samesum._core import Dtype, Tensor
from samesum._devices import DeviceLike
from samesum._libraries import (
    HOST,
    Array,
    DType,
    Jax,
    Library,
    Shape,
    as_numpy,
    dtype_name,
    library_of,
)

_OUT_NAMES = ("out.rows", "out.values", "out.count")


class Padded(NamedTuple):
    """A row-sparse array's buffers, at their full capacity."""

    rows: Array
    """In a result, -1 past the count, so they serve as an index with ``bounds="skip"``."""
    values: Array
    """Unspecified past the count."""
    count: Array | None  # type: ignore[assignment]  # hides tuple.count
    """One int64 on the arrays' device, or None if every row counts."""


class RowSparse:
    """An array that stores some of its rows. Time and memory follow those, never ``shape[0]``.

    A result's count stays on its device, so it feeds the next operation without a wait.

    Args:
        rows: ascending, unique row ids, which each operation checks. For others, see `coalesce`.
        values: one row for each id. Arrays are shared, not copied.
        shape: the logical shape.
        count: how many of the rows count; all of them by default. An ``out=`` needs one.

    >>> x = samesum.RowSparse([1, 3], [[1.0, 2.0], [3.0, 4.0]], (10**12, 2))
    >>> x.rows
    array([1, 3])
    """

    shape: Shape
    padded: Padded
    """The buffers as they are, with no wait."""

    def __init__(
        self, rows: Array, values: Array, shape: Sequence[int], count: int | Array | None = None
    ) -> None:
        call = linear_call("RowSparse", None, (values,), rows)
        call.drops_gradients = True  # it only holds the values
        self.shape = call.shape("shape", shape)
        rows = _as_int64(*call.index_array("rows", rows))
        _, values = call.array("values", values)
        if count is not None:
            count = _as_int64(*call.index_array("count", count))
        if not self.shape or rows.ndim != 1 or values.shape != (len(rows), *self.shape[1:]):
            raise call.error(
                f"rows of shape {tuple(rows.shape)} and values of shape {tuple(values.shape)} "
                f"do not make an array of shape {self.shape}"
            )
        self.padded = Padded(rows, values, count)

    def __repr__(self) -> str:
        dtype = dtype_name(self.dtype)
        return f"<RowSparse {self.shape} of {dtype} with room for {self.capacity} rows>"

    @property
    def _place(self) -> Place:
        return place_of(self.padded)

    @property
    def dtype(self) -> DType:
        return self.padded.values.dtype

    @property
    def capacity(self) -> int:
        """The most rows that it can store."""
        return int(self.padded.rows.shape[0])

    @property
    def rows(self) -> Array:
        """The stored rows' ids, as int64. Waits for the count."""
        return self._trimmed(self.padded.rows)

    @property
    def values(self) -> Array:
        """The stored rows. Waits for the count."""
        return self._trimmed(self.padded.values)

    def _trimmed(self, array: Array) -> Array:
        if self.padded.count is None:
            return array
        call = Call("RowSparse", None, array)
        # An error on the device, of whichever stream, would otherwise pass for no rows.
        if call.ordinal != HOST:
            call.run(_core.sync)
        count = call.integer("count", self.padded.count.item(), 0, self.capacity)
        if call.ordinal != HOST and count == 0:
            call.run(_core.Context.poll_streams)
        with call.library.wide_types():
            return array[:count]

    def trimmed(self) -> "RowSparse":
        """The same array with room for its stored rows alone. Waits for the count.

        On a GPU, `add_n` makes room for its inputs' capacities, so trim a running total now and
        then.

        >>> samesum.coalesce([7, 7, 7], [1.0, 2.0, 4.0], 9).trimmed()
        <RowSparse (9,) of float64 with room for 1 rows>
        """
        count = self.padded.count
        if count is not None:
            count = place_of([count])[0].copy(count, "int64")
        rows, values = (place_of([part])[0].alone(part) for part in (self.rows, self.values))
        return self._with(Padded(rows, values, count))

    def _with(self, padded: Padded) -> "RowSparse":
        other = object.__new__(type(self))
        vars(other).update(vars(self), padded=padded)
        return other

    # Copies keep the capacity. A pickle has the stored rows alone: the rest is unwritten memory.

    def __copy__(self) -> "RowSparse":
        return self._with(self.padded)

    def __deepcopy__(self, memo: dict[int, object]) -> "RowSparse":
        other = object.__new__(type(self))
        vars(other).update(copy.deepcopy(vars(self), memo))
        return other

    def __getstate__(self) -> dict[str, object]:
        stored = self.trimmed()
        rows, values, count = stored.padded
        if isinstance(library_of(type(rows)), Jax):  # which would unpickle them as int32
            stored.padded = Padded(as_numpy(rows), values, count)
        return vars(stored)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        rows, values, count = self.padded
        library, ordinal = place_of([values])
        if isinstance(library, Jax):
            rows = library.from_host(as_numpy(rows), "int64", ordinal)
        if count is not None:
            count = _as_int64(place_of([count])[0], count)
        self.padded = Padded(rows, values, count)

    def to_dense(self, *, out: Array | None = None, device: DeviceLike = None) -> Array:
        """A dense array, with +0 in the rows that are not stored.

        >>> samesum.RowSparse([1], [5.0], (3,)).to_dense()
        array([0., 5., 0.])
        """
        call = linear_call("to_dense", device, (self, out))
        x, values = sparse_input(call, "x", self)
        result, target = call.output(out, self.shape, values.dtype)
        call.run(_core.to_dense, target, x)
        return result

    def add_to(self, out: Array, *, alpha: float | Array = 1, device: DeviceLike = None) -> Array:
        """``out += alpha * self``, touching the stored rows alone. Returns ``out``.

        >>> samesum.RowSparse([1], [5.0], (3,)).add_to(np.ones(3), alpha=-0.1)
        array([1. , 0.5, 1. ])
        """
        call = linear_call("add_to", device, (out, self))
        x, values = sparse_input(call, "x", self)
        call.run(_core.sparse_add, call.target("out", out), x, call.options(values, alpha=alpha))
        return out


def most_rows(x: RowSparse) -> int:
    """The count, read at once. One that is out of range is left for C to refuse."""
    count = x.padded.count
    if count is None or math.prod(count.shape) != 1:
        return x.capacity
    return min(max(int(count.item()), 0), x.capacity)


def _as_int64(library: Library, array: Array) -> Array:
    return library.copy(array, "int64") if dtype_name(array.dtype) == "int32" else array


def sparse_input(call: Call, name: str, x: RowSparse) -> tuple[_core.Sparse, Tensor]:
    """The array as C takes it, and the view of its values."""
    rows, values, count = x.padded
    view = call.input(name, values, None, ".values")
    counted = None if count is None else call.input(name, count, None, ".count")
    ids = call.input(name, rows, None, ".rows")
    return _core.Sparse(x.shape[0], ids, call.for_c(view), counted), view


def any_input(
    call: Call, name: str, x: Array | RowSparse, like: Dtype | None = None
) -> tuple[_core.Sparse | Tensor, Tensor, Shape]:
    """A dense or row-sparse array as C takes it, the view of its values, and its shape."""
    if isinstance(x, RowSparse):
        operand, view = sparse_input(call, name, x)
        return operand, view, x.shape
    view = call.input(name, x, like)
    return view, view, view.shape


def sparse_output(
    call: Call,
    out: RowSparse | None,
    shape: Shape,
    capacity: int,
    default: Dtype,
    dtype: DType | None,
) -> tuple[RowSparse, _core.Sparse, Tensor]:
    """As `Call.output`, for a row-sparse result, and then the view of its values."""
    if out is None:
        rows, rows_view = call.new((capacity,), Dtype.int64)
        values, values_view = call.output(None, (capacity, *shape[1:]), default, dtype)
        count, count_view = call.new((), Dtype.int64)
        out = RowSparse.__new__(RowSparse)  # the parts need none of its checks
        out.shape, out.padded = shape, Padded(rows, values, count)
    elif not isinstance(out, RowSparse) or out.padded.count is None:
        raise call.error("out must be a RowSparse with a count", TypeError)
    else:
        rows_view, values_view, count_view = map(call.target, _OUT_NAMES, out.padded)
        call.check_output(out.shape, values_view.dtype, shape, dtype)
    return out, _core.Sparse(shape[0], rows_view, call.for_c(values_view), count_view), values_view


def any_output(
    call: Call,
    out: Array | RowSparse | None,
    shape: Shape,
    capacity: int | None,
    default: Dtype,
    dtype: DType | None,
) -> tuple[Array | RowSparse, _core.Sparse | Tensor, Tensor]:
    """`out`, of either kind; or a new result, which is row-sparse if it has a `capacity`."""
    if isinstance(out, RowSparse) or (out is None and capacity is not None):
        return sparse_output(call, out, shape, capacity or 0, default, dtype)
    result, view = call.output(out, shape, default, dtype)
    return result, view, view
