"""table[index] += values, in place. Rows of one element are passed as vectors."""

import functools
import math
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

import samesum
from bench import atomics, data, libraries
from bench.cases import Case, listed_cases
from bench.libraries import Job, eager
from bench.results import DETERMINISTIC, EMBEDDING, PRESORTED
from bench.runner import Problem

EXPERT_GATHER = "expert gather"

cases = functools.partial(listed_cases, "index_add")


def shape(case: Case, lines: int) -> tuple[int, ...]:
    if case.width == 1:
        return (lines,)
    return (case.width, lines) if case.axis else (lines, case.width)


def expanded(index: Tensor, values: Tensor, axis: int = 0) -> Tensor:
    """An index for each element, as PyTorch's scatters take it."""
    return (index[:, None] if values.ndim == 2 and axis == 0 else index).expand_as(values)


def by_columns(index: Any, weights: Any, rows: int) -> Any:
    """SciPy's matrix with weights[i] at (index[i], i). One entry a column needs no sorting."""
    return scipy.sparse.csc_array((weights, index, np.arange(len(index) + 1)), (rows, len(index)))


def scipy_sums(values: Any, index: Any, rows: int) -> Any:
    return by_columns(index, np.ones(len(index), values.dtype), rows) @ values


def embedding_backward(index: Tensor, values: Tensor, rows: int) -> Tensor:
    """PyTorch's fastest scatter that repeats. It gives a new table."""
    matrix = values.view(len(values), -1)
    sums: Tensor = torch.ops.aten.embedding_dense_backward(matrix, index, rows, -1, False)
    return sums.view(rows, *values.shape[1:])


def inverse_map(case: Case, index: Tensor) -> Tensor:
    """Each row's entries, which an expert layer knows from its routing."""
    if case.order != "routed" or case.n % case.rows or not index.is_cuda:
        raise NotImplementedError("it needs a GPU, and equally many entries in every row")
    return index.argsort(stable=True).view(case.rows, -1)


def expert_sums(inverse: Tensor, values: Tensor) -> Tensor:
    """Compiled, this is one kernel that keeps its sums in float32."""
    return functools.reduce(torch.add, (values[entries] for entries in inverse.unbind(1)))


def _spread(values: Tensor, binades: int) -> Tensor:
    """Divides each value by a power of two of its own."""
    wide = torch.promote_types(values.dtype, torch.float32)
    powers = torch.empty_like(values, dtype=wide).random_(-binades, 0).exp2_()
    return powers.mul_(values).to(values.dtype)


def problems(case: Case) -> list[Problem]:
    axis, index = case.axis, data.index(case)
    start = data.empty(case, *shape(case, case.rows)).normal_()
    values = data.empty(case, *shape(case, case.n)).normal_()
    table, counts = data.empty(case, *start.shape), index.bincount()
    operands, for_each_element = (table, index, values), expanded(index, values, axis)

    def expected(values: Tensor = values) -> Tensor:
        return start.to(torch.float64, copy=True).index_add_(axis, index, values.double())

    def ours(index: Any, values: Tensor = values, **options: Any) -> Job:
        return eager(samesum.index_add, table, index, values, axis=axis, out=table, **options)

    def exact_when_spread(binades: int) -> Job:
        spread = _spread(values, binades)
        job = ours(index, spread, exact=True)
        job.expected = lambda: expected(spread)
        return job

    def index_add(table: Tensor, index: Tensor, values: Tensor) -> Tensor:
        return table.index_add_(axis, index, values)

    def scatter_add(table: Tensor, _: Tensor, values: Tensor) -> Tensor:
        return table.scatter_add_(axis, for_each_element, values)

    def add_at(module: Any, table: Any, index: Any, values: Any) -> Any:
        module.add.at(table, (slice(None), index) if axis else index, values)
        return table

    def in_jax(_: Any, table: Any, index: Any, values: Any) -> Any:
        return table.at[(slice(None), index) if axis else index].add(values)

    def add_product(matrix: Any, table: Any, values: Any) -> Any:
        table += matrix @ values
        return table

    def in_scipy(table: Any, index: Any, values: Any) -> Any:
        lines = table.swapaxes(0, axis)
        lines += scipy_sums(values.swapaxes(0, axis), index, case.rows)
        return table

    def presorted() -> Job:
        matrix = libraries.selection_matrix(index, values.new_ones(case.n), case.rows)
        if values.is_cuda:
            return eager(table.addmv_ if case.width == 1 else table.addmm_, matrix, values)
        return libraries.with_scipy(functools.partial(add_product, matrix), table, values)

    def add_expert_sums(table: Tensor, inverse: Tensor, values: Tensor) -> Tensor:
        return table.add_(expert_sums(inverse, values))

    all_binades = -round(math.log2(torch.finfo(case.element).tiny))
    contenders = libraries.scatter_forms(ours, index, case.rows) | {
        "samesum exact, 40 binades": lambda: exact_when_spread(40),
        "samesum exact, all binades": lambda: exact_when_spread(all_binades),
    }
    if case.order == "sorted":
        offsets = torch.searchsorted(index, torch.arange(case.rows + 1))
        contenders["samesum sorted"] = lambda: ours(index, sorted=True)
        contenders["samesum offsets"] = lambda: ours(samesum.Plan.from_offsets(offsets, case.n))
    in_torch: Any = {"torch index_add_": index_add, "torch scatter_add_": scatter_add}
    contenders |= libraries.peers(operands, in_torch, add_at, in_jax, in_scipy, in_place=True)
    if values.is_cuda:
        contenders[DETERMINISTIC] = lambda: libraries.deterministic(index_add, *operands)
    if axis == 0:
        contenders |= {
            atomics.NAME: lambda: eager(atomics.RowAdder(index, values), table),
            EXPERT_GATHER: lambda: libraries.compiled(
                add_expert_sums, table, inverse_map(case, index), values
            ),
            EMBEDDING: lambda: Job(
                lambda: table.add_(embedding_backward(index, values, case.rows))
            ),
            PRESORTED: presorted,
        }
    moved = case.floor("index_add", "one-shot", int(counts.count_nonzero()))
    problem = Problem("index_add", contenders, expected, case.element, int(counts.max()), moved)
    problem.reset = lambda: table.copy_(start)
    return [problem]
