"""Sums of squares along an axis, and their backward. The peers take the stored rows."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case, listed_cases
from bench.libraries import eager
from bench.runner import Problem

ROWS_PER_STORED_ROW = 4

cases = functools.partial(listed_cases, "square_sum")


def _read(result: Any) -> Tensor:
    return libraries.as_tensor(result.values if isinstance(result, samesum.RowSparse) else result)


def problems(case: Case) -> list[Problem]:
    x, axis = data.empty(case, case.stored, case.width).normal_(), case.axis
    rows, wide = case.stored * ROWS_PER_STORED_ROW, torch.promote_types(x.dtype, torch.float32)
    sparse = samesum.RowSparse(data.even_ids(rows, case.stored), x, (rows, case.width))
    grad = torch.randn((case.stored, 1) if axis else (1, case.width), dtype=wide)
    sparse_grad = samesum.RowSparse(sparse.rows, grad, (rows, 1)) if axis else grad

    def squares(x: Tensor, dtype: torch.dtype = wide) -> Tensor:
        return x.to(dtype).square().sum(axis, keepdim=True)

    def norms(x: Tensor) -> Any:
        return torch.linalg.vector_norm(x, dim=axis, keepdim=True, dtype=wide).square_()

    def in_arrays(module: Any, x: Any) -> Any:
        x = x.astype(str(wide).removeprefix("torch."), copy=False)
        if module is np:
            return np.expand_dims(np.einsum("ij,ij->" + "ji"[axis], x, x), axis)
        return module.square(x).sum(axis, keepdims=True)

    forward = {
        "samesum": lambda: eager(samesum.square_sum, x, axis, keepdims=True),
        "samesum row-sparse": lambda: eager(samesum.square_sum, sparse, axis, keepdims=True),
        **libraries.peers((x,), {"torch": squares, "torch vector_norm": norms}, in_arrays),
    }
    backward = {
        "samesum": lambda: eager(samesum.square_sum_backward, x, grad, axis),
        "samesum row-sparse": lambda: eager(samesum.square_sum_backward, sparse, sparse_grad, axis),
        **libraries.peers(
            (x, grad),
            {"torch": lambda x, grad: x * (2 * grad).to(x.dtype)},
            lambda _, x, grad: x * (2 * grad).astype(x.dtype),
        ),
    }
    posed = (
        ("square_sum", forward, lambda: squares(x, torch.float64), x.shape[axis]),
        ("square_sum_backward", backward, lambda: x * (2 * grad.double()), 1),
    )
    return [
        Problem(name, ways, expected, x.dtype, n, case.floor(name, "dense", grad.numel()), _read)
        for name, ways, expected, n in posed
    ]
