"""Maxima, minima and means."""

import numpy as np
import pytest
import torch

import samesum
import samesum.testing
import samesum.torch as sst
from support import DTYPES, FLOATS, LIBRARIES, equal, noise, same, whole

EXTREMES = [(samesum.scatter_max, np.argmax), (samesum.scatter_min, np.argmin)]


@pytest.mark.parametrize(("function", "first"), EXTREMES)
@pytest.mark.parametrize("width", [1, 40])
@pytest.mark.parametrize("dtype", DTYPES)
def test_an_extreme_is_the_first_entry_that_holds_it(device, dtype, width, function, first):
    rng = np.random.default_rng(0)
    values, index = whole(rng, (300, width), dtype), rng.integers(-1, 4, 300)
    result, position = function(values, index, 5, bounds="skip", device=device)
    for row in range(4):
        (entries,) = np.nonzero(index == row)
        same(position[row], entries[first(values[entries].astype(float), axis=0)])
    same(result[:4], np.take_along_axis(values, position[:4], 0))
    same(result[4], np.zeros(width, dtype))
    equal(position[4], [-1] * width)


def test_the_first_nan_wins_with_its_bits_and_zeros_have_an_order(device):
    bits = np.uint32([0x7F800000, 0xFFC00123, 0x7FC00001, 0x80000000, 0, 0x80000000])
    values, index = bits.view(np.float32), [0, 0, 0, 1, 1, 1]
    for function, winners in ((samesum.scatter_max, [1, 4]), (samesum.scatter_min, [1, 3])):
        result, position = function(values, index, 2, device=device)
        equal(position, winners)
        same(result.view(np.uint32), bits[winners])


@pytest.mark.parametrize("function", [samesum.scatter_max, samesum.scatter_mean])
def test_every_form_of_an_index_gives_the_same(device, function):
    rng = np.random.default_rng(0)
    table, source = noise(rng, (9, 3)), rng.integers(9, size=50)
    values, index = table[source], np.sort(rng.integers(6, size=50))
    offsets = np.searchsorted(index, np.arange(7))
    expected = function(values, index, 6)
    for found in (
        function(values, index, 6, sorted=True, device=device),
        function(values, samesum.Plan(index, 6, device=device), 6),
        function(values, samesum.Plan.from_offsets(offsets, 50, device=device), 6),
        function(values, index[None], (6,), device=device),
        function(values, np.tile(index[:, None], 3), 6, sorted=True, device=device),
        function(table, index, 6, source=source, device=device),
        function(table, np.tile(index[:, None], 3), 6, source=source, device=device),
    ):
        samesum.testing.assert_same_bits(found, expected)
    by_two = function(values, np.divmod(index, 3), (2, 3), axis=(0, 1), device=device)
    same(np.reshape(by_two, np.shape(expected)), np.asarray(expected))


def test_an_index_for_each_element_broadcasts_against_the_values(put):
    values, index = put(np.float32([[1, 5, 3]])), put(np.int32([[0, 0, 1], [1, 0, 0]]))
    result, position = samesum.scatter_max(values, index, 2, axis=1)
    assert type(result) is type(position) is type(values)
    equal(result, [[5, 3], [5, 1]])
    equal(position, [[1, 2], [1, 0]])
    equal(samesum.scatter_mean(values, index, 2, axis=-1), [[3, 3], [4, 1]])


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_mean_is_the_wide_sum_over_the_count(device, dtype):
    rng, is_float = np.random.default_rng(0), dtype in FLOATS
    values, index = (noise if is_float else whole)(rng, (900, 8), dtype), rng.integers(7, size=900)
    wide = np.float32 if dtype in FLOATS[:2] else dtype if is_float else np.int64
    total = samesum.scatter_sum(values.astype(wide), index, 8)
    counts = np.bincount(index, minlength=8).clip(1)[:, None]
    expected = total / counts.astype(wide) if is_float else total // counts
    same(samesum.scatter_mean(values, index, 8, device=device), expected.astype(dtype))
    for out in (None, LIBRARIES["torch-cpu"](np.zeros((8, 8), dtype))):
        found = sst.scatter_mean(LIBRARIES["torch-cpu"](values), torch.tensor(index), 0, out, 8)
        same(found, expected.astype(dtype))


