"""An index for each element, along axis 1 of (samples, n, width) into (samples, rows, width)."""

from typing import Any

import torch
from torch import Tensor

import samesum
from bench import data, jobs
from bench.cases import Case
from bench.contenders import FLATTENED
from bench.jobs import Job, Problem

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


def problems(case: Case) -> list[Problem]:
    columns = 1 if case.group == "rows" else case.width
    index = torch.randint(case.rows, (case.samples, case.n, columns))
    values = data.empty(case, case.samples, case.n, case.width).normal_()
    start = data.empty(case, case.samples, case.rows, case.width).normal_()
    expanded, shared = index.expand_as(values), torch.empty_like(start)
    rows = index + torch.arange(case.samples)[:, None, None] * case.rows
    keys = (rows * columns + torch.arange(columns)).flatten()

    def add(table: Tensor) -> Any:
        return samesum.add_along_axis(table, index, values, 1, out=table)

    def flattened() -> Job:
        table, addends = (x.view(-1, case.width // columns) for x in (shared.copy_(start), values))
        return jobs.eager(lambda x: samesum.index_add(x, keys, addends, out=x), table)

    def take(bounds: Any) -> Job:
        return jobs.eager(lambda a: samesum.take_along_axis(a, expanded, 1, bounds=bounds), start)

    def exact() -> Tensor:
        return start.double().scatter_add_(1, expanded, values.double())

    adds = {
        "samesum": lambda: jobs.eager(add, shared.copy_(start)),
        FLATTENED: flattened,
        "torch scatter_add_": lambda: jobs.eager(
            Tensor.scatter_add_, shared.copy_(start), 1, expanded, values
        ),
    }
    takes = {
        "samesum": lambda: take("error"),
        "samesum skip": lambda: take("skip"),
        "torch gather": lambda: jobs.eager(torch.gather, start, 1, expanded),
    }
    touched = len(torch.unique(keys)) * case.width // columns * values.itemsize
    flat_error = {FLATTENED: jobs.error_against(lambda: exact().view(-1, case.width // columns))}
    take_error = jobs.error_against(lambda: start.gather(1, expanded).double())
    moved = index.nbytes + values.nbytes + touched
    return [
        Problem(
            "add_along_axis",
            moved + touched,
            case.n,
            jobs.error_against(exact),
            adds,
            own_errors=flat_error,
        ),
        Problem("take_along_axis", moved, 1, take_error, takes),
    ]
