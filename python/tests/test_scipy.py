"""Sketches of SciPy's sparse matrices."""

import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import torch

import samesum
from float_modes import MODES, float_mode
from support import noise, output_of, pairwise, same

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def messy(shape, count, dtype=np.float32):
    """COO in no order, with duplicates and zeros."""
    rng = np.random.default_rng(count)
    data = noise(rng, count, dtype)
    if data.dtype.kind == "c":
        data.imag = noise(rng, count)
        data.real[::11] = 0
    data[::7] = 0
    return sp.coo_array((data, tuple(rng.integers(0, n, count) for n in shape)), shape)


def unsorted_csr(x, index=np.int32):
    order = x.row.argsort(kind="stable")
    offsets = x.row[order].searchsorted(np.arange(x.shape[0] + 1)).astype(index)
    return sp.csr_array((x.data[order], x.col[order].astype(index), offsets), x.shape)


def forms(x):
    tidy = sp.csr_array(x.toarray())
    return [
        *(x, unsorted_csr(x), unsorted_csr(x.T, np.int64).T, tidy, sp.csc_matrix(tidy)),
        *(tidy.tocoo(), tidy.tocsc().tocoo(), tidy.tolil(), tidy.todok(), tidy.tobsr((2, 2))),
    ]


def by_the_rule(dense, h, s, out_dim):
    """Along axis 0, for `h` and `s` of (nnz, d)."""
    out = np.zeros((out_dim, dense.shape[1]), dense.dtype)
    if dense.dtype.kind == "c":
        out.real, out.imag = (by_the_rule(x, h, s, out_dim) for x in (dense.real, dense.imag))
        return out
    for bucket, line in np.ndindex(out.shape):
        k, j = np.nonzero((h == bucket) & (dense[:, line] != 0))
        if len(j):
            out[bucket, line] = pairwise(s[k, j].astype(dense.dtype) * dense[j, line])
    return out


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("shape", "count", "out_dim"),
    [((60, 6), 900, 3), ((60, 20), 500, 24), ((400, 4), 60, 5), ((8, 200), 90, 7), ((4, 2), 0, 3)],
)
def test_every_form_sums_the_nonzero_elements_by_column(dtype, shape, count, out_dim):
    x, rng = messy(shape, count, dtype), np.random.default_rng(0)
    h, s = rng.integers(0, out_dim, (1, shape[0])), noise(rng, (1, shape[0]), x.data.real.dtype)
    sketch = samesum.Sketch(1000, out_dim, seed=2**64 - 1, nnz=2)
    given = by_the_rule(x.toarray(), h, s, out_dim)
    seeded = by_the_rule(x.toarray(), *sketch.hashes(offset=9, length=shape[0]), out_dim)
    for form in forms(x):
        before = pickle.dumps(form)
        same(samesum.count_sketch(form, h, s, out_dim, axis=0), given)
        same(sketch.apply(form, axis=-2, offset=9), seeded)
        assert pickle.dumps(form) == before
        same(samesum.count_sketch(form.T, h, s, out_dim), given.T)
        same(sketch.apply(form.T, axis=1, offset=9), seeded.T)


def distinct(shape, count, dtype, repeats):
    """COO in no order and without zeros, in which only the first `repeats` places come again."""
    rng = np.random.default_rng(count)
    places = rng.choice(shape[0] * shape[1], count, replace=False)
    places = np.append(places, places[:repeats])
    data = noise(rng, len(places), dtype)
    if data.dtype.kind == "c":
        data.imag = noise(rng, len(places))
    return sp.coo_array((data, np.unravel_index(places, shape)), shape)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("repeats", [0, 12])
