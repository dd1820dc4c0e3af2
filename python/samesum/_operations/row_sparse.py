"""Row-sparse arrays, and making one from unsorted rows."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

from samesum import _core
from samesum._arrays import Array, Bounds, DType, Shape, as_numpy, dtype_name
from samesum._arrays.libraries import Jax
from samesum._core import operation, place_of
from samesum._devices import DeviceLike
from samesum._operations import method
from samesum._operations.plan import Index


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
        self.shape, self.padded = _core.row_sparse_parts(rows, values, shape, count)

    def __repr__(self) -> str:
        dtype = dtype_name(self.dtype)
        return f"<RowSparse {self.shape} of {dtype} with room for {self.capacity} rows>"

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
        count, (library, ordinal) = _core.stored_rows(self), place_of(array)
        with library.on(ordinal):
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
            count = place_of(count)[0].copy(count, "int64")
        rows, values = (place_of(part)[0].alone(part) for part in (self.rows, self.values))
        return self._with(padded=Padded(rows, values, count))

    def _with(self, **attributes: Any) -> "RowSparse":
        other = object.__new__(type(self))
        vars(other).update(vars(self), **attributes)
        return other

    # Copies keep the capacity. A pickle has the stored rows alone: the rest is unwritten memory.

    __copy__ = _with

    def __deepcopy__(self, memo: dict[int, object]) -> "RowSparse":
        return self._with(**copy.deepcopy(vars(self), memo))

    def __getstate__(self) -> dict[str, object]:
        stored = self.trimmed()
        rows, values, count = stored.padded
        if isinstance(place_of(rows)[0], Jax):  # which would unpickle them as int32
            stored.padded = Padded(as_numpy(rows), values, count)
        return vars(stored)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        rows, values, count = self.padded
        library, ordinal = place_of(values)
        if isinstance(library, Jax):
            rows = library.from_host(as_numpy(rows), "int64", ordinal)
        self.padded = _core.row_sparse_parts(rows, values, self.shape, count)[1]

    @method
    def to_dense(self, *, out: Array | None = None, device: DeviceLike = None) -> Array:
        """A dense array, with +0 in the rows that are not stored.

        >>> samesum.RowSparse([1], [5.0], (3,)).to_dense()
        array([0., 5., 0.])
        """

    @method
    def add_to(self, out: Array, *, alpha: float | Array = 1, device: DeviceLike = None) -> Array:
        """``out += alpha * self``, touching the stored rows alone. Returns ``out``.

        >>> samesum.RowSparse([1], [5.0], (3,)).add_to(np.ones(3), alpha=-0.1)
        array([1. , 0.5, 1. ])
        """


@operation
def coalesce(
    index: Index,
    values: Array,
    num_rows: int | Sequence[int],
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

    For a (K, N) index, ``num_rows`` has K extents, and an id is a destination's row-major number.

    >>> grad = samesum.coalesce([7, 2, 7], [[1.0], [2.0], [4.0]], 2**40)
    >>> grad.rows, grad.values.ravel()
    (array([2, 7]), array([2., 5.]))
    >>> matrix = samesum.coalesce([[1, 0, 1], [2, 0, 2]], [1.0, 2.0, 4.0], (3, 10))
    >>> divmod(matrix.rows, 10), matrix.values
    ((array([0, 1]), array([0, 2])), array([2., 5.]))
    """
