"""Reductions along one dimension, by an index that broadcasts as torch_scatter's does."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

import samesum
from samesum import Plan
from samesum._arrays import with_axes
from samesum._torch_private.dispatcher import share_memory
from samesum.torch._functions.arguments import from_first, must_widen, wide
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.dispatch import is_direct
from samesum.torch._operators.indices import largest, only_line, unexpanded, with_length
from samesum.torch._operators.plans import as_tensors
from samesum.torch._switch.coverage import switches


class Groups(NamedTuple):
    """Where the entries along `dim` go, among `size` destinations."""

    name: str
    """The function's, for its errors."""
    where: Tensor
    """A vector, or an index with the rank of the data and its extent along `dim`."""
    dim: int
    size: int
    bounds: str
    sorted: bool
    exact: bool = False


def padded_shape(index: Tensor, rank: int, dim: int) -> tuple[int, ...]:
    """A vector lies along `dim`. Any other index gets more dimensions at its end."""
    shape = (*(1,) * (dim if index.ndim == 1 else 0), *index.shape)
    return shape + (1,) * (rank - len(shape))


def aligned(name: str, index: Tensor, shape: tuple[int, ...], dim: int) -> Tensor:
    """The index as `Groups` holds it, for entries of this shape."""
    # A compiler may not know an extent that depends on the data, so it is asked no more than this.
    if not torch.compiler.is_compiling() and index.shape == (shape[dim],):
        return index
    own = padded_shape(index, len(shape), dim)
    fits = ((n == 1) | (n == m) for n, m in zip(own, shape, strict=True))
    if len(own) > len(shape) or not all(fits):
        message = f"index has shape {tuple(index.shape)}, which does not broadcast to"
        raise ValueError(f"{name}: {message} {tuple(shape)} along dim {dim}")
    index = with_length(
        unexpanded(index if len(own) == index.ndim else index.view(own)), dim, shape[dim]
    )
    vector = only_line(index, dim)
    return index if vector is None else vector


def extent_of_out(name: str, out: Tensor, src: Tensor, dim: int) -> int:
    if out.ndim != src.ndim or out.shape != with_axes(src.shape, dim, 1, (out.shape[dim],)):
        shapes = f"{tuple(out.shape)} and src {tuple(src.shape)}"
        raise ValueError(f"{name}: out has shape {shapes}, which differ apart from dim {dim}")
    return out.shape[dim]


def groups_of(
    name: str,
    src: Tensor,
    index: Tensor | Plan,
    dim: int,
    out: Tensor | None,
    size: int | None,
    sorted: bool = False,
    exact: bool = False,
) -> Groups:
    dim = from_first(name, dim, src.ndim)
    if out is not None:
        size = extent_of_out(name, out, src, dim)
    elif size is not None and size < 0:
        raise ValueError(f"{name}: dim_size is {size}, below 0")
    if isinstance(index, Plan):
        size = index.shape[0] if size is None else size
        where, _, bounds, sorted = as_tensors(name, index, (size,), "error", sorted)
        if where.shape[0] != src.shape[dim]:
            entries = f"{where.shape[0]} entries, but src has {src.shape[dim]} along dim {dim}"
            raise ValueError(f"{name}: index is a plan of {entries}")
        return Groups(name, where, dim, size, bounds, sorted, exact)
    where = aligned(name, index, src.shape, dim)
    if size is None:
        size = int(largest(where)) + 1 if index.numel() else 0
    return Groups(name, where, dim, size, "error", sorted, exact)


def continued(out: Tensor, src: Tensor, groups: Groups, alpha: float | None) -> Tensor:
    """Adds to `out`, or with no `alpha` averages. Without derivatives it takes no copy of `out`."""
    _, index, dim, size, bounds, sorted, exact = groups
    widens = must_widen(src, out)
    is_plain = not widens and is_direct(out, src, index)
    if not is_plain or share_memory(out, src) or share_memory(out, index):
        operands = *((wide(src), wide(out)) if widens else (src, out)), index, dim
        if alpha is None:
            return out.copy_(ops.scatter_mean_from(*operands, bounds, sorted, exact))
        op = ops.index_add if index.ndim == 1 else ops.add_along_axis
        return out.copy_(op(*operands, alpha, bounds, sorted, exact))
    exact = exact or switches.is_exact
    how: Any = {"axis": dim, "bounds": bounds, "sorted": sorted, "exact": exact, "out": out}
    if alpha is None:
        samesum.scatter_mean(src, index, size, a=out, a_is="addend", **how)
    else:
        add = samesum.index_add if index.ndim == 1 else samesum.add_along_axis
        add(out, index, src, alpha=alpha, **how)
    return out


def sums(src: Tensor, groups: Groups, out: Tensor | None = None) -> Tensor:
    _, index, dim, size, bounds, sorted, exact = groups
    if out is not None:
        return continued(out, src, groups, 1)
    if index.ndim > 1:
        return ops.sum_along_axis(src, size, index, dim, bounds, sorted, exact)
    indexing = index, None, dim, 1, bounds, True, sorted, exact
    return ops.scatter_sum(src, None, with_axes(src.shape, dim, 1, (size,)), src.dtype, *indexing)


def averages(src: Tensor, groups: Groups, out: Tensor | None = None) -> Tensor:
    _, index, dim, size, bounds, sorted, exact = groups
    if out is None:
        return ops.scatter_mean(src, size, index, dim, bounds, sorted, exact)
    return continued(out, src, groups, None)


def extremes(
    src: Tensor, groups: Groups, out: Tensor | None = None, *, is_minimum: bool
) -> tuple[Tensor, Tensor]:
    """With their positions, or -1."""
    name, index, dim, size, bounds, sorted, _ = groups
    if out is not None and out.dtype != src.dtype:
        if not must_widen(src, out) and not must_widen(out, src):
            raise TypeError(f"{name}: out is {out.dtype}, but src is {src.dtype}")
        src = src.to(out.dtype)
    if out is None:
        return ops.scatter_extreme(src, size, index, dim, is_minimum, bounds, sorted)
    result, position = ops.scatter_extreme_from(src, out, index, dim, is_minimum, bounds, sorted)
    return out.copy_(result), position


def taken(table: Tensor, groups: Groups) -> Tensor:
    """Each entry's element of a table. A skipped entry gives 0."""
    _, index, dim, _, bounds, sorted, exact = groups
    if index.ndim == 1:
        return ops.gather(table, None, index, dim, bounds, sorted, exact)
    return ops.take_along_axis(table, index, dim, bounds, sorted, exact)
