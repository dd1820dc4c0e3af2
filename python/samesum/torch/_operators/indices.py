"""Arithmetic on indices, most of it to restate an operator as one of the partial derivatives."""

from typing import Any

import torch
from torch import Tensor

from samesum._arrays import with_axes
from samesum._torch_private.autograd import is_transformed
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.definitions import Indexing
from samesum.torch._operators.plans import policies

OUT_OF_RANGE = torch.iinfo(torch.int64).max


class _Largest(torch.autograd.Function):
    @staticmethod
    def forward(index: Tensor) -> Tensor:
        return index.max()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, dims: Any, index: Tensor) -> tuple[Tensor, None]:
        return largest(index), None


def largest(index: Tensor) -> Tensor:
    """Under `vmap`, of the whole batch, so that it can be read and gives one size for all."""
    if torch.compiler.is_compiling() or not is_transformed(index):
        return index.max()
    return _Largest.apply(index)


def with_length(index: Tensor, axis: int, length: int) -> Tensor:
    """An index for each element, no longer broadcast along its own axis."""
    if not torch.compiler.is_compiling() and index.shape[axis] == length:
        return index
    return index.expand(with_axes(index.shape, axis, 1, (length,)))


def unexpanded(index: Tensor) -> Tensor:
    """With an extent of 1 wherever it repeats. A compiled graph's strides are not settled yet."""
    for axis in range(0 if torch.compiler.is_compiling() else index.ndim):
        if index.stride(axis) == 0 and index.shape[axis] > 1:
            index = index.narrow(axis, 0, 1)
    return index


def only_line(index: Tensor, axis: int) -> Tensor | None:
    """An index for each element as a vector, if it is one."""
    if index.ndim == 1:
        return index
    is_vector = all(n == 1 for other, n in enumerate(index.shape) if other != axis)
    return index.view(index.shape[axis]) if is_vector else None


def along(vector: Tensor, axis: int, rank: int) -> Tensor:
    """The inverse of `only_line`."""
    return vector.view(with_axes((1,) * rank, axis, 1, vector.shape))


def counts_for(table: Tensor, index: Tensor, axis: int, bounds: str = "error") -> Tensor:
    """The number of entries that go to each element, in a shape that broadcasts to the table's."""
    size, ones = table.shape[axis], index.new_ones((), dtype=torch.int64).expand(index.shape)
    if index.ndim > 1:
        return ops.sum_along_axis(ones, size, index, axis, bounds)
    counts = ops.scatter_sum(ones, None, (size,), torch.int64, *Indexing(index, bounds=bounds))
    return along(counts, axis, table.ndim)


def without_padding(index: Tensor, padding_idx: int) -> Tensor:
    """With -1, to be skipped, for the row that an embedding does not train, if there is one."""
    return index if padding_idx < 0 else index.masked_fill(index == padding_idx, -1)


def buckets(h: Tensor) -> Tensor:
    """As integers. A float that is not whole is out of range."""
    return torch.where(h == h.trunc(), h.long(), OUT_OF_RANGE) if h.is_floating_point() else h


def stored_rows(
    rows: Tensor,
    index: Tensor,
    source: Tensor | None,
    num_rows: int,
    bounds: str,
    sorted: bool,
    exact: bool,
) -> Indexing:
    """`coalesce` is a `scatter_sum` into the places of its padded `rows`."""
    rows = torch.where(rows < 0, num_rows, rows)
    index, wraps = index.long(), policies(bounds)[0] == "wrap"
    index = torch.where(index < 0, index + num_rows if wraps else num_rows, index)
    # Contiguous under vmap too, where it must have every batch axis that the rows have.
    wanted = torch.stack([index + rows.new_zeros(())])[0]
    places = torch.searchsorted(rows, wanted)
    where = torch.where(index < num_rows, places, OUT_OF_RANGE)
    return Indexing(where, source, bounds=bounds, sorted=sorted, exact=exact)
