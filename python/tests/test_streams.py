"""Calls on different CUDA streams, eager and captured, are independent."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import samesum
from support import equal, noise, output_of, same

RNG = np.random.default_rng(0)
INDEX, VALUES = RNG.integers(0, 500, 50_000), noise(RNG, (4, 50_000, 8))


class TorchStreams:
    def __init__(self):
        self.put = lambda array: torch.tensor(array, device="cuda")
        self.new, self.on = torch.cuda.Stream, torch.cuda.stream

    def capture(self, step):
        gc.collect()  # a graph of an earlier test that is collected within a capture would end it
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            step()
        return graph.replay


class CuPyStreams:
    def __init__(self):
        cupy = pytest.importorskip("cupy")
        self.put, self.on = cupy.asarray, lambda stream: stream
        self.new = lambda: cupy.cuda.Stream(non_blocking=True)

    def capture(self, step):
        with self.new() as stream:
            stream.begin_capture()
            step()
            return stream.end_capture().launch


@pytest.fixture(params=[TorchStreams, CuPyStreams])
def library(request, cuda):
    yield request.param()
    samesum.synchronize()


def steps_of(library):
    """Sums that need scratch, each into a table of its own; those tables; and their index."""
    index, outs = library.put(INDEX), [library.put(np.zeros((500, 8), "f")) for _ in VALUES]
    steps = [
        lambda x=x, out=out: samesum.scatter_sum(x, index, 500, out=out)
        for x, out in zip(map(library.put, VALUES), outs, strict=True)
    ]
    torch.cuda.synchronize()
    return steps, outs, index


def test_a_busy_stream_does_not_hold_up_another(library):
    (step, *_), (out, *_), _ = steps_of(library)
    busy, idle = library.new(), library.new()
    for stream in (idle, busy):
        with library.on(stream):
            step()
    busy_for_torch = torch.cuda.ExternalStream(getattr(busy, "ptr", None) or busy.cuda_stream)
    with torch.cuda.stream(busy_for_torch):
        torch.cuda._sleep(1)  # loading a kernel waits
        torch.cuda.synchronize()
        torch.cuda._sleep(6_000_000_000)
    for stream in (busy, idle):
        with library.on(stream):
            step()
    idle.synchronize()
    assert not busy_for_torch.query()
    same(out, samesum.scatter_sum(VALUES[0], INDEX, 500))


@pytest.mark.parametrize("how", ["eager", "threads", "graphs"])
def test_calls_at_once_on_many_streams_have_the_right_bits(library, how):
    steps, outs, _ = steps_of(library)
    if how == "graphs":
        steps[0]()
        steps = [library.capture(step) for step in steps]
    streams = [library.new() for _ in steps]

    def run(turn):
        with library.on(streams[turn % 4]):
            steps[turn % 4]()

    with ThreadPoolExecutor(4) as pool:
        list((pool.map if how == "threads" else map)(run, range(400)))
    torch.cuda.synchronize()
    for out, values in zip(outs, VALUES, strict=True):
        same(out, samesum.scatter_sum(values, INDEX, 500))


def test_a_bad_index_stops_its_own_stream_alone_and_is_reported(library):
    table, other, one = (library.put(np.float32(x)) for x in ([0, 0], [0, 0], [1]))
    good, bad = library.put([0]), library.put([2])
    first, second = library.new(), library.new()
    torch.cuda.synchronize()
    for stream, out, index in ((first, table, bad), (second, other, good)):
        with library.on(stream):
            samesum.index_add(out, index, one, out=out)
        stream.synchronize()
    with pytest.raises(IndexError, match=r"index\[0\] is 2"):
        samesum.synchronize()
    with library.on(first):
        samesum.index_add(table, good, one, out=table)
    samesum.synchronize()
    equal(table, [1, 0])
    equal(other, [1, 0])


def test_a_graph_works_again_once_its_error_is_raised(library):
    (step, *_), (out, *_), index = steps_of(library)
    step()
    for _ in range(3):  # a later graph takes over what an earlier one held
        replay = library.capture(step)
        out[...], index[7] = 0, 500
        replay()
        with pytest.raises(IndexError, match=r"index\[7\] is 500"):
            samesum.synchronize()
        assert not out.any()
        index[7] = int(INDEX[7])
        samesum.trim()
        replay()
        samesum.synchronize()
        same(out, samesum.scatter_sum(VALUES[0], INDEX, 500))
        del replay
        gc.collect()


def test_a_stream_may_be_destroyed_after_a_call(cuda):
    pytest.importorskip("cupy")
    code = """
        import cupy, torch, samesum
        wrapped = lambda stream: torch.cuda.stream(torch.cuda.ExternalStream(stream))
        for x, on in (torch.ones(3).cuda(), wrapped), (cupy.ones(3), cupy.cuda.ExternalStream):
            for after in (lambda: samesum.allclose(x, x), samesum.synchronize, samesum.trim, list):
                stream = cupy.cuda.runtime.streamCreate()
                with on(stream):
                    assert samesum.allclose(x, x)
                cupy.cuda.runtime.streamDestroy(stream)
                after()
        print("done")
    """
    assert output_of(code) == "done"


@pytest.mark.parametrize("setting", ["backend:cudaMallocAsync", "expandable_segments:True"])
def test_a_graph_may_allocate_its_operands_with_any_of_torchs_allocators(cuda, setting):
    code = f"""
        import os
        os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "{setting}"
        import torch, samesum.torch
        index, x = torch.randint(500, (20_000,)).cuda(), torch.randn(20_000, 8).cuda()

        def step():
            planned = samesum.scatter_sum(x * 1, samesum.Plan(index + 0, 500), 500)
            return planned + samesum.torch.aggregate(x * 1, index, 500)

        step()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            found = step()
        index.random_(500)
        graph.replay()
        samesum.synchronize()
        print(torch.equal(found, step()))
    """
    assert output_of(code) == "True"
