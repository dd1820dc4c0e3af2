"""torch.compile under the switches, and with the back end "samesum"."""

import pytest
import torch
from torch.nn import functional
from torch_geometric.nn import GATConv, GCNConv

import samesum
from bench.libraries import deterministic_torch
from samesum.torch import disable, enable, reproducible
from samesum.torch._compiler import backend
from support import same

NODES, EDGES = 30, 701  # an odd count leaves the second row of an edge list aligned to 8 bytes


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()
    yield
    disable()


@pytest.fixture
def graphs(monkeypatch):
    """samesum's operators in each compiled graph, and whether they gather and weigh."""
    found = []

    def share_plans(graph, share_plans=backend.share_plans):
        share_plans(graph)
        ours = [node for node in graph.nodes if "samesum" in str(node.target)]
        found.append([describe(node) for node in ours])

    def describe(node):
        name = node.target.__name__.partition(".")[0]
        parts = zip(("source", "weights"), node.args[7::2], strict=False)
        return "+".join([name, *(part for part, x in parts if x and name == "add_rows")])

    monkeypatch.setattr(backend, "share_plans", share_plans)
    with torch._inductor.config.patch(fx_graph_cache=False):
        yield found


def graph_on(device):
    torch.manual_seed(0)
    x = torch.randn(NODES, 8, device=device, requires_grad=True)
    return x, torch.randint(NODES, (2, EDGES), device=device), torch.randn(EDGES, device=device)


def with_gradient(function, x, *rest):
    y = function(x, *rest)
    grad = torch.arange(y.numel(), device=y.device).view(y.shape).float().cos()
    return y.detach(), torch.autograd.grad(y, x, grad)[0]


def two_layers(x, edges, weights):
    for _ in range(2):
        messages = weights[:, None] * x.index_select(0, edges[0])
        x = x.new_zeros(x.shape).scatter_add_(0, edges[1, :, None].expand_as(messages), messages)
    return x


@pytest.mark.parametrize("dynamic", [False, True])
def test_message_passing_is_fused_with_one_plan_and_the_eager_bits(torch_device, graphs, dynamic):
    operands = graph_on(torch_device)
    with reproducible():
        expected = with_gradient(two_layers, *operands)
    compiled = torch.compile(two_layers, backend="samesum", fullgraph=True, dynamic=dynamic)
    for ours, eager in zip(with_gradient(compiled, *operands), expected, strict=True):
        same(ours, eager)
    assert graphs == [["plan", *["add_rows+source+weights"] * 2]] * 2


def test_products_of_two_gathers_are_summed_by_the_rule(torch_device, graphs):
    x, (i, j), _ = graph_on(torch_device)
    x = torch.cat([x.detach().view(NODES, 2, 4)] * 3, 2) + 1

    def dots(x):
        heads = (x[i - NODES] * x.index_select(0, j)).sum(-1, keepdim=True)
        return heads, (x[i] * x[j]).sum((2, 1)), (x[j] * x[j]).sum(dim=None)

    heads, rows, total = torch.compile(dots, backend="samesum")(x)
    torch.testing.assert_close(total, dots(x)[2], rtol=1e-4, atol=0)
    same(heads, samesum.gather_dot(x, i, x, j, per_head=True)[..., None])
    same(rows, samesum.gather_dot(x, i, x, j))
    assert graphs == [["dot_rows"] * 2]


def test_the_gradient_of_attentions_scores_stores_no_messages(torch_device, graphs):
    x, (i, j), _ = graph_on(torch_device)

    def scores(x):
        heads = x.view(NODES, 2, 4)
        return (heads.index_select(0, i) * heads.index_select(0, j)).sum(-1)

    with reproducible():
        expected = with_gradient(scores, x)[1]
    same(with_gradient(torch.compile(scores, backend="samesum"), x)[1], expected)
    assert graphs[-1] == ["add_rows+source+weights"] * 2


def expanded(index):
    return index[:, None].expand(-1, 8)


# Each takes a table, two indices and weights.
OTHERS = [
    lambda x, i, j, w: x.index_add(0, j, x[i - NODES], alpha=0.3),
    lambda x, i, j, w: x.T.index_add(1, j, x.detach().T[:, i] * w),
    lambda x, i, j, w: x.new_zeros(x.shape).index_put((j - NODES,), x[i].abs() * -0.0, True),
    lambda x, i, j, w: x.index_put((i, j % 8), w, accumulate=True),
    lambda x, i, j, w: x.scatter_add(0, i[:640].view(80, 8), x.gather(0, j[:640].view(80, 8))),
    lambda x, i, j, w: x + x.detach().scatter_reduce(0, expanded(j), x.detach()[i], "mean"),
    lambda x, i, j, w: x.put(i, w, accumulate=True),
    lambda x, i, j, w: functional.embedding(j, x, padding_idx=3, scale_grad_by_freq=True),
    lambda x, i, j, w: functional.embedding_bag(i[:700].view(7, 100), x, mode="mean"),
    lambda x, i, j, w: functional.embedding_bag(i[:700].view(7, 100), x, mode="sum"),
    lambda x, i, j, w: torch.cond(w[0] > -9, lambda x: x.index_add(0, j, x[j]), torch.clone, (x,)),
]


