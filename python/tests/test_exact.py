"""``exact=True`` in the plain functions, against an oracle in fractions."""

import math

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import samesum
from exact_oracle import accumulator, cancelling, exact_scatter, hard, rounded_sum
from support import FLOATS, generators, same, to_numpy, whole

SIZE = 5
lengths, widths = st.sampled_from([1, 7, 30, 64, 65, 700]), st.sampled_from([1, 2, 5, 9, 17])
LARGEST, SMALLEST = float(np.finfo(np.float32).max), 2.0**-149


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("addends", "total"),
    [
        ([2**24, 1, 1, 1, -(2**24)], 3),
        ([2**24, 1], 2**24),
        ([2**24, 1, SMALLEST], 2**24 + 2),
        ([2**24 + 2, 1, -SMALLEST], 2**24 + 2),
        ([1e30, 1, SMALLEST, -1e30, -1], SMALLEST),
        ([LARGEST, LARGEST, -LARGEST], LARGEST),
        ([LARGEST, 2**103], math.inf),
        ([LARGEST, 2**103, -SMALLEST], LARGEST),
        ([-0.0, -0.0], 0),
        ([LARGEST, LARGEST, -math.inf], -math.inf),
        ([math.inf, 1, -math.inf], math.nan),
    ],
)
def test_sums_worked_out_by_hand(device, addends, total):
    values, index = np.float32(addends), np.zeros(len(addends), int)
    same(samesum.scatter_sum(values, index, 1, exact=True, device=device), np.float32([total]))
    same(exact_scatter(values, index, 1), np.float32([total]))


@given(rng=generators)
def test_the_oracle_agrees_with_fsum(rng):
    addends = np.ldexp(rng.normal(size=20), rng.integers(-1074, 1000) + rng.integers(-60, 9, 20))
    assert (rounded_sum(addends) or 0) == math.fsum(addends)


@given(rng=generators, entries=lengths, width=widths, data=st.data())
@settings(max_examples=80)
def test_order_zeros_and_method_change_no_bit(device, rng, entries, width, data):
    # OpenCL takes seconds to build each dtype's kernels.
    dtype = data.draw(st.sampled_from([np.float32] if "opencl" in device else FLOATS))
    index, values = hard(rng, entries, width, SIZE, dtype)
    expected = exact_scatter(values, index, SIZE)

    def check(values, index, **how):
        same(samesum.scatter_sum(values, index, SIZE, exact=True, device=device, **how), expected)

    check(values, index)
    zeros = rng.choice([0.0, -0.0], (rng.integers(100), width)).astype(dtype)
    index = np.concatenate([index, rng.integers(0, SIZE, len(zeros))])
    values, order = np.concatenate([values, zeros]), rng.permutation(len(index))
    check(values[order], index[order], ordered=False)
    check(values, samesum.Plan(index[order], SIZE, device=device), source=order)
    order = index.argsort()
    check(values[order], index[order], sorted=True)
    offsets = index[order].searchsorted(np.arange(SIZE + 1))
    check(values[order], samesum.Plan.from_offsets(offsets, len(index), device=device))


@given(rng=generators, entries=lengths, width=widths, dtype=st.sampled_from(FLOATS))
def test_products_are_rounded_and_the_sum_is_scaled_and_added(rng, entries, width, dtype):
    (index, values), wide = hard(rng, entries, width, SIZE, dtype), accumulator(dtype)
    weights, start = rng.uniform(0.1, 1, entries).astype(wide), whole(rng, (SIZE, width), wide)
    with np.errstate(all="ignore"):
        products = values.astype(wide) * weights[:, None]
        expected = exact_scatter(products, index - 1, SIZE, start, -0.3).astype(dtype)
    how = {"weights": weights, "alpha": -0.3, "bounds": "skip", "exact": True}
    same(samesum.index_add(start.astype(dtype), index - 1, values, **how), expected)


def test_a_sum_of_zero_leaves_its_element_alone_and_keeps_its_row(device):
    index, values, how = [1, 1], np.float32([3, -3]), {"exact": True, "device": device}
    start = np.float32([-0.0, -0.0])
    same(samesum.index_add(start, index, values, **how), start)
    same(samesum.scatter_sum(values, index, 2, alpha=-np.inf, **how), np.float32([0, 0]))
    sums = samesum.coalesce(index, values, 2, **how)
    assert (sums.rows.tolist(), sums.values.tolist()) == ([1], [0])


def test_integers_wrap_as_they_do_without_it():
    same(samesum.scatter_sum(np.int8([100, 100]), [0, 0], 1, exact=True), np.int8([-56]))


