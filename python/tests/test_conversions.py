"""Inputs whose conversion could lose something: masks, copies as `out`, and lists as the data."""

import array
from collections import deque

import numpy as np
import pandas as pd
import pytest

import samesum
from samesum.testing import assert_close, assert_same_bits
from support import equal, same

MASKED, THREE, ZEROS = np.ma.array([1, -9999, 4], mask=[0, 1, 0]), np.ones(3, int), [0, 0, 0]


class Variable:
    """As netCDF's."""

    def __array__(self, dtype=None, copy=None):
        return MASKED


@pytest.mark.parametrize(
    "masked", [MASKED, [MASKED], deque([MASKED]), [1, np.ma.masked], Variable()]
)
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("values", lambda x: samesum.scatter_sum(x, ZEROS, 1)),
        ("index", lambda x: samesum.gather(THREE, x, bounds="skip")),
        ("weights", lambda x: samesum.gather(THREE, ZEROS, weights=x)),
        ("values", lambda x: samesum.RowSparse([0, 1, 2], x, (3,))),
        (r"arrays\[1\]", lambda x: samesum.add_n([THREE, x])),
        ("b", lambda x: samesum.allclose(THREE, x)),
        ("a", lambda x: samesum.compare(x, THREE)),
        ("actual.*", lambda x: assert_close(x, x)),
        ("actual.*", lambda x: assert_same_bits(x, x)),
    ],
)
def test_a_mask_is_refused_by_name(masked, name, call):
    with pytest.raises(TypeError, match=f"{name} has masked elements"):
        call(masked)


def test_a_masked_array_with_nothing_masked_is_an_array():
    out = np.ma.zeros(1, int)
    samesum.scatter_sum(np.ma.array([1, 2, 4], mask=False), ZEROS, 1, out=out)
    equal(out, [7])
    with pytest.raises(TypeError, match="out has masked elements"):
        samesum.gather(THREE, ZEROS, out=MASKED)


@pytest.mark.parametrize(
    "call",
    [
        lambda: samesum.add_n([[[1.0, 2.0]]], out=pd.DataFrame({"a": [0.0]}).assign(b=0.0)),
        lambda: samesum.add_n([[1.0]], out=deque([0.0])),
        lambda: samesum.index_add(out := deque([0.0]), [0], 1, out=out),
        lambda: samesum.RowSparse([0], [1.0], (1,)).add_to(deque([0.0])),
        lambda: samesum.allclose(1, 1, out=deque([False])),
        lambda: samesum.allclose(1, 1, out=[False]),
    ],
)
def test_an_out_that_would_be_copied_is_refused(call):
    with pytest.raises(TypeError, match="out is a"):
        call()


def test_an_out_that_numpy_can_view_is_written():
    out = array.array("d", [0])
    samesum.add_n([[1.5]], out=out)
    assert out[0] == 1.5


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: samesum.index_add([0.0, 0.0], [0], x), [2, 0]),
        (lambda x: samesum.index_add([0, 1], [0], [3], weights=x), [6, 1]),
        (lambda x: samesum.scatter_sum([3], [0], 1, weights=x), [6]),
        (lambda x: samesum.scatter_sum(3.0, [0], 1, dtype=x.dtype), [3]),
        (lambda x: samesum.index_add_backward([3.0], [0], 1, weights=x), [6]),
        (lambda x: samesum.gather([3.0], [0], weights=x), [6]),
        (lambda x: samesum.gather_dot([3.0], [0], x), [6]),
        (lambda x: samesum.coalesce([0], [3.0], 1, weights=x).values, [6]),
        (lambda x: samesum.add_n([[3.0], [1], x]), [6]),
        (lambda x: samesum.square_sum([[3.0]], 0, dtype=x.dtype), [9]),
        (lambda x: samesum.square_sum_backward([3.0], x), [12]),
        (lambda x: samesum.count_sketch([3.0], [0], x, 1), [6]),
        (lambda x: samesum.count_sketch_backward([3.0], [0], x), [6]),
    ],
)
def test_a_list_that_comes_first_takes_the_dtype_beside_it(put, call, expected):
    same(call(put(np.float32([2]))), np.float32(expected))


def test_whole_numbers_become_floats_beside_floats_and_never_the_reverse():
    same(samesum.index_add([0, 0], [0], [1.5]), np.array([1.5, 0]))
    same(samesum.index_add([0, 0], [], []), np.array([0, 0]))
    same(samesum.gather([3], [0], out=np.zeros(1, np.int8)), np.int8([3]))
    same(samesum.index_add([0.5], [0], np.int32([1])), np.array([1.5]))
    with pytest.raises(TypeError):
        samesum.index_add(np.int32([1]), [0], [0.5])


@pytest.mark.parametrize("shape", [(3, 1), (3, 1, 1)])
def test_weights_may_be_a_column(device, shape):
    x, weights = np.arange(12.0).reshape(3, 2, 2), np.array([1.0, 10, 100])
    for call in (
        lambda w: samesum.scatter_sum(x, [1, 0, 1], 2, weights=w, device=device),
        lambda w: samesum.scatter_sum(x[:, 0, 0], [1, 0, 1], 2, weights=w, device=device),
        lambda w: samesum.index_add_backward(x, [1, 0, 1], x.shape, weights=w, device=device),
        lambda w: samesum.gather(x, [1, 0, 1], weights=w, device=device),
        lambda w: samesum.coalesce([1, 0, 1], x, 2, weights=w, device=device).values,
    ):
        same(call(weights.reshape(shape)), call(weights))
