"""Gradients that PyTorch computes the long way round.

For a sparse matrix's values it makes a dense matrix, and for selected values its mode sorts.
"""

from typing import Any

import torch
from torch import Tensor

from samesum._core import operators
from samesum._torch_private.autograd import is_in_transform
from samesum._torch_private.dispatcher import Kernel
from samesum.torch._functions.rows import gather_dot
from samesum.torch._operators.dispatch import is_direct
from samesum.torch._overrides.routing import is_supported, on_samesum
from samesum.torch._overrides.sparse import compressed_parts, places_of
from samesum.torch._switch.coverage import count_taken, switches

_COMPRESSED = (torch.sparse_csr, torch.sparse_csc)


def _needs_gradient(x: Tensor) -> bool:
    """Within `torch.func`, PyTorch's own rules stay."""
    return bool(switches.open) and x.requires_grad and not is_in_transform()


def _sampled_product(matrix: Tensor, left: Tensor, right: Tensor, alpha: complex) -> Tensor:
    """``alpha * left @ right.mH``, at the matrix's entries alone."""
    matrix = matrix.detach().coalesce() if matrix.is_sparse else matrix.detach()
    rows, columns = places_of(matrix)
    if left.is_complex():
        dots = torch.linalg.vecdot(right[columns], left[rows]) * alpha
    else:
        dots = gather_dot(left, rows, right, columns, alpha=alpha.real)
    count_taken("sparse_addmm_backward")
    how: Any = {"size": matrix.shape, "check_invariants": False}
    if matrix.is_sparse:
        return torch.sparse_coo_tensor(matrix.indices(), dots, is_coalesced=True, **how)
    return torch.sparse_compressed_tensor(
        *compressed_parts(matrix), dots, layout=matrix.layout, **how
    )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stock: Kernel, factors: dict[str, complex], *operands: Tensor) -> Any:
        ctx.beta, ctx.alpha = (factors.get(name, 1).conjugate() for name in ("beta", "alpha"))
        ctx.save_for_backward(*operands[1:])
        return stock(*operands, **factors)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        (matrix, dense), wanted = ctx.saved_tensors, ctx.needs_input_grad
        for_dense = torch.sparse.mm(matrix.t().conj_physical(), grad) if wanted[4] else None
        for_dense = for_dense * ctx.alpha if wanted[4] and ctx.alpha != 1 else for_dense
        for_matrix = _sampled_product(matrix, grad, dense, ctx.alpha)
        return None, None, grad * ctx.beta if wanted[2] else None, for_matrix, for_dense


def _addmm(stock: Kernel, self: Tensor, matrix: Tensor, dense: Tensor, **how: Any) -> Any:
    is_plain = matrix.layout in (torch.sparse_coo, *_COMPRESSED) and matrix.sparse_dim() == 2
    is_plain &= matrix.ndim == 2 and self.layout == dense.layout == torch.strided
    if _needs_gradient(matrix) and is_plain and is_supported(dense):
        return _Product.apply(stock, how, self, matrix, dense)
    return stock(self, matrix, dense, **how)


class _Compressed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, make: Kernel, values: Tensor) -> Any:
        ctx.save_for_backward(matrix := make(values))
        return matrix

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        matrix = ctx.saved_tensors[0].detach()
        is_alike = grad.layout == matrix.layout and all(
            map(torch.equal, compressed_parts(grad), compressed_parts(matrix))
        )
        return None, (grad if is_alike else grad.to_dense().sparse_mask(matrix)).values()


def _compress(stock: Kernel, *args: Any, **how: Any) -> Any:
    if _needs_gradient(args[2]) and how.get("layout") in _COMPRESSED:
        return _Compressed.apply(lambda x: stock(*args[:2], x, *args[3:], **how), args[2])
    return stock(*args, **how)


def _selected(stock: Kernel, grad: Tensor, dim: int, index: Tensor, *rest: Any) -> Any:
    """The backward of `topk`, `sort`, `max` and the like, whose index has no repeats in a line."""
    shape, keepdim = rest
    if not (switches.open and shape and is_direct(grad, index) and is_supported(grad)):
        return stock(grad, dim, index, *rest)
    grad, index = (grad, index) if keepdim else (grad.unsqueeze(dim), index.unsqueeze(dim))
    count_taken("value_selecting_reduction_backward")
    return on_samesum(operators.sum_along_axis, grad, shape[dim], index, dim)


KERNELS = {
    "aten::_sparse_addmm": _addmm,
    "aten::sparse_compressed_tensor.comp_plain_value_size": _compress,
}
"""They take the place of autograd's kernels, which each is given first."""
GPU_KERNELS = KERNELS | {"aten::value_selecting_reduction_backward": _selected}
