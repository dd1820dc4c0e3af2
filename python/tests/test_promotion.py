"""Bools, the integers that C lacks, and results that are wider than their data."""

import numpy as np
import pytest

import samesum
from support import bfloat16, noise, same

INTEGERS = [np.int16, np.uint16, np.uint32, np.uint64]
INDEX, ROWS = np.int32([4, 0, 4, 2, 0, 4, 2, 4]), 6
SOURCE = np.int32([7, 0, 3, 3, 1, 6, 5, 2])


def anything(rng, dtype, rows=8):
    """From the whole range, so that sums wrap and top bits are set."""
    if dtype is bool:
        return rng.random((rows, 3)) < 0.5
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, (rows, 3), dtype, endpoint=True)


def added(table, values):
    total = table.copy()
    np.add.at(total, INDEX, values)
    return total


def by_row(values, reduce):
    groups = (values[row == INDEX] for row in range(ROWS))
    return np.array([reduce(x) if len(x) else [0] * 3 for x in groups], values.dtype)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def put(put, request):
    """JAX keeps 64-bit integers."""
    if not request.node.callspec.params["put"].startswith("jax"):
        return put

    def put_wide(array):
        with pytest.importorskip("jax").enable_x64(True):
            return put(array)

    return put_wide


@pytest.mark.parametrize("dtype", INTEGERS)
def test_sums_wrap_as_numpys_do(rng, put, dtype):
    values, table, index = anything(rng, dtype), anything(rng, dtype, ROWS), put(INDEX)
    sums = added(np.zeros_like(table), values)
    same(samesum.scatter_sum(put(values), index, ROWS), sums)
    same(samesum.index_add(put(table), index, put(values)), added(table, values))
    same(samesum.coalesce(index, put(values), ROWS).to_dense(), sums)
    same(samesum.add_n(put(x) for x in (table, sums)), table + sums)


@pytest.mark.parametrize("dtype", [*INTEGERS, bool])
def test_extremes_and_gathers_keep_the_dtype(rng, put, dtype):
    values, index = anything(rng, dtype), put(INDEX)
    largest, position = samesum.scatter_max(put(values), index, ROWS)
    same(largest, by_row(values, lambda x: x.max(0)))
    same(position, samesum.scatter_max(values.astype(float), INDEX, ROWS)[1])
    same(samesum.scatter_min(put(values), index, ROWS)[0], by_row(values, lambda x: x.min(0)))
    same(samesum.gather(put(values), index), values[INDEX])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_means_round_down_and_never_wrap(rng, dtype):
    values = anything(rng, dtype)
    expected = by_row(values, lambda x: x.astype(object).sum(0) // len(x))
    same(samesum.scatter_mean(values, INDEX, ROWS), expected)


@pytest.mark.parametrize("dtype", [*INTEGERS, ">u4", ">i2"])
def test_tables_are_updated_in_place_in_any_layout(rng, dtype):
    native = np.dtype(dtype).newbyteorder("=")
    values, start = anything(rng, native), anything(rng, native, ROWS)
    weights, table = anything(rng, native)[:, 0], np.zeros((3, 2 * ROWS), dtype).T[::2]
    table[...] = start
    options = {"source": SOURCE, "weights": weights, "alpha": 3}
    assert samesum.index_add(table, INDEX, values.astype(dtype), out=table, **options) is table
    start = added(start, 3 * weights[:, None] * values[SOURCE])
    same(table.astype(native), start)
    samesum.scatter_max(values, INDEX, ROWS, a=table, out=(table, np.empty(table.shape, int)))
    np.maximum.at(start, INDEX, values)
    same(table.astype(native), start)
    samesum.assign(table, [1], [5, 6, 7], out=table)
    samesum.RowSparse([1], values[:1], table.shape).add_to(table)
    start[1] = values[0] + native.type([5, 6, 7])
    same(table.astype(native), start)


def test_a_mask_is_counted(rng, put):
    mask = anything(rng, bool)
    counts = added(np.zeros((ROWS, 3), np.int64), mask)
    same(samesum.scatter_sum(put(mask), put(INDEX), ROWS), counts)
    same(samesum.index_add(put(counts), put(INDEX), put(mask)), 2 * counts)
    same(samesum.scatter_mean([True, False, True, True], [0, 0, 0, 0], 1), np.float64([0.75]))


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (np.uint8, "int64"),
        (np.int8, "int16"),
        (np.uint32, "uint64"),
        (np.int32, "float64"),
        (np.float32, "float64"),
        (bfloat16, "float64"),
    ],
)
def test_a_wider_dtype_gives_the_bits_of_converted_data(rng, narrow, wide):
    is_integer = np.issubdtype(narrow, np.integer)
    values = anything(rng, narrow) if is_integer else noise(rng, (8, 3), narrow)
    converted, weights = values.astype(wide), values[:, 0]
    same(
        samesum.scatter_sum(values, INDEX, ROWS, weights=weights, dtype=wide),
        samesum.scatter_sum(converted, INDEX, ROWS, weights=converted[:, 0]),
    )
    same(samesum.add_n([values, values], dtype=wide), converted + converted)


@pytest.mark.parametrize(
    ("table", "values", "error", "message"),
    [
        (np.int16, np.uint16([1, 2]), TypeError, "int16, which cannot hold all values of uint16"),
        (np.uint64, np.int8([1, 2]), TypeError, "uint64, which cannot hold all values of int8"),
        (bool, np.array([True, True]), TypeError, "bool, which cannot hold a sum"),
        (np.uint16, [1, 70000], ValueError, "does not fit uint16"),
        (np.uint16, np.uint16([1, 2, 3]), ValueError, "does not broadcast"),
        (np.float64, np.float32([1, 2]), TypeError, "f32"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(table, values, error, message):
    out = np.ones(2, table)
    with pytest.raises(error, match=message):
        samesum.index_add(out, [0, 1], values, out=out)
    same(out, np.ones(2, table))


def test_a_bad_index_leaves_a_converted_table_as_it_was():
    out = np.ones(2, np.int16)
    with pytest.raises(IndexError, match=r"index\[1\] is 2"):
        samesum.index_add(out, [0, 2], 1, out=out)
    same(out, np.ones(2, np.int16))
