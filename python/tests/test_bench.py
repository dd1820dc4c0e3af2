"""bench/: that it checks, survives its peers and reports rightly. No test depends on a time."""

import itertools
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from bench import report, runner, tables, timing
from bench.__main__ import PAGES, RECORDED, main
from bench.libraries import Job
from bench.results import PRESORTED, Contest, Results, Row, Run
from bench.tables import index_add


@pytest.fixture(autouse=True)
def _single_calls(monkeypatch):
    monkeypatch.setattr(timing, "COPIED_BYTES", {"cpu": 2**16, "cuda": 2**16})
    monkeypatch.setattr(timing, "BATCH_SECONDS", {"cpu": 1e-9, "cuda": 1e-9})
    monkeypatch.setattr("bench.tables.sparse_sketch.BATCH_SECONDS", 1e-9)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """Runs a command line on the CPU, and leaves its results in the current folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("os.environ", dict(os.environ))  # a run sets its peers' variables
    return lambda line: main(["-d", "cpu", "-o", ".", *line.split()])


def saved():
    return Results(Path()).rows


def assert_all_right(rows):
    assert [row for row in rows if row.verdict in ("wrong", "failed")] == []
    assert all(row.python_us for row in rows if row.is_ours)


@pytest.mark.parametrize(
    ("table", "cases"),
    [
        ("index_add", "graph-half|mesh-forces|small-moe|sorted-scalar"),
        ("add_n", "2-wide|hashed-ids"),
        ("square_sum", "rows-4096|cols-128"),
        ("allclose", "one-ulp-bf16|transposed"),
        ("count_sketch", "bilinear|gradient"),
        ("scatter_sum", "ctr"),
        ("scatter_max", "ctr|edge-weights"),
        ("scatter_mean", "ctr|edge-weights"),
        ("along_axis", "graph-batch|top-k"),
        ("plain_sums", "whole-odd|few-columns|gradients-bf16"),
        ("sparse_sketch", "into.200$"),
        ("sweep", "last.axis,.rows.64|strided.f32|2.inputs"),
    ],
)
def test_every_contender_is_right(bench, table, cases):
    assert bench(f"{table} --scale 0.0002 --case {cases}") == 0
    assert_all_right(saved())
    contests = Results(Path()).contests("cpu", table)
    assert len({contest.first.case for contest in contests}) == cases.count("|") + 1
    assert all(report.speed(contest) for contest in contests)


def test_a_step_of_embedding_tables_is_right_under_each_rule(bench, monkeypatch):
    monkeypatch.setattr("bench.tables.embedding_tables.BATCH_SECONDS", 1e-9)
    assert bench("embedding_tables --scale 0.002 --case four-tables") == 0
    assert_all_right(saved())
    assert sum(row.is_ours for row in saved()) == 4


def test_the_broad_tables_calls_agree_with_their_peers(bench):
    assert bench("broad --scale 0.0001 --case ^(large|Accumulator.*)$") == 0
    assert_all_right(saved())
    assert all(map(report.speed, Results(Path()).contests("cpu", "broad")))


def test_the_host_table_has_every_operation_from_both_libraries(bench):
    assert bench("host") == 0
    assert_all_right(saved())
    for contender in ("samesum", "samesum NumPy", "torch index_add_"):
        timed = {row.case for row in saved() if row.contender == contender and row.python_us}
        assert timed == {case.case for case in tables.load("host").cases(1)}


def test_a_step_is_checked_in_each_mode_and_the_switch_is_left_off(bench, monkeypatch):
    monkeypatch.setattr("bench.tables.steps.BATCH_SECONDS", 1e-9)
    assert bench("steps --case dlrm_dense") == 0
    assert_all_right(saved())
    assert [row.note for row in saved()] == ["repeats"] * 3
    assert not torch.are_deterministic_algorithms_enabled()


def test_an_override_and_another_librarys_model_are_checked(bench, monkeypatch):
    monkeypatch.setattr("bench.tables.steps.BATCH_SECONDS", 1e-9)
    assert bench("stock_steps overrides --case ^(sage|mean|topk)$ --only ^samesum$") == 0
    assert_all_right(saved())
    assert [row.case for row in saved()] == ["sage", "mean", "topk"]


def test_a_step_that_does_not_repeat_is_told_apart(bench, monkeypatch):
    from bench.models import MODELS, Model

    factors = (1 + 1e-6 * turn for turn in itertools.count())

    class Drifting(Model):
        def __init__(self, tiny):
            super().__init__(tiny)
            self.weight = torch.nn.Parameter(torch.ones(3))

        def forward(self):
            return self.weight.sum() * next(factors)

    monkeypatch.setitem(MODELS, "drifting", Drifting)
    monkeypatch.setattr("bench.tables.steps.BATCH_SECONDS", 1e-9)
    assert bench("steps --case drifting --only ^torch$") == 0
    assert [row.note for row in saved()] == ["differs"]


@pytest.mark.parametrize("device", ["opencl:0"], indirect=True)
def test_opencl_is_set_beside_the_native_back_end(bench, device):
    assert bench(f"opencl --opencl {device} --scale 0.0005 --case ^f32$") == 0
    assert [row.contender for row in saved() if row.python_us] == ["samesum", "back end cpu"]


def test_the_peers_for_rows_are_right_and_captured_on_a_gpu(bench, cuda, monkeypatch):
    pytest.importorskip("cupy")
    if torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("the vectorised atomics need sm_90")
    monkeypatch.setattr(timing, "BATCH_SECONDS", {"cuda": 0.01})
    only = "^samesum$|vectorised|expert|embedding"
    assert bench(f"index_add -d {cuda} -s 0.125 -c small-moe --only {only}") == 0
    assert [bool(row.graph_us) for row in saved()] == [True] * 4


def test_the_expert_gather_sums_each_rows_entries():
    inverse, values = torch.tensor([[0, 3], [1, 2]]), torch.tensor([[1.0], [2], [4], [8]])
    assert index_add.expert_sums(inverse, values).tolist() == [[9], [6]]


def test_a_contender_that_is_wrong_or_raises_is_recorded_and_not_timed():
    x = torch.ones(4)

    def decline():
        raise NotImplementedError

    calls = {
        "right": x.clone,
        "wrong": lambda: x * 1.001,
        "not a number": lambda: x * torch.nan,
        "misshapen": lambda: x[:1],
        "raises": lambda: x[9],
        "declines": decline,
    }
    contenders = {name: lambda call=call: Job(call) for name, call in calls.items()}
    rows = [Row(contender=name) for name in calls]
    runner.measure(runner.Problem("copy", contenders, x.double, x.dtype), rows, x.device)
    verdicts = ["timed", "wrong", "wrong", "failed", "failed", "unsupported"]
    assert [row.verdict for row in rows] == verdicts
    assert [row.contender for row in rows if row.python_us] == ["right"]
    assert rows[4].note.startswith("IndexError")


def test_a_wrong_result_of_samesums_fails_the_command(bench, monkeypatch, capsys):
    monkeypatch.setattr("samesum.gather", lambda table, index: table[index] + 1)
    assert bench("host --case ^gather$") == 1
    assert "- gather, samesum: its error is beyond" in capsys.readouterr().out


def test_a_selection_of_nothing_is_an_error(bench):
    assert "no case" in bench("add_n --case nothing")
    assert "no case" in bench("host --only nothing")
    assert "no results" in bench("--report")


def test_a_run_replaces_its_own_table_on_its_own_device(tmp_path):
    def save(device, table, *times):
        rows = [Row(device, table, case='a, "b"', python_us=time) for time in times]
        Results(tmp_path).save(Run(device, table, "card", "1.0", "1", "command"), rows)
        return rows

    save("gpu", "add_n", 1.0, 2.0)
    kept = save("cpu", "add_n", 3.0) + save("gpu", "allclose", None) + save("gpu", "add_n", 4.5)
    assert Results(tmp_path).rows == kept
    assert len(Results(tmp_path).runs) == 3


def contest(case, times):
    return Contest(
        [
            Row(operation="sum", case=case, group="wide", contender=name, python_us=a, graph_us=b)
            for name, (a, b) in times.items()
        ]
    )


def test_speeds_are_geometric_means_over_the_best_peer():
    times = {"samesum": (2.0, 1.0), "samesum planned": (1.0, 1.0), PRESORTED: (1.0, 1.0)}
    ahead = contest("a", times | {"torch": (32.0, 30.0), "JAX": (16.0, None)})
    behind = contest("b", times | {"torch": (1.5, 0.25), "JAX": (1.0, None), "CuPy": (None, None)})
    table = report.by_group([ahead, behind], [report.SPEED, report.GRAPH_SPEED])
    assert table.splitlines()[-1] == "| wide | 2.00 | 2.00 |"


def test_a_case_that_was_not_timed_leaves_its_group_without_a_mean():
    timed = contest("a", {"samesum": (1.0, None), "torch": (9.0, None)})
    failed = contest("b", {"samesum": (None, None), "torch": (9.0, None)})
    assert report.by_group([timed, failed], [report.SPEED]).splitlines()[-1] == "| wide |"


def test_the_manual_shows_the_recorded_results(tmp_path):
    from bench import manual

    copies = [tmp_path / f"{number}.md" for number in range(len(PAGES))]
    for page, copy in zip(PAGES, copies, strict=True):
        copy.write_text(re.sub(r"(?s)(<!-- bench \w+ -->).*?(?=<!-- end)", r"\1", page.read_text()))
    manual.update(Results(RECORDED), copies)
    assert [copy.read_text() for copy in copies] == [page.read_text() for page in PAGES]
    for chart, case in (("gpu", "graph-small"), ("steps", "voxels"), ("cpu", "index_add, wide")):
        drawing = ElementTree.parse(tmp_path / f"performance-{chart}.svg")
        assert case in {element.text for element in drawing.iter()}
