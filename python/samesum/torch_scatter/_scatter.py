"""Reductions by an index in any order. What ``out`` holds takes part in them."""

from torch import Tensor

from samesum import Plan
from samesum._plan import with_axes
from samesum.torch._groups import groups_of
from samesum.torch._indices import along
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


def scatter_mul(
    src: Tensor,
    index: Tensor | Plan,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """The product, or 1. It is PyTorch's ``scatter_reduce``, and has its bits."""
    if isinstance(index, Plan):
        raise TypeError("scatter_mul: index is a plan, which PyTorch's product cannot take")
    _, where, dim, size, *_ = groups_of("scatter_mul", src, index, dim, out, dim_size)
    where = along(where, dim, src.ndim) if where.ndim == 1 else where
    # The backward needs the first factors, which the result replaces in `out`.
    start = src.new_ones(with_axes(src.shape, dim, 1, (size,))) if out is None else out.clone()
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
