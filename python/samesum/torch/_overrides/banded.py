"""The backwards of resizing, average pooling and padding.

Along each axis the forward is a banded matrix, so the backward is a scatter along each in turn. A
band lists, for each of the `after` elements of the output, the ones of the `before` that it reads.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum.torch._operators.definitions import accumulator
from samesum.torch._overrides.checks import require
from samesum.torch._overrides.constants import constants
from samesum.torch._overrides.sampling import CUBIC, LINEAR, STEPS, weights_at

Band = tuple[Tensor, Tensor | None]
"""The places, of shape (after, taps) and -1 for none; and their weights, unless those are 1."""


def _entries(band: Callable[..., Band], *args: Any) -> list[Tensor]:
    """A sorted index, with its source and perhaps weights. The last argument is their dtype."""
    places, weights = band(*args)
    order = places.view(-1).argsort(stable=True)[int((places < 0).sum()) :]
    lists = [places.view(-1)[order], order // places.shape[1]]
    return lists if weights is None else [*lists, weights.reshape(-1)[order].to(args[-1])]


def _scattered(
    grad: Tensor, shape: Sequence[int], band: Callable[..., Band], axes: dict[int, tuple[Any, ...]]
) -> Tensor:
    """`axes` has the band's own arguments for each. Half types are rounded once, after the last."""
    require(grad.ndim == len(shape) and all(shape[x] and grad.shape[x] for x in axes))
    require(all(n == shape[x] for x, n in enumerate(grad.shape, -grad.ndim) if x not in axes))
    is_channels_last = grad.ndim == 4 and -3 not in axes and grad.stride(1) < grad.stride(3)
    total, wide = grad.movedim(1, -1) if is_channels_last else grad, accumulator(grad.dtype)
    for axis, args in axes.items():
        extents = shape[axis], grad.shape[axis]
        index, source, *weights = constants(_entries, grad, band, *extents, *args, wide)
        how: Any = {"source": source, "weights": weights[0] if weights else None, "sorted": True}
        total = samesum.scatter_sum(
            total, index, shape[axis], axis=axis - is_channels_last, dtype=wide, **how
        )
    return total.movedim(-1, 1) if is_channels_last else total


def _stored(total: Tensor, grad: Tensor, is_channels_last: bool = False) -> Tensor:
    layout = torch.channels_last if is_channels_last else torch.contiguous_format
    is_ready = total is not grad and total.is_contiguous(memory_format=layout)
    return total.to(grad.dtype, memory_format=layout, copy=not is_ready)


def _resizing(
    before: int, after: int, mode: int, scale: float | None, aligns: bool, dtype: torch.dtype
) -> Band:
    x = torch.arange(after, dtype=dtype)[:, None]
    if aligns:
        x = x * ((before - 1) / max(after - 1, 1))
    else:
        x = (x + 0.5) * (1 / scale if scale else before / after) - 0.5
    x = x if mode == CUBIC else x.clamp(min=0)
    places = x.floor() + torch.tensor(STEPS[mode])
    return places.clamp(0, before - 1).long(), weights_at((x - places).abs(), mode)


def _spans(starts: Tensor, ends: Tensor, before: int) -> Tensor:
    starts, ends = starts.clamp(min=0), ends.clamp(max=before)
    places = starts + torch.arange(max(int((ends - starts).max()), 1))
    return places.masked_fill(places >= ends, -1)


def _antialiasing(
    before: int, after: int, mode: int, scale: float | None, aligns: bool, dtype: torch.dtype
) -> Band:
    step = 1 / scale if scale else before / after
    step = ((before - 1) / (after - 1) if after > 1 else 0) if aligns else step
    width, reach = max(step, 1), len(STEPS[mode]) / 2
    x = (torch.arange(after, dtype=dtype)[:, None] + 0.5) * step
    places = _spans((x - reach * width + 0.5).long(), (x + reach * width + 0.5).long(), before)
    distance = (places - x + 0.5).abs() / width
    weights = weights_at(distance, mode, -0.5) * ((places >= 0) & (distance < reach))
    return places, (weights / weights.sum(1, keepdim=True)).nan_to_num()


def upsample_backward(
    kind: str,
    grad: Tensor,
    output_size: Sequence[int],
    input_size: Sequence[int],
    align_corners: bool,
    *scales: float | None,
) -> Tensor:
    require(grad.shape == (*input_size[:2], *output_size) and len(input_size) == grad.ndim)
    require(min(*output_size, *input_size[2:]) > 0 and not grad.is_complex())
    mode, is_smooth = CUBIC if "cubic" in kind else LINEAR, kind.endswith("aa")
    # Whether PyTorch copies an axis that keeps its extent, whatever its scale.
    copies = (grad.is_cpu and mode == LINEAR and not is_smooth) or grad.shape == tuple(input_size)
    axes = {
        axis: (mode, scale, align_corners)
        for axis, scale in zip(range(2 - grad.ndim, 0), (*scales, None, None, None), strict=False)
        if not copies or grad.shape[axis] != input_size[axis]
    }
    total = _scattered(grad, input_size, _antialiasing if is_smooth else _resizing, axes)
    return _stored(total, grad, kind == "bilinear2d" and grad.stride(1) < grad.stride(3))


def _adaptive_windows(before: int, after: int, dtype: torch.dtype) -> Band:
    edges = torch.arange(after + 1)[:, None] * before
    starts, ends = edges[:-1] // after, -(-edges[1:] // after)
    places = _spans(starts, ends, before)
    return places, (ends - starts).to(dtype).reciprocal().expand_as(places)


def adaptive_avg_pool_backward(dims: int, grad: Tensor, self: Tensor) -> Tensor:
    total = _scattered(grad, self.shape, _adaptive_windows, dict.fromkeys(range(-dims, 0), ()))
    return _stored(total, grad, dims == 2 and self.ndim == 4 and self.stride(1) < self.stride(3))


def _windows(before: int, after: int, *args: Any) -> Band:
    size, stride, padding, counts_padding, divisor, dtype = args
    starts = torch.arange(after)[:, None] * stride - padding
    ends = (starts + size).clamp(max=before + padding)
    places = _spans(starts, ends, before)
    counts = ends - starts if counts_padding else (places >= 0).sum(1, keepdim=True)
    return places, torch.ones_like(places, dtype=dtype) / (divisor or counts)


def avg_pool3d_backward(grad: Tensor, self: Tensor, *args: Any) -> Tensor:
    size, stride, padding, _, counts_padding, divisor = args
    divisors = (divisor, 1, 1) if divisor else (None,) * 3
    each = zip(size * 3, (stride or size) * 3, padding * 3, strict=False)  # one may stand for all
    axes = {x: (*next(each), counts_padding, divisors[x]) for x in range(-3, 0)}
    return _stored(_scattered(grad, self.shape, _windows, axes), grad)


def _padding(before: int, after: int, reflects: bool, left: int, _: torch.dtype) -> Band:
    x, last = torch.arange(after)[:, None] - left, before - 1
    return (last - (last - x.abs()).abs() if reflects else x).clamp(0, last), None


def pad_backward(reflects: bool, grad: Tensor, self: Tensor, padding: Sequence[int]) -> Tensor:
    """The last axis goes first, as in the backward of PyTorch's own deterministic form."""
    sides = dict(zip((-1, -2, -3), zip(padding[::2], padding[1::2], strict=True), strict=False))
    require(all(grad.shape[x] == self.shape[x] + sum(pair) for x, pair in sides.items()))
    axes = {x: (reflects, pair[0]) for x, pair in sides.items() if any(pair)}
    return _stored(_scattered(grad, self.shape, _padding, axes), grad)
