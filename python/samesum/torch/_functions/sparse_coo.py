"""Between row-sparse arrays and PyTorch's sparse COO tensors."""

import torch
from torch import Tensor

import samesum


def to_sparse_coo(x: samesum.RowSparse) -> Tensor:
    """A coalesced COO tensor that shares the stored rows. Waits for their count.

    >>> x = samesum.RowSparse([1], torch.ones(1, 2), (3, 2))
    >>> samesum.torch.to_sparse_coo(x).indices()
    tensor([[1]])
    """
    rows, values = torch.as_tensor(x.rows), torch.as_tensor(x.values)
    return torch.sparse_coo_tensor(
        rows[None], values, x.shape, is_coalesced=True, check_invariants=True
    )


def from_sparse_coo(x: Tensor) -> samesum.RowSparse:
    """From a COO tensor with one sparse dimension. Repeated rows are summed, by the sum rule.

    >>> x = torch.sparse_coo_tensor([[2, 0, 2]], [1.0, 2.0, 4.0], (3,), check_invariants=True)
    >>> samesum.torch.from_sparse_coo(x).values
    tensor([2., 5.])
    """
    if x.layout != torch.sparse_coo:
        raise TypeError(f"from_sparse_coo: x has layout {x.layout}, not torch.sparse_coo")
    if x.sparse_dim() != 1:
        raise ValueError(f"from_sparse_coo: x has {x.sparse_dim()} sparse dimensions, not 1")
    if x.is_coalesced():
        return samesum.RowSparse(x.indices()[0], x.values(), x.shape)
    if x.requires_grad and torch.is_grad_enabled():
        raise TypeError("from_sparse_coo: x is not coalesced and requires grad: detach it")
    return samesum.coalesce(x._indices()[0], x._values(), x.shape[0])
