"""The custom operators ``torch.ops.samesum.*``.

The indexed ones are the three partial derivatives of one form,

    alpha * sum over i of weights[i] * dot(table[index[i]], values[source[i]])

`scatter_sum` is the table's, `index_add_backward` the values' and `gather_dot` the weights'. So the
gradients of each are the other two, to any order. Each takes the other two operands in that order,
then its result's shape and dtype, then an `Indexing`.

Those with an index for each element broadcast the index alone, so their gradients are each other.

An operator that only gathers takes `sorted` and `exact` for its gradient, and so does `gather_dot`.
Saved programs name these schemas, so a new argument goes at the end, with a default.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.types import Number

import samesum
from samesum import _core
from samesum._arrays import with_axes
from samesum.torch._operators.dispatch import Operator
from samesum.torch._operators.plans import PLANS, for_kernel, plan_or_index, policies

TABLE, VALUES, WEIGHTS = range(3)
HALVES = (torch.float16, torch.bfloat16)


class Indexing(NamedTuple):
    where: Tensor
    source: Tensor | None = None
    axis: int = 0
    """The first that `where` addresses."""
    alpha: Number = 1
    bounds: str = "error"
    ordered: bool = True
    sorted: bool = False
    exact: bool = False


def unscaled(index: Any, axis: int, bounds: str, sorted: bool, exact: bool) -> Indexing:
    return Indexing(index, None, axis, 1, bounds, True, sorted, exact)


def coordinates(index: Tensor) -> int:
    return index.shape[0] if index.ndim == 2 else 1


def entries(index: Tensor) -> int:
    return index.shape[-1] if index.ndim else 1


def accumulator(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in HALVES else dtype


def summed_axes(rank: int, axis: int | None, axes: Sequence[int] | None) -> list[int]:
    """Those of `square_sum`, from its two ways of naming them."""
    return list(axes if axes is not None else range(rank) if axis is None else [axis])


def _like(x: Tensor, shape: Sequence[int], dtype: torch.dtype | None = None) -> Tensor:
    return x.new_empty(shape, dtype=dtype)


def _resized(x: Tensor, axis: int, extent: int) -> Tensor:
    return _like(x, with_axes(x.shape, axis, 1, (extent,)))


def _with_positions(result: Tensor) -> tuple[Tensor, Tensor]:
    return result, _like(result, result.shape, torch.int64)


def _require_inexact(name: str, x: Tensor) -> None:
    """An operator's result has the dtype of its data."""
    if not (x.is_floating_point() or x.is_complex()):
        raise TypeError(f"{name}: x is {x.dtype}, but the weights are floats: convert it")


def _partial(
    role: int, x: Tensor, y: Tensor | None, shape: Any, dtype: Any, *indexing: Any
) -> Tensor:
    index, source, axis, alpha, bounds, ordered, sorted, exact = indexing
    senders = PLANS.get(id(source)) if role == VALUES else None
    is_exchanged = senders and tuple(shape) == with_axes(x.shape, axis, 1, senders.shape)
    if is_exchanged and index.ndim == 1 and dtype == x.dtype:
        # The same sum with the two indices exchanged, since only an index can be a plan.
        options = alpha, policies(bounds)[0], ordered, False, exact
        return _core.table_partial(x, y, shape, dtype, senders, index, axis, *options)
    table = shape if role == TABLE else x.shape
    where, axes, policy = for_kernel(index, table, axis, bounds, sorted)
    kernel = (_core.table_partial, _core.values_partial, _core.weights_partial)[role]
    return kernel(x, y, shape, dtype, where, source, axes, alpha, policy, ordered, sorted, exact)


def _index_add(values: Tensor, a: Tensor, index: Tensor, axis: int, *options: Any) -> Tensor:
    alpha, bounds, sorted, exact = options
    where, axis, bounds = for_kernel(index, a.shape, axis, bounds, sorted)
    return samesum.index_add(
        a, where, values, axis=axis, alpha=alpha, bounds=bounds, sorted=sorted, exact=exact
    )


def _gather(a: Tensor, weights: Tensor | None, index: Tensor, axis: int, *options: Any) -> Tensor:
    where, axis, bounds = for_kernel(index, a.shape, axis, *options[:2])
    return samesum.gather(a, where, weights=weights, axis=axis, bounds=bounds)


def _add_along_axis(values: Tensor, a: Tensor, index: Tensor, axis: int, *options: Any) -> Tensor:
    alpha, bounds, sorted, exact = options
    return samesum.add_along_axis(
        a, index, values, axis, alpha=alpha, bounds=bounds, sorted=sorted, exact=exact
    )


def _mean(values: Tensor | None, table: Any, index: Tensor, axis: int, *options: Any) -> Tensor:
    """`index` is a vector, or has the rank of `values`. `table` is the size, or else an addend.

    With no values, it gives that addend over the counts.
    """
    how = dict(zip(("bounds", "sorted", "exact"), options, strict=True))
    if isinstance(table, Tensor):
        table, how["a"], how["a_is"] = table.shape[axis], table, "addend"
    return samesum.scatter_mean(values, plan_or_index(index), table, axis=axis, **how)


