"""The messages of `samesum.distributed`. Only addends, finished sums and integers travel."""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor

import samesum
from samesum import Accumulator, RowSparse

Group: TypeAlias = dist.ProcessGroup | None

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # as an int64
_REFUSED = -1  # in place of a fingerprint, which is never negative
_MANY_ENTRIES = 16  # of one row, from which their sum's few terms are worth finding


def agree(name: str, check: Callable[[], object], device: torch.device, group: Group) -> None:
    """`check` raises for a bad input, or returns the settings that all ranks must share.

    This raises on all ranks or on none, since one that left early would leave the others waiting.
    """
    refusal = None
    try:
        settings = check()
        fingerprint = int.from_bytes(hashlib.sha256(repr(settings).encode()).digest()[:7], "big")
    except (IndexError, TypeError, ValueError) as error:
        fingerprint, refusal = _REFUSED, error
    fingerprints = swap_numbers([fingerprint] * dist.get_world_size(group), device, group)
    if _REFUSED in fingerprints:
        rank = fingerprints.index(_REFUSED)
        cause = "" if refusal is None else f"; here, {refusal}"
        raise ValueError(f"{name}: rank {rank} has a bad input{cause}") from refusal
    for rank, other in enumerate(fingerprints):
        if other != fingerprints[0]:
            raise ValueError(
                f"{name}: ranks 0 and {rank} differ in shape, dtype or options; "
                f"here they are {settings}"
            )


def swap_numbers(numbers: list[int], device: torch.device, group: Group) -> list[int]:
    """Sends number r to rank r, and returns the one from each rank."""
    sent = torch.tensor(numbers, device=device)
    received = torch.empty_like(sent)
    dist.all_to_all_single(received, sent, group=group)
    return received.tolist()


def _swap(sent: Tensor, counts: list[int], arriving: list[int], group: Group) -> Tensor:
    """Sends the next `counts[r]` rows to rank r, and returns what came, in rank order."""
    received = sent.new_empty((sum(arriving), *sent.shape[1:]))
    dist.all_to_all_single(received, sent.contiguous(), arriving, counts, group=group)
    return received


def _swap_rows(
    rows: Tensor, values: Tensor, counts: list[int], group: Group
) -> tuple[Tensor, Tensor, list[int]]:
    arriving = swap_numbers(counts, rows.device, group)
    return _swap(rows, counts, arriving, group), _swap(values, counts, arriving, group), arriving


def _owners(rows: Tensor, ranks: int) -> Tensor:
    """By a multiplicative hash, so that ids with a common stride are spread too."""
    return (rows * _GOLDEN >> 32) % ranks


def send_to_owners(rows: Tensor, values: Tensor, group: Group) -> tuple[Tensor, Tensor, list[int]]:
    """The rows that this rank owns, in rank order, and how many came from each rank."""
    ranks = dist.get_world_size(group)
    owners = _owners(rows, ranks)
    order = owners.argsort(stable=True)
    return _swap_rows(rows[order], values[order], owners.bincount(minlength=ranks).tolist(), group)


def by_rank(rows: Any, values: Any, counts: list[int], shape: Sequence[int]) -> list[RowSparse]:
    parts = zip(rows.split(counts), values.split(counts), strict=True)
    return [RowSparse(*part, shape) for part in parts]


def share_rows(mine: RowSparse, group: Group) -> RowSparse:
    """Every owner's finished rows."""
    ranks = dist.get_world_size(group)
    rows, values = (torch.cat([part] * ranks) for part in (mine.rows, mine.values))
    finished = by_rank(*_swap_rows(rows, values, [len(rows) // ranks] * ranks, group), mine.shape)
    total = samesum.add_n(finished).trimmed()  # owners share no row, so this only merges
    return RowSparse(total.rows, total.values, mine.shape)


def _by_row(flags: Tensor) -> Tensor:
    return flags.reshape(len(flags), -1).any(1)


def condensed(rows: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Fewer entries with the same exact sums, so that a hot row cannot flood its owner.

    A row's many entries become their rounded sum, the rounded rest, and so on until nothing is
    left. One whose sum is not finite keeps its entries.
    """
    ids, places, counts = torch.unique(rows, return_inverse=True, return_counts=True)
    is_hot = counts >= _MANY_ENTRIES
    if not values.is_floating_point() or values.numel() == 0 or not is_hot.any():
        return rows, values
    ids, places = ids[is_hot], torch.where(is_hot, is_hot.cumsum(0) - 1, -1)[places]
    rest = Accumulator.like(values.new_empty((len(ids), *values.shape[1:])))
    rest.add(places, values, bounds="skip")
    term = rest.result()
    has_more = ~_by_row(~term.isfinite())
    stays = (places < 0) | ~has_more[places]
    all_rows, all_values = [rows[stays]], [values[stays]]
    while len(left := has_more.nonzero()[:, 0]):
        all_rows.append(ids[left])
        all_values.append(term[left])
        rest.add(left, -all_values[-1])
        term = rest.result()
        has_more &= _by_row(term != 0)
    return torch.cat(all_rows), torch.cat(all_values)


def sum_by_shards(
    addends: Sequence[Tensor], counts: list[int], group: Group, **options: Any
) -> Tensor:
    """Rank r sums shard r of every addend. `counts` has each rank's number of them."""
    ranks, first = len(counts), addends[0]
    shard = max(-(-first.numel() // ranks), 1)
    padded = first.new_zeros((len(addends), ranks * shard))
    for row, addend in zip(padded, addends, strict=True):
        row[: first.numel()].view(first.shape).copy_(addend)
    sent = padded.view(-1, ranks, shard).transpose(0, 1).reshape(-1, shard)
    received = _swap(sent, [len(addends)] * ranks, counts, group)
    mine: Any = samesum.add_n(received.unbind(), **options)
    total: Tensor = mine.new_empty((ranks, shard))
    dist.all_gather(list(total), mine, group=group)
    return total.view(-1)[: first.numel()].view(first.shape)


def limbs_of(total: Accumulator) -> Tensor:
    """Never a copy, as `torch.as_tensor` would make under another default device."""
    return total.limbs if isinstance(total.limbs, Tensor) else torch.from_numpy(total.limbs)


def sum_limbs(total: Accumulator, group: Group) -> None:
    """In place, of carried limbs. Most of an element's words are 0 everywhere, and stay at home."""
    limbs = limbs_of(total)
    elements = math.prod(total.shape)
    words = limbs[:-1].view(elements, (len(limbs) - 1) // elements if elements else 1)
    is_used = words.any(0).to(torch.int32)
    dist.all_reduce(is_used, dist.ReduceOp.MAX, group=group)
    used = is_used.nonzero()[:, 0]
    sent = torch.cat([words[:, used].reshape(-1), limbs[-1:]])
    dist.all_reduce(sent, group=group)
    words[:, used], limbs[-1] = sent[:-1].view(elements, len(used)), sent[-1]
