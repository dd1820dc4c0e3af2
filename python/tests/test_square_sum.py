"""sum and square_sum of any rank along any axes, and square_sum of many arrays."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samesum
from support import bfloat16, generators, noise, pairwise, same

shapes = st.lists(st.sampled_from([0, 1, 1, 2, 2, 3, 3, 5, 9]), max_size=6).map(tuple)


def some_axes(rng, rank):
    return tuple(int(axis) for axis in rng.permutation(rank)[: rng.integers(rank + 1)])


def in_any_layout(rng, x):
    order = rng.permutation(x.ndim)
    padded = np.zeros([x.shape[axis] + rng.integers(2) for axis in order], x.dtype)
    view = padded[(*(slice(x.shape[axis]) for axis in order), ...)].transpose(np.argsort(order))
    view[...] = x
    return view


def by_the_rule(x, axes):
    """With the summed axes kept."""
    kept = [1 if axis in axes else extent for axis, extent in enumerate(x.shape)]
    if x.size == 0:
        return np.zeros(kept, x.dtype)
    first = np.moveaxis(np.asarray(x * x), sorted(axes), range(len(axes)))
    return pairwise(first.reshape(-1, math.prod(kept))).reshape(kept)


@settings(max_examples=150)
@given(generators, shapes, st.booleans())
def test_dense_arrays_follow_the_sum_rule(device, rng, shape, keepdims):
    x, axes = in_any_layout(rng, noise(rng, shape)), some_axes(rng, len(shape))
    kept = by_the_rule(x, axes)
    expected = kept if keepdims else kept.squeeze(axes)
    out = in_any_layout(rng, np.ones_like(expected))
    same(samesum.square_sum(x, axes, keepdims=keepdims, out=out, device=device), expected)
    same(samesum.square_sum_backward(x, out, axes, device=device), np.asarray(2 * x * kept))


@settings(max_examples=150)
@given(generators, shapes, st.integers(0, 4), st.integers(0, 2), st.booleans())
def test_row_sparse_arrays_sum_their_stored_rows(device, rng, inner, count, spare, keepdims):
    rows = np.sort(rng.permutation(6)[: count + spare])
    values = in_any_layout(rng, noise(rng, (len(rows), *inner)))
    x, axes = samesum.RowSparse(rows, values, (6, *inner), count), some_axes(rng, len(inner) + 1)
    kept = stored = by_the_rule(x.values, axes)
    if 0 not in axes:
        kept = samesum.RowSparse(x.rows, stored, (6, *stored.shape[1:])).to_dense()
    found = samesum.square_sum(x, axes, keepdims=keepdims, device=device)
    if keepdims and 0 not in axes:
        same(found.rows, x.rows)
        same(found.values, stored)
    else:
        same(found, kept if keepdims else kept.squeeze(axes))
    gradient = samesum.square_sum_backward(x, found, axes, device=device)
    same(gradient.rows, x.rows)
    same(gradient.values, 2 * x.values * stored)


def exactly(addends):
    """Of f32 addends, by their own exact sum into one row."""
    rows = addends.reshape(len(addends), math.prod(addends.shape[1:]))
    return samesum.scatter_sum(rows, np.zeros(len(rows), int), 1, exact=True)[0]


@settings(max_examples=100)
@given(generators, shapes)
def test_plain_and_exact_sums_take_any_axes(device, rng, shape):
    x, axes = in_any_layout(rng, noise(rng, shape)), some_axes(rng, len(shape))
    first = np.moveaxis(x, sorted(axes), range(len(axes)))
    kept = first.shape[len(axes) :]
    addends = first.reshape(math.prod(first.shape[: len(axes)]), math.prod(kept))
    ordered = pairwise(addends).reshape(kept) if len(addends) else np.zeros(kept, x.dtype)
    same(samesum.sum(x, axes, device=device), ordered)
    both = samesum.sum(in_any_layout(rng, np.asarray(x - 1j * x)), axes, device=device)
    np.testing.assert_array_equal([both.real, -both.imag], [ordered, ordered])
    for function, terms in (samesum.sum, addends), (samesum.square_sum, addends * addends):
        same(function(x, axes, exact=True, device=device), exactly(terms).reshape(kept))


@pytest.mark.parametrize("shape", [(3, 700_001), (600_000, 3), (300, 4100), (1001, 1003)])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_long_sums_follow_their_rules_in_either_order_of_memory(device, shape, axis):
    rng = np.random.default_rng(0)
    x = noise(rng, shape) * np.float32(2.0 ** rng.integers(-70, 40, shape))
    addends = x.reshape(-1, 1) if axis is None else np.moveaxis(x, axis, 0)
    for function, terms in (samesum.sum, addends), (samesum.square_sum, addends * addends):
        ordered = samesum.scatter_sum(terms, np.zeros(len(terms), int), 1)[0]
        for each in x, np.asfortranarray(x):
            same(function(each, axis, device=device).ravel(), ordered)
            same(function(each, axis, exact=True, device=device).ravel(), exactly(terms))


def test_many_arrays_count_as_if_they_were_joined(device):
    rng = np.random.default_rng(0)
    padded = samesum.RowSparse(np.arange(900), noise(rng, (900, 7)), (10**12, 7), count=850)
    half, turned = noise(rng, 70_001, bfloat16), noise(rng, (300, 2000)).T
    arrays = [half, padded, np.zeros((0, 3), "f4"), turned, np.array(3, "f2"), turned[::2]]
    flat = [(x.values if x is padded else x).astype("f4").ravel() for x in arrays]
    joined = np.concatenate(flat)
    same(samesum.square_sum(arrays, device=device), samesum.square_sum(joined))
    for shards in arrays, np.array_split(rng.permutation(joined), 37):
        same(samesum.square_sum(shards, exact=True, device=device), exactly(joined * joined)[0])


@pytest.mark.parametrize(
    ("addends", "total"),
    [([np.inf, 1], np.inf), ([-np.inf, 3e38], -np.inf), ([np.inf, -np.inf], np.nan)],
)
def test_infinities_far_apart_meet_in_an_exact_sum(device, addends, total):
    x = np.ones(1_000_000, "f4")
    x[[5, -5]] = addends
    same(samesum.sum(x, exact=True, device=device), np.array(total, "f4"))


def test_arrays_of_two_accumulators_are_refused():
    with pytest.raises(TypeError, match=r"inputs\[1\] is f64, but the sum is f32"):
        samesum.square_sum([np.ones(2, "f4"), np.ones(3)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: samesum.square_sum(x, (0, -3)), "names an axis twice"),
        (lambda x: samesum.square_sum(x, (0, 3)), "axis is 3, outside -3..2"),
        (lambda x: samesum.square_sum_backward(x, x[:1], (0, 1)), r"not \(1, 1, 2\)"),
    ],
)
def test_bad_axes_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 2, 2)))