def _extreme(values: Tensor, table: Any, index: Tensor, axis: int, *options: Any) -> Any:
    """The result and its positions. `table` is the size, or else a first entry."""
    is_minimum, bounds, sorted = options
    size, a = (table.shape[axis], table) if isinstance(table, Tensor) else (table, None)
    kernel = samesum.scatter_min if is_minimum else samesum.scatter_max
    return kernel(values, plan_or_index(index), size, axis=axis, bounds=bounds, sorted=sorted, a=a)


def _index_like(offsets: Tensor, n: int) -> Tensor:
    return _like(offsets, (*offsets.shape[:-1], n), torch.int32)


def _index_of_offsets(offsets: Tensor, n: int) -> Tensor:
    """For each line of R + 1 CSR offsets, the segment of each of `n` entries, or else R."""
    index = _index_like(offsets, n)
    lines, length = math.prod(offsets.shape[:-1]), offsets.shape[-1]
    if lines > 1:  # end to end, with one more segment for what lies between two lines
        own = offsets.reshape(lines, length)
        starts = torch.arange(lines, device=own.device)[:, None] * n
        offsets = torch.where((own < 0) | (own > n), -1, own + starts)
    if lines:
        plan = _core.plan_from_offsets(offsets.reshape(-1), lines * n, "skip")
        _core.plan_keys(plan, None, index.view(-1))
    return index.remainder_(length) if lines > 1 else index


def _count_sketch(
    x: Tensor, s: Tensor, h: Tensor, out_dim: int, axis: int, *options: Any
) -> Tensor:
    if s.is_floating_point():
        _require_inexact("count_sketch", x)
    bounds, sorted, exact = options
    return samesum.count_sketch(
        x, plan_or_index(h), s, out_dim, axis=axis, bounds=bounds, sorted=sorted, exact=exact
    )


def _coalesced_like(
    values: Tensor, _: Any, index: Tensor, __: Any, num_rows: int, *___: Any
) -> Any:
    capacity: Any = torch.sym_min(entries(index), num_rows)
    sums = _like(values, (capacity, *values.shape[1:]))
    return sums, _like(values, (capacity,), torch.int64), _like(values, (), torch.int64)


