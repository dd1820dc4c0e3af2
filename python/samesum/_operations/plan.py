"""Plans: an index that is checked and grouped once."""

import contextlib
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from samesum import _core
from samesum._arrays import HOST, Array, Bounds, DType, Shape
from samesum._devices import DeviceLike
from samesum._operations import method


class Plan:
    """An index that is checked and grouped once. It goes wherever an index or ``h`` goes.

    It serves calls of any width and dtype on its device, with the same bits as the index, to which
    it keeps no reference. Calls on host arrays run on the plan's device unless they name one. A
    copy or a pickle waits for the device, and gives a plan of its own.

    Args:
        index: (N), (K, N) or a scalar.
        shape: the extents of the K axes that it addresses.
        sorted: says that the index never decreases, now and when it is rebuilt.

    >>> plan = samesum.Plan([2, 0, 2], 3)
    >>> samesum.scatter_sum([1.0, 2.0, 4.0], plan, 3)
    array([2., 0., 5.])
    """

    shape: Shape
    device: str
    """The name of the device that holds it."""
    _stand_in: Array = None
    """The tensor that `samesum.torch` gives its operators in the plan's place."""

    def __init__(
        self,
        index: Array,
        shape: int | Sequence[int],
        *,
        bounds: Bounds = "error",
        sorted: bool = False,
        device: DeviceLike = None,
    ) -> None:
        handle = _core.plan(index, shape, bounds, sorted, device)
        self._hold(handle, "sorted" if sorted else "index", bounds)

    @classmethod
    def from_offsets(
        cls, offsets: Array, n: int, *, bounds: Bounds = "error", device: DeviceLike = None
    ) -> "Plan":
        """From CSR offsets: destination r has entries ``offsets[r]`` to ``offsets[r + 1] - 1``.

        The offsets never decrease, and run from 0 to ``n``, the number of entries. With
        ``bounds="skip"`` they may leave entries out at either end. `rebuild` takes offsets too.

        >>> samesum.scatter_sum([1.0, 2.0, 4.0, 8.0], samesum.Plan.from_offsets([0, 2, 2, 4], 4), 3)
        array([ 3.,  0., 12.])
        """
        plan = cls.__new__(cls)
        plan._hold(_core.plan_from_offsets(offsets, n, bounds, device), "offsets", bounds)
        return plan

    def _hold(self, handle: _core.Plan, kind: str, bounds: Bounds) -> None:
        self._handle, self._kind, self._bounds = handle, kind, bounds
        self.shape, self._index_shape, self.device = handle.shape, handle.index_shape, handle.device
        _watcher(self)

    def __repr__(self) -> str:
        return f"<Plan of an index {self._index_shape} into {self.shape} on {self.device}>"

    def __getstate__(self) -> dict[str, Any]:
        library, ordinal = _core.place_of(self)
        keys = _core.plan_keys(self)
        _core.wait(self)
        state = {name: x for name, x in vars(self).items() if name not in ("_handle", "_stand_in")}
        return state | {
            "_keys": library.to_host(keys),
            # An empty array says where the plan was, and moves as the tensors saved beside it do.
            "_marker": library.empty((0,), "int8", ordinal),
            "device": self.device if ordinal == HOST else None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        keys = vars(self).pop("_keys")
        library, ordinal = _core.place_of(vars(self).pop("_marker"))
        kept, device = keys < math.prod(self.shape), self.device if ordinal == HOST else None
        if self._kind == "offsets":
            counts = np.bincount(keys[kept], minlength=self.shape[0])
            offsets = np.cumsum([kept.argmax() if kept.any() else 0, *counts])
            offsets = library.from_host(offsets, "int64", ordinal)
            handle = _core.plan_from_offsets(offsets, len(keys), self._bounds, device)
            self._hold(handle, self._kind, self._bounds)
            return
        index = np.full((len(self.shape), len(keys)), np.iinfo(np.int64).max)
        if kept.any():
            index[:, kept] = np.unravel_index(keys[kept], self.shape)
        index = index.reshape(self._index_shape)
        is_broken = self._bounds != "skip" and not kept.all()
        first = library.from_host(np.zeros_like(index) if is_broken else index, "int64", ordinal)
        is_sorted = self._kind == "sorted"
        Plan.__init__(self, first, self.shape, bounds=self._bounds, sorted=is_sorted, device=device)
        if is_broken:  # files of version 1 may hold a plan whose last build failed
            _core.wait(self)
            with contextlib.suppress(IndexError):
                self.rebuild(library.from_host(index, "int64", ordinal))
                _core.wait(self)

    @method
    def counts(self, *, dtype: DType | None = None, out: Array | None = None) -> Array:
        """The number of entries of each destination, as int64 or int32.

        >>> samesum.Plan([2, 0, 2], 3).counts()
        array([1, 0, 2])
        """

    def rebuild(self, index: Array) -> None:
        """Builds it again in the same memory, from an index or offsets of the same shape.

        A CUDA graph can capture this. After a bad index, using the plan raises IndexError until it
        is rebuilt.

        >>> plan = samesum.Plan([2, 0, 2], 3)
        >>> plan.rebuild([1, 1, 1])
        >>> plan.counts()
        array([0, 3, 0])
        """
        try:
            _core.plan_rebuild(self, index)
        finally:
            _watcher(self)


_unwatched: "weakref.WeakSet[Plan]" = weakref.WeakSet()
_watcher: Callable[[Plan], None] = _unwatched.add


def watch(watcher: Callable[[Plan], None]) -> None:
    """Calls `watcher` with each plan that there is, and from now on after each is built."""
    global _watcher
    _watcher = watcher
    while _unwatched:
        watcher(_unwatched.pop())


Index: TypeAlias = Array | Plan
Axis: TypeAlias = int | Sequence[int]
