"""The differentiable functions whose index may have an element for each of the data's."""

from typing import cast

import torch
from torch import Tensor

from samesum import Plan
from samesum._arrays import Bounds, Shape, with_axes
from samesum.torch._functions.arguments import from_first, must_widen, rounded, wide
from samesum.torch._functions.groups import averages, extremes, groups_of, sums
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.partials import spread


def _broadcast(name: str, index: Tensor, operands: dict[str, Tensor], *shapes: Shape) -> Shape:
    try:
        return cast(Shape, torch.broadcast_shapes(*shapes))  # type: ignore[no-untyped-call]
    except RuntimeError:
        message = f"index has shape {tuple(index.shape)}, which does not broadcast against"
        others = " and ".join(f"{whose} {tuple(x.shape)}" for whose, x in operands.items())
        raise ValueError(f"{name}: {message} {others}") from None


def _lines_match(index: Tensor, a: Tensor, dim: int) -> bool:
    """Whether nothing broadcasts. A compiler is not asked, since it may not know the extents."""
    if torch.compiler.is_compiling():
        return False
    lines, table = [*index.shape], [*a.shape]
    lines[dim] = table[dim]
    return lines == table


def _check_rank(name: str, index: Tensor, a: Tensor) -> None:
    if isinstance(index, Plan):
        raise TypeError(f"{name}: index is a plan, but must have an element for each entry")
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
    sorted: bool = False,
    exact: bool = False,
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
    if must_widen(values, a):
        values, a = wide(values), wide(a)
    if not _lines_match(index, a, dim) or values.shape != index.shape:
        row, operands = with_axes(a.shape, dim, 1, (1,)), {"a's": a, "values'": values}
        shape = _broadcast(name, index, operands, index.shape, values.shape, row)
        if values.requires_grad and values.shape != shape:
            # `expand` would sum its gradient its own way.
            values = spread(wide(values) if a.dtype == torch.float32 else values, shape, exact)
        values = values.expand(shape)
    return rounded(ops.add_along_axis(values, a, index, dim, alpha, bounds, sorted, exact), dtype)


def take_along_axis(
    a: Tensor,
    index: Tensor,
    dim: int,
    *,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`samesum.take_along_axis`: a `torch.gather` that broadcasts, with a gradient by the sum rule.

    PyTorch would take a smaller ``index`` for the first elements alone.

    >>> samesum.torch.take_along_axis(torch.tensor([[1.0, 2.0]]), torch.tensor([[1], [0]]), 1)
    tensor([[2.],
            [1.]])
    """
    name = "take_along_axis"
    dim = from_first(name, dim, a.ndim)
    _check_rank(name, index, a)
    if _lines_match(index, a, dim):
        return ops.take_along_axis(a, index, dim, bounds, sorted, exact)
    _broadcast(name, index, {"a's": a}, a.shape, with_axes(index.shape, dim, 1, (1,)))
    # Lines that share their part of `a` become one, so that its gradient is one sum.
    joined = [k for k in range(a.ndim) if k == dim or (a.shape[k] == 1 and index.shape[k] != 1)]
    if len(joined) == 1:
        return ops.take_along_axis(a, index, dim, bounds, sorted, exact)
    first = list(range(len(joined)))
    table, lines = (x.movedim(joined, first).flatten(0, first[-1]) for x in (a, index))
    taken: Tensor = ops.take_along_axis(table, lines, 0, bounds, False, exact)
    extents = [index.shape[k] for k in joined]
    return torch.unflatten(taken, 0, extents).movedim(first, joined).contiguous()


def scatter_sum(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """torch_scatter's ``scatter_sum``. It adds to ``out``, if given.

    A 1-D ``index`` lies along ``dim``. Any other is given more dimensions at its end, and must then
    broadcast to ``src``. With neither ``out`` nor ``dim_size``, it waits for the largest index.
    A plan stands for a 1-D index, and knows the size.

    >>> samesum.torch.scatter_sum(torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2, 0, 2]))
    tensor([2., 0., 5.])
    """
    return sums(src, groups_of("scatter_sum", src, index, dim, out, dim_size, sorted, exact), out)


def scatter_mean(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """torch_scatter's ``scatter_mean``: `scatter_sum` over the exact count.

    Half types are summed and divided in float32, and rounded once. Integers round down.

    >>> samesum.torch.scatter_mean(torch.tensor([1.0, 2.0, 4.0]), torch.tensor([2, 0, 2]))
    tensor([2.0000, 0.0000, 2.5000])
    """
    groups = groups_of("scatter_mean", src, index, dim, out, dim_size, sorted, exact)
    return averages(src, groups, out)


def scatter_max(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    sorted: bool = False,
) -> tuple[Tensor, Tensor]:
    """`samesum.scatter_max`, with the arguments of `scatter_sum`.

    The gradient goes to each result's position alone. An element of ``out`` that no entry beats
    stays, and has the position -1.

    >>> samesum.torch.scatter_max(torch.tensor([1.0, 5.0, 4.0]), torch.tensor([2, 0, 2]))
    (tensor([5., 0., 4.]), tensor([ 1, -1,  2]))
    """
    groups = groups_of("scatter_max", src, index, dim, out, dim_size, sorted)
    return extremes(src, groups, out, is_minimum=False)


def scatter_min(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    *,
    sorted: bool = False,
) -> tuple[Tensor, Tensor]:
    """As `scatter_max`, with the smallest.

    >>> samesum.torch.scatter_min(torch.tensor([1.0, 5.0, 4.0]), torch.tensor([2, 0, 2]))
    (tensor([5., 0., 1.]), tensor([ 1, -1,  0]))
    """
    groups = groups_of("scatter_min", src, index, dim, out, dim_size, sorted)
    return extremes(src, groups, out, is_minimum=True)