def test_other_scatters_have_the_eager_bits(torch_device):
    x, edges, weights = graph_on(torch_device)
    tables = [x.detach().clone().requires_grad_() for _ in OTHERS]

    def scatter_all(tables):
        return [f(x, *edges, weights) for f, x in zip(OTHERS, tables, strict=True)]

    def run(function):
        results = function(tables)
        grads = [each.detach().contiguous() for each in results]
        return *grads, *torch.autograd.grad(results, tables, grads)

    with reproducible():
        expected = run(scatter_all)
    found = run(torch.compile(scatter_all, backend="samesum", fullgraph=True))
    for ours, eager in zip(found, expected, strict=True):
        same(ours, eager)


def gather_rows(x, edges, _):
    return x[edges[0]]


def test_code_that_was_compiled_earlier_follows_each_switch(torch_device):
    operands, compiled = graph_on(torch_device), torch.compile(gather_rows)
    with_gradient(compiled, *operands)
    early = compiled(*operands)
    with reproducible() as block:
        expected = with_gradient(gather_rows, *operands)[1]
        same(with_gradient(compiled, *operands)[1], expected)
        assert (block.taken.total(), block.missed) == (2, {})
        with pytest.raises(RuntimeError, match="previously generated during the forward"):
            early.sum().backward()

    coverage = enable()
    same(with_gradient(compiled, *operands)[1], expected)
    disable()
    with_gradient(compiled, *operands)
    assert coverage.taken == {"index_put": 1}


def test_code_from_the_users_own_deterministic_mode_is_compiled_again():
    operands, compiled = graph_on("cpu"), torch.compile(gather_rows)
    with reproducible():
        pass
    with deterministic_torch():
        with_gradient(compiled, *operands)
    with reproducible() as coverage:
        with_gradient(compiled, *operands)
    with reproducible(), torch.compiler.set_stance("fail_on_recompile"):
        with_gradient(compiled, *operands)
    assert coverage.taken == {"index_put": 1}


def test_a_second_compilation_comes_from_inductors_disk_cache():
    x, (i, j), _ = graph_on("cpu")
    enable()
    with torch._functorch.config.patch(enable_autograd_cache=False):
        for _ in range(2):
            torch.compiler.reset()
            counters = torch._dynamo.utils.counters
            counters.clear()
            torch.compile(lambda x: x.index_add(0, i, x[j]))(x.detach())
    assert counters["inductor"]["fxgraph_cache_hit"] == 1


def test_the_users_own_pass_still_runs(graphs):
    seen = []
    options = {"post_grad_custom_pre_pass": lambda graph: seen.append(len(graph.nodes))}
    x, edges, _ = graph_on("cpu")
    enable()
    torch.compile(lambda x: x.index_add(0, edges[0], x[edges[0]].detach()), options=options)(
        x.detach()
    )
    assert len(seen) == 1
    assert graphs == [["add_rows+source"]]


@pytest.mark.parametrize("kind", [IndexError, RuntimeError])
def test_a_bad_index_is_refused(kind):
    x = torch.ones(NODES)
    compiled = torch.compile(lambda x, i: x.index_add(0, i, x), backend="samesum")
    with pytest.raises(kind, match="is -1, outside"):
        compiled(x, torch.full([NODES], -1))


def test_a_fused_gather_keeps_its_own_policy_for_negative_indices(torch_device, graphs):
    x, (receivers, senders), _ = graph_on(torch_device)
    x = x.detach().round()

    def add(x, receivers, senders):
        return x.index_add(0, receivers, x[senders])

    compiled = torch.compile(add, backend="samesum")
    same(compiled(x, receivers, senders - NODES), add(x, receivers, senders))
    assert graphs == [["add_rows+source"]]
    if x.is_cpu:  # a GPU would stop
        with pytest.raises(IndexError, match=r"index.0. is -"):
            compiled(x, receivers - NODES, senders)


LAYERS = {
    "gcn": lambda: GCNConv(8, 8, normalize=False),
    "gat": lambda: GATConv(8, 12, heads=2, add_self_loops=False),
}


@pytest.mark.parametrize("name", LAYERS)
def test_stock_graph_layers_store_no_messages(torch_device, graphs, name):
    x, edges, weights = graph_on(torch_device)
    layer, rest = LAYERS[name]().to(torch_device), [edges, weights][: 2 if name == "gcn" else 1]
    expected = with_gradient(layer, x, *rest)
    enable()
    compiled = torch.compile(layer, fullgraph=True)
    y = compiled(x, *rest)
    assert max(each.numel() for each in y.grad_fn.saved_tensors) < EDGES * 8
    found = with_gradient(compiled, x, *rest)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    assert [each.count("add_rows+source+weights") for each in graphs] == [1, 1]
    assert graphs[1].count("dot_rows") == (name == "gat")
    assert [each.count("plan") for each in graphs] == ([1, 2] if name == "gat" else [0, 0])


def test_cuda_graphs_replay_with_new_indices(cuda):
    x, edges, weights = graph_on(cuda)
    compiled = torch.compile(two_layers, backend="samesum", mode="reduce-overhead")
    for turn in range(4):
        operands = x, edges.roll(turn), weights
        found = [each.clone() for each in with_gradient(compiled, *operands)]
        with reproducible():
            for ours, eager in zip(found, with_gradient(two_layers, *operands), strict=True):
                same(ours, eager)
