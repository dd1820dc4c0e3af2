"""The messages of `samesum.distributed`. Only addends, finished sums and integers travel."""

import contextlib
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import torch
import torch.distributed as dist
from torch import Tensor

import samesum
from samesum import Accumulator, RowSparse, _core

Group: TypeAlias = dist.ProcessGroup | None

_GOLDEN = 0x9E3779B97F4A7C15 - 2**64  # as an int64
_REFUSED = -1  # in place of a fingerprint, which is never negative
_MANY_ENTRIES = 16  # of one row, from which their sum's few terms are worth finding


class Ranks:
    """One call's messages, which `in_step` keeps in step.

    Whatever a rank computes or allocates, its next message is a `vote`. So a rank that fails at any
    point knows what the others will send next, and tells them there.
    """

    def __init__(self, name: str, group: Group) -> None:
        self.size = dist.get_world_size(group)
        self.owes_vote = True
        """False once a vote or the network has failed, since no rank then waits for another."""
        self._name, self._group = name, group
        self._backends = dict(x.split(":") for x in dist.get_backend_config(group).split(","))
        self._settings = self._backend = ""
        self._votes = True
        # The votes' device cannot depend on a good input.
        self._device = torch.device("cpu" if "cpu" in self._backends else min(self._backends))

    def use(self, device: torch.device) -> None:
        if device.type not in self._backends:
            raise ValueError(f"the group's back end does not serve tensors on {device}")
        self._backend = self._backends[device.type]
        if device.type == self._device.type:
            self._device = device

    def never_wait(self) -> None:
        """Drops the votes if they would wait for a GPU. All ranks must then send equal counts."""
        self._votes = self._device.type == "cpu"

    def require(self, *settings: object) -> None:
        """Of all ranks, at the next vote."""
        self._settings = repr((*settings, self._backend))

    def vote(
        self, numbers: list[int] | None = None, error: BaseException | None = None
    ) -> list[int]:
        """Sends number r to rank r, and returns the one from each. Raises on all ranks or none."""
        if not self._votes:
            return numbers or []
        digest = hashlib.sha256(self._settings.encode()).digest()
        mine = int.from_bytes(digest[:7], "big") if error is None else _REFUSED
        sent = torch.tensor([[mine, n] for n in numbers or [0] * self.size], device=self._device)
        received = torch.empty_like(sent)
        self.owes_vote = False
        dist.all_to_all_single(received, sent, group=self._group)
        fingerprints, arrived = received.T.tolist()
        if _REFUSED in fingerprints:
            rank = fingerprints.index(_REFUSED)
            cause = "" if error is None else f"; here, {type(error).__name__}: {error}"
            raise ValueError(
                f"{self._name}: rank {rank} has a bad input, or failed{cause}"
            ) from error
        for rank, other in enumerate(fingerprints):
            if other != fingerprints[0]:
                raise ValueError(
                    f"{self._name}: ranks 0 and {rank} differ in shape, dtype or options; "
                    f"here they are {self._settings}"
                )
        self.owes_vote = True
        return list(arrived)

    def send(self, collective: Callable[..., object], *calls: Sequence[object]) -> None:
        """Runs it on each list of arguments, once all ranks have theirs."""
        self.vote()
        self.owes_vote = False
        for arguments in calls:
            collective(*arguments, group=self._group)
        self.owes_vote = True

    def swap(self, counts: list[int], *sent: Tensor) -> tuple[list[Tensor], list[int]]:
        """Sends the next `counts[r]` rows of each to rank r. Gives what came, and from whom."""
        arriving = self.vote(counts)
        received = [x.new_empty((sum(arriving), *x.shape[1:])) for x in sent]
        pairs = zip(received, sent, strict=True)
        self.send(
            dist.all_to_all_single, *((y, x.contiguous(), arriving, counts) for y, x in pairs)
        )
        return received, arriving

    def gather(self, *sent: Tensor) -> list[list[Tensor]]:
        """Sends all the rows of each to every rank. Gives each one's pieces, by rank."""
        copies = (torch.cat([x] * self.size) for x in sent)
        received, counts = self.swap([len(sent[0])] * self.size, *copies)
        return [list(torch.split(x, counts)) for x in received]


@contextlib.contextmanager
def in_step(name: str, group: Group) -> Iterator[Ranks]:
    """The block ends on all ranks, or raises on all, and leaves no message unanswered."""
    ranks = Ranks(name, group)
    try:
        with torch.no_grad(), _core.DefaultFloatMode():
            yield ranks
    except Exception as error:
        if ranks.owes_vote:
            ranks.vote(error=error)
        raise
    except BaseException as interrupt:  # which must go on as itself
        if ranks.owes_vote:
            with contextlib.suppress(Exception):
                ranks.vote(error=interrupt)
        raise
    ranks.vote()


