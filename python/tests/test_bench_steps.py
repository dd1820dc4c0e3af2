"""bench/steps/: that every step runs, and that it judges rightly. No test depends on a time."""

import itertools
from pathlib import Path
from xml.etree import ElementTree

import pytest
import torch

from bench.steps import chart, results, targets, training
from bench.steps.__main__ import main
from bench.steps.models import MODELS, Model
from bench.steps.results import Outcome, Results


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """Runs a line, at the least size."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(training.gc, "collect", lambda: 0)  # slow among all the tests' objects

    def command(line, device="cpu"):
        options = f"-d {device} -o . --tiny --steps 1 --turns 2"
        monkeypatch.setattr("sys.argv", ["bench.steps", *options.split(), *line.split()])
        return main()

    return command


def saved():
    return results.load(Path("steps.json"))


def test_every_step_runs_and_repeats_under_enable(steps, torch_device):
    assert steps("--modes plain enable", torch_device) == 0
    found = saved()
    assert list(found.steps) == list(MODELS)
    for step, modes in found.steps.items():
        assert modes["enable"].repeats, step
        assert modes["enable"].loss == pytest.approx(modes["plain"].loss, rel=0.02), step
    assert found.outcome("gcn", "enable").taken
    assert all(seconds > 0 for case in found.host.values() for seconds in case.values())
    assert set(MODELS) <= {element.text for element in ElementTree.parse("steps.svg").iter()}
    assert not torch.are_deterministic_algorithms_enabled()


def test_partial_runs_add_up(steps):
    assert steps("moe --modes plain") == 0
    plain = saved().outcome("moe", "plain")
    assert steps("moe voxels --modes enable") == 0
    assert saved().outcome("moe", "plain") == plain
    assert saved().outcome("moe", "enable").taken["index_add"] == 2

    Path("steps.json").rename("earlier.json")
    assert "there is no steps.json" in steps("--report")
    Path("page.md").write_text("<!-- steps -->stale<!-- end -->")
    assert steps("lm --modes deterministic") == 0
    assert steps("--report earlier.json --page page.md") == 0
    assert set(saved().steps) == {"moe", "voxels", "lm"}
    assert "| step | plain | deterministic | enable |" in Path("page.md").read_text()


def test_what_cannot_be_run_or_added_is_refused(steps):
    assert "nothing to run" in steps("lm --modes compile")
    Results("another machine", "").save(Path("steps.json"))
    assert "cannot join those on another machine" in steps("moe --modes plain")
    Path("steps.json").write_text("[]")
    assert "does not hold results" in steps("--report")


def test_a_profile_names_the_operators_and_saves_nothing(steps, capsys):
    assert steps("dlrm_dense --modes plain --profile") == 0
    assert "embedding_bag" in capsys.readouterr().out
    assert not Path("steps.json").exists()


def model_with(loss):
    class One(Model):
        def __init__(self, tiny):
            super().__init__(tiny)
            self.x = torch.nn.Parameter(torch.randn(3))

        def forward(self):
            return loss(self.x).sum()

    return One


def test_a_step_that_differs_or_raises_is_reported_and_the_rest_go_on(steps, monkeypatch):
    calls = itertools.count()
    losses = {
        "gcn": lambda x: x * next(calls),
        "gat": lambda x: x * torch.nan,
        "gin": lambda x: x[9 * torch.are_deterministic_algorithms_enabled()],
    }
    for name, loss in losses.items():
        monkeypatch.setitem(MODELS, name, model_with(loss))
    assert steps("gcn gat gin --modes plain deterministic enable") == 1
    verdicts = {
        step: [modes[x].failure.partition(":")[0] or modes[x].repeats for x in sorted(modes)]
        for step, modes in saved().steps.items()
    }
    assert verdicts == {
        "gcn": [False] * 3,
        "gat": ["ArithmeticError"] * 3,
        "gin": ["IndexError", "IndexError", True],
    }
    assert "- gin, deterministic: IndexError: index 9" in Path("steps.md").read_text()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_a_checksum_sees_a_sign_bit_and_an_exchange(torch_device, dtype):
    lists = [0.0, 1, 2], [-0.0, 1, 2], [0.0, 2, 1], [0.0, 1, 2]
    found = [training.checksum([torch.tensor(x, dtype=dtype, device=torch_device)]) for x in lists]
    assert len(set(found)) == 3
    assert found[0] == found[-1]


def test_figures_need_every_step_and_the_chart_marks_what_differs():
    def modes(seconds):
        return {"plain": Outcome("", 2, peak=10), "enable": Outcome("", seconds, True, peak=10)}

    found = Results("", "", {step: modes(2) for step in MODELS} | {"gcn": modes(1), "lm": modes(4)})
    found.steps["gcn"] |= {"compile": Outcome("", 1), "compile-enable": Outcome("", 0.5, True, 2)}
    assert {(x.subject, x.measure): (x.value, x.met) for x in targets.figures(found)} == {
        ("enable", "time over plain, mean"): (pytest.approx(1), True),
        ("enable", "time over plain, worst"): (2, False),
        ("enable", "steps that repeat, of 9"): (9, True),
        ("enable", "peak memory over plain, worst"): (1, True),
        ("compile-enable", "gcn's time over compile"): (0.5, True),
        ("compile-enable", "gat's time over compile"): (None, False),
        ("compile-enable", "steps that repeat, of 2"): (1, False),
        ("compile-enable", "peak memory over plain, worst"): (None, False),
    }
    assert "hollow" not in chart.svg(found)
    found.steps["lm"]["enable"].repeats = False
    assert "hollow" in chart.svg(found)
    found.steps["lm"]["enable"] = Outcome("refused")
    assert not any(x.met for x in targets.figures(found) if x.subject == "enable")
