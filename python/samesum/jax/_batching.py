"""``vmap`` of the primitives: one call for the batch, with the bits of a loop.

An element's result depends on its own addends alone. So the batch's members can lie side by side in
wider rows, or one after another in a longer index. What they share is read through an index, not
broadcast, so that its gradient is a sum by the rule too.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.interpreters import batching

from samesum.jax._primitives import Array, bind, dot_p, extreme_p, spread, sum_p, take_rows
from samesum.jax._sharding import split_along, whole

Axes = Sequence[int | None]


class _Batch:
    """A primitive's four operands, of which the batched ones have the batch in front."""

    def __init__(self, given: Sequence[Array], axes: Axes, present: Sequence[bool]) -> None:
        fronted = [
            whole(x) if axis is None else jnp.moveaxis(whole(x), axis, 0)
            for x, axis in zip(given, axes, strict=True)
        ]
        self.operands = spread(fronted, present)
        self.is_batched = [axis is not None for axis in spread(axes, present)]
        self.size: int = len(self.operands[self.is_batched.index(True)])
        index, source = self.operands[1:3]
        self.entries: int = (source if index is None else index).shape[-1]

    def rows(self, place: int, index_place: int) -> tuple[Array, Array | None]:
        """An operand's rows for all the members, and the longer index that reads them."""
        rows, index = self.operands[place], self.operands[index_place]
        if self.is_batched[place]:
            return _joined(rows), None if index is None else self.index(index_place, rows.shape[1])
        index = jnp.arange(self.entries) if index is None else index
        return rows, _joined(jnp.broadcast_to(index, (self.size, self.entries)))

    def index(self, place: int, extent: int) -> Array:
        """Into `extent` rows for each member. An entry out of range must not reach another's."""
        widest = jax.dtypes.canonicalize_dtype(jnp.int64)
        if self.size * extent > jnp.iinfo(widest).max:
            raise ValueError(
                f"a batch of {self.size} with {extent} rows each is too large for {widest} ids"
            )
        index = self.operands[place].astype(widest)
        firsts = jnp.arange(self.size, dtype=widest)[:, None] * extent
        index = jnp.broadcast_to(index, (self.size, self.entries))
        return _joined(jnp.where((index >= 0) & (index < extent), index + firsts, -1))

    def per_entry(self, place: int, exact: bool = False) -> Array:
        """An operand that has a row for each entry, for all the members."""
        x = self.operands[place]
        if self.is_batched[place]:
            return _joined(x)
        rows = x if x.ndim == 3 else x[..., None]
        repeated = take_rows(rows, jnp.tile(jnp.arange(self.entries), self.size), exact)
        return repeated.reshape(len(repeated), *x.shape[1:])

    def split(self, x: Array, extent: int) -> tuple[Array, int]:
        return x.reshape(self.size, extent, *x.shape[1:]), 0


def _joined(x: Array) -> Array:
    return x.reshape(x.shape[0] * x.shape[1], *x.shape[2:])


def _side_by_side(primitive: Any, batch: _Batch, size: int, **params: Any) -> tuple[Array, int]:
    """For a batch of values alone, whose index is then grouped once."""
    values, *rest = batch.operands
    _, rows, heads, width = values.shape
    wide = jnp.moveaxis(values, 0, 2).reshape(rows, heads, batch.size * width)
    out = bind(primitive, (wide, *rest), size=size, **params)
    return out.reshape(size, heads, batch.size, width), 2


def _batch_sum(batch: _Batch, size: int, **params: Any) -> tuple[Array, int]:
    if not any(batch.is_batched[1:]):
        return _side_by_side(sum_p, batch, size, **params)
    values, source = batch.rows(0, 2)
    index = None if batch.operands[1] is None else batch.index(1, size)
    weights = None if batch.operands[3] is None else batch.per_entry(3, params["exact"])
    out = bind(sum_p, (values, index, source, weights), size=batch.size * size, **params)
    return batch.split(out, size)


def _batch_extreme(batch: _Batch, size: int, **params: Any) -> tuple[Array, int]:
    if not any(batch.is_batched[1:]):
        return _side_by_side(extreme_p, batch, size, **params)
    operands = batch.per_entry(0), batch.index(1, size), None, None
    return batch.split(bind(extreme_p, operands, size=batch.size * size, **params), size)


def _batch_dot(batch: _Batch, **params: Any) -> tuple[Array, int]:
    (a, index), (b, source) = batch.rows(0, 1), batch.rows(3, 2)
    return batch.split(bind(dot_p, (a, index, source, b), **params), batch.entries)


def _register(primitive: Any, rule: Callable[..., tuple[Array, int]]) -> None:
    def batched(
        mapping: Any, given: Sequence[Array], axes: Axes, *, present: Sequence[bool], **params: Any
    ) -> tuple[Array, int | None]:
        if all(axis is None for axis in axes):
            return primitive.bind(*given, present=present, **params), None
        out, axis = rule(_Batch(given, axes, present), **params)
        # JAX expects the batch to be sharded as it was.
        return split_along(out, axis, mapping.explicit_mesh_axis), axis

    batching.fancy_primitive_batchers[primitive] = batched


_register(sum_p, _batch_sum)
_register(extreme_p, _batch_extreme)
_register(dot_p, _batch_dot)
