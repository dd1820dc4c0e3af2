"""Fills each block from <!-- bench NAME --> to <!-- end --> in the manual, and draws its charts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import charts, report, tables
from bench.charts import Bars
from bench.report import Column, Figure, best_time, by_group, grid, mean, over, text, time_of
from bench.results import DETERMINISTIC, EMBEDDING, OURS, PRESORTED, Contest, Results, Run

_BLOCK = re.compile(r"(<!-- bench (\w+) -->).*?(<!-- end -->)", re.DOTALL)
_OTHERS = ("scatter_max", "scatter_mean", "along_axis", *tables.USUAL[1:], "plain_sums")
_HEADLINES = ("wide", "everyday", "slim", "all", "batched", "contiguous")
_STEPS = ("steps", "stock_steps")
_EXACT = "samesum exact"
_SPEEDS = report.SPEED, report.GRAPH_SPEED
_ours = time_of(OURS)
_slowness = over(_ours, best_time)


def _ratio(heading: str, above: Figure, below: Figure) -> Column:
    return Column(heading, over(above, below), is_ratio=True)


def _memory(contender: str) -> Figure:
    return lambda contest: contest.row(contender).peak_mib


def _repeatable_peer(contest: Contest) -> float | None:
    times = (contest.row(name).python_us for name in (EMBEDDING, DETERMINISTIC))
    return min(filter(None, times), default=None)


_FORMS = (
    *_SPEEDS,
    *(
        _ratio(form.capitalize(), best_time, time_of(f"samesum {form}"))
        for form in ("planned", "unordered", "sorted", "offsets")
    ),
    _ratio("Planned, over CSR", time_of(PRESORTED), time_of("samesum planned")),
    _ratio("Over repeatable", _repeatable_peer, _ours),
)
_EXACT_SUMS = (
    _ratio("Speed", best_time, time_of(_EXACT)),
    _ratio("Time over ordered", time_of(_EXACT), _ours),
    _ratio("40 binades", time_of(f"{_EXACT}, 40 binades"), time_of(_EXACT)),
    _ratio("All binades", time_of(f"{_EXACT}, all binades"), time_of(_EXACT)),
)
_JAX = (
    _ratio("Speed over JAX", time_of("JAX"), time_of("samesum.jax")),
    _ratio("Speed over the best peer", best_time, time_of("samesum.jax")),
)
_TABLES = (
    Column("Time", _ours),
    _ratio("Speed over separate tables", time_of("torch"), _ours),
    _ratio("Speed over one table", time_of("torch, one table"), _ours),
)


def _range(figure: Figure, contests: list[Contest]) -> str:
    """As in "1.20 (from 0.44 to 1.80)"."""
    ratios = [figure(contest) or 0.0 for contest in contests]
    return f"{text(mean(ratios))} (from {text(min(ratios))} to {text(max(ratios))})"


def _costs_over(stock: str, contests: list[Contest]) -> str:
    time, memory = (_range(over(of(OURS), of(stock)), contests) for of in (time_of, _memory))
    return f"their time is {time} and their memory is {memory}"


def _step_costs(contests: list[Contest]) -> str:
    return report.paragraph(
        f"Under `enable()`, {_count_repeating(OURS, contests)} of these {len(contests)} steps "
        f"repeat. In PyTorch's deterministic mode {_count_repeating(DETERMINISTIC, contests)} do, "
        f"and in plain PyTorch {_count_repeating('torch', contests)}. Over plain PyTorch's, "
        f"{_costs_over('torch', contests)}."
    )


def _compiled_steps(contests: list[Contest]) -> str:
    return report.paragraph(
        f"Under `torch.compile`, {_count_repeating(OURS, contests)} of {len(contests)} graph "
        f"networks repeat. Over stock `torch.compile`, {_costs_over('torch.compile', contests)}."
    )


def _count_repeating(contender: str, contests: list[Contest]) -> int:
    return sum(contest.row(contender).note == "repeats" for contest in contests)


def _host(contests: list[Contest]) -> str:
    from_numpy = _range(over(time_of("samesum NumPy"), best_time), contests)
    return report.paragraph(
        "On 8 entries of 4 floats, a call's time is that of the way from Python to the kernel and "
        f"back. `torch.Tensor.index_add_` takes {text(mean(map(best_time, contests)), False)} "
        f"microseconds. Over that, {len(contests)} operations take {from_numpy} from NumPy, and "
        f"{_range(_slowness, contests)} from PyTorch."
    )


def _sparse_sketch(contests: list[Contest]) -> str:
    return report.paragraph(
        "Over `scipy.linalg.clarkson_woodruff_transform`, the time of `Sketch.apply` is "
        f"{_range(_slowness, contests)}, on {len({x.first.case for x in contests})} sparse "
        "matrices as CSR, CSC and COO, sorted and not."
    )


def _worst(contests: list[Contest]) -> str:
    """A line for each group, with its mean time over the best peer's and its worst case."""
    lines = []
    for (_, group), members in report.groups(contests).items():
        worst = max(members, key=lambda contest: _slowness(contest) or float("inf"))
        average, most = text(mean(map(_slowness, members))), text(_slowness(worst))
        lines.append([group, str(len(members)), average, most, worst.first.case])
    return grid(["Cases", "Count", "Time over the best peer's", "Worst", "Worst case"], lines)


def _worst_beside_peers(contests: list[Contest]) -> str:
    return _worst([x for x in contests if x.first.group != "own"])


