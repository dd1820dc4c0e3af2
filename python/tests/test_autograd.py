"""Every function of samesum.torch, in both modes of autograd and under torch.func."""

import itertools

import numpy as np
import pytest
import torch
from torch import func
from torch.autograd import forward_ad, functional, gradcheck, gradgradcheck
from torch.testing import assert_close

import samesum
import samesum.torch as sst
from support import FLOATS, LIBRARIES, equal, noise, rule_index_add, same
from torch_cases import CASES, bind, indices

# PyTorch only warns if it has to loop over a batch for want of a rule.
pytestmark = pytest.mark.filterwarnings("error:There is a performance drop")
each_case = pytest.mark.parametrize("name", CASES)


def test_the_cases_cover_every_differentiable_function():
    switches = {"Coverage", "disable", "enable", "reproducible"}
    comparisons = {"Difference", "compare_operators", "first_difference", "record", "allclose"}
    others = switches | comparisons | {"EmbeddingBags", "optim", "from_sparse_coo", "to_sparse_coo"}
    assert {name.partition("-")[0] for name in CASES} == set(sst.__all__) - others


@each_case
def test_gradcheck_passes_in_both_modes_and_with_batches(torch_device, name):
    function, tensors = bind(name, torch_device)
    batches = {"check_batched_grad": True}
    assert gradcheck(
        function, tensors, check_forward_ad=True, check_batched_forward_grad=True, **batches
    )
    assert gradgradcheck(function, tensors, check_fwd_over_rev=True, **batches)


@each_case
def test_torch_func_agrees_with_reverse_mode(torch_device, name):
    function, tensors = bind(name, torch_device)
    tensors, every = tuple(x.detach() for x in tensors), tuple(range(len(tensors)))

    def loss(*tensors):
        return function(*tensors).sin().sum()

    assert_close(func.grad(loss, every)(*tensors), functional.jacobian(loss, tensors))
    assert_close(func.jvp(function, tensors, tensors), functional.jvp(function, tensors, tensors))
    for jacobian in (func.jacrev, func.jacfwd):
        assert_close(jacobian(function, every)(*tensors), functional.jacobian(function, tensors))
    hessian = functional.hessian(loss, tensors)
    assert_close(func.hessian(loss, every)(*tensors), hessian)
    for outer, inner in itertools.product((func.jacrev, func.jacfwd), repeat=2):
        assert_close(outer(inner(loss, every), every)(*tensors), hessian)


@each_case
@pytest.mark.filterwarnings("error::UserWarning")
def test_vmap_over_any_arguments_has_the_bits_of_a_loop(torch_device, name):
    function, *shapes = CASES[name]
    torch.manual_seed(0)
    batches = [*torch.randint(3, (2, 4, 5)), *(torch.randn(*shape, 5) for shape in shapes)]
    batches = [x.to(torch_device) for x in batches]

    def with_gradients(i, j, *tensors):
        result, pull_back = func.vjp(lambda *tensors: function(i, j, *tensors), *tensors)
        return result, *pull_back(result)

    for dims in list(itertools.product((None, -1), repeat=len(batches)))[1:]:
        members = [
            [x[..., n if dim else 0] for x, dim in zip(batches, dims, strict=True)]
            for n in range(5)
        ]
        arguments = [x if dim else x[..., 0] for x, dim in zip(batches, dims, strict=True)]
        looped = zip(*(with_gradients(*member) for member in members), strict=True)
        for found, expected in zip(
            func.vmap(with_gradients, dims)(*arguments), looped, strict=True
        ):
            same(found, torch.stack(expected))


@each_case
def test_gradients_pass_through_vmap(torch_device, name):
    (function, *_), (_, tensors) = CASES[name], bind(name, torch_device)
    i, j = indices(torch_device), indices(torch_device).flip(0, 1)
    batched = func.vmap(function, (0, 0, *[None] * len(tensors)))
    assert gradcheck(lambda *tensors: batched(i, j, *tensors), tensors, check_forward_ad=True)


@each_case
def test_half_types_have_tangents(torch_device, name):
    function, tensors = bind(name, torch_device, torch.bfloat16)
    halves, doubles = (tuple(x.detach().to(t) for x in tensors) for t in (torch.bfloat16, float))
    result, tangent = func.jvp(function, halves, halves)
    assert tangent.dtype == result.dtype
    assert_close(tangent.double(), func.jvp(function, doubles, doubles)[1], rtol=2**-8, atol=1e-6)


