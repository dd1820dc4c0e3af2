"""allclose, compare and samesum.testing."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays, mutually_broadcastable_shapes

import samesum
from samesum.testing import assert_close, assert_same_bits, compare_devices
from support import bfloat16

NEAR_ONE = st.sampled_from([0.0, -0.0, 1.0, 1 + 2**-18, 1 + 2**-13, np.inf, -np.inf, np.nan])


@given(st.data(), st.sampled_from([np.float32, np.float64]), st.booleans())
def test_verdicts_and_reports_match_numpy(device, data, dtype, equal_nan):
    shapes = data.draw(mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_dims=3))
    a, b = (data.draw(arrays(dtype, shape, elements=NEAR_ONE)) for shape in shapes.input_shapes)
    found = samesum.allclose(a, b, equal_nan=equal_nan, device=device)
    assert found is np.allclose(a, b, equal_nan=equal_nan)
    far = np.argwhere(~np.isclose(a, b, equal_nan=equal_nan))
    report = samesum.compare(a, b, equal_nan=equal_nan, device=device)
    assert report.mismatches == len(far)
    assert report.first_mismatch == (tuple(far[0]) if len(far) else None)


@pytest.mark.parametrize(
    ("a", "b"), [(np.float16([0.1]), 0.1), (np.float16([0.1]), [0.1]), ([1.0], [1]), (2, [2.0])]
)
def test_lists_and_numbers_are_promoted_as_in_numpy(a, b):
    assert samesum.allclose(a, b) is np.allclose(a, b)


@pytest.mark.parametrize("dtype", [np.bool_, np.int32])
def test_a_verdict_can_go_into_an_array(device, dtype):
    out = np.zeros((), dtype)
    assert samesum.allclose([1.0], [1.0], out=out, device=device) is out
    assert out == 1


def test_integers_are_compared_exactly(device):
    report = samesum.compare(np.int32([0, 2**31 - 1]), np.int32([0, -(2**31)]), device=device)
    assert (report.max_ulp, report.max_ulp_at) == (2**32 - 1, (1,))


def test_assert_close_prints_the_values_and_the_report(put):
    actual = put(np.array([[1, 2], [3, 4]], bfloat16))
    assert_close(actual, [[1, 2], [3, 4]])
    with pytest.raises(AssertionError) as failure:
        assert_close(actual, np.float32([[1, 2], [3.5, 4]]))
    assert "first at [1, 0]: 3.0 against 3.5" in str(failure.value)
    assert "max absolute    0.5 at [1, 0]" in str(failure.value)


@pytest.mark.parametrize(
    ("actual", "expected", "message"),
    [
        (np.zeros(2), -np.zeros(2), "differ in bits"),
        (np.array([np.nan]), -np.array([np.nan]), "differ in bits"),
        (np.zeros(2), np.zeros(1), "shapes differ"),
        (np.zeros(2), np.zeros(2, np.float32), "dtypes differ"),
        ({"a": 1}, {"b": 1}, "structures differ"),
        ({"a": (1, True)}, {"a": (1, False)}, r"\['a'\]\[1\]: the arrays differ"),
        (samesum.RowSparse([0], [1], (2,)), samesum.RowSparse([1], [1], (2,)), r"\.rows: "),
    ],
)
def test_assert_same_bits_says_what_differs(actual, expected, message):
    assert_same_bits(actual, actual)
    with pytest.raises(AssertionError, match=message):
        assert_same_bits(actual, expected)


def test_compare_devices_visits_every_device():
    values = np.random.default_rng(0).normal(size=999).astype(np.float32)
    found = compare_devices(lambda device: samesum.scatter_sum(values, [0] * 999, 1, device=device))
    assert found
    assert list(found.results) == [str(device) for device in samesum.devices()]


def test_compare_devices_reports_differences_and_refusals():
    def function(device):
        if device == "small":
            raise NotImplementedError("no f64")
        return [1.0, 3.0 if device == "faulty" else 2.0]

    found = compare_devices(function, ["cpu", "sound", "faulty", "small"])
    assert not found
    assert list(found.differences) == ["faulty"]
    for line in ("identical to cpu", "first at [1]: 3.0 against 2.0", "unsupported: no f64"):
        assert line in str(found)
    assert not compare_devices(function, ["small"])


TOP = 2**64 - 1


@pytest.mark.parametrize(
    ("a", "b", "gap"),
    [
        (np.uint64([TOP]), np.uint64([0]), TOP),
        (np.uint64([TOP]), np.int64([-1]), TOP + 1),
        (np.uint64([2**63]), np.int64([2**63 - 3]), 3),
        ([2**63 + 2, -1], [2**63, -1], 2),
        (2**80 + 2, 2**80, 2),
    ],
)
def test_integers_beyond_int64_are_compared_exactly(a, b, gap):
    with pytest.raises(AssertionError, match=f"max ULPs +{gap:,} at"):
        samesum.testing.assert_close(a, b, rtol=0, atol=1)
    samesum.testing.assert_close(a, b, rtol=0, atol=gap)
    samesum.testing.assert_same_bits(a, a)


def test_row_ids_have_no_tolerance():
    a, b = (samesum.RowSparse([row], [1.0], (10**9,)) for row in (10**8, 10**8 + 1))
    with pytest.raises(AssertionError, match="rows"):
        samesum.testing.assert_close(a, b)


def test_a_list_of_integers_is_never_rounded_to_be_compared():
    with pytest.raises(TypeError, match="a does not hold real numbers of up to 64 bits"):
        samesum.allclose([2**63 + 2, -1], [2**63, -1], 0, 0)
