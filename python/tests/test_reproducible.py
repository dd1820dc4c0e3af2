"""samesum.torch.reproducible, on unchanged PyTorch and PyTorch Geometric code."""

import functools

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.attention.flex_attention import flex_attention
from torch.nn.functional import embedding, embedding_bag, grid_sample
from torch_geometric import EdgeIndex
from torch_geometric.nn import GATConv, SAGEConv, SimpleConv

import samesum.torch_scatter
from samesum.torch import reproducible
from samesum.torch._overrides import routing
from support import noise, rule_index_add, same

aten = torch.ops.aten


def gradient(lookup):
    def scatter(a, index, values):
        a.requires_grad_()
        return torch.autograd.grad(lookup(a, index), a, values)[0]

    return scatter


def coo(a, index, values):
    return torch.sparse_coo_tensor(index[None], values, a.shape, check_invariants=True)


def rows(index, values):
    return index[:, None].expand_as(values)


def flat(index, like):
    return index[:, None] * like.shape[1] + torch.arange(like.shape[1], device=index.device)


def cells(a, index, values):
    where = torch.stack(torch.unravel_index(flat(index, a).view(-1), a.shape))
    return torch.sparse_coo_tensor(where, values.view(-1), a.shape, check_invariants=True)


def incidence(a, index, values=None):
    """A 1, or a row of the values, at (index[k], k)."""
    values = a.new_ones(len(index)) if values is None else values
    where = torch.stack([index, torch.arange(len(index), device=index.device)])
    order, shape = index.argsort(stable=True), (len(a), *index.shape, *values.shape[1:])
    return torch.sparse_coo_tensor(
        where[:, order], values[order], shape, is_coalesced=True, check_invariants=True
    )


def sampled(a, index):
    """The rows of a (3, C) table as the pixels of an image."""
    grid = torch.stack([index - 1, 0 * index], 1).float()[None, None]
    return grid_sample(a.T[None, :, None], grid, "nearest", align_corners=True)[0, :, 0].T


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
    "sparse-sub": lambda a, i, v: a.sub_(-1 * coo(a, i, v)),
    "sparse-foreach": lambda a, i, v: (torch._foreach_add_([a], [coo(a, i, v)]), a)[1],
    "sparse-sum": lambda a, i, v: torch.sparse.sum(incidence(a, i, v), 1).to_dense(),
    "sparse-matrix": lambda a, i, v: cells(a, i, v).coalesce().values().view(a.shape),
    "sparse-to_csr": lambda a, i, v: cells(a, i, v).to_sparse_csr().values().view(a.shape),
    "coo-mm": lambda a, i, v: torch.sparse.mm(incidence(a, i), v),
    "csr-mm": lambda a, i, v: incidence(a, i).to_sparse_csr() @ v,
    "csc-addmm": lambda a, i, v: a.addmm(incidence(a, i).to_sparse_csc(), v),
    "mm-csr": lambda a, i, v: (v.T @ incidence(a, i).to_sparse_csc().t()).T,
    "mm-backward": gradient(lambda a, i: incidence(a, i).to_sparse_csc().t() @ a),
    "scatter_add-elements": lambda a, i, v: a.scatter_add(0, rows(i, v).contiguous(), v),
    "scatter-add": lambda a, i, v: a.scatter(0, rows(i, v), v, reduce="add"),
    "scatter_reduce": lambda a, i, v: (a + 1).scatter_reduce(
        0, rows(i, v), v, "sum", include_self=False
    ),
    "put": lambda a, i, v: a.put(flat(i, v), v, accumulate=True),
    "take-backward": gradient(lambda a, i: a.take(flat(i, a))),
    "bincount": lambda a, i, v: flat(i, v).view(-1).bincount(v.view(-1)).view(a.shape),
    "segment_reduce": lambda a, i, v: torch.segment_reduce(
        v[i.argsort(stable=True)], "sum", lengths=i.bincount()
    ),
    "embedding_bag": lambda a, i, v: embedding_bag(
        i.argsort(stable=True), v, i.bincount().cumsum(0) - i.bincount(), mode="sum"
    ),
    "embedding_bag-backward": gradient(lambda a, i: embedding_bag(i[:, None], a, mode="sum")),
    "grid_sample-backward": gradient(sampled),
    "complex": lambda a, i, v: a.cfloat().index_add(0, i, v * 1j).imag,
    "cond": lambda a, i, v: torch.cond(
        a.sum() == 0, lambda a: a.index_add(0, i, v), torch.clone, (a,)
    ),
}
# A forward is a sum too, and so is the conversion to CSC.
STEPS = {"csc-addmm": 2, "mm-csr": 2, "mm-backward": 3, "embedding_bag-backward": 2}


