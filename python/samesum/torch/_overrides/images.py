"""Other sums over the pixels of images. Each takes its operator's arguments."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum import _core
from samesum.torch._operators.definitions import accumulator
from samesum.torch._overrides.checks import require, require_alike

NO_REDUCTION, _MEAN = range(2)


def max_pool_backward(dims: int, grad: Tensor, self: Tensor, *args: Any) -> Tensor:
    """The last argument has the place of each maximum in its channel."""
    places, size = args[-1], math.prod(self.shape[-dims:])
    require(places.shape == grad.shape and grad.shape[:-dims] == self.shape[:-dims])
    require_alike(grad, self)
    axis = -2 if self.ndim == dims + 2 and self.stride(1) < self.stride(-1) else -1
    values, index = (x.flatten(-dims).transpose(axis, -1) for x in (grad, places))
    total = _core.operators.sum_along_axis(values, size, index, axis, "error", False, False)
    return total.transpose(axis, -1).view(self.shape)


def nll_loss2d(
    stock: Callable[..., Any],
    self: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: int,
    ignore_index: int,
) -> tuple[Tensor, Tensor]:
    """The loss and the total weight. PyTorch's loss of each pixel repeats, and so do its sums."""
    losses = stock(self, target, weight, NO_REDUCTION, ignore_index)[0]
    wide, counted = accumulator(self.dtype), target != ignore_index
    if weight is not None:
        counted = weight.take(target * counted).mul_(counted)
    loss, total = losses.sum(dtype=wide), counted.sum(dtype=wide)
    return (loss / total if reduction == _MEAN else loss).to(self.dtype), total.to(self.dtype)


def roi_align_backward(grad: Tensor, rois: Tensor, scale: float, *args: Any) -> Tensor:
    """Each bin of each box deposits its gradient at a lattice of points, in row-major order."""
    rows, columns, images, channels, height, width, ratio, is_aligned = args
    require(grad.shape == (len(rois), channels, rows, columns) and rois.shape[1:] == (5,))
    require_alike(grad, rois)
    wide, bins = accumulator(grad.dtype), rows * columns
    corners = (rois[:, 1:].to(wide) * scale - is_aligned / 2).view(-1, 2, 2).flip(2)
    sides = (corners[:, 1] - corners[:, 0]).clamp(min=None if is_aligned else 1, max=math.inf)
    steps = torch.stack([sides[:, 0] / rows, sides[:, 1] / columns], 1)
    lattices = (
        steps.ceil().nan_to_num(0).clamp(min=0) if ratio <= 0 else torch.full_like(steps, ratio)
    )
    counts = lattices.prod(1)
    values = grad.new_empty(len(rois), rows, columns, channels, dtype=wide)
    torch.div(grad.movedim(1, -1), counts.view(-1, 1, 1, 1), out=values)

    each = counts.long().repeat_interleave(bins)
    source = torch.repeat_interleave(each, output_size=len(each) * ratio**2 if ratio > 0 else None)
    within = torch.arange(len(source), device=grad.device) - (each.cumsum(0) - each)[source]
    box = source // bins
    start, step, lattice = torch.stack([corners[:, 0], steps, lattices], 1)[box].unbind(1)
    across, coordinates = lattice[:, 1].long(), []
    places = [(source // columns % rows, within // across), (source % columns, within % across)]
    for k, (extent, (bin, point)) in enumerate(zip((height, width), places, strict=True)):
        x = start[:, k] + bin * step[:, k] + (point.to(wide) + 0.5) * step[:, k] / lattice[:, k]
        coordinates.append(x.clamp(0, extent - 1).masked_fill_((x < -1) | (x > extent), math.nan))
    points, size = torch.stack(coordinates, 1), (images, height, width)
    how: Any = {"index": rois[:, 0].long()[box], "source": source, "bounds": "skip"}
    total = samesum.deposit(values.flatten(0, 2), points, size, **how)
    return grad.new_empty(images, channels, height, width).copy_(total.movedim(-1, 1))
