"""Segments given by an index that never decreases along its last dimension.

What ``out`` holds takes part in a reduction.
"""

from torch import Tensor

from samesum._arrays import with_axes
from samesum.torch._functions.groups import Groups, aligned, groups_of, taken
from samesum.torch_scatter._reduce import extreme, last_dim, reduced_segments, widened, written


def _segments(
    name: str, src: Tensor, index: Tensor, out: Tensor | None, size: int | None
) -> Groups:
    return groups_of(name, src, index, last_dim(name, "index", index, src), out, size, sorted=True)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """The ``"sum"`` (or ``"add"``), ``"mean"``, ``"min"`` or ``"max"`` of each segment, or 0."""
    return reduced_segments(reduce, src, _segments("segment_coo", src, index, out, dim_size), out)


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Each segment's sum, or 0."""
    return reduced_segments(
        "sum", src, _segments("segment_sum_coo", src, index, out, dim_size), out
    )


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Each segment's mean, or 0."""
    return reduced_segments(
        "mean", src, _segments("segment_mean_coo", src, index, out, dim_size), out
    )


segment_add_coo = segment_sum_coo


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The smallest and its position, or 0 and the number of entries."""
    segments = _segments("segment_min_coo", src, index, out, dim_size)
    return extreme(src, segments, out, is_minimum=True)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The largest and its position, or 0 and the number of entries."""
    segments = _segments("segment_max_coo", src, index, out, dim_size)
    return extreme(src, segments, out, is_minimum=False)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """For each entry, its segment's element of `src`. The backward checks the order."""
    name = "gather_coo"
    dim = last_dim(name, "index", index, src)
    where = aligned(name, index, with_axes(src.shape, dim, 1, (index.shape[dim],)), dim)
    segments = Groups(name, where, dim, src.shape[dim], "error", True)
    return written(name, taken(widened(src), segments).to(src.dtype), out)
