"""Sums over a sparse tensor's entries, in their stored order. Arguments are as in `dense`."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

import samesum
from samesum import _core
from samesum.torch._operators.definitions import accumulator
from samesum.torch._overrides.checks import Declined, no_such_operation, require, require_alike
from samesum.torch._overrides.dense import over_counts, real_alpha


def _coordinates(x: Tensor) -> Tensor:
    """Of a COO tensor's entries. With no sparse dimension, they all lie at 0 of a new one."""
    indices = x._indices()
    if len(indices) == 1:
        return indices[0]
    return indices if len(indices) else indices.new_zeros(indices.shape[1])


def coalesce(self: Tensor) -> Tensor:
    extents = self.shape[: self.sparse_dim()]
    sums = samesum.coalesce(_coordinates(self), self._values(), extents or 1).trimmed()
    keys = sums.rows
    indices = keys[None] if len(extents) == 1 else keys.new_empty(len(extents), len(keys))
    for dim in reversed(range(len(extents) if len(extents) > 1 else 0)):
        indices[dim], keys = keys % extents[dim], keys // extents[dim]
    return torch.sparse_coo_tensor(
        indices, sums.values, self.shape, is_coalesced=True, check_invariants=False
    )


def add(out: Tensor | None, self: Tensor, other: Tensor, alpha: complex = 1) -> Tensor:
    """A dense `self` and a COO `other`."""
    require(self.shape == other.shape and self.device == other.device)
    index, values = _coordinates(other), other._values()
    dtype = torch.promote_types(self.dtype, other.dtype)
    if self.dtype != dtype:
        require(out is None or torch.can_cast(dtype, out.dtype))
        total = add(None, self.to(dtype), other, alpha)
        return total if out is None else out.copy_(total)
    values = values if values.dtype == dtype else values.to(dtype)
    values, alpha = real_alpha(values, alpha)
    count = other.sparse_dim()
    if count == 0:
        total = samesum.index_add(self[None], index, values, alpha=alpha)[0]
        return total if out is None else out.copy_(total)
    axis = tuple(range(count))
    return samesum.index_add(self, index, values, axis=axis, alpha=alpha, out=out)


def to_dense(self: Tensor, dtype: torch.dtype | None = None, *_: bool | None) -> Tensor:
    require(dtype is None)
    dense = torch.zeros(self.shape, dtype=self.dtype, device=self.device)
    return add(dense, dense, self)


def _owners(offsets: Tensor, entries: int) -> Tensor:
    """Each entry's row, from compressed ones."""
    return torch.repeat_interleave(offsets.diff(), output_size=entries)


class _Matrix(NamedTuple):
    rows: Tensor | _core.Plan
    columns: Tensor
    values: Tensor


def compressed_parts(x: Tensor) -> tuple[Tensor, Tensor]:
    if x.layout == torch.sparse_csr:
        return x.crow_indices(), x.col_indices()
    return x.ccol_indices(), x.row_indices()


def _entries(x: Tensor, transposed: bool = False) -> _Matrix:
    if x.layout not in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc):
        raise Declined(f"samesum has no {x.layout}")
    require(x.ndim == 2 and x.dense_dim() == 0)
    if x.is_sparse:
        indices = x._indices()
        return _Matrix(indices[int(transposed)], indices[int(not transposed)], x._values())
    is_csr, values, (offsets, plain) = x.layout == torch.sparse_csr, x.values(), compressed_parts(x)
    if is_csr != transposed:
        return _Matrix(_core.plan_from_offsets(offsets, len(values), "skip"), plain, values)
    return _Matrix(plain, _owners(offsets, len(values)), values)


def places_of(x: Tensor) -> tuple[Any, Any]:
    """Each entry's row and column."""
    is_csr = x.layout == torch.sparse_csr
    first, second, _ = _entries(x, transposed=is_csr)
    return (second, first) if is_csr else (first, second)


