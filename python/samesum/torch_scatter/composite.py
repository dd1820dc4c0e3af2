"""As ``torch_scatter.composite``: samesum's reductions around PyTorch's elementwise functions.

They repeat from run to run. Between devices they differ as `exp` and `log` do. Half types are
computed in float32, and rounded once.
"""

import torch
from torch import Tensor

from samesum.torch._functions.arguments import rounded, wide
from samesum.torch._functions.groups import Groups, averages, extremes, groups_of, sums, taken
from samesum.torch._operators.indices import counts_for


def _floats(name: str, src: Tensor) -> Tensor:
    if not src.is_floating_point():
        raise ValueError(f"{name}: src is {src.dtype}, not a floating-point type")
    widened: Tensor = wide(src)
    return widened


def _below_largest(x: Tensor, groups: Groups) -> Tensor:
    """A softmax does not depend on the shift, so the shift needs no gradient."""
    return x - taken(extremes(x.detach(), groups, is_minimum=False)[0], groups)


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax within each group, with the shape of `src`."""
    name = "scatter_softmax"
    x, groups = _floats(name, src), groups_of(name, src, index, dim, None, dim_size)
    shares = _below_largest(x, groups).exp()
    return rounded(shares / taken(sums(shares, groups), groups), src.dtype)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`. `eps` is added to each group's sum."""
    name = "scatter_log_softmax"
    x, groups = _floats(name, src), groups_of(name, src, index, dim, None, dim_size)
    shifted = _below_largest(x, groups)
    logs = (sums(shifted.exp(), groups) + eps).log()
    return rounded(shifted - taken(logs, groups), src.dtype)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """``log(sum(exp(src)))`` of each group and of ``out``. With neither, it is 0."""
    name = "scatter_logsumexp"
    x, groups = _floats(name, src), groups_of(name, src, index, dim, out, dim_size)
    start = None if out is None else out.to(x.dtype)
    floor = None if start is None else start.detach().clone()
    largest = extremes(x.detach(), groups, floor, is_minimum=False)[0]
    shift = largest.nan_to_num(0, 0, 0)
    total = sums((x - taken(shift, groups)).exp(), groups)
    total = total if start is None else total + (start - shift).exp()
    # With nothing to add, the largest is -inf, or 0 for an empty group.
    is_zero = total == 0
    result = torch.where(is_zero, largest, (total.masked_fill(is_zero, 1) + eps).log() + shift)
    return rounded(result, src.dtype) if out is None else out.copy_(result)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """Each group's standard deviation, with 1e-6 added to the divisor. That of one entry is 0.

    ``out`` gets the sums of the squared deviations added, and the result is a new tensor.
    """
    name = "scatter_std"
    src = src if src.is_floating_point() or src.is_complex() else src.to(torch.get_default_dtype())
    x, groups = _floats(name, src), groups_of(name, src, index, dim, out, dim_size)
    deviations = x - taken(averages(x, groups), groups)
    total = sums(deviations * deviations, groups)
    if out is not None:
        total = total + out
        out.copy_(total)
    counts = counts_for(total, groups.where, groups.dim, groups.bounds)
    divisors = (counts - 1 if unbiased else counts).clamp(min=1).to(x.dtype) + 1e-6
    # The root has no slope at 0, which would put NaN in the gradient of a group of one.
    is_zero = total == 0
    roots = (total.masked_fill(is_zero, 1) / divisors).sqrt()
    return rounded(roots.masked_fill(is_zero, 0), src.dtype)
