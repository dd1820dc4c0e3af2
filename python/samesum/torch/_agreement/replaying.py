"""Each operator of a run again, on another device."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from samesum import compare, digest
from samesum._torch_private import modes
from samesum.torch._agreement.watching import Watcher, results_of, specified


@dataclass
class OperatorRow:
    """What `compare_operators` found for one operator."""

    operator: str
    calls: int = 0
    identical: int = 0
    max_ulp: float = 0
    """An int; or infinity, where a shape, a NaN or an infinity differs."""
    skipped: int = 0
    """Calls that drew random numbers, or that the other device refused."""


class OperatorTable(list[OperatorRow]):
    """The rows, worst first. It prints as a table."""

    def __repr__(self) -> str:
        width = max(len("operator"), *(len(row.operator) for row in self))
        line = f"{{:<{width}}} {{:>7}} {{:>9}} {{:>13}} {{:>7}}".format
        rows = [line(x.operator, x.calls, x.identical, f"{x.max_ulp:,}", x.skipped) for x in self]
        return "\n".join([line("operator", "calls", "identical", "max ULPs", "skipped"), *rows])


def _distance(ours: Tensor, theirs: Tensor) -> float | None:
    """None for the same bits."""
    if digest(ours) == digest(theirs):
        return None
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return math.inf
    pair = [x.to(ours.device).resolve_conj().flatten() for x in (ours, theirs)]
    pair = [torch.view_as_real(x) if x.is_complex() else x for x in pair]
    if ours.dtype.itemsize == 1 and ours.is_floating_point():  # float8's steps, from its bits
        pair = [(bits := x.view(torch.int8).long()).where(bits >= 0, -128 - bits) for x in pair]
    a, b = (x if x.is_floating_point() else x.long() for x in pair)
    report = compare(a, b)
    return math.inf if report.nan_mismatches or report.inf_mismatches else report.max_ulp


def _states() -> Any:
    return digest([torch.get_rng_state(), torch.cuda.get_rng_state_all()])


class _Replayer(Watcher):
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self.device, self.rows = device, dict[str, OperatorRow]()

    def _moved(self, x: Tensor | torch.device) -> Any:
        return x.detach().to(self.device).clone() if isinstance(x, Tensor) else self.device

    def watch(self, op: Any, args: Any, kwargs: dict[str, Any], run: Callable[[], Any]) -> Any:
        if specified(op) == 0:  # a collective must not run twice
            return run()
        again, named = modes.tree_map_only((Tensor, torch.device), self._moved, (args, kwargs))
        states = _states() if torch.Tag.nondeterministic_seeded in getattr(op, "tags", ()) else None
        result = run()
        if not (ours := results_of(op, args, kwargs, result)):
            return result
        row = self.rows.setdefault(str(op), OperatorRow(str(op)))
        row.calls += 1
        theirs = None
        if not (states and (kwargs.get("generator") or states != _states())):
            with contextlib.suppress(RuntimeError, TypeError, ValueError):
                theirs = results_of(op, again, named, op(*again, **named))
        if theirs is None or len(theirs) != len(ours):
            row.skipped += 1
            return result
        distances = [x for x in map(_distance, ours, theirs) if x is not None]
        row.identical += not distances
        row.max_ulp = max([row.max_ulp, *distances])
        return result


def compare_operators(step: Callable[[], object], device: torch.device | str) -> OperatorTable:
    """Calls ``step``, and runs each of its operators again on ``device``, from the same inputs.

    So a difference is that operator's own, and not one that it inherited. The step goes on with its
    own results.

    >>> samesum.torch.compare_operators(lambda: torch.ones(3).sum(), "cpu")
    operator            calls identical      max ULPs skipped
    aten.ones.default       1         1             0       0
    aten.sum.default        1         1             0       0
    """
    with (replayer := _Replayer(torch.empty(0, device=device).device)).on():
        step()
    if not replayer.rows:
        raise ValueError("compare_operators: step ran no operator, so nothing was compared")
    rows = replayer.rows.values()
    return OperatorTable(sorted(rows, key=lambda x: (-x.max_ulp, x.identical - x.calls)))
