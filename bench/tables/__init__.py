"""A module for each table: its cases, their data and results, and each library's way."""

import importlib
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from bench.cases import Case
    from bench.runner import Problem

USUAL = ("index_add", "add_n", "square_sum", "allclose", "count_sketch")
ON_THE_CPU = ("host", "sparse_sketch")
NEVER_REDUCED = (*ON_THE_CPU, "broad")
SCATTERS = ("scatter_sum", "scatter_max", "scatter_mean", "along_axis")
TRAINING = ("embedding_tables", "plain_sums")
SWITCH = ("steps", "stock_steps", "compiled_steps", "overrides")
NAMES = (*USUAL, *SCATTERS, *TRAINING, *SWITCH, *ON_THE_CPU, "broad", "sweep", "opencl")


class Table(Protocol):
    """What each module has, but for `opencl`, which is timed from C."""

    def cases(self, scale: float) -> "list[Case]": ...

    def problems(self, case: "Case") -> "list[Problem]":
        """Draws the case's data, on PyTorch's default device."""


def load(name: str) -> Table:
    return cast(Table, importlib.import_module(f"bench.tables.{name}"))
