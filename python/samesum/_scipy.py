"""Sketches of SciPy's sparse matrices, as scatters of their non-zero elements.

A matrix has *columns* along the sketched axis, whichever that is, and *lines* along the other. Its
sketch is a table of (lines, buckets) *cells*. SciPy is never imported here.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from samesum._call import Bounds, Call
from samesum._dense import gather, scatter_sum
from samesum._devices import DeviceLike
from samesum._hash import Band, bands_at, bands_of_range
from samesum._libraries import Array, DType, Shape, as_numpy, as_reals
from samesum._plan import Index, Plan, index_input, with_axes
from samesum._row_sparse import RowSparse
from samesum._sparse import coalesce

if TYPE_CHECKING:
    from samesum._sketch import Sketch

_COMPRESSED = ("csr", "csc")  # by the axis that each compresses
_BLOCK_ENTRIES = 2**17  # whose keys and addends stay in the caches
_CACHED_CELLS = 2**21
_SHORT_RUN = 4  # entries
_COUNTED_CELLS = 16  # for each entry, beyond which a table of counts costs more than a sort


def is_scipy_sparse(x: object) -> bool:
    return hasattr(x, "tocoo") and any(
        base.__module__.startswith("scipy.sparse.") for base in type(x).__mro__
    )


def _index_dtype(extent: int) -> DType:
    return np.int32 if extent < 2**31 else np.int64


class _Places(NamedTuple):
    """Where each entry is along one axis: a list, or else CSR's offsets."""

    numbers: Array
    is_compressed: bool = False

    def listed(self) -> Array:
        if not self.is_compressed:
            return self.numbers
        extent, count = len(self.numbers) - 1, self.numbers[-1]
        if not self.has_short_runs():
            return self.look_up(np.arange(extent, dtype=_index_dtype(extent)))
        return np.bincount(self.numbers[1:], minlength=count)[:count].cumsum()

    def has_short_runs(self) -> bool:
        """Each costs `repeat` a mispredicted branch."""
        return self.is_compressed and self.numbers[-1] < _SHORT_RUN * len(self.numbers)

    def look_up(self, table: Array) -> Array:
        """Each entry's element of a table along the axis, in a new array."""
        if self.is_compressed:
            return table.repeat(np.diff(self.numbers))
        return table.take(self.numbers)


class _Entries(NamedTuple):
    columns: _Places
    lines: _Places
    values: Array

    def at(self, selection: Array) -> "_Entries":
        columns, lines = (_Places(each.listed()[selection]) for each in self[:2])
        return _Entries(columns, lines, self.values[selection])


def _stored_entries(call: Call, x: Any, axis: int) -> _Entries:
    """Views of the matrix's arrays, which SciPy has not checked in full."""
    if x.format in _COMPRESSED:
        offsets, count = x.indptr, x.indptr[-1]
        if offsets[0] != 0 or count > len(x.data) or np.any(offsets[1:] < offsets[:-1]):
            raise call.error("x.indptr does not ascend from 0 to the number of stored entries")
        places, values = [_Places(offsets, True), _Places(x.indices[:count])], x.data[:count]
        places = places if x.format == "csr" else places[::-1]
    else:
        places, values = [_Places(x.row), _Places(x.col)], x.data
    for (numbers, is_compressed), extent in zip(places, (1, *x.shape)[-2:], strict=True):
        if not is_compressed and len(values) and not 0 <= numbers.min() <= numbers.max() < extent:
            raise call.error(f"x stores an entry outside its shape {x.shape}", IndexError)
    return _Entries(places[axis], places[1 - axis], values)


def _ascends(major: _Places, minor: _Places) -> bool:
    """Strictly, by `major` and then by `minor`."""
    if minor.is_compressed:
        return False
    if not major.is_compressed and np.any(major.numbers[1:] < major.numbers[:-1]):
        return False
    rises = np.ones(len(minor.numbers) + 1, bool)  # of each entry over the one before
    np.greater(minor.numbers[1:], minor.numbers[:-1], out=rises[1:-1])
    if major.is_compressed:
        rises[major.numbers] = True
    else:
        rises[1:-1] |= major.numbers[1:] != major.numbers[:-1]
    return bool(rises.all())


