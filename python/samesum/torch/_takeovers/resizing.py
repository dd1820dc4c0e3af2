"""The backward of linear and cubic `interpolate`: a scatter along each resized axis, in turn."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum.torch._ops import accumulator
from samesum.torch._takeovers.checks import require
from samesum.torch._takeovers.sampling import cubic_taps, linear_taps


def _scatter_for(
    is_cubic: bool,
    before: int,
    after: int,
    scale: float | None,
    aligns_corners: bool,
    dtype: torch.dtype,
    device: torch.device,
    stream: int | None = None,
) -> dict[str, Any]:
    """The arguments that take an axis from `after` elements back to `before`."""
    outputs = torch.arange(after, device=device)
    x = outputs.to(dtype)[:, None]
    if aligns_corners:
        x = x * ((before - 1) / max(after - 1, 1))
    else:
        x = (x + 0.5) * (1 / scale if scale else before / after) - 0.5
    places, weights, _ = cubic_taps(x, False) if is_cubic else linear_taps(x.clamp(min=0))
    index, order = places.clamp(0, before - 1).long().view(-1).sort(stable=True)
    assert weights is not None
    source, weights = order // places.shape[1], weights.view(-1)[order]
    return {"index": index, "size": before, "source": source, "weights": weights, "sorted": True}


# They take longer to make than to use. Each stream has its own, so that none is read too early.
_kept_scatter_for = functools.lru_cache(maxsize=64)(_scatter_for)


def _scatter(grad: Tensor, *axis: Any) -> dict[str, Any]:
    how: Any = *axis, accumulator(grad.dtype), grad.device
    if not grad.is_cuda:
        return _kept_scatter_for(*how)
    if torch.cuda.is_current_stream_capturing():  # a graph would outlast the cache
        return _scatter_for(*how)
    return _kept_scatter_for(*how, torch.cuda.current_stream(grad.device).cuda_stream)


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
        wide = None if grad.dtype == accumulator(grad.dtype) else torch.float32
        for dim, (before, after) in enumerate(extents):
            scale = scales[dim] if dim < len(scales) else None
            how = _scatter(grad, kind == "bicubic2d", before, after, scale, align_corners)
            total = samesum.scatter_sum(total, axis=2 + dim, dtype=wide, **how)
    is_channels_last = kind == "bilinear2d" and grad.stride(1) < grad.stride(3)
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    is_ready = total is not grad and total.is_contiguous(memory_format=layout)
    return total.to(grad.dtype, memory_format=layout, copy=not is_ready)
