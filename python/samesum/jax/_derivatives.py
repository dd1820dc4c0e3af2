"""Tangents and transposes of the primitives. JAX composes them into derivatives of any order."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad

from samesum.jax._arithmetic import add, equal, reciprocal
from samesum.jax._dtypes import accumulator
from samesum.jax._primitives import (
    Array,
    dot_p,
    dot_rows,
    extreme_p,
    identity,
    spread,
    sum_p,
    sum_rows,
    take_rows,
)


def _product_rule(
    primitive: Primitive, primals: Sequence[Array], tangents: Sequence[Array], **params: Any
) -> tuple[Array, Array]:
    """For a primitive that is linear in each of its floating-point operands."""
    out = primitive.bind(*primals, **params)
    terms = [
        primitive.bind(*primals[:place], tangent, *primals[place + 1 :], **params)
        for place, tangent in enumerate(tangents)
        if type(tangent) is not ad.Zero and jnp.issubdtype(tangent.dtype, jnp.floating)
    ]
    return out, functools.reduce(add, terms) if terms else _no_tangent(out)


def _no_tangent(out: Array) -> Array:
    return ad.Zero(jax.typeof(out).to_tangent_aval())


def _transpose_sum(
    grad: Array, *given: Array, present: Sequence[bool], exact: bool, **_: Any
) -> list[Array]:
    values, index, source, weights = spread(given, present)
    grads: list[Array] = [None] * len(given)
    if type(grad) is ad.Zero:
        return grads
    if ad.is_undefined_primal(values):
        grads[0] = sum_rows(grad, source, index, weights, values.aval.shape[0], exact=exact)
    else:
        grads[-1] = dot_rows(grad, index, source, values, weights.aval.dtype, exact)
    return grads


def _transpose_dot(
    grad: Array, *given: Array, present: Sequence[bool], exact: bool, **_: Any
) -> list[Array]:
    a, index, source, b = spread(given, present)
    grads: list[Array] = [None] * len(given)
    if type(grad) is ad.Zero:
        return grads
    if ad.is_undefined_primal(a):
        grads[0] = sum_rows(b, index, source, grad, a.aval.shape[0], exact=exact)
    else:
        grads[-1] = sum_rows(a, source, index, grad, b.aval.shape[0], exact=exact)
    return grads


@jax.disable_jit()  # XLA refuses nested calls within compute_on
def _extreme_tangent(
    primals: Sequence[Array], tangents: Sequence[Array], **params: Any
) -> tuple[Array, Array]:
    """The mean of the tangents of the entries that equal the result, as in ``jax.ops``."""
    out = extreme_p.bind(*primals, **params)
    (values, index), tangent = primals, tangents[0]
    if type(tangent) is ad.Zero or not jnp.issubdtype(values.dtype, jnp.floating):
        return out, _no_tangent(out)
    size, sorted = params["size"], params["sorted"]
    wins = equal(values, take_rows(out, index))
    winners = sum_rows(wins.astype(jnp.int32), index, None, None, size, sorted)
    # JAX starts from the identity, which takes a share when it ties.
    winners += (out == identity(params["kind"], out.dtype)).astype(jnp.int32)
    share = reciprocal(winners, accumulator(out.dtype)).astype(out.dtype)
    shares = jnp.where(wins, take_rows(share, index), 0)
    # Each element is a head of its own, so that the shares are weights, which C multiplies.
    flat = len(values), values.shape[1] * values.shape[2]
    mean = sum_rows(tangent.reshape(*flat, 1), index, None, shares.reshape(flat), size, sorted)
    return out, mean.reshape(out.shape)


ad.primitive_jvps[sum_p] = functools.partial(_product_rule, sum_p)
ad.primitive_jvps[dot_p] = functools.partial(_product_rule, dot_p)
ad.primitive_jvps[extreme_p] = _extreme_tangent
ad.primitive_transposes[sum_p] = _transpose_sum
ad.primitive_transposes[dot_p] = _transpose_dot
