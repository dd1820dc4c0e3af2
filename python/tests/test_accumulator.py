"""Accumulators: their sums, their limbs and their files."""

import copy
import math
import os
import pickle
import resource
import stat
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import samesum
from samesum import Accumulator
from support import FLOATS, LIBRARIES, noise, output_of, python, same, to_numpy

SHAPE = (7, 2, 3)

# Two float32 elements, which have had -1 and 2^-149, and 2^10 and -Inf.
VERSION_1 = (
    b"samesumA"
    + struct.pack("<4q", 1, 2, 1, 2)
    + struct.pack("<11q", 1, 0, 0, 0, -(2**21), 0, 0, 0, 0, 0, 0)
    + struct.pack("<11q", 0, 0, 0, 0, -(2**31), 1, 0, 0, 0, 0, 2**32)
    + struct.pack("<q", 4)
)
VERSION_1 += struct.pack("<q", zlib.crc32(VERSION_1))


@pytest.fixture
def writable(put):
    if put in (LIBRARIES["jax-cpu"], LIBRARIES["jax-cuda:0"]):
        pytest.skip("JAX's arrays cannot be limbs")
    return put


def entries(dtype=np.float32, n=500):
    rng = np.random.default_rng(n)
    return rng.integers(0, SHAPE[0] - 1, n), noise(rng, (n, *SHAPE[1:]), dtype)


def filled(index, values, put=np.array):
    total = Accumulator.like(put(np.ones(SHAPE, values.dtype)))
    total.add(put(index), put(values))
    return total


@pytest.mark.parametrize("dtype", FLOATS)
def test_shuffled_batches_give_the_bits_of_one_exact_sum(writable, dtype):
    index, values = entries(dtype)
    table = writable(np.ones(SHAPE, dtype))
    total, other = Accumulator.like(table), Accumulator.like(table)
    for k, batch in enumerate(np.split(np.random.default_rng(0).permutation(500), [0, 1, 90, 300])):
        (total, other)[k % 2].add(writable(index[batch]), writable(values[batch]))
    total.merge(other)
    assert type(total.result()) is type(total.limbs) is type(table)
    assert (total.shape, total.dtype) == (SHAPE, table.dtype)
    same(total.result(), samesum.scatter_sum(values, index, SHAPE[0], exact=True))
    same(total.limbs, filled(index, values).limbs)


def test_float64_over_the_whole_range_gives_fsum(device):
    rng = np.random.default_rng(1)
    values = np.ldexp(rng.normal(size=(300, 4)), rng.integers(-1074, 1000, (300, 4)))
    values = np.concatenate(
        [values, np.where(abs(values) > [1, 1e-200, 1e-310, 1e200], -values, 0)]
    )
    total = Accumulator.like(np.zeros((1, 4)))
    for batch in np.array_split(rng.permutation(values), 3):
        total.add(np.zeros(len(batch), int), batch, device=device)
    same(total.result(device=device)[0], np.array([math.fsum(column) for column in values.T]))


def test_it_takes_the_options_of_a_sum():
    (index, values), rng = entries(np.float16), np.random.default_rng(2)
    source, weights = rng.integers(-5, 505, 500), noise(rng, (500, 2))
    total = Accumulator.like(np.zeros(SHAPE, np.float16))
    total.add(samesum.Plan(index, SHAPE[0]), values, source, weights, "skip")
    stored = {"alpha": 0.3, "dtype": np.float32, "accumulate": True}
    options = {"source": source, "weights": weights, "bounds": "skip", "exact": True} | stored
    expected = samesum.scatter_sum(values, index, 7, out=np.ones(SHAPE, np.float32), **options)
    same(total.result(out=np.ones(SHAPE, np.float32), **stored), expected)


@pytest.mark.pickles
def test_limbs_add_as_integers_infinities_included(writable):
    first, second = (Accumulator.like(writable(np.zeros(4, np.float32))) for _ in range(2))
    first.add([0, 1, 2, 3], [1e30, np.inf, np.inf, np.nan])
    second.add([0, 0, 1, 2], [-1e30, -3.0, np.inf, -np.inf])
    merged = copy.deepcopy(first)
    merged.merge(second)
    first.limbs += second.limbs
    same(first.result(), np.float32([-3, np.inf, np.nan, np.nan]))
    wrapped = Accumulator(first.limbs, 4, "float32")
    wrapped.carry()
    same(first.limbs, merged.limbs)


def test_a_refused_add_changes_nothing(writable):
    total = filled(*entries(), writable)
    total.limbs[-1] = 2**42 - 2
    before = to_numpy(total.limbs).copy()
    for index, error, words in ([0, 7], IndexError, "outside"), ([0] * 3, ValueError, "but holds"):
        with pytest.raises(error, match=words):  # noqa: PT012
            total.add(index, 1.0)
            samesum.synchronize()
    same(total.limbs, before)


