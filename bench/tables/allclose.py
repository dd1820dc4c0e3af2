"""Whether two matrices are close, with the verdict left on the device."""

import functools
import math
from typing import Any

import torch
from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case, listed_cases
from bench.runner import Problem

cases = functools.partial(listed_cases, "allclose")


def _as_sign(verdict: Any) -> Tensor:
    """False has no relative error as 0."""
    return torch.tensor(1 if verdict else -1, dtype=torch.float64, device="cpu")


def problems(case: Case) -> list[Problem]:
    a = data.empty(case, case.rows, case.width).normal_()
    is_transposed = case.b == "transposed"
    if is_transposed:
        stored = a.T.contiguous()  # each library transposes it back, since JAX has no strides
    elif case.b == "one-ulp":
        stored = a.nextafter(a.new_tensor(math.inf))
    else:
        stored = data.empty(case, *a.shape).copy_(a)

    def second(stored: Any) -> Any:
        return stored.T if is_transposed else stored

    b = second(stored)
    is_close = torch.allclose(a.double(), b.double())
    verdict = torch.tensor(not is_close)
    contenders = {
        "samesum": lambda: libraries.eager(samesum.allclose, a, b, out=verdict),
        **libraries.peers(
            (a, stored),
            {"torch": lambda a, stored: a.isclose(second(stored)).all()},
            lambda module, a, stored: module.allclose(a, second(stored)),
        ),
    }
    moved = case.floor("allclose", "on-device")
    return [
        Problem("allclose", contenders, lambda: _as_sign(is_close), a.dtype, 0, moved, _as_sign)
    ]
