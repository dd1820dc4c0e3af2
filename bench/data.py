"""Operands, drawn where they are used from PyTorch's seeded generator."""

import torch
from torch import Tensor

from bench.cases import Case


def empty(case: Case, *shape: int) -> Tensor:
    """In the case's dtype and layout."""
    *lines, width = shape
    if case.layout == "misaligned":
        return torch.empty(torch.Size(shape).numel() + 1, dtype=case.element)[1:].view(shape)
    if case.layout == "sliced":
        return torch.empty(*lines, 2 * width, dtype=case.element)[..., :width]
    if case.layout == "strided":
        return torch.empty(*lines, 2 * width, dtype=case.element)[..., ::2]
    return torch.empty(shape, dtype=case.element)


def _popularity(case: Case) -> Tensor:
    """A power law over shuffled rows."""
    return (torch.randperm(case.rows) + 1).double() ** -case.zipf


def index(case: Case) -> Tensor:
    """The case's `n` destinations among its `rows`."""
    if case.order == "hot":
        return torch.full((case.n,), case.rows // 2)
    if case.order == "distinct":
        return torch.randperm(case.rows)[: case.n]
    if case.order == "routed":
        return torch.randperm(case.n) % case.rows
    if case.zipf == 0:
        drawn = torch.randint(case.rows, (case.n,))
    else:
        ends = _popularity(case).cumsum(0)
        drawn = torch.searchsorted(ends[:-1], torch.rand(case.n, dtype=torch.float64) * ends[-1])
    return drawn.sort().values if case.order == "sorted" else drawn


def even_ids(rows: int, stored: int) -> Tensor:
    """One id from each of `stored` equal stretches, which takes no memory for the rows."""
    stretch = rows // stored
    return torch.arange(stored) * stretch + torch.randint(stretch, (stored,))


def stored_ids(case: Case) -> list[Tensor]:
    """For each input, `stored` distinct ids in ascending order."""
    if case.zipf == 0:
        return [even_ids(case.rows, case.stored) for _ in range(case.inputs)]
    popularity = _popularity(case).float()
    return [popularity.multinomial(case.stored).sort().values for _ in range(case.inputs)]
