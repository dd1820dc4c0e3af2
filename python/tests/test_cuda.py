"""Arrays that live on the GPU: streams, deferred errors, graphs and PyTorch's allocator."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import samesum
import samesum.torch
from support import equal, same

BUSY_CYCLES = 200_000_000


def test_a_call_runs_on_torchs_current_stream(cuda):
    values, table = torch.zeros(100, device=cuda), torch.zeros(1, device=cuda)
    index = torch.zeros(100, dtype=torch.int64, device=cuda)
    samesum.index_add(table, index, values, out=table)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        values += 1
        equal(samesum.index_add(table, index, values, out=table), [100])


def test_a_call_runs_on_cupys_current_stream_which_may_then_be_dropped(cuda):
    cupy = pytest.importorskip("cupy")
    late_fill = cupy.ElementwiseKernel(
        "int64 cycles", "float32 x", "for (auto t = clock64(); clock64() - t < cycles;); x = 1"
    )
    index = cupy.zeros(100, int)
    for _ in range(3):
        with cupy.cuda.Stream(non_blocking=True):
            values = late_fill(BUSY_CYCLES, cupy.zeros(100, np.float32))
            equal(samesum.scatter_sum(values, index, 1), [100])


def test_cupy_arrays_may_be_reversed_and_written_in_place(cuda):
    table = pytest.importorskip("cupy").arange(4.0)
    samesum.index_add(table[:1:-1], [0], 10, out=table[1::-1])
    equal(table, [2, 13, 2, 3])


def test_calls_queued_behind_a_bad_index_write_nothing(cuda):
    table, one = torch.zeros(2, device=cuda), torch.ones(1, device=cuda)
    good, bad = torch.tensor([[0], [2]], device=cuda)
    samesum.index_add(table, good, one, out=table)
    torch.cuda._sleep(BUSY_CYCLES)
    samesum.index_add(table, bad, one, out=table)
    samesum.index_add(table, good, one, out=table)
    equal(table, [1, 0])
    with pytest.raises(IndexError, match=r"index\[0\] is 2"):
        samesum.index_add(table, good, one, out=table)
    equal(samesum.index_add(table, good, one, out=table), [2, 0])


def test_reading_a_failed_row_sparse_result_raises(cuda):
    result = samesum.coalesce([9], torch.ones(1, device=cuda), 3)
    with pytest.raises(IndexError, match="coalesce"):
        _ = result.rows


def test_an_error_on_autograds_thread_reaches_synchronize(cuda):
    x, index = torch.ones(2, device=cuda, requires_grad=True), torch.tensor([0], device=cuda)
    loss = samesum.torch.gather(x, index).sum()
    index.data += 5
    loss.backward()
    with pytest.raises(IndexError, match=r"index\[0\] is 5"):
        samesum.synchronize()
    samesum.synchronize()


def test_a_living_thread_keeps_its_error_and_an_ended_one_hands_it_on(cuda):
    table = torch.ones(1, device=cuda)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(samesum.gather, table, [5]).result()
        samesum.synchronize()
        with pytest.raises(IndexError, match="is 5"):
            thread.submit(samesum.synchronize).result()
        thread.submit(samesum.gather, table, [6]).result()
    with pytest.raises(IndexError, match="is 6"):
        samesum.synchronize()


def test_operands_elsewhere_are_refused(cuda):
    table = torch.ones(1, device=cuda)
    with pytest.raises(ValueError, match="index is NumPy on the host, the others PyTorch on cuda"):
        samesum.gather(table, np.array([0]))
    with pytest.raises(ValueError, match="device is 'cpu', but the arrays are on cuda:0"):
        samesum.gather(table, [0], device="cpu")
    with pytest.raises(ValueError, match="plan"):
        samesum.gather(table, samesum.Plan([0], 1))
    equal(samesum.gather(table, [0], device="cuda"), [1])


def test_pinned_tensors_are_host_arrays(cuda):
    equal(samesum.gather(torch.arange(3.0).pin_memory(), [2]), [2])


def test_scratch_and_plans_come_from_torchs_allocator(cuda):
    index = torch.randint(1000, (1_000_000,), device=cuda)
    values, table = torch.ones(len(index), device=cuda), torch.zeros(1000, device=cuda)
    gc.collect()  # or earlier tests' tensors could be freed between the readings
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    samesum.index_add(table, index, values, out=table)
    assert torch.cuda.max_memory_allocated() > before + len(index)
    assert torch.cuda.memory_allocated() == before
    plan = samesum.Plan(index, 1000)
    assert torch.cuda.memory_allocated() > before
    del plan
    assert torch.cuda.memory_allocated() == before


def test_a_small_call_on_the_default_stream_needs_none_of_torchs_memory(cuda):
    index = torch.randint(1000, (20_000,), device=cuda)
    values, table = torch.ones(len(index), 8, device=cuda), torch.zeros(1000, 8, device=cuda)
    before = torch.cuda.memory_stats()["allocation.all.allocated"]
    for _ in range(3):
        samesum.index_add(table, index, values, out=table)
        samesum.trim()
    assert torch.cuda.memory_stats()["allocation.all.allocated"] == before
    assert torch.equal(table[:, 0], 3.0 * index.bincount(minlength=1000))


def captured(step):
    """Warms `step` up, and returns its graph and its outputs."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step()
    with torch.cuda.graph(graph, stream=stream):
        return graph, step()


def test_a_sparse_step_replays_with_new_indices(cuda):
    index, values = torch.randint(50, (9000,), device=cuda), torch.randn(9000, 8, device=cuda)
    plan = samesum.Plan(index, 50)

    def step():
        plan.rebuild(index)
        grad = samesum.coalesce(plan, values, 50)
        return samesum.square_sum(samesum.add_n([grad, grad]), axis=0)

    graph, replayed = captured(step)
    index.random_(50)
    graph.replay()
    same(replayed, step())
    index[7] = 50
    graph.replay()
    with pytest.raises(IndexError, match=r"index\[7\] is 50"):
        samesum.synchronize()


def test_forward_and_backward_replay_in_a_graph(cuda):
    x = torch.randn(50, 8, device=cuda, requires_grad=True)
    weights = torch.randn(9000, device=cuda, requires_grad=True)
    edges = torch.randint(50, (2, 9000), device=cuda)

    def step():
        y = samesum.torch.aggregate(x, edges[1], 50, source=edges[0], weights=weights)
        with samesum.torch.reproducible():
            loss = samesum.torch.square_sum(y.index_select(0, edges[0]))
            return torch.autograd.grad(loss, (x, weights))

    graph, replayed = captured(step)
    edges.random_(50)
    graph.replay()
    for found, expected in zip(replayed, step(), strict=True):
        same(found, expected)


def test_compiled_code_runs_in_torchs_own_graphs(cuda):
    def step(x, index):
        return samesum.torch.scatter_sum(x * 2, index, 0, dim_size=50)

    compiled = torch.compile(step, fullgraph=True, backend="cudagraphs")
    for _ in range(4):  # warms up, records, and replays
        x, index = torch.randn(9000, 8, device=cuda), torch.randint(50, (9000,), device=cuda)
        same(compiled(x, index), step(x, index))
