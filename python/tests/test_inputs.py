"""Arrays as users have them give the results of clean ones, and bad input loses nothing."""

import array

import numpy as np
import pytest

import samesum
from support import bfloat16, equal, noise, rule_index_add, same


def strided(x):
    return np.repeat(x, 3, axis=-1)[..., 1::3]


def reversed_twice(x):
    return np.flip(np.flip(x).copy())


def misaligned(x):
    return np.frombuffer(bytearray(b"." + x.tobytes()), x.dtype, offset=1).reshape(x.shape)


def record_field(x):
    records = np.zeros(x.shape, [("x", x.dtype), ("tag", np.uint8)])
    records["x"] = x
    return records["x"]


def other_byte_order(x):
    return x.astype(x.dtype.newbyteorder())


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


class OnlyDLPack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


WRITABLE = [strided, reversed_twice, np.asfortranarray, misaligned, record_field, other_byte_order]


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    return noise(rng, (5, 4)), rng.integers(0, 5, 30), noise(rng, (30, 4))


@pytest.mark.parametrize("form", [*WRITABLE, read_only, memoryview, OnlyDLPack])
def test_any_form_of_input_gives_the_same_bits(device, case, form):
    same(samesum.index_add(*map(form, case), device=device), rule_index_add(*case))


@pytest.mark.parametrize("form", WRITABLE)
def test_any_form_of_output_is_written_in_place(device, case, form):
    a, index, values = case
    out = form(a.copy())
    samesum.index_add(out, index, values, out=out, device=device)
    same(out.astype(np.float32), rule_index_add(*case))


def test_the_gaps_of_a_strided_output_are_kept(device):
    table = np.zeros((2, 4))
    samesum.index_add(table[:, 2:], [1], 5, out=table[:, :2], device=device)
    equal(table, [[0, 0, 0, 0], [5, 5, 0, 0]])


def test_a_broadcast_input_is_never_expanded(device):
    table = np.broadcast_to(np.float32([1, 2]), (2**40, 2))
    equal(samesum.gather(table, [2**39], device=device), [[1, 2]])


def test_too_many_entries_are_refused_before_they_are_converted():
    for index in (np.broadcast_to(np.uint8(0), 2**40), range(2**40)):
        with pytest.raises(ValueError, match=r"2\^31-1"):
            samesum.gather(np.ones(1), index)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "u8", ">i2"])
def test_every_integer_type_is_an_index(case, dtype):
    a, index, values = case
    same(samesum.index_add(a, index.astype(dtype), values), rule_index_add(*case))


@pytest.mark.parametrize("index", [[1, 2], (1, 2), range(1, 3), array.array("h", [1, 2])])
def test_sequences_are_indices(index):
    equal(samesum.gather([0, 10, 20], index), [10, 20])


@pytest.mark.parametrize("values", [2, 2.0, np.float64(2), [2], [[2, 2]]])
def test_lists_and_scalars_take_the_datas_dtype(values):
    same(samesum.index_add(np.ones((1, 2), bfloat16), 0, values), np.full((1, 2), 3, bfloat16))


def test_empty_input_is_ordinary(device):
    equal(samesum.index_add(np.ones(2), [], [], device=device), [1, 1])
    equal(samesum.scatter_sum(np.ones((0, 2)), [], 1, device=device), [[0, 0]])
    equal(samesum.scatter_sum(np.ones((1, 0)), [0], 3, device=device), np.ones((3, 0)))
    equal(samesum.coalesce([], [], 5, device=device).rows, [])


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"index": [0, 1000]}, IndexError, r"^index_add: index\[1\] is 1000, outside 0\.\.2$"),
        ({"index": [0, -1]}, IndexError, r"index\[1\] is -1"),
        ({"index": [0, 2**32 + 1]}, IndexError, "4294967297"),
        ({"index": np.uint64([0, 2**64 - 1]), "bounds": "wrap"}, IndexError, r"index\[1\]"),
        ({"source": [0, 2]}, IndexError, r"source\[1\] is 2"),
        ({"index": [0.0, 1.0]}, TypeError, "index"),
        ({"index": [True, False]}, TypeError, "index is bool"),
        ({"index": [[0, 1], [0, 1]]}, ValueError, "needs 2 neighbouring axes"),
        ({"index": [[0, 1], [0, 1]], "axis": (1, 0)}, ValueError, "ascending"),
        ({"axis": 2}, ValueError, r"axis is 2, outside -2\.\.1"),
        ({"axis": 0.5}, TypeError, "axis is 0.5"),
        ({"values": np.ones((3, 2), np.int32)}, ValueError, "values"),
        ({"values": np.ones((1,) * 17, np.int32)}, ValueError, "rank 17"),
        ({"values": np.ones((2, 2))}, TypeError, "out is i32, but f64"),
        ({"values": np.ones((2, 2), np.complex64)}, TypeError, "out is i32, but c64 data"),
        ({"values": 1.5}, TypeError, "out is i32, but f64"),
        ({"values": 2**31}, ValueError, "does not fit int32"),
        ({"values": [["a", "b"]]}, TypeError, "values"),
        ({"values": None}, TypeError, "values"),
        ({"weights": [1, 2, 3]}, ValueError, "weights"),
        ({"alpha": 0.5}, ValueError, "alpha"),
        ({"bounds": "clip"}, ValueError, "bounds is 'clip'"),
        ({"a": np.ones((4, 2), np.int32)}, ValueError, "out has shape"),
    ],
)
def test_bad_input_raises_and_leaves_out_as_it_was(device, change, kind, message):
    good = {"a": np.zeros((3, 2), np.int32), "index": [0, 1], "values": np.ones((2, 2), np.int32)}
    out = np.full((3, 2), 7, np.int32)
    with pytest.raises(kind, match=message):
        samesum.index_add(**good | change, out=out, device=device)
    equal(out, np.full((3, 2), 7))
    equal(samesum.index_add(**good, out=out, device=device), [[1, 1], [1, 1], [0, 0]])


def test_overlap_is_refused(device):
    table = np.arange(4.0)
    with pytest.raises(ValueError, match="overlap"):
        samesum.index_add(table, [0, 1], table[2:], out=table, device=device)
    equal(table, np.arange(4))


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"out": read_only(np.ones(2))}, ValueError, "out is read-only"),
        ({"out": [0.0, 0.0]}, TypeError, "out is a list"),
        ({"out": np.ones(3)}, ValueError, "out has shape"),
        ({"out": np.ones(2), "dtype": np.float32}, TypeError, "but dtype is float32"),
        ({"accumulate": True}, ValueError, "accumulate needs out"),
        ({"size": -1}, ValueError, "size is -1"),
        ({"size": 2.0}, TypeError, "size is 2.0"),
        ({"size": (2, 2)}, ValueError, "addresses 1 axes"),
        ({"size": 2**62}, ValueError, "bytes"),
        ({"size": 2**56}, MemoryError, "allocate"),
        ({"device": "cuda:99"}, RuntimeError, "cuda:99"),
    ],
)
def test_a_bad_result_is_refused(change, kind, message):
    with pytest.raises(kind, match=message):
        samesum.scatter_sum([1.0], [0], **{"size": 2} | change)
