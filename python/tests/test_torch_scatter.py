"""samesum.torch_scatter, against a loop over each group."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
import torch
from torch import func
from torch.autograd import gradcheck, gradgradcheck
from torch.testing import assert_close

from samesum import torch_scatter as ts
from support import LIBRARIES, equal, noise, output_of, rule_index_add, same

SHAPE, SIZE = (2, 7, 3), 5
OF_A_GROUP = {
    "sum": lambda x: x.sum(),
    "add": lambda x: x.sum(),
    "mean": lambda x: x.sum() / max(len(x), 1),
    "min": lambda x: x.min() if len(x) else 0,
    "max": lambda x: x.max() if len(x) else 0,
}
each_reduction = pytest.mark.parametrize("reduce", OF_A_GROUP)


def groups(src, index, dim):
    """Each result's place, and the positions and values of its entries."""
    index = ts.utils.broadcast(index, src, dim).cpu()
    extents = [SIZE if axis == dim else n for axis, n in enumerate(src.shape)]
    for place in itertools.product(*map(range, extents)):
        line = (*place[:dim], slice(None), *place[dim + 1 :])
        positions = (index[line] == place[dim]).nonzero()[:, 0]
        yield place, positions, src.cpu()[line][positions]


def looped(function, src, index, dim):
    """`function` takes a group's values and their positions."""
    result = torch.zeros(
        [SIZE if axis == dim else n for axis, n in enumerate(src.shape)], dtype=src.dtype
    )
    for place, positions, values in groups(src, index, dim):
        result[place] = function(values, positions)
    return result.to(src.device)


def check(found, reduce, src, index, dim):
    if reduce in ("min", "max") and isinstance(found, tuple):
        found, position = found
        winner = getattr(torch, f"arg{reduce}")
        assert position.dtype == torch.int64
        equal(
            position,
            looped(lambda x, at: at[winner(x)] if len(x) else src.shape[dim], src, index, dim),
        )
    assert_close(found, looped(lambda x, _: OF_A_GROUP[reduce](x), src, index, dim))


@pytest.fixture
def src(torch_device):
    torch.manual_seed(0)
    return torch.randn(SHAPE, dtype=torch.float64).to(torch_device)


def some_index(src, shape):
    """Destination 2 stays empty."""
    return torch.tensor([0, 1, 3, 4])[torch.randint(4, shape)].to(src.device)


def some_segments(src, shape):
    """Offsets that leave entries out at both ends, and their index."""
    indptr = torch.randint(1, src.shape[len(shape)], (*shape, SIZE + 1)).sort().values
    entries = torch.arange(src.shape[len(shape)])
    index = (indptr[..., None] <= entries).sum(-2) - 1
    return indptr.to(src.device), index.to(src.device)


@each_reduction
@pytest.mark.parametrize("shape", [(7,), (2, 7), (1, 7, 3), SHAPE])
def test_scatters_broadcast_their_index(src, reduce, shape):
    index = some_index(src, shape)
    check(getattr(ts, f"scatter_{reduce}")(src, index, 1, dim_size=SIZE), reduce, src, index, 1)
    check(ts.scatter(src, index, -2, None, SIZE, reduce), reduce, src, index, 1)


@each_reduction
@pytest.mark.parametrize("shape", [(), (1,), (2,), (2, 7), (1, 7)])
def test_segments_lie_along_the_last_dimension_of_their_index(src, reduce, shape):
    dim, (indptr, index) = len(shape), some_segments(src, shape)
    check(getattr(ts, f"segment_{reduce}_csr")(src, indptr), reduce, src, index, dim)
    check(ts.segment_csr(src, indptr.int(), reduce=reduce), reduce, src, index, dim)
    index = index.clamp(0, SIZE - 1)
    check(getattr(ts, f"segment_{reduce}_coo")(src, index, None, SIZE), reduce, src, index, dim)
    check(ts.segment_coo(src, index, None, SIZE, reduce), reduce, src, index, dim)


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [("sum", [9, 3, 7]), ("mean", [4.5, 3, 7]), ("min", [1, 3, 3]), ("max", [5, 3, 4])],
)
def test_out_takes_part_except_beside_offsets(reduce, expected):
    src, index, indptr = (
        torch.tensor([1.0, 5, 4]),
        torch.tensor([0, 0, 2]),
        torch.tensor([0, 2, 2, 3]),
    )
    for function, where, wanted in (
        (ts.scatter, index, expected),
        (ts.segment_coo, index, expected),
        (ts.segment_csr, indptr, ts.scatter(src, index, reduce=reduce)),
    ):
        out = torch.full((6,), 3.0)[::2]
        assert function(src, where, out=out, reduce=reduce) is out
        equal(out, wanted)


