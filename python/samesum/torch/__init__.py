"""samesum for PyTorch: differentiable operations, and a switch for code that exists.

The functions are ``torch.library`` custom operators, so they work under ``torch.compile`` and in
CUDA graphs. Their derivatives follow the sum rule, in both modes, to any order, and under
``torch.func``.

>>> x = torch.ones(3, requires_grad=True)
>>> samesum.torch.gather(x, torch.tensor([2, 0, 2])).sum().backward()
>>> x.grad
tensor([1., 0., 2.])
"""

from samesum._recordings import Difference
from samesum.torch import optim
from samesum.torch._agreement.recording import first_difference, record
from samesum.torch._agreement.replaying import compare_operators
from samesum.torch._functions.along_axis import (
    add_along_axis,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_sum,
    take_along_axis,
)
from samesum.torch._functions.rows import (
    add_n,
    aggregate,
    allclose,
    coalesce,
    count_sketch,
    embedding,
    gather,
    gather_dot,
    index_add,
    sketch_apply,
    sketch_transpose,
    square_sum,
)
from samesum.torch._functions.sparse_coo import from_sparse_coo, to_sparse_coo
from samesum.torch._operators import autograd_functions, batching  # noqa: F401  (for their rules)
from samesum.torch._switch.coverage import Coverage
from samesum.torch._switch.lifetime import disable, enable, reproducible
from samesum.torch._switch.lifetime import inherit as _inherit
from samesum.torch._tables.bags import EmbeddingBags

_inherit()

__all__ = [
    "Coverage",
    "Difference",
    "EmbeddingBags",
    "add_along_axis",
    "add_n",
    "aggregate",
    "allclose",
    "coalesce",
    "compare_operators",
    "count_sketch",
    "disable",
    "embedding",
    "enable",
    "first_difference",
    "from_sparse_coo",
    "gather",
    "gather_dot",
    "index_add",
    "optim",
    "record",
    "reproducible",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_sum",
    "sketch_apply",
    "sketch_transpose",
    "square_sum",
    "take_along_axis",
    "to_sparse_coo",
]
