"""The backward of `grid_sample`.

Each point reads a few elements of the input, its taps. A tap's weight is a product, of one factor
for each axis. An element's addends go in order of point, and then of tap. The host's time for each
operator is most of the cost, so each serves all axes: tensors here are (axes, points, taps).
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum.torch._operators.definitions import accumulator
from samesum.torch._overrides.checks import Declined, require, require_alike
from samesum.torch._overrides.constants import constants

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)
STEPS = {LINEAR: (0, 1), NEAREST: (0,), CUBIC: (-1, 0, 1, 2)}
"""From the element at or before a point to its taps, along one axis."""

_A = -0.75  # the sharpness of PyTorch's cubic kernel
_OUTSIDE = -100.0  # a coordinate with no tap in range


def weights_at(distance: Tensor, mode: int) -> Tensor:
    d = distance
    if mode != CUBIC:
        return 1 - d
    near, far = ((_A + 2) * d - (_A + 3)) * d * d + 1, ((_A * d - 5 * _A) * d + 8 * _A) * d - 4 * _A
    return torch.where(d <= 1, near, far)


def _slopes_at(distance: Tensor, mode: int) -> Tensor:
    """Of those weights."""
    d = distance
    if mode != CUBIC:
        return torch.full_like(d, -1)
    near, far = (3 * (_A + 2) * d - 2 * (_A + 3)) * d, (3 * _A * d - 10 * _A) * d + 8 * _A
    return torch.where(d <= 1, near, far)


def _axes(
    extents: tuple[int, ...], mode: int, aligns_corners: bool, dtype: torch.dtype
) -> list[Tensor]:
    """For each axis: its last element, half the length that -1..1 covers, and each tap's step."""
    last = torch.tensor(extents, dtype=dtype).view(-1, 1, 1) - 1
    steps = torch.tensor([*itertools.product(STEPS[mode], repeat=len(extents))], dtype=dtype)
    return [last, (last if aligns_corners else last + 1) / 2, steps.T[:, None].contiguous()]


def _padded(x: Tensor, last: Tensor, padding: int, aligns_corners: bool) -> tuple[Tensor, Tensor]:
    """Where a border or a reflection reads for each coordinate, and the slope of that."""
    slope: Tensor | int = 1
    if padding == REFLECTION:
        low, span = (0, last.clamp(min=1)) if aligns_corners else (-0.5, last + 1)
        distance = (x - low).abs()
        is_mirrored, rest = distance.fmod(2 * span) >= span, distance.fmod(span)
        slope = torch.where(is_mirrored != (x < low), -1, 1)
        x = torch.where(is_mirrored, span - rest, rest) + low
    return x.clamp(min=0).minimum(last), slope * ((x > 0) & (x < last))


def _taps(
    grid: Tensor, extents: tuple[int, ...], mode: int, padding: int, aligns: bool, has_slopes: bool
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Their places; the factors of their weights; and the slopes of those, by the grid."""
    dtype = accumulator(grid.dtype)
    last, scale, steps = constants(_axes, grid, extents, mode, aligns, dtype)
    x = torch.stack(grid.reshape(-1, len(extents), 1).unbind(1)[::-1])  # it has the last axis first
    x = x.to(dtype).add_(1)
    # Rounded once, as by the forward's fused multiply-add, so that both choose the same taps.
    x = x.mul_(scale) if aligns else x.double().mul_(scale).sub_(0.5).to(dtype)
    if padding != ZEROS and mode != CUBIC:  # which pads each tap, and not the point
        x, slope = _padded(x, last, padding, aligns)
        scale = scale * slope
    x.nan_to_num_(_OUTSIDE, _OUTSIDE, _OUTSIDE)
    if mode == NEAREST:
        return x.round_(), None, None
    places = x.floor() + steps
    distance = (x - places).abs_()
    if padding != ZEROS and mode == CUBIC:
        places = _padded(places, last, padding, aligns)[0]
    slopes = None
    if has_slopes:
        slopes = _slopes_at(distance, mode) * torch.where(steps > 0, -scale, scale)
    return places, weights_at(distance, mode), slopes


def _product(factors: Sequence[Tensor]) -> Tensor:
    return functools.reduce(torch.mul, factors)


def _as_index(places: Tensor, samples: int) -> tuple[Tensor, Tensor]:
    """The taps' coordinates, with the sample's first; and each tap's point."""
    axes, points, taps = places.shape
    index = places.new_empty(1 + axes, points * taps, dtype=torch.int32)
    source = torch.arange(points * taps, dtype=torch.int32, device=index.device).floor_divide_(taps)
    torch.floor_divide(source, points // samples, out=index[0])
    index[1:] = places.view(axes, -1)  # one that does not fit is still out of range
    return index, source


def grid_sampler_backward(
    dims: int,
    grad: Tensor,
    input: Tensor,
    grid: Tensor,
    mode: int,
    padding: int,
    align_corners: bool,
    wanted: Sequence[bool],
) -> tuple[Tensor | None, Tensor]:
    """The gradients of `input`, if wanted, and of `grid`, which is otherwise zero."""
    require(input.ndim == grid.ndim == dims + 2 and grid.shape[-1] == dims)
    samples, channels, *extents = input.shape
    require(grad.shape == (samples, channels, *grid.shape[1:-1]) and grid.shape[0] == samples)
    require(mode in STEPS and padding in (ZEROS, BORDER, REFLECTION) and all(extents))
    require(not input.is_complex())
    require_alike(input, grad, grid)
    for_input, for_grid = None, grid.new_zeros(grid.shape)
    if grad.numel() == 0:
        return input.new_zeros(input.shape) if wanted[0] else None, for_grid
    if grad.numel() // channels * len(STEPS[mode]) ** dims >= 2**31:
        raise Declined("the points have over 2^31-1 taps")

    places, weights, slopes = _taps(grid, tuple(extents), mode, padding, align_corners, wanted[1])
    index, source = _as_index(places, samples)
    rows = grad.movedim(1, -1).contiguous().view(-1, channels)
    how: Any = {"source": source, "axis": tuple(range(1 + dims)), "bounds": "skip"}
    factors = () if weights is None else weights.unbind()
    if wanted[0]:
        products = _product(factors).view(-1) if factors else None
        sums = samesum.scatter_sum(rows, index, (samples, *extents), weights=products, **how)
        for_input = sums.movedim(-1, 1).contiguous()
    if slopes is not None:
        table = input.movedim(1, -1).contiguous()
        dots = samesum.gather_dot(table, index, rows, dtype=slopes.dtype, **how)
        points = torch.arange(len(rows), device=index.device)
        for dim, slope in enumerate(slopes):
            along = _product([*factors[:dim], slope, *factors[dim + 1 :]])
            found = samesum.gather_dot(along, points, dots.view(along.shape))
            for_grid.view(-1, dims)[:, -1 - dim] = found
    return for_input, for_grid


def cudnn_grid_sampler_backward(
    input: Tensor, grid: Tensor, grad: Tensor
) -> tuple[Tensor | None, Tensor]:
    return grid_sampler_backward(2, grad, input, grid, LINEAR, ZEROS, True, [True, True])
