"""The maximum of each row's entries, on the cases of index_add. Only samesum gives positions."""

import math
from typing import Any

from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case
from bench.libraries import Job
from bench.runner import Problem
from bench.tables import index_add

cases = index_add.cases


def problems(case: Case) -> list[Problem]:
    index, shape = data.index(case), index_add.shape(case, case.rows)
    values = data.empty(case, *index_add.shape(case, case.n)).normal_()
    touched = index.bincount().nonzero()[:, 0]

    def ours(index: Any) -> Job:
        return Job(lambda: samesum.scatter_max(values, index, case.rows)[0])

    def in_torch(values: Tensor, index: Tensor) -> Tensor:
        """Starting from -inf is faster than ``include_self=False``."""
        table = values.new_full(shape, -math.inf)
        return table.scatter_reduce_(0, index_add.expanded(index, values), values, "amax")

    def in_arrays(module: Any, values: Any, index: Any) -> Any:
        table = module.full(shape, -math.inf, values.dtype)
        module.maximum.at(table, index, values)
        return table

    def in_jax(module: Any, values: Any, index: Any) -> Any:
        return module.full(shape, -math.inf, values.dtype).at[index].max(values)

    def expected() -> Tensor:
        return in_torch(values, index)[touched].double()

    contenders = {
        "samesum": lambda: ours(index),
        "samesum planned": lambda: ours(samesum.Plan(index, case.rows)),
        **libraries.peers((values, index), {"torch scatter_reduce_": in_torch}, in_arrays, in_jax),
    }
    moved = case.floor("scatter_max", "one-shot")
    problem = Problem("scatter_max", contenders, expected, case.element, 0, moved)
    problem.read = lambda table: libraries.as_tensor(table)[touched]  # the other rows differ
    return [problem]
