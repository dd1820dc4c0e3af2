"""Count sketches along the last axis, and their backward."""

import functools
from typing import Any

import torch
from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case, listed_cases
from bench.libraries import Job, eager
from bench.results import DETERMINISTIC
from bench.runner import Problem
from bench.tables.index_add import by_columns

cases = functools.partial(listed_cases, "count_sketch")


def _forward(case: Case, moved: int, h: Tensor, s: Tensor) -> Problem:
    x, shape = data.empty(case, case.samples, case.in_dim).normal_(), (case.samples, case.out_dim)

    def ours(h: Any, **options: Any) -> Job:
        return eager(samesum.count_sketch, x, h, s, case.out_dim, **options)

    def index_add(x: Tensor, h: Tensor, s: Tensor) -> Tensor:
        return x.new_zeros(shape).index_add_(1, h, x * s)

    def scatter_add(x: Tensor, h: Tensor, s: Tensor) -> Tensor:
        return x.new_zeros(shape).scatter_add_(1, h.expand_as(x), x * s)

    def in_arrays(module: Any, x: Any, h: Any, s: Any) -> Any:
        sums = module.zeros(shape, x.dtype)
        module.add.at(sums, (slice(None), h), x * s)
        return sums

    def in_jax(module: Any, x: Any, h: Any, s: Any) -> Any:
        return module.zeros(shape, x.dtype).at[:, h].add(x * s)

    def in_scipy(x: Any, h: Any, s: Any) -> Any:
        return x @ by_columns(h, s, case.out_dim).T

    def expected() -> Tensor:
        return scatter_add(x.double(), h, s.double())

    in_torch: Any = {"torch index_add_": index_add, "torch scatter_add_": scatter_add}
    contenders = libraries.scatter_forms(ours, h, case.out_dim)
    contenders |= libraries.peers((x, h, s), in_torch, in_arrays, in_jax, in_scipy)
    if x.is_cuda:
        contenders[DETERMINISTIC] = lambda: libraries.deterministic(index_add, x, h, s)
    return Problem("count_sketch", contenders, expected, x.dtype, int(h.bincount().max()), moved)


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
    in_torch: Any = {"torch index_select": _select, "torch gather": _gather}
    contenders = {
        "samesum": lambda: eager(samesum.count_sketch_backward, grad, h, s),
        **libraries.peers((grad, h, s), in_torch, _take),
    }
    name = "count_sketch_backward"
    return Problem(name, contenders, lambda: _gather(grad.double(), h, s), grad.dtype, 1, moved)


def problems(case: Case) -> list[Problem]:
    h = torch.randint(case.out_dim, (case.in_dim,))
    s = torch.randint(2, (case.in_dim,), dtype=case.element) * 2 - 1
    moved = case.floor("count_sketch", "one-shot")
    return [_forward(case, moved, h, s), _backward(case, moved, h, s)]
