"""`torch.vmap` of the custom operators, with the bits of a loop over the batch.

A batch that shares its index and weights becomes one more outer axis. Otherwise its entries are
laid end to end, and the number within the batch becomes one more coordinate of the index. With an
index for each element it is always an outer axis.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from samesum._arrays import with_axes
from samesum.torch._operators import definitions as ops
from samesum.torch._operators.definitions import TABLE, VALUES, WEIGHTS, Indexing
from samesum.torch._operators.dispatch import LIBRARY, Operator
from samesum.torch._operators.indices import OUT_OF_RANGE, buckets, stored_rows
from samesum.torch._operators.plans import policies


class Batch(NamedTuple):
    """A tensor argument. Rules return their results with the batch first."""

    members: Tensor
    """With the batch first."""
    shared: Tensor | None
    """The one tensor that stands for every member, if they are not batched."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.members.shape[1:])


def _all_shared(*batches: Batch | None) -> bool:
    return all(x is None or x.shared is not None for x in batches)


def _shared(x: Batch | None) -> Any:
    return None if x is None else x.shared


def _member(x: Any, number: int) -> Any:
    return x.members[number] if isinstance(x, Batch) else x


def _loop(op: Any, first: Batch, *rest: Any) -> Any:
    results = [op(*(_member(x, i) for x in (first, *rest))) for i in range(len(first.members))]
    if isinstance(results[0], Tensor):
        return torch.stack(results)
    return tuple(map(torch.stack, zip(*results, strict=True)))


def _with_rank(shape: Sequence[int], rank: int) -> tuple[int, ...]:
    """As broadcasting reads it."""
    return (1,) * (rank - len(shape)) + tuple(shape)


def _as_int64(name: str, index: Batch, highest_rank: int) -> Tensor:
    """The kernel's checks of an index, which it would not see behind a conversion."""
    dtype = index.members.dtype
    if dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
        raise TypeError(f"vmap: {name} is {dtype}, not an integer type")
    if len(index.shape) > highest_rank:
        raise ValueError(f"vmap: {name} has shape {index.shape}, which has too many dimensions")
    wide = index.members.long()
    return torch.where(wide < 0, OUT_OF_RANGE, wide) if dtype == torch.uint64 else wide


def _end_to_end(options: Sequence[Any]) -> tuple[Any, ...]:
    """An operator's last arguments. One member's skipped entries would lie among the others'."""
    *first, sorted, exact = options
    return *first, sorted and not any("skip" in x for x in first if isinstance(x, str)), exact


def _rank_of_values(table: Sequence[int], index: Batch) -> int:
    return len(table) + 1 - (index.shape[0] if len(index.shape) == 2 else 1)


class _EndToEnd:
    """The members' entries as one list."""

    def __init__(self, index: Batch, axis: int) -> None:
        self.size, self.axis = index.members.shape[0], axis
        self.coordinates = index.shape[0] if len(index.shape) == 2 else 1
        self.entries = index.shape[-1] if index.shape else 1
        where = _as_int64("index", index, 2).reshape(self.size, self.coordinates, self.entries)
        numbers = torch.arange(self.size, device=where.device)
        self.numbers = numbers[:, None].expand(-1, self.entries)
        self.index = torch.cat([self.numbers[None], where.transpose(0, 1)]).flatten(1)

    def table(self, members: Tensor) -> Tensor:
        return members.movedim(0, self.axis)

    def weights(self, weights: Batch | None) -> Tensor | None:
        return None if weights is None else weights.members.flatten(0, 1)

    def source(self, source: Batch | None, rows: int, bounds: str, step: int) -> Tensor | None:
        """For values whose members have `rows` rows each, and begin `step` rows apart."""
        if source is None:
            if rows == step == self.entries:
                return None
            if rows != 1 and rows != self.entries:
                raise ValueError(f"{rows} rows do not broadcast to {self.entries} entries")
            own = torch.arange(rows, device=self.numbers.device)
        else:
            own = _as_int64("source", source, 1).reshape(self.size, self.entries)
            own = torch.where(own < 0, own + rows, own) if policies(bounds)[1] == "wrap" else own
        is_inside = (own >= 0) & (own < rows)
        return torch.where(is_inside, own + self.numbers * step, OUT_OF_RANGE).flatten()

    def split(self, joined: Tensor, rows: int) -> Tensor:
        return torch.unflatten(joined, self.axis, (self.size, rows)).movedim(self.axis, 0)


