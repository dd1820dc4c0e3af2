"""Checks of the public functions' arguments, and the forms in which the primitives take them."""

import math
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import concrete_or_error

from samesum.jax._arithmetic import converted
from samesum.jax._dtypes import accumulator, native
from samesum.jax._primitives import Array
from samesum.jax._sharding import whole


def as_array(name: str, x: Any) -> Array:
    if x is None or isinstance(x, list | tuple | str):  # as in JAX, where a list is slow to trace
        raise TypeError(f"{name} is a {type(x).__name__}, not an array")
    return whole(jnp.asarray(x))


def as_ids(name: str, x: Any) -> Array:
    ids = as_array(name, x)
    if not jnp.issubdtype(ids.dtype, jnp.integer):
        raise TypeError(f"{name} is {ids.dtype}, not of an integer type")
    return ids


def count_segments(num_segments: Any, segment_ids: Any) -> int:
    """`segment_ids` is as the caller gave it, since under ``jit`` even a constant gets traced."""
    if num_segments is None:
        needed = "Under jit, give num_segments: it decides the result's shape."
        known = concrete_or_error(np.asarray, segment_ids, needed)
        if known.size == 0:
            raise ValueError("segment_ids is empty, so num_segments must be given")
        num_segments = int(known.max()) + 1
    size: int = concrete_or_error(operator.index, num_segments, "num_segments must be static.")
    if size < 0:
        raise ValueError(f"num_segments must be non-negative, not {size}")
    return size


def clips(mode: Any) -> bool:
    """Every other mode of a scatter drops an id that is out of range."""
    modes = jax.lax.GatherScatterMode
    return modes.from_any(mode) == modes.CLIP


def _signed(ids: Array) -> Array:
    """As int32 or int64. An unsigned id too large for that stays out of range."""
    dtype = jnp.int64 if ids.dtype.itemsize == 8 else jnp.int32
    if ids.dtype.name in ("uint32", "uint64"):
        ids = jnp.minimum(ids, jnp.array(jnp.iinfo(dtype).max, ids.dtype))
    return ids.astype(dtype)


def as_index(ids: Array, extent: int, clip: bool) -> Array:
    index = _signed(ids).ravel()
    return jnp.clip(index, 0, min(extent - 1, jnp.iinfo(index.dtype).max)) if clip else index


def as_rows(data: Array, head_axes: int = 0) -> Array:
    """(rows, heads, width), where the first `head_axes` axes of a row are its heads."""
    rows, *row = data.shape or (1,)
    return data.reshape(rows, math.prod(row[:head_axes]), math.prod(row[head_axes:]))


def broadcast_source(data: Array, ids: Array) -> Array | None:
    """The row that each id takes, as ``jax.ops`` broadcasts them. None if each has its own."""
    rows = len(data) if data.ndim else 1
    if ids.shape == (rows,):
        return None
    if rows not in (1, *ids.shape[-1:]):
        raise ValueError(f"data has shape {data.shape}, but segment_ids has shape {ids.shape}")
    return jnp.arange(ids.size) % rows


def as_weights(weights: Array, data: Array, ids: Array) -> tuple[Array, int]:
    """(N, heads), in a dtype that C takes beside the data, and the number of the heads' axes."""
    if jnp.issubdtype(weights.dtype, jnp.complexfloating) or (
        jnp.issubdtype(weights.dtype, jnp.floating) and jnp.issubdtype(data.dtype, jnp.integer)
    ):
        raise TypeError(f"weights is {weights.dtype}, which cannot scale {data.dtype} data")
    heads = weights.shape[ids.ndim :]
    while heads and heads[-1] == 1:
        heads = heads[:-1]
    if weights.shape[: ids.ndim] != ids.shape or heads != data.shape[1 : 1 + len(heads)]:
        raise ValueError(
            f"weights has shape {weights.shape}, not that of segment_ids, {ids.shape}, followed by "
            f"the first axes of a row of data, {data.shape[1:]}"
        )
    if weights.dtype != data.dtype:
        weights = converted(weights, accumulator(data.dtype))
    return native(weights).reshape(ids.size, math.prod(heads)), len(heads)
