"""Sketches against SciPy's sparse products."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import samesum
from support import equal, generators, same, whole


def matrix(h, s, out_dim):
    columns = np.broadcast_to(np.arange(h.shape[-1]), h.shape)
    entries = (s.ravel(), (h.ravel(), columns.ravel()))
    return scipy.sparse.coo_array(entries, (out_dim, h.shape[-1]))


@given(generators, st.integers(0, 30), st.sampled_from(["integers", "floats", "plan"]))
def test_count_sketch_and_its_backward_match_a_sparse_product(device, rng, columns, kind):
    h, s = rng.integers(0, 5, columns), whole(rng, columns)
    x, grad, expected = whole(rng, (3, columns)), whole(rng, (5, 2)), matrix(h, s, 5)
    if kind == "floats":  # as MXNet stores them
        h, s = h[None].astype(np.float32), s[None]
    if kind == "plan":
        h = samesum.Plan(h, 5, device=device)
    equal(samesum.count_sketch(x, h, s, 5, device=device), x @ expected.T)
    equal(samesum.count_sketch_backward(grad, h, s, axis=0, device=device), expected.T @ grad)


@given(generators, st.integers(0, 2**64 - 1), st.sampled_from([1, 4]), st.integers(0, 20))
def test_a_seeded_sketch_is_the_matrix_of_its_hashes(device, rng, seed, nnz, offset):
    sketch = samesum.Sketch(20, 6, seed=seed, nnz=nnz)
    chunk = matrix(*sketch.hashes(device=device), 6).toarray()[:, offset:]
    x, y = whole(rng, (20 - offset, 3)), whole(rng, (2, 6))
    equal(sketch.apply(x, axis=0, offset=offset, device=device), chunk @ x)
    equal(sketch.transpose(y, axis=-1, offset=offset, device=device), y @ chunk)


def test_a_row_sparse_input_is_sketched_as_its_dense_form(device):
    sketch = samesum.Sketch(9, 4, seed=3)
    x = samesum.RowSparse([2, 7], [[1.0, 2.0], [3.0, 4.0]], (9, 2))
    equal(sketch.apply(x, axis=0, device=device), sketch.apply(x.to_dense(), axis=0))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32])
def test_dense_and_row_sparse_counts_are_sketched_as_floats(put, dtype):
    sketch, x = samesum.Sketch(3, 3, seed=3, nnz=2), np.array([200, 0, 201]).astype(dtype)
    expected, s = sketch.apply(x * 1.0, axis=0), np.float32([0.5, 1, 1])
    for counts in put(x), x.tolist(), samesum.RowSparse([0, 2], put(x[::2]), (3,)):
        same(sketch.apply(counts, axis=0), expected)
        same(sketch.apply(counts, axis=0, dtype="f4"), sketch.apply(x.astype("f4"), axis=0))
    same(sketch.transpose(put(x), axis=0), sketch.transpose(x * 1.0, axis=0))
    same(samesum.count_sketch(put(x), [0, 0, 0], put(s), 1), (x @ s)[None].astype("f4"))


def test_hashes_of_a_chunk_are_those_columns_of_the_whole():
    sketch = samesum.Sketch(9, 4, seed=3, nnz=2)
    h, s = sketch.hashes(offset=2, length=3, dtype=np.float32)
    same(h, sketch.hashes()[0][:, 2:5])
    same(s, sketch.hashes()[1][:, 2:5].astype(np.float32))


@pytest.mark.parametrize(("seed", "nnz"), [(-1, 1), (2**64, 1), (0, 0), (0, 5)])
def test_a_bad_sketch_is_refused_when_it_is_made(seed, nnz):
    with pytest.raises(ValueError, match=r"Sketch: (seed|nnz) is"):
        samesum.Sketch(9, 4, seed=seed, nnz=nnz)
