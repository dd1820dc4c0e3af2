"""samesum.torch.enable, and what it puts into PyTorch and takes out again."""

import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch._inductor.config

from samesum.torch import disable, enable, reproducible
from samesum.torch._private import compiler, dispatcher

INDEX = torch.tensor([2, 0, 2])


@pytest.fixture(autouse=True)
def disabled_afterwards():
    yield
    disable()
    torch.use_deterministic_algorithms(False)


def scatter():
    return torch.zeros(3).index_add(0, INDEX, torch.ones(3))


def state():
    operators = ("aten::index_add", "aten::_index_put_impl_", "aten::addmm")
    return (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
        torch.utils.deterministic.fill_uninitialized_memory,
        torch._inductor.config.deterministic,
        torch._TorchCompileInductorWrapper.__call__,
        *map(torch._C._dispatch_dump_table, operators),
    )


def test_it_covers_every_thread_until_it_is_disabled():
    coverage = enable()
    with ThreadPoolExecutor() as pool:
        assert pool.submit(scatter).result().tolist() == [1, 0, 2]
    disable()
    scatter()
    assert coverage.taken == {"index_add": 1}


@pytest.mark.parametrize("was_on", [False, True])
def test_disable_restores_everything(was_on):
    torch.use_deterministic_algorithms(was_on)
    torch._inductor.config.deterministic = True
    before = state()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        enable()
    assert state()[:3] == (True, not was_on, was_on)  # a stricter mode of the user's stays
    with reproducible():
        enable(strict=True)
    assert state()[:2] == (True, False)
    disable()
    assert state() == before


def test_a_block_within_it_counts_for_both():
    outer = enable()
    with reproducible() as inner:
        scatter()
    scatter()
    assert (inner.taken.total(), outer.taken.total()) == (1, 2)


def test_a_mode_that_the_user_sets_within_a_block_stays():
    torch.use_deterministic_algorithms(False)
    before = state()
    with reproducible():
        torch.use_deterministic_algorithms(False)
    assert state() == before


def test_it_waits_for_a_compilation_on_another_thread():
    has_begun = threading.Event()

    def slow_backend(graph, _):
        has_begun.set()
        time.sleep(0.3)
        return graph

    with ThreadPoolExecutor() as pool:
        pool.submit(torch.compile(lambda x: x + 1, backend=slow_backend), INDEX)
        has_begun.wait()
        enable(strict=True)
    assert torch.are_deterministic_algorithms_enabled()


def test_blocks_may_end_in_any_order():
    first, second = reproducible(strict=True), reproducible()
    early, late = first.__enter__(), second.__enter__()
    first.__exit__(None, None, None)
    scatter()
    second.__exit__(None, None, None)
    with reproducible():
        scatter()
    assert (early.taken.total(), late.taken.total()) == (0, 1)


def test_dense_operators_keep_their_own_kernels():
    def kernels():
        tables = map(
            torch._C._dispatch_dump_table, ("aten::add.out", "aten::addmm", "aten::mul.out")
        )
        return [line for table in tables for line in table.splitlines() if "Sparse" not in line]

    before = kernels()
    enable()
    assert kernels() == before


def test_another_operator_that_may_not_repeat_says_so():
    def assign():
        torch.zeros(3).put_(INDEX, torch.ones(3))

    enable()
    with pytest.warns(UserWarning, match="put_ does not have a deterministic"):
        assign()
    enable(strict=True)
    with pytest.raises(RuntimeError, match="put_ does not have a deterministic"):
        assign()
    with pytest.raises(NotImplementedError, match="enable: cannot take over scatter_reduce"):
        torch.ones(3).scatter_reduce(0, INDEX, torch.ones(3), "prod")


def test_a_torch_that_lacks_an_interface_is_named_and_left_unchanged(monkeypatch):
    before = state()
    with monkeypatch.context() as patch:
        patch.delattr("torch._dynamo.reset_code_caches")
        with pytest.raises(ImportError, match=r"not support PyTorch .*reset_code_caches"):
            enable()
        patch.delattr(torch, "_TorchCompileInductorWrapper")
        with pytest.raises(ImportError, match=r"not support PyTorch .*InductorWrapper"):
            compiler.options_for(None, None)
    with pytest.raises(ImportError, match=r"not support PyTorch .*no_such_scatter"):
        dispatcher.aten("no_such_scatter")
    assert state() == before


def test_a_threads_value_outlives_the_callers_reference():
    dispatcher.set_thread_value("samesum.test", ["kept"])
    others = [["other"] for _ in range(1000)]
    assert dispatcher.thread_value("samesum.test") == ["kept"] not in others
    dispatcher.set_thread_value("samesum.test", None)


def test_interpolation_keeps_torchs_forward_and_has_samesums_backward(torch_device):
    x = torch.randn(2, 3, 5, 4, device=torch_device).to(memory_format=torch.channels_last)

    def run():
        y = torch.nn.functional.interpolate(x.requires_grad_(), scale_factor=2.5, mode="bilinear")
        return y, *torch.autograd.grad(y, x, y)

    expected, coverage = run(), enable(strict=True)
    found = run()
    assert torch.equal(found[0], expected[0])
    torch.testing.assert_close(found, expected, check_stride=True)
    assert coverage.taken == {"upsample_bilinear2d_backward": 1}


def test_a_backward_with_kept_constants_is_captured_in_a_cuda_graph(cuda):
    x = torch.randn(1, 2, 5, 5, device=cuda, requires_grad=True)
    grid = torch.rand(1, 4, 4, 2, device=cuda)

    def gradient():
        y = torch.nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
        y = torch.nn.functional.grid_sample(y, grid, align_corners=False)
        return torch.autograd.grad(y, x, y.detach())[0]

    enable(strict=True)
    expected, graph = gradient(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = gradient()
    graph.replay()
    assert torch.equal(found, expected)
