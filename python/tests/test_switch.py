"""The switch: what it puts into PyTorch and takes out again, whom it reaches, what it refuses."""

import asyncio
import gc
import os
import signal
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch._inductor.config

from bench.stock_kernels import remove_kernels
from samesum import torch_scatter
from samesum._torch_private import compiler, dispatcher
from samesum.torch import disable, enable, reproducible
from support import output_of, python

INDEX = torch.tensor([2, 0, 2])
CANCELLING = torch.tensor([2.0**24, 1, 1, 1, -(2.0**24)])  # 0 in PyTorch, 2 ordered and 3 exact
TOTAL = """
import torch

def total(*_):
    x = torch.tensor([2.0**24, 1, 1, 1, -(2.0**24)])
    return int(torch.zeros(1).index_add(0, torch.zeros(5, dtype=int), x))
"""


@pytest.fixture(autouse=True)
def disabled_afterwards(monkeypatch):
    """Importing PyTorch's OpInfo has frozen its flags."""
    monkeypatch.setitem(torch.backends.ContextProp.__set__.__globals__, "flags_frozen", bool)
    yield
    disable()
    torch.use_deterministic_algorithms(False)
    torch.backends.cudnn.benchmark = False


def scatter():
    return torch.zeros(3).index_add(0, INDEX, torch.ones(3))


def total():
    return torch.zeros(1).index_add(0, torch.zeros(5, dtype=torch.int64), CANCELLING).item()


def assign():
    return torch.zeros(3).put_(INDEX, torch.ones(3))


def unpool():
    return torch.nn.functional.max_unpool1d(torch.ones(1, 3), INDEX[None], 2)


def state():
    return (
        torch.are_deterministic_algorithms_enabled(),
        torch.is_deterministic_algorithms_warn_only_enabled(),
        torch.utils.deterministic.fill_uninitialized_memory,
        torch.backends.cudnn.benchmark,
        torch._inductor.config.deterministic,
        torch.use_deterministic_algorithms,
        os.environ.get("SAMESUM_TORCH"),
        total(),
    )


@pytest.mark.parametrize("in_block", [False, True])
def test_it_covers_every_thread_until_it_ends(in_block):
    with reproducible() as block, ThreadPoolExecutor() as pool:
        coverage = block if in_block else enable()
        assert pool.submit(total).result() == 2
    disable()
    assert total() == 0
    assert coverage.taken == {"index_add": 1}


@pytest.mark.parametrize("was_on", [False, True])
def test_disable_restores_everything(was_on):
    torch.use_deterministic_algorithms(was_on, warn_only=was_on)
    torch._inductor.config.deterministic = False
    torch.backends.cudnn.benchmark = True
    before = state()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        enable(strict=False)
    assert state()[:4] == (True, False, was_on, False)
    with reproducible():
        enable()
    torch.compile(lambda x: x + 1, backend="eager")(INDEX)
    disable()
    assert state() == before


def test_settings_that_would_undo_it_have_no_effect_while_it_is_on():
    held = torch.use_deterministic_algorithms
    with reproducible():
        before = state()[:4]
        torch.use_deterministic_algorithms(False)
        held(True, warn_only=True)
        torch.set_deterministic_debug_mode("default")
        torch.backends.cudnn.benchmark = True
        assert state()[:4] == before
        with torch.backends.cudnn.flags(enabled=True, benchmark=True):
            assert state()[:4] == before


def test_the_benchmark_can_take_the_kernels_out():
    def kernels():
        return list(map(torch._C._dispatch_dump_table, ("aten::index_add", "aten::put_")))

    remove_kernels()
    before = kernels()
    with reproducible():
        assert kernels() != before
    remove_kernels()
    assert kernels() == before
    with reproducible():
        assert total() == 2


def test_a_block_within_it_counts_for_both():
    outer = enable()
    with reproducible() as inner:
        scatter()
    scatter()
    assert (inner.taken.total(), outer.taken.total()) == (1, 2)


def test_a_second_enable_replaces_the_first():
    first = enable(exact=True, allow=["put_"])
    second = enable()
    assert total() == 2
    assert (first.taken.total(), second.taken.total()) == (0, 1)
    with pytest.raises(NotImplementedError):
        assign()


def test_it_is_exact_while_any_task_asks_for_that():
    async def add(exact):
        with reproducible(exact=exact):
            await asyncio.sleep(0)
            return total(), torch_scatter.scatter(CANCELLING, 0 * INDEX[:1]).item()

    async def both():
        return await asyncio.gather(add(True), add(False))

    assert asyncio.run(both()) == [(3, 3), (2, 2)]


def test_a_block_may_end_on_another_thread():
    before, block = state(), reproducible(exact=True)
    block.__enter__()
    with ThreadPoolExecutor() as pool:
        pool.submit(block.__exit__, None, None, None).result()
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
        enable()
    assert torch.are_deterministic_algorithms_enabled()


def test_blocks_may_end_in_any_order():
    first, second = reproducible(), reproducible()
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

    remove_kernels()
    before = kernels()
    enable()
    assert kernels() == before


