"""The speed that samesum aims for. Figures are ratios within one run, and means are geometric."""

import re
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bench.contenders import DETERMINISTIC, FLATTENED, PLAIN_SUM
from bench.results import Contest, Table

ONE_SHOT, PLANNED, PLAIN = "samesum one-shot", "samesum planned", "samesum"
SKIP, ERROR = "samesum unordered skip", "samesum unordered error"
SORTED, OFFSETS = "samesum sorted", "samesum offsets"
BEST, FLOOR = "the best peer", "the floor"
SLACK = "allowing"
LEVEL = 0.95
"""As fast as another, to within what runs differ by."""


@dataclass(frozen=True)
class Target:
    """Limits on a form's speed over a contender or BEST, or on its time over the FLOOR."""

    operation: str
    cases: str
    """A regular expression for a case's whole name or group."""
    form: str
    against: str
    worst: float = 0
    mean: float = 0
    slack: float = 0
    """Microseconds that are taken off the form's time first."""

    def covers(self, contest: Contest) -> bool:
        named = any(re.fullmatch(self.cases, name) for name in (contest.case, contest.group))
        return named and re.fullmatch(self.operation, contest.operation) is not None


ON_GPU = (
    Target("index_add", "everyday|sorted-pooling", ONE_SHOT, BEST, mean=1.15),
    Target("index_add", "everyday|sorted-pooling", ONE_SHOT, BEST, 1, slack=20),
    Target("index_add", "sorted", ONE_SHOT, BEST, 1),
    Target("index_add", "sorted", SORTED, FLOOR, 1.5, slack=20),
    Target("index_add", "sorted", OFFSETS, FLOOR, 1.5, slack=20),
    Target("index_add", "sorted", OFFSETS, "cuSPARSE", 1),
    Target("index_add", "wide", PLANNED, FLOOR, mean=1.1),
    Target("index_add", "wide", PLANNED, "cuSPARSE", 1),
    Target("index_add", "wide", ONE_SHOT, BEST, 1.3, mean=2.5),
    Target("index_add", "mesh-forces|scalar", ONE_SHOT, DETERMINISTIC, 3.5),
    Target("index_add", "histogram", ONE_SHOT, BEST, 5),
    Target("index_add", "narrow", SKIP, BEST, LEVEL),
    Target("index_add", "histogram", SKIP, FLOOR, 1.2),
    Target("add_n", "all", PLAIN, BEST, 2, mean=3),
    Target("square_sum", "all", PLAIN, FLOOR, 1.05),
    Target("square_sum", "all", "samesum row-sparse", FLOOR, 1.1),
    Target("square_sum_backward", "all", PLAIN, FLOOR, 1.05),
    Target("square_sum_backward", "all", "samesum row-sparse", FLOOR, 1.1),
    Target("allclose", "contiguous", PLAIN, FLOOR, 1.05),
    Target("allclose", "transposed", PLAIN, FLOOR, 1.2),
    Target("count_sketch", "batched", ERROR, BEST, 2.5, mean=3),
    Target("count_sketch", "batched", PLANNED, BEST, 1, mean=2),
    Target("count_sketch", "gradient", ERROR, BEST, LEVEL),
    Target("count_sketch", "gradient", ONE_SHOT, DETERMINISTIC, 4),
    Target("count_sketch_backward", ".*", PLAIN, BEST, 1),
    Target("count_sketch_backward", "features|least-squares", PLAIN, FLOOR, 1.15),
    Target("scatter_max", "wide|everyday|sorted-pooling", ONE_SHOT, BEST, 1, slack=20),
    Target("scatter_max", "wide|everyday|sorted-pooling", ONE_SHOT, BEST, mean=1.5),
    Target("scatter_max", "scalar|histogram|slim|sorted-forces|sorted-scalar", ONE_SHOT, BEST, 0.5),
    Target("scatter_mean", ".*", ONE_SHOT, PLAIN_SUM, 1 / 1.1),
    Target("add_along_axis", ".*", PLAIN, FLATTENED, 1 / 1.2),
    Target("add_along_axis", "single", PLAIN, BEST, LEVEL),
    Target("take_along_axis", ".*", "samesum skip", BEST, LEVEL),
    Target("take_along_axis", ".*", PLAIN, BEST, LEVEL),
)
TINY_MICROSECONDS = {ONE_SHOT: 20, "samesum from C": 10}
CPU_MEAN = 2
OPENCL_OVER_NATIVE = {"planned": 1.3, "reductions": 1.3, "one-shot": 2}
POCL_OVER_CPU = 1.5
CLIFF = 1.5
"""A peer that is this much faster in the sweep is listed; so is growth this much above linear."""


@dataclass(frozen=True)
class Figure:
    subject: str
    measure: str
    value: float | None
    """None unless every case that it covers was timed."""
    limit: float
    at_most: bool

    @property
    def target(self) -> str:
        return f"{'at most' if self.at_most else 'at least'} {self.limit:.3g}"

    @property
    def met(self) -> bool:
        value = self.value
        return value is not None and (value <= self.limit if self.at_most else value >= self.limit)


