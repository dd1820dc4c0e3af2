"""EmbeddingBags, its gradient and the optimisers."""

import copy
import io

import pytest
import torch

import samesum
import samesum.torch
from samesum.torch import EmbeddingBags, optim
from support import same

ROWS, DIM, BATCH = [50, 1, 300], 12, 40
KINDS = [optim.SGD, optim.Adagrad, optim.RowwiseAdagrad, optim.Adam]


def module(device="cpu", **options):
    torch.manual_seed(0)
    return EmbeddingBags(ROWS, DIM, **options).to(device)


def batch(seed, device="cpu"):
    """The ids, offsets and weights, and a gradient. Some bags are empty, and one is long."""
    torch.manual_seed(seed)
    sizes = torch.randint(6, (len(ROWS), BATCH))
    sizes[2, 3] = 150
    ids = torch.cat([torch.randint(n, (int(x.sum()),)) for n, x in zip(ROWS, sizes, strict=True)])
    offsets = torch.cat([sizes.new_zeros(1), sizes.flatten().cumsum(0)])
    drawn = ids, offsets, torch.randn(len(ids)), torch.randn(BATCH, len(ROWS), DIM)
    return [x.to(device) for x in drawn]


def stock_pooled(weight, ids, offsets, weights=None, **options):
    starts = torch.tensor([0, *ROWS[:-1]], device=ids.device).cumsum(0)
    rows = ids + starts.repeat_interleave(offsets[::BATCH].diff())
    pooled = torch.nn.functional.embedding_bag(
        rows, weight, offsets[:-1], per_sample_weights=weights, **{"mode": "sum", **options}
    )
    return pooled.view(len(ROWS), BATCH, DIM).transpose(0, 1)


def backward(bags, seed, is_weighted=False):
    ids, offsets, weights, grad = batch(seed, bags.weight.device)
    pooled = bags(ids, offsets, weights if is_weighted else None)
    pooled.backward(grad.to(pooled.dtype))
    return pooled


def dense(bags):
    return bags.weight.grad.summed().to_dense()


@pytest.mark.parametrize(("mode", "is_weighted"), [("sum", False), ("sum", True), ("mean", False)])
def test_results_and_gradients_are_close_to_pytorchs(torch_device, mode, is_weighted):
    bags, (ids, offsets, weights, grad) = module(torch_device, mode=mode), batch(1, torch_device)
    inputs = [bags.weight, weights.requires_grad_()][: 1 + is_weighted]
    found = bags(ids, offsets, *inputs[1:])
    expected = stock_pooled(bags.weight, ids, offsets, *inputs[1:], mode=mode)
    assert found.is_contiguous()
    ours, stock = (list(torch.autograd.grad(x, inputs, grad)) for x in (found, expected))
    ours[0] = ours[0].summed().to_dense()
    torch.testing.assert_close([found, *ours], [expected, *stock], rtol=1e-4, atol=1e-4)
    assert bags.weight.grad is None


