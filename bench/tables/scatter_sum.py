"""The sums of index_add's wide and everyday cases as a new table, also through samesum.jax."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import samesum
from bench import atomics, data, libraries
from bench.cases import Case
from bench.libraries import Contenders, Job, eager
from bench.results import EMBEDDING
from bench.runner import Problem
from bench.tables import index_add


def cases(scale: float) -> list[Case]:
    return [case for case in index_add.cases(scale) if case.group in ("wide", "everyday")]


def sums(values: Tensor, index: Tensor, rows: int) -> Tensor:
    return values.new_zeros(rows, *values.shape[1:]).index_add_(0, index, values)


def array_sums(module: Any, values: Any, index: Any, rows: int) -> Any:
    """For NumPy, CuPy and JAX."""
    table = module.zeros((rows, *values.shape[1:]), values.dtype)
    if hasattr(table, "at"):
        return table.at[index].add(values)
    module.add.at(table, index, values)
    return table


def row_peers(
    case: Case, values: Tensor, index: Tensor, finish: Callable[[Tensor], Tensor]
) -> Contenders:
    """The peers that only sum rows. Each hands its new table to `finish`."""

    def vectorised() -> Job:
        add, shape = atomics.RowAdder(index, values), index_add.shape(case, case.rows)
        return Job(lambda: finish(add(values.new_zeros(shape))))

    def gathered() -> Job:
        inverse = index_add.inverse_map(case, index)
        return libraries.compiled(lambda *x: finish(index_add.expert_sums(*x)), inverse, values)

    def embedding() -> Tensor:
        return finish(index_add.embedding_backward(index, values, case.rows))

    return {
        atomics.NAME: vectorised,
        index_add.EXPERT_GATHER: gathered,
        EMBEDDING: lambda: Job(embedding),
    }


def problems(case: Case) -> list[Problem]:
    index, values = data.index(case), data.empty(case, case.n, case.width).normal_()
    rows, for_each_element = case.rows, index_add.expanded(index, values)

    def through_jax() -> Job:
        from samesum.jax import segment_sum

        return libraries.with_jax(lambda _, v, i: segment_sum(v, i, rows), values, index)

    def scatter_add(values: Tensor, _: Tensor) -> Tensor:
        return values.new_zeros(rows, case.width).scatter_add_(0, for_each_element, values)

    def expected() -> Tensor:
        return sums(values.to(torch.float64), index, rows)

    contenders = {
        "samesum": lambda: eager(samesum.scatter_sum, values, index, rows),
        "samesum.jax": through_jax,
        **libraries.peers(
            (values, index),
            {"torch index_add_": lambda v, i: sums(v, i, rows), "torch scatter_add_": scatter_add},
            lambda module, values, index: array_sums(module, values, index, rows),
            in_scipy=lambda values, index: index_add.scipy_sums(values, index, rows),
        ),
        **row_peers(case, values, index, lambda table: table),
    }
    moved = case.floor("scatter_mean", "one-shot")  # which reads and writes the same arrays
    addends = int(index.bincount().max())
    return [Problem("scatter_sum", contenders, expected, case.element, addends, moved)]
