"""The entries of one of SciPy's sparse matrices, and putting them in the order of the sum.

A matrix has *columns* along the sketched axis, whichever that is, and *lines* along the other.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from samesum._call import Call
from samesum._dense import scatter_sum
from samesum._libraries import Array, DType

_COMPRESSED = ("csr", "csc")  # by the axis that each compresses
_BLOCK_ENTRIES = 2**17  # whose keys and addends stay in the caches
_CACHED_CELLS = 2**21
_BLOCKED_CELLS = 16  # for each entry, beyond which too few share a cache line to pay for blocks
_SHORT_RUN = 4  # entries
_GLANCE = 256  # entries, which are enough to find most matrices unsorted


def index_dtype(extent: int) -> DType:
    return np.int32 if extent < 2**31 else np.int64


class Places(NamedTuple):
    """Where each entry is along one axis: a list, or else CSR's offsets."""

    numbers: Array
    is_compressed: bool = False

    def listed(self) -> Array:
        if not self.is_compressed:
            return self.numbers
        extent, count = len(self.numbers) - 1, self.numbers[-1]
        if not self.has_short_runs():
            return self.look_up(np.arange(extent, dtype=index_dtype(extent)))
        return np.bincount(self.numbers[1:], minlength=count)[:count].cumsum()

    def has_short_runs(self) -> bool:
        """Each costs `repeat` a mispredicted branch."""
        return self.is_compressed and self.numbers[-1] < _SHORT_RUN * len(self.numbers)

    def for_look_ups(self) -> "Places":
        return Places(self.listed()) if self.has_short_runs() else self

    def look_up(self, table: Array) -> Array:
        """Each entry's element of a table along the axis, in a new array."""
        if self.is_compressed:
            return table.repeat(np.diff(self.numbers))
        return table.take(self.numbers)


class Entries(NamedTuple):
    columns: Places
    lines: Places
    values: Array
    is_tidy: bool = True
    """Whether each place comes once, in an order in which each line's columns ascend."""

    def at(self, selection: Array) -> "Entries":
        columns, lines = (Places(each.listed()[selection]) for each in self[:2])
        return Entries(columns, lines, self.values[selection], self.is_tidy)


def _stored_entries(call: Call, x: Any, axis: int) -> Entries:
    """Views of the matrix's arrays, which SciPy has not checked in full."""
    if x.format in _COMPRESSED:
        offsets, count = x.indptr, x.indptr[-1]
        if offsets[0] != 0 or count > len(x.data) or np.any(offsets[1:] < offsets[:-1]):
            raise call.error("x.indptr does not ascend from 0 to the number of stored entries")
        places, values = [Places(offsets, True), Places(x.indices[:count])], x.data[:count]
        places = places if x.format == "csr" else places[::-1]
    else:
        places, values = [Places(x.row), Places(x.col)], x.data
    for (numbers, is_compressed), extent in zip(places, (1, *x.shape)[-2:], strict=True):
        if not is_compressed and len(values) and not 0 <= numbers.min() <= numbers.max() < extent:
            raise call.error(f"x stores an entry outside its shape {x.shape}", IndexError)
    return Entries(places[axis], places[1 - axis], values)


def ascends(major: Places, minor: Places) -> bool:
    """Strictly, by `major` and then by `minor`."""
    if minor.is_compressed:
        return False
    if not major.is_compressed and np.any(major.numbers[1:] < major.numbers[:-1]):
        return False
    if major.is_compressed:
        first = minor.numbers[: min(major.numbers[:2].max(), _GLANCE)]
        if np.any(first[1:] <= first[:-1]):
            return False
    rises = np.ones(len(minor.numbers) + 1, bool)  # of each entry over the one before
    np.greater(minor.numbers[1:], minor.numbers[:-1], out=rises[1:-1])
    if major.is_compressed:
        rises[major.numbers] = True
    else:
        rises[1:-1] |= major.numbers[1:] != major.numbers[:-1]
    return bool(rises.all())


def sorted_by_line(entries: Entries, columns: int, lines: int) -> Entries:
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
    return Entries(Places(words & ((1 << middle) - 1)), Places(words >> middle), values)