def test_what_cannot_be_an_accumulator_or_join_one_is_refused():
    total = Accumulator.like(np.zeros(SHAPE, np.float32))
    with pytest.raises(TypeError, match="other is f16, not f32"):
        total.merge(Accumulator.like(np.zeros(SHAPE, np.float16)))
    with pytest.raises(ValueError, match=r"other has shape \(7, 6\)"):
        total.merge(Accumulator.like(np.zeros((7, 6), np.float32)))
    with pytest.raises(TypeError, match="not an Accumulator"):
        total.merge(total.limbs)
    with pytest.raises(ValueError, match="overlaps"):
        total.merge(total)
    with pytest.raises(TypeError, match="integers are exact already"):
        Accumulator.like(np.zeros(3, np.int32))
    with pytest.raises(TypeError, match="must be real"):
        Accumulator.like(np.zeros(3, np.complex64))
    with pytest.raises(ValueError, match="no axis"):
        Accumulator.like(np.zeros(()))
    with pytest.raises(ValueError, match=r"limbs has shape \(463,\), not \(12,\)"):
        Accumulator(total.limbs, 1, np.float32)
    with pytest.raises(TypeError, match="limbs is float64"):
        Accumulator(np.zeros(12), 1, np.float32)
    with pytest.raises(TypeError, match="JAX's arrays cannot be written"):
        Accumulator.like(LIBRARIES["jax-cpu"](np.zeros(3, np.float32)))


def test_a_parameter_serves_as_the_table_but_not_as_values():
    table = torch.nn.Parameter(torch.ones(2))
    total = Accumulator.like(table)
    with pytest.raises(TypeError, match="requires grad"):
        total.add([0, 1], table)
    same(total.result(), torch.zeros(2))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_saved_one_loads_anywhere(writable, dtype, tmp_path):
    total, path = filled(*entries(dtype), writable), tmp_path / "total"
    total.save(path)
    assert list(tmp_path.iterdir()) == [path]
    on_host, beside = Accumulator.load(str(path)), Accumulator.load(path, like=total)
    assert (type(on_host.limbs), type(beside.limbs)) == (np.ndarray, type(total.limbs))
    same(on_host.result(), total.result())
    total.merge(beside)
    on_host.add(*entries(dtype))
    same(on_host.limbs, total.limbs)


def test_version_1_files_are_read_and_written(tmp_path):
    path = tmp_path / "total"
    path.write_bytes(VERSION_1)
    same(Accumulator.load(path).result(), np.float32([-1, -np.inf]))
    with pytest.raises(ValueError, match=r"holds \(2\) of f32, but total is"):
        Accumulator.load(path, like=np.zeros(2))
    total = Accumulator.like(np.zeros(2, np.float32))
    total.add([0, 0, 1, 1], [-1, 2.0**-149, 2.0**10, -np.inf])
    total.save(path)
    assert path.read_bytes() == VERSION_1


def test_an_unknown_version_is_refused(tmp_path):
    (tmp_path / "total").write_bytes(VERSION_1[:8] + b"\2" + VERSION_1[9:])
    with pytest.raises(ValueError, match="of version 2, and this samesum reads version 1"):
        Accumulator.load(tmp_path / "total")


def test_a_file_that_is_cut_longer_or_has_any_byte_changed_is_refused(tmp_path):
    damaged = [VERSION_1 + b"\0"]
    for at, byte in enumerate(VERSION_1):
        damaged.append(VERSION_1[:at])
        damaged += [VERSION_1[:at] + bytes([byte ^ bit]) + VERSION_1[at + 1 :] for bit in (2, 128)]
    for content in damaged:
        (tmp_path / "total").write_bytes(content)
        with pytest.raises(ValueError, match=r"is damaged|is not an accumulator|of version"):
            Accumulator.load(tmp_path / "total")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path, limits = tmp_path / "total", resource.getrlimit(resource.RLIMIT_FSIZE)
    path.write_bytes(VERSION_1)
    with pytest.raises(OSError, match="too large"):  # noqa: PT012
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (64, limits[1]))
            filled(*entries()).save(path)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], VERSION_1)


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
@pytest.mark.pickles
def test_a_copy_has_limbs_of_its_own(writable, clone):
    total = filled(*entries(), writable)
    expected, other = total.result(), clone(total)
    other.add(*map(writable, entries()))
    assert type(other.limbs) is type(total.limbs)
    same(total.result(), expected)
    same(other.result(), 2 * expected)


