"""Exact sums that last from call to call."""

import functools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from samesum import _core
from samesum._arrays import Array, Bounds, DType, Shape
from samesum._devices import DeviceLike
from samesum._operations.plan import Index
from samesum._operations.row_sparse import RowSparse
from samesum._operations.turns import turns_at

_UNSAVED = ("_limbs", "_turns", "_in_turn")


class Accumulator:
    """The exact sums of a table's elements, so that splitting the work changes no bit.

    It takes 88 bytes an element, or 544 for float64, and holds 2**42 entries. `like` makes an empty
    one, and the constructor wraps limbs that came from elsewhere, without a copy. JAX's arrays
    cannot be written, so they cannot be limbs. Threads and streams may share one: its calls take
    turns.

    >>> total = samesum.Accumulator.like(np.zeros(2))
    >>> total.add([0, 0], [1e30, 1.0])
    >>> total.add([1, 0], [5.0, -1e30])
    >>> total.result()
    array([1., 5.])
    """

    shape: Shape

    def __init__(self, limbs: Array, shape: int | Sequence[int], dtype: DType) -> None:
        self.shape, self._dtype, self._limbs, address = _core.accumulator_parts(limbs, shape, dtype)
        self._turns = turns_at(address)
        self._in_turn = functools.partial(self._turns.take, _core.place_of(self._limbs))
        self._in_turn(int)  # the first comes after whatever this stream has queued for the limbs

    @property
    def limbs(self) -> Array:
        """A writable int64 vector. Adding those of up to 2**20 accumulators merges them."""
        return self._limbs

    @limbs.setter
    def limbs(self, given: Array) -> None:
        Accumulator.__init__(self, given, self.shape, self._dtype)

    @classmethod
    def like(cls, table: "Array | RowSparse | Accumulator") -> "Accumulator":
        """An empty one, with the table's shape, dtype, library and device."""
        if isinstance(table, Accumulator):
            beside, shape, dtype, words = table.limbs, table.shape, table._dtype, len(table.limbs)
        else:
            beside, (shape, dtype, words) = table, _core.accumulator_layout(table)
        library, ordinal = _core.place_of(beside)
        nothing = library.empty((0,), "int64", ordinal)
        return cls(RowSparse(nothing, nothing, (words,)).to_dense(), shape, dtype)

    def __repr__(self) -> str:
        return f"<Accumulator {self.shape} of {self._dtype}>"

    @property
    def dtype(self) -> DType:
        """The table's, as its library names it."""
        return _core.place_of(self.limbs)[0].dtype(self._dtype)

    def add(
        self,
        index: Index,
        values: Array,
        source: Array | None = None,
        weights: Array | None = None,
        bounds: Bounds = "error",
        *,
        sorted: bool = False,
        device: DeviceLike = None,
    ) -> None:
        """Adds ``weights[i] * values[source[i]]`` at ``index[i]``, along axis 0.

        The arguments are those of `index_add`. A refused call changes nothing.
        """
        self._in_turn(
            _core.accumulator_add, self, index, values, source, weights, bounds, sorted, device
        )

    def merge(self, other: "Accumulator", *, device: DeviceLike = None) -> None:
        """Adds the addends of another, of the same shape and dtype, which stays as it is."""
        if not isinstance(other, Accumulator):
            kind = type(other).__name__
            raise TypeError(f"Accumulator.merge: other is a {kind}, not an Accumulator")
        # One order for all, so that no two merges wait for each other.
        first, second = sorted((self, other), key=lambda each: each._turns.address)
        first._in_turn(second._in_turn, _core.accumulator_merge, self, other, device)

    def carry(self, *, device: DeviceLike = None) -> None:
        """Makes limbs that were added as integers count as one accumulator's again."""
        self._in_turn(_core.accumulator_carry, self, device)

    def result(
        self,
        *,
        alpha: float | Array = 1,
        dtype: DType | None = None,
        out: Array | None = None,
        accumulate: bool = False,
        device: DeviceLike = None,
    ) -> Array:
        """The bits of one ``scatter_sum(..., exact=True)`` over all the addends so far."""
        return self._in_turn(_core.accumulator_result, self, alpha, dtype, out, accumulate, device)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that any device can load. It appears whole or not at all. This waits."""
        self._in_turn(_core.accumulator_save, self, path)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, like: "Array | RowSparse | Accumulator | None" = None
    ) -> "Accumulator":
        """In NumPy; or in the library and on the device of ``like``, which it must match.

        A file that is damaged, or of an unknown version, raises ValueError.
        """
        if like is None:
            shape, dtype, words = _core.accumulator_describe(path)
            total = cls(np.empty(words, np.int64), shape, dtype)
        else:
            total = cls.like(like)
        total._in_turn(_core.accumulator_load, total, path)
        return total

    def _copied_limbs(self) -> Array:
        _core.wait(self.limbs)  # an add that a GPU has refused would be missing, unnoticed
        return _core.place_of(self.limbs)[0].copy(self.limbs, "int64")

    def __getstate__(self) -> dict[str, object]:
        state = {name: x for name, x in vars(self).items() if name not in _UNSAVED}
        limbs = self._in_turn(self._copied_limbs)  # pickle reads them only after this returns
        return state | {"limbs": limbs, "version": _core.ACCUMULATOR_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if (version := vars(self).pop("version")) != _core.ACCUMULATOR_VERSION:
            raise ValueError(
                f"the pickle is an accumulator of version {version}, "
                f"and this samesum reads version {_core.ACCUMULATOR_VERSION}"
            )
        self.limbs = vars(self).pop("limbs")