@pytest.mark.parametrize("name", SCATTERS)
def test_torchs_scatters_follow_the_sum_rule(torch_device, name):
    rng = np.random.default_rng(0)
    case = np.zeros((3, 4), np.float32), rng.integers(0, 3, 500), noise(rng, (500, 4))
    tensors = [torch.tensor(x, device=torch_device) for x in case]
    with reproducible() as coverage:
        found = SCATTERS[name](*tensors)
    assert coverage.taken.total() == STEPS.get(name, 1)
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
    "mixed-dtypes": lambda a: a + a.detach().half().add_(coo(a, I.to(a.device), a.detach())),
    "frequency": lambda a: embedding(I.to(a.device), a[0], scale_grad_by_freq=True),
}


@pytest.mark.parametrize("name", CORNERS)
def test_the_corners_of_torchs_semantics_are_kept(torch_device, name):
    def run():
        a = torch.arange(60.0, device=torch_device).view(3, 4, 5).requires_grad_()
        result = CORNERS[name](a)
        return result, *torch.autograd.grad(result, a, result)

    expected = run()
    with reproducible() as coverage:
        found = run()
    assert coverage.taken
    torch.testing.assert_close(found, expected, rtol=0, atol=0)


def random_put(rng):
    """The arguments of `index_put_`, in any layout. About one in ten is bad."""

    def array(shape, low, high, dtype):
        order = rng.permutation(len(shape))
        x = torch.tensor(rng.integers(low, high, [shape[k] for k in order])).to(dtype)
        return x.permute(*np.argsort(order).tolist()) if len(shape) else x

    def narrowed(shape):
        """One that broadcasts to it."""
        return [n if rng.random() < 0.7 else 1 for n in shape][rng.integers(len(shape) + 1) :]

    dtype = [torch.float32, torch.bfloat16, torch.complex64][rng.integers(3)]
    table = array(rng.integers(1, 4, rng.integers(1, 5)), 0, 4, dtype)
    entries = rng.choice(4, rng.integers(3), p=[0.1, 0.3, 0.3, 0.3])
    indices = [
        array(narrowed(entries), -n, n, [torch.int64, torch.int32][int(rng.random() < 0.2)])
        for n in table.shape[: rng.integers(table.ndim) + 1]
    ]
    indices[:-1] = [None if rng.random() < 0.4 else x for x in indices[:-1]]
    shape = aten.index(table, indices).shape
    return table, indices, array([5] if rng.random() < 0.1 else narrowed(shape), 0, 2, dtype)


def test_index_put_takes_any_layout_as_torch_does(torch_device):
    rng = np.random.default_rng(0)
    for accumulate in [True, False] * 400:
        table, indices, values = random_put(rng)
        found = table.to(torch_device, copy=True)
        moved = [x if x is None else x.to(torch_device) for x in (values, *indices)]
        with reproducible() as coverage:
            if values.shape == (5,):
                with pytest.raises(RuntimeError, match=r"shape|size"):
                    aten.index_put_(found, moved[1:], moved[0], accumulate)
                continue
            aten.index_put_(found, moved[1:], moved[0], accumulate)
        is_torchs = not accumulate and (found.is_cpu or found.is_complex())
        if not is_torchs:  # PyTorch writes contiguous values in row-major order
            values = values.expand(aten.index(table, indices).shape).contiguous()
            aten.index_put_(table, indices, values, accumulate)
            torch.testing.assert_close(found.cpu(), table, rtol=0, atol=0)
        assert coverage.taken.total() == (not is_torchs)


def test_it_works_in_inference_mode_and_ends_with_the_block():
    with reproducible() as coverage, torch.inference_mode():
        assert torch.zeros(3).index_add_(0, I, torch.ones(3)).tolist() == [1, 0, 2]
    torch.zeros(3).index_add_(0, I, torch.ones(3))
    assert coverage.taken == {"index_add": 1}


