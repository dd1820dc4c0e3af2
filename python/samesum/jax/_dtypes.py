"""JAX's dtypes in terms of samesum's eight."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from samesum.jax._arithmetic import split_parts

_NATIVE = {"float16", "bfloat16", "float32", "float64", "int8", "uint8", "int32", "int64"}
_SIGNED = {"uint32": jnp.int32, "uint64": jnp.int64}


def accumulator(dtype: Any) -> Any:
    """Of real data, or of each part of complex data."""
    if not jnp.issubdtype(dtype, jnp.inexact):
        return dtype
    return jnp.float64 if jnp.finfo(dtype).bits == 64 else jnp.float32


def native(x: Any) -> Any:
    """Real `x` in a dtype of samesum's. Integers keep their low bits, and so their sums."""
    name = x.dtype.name
    if name in _NATIVE:
        return x
    if name in _SIGNED:
        return jax.lax.bitcast_convert_type(x, _SIGNED[name])
    if name == "bool":
        return x.astype(jnp.uint8)
    return x.astype(jnp.float32 if jnp.issubdtype(x.dtype, jnp.floating) else jnp.int32)


def _restored(x: Any, dtype: Any) -> Any:
    return jax.lax.bitcast_convert_type(x, dtype) if dtype.name in _SIGNED else x.astype(dtype)


def linearly(function: Callable[[Any], Any], rows: Any) -> Any:
    """A linear function of (rows, heads, width), on any dtype."""
    if not jnp.issubdtype(rows.dtype, jnp.complexfloating):
        return _restored(function(native(rows)), rows.dtype)
    parts = function(split_parts(rows))
    return jax.lax.complex(*jnp.split(parts, 2, axis=2))


def in_order(function: Callable[[Any], Any], rows: Any) -> Any:
    """A function that only compares and picks, on any real dtype."""
    if rows.dtype.name not in _SIGNED:
        return _restored(function(native(rows)), rows.dtype)
    top_bit = jnp.array(1 << 8 * rows.dtype.itemsize - 1, rows.dtype)
    return _restored(function(native(rows ^ top_bit)), rows.dtype) ^ top_bit
