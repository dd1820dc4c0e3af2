"""Sums over ``torch.distributed``, with the same bits on every rank.

Each row or shard has an owner. Ranks send their addends to the owners, an owner sums them, and the
finished sums go to everyone. No rounded partial sum ever travels. With exact sums, the bits do not
depend on which rank holds which addend either, nor on the number of ranks.

If a rank's input is bad, its part of the work fails, or the ranks' shapes, dtypes or options
differ, all of them raise ValueError, and the group stays usable.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import torch
import torch.distributed as dist
from torch import Tensor

import samesum
from samesum import Accumulator, RowSparse, _core
from samesum._arrays import Bounds
from samesum.distributed import _messages
from samesum.distributed._messages import Group, Ranks, in_step
from samesum.torch import EmbeddingBags
from samesum.torch._tables.gradient import BagGradient, Entries

__all__ = ["HookState", "all_reduce", "average_gradient", "coalesce", "exact_hook"]


def coalesce(
    index: Tensor,
    values: Tensor,
    num_rows: int,
    group: Group = None,
    *,
    alpha: float = 1,
    bounds: Bounds = "error",
    dtype: torch.dtype | None = None,
) -> RowSparse:
    """Gives every rank the bits of ``samesum.coalesce(..., exact=True)`` over all ranks' entries.

    Args:
        index, values: this rank's entries, unsummed, as (N) and (N, ...). N may be 0.
        alpha, bounds, dtype: as for `samesum.coalesce`.

    >>> total = samesum.distributed.coalesce(ids, rows, len(table))  # doctest: +SKIP
    """
    with in_step("coalesce", group) as ranks:
        return _coalesce(index, values, num_rows, ranks, bounds, alpha=alpha, dtype=dtype)


def _coalesce(
    index: Tensor, values: Tensor, num_rows: int, ranks: Ranks, bounds: Bounds, **options: Any
) -> RowSparse:
    if not isinstance(index, Tensor) or not isinstance(values, Tensor):
        raise TypeError("index and values are not both PyTorch tensors")
    ranks.use(values.device)
    if index.ndim != 1 or values.shape[:1] != index.shape:
        raise ValueError(
            f"index has shape {tuple(index.shape)} and values {tuple(values.shape)}, "
            "not (N) and (N, ...)"
        )
    none = samesum.coalesce(index[:0], values[:0], num_rows, **options)  # checks the options
    rows = _core.plan_keys(_core.plan(index, num_rows, bounds)).long()  # num_rows if skipped
    _core.wait(rows)
    ranks.require("coalesce", none.shape, values.dtype, float(options["alpha"]), none.dtype)
    if bounds == "skip":
        is_kept = rows < num_rows
        rows, values = rows[is_kept], values[is_kept]
    return _sum_entries(rows, values, num_rows, ranks, **options)


def _sum_entries(
    rows: Tensor, values: Tensor, num_rows: int, ranks: Ranks, **options: Any
) -> RowSparse:
    (rows, values), _ = _messages.send_to_owners(*_messages.condensed(rows, values), ranks)
    mine = samesum.coalesce(rows, values, num_rows, exact=True, **options)
    return _messages.share_rows(mine, ranks)


@overload
def all_reduce(
    x: RowSparse | Sequence[RowSparse],
    group: Group = None,
    *,
    alpha: float = 1,
    dtype: torch.dtype | None = None,
    exact: bool = False,
) -> RowSparse: ...
@overload
def all_reduce(
    x: Tensor | Sequence[Tensor],
    group: Group = None,
    *,
    alpha: float = 1,
    dtype: torch.dtype | None = None,
    exact: bool = False,
) -> Tensor: ...
@overload
def all_reduce(x: Accumulator, group: Group = None, *, exact: bool = False) -> Accumulator: ...
def all_reduce(
    x: Any,
    group: Group = None,
    *,
    alpha: float = 1,
    dtype: torch.dtype | None = None,
    exact: bool = False,
) -> RowSparse | Tensor | Accumulator:
    """Gives every rank the bits of ``samesum.add_n`` over the ranks' ``x``, in rank order.

    Accumulators give a new one that holds every rank's addends. ``x`` is never changed.

    Args:
        x: a dense tensor, or a `RowSparse` of tensors, which may have no rows; on a device that the
            group's back end serves. With ``exact``, also a list of them, of any length but 0.
        alpha, dtype, exact: as for `samesum.add_n`; ``alpha=1 / world_size`` gives the mean.

    >>> gradient = samesum.torch.from_sparse_coo(table.weight.grad)  # doctest: +SKIP
    >>> total = samesum.distributed.all_reduce(gradient)  # doctest: +SKIP
    >>> table.weight.grad = samesum.torch.to_sparse_coo(total)  # doctest: +SKIP
    """
    with in_step("all_reduce", group) as ranks:
        if isinstance(x, Accumulator):
            return _merge_all(x, ranks, alpha, dtype)
        total: RowSparse | Tensor = _add_all(x, ranks, exact, alpha=alpha, dtype=dtype)
        return total


def _add_all(x: Any, ranks: Ranks, exact: bool, **options: Any) -> Any:
    addends = list(x) if isinstance(x, list | tuple) else [x]
    is_sparse = all(isinstance(each, RowSparse) for each in addends)
    tensors = [each.padded.values for each in addends] if is_sparse else addends
    if not addends or not all(isinstance(each, Tensor) for each in tensors):
        raise TypeError(
            "x is not a PyTorch tensor, a RowSparse of them, a list of either, or an Accumulator"
        )
    ranks.use(tensors[0].device)
    if len(addends) > 1 and not exact:
        raise ValueError("a list needs exact=True")
    if is_sparse:
        _ = samesum.add_n(addends, **options).rows  # waits for the verdict on the ids
    else:
        _check_dense(addends, options)
    first, kind = addends[0], "row-sparse" if is_sparse else "dense"
    alpha, dtype = float(options["alpha"]), options.get("dtype")
    ranks.require(kind, tuple(first.shape), first.dtype, alpha, dtype, bool(exact))
    if not is_sparse:
        return _messages.sum_by_shards(addends, ranks, exact=exact, **options)
    if exact:
        rows, values = torch.cat([a.rows for a in addends]), torch.cat([a.values for a in addends])
        return _sum_entries(rows, values, first.shape[0], ranks, **options)
    owned = _messages.send_to_owners(first.rows, first.values, ranks)
    mine = samesum.add_n(_messages.by_rank(*owned, first.shape), **options)
    return _messages.share_rows(mine, ranks)


def _check_dense(addends: list[Tensor], options: dict[str, Any]) -> None:
    if any(x.layout != torch.strided for x in addends):
        raise TypeError("x is a sparse tensor: see samesum.torch.from_sparse_coo")
    if len({(x.shape, x.dtype, x.device) for x in addends}) > 1:
        raise ValueError("the tensors of x differ in shape, dtype or device")
    samesum.add_n([addends[0].new_empty(0)], **options)


def _merge_all(x: Accumulator, ranks: Ranks, alpha: float, dtype: object) -> Accumulator:
    if _core.place_of(x.limbs)[0].name == "pyopencl":
        raise TypeError("x is pyopencl's: wrap x.limbs.get() in an Accumulator")
    if _core.place_of(x.limbs)[0].name == "CuPy":
        raise TypeError("x is CuPy's: wrap torch.as_tensor(x.limbs) in an Accumulator")
    ranks.use(_messages.limbs_of(x).device)
    if alpha != 1 or dtype is not None:
        raise ValueError("an accumulator takes alpha and dtype in result()")
    total = Accumulator.like(x)
    total.merge(x)
    _core.wait(total.limbs)
    ranks.require("accumulator", x.shape, x._dtype)
    _messages.sum_limbs(total, ranks)
    total.carry()
    _core.wait(total.limbs)
    return total


def average_gradient(bags: EmbeddingBags, group: Group = None) -> None:
    """Gives every rank's replica of ``bags`` the mean of their gradients, before a step.

    The ids and pooled gradients travel, and are joined in rank order. So replicas that start alike
    stay alike, bit for bit. A rank may have any batch, or no gradient.

    >>> loss.backward()  # doctest: +SKIP
    >>> samesum.distributed.average_gradient(model.bags)  # doctest: +SKIP
    """
    with in_step("average_gradient", group) as ranks:
        weight = bags.weight
        ranks.use(weight.device)
        own = BagGradient(weight, []) if weight.grad is None else weight.grad
        if not isinstance(own, BagGradient):
            raise TypeError("weight.grad did not come from the module's own backward")
        ranks.require("bags", bags.rows, bags.dim, weight.dtype)
        index, source, weights, values = own.entries()
        ones = values.new_ones(index.shape)
        per_id = ranks.gather(index.long(), source.long(), ones if weights is None else weights)
        (pooled,) = ranks.gather(values * (1 / ranks.size))
        parts = [Entries(*x) for x in zip(*per_id, pooled, strict=True) if len(x[-1])]
    weight.grad = BagGradient(weight, parts) if parts else weight.grad


@dataclass(frozen=True)
class HookState:
    """For `exact_hook`: the model's group, and what multiplies the sum; by default, to a mean."""

    group: Group = None
    alpha: float | None = None


