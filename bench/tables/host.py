"""What a call costs the host: every operation on 8 entries, beside PyTorch's ``index_add_``."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

import samesum
from bench.cases import Case
from bench.libraries import Job, as_tensor
from bench.runner import Problem

ENTRIES, ROWS, WIDTH = 8, 4, 4
SKETCH = samesum.Sketch(ENTRIES, ROWS, seed=1)


@dataclass
class Operands:
    """Of one library. The index reaches every row."""

    table: Any
    values: Any
    index: Any
    each: Any
    """The same index, for each element of the values."""
    signs: Any
    ids: Any

    def converted(self, convert: Callable[[Tensor], Any]) -> "Operands":
        return Operands(**{name: convert(x) for name, x in vars(self).items()})

    def sparse(self) -> samesum.RowSparse:
        return samesum.RowSparse(self.ids, self.values, (ENTRIES, WIDTH))


def _sums(x: Operands, values: Tensor) -> Tensor:
    return torch.zeros_like(x.table).index_add_(0, x.index, values)


def _reduced(how: str) -> Callable[[Operands], Tensor]:
    return lambda x: x.table.scatter_reduce(0, x.each, x.values, how, include_self=False)


def _added(x: Operands) -> Tensor:
    return _sums(x, x.values).add_(x.table)


def _sketch_matrix() -> Tensor:
    buckets, signs = (torch.from_numpy(x).flatten() for x in SKETCH.hashes())
    return torch.nn.functional.one_hot(buckets.long(), ROWS).double().T * signs


def _accumulate(x: Operands) -> Callable[[], samesum.Accumulator]:
    total = samesum.Accumulator.like(x.table)

    def add() -> samesum.Accumulator:
        total.add(x.index, x.values)
        return total

    return add


# For each operation: what binds its call to the operands, and its result by PyTorch in float64.
_OPERATIONS: dict[str, tuple[Callable[[Operands], Any], Callable[[Operands], Tensor]]] = {
    "index_add": (
        lambda x: partial(samesum.index_add, x.table, x.index, x.values, out=x.table),
        _added,
    ),
    "scatter_sum": (
        lambda x: partial(samesum.scatter_sum, x.values, x.index, ROWS),
        lambda x: _sums(x, x.values),
    ),
    "index_add_backward": (
        lambda x: partial(samesum.index_add_backward, x.table, x.index, (ENTRIES, WIDTH)),
        lambda x: x.table[x.index],
    ),
    "gather": (lambda x: partial(samesum.gather, x.table, x.index), lambda x: x.table[x.index]),
    "gather_dot": (
        lambda x: partial(samesum.gather_dot, x.table, x.index, x.values),
        lambda x: (x.table[x.index] * x.values).sum(1),
    ),
    "add_along_axis": (
        lambda x: partial(samesum.add_along_axis, x.table, x.each, x.values, 0, out=x.table),
        _added,
    ),
    "take_along_axis": (
        lambda x: partial(samesum.take_along_axis, x.table, x.each, 0),
        lambda x: x.table[x.index],
    ),
    "scatter_max": (
        lambda x: partial(samesum.scatter_max, x.values, x.index, ROWS),
        _reduced("amax"),
    ),
    "scatter_min": (
        lambda x: partial(samesum.scatter_min, x.values, x.index, ROWS),
        _reduced("amin"),
    ),
    "scatter_mean": (
        lambda x: partial(samesum.scatter_mean, x.values, x.index, ROWS),
        _reduced("mean"),
    ),
    "coalesce": (
        lambda x: partial(samesum.coalesce, x.index, x.values, ROWS),
        lambda x: _sums(x, x.values),
    ),
    "add_n": (lambda x: partial(samesum.add_n, [x.values, x.values]), lambda x: 2 * x.values),
    "add_n, row-sparse": (
        lambda x: partial(samesum.add_n, [x.sparse(), x.sparse()]),
        lambda x: 2 * x.values,
    ),
    "RowSparse.to_dense": (lambda x: x.sparse().to_dense, lambda x: x.values),
    "square_sum": (
        lambda x: partial(samesum.square_sum, x.values, 0),
        lambda x: x.values.square().sum(0),
    ),
    "square_sum_backward": (
        lambda x: partial(samesum.square_sum_backward, x.values, x.table[0], 0),
        lambda x: 2 * x.values * x.table[0],
    ),
    "count_sketch": (
        lambda x: partial(samesum.count_sketch, x.values, x.index, x.signs, ROWS, axis=0),
        lambda x: _sums(x, x.values * x.signs[:, None]),
    ),
    "count_sketch_backward": (
        lambda x: partial(samesum.count_sketch_backward, x.table, x.index, x.signs, axis=0),
        lambda x: x.table[x.index] * x.signs[:, None],
    ),
    "Sketch.apply": (
        lambda x: partial(SKETCH.apply, x.values, axis=0),
        lambda x: _sketch_matrix() @ x.values,
    ),
    "Sketch.transpose": (
        lambda x: partial(SKETCH.transpose, x.table, axis=0),
        lambda x: _sketch_matrix().T @ x.table,
    ),
    "allclose": (
        lambda x: partial(samesum.allclose, x.values, x.values + 0),
        lambda x: x.values.isclose(x.values).all().double(),
    ),
    "Accumulator.add": (_accumulate, lambda x: _sums(x, x.values)),
}


def _read(result: Any) -> Tensor:
    if isinstance(result, samesum.RowSparse):
        result = result.to_dense()
    elif isinstance(result, samesum.Accumulator):
        result = result.result()
    return as_tensor(result[0] if isinstance(result, tuple) else result)


def cases(scale: float) -> list[Case]:
    return [Case("host", name, "all", n=ENTRIES, rows=ROWS, width=WIDTH) for name in _OPERATIONS]


def problems(case: Case) -> list[Problem]:
    bind, reference = _OPERATIONS[case.case]
    index, signs = torch.randperm(ENTRIES) % ROWS, torch.randint(2, (ENTRIES,)) * 2.0 - 1
    table, values = torch.randn(ROWS, WIDTH), torch.randn(ENTRIES, WIDTH)
    each = index[:, None].repeat(1, WIDTH)
    drawn = Operands(table, values, index, each, signs, torch.arange(ENTRIES))
    wide = drawn.converted(lambda x: x.double() if x.is_floating_point() else x)
    contenders = {
        "samesum": lambda: Job(bind(drawn.converted(torch.clone))),
        "samesum NumPy": lambda: Job(bind(drawn.converted(lambda x: x.numpy().copy()))),
        "torch index_add_": lambda: Job(
            partial(table.clone().index_add_, 0, index, values), expected=lambda: _added(wide)
        ),
    }
    return [Problem("host", contenders, lambda: reference(wide), table.dtype, ENTRIES, read=_read)]