@pytest.mark.parametrize("out_dim", [3, 40, 700])
@pytest.mark.parametrize("shape", [(30, 8), (300, 8), (3000, 8)])
def test_unsorted_lines_have_the_bits_of_sorted_ones(shape, out_dim, repeats, dtype):
    """In cells that are full, that mostly hold two addends or fewer, and that are mostly empty."""
    x, rng = distinct(shape, 200, dtype, repeats), np.random.default_rng(0)
    h = (rng.random((1, shape[0])) ** 3 * out_dim).astype(np.int64)
    s, dense = noise(rng, h.shape, x.data.real.dtype), x.toarray()
    by_column = unsorted_csr(x.T).T
    expected = by_the_rule(dense, h, s, out_dim)
    same(samesum.count_sketch(by_column, h, s, out_dim, axis=0), expected)
    same(samesum.count_sketch(by_column.T, h, s, out_dim), expected.T)
    expected[-1] = 0
    same(samesum.count_sketch(by_column, h, s, out_dim - 1, axis=0, bounds="skip"), expected[:-1])
    for nnz in (1, 3):
        sketch = samesum.Sketch(shape[0], out_dim, seed=3, nnz=nnz)
        same(sketch.apply(by_column, axis=0), sketch.apply(sp.csr_array(dense), axis=0))


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array, sp.coo_array])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_a_full_matrix_has_the_dense_bits_under_every_option(device, form, dtype):
    rng = np.random.default_rng(0)
    dense = noise(rng, (30, 16)).view(dtype)
    h, s = rng.integers(0, 4, 30), noise(rng, 30)
    sketch, plan = (
        samesum.Sketch(50, 4, seed=1, nnz=3),
        samesum.Plan(h - 1, 4, bounds="skip", device=device),
    )

    def hashed(h, s=s, **more):
        return lambda x, **options: samesum.count_sketch(x, h, s, 4, axis=0, **more, **options)

    for call in [
        lambda x, **options: sketch.apply(x, axis=0, offset=20, **options),
        hashed(h.tolist(), s.tolist(), dtype=dtype),
        hashed(torch.tensor(h), torch.tensor(s)),
        hashed(h - 2, bounds="wrap"),
        hashed(h * 2 - 1, bounds="skip"),
        hashed(np.where(h == 1, np.nan, h / 2), bounds="skip"),
        hashed(np.sort(h).astype(np.uint8), sorted=True),
        hashed(plan),
    ]:
        for alpha in (1, -0.3, np.array(2, np.float32)):
            same(call(form(dense), alpha=alpha, device=device), call(dense, alpha=alpha))
        np.testing.assert_allclose(call(form(dense), ordered=False), call(dense), atol=1e-2)
        for accumulate in (False, True):
            for columns in (slice(dense.shape[1]), slice(None, None, 2)):
                ours, theirs = np.ones((2, 4, 2 * dense.shape[1]), dtype)
                out = ours[:, columns]
                assert call(form(dense), out=out, accumulate=accumulate, device=device) is out
                call(dense, out=theirs[:, columns], accumulate=accumulate)
                same(ours, theirs)


@pytest.mark.parametrize("special", [1e-42, 3e38, np.inf, -np.nan])
@pytest.mark.parametrize("weight", [1, 0, 1e-10])
def test_special_values_have_the_same_bits_with_and_without_a_sort(special, weight):
    x = messy((60, 20), 400).tocsr()
    x.data[::2] = special
    rng = np.random.default_rng(0)
    h, s = rng.integers(0, 24, 60), rng.choice(np.float32([-1, -weight, weight]), 60)
    sorted_ = samesum.count_sketch(x, h, s, 24, axis=0, out=np.ones((24, 20), np.float32))
    same(samesum.count_sketch(x, h, s, 24, axis=0), sorted_)
    torch.set_flush_denormal(True)
    try:
        flushed = samesum.count_sketch(x, h, s, 24, axis=0)
    finally:
        torch.set_flush_denormal(False)
    same(flushed, sorted_)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_the_callers_mode_changes_neither_duplicates_nor_weights(mode, dtype):
    x, rng = messy((60, 6), 900, dtype), np.random.default_rng(0)
    tiny = np.finfo(dtype).tiny
    x.data[x.col < 3] *= tiny / 4
    h, s = rng.integers(0, 24, 60), (rng.normal(size=60) * rng.choice([1, tiny], 60)).tolist()

    def sketches(form):
        seeded = samesum.Sketch(10**6, 24, seed=1, nnz=3).apply(form, axis=0)
        return np.stack([samesum.count_sketch(form, h, s, 24, axis=0), seeded])

    for form in forms(x)[:4]:
        with float_mode(mode):
            found = sketches(form)
        same(found, sketches(form))


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_the_order_of_duplicates_changes_no_exact_sketch(dtype):
    addends, place = np.array([2**24, 1, 1, 1, -(2**24)], dtype), np.ones(5, int)
    for shift in range(5):
        x = sp.coo_array((np.roll(addends, shift), (place, place)), (2, 2))
        for form in x, unsorted_csr(x), unsorted_csr(x).T:
            found = samesum.count_sketch(form, [0, 0], [1, 1], 1, exact=True)
            same(found, np.array([[0], [3]], dtype))


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize("shape", [(60, 6), (2000, 4)])
def test_counts_are_sketched_as_floats(dtype, shape):
    x = messy(shape, 500)
    x.data = (np.arange(500) % 201).astype(dtype)
    sketch, floats = samesum.Sketch(shape[0], 8, seed=1, nnz=3), sp.csr_array(x.toarray() * 1.0)
    h, s = (part[0] for part in sketch.hashes())
    for form in forms(x):
        before = pickle.dumps(form)
        same(sketch.apply(form, axis=0), sketch.apply(floats, axis=0))
        same(sketch.apply(form.T, axis=1), sketch.apply(floats.T, axis=1))
        same(sketch.apply(form, axis=0, dtype="f4"), sketch.apply(floats.astype("f4"), axis=0))
        same(*(samesum.count_sketch(each, h, s, 8, axis=0) for each in (form, floats)))
        assert pickle.dumps(form) == before


