"""Sketches of SciPy's sparse matrices, as scatters of their non-zero elements.

A sketch is a table of (lines, buckets) *cells*. SciPy is never imported here.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from samesum._call import Bounds, Call
from samesum._dense import gather, scatter_sum
from samesum._devices import DeviceLike
from samesum._float_mode import default_float_mode
from samesum._hash import Band, bands_at, bands_of_range
from samesum._libraries import Array, DType, Shape, as_numpy, as_reals
from samesum._plan import Index, Plan, index_input, with_axes
from samesum._row_sparse import RowSparse
from samesum._scipy_entries import (
    Entries,
    Places,
    ascends,
    in_blocks,
    index_dtype,
    read_entries,
    sorted_by_line,
    tidied,
)
from samesum._sparse import coalesce

if TYPE_CHECKING:
    from samesum._sketch import Sketch

_UNSORTED_CELLS = 2**16  # below which the CPU sums with no sort, and so weighs entries for free
_SLOTS = 8  # at most, for each entry, in a table of counts
_COLUMN_BITS = 7  # at least, beside a count
_HUGE_PAGE = 2**21  # bytes
_FRESH_BYTES = 2**25  # from which malloc maps new pages and does not clear old ones


def is_scipy_sparse(x: object) -> bool:
    return hasattr(x, "tocoo") and any(
        base.__module__.startswith("scipy.sparse.") for base in type(x).__mro__
    )


def _keys(entries: Entries, buckets: Array, table: Array) -> Array:
    """Each entry's cell, counted through the memory of a contiguous table."""
    line_step, bucket_step = (table.shape[1], 1) if table.flags.c_contiguous else (1, len(table))
    dtype = index_dtype(table.size)
    keys = entries.columns.look_up(buckets).astype(dtype, copy=False)
    if bucket_step > 1:
        keys *= bucket_step
    lines = entries.lines.listed()
    keys += lines if line_step == 1 else lines.astype(dtype, copy=False) * line_step
    return keys


def _addends(entries: Entries, weights: Array) -> Array:
    """The products, which `gather` makes in one pass."""
    reals = as_reals(entries.values)
    if reals.ndim == 2:
        weights = np.broadcast_to(weights[:, None], (len(weights), 2))
    products = gather(weights, entries.columns.listed(), weights=reals, bounds="skip")
    return products.view(entries.values.dtype.name).ravel()


