"""Sums into bins and segments. Each takes its operator's arguments."""

import math
from typing import cast

import torch
from torch import Tensor

import samesum
from samesum._plan import bare_plan_from_offsets, with_axes
from samesum.torch._ops import accumulator
from samesum.torch._takeovers.checks import no_such_operation, require, require_indices
from samesum.torch._takeovers.sums import current_sums


def bincount(self: Tensor, weights: Tensor, minlength: int = 0) -> Tensor:
    require(self.ndim == 1 and weights.shape == self.shape and weights.device == self.device)
    require(self.dtype in (torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64))
    require(minlength >= 0 and not weights.is_complex())
    lowest, highest = torch.stack(torch.aminmax(self)).tolist()
    require(lowest >= 0 and highest < 2**63 - 1)
    weights = weights if weights.dtype == torch.float32 else weights.double()
    bins = weights.new_zeros(max(highest + 1, minlength))
    return cast(Tensor, current_sums().index_add(bins, self, weights, out=bins))


def _offsets_of(lengths: Tensor, total: int, is_trusted: bool) -> Tensor:
    offsets = torch.nn.functional.pad(lengths.cumsum(-1), (1, 0))
    require(is_trusted or ((lengths >= 0).all() & (offsets[..., -1] == total).all()))
    return offsets


def _plan_of(offsets: Tensor, length: int) -> samesum.Plan:
    """Rows of offsets, end to end. After each row's segments comes one for what they leave out."""
    rows = offsets.shape[:-1].numel()
    starts = torch.arange(rows + 1, device=offsets.device) * length
    joined = offsets.reshape(rows, offsets.shape[-1]) + starts[:-1, None]
    return bare_plan_from_offsets(torch.cat([joined.view(-1), starts[-1:]]), rows * length)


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
    if reduce == "prod":
        no_such_operation()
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

    shape = with_axes(data.shape, axis, 1, (segments + (axis > 0),))
    # The mean of nothing is `initial`, or else NaN.
    is_bare_mean = reduce == "mean" and initial is None
    start = math.nan if is_bare_mean else initial or 0
    total = data.new_full(shape, start, dtype=accumulator(data.dtype))
    plan = _plan_of(offsets, length) if axis else bare_plan_from_offsets(offsets, length)
    rows, values = total.flatten(0, axis), data.flatten(0, axis)
    if reduce == "sum":
        current_sums().index_add(rows, plan, values, out=rows)
    else:
        role = "fill" if is_bare_mean else "addend"
        current_sums().scatter_mean(values, plan, len(rows), a=rows, a_is=role, out=rows)
    return total.narrow(axis, 0, segments).to(data.dtype).contiguous()