def test_scatters_that_stay_with_torch_run_where_they_repeat(torch_device):
    x, index = torch.ones(2, 2, device=torch_device), I.to(torch_device)[None, 1:2]
    with reproducible() as coverage:
        deep = x.new_ones([1] * 17)
        assert deep.index_add(0, index[0], deep).item() == 2
        with pytest.warns(UserWarning, match="expanded"):
            torch.zeros(1).expand(2).index_put_((I[1:2],), torch.ones(1), accumulate=True)
        assert (x.to_sparse() @ x.to_sparse()).to_dense().tolist() == [[2, 2]] * 2
        assert (x.to_sparse_csr() @ x.to_sparse_csr()).values().tolist() == [2] * 4
        assert index.scatter_add(0, index, index + 1).item() == 1
        assert torch.ones(1).scatter_reduce(0, I[1:2], torch.tensor([3.0]), "prod").item() == 3
    assert not coverage.missed


def test_a_device_that_samesum_cannot_use_is_refused_with_the_cause(cuda, monkeypatch):
    def fail(*_):
        raise RuntimeError("open: the driver is too old")

    x = torch.ones(3, device=cuda)
    for owner, name, value, cause in [
        (torch.version, "hip", "7.0", "does not run on ROCm"),
        (routing, "open_gpu", fail, "the driver is too old"),
    ]:
        routing._why_not_on.cache_clear()
        with monkeypatch.context() as patch, reproducible():
            patch.setattr(owner, name, value)
            with pytest.raises(NotImplementedError, match=f"index_add may not repeat.*{cause}"):
                x.index_add(0, I.to(cuda), x)
    routing._why_not_on.cache_clear()


def test_a_result_is_contiguous_as_in_torch(torch_device):
    a, index = torch.zeros(2, 3, device=torch_device).t(), I.to(torch_device)
    with reproducible():
        assert a.index_add(0, index, torch.ones_like(a)).view(-1).tolist() == [1, 1, 0, 0, 2, 2]


def test_an_out_of_another_dtype_gets_torchs_error():
    out = torch.zeros(3, dtype=torch.int64)
    with pytest.raises(RuntimeError, match="out tensor to have dtype"), reproducible():
        torch.index_add(torch.zeros(3), 0, I, torch.ones(3), out=out)
    assert not out.any()


@pytest.mark.parametrize("kind", [IndexError, RuntimeError])
def test_a_bad_index_raises_both_kinds_of_error_on_the_cpu(kind):
    a = torch.zeros(2)
    with pytest.raises(kind, match=r"index\[0\] is 2, outside 0\.\.1"), reproducible():
        a.index_add_(0, I, a.new_ones(3))
    assert not a.any()


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
def test_ids_beyond_a_bags_last_offset_are_refused(mode):
    table, ids = torch.tensor([[1.0], [2], [4], [8], [16]]), torch.tensor([2, 1, 4, 4, 0])
    how = {"mode": mode, "include_last_offset": True, "padding_idx": 3}
    with reproducible():
        with pytest.raises(RuntimeError, match="the last offset must be the number of ids, 5"):
            embedding_bag(ids, table, torch.tensor([0, 2]), **how)
        found = embedding_bag(ids, table, torch.tensor([0, 2, 5]), **how)
    torch.testing.assert_close(found, embedding_bag(ids, table, torch.tensor([0, 2, 5]), **how))


# Each changes a few rows of a table in place.
UPDATES = {
    **{
        f"{reduce}-{includes}": lambda a, i, v, reduce=reduce, includes=includes: a.scatter_reduce_(
            0, rows(i, v), v, reduce, include_self=includes
        )
        for reduce in ("sum", "mean", "amax")
        for includes in (False, True)
    },
    "index_reduce_": lambda a, i, v: a.index_reduce_(0, i, v, "mean"),
    "corner": lambda a, i, v: a.scatter_add_(0, rows(i, v)[:, :2].contiguous(), v),
    "put_": lambda a, i, v: a.T.put_(flat(i, v) - 9, v, accumulate=True),
    "index_put_": lambda a, i, v: a.T.index_put_((i, i), v[:, 0], accumulate=True),
    "addmm_": lambda a, i, v: a.addmm_(incidence(a, i), v),
    "out": lambda a, i, v: samesum.torch_scatter.scatter_mean(v, i, 0, a),
}


