"""The steps' results as text."""

import textwrap
from collections.abc import Callable, Iterator

from bench.markdown import figure_grid, grid, microseconds, number
from bench.steps import targets
from bench.steps.models import MODELS
from bench.steps.modes import EAGER, MODES, PLAIN
from bench.steps.results import Outcome, Results


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in sorted(counts.items()))


def _gibibytes(outcome: Outcome) -> str:
    return number(outcome.peak and outcome.peak / 2**30)


def _with_ratio(amount: str, ratio: float | None, mode: str) -> str:
    return amount if ratio is None or mode == PLAIN else f"{amount} ({ratio:.2f})"


def _time(results: Results, step: str, mode: str) -> str:
    outcome = results.outcome(step, mode)
    if outcome.seconds is None:
        return "failed" if outcome.failure else ""
    ratio = targets.time_ratio(results, step, mode)
    cell = _with_ratio(f"{outcome.seconds * 1e3:,.1f}", ratio, mode)
    return cell if outcome.repeats else f"{cell} differs"


def _peak(results: Results, step: str, mode: str) -> str:
    ratio = targets.peak_ratio(results, step, mode)
    return _with_ratio(_gibibytes(results.outcome(step, mode)), ratio, mode)


def progress(results: Results, step: str, mode: str) -> str:
    """For the terminal."""
    outcome, label = results.outcome(step, mode), f"{step:12}{mode:16}"
    if outcome.seconds is None:
        return f"{label}failed: {outcome.failure}"
    ratio = number(targets.time_ratio(results, step, mode))
    line = f"{label}{outcome.seconds * 1e3:8.2f} ms {ratio:>5}  "
    line += f"{'repeats' if outcome.repeats else 'differs'}  loss {outcome.loss:<9.6g}"
    line += f" {_gibibytes(outcome)} GiB" if outcome.peak else ""
    coverage = {"taken": outcome.taken, "missed": outcome.missed}
    return line + "".join(f"\n{'':20}{word}: {_counts(x)}" for word, x in coverage.items() if x)


def _grids(results: Results, title: str, cell: Callable[[Results, str, str], str]) -> list[str]:
    """One for the eager modes and one for the compiled, without empty rows and columns."""
    grids = []
    for group in (EAGER, [mode for mode in MODES if mode not in EAGER]):
        modes = [mode for mode in group if any(cell(results, step, mode) for step in MODELS)]
        rows = [[step, *(cell(results, step, mode) for mode in modes)] for step in MODELS]
        if modes:
            grids.append(grid(["step", *modes], [row for row in rows if any(row[1:])]))
    return [title, *grids] if grids else []


def host_grid(results: Results) -> str:
    libraries = next(iter(results.host.values()))
    rows = [[case, *map(microseconds, times.values())] for case, times in results.host.items()]
    return grid(["case", *libraries], rows)


def summary(results: Results, judged: bool) -> Iterator[str]:
    yield textwrap.fill(f"`python -m bench.steps` on {results.setting}.", 100)
    title = "Milliseconds a step, and the ratio to plain. A step repeats unless it says otherwise:"
    yield from _grids(results, title, _time)
    yield from _grids(results, "Peak memory in GiB, and the ratio to plain:", _peak)
    if results.host:
        yield "Microseconds of the host in `index_add`, with autograd:"
        yield host_grid(results)
    if figures := list(targets.figures(results)):
        yield figure_grid(figures, judged)


def report(results: Results) -> str:
    parts = ["# Training steps", *summary(results, judged=True)]
    every = [(step, *pair) for step, modes in results.steps.items() for pair in modes.items()]
    covered = [[s, m, _counts(x.taken), _counts(x.missed)] for s, m, x in every]
    if covered := [row for row in covered if any(row[2:])]:
        header = ["step", "mode", "on samesum", "left to PyTorch"]
        parts += ["## Scatters in one run", grid(header, covered, labels=4)]
    if failures := [f"- {step}, {mode}: {x.failure}" for step, mode, x in every if x.failure]:
        parts += ["## Failed", "\n".join(failures)]
    return "\n\n".join(parts) + "\n"