def test_complex_values_have_a_mean_and_no_maximum():
    values = np.complex64([[1 + 2j, 2 + 5j, 4]])
    same(samesum.scatter_mean(values, [[0, 0, 1]], 2, axis=1), np.complex64([[1.5 + 3.5j, 4]]))
    with pytest.raises(TypeError, match="scatter_max: values is c64, but must be real"):
        samesum.scatter_max(values[0], [0, 0, 1], 2)


def test_a_refusal_leaves_both_outputs_as_they_were(device):
    out = np.full(2, 7.0), np.full(2, 7)
    with pytest.raises(IndexError, match=r"scatter_min: index\[1\] is 2"):
        samesum.scatter_min([1, 2], [0, 2], 2, out=out, device=device)
    equal(np.array(out), [[7, 7], [7, 7]])
    with pytest.raises(TypeError, match="out is not a pair"):
        samesum.scatter_min([1, 2], [0, 1], 2, out=out[0])
    assert samesum.scatter_min([1, 2], [1, 1], 2, out=out, device=device)[1] is out[1]
    equal(np.array(out), [[0, 1], [-1, 0]])


def test_plain_tensors_take_the_same_values_as_other_arrays(torch_device):
    rng, put = np.random.default_rng(0), LIBRARIES[f"torch-{torch_device}"]
    values, index = noise(rng, (5000, 16)), rng.integers(40, size=5000)
    for function in (samesum.scatter_max, samesum.scatter_min, samesum.scatter_mean):
        for where in (put(index), samesum.Plan(put(index), 41), put(index.astype(np.int16))):
            found = function(put(values), where, 41)
            samesum.testing.assert_same_bits(found, function(values, index, 41))


def test_the_gradient_goes_to_the_first_of_equal_maxima(torch_device):
    x = torch.tensor([2.0, 2.0, 1.0, 5.0], device=torch_device, requires_grad=True)
    result, position = sst.scatter_max(x, torch.tensor([0, 0, 0, 2], device=torch_device))
    assert not position.requires_grad
    result.backward(torch.tensor([10.0, torch.nan, 30.0], device=torch_device))
    equal(x.grad, [10, 0, 0, 30])


def test_an_out_takes_part_and_keeps_what_nothing_beats():
    x, start = (torch.tensor(x, requires_grad=True) for x in ([1.0, 4.0, 2.0], [3.0, 3.0, 2.0, -1]))
    result, position = sst.scatter_max(x, torch.tensor([0, 1, 2]), out=start.clone())
    equal(result, [3, 4, 2, -1])
    equal(position, [-1, 1, -1, -1])
    result.sum().backward()
    equal(x.grad, [0, 1, 0])
    equal(start.grad, [1, 0, 1, 1])


@pytest.mark.parametrize("shape", [(5,), (1,), (2, 5), (2, 5, 1), (1, 5, 3), (2, 5, 3)])
def test_torch_scatters_take_any_index_that_broadcasts(torch_device, shape):
    torch.manual_seed(0)
    src = torch.randn(2, 5, 3, dtype=torch.float64, device=torch_device)
    index = torch.randint(4, shape, device=torch_device)
    full = index.view((1, *shape, 1) if len(shape) == 1 else (*shape, 1)[:3]).expand_as(src)
    for name, found in {
        "sum": sst.scatter_sum(src, index, 1, dim_size=4),
        "mean": sst.scatter_mean(src, index, -2, dim_size=4),
        "amax": sst.scatter_max(src, index, 1, dim_size=4)[0],
        "amin": sst.scatter_min(src, index, 1, dim_size=4)[0],
    }.items():
        expected = src.new_zeros(2, 4, 3).scatter_reduce(1, full, src, name, include_self=False)
        torch.testing.assert_close(found, expected)


