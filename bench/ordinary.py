"""Ordinary calls of every operation, each beside the obvious call of the other libraries.

A variant is a few words: the dtype, the width of a row, and any of `Data`'s habits.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import samesum
import samesum.torch_scatter as scatter
from bench.cases import DTYPES
from bench.data import even_ids

OTHER_DTYPES = {"c64": torch.complex64, "i64": torch.int64, "i32": torch.int32, "u8": torch.uint8}
ENTRIES_A_ROW = {"few": 10_000, "many": 3}
USUAL_ENTRIES_A_ROW, LINES, PARTS = 100, 4, 4


class Data:
    """Operands that are drawn on first use, in PyTorch.

    Habits: `few` or `many` destinations; values that are `transposed`, `sliced`, `positive`, or
    `spread` over many binades; a `sorted` index; one that has `lines` along the last axis, or
    `columns`.
    """

    def __init__(self, variant: str, elements: int) -> None:
        name, width, *self.habits = variant.split()
        self.dtype, self.width = (DTYPES | OTHER_DTYPES)[name], int(width)
        self.n = max(elements // self.width // LINES, 2) * LINES
        each = next((ENTRIES_A_ROW[x] for x in self.habits if x in ENTRIES_A_ROW), None)
        self.rows = max(self.n // (each or USUAL_ENTRIES_A_ROW), 2)
        self.row = (self.width,) if self.width > 1 else ()
        self.axis, self.device = int("lines" in self.habits), torch.empty(0).device

    def draw(self, *shape: int) -> Tensor:
        x = torch.randn(shape, dtype=torch.promote_types(self.dtype, torch.float32))
        if "spread" in self.habits:
            x = x * torch.exp2(torch.randint(-100, 100, shape).to(x.dtype))
        if "positive" in self.habits or not (self.dtype.is_floating_point or self.dtype.is_complex):
            x = x.abs() * (0.5 if self.dtype == torch.uint8 else 1000)
        x = x.to(self.dtype)
        if "transposed" in self.habits and len(shape) == 2:
            return x.T.contiguous().T
        return torch.stack([x, x], -1)[..., 0] if "sliced" in self.habits else x

    def __getattr__(self, name: str) -> Any:
        if name not in _OPERANDS:
            raise AttributeError(name)
        with self.device:
            return vars(self).setdefault(name, _OPERANDS[name](self))

    def converted(self, convert: Callable[[Tensor], Any]) -> Any:
        """The same operands in another library or dtype."""
        return _Converted(self, convert)


class _Converted:
    def __init__(self, data: Data, convert: Callable[[Tensor], Any]) -> None:
        self._data, self._convert = data, convert

    def __getattr__(self, name: str) -> Any:
        found = _PREPARED[name](self) if name in _PREPARED else getattr(self._data, name)
        return vars(self).setdefault(
            name, self._convert(found) if isinstance(found, Tensor) else found
        )


def _index(x: Data) -> Tensor:
    drawn = torch.randint(x.rows, (x.n,))
    return drawn.sort().values if "sorted" in x.habits else drawn


def _lined(x: Data, length: int) -> tuple[int, int]:
    return (LINES, length) if x.axis else (length, LINES)


_OPERANDS: dict[str, Callable[[Data], Tensor]] = {
    "values": lambda x: x.draw(x.n, *x.row),
    "others": lambda x: x.values.clone(),
    "table": lambda x: x.draw(x.rows, *x.row),
    "target": lambda x: x.table.clone(),
    "weights": lambda x: x.draw(x.n).contiguous(),
    "signs": lambda x: (torch.randint(2, (x.n,)) * 2 - 1).to(x.dtype),
    "index": _index,
    "wide_index": lambda x: x.index.view(-1, *(1,) * len(x.row)).expand(x.n, *x.row),
    "source": lambda x: torch.randint(x.rows, (x.n,)),
    "offsets": lambda x: torch.searchsorted(x.index, torch.arange(x.rows + 1)),
    "pairs": lambda x: torch.stack([x.index // 2, x.index % 2]),
    "line_index": lambda x: x.index.view(_lined(x, -1)),
    "line_values": lambda x: x.values.view(_lined(x, -1)),
    "line_table": lambda x: x.draw(*_lined(x, x.rows)),
    "ids": lambda x: torch.stack([even_ids(x.n, x.n // PARTS) for _ in range(PARTS)]),
    "parts": lambda x: x.values.reshape(PARTS, -1, *x.row),
    "points": lambda x: torch.rand(x.n, 1, dtype=x.dtype) * (x.rows - 1.01),
}


def _csr(x: Any) -> Any:
    import scipy.sparse

    return scipy.sparse.csr_array((x.weights, x.source, x.offsets), (x.rows, x.rows))


def _csr_rows(x: Any) -> Any:
    import scipy.sparse

    rows = zip(x.parts, x.ids, strict=True)
    return [scipy.sparse.csr_array((part, ids, [0, len(ids)]), (1, x.n)) for part, ids in rows]


def _total(x: Any) -> samesum.Accumulator:
    total = samesum.Accumulator.like(x.table)
    total.add(x.index, x.values)
    return total


_PREPARED: dict[str, Callable[[Any], Any]] = {
    "plan": lambda x: samesum.Plan(x.index, x.rows),
    "bags": lambda x: samesum.Plan.from_offsets(x.offsets, x.n),
    "csr": _csr,
    "csr_rows": _csr_rows,
    "sparse": lambda x: [
        samesum.RowSparse(ids, part, (x.n, *x.row))
        for ids, part in zip(x.ids, x.parts, strict=True)
    ],
    "coo": lambda x: [
        torch.sparse_coo_tensor(
            ids[None], part, (x.n, *x.row), is_coalesced=True, check_invariants=False
        )
        for ids, part in zip(x.ids, x.parts, strict=True)
    ],
    "total": _total,
    "empty_total": lambda x: samesum.Accumulator.like(x.table),
}
"""What a program would make once, from the operands of its own library."""

Way: TypeAlias = Callable[[Any], Any]


@dataclass
class Call:
    """`in_torch` also gives the expected result, from float64. `in_arrays` takes a module first."""

    variants: str
    ours: Way
    in_torch: Way
    in_arrays: Callable[[Any, Any], Any] | None = None
    others: dict[str, Way] = field(default_factory=dict)
    """More peers, on the host's NumPy arrays."""
    library: str = ""
    """That of samesum's operands, if they cannot be NumPy's."""


