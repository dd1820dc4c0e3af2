"""samesum for JAX: segment reductions and a lookup, as calls that XLA makes on its own stream.

They work on the CPU and CUDA, under ``jit``, ``grad``, ``jvp``, ``vmap``, ``scan`` and
``shard_map``. Their derivatives follow the sum rule, in both modes and to any order.

>>> import jax
>>> looked_up = lambda table: samesum.jax.gather(table, np.array([2, 0, 2])).sum()
>>> jax.jit(jax.grad(looked_up))(np.ones(3, np.float32))
Array([1., 0., 2.], dtype=float32)
"""

from samesum.jax import _batching, _derivatives  # noqa: F401  (they register their rules)
from samesum.jax._functions import gather, segment_max, segment_min, segment_sum

__all__ = ["gather", "segment_max", "segment_min", "segment_sum"]
