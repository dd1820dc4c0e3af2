"""Plans, and what an operation needs to know of an index or a plan."""

import contextlib
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from samesum import _core
from samesum._call import Bounds, Call, place_of
from samesum._devices import DeviceLike
from samesum._libraries import HOST, Array, DType, Shape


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
        self._build(index, shape, bounds, sorted, device)
        _watcher(self)

    def _build(
        self,
        index: Array,
        shape: int | Sequence[int],
        bounds: Bounds,
        sorted: bool,
        device: DeviceLike,
    ) -> None:
        call = Call("Plan", device, index)
        view = call.index("index", index)
        self._describe(call, call.shape("shape", shape), view.shape, bounds)
        self._kind = "sorted" if sorted else "index"
        self._handle: _core.Plan = call.run(
            _core.plan_create, view, self.shape, call.bounds(bounds), bool(sorted)
        )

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
        plan._build_from_offsets(offsets, n, bounds, device)
        _watcher(plan)
        return plan

    def _build_from_offsets(
        self, offsets: Array, n: int, bounds: Bounds, device: DeviceLike
    ) -> None:
        call = Call("Plan.from_offsets", device, offsets)
        view, n = call.index("offsets", offsets), call.integer("n", n)
        self._handle = call.run(_core.plan_from_offsets, view, n, call.bounds(bounds))
        self._kind = "offsets"
        self._describe(call, (view.shape[0] - 1,), (n,), bounds)

    def _describe(self, call: Call, shape: Shape, index_shape: Shape, bounds: Bounds) -> None:
        self.shape, self._index_shape, self._bounds = shape, index_shape, bounds
        self.device = call.device or ("cpu" if call.ordinal == HOST else f"cuda:{call.ordinal}")
        self._place = call.library, call.ordinal

    @property
    def _entries(self) -> int:
        return self._index_shape[-1] if self._index_shape else 1

    def __repr__(self) -> str:
        return f"<Plan of an index {self._index_shape} into {self.shape} on {self.device}>"

    def _destinations(self) -> Array:
        """Each entry's row-major one, or their number if it is skipped, in NumPy. It waits."""
        call = Call("Plan", self.device, self)
        is_narrow = math.prod(self.shape) < 2**31
        dtype = _core.Dtype.int32 if is_narrow else _core.Dtype.int64
        keys, target = call.new((self._entries,), dtype)
        call.run(_core.plan_keys, target, self._handle)
        if call.ordinal != HOST:
            call.run(_core.sync)
        return call.library.to_host(keys)

    def _write_keys(self, out: Array) -> None:
        """`_destinations`, on the device and with no wait."""
        call = Call("Plan", self.device, out)
        call.run(_core.plan_keys, call.target("keys", out), self._handle)

    def __getstate__(self) -> dict[str, Any]:
        library, ordinal = self._place
        unsaved = ("_handle", "_place", "_stand_in")
        state = {name: x for name, x in vars(self).items() if name not in unsaved}
        # An empty array says where the plan was, and moves as the tensors saved beside it do.
        marker = library.empty((0,), "int8", ordinal)
        host_device = self.device if ordinal == HOST else None
        return state | {
            "_keys": self._destinations(),
            "_marker": marker,
            "device": host_device,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        keys, (library, ordinal) = state["_keys"], place_of([state["_marker"]])
        vars(self).update(
            {name: x for name, x in state.items() if name not in ("_keys", "_marker")}
        )
        kept = keys < math.prod(self.shape)
        device = self.device if ordinal == HOST else None
        if self._kind == "offsets":
            counts = np.bincount(keys[kept], minlength=self.shape[0])
            offsets = np.cumsum([kept.argmax() if kept.any() else 0, *counts])
            offsets = library.from_host(offsets, "int64", ordinal)
            self._build_from_offsets(offsets, len(keys), self._bounds, device)
            _watcher(self)
            return
        index = np.full((len(self.shape), len(keys)), np.iinfo(np.int64).max)
        if kept.any():
            index[:, kept] = np.unravel_index(keys[kept], self.shape)
        index = index.reshape(self._index_shape)
        is_broken = self._bounds != "skip" and not kept.all()
        first = library.from_host(np.zeros_like(index) if is_broken else index, "int64", ordinal)
        is_sorted = self._kind == "sorted"
        Plan.__init__(self, first, self.shape, bounds=self._bounds, sorted=is_sorted, device=device)
        if is_broken:
            self._break(library.from_host(index, "int64", ordinal))

    def _break(self, bad_index: Array) -> None:
        """Files of version 1 may hold a plan whose last build failed."""
        wait = Call("Plan", self.device, self).run
        wait(_core.sync)
        with contextlib.suppress(IndexError):
            self.rebuild(bad_index)
            wait(_core.sync)

    def counts(self, *, dtype: DType | None = None, out: Array | None = None) -> Array:
        """The number of entries of each destination, as int64 or int32.

        >>> samesum.Plan([2, 0, 2], 3).counts()
        array([1, 0, 2])
        """
        call = Call("Plan.counts", self.device, out, self)
        result, target = call.output(out, self.shape, _core.Dtype.int64, dtype)
        call.run(_core.plan_counts, target, self._handle)
        return result

    def rebuild(self, index: Array) -> None:
        """Builds it again in the same memory, from an index or offsets of the same shape.

        A CUDA graph can capture this. After a bad index, using the plan raises IndexError until it
        is rebuilt.

        >>> plan = samesum.Plan([2, 0, 2], 3)
        >>> plan.rebuild([1, 1, 1])
        >>> plan.counts()
        array([0, 3, 0])
        """
        call = Call("Plan.rebuild", self.device, index, self)
        view = call.index("index", index)
        try:
            call.run(_core.plan_rebuild, self._handle, view)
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


def bare_plan(
    index: Array, shape: int | Sequence[int], bounds: Bounds = "error", sorted: bool = False
) -> Plan:
    """For the plain functions alone. It saves what `samesum.torch` adds to a plan."""
    plan = Plan.__new__(Plan)
    plan._build(index, shape, bounds, sorted, None)
    return plan


def bare_plan_from_offsets(offsets: Array, n: int) -> Plan:
    """As `bare_plan`. Entries outside the offsets are skipped, as in PyTorch."""
    plan = Plan.__new__(Plan)
    plan._build_from_offsets(offsets, n, "skip", None)
    return plan


Index: TypeAlias = Array | Plan
Axis: TypeAlias = int | Sequence[int]


def index_input(call: Call, name: str, index: Index) -> tuple[_core.Tensor | _core.Plan, int, int]:
    """The index as C takes it, its number of coordinates K, and its number of entries N."""
    handle: _core.Tensor | _core.Plan
    if isinstance(index, Plan):
        call.device = call.device or index.device
        handle, shape = index._handle, index._index_shape
    else:
        handle = call.index(name, index)
        shape = handle.shape
        call.check_entries(name, shape[-1:] if len(shape) == 1 else ())
    return handle, shape[0] if len(shape) == 2 else 1, shape[-1] if shape else 1


def first_axis(call: Call, axis: Axis, coordinates: int, rank: int) -> int:
    """The first of the neighbouring axes that an index addresses, which `axis` must list."""
    if coordinates == 1 and type(axis) is int:
        return call.axis(axis, rank)
    axes = [call.axis(each, rank) for each in (axis if isinstance(axis, Sequence) else [axis])]
    if not axes or axes != list(range(axes[0], axes[0] + coordinates)):
        raise call.error(
            f"axis is {axis}, but an index of shape ({coordinates}, N) needs {coordinates} "
            "neighbouring axes in ascending order"
        )
    return axes[0]


def with_axes(shape: Shape, first: int, count: int, extents: Shape) -> Shape:
    """`shape` with `count` axes from `first` on replaced by `extents`."""
    return (*shape[:first], *extents, *shape[first + count :])