def _shapes(contests: list[Contest]) -> str:
    fields = {"n": "Entries", "rows": "Rows", "width": "Width"}
    lines = []
    for row in (contest.first for contest in contests):
        dtype, *pairs = row.shape.split()
        shape = dict(pair.split("=") for pair in pairs)
        extents = (f"{int(shape[name]):,}" for name in fields)
        lines.append([row.group, row.case, dtype, *extents, shape.get("zipf", "0")])
    return grid(["Group", "Case", "Dtype", *fields.values(), "Power law"], lines)


def _headline(contests: list[Contest]) -> str:
    return by_group([x for x in contests if x.first.group in _HEADLINES], _SPEEDS)


def _step_headline(contests: list[Contest]) -> str:
    ratios = [over(_ours, time_of("torch"))(contest) or 0 for contest in contests]
    repeating = _count_repeating(OURS, contests)
    return report.paragraph(
        f"Under `enable()`, {repeating} of {len(contests)} stock training steps repeat bit for "
        f"bit. They take {text(mean(ratios))} times as long as in plain PyTorch on average, and "
        f"from {min(ratios):.2f} to {max(ratios):.2f} times."
    )


# For each block: the kind of device, the tables that it shows, and what writes it.
_BLOCKS: dict[str, tuple[str, Sequence[str], Callable[[list[Contest]], str]]] = {
    "index_add": ("gpu", ["index_add"], partial(by_group, columns=_FORMS)),
    "exact": ("gpu", ["index_add"], partial(by_group, columns=_EXACT_SUMS)),
    "shapes": ("gpu", ["index_add"], _shapes),
    "embedding_tables": ("gpu", ["embedding_tables"], partial(by_group, columns=_TABLES)),
    "jax": ("gpu", ["scatter_sum"], partial(by_group, columns=_JAX)),
    "steps": ("gpu", _STEPS, _step_costs),
    "compiled_steps": ("gpu", ["compiled_steps"], _compiled_steps),
    "overrides": ("gpu", ["overrides"], _worst),
    "gpu_broad": ("gpu", ["broad"], _worst_beside_peers),
    "broad": ("cpu", ["broad"], _worst),
    "host": ("cpu", ["host"], _host),
    "sparse_sketch": ("cpu", ["sparse_sketch"], _sparse_sketch),
    "headline": ("gpu", ["index_add", "scatter_max", *tables.USUAL[1:]], _headline),
    "step_headline": ("gpu", _STEPS, _step_headline),
}


def _runs(results: Results) -> str:
    """Each command once. Libraries are imported as they are needed, so its last table has most."""
    commands: dict[str, list[Run]] = {}
    for run in results.runs:
        commands.setdefault(run.command, []).append(run)
    items = []
    for runs in commands.values():
        shown = replace(runs[0], versions=runs[-1].versions)
        items.append(report.paragraph(f"- {report.provenance(shown)}", indent="  "))
    return "\n".join(items)


def _block(name: str, results: Results) -> str:
    if name == "runs":
        return _runs(results)
    device, shown, write = _BLOCKS[name]
    contests = results.contests(device, *shown)
    return write(contests) if contests else "This table has not been recorded."


def _each_case(series: dict[str, Figure], contests: list[Contest]) -> Bars:
    ratios = {name: list(map(figure, contests)) for name, figure in series.items()}
    return Bars([contest.first.case for contest in contests], ratios)


def _each_group(contests: list[Contest]) -> Bars:
    groups = report.groups(contests)
    speeds = [list(map(report.speed, members)) for members in groups.values()]
    worst = [min(speed or 0 for speed in each) if len(each) > 1 else None for each in speeds]
    lines = [name if group in ("all", name) else f"{name}, {group}" for name, group in groups]
    return Bars(lines, {"mean": list(map(mean, speeds)), "worst case": worst})


_GPU_SERIES = {"through Python": report.speed, "in a graph": report.graph_speed}
_STEP_SERIES = {
    "samesum.torch.enable()": over(_ours, time_of("torch")),
    "PyTorch's deterministic mode": over(time_of(DETERMINISTIC), time_of("torch")),
}
_SPEED = "speed over the best peer's (more is better)"
_STEP_TIME = "time of a step over plain PyTorch's (less is better)"
# As for the blocks, and then the label of the axis.
_CHARTS: dict[str, tuple[str, Sequence[str], Callable[[list[Contest]], Bars], str]] = {
    "gpu": ("gpu", ["index_add"], partial(_each_case, _GPU_SERIES), _SPEED),
    "others": ("gpu", _OTHERS, _each_group, _SPEED),
    "steps": ("gpu", _STEPS, partial(_each_case, _STEP_SERIES), _STEP_TIME),
    "opencl": ("gpu", ["opencl"], _each_group, "speed over CUDA's (more is better)"),
    "cpu": ("cpu", tables.USUAL, _each_group, _SPEED),
}


def _draw(results: Results, folder: Path) -> None:
    for name, (device, shown, bars, label) in _CHARTS.items():
        if contests := results.contests(device, *shown):
            charts.draw(folder / f"performance-{name}.svg", bars(contests), label)


def update(results: Results, pages: Sequence[Path]) -> None:
    """The charts go beside the first page."""
    for page in pages:
        filled = _BLOCK.sub(
            lambda found: f"{found[1]}\n\n{_block(found[2], results)}\n\n{found[3]}",
            page.read_text(),
        )
        page.write_text(filled)
    _draw(results, pages[0].parent)