def over(x: float | None, y: float | None) -> float | None:
    return x / y if x and y else None


def _ratio(contest: Contest, form: str, against: str, slack: float = 0) -> float | None:
    ours = contest.seconds(form)
    ours = ours and max(ours - slack * 1e-6, 1e-9)
    if against == FLOOR:
        return over(ours, contest.floor(form))
    return over(contest.seconds(contest.best_peer() if against == BEST else against), ours)


def combined(ratios: list[float | None], how: Callable[[list[float]], float]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return how(known) if len(known) == len(ratios) else None


def _figures(target: Target, contests: list[Contest]) -> Iterator[Figure]:
    ratios = [
        _ratio(x, target.form, target.against, target.slack) for x in contests if target.covers(x)
    ]
    cases = "all" if target.cases == ".*" else target.cases.replace("|", " and ")
    subject = f"{target.operation}, {cases},{target.form.removeprefix('samesum')}".rstrip(",")
    at_most = target.against == FLOOR
    measure = f"{'time' if at_most else 'speed'} over {target.against}"
    measure += f", {SLACK} {target.slack:g} us" if target.slack else ""
    if ratios and target.mean:
        mean = combined(ratios, statistics.geometric_mean)
        yield Figure(subject, f"{measure}, mean", mean, target.mean, at_most)
    if ratios and target.worst:
        worst = combined(ratios, max if at_most else min)
        yield Figure(subject, f"{measure}, worst", worst, target.worst, at_most)


def ordered_form(contest: Contest) -> str:
    """What a user gets by default."""
    return ONE_SHOT if ONE_SHOT in contest.entries else PLAIN


def speedup(contest: Contest) -> float | None:
    return _ratio(contest, ordered_form(contest), BEST)


def _on_gpu(contests: list[Contest]) -> Iterator[Figure]:
    for target in ON_GPU:
        yield from _figures(target, contests)
    for contest in (x for x in contests if (x.operation, x.case) == ("index_add", "tiny")):
        for form, limit in TINY_MICROSECONDS.items():
            seconds, caller = contest.seconds(form), "Python" if form == ONE_SHOT else "C"
            value = seconds * 1e6 if seconds else None
            yield Figure(f"index_add, tiny, from {caller}", "us a call", value, limit, True)


def _on_cpu(contests: list[Contest]) -> Iterator[Figure]:
    operations = {contest.operation: 1 for contest in contests}
    for name, limit in (operations | {"all operations": CPU_MEAN} if contests else {}).items():
        ratios = [speedup(x) for x in contests if name in (x.operation, "all operations")]
        mean = combined(ratios, statistics.geometric_mean)
        yield Figure(f"{name}, on the CPU", f"speed over {BEST}, mean", mean, limit, False)


def _opencl(table: Table) -> Iterator[Figure]:
    kinds: dict[str, list[float | None]] = {}
    for contest in table.contests:
        native, opencl = (contest.seconds(name) for name in contest.entries)
        kind = contest.group if table.on_gpu else "all"
        kinds.setdefault(kind, []).append(over(opencl, native))
    measure = f"time over {'CUDA' if table.on_gpu else 'the CPU back end'}, mean"
    for kind, ratios in kinds.items():
        limit = OPENCL_OVER_NATIVE.get(kind, POCL_OVER_CPU)
        mean = combined(ratios, statistics.geometric_mean)
        yield Figure(f"OpenCL, {kind}", measure, mean, limit, True)


def _growth(series: list[Contest], cost: Callable[[Contest], float | None]) -> float | None:
    """From the last size but one to the last, over that of the bytes."""
    small, large = series[-2:]
    floors = over(large.floor(ONE_SHOT), small.floor(ONE_SHOT))
    return over(over(cost(large), cost(small)), floors)


def _sweep(contests: list[Contest]) -> Iterator[Figure]:
    slowest = combined([speedup(contest) for contest in contests], min)
    yield Figure("sweep, ordered", f"speed over {BEST}, worst", slowest, 1 / CLIFF, False)
    for group in dict.fromkeys(x.group for x in contests if x.group.startswith("sizes")):
        series = [x for x in contests if x.group == group and ONE_SHOT in x.entries]
        if len(series) > 1:
            time = _growth(series, lambda x: x.seconds(ONE_SHOT))
            scratch = _growth(series, lambda x: x.entries[ONE_SHOT].scratch)
            yield Figure(f"sweep, {group}", "growth of time over linear", time, CLIFF, True)
            yield Figure(f"sweep, {group}", "growth of scratch over linear", scratch, CLIFF, True)


def figures(tables: list[Table]) -> Iterator[Figure]:
    """Those that the tables bear on."""
    listed = [table for table in tables if table.is_listed]
    yield from _on_gpu([x for table in listed if table.on_gpu for x in table.contests])
    yield from _on_cpu([x for table in listed if not table.on_gpu for x in table.contests])
    for table in (table for table in tables if table.contests):
        if table.name == "opencl":
            yield from _opencl(table)
        elif table.name == "sweep":
            yield from _sweep(table.contests)