def _partial(
    role: int, x: Batch, y: Batch | None, shape: Any, dtype: Any, *indexing: Any
) -> Tensor:
    index, source, axis, *options = indexing
    operands: list[Any] = [x, y]
    operands.insert(role, None)
    table, values, weights = operands
    size, op = x.members.shape[0], ops.PARTIALS[role]
    table_shape = tuple(shape) if role == TABLE else table.shape
    rank = _rank_of_values(table_shape, index)
    values_shape = _with_rank(shape if role == VALUES else values.shape, rank)

    if role != WEIGHTS and _all_shared(weights, index, source):
        data = values.members.reshape(size, *values_shape) if role == TABLE else table.members
        batched = (size, *(table_shape if role == TABLE else values_shape))
        indexing = (index.shared, _shared(source), axis + 1, *options)
        return op(data, _shared(weights), batched, dtype, *indexing).view(size, *shape)

    flat, rows = _EndToEnd(index, axis), values_shape[axis]
    step = 0 if role != VALUES and values.shared is not None else rows
    indexing = flat.index, flat.source(source, rows, options[1], step), axis, *_end_to_end(options)
    if role == VALUES:
        joined = with_axes(values_shape, axis, 1, (size * rows,))
        result = op(flat.table(table.members), flat.weights(weights), joined, dtype, *indexing)
        return flat.split(result, rows).reshape(size, *shape)
    if values.shared is None:
        data = flat.table(values.members.reshape(size, *values_shape)).flatten(axis, axis + 1)
    else:
        data = values.shared
    if role == TABLE:
        batched = with_axes(table_shape, axis, 0, (size,))
        return op(data, flat.weights(weights), batched, dtype, *indexing).movedim(axis, 0)
    result = op(flat.table(table.members), data, (size * shape[0], *shape[1:]), dtype, *indexing)
    return result.view(size, *shape)


def _index_add(values: Batch, a: Batch, index: Batch, axis: int, *options: Any) -> Tensor:
    shape = _with_rank(values.shape, _rank_of_values(a.shape, index))
    data = values.members.reshape(a.members.shape[0], *shape)
    if index.shared is not None:
        return ops.index_add(data, a.members, index.shared, axis + 1, *options)
    flat = _EndToEnd(index, axis)
    data = data.expand(with_axes(data.shape, axis + 1, 1, (flat.entries,)))
    data = flat.table(data).flatten(axis, axis + 1)
    result = ops.index_add(data, flat.table(a.members), flat.index, axis, *_end_to_end(options))
    return result.movedim(axis, 0)


def _gather(a: Batch, weights: Batch | None, index: Batch, axis: int, *options: Any) -> Tensor:
    if _all_shared(weights, index):
        return ops.gather(a.members, _shared(weights), index.shared, axis + 1, *options)
    flat, (bounds, sorted, exact) = _EndToEnd(index, axis), _end_to_end(options)
    table, where = flat.table(a.members), flat.index
    if a.shared is not None:  # so that its gradient is not made once for each member
        table, where, sorted = a.shared, flat.index[1:], False
    found = ops.gather(table, flat.weights(weights), where, axis, bounds, sorted, exact)
    return flat.split(found, flat.entries)


def _count_sketch(x: Batch, s: Batch, h: Batch, out_dim: int, axis: int, *options: Any) -> Tensor:
    if _all_shared(s, h):
        return ops.count_sketch(x.members, s.shared, h.shared, out_dim, axis + 1, *options)
    if x.shape[axis] != h.shape[-1]:
        raise ValueError(f"count_sketch: x has {x.shape[axis]} columns, but h has {h.shape[-1]}")
    shape, index = with_axes(x.shape, axis, 1, (out_dim,)), Batch(buckets(h.members), None)
    return _partial(TABLE, x, s, shape, x.members.dtype, *ops.unscaled(index, axis, *options))


def _coalesce(
    values: Batch, weights: Batch | None, index: Batch, source: Batch | None, *options: Any
) -> tuple[Tensor, ...]:
    if not _all_shared(index, source):
        return _loop(ops.coalesce, values, weights, index, source, *options)
    size, where = values.members.shape[0], _shared(index)
    no_columns = where.new_empty((*(values.shape[:1] or (1,)), 0))
    _, rows, count = ops.coalesce(no_columns, None, where, _shared(source), *options)
    places, _, *indexing = stored_rows(rows, where, None, *options)
    shape, stored = (rows.shape[0], *values.shape[1:]), _batch(size, places, None)
    sums = _partial(TABLE, values, weights, shape, values.members.dtype, stored, source, *indexing)
    return sums, rows.expand(size, -1), count.expand(size)


