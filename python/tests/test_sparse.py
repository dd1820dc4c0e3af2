"""Row-sparse arrays and their operations, against dense NumPy."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samesum
from support import DTYPES, equal, generators, noise, pairwise, same, whole

SHAPE = (7, 3)


def sparse_and_dense(rng, dtype=np.float32):
    rows = np.flatnonzero(rng.random(SHAPE[0]) < rng.random())
    dense = np.zeros(SHAPE, dtype)
    dense[rows] = whole(rng, (len(rows), SHAPE[1]), dtype)
    return samesum.RowSparse(rows, dense[rows], SHAPE), dense


@given(generators, st.integers(0, 20), st.sampled_from(DTYPES))
def test_coalesce_matches_add_at(device, rng, entries, dtype):
    index, values = rng.integers(0, SHAPE[0], entries), whole(rng, (entries, SHAPE[1]), dtype)
    expected = np.zeros(SHAPE, dtype)
    np.add.at(expected, index, values)
    found = samesum.coalesce(index, values, SHAPE[0], device=device)
    same(found.rows, np.unique(index))
    same(found.to_dense(device=device), expected)


@given(generators, st.integers(1, 6), st.sampled_from(DTYPES))
def test_add_n_stores_the_union_of_the_rows(device, rng, count, dtype):
    inputs, dense = zip(*(sparse_and_dense(rng, dtype) for _ in range(count)), strict=True)
    total = samesum.add_n(inputs, device=device)
    same(total.rows, np.unique(np.concatenate([x.rows for x in inputs])))
    same(total.values, sum(dense)[total.rows].astype(dtype))


def test_add_n_follows_the_rule_and_may_write_into_a_dense_input(device):
    arrays = noise(np.random.default_rng(1), (11, *SHAPE))
    expected = pairwise(arrays)
    inputs = [samesum.RowSparse(range(SHAPE[0]), x, SHAPE) for x in arrays]
    inputs[4] = arrays[4]
    same(samesum.add_n(inputs, device=device), expected)
    same(samesum.add_n(inputs, out=inputs[4], device=device), expected)


@given(generators, st.sampled_from([None, 0, 1, -1, -2]), st.booleans())
def test_square_sum_and_its_backward_match_numpy(device, rng, axis, keepdims):
    sparse, dense = sparse_and_dense(rng)
    expected = (dense * dense).sum(axis, keepdims=keepdims)
    for x in (dense, sparse):
        found = samesum.square_sum(x, axis, keepdims=keepdims, device=device)
        stays_sparse = x is sparse and keepdims and axis in (1, -1)
        same(found.to_dense() if stays_sparse else found, expected)
        grad = samesum.square_sum_backward(x, found, axis, device=device)
        slope = 2 * dense * (dense * dense).sum(axis, keepdims=True)
        equal(grad.to_dense() if x is sparse else grad, slope)


def test_square_sum_of_half_gives_float32_unless_told(device):
    x = np.float16([[256, 3]])
    same(samesum.square_sum(x, device=device), np.array(65545, np.float32))
    same(samesum.square_sum(x, dtype=np.float16, device=device), np.array(np.inf, np.float16))


def test_a_result_is_padded_and_feeds_the_next_call(device):
    grad = samesum.coalesce([2**39, 5, 5], [[1.0], [3.0], [4.0]], 2**40, device=device)
    same(grad.padded.rows, np.array([5, 2**39, -1]))
    assert (grad.capacity, grad.padded.count, grad.shape) == (3, 2, (2**40, 1))
    assert samesum.square_sum(grad, device=device) == 50


def test_a_result_can_go_into_the_callers_buffers(device):
    out = samesum.RowSparse(np.zeros(2, np.int64), np.zeros(2), (9,), count=0)
    assert samesum.coalesce([4, 4, 4], [1.0, 2.0, 4.0], 9, out=out, device=device) is out
    equal(out.rows, [4])
    equal(out.values, [7])
    with pytest.raises(ValueError, match="coalesce"):
        samesum.coalesce([1, 2, 3], [1.0, 2.0, 4.0], 9, out=out, device=device)


def test_add_to_touches_only_the_stored_rows(device):
    table = np.full(3, -0.0)
    samesum.RowSparse([1], [5.0], (3,)).add_to(table, alpha=-2, device=device)
    same(table, np.array([-0.0, -10, -0.0]))


@pytest.mark.parametrize("rows", [[3, 1], [1, 1], [1, 5], [-1, 1]])
def test_bad_row_ids_are_refused(device, rows):
    table = np.ones(5)
    with pytest.raises(ValueError, match="rows"):
        samesum.RowSparse(rows, [1.0, 2.0], (5,)).add_to(table, device=device)
    same(table, np.ones(5))


@pytest.mark.parametrize(
    ("rows", "values", "shape"),
    [([1], [1.0, 2.0], (5,)), ([1], [[1.0]], (5, 2)), ([[1]], [1.0], (5,)), ([1], [1.0], ())],
)
def test_parts_that_do_not_fit_are_refused(rows, values, shape):
    with pytest.raises(ValueError, match="do not make an array"):
        samesum.RowSparse(rows, values, shape)


def test_row_sparse_arrays_can_be_pickled():
    x = pickle.loads(pickle.dumps(samesum.coalesce([1, 1], [1.0, 2.0], 3)))
    equal(x.to_dense(), [0, 3, 0])


@pytest.mark.parametrize("extents", [(7, 5), (3, 2, 4), (2**31, 2**30)])
def test_coordinates_coalesce_as_their_row_major_numbers(put, extents):
    rng = np.random.default_rng(0)
    index = rng.integers(0, 2, (len(extents), 40)) * (np.array(extents)[:, None] - 1)
    values, numbers = noise(rng, (40, 2)), np.ravel_multi_index(index, extents)
    expected = samesum.coalesce(numbers, values, math.prod(extents))
    index = put(index.astype(np.int32))
    for where in (index, samesum.Plan(index, extents)):
        found = samesum.coalesce(where, put(values), extents)
        assert found.shape == expected.shape
        same(found.rows, expected.rows)
        same(found.values, expected.values)


def test_each_coordinate_of_a_coalesce_is_held_to_its_own_extent():
    index, values = [[0, 1, 1], [0, 5, -1]], [1.0, 2.0, 4.0]
    with pytest.raises(IndexError, match=r"index\[1, 1\] is 5"):
        samesum.coalesce(index, values, (9, 5))
    equal(samesum.coalesce(index, values, (9, 5), bounds="skip").rows, [0])
    equal(samesum.coalesce(index, values, (9, 6), bounds="wrap").values, [1, 6])
    with pytest.raises(ValueError, match="num_rows is 45, but the index has 2 coordinates"):
        samesum.coalesce(index, values, 45)
    with pytest.raises(ValueError, match=r"the plan is for extents \(9, 6\)"):
        samesum.coalesce(samesum.Plan(index, (9, 6), bounds="wrap"), values, (6, 9))
