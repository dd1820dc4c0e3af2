"""Three primitives, whose derivatives and batched forms are these three again.

Rows have shape (rows, heads, width), and weights (N, heads). An `index` or `source` is (N), and an
entry is skipped if either is out of range. One of the two may be None, which stands for 0..N-1.
What sums nothing by key takes `exact` for its derivatives.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import mlir

from samesum import _core
from samesum.jax._sharding import alike, result_type

Array: TypeAlias = Any
"""A JAX array, or what stands for one: a tracer, its type, or its value in MLIR."""
Operands: TypeAlias = Sequence[Array | None]

sum_p, dot_p, extreme_p = map(Primitive, ("samesum_sum", "samesum_dot", "samesum_extreme"))


def sum_rows(
    values: Array,
    index: Array | None,
    source: Array | None,
    weights: Array | None,
    size: int,
    sorted: bool = False,
    exact: bool = False,
) -> Array:
    """``out[index[i]] += weights[i] * values[source[i]]``, into `size` rows of zeros."""
    return bind(sum_p, (values, index, source, weights), size=size, sorted=sorted, exact=exact)


def take_rows(values: Array, source: Array, exact: bool = False) -> Array:
    """``values[source]``, and zeros for a skipped entry."""
    return sum_rows(values, None, source, None, len(source), exact=exact)


def dot_rows(
    a: Array, index: Array | None, source: Array | None, b: Array, dtype: Any, exact: bool
) -> Array:
    """``out[i, h] = a[index[i], h] @ b[source[i], h]``"""
    if index is None:  # C needs one
        a, index, source, b = b, source, None, a
    return bind(dot_p, (a, index, source, b), dtype=dtype, exact=exact)


def identity(kind: str, dtype: Any) -> Any:
    """What ``jax.ops`` gives an empty segment as its "max" or "min"."""
    lowest, highest = (False, True) if dtype == jnp.bool_ else (-jnp.inf, jnp.inf)
    if jnp.issubdtype(dtype, jnp.integer):
        lowest, highest = jnp.iinfo(dtype).min, jnp.iinfo(dtype).max
    return np.array(lowest if kind == "max" else highest).astype(dtype)


def extreme_rows(values: Array, index: Array, size: int, kind: str, sorted: bool) -> Array:
    """The "max" or "min" of each destination's rows, and the identity where it has none."""
    return bind(extreme_p, (values, index, None, None), size=size, kind=kind, sorted=sorted)


def bind(primitive: Primitive, operands: Operands, **params: Any) -> Array:
    """JAX takes no None, so each primitive is told which of its four operands it has."""
    present = tuple(x is not None for x in operands)
    given = alike([x for x in operands if x is not None])
    return primitive.bind(*given, present=present, **params)


def spread(given: Sequence[Any], present: Sequence[bool]) -> list[Any]:
    """One item for each of the four operands, from one for each that is present."""
    items = iter(given)
    return [next(items) if is_present else None for is_present in present]


def _table_type(*given: Array, size: int, **_: Any) -> Array:
    values = given[0]
    return result_type(given, (size, *values.shape[1:]), values.dtype)


def _dot_type(*given: Array, dtype: Any, **_: Any) -> Array:
    a, index = given[:2]
    return result_type(given, (index.shape[0], a.shape[1]), dtype)


# The handlers take the operands that are present, in this order: see python/binding/xla/frame.h.
def _lower_sum(ctx: Any, *given: Array, present: Sequence[bool], size: int, **flags: bool) -> Any:
    has_index = present[1]
    target = "samesum_sum" if has_index else "samesum_gather"
    return jax.ffi.ffi_lowering(target)(ctx, *given, **flags)


def _lower_dot(ctx: Any, *given: Array, **_: Any) -> Any:
    return jax.ffi.ffi_lowering("samesum_dot")(ctx, *given)


def _lower_extreme(ctx: Any, *given: Array, kind: str, sorted: bool, **_: Any) -> Any:
    dtype = ctx.avals_in[0].dtype
    fill = mlir.ir_constant(identity(kind, dtype))
    ctx = ctx.replace(avals_in=[*ctx.avals_in, jax.core.ShapedArray((), dtype)])
    return jax.ffi.ffi_lowering(f"samesum_{kind}")(ctx, *given, fill, sorted=sorted)


@functools.lru_cache(maxsize=256)
def _compiled(primitive: Primitive, **params: Any) -> Callable[..., Array]:
    return jax.jit(functools.partial(primitive.bind, **params))


def _run(primitive: Primitive, *given: Array, **params: Any) -> Array:
    with jax.disable_jit(False):  # only XLA can make the call
        return _compiled(primitive, **params)(*given)


def _define(primitive: Any, type_rule: Callable[..., Array], lower: Callable[..., Any]) -> None:
    primitive.def_impl(functools.partial(_run, primitive))
    primitive.def_abstract_eval(type_rule)
    for platform in ("cpu", "cuda"):
        mlir.register_lowering(primitive, lower, platform)


def _register_handlers() -> None:
    if jax.__version_info__ < (0, 10):
        raise ImportError(f"samesum.jax needs JAX 0.10 or later, not {jax.__version__}")
    handlers = _core.xla_handlers()
    if not handlers:
        raise ImportError(
            "this samesum was built without jaxlib's header, which samesum.jax needs: build it "
            "again beside jaxlib, with pip install --no-build-isolation"
        )
    for (target, platform), handler in handlers.items():
        jax.ffi.register_ffi_target(target, handler, platform)


_register_handlers()
_define(sum_p, _table_type, _lower_sum)
_define(dot_p, _dot_type, _lower_dot)
_define(extreme_p, _table_type, _lower_extreme)
