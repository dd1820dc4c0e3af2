"""PyTorch's scatters, done by samesum. Each takes its ATen operator's arguments, by name.

Arguments that PyTorch would refuse are declined, so that it raises its own error.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

import samesum
from samesum._plan import with_axes
from samesum.torch._coo import from_sparse_coo, to_sparse_coo
from samesum.torch._indices import without_padding
from samesum.torch._ops import accumulator

_INDEX_TYPES = (torch.int32, torch.int64)
_MASK_TYPES = (torch.bool, torch.uint8)
_MISMATCH = "the arguments do not match"


class Declined(Exception):
    """Says why a call is left to PyTorch. Nothing has been written."""


def _require(condition: bool, reason: str = _MISMATCH) -> None:
    if not condition:
        raise Declined(reason)


def _as_rows(self: Tensor, dim: int, index: Tensor, values: Tensor) -> tuple[Tensor, int, Tensor]:
    """The table, dimension and values of a scatter along `dim`, where a scalar is one row."""
    table, values = torch.atleast_1d(self, values)  # type: ignore[no-untyped-call]
    _require(-table.ndim <= dim < table.ndim and values.ndim == table.ndim)
    _require(values.dtype == table.dtype and index.dtype in _INDEX_TYPES)
    return table, dim % table.ndim, values


def _index_add(self: Tensor, dim: int, index: Tensor, source: Tensor, alpha: float = 1) -> None:
    table, dim, values = _as_rows(self, dim, index, source)
    _require(index.ndim <= 1 and values.shape == with_axes(table.shape, dim, 1, (index.numel(),)))
    samesum.index_add(table, index, values, axis=dim, alpha=alpha, out=table)


def _scatter_add(self: Tensor, dim: int, index: Tensor, src: Tensor) -> None:
    if index.numel() == 0:
        return
    table, dim, values = _as_rows(self, dim, index, src)
    index = index if index.ndim else index[None]
    _require(index.ndim == table.ndim)
    across = [d for d in range(index.ndim) if d != dim]
    is_row_wise = all(index.shape[d] == 1 or index.stride(d) == 0 for d in across)
    _require(is_row_wise, "the index is not one vector expanded along the rows")
    # PyTorch lets the index cover a corner of the other two.
    corner = [slice(extent) for extent in index.shape]
    values = values[tuple(corner)]
    corner[dim] = slice(None)
    table = table[tuple(corner)]
    _require(values.shape == index.shape)
    _index_add(table, dim, index.as_strided([index.shape[dim]], [index.stride(dim)]), values)


def _coordinates(self: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The integer index of each indexed dimension; a mask gives one for each of its own."""
    found: dict[int, Tensor] = {}
    dim = 0
    for index in indices:
        if index is None:
            dim += 1
        elif index.dtype in _MASK_TYPES:
            _require(index.ndim > 0 and index.shape == self.shape[dim : dim + index.ndim])
            found.update(enumerate(index.nonzero(as_tuple=True), dim))
            dim += index.ndim
        else:
            _require(index.dtype in _INDEX_TYPES)
            found[dim] = index
            dim += 1
    _require(bool(found) and dim <= self.ndim)
    return found


def _index_put(self: Tensor, indices: Sequence[Tensor | None], values: Tensor, **_: bool) -> None:
    _require(values.dtype == self.dtype)
    found = _coordinates(self, indices)
    dims, count = list(found), len(found)
    # As in NumPy, the entries come first unless the indexed dimensions are neighbours.
    first = dims[0] if dims[-1] - dims[0] == count - 1 else 0
    axes = tuple(range(first, first + count))
    table = self.movedim(dims, axes)
    on_device = [index.to(self.device) for index in found.values()]
    index = torch.stack(torch.broadcast_tensors(*on_device))  # type: ignore[no-untyped-call]
    entries = with_axes(table.shape, first, count, index.shape[1:])
    rows = index[0].numel()
    values = values.to(self.device).expand(entries)
    values = values.reshape(with_axes(table.shape, first, count, (rows,)))
    samesum.index_add(table, index.view(count, rows), values, axis=axes, bounds="wrap", out=table)


def _add_sparse(self: Tensor, other: Tensor, alpha: float = 1) -> None:
    _require(self.shape == other.shape and self.dtype == other.dtype and other.sparse_dim() > 0)
    axes = tuple(range(other.sparse_dim()))
    samesum.index_add(self, other._indices(), other._values(), axis=axes, alpha=alpha, out=self)


def _to_dense(self: Tensor, dtype: torch.dtype | None = None, **_: bool | None) -> Tensor:
    _require(dtype is None)
    dense = torch.zeros(self.shape, dtype=self.dtype, device=self.device)
    _add_sparse(dense, self)
    return dense


def _coalesce(self: Tensor) -> Tensor:
    _require(self.sparse_dim() == 1, "the tensor has more than one sparse dimension")
    return to_sparse_coo(from_sparse_coo(self).trimmed())


def _embedding_backward(
    grad_output: Tensor,
    indices: Tensor,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
) -> Tensor:
    index = without_padding(indices.reshape(-1), padding_idx)
    rows = grad_output.reshape(len(index), grad_output.shape[-1])
    dtype = accumulator(rows.dtype) if scale_grad_by_freq else rows.dtype
    total: Tensor = samesum.scatter_sum(rows, index, num_weights, bounds="skip", dtype=dtype)
    if scale_grad_by_freq:
        total /= samesum.scatter_sum(1, index, num_weights, bounds="skip").clamp(min=1)[:, None]
    return total.to(rows.dtype)


# By the operator's name, less the underscores around it.
IN_PLACE: dict[str, Callable[..., None]] = {
    "add": _add_sparse,
    "index_add": _index_add,
    "index_put": _index_put,
    "index_put_impl": _index_put,
    "scatter_add": _scatter_add,
    "unsafe_index_put": _index_put,
}
RETURNING: dict[str, Callable[..., Tensor]] = {
    "coalesce": _coalesce,
    "embedding_dense_backward": _embedding_backward,
    "to_dense": _to_dense,
}