def by_add_n(zeros, i, v, **how):
    parts = [samesum.RowSparse(i[k : k + 1], v[k : k + 1], zeros.shape) for k in range(len(i))]
    return samesum.add_n(parts, **how).to_dense()


# Each adds the rows of v to zeros, at i.
SUMS = {
    "index_add": lambda z, i, v, **how: samesum.index_add(z, i, v, **how),
    "scatter_sum": lambda z, i, v, **how: samesum.scatter_sum(v, i, SIZE, **how),
    "index_add_backward": lambda z, i, v, **how: samesum.index_add_backward(
        v, (ids := to_numpy(i)).argsort().tolist(), z.shape, source=sorted(ids.tolist()), **how
    ),
    "add_along_axis": lambda z, i, v, **how: samesum.add_along_axis(z, i[:, None], v, 0, **how),
    "coalesce": lambda z, i, v, **how: samesum.coalesce(i, v, SIZE, **how).to_dense(),
    "add_n": by_add_n,
    "count_sketch": lambda z, i, v, **how: samesum.count_sketch(
        v, i, [1] * len(i), SIZE, axis=0, **how
    ),
}


@pytest.mark.parametrize("name", SUMS)
def test_each_operation_sums_exactly(device, rng, name):
    index, values = hard(rng, 90, 12, SIZE, np.float32)
    found = SUMS[name](np.zeros((SIZE, 12), np.float32), index, values, exact=True, device=device)
    same(found, exact_scatter(values, index, SIZE))


@pytest.mark.parametrize("name", SUMS)
def test_each_librarys_arrays_are_summed_exactly(put, rng, name):
    index, values = cancelling(rng, 90, 3, SIZE)
    arrays = map(put, (np.zeros((SIZE, 3), np.float32), index, values))
    same(SUMS[name](*arrays, exact=True), exact_scatter(values, index, SIZE))


@pytest.mark.parametrize("name", SUMS)
def test_each_part_of_complex_data_is_summed_exactly(rng, name):
    index, values = cancelling(rng, 90, 4, SIZE)
    zeros = np.zeros((SIZE, 2), np.complex64)
    found = SUMS[name](zeros, index, values.view(np.complex64), exact=True)
    same(found.view(np.float32), exact_scatter(values, index, SIZE))


def test_a_mean_divides_the_exact_sum(put, rng):
    index, values = hard(rng, 200, 12, SIZE, np.float32)
    expected = exact_scatter(values, index, SIZE + 1, is_mean=True)
    for where in (index, index[:, None].repeat(12, 1)):
        same(samesum.scatter_mean(put(values), put(where), SIZE + 1, exact=True), expected)


def test_dense_arrays_are_added_exactly(device, rng):
    index, values = hard(rng, 30, 40, 1, np.float32)
    same(samesum.add_n(values, exact=True, device=device), exact_scatter(values, index, 1)[0])


def test_a_lone_minus_zero_is_no_addend_in_a_sketchs_backward(device):
    found = samesum.count_sketch_backward(
        np.float32([0, 2]), [0, 1], [-1, -1], exact=True, device=device
    )
    same(found, np.float32([0, -2]))


def test_a_seeded_sketch_and_its_transpose_are_exact(device, rng):
    sketch, how = samesum.Sketch(60, 9, seed=1, nnz=4), {"axis": 0, "exact": True, "device": device}
    h, s = sketch.hashes(dtype="float32")
    x, y = (rng.choice(np.float32([2**30, -(2**30), 1, 3]), (n, 6)) for n in (60, 9))
    addends = (s[..., None] * x).reshape(-1, 6)
    same(sketch.apply(x, **how), exact_scatter(addends, h.ravel(), 9))
    addends = (s[..., None] * y[h]).reshape(-1, 6)
    same(sketch.transpose(y, **how), exact_scatter(addends, np.tile(np.arange(60), 4), 60))


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("buckets", [SIZE, 1000])
def test_a_sparse_matrix_has_the_exact_sketch_of_its_dense_form(rng, form, buckets):
    h, x = cancelling(rng, 90, 4, SIZE)
    x[:, 1] *= rng.random(90) < 0.5
    matrix, how = scipy.sparse.coo_array(x).asformat(form), {"axis": 0, "exact": True}
    found = samesum.count_sketch(matrix, h, np.ones(90, np.float32), buckets, **how)
    same(found, exact_scatter(x, h, buckets))
    sketch = samesum.Sketch(90, buckets, seed=1, nnz=2)
    same(sketch.apply(matrix, **how), sketch.apply(x, **how))
