"""The graph networks' steps under torch.compile: stock, after enable(), and on its back end."""

from contextlib import nullcontext

from bench.cases import Case
from bench.runner import Problem
from bench.tables import steps

WAYS: dict[str, tuple[steps.Mode, str | None]] = {
    "samesum": (steps.enabled, "inductor"),
    "samesum backend": (nullcontext, "samesum"),
    "torch.compile": (nullcontext, "inductor"),
}


def cases(scale: float) -> list[Case]:
    return steps.cases(scale, ["gcn", "gat", "sage", "graph_transformer"])


def problems(case: Case) -> list[Problem]:
    return [steps.posed(case, WAYS)]
