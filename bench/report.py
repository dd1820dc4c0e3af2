"""Markdown tables of the results."""

import re
import statistics
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bench.results import OURS, Contest, Results, Run

Figure = Callable[[Contest], float | None]
_FIGURE = re.compile(r"[\d.,*]*")


@dataclass(frozen=True)
class Column:
    heading: str
    value: Callable[[Contest], float | str | None]
    is_ratio: bool = False
    """Ratios have two decimals and a mean. Other numbers are times."""


def time_of(contender: str) -> Figure:
    return lambda contest: contest.row(contender).python_us


def over(above: Figure, below: Figure) -> Figure:
    def ratio(contest: Contest) -> float | None:
        a, b = above(contest), below(contest)
        return a / b if a and b else None

    return ratio


def best_time(contest: Contest) -> float | None:
    return contest.best_peer().python_us


def graph_time(contest: Contest) -> float | None:
    return contest.row(OURS).graph_us


speed = over(best_time, time_of(OURS))
graph_speed = over(Contest.best_graph_us, graph_time)

SPEED = Column("Speed", speed, is_ratio=True)
GRAPH_SPEED = Column("Speed, graph", graph_speed, is_ratio=True)
BESIDE_THE_BEST_PEER = (
    Column("Best peer", lambda contest: contest.best_peer().contender),
    Column("Floor", lambda contest: contest.row(OURS).floor_us),
    Column("Peer", best_time),
    Column("samesum", time_of(OURS)),
    SPEED,
    Column("Peer, graph", lambda contest: graph_time(contest) and contest.best_graph_us()),
    Column("samesum, graph", graph_time),
    GRAPH_SPEED,
)


def text(value: float | str | None, is_ratio: bool = True) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if is_ratio:
        return f"{value:,.2f}" if value < 10 else f"{value:,.0f}"
    return f"{value:,.1f}" if value < 100 else f"{value:,.0f}"


def mean(values: Iterable[float | str | None]) -> float | None:
    """Geometric. There is none if a case has no figure, since the rest would flatter it."""
    listed = list(values)
    numbers = [value for value in listed if isinstance(value, float)]
    return statistics.geometric_mean(numbers) if listed and numbers == listed else None


def grid(headings: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    """Leaves out empty columns, and aligns those of numbers to the right."""
    columns = [column for column in zip(headings, *lines, strict=True) if any(column[1:])]
    rules = ["--:" if all(map(_FIGURE.fullmatch, column[1:])) else "---" for column in columns]
    first, *rest = zip(*columns, strict=True)
    return "\n".join(f"| {' | '.join(line)} |" for line in (first, rules, *rest))


def groups(contests: Iterable[Contest]) -> dict[tuple[str, str], list[Contest]]:
    found: dict[tuple[str, str], list[Contest]] = {}
    for contest in contests:
        found.setdefault((contest.first.operation, contest.first.group), []).append(contest)
    return found


def by_case(contests: Sequence[Contest], columns: Sequence[Column]) -> str:
    """A line for each case, and one with the means of each group."""
    lines, is_mixed = [], len({contest.first.operation for contest in contests}) > 1
    for (operation, group), members in groups(contests).items():
        label = operation * is_mixed
        for contest in members:
            cells = (text(column.value(contest), column.is_ratio) for column in columns)
            lines.append([label, contest.first.case, *cells])
        means = [text(mean(map(x.value, members))) if x.is_ratio else "" for x in columns]
        if len(members) > 1 and any(means):
            lines.append([label, f"**{group}, mean**", *(x and f"**{x}**" for x in means)])
    return grid(["Operation", "Case", *(column.heading for column in columns)], lines)


def by_group(contests: Sequence[Contest], columns: Sequence[Column]) -> str:
    """A line for each group, with the mean of each column."""
    lines, is_mixed = [], len({contest.first.operation for contest in contests}) > 1
    is_grouped = any(contest.first.group != "all" for contest in contests)
    for (operation, group), members in groups(contests).items():
        means = (text(mean(map(column.value, members)), column.is_ratio) for column in columns)
        lines.append([f"`{operation}`" * is_mixed, group * is_grouped, *means])
    return grid(["Operation", "Cases", *(column.heading for column in columns)], lines)


def paragraph(words: str, indent: str = "") -> str:
    return textwrap.fill(words, 100, subsequent_indent=indent, break_on_hyphens=False)


def provenance(run: Run) -> str:
    return f"`{run.command}` ran on {run.hardware}, at scale {run.scale}, with {run.versions}."


def everything(results: Results, tables: Sequence[str]) -> str:
    """Each table with all of samesum's forms, and the contenders that went wrong."""
    parts = []
    for run in (run for run in results.runs if run.table in tables):
        contests = results.contests(run.device, run.table)
        rows = [row for contest in contests for row in contest.rows]
        forms = dict.fromkeys(x.contender for x in rows if x.is_ours and x.contender != OURS)
        columns = [*BESIDE_THE_BEST_PEER, *(Column(form, time_of(form)) for form in forms)]
        parts += [f"## {run.table}", paragraph(provenance(run)), by_case(contests, columns)]
        if faults := [row for row in rows if row.verdict in ("failed", "wrong")]:
            parts.append("\n".join(f"- {x.case}, {x.contender}: {x.note}" for x in faults))
    return "\n\n".join(parts)
