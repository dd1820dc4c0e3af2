"""An index for each element."""

import numpy as np
import pytest
import torch

import samesum
import samesum.torch as sst
from support import DTYPES, FLOATS, equal, noise, rule_index_add, same, whole

INDEX_SHAPES = [(3, 70, 4), (3, 70, 1), (1, 70, 4), (1, 70, 1), (3, 1, 4)]


def by_lines(a, index, values):
    """Along axis 1."""
    index, out = np.broadcast_to(index, values.shape), a.copy()
    for o, c in np.ndindex(a.shape[0], a.shape[2]):
        out[o, :, c] = rule_index_add(a[o, :, c], index[o, :, c], values[o, :, c])
    return out


@pytest.mark.parametrize("shape", INDEX_SHAPES)
@pytest.mark.parametrize("dtype", FLOATS)
def test_each_line_is_summed_by_the_rule(device, dtype, shape):
    rng = np.random.default_rng(0)
    a, values = noise(rng, (3, 5, 4), dtype), noise(rng, (3, 70, 4), dtype)
    index = rng.integers(5, size=shape)
    expected = by_lines(a, index, values)
    same(samesum.add_along_axis(a, index, values, 1, device=device), expected)
    same(samesum.add_along_axis(a.T, index.T, values.T, -2, device=device), expected.T)


@pytest.mark.parametrize("shape", INDEX_SHAPES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_take_is_numpys(device, dtype, shape):
    rng = np.random.default_rng(0)
    a, index = whole(rng, (3, 5, 4), dtype), rng.integers(-5, 5, size=shape, dtype=np.int16)
    for table in (a, a[:1, ::-1]):
        found = samesum.take_along_axis(table, index, 1, bounds="wrap", device=device)
        same(found, np.take_along_axis(table, index, 1))


def test_every_library_gets_its_own_arrays(put):
    a, index = put(np.float32([[1, 2, 3], [4, 5, 6]])), put(np.int32([[2, 2], [0, 1]]))
    taken = samesum.take_along_axis(a, index, 1)
    assert type(taken) is type(a)
    equal(taken, [[3, 3], [4, 5]])
    equal(samesum.add_along_axis(a, index, taken, -1, alpha=2), [[1, 2, 15], [12, 15, 6]])


def test_a_tensor_is_updated_in_place_and_autograd_notices(torch_device):
    a, index = torch.zeros(2, 3, device=torch_device), torch.tensor([[2], [0]], device=torch_device)
    version = a._version
    assert samesum.add_along_axis(a, index, torch.ones_like(a), 1, out=a) is a
    equal(a, [[0, 0, 3], [3, 0, 0]])
    assert a._version > version


def test_a_complex_call_is_refused_with_the_callers_shapes():
    with pytest.raises(ValueError, match=r"shape \(3, 2\), which does not broadcast to \(2, 2\)$"):
        samesum.add_along_axis(np.zeros((2, 3), complex), [[0, 1]] * 3, 1, 1)


def test_complex_values_are_pairs_of_reals(device):
    rng = np.random.default_rng(0)
    parts, index = noise(rng, (2, 3, 70, 4)), rng.integers(5, size=(3, 70, 1))
    zeros = np.zeros((3, 5, 4), np.complex64)
    total = samesum.add_along_axis(zeros, index, parts[0] + 1j * parts[1], 1, device=device)
    same(total.real, by_lines(zeros.real, index, parts[0]))
    same(total.imag, by_lines(zeros.real, index, parts[1]))
    same(
        samesum.take_along_axis(total, index, 1, device=device), np.take_along_axis(total, index, 1)
    )


@pytest.mark.parametrize(
    ("index", "options", "kind", "message"),
    [
        ([[0, 1], [3, 0]], {}, IndexError, r"index.flat\[2\] is 3, outside 0..2"),
        ([[0, 1], [1, 0]], {"sorted": True}, ValueError, "decreases at position 3"),
        ([0, 1], {}, ValueError, r"index has shape \(2,\), but must have the rank"),
        ([[0, 1]] * 3, {}, ValueError, r"index has shape \(3, 2\), which does not broadcast"),
        ([[0.5, 1.0]], {}, TypeError, "index is f64"),
        (samesum.Plan([0, 1], 3), {}, TypeError, "index is a plan"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(device, index, options, kind, message):
    a = np.zeros((2, 3))
    with pytest.raises(kind, match=f"add_along_axis: .*{message}"):
        samesum.add_along_axis(a, index, np.ones((2, 2)), 1, out=a, device=device, **options)
    assert not a.any()


def test_the_gradient_of_a_take_follows_the_rule(torch_device):
    rng = np.random.default_rng(0)
    index, grad = rng.integers(5, size=(3, 70, 4)), noise(rng, (3, 70, 4))
    a = torch.zeros(3, 5, 4, device=torch_device, requires_grad=True)
    taken = sst.take_along_axis(a, torch.tensor(index, device=torch_device), 1)
    taken.backward(torch.tensor(grad, device=torch_device))
    same(a.grad, by_lines(np.zeros((3, 5, 4), np.float32), index, grad))


def test_torch_functions_broadcast_every_operand():
    a, values = torch.zeros(2, 3, requires_grad=True), torch.tensor([1.0, 2.0], requires_grad=True)
    total = sst.add_along_axis(a, torch.tensor([[2], [0]]), values, 1)
    equal(total, [[0, 0, 3], [3, 0, 0]])
    sst.take_along_axis(total[:1], torch.tensor([[2], [2], [0]]), 1).sum().backward()
    equal(a.grad, [[1, 0, 2], [0, 0, 0]])
    equal(values.grad, [2, 2])
    with pytest.raises(ValueError, match=r"index has shape \(3, 1\), which does not broadcast"):
        sst.add_along_axis(a, torch.zeros(3, 1, dtype=torch.int64), values, 1)


def test_the_gradient_of_a_broadcast_operand_is_one_sum_by_the_rule():
    x, index = torch.ones(1, 2, dtype=torch.half, requires_grad=True), torch.zeros(2, 2).long()
    grad = torch.tensor([[4e4, 4e4], [-4e4, -4e4]]).half()
    equal(torch.autograd.grad(sst.take_along_axis(x, index, 1), x, grad)[0], [[0, 0]])
    value, grad = torch.ones((), requires_grad=True), torch.tensor([[2**24], [1], [1], [1.0]])
    total = sst.add_along_axis(torch.zeros(4, 1), torch.zeros(4, 1).long(), value, 1)
    equal(torch.autograd.grad(total, value, grad)[0], 2**24 + 2)
