"""Scatters into a dense tensor.

Each takes `out`, which is `self` or else None for a new tensor, and then its operator's arguments.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum import _core
from samesum._torch_private.dispatcher import share_memory
from samesum.torch._overrides.checks import Mismatch, require, require_alike, require_indices

MASK_TYPES = (torch.bool, torch.uint8)


def real_alpha(values: Tensor, alpha: complex) -> tuple[Tensor, float]:
    """The two with the same product, and an alpha that samesum takes."""
    if not isinstance(alpha, complex):
        return values, alpha
    require(values.is_complex() or alpha.imag == 0)
    return (values * alpha, 1) if alpha.imag else (values, alpha.real)


def over_counts(table: Tensor, index: Any, out: Tensor | None = None, **how: Any) -> Tensor:
    """Each row over the number of entries that go to it. One with none stays as it is."""
    return samesum.scatter_mean(None, index, len(table), a=table, a_is="addend", out=out, **how)


def _matched(result: Tensor | None) -> Tensor:
    if result is None:
        raise Mismatch
    return result


def index_add(
    out: Tensor | None, self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: complex = 1
) -> Tensor:
    source, alpha = real_alpha(source, alpha)
    return _matched(_core.reduce_rows(out, self, dim, index, source, "sum", "entry", alpha))


def index_reduce(out: Tensor | None, *args: Any, include_self: bool = True) -> Tensor:
    require(args[4] != "sum")
    return _matched(_core.reduce_rows(out, *args, "entry" if include_self else "fill"))


def scatter_reduce(out: Tensor | None, *args: Any, include_self: bool = True) -> Tensor:
    """With no `reduce`, it is `scatter_add`."""
    if include_self:
        return _matched(_core.reduce_elements(out, *args))
    src, reduce = args[3:]
    # A sum first zeroes its destinations, before any check that they overlap the values.
    require(reduce != "sum" or out is None or not share_memory(out, src))
    return _matched(_core.reduce_elements(out, *args, "fill"))


def scatter(
    out: Tensor | None, self: Tensor, dim: int, index: Tensor, src: Tensor | complex, reduce: str
) -> Tensor:
    require(reduce == "add")
    if not isinstance(src, Tensor):
        src = self.new_full((), src).expand(index.shape)
    return scatter_reduce(out, self, dim, index, src)


def index_put(
    out: Tensor | None, self: Tensor, indices: Sequence[Tensor | None], values: Tensor, *how: bool
) -> Tensor:
    """The first of `how` says whether it accumulates. A mask becomes an index for each axis."""
    plain: list[Tensor | None] = []
    for index in indices:
        if index is not None and index.dtype in MASK_TYPES:
            require(index.ndim > 0 and index.shape == self.shape[len(plain) :][: index.ndim])
            plain += index.nonzero(as_tuple=True)
        else:
            plain.append(index)
    if len({x.dtype for x in plain if x is not None}) > 1:
        plain = [x.long() if x is not None and x.dtype == torch.int32 else x for x in plain]
    plain = [x.to(self.device) if x is not None and x.is_cpu else x for x in plain]
    values = values.to(self.device) if values.is_cpu and values.ndim == 0 else values
    out = self.clone() if out is None else out
    return _matched(_core.aten._index_put_impl_(out, plain, values, *how))


def put(out: Tensor | None, self: Tensor, index: Tensor, source: Tensor, _: bool) -> Tensor:
    require_alike(self, source)
    require_indices(self, index)
    require(index.dtype == torch.int64 and index.numel() == source.numel())
    out = self.clone() if out is None else out
    table, coordinates = out.view(-1) if out.is_contiguous() else out, [index.reshape(-1)]
    for extent in reversed(table.shape[1:]):  # only the first can be negative or out of range
        coordinates[:1] = coordinates[0] // extent, coordinates[0] % extent
    index_put(table, table, coordinates, source.reshape(-1), True)
    return out