def _coalesce(*arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The padded values, rows and count."""
    values, weights, index, source, num_rows, bounds, sorted, exact = arguments
    sums, rows, count = _coalesced_like(*arguments)
    out = samesum.RowSparse(rows, sums.zero_(), (num_rows, *sums.shape[1:]), count)
    where, _, bounds = for_kernel(index, (num_rows,), 0, bounds, sorted)
    how = {"source": source, "weights": weights, "bounds": bounds, "sorted": sorted, "exact": exact}
    samesum.coalesce(where, values, num_rows, out=out, **how)
    return sums, rows, count


def _summed_like(x: Tensor, axis: int | None, dtype: torch.dtype, axes: Any) -> Tensor:
    summed = summed_axes(x.ndim, axis, axes)
    return _like(x, [n for each, n in enumerate(x.shape) if each not in summed], dtype)


def _sketch(x: Tensor, matrix: Sequence[int], axis: int, offset: int, *options: Any) -> Tensor:
    """`matrix` is in_dim, out_dim, nnz and the seed's two halves. `extent` is the result's."""
    _require_inexact("sketch", x)
    (in_dim, out_dim, nnz, high, low), (transposed, extent, exact) = matrix, options
    seeded = samesum.Sketch(in_dim, out_dim, seed=high << 32 | low, nnz=nnz)
    if transposed:
        return seeded.transpose(x, axis=axis, offset=offset, length=extent, exact=exact)
    return seeded.apply(x, axis=axis, offset=offset, exact=exact)


_SUM = "bool sorted=False, bool exact=False) -> Tensor"
_PAIR = "bool sorted=False) -> (Tensor, Tensor)"
_INDEX = "Tensor index, SymInt axis"
_EXTREMES = f"{_INDEX}, bool is_minimum"
_BOUNDS = 'str bounds="error"'

scatter_sum, index_add_backward, gather_dot = PARTIALS = tuple(
    Operator(
        f"{start}, SymInt[] shape, ScalarType dtype, Tensor index, Tensor? source, SymInt axis, "
        f"Scalar alpha, str bounds, bool ordered, {_SUM}",
        functools.partial(_partial, role),
        lambda x, _, shape, dtype, *indexing: _like(x, shape, dtype),
    )
    for role, start in [
        (TABLE, "scatter_sum(Tensor values, Tensor? weights"),
        (VALUES, "index_add_backward(Tensor grad, Tensor? weights"),
        (WEIGHTS, "gather_dot(Tensor a, Tensor b"),
    ]
)
index_add = Operator(
    f"index_add(Tensor values, Tensor a, {_INDEX}, Scalar alpha, {_BOUNDS}, {_SUM}",
    _index_add,
    lambda values, a, *_: _like(a, a.shape),
)
gather = Operator(
    f"gather(Tensor a, Tensor? weights, {_INDEX}, str bounds, {_SUM}",
    _gather,
    lambda a, weights, index, axis, *_: _like(
        a, with_axes(a.shape, axis, coordinates(index), (entries(index),))
    ),
)
# It is `gather` with another gradient. A `padding_idx` of -1 is none.
embedding = Operator(
    f"embedding(Tensor weight, Tensor index, SymInt padding_idx, bool sparse, {_BOUNDS}, {_SUM}",
    lambda weight, index, padding_idx, sparse, *options: _gather(weight, None, index, 0, *options),
    lambda weight, index, *_: _like(weight, (*index.shape, *weight.shape[1:])),
)
add_along_axis = Operator(
    f"add_along_axis(Tensor values, Tensor a, {_INDEX}, Scalar alpha, str bounds, {_SUM}",
    _add_along_axis,
    lambda values, a, *_: _like(a, a.shape),
)
sum_along_axis = Operator(
    f"sum_along_axis(Tensor values, SymInt size, {_INDEX}, str bounds, {_SUM}",
    _core.sum_along_axis,
    lambda values, size, index, axis, *_: _resized(values, axis, size),
)
take_along_axis = Operator(
    f"take_along_axis(Tensor a, {_INDEX}, str bounds, {_SUM}",
    lambda a, index, axis, bounds, *_: samesum.take_along_axis(a, index, axis, bounds=bounds),
    lambda a, index, axis, *_: _resized(a, axis, index.shape[axis]),
)
scatter_mean = Operator(
    f"scatter_mean(Tensor values, SymInt size, {_INDEX}, {_BOUNDS}, {_SUM}",
    _mean,
    lambda values, size, index, axis, *_: _resized(values, axis, size),
)
scatter_mean_from = Operator(
    f"scatter_mean_from(Tensor? values, Tensor a, {_INDEX}, str bounds, {_SUM}",
    _mean,
    lambda values, a, *_: _like(a, a.shape),
)
scatter_extreme = Operator(
    f"scatter_extreme(Tensor values, SymInt size, {_EXTREMES}, {_BOUNDS}, {_PAIR}",
    _extreme,
    lambda values, size, index, axis, *_: _with_positions(_resized(values, axis, size)),
)
scatter_extreme_from = Operator(
    f"scatter_extreme_from(Tensor values, Tensor a, {_EXTREMES}, str bounds, {_PAIR}",
    _extreme,
    lambda values, a, *_: _with_positions(_like(a, a.shape)),
)
MEANS_AND_EXTREMES = scatter_mean, scatter_mean_from, scatter_extreme, scatter_extreme_from
index_of_offsets = Operator(
    "index_of_offsets(Tensor offsets, SymInt n) -> Tensor", _index_of_offsets, _index_like
)
count_sketch = Operator(
    f"count_sketch(Tensor x, Tensor s, Tensor h, SymInt out_dim, SymInt axis, str bounds, {_SUM}",
    _count_sketch,
    lambda x, s, h, out_dim, axis, *_: _resized(x, axis, out_dim),
)
coalesce = Operator(
    "coalesce(Tensor values, Tensor? weights, Tensor index, Tensor? source, SymInt num_rows, "
    "str bounds, bool sorted=False, bool exact=False) -> (Tensor, Tensor, Tensor)",
    _coalesce,
    _coalesced_like,
)
add_n = Operator(
    "add_n(Tensor[] tensors, bool exact=False) -> Tensor",
    lambda tensors, exact: samesum.add_n(tensors, exact=exact),
    lambda tensors, *_: _like(tensors[0], tensors[0].shape),
)
# In these two, `axes` stands for `axis` if it is given.
square_sum = Operator(
    "square_sum(Tensor x, SymInt? axis, ScalarType dtype, SymInt[]? axes=None) -> Tensor",
    lambda x, axis, dtype, axes: samesum.square_sum(
        x, summed_axes(x.ndim, axis, axes), dtype=dtype
    ),
    _summed_like,
)
square_sum_backward = Operator(
    "square_sum_backward(Tensor x, Tensor grad, SymInt? axis, SymInt[]? axes=None) -> Tensor",
    lambda x, grad, *axes: samesum.square_sum_backward(x, grad, summed_axes(x.ndim, *axes)),
    lambda x, *_: _like(x, x.shape),
)
sketch = Operator(
    "sketch(Tensor x, SymInt[] matrix, SymInt axis, SymInt offset, bool transposed, SymInt extent, "
    "bool exact=False) -> Tensor",
    _sketch,
    lambda x, matrix, axis, offset, transposed, extent, _: _resized(x, axis, extent),
)
allclose = Operator(
    "allclose(Tensor a, Tensor b, float rtol, float atol, bool equal_nan) -> Tensor",
    lambda a, *rest: samesum.allclose(a, *rest, out=_like(a, (), torch.bool)),
    lambda a, *_: _like(a, (), torch.bool),
)
