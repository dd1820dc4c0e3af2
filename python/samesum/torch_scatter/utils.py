"""As ``torch_scatter.utils``."""

from torch import Tensor

from samesum.torch._functions.arguments import from_first
from samesum.torch._functions.groups import padded_shape


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src` expanded to the shape of `other`, as the scatters expand an index.

    >>> samesum.torch_scatter.utils.broadcast(torch.tensor([1, 2]), torch.empty(2, 3), 0)
    tensor([[1, 1, 1],
            [2, 2, 2]])
    """
    dim = from_first("broadcast", dim, max(other.ndim, 1))
    return src.view(padded_shape(src, other.ndim, dim)).expand(other.shape)
