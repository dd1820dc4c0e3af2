"""The maximum and the mean of each row's entries, as new arrays, on the cases of index_add."""

from typing import Any

import torch
from torch import Tensor

import samesum
from bench import data, jobs
from bench.cases import Case
from bench.contenders import PLAIN_SUM
from bench.jobs import Problem
from bench.libraries import Library


def problems(case: Case) -> list[Problem]:
    index, shape = data.index(case), (case.rows, case.width)
    values = data.empty(case, case.n, case.width).normal_()
    expanded, counts = index[:, None].expand_as(values), index.bincount(minlength=case.rows)

    def largest(values: Tensor) -> Tensor:
        """Faster than ``include_self=False``. A row with no entries stays at -inf."""
        return values.new_full(shape, -torch.inf).scatter_reduce_(0, expanded, values, "amax")

    def total(values: Tensor) -> Tensor:
        return values.new_zeros(shape).index_add_(0, index, values)

    def mean(values: Tensor) -> Tensor:
        table = values.new_zeros(shape)
        return table.scatter_reduce_(0, expanded, values, "mean", include_self=False)

    def ours(function: Any, index: Any) -> jobs.Job:
        return jobs.eager(function, values, index, case.rows)

    def our_largest(*arguments: Any) -> Any:
        return samesum.scatter_max(*arguments)[0]

    def error_of_largest(result: Any, library: Library) -> float:
        found, exact = library.tensor(result), largest(values)
        return float((found != exact)[counts > 0].any())

    maxima = {
        "samesum planned": lambda: ours(our_largest, samesum.Plan(index, case.rows)),
        "samesum one-shot": lambda: ours(our_largest, index),
        "torch scatter_reduce_": lambda: jobs.eager(largest, values),
    }
    means = {
        "samesum one-shot": lambda: ours(samesum.scatter_mean, index),
        PLAIN_SUM: lambda: ours(samesum.scatter_sum, index),
        "torch scatter_reduce_": lambda: jobs.eager(mean, values),
    }
    mean_error = jobs.error_against(lambda: total(values.double()) / counts.clamp(min=1)[:, None])
    own_errors = {PLAIN_SUM: jobs.error_against(lambda: total(values.double()))}
    floors = [case.floor(name, "one-shot") for name in ("scatter_max", "scatter_mean")]
    return [
        Problem("scatter_max", floors[0], 1, error_of_largest, maxima),
        Problem("scatter_mean", floors[1], int(counts.max()), mean_error, means, {}, own_errors),
    ]