def test_an_operator_that_may_not_repeat_is_refused_by_a_name_that_allows_it_alone():
    enable()
    with pytest.raises(NotImplementedError, match=r"put_ may not repeat.* allow=\['put_'\]"):
        assign()
    with warnings.catch_warnings(), reproducible(allow=["put_"]) as coverage:
        warnings.simplefilter("error")
        assert assign().tolist() == [1, 0, 1]
        assert not torch.is_deterministic_algorithms_warn_only_enabled()
        with pytest.raises(NotImplementedError, match="max_unpooling2d_forward_out may not"):
            unpool()
        with reproducible(allow="max_unpooling2d_forward_out"):
            assign(), unpool()
    assert coverage.missed == {
        "put_: it does not have a deterministic implementation": 2,
        "max_unpooling2d_forward_out: it does not have a deterministic implementation": 1,
    }
    with pytest.raises(TypeError, match="allow is"):
        enable(allow=[torch.put])


def test_without_strict_each_operator_warns_once_unless_another_request_is_strict():
    coverage = enable(strict=False)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        assign(), assign(), unpool(), unpool()
    assert [str(each.message).split()[0] for each in seen] == [
        "put_",
        "max_unpooling2d_forward_out",
    ]
    assert coverage.missed.total() == 4
    assert "on PyTorch        2  put_" in str(coverage)
    with pytest.raises(NotImplementedError), reproducible():
        assign()


def test_it_is_turned_on_and_off_beside_threads_and_forks_and_leaks_nothing():
    code = """
        import os, signal, threading, torch
        from samesum.torch import reproducible
        x, index, is_over = torch.zeros(9, dtype=int), torch.arange(9), threading.Event()

        def switch():
            with reproducible():
                pass

        def repeat(work):
            while not is_over.is_set():
                work()

        works = [lambda: x.__setitem__(index, index), switch]
        threads = [threading.Thread(target=repeat, args=[work]) for work in works]
        [thread.start() for thread in threads]
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(100)
                switch()
                os._exit(0)
            assert os.wait()[1] == 0
        for _ in range(300):
            switch()
        is_over.set()
        [thread.join() for thread in threads]

        def used():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        before = used()
        for _ in range(3000):
            switch()
        print(used() - before < 3000 * 300)
    """
    assert output_of(code) == "True"


@pytest.mark.skipif(threading.current_thread() is not threading.main_thread(), reason="no signals")
def test_an_interrupt_within_a_scatter_leaves_the_modes_as_they_were():
    enable()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # Python drops an interrupt within a callback of the collector, such as JAX's
    try:
        for turn in range(2000):
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                signal.setitimer(signal.ITIMER_REAL, 1e-5 + turn * 1e-7)
                while True:
                    scatter()
            assert torch.is_grad_enabled()
            assert torch._C._is_fwd_grad_enabled()
    finally:
        gc.enable()
        signal.signal(signal.SIGALRM, before)
    assert total() == 2


def test_children_inherit_it_from_a_script_that_never_names_samesum(tmp_path):
    script = tmp_path / "train.py"
    main = """
if __name__ == "__main__":
    import multiprocessing, subprocess, sys
    print(sys.argv[1:], total(), flush=True)
    for method in ("spawn", "forkserver", "fork"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.apply(total), flush=True)
    code = "import samesum.torch, train; print(train.total())"
    subprocess.run([sys.executable, "-c", code], cwd=sys.path[0])
"""
    script.write_text(TOTAL + main)
    done = python("-m", "samesum.torch", "--exact", script, "--exact", "-m")
    assert done.stdout.split("\n") == ["['--exact', '-m'] 3", "3", "3", "3", "3", ""], done.stderr


def test_a_build_that_leads_up_to_the_oldest_release_is_accepted():
    code = """
        import torch
        torch.__version__ = torch.torch_version.TorchVersion("2.11.0a0+git1234567")
        import samesum.torch
        print("imported")
    """
    assert output_of(code) == "imported"


def test_a_torch_that_lacks_an_interface_is_named_and_left_unchanged(monkeypatch):
    before = state()
    with monkeypatch.context() as patch:
        patch.delattr("torch._C._set_cudnn_benchmark")
        with pytest.raises(ImportError, match=r"not support PyTorch .*_set_cudnn_benchmark"):
            enable()
        patch.delattr(torch, "_TorchCompileInductorWrapper")
        with pytest.raises(ImportError, match=r"not support PyTorch .*InductorWrapper"):
            compiler.options_for(None, None)
    with pytest.raises(ImportError, match=r"not support PyTorch .*no_such_scatter"):
        dispatcher.aten("no_such_scatter")
    assert state() == before


@pytest.mark.parametrize(("mode", "rank"), [("bilinear", 4), ("bicubic", 4), ("trilinear", 5)])
def test_interpolation_is_not_spelt_out_off_the_cpu(mode, rank):
    x = torch.empty([2] * rank, device="meta", requires_grad=True)
    with reproducible():
        y = torch.nn.functional.interpolate(x, scale_factor=2, mode=mode)
    assert y.grad_fn.name().startswith("Upsample")


def test_interpolation_keeps_torchs_forward_and_has_samesums_backward(torch_device):
    x = torch.randn(2, 3, 5, 4, device=torch_device).to(memory_format=torch.channels_last)

    def run():
        y = torch.nn.functional.interpolate(x.requires_grad_(), scale_factor=2.5, mode="bilinear")
        return y, *torch.autograd.grad(y, x, y)

    expected, coverage = run(), enable()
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

    enable()
    expected, graph = gradient(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = gradient()
    graph.replay()
    assert torch.equal(found, expected)
