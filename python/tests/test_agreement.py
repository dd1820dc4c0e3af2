"""first_difference, record, samesum diff and compare_operators."""

import itertools
import json
import math
import random
import sys

import numpy as np
import pytest
import torch
from torch import nn

import samesum
import samesum.torch as st
from samesum._command.main import main
from support import python


def here(lines_on):
    frame = sys._getframe(1)
    return f"{frame.f_code.co_filename}:{frame.f_lineno + lines_on}"


calls = itertools.count()


@torch.library.custom_op("agreement::drift", mutates_args=())
def drift(x: torch.Tensor, in_forward: bool) -> torch.Tensor:
    """Gives other bits at every call, in its forward or else in its backward."""
    return x + next(calls) * in_forward


drift.register_autograd(lambda _, grad: (drift(grad, True), None))


def training_step(device):
    model = nn.Sequential(
        nn.Embedding(9, 8), nn.TransformerEncoderLayer(8, 2, 16), nn.BatchNorm1d(5), nn.Flatten()
    ).to(device)
    start = {name: x.clone() for name, x in model.state_dict().items()}

    def step():
        model.load_state_dict(start)
        optimiser = torch.optim.Adam(model.parameters(), foreach=True)
        optimiser.zero_grad()
        ids = torch.randint(9, (4, 5), device=device)
        nn.functional.cross_entropy(model(ids), ids[:, 0]).backward()
        optimiser.step()
        return model.state_dict()

    return step


def test_a_training_step_repeats_under_the_switch(torch_device):
    with st.reproducible():
        assert st.first_difference(training_step(torch_device)) is None


def test_every_generator_starts_again_and_fresh_memory_is_zero(torch_device):
    own = torch.Generator(torch_device)

    def step():
        x = torch.rand(3, device=torch_device) * random.random() + np.random.rand()  # noqa: NPY002
        x += torch.rand(3, generator=own, device=torch_device)
        torch.full((999,), next(calls), device="meta")
        fresh = torch.empty(999, device=torch_device), x.new_empty(9), x.new_ones(1).resize_(99)[1:]
        assert not any(each.any() for each in fresh)

    assert st.first_difference(step) is None


def test_it_names_the_operator_and_the_line(torch_device):
    x = torch.ones(3, device=torch_device)
    found = st.first_difference(lambda: drift((x * 2).t(), True).sum())
    assert (found.operator, found.number) == ("agreement.drift.default", 1)
    assert (found.location, found.inputs_equal) == (here(-2), True)
    assert str(found).splitlines()[1:] == [
        f"  at {found.location}",
        "Its inputs are equal and its results differ, so this operator is the cause.",
    ]


def test_a_backward_has_the_line_of_its_forward(torch_device):
    def step():
        x = torch.ones(3, device=torch_device, requires_grad=True)
        y = drift(x.exp(), False)
        y[1:].sum().backward()

    found = st.first_difference(step)
    assert (found.location, found.inputs_equal) == (here(-4), True)
    assert "in the backward of" in str(found)


def test_a_line_is_the_users_and_not_a_packages(tmp_path):
    layer = pytest.importorskip("torch_geometric.nn").GCNConv(2, 2)
    with st.record(tmp_path / "a"):
        layer(torch.ones(3, 2), torch.tensor([[0, 1], [1, 2]]))
    entries = list(map(json.loads, (tmp_path / "a").read_text().splitlines()[1:-1]))
    assert {x["location"] for x in entries} == {here(-2)}
    assert "torch_geometric" in entries[-1]["within"]


def test_inputs_that_differ_are_told_apart_from_an_operator_that_does():
    assert not st.first_difference(lambda: torch.ones(1) * next(calls)).inputs_equal
    assert not st.first_difference(lambda: torch.tensor([next(calls)])).inputs_equal
    tables = [torch.zeros(2)]
    assert st.first_difference(lambda: torch._foreach_add_(tables, 1)).number == 0


def test_runs_of_other_operators_part_there():
    counts, functions = iter([1, 2]), iter([torch.sin, torch.cos])
    found = st.first_difference(lambda: [torch.ones(1).item() for _ in range(next(counts))])
    assert (found.number, found.inputs_equal) == (1, False)
    assert "The first run ends before it" in str(found)
    assert "calls aten.cos.default instead" in str(
        st.first_difference(lambda: next(functions)(torch.ones(1)))
    )
    with pytest.raises(ValueError, match="nothing was compared"):
        st.first_difference(lambda: None)


def test_it_takes_sparse_tensors_other_dtypes_and_samesums_operators(torch_device):
    def step():
        table = torch.ones(4, 2, device=torch_device, requires_grad=True)
        ids = torch.tensor([3, 0, 3], device=torch_device)
        nn.functional.embedding(ids, table, sparse=True).sum().backward()
        rows = st.gather(table, samesum.Plan(ids, 4))
        return table.grad, rows > 0, rows.to(torch.float8_e4m3fn), ids.view([1] * 17 + [3]) + 1

    assert st.first_difference(step) is None


def test_atomics_on_a_gpu_are_found_and_the_switch_mends_them(cuda):
    index, values = torch.randint(4, (2**20,), device=cuda), torch.randn(2**20, device=cuda)

    def step():
        torch.zeros(4, device=cuda).index_add(0, index, values).to("cpu", non_blocking=True)

    found = st.first_difference(step)
    assert (found.operator, found.inputs_equal) == ("aten.index_add.default", True)
    with st.reproducible():
        assert st.first_difference(step) is None


@pytest.fixture
def diff(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*names):
        monkeypatch.setattr(sys, "argv", ["samesum", "diff", *names])
        return main(), "".join(capsys.readouterr())

    return run


