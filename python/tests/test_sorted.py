"""An index that is said to be sorted, and plans from offsets."""

import copy

import numpy as np
import pytest
import scipy.sparse
import torch

import samesum
from support import equal, noise, rule_index_add, same, whole


def finish(result):
    samesum.synchronize()
    return result


@pytest.mark.parametrize(("n", "rows", "width"), [(9000, 7, 1), (3000, 900, 3), (2500, 20, 40)])
def test_every_form_follows_the_rule(put, n, rows, width):
    rng = np.random.default_rng(0)
    index, values = np.sort(rng.integers(rows, size=n)).astype(np.int32), noise(rng, (n, width))
    expected = rule_index_add(np.zeros((rows, width), np.float32), index, values)
    offsets = put(np.searchsorted(index, np.arange(rows + 1)).astype(np.int32))
    index, values = put(index), put(values)
    same(samesum.scatter_sum(values, index, rows, sorted=True), expected)
    same(samesum.index_add(put(expected * 0), index, values, sorted=True), expected)
    same(samesum.coalesce(index, values, rows, sorted=True).to_dense(), expected)
    same(samesum.count_sketch(values, index, [1] * n, rows, axis=0, sorted=True), expected)
    for plan in samesum.Plan(index, rows, sorted=True), samesum.Plan.from_offsets(offsets, n):
        same(samesum.scatter_sum(values, plan, rows), expected)


def test_a_scipy_matrix_multiplies_through_its_own_offsets(device):
    rng = np.random.default_rng(0)
    matrix = scipy.sparse.csr_array(whole(rng, (50, 300), float) * (rng.random((50, 300)) < 0.3))
    x = whole(rng, (300, 5), np.float64)
    plan = samesum.Plan.from_offsets(matrix.indptr, matrix.nnz, device=device)
    found = samesum.scatter_sum(x, plan, 50, source=matrix.indices, weights=matrix.data)
    equal(found, matrix @ x)
    equal(plan.counts(), np.diff(matrix.indptr))


def test_a_descent_names_its_position_and_changes_nothing(torch_device):
    index = torch.tensor([0, 1, 1, 0], device=torch_device)
    a, values = torch.ones(2, device=torch_device), torch.ones(4, device=torch_device)
    calls = [
        lambda: samesum.index_add(a, index, values, out=a, sorted=True),
        lambda: samesum.index_add(a * 2, index, values, out=a, sorted=True),
        lambda: samesum.scatter_sum(values, index, 2, sorted=True),
        lambda: samesum.Plan(index, 2, sorted=True),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="decreases at position 3"):
            finish(call())
    equal(a, [1, 1])


@pytest.mark.parametrize(
    ("offsets", "n", "kind", "message"),
    [
        ([0, 3, 2], 3, ValueError, r"offsets\[2\] is 2 after 3"),
        ([0, 4], 3, ValueError, r"offsets\[1\] is 4, outside 0..3"),
        ([0, 2], 5, ValueError, r"offsets\[1\] is 2"),
        ([1, 5], 5, ValueError, r"offsets\[0\] is 1"),
        ([], 0, ValueError, "offsets has shape"),
        ([[0, 1]], 1, ValueError, "offsets has shape"),
        ([0.0, 1.0], 1, TypeError, "offsets is f64"),
        ([0, 1], -1, ValueError, "n is -1"),
    ],
)
def test_bad_offsets_are_refused(device, offsets, n, kind, message):
    with pytest.raises(kind, match=message):
        samesum.Plan.from_offsets(offsets, n, device=device)


@pytest.mark.pickles
def test_copies_are_rebuilt_as_their_originals_are(put):
    plan = copy.deepcopy(samesum.Plan.from_offsets(put(np.int32([1, 1, 3])), 4, bounds="skip"))
    equal(samesum.gather(put(np.float32([5, 7])), plan), [0, 7, 7, 0])
    plan.rebuild([0, 3, 4])
    equal(plan.counts(), [3, 1])
    plan = copy.deepcopy(samesum.Plan(put(np.int32([-1, 0, 1])), 2, bounds="skip", sorted=True))
    equal(plan.counts(), [1, 1])
    with pytest.raises(ValueError, match="decreases at position 1"):
        finish(plan.rebuild([1, 0, 0]))
