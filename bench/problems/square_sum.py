"""Sums of squares along an axis, and their backward. The peers take the stored rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

import samesum
from bench import data, jobs
from bench.cases import Case
from bench.jobs import Problem
from bench.libraries import Library

ROWS_PER_STORED_ROW = 4


def _problem(
    operation: str, case: Case, addends: int, exact: Callable[[], Tensor], contenders: Any
) -> Problem:
    dense_error = jobs.error_against(exact)

    def error(result: Any, library: Library) -> float:
        is_sparse = isinstance(result, samesum.RowSparse)
        return dense_error(result.values if is_sparse else result, library)

    sums = case.stored if case.axis else case.width
    dense, sparse = (case.floor(operation, form, sums) for form in ("dense", "row-sparse"))
    return Problem(operation, dense, addends, error, contenders, {"samesum row-sparse": sparse})


def _forward(case: Case, x: Tensor, sparse: samesum.RowSparse) -> Problem:
    axis, wide = case.axis, torch.promote_types(x.dtype, torch.float32)
    wide_name = str(wide).removeprefix("torch.")

    def ours(operand: Any) -> Any:
        return lambda _: samesum.square_sum(operand, axis, keepdims=True)

    def exact() -> Tensor:
        return x.double().square().sum(axis, keepdim=True)

    def squares(x: Tensor) -> Tensor:
        return x.to(wide).square().sum(axis, keepdim=True)

    def norms(x: Tensor) -> Any:
        return torch.linalg.vector_norm(x, dim=axis, keepdim=True, dtype=wide).square_()

    def array_squares(module: Any, x: Any) -> Any:
        return module.square(x.astype(wide_name, copy=False)).sum(axis, keepdims=True)

    def einsum(x: Any) -> Any:
        x = x.astype(wide_name, copy=False)
        return np.expand_dims(np.einsum("ij,ij->" + "ji"[axis], x, x), axis)

    contenders = {
        "samesum": lambda: jobs.eager(ours(x), x),
        "samesum row-sparse": lambda: jobs.eager(ours(sparse), x),
        "torch": lambda: jobs.eager(squares, x),
        "torch vector_norm": lambda: jobs.eager(norms, x),
        "torch.compile": lambda: jobs.compiled(squares, x),
        "JAX": lambda: jobs.with_jax(array_squares, x),
        "CuPy": lambda: jobs.with_cupy(array_squares, x),
        "NumPy": lambda: jobs.with_numpy(einsum, x),
    }
    return _problem("square_sum", case, x.shape[axis], exact, contenders)


def _backward(case: Case, x: Tensor, sparse: samesum.RowSparse, grad: Tensor) -> Problem:
    axis = case.axis
    sparse_grad = samesum.RowSparse(sparse.rows, grad, (sparse.shape[0], 1)) if axis else grad

    def ours(operand: Any, grad: Any) -> Any:
        return lambda _: samesum.square_sum_backward(operand, grad, axis)

    def slope(x: Tensor, grad: Tensor) -> Tensor:
        return x * (2 * grad).to(x.dtype)

    def array_slope(_: Any, x: Any, grad: Any) -> Any:
        return x * (2 * grad).astype(x.dtype)

    contenders = {
        "samesum": lambda: jobs.eager(ours(x, grad), x),
        "samesum row-sparse": lambda: jobs.eager(ours(sparse, sparse_grad), x),
        "torch": lambda: jobs.eager(slope, x, grad),
        "torch.compile": lambda: jobs.compiled(slope, x, grad),
        "JAX": lambda: jobs.with_jax(array_slope, x, grad),
        "CuPy": lambda: jobs.with_cupy(array_slope, x, grad),
        "NumPy": lambda: jobs.with_numpy(lambda *arrays: array_slope(np, *arrays), x, grad),
    }
    return _problem("square_sum_backward", case, 1, lambda: x * (2 * grad.double()), contenders)


def problems(case: Case) -> list[Problem]:
    x, rows = data.empty(case, case.stored, case.width).normal_(), case.stored * ROWS_PER_STORED_ROW
    sparse = samesum.RowSparse(data.even_ids(rows, case.stored), x, (rows, case.width))
    sums_shape = (case.stored, 1) if case.axis else (1, case.width)
    grad = torch.randn(sums_shape, dtype=torch.promote_types(x.dtype, torch.float32))
    return [_forward(case, x, sparse), _backward(case, x, sparse, grad)]
