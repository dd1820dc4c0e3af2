"""Embeddings and their bags. Each public function takes its operator's arguments."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum._torch_private.dispatcher import assert_on_device
from samesum.torch._operators.definitions import accumulator
from samesum.torch._operators.indices import without_padding
from samesum.torch._overrides.checks import require, require_alike, require_indices
from samesum.torch._overrides.dense import over_counts

SUM, MEAN, MAX = range(3)
_FEW_IDS = 2**16  # up to which a GPU groups them in fewer launches than it checks their order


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
        grad, index, rows, source=source, weights=weights, bounds="skip", dtype=wide
    )
    if by_frequency:
        over_counts(total, index, total, bounds="skip")
    return total.to(dtype)


def embedding_backward(
    grad: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    require_indices(grad, indices)
    require(grad.ndim > 0 and grad.numel() == indices.numel() * grad.shape[-1] and num_weights >= 0)
    index = without_padding(indices.flatten(), padding_idx)
    rows = grad.flatten(0, -2) if grad.ndim > 1 else grad[None]
    return _table_gradient(rows, index, num_weights, scale_grad_by_freq, grad.dtype)


def _known_bags(bag_of: Tensor, indices: Tensor, offsets: Tensor) -> Tensor:
    """Each entry's. PyTorch's fast kernel for a CPU leaves that result empty."""
    if bag_of.numel():
        return bag_of
    positions = torch.arange(indices.numel(), dtype=offsets.dtype, device=offsets.device)
    return torch.searchsorted(offsets[1:].contiguous(), positions, right=True)


def _check_last_offset(offsets: Tensor, entries: int) -> None:
    """PyTorch's kernels differ on whether the ids beyond it belong to the last bag."""
    message = "embedding_bag: with include_last_offset, the last offset must be the number of ids"
    if not offsets.is_cpu:
        assert_on_device(offsets[-1] == entries, message)
    elif offsets[-1] < entries:
        raise RuntimeError(f"{message}, {entries}, and not {offsets[-1]}")


def embedding_bag(
    stock: Callable[..., Any],
    weight: Tensor,
    indices: Tensor,
    offsets: Tensor,
    scale_grad_by_freq: bool = False,
    mode: int = SUM,
    sparse: bool = False,
    scale: Tensor | None = None,
    include_last_offset: bool = False,
    padding_idx: int = -1,
) -> tuple[Tensor, ...]:
    """The bags' sums or means; each entry's bag; the bags' sizes; and room for maxima's places.

    PyTorch's kernel checks the offsets and makes the last three, whose shapes differ by device and
    dtype. It runs on one column of stand-ins: a row for the ids, and one for the padding.
    """
    require(weight.ndim == 2 and indices.ndim == offsets.ndim == 1)
    require(scale is None or mode == SUM)
    require_indices(weight, indices, offsets)
    if include_last_offset and len(offsets) > 1:
        _check_last_offset(offsets, len(indices))
    require(mode in (SUM, MEAN))
    is_padding = None if padding_idx < 0 else indices == padding_idx
    if is_padding is None:
        table = (
            weight.as_strided((1, 1), weight.stride()) if weight.numel() else weight.new_zeros(1, 1)
        )
        ids, padding = torch.zeros_like(indices), -1
    else:
        table, ids, padding = weight.new_zeros(2, 1), is_padding.to(indices.dtype), 1
    how = scale_grad_by_freq, mode, sparse, scale, include_last_offset, padding
    column, *others = stock(table, ids, offsets, *how)

    bags, bag_of = column.shape[0], _known_bags(others[0], indices, offsets)
    if not bags:
        return weight.new_empty(0, weight.shape[1]), *others
    where: Any = {"source": indices, "sorted": indices.is_cpu or len(indices) > _FEW_IDS}
    if is_padding is not None:
        samesum.gather(ids.new_ones(()).expand(len(weight)), indices)  # refuses a bad id
        bag_of, where = bag_of.masked_fill(is_padding, -1), {"source": indices, "bounds": "skip"}
    if mode == MEAN:
        return samesum.scatter_mean(weight, bag_of, bags, **where), *others
    return samesum.scatter_sum(weight, bag_of, bags, weights=scale, **where), *others


def bag_backward(
    grad: Tensor, indices: Tensor, offsets: Tensor, bag_of: Tensor, *rest: Any
) -> Tensor:
    """The rest are those of `dense_bag_backward`, with `sparse` after `mode`."""
    require(offsets.ndim == 1)
    require_indices(grad, offsets)
    bag_of = _known_bags(bag_of, indices, offsets)
    return dense_bag_backward(grad, indices, bag_of, *rest[:5], *rest[6:])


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
        return samesum.add_along_axis(table, places, grad, 0, bounds="skip", out=table)
    if mode == MEAN:
        counted = bag_of if padding_idx < 0 else bag_of.masked_fill(indices == padding_idx, -1)
        grad = over_counts(grad.to(accumulator(dtype)), counted, bounds="skip")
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
    return samesum.gather_dot(weight, index, grad, bag_of, bounds="skip")
