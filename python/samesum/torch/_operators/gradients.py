"""Reverse mode. The gradients of the custom operators are made of those operators again."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

import samesum
from samesum._arrays import with_axes
from samesum._torch_private.autograd import is_transformed
from samesum.torch._functions.sparse_coo import to_sparse_coo
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.definitions import TABLE, VALUES, unscaled
from samesum.torch._operators.indices import (
    buckets,
    only_line,
    stored_rows,
    with_length,
    without_padding,
)
from samesum.torch._operators.partials import partial, stored, twice_the_dots

Gradients: TypeAlias = Sequence[Tensor | None]
"""Of an operator's first arguments."""

Rule: TypeAlias = tuple[Callable[..., None], Callable[[Any, Tensor], Gradients]]
"""``save(ctx, output, *arguments)``, and then ``gradients(ctx, grad)``."""


def _save_operands(ctx: Any, first: Tensor, second: Tensor | None, indexing: Sequence[Any]) -> None:
    """`indexing` has the members of an `Indexing`."""
    # The shape and dtype of each gradient that is wanted.
    ctx.kinds = kinds = (
        (first.shape, first.dtype) if first.requires_grad else None,
        (second.shape, second.dtype) if second is not None and second.requires_grad else None,
    )
    ctx.options = indexing[2:]
    # Each operand is needed only for the other's gradient, and the values can be large.
    ctx.save_for_backward(first if kinds[1] else None, second if kinds[0] else None, *indexing[:2])


def _operand_gradients(ctx: Any, role: int, grad: Tensor) -> Gradients:
    """Of the two saved operands, given the gradient of the form's derivative for `role`."""
    first, second, index, source = ctx.saved_tensors
    found: list[Tensor | None] = [None, None]
    for at, kind in enumerate(ctx.kinds):
        if kind:
            operands = [first, second]
            operands.insert(role, grad)
            wanted = at + (at >= role)
            del operands[wanted]
            found[at] = partial(wanted, *operands, *kind, index, source, *ctx.options)
    return found


def _as_partial(role: int, indexing: Callable[..., Sequence[Any]]) -> Rule:
    """For an operator that is the form's derivative for `role`, and begins with the other operands.

    `indexing` takes the output and the remaining arguments.
    """
    return (
        lambda ctx, output, x, y, *rest: _save_operands(ctx, x, y, indexing(output, *rest)),
        lambda ctx, grad: _operand_gradients(ctx, role, grad),
    )


def _save_lines(ctx: Any, x: Tensor, index: Tensor, axis: int, *options: Any) -> None:
    ctx.axis, ctx.options = axis, options
    ctx.kind, ctx.wanted = (x.shape, x.dtype), x.requires_grad
    ctx.save_for_backward(index)


def _save_scatter(ctx: Any, _: Any, values: Tensor, table: Any, *rest: Any) -> None:
    _save_lines(ctx, values, *rest)


def _index_add_gradients(ctx: Any, grad: Tensor) -> Gradients:
    alpha, bounds, *options = ctx.options
    indexing = *ctx.saved_tensors, None, ctx.axis, alpha, bounds, True, *options
    return partial(VALUES, grad, None, *ctx.kind, *indexing) if ctx.wanted else None, grad


def _taken(ctx: Any, table: Tensor, *options: Any) -> Tensor:
    """Each entry's element of a table."""
    index = with_length(ctx.saved_tensors[0], ctx.axis, ctx.kind[0][ctx.axis])
    return ops.take_along_axis(table, index, ctx.axis, *options)


def _add_along_axis_gradients(ctx: Any, grad: Tensor) -> Gradients:
    (alpha, *options), dtype = ctx.options, ctx.kind[1]
    if not ctx.wanted:
        return None, grad
    if alpha == 1 and grad.dtype == dtype:
        return _taken(ctx, grad, *options), grad
    return stored(_taken(ctx, grad, *options), dtype, alpha), grad


def _shares(ctx: Any, grad: Tensor) -> Tensor:
    """A mean's gradient over the counts, in the accumulator."""
    wide = grad.to(ops.accumulator(grad.dtype))
    return ops.scatter_mean_from(None, wide, *ctx.saved_tensors, ctx.axis, *ctx.options)


def _entries_share(ctx: Any, shares: Tensor) -> Tensor:
    vector = only_line(ctx.saved_tensors[0], ctx.axis)
    if vector is None:
        return stored(_taken(ctx, shares, *ctx.options), ctx.kind[1])
    return partial(VALUES, shares, None, *ctx.kind, *unscaled(vector, ctx.axis, *ctx.options))


def _save_mean_from(ctx: Any, _: Tensor, values: Tensor | None, a: Tensor, *rest: Any) -> None:
    _save_lines(ctx, a.detach() if values is None else values, *rest)


def _mean_from_gradients(ctx: Any, grad: Tensor) -> Gradients:
    shares = _shares(ctx, grad)
    return _entries_share(ctx, shares) if ctx.wanted else None, shares.to(grad.dtype)


