"""Fills each block from <!-- bench NAME --> to <!-- end --> in the manual, and draws its charts."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from bench import charts, report, tables
from bench.report import Column, best_time, by_case, by_group, grid, mean, over, text, time_of
from bench.results import DETERMINISTIC, EMBEDDING, OURS, PRESORTED, Contest, Results, Run

_BLOCK = re.compile(r"(<!-- bench (\w+) -->).*?(<!-- end -->)", re.DOTALL)
_OTHERS = ("scatter_max", "scatter_mean", "along_axis", *tables.USUAL[1:], "plain_sums")
_HEADLINES = ("wide", "everyday", "slim", "all", "batched", "contiguous")
_EXACT, _FROM_NUMPY = "samesum exact", "samesum NumPy"


def _ratio(heading: str, above: report.Figure, below: report.Figure) -> Column:
    return Column(heading, over(above, below), is_ratio=True)


def _step(heading: str, contender: str) -> Column:
    """Milliseconds, and whether two runs had the same bits."""

    def cell(contest: Contest) -> str:
        row = contest.row(contender)
        return f"{row.python_us / 1000:.1f}, {row.note}" if row.python_us else row.verdict

    return Column(heading, cell)


def _memory(contender: str) -> report.Figure:
    return lambda contest: contest.row(contender).peak_mib


def _steps(contests: list[Contest]) -> str:
    modes = (
        _step("Plain", "torch"),
        _step("Deterministic", DETERMINISTIC),
        _step("`enable()`", OURS),
    )
    time = _ratio("Time over plain", time_of(OURS), time_of("torch"))
    memory = _ratio("Memory over plain", _memory(OURS), _memory("torch"))
    return by_case(contests, [*modes, time, memory])


def _compiled_steps(contests: list[Contest]) -> str:
    stock = "torch.compile"
    columns = (
        _step("Stock", stock),
        _step('`backend="samesum"`', "samesum backend"),
        _step("`enable()`", OURS),
        _ratio("Time over stock", time_of(OURS), time_of(stock)),
        _ratio("Memory over stock", _memory(OURS), _memory(stock)),
    )
    return by_case(contests, columns)


def _forms(contests: list[Contest]) -> str:
    ours = [f"samesum {form}" for form in ("planned", "unordered", "sorted", "offsets")]
    names = (*ours, PRESORTED, EMBEDDING, DETERMINISTIC)
    return by_case(contests, [Column(x.removeprefix("samesum "), time_of(x)) for x in names])


def _exact(contests: list[Contest]) -> str:
    columns = (
        Column("Exact", time_of(_EXACT)),
        _ratio("Speed", best_time, time_of(_EXACT)),
        _ratio("Time over ordered", time_of(_EXACT), time_of(OURS)),
        _ratio("40 binades", time_of(f"{_EXACT}, 40 binades"), time_of(_EXACT)),
        _ratio("All binades", time_of(f"{_EXACT}, all binades"), time_of(_EXACT)),
    )
    return by_case(contests, columns)


def _jax(contests: list[Contest]) -> str:
    ours = time_of("samesum.jax")
    columns = (
        Column("JAX", time_of("JAX")),
        Column("`samesum.jax`", ours),
        _ratio("Speed over JAX", time_of("JAX"), ours),
        report.BEST_PEER,
        _ratio("Speed", best_time, ours),
    )
    return by_case(contests, columns)


def _host(contests: list[Contest]) -> str:
    columns = (
        Column("`index_add_`", best_time),
        Column("From NumPy", time_of(_FROM_NUMPY)),
        Column("From PyTorch", time_of(OURS)),
        _ratio("NumPy, over `index_add_`", time_of(_FROM_NUMPY), best_time),
        _ratio("PyTorch, over `index_add_`", time_of(OURS), best_time),
    )
    return by_case(contests, columns)


def _sparse_sketch(contests: list[Contest]) -> str:
    """A line for each matrix, and a column for each format."""
    slowness, formats = over(time_of(OURS), best_time), report.groups(contests)
    lines = [
        [same[0].first.case, *(text(slowness(contest)) for contest in same)]
        for same in zip(*formats.values(), strict=True)
    ]
    means = (f"**{text(mean(map(slowness, members)))}**" for members in formats.values())
    return grid(["Matrix", *(name for name, _ in formats)], [*lines, ["**mean**", *means]])


def _embedding_tables(contests: list[Contest]) -> str:
    """A line for each rule and contender, and a column for each set of tables."""
    lines = []
    for (rule, _), members in report.groups(contests).items():
        for contender in (row.contender for row in members[0].rows if row.python_us):
            times = (text(time_of(contender)(contest), is_ratio=False) for contest in members)
            lines.append([rule, contender, *times])
    return grid(["Rule", "Contender", *dict.fromkeys(x.first.case for x in contests)], lines)


def _opencl(contests: list[Contest]) -> str:
    slowness, lines = over(time_of(OURS), best_time), []
    for (operation, form), members in report.groups(contests).items():
        worst = max(members, key=lambda contest: slowness(contest) or float("inf"))
        average, most = text(mean(map(slowness, members))), text(slowness(worst))
        lines.append([f"`{operation}`", form, average, f"{worst.first.case} ({most})"])
    return grid(["Operation", "Form", "Time over CUDA", "Worst case"], lines)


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
    return by_group([x for x in contests if x.first.group in _HEADLINES], name_losses=False)


def _step_headline(contests: list[Contest]) -> str:
    ratios = [over(time_of(OURS), time_of("torch"))(contest) or 0 for contest in contests]
    repeating = sum(contest.row(OURS).note == "repeats" for contest in contests)
    return report.paragraph(
        f"Under `enable()`, {repeating} of {len(contests)} stock training steps repeat bit for "
        f"bit. They take {text(mean(ratios))} times as long as in plain PyTorch on average, and "
        f"from {min(ratios):.2f} to {max(ratios):.2f} times."
    )


# For each block: the kind of device, the tables that it shows, and what writes it.
_BLOCKS: dict[str, tuple[str, Sequence[str], Callable[[list[Contest]], str]]] = {
    "index_add": ("gpu", ["index_add"], lambda x: by_case(x, report.BESIDE_THE_BEST_PEER)),
    "forms": ("gpu", ["index_add"], _forms),
    "exact": ("gpu", ["index_add"], _exact),
    "shapes": ("gpu", ["index_add"], _shapes),
    "others": ("gpu", _OTHERS, by_group),
    "embedding_tables": ("gpu", ["embedding_tables"], _embedding_tables),
    "jax": ("gpu", ["scatter_sum"], _jax),
    "opencl": ("gpu", ["opencl"], _opencl),
    "steps": ("gpu", ["steps"], _steps),
    "compiled_steps": ("gpu", ["compiled_steps"], _compiled_steps),
    "cpu": ("cpu", tables.USUAL, by_group),
    "host": ("cpu", ["host"], _host),
    "sparse_sketch": ("cpu", ["sparse_sketch"], _sparse_sketch),
    "headline": ("gpu", ["index_add", "scatter_max", *tables.USUAL[1:]], _headline),
    "step_headline": ("gpu", ["steps"], _step_headline),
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


def _draw(results: Results, folder: Path) -> None:
    if contests := results.contests("gpu", "index_add"):
        series = Column("through Python", report.speed), Column("in a graph", report.graph_speed)
        label = "speed of index_add over the best peer's (more is better)"
        charts.draw(folder / "performance-gpu.svg", contests, series, label)
    if contests := results.contests("gpu", "steps"):
        series = (
            _ratio("samesum.torch.enable()", time_of(OURS), time_of("torch")),
            _ratio("PyTorch's deterministic mode", time_of(DETERMINISTIC), time_of("torch")),
        )
        label = "time of a step over plain PyTorch's (less is better)"
        charts.draw(folder / "performance-steps.svg", contests, series, label)


def update(results: Results, pages: Sequence[Path]) -> None:
    """The charts go beside the first page."""
    for page in pages:
        filled = _BLOCK.sub(
            lambda found: f"{found[1]}\n\n{_block(found[2], results)}\n\n{found[3]}",
            page.read_text(),
        )
        page.write_text(filled)
    _draw(results, pages[0].parent)
