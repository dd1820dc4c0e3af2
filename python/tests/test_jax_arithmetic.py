"""What samesum.jax computes around its calls keeps the bits that XLA's arithmetic would lose."""

import numpy as np
import pytest

from jax_support import jax, jax_device  # noqa: F401  (a fixture)
from support import FLOATS, bfloat16, same

ours = pytest.importorskip("samesum.jax", exc_type=ModuleNotFoundError)
jnp = jax.numpy

IDS = np.int32([0, 0, 0, 1, 1])


def subnormals(steps, dtype=np.float32):
    return np.array(steps, f"u{np.dtype(dtype).itemsize}").view(dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "wins"), [("segment_max", [0, 2, 0, 1, 1]), ("segment_min", [2, 0, 0, 1, 1])]
)
def test_subnormals_neither_tie_nor_vanish_in_the_derivatives_of_an_extreme(name, wins, dtype):
    data, wins = subnormals([0, 3, 2, 1, 1], dtype), np.array(wins)
    with jax.enable_x64(dtype == np.float64):
        out, pull = jax.vjp(lambda x: getattr(ours, name)(x, IDS, 2), data)
        same(out, data[[wins.argmax(), 3]])
        same(pull(np.array([2, 2], dtype))[0], wins.astype(dtype))
        same(pull(subnormals([6, 6], dtype))[0], subnormals(3 * wins, dtype))
        tangent = subnormals([5, 5, 9, 2, 4], dtype)
        found = jax.jvp(lambda x: getattr(ours, name)(x, IDS, 2), (data,), (tangent,))[1]
        same(found, subnormals([5, 3], dtype))


def test_zeros_of_both_signs_tie():
    grad = jax.grad(lambda x: ours.segment_max(x, IDS[:2], 1)[0])(np.float32([-0.0, 0.0]))
    same(grad, np.float32([0.5, 0.5]))


def test_the_share_of_a_tie_is_correctly_rounded():
    counts = np.arange(1, 600)
    ids = np.repeat(np.arange(len(counts)), counts)
    _, pull = jax.vjp(lambda x: ours.segment_max(x, ids), np.ones(len(ids), np.float32))
    same(pull(np.ones(len(counts), np.float32))[0], (1 / np.float32(counts))[ids])


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_the_terms_of_a_tangent_are_added_with_their_subnormals(dtype):
    def tangent(x):
        def product(data, weights):
            return ours.segment_sum(data, IDS, 2, weights=weights)

        return jax.jvp(product, (np.ones(5, dtype),) * 2, (x, x))[1]

    x = subnormals([[1, 2, 3, 4, 5], [0, 0, 1, 0, 7]], dtype)
    same(tangent(x[0]), subnormals([12, 18], dtype))
    same(jax.vmap(tangent)(x), subnormals([[12, 18], [2, 14]], dtype))


def test_a_complex_gradient_keeps_its_subnormals():
    grad = subnormals([1, 2, 3, 4]).view(np.complex64)
    _, pull = jax.vjp(lambda z: ours.segment_sum(z, IDS, 2), np.ones(5, np.complex64))
    same(np.asarray(pull(grad)[0]).view(np.float32), grad[IDS].view(np.float32))


@pytest.mark.parametrize(
    ("data_type", "weight_type"),
    [(np.float32, np.float64), (np.float64, np.float32), (np.float64, bfloat16),
     (np.float32, bfloat16)],
)  # fmt: skip
def test_converted_weights_and_their_gradients_keep_their_subnormals(data_type, weight_type):
    values = np.array([1e-39, -3e-40, 1.1754943e-38, 2.5 * 2.0**-149, -0.0, 3.3, np.inf])
    ids, weights, grad = np.arange(7), values.astype(weight_type), values.astype(data_type)
    with jax.enable_x64():
        out, pull = jax.vjp(
            lambda w: ours.segment_sum(np.ones(7, data_type), ids, weights=w), weights
        )
        same(out, weights.astype(data_type))
        same(pull(grad)[0], grad.astype(weight_type))
