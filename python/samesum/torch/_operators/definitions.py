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
        _core.plan_keys(plan, index.view(-1))
    return index.remainder_(length) if lines > 1 else index


def _coalesced_like(
    values: Tensor, _: Any, index: Tensor, __: Any, num_rows: int, *___: Any
) -> Any:
    capacity: Any = torch.sym_min(entries(index), num_rows)
    sums = _like(values, (capacity, *values.shape[1:]))
    return sums, _like(values, (capacity,), torch.int64), _like(values, (), torch.int64)


def _coalesce(*arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The padded values, rows and count."""
    sums, rows, count = _coalesced_like(*arguments)
    out = samesum.RowSparse(rows, sums.zero_(), (arguments[4], *sums.shape[1:]), count)
    _core.operators.coalesce(*arguments, out)
    return sums, rows, count


def _summed_like(x: Tensor, axis: int | None, dtype: torch.dtype, axes: Any) -> Tensor:
    summed = summed_axes(x.ndim, axis, axes)
    return _like(x, [n for each, n in enumerate(x.shape) if each not in summed], dtype)


_SUM = "bool sorted=False, bool exact=False) -> Tensor"
_PAIR = "bool sorted=False) -> (Tensor, Tensor)"
_INDEX = "Tensor index, SymInt axis"
_EXTREMES = f"{_INDEX}, bool is_minimum"
_BOUNDS = 'str bounds="error"'

scatter_sum, index_add_backward, gather_dot = PARTIALS = tuple(
    Operator(
        f"{start}, SymInt[] shape, ScalarType dtype, Tensor index, Tensor? source, SymInt axis, "
        f"Scalar alpha, str bounds, bool ordered, {_SUM}",
        lambda x, _, shape, dtype, *indexing: _like(x, shape, dtype),
    )
    for start in [
        "scatter_sum(Tensor values, Tensor? weights",
        "index_add_backward(Tensor grad, Tensor? weights",
        "gather_dot(Tensor a, Tensor b",
    ]
)
index_add = Operator(
    f"index_add(Tensor values, Tensor a, {_INDEX}, Scalar alpha, {_BOUNDS}, {_SUM}",
    lambda values, a, *_: _like(a, a.shape),
)
gather = Operator(
    f"gather(Tensor a, Tensor? weights, {_INDEX}, str bounds, {_SUM}",
    lambda a, weights, index, axis, *_: _like(
        a, with_axes(a.shape, axis, coordinates(index), (entries(index),))
    ),
)
# It is `gather` with another gradient. A `padding_idx` of -1 is none.
embedding = Operator(
    f"embedding(Tensor weight, Tensor index, SymInt padding_idx, bool sparse, {_BOUNDS}, {_SUM}",
    lambda weight, index, *_: _like(weight, (*index.shape, *weight.shape[1:])),
)
add_along_axis = Operator(
    f"add_along_axis(Tensor values, Tensor a, {_INDEX}, Scalar alpha, str bounds, {_SUM}",
    lambda values, a, *_: _like(a, a.shape),
)
sum_along_axis = Operator(
    f"sum_along_axis(Tensor values, SymInt size, {_INDEX}, str bounds, {_SUM}",
    lambda values, size, index, axis, *_: _resized(values, axis, size),
)
take_along_axis = Operator(
    f"take_along_axis(Tensor a, {_INDEX}, str bounds, {_SUM}",
    lambda a, index, axis, *_: _resized(a, axis, index.shape[axis]),
)
scatter_mean = Operator(
    f"scatter_mean(Tensor values, SymInt size, {_INDEX}, {_BOUNDS}, {_SUM}",
    lambda values, size, index, axis, *_: _resized(values, axis, size),
)
# `a` is an addend that is not counted. With no values, it gives `a` over the counts.
scatter_mean_from = Operator(
    f"scatter_mean_from(Tensor? values, Tensor a, {_INDEX}, str bounds, {_SUM}",
    lambda values, a, *_: _like(a, a.shape),
)
scatter_extreme = Operator(
    f"scatter_extreme(Tensor values, SymInt size, {_EXTREMES}, {_BOUNDS}, {_PAIR}",
    lambda values, size, index, axis, *_: _with_positions(_resized(values, axis, size)),
)
scatter_extreme_from = Operator(
    f"scatter_extreme_from(Tensor values, Tensor a, {_EXTREMES}, str bounds, {_PAIR}",
    lambda values, a, *_: _with_positions(_like(a, a.shape)),
)
MEANS_AND_EXTREMES = scatter_mean, scatter_mean_from, scatter_extreme, scatter_extreme_from
index_of_offsets = Operator(
    "index_of_offsets(Tensor offsets, SymInt n) -> Tensor", _index_like, _index_of_offsets
)
count_sketch = Operator(
    f"count_sketch(Tensor x, Tensor s, Tensor h, SymInt out_dim, SymInt axis, str bounds, {_SUM}",
    lambda x, s, h, out_dim, axis, *_: _resized(x, axis, out_dim),
)
coalesce = Operator(
    "coalesce(Tensor values, Tensor? weights, Tensor index, Tensor? source, SymInt num_rows, "
    "str bounds, bool sorted=False, bool exact=False) -> (Tensor, Tensor, Tensor)",
    _coalesced_like,
    _coalesce,
)
add_n = Operator(
    "add_n(Tensor[] tensors, bool exact=False) -> Tensor",
    lambda tensors, *_: _like(tensors[0], tensors[0].shape),
)
# In these two, `axes` stands for `axis` if it is given.
square_sum = Operator(
    "square_sum(Tensor x, SymInt? axis, ScalarType dtype, SymInt[]? axes=None) -> Tensor",
    _summed_like,
)
square_sum_backward = Operator(
    "square_sum_backward(Tensor x, Tensor grad, SymInt? axis, SymInt[]? axes=None) -> Tensor",
    lambda x, *_: _like(x, x.shape),
)
# `matrix` is in_dim, out_dim, nnz and the seed's two halves. `extent` is the result's.
sketch = Operator(
    "sketch(Tensor x, SymInt[] matrix, SymInt axis, SymInt offset, bool transposed, SymInt extent, "
    "bool exact=False) -> Tensor",
    lambda x, matrix, axis, offset, transposed, extent, _: _resized(x, axis, extent),
)
allclose = Operator(
    "allclose(Tensor a, Tensor b, float rtol, float atol, bool equal_nan) -> Tensor",
    lambda a, *_: _like(a, (), torch.bool),
    lambda a, *rest: samesum.allclose(a, *rest, out=_like(a, (), torch.bool)),
)
