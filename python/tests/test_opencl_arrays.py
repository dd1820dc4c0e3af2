"""What is special to pyopencl's arrays, and device="auto". The `put` fixture covers the rest."""

import gc

import numpy as np
import pytest

import samesum
import samesum.testing
from conftest import require
from support import equal, noise, opencl_queue, python, rule_index_add, same

cl = pytest.importorskip("pyopencl")
arrays = pytest.importorskip("pyopencl.array")


@pytest.fixture
def queue():
    require("opencl:0")
    return cl.CommandQueue(opencl_queue().context)


def test_a_strided_table_is_updated_where_it_lies(queue):
    rng = np.random.default_rng(0)
    whole, index, values = noise(rng, (9, 12)), rng.integers(0, 4, 200), noise(rng, (200, 5))
    on_device = arrays.to_device(queue, whole)
    table = on_device[7::-2, 2:7]
    assert (
        samesum.index_add(table, index.tolist(), arrays.to_device(queue, values), out=table)
        is table
    )
    whole[7::-2, 2:7] = rule_index_add(whole[7::-2, 2:7], index, values)
    same(on_device, whole)
    samesum.testing.assert_same_bits(table, whole[7::-2, 2:7])


def test_results_have_the_operands_queue_and_allocator(queue):
    pool = pytest.importorskip("pyopencl.tools")
    pool = pool.MemoryPool(pool.ImmediateAllocator(queue))
    table = arrays.to_device(queue, np.float32([1, 2]), allocator=pool)
    found = samesum.gather(table, [1, 1, 0])
    assert found.queue is queue
    assert found.allocator is pool
    equal(found, [2, 2, 1])
    equal(samesum.gather(table, []), [])


def test_calls_follow_other_queues_events_and_leave_their_own(queue):
    other, gate = cl.CommandQueue(queue.context), cl.UserEvent(queue.context)
    table, index = (arrays.to_device(queue, x) for x in (np.float32([0, 0]), np.int32([0, 0, 1])))
    values, later = (arrays.to_device(other, np.float32(x)) for x in ([0, 0, 0], [1, 2, 4]))
    samesum.index_add(table, index, values.with_queue(queue), out=table)  # which builds its kernels
    queue.finish()
    values.add_event(cl.enqueue_copy(other, values.data, later.data, wait_for=[gate]))
    try:
        samesum.index_add(table, index, values.with_queue(queue), out=table)  # and does not wait
        [event] = table.events
        assert event.command_execution_status != cl.command_execution_status.COMPLETE
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    other.flush(), queue.flush()
    equal(table.with_queue(other), [3, 4])


def test_a_bad_index_leaves_nan_in_a_new_result_and_out_as_it_was(queue):
    table, index = (arrays.to_device(queue, x) for x in (np.float32([1, 2]), np.int32([0, 2])))
    assert np.isnan(samesum.gather(table, index).get()).all()
    with pytest.raises(IndexError, match=r"index\[1\] is 2"):
        samesum.synchronize()
    samesum.index_add(table, index, 1, out=table)
    with pytest.raises(IndexError, match=r"index\[1\] is 2"):
        samesum.synchronize()
    equal(table, [1, 2])


def test_a_queue_is_let_go_but_not_its_error(queue):
    gc.collect()
    before = len(samesum._core.gpu_contexts)
    table = arrays.to_device(cl.CommandQueue(queue.context), np.float32([1, 2]))
    plan = samesum.Plan(arrays.to_device(table.queue, np.int32([1, 1])), 2)
    samesum.gather(table, [5]).get()
    del table
    gc.collect()
    assert len(samesum._core.gpu_contexts) == before + 1
    del plan
    gc.collect()
    assert len(samesum._core.gpu_contexts) == before
    with pytest.raises(IndexError, match="is 5"):
        samesum.synchronize()
    samesum.synchronize()


def test_an_error_that_nobody_took_fails_the_process(queue):
    code = (
        "import numpy, pyopencl as cl, pyopencl.array, samesum\n"
        "queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))\n"
        "samesum.gather(cl.array.to_device(queue, numpy.float32([1])), [3]).get()"
    )
    done = python("-c", code)
    assert done.returncode == 1
    assert "never raised: gather: index[0] is 3" in done.stderr


def test_operands_from_elsewhere_are_refused(queue):
    table = arrays.to_device(queue, np.float32([1, 2]))
    index = arrays.to_device(cl.CommandQueue(queue.context), np.int32([0]))
    with pytest.raises(ValueError, match=r"index is pyopencl on the queue .*, the others pyopencl"):
        samesum.gather(table, index)
    with pytest.raises(ValueError, match="has no queue"):
        samesum.gather(table, index.with_queue(None))
    with pytest.raises(ValueError, match="index is NumPy on the host"):
        samesum.gather(table, np.int32([0]))
    with pytest.raises(ValueError, match="device is 'cpu', but the arrays are on opencl:"):
        samesum.gather(table, [0], device="cpu")
    for name in ("auto", samesum.Plan(index, 2).device):
        equal(samesum.gather(table, index.with_queue(queue), device=name), [1])


def test_differences_are_described(queue):
    a, b = (arrays.to_device(queue, np.complex64([1, x])) for x in (2j, 3j))
    with pytest.raises(AssertionError, match=r"first at \[1\]: 2.0 against 3.0"):
        samesum.testing.assert_close(a, b)
    with pytest.raises(AssertionError, match=r"first at \[1\]: 2.0 against 3.0"):
        samesum.testing.assert_same_bits(a.view(np.float32)[1::2], b.view(np.float32)[1::2])


def test_auto_follows_the_environment(device, monkeypatch):
    monkeypatch.setenv("SAMESUM_DEVICE", device)
    assert samesum.Plan([0], 1, device="auto").device == device
    assert not samesum.testing.compare_devices(lambda _: 1, ["auto", device])
    monkeypatch.setenv("SAMESUM_DEVICE", "cuda:99")
    with pytest.raises(RuntimeError, match="cuda:99"):
        samesum.gather([1.0], [0], device="auto")


def test_auto_takes_a_gpu_if_there_is_one(monkeypatch):
    monkeypatch.delenv("SAMESUM_DEVICE", raising=False)
    gpus = sorted(x.name for x in samesum.devices() if x.is_gpu and "subnormals" not in x.lacks)
    assert samesum.Plan([0], 1, device="auto").device == [*gpus, "cpu"][0]
