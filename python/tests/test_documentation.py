"""The examples in the docstrings, in the manual and in examples/."""

import ast
import doctest
import importlib
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

import samesum
import samesum.testing
import samesum.torch
from support import python

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]
PACKAGE = Path(samesum.__file__).parent
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if re.search(r"^ *>>> (?!.*\+SKIP)", path.read_text(), re.MULTILINE)
]


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_docstring_examples_are_true(name):
    names = {"np": np, "samesum": samesum, "torch": torch}
    module, runner = (
        importlib.import_module(name),
        doctest.DocTestRunner(optionflags=doctest.ELLIPSIS),
    )
    # The public classes give `samesum` as their module, so doctest's own finder would miss them.
    for node in ast.walk(ast.parse(Path(module.__file__).read_text())):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            text = ast.get_docstring(node) or ""
            runner.run(doctest.DocTestParser().get_doctest(text, dict(names), name, name, 0))
    assert runner.tries > 0
    assert runner.failures == 0


def pages_with(mark):
    return [page for page in PAGES if mark in (ROOT / page).read_text()]


@pytest.mark.parametrize("page", pages_with(">>> "))
def test_the_manuals_sessions_are_true(page):
    text = (ROOT / page).read_text().replace("```", "")
    examples = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("page", pages_with("```python\n"))
def test_the_manuals_programs_run(page):
    for program in re.findall("```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        done = python("-c", program)
        assert done.returncode == 0, done.stderr


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md", "CONTRIBUTING.md", "bench/README.md"])
def test_the_manuals_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_least_squares_example_matches_numpy(device):
    done = python(
        ROOT / "examples/least_squares.py", "--rows=4000", "--columns=20", "--device", device
    )
    assert done.returncode == 0, done.stderr
    assert "matches numpy.linalg.lstsq" in done.stdout


def test_the_graph_example_trains_twice_to_the_same_weights(torch_device, tmp_path):
    edges = np.random.default_rng(0).integers(0, 50, (400, 2)) * 10**9
    lines = (f"{a},{b}" if a < b else f"{a:.18e}\t{b}" for a, b in edges)
    lines = ["# a comment", "", "source,target", *lines]
    (tmp_path / "edges").write_text("\r\n".join(lines), encoding="utf-8-sig")
    arguments = tmp_path / "edges", "--steps=3", "--device", torch_device
    done = python(ROOT / "examples/train_gnn.py", *arguments)
    assert done.returncode == 0, done.stderr
    assert "50 nodes" in done.stdout
    assert "same bits" in next(
        line for line in done.stdout.splitlines() if line.startswith("samesum")
    )


def test_the_recommender_learns_and_resumes_to_the_same_bits(torch_device):
    done = python(ROOT / "examples/train_recommender.py", "--steps=80", "--device", torch_device)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "yes: on cpu, the tables alone" in done.stdout


@pytest.fixture
def read_edges(tmp_path):
    read = runpy.run_path(str(ROOT / "examples/train_gnn.py"))["read_edges"]

    def from_text(text):
        (tmp_path / "edges").write_text(text)
        return read(tmp_path / "edges").tolist()

    return from_text


@pytest.mark.parametrize(
    "text", ["5 7\n7 9", "source,target\n5,7\n7,9\n", '% a\n"5";"7"\n7.0 | 09 # b\n']
)
def test_the_graph_example_reads_two_columns_of_ids(read_edges, text):
    assert read_edges(text) == [[0, 1, 1, 2], [1, 0, 2, 1]]


@pytest.mark.parametrize(
    "text",
    [
        ",source,target\n0,5,7\n1,7,9\n",  # as pandas saves it, with the rows' numbers
        "0,5,7\n1,7,9\n",
        "source,target\nann,bob\n",
        "5 7\n7\n",
        "5,7\n#N/A,9\n",
        "5 7\n7.5 9\n",
        "1.23457e+06 7\n",
        "source,target\n",
    ],
)
def test_the_graph_example_refuses_any_other_table(read_edges, text):
    with pytest.raises(ValueError, match=r"column|whole number|no edges"):
        read_edges(text)
