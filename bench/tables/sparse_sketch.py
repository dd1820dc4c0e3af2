"""Sketches of SciPy's matrices along axis 0, beside SciPy's own. Both hash in every call."""

import math
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
import torch
from torch import Tensor

import samesum
from bench.cases import Case
from bench.libraries import Job, eager
from bench.runner import Problem
from bench.tables.index_add import by_columns

SEED = 1
BATCH_SECONDS = 0.025  # so that even the largest matrix is timed more than once
_SIZES = (  # rows, columns, stored entries, buckets
    (15_000, 100, 15_000, 200),
    (2_000, 500, 500_000, 100),
    (100_000, 100, 1_000_000, 1_000),
    (100_000, 1_000, 2_000_000, 2_000),
    (1_000_000, 50, 2_000_000, 500),
    (1_000_000, 1_000, 1_000_000, 100),
    (5_000_000, 100, 100_000, 400),
    (20_000, 20_000, 1_000_000, 256),
    (100_000, 5_000, 100_000, 1_000),
)


def cases(scale: float) -> list[Case]:
    found = []
    for full_rows, width, full_stored, out_dim in _SIZES:
        rows, stored = math.ceil(full_rows * scale), math.ceil(full_stored * scale)
        name = f"{rows:,} x {width:,} with {stored:,} stored into {out_dim:,}"
        extents: dict[str, Any] = {"rows": rows, "width": width, "stored": stored}
        found.append(Case("sparse_sketch", name, "all", "f64", out_dim=out_dim, **extents))
    return found


def _formats(x: Any, rng: np.random.Generator) -> dict[str, Any]:
    coo, order = x.tocoo(), rng.permutation(x.nnz)
    shuffled = scipy.sparse.coo_array((coo.data[order], (coo.row[order], coo.col[order])), x.shape)
    rows, columns = map(rng.permutation, x.shape)
    return {
        "CSR": x,
        "CSC": x.tocsc(),
        "COO": coo,
        "unsorted CSR": x[:, columns],
        "unsorted CSC": x.tocsc()[rows],
        "unsorted COO": shuffled,
    }


def _read(result: Any) -> Tensor:
    return torch.from_numpy(result.toarray() if scipy.sparse.issparse(result) else result)


def _problem(name: str, x: Any, sketch: samesum.Sketch, matrices: tuple[Any, Any]) -> Problem:
    ours, theirs = matrices

    def in_scipy() -> Job:
        job = eager(scipy.linalg.clarkson_woodruff_transform, x, sketch.out_dim, SEED)
        job.expected = lambda: _read(theirs @ x)
        return job

    contenders = {"samesum": lambda: eager(sketch.apply, x, axis=0), "SciPy": in_scipy}
    problem = Problem(name, contenders, lambda: _read(ours @ x), torch.float64, x.shape[0])
    problem.read, problem.batch_seconds = _read, BATCH_SECONDS
    return problem


def problems(case: Case) -> list[Problem]:
    rng, density = np.random.default_rng(0), case.stored / case.rows / case.width
    x = scipy.sparse.random(case.rows, case.width, density, "csr", None, rng)
    sketch = samesum.Sketch(case.rows, case.out_dim, seed=SEED)
    buckets, signs = (part.ravel() for part in sketch.hashes())
    # Each library has its own hash, and the sketch of the identity is SciPy's matrix.
    identity = scipy.sparse.identity(case.rows, format="csc")
    matrices = (
        by_columns(buckets, signs, case.out_dim),
        scipy.linalg.clarkson_woodruff_transform(identity, case.out_dim, SEED),
    )
    return [_problem(name, form, sketch, matrices) for name, form in _formats(x, rng).items()]
