"""Scatters into a dense tensor.

Each takes `out`, which is `self` or else None for a new tensor, and then its operator's arguments.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum import _core
from samesum._arrays import with_axes
from samesum._torch_private.dispatcher import share_memory
from samesum.torch._operators.indices import unexpanded
from samesum.torch._overrides.checks import (
    INDEX_TYPES,
    Declined,
    Mismatch,
    require,
    require_alike,
    require_indices,
)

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


def _coordinates(self: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The integer index of each indexed dimension; a mask gives one for each of its own."""
    found: dict[int, Tensor] = {}
    dim = 0
    for index in indices:
        if index is None:
            dim += 1
            continue
        require(index.is_cpu or index.device == self.device)
        if index.dtype in MASK_TYPES:
            require(index.ndim > 0 and index.shape == self.shape[dim : dim + index.ndim])
            found.update(enumerate(index.to(self.device).nonzero(as_tuple=True), dim))
            dim += index.ndim
        else:
            require(index.dtype in INDEX_TYPES)
            found[dim] = index.to(self.device) if index.is_cpu else index
            dim += 1
    require(found and dim <= self.ndim)
    return found


def broadcasts(shape: Sequence[int], to: Sequence[int]) -> bool:
    pairs = zip(reversed(shape), reversed(to), strict=False)
    return len(shape) <= len(to) and all(n in (1, m) for n, m in pairs)


def _joined(indices: list[Tensor]) -> tuple[Tensor, torch.Size]:
    """As one index of K coordinates, and the shape that they broadcast to."""
    if len(indices) == 1:
        return indices[0].flatten(), indices[0].shape
    try:
        indices = torch.broadcast_tensors(*indices)  # type: ignore[no-untyped-call]
    except RuntimeError:
        require(False)
    return torch.stack(indices).view(len(indices), indices[0].numel()), indices[0].shape


def index_put(
    out: Tensor | None, self: Tensor, indices: Sequence[Tensor | None], values: Tensor, *how: bool
) -> Tensor:
    """The first of `how` says whether it accumulates."""
    write: Any = samesum.index_add if how and how[0] else samesum.assign
    require(values.dtype == self.dtype)
    require(values.device == self.device or (values.is_cpu and values.ndim == 0))
    found = _coordinates(self, indices)
    dims, count = list(found), len(found)
    index, entries = _joined(list(found.values()))
    out = self.clone() if out is None else out
    if 0 in out.stride() and out.numel() and unexpanded(out).shape != out.shape:
        raise Declined("the table is expanded")
    # As in NumPy, the entries come first unless the indexed dimensions are neighbours.
    first = dims[0] if dims[-1] - dims[0] == count - 1 else 0
    axes = tuple(range(first, first + count))
    table = out if tuple(dims) == axes else out.movedim(dims, axes)
    shape = with_axes(table.shape, first, count, entries)
    rows = with_axes(table.shape, first, count, (entries.numel(),))
    if values.shape != rows or shape != rows:
        require(broadcasts(values.shape, shape))
        values = values.to(self.device).expand(shape).reshape(rows)
    axis = axes if count > 1 else first
    write(table, index, values, axis=axis, bounds="wrap", out=table)
    return out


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
