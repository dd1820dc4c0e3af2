"""The reductions that the three families share."""

from collections.abc import Callable

import torch
from torch import Tensor

from samesum.torch._functions.groups import Groups, averages, extremes, sums
from samesum.torch._operators.indices import counts_for

_NARROW = (torch.bool, torch.int8, torch.uint8, torch.int16)
"""torch_scatter reduces these, and samesum does not."""


def widened(x: Tensor) -> Tensor:
    return x.long() if x.dtype in _NARROW else x


def _summed(
    function: Callable[..., Tensor], src: Tensor, groups: Groups, out: Tensor | None
) -> Tensor:
    if src.dtype not in _NARROW:
        return function(src, groups, out)
    if out is None:
        return function(src.long(), groups).to(src.dtype)
    return out.copy_(function(src.long(), groups, widened(out)))


def extreme(
    src: Tensor, groups: Groups, out: Tensor | None, is_minimum: bool
) -> tuple[Tensor, Tensor]:
    """Where no entry wins, the position is the number of entries."""
    if src.dtype not in _NARROW:
        result, position = extremes(src, groups, out, is_minimum=is_minimum)
    else:
        start = None if out is None else widened(out)
        result, position = extremes(src.long(), groups, start, is_minimum=is_minimum)
        result = result.to(src.dtype) if out is None else out.copy_(result)
    return result, position.remainder(src.shape[groups.dim] + 1)


def reduced(reduce: str, src: Tensor, groups: Groups, out: Tensor | None) -> Tensor:
    if reduce in ("sum", "add"):
        return _summed(sums, src, groups, out)
    if reduce == "mean":
        return _summed(averages, src, groups, out)
    if reduce in ("min", "max"):
        return extreme(src, groups, out, reduce == "min")[0]
    product = "'mul', " if groups.name == "scatter" else ""
    known = f"'sum', 'add', {product}'mean', 'min' or 'max'"
    raise ValueError(f"{groups.name}: reduce is {reduce!r}, not {known}")


def _means_toward_zero(src: Tensor, groups: Groups, out: Tensor | None = None) -> Tensor:
    total = sums(src, groups, None if out is None else out.clone())
    means = averages(src, groups, out)
    counts = counts_for(means, groups.where, groups.dim, groups.bounds).to(means.dtype)
    # The sum and the product may both wrap, and are still equal just where nothing was rounded.
    return means.add_((means < 0) & (means * counts != total) & (counts > 0))


def reduced_segments(reduce: str, src: Tensor, groups: Groups, out: Tensor | None) -> Tensor:
    """torch_scatter rounds the mean of a segment's integers toward zero, and a scatter's down."""
    if reduce == "mean" and not (src.is_floating_point() or src.is_complex()):
        return _summed(_means_toward_zero, src, groups, out)
    return reduced(reduce, src, groups, out)


def last_dim(name: str, argument: str, index: Tensor, src: Tensor) -> int:
    """The segments lie along the last dimension of their index."""
    if not 1 <= index.ndim <= src.ndim:
        shapes = f"{tuple(index.shape)}, but must have 1 to {src.ndim} dimensions"
        raise ValueError(f"{name}: {argument} has shape {shapes}")
    return index.ndim - 1


def written(name: str, result: Tensor, out: Tensor | None) -> Tensor:
    if out is not None and out.shape != result.shape:
        shapes = f"{tuple(out.shape)}, but the result has {tuple(result.shape)}"
        raise ValueError(f"{name}: out has shape {shapes}")
    return result if out is None else out.copy_(result)
