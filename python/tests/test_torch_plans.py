"""Plans and `sorted` in the functions of samesum.torch."""

import copy
import io
import pickle
from functools import partial

import pytest
import torch
from torch import func

import samesum
import samesum.torch as sst
from samesum import Plan
from samesum.torch._operators import definitions
from support import equal, output_of, same

N, ROWS = 60, 5
ENTRIES, TABLE = (N, 2), (ROWS, 2)

# A function of an index of N entries into ROWS, of keywords, and of tensors of the given shapes.
CASES = {
    "index_add": (lambda i, k, a, x: sst.index_add(a, 0, i, x, alpha=3, **k), TABLE, ENTRIES),
    "aggregate": (lambda i, k, x, w: sst.aggregate(x, i, ROWS, weights=w, **k), ENTRIES, (N,)),
    "gather": (lambda i, k, a, w: sst.gather(a, i, dim=1, weights=w, **k), (2, ROWS), (N,)),
    "gather_dot": (lambda i, k, a, b: sst.gather_dot(a, i, b, **k), TABLE, ENTRIES),
    "embedding": (lambda i, k, a: sst.embedding(i, a, **k), TABLE),
    "embedding-padded": (lambda i, k, a: sst.embedding(i, a, 2, **k), TABLE),
    "coalesce": (lambda i, k, x: sst.coalesce(i, x, ROWS, **k).values, ENTRIES),
    "count_sketch": (lambda i, k, x, s: sst.count_sketch(x, i, s, ROWS, **k), (2, N), (N,)),
    "scatter_sum": (lambda i, k, x: sst.scatter_sum(x, i, 1, None, ROWS, **k), (2, N, 2)),
    "scatter_mean": (lambda i, k, x: sst.scatter_mean(x, i, 0, None, ROWS, **k), ENTRIES),
    "scatter_mean-out": (
        lambda i, k, x, a: sst.scatter_mean(x, i, 0, a + 0 * x[0], **k),
        ENTRIES,
        TABLE,
    ),
    "scatter_max": (lambda i, k, x: sst.scatter_max(x, i, 0, None, ROWS, **k)[0], ENTRIES),
    "scatter_min": (lambda i, k, x: sst.scatter_min(x, i, -1, None, ROWS, **k)[0], (2, N)),
}
each_case = pytest.mark.parametrize("name", CASES)


def randoms(device, *shapes):
    return [torch.randn(shape).to(device) for shape in shapes]


@pytest.fixture
def ids(torch_device):
    torch.manual_seed(0)
    return torch.randint(ROWS, (N,)).to(torch_device)


def offsets_of(rising):
    return torch.searchsorted(rising, torch.arange(ROWS + 1, device=rising.device))


def with_gradients(function, tensors):
    leaves = [x.detach().requires_grad_() for x in tensors]
    result = function(*leaves)
    first = torch.autograd.grad(result, leaves, result, create_graph=True)
    return result, *first, *torch.autograd.grad(first, leaves, first)


def transformed(function, tensors):
    """With a tangent, and for a batch of each argument in turn."""
    found = [*func.jvp(function, tuple(tensors), tuple(tensors))]

    def pulled_back(*tensors):
        result, pull_back = func.vjp(function, *tensors)
        return result, *pull_back(result)

    for at, x in enumerate(tensors):
        dims = tuple(0 if each == at else None for each in range(len(tensors)))
        batch = [*tensors[:at], torch.stack([x, 3 * x]), *tensors[at + 1 :]]
        found += func.vmap(pulled_back, dims)(*batch)
    return found


def all_same(found, expected):
    for pair in zip(found, expected, strict=True):
        same(*pair)


def results(name, tensors, index, run=with_gradients, **keywords):
    return run(lambda *tensors: CASES[name][0](index, keywords, *tensors), tensors)


@each_case
@pytest.mark.parametrize("run", [with_gradients, transformed])
def test_plans_and_sorted_give_the_bits_of_the_index(ids, name, run):
    tensors, rising = randoms(ids.device, *CASES[name][1:]), ids.sort().values
    wrapped = Plan(ids - ROWS, ROWS, bounds="wrap")
    all_same(results(name, tensors, wrapped, run), results(name, tensors, ids, run))
    expected = results(name, tensors, rising, run)
    all_same(results(name, tensors, Plan.from_offsets(offsets_of(rising), N), run), expected)
    all_same(results(name, tensors, rising, run, sorted=True), expected)


