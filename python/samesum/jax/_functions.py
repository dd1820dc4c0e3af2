"""The public functions. Each settles what is static, and compiles the rest as one piece."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from numpy.lib.array_utils import normalize_axis_index

from samesum.jax._arguments import (
    as_array,
    as_ids,
    as_index,
    as_rows,
    as_weights,
    broadcast_source,
    clips,
    count_segments,
)
from samesum.jax._dtypes import in_order, linearly
from samesum.jax._primitives import Array, extreme_rows, identity, sum_rows, take_rows

Mode = jax.lax.GatherScatterMode | str | None
Sharding = jax.NamedSharding | jax.P | None


def segment_sum(
    data: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    indices_are_sorted: bool = False,
    unique_indices: bool = False,
    bucket_size: int | None = None,
    mode: Mode = None,
    out_sharding: Sharding = None,
    *,
    source: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    exact: bool = False,
) -> jax.Array:
    """``jax.ops.segment_sum`` by the sum rule, of ``weights[i] * data[source[i]]``.

    `source` has the shape of `segment_ids`, and `mode` applies to both. `weights` has that shape
    too, followed by any of the first axes of a row. The products are never stored.
    `unique_indices` and `bucket_size` have no effect, and `indices_are_sorted` none on the result.
    With `exact`, the sum and its derivatives follow the exact rule.

    >>> x, ids = np.float32([1, 2, 4]), np.array([2, 0, 2])
    >>> samesum.jax.segment_sum(x, ids)
    Array([2., 0., 5.], dtype=float32)
    >>> samesum.jax.segment_sum(x, ids, source=np.array([2, 2, 1]), weights=np.float32([1, 2, 3]))
    Array([ 8.,  0., 10.], dtype=float32)
    """
    out = _sum(
        as_array("data", data),
        as_ids("segment_ids", segment_ids),
        None if source is None else as_ids("source", source),
        None if weights is None else as_array("weights", weights),
        size=count_segments(num_segments, segment_ids),
        clip=clips(mode),
        sorted=bool(indices_are_sorted),
        exact=bool(exact),
    )
    return _placed(out, out_sharding)


def segment_max(
    data: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    indices_are_sorted: bool = False,
    unique_indices: bool = False,
    bucket_size: int | None = None,
    mode: Mode = None,
    out_sharding: Sharding = None,
) -> jax.Array:
    """``jax.ops.segment_max``. A NaN wins, and entries that tie share the gradient equally.

    >>> samesum.jax.segment_max(np.float32([1, 2, 4]), np.array([2, 0, 2]))
    Array([  2., -inf,   4.], dtype=float32)
    """
    out = _segment_extreme("max", data, segment_ids, num_segments, indices_are_sorted, mode)
    return _placed(out, out_sharding)


def segment_min(
    data: ArrayLike,
    segment_ids: ArrayLike,
    num_segments: int | None = None,
    indices_are_sorted: bool = False,
    unique_indices: bool = False,
    bucket_size: int | None = None,
    mode: Mode = None,
    out_sharding: Sharding = None,
) -> jax.Array:
    """``jax.ops.segment_min``. A NaN wins, and entries that tie share the gradient equally.

    >>> samesum.jax.segment_min(np.float32([1, 2, 4]), np.array([2, 0, 2]))
    Array([ 2., inf,  1.], dtype=float32)
    """
    out = _segment_extreme("min", data, segment_ids, num_segments, indices_are_sorted, mode)
    return _placed(out, out_sharding)


def gather(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int = 0,
    *,
    mode: str | None = None,
    fill_value: complex | None = None,
    exact: bool = False,
) -> jax.Array:
    """``jnp.take(a, indices, axis)``, with a gradient by the sum rule, or else an `exact` one.

    `mode` is "fill", "clip" or "wrap". Under the first, the default, a negative index counts from
    the end, and one out of range gives `fill_value`: by default NaN, or an integer's extreme.

    >>> samesum.jax.gather(np.float32([1, 2, 4]), np.array([[1, -1], [0, 7]]), fill_value=0)
    Array([[2., 4.],
           [1., 0.]], dtype=float32)
    """
    table, ids = as_array("a", a), as_ids("indices", indices)
    axis = normalize_axis_index(operator.index(axis), table.ndim)
    if mode not in (None, "fill", "clip", "wrap"):
        raise ValueError(f"mode is {mode!r}, not 'fill', 'clip' or 'wrap'")
    if ids.size and not table.shape[axis]:
        raise IndexError(f"a has shape {table.shape}, with nothing to take along axis {axis}")
    fill = None if fill_value is None else jnp.asarray(fill_value, table.dtype)
    out: jax.Array = _gather(table, ids, fill, axis=axis, mode=mode or "fill", exact=bool(exact))
    return out


def _placed(out: jax.Array, sharding: Sharding) -> jax.Array:
    return out if sharding is None else jax.sharding.reshard(out, sharding)


def _one_piece(*static: str) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    """A ``jit`` that leaves no call in its caller, which XLA refuses within ``compute_on``."""
    return lambda body: jax.jit(jax.disable_jit()(body), static_argnames=static, inline=True)


@_one_piece("size", "clip", "sorted", "exact")
def _sum(
    data: Array,
    ids: Array,
    source: Array | None,
    weights: Array | None,
    *,
    size: int,
    clip: bool,
    sorted: bool,
    exact: bool,
) -> Array:
    if data.dtype == jnp.bool_:
        raise TypeError("data is bool, which has no sum")
    weights, head_axes = (None, 0) if weights is None else as_weights(weights, data, ids)
    rows, index = as_rows(data, head_axes), as_index(ids, size, clip)
    if source is None:
        source = broadcast_source(data, ids)
    elif source.shape == ids.shape:
        source = as_index(source, len(rows), clip)
    else:
        raise ValueError(f"source has shape {source.shape}, but segment_ids has shape {ids.shape}")
    out = linearly(lambda x: sum_rows(x, index, source, weights, size, sorted, exact), rows)
    return out.reshape(size, *data.shape[1:])


def _segment_extreme(
    kind: str, data: Any, segment_ids: Any, num_segments: Any, sorted: Any, mode: Mode
) -> Array:
    return _extreme(
        as_array("data", data),
        as_ids("segment_ids", segment_ids),
        kind=kind,
        size=count_segments(num_segments, segment_ids),
        clip=clips(mode),
        sorted=bool(sorted),
    )


@_one_piece("kind", "size", "clip", "sorted")
def _extreme(data: Array, ids: Array, *, kind: str, size: int, clip: bool, sorted: bool) -> Array:
    if jnp.issubdtype(data.dtype, jnp.complexfloating):
        raise TypeError(f"data is {data.dtype}, which has no order")
    index, source = as_index(ids, size, clip), broadcast_source(data, ids)

    def reduce(rows: Array) -> Array:
        rows = rows if source is None else take_rows(rows, source)
        found = extreme_rows(rows, index, size, kind, sorted)
        if rows.dtype == data.dtype or rows.dtype != jnp.int32 or data.dtype == jnp.uint32:
            return found
        return jnp.clip(found, jnp.iinfo(data.dtype).min, jnp.iinfo(data.dtype).max)  # identities

    out = in_order(reduce, as_rows(data))
    return out.reshape(size, *data.shape[1:])


def _default_fill(dtype: Any) -> Any:
    if jnp.issubdtype(dtype, jnp.inexact):
        return jnp.array(jnp.nan, dtype)
    return identity("max" if jnp.issubdtype(dtype, jnp.signedinteger) else "min", dtype)


@_one_piece("axis", "mode", "exact")
def _gather(
    a: Array, ids: Array, fill: Array | None, *, axis: int, mode: str, exact: bool
) -> Array:
    table, extent = jnp.moveaxis(a, axis, 0), a.shape[axis]
    if mode == "wrap" and ids.dtype.name in ("uint32", "uint64"):
        ids %= extent  # before the large ones lose their value
    index = as_index(ids, extent, mode == "clip")
    if mode == "wrap":
        index %= extent
    elif mode == "fill":
        index = jnp.where(index < 0, index + extent, index)
    rows = linearly(lambda x: take_rows(x, index, exact), as_rows(table))
    if mode == "fill":
        fill = _default_fill(a.dtype) if fill is None else fill
        rows = jnp.where(((index >= 0) & (index < extent))[:, None, None], rows, fill)
    out = rows.reshape((*ids.shape, *table.shape[1:]))
    return jnp.moveaxis(out, tuple(range(ids.ndim)), tuple(range(axis, axis + ids.ndim)))
