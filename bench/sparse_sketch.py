"""``python -m bench.sparse_sketch``: sketches of SciPy's matrices, beside SciPy's own."""

import functools
import os
import time
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse

import samesum

CASES = [  # rows, columns, stored entries, buckets
    (15_000, 100, 15_000, 200),
    (2_000, 500, 500_000, 100),
    (100_000, 100, 1_000_000, 1_000),
    (100_000, 1_000, 2_000_000, 2_000),
    (1_000_000, 50, 2_000_000, 500),
    (1_000_000, 1_000, 1_000_000, 100),
    (5_000_000, 100, 100_000, 400),
    (20_000, 20_000, 1_000_000, 256),
    (100_000, 5_000, 100_000, 1_000),
]
FORMS = ("CSR", "CSC", "COO", "unsorted CSR", "unsorted CSC", "unsorted COO")
TURNS = 7

# One thread's own time leaves out the turns of other programs.
clock = time.thread_time if os.environ.get("OMP_NUM_THREADS") == "1" else time.perf_counter


def _forms(x: Any, rng: np.random.Generator) -> list[Any]:
    coo, order = x.tocoo(), rng.permutation(x.nnz)
    shuffled = scipy.sparse.coo_array((coo.data[order], (coo.row[order], coo.col[order])), x.shape)
    rows, columns = map(rng.permutation, x.shape)
    return [x, x.tocsc(), coo, x[:, columns], x.tocsc()[rows], shuffled]


def _ratio(x: Any, buckets: int, rng: np.random.Generator) -> float:
    """The best of a few turns each. Both draw their hashes in every call."""
    calls = [
        functools.partial(samesum.Sketch(x.shape[0], buckets, seed=1).apply, x, axis=0),
        functools.partial(scipy.linalg.clarkson_woodruff_transform, x, buckets, rng),
    ]
    seconds = np.empty((TURNS, 2))
    for turn, which in np.ndindex(seconds.shape):
        start = clock()
        calls[which]()
        seconds[turn, which] = clock() - start
    ours, theirs = seconds.min(axis=0)
    return float(ours / theirs)


def main() -> None:
    print("The time of Sketch.apply over that of clarkson_woodruff_transform, in float64:\n")
    print("| Shape | Stored | Buckets |", " | ".join(FORMS), "|\n|---|" + "--:|" * (2 + len(FORMS)))
    rng = np.random.default_rng(0)
    for rows, columns, stored, buckets in CASES:
        x = scipy.sparse.random(rows, columns, stored / rows / columns, "csr", None, rng)
        ratios = " | ".join(f"{_ratio(form, buckets, rng):.2f}" for form in _forms(x, rng))
        print(f"| {rows:,} x {columns:,} | {stored:,} | {buckets:,} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
