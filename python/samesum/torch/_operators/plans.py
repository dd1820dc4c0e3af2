"""Plans as arguments of the operators, which take only tensors.

A plan owns a *stand-in*: an index tensor with the same meaning, which no user sees. The operators
and all their rules take that for an ordinary index. A kernel that is handed that very object runs
on the plan. One that is handed a copy gives the same bits, and groups the entries again.

An operator must never return a stand-in, since a compiler may reuse a result for other values.
"""

import contextlib
import math
import weakref
from collections.abc import Sequence
from typing import Any, get_args

import torch
from torch import Tensor

from samesum import Plan, _core
from samesum._arrays import HOST, Bounds, library_of
from samesum._operations.plan import watch
from samesum._torch_private import autograd

_BOUNDS = get_args(Bounds)


def _new_stand_in(plan: Plan) -> Tensor:
    ordinal, entries = _core.place_of(plan)[1], plan._index_shape[-1:] or (1,)
    shape = entries if len(plan.shape) == 1 else (len(plan.shape), *entries)
    dtype = torch.int32 if math.prod(plan.shape) < 2**31 else torch.int64
    stand_in = torch.empty(shape, dtype=dtype, device="cpu" if ordinal == HOST else ordinal)
    _core.stand_ins[id(stand_in)] = plan._handle
    weakref.finalize(stand_in, _core.stand_ins.pop, id(stand_in)).atexit = False
    return stand_in


def _write_stand_in(plan: Plan) -> None:
    """The write changes its version, so a backward that had saved it refuses to run."""
    if plan._stand_in is None:
        plan._stand_in = _new_stand_in(plan)
    stand_in = plan._stand_in
    keys = stand_in if len(plan.shape) == 1 else stand_in[0]
    # A broken plan writes no keys. They are then out of range, so that a copy of them is refused.
    with contextlib.suppress(*() if stand_in.is_cuda else (IndexError,)):
        _core.plan_keys(plan, keys.fill_(math.prod(plan.shape)))
    for axis in range(len(plan.shape) - 1, 0, -1):  # a skipped entry ends beyond the first axis
        extent = max(plan.shape[axis], 1)
        torch.remainder(keys, extent, out=stand_in[axis])
        keys.floor_divide_(extent)


def _follow(plan: Plan) -> None:
    """A plan of tensors cannot wait for its first use, which may be in a graph."""
    if plan._stand_in is not None or _core.place_of(plan)[0] is library_of(Tensor):
        autograd.unobserved(_write_stand_in, plan)


watch(_follow)


def _stand_in(name: str, argument: str, plan: Plan, extents: Sequence[int]) -> Tensor:
    if plan.shape != tuple(extents):
        shapes = f"{plan.shape}, but the call has {tuple(extents)}"
        raise ValueError(f"{name}: {argument} is a plan for extents {shapes}")
    if plan._stand_in is None:
        if torch.compiler.is_compiling() or _core.place_of(plan)[1] != HOST:
            raise TypeError(f"{name}: {argument} is a plan that was not built from a tensor")
        autograd.unobserved(_write_stand_in, plan)
    return plan._stand_in


def index_shape(index: Tensor | Plan) -> tuple[int, ...]:
    return index._index_shape if isinstance(index, Plan) else index.shape


def as_tensors(
    name: str,
    index: Any,
    extents: Sequence[int],
    bounds: str,
    sorted: bool,
    source: Any = None,
    source_rows: int = 0,
) -> tuple[Tensor, Tensor | None, str, bool]:
    """An operator's index, source, bounds and sorted, where either of the first two may be a plan.

    A plan has its own policy, so the bounds may be a pair: see `policies`.
    """
    if not isinstance(index, Plan) and not isinstance(source, Plan):
        return index, source, bounds, sorted
    if bounds not in _BOUNDS:
        raise ValueError(f"{name}: bounds is {bounds!r}, not 'error', 'skip' or 'wrap'")
    # None for a stand-in that is all in range, which any policy serves.
    own: str | None = bounds
    sources: str | None = None if source is None else bounds
    if isinstance(source, Plan):
        sources = "skip" if source._bounds == "skip" else None
        source = _stand_in(name, "source", source, (source_rows,))
    if isinstance(index, Plan):
        own = "skip" if index._bounds == "skip" else None
        sorted = index._kind != "index" and sources != "skip"
        index = _stand_in(name, "index", index, extents)
    if own and sources and own != sources:
        return index, source, f"{own},{sources}", sorted
    return index, source, own or sources or "error", sorted


def policies(bounds: str) -> tuple[str, str]:
    """The index's and the source's. An operator's bounds are one for both, or "skip,error"."""
    own, _, sources = bounds.partition(",")
    return own, sources or own
