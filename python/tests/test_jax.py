"""samesum.jax's results: the sum rule's bits, and otherwise what jax.ops and jnp.take give."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from jax_support import jax, jax_device, rule_sum  # noqa: F401  (a fixture)
from support import FLOATS, bfloat16, noise, same, whole

ours = pytest.importorskip("samesum.jax", exc_type=ModuleNotFoundError)
jnp = jax.numpy

REDUCTIONS = ["segment_sum", "segment_max", "segment_min"]
IDS = np.int32([3, -1, 0, 3, 5, 3, -7, 0, 99, 1])  # of 5 segments, two of them empty


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def agree(name, *arguments, **options):
    same(getattr(ours, name)(*arguments, **options), getattr(jax.ops, name)(*arguments, **options))


@pytest.mark.parametrize("dtype", FLOATS)
def test_a_weighted_sum_of_looked_up_rows_follows_the_rule(rng, dtype):
    wide = np.float64 if dtype == np.float64 else np.float32
    data, weights = noise(rng, (40, 2, 17), dtype), noise(rng, (3000, 2), wide)
    ids, source = rng.integers(-1, 8, 3000), rng.integers(-1, 41, 3000)
    addends = data.astype(wide)[source % 40] * weights[..., None]
    expected = rule_sum(addends, np.where((source >= 0) & (source < 40), ids, -1), 7)
    with jax.enable_x64(dtype == np.float64), np.errstate(over="ignore"):
        same(ours.segment_sum(data, ids, 7, source=source, weights=weights), expected.astype(dtype))


@pytest.mark.parametrize("width", [1, 3, 64])
def test_many_entries_follow_the_rule(rng, width):
    data, ids = noise(rng, (50_000, width)), rng.integers(0, 30, 50_000) ** 2 // 10
    same(ours.segment_sum(data, ids, 80), rule_sum(data, ids, 80))


def test_subnormals_are_kept_although_xla_flushes_them():
    tiny = np.float32([1e-45, 3e-45, -0.0])
    same(ours.segment_sum(tiny, np.int32([0, 0, 1]), 2), np.float32([4e-45, -0.0]))
    same(ours.segment_max(tiny, np.int32([0, 0, 1]), 2), tiny[1:])
    same(ours.gather(tiny, np.int32([2, 0])), tiny[[2, 0]])


@pytest.mark.parametrize("dtype", [bfloat16, np.int8, np.int16, np.uint32, np.int64, np.uint64])
def test_each_dtype_gives_what_jax_gives(rng, dtype):
    data = whole(rng, (10, 3), np.int64).astype(dtype)  # unsigned ones get their top bit set
    with jax.enable_x64(data.itemsize == 8):
        for name in REDUCTIONS:
            agree(name, data, IDS, 5)
        same(ours.gather(data, IDS), jnp.take(data, IDS, 0))


def test_bools_have_extremes(rng):
    for name in REDUCTIONS[1:]:
        agree(name, rng.random(10) < 0.5, IDS, 5)


def test_complex_sums_follow_the_rule_in_each_part(rng):
    data, weights = noise(rng, (10, 2, 6)).view(np.complex64), noise(rng, (10, 2))
    expected = rule_sum(data.view(np.float32) * weights[..., None], IDS, 5).view(np.complex64)
    same(ours.segment_sum(data, IDS, 5, weights=weights), expected)
    same(ours.gather(data, IDS % 10), data[IDS % 10])


@pytest.mark.parametrize("name", REDUCTIONS)
def test_the_options_of_jax_ops_give_its_results(rng, name):
    data = whole(rng, (10, 2))
    agree(name, data, IDS, 5, mode="clip")
    agree(name, data, IDS, 5, mode=jax.lax.GatherScatterMode.FILL_OR_DROP, bucket_size=3)
    agree(name, data, np.sort(IDS), 5, indices_are_sorted=True)
    agree(name, data, rng.permutation(10), None, False, True)


@pytest.mark.parametrize("n", [10, 2**22])
def test_a_false_promise_of_order_changes_nothing(rng, n):
    data, ids = noise(rng, n), rng.integers(0, 5, n, np.int32)
    for index in ids, np.sort(ids):
        same(ours.segment_sum(data, index, 5, True), ours.segment_sum(data, index, 5))


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64])
def test_ids_of_any_integer_type_keep_their_value(dtype):
    ids = np.array([1, np.iinfo(dtype).max, np.iinfo(dtype).max // 2 + 2], dtype)
    with jax.enable_x64(True):
        same(ours.segment_sum(np.int32([1, 2, 4]), ids, 3), np.int32([0, 1, 0]))
        same(ours.segment_sum(np.int32([1, 2, 4]), ids, 3, mode="clip"), np.int32([0, 1, 6]))


@pytest.mark.parametrize("name", REDUCTIONS[:2])
def test_data_broadcasts_as_in_jax_ops(rng, name):
    agree(name, 1.0, IDS, 5)
    agree(name, whole(rng, (5, 3)), IDS.reshape(2, 5), 5)


@pytest.mark.parametrize(("n", "width", "size"), [(0, 2, 3), (4, 0, 3), (4, 2, 0)])
def test_empty_arrays_give_what_jax_gives(n, width, size):
    data, ids = np.ones((n, width), np.float32), np.zeros(n, np.int32)
    for name in REDUCTIONS[:2]:
        agree(name, data, ids, size)
    same(ours.gather(data, ids), data)


def test_a_nan_wins_an_extreme():
    data, ids = np.float32([1, np.nan, 2, np.inf, -np.inf]), np.int32([0, 0, 0, 1, 1])
    same(ours.segment_max(data, ids), np.float32([np.nan, np.inf]))
    same(ours.segment_min(data, ids), np.float32([np.nan, -np.inf]))


@pytest.mark.parametrize(
    "options", [{}, {"mode": "clip"}, {"mode": "wrap"}, {"mode": "fill", "fill_value": 7}]
)
def test_gather_is_take(rng, options):
    a, ids = noise(rng, (2, 5, 3)), IDS.reshape(5, 2)
    same(ours.gather(a, ids, -2, **options), jnp.take(a, ids, -2, **options))


def test_a_sum_compiles_to_one_call_and_no_copy():
    lowered = jax.jit(lambda x, ids: ours.segment_sum(x, ids, 5)).lower(np.ones((10, 8)), IDS)
    text = lowered.compile().as_text()
    assert text.count('custom_call_target="samesum_sum"') == text.count("custom_call_target") == 1
    assert not any(f" {name}(" in text for name in ("copy", "fusion", "transpose"))


def test_it_runs_with_jit_disabled():
    with jax.disable_jit():
        same(ours.segment_sum(np.ones(10, np.float32), IDS, 5), np.float32([2, 1, 0, 3, 0]))


def test_threads_may_call_at_once(rng, jax_device):  # noqa: F811
    ids = rng.integers(0, 50, 20_000, np.int32)
    inputs = [jax.device_put(noise(rng, (20_000, 4)), jax_device) for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: np.asarray(ours.segment_sum(x, ids, 50)), inputs * 8))
    expected = [rule_sum(np.asarray(x), ids, 50) for x in inputs]
    same(np.stack(results), np.stack(expected * 8))


X = np.ones((10, 2), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ours.segment_sum([1.0], IDS), TypeError, "data is a list"),
        (lambda: ours.segment_sum(X, X), TypeError, "segment_ids is float32"),
        (lambda: ours.segment_sum(X > 0, IDS), TypeError, "data is bool"),
        (lambda: ours.segment_max(X * 1j, IDS), TypeError, "has no order"),
        (lambda: ours.segment_sum(X[:3], IDS), ValueError, r"data has shape \(3, 2\)"),
        (lambda: ours.segment_sum(X, IDS, -1), ValueError, "non-negative"),
        (lambda: ours.segment_sum(X[:0], IDS[:0]), ValueError, "num_segments must be given"),
        (lambda: jax.jit(ours.segment_sum)(X, IDS), TypeError, "give num_segments"),
        (lambda: jax.jit(ours.segment_sum)(X, IDS, 5), TypeError, "must be static"),
        (lambda: ours.segment_sum(X, IDS, mode="round"), ValueError, "round"),
        (lambda: ours.segment_sum(X, IDS, source=IDS[:3]), ValueError, "source has shape"),
        (lambda: ours.segment_sum(X, IDS, weights=X.T), ValueError, "weights has shape"),
        (lambda: ours.segment_sum(IDS, IDS, weights=X[:, 0]), TypeError, "cannot scale int32"),
        (lambda: ours.gather(X, IDS, 2), ValueError, "axis 2 is out of bounds"),
        (lambda: ours.gather(X, IDS, mode="raise"), ValueError, "mode is 'raise'"),
        (lambda: ours.gather(X[:0], IDS), IndexError, "nothing to take"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_refusal_by_the_library_reaches_python():
    call = jax.ffi.ffi_call("samesum_sum", jax.ShapeDtypeStruct((5, 2), np.int32))
    # Which of the two depends on whether XLA runs it at once.
    with pytest.raises(
        (ValueError, jax.errors.JaxRuntimeError), match="samesum: index_add: out is"
    ):
        call(X, IDS).block_until_ready()