def _product(
    start: Tensor | None,
    matrix: _Matrix,
    size: int,
    dense: Tensor,
    axis: int = 0,
    alpha: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """``start + alpha * matrix @ dense``, where the matrix has `size` rows."""
    rows, columns, values = matrix
    if values.is_complex():  # samesum's weights are real, so each part has a sum of its own
        real, imaginary = (_Matrix(rows, columns, part) for part in (values.real, values.imag))
        turned = torch.complex(-dense.imag, dense.real)
        out = _product(start, real, size, dense, axis, alpha, out)
        return _product(out, imaginary, size, turned, axis, alpha, out)
    how: Any = {"axis": axis, "source": columns, "weights": values, "alpha": alpha, "out": out}
    if start is None:
        return samesum.scatter_sum(dense, rows, size, **how)
    return samesum.index_add(start, rows, dense, **how)


def _start(
    out: Tensor | None, self: Tensor, beta: complex, shape: tuple[int, ...]
) -> Tensor | None:
    require(all(n in (1, m) for n, m in zip(self.shape[::-1], shape[::-1], strict=False)))
    require(self.ndim <= len(shape) and (out is None or out.shape == shape))
    return None if beta == 0 else (self if beta == 1 else self * beta).expand(shape)


def _only_sparse(*operands: Tensor) -> int:
    """Which of the operands is."""
    found = [number for number, x in enumerate(operands) if x.layout != torch.strided]
    if len(found) > 1:
        raise Declined("several operands are sparse")
    require(found)
    require_alike(*operands)
    return found[0]


def addmm(
    out: Tensor | None,
    self: Tensor,
    mat1: Tensor,
    mat2: Tensor,
    beta: complex = 1,
    alpha: complex = 1,
) -> Tensor:
    axis = _only_sparse(mat1, mat2, self)
    require(axis < 2 and mat1.ndim == mat2.ndim == 2 and mat1.shape[1] == mat2.shape[0])
    shape = (mat1.shape[0], mat2.shape[1])
    matrix, dense = (_entries(mat2, transposed=True), mat1) if axis else (_entries(mat1), mat2)
    dense, alpha = real_alpha(dense, alpha)
    return _product(_start(out, self, beta, shape), matrix, shape[axis], dense, axis, alpha, out)


def addmv(
    out: Tensor | None,
    self: Tensor,
    mat: Tensor,
    vec: Tensor,
    beta: complex = 1,
    alpha: complex = 1,
) -> Tensor:
    require(_only_sparse(mat, vec, self) == 0 and mat.ndim == 2 and mat.shape[1:] == vec.shape)
    vec, alpha = real_alpha(vec, alpha)
    start = _start(out, self, beta, mat.shape[:1])
    return _product(start, _entries(mat), mat.shape[0], vec, 0, alpha, out)


def bmm(self: Tensor, mat2: Tensor) -> Tensor:
    require(_only_sparse(self, mat2) == 0 and self.ndim == mat2.ndim == 3)
    if not self.is_sparse:
        no_such_operation()
    batches, height, width = self.shape
    require(self.dense_dim() == 0 and mat2.shape[:2] == (batches, width))
    batch, rows, columns = self._indices()
    matrix = _Matrix(batch * height + rows, batch * width + columns, self._values())
    product = _product(None, matrix, batches * height, mat2.flatten(0, 1))
    product = product.view(batches, height, mat2.shape[2])
    return product if self.is_cpu else product.mT.contiguous().mT  # as cuSPARSE leaves it


def _check_reduction(self: Tensor, other: Tensor, reduce: str) -> None:
    require(self.layout == torch.sparse_csr and not self.is_complex() and reduce in ("sum", "mean"))
    require(
        _only_sparse(self, other) == 0 and other.ndim == 2 and self.shape[1:] == other.shape[:1]
    )


def mm_reduce(self: Tensor, other: Tensor, reduce: str) -> tuple[Tensor, Tensor]:
    """The result, and no places of maxima."""
    _check_reduction(self, other, reduce)
    rows, columns, values = _entries(self)
    dtype = accumulator(other.dtype) if reduce == "mean" else other.dtype
    total = samesum.scatter_sum(other, rows, len(self), source=columns, weights=values, dtype=dtype)
    total = over_counts(total, rows, total) if reduce == "mean" else total
    return total.to(other.dtype), columns.new_empty(0)


def mm_reduce_backward(
    self: Tensor, grad: Tensor, other: Tensor, reduce: str, places: Tensor, wanted: list[bool]
) -> tuple[Tensor | None, Tensor | None]:
    """The gradients of `self` and `other`."""
    if reduce not in ("sum", "mean"):
        no_such_operation()
    _check_reduction(self, other, reduce)
    columns, rows, values = _entries(self, transposed=True)
    dtype, for_self, for_other = grad.dtype, None, None
    if reduce == "mean":
        values = values.to(accumulator(dtype))
        grad = over_counts(grad.to(values.dtype), rows)
    if wanted[0]:
        dots = samesum.gather_dot(other, columns, grad, rows)
        parts = self.crow_indices().clone(), self.col_indices().clone(), dots
        for_self = torch.sparse_csr_tensor(*parts, self.shape, check_invariants=False)
    if wanted[1]:
        for_other = _product(None, _Matrix(columns, rows, values), len(other), grad).to(dtype)
    return for_self, for_other
