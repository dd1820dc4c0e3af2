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
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor
from torch.types import Number

import samesum
from samesum import _along_axis, _scatter
from samesum._call import Bounds
from samesum._plan import bare_plan_from_offsets, with_axes
from samesum.torch._operator import LIBRARY as LIBRARY
from samesum.torch._operator import Operator
from samesum.torch._plans import PLANS, for_kernel, policies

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


@Operator
def scatter_sum(
    values: Tensor,
    weights: Tensor | None,
    shape: Sequence[int],
    dtype: torch.dtype,
    index: Tensor,
    source: Tensor | None,
    axis: int,
    alpha: Number,
    bounds: str,
    ordered: bool,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    out = _like(values, shape, dtype)
    where, axes, policy = for_kernel(index, shape, axis, bounds, sorted)
    size = shape[axis : axis + coordinates(index)]
    samesum.scatter_sum(
        values,
        where,
        size,
        axis=axes,
        source=source,
        weights=weights,
        alpha=alpha,
        bounds=policy,
        ordered=ordered,
        sorted=sorted,
        exact=exact,
        out=out,
    )
    return out


@Operator
def index_add_backward(
    grad: Tensor,
    weights: Tensor | None,
    shape: Sequence[int],
    dtype: torch.dtype,
    index: Tensor,
    source: Tensor | None,
    axis: int,
    alpha: Number,
    bounds: str,
    ordered: bool,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    senders = PLANS.get(id(source))
    if (
        senders
        and index.ndim == 1
        and dtype == grad.dtype
        and tuple(shape) == with_axes(grad.shape, axis, 1, senders.shape)
    ):
        # The same sum with the two indices exchanged, since only an index can be a plan.
        own = cast(Bounds, policies(bounds)[0])
        out = samesum.scatter_sum(
            grad,
            senders,
            shape[axis],
            axis=axis,
            source=index,
            weights=weights,
            alpha=alpha,
            bounds=own,
            ordered=ordered,
            exact=exact,
        )
        return cast(Tensor, out)
    where, axes, policy = for_kernel(index, grad.shape, axis, bounds, sorted)
    out = samesum.index_add_backward(
        grad,
        where,
        shape,
        axis=axes,
        source=source,
        weights=weights,
        alpha=alpha,
        bounds=policy,
        ordered=ordered,
        exact=exact,
        dtype=None if dtype == grad.dtype else dtype,
    )
    return cast(Tensor, out)


@Operator
def gather_dot(
    a: Tensor,
    b: Tensor,
    shape: Sequence[int],
    dtype: torch.dtype,
    index: Tensor,
    source: Tensor | None,
    axis: int,
    alpha: Number,
    bounds: str,
    ordered: bool,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    where, axes, policy = for_kernel(index, a.shape, axis, bounds, sorted)
    out = _like(a, shape, dtype)
    per_head = math.prod(shape[1:]) != 1  # as weights, it may be (N, 1)
    target = out if len(shape) == 1 + per_head else out.view(shape[: 1 + per_head])
    samesum.gather_dot(
        a,
        where,
        b,
        source,
        per_head=per_head,
        axis=axes,
        alpha=alpha,
        bounds=policy,
        ordered=ordered,
        out=target,
    )
    return out


@Operator
def index_add(
    values: Tensor,
    a: Tensor,
    index: Tensor,
    axis: int,
    alpha: Number,
    bounds: str = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    where, axes, policy = for_kernel(index, a.shape, axis, bounds, sorted)
    out: Tensor = samesum.index_add(
        a, where, values, axis=axes, alpha=alpha, bounds=policy, sorted=sorted, exact=exact
    )
    return out


@Operator
def gather(
    a: Tensor,
    weights: Tensor | None,
    index: Tensor,
    axis: int,
    bounds: str,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    where, axes, policy = for_kernel(index, a.shape, axis, bounds, sorted)
    out: Tensor = samesum.gather(a, where, weights=weights, axis=axes, bounds=policy)
    return out


@Operator
def add_along_axis(
    values: Tensor,
    a: Tensor,
    index: Tensor,
    axis: int,
    alpha: Number,
    bounds: str,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    out: Tensor = samesum.add_along_axis(
        a, index, values, axis, alpha=alpha, bounds=cast(Bounds, bounds), sorted=sorted, exact=exact
    )
    return out


@Operator
def sum_along_axis(
    values: Tensor,
    size: int,
    index: Tensor,
    axis: int,
    bounds: str,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    out = _resized_like(values, size, index, axis)
    _along_axis.sum_along_axis(out, index, values, axis, cast(Bounds, bounds), sorted, exact)
    return out


@Operator
def take_along_axis(
    a: Tensor, index: Tensor, axis: int, bounds: str, sorted: bool = False, exact: bool = False
) -> Tensor:
    return cast(Tensor, samesum.take_along_axis(a, index, axis, bounds=cast(Bounds, bounds)))


@Operator
def scatter_mean(
    values: Tensor,
    size: int,
    index: Tensor,
    axis: int,
    bounds: str = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`index` is a vector, or has the rank of `values`."""
    where, policy = PLANS.get(id(index), index), cast(Bounds, bounds)
    out: Tensor = samesum.scatter_mean(
        values, where, size, axis=axis, bounds=policy, sorted=sorted, exact=exact
    )
    return out


@Operator
def scatter_extreme(
    values: Tensor,
    size: int,
    index: Tensor,
    axis: int,
    is_minimum: bool,
    bounds: str = "error",
    sorted: bool = False,
) -> tuple[Tensor, Tensor]:
    """The result and its positions, for an index as `scatter_mean`'s."""
    function = samesum.scatter_min if is_minimum else samesum.scatter_max
    where, policy = PLANS.get(id(index), index), cast(Bounds, bounds)
    return function(values, where, size, axis=axis, bounds=policy, sorted=sorted)


@Operator
def scatter_mean_from(
    values: Tensor | None,
    a: Tensor,
    index: Tensor,
    axis: int,
    bounds: str,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`scatter_mean` with `a` as an addend. With no values, it is `a` over the counts."""
    where, how = PLANS.get(id(index), index), {"bounds": bounds, "sorted": sorted, "exact": exact}
    out: Tensor = _scatter.reduce(
        "scatter_mean", values, where, a.shape[axis], axis, a=a, a_is="addend", **cast(Any, how)
    )
    return out


@Operator
def scatter_extreme_from(
    values: Tensor,
    a: Tensor,
    index: Tensor,
    axis: int,
    is_minimum: bool,
    bounds: str,
    sorted: bool = False,
) -> tuple[Tensor, Tensor]:
    """`scatter_extreme` with `a` as a first entry."""
    function = samesum.scatter_min if is_minimum else samesum.scatter_max
    where, policy = PLANS.get(id(index), index), cast(Bounds, bounds)
    return function(values, where, a.shape[axis], axis=axis, bounds=policy, sorted=sorted, a=a)


@Operator
def index_of_offsets(offsets: Tensor, n: int) -> Tensor:
    """For each line of R + 1 CSR offsets, the segment of each of `n` entries, or else R."""
    index = _index_like(offsets, n)
    lines, length = math.prod(offsets.shape[:-1]), offsets.shape[-1]
    if lines == 1:
        bare_plan_from_offsets(offsets.reshape(-1), n)._write_keys(index.view(-1))
    elif lines:
        # End to end, with one more segment for what lies between two lines.
        own = offsets.reshape(lines, length)
        starts = torch.arange(lines, device=own.device)[:, None] * n
        joined = torch.where((own < 0) | (own > n), -1, own + starts)
        bare_plan_from_offsets(joined.reshape(-1), lines * n)._write_keys(index.view(-1))
        index.remainder_(length)
    return index


def _index_like(offsets: Tensor, n: int) -> Tensor:
    return _like(offsets, (*offsets.shape[:-1], n), torch.int32)


def _resized_like(values: Tensor, size: int, index: Tensor, axis: int, *_: Any) -> Tensor:
    return _like(values, with_axes(values.shape, axis, 1, (size,)))


def _extremes_like(*arguments: Any) -> tuple[Tensor, Tensor]:
    result = _resized_like(*arguments)
    return result, _like(result, result.shape, torch.int64)


def _require_inexact(name: str, x: Tensor) -> None:
    """An operator's result has the dtype of its data."""
    if not (x.is_floating_point() or x.is_complex()):
        raise TypeError(f"{name}: x is {x.dtype}, but the weights are floats: convert it")


@Operator
def count_sketch(
    x: Tensor,
    s: Tensor,
    h: Tensor,
    out_dim: int,
    axis: int,
    bounds: str,
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    if s.is_floating_point():
        _require_inexact("count_sketch", x)
    where, policy = PLANS.get(id(h), h), cast(Bounds, bounds)
    out: Tensor = samesum.count_sketch(
        x, where, s, out_dim, axis=axis, bounds=policy, sorted=sorted, exact=exact
    )
    return out


@Operator
def coalesce(
    values: Tensor,
    weights: Tensor | None,
    index: Tensor,
    source: Tensor | None,
    num_rows: int,
    bounds: str,
    sorted: bool = False,
    exact: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """The padded values, rows and count."""
    sums, rows, count = _coalesced_like(values, weights, index, source, num_rows, bounds)
    out = samesum.RowSparse(rows, sums.zero_(), (num_rows, *sums.shape[1:]), count)
    where, _, policy = for_kernel(index, (num_rows,), 0, bounds, sorted)
    samesum.coalesce(
        where,
        values,
        num_rows,
        source=source,
        weights=weights,
        bounds=policy,
        sorted=sorted,
        exact=exact,
        out=out,
    )
    return sums, rows, count


def _coalesced_like(
    values: Tensor,
    weights: Tensor | None,
    index: Tensor,
    source: Tensor | None,
    num_rows: int,
    *_: Any,
) -> tuple[Tensor, Tensor, Tensor]:
    capacity = cast(int, torch.sym_min(entries(index), num_rows))
    sums = _like(values, (capacity, *values.shape[1:]))
    return sums, _like(values, (capacity,), torch.int64), _like(values, (), torch.int64)


@Operator
def embedding(
    weight: Tensor,
    index: Tensor,
    padding_idx: int,
    sparse: bool,
    bounds: str = "error",
    sorted: bool = False,
    exact: bool = False,
) -> Tensor:
    """`gather`, with another gradient. A `padding_idx` of -1 is none."""
    return cast(
        Tensor, samesum.gather(weight, PLANS.get(id(index), index), bounds=cast(Bounds, bounds))
    )


@Operator
def add_n(tensors: Sequence[Tensor], exact: bool = False) -> Tensor:
    return cast(Tensor, samesum.add_n(tensors, exact=exact))


@Operator
def square_sum(
    x: Tensor, axis: int | None, dtype: torch.dtype, axes: Sequence[int] | None = None
) -> Tensor:
    """`axes`, if given, stands for `axis`."""
    return cast(Tensor, samesum.square_sum(x, axis if axes is None else axes, dtype=dtype))


@Operator
def square_sum_backward(
    x: Tensor, grad: Tensor, axis: int | None, axes: Sequence[int] | None = None
) -> Tensor:
    return cast(Tensor, samesum.square_sum_backward(x, grad, axis if axes is None else axes))


@Operator
def sketch(
    x: Tensor,
    matrix: Sequence[int],
    axis: int,
    offset: int,
    transposed: bool,
    extent: int,
    exact: bool = False,
) -> Tensor:
    """`matrix` is in_dim, out_dim, nnz and the seed's two halves. `extent` is the result's."""
    _require_inexact("sketch", x)
    in_dim, out_dim, nnz, high, low = matrix
    seeded = samesum.Sketch(in_dim, out_dim, seed=high << 32 | low, nnz=nnz)
    if transposed:
        return cast(
            Tensor, seeded.transpose(x, axis=axis, offset=offset, length=extent, exact=exact)
        )
    return cast(Tensor, seeded.apply(x, axis=axis, offset=offset, exact=exact))


@Operator
def allclose(a: Tensor, b: Tensor, rtol: float, atol: float, equal_nan: bool) -> Tensor:
    return cast(Tensor, samesum.allclose(a, b, rtol, atol, equal_nan, out=_like(a, (), torch.bool)))


PARTIALS = (scatter_sum, index_add_backward, gather_dot)


def _summed_like(
    x: Tensor, axis: int | None, dtype: torch.dtype, axes: Sequence[int] | None = None
) -> Tensor:
    summed = summed_axes(x.ndim, axis, axes)
    return _like(x, [n for each, n in enumerate(x.shape) if each not in summed], dtype)


_RESULTS_LIKE: dict[Operator, Callable[..., Any]] = {
    **dict.fromkeys(PARTIALS, lambda x, _, shape, dtype, *indexing: _like(x, shape, dtype)),
    index_add: lambda values, a, *_: _like(a, a.shape),
    gather: lambda a, weights, index, axis, *_: _like(
        a, with_axes(a.shape, axis, coordinates(index), (entries(index),))
    ),
    count_sketch: lambda x, s, h, out_dim, axis, *_: _like(
        x, with_axes(x.shape, axis, 1, (out_dim,))
    ),
    add_along_axis: lambda values, a, *_: _like(a, a.shape),
    sum_along_axis: _resized_like,
    take_along_axis: lambda a, index, axis, *_: _resized_like(a, index.shape[axis], index, axis),
    scatter_mean: _resized_like,
    scatter_extreme: _extremes_like,
    scatter_mean_from: lambda values, a, *_: _like(a, a.shape),
    scatter_extreme_from: lambda _, a, *__: (_like(a, a.shape), _like(a, a.shape, torch.int64)),
    index_of_offsets: _index_like,
    coalesce: _coalesced_like,
    embedding: lambda weight, index, *_: _like(weight, (*index.shape, *weight.shape[1:])),
    add_n: lambda tensors, *_: _like(tensors[0], tensors[0].shape),
    square_sum: _summed_like,
    square_sum_backward: lambda x, *_: _like(x, x.shape),
    sketch: lambda x, matrix, axis, offset, transposed, extent, *_: _like(
        x, with_axes(x.shape, axis, 1, (extent,))
    ),
    allclose: lambda a, *_: _like(a, (), torch.bool),
}


def _result_like(op: Operator, *args: Any) -> Any:
    """One tensor on the meta device is enough to bring a call here."""
    devices = {x.device.type for x in op.inputs(args) if isinstance(x, Tensor)}
    if "meta" in devices and len(devices) > 1:
        raise ValueError(f"{op.name}: its tensors are on {' and '.join(sorted(devices))}")
    return _RESULTS_LIKE[op](*args)


for _op in _RESULTS_LIKE:
    torch.library.register_fake(_op.overload, functools.partial(_result_like, _op), lib=LIBRARY)
