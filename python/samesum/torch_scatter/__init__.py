"""torch_scatter's functions, on samesum: ``from samesum import torch_scatter``.

They take its arguments, and give its values for empty segments. Sums, means, maxima and minima and
their gradients have the same bits on every device.

>>> from samesum import torch_scatter
>>> torch_scatter.segment_max_csr(torch.tensor([1.0, 5.0, 4.0]), torch.tensor([0, 2, 2, 3]))
(tensor([5., 0., 4.]), tensor([1, 3, 2]))
"""

from samesum.torch_scatter import composite, utils
from samesum.torch_scatter._scatter import (
    scatter,
    scatter_add,
    scatter_max,
    scatter_mean,
    scatter_min,
    scatter_mul,
    scatter_sum,
)
from samesum.torch_scatter._segment_coo import (
    gather_coo,
    segment_add_coo,
    segment_coo,
    segment_max_coo,
    segment_mean_coo,
    segment_min_coo,
    segment_sum_coo,
)
from samesum.torch_scatter._segment_csr import (
    gather_csr,
    segment_add_csr,
    segment_csr,
    segment_max_csr,
    segment_mean_csr,
    segment_min_csr,
    segment_sum_csr,
)
from samesum.torch_scatter.composite import (
    scatter_log_softmax,
    scatter_logsumexp,
    scatter_softmax,
    scatter_std,
)

__version__ = "2.1.2"
"""The release of torch_scatter whose interface this is."""

__all__ = [
    "composite",
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
    "utils",
]
