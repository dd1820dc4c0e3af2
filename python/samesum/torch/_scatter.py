"""The differentiable functions whose index may have an element for each of the data's."""

from typing import cast

import torch
from torch import Tensor

from samesum._call import Bounds
from samesum._plan import with_axes
from samesum.torch import _ops as ops
from samesum.torch._arguments import from_first, must_widen, rounded, wide
from samesum.torch._functions import aggregate, index_add
from samesum.torch._indices import largest, only_line, over_counts, unexpanded, with_length


def _broadcast(name: str, index: Tensor, operand: str, *shapes: tuple[int, ...]) -> torch.Size:
    try:
        return cast(torch.Size, torch.broadcast_shapes(*shapes))  # type: ignore[no-untyped-call]
    except RuntimeError:
        message = f"index has shape {tuple(index.shape)}, which does not broadcast against"
        raise ValueError(f"{name}: {message} {operand}") from None


def _check_rank(name: str, index: Tensor, a: Tensor) -> None:
    if index.ndim != a.ndim:
        shapes = f"{tuple(index.shape)}, but must have the rank of a's {tuple(a.shape)}"
        raise ValueError(f"{name}: index has shape {shapes}")


def add_along_axis(
    a: Tensor,
    index: Tensor,
    values: Tensor,
    dim: int,
    *,
    alpha: float = 1,
    bounds: Bounds = "error",
) -> Tensor:
    """`samesum.add_along_axis`: a `torch.scatter_add` that broadcasts, by the sum rule.

    PyTorch would take a smaller ``index`` for the first elements alone.

    >>> index, values = torch.tensor([[2, 0], [1, 1]]), torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> samesum.torch.add_along_axis(torch.zeros(2, 3), index, values, 1)
    tensor([[2., 0., 1.],
            [0., 7., 0.]])
    """
    name, dtype = "add_along_axis", a.dtype
    dim = from_first(name, dim, a.ndim)
    _check_rank(name, index, a)
    others = f"a's {tuple(a.shape)} and values' {tuple(values.shape)}"
    row = with_axes(a.shape, dim, 1, (1,))
    shape = _broadcast(name, index, others, index.shape, values.shape, row)
    if must_widen(values, a):
        values, a = wide(values), wide(a)
    if values.requires_grad and values.shape != shape:
        # `expand` would sum its gradient its own way.
        values = ops.spread(wide(values) if a.dtype == torch.float32 else values, shape)
    values = values.expand(shape)
    return rounded(ops.add_along_axis(values, a, index, dim, alpha, bounds), dtype)


def take_along_axis(a: Tensor, index: Tensor, dim: int, *, bounds: Bounds = "error") -> Tensor:
    """`samesum.take_along_axis`: a `torch.gather` that broadcasts, with a gradient by the sum rule.

    PyTorch would take a smaller ``index`` for the first elements alone.

    >>> samesum.torch.take_along_axis(torch.tensor([[1.0, 2.0]]), torch.tensor([[1], [0]]), 1)
    tensor([[2.],
            [1.]])
    """
    name = "take_along_axis"
    dim = from_first(name, dim, a.ndim)
    _check_rank(name, index, a)
    line = with_axes(index.shape, dim, 1, (1,))
    _broadcast(name, index, f"a's {tuple(a.shape)}", a.shape, line)
    # Lines that share their part of `a` become one, so that its gradient is one sum.
    joined = [k for k in range(a.ndim) if k == dim or (a.shape[k] == 1 and index.shape[k] != 1)]
    if len(joined) == 1:
        return cast(Tensor, ops.take_along_axis(a, index, dim, bounds))
    first = list(range(len(joined)))
    table, lines = (x.movedim(joined, first).flatten(0, first[-1]) for x in (a, index))
    taken: Tensor = ops.take_along_axis(table, lines, 0, bounds)
    extents = [index.shape[k] for k in joined]
    return torch.unflatten(taken, 0, extents).movedim(first, joined).contiguous()


