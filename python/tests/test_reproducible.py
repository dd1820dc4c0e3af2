"""samesum.torch.reproducible, on unchanged PyTorch and PyTorch Geometric code."""

import numpy as np
import pytest
import torch
from torch.nn.functional import embedding
from torch_geometric import EdgeIndex
from torch_geometric.nn import GATConv, SAGEConv

from samesum.torch import reproducible
from support import noise, rule_index_add, same


def gradient(lookup):
    def scatter(a, index, values):
        a.requires_grad_()
        return torch.autograd.grad(lookup(a, index), a, values)[0]

    return scatter


def coo(a, index, values):
    return torch.sparse_coo_tensor(index[None], values, a.shape, check_invariants=True)


def rows(index, values):
    return index[:, None].expand_as(values)


# Each adds the rows of v to a, at i.
SCATTERS = {
    "index_add": lambda a, i, v: a.index_add(0, i, v),
    "index_add_": lambda a, i, v: (a.t().index_add_(-1, i.int(), v.t()), a)[1],
    "index_add-out": lambda a, i, v: torch.index_add(a, 0, i, v, out=a.new_empty(0)),
    "scatter_add": lambda a, i, v: a.scatter_add(0, rows(i, v), v),
    "scatter_add_": lambda a, i, v: a.scatter_add_(0, rows(i, v), v),
    "index_put": lambda a, i, v: a.index_put((i - len(a),), v, accumulate=True),
    "index_put_": lambda a, i, v: a.index_put_((i.cpu(),), v, accumulate=True),
    "index_select-backward": gradient(lambda a, i: a.index_select(0, i)),
    "indexing-backward": gradient(lambda a, i: a[i]),
    "gather-backward": gradient(lambda a, i: a.gather(0, i[:, None].expand(-1, a.shape[1]))),
    "embedding-backward": gradient(lambda a, i: embedding(i, a)),
    "sparse-add": lambda a, i, v: a.add_(coo(a, i, v)),
    "sparse-coalesce": lambda a, i, v: coo(a, i, v).coalesce().values(),
    "sparse-to_dense": lambda a, i, v: coo(a, i, v).to_dense(),
}


@pytest.mark.parametrize("name", SCATTERS)
def test_torchs_scatters_follow_the_sum_rule(torch_device, name):
    rng = np.random.default_rng(0)
    case = np.zeros((3, 4), np.float32), rng.integers(0, 3, 500), noise(rng, (500, 4))
    tensors = [torch.tensor(x, device=torch_device) for x in case]
    with reproducible(strict=True) as coverage:
        found = SCATTERS[name](*tensors)
    assert coverage.taken.total() == 1
    same(found, rule_index_add(*case))


I, MASK = torch.tensor([2, 0, 2]), torch.tensor([True, False, True, True])  # noqa: E741

# Each takes a (3, 4, 5) tensor that requires grad.
CORNERS = {
    "later-axis": lambda a: a[:, I],
    "two-axes": lambda a: a[:, I[:, None], I],
    "axes-apart": lambda a: a[I, :, I],
    "mask-and-index": lambda a: a[I, MASK],
    "mask-of-two-axes": lambda a: a[a[..., 0] > 20],
    "no-entries": lambda a: a[I[:0]],
    "broadcast-values": lambda a: a.index_put((I,), a[0, :, :1] + 1, accumulate=True),
    "scalar-values": lambda a: a.index_put((I, I), torch.tensor(2.0), accumulate=True),
    "scalar-table": lambda a: a[0, 0, 1].index_add(0, I[1].to(a.device), a[0, 0, 2], alpha=3),
    "corner": lambda a: a.scatter_add(1, I.to(a.device)[:, None].expand(2, 3, 4), a.detach()),
    "padding": lambda a: embedding(I.to(a.device), a[0], padding_idx=-2),
    "frequency": lambda a: embedding(I.to(a.device), a[0], scale_grad_by_freq=True),
}


@pytest.mark.parametrize("name", CORNERS)
def test_the_corners_of_torchs_semantics_are_kept(torch_device, name):
    def run():
        a = torch.arange(60.0, device=torch_device).view(3, 4, 5).requires_grad_()
        result = CORNERS[name](a)
        return result, *torch.autograd.grad(result, a, result)

    expected = run()
    with reproducible(strict=True) as coverage:
        found = run()
    assert coverage.taken
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def test_it_works_in_inference_mode_and_ends_with_the_block():
    with reproducible() as coverage, torch.inference_mode():
        assert torch.zeros(3).index_add_(0, I, torch.ones(3)).tolist() == [1, 0, 2]
    torch.zeros(3).index_add_(0, I, torch.ones(3))
    assert coverage.taken == {"index_add": 1}


def test_scatters_that_stay_with_torch_are_listed():
    x, index = torch.ones(2, 2), torch.tensor([[0, 1], [0, 0]])
    with reproducible() as coverage:
        assert x.scatter_add(0, index, x).tolist() == [[3, 2], [1, 2]]
        x.scatter_reduce(0, index, x, "prod")
        x.cfloat().index_add(0, index[0], x.cfloat())
        x.scatter_reduce(0, index, x, "amax")  # these two are the same in any order
        index.scatter_add(0, index, index)
    assert coverage.missed == {
        "scatter_add: the index is not one vector expanded along the rows": 1,
        "scatter_reduce: samesum has no such operation": 1,
        "index_add: samesum has no torch.complex64 on cpu": 1,
    }
    assert "on PyTorch        1  scatter_reduce" in str(coverage)
    with pytest.raises(NotImplementedError, match="scatter_add"), reproducible(strict=True):
        x.scatter_add(0, index, x)


@pytest.mark.parametrize("source", [torch.ones(3, 1), torch.ones(3, 2, dtype=torch.float16)])
def test_what_torch_refuses_is_still_refused(source):
    with pytest.raises(RuntimeError, match=r"index_add_|source tensor shape"), reproducible():
        torch.zeros(3, 2).index_add_(0, I, source)


@pytest.mark.parametrize("wrap", [torch.clone, EdgeIndex])
@pytest.mark.parametrize("make", [lambda: SAGEConv(6, 4), lambda: GATConv(6, 4, heads=2)])
def test_stock_graph_layers_run_wholly_on_samesum(torch_device, make, wrap):
    torch.manual_seed(0)
    layer, x = make().to(torch_device), torch.randn(40, 6, device=torch_device, requires_grad=True)
    edges = wrap(torch.randint(40, (2, 2000), device=torch_device))

    def run():
        y = layer(x, edges)
        return y, *torch.autograd.grad(y.square().sum(), [x, *layer.parameters()])

    with reproducible(strict=True) as coverage:
        first, second = run(), run()
    assert coverage.taken.keys() == {"index_add", "scatter_add"}
    for ours, again in zip(first, second, strict=True):
        same(ours, again)
    torch.testing.assert_close(first, run(), rtol=1e-4, atol=1e-4)


def test_an_embeddings_gradient_is_divided_by_frequency_before_it_is_rounded(torch_device):
    weight = torch.zeros(1, 1, dtype=torch.float16, device=torch_device, requires_grad=True)
    ids = torch.zeros(128, dtype=torch.int64, device=torch_device)
    with reproducible(strict=True):
        found = torch.nn.functional.embedding(ids, weight, scale_grad_by_freq=True)
        found.backward(torch.full_like(found, 1024))
    assert weight.grad.item() == 1024