def _embedding(weight: Batch, index: Batch, padding: int, sparse: bool, *options: Any) -> Tensor:
    if weight.shared is not None:
        ids, (bounds, _, exact) = index.members.flatten(), options
        found = ops.embedding(weight.shared, ids, padding, sparse, bounds, False, exact)
        return found.unflatten(0, index.members.shape)
    if padding < 0:
        return _gather(weight, None, index, 0, *options)
    return _loop(ops.embedding, weight, index, padding, False, *options)


def _along_axis(op: Any, axis_at: int, *arguments: Any) -> Any:
    batched = [x.members if isinstance(x, Batch) else x for x in arguments]
    batched[axis_at] += 1
    return op(*batched)


def _by_vector_or_elements(
    op: Operator, values: Batch | None, table: Any, index: Batch, axis: int, *rest: Any
) -> Any:
    """`table` is the size, or what it starts from."""
    where, rank = index.members, len((values or table).shape)
    if len(index.shape) == 1:
        lines = (where.shape[0], *with_axes((1,) * rank, axis, 1, index.shape))
        where = where.view(lines) if index.shared is None else index.shared
    return _along_axis(op, 3, values, table, where, axis, *rest)


def _next_axes(x: Batch, axis: int | None, axes: Sequence[int] | None) -> list[int]:
    return [each + 1 for each in ops.summed_axes(len(x.shape), axis, axes)]


_RULES: dict[Any, Callable[..., Any]] = {
    **{op: functools.partial(_partial, role) for role, op in enumerate(ops.PARTIALS)},
    ops.index_add: _index_add,
    ops.gather: _gather,
    ops.add_along_axis: functools.partial(_along_axis, ops.add_along_axis, 3),
    ops.sum_along_axis: functools.partial(_along_axis, ops.sum_along_axis, 3),
    **{op: functools.partial(_by_vector_or_elements, op) for op in ops.MEANS_AND_EXTREMES},
    ops.index_of_offsets: lambda offsets, n: ops.index_of_offsets(offsets.members, n),
    ops.take_along_axis: functools.partial(_along_axis, ops.take_along_axis, 2),
    ops.count_sketch: _count_sketch,
    ops.coalesce: _coalesce,
    ops.embedding: _embedding,
    ops.add_n: lambda tensors, exact: ops.add_n([x.members for x in tensors], exact),
    ops.square_sum: lambda x, axis, dtype, axes: ops.square_sum(
        x.members, None, dtype, _next_axes(x, axis, axes)
    ),
    ops.square_sum_backward: lambda x, grad, axis, axes: ops.square_sum_backward(
        x.members, grad.members, None, _next_axes(x, axis, axes)
    ),
    ops.sketch: lambda x, matrix, axis, *rest: ops.sketch(x.members, matrix, axis + 1, *rest),
    ops.allclose: functools.partial(_loop, ops.allclose),
}


def _batch(size: int, x: Any, dim: Any) -> Any:
    """An argument, with each of its tensors as a `Batch`."""
    if isinstance(x, list) and x and isinstance(x[0], Tensor):
        return [_batch(size, *pair) for pair in zip(x, dim, strict=True)]
    if not isinstance(x, Tensor):
        return x
    return Batch(x.expand(size, *x.shape), x) if dim is None else Batch(x.movedim(dim, 0), None)


def _apply(op: Operator, info: Any, dims: Sequence[Any], *args: Any) -> Any:
    batches = tuple(_batch(info.batch_size, *pair) for pair in zip(args, dims, strict=True))
    result = _RULES[op](*op.completed(batches))
    return result, 0 if isinstance(result, Tensor) else (0,) * len(result)


for _op in _RULES:
    torch.library.register_vmap(_op.overload, functools.partial(_apply, _op), lib=LIBRARY)


def _add_stacked(tensors: Sequence[Tensor], exact: bool = False) -> Tensor:
    """For ``is_grads_batched``, whose older batching loops over any operator but one on a list."""
    first = tensors[0]
    index = torch.zeros(len(tensors), dtype=torch.int64, device=first.device)
    indexing = Indexing(index, exact=exact)
    total = ops.scatter_sum(
        torch.stack(list(tensors)), None, (1, *first.shape), first.dtype, *indexing
    )
    return total[0]


LIBRARY.impl(ops.add_n.overload, _add_stacked, "Batched")