def test_one_index_may_stand_for_a_whole_vector():
    equal(samesum.scatter_max([1.0, 3.0, 2.0], [1], 2)[1], [-1, 1])
    equal(sst.scatter_mean(torch.tensor([1.0, 3.0, 2.0]), torch.tensor(1)), [0, 2])


def test_an_out_of_another_shape_is_refused():
    with pytest.raises(ValueError, match=r"scatter_sum: out has shape \(4, 2\) and src \(1, 3\)"):
        sst.scatter_sum(torch.ones(1, 3), torch.tensor([[1, 0, 1]]), out=torch.zeros(4, 2))


def test_masked_entries_compile_into_one_graph():
    def pooled(x, index):
        kept = index > 0
        x, index = x[kept], index[kept]
        largest, _ = sst.scatter_max(x, index, 0, dim_size=3)
        return (
            largest + sst.scatter_sum(x, index, 0, None, 3) + sst.scatter_mean(x, index, 0, None, 3)
        )

    x, index = torch.arange(8.0).view(4, 2).requires_grad_(), torch.tensor([0, 1, 2, 1])
    found = torch.compile(pooled, fullgraph=True, backend="aot_eager")(x, index)
    same(found, pooled(x, index))
    equal(torch.autograd.grad(found.sum(), x)[0][:, 0], [0, 1.5, 3, 2.5])


@pytest.mark.parametrize("shape", [(2,), (2, 2)])
def test_a_means_derivatives_are_rounded_once(shape):
    x = torch.ones(shape, dtype=torch.half, requires_grad=True)
    mean = sst.scatter_mean(x, torch.zeros(shape, dtype=torch.int64))
    outer = torch.full_like(mean, -torch.nan, requires_grad=True)
    (slope,) = torch.autograd.grad(mean, x, outer, create_graph=True)
    equal(slope.view(torch.int16), np.full(shape, 0x7E00))
    equal(torch.autograd.grad(slope, outer, torch.full_like(x, 4e4))[0], np.full(mean.shape, 4e4))


@pytest.mark.parametrize("dtype", DTYPES[4:])
def test_a_mean_of_integers_does_not_wrap(device, dtype):
    limits = np.iinfo(dtype)
    values = np.array([limits.max] * 300 + [limits.max - 1, limits.min, limits.min + 1], dtype)
    index = [0] * 301 + [1] * 2
    expected = np.array([limits.max - 1, limits.min], dtype)
    same(samesum.scatter_mean(values, index, 2, device=device), expected)
    same(sst.scatter_mean(torch.tensor(values), torch.tensor(index)), expected)
    true = np.float64([(301 * limits.max - 1) / 301, (2 * limits.min + 1) / 2])
    same(samesum.scatter_mean(values, index, 2, dtype="float64", device=device), true)


@pytest.mark.parametrize(
    ("a_is", "mean", "largest", "position"),
    [("entry", 5, 9, -1), ("addend", 7.5, 9, -1), ("fill", 3, 4, 1)],
)
def test_a_table_to_start_from(device, a_is, mean, largest, position):
    a, values, how = np.float32([9, -0.0]), [2, 4], {"a_is": a_is, "device": device}
    same(samesum.scatter_mean(values, [0, 0], 2, a=a, **how), np.float32([mean, -0.0]))
    found = samesum.scatter_max(values, [0, 0], 2, a=a, out=(a, None), **how)
    same(a, np.float32([largest, -0.0]))
    equal(found[1], [position, -1])


@pytest.mark.parametrize("function", [samesum.scatter_mean, samesum.scatter_max])
def test_an_index_that_has_two_readings_is_refused(put, function):
    with pytest.raises(ValueError, match="for each row or for each column"):
        function(put(np.eye(3)), put(np.int64([[0, 1, 1]])), 2)
