"""A bad index on a GPU is never lost."""

import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import samesum
import samesum.torch as sst
from support import python

START = """
import torch, samesum.torch
x, bad = torch.ones(4, device="cuda"), torch.tensor([0, 1, 2, 9], device="cuda")
"""
CAUSE = "index_add: index[3] is 9, outside 0..3"


def outcomes(*programs):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(lambda x: python("-c", START + textwrap.dedent(x)), programs))


def test_under_the_switch_it_is_raised_at_the_next_wait(cuda):
    waits = [".cpu()", ".sum().item()", ".nonzero()"]
    lines = [f"samesum.torch.enable(); print(x.index_add(0, bad, x){wait})" for wait in waits]
    for done in outcomes(*lines):
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.count(CAUSE) == 1


def test_an_error_that_was_caught_lets_the_program_succeed(cuda):
    switched, direct = outcomes(
        """
        try:
            with samesum.torch.reproducible():
                x.index_add_(0, bad, x + 1).cpu()
        except RuntimeError as error:
            print(error)
        """,
        """
        try:
            samesum.torch.index_add(x, 0, bad, x), samesum.synchronize()
        except IndexError as error:
            print(error, x.sum().item())
        """,
    )
    assert (switched.returncode, direct.returncode) == (0, 0), switched.stderr + direct.stderr
    assert CAUSE in switched.stdout
    assert direct.stdout == f"{CAUSE} 4.0\n"


def test_an_error_that_nobody_collected_fails_the_program_at_exit(cuda):
    programs = [
        "print(samesum.torch.index_add(x, 0, bad, x).tolist())",
        "samesum.torch.enable(); torch.cuda._sleep(10**9); x.index_add(0, bad, x)",
    ]
    direct, switched = outcomes(*programs)
    assert direct.stdout == "[nan, nan, nan, nan]\n"
    for done in (direct, switched):
        assert done.returncode == 1
        assert f"never raised: {CAUSE}" in done.stderr


def test_a_forked_worker_fails_too(cuda):
    code = """
        import multiprocessing, torch, samesum
        def work():
            samesum.gather(torch.ones(1, device="cuda"), [1])
        worker = multiprocessing.get_context("fork").Process(target=work)
        worker.start(), worker.join()
        print(worker.exitcode)
    """
    assert python("-c", textwrap.dedent(code)).stdout == "1\n"


def test_ids_beyond_a_bags_last_offset_are_refused(cuda):
    (done,) = outcomes("""
        samesum.torch.enable()
        ids, offsets = bad[:3], bad[[0, 2]]
        print(torch.nn.functional.embedding_bag(ids, x[:, None], offsets, include_last_offset=True))
    """)
    assert (done.returncode, done.stdout) == (1, "")
    assert "the last offset must be the number of ids" in done.stderr


# Each takes (N, W) values and an index of N entries for 50 rows.
CALLS = {
    "scatter_sum": lambda x, i: samesum.scatter_sum(x, i, 50),
    "exact": lambda x, i: samesum.scatter_sum(x, i, 50, exact=True),
    "half": lambda x, i: samesum.scatter_mean(x.bfloat16(), i, 50),
    "complex": lambda x, i: torch.view_as_real(samesum.scatter_sum(x * 1j, i, 50)),
    "index_add": lambda x, i: samesum.index_add(x[:50].double(), i, x.double()),
    "gather": lambda x, i: samesum.gather(x[:50], i),
    "lines": lambda x, i: sst.scatter_sum(x[:, :2], i[:, None].repeat(1, 2), 0, dim_size=50),
    "take": lambda x, i: sst.take_along_axis(x[:50], i[:, None], 0),
    "aggregate": lambda x, i: sst.aggregate(x, i, 50),
    "gather_dot": lambda x, i: sst.gather_dot(x[:50], i, x),
    "coalesce": lambda x, i: sst.coalesce(i, x, 50).values,
}


@pytest.mark.parametrize("shape", [(60, 2), (5000, 64), (600_000, 2)])
@pytest.mark.parametrize("name", CALLS)
def test_a_new_result_holds_nan(cuda, name, shape):
    x, index = torch.ones(shape, device=cuda), torch.arange(shape[0], device=cuda) % 50
    assert not CALLS[name](x, index).isnan().any()
    index[-1] = 50
    assert CALLS[name](x, index).isnan().all()
    with pytest.raises(IndexError, match="is 50"):
        samesum.synchronize()


def test_results_behind_an_error_are_blank_and_the_callers_arrays_stay(cuda):
    x, (good, bad) = torch.ones(3, device=cuda), torch.tensor([[0, 1, 2], [0, 1, 3]], device=cuda)

    def calls(first):
        extremes = samesum.scatter_max(good + 5, first, 3)
        return *extremes, sst.add_n([x, x]), samesum.scatter_sum(x, good, 3, out=x + 4)

    calls(good)  # loading a kernel waits for the device
    torch.cuda._sleep(10**9)
    largest, positions, total, given = calls(bad)
    assert (largest.tolist(), positions.tolist()) == ([0] * 3, [-1] * 3)
    assert total.isnan().all()
    assert given.tolist() == [5] * 3
    with pytest.raises(IndexError, match="is 3"):
        samesum.synchronize()
