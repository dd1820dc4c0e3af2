"""``exact=True`` in samesum.jax."""

import numpy as np
import pytest

from exact_oracle import cancelling, exact_scatter, hard
from jax_support import jax, jax_device  # noqa: F401  (a fixture)
from support import bfloat16, same

sj = pytest.importorskip("samesum.jax", exc_type=ModuleNotFoundError)

SIZE = 3
IDS, VALUES = cancelling(np.random.default_rng(0), 120, 4, SIZE)
EACH, ONES = np.arange(120), np.ones(120, np.float32)
TABLE, EXACT = np.ones((SIZE, 4), np.float32), exact_scatter(VALUES, IDS, SIZE)


def pulled_back(function, x, grad):
    return jax.vjp(function, x)[1](grad)[0]


def weights_gradient(table, ids, values):
    """Of dots of the table's rows with the values'."""

    def weighted(weights):
        return sj.segment_sum(values, ids, SIZE, weights=weights, exact=True)

    return pulled_back(weighted, ONES, table)


# Each sums the rows of v, at i.
SUMS = {
    "segment_sum": lambda i, v: sj.segment_sum(v, i, SIZE, exact=True),
    "gather": lambda i, v: pulled_back(lambda a: sj.gather(a, i, exact=True), TABLE, v),
    "source": lambda i, v: pulled_back(
        lambda a: sj.segment_sum(a, EACH, 120, source=i, exact=True), TABLE, v
    ),
    "second-order": lambda i, v: pulled_back(lambda a: weights_gradient(a, i, v), TABLE, ONES),
}


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.float32])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_segment_sum_follows_the_exact_rule(dtype, is_sorted):
    ids, values = hard(np.random.default_rng(1), 200, 12, SIZE, dtype)
    order = ids.argsort() if is_sorted else slice(None)
    found = sj.segment_sum(values[order], ids[order], SIZE, is_sorted, exact=True)
    same(found, exact_scatter(values, ids, SIZE))


@pytest.mark.parametrize("name", SUMS)
def test_derivatives_and_a_batch_of_orders_are_exact(name):
    function = SUMS[name]
    same(jax.jit(function)(IDS, VALUES), EXACT)
    same(jax.jvp(lambda v: function(IDS, v), (VALUES,), (VALUES,))[1], EXACT)
    orders = np.stack([np.random.default_rng(seed).permutation(120) for seed in range(2)])
    same(jax.vmap(function)(IDS[orders], VALUES[orders]), np.stack([EXACT] * 2))


def test_the_gradient_of_weights_that_a_batch_shares_is_exact():
    data, ids = np.float32([[2**30], [1], [-(2**30)]]), np.zeros((3, 1), int)

    def total(weights):
        return jax.vmap(lambda x, i: sj.segment_sum(x, i, 1, weights=weights, exact=True))(
            data, ids
        )

    same(pulled_back(total, ONES[:1], np.ones((3, 1), np.float32)), np.float32([1]))
