"""The differentiable functions. They check and shape their arguments for the custom operators.

An index or a source may be a plan. ``sorted`` says that an index never decreases. With ``exact``,
the sums by key follow the exact rule, in the result and in its derivatives.
"""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

from samesum import Padded, Plan, Sketch
from samesum._arrays import Bounds
from samesum.torch._functions.arguments import from_first, is_autocast, must_widen, rounded, wide
from samesum.torch._functions.groups import Groups, continued
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.plans import as_tensors, index_shape


def _weighted(op: Any, data: Tensor, weights: Tensor | None, *rest: Any) -> Tensor:
    """An operator whose result has the dtype of its data."""
    if must_widen(data, weights):
        return rounded(op(wide(data), wide(weights), *rest), data.dtype)
    return op(data, weights, *rest)


def _addressed(table: Tensor, dim: int, index: Tensor | Plan) -> Sequence[int]:
    """The extents that a plan must have."""
    return table.shape[dim : dim + len(index.shape)] if isinstance(index, Plan) else ()


def index_add(
    input: Tensor,
    dim: int,
    index: Tensor | Plan,
    source: Tensor,
    *,
    alpha: float = 1,
    sorted: bool = False,
    exact: bool = False,
    out: Tensor | None = None,
) -> Tensor:
    """`torch.index_add`, by the sum rule. As there, ``source`` holds the rows to add.

    >>> samesum.torch.index_add(torch.zeros(3), 0, torch.tensor([2, 0, 2]), torch.ones(3))
    tensor([1., 0., 2.])
    """
    shape, rows = [*input.shape], [*source.shape]
    table, values = input, source
    if not shape:
        table, shape = input[None], [1]
    if not rows:
        values, rows = source[None], [1]
    dim, bounds = from_first("index_add", dim, len(shape)), "error"
    if isinstance(index, Plan):
        index, _, bounds, sorted = as_tensors("index_add", index, (shape[dim],), bounds, sorted)
    shape[dim] = index.numel()
    if index.ndim > 1 or rows != shape:
        raise ValueError(
            f"index_add: source {tuple(source.shape)} does not match input {tuple(input.shape)} "
            f"and index {tuple(index.shape)} along dim {dim}"
        )
    if out is input is table and values.dtype == table.dtype and index.ndim == 1:
        groups = Groups("index_add", index, dim, table.shape[dim], bounds, sorted, exact)
        return continued(table, values, groups, alpha)
    result: Tensor
    if values.dtype != table.dtype and must_widen(values, table):
        result = ops.index_add(wide(values), wide(table), index, dim, alpha, bounds, sorted, exact)
        result = rounded(result, input.dtype)
    else:
        result = ops.index_add(values, table, index, dim, alpha, bounds, sorted, exact)
    result = result if table is input else result[0]
    if out is None:
        return result
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def aggregate(
    values: Tensor,
    index: Tensor | Plan,
    size: int | Sequence[int],
    *,
    dim: int = 0,
    source: Tensor | Plan | None = None,
    weights: Tensor | None = None,
    alpha: float = 1,
    bounds: Bounds = "error",
    ordered: bool = True,
    sorted: bool = False,
    exact: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`samesum.scatter_sum`, with gradients for ``values`` and ``weights``.

    This is message passing with no tensor of messages, in the forward or the backward. A (K, N)
    index addresses K dimensions from ``dim`` on.

    >>> x, attention = torch.tensor([[1.0], [10.0]]), torch.tensor([0.5, 2.0])
    >>> senders, receivers = torch.tensor([0, 1]), torch.tensor([1, 1])
    >>> samesum.torch.aggregate(x, receivers, 2, source=senders, weights=attention)
    tensor([[ 0.0000],
            [20.5000]])
    """
    rows = [*values.shape]
    dim = from_first("aggregate", dim, len(rows))
    extents = [*size] if isinstance(size, (list, tuple)) else [cast(int, size)]
    where, taken, policy, sorted = as_tensors(
        "aggregate", index, extents, bounds, sorted, source, rows[dim]
    )
    if len(extents) != ops.coordinates(where) or min(extents) < 0:
        raise ValueError(f"aggregate: size is {size}, for an index of shape {tuple(where.shape)}")
    shape = (*rows[:dim], *extents, *rows[dim + 1 :])
    indexing = (where, taken, dim, alpha, policy, ordered, sorted, exact)
    wanted = dtype = dtype or values.dtype
    if must_widen(values, weights, dtype):
        values, weights, dtype = wide(values), wide(weights), ops.accumulator(dtype)
    return rounded(ops.scatter_sum(values, weights, shape, dtype, *indexing), wanted)


def gather(
    a: Tensor,
    index: Tensor | Plan,
    *,
    dim: int = 0,
    weights: Tensor | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`samesum.gather`: a weighted `torch.index_select`, with gradients for both.

    >>> samesum.torch.gather(torch.tensor([10.0, 20.0]), torch.tensor([1, -1]), bounds="skip")
    tensor([20.,  0.])
    """
    dim = from_first("gather", dim, a.ndim)
    where, _, policy, sorted = as_tensors(
        "gather", index, _addressed(a, dim, index), bounds, sorted
    )
    return _weighted(ops.gather, a, weights, where, dim, policy, sorted, exact)


def _source_rows(a: Tensor, dim: int, index: Tensor | Plan, b: Tensor) -> int:
    """Of a `b` that broadcasts against the rows of `a`."""
    shape = index_shape(index)
    inner = a.ndim - dim - (shape[0] if len(shape) == 2 else 1)
    return b.shape[-1 - inner] if 0 <= inner < b.ndim else 1


def gather_dot(
    a: Tensor,
    index: Tensor | Plan,
    b: Tensor,
    source: Tensor | Plan | None = None,
    *,
    per_head: bool = False,
    dim: int = 0,
    alpha: float = 1,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`samesum.gather_dot`, with gradients for ``a`` and ``b``: attention's scores along edges.

    ``exact`` is for those gradients. The dots keep the sum rule.

    >>> x = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    >>> samesum.torch.gather_dot(x, torch.tensor([0, 1]), x, torch.tensor([1, 1]))
    tensor([11., 25.])
    """
    dim = from_first("gather_dot", dim, a.ndim)
    extents = _addressed(a, dim, index)
    rows = _source_rows(a, dim, index, b) if isinstance(source, Plan) else 0
    where, taken, policy, sorted = as_tensors(
        "gather_dot", index, extents, bounds, sorted, source, rows
    )
    inner = a.shape[dim + ops.coordinates(where) :]
    if per_head and not inner:
        raise ValueError("gather_dot: per_head needs a dimension after the indexed ones")
    shape = (ops.entries(where), *(inner[:1] if per_head else ()))
    indexing = (where, taken, dim, alpha, policy, True, sorted, exact)
    wanted = dtype = dtype or b.dtype
    if must_widen(a, b, dtype) and must_widen(b, a, dtype):
        a, b, dtype = wide(a), wide(b), ops.accumulator(dtype)
    return rounded(ops.gather_dot(a, b, shape, dtype, *indexing), wanted)


def embedding(
    input: Tensor | Plan,
    weight: Tensor,
    padding_idx: int | None = None,
    *,
    sparse: bool = False,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`torch.nn.functional.embedding`, with a gradient by the sum rule.

    A ``sparse`` gradient is a COO tensor with each row once, and waits for their count.

    >>> weight = torch.zeros(3, 1, requires_grad=True)
    >>> samesum.torch.embedding(torch.tensor([[2, 0], [2, 2]]), weight).sum().backward()
    >>> weight.grad.flatten()
    tensor([1., 0., 3.])
    """
    rows = weight.shape[0]
    if padding_idx is not None and not -rows <= padding_idx < rows:
        raise ValueError(f"embedding: padding_idx is {padding_idx}, outside {-rows}..{rows - 1}")
    padding = -1 if padding_idx is None else padding_idx % rows
    ids, _, bounds, sorted = as_tensors("embedding", input, (rows,), "error", sorted)
    if ids.ndim == 1:
        return ops.embedding(weight, ids, padding, sparse, bounds, sorted, exact)
    found: Tensor = ops.embedding(weight, ids.reshape(-1), padding, sparse, bounds, sorted, exact)
    return found.view((*ids.shape, *weight.shape[1:]))


def coalesce(
    index: Tensor | Plan,
    values: Tensor,
    num_rows: int,
    *,
    source: Tensor | Plan | None = None,
    weights: Tensor | None = None,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Padded:
    """`samesum.coalesce`, with gradients for ``values`` and ``weights``.

    So that shapes are static, the result is padded to min(N, num_rows) rows, with ids of -1 and
    values of 0.

    >>> samesum.torch.coalesce(torch.tensor([7, 2, 7]), torch.tensor([1.0, 2.0, 4.0]), 100)
    Padded(rows=tensor([ 2,  7, -1]), values=tensor([2., 5., 0.]), count=tensor(2))
    """
    operands = (wide(values), wide(weights)) if must_widen(values, weights) else (values, weights)
    source_rows = values.shape[0] if values.ndim else 1
    where, taken, policy, sorted = as_tensors(
        "coalesce", index, (num_rows,), bounds, sorted, source, source_rows
    )
    sums, rows, count = ops.coalesce(*operands, where, taken, num_rows, policy, sorted, exact)
    return Padded(rows, rounded(sums, values.dtype), count)


def add_n(tensors: Sequence[Tensor], *, exact: bool = False) -> Tensor:
    """The sum of dense tensors, by the sum rule. `samesum.add_n` also takes row-sparse ones.

    >>> samesum.torch.add_n([torch.ones(2)] * 3)
    tensor([3., 3.])
    """
    if not tensors:
        raise ValueError("add_n: tensors is empty")
    if any(x.dtype != tensors[0].dtype for x in tensors) and is_autocast(tensors[0]):
        tensors = [wide(x) for x in tensors]
    return ops.add_n(list(tensors), exact)


def square_sum(
    x: Tensor,
    dim: int | Sequence[int] | None = None,
    *,
    keepdim: bool = False,
    dtype: torch.dtype | None = None,
) -> Tensor:
    """`samesum.square_sum` of a dense tensor. Half types give float32 by default.

    >>> samesum.torch.square_sum(torch.tensor([[1.0, 2.0], [3.0, 4.0]]), dim=1)
    tensor([ 5., 25.])
    """
    named = range(x.ndim) if dim is None else dim if isinstance(dim, Sequence) else [dim]
    dims = [from_first("square_sum", each, x.ndim) for each in named]
    if len(set(dims)) < len(dims):
        raise ValueError(f"square_sum: dim is {dim}, which names a dimension twice")
    total: Tensor = ops.square_sum(x, None, dtype or ops.accumulator(x.dtype), sorted(dims))
    return total.view([1 if i in dims else n for i, n in enumerate(x.shape)]) if keepdim else total


def count_sketch(
    x: Tensor,
    h: Tensor | Plan,
    s: Tensor,
    out_dim: int,
    *,
    dim: int = -1,
    bounds: Bounds = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`samesum.count_sketch`, with gradients for ``x`` and ``s``.

    >>> h, s = torch.tensor([1, 0, 1]), torch.tensor([1.0, 1.0, -1.0])
    >>> samesum.torch.count_sketch(torch.tensor([1.0, 2.0, 4.0]), h, s, 2)
    tensor([ 2., -3.])
    """
    where, _, policy, sorted = as_tensors("count_sketch", h, (out_dim,), bounds, sorted)
    where, s = (row.squeeze(0) if row.ndim == 2 else row for row in (where, s))
    dim = from_first("count_sketch", dim, x.ndim)
    return _weighted(ops.count_sketch, x, s, where, out_dim, dim, policy, sorted, exact)


def _matrix(sketch: Sketch) -> tuple[int, ...]:
    return (sketch.in_dim, sketch.out_dim, sketch.nnz, sketch.seed // 2**32, sketch.seed % 2**32)


def sketch_apply(
    sketch: Sketch, x: Tensor, *, dim: int, offset: int = 0, exact: bool = False
) -> Tensor:
    """`samesum.Sketch.apply`, with a gradient.

    >>> samesum.torch.sketch_apply(samesum.Sketch(100, 8, seed=1), torch.ones(100, 3), dim=0).shape
    torch.Size([8, 3])
    """
    dim = from_first("sketch_apply", dim, x.ndim)
    return ops.sketch(x, _matrix(sketch), dim, offset, False, sketch.out_dim, exact)


def sketch_transpose(
    sketch: Sketch,
    y: Tensor,
    *,
    dim: int,
    offset: int = 0,
    length: int | None = None,
    exact: bool = False,
) -> Tensor:
    """`samesum.Sketch.transpose`, with a gradient.

    >>> samesum.torch.sketch_transpose(samesum.Sketch(100, 8, seed=1), torch.ones(8), dim=0).shape
    torch.Size([100])
    """
    dim = from_first("sketch_transpose", dim, y.ndim)
    length = sketch.in_dim - offset if length is None else length
    return ops.sketch(y, _matrix(sketch), dim, offset, True, length, exact)


def allclose(
    a: Tensor, b: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """`samesum.allclose` as a bool tensor on the device, with no wait and no graph break.

    >>> samesum.torch.allclose(torch.ones(3), torch.ones(1))
    tensor(True)
    """
    return ops.allclose(a.detach(), b.detach(), rtol, atol, equal_nan)
