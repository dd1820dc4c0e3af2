"""samesum.torch's functions and operators."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import embedding
from torch.utils._python_dispatch import TorchDispatchMode

import samesum.torch as sst
from samesum import torch_scatter
from support import FLOATS, LIBRARIES, equal, generators, noise, rule_index_add, same, whole
from torch_cases import CASES, bind


def with_gradients(function, tensors):
    result = function(*tensors)
    return result, *torch.autograd.grad(result, tensors, result.detach())


class Recorder(TorchDispatchMode):
    """Keeps the first call of each of samesum's operators."""

    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func.namespace == "samesum":
            self.calls.setdefault(func, args)
        return func(*args, **kwargs or {})


def test_every_operator_passes_opcheck(torch_device):
    with Recorder() as recorder:
        for name in CASES:
            with_gradients(*bind(name, torch_device, torch.float32))
        sst.allclose(*torch.ones(2, 3, device=torch_device))
        offsets = torch.tensor([[0, 2], [1, 3]], device=torch_device)
        torch_scatter.segment_csr(torch.ones(2, 3, device=torch_device), offsets)
    called = {operator.overloadpacket.__name__ for operator in recorder.calls}
    assert called == set(torch.ops.samesum) - {"name"}
    for operator, arguments in recorder.calls.items():
        differentiable = operator.overloadpacket.__name__ != "allclose"
        leaves = torch.utils._pytree.tree_map_only(
            torch.Tensor,
            lambda x, wanted=differentiable: (
                x.detach().clone().requires_grad_(wanted and x.is_floating_point())
            ),
            arguments,
        )
        torch.library.opcheck(operator, leaves)


def test_compiled_code_has_the_bits_of_eager_code(torch_device):
    cases = [bind(name, torch_device, torch.float32) for name in CASES]
    inputs = [tensors for _, tensors in cases]

    def everything(inputs):
        return [function(*tensors) for (function, _), tensors in zip(cases, inputs, strict=True)]

    found = torch.compile(everything, fullgraph=True, backend="aot_eager")(inputs)
    expected, leaves = everything(inputs), [x for tensors in inputs for x in tensors]
    found, expected = ([*y, *torch.autograd.grad(y, leaves, y)] for y in (found, expected))
    for ours, theirs in zip(found, expected, strict=True):
        same(ours, theirs)


def test_inductor_compiles_one_graph_for_any_size(torch_device):
    def layer(x, edges, weights):
        return sst.aggregate(x, edges[1], len(x), source=edges[0], weights=weights)

    compiled = torch.compile(layer, fullgraph=True, dynamic=True)
    for nodes, stance in ((5, "default"), (9, "fail_on_recompile")):
        x = torch.randn(nodes, 4, device=torch_device, requires_grad=True)
        edges = torch.randint(nodes, (2, 7 * nodes), device=torch_device)
        weights = torch.randn(7 * nodes, device=torch_device)
        with torch.compiler.set_stance(stance):
            found = compiled(x, edges, weights)
        expected = layer(x, edges, weights)
        same(found, expected)
        same(*(torch.autograd.grad(y, x, expected)[0] for y in (found, expected)))


@pytest.mark.parametrize("name", CASES)
def test_half_types_have_gradients_of_both_orders(torch_device, name):
    def slopes(dtype):
        function, tensors = bind(name, torch_device, dtype)
        first = torch.autograd.grad(function(*tensors).square().sum(), tensors, create_graph=True)
        return torch.autograd.grad(sum(grad.sum() for grad in first), tensors)

    for half, double in zip(slopes(torch.float16), slopes(torch.float64), strict=True):
        torch.testing.assert_close(half.double(), double, rtol=0.02, atol=0.05)


@pytest.mark.parametrize("weights_dtype", [torch.bfloat16, torch.float32])
def test_half_data_summed_into_float32_has_gradients(torch_device, weights_dtype):
    x = torch.full((1, 2), 3.0, dtype=torch.bfloat16, device=torch_device, requires_grad=True)
    weights = torch.full((1,), 2.0, dtype=weights_dtype, device=torch_device, requires_grad=True)
    index = torch.tensor([0], device=torch_device)
    sst.aggregate(x, index, 1, weights=weights, dtype=torch.float32).sum().backward()
    equal(x.grad, [[2, 2]])
    equal(weights.grad, [6])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("lookup", [sst.gather, lambda table, ids: sst.embedding(ids, table)])
def test_gradients_follow_the_sum_rule(torch_device, dtype, lookup):
    rng, put = np.random.default_rng(0), LIBRARIES[f"torch-{torch_device}"]
    zeros, ids, grad = np.zeros((3, 4), dtype), rng.integers(0, 3, 500), noise(rng, (500, 4), dtype)
    table = put(zeros).requires_grad_()
    lookup(table, put(ids)).backward(put(grad))
    same(table.grad, rule_index_add(zeros, ids, grad))


