"""Sums into bins and segments. Each takes its operator's arguments."""

import math
from typing import Any, cast

import torch
from torch import Tensor

import samesum
from samesum import _core
from samesum._arrays import with_axes
from samesum.torch._operators import definitions as ops
from samesum.torch._overrides.checks import require, require_indices


def bincount(self: Tensor, weights: Tensor, minlength: int = 0) -> Tensor:
    require(self.ndim == 1 and weights.shape == self.shape and weights.device == self.device)
    require(self.dtype in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64))
    require(minlength >= 0 and not weights.is_complex())
    lowest, highest = torch.stack(torch.aminmax(self)).tolist()
    require(lowest >= 0 and highest < 2**63 - 1)
    weights = weights if weights.dtype == torch.float32 else weights.double()
    bins = weights.new_zeros(max(highest + 1, minlength))
    return samesum.index_add(bins, self, weights, out=bins)


def _offsets_of(lengths: Tensor, total: int, is_trusted: bool) -> Tensor:
    offsets = torch.nn.functional.pad(lengths.cumsum(-1), (1, 0))
    require(is_trusted or ((lengths >= 0).all() & (offsets[..., -1] == total).all()))
    return offsets


def segment_reduce(
    data: Tensor,
    reduce: str,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    given = lengths if offsets is None else offsets
    require(reduce in ("sum", "mean") and not data.is_complex() and indices is None)
    require(given is not None and 0 < given.ndim <= data.ndim)
    given = cast(Tensor, given)
    require(axis in (given.ndim - 1, given.ndim - 1 - data.ndim))
    axis = given.ndim - 1
    require(given.shape[:-1] == data.shape[:axis] and given.shape[-1] > 0)
    require_indices(data, given)
    length = data.shape[axis]
    offsets = _offsets_of(given, length, unsafe) if offsets is None else given
    segments = offsets.shape[-1] - 1

    # The mean of nothing is `initial`, or else NaN.
    is_bare_mean = reduce == "mean" and initial is None
    start = math.nan if is_bare_mean else initial or 0
    total = data.new_full(
        with_axes(data.shape, axis, 1, (segments,)), start, dtype=ops.accumulator(data.dtype)
    )
    how: Any = {"axis": axis, "bounds": "skip", "sorted": True, "out": total}
    if axis:
        index = ops.index_of_offsets(offsets, length)[(..., *[None] * (data.ndim - 1 - axis))]
    else:
        index = _core.plan_from_offsets(offsets, length, "skip")
    if reduce == "sum":
        (samesum.add_along_axis if axis else samesum.index_add)(total, index, data, **how)
    else:
        samesum.scatter_mean(
            data, index, segments, a=total, a_is="fill" if is_bare_mean else "addend", **how
        )
    return total.to(data.dtype)
