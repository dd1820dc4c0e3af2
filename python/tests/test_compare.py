"""allclose, compare and samesum.testing."""

from dataclasses import dataclass
from decimal import Decimal

import ml_dtypes
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays, mutually_broadcastable_shapes

import samesum
from float_modes import MODES, float_mode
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
        ([2**53 + 1, 0.5], [2**53, 0.5], "dtypes differ"),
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
    assert not found.differences
    assert bool(found) == (len(samesum.devices()) > 1)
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


@pytest.mark.parametrize(
    ("result", "devices", "reason"),
    [
        (1.0, [], "two devices, and 0 ran"),
        (1.0, ["cpu"], "two devices, and 1 ran"),
        (1.0, ["cpu", "cpu"], "two devices, and 1 ran"),
        (1.0, ["cuda", "cuda:0"], "two devices, and 1 ran"),
        *(
            (nothing, ["a", "b"], "the function returned")
            for nothing in (None, (), [], {}, np.ones((0, 3)), {"x": [None, torch.ones(0)]})
        ),
    ],
)
def test_compare_devices_fails_if_nothing_was_compared(result, devices, reason):
    found = compare_devices(lambda _: result, devices)
    assert not found
    assert not found.differences
    assert reason in str(found)


@pytest.mark.parametrize("result", [0, [0.0], (None, torch.ones(1, requires_grad=True) * 2)])
def test_compare_devices_passes_equal_results(result):
    assert compare_devices(lambda _: result, ["a", "b"])


@pytest.mark.parametrize("make", [np.zeros, torch.zeros, lambda n: [0] * n])
def test_compare_devices_sees_results_that_share_an_array(make):
    out = make(1)

    def function(device):
        out[0] = len(device)
        return out

    assert list(compare_devices(function, ["a", "bb", "c"]).differences) == ["bb"]


def record(*values, names="xy"):
    return np.array([values], list(zip(names, ("f8", "i8"), strict=True)))


def objects(*items):
    return np.array([*items, None], object)


@dataclass
class Outcome:
    value: object


KEYS = torch.zeros(1), torch.zeros(1)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (record(np.nan, 2), record(np.nan, 3)),
        (record(1, 10**6), record(1, 10**6 + 1)),
        (record(1, 2), record(1, 2, names="uv")),
        (objects([np.nan, 2]), objects([np.nan, 4])),
        (objects(np.nan), objects(Decimal("nan"))),
        (np.array([10**6]), np.array([10**6 + 1])),
        (np.uint64([2**63]), np.uint64([2**63 + 1])),
        ((np.ones(1), np.array([5])), (np.ones(1), np.array([6]))),
        (np.array([True]), np.array([False])),
        ({"a": {}}, {"b": {}}),
        ((1, ()), (1,)),
        ({0: 1.0}, (1.0,)),
        (dict(zip(KEYS, (1, 0), strict=True)), dict(zip(KEYS, (9, 0), strict=True))),
        (b"a\0", b"a"),
        (np.array(["NaT"], "M8[s]"), np.array([0], "M8[s]")),
    ],
)
def test_what_differs_is_neither_identical_nor_close(a, b):
    assert_same_bits(a, a)
    assert_close(a, a, equal_nan=True)
    with pytest.raises(AssertionError):
        assert_same_bits(a, b)
    with pytest.raises(AssertionError):
        assert_close(a, b, equal_nan=True)
    if not isinstance(a, np.ndarray) or a.dtype.kind not in "iu":
        with pytest.raises(AssertionError):
            assert_close(a, b, atol=1, equal_nan=True)


@pytest.mark.parametrize("hold", [lambda x: record(x, 1), objects, Outcome])
def test_floats_are_floats_wherever_they_are_held(hold):
    assert_close(hold(1.0), hold(1 + 1e-9))
    with pytest.raises(AssertionError, match="differ in bits"):
        assert_same_bits(hold(0.0), hold(-0.0))
    with pytest.raises(AssertionError, match="not close"):
        assert_close(hold(float("nan")), hold(float("nan")))


@pytest.mark.parametrize("mode", MODES)
def test_the_callers_mode_changes_no_verdict(mode):
    tiny, listed = np.float32([1e-42]), [np.float32(1e-42)]
    with float_mode(mode):
        assert_close(tiny, listed, 0, 0)
        for a, b in (np.zeros(1), listed), (objects(1e-320), objects(0.0)):
            with pytest.raises(AssertionError, match=r"\de-(4[23]|320)"):
                assert_close(a, b, 0, 0)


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
    with pytest.raises(AssertionError, match=f"by up to {gap:,}\n"):
        assert_close(a, b, rtol=0, atol=1)
    assert_close(a, b, rtol=0, atol=gap)
    assert_same_bits(a, a)


def test_row_ids_have_no_tolerance():
    a, b = (samesum.RowSparse([row], [1.0], (10**9,)) for row in (10**8, 10**8 + 1))
    with pytest.raises(AssertionError, match="rows"):
        assert_close(a, b)


def test_a_list_of_integers_is_never_rounded_to_be_compared():
    with pytest.raises(TypeError, match="a does not hold numbers of up to 64 bits"):
        samesum.allclose([2**63 + 2, -1], [2**63, -1], 0, 0)


def test_a_bound_in_ulps_sets_the_others_to_zero(put):
    near = put(np.float32([1 + 2**-22, 1e-9])), put(np.float32([1, 1e-9]))
    assert_close(*near, ulps=2)
    with pytest.raises(AssertionError, match=r"rtol=0, atol=0, ulps=1\)\nfirst at \[0\]"):
        assert_close(*near, ulps=1)
    mixed = put(np.float32([1 + 2**-23, 1e-9])), put(np.float32([1, 0]))
    assert_close(*mixed, ulps=1, atol=1e-8)
    for actual, expected in [mixed, (put(np.int32([1])), put(np.int32([2])))]:
        with pytest.raises(AssertionError):
            assert_close(actual, expected, ulps=9)
    with pytest.raises(ValueError, match="ulps is -1"):
        assert_close(*near, ulps=-1)


def test_devices_may_differ_within_a_bound():
    def result(name):
        return np.float32([np.nan, 1 + 2**-22 * (name == "b")])

    def agree(**bounds):
        return compare_devices(result, "ab", **bounds)

    assert [bool(agree(**x)) for x in ({}, {"ulps": 1}, {"atol": 1e-7})] == [False] * 3
    assert all(agree(**x) for x in ({"ulps": 2}, {"rtol": 1e-6}, {"atol": 1e-6}))
    assert "close to a" in str(agree(ulps=2))


def test_a_nan_that_differs_is_shown_with_its_bits(put):
    a, b = (put(np.uint32([x]).view(np.float32)) for x in (0x7FC00000, 0xFFC00001))
    with pytest.raises(AssertionError, match=r"nan \(0x7fc00000\) against nan \(0xffc00001\)"):
        assert_same_bits(a, b)


def test_float8_is_compared_bit_for_bit(torch_device):
    a, b = (torch.tensor([1, x]).to(torch.float8_e4m3fn).to(torch_device) for x in (0.0, -0.0))
    assert_same_bits(a, np.array([1, 0], ml_dtypes.float8_e4m3fn))
    with pytest.raises(AssertionError, match=r"in 1 of 2\nfirst at \[1\]: 0.0 against -0.0"):
        assert_same_bits(a, b)
    with pytest.raises(AssertionError, match="dtypes differ"):
        assert_same_bits(a, a.view(torch.float8_e5m2))