@pytest.mark.filterwarnings("ignore:Sparse invariant checks")
@pytest.mark.parametrize(
    ("ours", "stock", "options"),
    [
        (optim.SGD, torch.optim.SGD, {}),
        (optim.Adagrad, torch.optim.Adagrad, {"lr_decay": 0.1, "initial_accumulator_value": 2}),
        (optim.Adagrad, torch.optim.Adagrad, {}),
        (optim.Adam, torch.optim.SparseAdam, {}),
    ],
)
def test_training_stays_close_to_pytorchs_optimisers(torch_device, ours, stock, options):
    bags = module(torch_device)
    tables = [bags.weight, *(bags.weight.detach().clone().requires_grad_() for _ in range(2))]
    optimisers = [kind([x], **options) for kind, x in zip((ours, ours, stock), tables, strict=True)]
    schedulers = [torch.optim.lr_scheduler.ExponentialLR(x, 2) for x in optimisers]
    for step in range(5):
        backward(bags, step)
        ids, offsets, _, grad = batch(step, torch_device)
        for table in tables[1:]:
            stock_pooled(table, ids, offsets, sparse=True).backward(grad)
        for optimiser, scheduler in zip(optimisers, schedulers, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            scheduler.step()
    same(tables[0].detach(), tables[1].detach())
    torch.testing.assert_close(tables[0], tables[2], rtol=1e-5, atol=1e-5)


def train(bags, optimiser, steps):
    for step in steps:
        backward(bags, step, is_weighted=step % 2)
        optim.clip_grad_norm_(bags.parameters(), 10)
        optimiser.step()
        bags.zero_grad(set_to_none=step % 3 == 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_run_resumed_on_any_device_ends_as_an_unbroken_one(torch_device, kind, dtype):
    whole, first = (module(dtype=dtype, mode="mean") for _ in range(2))
    train(whole, unbroken := kind(whole.parameters(), lr=0.1), range(6))
    train(first, stopped := kind(first.parameters(), lr=0.1), range(3))
    torch.save([first.state_dict(), stopped.state_dict()], file := io.BytesIO())
    saved = torch.load(io.BytesIO(file.getvalue()))
    second = module(torch_device, dtype=dtype, mode="mean")
    second.load_state_dict(saved[0])
    resumed = kind(second.parameters())
    resumed.load_state_dict(saved[1])
    train(second, resumed, range(3, 6))
    same(second.weight.detach(), whole.weight.detach())
    states = [x.state_dict()["state"][0] for x in (resumed, unbroken)]
    assert samesum.digest(states[0]) == samesum.digest(states[1])


def test_backwards_are_joined_in_the_order_in_which_they_ran(torch_device):
    bags, entries = module(torch_device), []
    for seed in (1, 2, 3):
        backward(alone := module(torch_device), seed, is_weighted=seed == 2)
        index, source, weights, values = alone.weight.grad.entries()
        entries.append((index, values[source] * (1 if weights is None else weights[:, None])))
        backward(bags, seed, is_weighted=seed == 2)
    index, values = map(torch.cat, zip(*entries, strict=True))
    same(dense(bags), samesum.scatter_sum(values, index, sum(ROWS)))


def test_two_uses_in_one_graph_both_count():
    once, twice, (ids, offsets, _, grad) = module(), module(), batch(1)
    once(ids, offsets).backward(2 * grad)
    (twice(ids, offsets) + twice(ids, offsets)).backward(grad)
    torch.testing.assert_close(dense(twice), dense(once), rtol=1e-4, atol=1e-4)


def test_the_callers_tensors_may_change_before_the_step():
    bags, (ids, offsets, weights, grad) = module(), batch(1)
    bags(ids, offsets, weights).backward(grad)
    before = dense(bags)
    for x in ids, offsets, weights, grad:
        x.zero_()
    same(dense(bags), before)


@pytest.mark.parametrize(
    "use",
    [
        lambda bags: torch.optim.SGD(bags.parameters()).step(),
        lambda bags: torch.optim.SGD(bags.parameters(), foreach=True).step(),
        lambda bags: torch.optim.Adam(bags.parameters(), fused=True).step(),
        lambda bags: torch.optim.Adagrad(bags.parameters()).step(),
        lambda bags: torch.nn.utils.clip_grad_norm_(bags.parameters(), 1),
        lambda bags: torch.nn.utils.clip_grad_value_(bags.parameters(), 1),
        lambda bags: bags.weight.square().sum().backward(),
    ],
)
def test_what_cannot_use_the_gradient_raises(torch_device, use):
    backward(bags := module(torch_device), 1)
    with pytest.raises(TypeError, match="gradient of an EmbeddingBags"):
        use(bags)
    same(bags.weight.detach(), module().weight.detach())


def test_a_scaler_unscales_the_gradient_and_skips_an_overflow(torch_device):
    plain, scaled = module(torch_device), module(torch_device)
    ids, offsets, _, grad = batch(1, torch_device)
    backward(plain, 1)
    optim.SGD(plain.parameters()).step()
    scaler, optimiser = torch.amp.GradScaler(torch_device), optim.SGD(scaled.parameters())
    for size in (1e36, 1):
        scaler.scale((scaled(ids, offsets) * grad).sum() * size).backward()
        scaler.step(optimiser)
        scaler.update()
        optimiser.zero_grad()
    same(scaled.weight.detach(), plain.weight.detach())


def test_clipping_sees_every_kind_of_gradient(torch_device):
    backward(bags := module(torch_device), 1, is_weighted=True)
    words = torch.nn.Embedding(9, 4, sparse=True, device=torch_device)
    scale = torch.tensor(2.0, dtype=torch.bfloat16, device=torch_device, requires_grad=True)
    (words(torch.tensor([3, 3, 5], device=torch_device)).sum() * scale * 9).backward()

    def joined():
        grads = dense(bags), words.weight.grad.to_dense(), scale.grad
        return torch.cat([x.flatten().double() for x in grads])

    before, parameters = joined(), [bags.weight, words.weight, scale]
    norm = optim.clip_grad_norm_(parameters[::-1], float("inf"))
    same(optim.clip_grad_norm_(parameters, 1), norm)
    assert float(norm) == pytest.approx(float(before.norm()), rel=1e-6)
    torch.testing.assert_close(joined(), before / norm, rtol=0.01, atol=1e-6)
    optim.Adam(parameters).step()


@pytest.mark.parametrize(
    ("ids", "offsets", "error", "message"),
    [
        ([49, 1, 0], [0, 1, 2, 3], IndexError, r"ids\[1\] is 1, outside 0..0"),
        ([-1], [0, 1, 1, 1], IndexError, r"ids\[0\] is -1, outside 0..49"),
        (
            [0, 0],
            [0, 1, 2],
            ValueError,
            r"offsets has 3 entries, but 3 tables need 3 \* batch \+ 1",
        ),
        ([0, 0], [0, 1, 1, 1], ValueError, "offsets run from 0 to 2"),
        ([0, 0], [0, 2, 1, 2], ValueError, "offsets never decrease"),
        ([[0, 0]], [0, 1, 1, 2], ValueError, r"ids has shape \(1, 2\)"),
        ([0.0], [0, 1, 1, 1], TypeError, "ids is f32"),
    ],
)
def test_bad_bags_are_refused(torch_device, ids, offsets, error, message):
    given = [torch.tensor(x, device=torch_device) for x in (ids, offsets)]
    with pytest.raises(error, match=message):
        (module(torch_device)(*given), samesum.synchronize())


@pytest.mark.parametrize("samples", [0, 2])
def test_a_batch_with_no_ids_changes_nothing(torch_device, samples):
    bags, none = module(torch_device, mode="mean"), torch.zeros(0, dtype=int, device=torch_device)
    pooled = bags(none, none.new_zeros(3 * samples + 1))
    same(pooled.detach(), torch.zeros(samples, 3, DIM))
    pooled.sum().backward()
    optim.Adam(bags.parameters()).step()
    same(bags.weight.detach(), module().weight.detach())


def test_bad_settings_are_refused_at_once():
    with pytest.raises(ValueError, match="lr is -1"):
        optim.Adam(module().parameters(), lr=-1)
    with pytest.raises(ValueError, match="mode is 'max'"):
        module(mode="max")


def test_the_switch_makes_the_sums_exact():
    bags, addends = EmbeddingBags([5], 1), torch.tensor([2.0**24, 1, 1, 1, -(2.0**24)])
    bags.load_state_dict({"weight": addends[:, None]})
    with samesum.torch.reproducible(exact=True):
        assert bags(torch.arange(5), torch.tensor([0, 5])).item() == 3
        bags(torch.ones(5, dtype=int), torch.tensor([0, 5]), addends).sum().backward()
        optim.SGD(bags.parameters(), lr=1).step()
    assert bags.weight[1].item() == 1 - 3


def test_a_compiled_module_and_a_copy_have_the_same_gradient():
    backward(bags := module(), 1)
    compiled, (ids, offsets, _, grad) = module(), batch(1)
    torch.compile(lambda: compiled(ids, offsets) * 1, backend="aot_eager")().backward(grad)
    same(dense(compiled), dense(bags))
    backward(copied := copy.deepcopy(bags), 1)
    same(dense(copied), dense(bags))


def test_runs_can_be_compared():
    def step():
        train(bags := module(), optim.Adam(bags.parameters()), range(3))

    assert samesum.torch.first_difference(step) is None


def test_a_step_does_not_wait_for_the_gpu(cuda):
    bags, (ids, offsets, weights, grad) = module(cuda, mode="mean"), batch(1, cuda)
    optimiser = optim.Adam(bags.parameters())
    for cycles in (1, 10**9):
        torch.cuda._sleep(cycles)
        for _ in range(2):
            bags(ids, offsets, weights).backward(grad)
        optim.clip_grad_norm_(bags.parameters(), 1)
        optimiser.step()
        optimiser.zero_grad()
    assert not torch.cuda.current_stream().query()
    torch.cuda.synchronize()