def exact_hook(
    state: HookState | Group,
    bucket: dist.GradBucket,  # type: ignore[name-defined]  # PyTorch does not export it to checkers
) -> torch.futures.Future[Tensor]:
    """A communication hook for ``DistributedDataParallel`` that sums the gradients exactly.

    A sparse gradient's entries go through `coalesce`, unsummed.

    >>> model.register_comm_hook(None, samesum.distributed.exact_hook)  # doctest: +SKIP
    """
    state = state if isinstance(state, HookState) else HookState(state)
    # Not from a future's callback: ranks could then start their buckets' messages in other orders.
    with in_step("exact_hook", state.group) as ranks:
        x = bucket.buffer()
        alpha = 1 / ranks.size if state.alpha is None else state.alpha
        if x.is_sparse:
            total = _sum_sparse_gradient(x, ranks, alpha)
        else:
            ranks.never_wait()  # DDP has checked that the ranks' buckets are alike
            total = _add_all(x, ranks, exact=True, alpha=alpha)
    done: torch.futures.Future[Tensor] = torch.futures.Future(
        devices=[x.device] if x.is_cuda else None
    )
    done.set_result(total)
    return done


def _sum_sparse_gradient(x: Tensor, ranks: Ranks, alpha: float) -> Tensor:
    if x.sparse_dim() != 1:
        raise ValueError(f"a gradient has {x.sparse_dim()} sparse dimensions, not 1")
    total = _coalesce(x._indices()[0], x._values(), x.shape[0], ranks, "error", alpha=alpha)
    return torch.sparse_coo_tensor(
        total.rows[None], total.values, x.shape, is_coalesced=True, check_invariants=False
    )
