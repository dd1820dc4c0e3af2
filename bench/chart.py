"""An SVG chart of the summing scatters: a row for each case, a mark for each contender."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape

from bench.contenders import DETERMINISTIC
from bench.results import Contest, Table
from bench.targets import PLANNED, ordered_form

OPERATIONS = ("index_add", "add_n", "count_sketch")
WIDTH, LEFT, RIGHT, TOP, ROW = 820, 130, 30, 112, 20
INK, FAINT = "#24292f", "#d8dee4"
TICKS = tuple(digit * 10**power for power in range(9) for digit in (1, 2, 5))


@dataclass(frozen=True)
class Mark:
    """Shapes differ as well as colours."""

    label: str
    colour: str
    outline: str
    is_hollow: bool = False

    def at(self, x: float, y: float) -> str:
        place = f'transform="translate({x:.1f} {y})"'
        fill, stroke = ("white", self.colour) if self.is_hollow else (self.colour, "white")
        return f'<path d="{self.outline}" {place} fill="{fill}" stroke="{stroke}"/>'


DISC = "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0"
SQUARE = "M-5-5H5V5H-5z"
MARKS = (
    Mark("samesum", "#0072b2", DISC),
    Mark("samesum with a plan", "#56b4e9", "M0-7L7 0L0 7L-7 0z"),
    Mark("fastest peer", "#d55e00", "M0-7L7 5H-7z"),
    Mark("deterministic PyTorch", "#6e7781", SQUARE),
)


def _points(contest: Contest) -> dict[Mark, float]:
    """Each mark's time over the floor."""
    names = (ordered_form(contest), PLANNED, contest.best_peer(), DETERMINISTIC)
    times = [(contest.seconds(name), contest.floor(name)) for name in names]
    return {mark: t / floor for mark, (t, floor) in zip(MARKS, times, strict=True) if t and floor}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y}" dy="0.35em" {style}>{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str = FAINT) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}"/>'


@dataclass(frozen=True)
class Axis:
    """Logarithmic."""

    low: float
    high: float
    end: int = WIDTH - RIGHT

    def x(self, ratio: float) -> float:
        share = math.log(ratio / self.low) / math.log(self.high / self.low)
        return LEFT + share * (self.end - LEFT)

    def ticks(self, bottom: int, unit: str, ratios: Iterable[float] = TICKS) -> Iterator[str]:
        """`unit` is the label of 1."""
        for tick in (tick for tick in ratios if self.low <= tick <= self.high):
            yield line(self.x(tick), TOP, self.x(tick), bottom, INK if tick == 1 else FAINT)
            label = unit if tick == 1 else f"{tick:,}"
            yield text(self.x(tick), TOP - 12, label, 'text-anchor="middle" font-size="11"')


def heading(unit: str, hardware: str, marks: list[Mark], spacing: int = 165) -> Iterator[str]:
    title = f"Time, as a multiple of {unit} (further left is faster)"
    yield text(16, 22, title, 'font-size="16" font-weight="bold"')
    yield text(16, 44, hardware)
    for place, mark in enumerate(marks):
        yield mark.at(LEFT + spacing * place, 72)
        yield text(LEFT + spacing * place + 12, 72, mark.label)


def row(y: float, case: str, points: dict[Mark, float], axis: Axis) -> Iterator[str]:
    yield text(LEFT - 12, y, case, 'text-anchor="end"')
    if points:
        yield line(axis.x(min(points.values())), y, axis.x(max(points.values())), y, "#8c959f")
    for mark, ratio in reversed(points.items()):
        yield mark.at(axis.x(ratio), y)


def document(height: int, parts: Iterable[str]) -> str:
    size = f'width="{WIDTH}" height="{height}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {height}"',
            f' font-family="sans-serif" font-size="13" fill="{INK}">',
            f'<rect {size} fill="white"/>',
            *parts,
            "</svg>\n",
        ]
    )


def svg(tables: list[Table]) -> str | None:
    """None if the tables have no such case. Tiny cases have no floor to speak of."""
    tables = [table for table in tables if table.name in OPERATIONS]
    contests = [x for table in tables for x in table.contests if x.operation in OPERATIONS]
    rows = [(x, points) for x in contests if x.group != "tiny" and (points := _points(x))]
    if not rows:
        return None
    ratios = [ratio for _, points in rows for ratio in points.values()]
    axis = Axis(min(*ratios, 1) / 1.2, max(*ratios, 2) * 1.1)

    body, y, operation = [], TOP - ROW // 2, ""
    for contest, points in rows:
        if contest.operation != operation:
            operation, y = contest.operation, y + ROW
            body.append(text(16, y, operation, 'font-weight="bold"'))
        y += ROW
        body += row(y, contest.case, points, axis)
    marks = [mark for mark in MARKS if any(mark in points for _, points in rows)]
    top = heading("the memory floor", tables[0].hardware, marks)
    return document(y + 2 * ROW, [*top, *axis.ticks(y + ROW, "floor"), *body])
