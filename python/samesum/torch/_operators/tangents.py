"""Forward mode. The tangents of the custom operators are made of those operators again.

A rule takes the arguments' tangents, with None for zero, the result's dtype, and the arguments.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import torch
from torch import Tensor

from samesum.torch._operators import definitions as ops
from samesum.torch._operators.partials import twice_the_dots

Tangents: TypeAlias = Sequence[Tensor | None]
Rule: TypeAlias = Callable[..., Tensor | None]


def _typed_as(x: Tensor, tangent: Tensor | None) -> Tensor:
    """PyTorch lets a tangent have another dtype than its tensor."""
    return x.new_zeros(()).expand(x.shape) if tangent is None else tangent.to(x.dtype)


def _linear(op: Any) -> Rule:
    return lambda t, dtype, x, *rest: op(_typed_as(x, t[0]), *rest)


def _bilinear(op: Callable[..., Tensor]) -> Rule:
    """With two tangents, each term is a sum by the rule, and the two are added before rounding."""

    def tangent(t: Tangents, dtype: torch.dtype, x: Tensor, y: Tensor, *rest: Any) -> Tensor | None:
        if t[0] is None:
            return None if t[1] is None else op(x, _typed_as(y, t[1]), *rest)
        if t[1] is None:
            return op(_typed_as(x, t[0]), y, *rest)
        wide = ops.accumulator(dtype)
        options = [wide if isinstance(each, torch.dtype) else each for each in rest]
        weights = wide.to_real()  # which stay real beside complex data
        x, dx, y, dy = x.to(wide), t[0].to(wide), y.to(weights), t[1].to(weights)
        return ops.add_n([op(dx, y, *options), op(x, dy, *options)]).to(dtype)

    return tangent


def _adding(op: Any) -> Rule:
    def tangent(t: Tangents, dtype: torch.dtype, values: Tensor, a: Tensor, *rest: Any) -> Tensor:
        if t[0] is None:
            return _typed_as(a, t[1]).clone()
        return op(_typed_as(values, t[0]), _typed_as(a, t[1]), *rest)

    return tangent


def _mean_from(
    t: Tangents, dtype: torch.dtype, values: Tensor | None, a: Tensor, *rest: Any
) -> Tensor:
    entries = None if values is None or t[0] is None else _typed_as(values, t[0])
    return ops.scatter_mean_from(entries, _typed_as(a, t[1]), *rest)


def _extreme(t: Tangents, dtype: torch.dtype, values: Tensor, table: Any, *rest: Any) -> Tensor:
    """`table` is the size, or what it starts from."""
    has_start = isinstance(table, Tensor)
    op = ops.scatter_extreme_from if has_start else ops.scatter_extreme
    _, position = op(values.detach(), table.detach() if has_start else table, *rest)
    taken = ops.take_along_axis(_typed_as(values, t[0]), position, rest[1], "skip")
    return torch.where(position >= 0, taken, _typed_as(table, t[1])) if has_start else taken


def _add_n(t: Tangents, dtype: torch.dtype, *inputs: Any) -> Tensor:
    """A zero keeps its place in the tree."""
    *tensors, exact = inputs
    terms = [_typed_as(*pair) for pair in zip(tensors, t[:-1], strict=True)]
    return ops.add_n(terms, exact)


def _square_sum(
    t: Tangents, dtype: torch.dtype, x: Tensor, axis: int | None, _: torch.dtype, axes: Any
) -> Tensor:
    return twice_the_dots(x, _typed_as(x, t[0]), ops.summed_axes(x.ndim, axis, axes), dtype)


TANGENTS: dict[Any, Rule] = {
    **{
        op: _bilinear(op)
        for op in (*ops.PARTIALS, ops.gather, ops.count_sketch, ops.square_sum_backward)
    },
    ops.coalesce: _bilinear(lambda *args: cast(Tensor, ops.coalesce(*args)[0])),
    **{op: _adding(op) for op in (ops.index_add, ops.add_along_axis)},
    **{op: _linear(op) for op in (ops.sum_along_axis, ops.take_along_axis, ops.scatter_mean)},
    ops.scatter_extreme: _extreme,
    ops.scatter_mean_from: _mean_from,
    ops.scatter_extreme_from: _extreme,
    ops.embedding: _linear(ops.embedding),
    ops.add_n: _add_n,
    ops.square_sum: _square_sum,
    ops.sketch: _linear(ops.sketch),
}