def _arguments(
    name: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, int, int]:
    """The index with the rank of `src`, `dim` counted from the first, and the result's extent."""
    dim = from_first(name, dim, src.ndim)
    shape = (*(1,) * (dim if index.ndim == 1 else 0), *index.shape)
    shape += (1,) * (src.ndim - len(shape))
    # With `or`, a compiler would have to know an extent that depends on the data.
    fits = ((n == 1) | (n == m) for n, m in zip(shape, src.shape, strict=True))
    if len(shape) > src.ndim or not all(fits):
        message = f"index has shape {tuple(index.shape)}, which does not broadcast to"
        raise ValueError(f"{name}: {message} {tuple(src.shape)} along dim {dim}")
    index = unexpanded(index.view(shape))
    if out is not None:
        if out.ndim != src.ndim or out.shape != with_axes(src.shape, dim, 1, (out.shape[dim],)):
            shapes = f"{tuple(out.shape)} and src {tuple(src.shape)}"
            raise ValueError(f"{name}: out has shape {shapes}, which differ apart from dim {dim}")
        dim_size = out.shape[dim]
    elif dim_size is None:
        dim_size = int(largest(index)) + 1 if index.numel() else 0
    elif dim_size < 0:
        raise ValueError(f"{name}: dim_size is {dim_size}, below 0")
    return with_length(index, dim, src.shape[dim]), dim, dim_size


def _added(a: Tensor, src: Tensor, index: Tensor, dim: int) -> Tensor:
    """`a` with `src` added, by an index from `_arguments`."""
    vector = only_line(index, dim)
    if vector is not None:
        return index_add(a, dim, vector, src)
    return add_along_axis(a, index, src, dim)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """torch_scatter's ``scatter_sum``. It adds to ``out``, if given.

    A 1-D ``index`` lies along ``dim``. Any other is given more dimensions at its end, and must then
    broadcast to ``src``. With neither ``out`` nor ``dim_size``, it waits for the largest index.

    >>> samesum.torch.scatter_sum(torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2, 0, 2]))
    tensor([2., 0., 5.])
    """
    index, dim, size = _arguments("scatter_sum", src, index, dim, out, dim_size)
    if out is not None:
        return out.copy_(_added(out, src, index, dim))
    vector = only_line(index, dim)
    if vector is not None:
        return aggregate(src, vector, size, dim=dim)
    return cast(Tensor, ops.sum_along_axis(src, size, index, dim, "error"))


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """torch_scatter's ``scatter_mean``: `scatter_sum` over the exact count.

    Half types are summed and divided in float32, and rounded once. Integers round down.

    >>> samesum.torch.scatter_mean(torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2, 0, 2]))
    tensor([2.0000, 0.0000, 2.5000])
    """
    index, dim, size = _arguments("scatter_mean", src, index, dim, out, dim_size)
    if out is None:
        return cast(Tensor, ops.scatter_mean(src, size, index, dim))
    total = _added(out.to(ops.accumulator(src.dtype)), src, index, dim)
    return out.copy_(over_counts(total, index, dim))


def _beats(new: Tensor, old: Tensor, is_minimum: bool) -> Tensor:
    low, high = (new, old) if is_minimum else (old, new)
    is_beyond = (low < high) | ((low == high) & low.signbit() & ~high.signbit())
    return is_beyond | (new.isnan() & ~old.isnan())


def _scatter_extreme(
    name: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> tuple[Tensor, Tensor]:
    index, dim, size = _arguments(name, src, index, dim, out, dim_size)
    if out is not None and out.dtype != src.dtype:
        if not must_widen(src, out) and not must_widen(out, src):
            raise TypeError(f"{name}: out is {out.dtype}, but src is {src.dtype}")
        src = src.to(out.dtype)
    is_minimum = name == "scatter_min"
    result, position = ops.scatter_extreme(src, size, index, dim, is_minimum)
    if out is None:
        return result, position
    wins = (position >= 0) & _beats(result.detach(), out.detach(), is_minimum)
    return out.copy_(torch.where(wins, result, out)), torch.where(wins, position, -1)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """`samesum.scatter_max`, with the arguments of `scatter_sum`.

    The gradient goes to each result's position alone. An element of ``out`` that no entry beats
    stays, and has the position -1.

    >>> samesum.torch.scatter_max(torch.tensor([1.0, 5.0, 4.0]), torch.tensor([2, 0, 2]))
    (tensor([5., 0., 4.]), tensor([ 1, -1,  2]))
    """
    return _scatter_extreme("scatter_max", src, index, dim, out, dim_size)


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`, with the smallest.

    >>> samesum.torch.scatter_min(torch.tensor([1.0, 5.0, 4.0]), torch.tensor([2, 0, 2]))
    (tensor([5., 0., 1.]), tensor([ 1, -1,  0]))
    """
    return _scatter_extreme("scatter_min", src, index, dim, out, dim_size)