def _zeros(x: Any, rows: int | None = None) -> Tensor:
    return x.values.new_zeros(rows or x.rows, *x.row)  # type: ignore[no-any-return]


def _sums(x: Any) -> Tensor:
    return _zeros(x).index_add_(0, x.index, x.values)


def _at(function: Any, start: Any, index: Any, values: Any) -> Any:
    function.at(start, index, values)
    return start


def _sums_at(xp: Any, x: Any) -> Any:
    return _at(xp.add, xp.zeros((x.rows, *x.row), x.values.dtype), x.index, x.values)


def _reduced(how: str) -> Way:
    return lambda x: _zeros(x).scatter_reduce_(0, x.wide_index, x.values, how, include_self=False)


def _maxima_at(xp: Any, x: Any) -> Any:
    return _at(xp.maximum, xp.zeros((x.rows, *x.row), x.values.dtype), x.index, x.values)


def _counts(x: Any) -> Tensor:
    return torch.bincount(x.index, minlength=x.rows)


def _means(x: Any) -> Tensor:
    return _sums(x) / _counts(x).clamp_(min=1).view(-1, *(1,) * len(x.row))


def _segments(how: str) -> Way:
    return lambda x: torch.segment_reduce(x.values, how, offsets=x.offsets, initial=0, unsafe=True)


