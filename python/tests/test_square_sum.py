"""square_sum of any rank along any axes."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samesum
from support import generators, noise, pairwise, same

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
