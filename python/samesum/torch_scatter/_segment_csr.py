"""Segments given by CSR offsets along the last dimension of ``indptr``.

A reduction replaces what ``out`` holds. Entries outside the offsets are skipped.
"""

from typing import Any

import torch
from torch import Tensor

import samesum
from samesum import Plan, _core
from samesum._arrays import with_axes
from samesum.torch._functions.groups import Groups, aligned, extent_of_out, taken
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.dispatch import is_direct
from samesum.torch._operators.indices import along, largest, only_line, unexpanded
from samesum.torch._switch.coverage import switches
from samesum.torch_scatter._reduce import extreme, last_dim, reduced_segments, widened, written


def _segments(name: str, indptr: Tensor, shape: tuple[int, ...], dim: int) -> Groups:
    """Of entries with this shape."""
    if not all((n == 1) | (n == m) for n, m in zip(indptr.shape[:dim], shape[:dim], strict=True)):
        message = f"indptr has shape {tuple(indptr.shape)}, which does not broadcast to"
        raise ValueError(f"{name}: {message} src's first dimensions {tuple(shape[:dim])}")
    if indptr.shape[dim] == 0:
        indptr = indptr.new_zeros(1, dtype=torch.int64)
    length = indptr.shape[-1]
    if indptr.ndim > 1:
        indptr = unexpanded(indptr)
        indptr = indptr.expand(*indptr.shape[:dim], length)
    line = only_line(indptr, dim)
    if line is None:
        where = aligned(name, ops.index_of_offsets(indptr, shape[dim]), shape, dim)
    elif is_direct(line):
        where = Plan.from_offsets(line, shape[dim], bounds="skip")._stand_in
    else:
        where = ops.index_of_offsets(line, shape[dim])
    return Groups(name, where, dim, length - 1, "skip", True)


def _segments_of(name: str, src: Tensor, indptr: Tensor) -> Groups:
    return _segments(name, indptr, src.shape, last_dim(name, "indptr", indptr, src))


def _bare_plan(src: Tensor, indptr: Tensor) -> Any:
    """Where nothing records the call, the plan needs no stand-in. Otherwise None."""
    is_usual = indptr.ndim == 1 and src.ndim and indptr.numel() and src.is_floating_point()
    if not is_usual or not is_direct(src, indptr):
        return None
    return _core.plan_from_offsets(indptr, src.shape[0], "skip")


def _reduced(name: str, reduce: str, src: Tensor, indptr: Tensor, out: Tensor | None) -> Tensor:
    if reduce in ("sum", "add", "mean") and (plan := _bare_plan(src, indptr)):
        function = samesum.scatter_mean if reduce == "mean" else samesum.scatter_sum
        return written(name, function(src, plan, indptr.shape[0] - 1, exact=switches.is_exact), out)
    if reduce in ("min", "max") and (plan := _bare_plan(src, indptr)):
        extremes = _core.minima if reduce == "min" else _core.maxima
        return written(name, extremes(src, plan, indptr.shape[0] - 1, 0), out)
    return written(name, reduced_segments(reduce, src, _segments_of(name, src, indptr), None), out)


def _extreme(
    name: str, src: Tensor, indptr: Tensor, out: Tensor | None, is_minimum: bool
) -> tuple[Tensor, Tensor]:
    if plan := _bare_plan(src, indptr):
        function = samesum.scatter_min if is_minimum else samesum.scatter_max
        result, position = function(src, plan, indptr.shape[0] - 1)
        return written(name, result, out), position.remainder_(src.shape[0] + 1)
    result, position = extreme(src, _segments_of(name, src, indptr), None, is_minimum)
    return written(name, result, out), position


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """The ``"sum"`` (or ``"add"``), ``"mean"``, ``"min"`` or ``"max"`` of each segment, or 0."""
    return _reduced("segment_csr", reduce, src, indptr, out)


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each segment's sum, or 0."""
    return _reduced("segment_sum_csr", "sum", src, indptr, out)


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Each segment's mean, or 0."""
    return _reduced("segment_mean_csr", "mean", src, indptr, out)


segment_add_csr = segment_sum_csr


def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest and its position, or 0 and the number of entries."""
    return _extreme("segment_min_csr", src, indptr, out, is_minimum=True)


def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The largest and its position, or 0 and the number of entries."""
    return _extreme("segment_max_csr", src, indptr, out, is_minimum=False)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """For each entry, its segment's element of `src`. One in no segment is 0, or stays in ``out``.

    Without ``out``, it waits for the largest offset, which is the number of entries.
    """
    name = "gather_csr"
    dim = last_dim(name, "indptr", indptr, src)
    if src.shape[dim] != max(indptr.shape[dim] - 1, 0):
        offsets = f"{indptr.shape[dim]} offsets, but src has {src.shape[dim]} segments"
        raise ValueError(f"{name}: indptr has {offsets}")
    if out is None:
        entries = int(largest(indptr).clamp(min=0)) if indptr.numel() else 0
    else:
        entries = extent_of_out(name, out, src, dim)
    segments = _segments(name, indptr, with_axes(src.shape, dim, 1, (entries,)), dim)
    found = taken(widened(src), segments).to(src.dtype)
    if out is None:
        return found
    is_inside = segments.where < segments.size
    is_inside = along(is_inside, dim, src.ndim) if is_inside.ndim == 1 else is_inside
    return out.copy_(torch.where(is_inside, found, out))