def _bags(x: Any, weights: Tensor | None = None) -> Tensor:
    table = x.table.view(x.rows, -1)
    sums = functional.embedding_bag(
        x.source, table, x.offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
    return sums.view(x.rows, *x.row)


def _coalesced(x: Any, index: Tensor, *extents: int) -> Tensor:
    shape = (*extents, *x.row)
    return torch.sparse_coo_tensor(index, x.values, shape, check_invariants=False).coalesce()


def _deposited(x: Any) -> Tensor:
    cells, share = x.points[:, 0].long(), x.points[:, 0].frac()
    low = _zeros(x).index_add_(0, cells, x.values * (1 - share))
    return low.index_add_(0, cells + 1, x.values * share)


def _interpolated(x: Any) -> Tensor:
    cells = x.points[:, 0].long()
    return torch.lerp(x.table[cells], x.table[cells + 1], x.points[:, 0].frac())


def _weighted(x: Any, weights: Any) -> Any:
    return x.values * (weights[:, None] if x.row else weights)


def _scatter_sum(**options: Any) -> Way:
    return lambda x: samesum.scatter_sum(x.values, x.index, x.rows, **options)


_BINCOUNT: dict[str, Way] = {
    "bincount": lambda x: np.bincount(x.index, x.values, x.rows) if not x.row else NotImplemented
}
_PRODUCT: dict[str, Way] = {"SciPy": lambda x: x.csr @ x.table}

CALLS = {
    "scatter_sum": Call(
        "f32 1, f64 1, f64 1 few, f64 1 many, f64 1 sliced, f16 1, c64 1, f32 3, f64 3, f32 9, "
        "f64 8 transposed, f32 24 transposed, f32 32 sliced, f64 20 many, f32 64, bf16 64, f16 48, "
        "i64 1, i64 1 many, i32 1, u8 1, i64 3, i32 20, i64 40 many",
        _scatter_sum(),
        _sums,
        _sums_at,
        _BINCOUNT,
    ),
    "scatter_sum, sorted": Call(
        "f32 1 sorted, f64 1 sorted many, i64 1 sorted, i64 1 sorted many, f64 16 sorted",
        _scatter_sum(sorted=True),
        _sums,
        _sums_at,
    ),
    "scatter_sum, unordered": Call(
        "f64 1, f32 3, f32 32", _scatter_sum(ordered=False), _sums, _sums_at, _BINCOUNT
    ),
    "scatter_sum, exact": Call(
        "f32 1, f32 1 spread, f64 1, f64 1 few, f64 1 many, f64 1 spread, "
        "f64 1 few spread, f64 3, f32 32, f64 32, f64 16 spread",
        _scatter_sum(exact=True),
        _sums,
        _sums_at,
        _BINCOUNT,
    ),
    "scatter_sum, planned": Call(
        "f64 1, f32 3, f32 32",
        lambda x: samesum.scatter_sum(x.values, x.plan, x.rows),
        _sums,
        _sums_at,
    ),
    "scatter_sum, weights": Call(
        "f64 1, f32 16",
        lambda x: samesum.scatter_sum(x.values, x.index, x.rows, weights=x.weights),
        lambda x: _zeros(x).index_add_(0, x.index, _weighted(x, x.weights)),
    ),
    "scatter_sum, coordinates": Call(
        "f64 1, i64 1",
        lambda x: samesum.scatter_sum(x.values, x.pairs, (x.rows, 2), axis=(0, 1)),
        lambda x: x.values.new_zeros(x.rows, 2).index_put_(tuple(x.pairs), x.values, True),
        lambda xp, x: _at(xp.add, xp.zeros((x.rows, 2), x.values.dtype), tuple(x.pairs), x.values),
    ),
    "counts": Call(
        "i64 1, i64 1 few",
        lambda x: samesum.scatter_sum(1, x.index, x.rows),
        _counts,
        lambda xp, x: xp.bincount(x.index, minlength=x.rows),
    ),
    "index_add": Call(
        "f32 1 many, f64 4, f32 128 many, i32 1",
        lambda x: samesum.index_add(x.target, x.index, x.values, out=x.target),
        lambda x: x.target.index_add_(0, x.index, x.values),
        lambda xp, x: _at(xp.add, x.target, x.index, x.values),
    ),
    "assign": Call(
        "f64 1, f32 32",
        lambda x: samesum.assign(x.target, x.index, x.values[0], out=x.target),
        lambda x: x.target.index_put_((x.index,), x.values[0]),
    ),
    "bags": Call(
        "f32 16 sorted, f32 64 sorted, f32 100 sorted many, f64 32 sorted, bf16 64 sorted",
        lambda x: samesum.scatter_sum(x.table, x.bags, x.rows, source=x.source),
        _bags,
    ),
    "CSR product": Call(
        "f64 1 sorted, f32 1 sorted, f64 1 sorted many, f64 4 sorted, f32 32 sorted",
        lambda x: samesum.scatter_sum(x.table, x.bags, x.rows, source=x.source, weights=x.weights),
        lambda x: _bags(x, x.weights),
        others=_PRODUCT,
    ),
    "scatter_max": Call(
        "f32 1, f64 1, f64 1 many, i64 1, i32 1 few, f16 1, f64 3, f32 8 transposed, "
        "f32 64, i64 32",
        lambda x: samesum.scatter_max(x.values, x.index, x.rows),
        _reduced("amax"),
        _maxima_at,
    ),
    "scatter_min": Call(
        "f64 1 sorted, i32 4",
        lambda x: samesum.scatter_min(x.values, x.index, x.rows),
        _reduced("amin"),
    ),
    "scatter_mean": Call(
        "f32 1, f64 1, f64 3, f32 64, bf16 32",
        lambda x: samesum.scatter_mean(x.values, x.index, x.rows),
        _means,
    ),
    "gather": Call(
        "f64 1, i32 1, f32 3, f64 8 transposed, f16 64",
        lambda x: samesum.gather(x.table, x.index),
        lambda x: x.table.index_select(0, x.index),
        lambda xp, x: x.table.take(x.index, 0),
    ),
    "index_add_backward": Call(
        "f32 1, f64 16",
        lambda x: samesum.index_add_backward(x.table, x.index, (x.n, *x.row)),
        lambda x: x.table.index_select(0, x.index),
    ),
    "gather_dot": Call(
        "f64 3, f32 64",
        lambda x: samesum.gather_dot(x.table, x.index, x.values),
        lambda x: (x.table.index_select(0, x.index) * x.values).sum(1),
    ),
    "add_along_axis": Call(
        "f32 1 lines, f64 1 lines, i64 1 lines, f64 1 columns, i32 1 columns",
        lambda x: samesum.add_along_axis(x.line_table, x.line_index, x.line_values, x.axis),
        lambda x: x.line_table.scatter_add(x.axis, x.line_index, x.line_values),
    ),
    "scatter_sum, last axis": Call(
        "f64 4 transposed, f32 4 transposed, i64 4 transposed, f32 64 transposed",
        lambda x: samesum.scatter_sum(x.values.T, x.index, x.rows, axis=1),
        lambda x: x.values.new_zeros(x.width, x.rows).scatter_add_(1, x.wide_index.T, x.values.T),
    ),
    "take_along_axis": Call(
        "f32 1 lines, f64 1 columns",
        lambda x: samesum.take_along_axis(x.line_table, x.line_index, x.axis),
        lambda x: x.line_table.gather(x.axis, x.line_index),
    ),
    "coalesce": Call(
        "f64 1, f32 32 many",
        lambda x: samesum.coalesce(x.index, x.values, x.rows),
        lambda x: _coalesced(x, x.index[None], x.rows),
    ),
    "add_n": Call(
        "f32 1, f64 1, i64 1, bf16 1, f32 16 transposed",
        lambda x: samesum.add_n(list(x.parts)),
        lambda x: x.parts[0] + x.parts[1] + x.parts[2] + x.parts[3],
    ),
    "add_n, row-sparse": Call(
        "f32 1, f64 1, f32 32",
        lambda x: samesum.add_n(x.sparse),
        lambda x: functools.reduce(torch.add, x.coo).coalesce(),
        others={"SciPy": lambda x: NotImplemented if x.row else sum(x.csr_rows)},
    ),
    "RowSparse.add_to": Call(
        "f64 1, f32 32",
        lambda x: x.sparse[0].add_to(x.others),
        lambda x: x.others.index_add_(0, x.ids[0], x.parts[0]),
    ),
    "RowSparse.to_dense": Call(
        "f64 1, f32 32",
        lambda x: x.sparse[0].to_dense(),
        lambda x: _zeros(x, x.n).index_copy_(0, x.ids[0], x.parts[0]),
    ),
    "square_sum": Call(
        "f64 1, f32 3, f32 64, bf16 64, f64 16 transposed",
        lambda x: samesum.square_sum(x.values, -1),
        lambda x: x.values.square().sum(-1),
        lambda xp, x: xp.einsum("...i,...i", x.values, x.values),
    ),
    "square_sum_backward": Call(
        "f32 64, f64 3",
        lambda x: samesum.square_sum_backward(x.values, x.weights, 1),
        lambda x: _weighted(x, 2 * x.weights),
    ),
    "allclose": Call(
        "f64 1, f32 8 transposed, f16 1 sliced",
        lambda x: samesum.allclose(x.values, x.others),
        lambda x: torch.allclose(x.values, x.others),
        lambda xp, x: xp.allclose(x.values, x.others),
    ),
    "count_sketch": Call(
        "f64 1, f32 32, f64 16 transposed",
        lambda x: samesum.count_sketch(x.values, x.index, x.signs, x.rows, axis=0),
        lambda x: _zeros(x).index_add_(0, x.index, _weighted(x, x.signs)),
    ),
    "Plan.counts": Call(
        "i64 1",
        lambda x: samesum.Plan(x.index, x.rows).counts(),
        lambda x: (x.index.argsort(stable=True), _counts(x))[1],
    ),
    "deposit": Call(
        "f64 1, f32 1 few", lambda x: samesum.deposit(x.values, x.points, x.rows), _deposited
    ),
    "interpolate": Call("f64 1", lambda x: samesum.interpolate(x.table, x.points), _interpolated),
    "torch_scatter.scatter": Call(
        "f32 1, f32 16, i64 1",
        lambda x: scatter.scatter(x.values, x.index, 0, dim_size=x.rows),
        _sums,
        library="torch",
    ),
    "torch_scatter.scatter_max": Call(
        "f32 1, f32 16",
        lambda x: scatter.scatter_max(x.values, x.index, 0, dim_size=x.rows),
        _reduced("amax"),
        library="torch",
    ),
    "torch_scatter.segment_csr": Call(
        "f32 1 sorted, f32 16 sorted",
        lambda x: scatter.segment_csr(x.values, x.offsets),
        _segments("sum"),
        library="torch",
    ),
    "torch_scatter.segment_max_csr": Call(
        "f32 1 sorted, f32 16 sorted",
        lambda x: scatter.segment_max_csr(x.values, x.offsets),
        _segments("max"),
        library="torch",
    ),
}