def test_a_save_writes_through_links_and_keeps_the_mode(tmp_path):
    link, path, total = tmp_path / "latest", tmp_path / "runs/total", filled(*entries())
    path.parent.mkdir()
    link.symlink_to("runs/total")
    Accumulator.like(total).save(link)
    path.chmod(0o600)
    os.utime(path, (0, 0))
    total.save(link)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode)) == (True, 0o600)
    assert path.stat().st_mtime > 0
    same(Accumulator.load(path).limbs, total.limbs)


def test_a_save_respects_the_files_owner(tmp_path):
    path, total = tmp_path / "total", filled(*entries())
    path.write_bytes(VERSION_1)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
        total.save(path)
        assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    else:
        path.chmod(0o444)
        with pytest.raises(PermissionError):
            total.save(path)
        assert path.read_bytes() == VERSION_1


def test_a_save_into_a_pipe_leaves_the_pipe(tmp_path):
    path, total = tmp_path / "pipe", Accumulator.like(np.zeros(2, np.float32))
    os.mkfifo(path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        total.save(path)
        assert len(pipe.read()) == len(VERSION_1)
    assert path.is_fifo()


ROWS = 20_000


def together(*tasks):
    start = threading.Barrier(len(tasks))
    with ThreadPoolExecutor(len(tasks)) as pool:
        return list(pool.map(lambda task: (start.wait(), task())[1], tasks))


@pytest.mark.pickles
def test_threads_lose_no_addend_and_see_only_whole_adds(writable, tmp_path):
    index, ones = writable(np.arange(ROWS)), writable(np.ones(ROWS, np.float32))
    total = Accumulator.like(ones)

    def saved():
        total.save(tmp_path / "total")
        return Accumulator.load(tmp_path / "total")

    def merged():
        other = Accumulator.like(total)
        other.merge(total)
        return other

    def adder(target):
        return lambda: [(target.add(index, ones), target.carry()) for _ in range(20)]

    def reader(read):
        return lambda: [len(np.unique(to_numpy(read().result()))) for _ in range(10)]

    reads = saved, merged, lambda: total, lambda: pickle.loads(pickle.dumps(total))
    twin = Accumulator(total.limbs, ROWS, "float32")
    found = together(*map(reader, reads), *map(adder, (total, total, twin)))
    assert found[:4] == [[1] * 10] * 4
    same(total.result(), np.full(ROWS, 60, np.float32))


def test_two_threads_merge_each_into_the_other():
    a, b = (Accumulator.like(np.zeros(ROWS, np.float32)) for _ in range(2))
    for _ in range(20):
        for each in a, b:
            each.limbs[:] = 0
            each.add(np.arange(ROWS), 1.0)
        together(lambda: a.merge(b), lambda: b.merge(a))
        assert sorted(np.unique(each.result()).tolist() for each in (a, b)) == [[2], [3]]


def test_a_child_that_is_forked_beside_adds_gets_whole_sums():
    code = """
        import os, signal, threading, numpy as np, samesum
        total, index = samesum.Accumulator.like(np.zeros(20_000)), np.arange(20_000)
        def add():
            while True:
                total.add(index, 1.0)
        threading.Thread(target=add, daemon=True).start()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(20)
                total.add(index, 1.0)
                os._exit(len(np.unique(total.result())) - 1)
            print(os.wait()[1], end="")
    """
    assert output_of(code) == "0" * 10


@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_streams_take_turns(cuda, library):
    module, put = pytest.importorskip(library), LIBRARIES[f"{library}-{cuda}"]
    index, ones = put(np.arange(2**22) % ROWS), put(np.ones(2**22, np.float32))
    expected = np.float32(np.bincount(to_numpy(index)) * 40)
    total = Accumulator.like(ones[:ROWS])
    torch.cuda.synchronize()

    def add():
        streams = [module.cuda.Stream() for _ in range(2)]
        for stream in streams * 10:
            with torch.cuda.stream(stream) if library == "torch" else stream:
                total.add(index, ones)
        return streams

    _streams = together(add, add)
    same(total.result(), expected)


def test_an_add_is_captured_in_a_graph(cuda):
    index, ones = torch.arange(4, device=cuda), torch.ones(4, device=cuda)
    total, graph = Accumulator.like(ones), torch.cuda.CUDAGraph()
    total.add(index, ones)
    with torch.cuda.graph(graph):
        total.add(index, ones)
    graph.replay()
    same(total.result(), 2 * ones)


def test_the_example_gets_one_digest_on_every_device():
    done = python(Path(__file__).parents[2] / "examples/exact_sums.py", "--entries=3000")
    assert done.returncode == 0, done.stdout + done.stderr
    lines = [line.split() for line in done.stdout.splitlines()[:-1]]
    assert {line[0] for line in lines} == set(map(str, samesum.devices()))
    assert len({line[-1] for line in lines if line[1] == "exact"}) == 1
    assert len({line[-1] for line in lines if line[1] == "sum"}) == 2