@pytest.mark.parametrize("shape", [(), (1,), (2,)])
def test_gathers_spread_each_segment(src, shape):
    dim, (indptr, index) = len(shape), some_segments(src, shape)
    table = ts.segment_csr(src, indptr)
    each = ts.utils.broadcast(index, src, dim)
    expected, is_inside = table.gather(dim, each.clamp(0, SIZE - 1)), (each >= 0) & (each < SIZE)
    same(ts.gather_coo(table, index.clamp(0, SIZE - 1)), expected)
    same(ts.gather_csr(table, indptr, src.clone()), expected.where(is_inside, src))
    same(ts.gather_csr(table, indptr), expected.where(is_inside, 0).narrow(dim, 0, indptr.max()))


@pytest.mark.parametrize("shape", [(7,), (2, 7)])
def test_products_and_composites_match_pytorchs(src, shape):
    index = some_index(src, shape)
    for function, of_a_group in (
        (ts.scatter_mul, lambda x, _: x.prod()),
        (partial(ts.scatter, reduce="mul"), lambda x, _: x.prod()),
        (ts.scatter_logsumexp, lambda x, _: x.logsumexp(0) if len(x) else 0),
        (ts.scatter_std, lambda x, _: x.std() if len(x) > 1 else 0),
        (
            partial(ts.scatter_std, unbiased=False),
            lambda x, _: x.std(correction=0) if len(x) else 0,
        ),
    ):
        found = function(src, index, 1, dim_size=SIZE)
        assert_close(found, looped(of_a_group, src, index, 1), rtol=1e-6, atol=1e-9)
    totals = looped(lambda x, _: x.logsumexp(0), src, index, 1)
    logs = src - totals.gather(1, ts.utils.broadcast(index, src, 1))
    assert_close(ts.scatter_log_softmax(src + 1000, index, 1), logs)
    assert_close(ts.scatter_softmax(src + 1000, index, 1), logs.exp())


def test_logsumexp_takes_infinities_and_out():
    src, index = (
        torch.tensor([-math.inf, 0, -math.inf, math.inf, -500]),
        torch.tensor([0, 0, 1, 2, 4]),
    )
    equal(ts.scatter_logsumexp(src, index), [0, -math.inf, math.inf, 0, -500])
    out = torch.tensor([0.0, 3, 3, -300, -500])
    ts.scatter_logsumexp(src, index, out=out)
    assert_close(out, torch.tensor([math.log(2), 3, math.inf, -300, math.log(2) - 500]))


def every_family(src, index, indptr):
    rising, table = index.sort().values, src[:, :SIZE]
    found = [ts.scatter(src, index, 1, None, SIZE, "mul")]
    for reduce in ("sum", "mean", "max"):
        found.append(ts.segment_csr(src, indptr, reduce=reduce))
        found.append(ts.segment_coo(src, rising, table.clone(), reduce=reduce))
    found += [ts.gather_coo(table, rising), ts.gather_csr(table, indptr, src.clone())]
    for function in (
        ts.scatter_softmax,
        ts.scatter_log_softmax,
        ts.scatter_logsumexp,
        ts.scatter_std,
    ):
        found.append(function(src, index, 1, dim_size=SIZE))
    return torch.cat(found, 1)


@pytest.mark.parametrize("lines", [1, 2])
def test_gradients_of_two_orders_are_right(src, lines):
    function = partial(
        every_family, index=some_index(src, (lines, 7)), indptr=some_segments(src, (lines,))[0]
    )
    how = {"fast_mode": True, "nondet_tol": 1e-12}  # on a GPU, PyTorch's product may not repeat
    assert gradcheck(function, src.requires_grad_(), **how)
    assert gradgradcheck(function, src, **how)


def test_it_compiles_into_one_graph(src):
    arguments = src.requires_grad_(), some_index(src, (1, 7)), some_segments(src, (1,))[0]
    compiled = torch.compile(every_family, fullgraph=True, backend="aot_eager")
    found, expected = compiled(*arguments), every_family(*arguments)
    same(found, expected)
    assert_close(*(torch.autograd.grad(y, src, expected) for y in (found, expected)))


@each_reduction
def test_offsets_may_be_batched(src, reduce):
    function, (indptr, _) = partial(ts.segment_csr, reduce=reduce), some_segments(src, (2,))
    same(func.vmap(function)(src, indptr), function(src, indptr))