def _sorted(entries: _Entries, columns: int, lines: int) -> _Entries:
    """By line and then by column. Entries at one place keep their order."""
    count = len(entries.values)
    low, middle = count.bit_length(), columns.bit_length()
    if low + middle + lines.bit_length() > 63:
        return entries.at(np.lexsort([each.listed() for each in entries[:2]]))
    # One word for each entry, since NumPy sorts several times as fast as it finds an order.
    words = entries.lines.listed().astype(np.int64)
    words <<= middle
    words |= entries.columns.listed()
    words <<= low
    words |= np.arange(count)
    words.sort()
    values = entries.values.take(words & ((1 << low) - 1))
    words >>= low
    return _Entries(_Places(words & ((1 << middle) - 1)), _Places(words >> middle), values)


def _merged(entries: _Entries) -> _Entries:
    """Adds neighbours at one place from left to right, as ``toarray`` does."""
    columns, lines = entries.columns.listed(), entries.lines.listed()
    is_repeat = np.append(False, (columns[1:] == columns[:-1]) & (lines[1:] == lines[:-1]))
    repeats = np.flatnonzero(is_repeat)
    if len(repeats) == 0:
        return entries
    firsts = entries.at(~is_repeat)
    with np.errstate(all="ignore"):
        np.add.at(firsts.values, repeats - np.arange(1, len(repeats) + 1), entries.values[repeats])
    return firsts


def _by_line(entries: _Entries, lines: int) -> _Entries:
    """Compresses lines that ascend, unless most are empty."""
    if entries.lines.is_compressed or lines > len(entries.values):
        return entries
    ascending = entries.lines.numbers
    starts = ascending.searchsorted(np.arange(lines, dtype=ascending.dtype))
    return entries._replace(lines=_Places(np.append(starts, len(ascending)), True))


def _elements(call: Call, x: Any, axis: int, out_dim: int) -> _Entries:
    """Each place once, in an order in which each line's columns ascend. A vector is one row.

    SciPy's conversion into another compressed format serves as a stable counting sort.
    """
    x = x if x.format in _COMPRESSED else x.tocoo()
    shape, axis = (1, *x.shape)[-2:], axis + 2 - len(x.shape)
    entries, columns, lines = _stored_entries(call, x, axis), shape[axis], shape[1 - axis]
    count = len(entries.values)
    if _ascends(entries.lines, entries.columns):
        return _by_line(entries, lines)
    if not _ascends(entries.columns, entries.lines):
        listed_extent = columns if entries.lines.is_compressed else lines
        if x.format == "coo" or x.ndim == 1 or listed_extent > count:
            return _by_line(_merged(_sorted(entries, columns, lines)), lines)
        x = x.tocsc() if x.format == "csr" else x.tocsr()
        entries = _stored_entries(call, x, axis)
        if _ascends(entries.lines, entries.columns):
            return entries
        if not _ascends(entries.columns, entries.lines):
            return _merged(entries)
    if x.ndim == 2 and _CACHED_CELLS < lines * out_dim <= _COUNTED_CELLS * count:
        return _stored_entries(call, x.asformat(_COMPRESSED[1 - axis]), axis)  # to go by blocks
    return entries


def _blocks(entries: _Entries) -> Iterator[tuple[slice, _Entries]]:
    """Ranges of compressed lines, each with its entries."""
    offsets = entries.lines.numbers
    cuts = offsets.searchsorted(
        np.arange(_BLOCK_ENTRIES, offsets[-1], _BLOCK_ENTRIES, dtype=offsets.dtype)
    )
    for first, last in itertools.pairwise(sorted({0, *cuts, len(offsets) - 1})):
        own = slice(offsets[first], offsets[last])
        columns = _Places(entries.columns.numbers[own])
        lines = _Places(offsets[first : last + 1] - own.start, True)
        yield slice(first, last), _Entries(columns, lines, entries.values[own])


def _is_nonzero(reals: Array) -> Array:
    """By their bits, since subnormals compare equal to zero in a flushing mode."""
    return (reals.view(f"u{reals.itemsize}") << int(reals.dtype.kind == "f")) != 0