@pytest.mark.parametrize("name", UPDATES)
def test_a_few_entries_take_no_copy_of_the_table(torch_device, name):
    a, v = torch.ones(100_000, 4, device=torch_device), torch.arange(12.0).view(3, 4)
    operands = I.to(torch_device), v.to(torch_device)
    expected = a.clone()
    UPDATES[name](expected, *operands)
    with reproducible(), torch.profiler.profile(profile_memory=True) as profile:
        UPDATES[name](a, *operands)
    torch.testing.assert_close(a, expected)
    for event in profile.events():
        assert max(event.cpu_memory_usage, event.device_memory_usage) < a.nbytes / 8


def test_extremes_order_their_zeros_as_on_every_device(torch_device):
    zeros, index = torch.tensor([-0.0, 0, -0.0], device=torch_device), 0 * I.to(torch_device)
    with reproducible():
        found = [zeros[:1].scatter_reduce(0, index, zeros, x) for x in ("amax", "amin")]
        found.append(zeros[:1].index_reduce(0, index, zeros, "amax"))
    assert torch.cat(found).signbit().tolist() == [False, True, False]


def test_an_embeddings_backward_skips_a_bad_id(torch_device):
    grad, ids = torch.ones(3, 1, device=torch_device), I.to(torch_device)
    with reproducible():
        found = torch.ops.aten.embedding_dense_backward(grad, ids, 2, -1, False)
    assert found.tolist() == [[1], [0]]


def test_a_long_sum_at_one_place_of_a_coo_matrix_stays_accurate(torch_device):
    values = torch.full([3_000_000], 0.3, device=torch_device)
    where = values.new_ones(2, len(values), dtype=torch.int64)
    x = torch.sparse_coo_tensor(where, values, (2**31, 2**31), check_invariants=True)
    with reproducible():
        x = x.coalesce()
    assert x.indices().tolist() == [[1], [1]]
    assert x.values().item() == pytest.approx(900_000, rel=1e-6)


def test_half_means_are_rounded_once(torch_device):
    values = torch.full([128], 1024, dtype=torch.float16, device=torch_device)
    index, a = values.new_zeros(128, dtype=torch.int64), values[:2] / 1024
    with reproducible():
        means = [
            a.scatter_reduce(0, index, values, "mean", include_self=False),
            a.index_reduce(0, index, values, "mean", include_self=False),
            torch.segment_reduce(values, "mean", lengths=index[:2] + 64),
            embedding_bag(index.view(1, -1), values[:, None], mode="mean")[0],
        ]
    assert [each.tolist() for each in means] == [[1024, 1], [1024, 1], [1024, 1024], [1024]]


def small_integers(*shape):
    return torch.randint(-3, 4, shape, generator=torch.Generator().manual_seed(len(shape)))


# Each takes a sparse (4, 5) matrix, and a function that makes dense operands.
PRODUCTS = {
    "mm": lambda s, x: s @ x(5, 3),
    "dense-first": lambda s, x: x(3, 4) @ s,
    "strided": lambda s, x: s @ x(3, 5).T,
    "mv": lambda s, x: s @ x(5),
    "addmm": lambda s, x: torch.addmm(x(3), s, x(5, 3), beta=2, alpha=-3),
    "addmm_": lambda s, x: x(4, 3).addmm_(s, x(5, 3)),
    "out": lambda s, x: torch.mm(s, x(5, 3), out=x(4, 3)),
    "bmm": lambda s, x: torch.stack(
        [s if s.layout == torch.strided else s.to_sparse_coo()] * 2
    ).bmm(x(2, 5, 3)),
    "no-columns": lambda s, x: s @ x(5, 0),
    "mismatch": lambda s, x: s @ x(4, 3),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr, torch.sparse_csc], ids=str)
