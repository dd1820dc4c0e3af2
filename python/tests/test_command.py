"""The samesum command, on files."""

import hashlib
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import samesum
from samesum._command.main import main
from support import bfloat16, noise, python, rule_index_add, same


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a line in an empty folder, and gives the status and what was printed."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["samesum", *line.split()])
        return main(), *capsys.readouterr()

    return run


def test_the_c_commands_come_with_the_package():
    done = python("-m", "samesum", "devices")
    assert done.returncode == 0
    for device in samesum.devices():
        assert device.name in done.stdout
        assert device.description in done.stdout


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_run_saves_the_result_and_digests_it_for_every_device(command, dtype):
    rng = np.random.default_rng(0)
    case = noise(rng, (5, 4), dtype), rng.integers(0, 5, 99), noise(rng, (99, 4), dtype)
    np.save("a.npy", np.asfortranarray(case[0]))
    np.save("ids.npy", case[1].astype(">u2"))
    np.save("rows.npy", case[2])
    status, out, _ = command("run index_add a.npy ids.npy values=rows.npy bounds=skip --save a.npy")
    expected = rule_index_add(*case)
    digest = hashlib.sha256(f"{expected.dtype} [5, 4]\n".encode() + expected.tobytes()).hexdigest()
    assert (status, out) == (0, "".join(f"{digest}  {device}\n" for device in samesum.devices()))
    same(np.load("a.npy").view(dtype), expected)


def test_row_sparse_files_feed_the_next_command(command):
    assert command("run coalesce [5,5] [[3.],[4.]] 9 -d cpu --save x.npz")[0] == 0
    assert command("run add_n x.npz x.npz -d cpu --save y.npz")[0] == 0
    assert command("run square_sum y.npz keepdims=true -d cpu --save z.npy")[0] == 0
    same(np.load("z.npy"), np.array([[196.0]]))
    assert command("run sketch_apply y.npz 4 seed=1 -d cpu --save z.npy")[0] == 0
    assert abs(np.load("z.npy")).sum() == 14
    assert command("compare x.npz y.npz")[0] == 1


def test_compare_asks_for_the_same_bits_unless_given_a_tolerance(command):
    np.save("a.npy", np.float32([1, 2]))
    np.save("b.npy", np.float32([1, 2.0000002]))
    assert command("compare a.npy a.npy")[:2] == (0, "identical\n")
    assert command("compare a.npy b.npy --rtol 1e-6")[:2] == (0, "close\n")
    assert command("compare a.npy b.npy --atol 1e-9")[0] == 1
    assert [command(f"compare a.npy b.npy --ulps {n}")[0] for n in (1, 0, -1)] == [0, 1, 2]
    status, out, _ = command("compare a.npy b.npy")
    assert status == 1
    assert "max ULPs        1 at [1]" in out


def test_saving_touches_no_other_file(command):
    np.save("sum.partial.npy", [1.0])
    assert command("run add_n sum.partial.npy [2] -d cpu --save sum.npy")[0] == 0
    assert {path.name: np.load(path)[0] for path in Path().iterdir()} == {
        "sum.partial.npy": 1,
        "sum.npy": 3,
    }


def test_saving_writes_through_a_link_and_keeps_the_mode(command):
    np.save("sum.npy", [1.0])
    Path("sum.npy").chmod(0o600)
    Path("link.npy").symlink_to("sum.npy")
    assert command("run add_n link.npy [2] -d cpu --save link.npy")[0] == 0
    assert (Path("link.npy").is_symlink(), Path("sum.npy").stat().st_mode & 0o777) == (True, 0o600)
    same(np.load("sum.npy"), np.array([3.0]))


@pytest.mark.parametrize(
    ("words", "expected"), [("no No off false 0", 2), ("yes on TRUE 1", 3)], ids=["false", "true"]
)
def test_words_for_flags_mean_what_they_say(command, words, expected):
    np.save("x.npy", np.float32([2**24, 1, 1, 1, -(2**24)]))
    for word in words.split():
        assert command(f"run scatter_sum x.npy [0,0,0,0,0] 1 exact={word} --save y.npy")[0] == 0
        assert np.load("y.npy") == expected
        assert command(f"run allclose [nan] [nan] 0 0 {word} -d cpu --save y.npy")[0] == 0
        assert np.load("y.npy") == (expected == 3)


def test_a_run_needs_neither_two_devices_nor_elements(command):
    assert command("run gather [1.] [0] -d cpu")[::2] == (0, "")
    assert command("run gather [1.] []")[::2] == (0, "")


def test_records_positions_and_ids_that_differ_are_never_close(command):
    for k, name in enumerate("ab"):
        np.save(f"{name}.record.npy", np.array([(np.nan, 2 + k)], "f8,f8"))
        np.save(f"{name}.ids.npy", [10**6 + k])
        np.savez(f"{name}.max.npz", result=[1.0], position=[10**6 + k])
        np.savez(f"{name}.rows.npz", rows=np.uint64([2**63 + k]), values=[1.0], shape=[9])
    for kind in "record.npy", "ids.npy", "max.npz", "rows.npz":
        for options in "", "--rtol 1e-5 --equal-nan":
            assert command(f"compare a.{kind} a.{kind} {options}")[0] == 0
            assert command(f"compare a.{kind} b.{kind} {options}")[0] == 1
    assert command("compare a.max.npz b.max.npz --atol 1")[0] == 1