def _keys(entries: _Entries, buckets: Array, table: Array) -> Array:
    """Each entry's cell, counted through the memory of a contiguous table."""
    line_step, bucket_step = (table.shape[1], 1) if table.flags.c_contiguous else (1, len(table))
    dtype = _index_dtype(table.size)
    keys = entries.columns.look_up(buckets).astype(dtype, copy=False)
    if bucket_step > 1:
        keys *= bucket_step
    lines = entries.lines.listed()
    keys += lines if line_step == 1 else lines.astype(dtype, copy=False) * line_step
    return keys


def _addends(entries: _Entries, weights: Array) -> Array:
    """`gather` rounds the products by the sum rule, where NumPy would follow the caller's modes."""
    reals = as_reals(entries.values)
    if reals.ndim == 2:
        weights = np.broadcast_to(weights[:, None], (len(weights), 2))
    products = gather(weights, entries.columns.listed(), weights=reals, bounds="skip")
    return products.view(entries.values.dtype.name).ravel()


def _sum_into_zeros(addends: Array, keys: Array, cells: Array) -> None:
    """The bits of `scatter_sum` on the CPU, for addends that are finite and not zero.

    Up to two such addends have one sum in any order, so only fuller cells need a sort.
    """
    size = len(cells)
    if size > _COUNTED_CELLS * len(keys) or size <= len(keys):
        scatter_sum(addends, keys, size, out=cells, accumulate=size > len(keys))
        return
    scatter_sum(addends, keys, size, ordered=False, out=cells, accumulate=True)
    counts = scatter_sum(np.ones(1, np.int32), keys, size, ordered=False)
    crowded = np.flatnonzero(counts.take(keys) > 2)
    sums = coalesce(keys.take(crowded), addends.take(crowded), size)
    cells[sums.rows] = sums.values


