"""An index for each element, along axis 1 of (samples, n, width) into (samples, rows, width)."""

from typing import Any

import torch
from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case
from bench.libraries import eager
from bench.runner import Problem

# Samples, entries, destinations and width. In the group "rows", a row's elements share an index.
_CASES = {
    ("point-clouds", "rows"): (32, 16384, 2048, 64),
    ("graph-batch", "rows"): (512, 400, 100, 128),
    ("coordinates", "rows"): (64, 32768, 4096, 3),
    ("row-histograms", "elements"): (4096, 4096, 256, 1),
    ("top-k", "elements"): (16384, 64, 4096, 1),
    ("unpooling", "elements"): (64, 1024, 4096, 64),
    ("columns", "elements"): (1, 20000, 2000, 16),
    ("log-probabilities", "single"): (8192, 1, 32000, 1),
}


def cases(scale: float) -> list[Case]:
    found = []
    for (name, group), (samples, n, rows, width) in _CASES.items():
        extents: dict[str, Any] = {"n": n, "rows": rows, "width": width}
        found.append(
            Case("along_axis", name, group, samples=max(round(samples * scale), 1), **extents)
        )
    return found


def _places(module: Any, index: Any, width: int) -> tuple[Any, ...]:
    """What the array libraries index a table with. A shared index addresses whole rows."""
    samples = module.arange(len(index))[:, None]
    if index.shape[2] < width:
        return samples, index[..., 0]
    return samples[..., None], index, module.arange(width)


def problems(case: Case) -> list[Problem]:
    columns = 1 if case.group == "rows" else case.width
    index = torch.randint(case.rows, (case.samples, case.n, columns))
    values = data.empty(case, case.samples, case.n, case.width).normal_()
    start = data.empty(case, case.samples, case.rows, case.width).normal_()
    expanded, table = index.expand_as(values), torch.empty_like(start)

    def scatter_add(table: Tensor, _: Tensor, values: Tensor) -> Tensor:
        return table.scatter_add_(1, expanded, values)

    def add_at(module: Any, table: Any, index: Any, values: Any) -> Any:
        module.add.at(table, _places(module, index, case.width), values)
        return table

    def in_jax(module: Any, table: Any, index: Any, values: Any) -> Any:
        return table.at[_places(module, index, case.width)].add(values)

    def sums() -> Tensor:
        return scatter_add(start.double(), index, values.double())

    def taken() -> Tensor:
        return start.gather(1, expanded).double()

    adds = {
        "samesum": lambda: eager(samesum.add_along_axis, table, index, values, 1, out=table),
        **libraries.peers(
            (table, index, values),
            {"torch scatter_add_": scatter_add},
            add_at,
            in_jax,
            in_place=True,
        ),
    }
    takes = {
        "samesum": lambda: eager(samesum.take_along_axis, start, expanded, 1),
        "samesum skip": lambda: eager(samesum.take_along_axis, start, expanded, 1, bounds="skip"),
        **libraries.peers(
            (start, index),
            {"torch gather": lambda a, _: a.gather(1, expanded)},
            lambda module, a, index: module.take_along_axis(a, index, 1),
        ),
    }
    touched = int(torch.zeros_like(start).scatter_(1, expanded, 1).count_nonzero()) * start.itemsize
    moved = index.nbytes + values.nbytes + touched
    add = Problem("add_along_axis", adds, sums, case.element, case.n, moved + touched)
    add.reset = lambda: table.copy_(start)
    return [add, Problem("take_along_axis", takes, taken, case.element, 0, moved)]
