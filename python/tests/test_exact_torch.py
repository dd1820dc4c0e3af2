"""``exact=True`` in the functions of samesum.torch, and in its switches."""

import functools
import inspect
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import func

import samesum
import samesum.torch as sst
from exact_oracle import cancelling, exact_scatter
from samesum.torch._operators import definitions as ops
from support import rule_index_add, same
from test_reproducible import SCATTERS
from torch_cases import CASES, indices

SIZE = 3
INDEX, VALUES = cancelling(np.random.default_rng(0), 120, 4, SIZE)
ZEROS = np.zeros((SIZE, 4), np.float32)
EXACT, ORDERED = exact_scatter(VALUES, INDEX, SIZE), rule_index_add(ZEROS, INDEX, VALUES)


@pytest.fixture
def case(torch_device):
    assert (EXACT != ORDERED).all()
    yield [torch.tensor(x, device=torch_device) for x in (ZEROS, INDEX, VALUES)]
    sst.disable()


def gradient(lookup):
    return lambda a, i, v: func.vjp(lambda a: lookup(a, i), a)[1](v)[0]


def sparse_gradient(a, i, v):
    found = sst.embedding(i, a.requires_grad_(), sparse=True, exact=True)
    return torch.autograd.grad(found, a, v)[0].to_dense()


def by_planned_source(a, i, v):
    each = torch.arange(len(i), device=i.device)
    found = sst.aggregate(a.requires_grad_(), each, len(i), source=samesum.Plan(i, 3), exact=True)
    return torch.autograd.grad(found, a, v)[0]


def by_add_n(a, i, v):
    rows = torch.arange(SIZE, device=i.device)[:, None]
    return sst.add_n([torch.where(rows == i[k], v[k], 0) for k in range(len(i))], exact=True)


# Each adds the rows of v to a, at i.
SUMS = {
    "index_add": lambda a, i, v: sst.index_add(a, 0, i, v, exact=True),
    "aggregate": lambda a, i, v: sst.aggregate(v, i, SIZE, exact=True),
    "scatter_sum": lambda a, i, v: sst.scatter_sum(v, i, 0, dim_size=SIZE, exact=True),
    "scatter_sum-out": lambda a, i, v: sst.scatter_sum(v, i, 0, a + 0 * v[0], exact=True),
    "add_along_axis": lambda a, i, v: sst.add_along_axis(a, i[:, None], v, 0, exact=True),
    "coalesce": lambda a, i, v: sst.coalesce(i, v, SIZE, exact=True).values,
    "add_n": by_add_n,
    "count_sketch": lambda a, i, v: sst.count_sketch(
        v, i, a.new_ones(len(i)), SIZE, dim=0, exact=True
    ),
    "gather": gradient(lambda a, i: sst.gather(a, i, exact=True)),
    "embedding": gradient(lambda a, i: sst.embedding(i, a, exact=True)),
    "take_along_axis": gradient(lambda a, i: sst.take_along_axis(a, i[:, None], 0, exact=True)),
    "gather_dot": lambda a, i, v: func.grad(lambda a: sst.gather_dot(a, i, v, exact=True).sum())(a),
}


@pytest.mark.parametrize("name", SUMS)
def test_sums_their_tangents_and_a_batch_of_orders_are_exact(case, name):
    (a, i, v), function = case, SUMS[name]
    same(function(a, i, v), EXACT)
    same(func.jvp(lambda v: function(a, i, v), (v,), (v,))[1], EXACT)
    orders = torch.stack([torch.randperm(len(i)) for _ in range(2)])
    same(func.vmap(function, (None, 0, 0))(a, i[orders], v[orders]), np.stack([EXACT] * 2))


@pytest.mark.parametrize("function", [sparse_gradient, by_planned_source])
def test_the_other_forms_of_a_gradient_are_exact(case, function):
    same(function(*case), EXACT)


def test_a_mean_divides_the_exact_sum(case):
    _, i, v = case
    same(sst.scatter_mean(v, i, 0, exact=True), exact_scatter(VALUES, INDEX, SIZE, is_mean=True))


def test_a_traced_program_stays_exact(case):
    def both(a, i, v):
        return sst.gather(a, i, exact=True), sst.add_n([v, -v, v], exact=True)

    a, i, v = case
    found, total = torch.compile(both, backend="aot_eager", fullgraph=True)(
        a.requires_grad_(), i, v
    )
    same(torch.autograd.grad(found, a, v)[0], EXACT)
    same(total, v)