def test_integers_vectors_and_empty_shapes():
    counts, h, s = np.int32([[1, 0, 2], [0, 3, 4]]), [1, 0, 1], [1, 1, -1]
    for dense in (counts, counts.astype(np.int8), counts[0], counts[:0], counts * 0):
        for form in (sp.csr_array, sp.coo_array):
            same(samesum.count_sketch(form(dense), h, s, 2), samesum.count_sketch(dense, h, s, 2))
    for form in (sp.csr_array, sp.csc_array, sp.coo_array):
        same(samesum.Sketch(0, 2, seed=1).apply(form((0, 3)), axis=0), np.zeros((2, 3)))
        same(samesum.count_sketch(form((3, 2)), [0, 0], [1, 1], 0, bounds="skip"), np.zeros((3, 0)))


@pytest.mark.parametrize("in_dim", [10**10, 2**62])
def test_time_and_memory_follow_the_stored_entries(in_dim):
    x, sketch = messy((in_dim, 3), 1000), samesum.Sketch(in_dim, 8, seed=5, nnz=3)
    x.data[x.data == 0] = 1
    tracemalloc.start()
    found = [sketch.apply(x, axis=0), sketch.apply(x.tocsc(), axis=0)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**6
    for line in range(3):
        own = samesum.coalesce(x.row[x.col == line], x.data[x.col == line], in_dim)
        for sums in found:
            same(sums[:, line], sketch.apply(own, axis=0))


def damaged(part, value):
    x = sp.csr_array(np.ones((2, 3)))
    getattr(x, part)[1] = value
    return x


@pytest.mark.parametrize(
    ("change", "kind", "message"),
    [
        ({"h": [0, 1, 2]}, IndexError, r"^count_sketch_matrix: h\[2\] is 2"),
        ({"h": [1, 0, 1], "sorted": True}, ValueError, "h is said to be sorted"),
        ({"h": [0, 1]}, ValueError, r"x has shape \(2, 3\), not \(2, 2\)"),
        ({"h": samesum.Plan([0, 1, 1], 3)}, ValueError, "the plan is for extents"),
        ({"s": [1, 1]}, ValueError, "s has shape"),
        ({"s": [1, 1, 1j]}, TypeError, "s is c128, but must be real"),
        ({"s": np.ones(3, np.float32)}, TypeError, "s is f32"),
        ({"alpha": 1j}, TypeError, "alpha"),
        ({"axis": 2}, ValueError, "axis is 2"),
        ({"bounds": "clip"}, ValueError, "bounds is 'clip'"),
        ({"dtype": "float32"}, TypeError, "dtype is float32"),
        ({"out": np.ones((2, 3))}, ValueError, r"out has shape \(2, 3\), but .* \(2, 2\)"),
        ({"out": np.ones((2, 2), np.float32)}, TypeError, "out is f32"),
        ({"out": np.broadcast_to(1.0, (2, 2))}, ValueError, "out is read-only"),
        ({"out": torch.ones(2, 2)}, TypeError, "out is f32"),
        ({"out": None, "accumulate": True}, ValueError, "accumulate needs out"),
        ({"x": sp.csr_array(np.ones((2, 3), bool))}, TypeError, "x is bool"),
        ({"x": damaged("indices", 3)}, IndexError, r"x.columns\[1\] is 3, outside 0..2"),
        ({"x": damaged("indices", -1)}, IndexError, r"x.columns\[1\] is -1"),
        ({"x": damaged("indptr", 7)}, ValueError, r"x.rows\[1\] is 7"),
    ],
)
def test_bad_input_raises_and_leaves_out_as_it_was(change, kind, message):
    out = np.full((2, 2), 7.0)
    good = {"x": sp.csr_array(np.ones((2, 3))), "h": [0, 1, 1], "s": [1, 1, 1], "out": out}
    with pytest.raises(kind, match=message):
        samesum.count_sketch(**good | change, out_dim=2)
    same(out, np.full((2, 2), 7.0))


def test_bad_offsets_integer_results_and_overlaps_are_refused():
    x, sketch = sp.csr_array(np.ones((2, 3))), samesum.Sketch(3, 3, seed=1)
    with pytest.raises(ValueError, match="3 columns from offset 1 do not lie within in_dim 3"):
        sketch.apply(x, axis=1, offset=1)
    with pytest.raises(TypeError, match="out is i64"):
        sketch.apply(x.astype(int), axis=1, out=np.ones((2, 3), int))
    with pytest.raises(ValueError, match=r"x.values overlaps out"):
        sketch.apply(x, axis=1, out=x.data.reshape(2, 3))
    out = np.ones((2, 3))
    with pytest.raises(ValueError, match="s overlaps out"):
        samesum.count_sketch(x, [0, 1, 2], out[0], 3, out=out)


def test_scipy_is_not_imported():
    code = """
        import sys, samesum
        samesum.count_sketch([1.0], [0], [1], 1), samesum.Sketch(1, 1, seed=1).apply([1.0], axis=0)
        print("scipy" in sys.modules)
    """
    assert output_of(code) == "False"
