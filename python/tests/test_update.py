"""An optimiser's update, on arrays."""

import ml_dtypes
import numpy as np
import pytest

import samesum
import update_rule
from support import bfloat16, noise, same, to_numpy
from update_rule import RULES, new_state


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("dtype", "width"), [("f4", 5), ("f4", 64), ("f4", 2500), ("f8", 37)])
def test_steps_have_the_bits_of_the_rule(device, rule, dtype, width):
    rng = np.random.default_rng(width)
    table = noise(rng, (40, width), dtype)
    found, expected = ([table.copy(), *new_state(rule, table)] for _ in range(2))
    for step in (1, 2, 3):
        rows, values = np.sort(rng.permutation(40)[:25]), noise(rng, (25, width), dtype)
        grad = samesum.RowSparse(rows, values, table.shape)
        options = {"lr": 0.1, "weight_decay": 0.01 * (step > 1), "step": step}
        assert samesum.update(found[0], grad, rule, found[1:], **options, device=device) is found[0]
        update_rule.update(expected[0], rows, values, rule, expected[1:], **options)
    for pair in zip(found, expected, strict=True):
        same(*pair)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_an_unsummed_gradient_gives_the_bits_of_coalesce_and_update(device, rule, dtype):
    rng, n = np.random.default_rng(0), 300_000  # one row has over 64**3 addends
    table, values = noise(rng, (3000, 8), dtype), noise(rng, (500, 8), dtype)
    index = np.where(rng.random(n) < 0.9, 7, rng.zipf(1.1, n) % 3000)
    for weights, exact in (None, False), (noise(rng, n), False), (None, True):
        entries = {"source": rng.integers(0, 500, n), "weights": weights, "exact": exact}
        found, expected = ([table.copy(), *new_state(rule, table)] for _ in range(2))
        options = {"lr": 0.1, "step": 5}
        samesum.update(
            found[0], values, rule, found[1:], index=index, **entries, **options, device=device
        )
        summed = samesum.coalesce(index, values, 3000, **entries)
        samesum.update(expected[0], summed, rule, expected[1:], **options)
        for pair in zip(found, expected, strict=True):
            same(*pair)


def test_each_mutable_library_is_updated_in_place(put):
    table, squares = put(np.ones((3, 2), "f4")), put(np.zeros(3, "f4"))
    entries = {"index": put(np.int32([2, 2])), "grad": put(np.ones((2, 2), "f4"))}
    if type(table).__module__.startswith("jax"):
        with pytest.raises(ValueError, match="read-only"):
            samesum.update(table, rule="rowwise_adagrad", state=[squares], lr=1, **entries)
        return
    samesum.update(table, rule="rowwise_adagrad", state=[squares], lr=0.5, eps=0, **entries)
    assert to_numpy(table).tolist() == [[1, 1], [1, 1], [0.5, 0.5]]
    assert to_numpy(squares).tolist() == [0, 0, 4]


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
@pytest.mark.parametrize("fraction", [0.003, 0.25, 0.9])
@pytest.mark.parametrize("start", [1, -3, 0])  # from 0, the result is subnormal
def test_stochastic_rounding_is_unbiased(dtype, fraction, start):
    info = ml_dtypes.finfo(dtype)
    gap = float(info.eps) * 2.0 ** (abs(start) // 2) if start else float(info.smallest_subnormal)
    away, side = gap * (-1 if start < 0 else 1), 512
    grad = np.full((side, side), -away * fraction, np.float32)

    def went_up(**options):
        table = samesum.update(np.full(grad.shape, start, dtype), grad, "sgd", lr=1, **options)
        return (table.astype(np.float64) - start) / away

    up, spread = went_up(step=1), np.sqrt(fraction * (1 - fraction))
    assert set(np.unique(up)) == {0, 1}
    assert abs(up.mean() - fraction) < 4 * spread / side
    for axis in (0, 1):  # no row or column has a bias of its own
        assert up.mean(axis).std() == pytest.approx(spread / side**0.5, rel=0.15)
    for other in went_up(step=2), went_up(step=1, seed=1), np.roll(up, 1, 0), np.roll(up, 1, 1):
        assert abs(np.corrcoef(up.ravel(), other.ravel())[0, 1]) < 5 / side


def test_small_updates_add_up_in_bfloat16_unless_they_are_rounded_to_nearest():
    stochastic, nearest = np.ones((2, 4, 256), bfloat16)
    grad = np.ones(nearest.shape, bfloat16)
    for step in range(1, 501):
        samesum.update(stochastic, grad, "sgd", lr=0.001, step=step)
        samesum.update(nearest, grad, "sgd", lr=0.001, seed=None)
    assert (nearest == 1).all()
    assert stochastic.astype(np.float64).mean() == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"index": [0, 4]}, IndexError, r"index\[1\] is 4, outside 0..3"),
        ({"source": [0, 2]}, IndexError, r"source\[1\] is 2"),
        ({"index": [1, 0], "sorted": True}, ValueError, "decreases"),
        ({"index": None}, ValueError, r"grad has shape \(2, 3\), not \(4, 3\)"),
        ({"grad": np.ones((2, 3))}, TypeError, "grad is f64, but table is f16"),
        ({"weights": np.ones((2, 3), "f4")}, ValueError, r"weights has shape \(2, 3\), not \(2\)"),
        ({"rule": "lamb"}, ValueError, "rule is 'lamb', not 'sgd'"),
        ({"rule": "adagrad"}, ValueError, "state has 2 arrays, but adagrad needs 1"),
        ({"state": np.ones((4, 3), "f4")}, TypeError, "state is a ndarray, not a list"),
        ({"state": [np.ones((4, 3), "f2")] * 2}, TypeError, r"state\[0\] is f16, not f32"),
        ({"state": [np.ones((4, 3), "f4")] * 2}, ValueError, r"state\[1\] overlaps state\[0\]"),
        ({"step": None}, ValueError, "adam needs step"),
        ({"step": None, "rule": "sgd", "state": ()}, ValueError, "rounding of f16 needs step"),
        ({"step": 0}, ValueError, "step is 0"),
        ({"lr": float("nan")}, ValueError, "lr is nan"),
        ({"lr": "0.1"}, TypeError, "lr is '0.1', not a number"),
        ({"betas": (0.9, 1)}, ValueError, r"betas\[1\] is 1, outside \[0, 1\)"),
        ({"seed": -1}, ValueError, "seed is -1"),
        (
            {"index": None, "grad": samesum.RowSparse([2, 1], np.ones((2, 3), "f2"), (4, 3))},
            ValueError,
            "must ascend",
        ),
    ],
)
def test_a_refused_update_changes_nothing(device, changes, error, message):
    table, state = np.ones((4, 3), "f2"), list(np.ones((2, 4, 3), "f4"))
    good = {"grad": table[:2].copy(), "rule": "adam", "state": state, "index": [0, 1], "step": 1}
    with pytest.raises(error, match=message):
        samesum.update(table, **{"lr": 0.1, **good, **changes}, device=device)
    assert all((x == 1).all() for x in (table, *state))
