"""Reductions by an index in any order. What ``out`` holds takes part in them."""

import torch
from torch import Tensor

from samesum import Plan
from samesum._arrays import with_axes
from samesum.torch._functions.arguments import wide
from samesum.torch._functions.groups import Groups, groups_of, sums
from samesum.torch._operators.indices import along, counts_for
from samesum.torch_scatter._reduce import extreme, reduced


def scatter_sum(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """`samesum.torch.scatter_sum`."""
    return reduced("sum", src, groups_of("scatter_sum", src, index, dim, out, dim_size), out)


def scatter_mean(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """`samesum.torch.scatter_mean`."""
    return reduced("mean", src, groups_of("scatter_mean", src, index, dim, out, dim_size), out)


scatter_add = scatter_sum


def scatter_min(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The smallest and its position, or 0 and the number of entries."""
    groups = groups_of("scatter_min", src, index, dim, out, dim_size)
    return extreme(src, groups, out, is_minimum=True)


def scatter_max(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The largest and its position, or 0 and the number of entries."""
    groups = groups_of("scatter_max", src, index, dim, out, dim_size)
    return extreme(src, groups, out, is_minimum=False)


def _products(src: Tensor, groups: Groups) -> Tensor:
    """In an order that a GPU repeats: each group's factors in pairs, from its last."""
    dim, length = groups.dim, src.shape[groups.dim]
    keys, order = groups.where.sort(dim=dim, stable=True)
    x = wide(src).gather(dim, order.expand(src.shape))
    places = along(torch.arange(length, device=src.device), dim, src.ndim)
    for distance in (2**bit for bit in range(max(length - 1, 0).bit_length())):
        is_same = (keys.roll(distance, dim) == keys) & (places >= distance)
        x = x * torch.where(is_same, x.roll(distance, dim), 1)
    is_last = (keys.roll(-1, dim) != keys) | (places == length - 1)
    products = sums(torch.where(is_last, x, -0.0), groups._replace(where=keys))
    return products.masked_fill(counts_for(products, keys, dim) == 0, 1)


def scatter_mul(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product, or 1. It repeats, but its last bits differ between the CPU and a GPU."""
    if isinstance(index, Plan):
        raise TypeError("scatter_mul: index is a plan, which a product cannot take")
    groups = groups_of("scatter_mul", src, index, dim, out, dim_size)
    _, where, dim, size, *_ = groups
    where = along(where, dim, src.ndim) if where.ndim == 1 else where
    # The backward needs the first factors, which the result replaces in `out`.
    start = src.new_ones(with_axes(src.shape, dim, 1, (size,))) if out is None else out.clone()
    if src.is_cuda and (src.is_floating_point() or src.is_complex()):
        product = (start * _products(src, groups._replace(where=where))).to(start.dtype)
    else:
        product = start.scatter_reduce(dim, where.long().expand(src.shape), src, "prod")
    return product if out is None else out.copy_(product)


def scatter(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """The ``"sum"`` (or ``"add"``), ``"mul"``, ``"mean"``, ``"min"`` or ``"max"`` of each group."""
    if reduce == "mul":
        return scatter_mul(src, index, dim, out, dim_size)
    return reduced(reduce, src, groups_of("scatter", src, index, dim, out, dim_size), out)