def test_sums_and_the_gradients_of_gathers_follow_the_sum_rule(torch_device):
    rng, put = np.random.default_rng(0), LIBRARIES[f"torch-{torch_device}"]
    index, values = np.sort(rng.integers(0, 3, 500)), noise(rng, (500, 4))
    expected = rule_index_add(np.zeros((3, 4), np.float32), index, values)
    indptr = np.searchsorted(index, range(4))
    for add, gather, where in (
        (ts.segment_coo, ts.gather_coo, index),
        (ts.segment_csr, ts.gather_csr, indptr),
    ):
        same(add(put(values), put(where)), expected)
        table = put(expected).requires_grad_()
        same(torch.autograd.grad(gather(table, put(where)), table, put(values))[0], expected)


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int16])
def test_narrow_integers_keep_their_dtype(dtype):
    src, index = torch.tensor([200, 0, 100, 0]).to(dtype), torch.tensor([0, 0, 0, 1])
    same(ts.scatter_add(src, index), src.new_zeros(2).scatter_add(0, index, src))
    same(ts.scatter_max(src, index)[0], src[:2])
    same(ts.gather_coo(src, index), src[index])


@pytest.mark.parametrize("low", [-2, -(2**31)])
def test_the_mean_of_integers_rounds_down_but_a_segments_toward_zero(low):
    src, index = torch.tensor([low + 1, low], dtype=torch.int32), torch.tensor([0, 0])
    same(ts.scatter_mean(src, index), src[1:])
    same(ts.segment_mean_coo(src, index), src[:1])
    same(ts.segment_mean_csr(src, torch.tensor([0, 2])), src[:1])


@each_reduction
def test_no_entries_give_zeros(torch_device, reduce):
    src = torch.ones(0, 2, device=torch_device, requires_grad=True)
    none = torch.zeros(0, dtype=torch.int64, device=torch_device)
    for found, rows in (
        (ts.scatter(src, none, 0, reduce=reduce), 0),
        (ts.segment_coo(src, none, dim_size=3, reduce=reduce), 3),
        (ts.segment_csr(src, none, reduce=reduce), 0),
        (ts.segment_csr(src, none.new_zeros(4), reduce=reduce), 3),
        (ts.gather_csr(src, none), 0),
    ):
        equal(found, np.zeros((rows, 2)))
        assert torch.autograd.grad(found.sum(), src)[0].shape == src.shape


def test_it_can_stand_under_the_other_name():
    code = """
        import sys, torch, samesum.torch_scatter
        sys.modules["torch_scatter"] = samesum.torch_scatter
        from torch_scatter import scatter
        from torch_scatter.composite import scatter_softmax
        from torch_scatter.utils import broadcast
        x, index = torch.ones(2), torch.tensor([0, 0])
        print(scatter(x, index).tolist(), scatter_softmax(x, broadcast(index, x, 0)).tolist())
    """
    assert output_of(code) == "[2.0] [0.5, 0.5]"


X, T = torch.ones(2, 3), torch.tensor


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: ts.scatter(X, T([0, 1]), 0, reduce="div"), ValueError, "reduce is 'div'"),
        (lambda: ts.segment_csr(X, T([0, 2]), reduce="mul"), ValueError, "reduce is 'mul'"),
        (lambda: ts.scatter_max(X, T([0, 1]), 0, dim_size=1), IndexError, "is 1"),
        (lambda: ts.segment_coo(X, T([1, 0])), ValueError, "said to be sorted"),
        (lambda: ts.segment_coo(X, T(0)), ValueError, "must have 1 to 2 dimensions"),
        (lambda: ts.segment_csr(X, T([0, 2, 1])), ValueError, "offsets never decrease"),
        (lambda: ts.segment_csr(X, T([0, 3])), ValueError, r"is 3, outside 0\.\.2"),
        (lambda: ts.segment_csr(X, T([[0, 4], [1, 3]])), ValueError, r"offsets\[1\]"),
        (lambda: ts.segment_csr(X, T([[0, 1]] * 3)), ValueError, "does not broadcast"),
        (lambda: ts.segment_csr(X, T([0.0, 1.0])), TypeError, "offsets is f32"),
        (lambda: ts.segment_csr(X, T([0, 2]), X), ValueError, r"out has shape \(2, 3\)"),
        (lambda: ts.gather_csr(X, T([0, 2])), ValueError, "2 offsets, but src has 2 segments"),
        (lambda: ts.scatter_softmax(X.long(), T([0, 1]), 0), ValueError, "not a floating-point"),
    ],
)
def test_bad_input_is_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call()
