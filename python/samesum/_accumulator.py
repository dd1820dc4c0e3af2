"""Exact sums that last from call to call."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from samesum import _accumulator_file, _core
from samesum._call import Bounds, Call, Place, place_of
from samesum._devices import DeviceLike
from samesum._libraries import HOST, Array, DType, Jax, Shape
from samesum._plan import Index, index_input
from samesum._row_sparse import RowSparse
from samesum._turns import turn, turns_of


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

    limbs: Array
    """A writable int64 vector. Adding those of up to 2**20 accumulators as integers merges them."""
    shape: Shape

    def __init__(self, limbs: Array, shape: int | Sequence[int], dtype: DType) -> None:
        call = _holding_call("Accumulator", limbs)
        self.shape, self._dtype = call.shape("shape", shape), call.dtype("dtype", dtype)
        _, self.limbs = call.shared("limbs", limbs)
        with self._turn():  # the first, after whatever this stream has queued for the limbs
            self._check_limbs(call)

    def _turn(self, *others: "Accumulator") -> AbstractContextManager[None]:
        self._turns = turns_of(self.limbs)
        return turn(*self._place, self._turns, *(turns_of(each.limbs) for each in others))

    def _check_limbs(self, call: Call) -> None:
        view = call.input("limbs", self.limbs)
        words = _core.accumulator_words(_core.Accumulator(None, self._dtype, self.shape))
        if view.dtype is not _core.Dtype.int64:
            raise call.error(f"limbs is {view.dtype.name}, not int64", TypeError)
        if view.shape != (words,):
            raise call.error(f"limbs has shape {view.shape}, not {(words,)}")

    @classmethod
    def like(cls, table: "Array | RowSparse | Accumulator") -> "Accumulator":
        """An empty one, with the table's shape, dtype, library and device."""
        call = _holding_call("Accumulator.like", table)
        shape, dtype = _shape_and_dtype(call, "table", table)
        words = _core.accumulator_words(_core.Accumulator(None, dtype, shape))
        nothing = call.library.empty((0,), "int64", call.ordinal)
        return cls(RowSparse(nothing, nothing, (words,)).to_dense(), shape, dtype.name)

    def __repr__(self) -> str:
        return f"<Accumulator {self.shape} of {self._dtype.name}>"

    @property
    def _place(self) -> Place:
        return place_of([self.limbs])

    @property
    def dtype(self) -> DType:
        """The table's, as its library names it."""
        library, ordinal = self._place
        return library.empty((0,), self._dtype.name, ordinal).dtype

    def _for_c(self, limbs: _core.Tensor) -> _core.Accumulator:
        return _core.Accumulator(limbs, self._dtype, self.shape)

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
        call = Call("Accumulator.add", device, self)
        where, _, _ = index_input(call, "index", index)
        data = call.input("values", values, self._dtype)
        options = call.options(data, bounds=bounds, sorted=sorted, source=source, weights=weights)
        with self._turn():
            total = self._for_c(call.target("limbs", self.limbs))
            call.run(_core.accumulator_add, total, where, data, options)

    def merge(self, other: "Accumulator", *, device: DeviceLike = None) -> None:
        """Adds the addends of another, of the same shape and dtype, which stays as it is."""
        call = Call("Accumulator.merge", device, self)
        if not isinstance(other, Accumulator):
            raise call.error(f"other is a {type(other).__name__}, not an Accumulator", TypeError)
        with self._turn(other):
            total = self._for_c(call.target("limbs", self.limbs))
            call.run(_core.accumulator_merge, total, other._for_c(call.input("other", other.limbs)))

    def carry(self, *, device: DeviceLike = None) -> None:
        """Makes limbs that were added as integers count as one accumulator's again."""
        call = Call("Accumulator.carry", device, self)
        with self._turn():
            call.run(_core.accumulator_carry, self._for_c(call.target("limbs", self.limbs)))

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
        call = Call("Accumulator.result", device, self)
        result, target = call.output(out, self.shape, self._dtype, dtype)
        options = call.options(target, accumulate=accumulate, alpha=alpha)
        with self._turn():
            total = self._for_c(call.input("limbs", self.limbs))
            call.run(_core.accumulator_result, target, total, options)
        return result

    def _wait(self, name: str) -> Call:
        """An add that a GPU has refused would otherwise be missing from a copy, unnoticed."""
        call = Call(name, None, self)
        self._check_limbs(call)
        if call.ordinal != HOST:
            call.run(_core.sync)
        return call

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that any device can load. It appears whole or not at all. This waits."""
        with self._turn():
            limbs = self._wait("Accumulator.save").library.to_host(self.limbs)
            saved = _accumulator_file.Saved(limbs, self.shape, self._dtype)
            _accumulator_file.write(Path(path), saved)

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, like: "Array | RowSparse | Accumulator | None" = None
    ) -> "Accumulator":
        """In NumPy; or in the library and on the device of ``like``, which it must match.

        A file that is damaged, or of an unknown version, raises ValueError.
        """
        call = _holding_call("Accumulator.load", like)
        limbs, shape, dtype = _accumulator_file.read(Path(path))
        if like is not None and _shape_and_dtype(call, "like", like) != (shape, dtype):
            raise call.error(f"{path} holds {shape} of {dtype.name}, and like does not")
        return cls(call.library.from_host(limbs, "int64", call.ordinal), shape, dtype.name)

    def __getstate__(self) -> dict[str, object]:
        with self._turn():  # pickle reads the limbs only after this has returned
            limbs = self._wait("Accumulator").library.copy(self.limbs, "int64")
        state = {name: value for name, value in vars(self).items() if name != "_turns"}
        version = _core.ACCUMULATOR_VERSION
        return state | {"limbs": limbs, "_dtype": self._dtype.name, "version": version}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _accumulator_file.check_version("the pickle", state["version"])
        vars(self).update(state, _dtype=_core.Dtype[state["_dtype"]])
        del vars(self)["version"]
        with self._turn():  # the first, as in the constructor
            pass


def _holding_call(name: str, array: object) -> Call:
    """For an array that says where the limbs are to be."""
    call = Call(name, None, array)
    call.drops_gradients = True
    if isinstance(call.library, Jax):
        raise call.error("JAX's arrays cannot be written: use NumPy, PyTorch or CuPy", TypeError)
    return call


def _shape_and_dtype(call: Call, name: str, table: object) -> tuple[Shape, _core.Dtype]:
    if isinstance(table, Accumulator):
        return table.shape, table._dtype
    array = table if isinstance(table, RowSparse) else call.array(name, table)[1]
    return tuple(array.shape), call.dtype(name, array.dtype)
