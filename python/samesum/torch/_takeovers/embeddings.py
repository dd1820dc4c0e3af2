"""Embeddings and their bags. Each public function takes its operator's arguments."""

from typing import Any, cast

import torch
from torch import Tensor

import samesum
from samesum._call import Bounds
from samesum.torch._indices import without_padding
from samesum.torch._ops import accumulator
from samesum.torch._takeovers.checks import require, require_alike, require_indices

SUM, MEAN, MAX = range(3)


def _table_gradient(
    grad: Tensor,
    index: Tensor,
    rows: int,
    by_frequency: bool,
    dtype: torch.dtype,
    source: Tensor | None = None,
    weights: Tensor | None = None,
) -> Tensor:
    """An id that is out of range is skipped, as in PyTorch."""
    wide = accumulator(dtype) if by_frequency else grad.dtype
    total: Tensor = samesum.scatter_sum(
        grad,
        index,
        rows,
        source=source,
        weights=weights,
        bounds="skip",
        dtype=None if wide == grad.dtype else wide,
    )
    if by_frequency:
        ones = index.new_ones(()).expand(index.shape)
        total /= samesum.scatter_sum(ones, index, rows, bounds="skip").clamp(min=1)[:, None]
    return total.to(dtype)


def embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    require_indices(grad, indices)
    require(grad.ndim > 0 and grad.numel() == indices.numel() * grad.shape[-1] and num_weights >= 0)
    index = without_padding(indices.reshape(-1), padding_idx)
    rows = grad.reshape(index.numel(), grad.shape[-1])
    return _table_gradient(rows, index, num_weights, scale_grad_by_freq, grad.dtype)


def _bags_of(offsets: Tensor, entries: int) -> Tensor:
    """Each entry's."""
    positions = torch.arange(entries, dtype=offsets.dtype, device=offsets.device)
    is_narrow = offsets.dtype == torch.int32
    return torch.searchsorted(offsets[1:].contiguous(), positions, right=True, out_int32=is_narrow)


def _has_no_bag_numbers(weight: Tensor, scale: Tensor | None, mode: int, padding_idx: int) -> bool:
    """Whether PyTorch's own kernel leaves that result empty, as its fast one for a CPU does."""
    is_fast = weight.is_cpu and mode == SUM and padding_idx < 0 and weight.stride(1) == 1
    return is_fast and weight.dtype != torch.float64 and (scale is None or scale.stride(0) == 1)


def embedding_bag(
    is_forward_only: bool,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = SUM,
    sparse: bool = False,
    scale: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The bags' sums or means; each entry's bag; the bags' sizes; and room for maxima's places."""
    require(weight.ndim == 2 and indices.ndim == offsets.ndim == 1 and mode in (SUM, MEAN))
    require_indices(weight, indices, offsets)
    entries, bags = indices.shape[0], offsets.shape[0] - include_last_offset
    require(not weight.is_complex() and bags >= 0)
    if scale is not None:
        require(mode == SUM and scale.shape == indices.shape)
        require_alike(weight, scale)
    if offsets.dtype != indices.dtype:
        indices, offsets = indices.long(), offsets.long()
    # With one more at their end, so that their differences have the shape of PyTorch's.
    edges = torch.constant_pad_nd(offsets, (0, 1), entries)
    sizes = edges.diff()
    if weight.is_cpu and offsets.numel():
        require(offsets[0] == 0 and sizes.min() >= 0 and (sizes[bags:] == 0).all())

    bag_of = _bags_of(offsets[:bags], entries)
    if padding_idx < 0 and bags:
        plan = samesum.Plan.from_offsets(edges[:-1] if include_last_offset else edges, entries)
        out = _pooled(weight, plan, bags, indices, mode, scale, "error")
    else:
        ones = indices.new_ones(())
        samesum.gather(ones.expand(weight.shape[0]), indices)  # refuses an id that is out of range
        kept = bag_of.masked_fill(indices == padding_idx, -1)
        out = _pooled(weight, kept, bags, indices, mode, scale, "skip")
        sizes = samesum.scatter_sum(ones.expand(entries), kept, len(sizes), bounds="skip")
    if not weight.is_cpu:
        return out, bag_of, sizes, indices.new_empty(0)
    if _has_no_bag_numbers(weight, scale, mode, padding_idx):
        bag_of = indices.new_empty(0)
    sizes = sizes if is_forward_only and mode == SUM else sizes[:bags]
    return out, bag_of, sizes, torch.zeros_like(sizes)


def _pooled(
    weight: Tensor,
    index: Tensor | samesum.Plan,
    bags: int,
    ids: Tensor,
    mode: int,
    scale: Tensor | None,
    bounds: Bounds,
) -> Tensor:
    if mode == MEAN:
        return cast(Tensor, samesum.scatter_mean(weight, index, bags, source=ids, bounds=bounds))
    out = samesum.scatter_sum(weight, index, bags, source=ids, weights=scale, bounds=bounds)
    return cast(Tensor, out)


def _known_bags(bag_of: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
    return bag_of if bag_of.numel() else _bags_of(offsets, indices.numel())


def bag_backward(
    grad: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of: Tensor,
    sizes: Tensor,
    maxima: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    sparse: bool,
    *rest: Any,
) -> Tensor:
    require(offsets.ndim == 1)
    require_indices(grad, offsets)
    bag_of = _known_bags(bag_of, indices, offsets)
    return dense_bag_backward(
        grad, indices, bag_of, sizes, maxima, num_weights, scale_grad_by_freq, mode, *rest
    )


def dense_bag_backward(
    grad: Tensor,
    indices: Tensor,
    bag_of: Tensor,
    sizes: Tensor,
    maxima: Tensor,
    num_weights: int,
    scale_grad_by_freq: bool,
    mode: int,
    scale: Tensor | None,
    padding_idx: int = -1,
) -> Tensor:
    require(grad.ndim == 2 and indices.ndim == 1 and bag_of.shape == indices.shape)
    require_indices(grad, indices, bag_of, sizes)
    dtype = grad.dtype
    if mode == MAX:
        require(maxima.shape == grad.shape)
        places = maxima.masked_fill(sizes[: len(grad), None] == 0, -1)
        table = grad.new_zeros(num_weights, grad.shape[1])
        return cast(
            Tensor, samesum.add_along_axis(table, places, grad, 0, bounds="skip", out=table)
        )
    if mode == MEAN:
        grad = grad.to(accumulator(dtype)) / sizes[: len(grad), None].clamp(min=1)
    index = without_padding(indices, padding_idx)
    return _table_gradient(grad, index, num_weights, scale_grad_by_freq, dtype, bag_of, scale)


def bag_weights_backward(
    grad: Tensor,
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    bag_of: Tensor,
    mode: int,
    padding_idx: int = -1,
) -> Tensor:
    require(mode == SUM and grad.ndim == weight.ndim == 2 and indices.ndim == offsets.ndim == 1)
    require(grad.shape[1] == weight.shape[1])
    require_alike(grad, weight)
    require_indices(grad, indices, offsets, bag_of)
    index, bag_of = without_padding(indices, padding_idx), _known_bags(bag_of, indices, offsets)
    return cast(Tensor, samesum.gather_dot(weight, index, grad, bag_of, bounds="skip"))
