"""Whether two matrices are close, with the verdict left on the device. Its error is 0 or Inf."""

import functools
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

import samesum
from bench import data, jobs
from bench.cases import Case
from bench.jobs import Job, Problem
from bench.libraries import Library


def _second_operand(case: Case, a: Tensor) -> Tensor:
    if case.b == "transposed":
        return a.T.contiguous().T
    if case.b == "one-ulp":
        return a.nextafter(a.new_tensor(math.inf))
    return data.empty(case, *a.shape).copy_(a)


def _torch(a: Tensor, b: Tensor) -> Tensor:
    return a.isclose(b).all()


def problems(case: Case) -> list[Problem]:
    a = data.empty(case, case.rows, case.width).normal_()
    b = _second_operand(case, a)
    exact = functools.cache(lambda: torch.allclose(a.double(), b.double()))

    def error(verdict: Any, library: Library) -> float:
        return 0 if bool(verdict) == exact() else math.inf

    def ours() -> Job:
        verdict = torch.tensor(not exact())
        return jobs.eager(lambda a, b: samesum.allclose(a, b, out=verdict), a, b)

    def jax() -> Job:
        if case.b == "transposed":  # its arrays have no strides
            return jobs.with_jax(lambda module, a, b: module.allclose(a, b.T), a, b.T)
        return jobs.with_jax(lambda module, a, b: module.allclose(a, b), a, b)

    contenders = {
        "samesum": ours,
        "torch": lambda: jobs.eager(_torch, a, b),
        "torch.compile": lambda: jobs.compiled(_torch, a, b),
        "JAX": jax,
        "CuPy": lambda: jobs.with_cupy(lambda module, a, b: module.allclose(a, b), a, b),
        "NumPy": lambda: jobs.with_numpy(np.allclose, a, b),
    }
    return [Problem("allclose", case.floor("allclose", "on-device"), 1, error, contenders)]