def _merged(entries: Entries, exact: bool) -> Entries:
    """Adds neighbours at one place exactly, or else from left to right, as ``toarray`` does."""
    columns, lines = entries.columns.listed(), entries.lines.listed()
    is_repeat = np.append(False, (columns[1:] == columns[:-1]) & (lines[1:] == lines[:-1]))
    repeats = np.flatnonzero(is_repeat)
    if len(repeats) == 0:
        return entries
    firsts = entries.at(~is_repeat)
    if exact and entries.values.dtype.kind in "fc":
        places, count = (~is_repeat).cumsum() - 1, len(firsts.values)
        sums = scatter_sum(entries.values, places, count, sorted=True, exact=True)
        return firsts._replace(values=sums)
    with np.errstate(all="ignore"):
        np.add.at(firsts.values, repeats - np.arange(1, len(repeats) + 1), entries.values[repeats])
    return firsts


def _by_line(entries: Entries, lines: int) -> Entries:
    """Compresses lines that ascend, unless most are empty."""
    if entries.lines.is_compressed or lines > len(entries.values):
        return entries
    ascending = entries.lines.numbers
    starts = ascending.searchsorted(np.arange(lines, dtype=ascending.dtype))
    return entries._replace(lines=Places(np.append(starts, len(ascending)), True))


def read_entries(call: Call, x: Any, axis: int, out_dim: int, exact: bool) -> Entries:
    """Tidy, unless the lines are compressed: those can wait for their block. A vector is one row.

    SciPy's conversion into another compressed format serves as a stable counting sort.
    """
    x = x if x.format in _COMPRESSED else x.tocoo()
    shape, axis = (1, *x.shape)[-2:], axis + 2 - len(x.shape)
    entries, columns, lines = _stored_entries(call, x, axis), shape[axis], shape[1 - axis]
    count = len(entries.values)
    if ascends(entries.lines, entries.columns):
        return _by_line(entries, lines)
    if not ascends(entries.columns, entries.lines):
        if entries.lines.is_compressed:
            return entries._replace(is_tidy=False)
        if x.format == "coo" or x.ndim == 1 or lines > count:
            return _by_line(_merged(sorted_by_line(entries, columns, lines), exact), lines)
        entries = _stored_entries(call, x.asformat(_COMPRESSED[1 - axis]), axis)
        return entries if ascends(entries.lines, entries.columns) else _merged(entries, exact)
    if x.ndim == 2 and _CACHED_CELLS < lines * out_dim <= _BLOCKED_CELLS * count:
        return _stored_entries(call, x.asformat(_COMPRESSED[1 - axis]), axis)  # to go by blocks
    return entries


def tidied(entries: Entries, x: Any, columns: int, lines: int, exact: bool) -> Entries:
    """`x` is the matrix that they are of."""
    if entries.is_tidy:
        return entries
    if not entries.lines.is_compressed or columns > 2 * len(entries.values):
        return _by_line(_merged(sorted_by_line(entries, columns, lines), exact), lines)
    # Given to the constructor, the arrays would be copied.
    block = type(x)((lines, columns) if x.format == "csr" else (columns, lines))
    block.indices, block.indptr = entries.columns.numbers, entries.lines.numbers
    block.data = entries.values
    turned = block.tocsc() if x.format == "csr" else block.tocsr()
    by_column = Places(turned.indptr, True).for_look_ups()
    entries = Entries(by_column, Places(turned.indices), turned.data)
    return entries if ascends(entries.columns, entries.lines) else _merged(entries, exact)


def in_blocks(entries: Entries) -> Iterator[tuple[slice, Entries]]:
    """Ranges of compressed lines, each with its entries."""
    offsets = entries.lines.numbers
    cuts = offsets.searchsorted(
        np.arange(_BLOCK_ENTRIES, offsets[-1], _BLOCK_ENTRIES, dtype=offsets.dtype)
    )
    for first, last in itertools.pairwise(sorted({0, *cuts, len(offsets) - 1})):
        own = slice(offsets[first], offsets[last])
        columns = Places(entries.columns.numbers[own])
        lines = Places(offsets[first : last + 1] - own.start, True)
        yield slice(first, last), Entries(columns, lines, entries.values[own], entries.is_tidy)