def test_transforms_compile_into_one_graph(torch_device):
    cases = [bind(name, torch_device, torch.float32) for name in ("aggregate", "square_sum-axes")]
    inputs = [tuple(x.detach() for x in tensors) for _, tensors in cases]

    def everything(inputs):
        found = []
        for (function, _), tensors in zip(cases, inputs, strict=True):
            found.append(func.jvp(function, tensors, tensors)[1])
            found.append(func.jacrev(function)(*tensors))
        return found

    found = torch.compile(everything, fullgraph=True, backend="aot_eager")(inputs)
    for pair in zip(found, everything(inputs), strict=True):
        same(*pair)


@pytest.mark.parametrize("dtype", FLOATS)
def test_tangents_follow_the_sum_rule(torch_device, dtype):
    rng, put = np.random.default_rng(0), LIBRARIES[f"torch-{torch_device}"]
    ids, tangent = rng.integers(0, 3, 500), noise(rng, (500, 4), dtype)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(put(np.ones_like(tangent)), put(tangent))
        found = forward_ad.unpack_dual(sst.scatter_sum(dual, put(ids), 0)).tangent
    same(found, rule_index_add(np.zeros((3, 4), dtype), ids, tangent))


def test_a_scatter_that_finds_its_own_size_has_derivatives():
    i, x = torch.tensor([1, 0, 1]), torch.tensor([1.0, 2.0, 3.0])
    equal(func.jvp(lambda x: sst.scatter_sum(x, i), (x,), (10 * x,))[1], [20, 40])
    equal(func.grad(lambda x: sst.scatter_sum(x, i).square().sum())(x), [8, 4, 8])
    slopes = func.vmap(func.grad(lambda x, i: sst.scatter_sum(x, i).square().sum()), (None, 0))
    equal(slopes(x, torch.stack([i, 0 * i])), [[8, 4, 8], [12, 12, 12]])


@pytest.mark.parametrize("sparse", [False, True])
def test_an_ensemble_of_embeddings_keeps_its_padding(sparse):
    ids, weights = torch.tensor([[0, 1, 1], [2, 1, 0]]), torch.ones(2, 3, 1, requires_grad=True)

    def loss(weight, ids):
        return sst.embedding(ids, weight, 0, sparse=sparse).sum()

    expected = [[[0], [2], [0]], [[0], [1], [1]]]
    equal(func.vmap(func.grad(loss))(weights, ids), expected)
    equal(torch.autograd.grad(func.vmap(loss)(weights, ids).sum(), weights)[0], expected)


@pytest.mark.parametrize("bounds", ["error", "wrap"])
def test_a_bad_index_under_vmap_does_not_reach_the_next_member(bounds):
    x, good, bad = torch.ones(2, 2), torch.zeros(2, 1, dtype=torch.int64), torch.tensor([[2], [0]])
    call = func.vmap(lambda x, i, j: sst.aggregate(x, i, 2, source=j, bounds=bounds))
    for index, source in ((bad, good), (good, bad), (good, -1 - bad.flip(0))):
        with pytest.raises(IndexError):
            call(x, index, source)


def test_vmap_refuses_an_index_that_a_loop_would():
    gather = func.vmap(lambda index: sst.gather(torch.ones(2), index))
    with pytest.raises(TypeError, match="index is torch"):
        gather(torch.full((2, 3), 0.5))
    with pytest.raises(ValueError, match="index has shape"):
        gather(torch.zeros(2, 1, 1, 3, dtype=torch.int64))


def test_vmap_gives_a_verdict_and_rows_for_each_member():
    equal(func.vmap(sst.allclose, (0, None))(torch.eye(2), torch.eye(2)[1]), [False, True])
    found = func.vmap(lambda i: sst.coalesce(i, torch.ones(2), 9))(torch.tensor([[5, 5], [7, 2]]))
    equal(found.rows, [[5, -1], [2, 7]])
    equal(found.count, [1, 2])


def test_the_switch_keeps_tangents():
    i, x = torch.tensor([1, 0, 1]), torch.tensor([10.0, 20.0, 30.0])
    with sst.reproducible() as coverage, forward_ad.dual_level():
        found = torch.zeros(2).index_add(0, i, forward_ad.make_dual(x, x))
        equal(forward_ad.unpack_dual(found).tangent, [20, 40])
    assert coverage.taken["index_add"] == 2


def test_the_plain_functions_refuse_a_tangent_that_they_would_drop():
    x, index = torch.ones(1), torch.tensor([0])
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, x)
        with pytest.raises(TypeError, match="values requires grad or has a tangent"):
            samesum.index_add(x, index, dual, out=x)
        equal(samesum.gather(x, index), [1])