def _crowded(entries: Entries, keys: Array, size: int) -> Array:
    """The entries of every cell that has three or more, or two at one place, and of a few others.

    Neighbouring cells share a slot, so that memory follows the entries. A slot's low bits count
    its entries. Its high bits sum their columns, which makes twice each one's if two are the same.
    """
    count = len(keys)
    if shift := (size // (_SLOTS * count + 1)).bit_length():
        keys, size = keys >> shift, (size >> shift) + 1
    count_bits, dtype = count.bit_length(), index_dtype(count << _COLUMN_BITS)
    if entries.is_tidy:
        tags = np.ones(count, dtype)
    else:
        tags = entries.columns.listed().astype(dtype, copy=False) << count_bits
        tags |= 1
    totals = scatter_sum(tags, keys, size, ordered=False, bounds="skip").take(keys, mode="wrap")
    if entries.is_tidy:
        return np.flatnonzero(totals > 2)
    return np.flatnonzero((totals & ((1 << count_bits) - 1) > 2) | (totals == 2 * tags))


def _sum_into_zeros(entries: Entries, band: Band, table: Array, columns: int, exact: bool) -> bool:
    """The bits of `scatter_sum` on the CPU, with few entries sorted.

    Up to two addends that are finite and not zero have one sum in any order. Returns False, with
    nothing changed, if there are other addends, or entries that are at one place.
    """
    addends = _addends(entries, band.weights)
    if not as_reals(addends).all() or not np.isfinite(as_reals(addends)).all():
        return False
    entries = entries._replace(lines=Places(entries.lines.listed()))
    keys, cells = _keys(entries, band.buckets, table), table.ravel("K")
    crowded = _crowded(entries, keys, len(cells))
    if not entries.is_tidy:
        ordered = sorted_by_line(entries.at(crowded)._replace(values=crowded), columns, len(table))
        if not ascends(ordered.lines, ordered.columns):
            return False
        crowded = ordered.values
    sums = coalesce(keys.take(crowded), addends.take(crowded), len(cells), exact=exact)
    scatter_sum(addends, keys, len(cells), ordered=False, bounds="skip", out=cells, accumulate=True)
    cells[sums.rows] = sums.values
    return True


def _zeros(shape: Shape, dtype: DType, order: Any) -> Array:
    """A large array starts at a huge page, and has room to end with one.

    NumPy asks for huge pages, but an unaligned array's ends get hundreds of small ones, each with
    its fault. Pages of the margins that stay untouched take no memory.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size < _FRESH_BYTES:
        return np.zeros(shape, dtype, order)
    memory = np.zeros(size + 3 * _HUGE_PAGE, np.uint8)
    start = 2 * _HUGE_PAGE - memory.ctypes.data % _HUGE_PAGE  # the advice skips the first page
    return np.ndarray(shape, dtype, memory, start, order=order)


class SparseSketch:
    """One sketch of one of SciPy's matrices or arrays."""

    def __init__(
        self,
        name: str,
        x: Any,
        floats: str | None,
        axis: int,
        alpha: float | Array,
        ordered: bool,
        exact: bool,
        dtype: DType | None,
        out: Array | None,
        accumulate: bool,
        device: DeviceLike,
    ) -> None:
        """`floats` is what the elements of `x` become, if they are counts."""
        self._call = call = Call(name, device)
        if len(x.shape) > 2:
            raise call.error(f"x is sparse and has shape {x.shape}, with more than two axes")
        if out is not None and not isinstance(out, np.ndarray):
            kind = type(out).__name__
            raise call.error(f"x is SciPy's, so out must be NumPy's, not a {kind}", TypeError)
        self._x, self._dtype, self._out = x, dtype, out
        self._elements = floats or x.dtype.name
        self._options: Any = {
            "alpha": alpha,
            "ordered": ordered,
            "exact": exact,
            "accumulate": accumulate,
        }
        is_unscaled = type(alpha) in (int, float) and alpha == 1
        self._is_plain = out is None and call.device in (None, "cpu") and ordered and is_unscaled
        self._axis = call.axis(axis, len(x.shape))
        self._columns = x.shape[self._axis]

    @default_float_mode()
    def by_hashes(
        self, dense: Callable[..., Array], h: Index, s: Array, out_dim: int, bounds: Bounds
    ) -> Array:
        """`dense` is `count_sketch`."""
        call, columns = self._call, self._columns
        _, _, hashed = index_input(call, "h", h)
        if hashed != columns:
            raise call.error(f"x has shape {self._x.shape}, but h has {hashed} columns")
        out_dim = call.integer("out_dim", out_dim)
        no_lines = np.empty((columns, 0), self._elements)
        self._check(functools.partial(dense, no_lines, h, s, out_dim, bounds=bounds), out_dim)
        entries, buckets = self._read(out_dim), _buckets(h, out_dim, bounds)
        if buckets.max(initial=-1) == out_dim:
            entries = entries.at(entries.columns.look_up(buckets < out_dim))
        weights = as_numpy(s).astype(entries.values.real.dtype, copy=False).reshape(columns)
        self._refuse_overlap("s", weights)
        return self._sum(entries, [Band(0, out_dim, buckets, weights)], out_dim)

    @default_float_mode()
    def by_seed(self, sketch: "Sketch", offset: int) -> Array:
        no_rows = RowSparse([], np.empty((0, 0), self._elements), (self._columns, 0))
        self._check(functools.partial(sketch.apply, no_rows, offset=offset), sketch.out_dim)
        entries = self._read(int(sketch.out_dim))
        count, dtype = len(entries.values), entries.values.real.dtype
        if self._columns <= 2 * count:
            bands = bands_of_range(sketch, offset, self._columns, dtype)
        else:
            entries = self._tidied(entries, math.prod(self._shape(1)))
            count = len(entries.values)
            bands = bands_at(sketch, entries.columns.listed().astype(np.int64) + int(offset), dtype)
            entries = entries._replace(columns=Places(np.arange(count)))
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

    def _read(self, out_dim: int) -> Entries:
        entries = read_entries(self._call, self._x, self._axis, out_dim, self._options["exact"])
        self._refuse_overlap("x", entries.values)
        if self._elements != self._x.dtype.name:  # duplicates are added in the matrix's own dtype
            entries = self._tidied(entries, math.prod(self._shape(1)))
            entries = entries._replace(values=entries.values.astype(self._elements))
        return entries._replace(columns=entries.columns.for_look_ups())

    def _tidied(self, entries: Entries, lines: int) -> Entries:
        return tidied(entries, self._x, self._columns, lines, self._options["exact"])

    def _sum(self, entries: Entries, bands: Iterable[Band], out_dim: int) -> Array:
        result, is_by_line = self._out, entries.lines.is_compressed
        if result is None:
            # Laid out so that neighbouring entries go to neighbouring cells.
            order: Any = "F" if is_by_line == (self._axis == 0) else "C"
            result = _zeros(self._shape(out_dim), self._elements, order)
        table, on_cpu = self._as_table(result), self._call.device in (None, "cpu")
        blocks = list(in_blocks(entries)) if is_by_line and on_cpu else [(slice(None), entries)]
        for band in bands:
            if band.width < out_dim:  # once for all the bands
                blocks = [(lines, self._tidied(x, len(table[lines]))) for lines, x in blocks]
            band = band._replace(buckets=band.buckets.astype(index_dtype(out_dim), copy=False))
            for lines, block in blocks:
                self._scatter(block, band, table[lines, band.start : band.start + band.width])
        return result

    def _scatter(self, entries: Entries, band: Band, table: Array) -> None:
        work = table if table.flags.forc else table.copy("K")
        is_sparse = self._is_plain and table.size > len(entries.values)
        exact = self._options["exact"]
        if not (is_sparse and _sum_into_zeros(entries, band, work, self._columns, exact)):
            self._sum_in_order(self._tidied(entries, len(table)), band, work)
        if work is not table:
            table[...] = work

    def _sum_in_order(self, entries: Entries, band: Band, table: Array) -> None:
        values = entries.values
        if not as_reals(values).all():
            if values.dtype.kind == "c":  # a zero is no addend, so the parts have different lists
                self._scatter(entries._replace(values=values.real), band, table.real)
                self._scatter(entries._replace(values=values.imag), band, table.imag)
                return
            if not (is_addend := values != 0).all():
                self._scatter(entries.at(is_addend), band, table)
                return
        keys, cells, weights = _keys(entries, band.buckets, table), table.ravel("K"), None
        if len(cells) < _UNSORTED_CELLS:
            weights = entries.columns.look_up(band.weights)
        else:
            values = _addends(entries, band.weights)
        options = self._options | {"device": self._call.device}
        scatter_sum(values, keys, len(cells), weights=weights, out=cells, **options)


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
