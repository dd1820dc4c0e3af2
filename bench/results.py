"""The results: times.csv has a row for each contender in each case, runs.csv one for each table."""

import csv
import itertools
from collections.abc import Iterable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

OURS = "samesum"
"""The default form of a call. The names of samesum's other forms begin with it."""
DETERMINISTIC, EMBEDDING, PRESORTED = "torch deterministic", "embedding backward", "CSR product"


@dataclass
class Row:
    """One contender in one case. Times are in microseconds a call."""

    device: str = ""
    table: str = ""
    operation: str = ""
    case: str = ""
    group: str = ""
    shape: str = ""
    contender: str = ""
    verdict: str = "timed"
    """Or else wrong, failed or unsupported, with the reason in `note`."""
    python_us: float | None = None
    graph_us: float | None = None
    floor_us: float | None = None
    spread: float | None = None
    error: float | None = None
    peak_mib: float | None = None
    note: str = ""

    @property
    def is_ours(self) -> bool:
        return self.contender.startswith(OURS)


@dataclass
class Run:
    """How one table's rows were measured."""

    device: str
    table: str
    hardware: str
    versions: str
    scale: str
    command: str


@dataclass
class Contest:
    """The rows of one operation on one case."""

    rows: list[Row]

    @property
    def first(self) -> Row:
        return self.rows[0]

    def row(self, contender: str) -> Row:
        return next((row for row in self.rows if row.contender == contender), Row(verdict=""))

    def peers(self) -> list[Row]:
        """Fastest first. A CSR product is no peer of a call that has to sort its index."""
        timed = (row for row in self.rows if row.python_us and row.contender != PRESORTED)
        return sorted((row for row in timed if not row.is_ours), key=lambda row: row.python_us or 0)

    def best_peer(self) -> Row:
        return next(iter(self.peers()), Row(verdict=""))

    def best_graph_us(self) -> float | None:
        """A peer that cannot be captured counts with its time through Python."""
        return min((row.graph_us or row.python_us or 0 for row in self.peers()), default=None)


def _cell(value: object) -> object:
    return f"{value:.5g}" if isinstance(value, float) else value


def _write(path: Path, kind: type[Row | Run], records: Iterable[Row | Run]) -> None:
    """By way of another file, so that a run that is stopped leaves a whole one."""
    draft = path.with_suffix(".part")
    with draft.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(field.name for field in fields(kind))
        writer.writerows(map(_cell, astuple(record)) for record in records)
    draft.replace(path)


def _read(path: Path, kind: type[Row | Run]) -> list[Any]:
    if not path.exists():
        return []
    numbers = [field.name for field in fields(kind) if field.type is not str]
    with path.open(newline="") as file:
        lines: list[dict[str, Any]] = list(csv.DictReader(file))
    for line, name in itertools.product(lines, numbers):
        line[name] = float(line[name]) if line[name] else None
    return [kind(**line) for line in lines]


class Results:
    """The two files of one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows: list[Row] = _read(folder / "times.csv", Row)
        self.runs: list[Run] = _read(folder / "runs.csv", Run)

    def save(self, run: Run, rows: list[Row]) -> None:
        """Replaces the whole table on that kind of device, so that no table mixes two runs."""
        key = run.device, run.table
        self.rows = [row for row in self.rows if (row.device, row.table) != key] + rows
        self.runs = [each for each in self.runs if (each.device, each.table) != key] + [run]
        self.folder.mkdir(parents=True, exist_ok=True)
        _write(self.folder / "times.csv", Row, self.rows)
        _write(self.folder / "runs.csv", Run, self.runs)

    def contests(self, device: str, *tables: str) -> list[Contest]:
        """In the order of `tables`, and within each by operation."""
        found: dict[tuple[str, str], dict[str, Contest]] = {}
        for table, row in itertools.product(tables, self.rows):
            if (row.device, row.table) == (device, table):
                cases = found.setdefault((table, row.operation), {})
                cases.setdefault(f"{row.group} {row.case}", Contest([])).rows.append(row)
        return [contest for cases in found.values() for contest in cases.values()]