def recorded(path, scale=1, steps=2):
    with st.record(path):
        for _ in range(steps):
            torch.arange(5.0).mul(scale).sum()


def test_a_recording_appears_whole_where_it_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with st.record("a"):
        monkeypatch.chdir(tmp_path.parent)
        torch.ones(1)
    text = (tmp_path / "a").read_text()
    with pytest.raises(KeyError), st.record(tmp_path / "a"):
        raise KeyError
    with pytest.raises(FileNotFoundError, match="missing/a"):
        recorded(tmp_path / "missing" / "a")
    assert [each.read_text() for each in tmp_path.iterdir()] == [text]


def test_diff_says_where_recordings_part(diff, tmp_path):
    recorded("a"), recorded("b"), recorded("scaled", scale=2), recorded("longer", steps=3)
    (tmp_path / "b").write_bytes(
        b"\xef\xbb\xbf" + (tmp_path / "b").read_bytes().replace(b"\n", b"\r\n")
    )
    assert diff("a", "b") == (0, "identical: 6 operators\n")
    status, text = diff("a", "scaled")
    assert (status, text.splitlines()[0]) == (1, "The runs part at operator 1, aten.mul.Tensor")
    status, text = diff("longer", "a")
    assert status == 1
    assert "operator 6, aten.arange" in text
    assert "The second run ends before it.\nThe runs have 9 and 6 operators." in text


def test_two_processes_record_the_same(diff):
    code = "import sys, torch, samesum.torch\ntorch.manual_seed(0)\n"
    code += "with samesum.torch.record(sys.argv[1]):\n"
    code += "    torch.nn.LSTM(3, 4)(torch.randn(5, 2, 3))[0].sum().backward()"
    assert [python("-c", code, name).stderr for name in "ab"] == ["", ""]
    assert diff("a", "b")[0] == 0


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:-30], "cut short"),
        (lambda text: "".join(text.splitlines(True)[:-1]), "cut short"),
        (lambda text: text.splitlines()[0], "cut short"),
        (lambda text: text + "{}", "more follows its end"),
        (lambda text: text + text, "do not match the checksum"),
        (lambda text: text.replace("aten.mul", "aten.nul", 1), "do not match the checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "of version 2, not"),
        (lambda text: "", "neither a recording nor"),
        (lambda text: "[1]\n\0", "neither a recording nor"),
    ],
)
def test_a_damaged_recording_is_an_error(diff, tmp_path, spoil, words):
    recorded("a")
    (tmp_path / "bad").write_text(spoil((tmp_path / "a").read_text()))
    status, text = diff("a", "bad")
    assert (status, text.startswith("samesum: bad "), words in text) == (2, True, True), text


def test_a_block_that_raises_leaves_the_old_recording(diff, tmp_path):
    recorded("a"), recorded("empty", steps=0)
    with pytest.raises(TypeError):
        recorded("a", scale="x")
    assert diff("a", "a")[0] == 0
    assert diff("empty", "empty")[0] == diff("a", "missing")[0] == 2
    with pytest.raises(FileNotFoundError):
        st.record(tmp_path / "no" / "folder").__enter__()


def test_diff_compares_reports_of_the_check(diff, tmp_path):
    def report(name, *options):
        done = python("-m", "samesum", "check", "cpu", "--json", "--scales=2", *options)
        (tmp_path / name).write_text(done.stdout)
        return json.loads(done.stdout)

    found = report("a", "--list=2")
    report("all"), report("seeded", "--list=2", "--seed=1"), report("other", "--list=3")
    assert diff("a", "all")[0] == 0
    found["devices"][0]["results"][2]["digest"] = "00000000"
    (tmp_path / "changed").write_text(json.dumps(found))
    status, text = diff("a", "changed")
    assert (status, text.startswith("add_along_axis f32, 32 cases: a cpu ")) == (1, True)
    del found["devices"][0]["results"][0]["verdict"]
    (tmp_path / "damaged").write_text(json.dumps(found))
    recorded("recording")
    for name, words in [
        ("seeded", "seed is 0 and 1"),
        ("other", "no cases"),
        ("damaged", "damaged"),
        ("recording", "only one"),
    ]:
        status, text = diff("a", name)
        assert (status, words in text) == (2, True), text


def test_compare_operators_lists_the_worst_first():
    def step():
        x = torch.full((2,), 2.0**23)
        drift(x, True), drift(x, False), torch.rand(2), drift(torch.full((1,), math.inf), True) * 0

    table = st.compare_operators(step, "cpu")
    rows = {x.operator: (x.calls, x.identical, x.max_ulp, x.skipped) for x in table}
    assert table[0].operator == "agreement.drift.default"
    assert rows["agreement.drift.default"] == (3, 2, 1, 0)
    assert rows["aten.rand.default"] == (1, 0, 0, 1)
    assert rows["aten.mul.Tensor"] == (1, 1, 0, 0)
    assert str(table).splitlines()[1].split() == ["agreement.drift.default", "3", "2", "1", "0"]


def test_compare_operators_leaves_the_steps_results_as_they_were(torch_device):
    step, found = training_step(torch_device), []
    with st.reproducible():
        torch.manual_seed(0)
        expected = samesum.digest([step(), torch.rand(1), torch.rand(1, device=torch_device)])
        torch.manual_seed(0)
        table = st.compare_operators(lambda: found.append(step()), "cpu")
    assert samesum.digest([*found, torch.rand(1), torch.rand(1, device=torch_device)]) == expected
    assert (table[0].max_ulp == 0) == (torch_device == "cpu")
