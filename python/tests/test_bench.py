"""bench/: that it checks, survives its peers and judges rightly. No test depends on a time."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from bench import jobs, markdown, results, run, targets, timing
from bench.__main__ import USUAL_TABLES, main
from bench.cases import Case, listed_cases
from bench.results import Contest, Entry, Table


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs a line on the CPU, with each call timed once."""
    monkeypatch.setattr(timing, "COPIED_BYTES", {"cpu": 2**16})
    monkeypatch.setattr(run.Settings, "batch_seconds", 0)
    monkeypatch.chdir(tmp_path)

    def command(line):
        monkeypatch.setattr("sys.argv", ["bench", "-d", "cpu", "-o", ".", *line.split()])
        return main()

    return command


def verdicts(table):
    return {entry.verdict for contest in table.contests for entry in contest.entries.values()}


def test_every_contender_is_right_on_the_cases_of_the_c_benchmark(bench):
    assert bench("--scale 0.0005") == 0
    tables = [results.load(Path(f"{name}.json")) for name in USUAL_TABLES]
    found = {(table.name, contest.case) for table in tables for contest in table.contests}
    assert found == {(case.family, case.case) for case in listed_cases(1)}
    assert set().union(*map(verdicts, tables)) == {"timed", "unsupported"}
    labels = {element.text for element in ElementTree.parse("chart.svg").iter()}
    assert {"graph-small", "hashed-ids", "gradient"} <= labels

    report = Path("report.md").read_text()
    Path("report.md").unlink()
    assert bench("--report") == 0
    assert Path("report.md").read_text() == report


def test_every_contender_is_right_on_the_other_scatters(bench):
    assert bench("scatter along_axis --scale 0.0005") == 0
    tables = [results.load(Path(f"{name}.json")) for name in ("scatter", "along_axis")]
    assert set().union(*map(verdicts, tables)) == {"timed"}
    found = {contest.operation for table in tables for contest in table.contests}
    assert found == {"scatter_max", "scatter_mean", "add_along_axis", "take_along_axis"}


def test_a_page_gets_the_section_of_its_device_and_keeps_the_rest(bench):
    gpu_table(wide("some-graph", planned=1, ours=2, torch=8)).save(Path())
    page, cpu = Path("speed.md"), "<!-- cpu -->kept<!-- end -->"
    page.write_text(f"before<!-- gpu -->stale<!-- end -->{cpu}")
    assert bench("--report --page speed.md") == 0
    text = page.read_text()
    assert re.fullmatch(f"(?s)before<!-- gpu -->.*speed-gpu.svg.*some-graph.*end -->{cpu}", text)
    assert "stale" not in text
    assert "time over the floor, mean | 1.00 |\n" in text
    assert "some-graph" in Path("speed-gpu.svg").read_text()
    page.write_text(cpu)
    assert "has no <!-- gpu -->" in bench("--report --page speed.md")


def test_every_contender_is_right_in_the_sweep(bench):
    assert bench("sweep --scale 0.0002") == 0
    assert verdicts(results.load(Path("sweep.json"))) == {"timed", "unsupported"}
    assert "growth of time over linear" in Path("report.md").read_text()


@pytest.mark.parametrize("device", ["opencl:0"], indirect=True)
def test_opencl_is_set_beside_the_native_back_end(bench, device):
    assert bench(f"opencl --opencl {device} --scale 0.0005 --case rows-128") == 0
    assert re.search(r"time over the CPU back end, mean \| \d", Path("report.md").read_text())


def test_a_selection_of_nothing_is_an_error(bench):
    assert bench("add_n --case nothing") == "bench: no case matches"
    assert "no tables" in bench("--report")


def test_a_peer_that_is_wrong_or_raises_is_reported_and_not_timed():
    x = torch.ones(4)
    functions = {
        "right": torch.clone,
        "wrong": lambda x: x * 1.001,
        "not a number": lambda x: x * torch.nan,
        "misshapen": lambda x: x[:1],
        "raises": lambda x: x[9],
    }
    contenders = {name: lambda f=f: jobs.eager(f, x) for name, f in functions.items()}
    problem = jobs.Problem("copy", 32, 1, jobs.error_against(x.double), contenders)
    case, settings = Case("copy", "four", "all"), run.Settings(x.device, 16, quick=True)
    found = run.entries(case, problem, settings)
    assert [x.verdict for x in found.values()] == ["timed", "wrong", "wrong", "failed", "failed"]
    assert (found["right"].floor, found["right"].error) == (2, 0)
    contest = Contest("copy", "four", "all", found)
    assert contest.best_peer() == "right"
    assert "raises: IndexError" in markdown.report([gpu_table(contest)])


def gpu_table(*contests):
    return Table("index_add", "", True, "", {}, 1, 1, list(contests))


def wide(name, **seconds):
    names = {"ours": targets.ONE_SHOT, "planned": targets.PLANNED}
    entries = {names.get(x, x): Entry("timed", seconds=t, floor=1) for x, t in seconds.items()}
    return Contest("index_add", name, "wide", entries)


def test_figures_are_geometric_means_and_worst_cases():
    a = wide("a", planned=1, ours=2, torch=32, JAX=16, cuSPARSE=3)
    b = wide("b", planned=1.1025, ours=4, torch=4.5, JAX=9, cuSPARSE=1.1)
    found = {x.measure: (x.value, x.met) for x in targets.figures([gpu_table(a, b)])}
    assert found == {
        "time over the floor, mean": (pytest.approx(1.05), True),
        "speed over cuSPARSE, worst": (pytest.approx(1.1 / 1.1025), False),
        "speed over the best peer, mean": (pytest.approx(3), True),
        "speed over the best peer, worst": (1.125, False),
    }


def test_a_case_that_was_not_timed_cannot_help_to_meet_a_target():
    table = gpu_table(wide("a", planned=1, ours=1, torch=9, cuSPARSE=9), wide("b", torch=9))
    assert {(x.value, x.met) for x in targets.figures([table])} == {(None, False)}