def _owners(rows: Tensor, ranks: int) -> Tensor:
    """By a multiplicative hash, so that ids with a common stride are spread too."""
    return (rows * _GOLDEN >> 32) % ranks


def send_to_owners(rows: Tensor, values: Tensor, ranks: Ranks) -> tuple[list[Tensor], list[int]]:
    """The rows that this rank owns with their values, in rank order, and how many each sent."""
    owners = _owners(rows, ranks.size)
    order = owners.argsort(stable=True)
    return ranks.swap(owners.bincount(minlength=ranks.size).tolist(), rows[order], values[order])


def by_rank(entries: list[Any], counts: list[int], shape: Sequence[int]) -> list[RowSparse]:
    parts = zip(*(x.split(counts) for x in entries), strict=True)
    return [RowSparse(rows, values, shape) for rows, values in parts]


def share_rows(mine: RowSparse, ranks: Ranks) -> RowSparse:
    """Every owner's finished rows."""
    pieces = zip(*ranks.gather(mine.rows, mine.values), strict=True)
    finished = [RowSparse(rows, values, mine.shape) for rows, values in pieces]
    total = samesum.add_n(finished).trimmed()  # owners share no row, so this only merges
    return RowSparse(total.rows, total.values, mine.shape)


def condensed(rows: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Fewer entries with the same exact sums, so that a hot row cannot flood its owner.

    A row's many entries become their rounded sum, the rounded rest, and so on until nothing is
    left. One whose sum is not finite keeps its entries. PyTorch's threads may flush subnormals, so
    it does no arithmetic on the terms, and finds zeros by their bytes: an exact zero is +0.
    """
    ids, places, counts = torch.unique(rows, return_inverse=True, return_counts=True)
    is_hot = counts >= _MANY_ENTRIES
    if not values.is_floating_point() or values.numel() == 0 or not is_hot.any():
        return rows, values
    ids, places = ids[is_hot], torch.where(is_hot, is_hot.cumsum(0) - 1, -1)[places]
    rest = Accumulator.like(values.new_empty((len(ids), *values.shape[1:])))
    rest.add(places, values, bounds="skip")
    term = rest.result()
    has_more = term.view(len(term), -1).isfinite().all(1)
    stays = (places < 0) | ~has_more[places]
    all_rows, all_values = [rows[stays]], [values[stays]]
    while len(left := has_more.nonzero()[:, 0]):
        all_rows.append(ids[left])
        all_values.append(term[left])
        rest.add(left, all_values[-1], weights=term.new_full(left.shape, -1))
        term = rest.result()
        has_more &= term.view(len(term), -1).view(torch.uint8).ne(0).any(1)
    return torch.cat(all_rows), torch.cat(all_values)


def sum_by_shards(addends: Sequence[Tensor], ranks: Ranks, **options: Any) -> Tensor:
    """Rank r sums shard r of every addend."""
    first = addends[0]
    shard = max(-(-first.numel() // ranks.size), 1)
    padded = first.new_zeros((len(addends), ranks.size * shard))
    for row, addend in zip(padded, addends, strict=True):
        row[: first.numel()].view(first.shape).copy_(addend)
    sent = padded.view(-1, ranks.size, shard).transpose(0, 1).reshape(-1, shard)
    (received,), _ = ranks.swap([len(addends)] * ranks.size, sent)
    mine: Any = samesum.add_n(received.unbind(), **options)
    total: Tensor = mine.new_empty((ranks.size, shard))
    ranks.send(dist.all_gather, (list(total), mine))
    return total.view(-1)[: first.numel()].view(first.shape)


def limbs_of(total: Accumulator) -> Tensor:
    """Never a copy, as `torch.as_tensor` would make under another default device."""
    return total.limbs if isinstance(total.limbs, Tensor) else torch.from_numpy(total.limbs)


def sum_limbs(total: Accumulator, ranks: Ranks) -> None:
    """In place, of carried limbs. Most of an element's words are 0 everywhere, and stay at home."""
    limbs = limbs_of(total)
    elements = math.prod(total.shape)
    words = limbs[:-1].view(elements, (len(limbs) - 1) // elements if elements else 1)
    is_used = words.any(0).to(torch.int32)
    ranks.send(dist.all_reduce, (is_used, dist.ReduceOp.MAX))
    used = is_used.nonzero()[:, 0]
    sent = torch.cat([words[:, used].reshape(-1), limbs[-1:]])
    ranks.send(dist.all_reduce, (sent,))
    words[:, used], limbs[-1] = sent[:-1].view(elements, len(used)), sent[-1]
