"""The mean of each row's entries as a new table, on the cases of index_add."""

from typing import Any

import torch
from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case
from bench.runner import Problem
from bench.tables import index_add
from bench.tables.scatter_sum import array_sums, row_peers, sums

cases = index_add.cases


def problems(case: Case) -> list[Problem]:
    rows, index = case.rows, data.index(case)
    values = data.empty(case, *index_add.shape(case, case.n)).normal_()
    column = (rows, 1) if case.width > 1 else (rows,)
    ones = torch.ones(1).expand(case.n)

    def divided(table: Tensor) -> Tensor:
        return table.div_(sums(ones, index, rows).clamp_(min=1).view(column))

    def mean(values: Tensor, index: Tensor) -> Tensor:
        return divided(sums(values, index, rows))

    def in_arrays(module: Any, values: Any, index: Any) -> Any:
        counts = array_sums(module, module.ones(len(index), "float32"), index, rows)
        table = array_sums(module, values, index, rows)
        return (table / module.maximum(counts, 1).reshape(column)).astype(values.dtype, copy=False)

    def expected() -> Tensor:
        return mean(values.double(), index)

    contenders = {
        "samesum": lambda: libraries.eager(samesum.scatter_mean, values, index, rows),
        **libraries.peers((values, index), {"torch index_add_": mean}, in_arrays),
        **row_peers(case, values, index, divided),
    }
    moved, addends = case.floor("scatter_mean", "one-shot"), int(index.bincount().max())
    return [Problem("scatter_mean", contenders, expected, case.element, addends, moved)]
