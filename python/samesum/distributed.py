"""Summing row-sparse gradients over ``torch.distributed``, with the same bits on every rank.

Each row has an owner. Ranks send their rows to the owners, an owner sums a row's addends in rank
order, and the finished rows go to everyone. No partial sum ever travels.
"""

import hashlib
from collections.abc import Sequence

import torch
import torch.distributed as dist
from torch import Tensor

import samesum
from samesum import RowSparse

__all__ = ["all_reduce"]

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # as an int64
_REFUSED = -1  # in place of a fingerprint, which is never negative


def all_reduce(
    x: RowSparse,
    group: dist.ProcessGroup | None = None,
    *,
    alpha: float = 1,
    dtype: torch.dtype | None = None,
) -> RowSparse:
    """Gives every rank the bits of ``samesum.add_n`` over the ranks' ``x``, in rank order.

    If a rank's rows are bad, or the ranks' shapes, dtypes or options differ, all of them raise
    ValueError, and the group stays usable.

    Args:
        x: of PyTorch tensors, on a device that the group's back end serves. It may have no rows.
        alpha, dtype: as for `samesum.add_n`; ``alpha=1 / world_size`` gives the mean.

    >>> gradient = samesum.torch.from_sparse_coo(table.weight.grad)  # doctest: +SKIP
    >>> total = samesum.distributed.all_reduce(gradient)  # doctest: +SKIP
    >>> table.weight.grad = samesum.torch.to_sparse_coo(total)  # doctest: +SKIP
    """
    if not isinstance(x, RowSparse) or not isinstance(x.padded.values, Tensor):
        raise TypeError("all_reduce: x is not a RowSparse of PyTorch tensors")
    ranks = dist.get_world_size(group)
    with torch.no_grad():
        _agree(x, (x.shape, x.dtype, float(alpha), dtype), group)
        rows, values = x.rows, x.values
        owners = _owners(rows, ranks)
        order = owners.argsort(stable=True)
        counts = owners.bincount(minlength=ranks).tolist()
        addends = _exchange(rows[order], values[order], counts, x.shape, group)

        mine = samesum.add_n(addends, alpha=alpha, dtype=dtype)
        rows, values = (torch.cat([part] * ranks) for part in (mine.rows, mine.values))
        finished = _exchange(rows, values, [len(rows) // ranks] * ranks, x.shape, group)
        total = samesum.add_n(finished)  # owners share no row, so this only merges
        total = total.trimmed()
        return RowSparse(total.rows, total.values, x.shape)


def _owners(rows: Tensor, ranks: int) -> Tensor:
    """By a multiplicative hash, so that ids with a common stride are spread too."""
    return (rows * _GOLDEN >> 32) % ranks


def _agree(x: RowSparse, settings: object, group: dist.ProcessGroup | None) -> None:
    """Raises on all ranks or on none, since one that left early would leave the others waiting."""
    fingerprint = int.from_bytes(hashlib.sha256(repr(settings).encode()).digest()[:7], "big")
    refusal = None
    try:
        _ = samesum.add_n([x]).rows  # has the library check the ids, and waits for its verdict
    except (IndexError, TypeError, ValueError) as error:
        fingerprint, refusal = _REFUSED, error
    sent = [fingerprint] * dist.get_world_size(group)
    fingerprints = _swap_numbers(sent, x.padded.rows.device, group)
    if _REFUSED in fingerprints:
        rank = fingerprints.index(_REFUSED)
        cause = "" if refusal is None else f"; here, {refusal}"
        raise ValueError(f"all_reduce: rank {rank} has a bad input{cause}") from refusal
    for rank, other in enumerate(fingerprints):
        if other != fingerprints[0]:
            raise ValueError(
                f"all_reduce: ranks 0 and {rank} differ in shape, dtype or options; "
                f"here they are {settings}"
            )


def _swap_numbers(
    numbers: list[int], device: torch.device, group: dist.ProcessGroup | None
) -> list[int]:
    """Sends number r to rank r, and returns the one from each rank."""
    sent = torch.tensor(numbers, device=device)
    received = torch.empty_like(sent)
    dist.all_to_all_single(received, sent, group=group)
    return received.tolist()


def _exchange(
    rows: Tensor,
    values: Tensor,
    counts: list[int],
    shape: Sequence[int],
    group: dist.ProcessGroup | None,
) -> list[RowSparse]:
    """Sends the next `counts[r]` rows to rank r, and returns what came from each rank."""
    arriving = _swap_numbers(counts, rows.device, group)

    def swap(sent: Tensor) -> Sequence[Tensor]:
        received = sent.new_empty((sum(arriving), *sent.shape[1:]))
        dist.all_to_all_single(received, sent.contiguous(), arriving, counts, group=group)
        return received.split(arriving)  # type: ignore[no-any-return, no-untyped-call]

    return [RowSparse(*part, shape) for part in zip(swap(rows), swap(values), strict=True)]