@pytest.mark.parametrize("name", PRODUCTS)
def test_sparse_products_are_torchs(torch_device, name, layout, dtype):
    def dense(*shape):
        return small_integers(*shape).to(torch_device, dtype) * (1 + 2j if dtype.is_complex else 1)

    matrix = dense(4, 5).to_sparse(layout=layout)
    if name == "mismatch":
        with pytest.raises(RuntimeError) as theirs:
            PRODUCTS[name](matrix, dense)
        with pytest.raises(RuntimeError) as ours, reproducible():
            PRODUCTS[name](matrix, dense)
        assert str(ours.value) == str(theirs.value)
        return
    with reproducible() as coverage:
        found = PRODUCTS[name](matrix, dense)
    assert coverage.taken
    torch.testing.assert_close(found, PRODUCTS[name](matrix.to_dense(), dense), rtol=0, atol=0)
    try:
        strides = PRODUCTS[name](matrix, dense).stride()
    except RuntimeError:  # PyTorch lacks this kernel, so the result is laid out as a dense one's
        strides = found.contiguous().stride()
        if name == "bmm" and found.is_cuda:  # or as its real kernel's
            strides = found.mT.contiguous().mT.stride()
    assert found.stride() == strides or not found.numel()


def test_tracing_in_the_block_records_the_scatter():
    class Add(torch.nn.Module):
        def forward(self, a, index):
            return a.index_add(0, index, a + 1)

    with reproducible():
        graphs = [make_fx(Add())(torch.ones(3), I), torch.export.export(Add(), (torch.ones(3), I))]
    for graph in (graphs[0], graphs[1].module()):
        assert graph(torch.zeros(3), I).tolist() == [1, 0, 2]


def test_flex_attention_works_in_the_block():
    q = torch.randn(1, 1, 8, 16)
    with reproducible():
        found = flex_attention(q, q, q)
    torch.testing.assert_close(found, torch.nn.functional.scaled_dot_product_attention(q, q, q))


@pytest.mark.parametrize("layout", [torch.sparse_coo, torch.sparse_csr], ids=str)
def test_a_sparse_adjacency_follows_the_rule(torch_device, layout):
    x = torch.tensor([[2.0**24], [1], [1], [1], [-(2.0**24)]], device=torch_device)
    adj_t = torch.ones(5, 5, device=torch_device).to_sparse(layout=layout)
    with reproducible():
        assert SimpleConv()(x, adj_t).flatten().tolist() == [2] * 5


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

    with reproducible() as coverage:
        first, second = run(), run()
    assert coverage.taken.keys() - {"scatter_reduce"} == {"index_add", "scatter_add"}
    for ours, again in zip(first, second, strict=True):
        same(ours, again)
    torch.testing.assert_close(first, run(), rtol=1e-4, atol=1e-4)


def test_an_embeddings_gradient_is_divided_by_frequency_before_it_is_rounded(torch_device):
    weight = torch.zeros(1, 1, dtype=torch.float16, device=torch_device, requires_grad=True)
    ids = torch.zeros(128, dtype=torch.int64, device=torch_device)
    with reproducible():
        found = torch.nn.functional.embedding(ids, weight, scale_grad_by_freq=True)
        found.backward(torch.full_like(found, 1024))
    assert weight.grad.item() == 1024


def test_a_scale_that_keeps_one_axis_as_it_is_has_the_right_gradient(torch_device):
    x = torch.randn(1, 1, 4, 12, dtype=torch.float64, device=torch_device, requires_grad=True)
    resize = functools.partial(torch.nn.functional.interpolate, scale_factor=1.1, mode="bilinear")
    with reproducible():
        assert torch.autograd.gradcheck(resize, x, fast_mode=True)


def test_an_identity_grid_has_torchs_one_sided_gradient(torch_device):
    x = torch.randn(1, 1, 23, 29, device=torch_device)
    theta = torch.eye(2, 3, device=torch_device)[None]
    grid = torch.nn.functional.affine_grid(theta, x.shape, align_corners=False).requires_grad_()

    def run():
        return torch.autograd.grad(grid_sample(x, grid, align_corners=False).sum(), grid)

    expected = run()
    with reproducible():
        torch.testing.assert_close(run(), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("reduce", "expected"), [("mean", [3, 9]), ("amax", [4, 9])])
def test_a_reduction_may_read_another_part_of_its_tables_storage(torch_device, reduce, expected):
    table, values = torch.tensor([9.0, 9.0, 2.0, 4.0], device=torch_device).split(2)
    index = torch.zeros(2, dtype=torch.int64, device=torch_device)
    with reproducible() as coverage:
        table.scatter_reduce_(0, index, values, reduce, include_self=False)
    assert table.tolist() == expected
    assert coverage.taken == {"scatter_reduce": 1}
