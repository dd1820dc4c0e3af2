"""The backward of linear and cubic `interpolate`: a scatter along each resized axis, in turn."""

from collections.abc import Sequence

import torch
from torch import Tensor

import samesum
from samesum.torch._operators.definitions import accumulator
from samesum.torch._overrides.checks import require
from samesum.torch._overrides.constants import constants
from samesum.torch._overrides.sampling import CUBIC, LINEAR, STEPS, weights_at


def _taps(
    mode: int, before: int, after: int, scale: float | None, aligns: bool, dtype: torch.dtype
) -> list[Tensor]:
    """A sorted index, with its source and weights, from `after` elements back to `before`."""
    x = torch.arange(after, dtype=dtype)[:, None]
    if aligns:
        x = x * ((before - 1) / max(after - 1, 1))
    else:
        x = (x + 0.5) * (1 / scale if scale else before / after) - 0.5
    x = x if mode == CUBIC else x.clamp(min=0)
    places = x.floor() + torch.tensor(STEPS[mode])
    index, order = places.clamp(0, before - 1).long().view(-1).sort(stable=True)
    return [index, order // places.shape[1], weights_at((x - places).abs(), mode).view(-1)[order]]


def upsample_backward(
    kind: str,
    grad: Tensor,
    output_size: Sequence[int],
    input_size: Sequence[int],
    align_corners: bool,
    *scales: float | None,
) -> Tensor:
    """Half types are rounded once, after the last axis."""
    require(grad.shape == (*input_size[:2], *output_size) and len(input_size) == grad.ndim)
    require(min(*output_size, *input_size[2:]) > 0 and not grad.is_complex())
    total, extents = grad, list(zip(input_size[2:], output_size, strict=True))
    if any(before != after for before, after in extents):
        mode, wide = CUBIC if kind == "bicubic2d" else LINEAR, accumulator(grad.dtype)
        for dim, (before, after) in enumerate(extents):
            if before == after and mode == LINEAR and grad.is_cpu:
                continue  # there the forward copies such an axis, whatever its scale
            scale = scales[dim] if dim < len(scales) else None
            index, source, weights = constants(
                _taps, grad, mode, before, after, scale, align_corners, wide
            )
            total = samesum.scatter_sum(
                total,
                index,
                before,
                axis=2 + dim,
                source=source,
                weights=weights,
                sorted=True,
                dtype=None if total.dtype == wide else wide,
            )
    is_channels_last = kind == "bilinear2d" and grad.stride(1) < grad.stride(3)
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    is_ready = total is not grad and total.is_contiguous(memory_format=layout)
    return total.to(grad.dtype, memory_format=layout, copy=not is_ready)