@given(generators, st.integers(-3, 2), st.integers(0, 9), st.sampled_from([np.float32, np.int64]))
def test_scatters_match_torch(torch_device, rng, dim, entries, dtype):
    put, shape = LIBRARIES[f"torch-{torch_device}"], [4, 4, 4]
    a, index = put(whole(rng, shape, dtype)), put(rng.integers(0, 4, entries))
    shape[dim] = entries
    src, zeros = put(whole(rng, shape, dtype)), torch.zeros_like(a)
    same(sst.index_add(a, dim, index, src, alpha=3), a.index_add(dim, index, src, alpha=3))
    same(sst.scatter_sum(src, index, dim, dim_size=4), zeros.index_add(dim, index, src))
    same(sst.scatter_sum(src, index, dim, a.clone()), a.index_add(dim, index, src))
    counts = zeros.index_add(dim, index, torch.ones_like(src)).clamp(min=1)
    rounding = "floor" if dtype == np.int64 else None
    for start, out in ((zeros, None), (a, a.clone())):
        mean = start.index_add(dim, index, src).div(counts, rounding_mode=rounding)
        same(sst.scatter_mean(src, index, dim, out, 4), mean)


def test_a_skipped_fractional_bucket_has_no_gradient():
    x, h = torch.ones(2, requires_grad=True), torch.tensor([0.0, 0.5])
    sst.count_sketch(x, h, torch.ones(2), 1, bounds="skip").sum().backward()
    equal(x.grad, [1, 0])


def test_index_add_takes_scalars_and_out_as_torch_does():
    out = torch.empty(0)
    assert sst.index_add(torch.tensor(1.0), 0, torch.tensor(0), torch.tensor(2.0), out=out) is out
    equal(out, 3)


def test_scatter_mean_counts_beyond_what_bfloat16_can():
    src = torch.full((1001,), 3.0, dtype=torch.bfloat16)
    same(sst.scatter_mean(src, torch.zeros(1001, dtype=torch.int64)), src[:1])


@pytest.mark.parametrize("padding_idx", [None, 1, -1])
@pytest.mark.parametrize("sparse", [False, True])
def test_embedding_matches_torch(torch_device, padding_idx, sparse):
    ids = torch.tensor([[4, 1, 4], [0, 1, 1]], device=torch_device)
    weight = torch.arange(10.0, device=torch_device).view(5, 2).requires_grad_()
    found, grad = with_gradients(
        lambda w: sst.embedding(ids, w, padding_idx, sparse=sparse), [weight]
    )
    expected = with_gradients(lambda w: embedding(ids, w, padding_idx), [weight])
    assert grad.is_sparse == sparse
    same(found, expected[0])
    same(grad.to_dense(), expected[1])


def test_sparse_coo_tensors_convert_both_ways(torch_device):
    parts = [[3, 0, 3]], [[1.0, 2], [3, 4], [5, 6]], (4, 2)
    coo = torch.sparse_coo_tensor(*parts, device=torch_device, check_invariants=True)
    back = sst.to_sparse_coo(sst.from_sparse_coo(coo))
    assert back.is_coalesced()
    same(back.to_dense(), coo.to_dense())
    assert sst.from_sparse_coo(back).values.data_ptr() == back.values().data_ptr()


MIXES = [
    (torch.float32, torch.bfloat16),
    (torch.bfloat16, torch.float16),
    (torch.bfloat16, torch.float32),
]


@pytest.mark.parametrize("dtypes", MIXES)
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if len(case) == 3])
def test_under_autocast_mixed_dtypes_are_summed_in_float32(torch_device, name, dtypes):
    function, tensors = bind(name, torch_device)
    mixed = [
        x.detach().to(dtype).requires_grad_() for x, dtype in zip(tensors, dtypes, strict=True)
    ]
    with torch.autocast(torch_device[:4], torch.bfloat16):
        found = function(*mixed)
    dtype = dtypes[1] if "gather_dot" in name else torch.float32 if name == "add_n" else dtypes[0]
    expected = function(*(x.float() for x in mixed)).to(dtype)
    same(found, expected)
    ours, theirs = (torch.autograd.grad(y, mixed, found.detach()) for y in (found, expected))
    for pair in zip(ours, theirs, strict=True):
        same(*pair)


def test_a_sparse_gradient_keeps_no_more_memory_than_its_rows(torch_device):
    weight = torch.ones(1000, 4, device=torch_device, requires_grad=True)
    ids = torch.zeros(1000, dtype=torch.int64, device=torch_device)
    sst.embedding(ids, weight, sparse=True).sum().backward()
    assert weight.grad._values().untyped_storage().nbytes() == 16


ROWS, IDS = torch.ones(2, 3), torch.tensor([0, 1])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: sst.index_add(ROWS, 0, IDS + 1, ROWS), IndexError, r"index\[1\] is 2"),
        (lambda: sst.index_add(ROWS, 0, IDS, ROWS[:, :1]), ValueError, "does not match"),
        (lambda: sst.index_add(ROWS, 2, IDS, ROWS), ValueError, "dim is 2"),
        (lambda: sst.index_add(ROWS, 0, IDS, ROWS.double()), TypeError, "out is f32, but f64"),
        (lambda: sst.scatter_sum(ROWS, IDS), ValueError, r"index has shape \(2,\)"),
        (lambda: sst.aggregate(ROWS, IDS, -1), ValueError, "size is -1"),
        (lambda: sst.embedding(IDS - 1, ROWS), IndexError, "is -1"),
        (lambda: sst.embedding(IDS, ROWS, 2), ValueError, "padding_idx is 2"),
        (lambda: sst.from_sparse_coo(ROWS), TypeError, "layout"),
        (lambda: sst.from_sparse_coo(ROWS.to_sparse()), ValueError, "2 sparse dimensions"),
    ],
)
def test_bad_input_is_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
