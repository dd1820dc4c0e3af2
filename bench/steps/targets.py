"""What samesum's switch may cost. Means are geometric."""

import statistics
from collections.abc import Iterator, Sequence

from bench.steps import host
from bench.steps.models import COMPILED, MODELS
from bench.steps.modes import COMPILE, COMPILE_BACKEND, COMPILE_ENABLE, ENABLE, PLAIN
from bench.steps.results import Results
from bench.targets import Figure, combined, over

MEAN_OVER_PLAIN, WORST_OVER_PLAIN = 1.05, 1.3
OVER_COMPILE = {"gcn": 0.65, "gat": 1.3}
PEAK_OVER_PLAIN = 1.1
HOST_MICROSECONDS = 60


def time_ratio(results: Results, step: str, mode: str, against: str = PLAIN) -> float | None:
    return over(results.outcome(step, mode).seconds, results.outcome(step, against).seconds)


def peak_ratio(results: Results, step: str, mode: str) -> float | None:
    return over(results.outcome(step, mode).peak, results.outcome(step, PLAIN).peak)


def _bits_and_memory(results: Results, mode: str, steps: Sequence[str]) -> Iterator[Figure]:
    repeating = sum(results.outcome(step, mode).repeats for step in steps)
    yield Figure(mode, f"steps that repeat, of {len(steps)}", repeating, len(steps), False)
    worst = combined([peak_ratio(results, step, mode) for step in steps], max)
    if any(results.outcome(step, mode).peak for step in steps):
        yield Figure(mode, "peak memory over plain, worst", worst, PEAK_OVER_PLAIN, True)


def figures(results: Results) -> Iterator[Figure]:
    """Of the modes that were run. One step that is missing leaves a mean or a worst untimed."""
    modes = {mode for outcomes in results.steps.values() for mode in outcomes}
    if ENABLE in modes:
        ratios = [time_ratio(results, step, ENABLE) for step in MODELS]
        mean, worst = combined(ratios, statistics.geometric_mean), combined(ratios, max)
        yield Figure(ENABLE, "time over plain, mean", mean, MEAN_OVER_PLAIN, True)
        yield Figure(ENABLE, "time over plain, worst", worst, WORST_OVER_PLAIN, True)
        yield from _bits_and_memory(results, ENABLE, list(MODELS))
    for mode in (mode for mode in (COMPILE_ENABLE, COMPILE_BACKEND) if mode in modes):
        for step in COMPILED:
            ratio = time_ratio(results, step, mode, COMPILE)
            yield Figure(mode, f"{step}'s time over compile", ratio, OVER_COMPILE[step], True)
        yield from _bits_and_memory(results, mode, COMPILED)
    if forwards := [x for case, x in results.host.items() if host.WITH_BACKWARD not in case]:
        worst = 1e6 * max(seconds[host.OURS] for seconds in forwards)
        yield Figure("index_add", "us of the host, worst", worst, HOST_MICROSECONDS, True)