@pytest.fixture
def rules(monkeypatch):
    """For each sum by key of several float entries that reaches C, whether it is exact."""
    found = []

    def noting(op):
        def kernel(*args):
            is_counting = args[0] is None or not (op.takes_list or args[0].is_floating_point())
            is_one_addition = op.takes_list and len(args[0]) == 2
            # A step that only scales and rounds is spelled as the backward of one entry.
            is_rounding = op is ops.index_add_backward and args[4].shape == (1,)
            if not (
                is_counting or is_one_addition or (is_rounding and args[0].shape == tuple(args[2]))
            ):
                found.append(args[-1])
            return own(*args)

        own = op._kernel
        return kernel

    not_by_key = ("gather", "take_along_axis", "embedding")
    for op in vars(ops).values():
        is_sum = isinstance(op, ops.Operator) and "bool exact" in str(op.overload._schema)
        if is_sum and not op.name.startswith(not_by_key):
            monkeypatch.setattr(op, "_kernel", noting(op))
    return found


def takes_exact(name):
    return "exact" in inspect.signature(getattr(sst, name.partition("-")[0])).parameters


@pytest.mark.parametrize("name", [*filter(takes_exact, CASES)])
def test_no_derivative_or_batch_falls_back_to_the_sum_rule(torch_device, monkeypatch, rules, name):
    own, (function, *shapes) = name.partition("-")[0], CASES[name]
    monkeypatch.setattr(sst, own, functools.partial(getattr(sst, own), exact=True))
    tensors = [torch.randn(shape, device=torch_device) for shape in shapes]

    def derivatives(i, j, *tensors):
        def gradients(*tensors):
            result, pull_back = func.vjp(functools.partial(function, i, j), *tensors)
            return pull_back(result)

        return func.jvp(gradients, tensors, tensors)

    arguments = [*indices(torch_device), *tensors]
    derivatives(*arguments)
    for dims in ([0] * len(arguments), [None, None, *[0] * len(tensors)]):
        batch = [
            x if d is None else torch.stack([x, x]) for x, d in zip(arguments, dims, strict=True)
        ]
        func.vmap(derivatives, tuple(dims))(*batch)
    assert set(rules) == {True}


@pytest.mark.parametrize("name", SCATTERS)
def test_torchs_scatters_are_exact_under_the_switch(case, name):
    with sst.reproducible(exact=True):
        same(SCATTERS[name](*case), EXACT)


def test_the_overrides_with_other_arithmetic_sum_exactly_too():
    cancelling, ids = (
        torch.tensor([[2.0**24], [1], [1], [1], [-(2.0**24)]]),
        torch.zeros(5, 1).long(),
    )
    matrix, table = torch.ones(5, 1).to_sparse_csr(), torch.ones(1, 1, requires_grad=True)
    functional = torch.nn.functional
    with sst.reproducible(exact=True):
        for result in (
            functional.interpolate(table[None], size=5, mode="linear", align_corners=True).view(
                5, 1
            ),
            functional.embedding_bag(ids, table, mode="mean"),
            functional.embedding_bag(ids, table, mode="max"),
            torch.sparse.mm(matrix, table, "mean"),
        ):
            assert torch.autograd.grad(result, table, cancelling)[0].item() == 3


def test_the_switch_is_exact_while_any_request_is(case):
    def check(expected):
        a, i, v = case
        same(a.index_add(0, i, v), expected)
        same(sst.aggregate(v, i, len(a), ordered=False), expected)
        same(sst.scatter_sum(v, i, 0, a.clone()), expected)

    sst.enable(exact=True)
    with sst.reproducible():
        check(EXACT)
    sst.enable()
    with ThreadPoolExecutor(1) as other, sst.reproducible(exact=True):
        other.submit(check, EXACT).result()
    check(ORDERED)


def test_compiled_code_reads_the_switch_when_it_runs(case):
    a, i, v = case

    @torch.compile(fullgraph=True)
    def step(a, table):
        return a.index_add(0, i, v), a.put(4 * i[:, None], v[:, 0], accumulate=True), table[i]

    def check(expected):
        table = a.clone().requires_grad_()
        fused, twin, rows = step(a, table)
        same(fused, expected)
        same(twin[:, 0], expected[:, 0])
        same(torch.autograd.grad(rows, table, v)[0], expected)

    with sst.reproducible():
        check(ORDERED)
        with torch.compiler.set_stance("fail_on_recompile"):
            with sst.reproducible(exact=True):
                check(EXACT)
            check(ORDERED)
