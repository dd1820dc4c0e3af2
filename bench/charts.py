"""The manual's charts: for each line, a bar from 1 to each of a few ratios."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from bench.report import text

_COLOURS = ("#1f6fb2", "#e08a1e")
# Text stays text, and the same results give the same file.
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "samesum", "font.size": 9}


@dataclass
class Bars:
    lines: list[str]
    series: dict[str, list[float | None]]
    """For each name in the legend, a ratio for each line."""


def _figure(chart: Bars, axis_label: str) -> Figure:
    lines, series = chart.lines, chart.series
    thickness = 0.8 / len(series)
    size = 7.5, 1.1 + len(lines) * (0.1 + 0.09 * len(series))
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot(xlabel=axis_label)
    for number, (name, colour) in enumerate(zip(series, _COLOURS, strict=False)):
        ratios = {i: ratio for i, ratio in enumerate(series[name]) if ratio}
        places = [i - 0.4 + (number + 0.5) * thickness for i in ratios]
        lengths = [ratio - 1 for ratio in ratios.values()]
        bars = axes.barh(places, lengths, thickness, left=1, color=colour, label=name)
        axes.bar_label(bars, [text(ratio) for ratio in ratios.values()], padding=3, fontsize=7)
    axes.set_yticks(range(len(lines)), lines)
    axes.set_ylim(len(lines) - 0.4, -0.6)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.use_sticky_edges = False
    axes.margins(x=0.08)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    figure.legend(loc="outside upper center", ncols=len(series), frameon=False)
    return figure


def draw(path: Path, chart: Bars, label: str) -> None:
    with matplotlib.rc_context(_STYLE):
        _figure(chart, label).savefig(path, metadata={"Date": None, "Creator": None})
