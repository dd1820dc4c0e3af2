"""Count sketches along the last axis, and their backward."""

import functools
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

import samesum
from bench import data, jobs
from bench.cases import Case
from bench.contenders import DETERMINISTIC, scatter_forms
from bench.jobs import Job, Problem


def _forward(case: Case, moved: int, h: Tensor, s: Tensor) -> Problem:
    x, shape = data.empty(case, case.samples, case.in_dim).normal_(), (case.samples, case.out_dim)

    def ours(h: Any, **options: Any) -> Job:
        return jobs.eager(lambda x: samesum.count_sketch(x, h, s, case.out_dim, **options), x)

    def index_add(x: Tensor, h: Tensor, s: Tensor) -> Tensor:
        return x.new_zeros(shape).index_add_(1, h, x * s)

    def scatter_add(x: Tensor, h: Tensor, s: Tensor) -> Tensor:
        return x.new_zeros(shape).scatter_add_(1, h.expand_as(x), x * s)

    def jax_add(module: Any, x: Any, h: Any, s: Any) -> Any:
        return module.zeros(shape, x.dtype).at[:, h].add(x * s)

    def add_at(module: Any, x: Any, h: Any, s: Any) -> Any:
        sums = module.zeros(shape, x.dtype)
        module.add.at(sums, (slice(None), h), x * s)
        return sums

    def by_rows(h: Any, s: Any) -> Any:
        """With one entry in each row, the matrix needs no sorting."""
        starts = np.arange(case.in_dim + 1)
        return scipy.sparse.csr_array((s, h, starts), (case.in_dim, case.out_dim))

    def scipy_presorted() -> Job:
        matrix = by_rows(h.numpy(), s.numpy()).tocsc()
        return jobs.with_scipy(lambda x: x @ matrix, x)

    def cusparse() -> Job:
        matrix = data.selection_matrix(h, s, case.out_dim)
        if case.samples == 1:
            return jobs.eager(lambda x: matrix.mv(x[0])[None], x)
        return jobs.eager(lambda x: matrix.mm(x.T).T, x)

    contenders = scatter_forms(ours, h, case.out_dim) | {
        "torch index_add_": lambda: jobs.eager(index_add, x, h, s),
        "torch scatter_add_": lambda: jobs.eager(scatter_add, x, h, s),
        "torch.compile": lambda: jobs.compiled(index_add, x, h, s),
        DETERMINISTIC: lambda: jobs.eager(index_add, x, h, s),
        "JAX": lambda: jobs.with_jax(jax_add, x, h, s),
        "CuPy": lambda: jobs.with_cupy_scatter(add_at, x, h, s),
        "cuSPARSE": cusparse,
        "NumPy add.at": lambda: jobs.with_numpy(functools.partial(add_at, np), x, h, s),
        "SciPy": lambda: jobs.with_scipy(lambda x, h, s: x @ by_rows(h, s), x, h, s),
        "SciPy presorted": scipy_presorted,
    }
    error = jobs.error_against(lambda: scatter_add(x.double(), h, s.double()))
    return Problem("count_sketch", moved, int(h.bincount().max()), error, contenders)


def _select(grad: Tensor, h: Tensor, s: Tensor) -> Tensor:
    return grad.index_select(1, h).mul_(s)


def _gather(grad: Tensor, h: Tensor, s: Tensor) -> Tensor:
    return grad.gather(1, h.expand(len(grad), -1)).mul_(s)


def _take(module: Any, grad: Any, h: Any, s: Any) -> Any:
    taken = module.take(grad, h, axis=1)
    taken *= s
    return taken


def _backward(case: Case, moved: int, h: Tensor, s: Tensor) -> Problem:
    grad = data.empty(case, case.samples, case.out_dim).normal_()
    contenders = {
        "samesum": lambda: jobs.eager(samesum.count_sketch_backward, grad, h, s),
        "torch index_select": lambda: jobs.eager(_select, grad, h, s),
        "torch gather": lambda: jobs.eager(_gather, grad, h, s),
        "torch.compile": lambda: jobs.compiled(_select, grad, h, s),
        "JAX": lambda: jobs.with_jax(_take, grad, h, s),
        "CuPy": lambda: jobs.with_cupy(_take, grad, h, s),
        "NumPy": lambda: jobs.with_numpy(functools.partial(_take, np), grad, h, s),
    }
    error = jobs.error_against(lambda: _gather(grad.double(), h, s.double()))
    return Problem("count_sketch_backward", moved, 1, error, contenders)


def problems(case: Case) -> list[Problem]:
    h = torch.randint(case.out_dim, (case.in_dim,))
    s = torch.randint(2, (case.in_dim,), dtype=case.element) * 2 - 1
    moved = case.floor("count_sketch", "one-shot")
    return [_forward(case, moved, h, s), _backward(case, moved, h, s)]
