"""Digests of arrays and containers."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

from samesum import RowSparse, digest
from support import noise, to_numpy

MANUAL = (Path(__file__).parents[2] / "docs/digest.md").read_text()
CODES = {name: int(code) for code, name in re.findall(r"\| (\d+) \| `(\w+)` ", MANUAL)}
NOT_NUMPYS = "complex32", "float4_e2m1fn_x2", "str", "None", "list", "dict"
FACTORS = 0x85EBCA6B, 0xC2B2AE35, 0x7FEB352D, 0x846CA68B, 0x21F0AAAD, 0x735A2D97


def scramble(z):
    z %= 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def sums_of(words, positions):
    u, v = positions.astype(np.uint32) * np.uint32(0x9E3779B9), words * np.uint32(0x2C1B3C6D)
    sums = []
    for step, factor in enumerate(FACTORS):
        u, v = v, (u ^ v ^ v >> 16) * np.uint32(factor)
        v += (positions >> np.uint64(32)).astype(np.uint32) * np.uint32(step == 1)
        sums.append(int(v.sum(dtype=np.uint32)))
    return sums[2:]


def finished(sums, name, shape):
    state = 0
    for number in (CODES[name], len(shape), *shape):
        state = scramble(state + number + 0x9E3779B97F4A7C15)
    a, b, c, d = (x % 2**32 for x in sums)
    first = scramble(state + (d << 32 | c))
    return f"{first:016x}{scramble(first + (b << 32 | a)):016x}"


def by_the_manual(x, name=None):
    words = np.frombuffer(x.tobytes(), f"u{min(x.itemsize, 4)}").astype(np.uint32)
    sums = sums_of(words, np.arange(len(words), dtype=np.uint64))
    return finished(sums, name or x.dtype.name, x.shape)


def text_of(words):
    return "".join(f"{word:016x}" for word in to_numpy(words).view(np.uint64))


def any_bits(name, shape):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    data = np.random.default_rng(0).bytes(np.prod(shape) * dtype.itemsize)
    return np.frombuffer(bytes(x & 1 for x in data) if name == "bool" else data, dtype).reshape(
        shape
    )


@pytest.mark.parametrize("name", [x for x in CODES if x not in NOT_NUMPYS])
def test_every_dtype_follows_the_manual_in_any_layout(device, name):
    x = any_bits(name, (6, 35, 48))
    for view in (
        x,
        x.T,
        x[::-1, 1::2],
        x[:, :, 1:4],
        x[0, 0, 0, ...],
        x[:0],
        x[:, None, 3].repeat(2, 1),
    ):
        assert digest(view, device=device) == by_the_manual(view)
    wide = np.broadcast_to(x[0, 0], (40, 48))
    assert digest(wide, device=device) == digest(wide.copy())


@pytest.mark.parametrize(
    "name", ["float32", "bfloat16", "bool", "int16", "complex64", "float8_e5m2"]
)
def test_every_library_gives_the_same_digest(put, name):
    x = any_bits(name, (70, 301))
    if isinstance(put(np.zeros(1)), torch.Tensor):
        array = put(x.view(np.uint8)).view(getattr(torch, name))
    elif name.startswith(("float8", "bfloat")) and "cupy" in type(put(np.zeros(1))).__module__:
        pytest.skip("CuPy lacks it")
    else:
        array = put(x)
    assert digest(array) == digest(x)
    assert digest(array.T) == digest(x.T.copy())


def test_byte_order_alignment_and_lazy_signs_make_no_difference():
    for dtype in (np.float32, np.uint16):
        x = np.arange(9).astype(dtype)
        unaligned = np.frombuffer(b"x" + x.tobytes(), dtype, offset=1)
        assert digest(x.astype(x.dtype.newbyteorder())) == digest(unaligned) == digest(x)
    z = torch.tensor([1 + 2j], requires_grad=True)
    assert digest(z.conj()) == digest(np.complex64([1 - 2j]))


def test_it_notices_what_sums_and_xors_of_the_bits_miss():
    x = noise(np.random.default_rng(0), (8, 8))
    twice = x.copy()
    twice[[0, 1], 0] *= -1
    changed = [x, x[::-1], -x, x.T, twice, x.reshape(4, 16), x[None], x.view(np.int32), 0 * x]
    changed += [np.zeros_like(x), np.ones_like(x), np.zeros((0, 2)), np.zeros((2, 0))]
    assert len(set(map(digest, changed))) == len(changed)


def test_positions_have_64_bits(cuda):
    rows = torch.zeros(2**20 + 1, 2**12, dtype=torch.uint8, device=cuda)
    assert (
        digest(rows)
        == digest(rows[:1].expand(rows.shape))
        == digest(np.zeros(rows.shape, np.uint8))
    )
    digests = {digest(rows)}
    for row in (0, -1):
        rows[row] = 1
        digests.add(digest(rows))
        rows[row] = 0
    assert len(digests) == 3


def test_a_row_sparse_digest_covers_the_stored_rows_alone(put):
    values = noise(np.random.default_rng(0), (4, 3))
    padded = RowSparse(put(np.int32([2, 5, -1, -1])), put(values), (9, 3), count=2)
    plain = RowSparse([2, 5], values[:2], (9, 3))
    assert digest(padded) == digest(plain)
    others = [RowSparse([2, 6], values[:2], (9, 3)), RowSparse([2, 5], values[:2], (10, 3))]
    assert len(set(map(digest, [plain, plain.to_dense(), values[:2], *others]))) == 5
    with pytest.raises(ValueError, match="must ascend"):
        digest(RowSparse(put(np.int32([5, 2])), put(values[:2]), (9, 3)))


def test_containers_follow_the_manual():
    def table(*members):
        return np.uint64([[int(x[:16], 16), int(x[16:], 16)] for x in members]).reshape(-1, 2)

    x, key = np.float32([1, 2]), by_the_manual(np.frombuffer("é".encode(), np.uint8), "str")
    members = by_the_manual(x), by_the_manual(np.int64(3)), by_the_manual(np.uint8([]), "None")
    inner = by_the_manual(table(*members), "list")
    assert digest([x, 3, None]) == digest((x, 3, None)) == inner
    assert digest({"é": [x, 3, None]}) == by_the_manual(table(key, inner), "dict")
    assert digest({"b": 1, 2: 2, "a": 0.5}) == digest({"a": 0.5, "b": 1, 2: 2})
    different = [[], {}, [[]], [1, 2], [2, 1], [[1], 2], {1: 2}, 1, 1.0, True, "1", b"1", "", None]
    assert len(set(map(digest, different))) == len(different)


def test_a_models_state_has_one_digest_on_every_device(torch_device):
    model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.BatchNorm1d(3))
    optimiser = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 3)).sum().backward()
    optimiser.step()
    expected = digest([model.state_dict(), optimiser.state_dict()])
    state = [model.to(torch_device).state_dict(), optimiser.state_dict()]
    assert digest(state) == expected
    out = torch.zeros(2, dtype=torch.int64, device=torch_device)
    assert text_of(digest(state, out=out)) == expected


def test_out_gets_the_two_words(put):
    if "jax" in type(put(np.zeros(1))).__module__:
        pytest.skip("its arrays cannot be written")
    x, out = np.float32([1, 2, 3]), put(np.zeros(2, np.int64))
    assert digest(put(x), out=out) is out
    assert text_of(out) == digest(x)
    assert text_of(digest({"x": put(x), "step": 7}, out=out)) == digest({"x": x, "step": 7})
    for given in (put(x), [put(x)], 7):
        with pytest.raises(ValueError, match=r"out has shape \(3\), not \(2\)"):
            digest(given, out=put(np.zeros(3, np.int64)))


def test_a_graph_can_capture_it(cuda):
    x, out = torch.ones(5000, device=cuda), torch.zeros(2, 2, dtype=torch.int64, device=cuda)
    digest(x, out=out[0])
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        digest(x, out=out[0])
        digest({"x": x}, out=out[1])
    x += 1
    graph.replay()
    assert list(map(text_of, out)) == [digest(x), digest({"x": x})]


@pytest.mark.parametrize(
    ("x", "words"),
    [
        ({1, 2}, "no array, number, string or None"),
        (2**70, "no array, number, string or None"),
        (np.array(["2020"], "datetime64[Y]"), "digests have no code"),
        (np.ma.array([1, 2], np.int16, mask=[0, 1]), "masked"),
        (torch.eye(2).to_sparse(), "not dense"),
    ],
)
def test_what_it_cannot_cover_is_refused(x, words):
    with pytest.raises(TypeError, match=words):
        digest([x])
