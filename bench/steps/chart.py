"""An SVG chart of the steps: what each way to the same bits costs, and whether it gets there."""

from dataclasses import replace

from bench import chart
from bench.chart import ROW, TOP, Axis, Mark
from bench.steps.models import MODELS
from bench.steps.modes import DETERMINISTIC, ENABLE, PLAIN
from bench.steps.results import Outcome, Results
from bench.steps.targets import time_ratio

MARKS = {
    ENABLE: Mark("samesum.torch.enable()", "#0072b2", chart.DISC),
    DETERMINISTIC: Mark("deterministic PyTorch", "#d55e00", chart.SQUARE),
}
DIFFERS = Mark("hollow: the bits differ between runs", chart.INK, chart.DISC, is_hollow=True)
TICKS = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50, 100)
COLUMNS = {PLAIN: 610, DETERMINISTIC: 690, ENABLE: 770}
PLOT_END, PITCH = 550, ROW + 6


def _points(results: Results, step: str) -> dict[Mark, float]:
    return {
        replace(mark, is_hollow=not results.outcome(step, mode).repeats): ratio
        for mode, mark in MARKS.items()
        if (ratio := time_ratio(results, step, mode))
    }


def _verdict(x: int, y: int, outcome: Outcome) -> str:
    words = "fails" if outcome.failure else "repeats" if outcome.repeats else "differs"
    style = 'font-weight="bold"' if outcome.repeats else 'fill="#6e7781"'
    return chart.text(x, y, words, f'text-anchor="middle" {style}')


def svg(results: Results) -> str | None:
    """None unless some step was timed both plainly and in a mode that has a mark."""
    rows = {step: _points(results, step) for step in MODELS if step in results.steps}
    ratios = [ratio for points in rows.values() for ratio in points.values()]
    if not ratios:
        return None
    axis = Axis(min(*ratios, 0.8) / 1.1, max(*ratios, 1.5) * 1.1, PLOT_END)
    centred = 'text-anchor="middle" font-size="11"'
    body = [chart.text(x, TOP - 12, mode, centred) for mode, x in COLUMNS.items()]
    for place, (step, points) in enumerate(rows.items()):
        y, outcomes = TOP + PITCH * place + PITCH // 2, results.steps[step]
        body += chart.row(y, step, points, axis)
        body += [_verdict(x, y, outcomes[mode]) for mode, x in COLUMNS.items() if mode in outcomes]
    is_any_hollow = any(mark.is_hollow for points in rows.values() for mark in points)
    marks = [*MARKS.values(), *[DIFFERS] * is_any_hollow]
    top = chart.heading("plain PyTorch's", f"One training step on {results.hardware}", marks, 200)
    bottom = TOP + PITCH * len(rows)
    return chart.document(bottom + ROW, [*top, *axis.ticks(bottom, PLAIN, TICKS), *body])
