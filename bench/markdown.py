"""Results as Markdown: the targets, the cases that samesum loses, and each table."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from bench import chart, targets
from bench.contenders import is_samesum
from bench.results import Contest, Entry, Table

_FIGURE_COLUMNS = ["calls", "measure", "figure", "target", "met"]


def grid(header: Sequence[str], rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are text, and the rest numbers."""
    rule = ["---"] * labels + ["--:"] * (len(header) - labels)
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *cells))


def microseconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds * 1e6:,.{int(seconds < 1e-4)}f}"


def number(value: float | None, style: str = ".2f") -> str:
    return "" if value is None else format(value, style)


def time_or_verdict(entry: Entry) -> str:
    return microseconds(entry.seconds) or entry.verdict


def _time_and_spread(entry: Entry) -> str:
    return time_or_verdict(entry) + ("" if entry.spread is None else f" ({entry.spread:.0%})")


def _mebibytes(entry: Entry) -> str:
    return "" if entry.scratch is None else f"{entry.scratch / 2**20:,.1f}"


def _names(contests: list[Contest]) -> list[str]:
    return list(dict.fromkeys(name for contest in contests for name in contest.entries))


def _cells(contest: Contest, names: list[str], cell: Callable[[Entry], str]) -> list[str]:
    return [cell(contest.entries[name]) if name in contest.entries else "" for name in names]


def _floor(contest: Contest) -> str:
    return microseconds(next(filter(None, map(contest.floor, contest.entries)), None))


def _summary(contests: list[Contest]) -> str:
    ours = [name for name in _names(contests) if is_samesum(name)]
    header = ["case", "best peer", "its time", "floor", *ours, "speed over it"]
    rows = [
        [
            x.case,
            x.best_peer(),
            microseconds(x.seconds(x.best_peer())),
            _floor(x),
            *_cells(x, ours, time_or_verdict),
            number(targets.speedup(x)),
        ]
        for x in contests
    ]
    if any(x.best_peer() for x in contests):
        return grid(header, rows, labels=2)
    return grid([header[0], *header[3:-1]], [[row[0], *row[3:-1]] for row in rows])


def _details(contests: list[Contest]) -> Iterator[str]:
    names = _names(contests)
    views: dict[str, Callable[[Entry], str]] = {
        "Microseconds a call, and the spread of the batches": _time_and_spread,
        "Peak scratch, in MiB": _mebibytes,
        "Relative error against float64": lambda entry: number(entry.error, ".0e"),
    }
    for title, cell in views.items():
        rows = [[x.case, *_cells(x, names, cell)] for x in contests]
        if any(any(row[1:]) for row in rows):
            yield f"{title}:"
            yield grid(["case", *names], rows)


def _not_timed(table: Table) -> Iterator[str]:
    for contest in table.contests:
        for name, entry in contest.entries.items():
            if entry.verdict in ("wrong", "failed"):
                yield f"- {contest.operation}, {contest.case}: {name}: {entry.reason}"


def _origin(table: Table) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in table.versions.items())
    return (
        f"`{table.command}` on {table.hardware}, which copies "
        f"{table.bytes_per_second / 1e9:,.0f} GB/s; scale {table.scale:g}; {versions}."
    )


def _by_operation(table: Table) -> Iterator[tuple[str, list[Contest]]]:
    for operation in dict.fromkeys(contest.operation for contest in table.contests):
        yield operation, [x for x in table.contests if x.operation == operation]


def _table(table: Table) -> Iterator[str]:
    yield f"## {table.name}"
    yield _origin(table)
    for operation, contests in _by_operation(table):
        yield f"### {operation}"
        yield "Microseconds a call. A speed over the best peer is that of the default form."
        yield _summary(contests)
        yield from _details(contests)
    if lines := list(_not_timed(table)):
        yield "### Wrong or failed"
        yield "\n".join(lines)


def _losses(tables: list[Table]) -> Iterator[list[str]]:
    for table in tables:
        for x in table.contests:
            speedup = targets.speedup(x)
            if speedup and speedup < (1 / targets.CLIFF if table.name == "sweep" else 1):
                unordered = x.seconds(targets.ERROR)
                peer = x.seconds(x.best_peer())
                slower = unordered / peer if unordered and peer else None
                yield [x.operation, x.case, x.best_peer(), number(1 / speedup), number(slower)]


def figure_grid(found: Iterable[targets.Figure], judged: bool) -> str:
    rows = [
        [x.subject, x.measure, number(x.value) or "not timed", x.target, "yes" if x.met else "no"]
        for x in found
        if judged or targets.SLACK not in x.measure
    ]
    header, *rows = (row[: 5 if judged else 3] for row in [_FIGURE_COLUMNS, *rows])
    return grid(header, rows, labels=2)


def figures(tables: list[Table], judged: bool = True) -> str:
    return figure_grid(targets.figures(tables), judged)


def _where_behind(tables: list[Table], heading: str) -> Iterator[str]:
    if losses := list(_losses(tables)):
        yield f"{heading} Where a peer is faster"
        yield f"samesum's time over the best peer's. Of the sweep, those beyond {targets.CLIFF}."
        yield grid(["operation", "case", "best peer", "ordered", "unordered"], losses, labels=3)


def report(tables: list[Table]) -> str:
    details = (part for table in tables for part in _table(table))
    verdicts = "## Targets", figures(tables), *_where_behind(tables, "##")
    return "\n\n".join(["# Benchmark", *verdicts, *details]) + "\n"


def _short_report(tables: list[Table]) -> Iterator[str]:
    yield "\n".join(
        textwrap.fill(x, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False)
        for x in dict.fromkeys(map(_origin, tables))
    )
    for table in tables:
        for operation, contests in _by_operation(table) if table.is_listed else ():
            yield f"### {operation}"
            yield _summary(contests)
    yield from ("### Means and extremes", figures(tables, judged=False))
    yield from _where_behind(tables, "###")


def replace_section(
    page: Path, name: str, parts: Iterable[str], drawing: str | None, caption: str
) -> None:
    """Of a page, between ``<!-- name -->`` and ``<!-- end -->``. The drawing is saved beside it."""
    found = re.search(rf"<!-- {name} -->(.*?)<!-- end -->", text := page.read_text(), re.DOTALL)
    if not found:
        raise ValueError(f"{page} has no <!-- {name} --> with an <!-- end --> after it")
    if drawing:
        picture = page.with_name(f"{page.stem}-{name}.svg")
        picture.write_text(drawing)
        parts = [f"![{caption}]({picture.name})", *parts]
    page.write_text("\n\n".join([text[: found.start(1)], *parts, text[found.end(1) :]]))


def update_page(page: Path, tables: list[Table]) -> None:
    """Puts the tables and their chart into the section of their device: gpu or cpu."""
    kinds = {"gpu" if table.on_gpu else "cpu" for table in tables}
    if len(kinds) > 1:
        raise ValueError("the folder holds tables of both a GPU and a CPU")
    caption = "Each case's time over the memory floor"
    replace_section(page, kinds.pop(), _short_report(tables), chart.svg(tables), caption)