class SparseSketch:
    """One sketch of one of SciPy's matrices or arrays."""

    def __init__(
        self,
        name: str,
        x: Any,
        axis: int,
        alpha: float | Array,
        ordered: bool,
        dtype: DType | None,
        out: Array | None,
        accumulate: bool,
        device: DeviceLike,
    ) -> None:
        self._call = call = Call(name, device)
        if len(x.shape) > 2:
            raise call.error(f"x is sparse and has shape {x.shape}, with more than two axes")
        if out is not None and not isinstance(out, np.ndarray):
            kind = type(out).__name__
            raise call.error(f"x is SciPy's, so out must be NumPy's, not a {kind}", TypeError)
        self._x, self._dtype, self._out = x, dtype, out
        self._options: Any = {"alpha": alpha, "ordered": ordered, "accumulate": accumulate}
        self._axis = call.axis(axis, len(x.shape))
        self._columns = x.shape[self._axis]

    def by_hashes(
        self, dense: Callable[..., Array], h: Index, s: Array, out_dim: int, bounds: Bounds
    ) -> Array:
        """`dense` is `count_sketch`."""
        call, columns = self._call, self._columns
        _, _, hashed = index_input(call, "h", h)
        if hashed != columns:
            raise call.error(f"x has shape {self._x.shape}, but h has {hashed} columns")
        out_dim = call.integer("out_dim", out_dim)
        no_lines = np.empty((columns, 0), self._x.dtype)
        self._check(functools.partial(dense, no_lines, h, s, out_dim, bounds=bounds), out_dim)
        entries, buckets = self._read(out_dim), _buckets(h, out_dim, bounds)
        if buckets.max(initial=-1) == out_dim:
            entries = entries.at(entries.columns.look_up(buckets < out_dim))
        weights = as_numpy(s).astype(entries.values.real.dtype, copy=False).reshape(columns)
        self._refuse_overlap("s", weights)
        return self._sum(entries, [Band(0, out_dim, buckets, weights)], out_dim)

    def by_seed(self, sketch: "Sketch", offset: int) -> Array:
        no_rows = RowSparse([], np.empty((0, 0), self._x.dtype), (self._columns, 0))
        self._check(functools.partial(sketch.apply, no_rows, offset=offset), sketch.out_dim)
        entries = self._read(int(sketch.out_dim))
        count, dtype = len(entries.values), entries.values.real.dtype
        if self._columns <= 2 * count:
            bands = bands_of_range(sketch, offset, self._columns, dtype)
        else:
            bands = bands_at(sketch, entries.columns.listed().astype(np.int64) + int(offset), dtype)
            entries = entries._replace(columns=_Places(np.arange(count)))
        return self._sum(entries, bands, int(sketch.out_dim))

    def _shape(self, out_dim: int) -> Shape:
        return with_axes(self._x.shape, self._axis, 1, (out_dim,))

    def _as_table(self, result: Array) -> Array:
        array = np.asarray(result)
        return array[None] if array.ndim == 1 else array.T if self._axis == 0 else array

    def _check(self, sketch_no_lines: Callable[..., Array], out_dim: int) -> None:
        """A sketch of no lines refuses the dtypes, hashes and options that any other would."""
        call, out, shape = self._call, self._out, self._shape(out_dim)
        if out is not None:
            if out.shape != shape:
                raise call.error(f"out has shape {out.shape}, but the result has {shape}")
            if not out.flags.writeable:
                raise call.error("out is read-only")
            if out.size and any(
                n > 1 and step == 0 for n, step in zip(shape, out.strides, strict=True)
            ):
                raise call.error("out has strides that make it overlap itself")
            out = self._as_table(call.shared("out", out)[1])[:0].T
        sketch_no_lines(axis=0, dtype=self._dtype, out=out, device=call.device, **self._options)

    def _refuse_overlap(self, name: str, array: Array) -> None:
        if self._out is not None and np.shares_memory(self._out, array):
            raise self._call.error(f"out overlaps {name}")

    def _read(self, out_dim: int) -> _Entries:
        entries = _elements(self._call, self._x, self._axis, out_dim)
        self._refuse_overlap("x", entries.values)
        if entries.columns.has_short_runs():
            return entries._replace(columns=_Places(entries.columns.listed()))
        return entries

    def _sum(self, entries: _Entries, bands: Iterable[Band], out_dim: int) -> Array:
        result, is_by_line = self._out, entries.lines.is_compressed
        if result is None:
            # Laid out so that neighbouring entries go to neighbouring cells.
            order: Any = "F" if is_by_line == (self._axis == 0) else "C"
            result = np.zeros(self._shape(out_dim), self._x.dtype.name, order)
        table, on_cpu = self._as_table(result), self._call.device in (None, "cpu")
        for band in bands:
            band = band._replace(buckets=band.buckets.astype(_index_dtype(out_dim), copy=False))
            buckets = slice(band.start, band.start + band.width)
            for lines, block in (
                _blocks(entries) if is_by_line and on_cpu else [(slice(None), entries)]
            ):
                self._scatter(block, band, table[lines, buckets])
        return result

    def _scatter(self, entries: _Entries, band: Band, table: Array) -> None:
        values = entries.values
        if not as_reals(values).all():
            if values.dtype.kind == "c":  # a zero is no addend, so the parts have different lists
                self._scatter(entries._replace(values=values.real), band, table.real)
                self._scatter(entries._replace(values=values.imag), band, table.imag)
                return
            entries = entries.at(_is_nonzero(values))
        work = table if table.flags.forc else table.copy("K")
        keys, addends = _keys(entries, band.buckets, work), _addends(entries, band.weights)
        cells, device, alpha = work.ravel("K"), self._call.device, self._options["alpha"]
        is_plain = self._out is None and device in (None, "cpu") and self._options["ordered"]
        is_plain = is_plain and type(alpha) in (int, float) and alpha == 1
        if is_plain and as_reals(addends).all() and np.isfinite(as_reals(addends)).all():
            _sum_into_zeros(addends, keys, cells)
        else:
            scatter_sum(addends, keys, len(cells), out=cells, device=device, **self._options)
        if work is not table:
            table[...] = work


def _buckets(h: Index, out_dim: int, bounds: Bounds) -> Array:
    """Of an `h` that has been checked. `out_dim` stands for a skipped column."""
    if isinstance(h, Plan):
        return h._destinations()
    given = as_numpy(h).ravel()
    if given.dtype.kind not in "iu":
        given = given.astype(np.float64)
        given = np.where((given == np.trunc(given)) & (abs(given) < 2**63), given, out_dim)
    buckets = given.astype(np.int64, copy=False)
    if bounds == "skip":
        return np.minimum(buckets.view(np.uint64), out_dim).view(np.int64)
    return np.where(buckets < 0, buckets + out_dim, buckets) if bounds == "wrap" else buckets
