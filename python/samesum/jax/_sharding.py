"""What JAX's types say of meshes. A sum has one order, so one device must see all its entries."""

from collections.abc import Sequence
from typing import Any

import jax


def whole(x: Any) -> Any:
    """`x` on every device, if its type says that it is sharded. Otherwise XLA sees to that."""
    sharding = jax.typeof(x).sharding
    if not any(sharding.spec):
        return x
    return jax.sharding.reshard(x, sharding.update(spec=jax.P()))


def alike(operands: Sequence[Any]) -> list[Any]:
    """Whole, and within ``shard_map`` each varying over every axis that one of them varies over."""
    varying = [jax.typeof(x).manual_axis_type.varying for x in operands]
    every = frozenset().union(*varying)
    return [
        jax.lax.pcast(whole(x), tuple(sorted(every - own, key=str)), to="varying")
        for x, own in zip(operands, varying, strict=True)
    ]


def result_type(types: Sequence[Any], shape: tuple[int, ...], dtype: Any) -> Any:
    """From those of operands that are `alike`. One that came from the host knows of no mesh."""
    like = next((x for x in types if not x.sharding.mesh.empty), types[0])
    sharding = like.sharding.update(spec=jax.P(*[None] * len(shape)))
    return like.update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding)


def split_along(x: Any, axis: int, mesh_axes: Any) -> Any:
    """Shards one axis of a whole array, unless `mesh_axes` is None."""
    if mesh_axes is None:
        return x
    spec = jax.P(*[None] * axis, mesh_axes)
    return jax.sharding.reshard(x, jax.typeof(x).sharding.update(spec=spec))
