"""The arithmetic around the calls, where XLA's own would change bits.

On a CPU XLA takes subnormals for zero, even in a comparison or a conversion. On a GPU it divides
f32 approximately.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from samesum.jax._primitives import Array, sum_rows


def _bits(x: Array) -> Array:
    return lax.bitcast_convert_type(x, jnp.dtype(f"uint{8 * x.dtype.itemsize}"))


def equal(a: Array, b: Array) -> Array:
    """``a == b`` of floats."""
    return ((_bits(a) == _bits(b)) & ~jnp.isnan(a)) | ((_bits(a) | _bits(b)) << 1 == 0)


def reciprocal(count: Array, dtype: Any) -> Array:
    """``1 / count`` in f32 or f64, correctly rounded, of positive integers."""
    if dtype == jnp.float64:
        return 1 / count.astype(dtype)
    bits, one = _bits(count.astype(dtype)), 1 << 23
    divisor, quotient, rest = bits % one + one, jnp.zeros_like(bits), jnp.full_like(bits, one)
    for _ in range(3):  # long division of 2^47 by the significand, a byte at a time
        quotient, rest = (quotient << 8) + (rest << 8) // divisor, (rest << 8) % divisor
    quotient += 2 * rest > divisor
    return lax.bitcast_convert_type(((252 - (bits >> 23)) << 23) + quotient, dtype)


_linear_p = Primitive("samesum_linear")
"""`forward` of one array, where JAX could not derive the transpose or would add in XLA to do so."""


def _linear(x: Array, forward: Callable[[Array], Array], back: Callable[[Array], Array]) -> Array:
    return _linear_p.bind(x, forward=forward, back=back)


def _apply(x: Array, *, forward: Callable[[Array], Array], **_: Any) -> Array:
    return forward(x)


def _batch_linear(
    given: Sequence[Array], axes: Sequence[int], *, forward: Any, back: Any
) -> tuple[Array, int]:
    return _linear(jnp.moveaxis(given[0], axes[0], 0), jax.vmap(forward), jax.vmap(back)), 0


_linear_p.def_impl(_apply)
_linear_p.def_abstract_eval(lambda x, forward, back: jax.make_jaxpr(forward)(x).out_avals[0])
mlir.register_lowering(_linear_p, mlir.lower_fun(_apply, multiple_results=False))
ad.deflinear2(_linear_p, lambda grad, _, forward, back: [_linear(grad, back, forward)])
batching.primitive_batchers[_linear_p] = _batch_linear


def add(a: Array, b: Array) -> Array:
    """``a + b`` of floats. Its transpose makes no call."""
    return _linear(jnp.stack([a, b]), _add_pair, lambda grad: jnp.stack([grad, grad]))


def _add_pair(pair: Array) -> Array:
    _, size, *row = pair.shape
    rows = pair.reshape(2 * size, 1, math.prod(row))
    return sum_rows(rows, jnp.tile(jnp.arange(size), 2), None, None, size).reshape(size, *row)


def split_parts(z: Array) -> Array:
    """The real parts of complex `z`, and then the imaginary ones, along its last axis."""
    return _linear(z, lambda z: jnp.concatenate([z.real, z.imag], axis=-1), _join_conjugate)


def _join_conjugate(parts: Array) -> Array:
    real, imaginary = jnp.split(parts, 2, axis=-1)
    return lax.complex(real, -imaginary)


def converted(x: Array, dtype: Any) -> Array:
    """``x.astype(dtype)``, with the subnormals of f32 kept."""
    if dtype == jnp.float32 and x.dtype == jnp.float64:
        return _linear(x, _narrowed, _widened)
    if dtype == jnp.float64 and x.dtype in (jnp.float32, jnp.bfloat16):
        return _linear(x.astype(jnp.float32), _widened, _narrowed)
    return x.astype(dtype)


_STEP = 2.0**-149  # between the subnormals of f32, of which there are 2^23


def _widened(x: Array) -> Array:
    steps = _bits(x) << 1 >> 1
    tiny = steps.astype(jnp.float64) * _STEP
    return jnp.where(steps < 1 << 23, jnp.where(jnp.signbit(x), -tiny, tiny), x.astype(jnp.float64))


def _narrowed(x: Array) -> Array:
    steps = jnp.rint(jnp.abs(x) / _STEP)
    tiny = lax.bitcast_convert_type(
        steps.astype(jnp.uint32) | jnp.signbit(x).astype(jnp.uint32) << 31, jnp.float32
    )
    return jnp.where(steps <= 1 << 23, tiny, x.astype(jnp.float32))
