"""The backward of `grid_sample`.

Each point reads a few elements of the input along each axis, its taps, with weights. Their products
across the axes make a scatter. An element's addends go in order of point, and then of tap.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

import samesum
from samesum._plan import with_axes
from samesum.torch._ops import accumulator
from samesum.torch._takeovers.checks import require, require_alike

LINEAR, NEAREST, CUBIC = range(3)
ZEROS, BORDER, REFLECTION = range(3)
_SHARPNESS = -0.75  # of PyTorch's cubic kernel
_OUTSIDE = -100.0  # a coordinate with no tap in range


class _Axis(NamedTuple):
    extent: int
    padding: int
    aligns_corners: bool

    def unscaled(self, grid: Tensor) -> tuple[Tensor, float]:
        """From -1..1 to elements, and the slope of that."""
        if self.aligns_corners:
            return (grid + 1) * ((self.extent - 1) / 2), (self.extent - 1) / 2
        return (grid + 1) * (self.extent / 2) - 0.5, self.extent / 2

    def padded(self, x: Tensor) -> tuple[Tensor, Tensor | int]:
        """Where the padding reads for each coordinate, and the slope of that."""
        if self.padding == ZEROS:
            return x, 1
        slope: Tensor | int = 1
        low, span = (0, self.extent - 1) if self.aligns_corners else (-0.5, self.extent)
        if self.padding == REFLECTION and span:
            distance = (x - low).abs()
            is_mirrored, rest = distance.fmod(2 * span) >= span, distance.fmod(span)
            slope = torch.where(is_mirrored != (x < low), -1, 1)
            x = torch.where(is_mirrored, span - rest, rest) + low
        return x.clamp(0, self.extent - 1), slope * ((x > 0) & (x < self.extent - 1))


class Taps(NamedTuple):
    """Along one axis. Each is (points, taps), or else None where it is not needed."""

    places: Tensor
    weights: Tensor | None
    slopes: Tensor | None
    """Of the weights, by the grid."""


def _finite(x: Tensor) -> Tensor:
    return x.nan_to_num(_OUTSIDE, _OUTSIDE, _OUTSIDE)


def _nearest_taps(grid: Tensor, axis: _Axis, _: bool) -> Taps:
    return Taps(_finite(axis.padded(axis.unscaled(grid)[0])[0]).round(), None, None)


def linear_taps(x: Tensor) -> Taps:
    """Around each of a column of coordinates."""
    below = x.floor()
    above = below + 1
    return Taps(torch.cat([below, above], 1), torch.cat([above - x, x - below], 1), None)


def _linear_taps(grid: Tensor, axis: _Axis, with_slopes: bool) -> Taps:
    x, scale = axis.unscaled(grid)
    x, slope = axis.padded(x)
    taps = linear_taps(_finite(x))
    if not with_slopes:
        return taps
    rising = torch.full_like(x, scale) * slope
    return taps._replace(slopes=torch.cat([-rising, rising], 1))


def cubic_taps(x: Tensor, with_slopes: bool) -> Taps:
    """Around each of a column of coordinates. The slopes are by those."""
    steps = torch.arange(-1, 3, dtype=x.dtype, device=x.device)
    below = x.floor()
    d, is_near, a = (x - below - steps).abs(), (steps == 0) | (steps == 1), _SHARPNESS
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
    places, weights = below + steps, torch.where(is_near, near, far)
    if not with_slopes:
        return Taps(places, weights, None)
    near, far = (3 * (a + 2) * d - 2 * (a + 3)) * d, (3 * a * d - 10 * a) * d + 8 * a
    slopes = torch.where(is_near, near, far)
    return Taps(places, weights, torch.where(steps > 0, -slopes, slopes))


def _cubic_taps(grid: Tensor, axis: _Axis, with_slopes: bool) -> Taps:
    """The padding applies to each tap, and not to the point."""
    x, scale = axis.unscaled(grid)
    places, weights, slopes = cubic_taps(_finite(x), with_slopes)
    return Taps(axis.padded(places)[0], weights, None if slopes is None else slopes * scale)


_TAPS = {LINEAR: _linear_taps, NEAREST: _nearest_taps, CUBIC: _cubic_taps}


def _crossed(parts: Sequence[Any]) -> list[Tensor]:
    """Views that broadcast to each choice of one tap on every axis."""
    ones = (1,) * len(parts)
    return [x.view(len(x), *with_axes(ones, dim, 1, x.shape[1:])) for dim, x in enumerate(parts)]


def _products(parts: Sequence[Any]) -> Tensor:
    return functools.reduce(torch.mul, _crossed(parts)).flatten(1)


def _coordinates(taps: Sequence[Taps], samples: int) -> Tensor:
    """The sample and the place of each tap, as an index."""
    places = _crossed([each.places for each in taps])
    shape = (len(places[0]), *(each.places.shape[1] for each in taps))
    index = places[0].new_empty((1 + len(taps), *shape), dtype=torch.int32)
    index[0].view(samples, -1).copy_(torch.arange(samples, device=index.device)[:, None])
    for row, along in zip(index[1:], places, strict=True):
        row.copy_(along)  # one that does not fit is still out of range
    return index.flatten(1)


def _as_rows(x: Tensor) -> Tensor:
    """With the channels last."""
    return x.movedim(1, -1).contiguous()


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
    require(grad.shape == (samples, channels, *grid.shape[1:-1]) and len(grid) == samples)
    require(mode in _TAPS and padding in (ZEROS, BORDER, REFLECTION) and all(extents))
    require(not input.is_complex())
    require_alike(input, grad, grid)
    if grad.numel() == 0:
        return input.new_zeros(input.shape) if wanted[0] else None, grid.new_zeros(grid.shape)

    has_slopes = wanted[1] and mode != NEAREST
    # The grid lists the last axis first.
    columns = grid.reshape(-1, dims, 1).to(accumulator(grid.dtype)).unbind(1)[::-1]
    taps = [
        _TAPS[mode](column, _Axis(extent, padding, align_corners), has_slopes)
        for column, extent in zip(columns, extents, strict=True)
    ]
    index, rows = _coordinates(taps, samples), _as_rows(grad).view(-1, channels)
    points = torch.arange(len(rows), device=index.device)
    source = points[:, None].expand(-1, index.shape[1] // len(rows)).reshape(-1)
    how: Any = {"source": source, "axis": tuple(range(1 + dims)), "bounds": "skip"}
    weights = [each.weights for each in taps]

    for_input, for_grid = None, grid.new_zeros(grid.shape)
    if wanted[0]:
        products = None if mode == NEAREST else _products(weights).view(-1)
        sums = samesum.scatter_sum(rows, index, (samples, *extents), weights=products, **how)
        for_input = sums.movedim(-1, 1).contiguous()
    if has_slopes:
        dots = samesum.gather_dot(_as_rows(input), index, rows, dtype=columns[0].dtype, **how)
        for dim, each in enumerate(taps):
            slopes = _products([*weights[:dim], each.slopes, *weights[dim + 1 :]])
            along = samesum.gather_dot(slopes, points, dots.view(slopes.shape))
            for_grid.view(-1, dims)[:, -1 - dim] = along
    return for_input, for_grid


def cudnn_grid_sampler_backward(
    input: Tensor, grid: Tensor, grad: Tensor
) -> tuple[Tensor | None, Tensor]:
    return grid_sampler_backward(2, grad, input, grid, LINEAR, ZEROS, True, [True, True])