def _save_positions(
    ctx: Any, output: Any, values: Tensor, table: Any, index: Tensor, axis: int, *_: Any
) -> None:
    _save_lines(ctx, values, output[1], axis)


def _extreme_gradient(ctx: Any, grad: Tensor) -> Gradients:
    """No two results share an entry, so nothing is summed. Those with none go to a spare one."""
    (position,), axis, length = ctx.saved_tensors, ctx.axis, ctx.kind[0][ctx.axis]
    zeros = grad.new_zeros(()).expand(with_axes(grad.shape, axis, 1, (length + 1,)))
    return [zeros.scatter(axis, position + 1, grad).narrow(axis, 1, length).contiguous()]


def _save_embedding(ctx: Any, _: Tensor, weight: Tensor, index: Tensor, *options: Any) -> None:
    ctx.shape, ctx.options = weight.shape, options
    ctx.save_for_backward(index)


def _embedding_gradient(ctx: Any, grad: Tensor) -> Gradients:
    padding_idx, sparse, _, sorted, exact = ctx.options
    kept = without_padding(ctx.saved_tensors[0], padding_idx)
    sorted = sorted and padding_idx < 0  # padding is skipped, and may lie between other entries
    if not sparse or is_transformed(grad):
        indexing = unscaled(kept, 0, "skip", sorted, exact)
        return [ops.scatter_sum(grad, None, ctx.shape, grad.dtype, *indexing)]
    sums, rows, count = ops.coalesce(grad, None, kept, None, ctx.shape[0], "skip", sorted, exact)
    return [to_sparse_coo(samesum.RowSparse(rows, sums, ctx.shape, count).trimmed())]


def _save_square_sum(ctx: Any, _: Tensor, *arguments: Any) -> None:
    """Of it and of its backward, which name their axes in the same two ways."""
    ctx.axes = [x for x in arguments if not isinstance(x, Tensor | torch.dtype)]
    ctx.save_for_backward(*(x for x in arguments if isinstance(x, Tensor)))


def _square_sum_backward_gradients(ctx: Any, outer: Tensor) -> Gradients:
    x, grad = ctx.saved_tensors
    dots = twice_the_dots(x, outer, ops.summed_axes(x.ndim, *ctx.axes), grad.dtype)
    return ops.square_sum_backward(outer, grad, *ctx.axes), dots.view(grad.shape)


def _save_sketch(ctx: Any, _: Tensor, x: Tensor, matrix: Any, axis: int, *options: Any) -> None:
    offset, transposed, _, exact = options
    ctx.adjoint = (matrix, axis, offset, not transposed, x.shape[axis], exact)


def _save_count(ctx: Any, _: Tensor, *inputs: Any) -> None:
    ctx.count = len(inputs) - 1  # the last is `exact`


GRADIENTS: dict[Any, Rule] = {
    **{
        op: _as_partial(role, lambda _, shape, dtype, *indexing: indexing)
        for role, op in enumerate(ops.PARTIALS)
    },
    ops.gather: _as_partial(VALUES, lambda _, *rest: unscaled(*rest)),
    ops.count_sketch: _as_partial(TABLE, lambda _, h, out_dim, *rest: unscaled(buckets(h), *rest)),
    ops.coalesce: _as_partial(TABLE, lambda output, *rest: stored_rows(output[1], *rest)),
    ops.index_add: (_save_scatter, _index_add_gradients),
    ops.add_along_axis: (_save_scatter, _add_along_axis_gradients),
    ops.sum_along_axis: (_save_scatter, lambda ctx, grad: [_taken(ctx, grad, *ctx.options)]),
    ops.take_along_axis: (
        lambda ctx, _, *arguments: _save_lines(ctx, *arguments),
        lambda ctx, grad: [
            ops.sum_along_axis(
                grad, ctx.kind[0][ctx.axis], *ctx.saved_tensors, ctx.axis, *ctx.options
            )
        ],
    ),
    ops.scatter_mean: (_save_scatter, lambda ctx, grad: [_entries_share(ctx, _shares(ctx, grad))]),
    ops.scatter_mean_from: (_save_mean_from, _mean_from_gradients),
    ops.scatter_extreme: (_save_positions, _extreme_gradient),
    ops.scatter_extreme_from: (
        _save_positions,
        lambda ctx, grad: [
            *_extreme_gradient(ctx, grad),
            grad.masked_fill(ctx.saved_tensors[0] >= 0, 0),
        ],
    ),
    ops.embedding: (_save_embedding, _embedding_gradient),
    ops.add_n: (_save_count, lambda ctx, grad: [grad] * ctx.count),
    ops.square_sum: (
        _save_square_sum,
        lambda ctx, grad: [ops.square_sum_backward(*ctx.saved_tensors, grad, *ctx.axes)],
    ),
    ops.square_sum_backward: (_save_square_sum, _square_sum_backward_gradients),
    ops.sketch: (_save_sketch, lambda ctx, grad: [ops.sketch(grad, *ctx.adjoint)]),
}
