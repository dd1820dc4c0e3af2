"""`torch.set_flush_denormal` changes no bit of what samesum computes."""

import pytest
import torch
from torch.nn.functional import embedding, embedding_bag

import samesum
import samesum.torch as sst
from samesum import torch_scatter
from support import same

INDEX = torch.tensor([1, 0, 1, 1])
COLUMN = INDEX[:, None]


def gradient(function):
    def backward(x, table):
        table.requires_grad_()
        result = function(table)
        return torch.autograd.grad(result, table, x[: len(result)])[0]

    return backward


def matrix():
    return torch.tensor([[1.0, 1, 1, 0], [0, 1, 0, 1]]).to_sparse_csr()


# Each takes subnormal entries and a subnormal table, both (4, 1).
CALLS = {
    "mean-out": lambda x, a: sst.scatter_mean(x, INDEX, 0, a),
    "max-out": lambda x, a: sst.scatter_max(x, INDEX, 0, a)[0],
    "segment_min_coo": lambda x, a: torch_scatter.segment_min_coo(x, INDEX.sort()[0], a)[0],
    "scatter_reduce-mean": lambda x, a: a.scatter_reduce(0, COLUMN, x, "mean"),
    "scatter_reduce-amax": lambda x, a: a.scatter_reduce(0, COLUMN, x, "amax"),
    "index_reduce": lambda x, a: a.index_reduce(0, INDEX, x, "mean", include_self=False),
    "segment_reduce": lambda x, a: torch.segment_reduce(x, "mean", lengths=torch.tensor([1, 3])),
    "sparse-mean": lambda x, a: torch.sparse.mm(matrix(), x, "mean"),
    "list": lambda x, a: samesum.index_add(a, INDEX, [[1e-40]]),
    "mean-backward": gradient(lambda a: sst.scatter_mean(a, INDEX, 0)),
    "bag-backward": gradient(lambda a: embedding_bag(INDEX[None], a, mode="mean")),
    "frequency-backward": gradient(lambda a: embedding(INDEX, a, scale_grad_by_freq=True)),
    "sparse-mean-backward": gradient(lambda a: torch.sparse.mm(matrix(), a, "mean")),
}


@pytest.mark.parametrize("name", CALLS)
def test_subnormals_are_kept(name):
    x, a = torch.tensor([[30, 10, 60, 90], [70, 20, 80, 50]], dtype=torch.int32).view(torch.float32)
    results = []
    for flushes in (False, True):
        operands = x[:, None].clone(), a[:, None].clone()
        torch.set_flush_denormal(flushes)
        try:
            with sst.reproducible():
                results.append(CALLS[name](*operands))
        finally:
            torch.set_flush_denormal(False)
    assert results[0].any()
    same(*results)