SPARSE = {"rows": [1], "values": [2.0], "shape": [3]}


@pytest.mark.parametrize("beside", [{}, SPARSE, {**SPARSE, "shape": [3, 3]}])
@pytest.mark.parametrize(
    "pair", [(1, 2), ("adam", "sgd"), ([1j], [2j]), np.uint64([2**64 - 1, 0]), (True, False)]
)
def test_archives_are_compared_key_by_key(command, beside, pair):
    np.savez("a.npz", extra=pair[0], **beside)
    np.savez_compressed("same.npz", **beside, extra=pair[0])
    np.savez("other.npz", extra=pair[1], **beside)
    np.savez("less.npz", **beside)
    assert command("compare a.npz same.npz")[:2] == (0, "identical\n")
    for line in (
        "a.npz other.npz",
        "a.npz other.npz --atol 0.5",
        "a.npz less.npz",
        "less.npz a.npz",
    ):
        status, out, _ = command(f"compare {line}")
        assert status == 1
        assert "'extra'" in out


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("a.npy [0] -1e-3 -d cpu", [0.999, 2]),
        ("a.npy [0] 1 alpha=inf -d cpu", [np.inf, 2]),
        ("a.npy [0,1] [-inf,nan] -d cpu", [-np.inf, np.nan]),
        ("-d cpu a.npy [7] -d cpu -inf bounds=skip", [1, 2]),
        ("lr=0.1.npy [0] values=lr=0.1.npy -d cpu", [10]),
        ("alpha=1.npy [0] 1 alpha=alpha=1.npy -d cpu", [10]),
    ],
)
def test_arguments_are_read_as_a_user_means_them(command, words, expected):
    np.save("a.npy", [1.0, 2.0])
    np.save("lr=0.1.npy", [5.0])
    np.save("alpha=1.npy", [5.0])
    assert command(f"run index_add {words} --save out.npy")[0] == 0
    same(np.load("out.npy"), np.array(expected, float))


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_no_damage_to_an_archive_passes_for_a_difference(command, save):
    save("whole.npz", **SPARSE)
    whole = Path("whole.npz").read_bytes()
    with zipfile.ZipFile("whole.npz") as archive:
        directory = archive.start_dir
    statuses = set()
    for place in range(0, directory, 3):
        Path("bad.npz").write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        statuses.add(command("compare whole.npz bad.npz")[0])
    assert statuses == {0, 2}  # some bytes, such as dates, are no part of the arrays


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run gather a.npy [7] --save a.npy", "gather: index[0] is 7, outside 0..1"),
        ("run gather a.npy [0] -d cuda:99 --save a.npy", "cuda:99"),
        ("run gather a.npy", "index"),
        ("run gather a.npy ids.csv", "ids.csv is not a .npy"),
        ("run gather a.npy [0] out=a.npy", "see --save"),
        ("run coalesce [0,0] a.npy 3 -d cpu --save a.npy", "saved as .npz"),
        ("run gather a.npy [0] -d cpu --save nowhere/b.npy", "nowhere"),
        ("run add_n a.npy exact=never", "exact is 'never', not true or false"),
        ("run add_n a.npy ordered=[0]", "ordered is '[0]', not true or false"),
        ("run square_sum a.npy keepdims=", "keepdims is '', not true or false"),
        ("run add_n a.npy exact=no exact=yes", "exact= is given twice"),
        ("run add_n a.npy --exact=no", "--exact=no is not"),
        ("run allclose a.npy [2,3] true", "rtol is 'true', not a number"),
        ("compare a.npy missing.npy", "missing.npy"),
        ("compare a.npy empty.npy", "empty.npy is not a whole"),
        ("compare a.npy cut.npy", "cut.npy is not a whole"),
        ("compare a.npy objects.npy", "objects.npy is not a whole"),
        ("compare a.npy twice.npy", "more follows its first array"),
        ("run gather a.npy [0] --svae b.npy", "--svae is not"),
        ("compare a.npy other.npz", "other.npz holds ['x']"),
    ],
)
def test_errors_are_one_line_and_lose_nothing(command, line, message):
    np.save("a.npy", [1.0, 2.0])
    np.save("objects.npy", np.array([None]))
    np.savez("other.npz", x=1)
    Path("empty.npy").touch()
    Path("twice.npy").write_bytes(Path("a.npy").read_bytes() * 2)
    Path("cut.npy").write_bytes(Path("a.npy").read_bytes()[:-3])
    status, _, err = command(line)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err
    same(np.load("a.npy"), np.array([1.0, 2.0]))
