"""The backward of `grid_sample`.

Each point reads a few elements of the input, its taps. A tap's weight is a product, of one factor
for each axis. An element's addends go in order of point, and then of tap. The linear mode is
`samesum.deposit`. The others list their taps, in tensors of (axes, points, taps).
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum import _core
from samesum.torch._operators.definitions import accumulator
from samesum.torch._overrides.checks import Declined, require, require_alike
from samesum.torch._overrides.constants import constants

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)
STEPS = {LINEAR: (0, 1), NEAREST: (0,), CUBIC: (-1, 0, 1, 2)}
"""From the element at or before a point to its taps, along one axis."""

_A = -0.75  # the sharpness of PyTorch's cubic kernel
_OUTSIDE = -100.0  # a coordinate with no tap in range


def weights_at(distance: Tensor, mode: int, a: float = _A) -> Tensor:
    d = distance
    if mode != CUBIC:
        return 1 - d
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
    return torch.where(d <= 1, near, far)


def _cubic_slopes(d: Tensor) -> Tensor:
    """Of those weights, by the distance."""
    near, far = (3 * (_A + 2) * d - 2 * (_A + 3)) * d, (3 * _A * d - 10 * _A) * d + 8 * _A
    return torch.where(d <= 1, near, far)


def _axes(
    extents: tuple[int, ...], mode: int, aligns_corners: bool, dtype: torch.dtype
) -> list[Tensor]:
    """For each axis: its last element, half the length that -1..1 covers, and each tap's step."""
    last = torch.tensor(extents, dtype=dtype) - 1
    steps = torch.tensor([*itertools.product(STEPS[mode], repeat=len(extents))], dtype=dtype)
    half = torch.tensor([0.5], dtype=torch.float64)
    return [last, (last if aligns_corners else last + 1) / 2, steps.T[:, None].contiguous(), -half]


def _padded(x: Tensor, last: Tensor, scale: Tensor, padding: int, aligns: bool) -> Tensor:
    """Moves each coordinate to where a border or a reflection reads, and gives its slope."""
    if padding == REFLECTION:
        low, span = (0, last.clamp(min=1)) if aligns else (-0.5, last + 1)
        is_before = x < low
        is_mirrored = x.sub_(low).abs_().fmod_(2 * span) >= span
        torch.where(is_mirrored, span - x.fmod_(span), x, out=x).add_(low)
        scale = torch.where(is_mirrored != is_before, -scale, scale)
    is_within = (x > 0) & (x < last)
    torch.minimum(x.clamp_(min=0), last, out=x)
    return torch.where(is_within, scale, 0)


def _in_cells(
    grid: Tensor, extents: tuple[int, ...], mode: int, padding: int, aligns: bool
) -> tuple[Tensor, Tensor]:
    """The coordinates, as (samples, points, axes) with the last axis first; and their slopes."""
    dtype = accumulator(grid.dtype)
    last, scale, _, shift = constants(_axes, grid, extents[::-1], mode, aligns, dtype)
    x = grid.flatten(1, -2).to(dtype) + 1
    if aligns:
        x.mul_(scale)
    elif dtype == torch.float64:
        x.mul_(scale).sub_(0.5)
    else:  # rounded once, as by the forward's fused multiply-add, so that both choose the same taps
        torch.addcmul(shift, x, scale, out=x)
    if padding != ZEROS and mode != CUBIC:  # which pads each tap, and not the point
        scale = _padded(x, last, scale, padding, aligns)
    return x, scale


def _taps(
    x: Tensor, extents: tuple[int, ...], mode: int, padding: int, aligns: bool, has_slopes: bool
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Their places; the factors of their weights; and the slopes of those, by the grid."""
    last, scale, steps, _ = constants(_axes, x, extents, mode, aligns, x.dtype)
    x = x.flatten(0, 1).T.flip(0).contiguous().nan_to_num_(_OUTSIDE, _OUTSIDE, _OUTSIDE)[..., None]
    if mode == NEAREST:
        return x.round_(), None, None
    places, scale = x.floor() + steps, scale.view(-1, 1, 1)
    distance = (x - places).abs_()
    if padding != ZEROS:
        _padded(places, last.view(-1, 1, 1), scale, padding, aligns)
    slopes = _cubic_slopes(distance) * torch.where(steps > 0, -scale, scale) if has_slopes else None
    return places, weights_at(distance, mode), slopes


def _linear_backward(
    grad: Tensor, input: Tensor, x: Tensor, scale: Tensor, wanted: Sequence[bool]
) -> tuple[Tensor | None, Tensor | None]:
    points, for_input, for_grid = (x, grad.flatten(2).mT, "skip", True), None, None
    if wanted[0]:
        for_input = input.new_empty(input.shape)
        _core.sampled_input_gradient(*points, input.shape[2:], for_input.movedim(1, -1), False)
    if wanted[1]:
        for_grid = _core.sampled_grid_gradient(*points, input.movedim(1, -1), scale, grad.dtype)
    return for_input, for_grid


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
    if grad.numel() == 0:
        return input.new_zeros(input.shape) if wanted[0] else None, grid.new_zeros(grid.shape)
    if grad.numel() // channels * len(STEPS[mode]) ** dims >= 2**31:
        raise Declined("the points have over 2^31-1 taps")

    settings = tuple(extents), mode, padding, align_corners
    x, scale = _in_cells(grid, *settings)
    if mode == LINEAR:
        for_input, slopes = _linear_backward(grad, input, x, scale, wanted)
        return for_input, grid.new_zeros(grid.shape) if slopes is None else slopes.view(grid.shape)

    for_input, for_grid = None, grid.new_zeros(grid.shape)
    places, weights, slopes = _taps(x, *settings, wanted[1])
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
