"""table[index] += values, in place. Rows of one element are passed as vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

import samesum
from bench import data, jobs
from bench.cases import Case
from bench.contenders import DETERMINISTIC, scatter_forms
from bench.jobs import Job, Problem


def _shape(case: Case, lines: int) -> tuple[int, ...]:
    if case.width == 1:
        return (lines,)
    return (case.width, lines) if case.axis else (lines, case.width)


def problems(case: Case) -> list[Problem]:
    axis, index = case.axis, data.index(case)
    start, values = (
        data.empty(case, *_shape(case, lines)).normal_() for lines in (case.rows, case.n)
    )
    counts, shared = index.bincount(), data.empty(case, *start.shape)

    def exact() -> Tensor:
        return start.to(torch.float64, copy=True).index_add_(axis, index, values.double())

    def table() -> Tensor:
        """One serves all, since a contender is checked before the next is prepared."""
        return shared.copy_(start)

    def ours(index: Any, **options: Any) -> Job:
        def add(table: Tensor) -> Any:
            return samesum.index_add(table, index, values, axis=axis, out=table, **options)

        return jobs.eager(add, table())

    def index_add(table: Tensor, index: Tensor, values: Tensor) -> Tensor:
        return table.index_add_(axis, index, values)

    def add_at(module: Any, table: Any, index: Any, values: Any) -> Any:
        module.add.at(table, (slice(None), index) if axis else index, values)
        return table

    def jax_add(_: Any, table: Any, index: Any, values: Any) -> Any:
        return table.at[index].add(values)

    def add_product(table: Any, matrix: Any, values: Any) -> Any:
        table += values @ matrix.T if axis else matrix @ values
        return table

    def by_columns(index: Any, ones: Any) -> Any:
        """With one entry in each column, the matrix needs no sorting."""
        return scipy.sparse.csc_array((ones, index, np.arange(case.n + 1)), (case.rows, case.n))

    def scipy_add(table: Any, index: Any, values: Any) -> Any:
        return add_product(table, by_columns(index, np.ones(case.n, values.dtype)), values)

    def scipy_presorted() -> Job:
        job = jobs.with_scipy(lambda t, v: add_product(t, matrix, v), table(), values)
        matrix = by_columns(index.numpy(), np.ones(case.n, values.numpy().dtype)).tocsr()
        return job

    def cusparse() -> Job:
        matrix = data.selection_matrix(index, values.new_ones(case.n), case.rows)
        product = Tensor.addmv_ if case.width == 1 else Tensor.addmm_
        return jobs.eager(product, table(), matrix, values)

    def peer(prepare: Callable[..., Job], function: Any, **options: Any) -> Callable[[], Job]:
        return lambda: prepare(function, table(), index, values, **options)

    expanded = (index[:, None] if values.ndim == 2 and axis == 0 else index).expand_as(values)
    contenders = scatter_forms(ours, index, case.rows) | {
        "torch index_add_": peer(jobs.eager, index_add),
        "torch scatter_add_": lambda: jobs.eager(
            Tensor.scatter_add_, table(), axis, expanded, values
        ),
        "torch.compile": peer(jobs.compiled, index_add),
        DETERMINISTIC: peer(jobs.eager, index_add),
        "JAX": peer(jobs.with_jax, jax_add, in_place=True),
        "CuPy": peer(jobs.with_cupy_scatter, add_at),
        "cuSPARSE": cusparse,
        "NumPy add.at": peer(jobs.with_numpy, lambda *arrays: add_at(np, *arrays)),
        "SciPy": peer(jobs.with_scipy, scipy_add),
        "SciPy presorted": scipy_presorted,
    }
    if case.order == "sorted":
        offsets = torch.searchsorted(index, torch.arange(case.rows + 1))
        contenders["samesum sorted"] = lambda: ours(index, sorted=True)
        contenders["samesum offsets"] = lambda: ours(samesum.Plan.from_offsets(offsets, case.n))
    moved = case.floor("index_add", "one-shot", int(counts.count_nonzero()))
    return [Problem("index_add", moved, int(counts.max()), jobs.error_against(exact), contenders)]