@each_case
def test_sorted_holds_for_each_member_of_a_batch(ids, name):
    tensors, rising = randoms(ids.device, *CASES[name][1:]), ids.sort().values
    if name == "scatter_mean-out":  # `out` would have to be batched too
        name, tensors = "scatter_mean", tensors[:1]

    def gradients(index, sorted):
        result, pull_back = func.vjp(
            lambda *x: CASES[name][0](index, {"sorted": sorted}, *x), *tensors
        )
        return result, *pull_back(result)

    batch = torch.stack([rising, rising // 2])
    all_same(*(func.vmap(gradients, (0, None))(batch, sorted) for sorted in (True, False)))


@pytest.mark.parametrize("name", sorted(set(CASES) - {"embedding-padded"}))
def test_a_descent_is_refused_where_the_index_is_grouped(name):
    with pytest.raises(ValueError, match="said to be sorted"):
        results(name, randoms("cpu", *CASES[name][1:]), torch.arange(N) % ROWS, sorted=True)


def test_an_index_for_each_element_may_be_sorted(torch_device):
    index = torch.tensor([[0, 1, 1], [0, 0, 1]], device=torch_device)
    a, x = randoms(torch_device, (2, 2), (2, 3))
    for function, tensors in (
        (lambda i, k, a, x: sst.add_along_axis(a, i, x, 1, **k), (a, x)),
        (lambda i, k, a: sst.take_along_axis(a, i, 1, **k), (a,)),
        (lambda i, k, x: sst.scatter_sum(x, i, **k), (x,)),
        (lambda i, k, x: sst.scatter_mean(x, i, **k), (x,)),
        (lambda i, k, x: sst.scatter_max(x, i, **k)[0], (x,)),
    ):
        found, expected = (partial(function, index, {"sorted": claim}) for claim in (True, False))
        all_same(with_gradients(found, tensors), with_gradients(expected, tensors))
        with pytest.raises(ValueError, match="said to be sorted"):
            with_gradients(
                partial(function, index.flip(1).cpu(), {"sorted": True}), [x.cpu() for x in tensors]
            )


@pytest.mark.parametrize("run", [with_gradients, transformed])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("bounds", ["error", "skip", "wrap"])
def test_a_plan_keeps_its_own_policy_beside_a_source(ids, bounds, dtype, run):
    rising, senders = ids.sort().values, ids.flip(0)
    skipping = Plan.from_offsets(offsets_of(rising).clamp(3, N - 3), N, bounds="skip")
    skipped = torch.cat([rising[:3] - ROWS, rising[3:-3], rising[-3:] + ROWS])
    source = {"error": senders, "skip": senders - 1, "wrap": senders - ROWS}[bounds]
    in_range = senders if bounds == "wrap" else source
    tensors = [x.to(dtype) for x in randoms(ids.device, TABLE, TABLE, (N,))]

    def layer(index, source, bounds):
        def function(x, y, w):
            scores = w * sst.gather_dot(x, index, y, source, bounds=bounds)
            keywords = {"source": source, "weights": scores, "bounds": bounds}
            return torch.cat(
                [
                    sst.aggregate(x, index, ROWS, alpha=3, **keywords),
                    sst.coalesce(index, y, ROWS, **keywords).values,
                ]
            )

        return run(function, tensors)

    expected = layer(skipped, in_range, "skip")
    all_same(layer(skipping, source, bounds), expected)
    all_same(layer(skipping, Plan(source, ROWS, bounds=bounds), "error"), expected)
    all_same(layer(source, skipping, bounds), layer(in_range, skipped, "skip"))


def test_a_plan_of_two_axes_may_skip(ids):
    index, (x,) = torch.stack([ids, ids.flip(0) - 1]), randoms(ids.device, ENTRIES)
    shape, plan = (ROWS, 3), Plan(index, (ROWS, 3), bounds="skip")

    def there_and_back(index, w, x):
        return sst.gather(
            sst.aggregate(x, index, shape, weights=w, bounds="skip"), index, bounds="skip"
        )

    all_same(*(transformed(partial(there_and_back, i), [x[:, 0], x]) for i in (plan, index)))


@pytest.mark.parametrize(
    "function", [sst.aggregate, lambda x, i, *rest, **how: sst.coalesce(i, x, *rest, **how).values]
)
def test_sorted_is_checked_beside_a_source_that_skips(function):
    senders, x = Plan(torch.tensor([0, -1, 2]), 3, bounds="skip"), torch.tensor([1.0, 2.0, 4.0])
    equal(function(x, torch.tensor([0, 0, 1]), 2, source=senders, sorted=True), [1, 4])
    with pytest.raises(ValueError, match="said to be sorted"):
        function(x, torch.tensor([1, 0, 0]), 2, source=senders, sorted=True)


@pytest.fixture
def grouped(monkeypatch):
    """For each sum that is run, whether the kernel gets its destinations as a plan's stand-in."""
    seen = []

    def spy(kernel, place, *arguments):
        seen.append(id(arguments[place]) in samesum._core.stand_ins)
        return kernel(*arguments)

    for op, place in ((definitions.scatter_sum, 4), (definitions.index_add_backward, 5)):
        monkeypatch.setattr(op, "_kernel", partial(spy, op._kernel, place))
    return seen


def spoilt(plan):
    """Its stand-in then gives other results than the plan, and autograd does not notice."""
    plan._stand_in.data.zero_()
    return plan


def message_passing(x, receivers, senders):
    return sst.gather(sst.aggregate(x, receivers, ROWS, source=senders), receivers)


def test_a_backward_runs_on_plans_that_the_caller_has_dropped(ids, grouped):
    x = torch.ones(TABLE, device=ids.device, requires_grad=True)
    message_passing(x, Plan(ids, ROWS), Plan(ids.flip(0), ROWS)).sum().backward()
    assert grouped == [True] * 3


def test_a_backward_reads_the_plan_and_not_its_stand_in(ids):
    x, values = (each.requires_grad_() for each in randoms(ids.device, TABLE, ENTRIES))

    def gradients(index, as_index):
        """The first is a sum by the source, whose stand-in only the forward reads."""
        senders = as_index(index)
        totals = sst.aggregate(x, index.flip(0), ROWS, source=senders), sst.gather(x, senders)
        if isinstance(senders, Plan):
            spoilt(senders)
        del senders
        return [torch.autograd.grad(y, x, g)[0] for y, g in zip(totals, (x, values), strict=True)]

    all_same(gradients(ids, partial(Plan, shape=ROWS)), gradients(ids, torch.clone))


def test_one_compiled_graph_runs_on_any_plan(ids, grouped):
    compiled = torch.compile(message_passing, fullgraph=True, backend="aot_eager")
    x = randoms(ids.device, TABLE)[0].requires_grad_()
    for index, stance in ((ids, "default"), (ids // 2, "fail_on_recompile")):
        expected = message_passing(x, index, ids)
        expected = expected, *torch.autograd.grad(expected, x, expected)
        grouped.clear()
        with torch.compiler.set_stance(stance):
            found = compiled(x, Plan(index, ROWS), Plan(ids, ROWS))
        all_same((found, *torch.autograd.grad(found, x, found)), expected)
        assert grouped == [True] * 3
        with torch.compiler.set_stance(stance):
            found = compiled(x, spoilt(Plan(index, ROWS)), Plan(ids, ROWS))
        same(found, expected[0])


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_module_needs_no_plan(ids, strict):
    class Layer(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.plan = Plan.from_offsets(
                offsets_of(ids.sort().values).clamp(min=3), N, bounds="skip"
            )

        def forward(self, x, senders):
            return message_passing(x, self.plan, senders)

    layer, inputs, saved = Layer(), (*randoms(ids.device, TABLE), ids), io.BytesIO()
    torch.export.save(torch.export.export(layer, inputs, strict=strict), saved)
    same(torch.export.load(saved).module()(*inputs), layer(*inputs))


def by_its_tensor(x, plan):
    """A batch of weights is summed by an index that is made from the plan's."""
    weights = x.new_ones(1, N)
    return func.vmap(lambda w: sst.aggregate(x, plan, ROWS, weights=w))(weights)[0]


def test_rebuilt_and_copied_plans_serve(ids):
    (x,), rising = randoms(ids.device, ENTRIES), ids.sort().values
    for plan, index, again in (
        (Plan(ids, ROWS), ids // 2, ids // 2),
        (Plan.from_offsets(offsets_of(rising), N), rising // 2, offsets_of(rising // 2)),
    ):
        before, copies = (
            by_its_tensor(x, plan),
            [copy.deepcopy(plan), pickle.loads(pickle.dumps(plan))],
        )
        plan.rebuild(again)
        same(by_its_tensor(x, plan), sst.aggregate(x, index, ROWS))
        for each in copies:
            same(by_its_tensor(x, each), before)


def test_a_plan_is_refused_from_a_bad_rebuild_until_a_good_one(ids):
    plan, x = Plan(ids, ROWS), torch.ones(N, device=ids.device)
    for use in (
        lambda: plan.rebuild(ids + 1),
        lambda: by_its_tensor(x, plan),
        lambda: samesum.scatter_sum(x, plan, ROWS),
    ):
        with pytest.raises(IndexError):  # noqa: PT012
            use()
            samesum.synchronize()
    plan.rebuild(ids)
    equal(by_its_tensor(x, plan), plan.counts())


def test_a_backward_refuses_a_plan_that_was_rebuilt(ids):
    plan = Plan(ids, ROWS)
    result = sst.gather(torch.ones(ROWS, device=ids.device, requires_grad=True), plan)
    plan.rebuild(ids // 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        result.sum().backward()


def test_a_plan_is_freed_with_the_last_graph_that_needs_it():
    plan = Plan(torch.tensor([0]), 1)
    result = sst.gather(torch.ones(1, requires_grad=True), plan)
    key = id(plan._stand_in)
    del plan
    assert key in samesum._core.stand_ins
    del result
    assert key not in samesum._core.stand_ins


def test_a_plan_may_come_from_a_list_or_from_any_mode():
    index, plans = torch.tensor([1, 0, 1]), [Plan([1, 0, 1], 2)]
    with torch.inference_mode():
        plans.append(Plan(index, 2))
    with sst.reproducible():
        plans.append(Plan(index, 2))
    for plan in plans:
        equal(func.grad(lambda x, plan=plan: sst.gather(x, plan).sum())(torch.ones(2)), [1, 2])
        equal(with_gradients(partial(sst.gather, index=plan), [torch.ones(2)])[1], [1, 2])


def test_a_plan_costs_no_tensor_until_samesum_torch_is_imported():
    code = """
        import samesum, torch
        plan = samesum.Plan(torch.tensor([1, 0, 1]), 2)
        print(plan._stand_in)
        import samesum.torch
        print(plan._stand_in.tolist())
    """
    assert output_of(code).splitlines() == ["None", "[1, 0, 1]"]


def test_a_captured_step_follows_its_rebuilt_plan(cuda):
    index, x = torch.randint(ROWS, (N,), device=cuda), torch.randn(N, device=cuda)
    plan, stream, graph = Plan(index, ROWS), torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def step():
        plan.rebuild(index)
        return sst.scatter_sum(x, plan), by_its_tensor(x, plan)

    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        found = step()
    index.random_(ROWS)
    graph.replay()
    all_same(found, [sst.aggregate(x, index, ROWS)] * 2)


X, TWO = torch.ones(2), torch.tensor([0, 1])


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda p: sst.aggregate(X, p, 3), ValueError, r"index is a plan for extents \(2,\)"),
        (lambda p: sst.aggregate(X[:1], TWO, 2, source=p), ValueError, "source is a plan for"),
        (lambda p: sst.aggregate(X, p, 2, source=TWO + 1), IndexError, r"source\[1\] is 2"),
        (lambda p: sst.aggregate(X, TWO + 1, 2, source=p), IndexError, r"index\[1\] is 2"),
        (lambda p: sst.gather(X, p, bounds="clip"), ValueError, "bounds is 'clip'"),
        (lambda p: sst.scatter_sum(X[:1], p), ValueError, "a plan of 2 entries, but src has 1"),
        (lambda p: sst.take_along_axis(X, p, 0), TypeError, "index is a plan"),
    ],
)
def test_bad_input_is_refused(call, kind, message):
    with pytest.raises(kind, match=message):
        call(Plan(TWO, 2, bounds="skip"))
