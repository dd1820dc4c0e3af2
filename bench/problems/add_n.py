"""The sum of row-sparse inputs. The peers take the inputs' ids, followed by their values."""

import functools
import math
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

import samesum
from bench import data, jobs, libraries
from bench.cases import Case
from bench.jobs import Job, Problem
from bench.libraries import Library


def _joined(module: Any, parts: tuple[Any, ...]) -> tuple[Any, Any]:
    inputs = len(parts) // 2
    return module.concatenate(parts[:inputs]), module.concatenate(parts[inputs:])


def _torch_unique(*parts: Tensor) -> tuple[Tensor, Tensor]:
    ids, values = _joined(torch, parts)
    rows, places = ids.unique(return_inverse=True)
    return rows, values.new_zeros(len(rows), values.shape[1]).index_add_(0, places, values)


def _add_at(module: Any, *parts: Any) -> tuple[Any, Any]:
    ids, values = _joined(module, parts)
    rows, places = module.unique(ids, return_inverse=True)
    sums = module.zeros((len(rows), values.shape[1]), values.dtype)
    module.add.at(sums, places, values)
    return rows, sums


def _scipy(*parts: Any) -> tuple[Any, Any]:
    ids, values = _joined(np, parts)
    rows, places = np.unique(ids, return_inverse=True)
    columns = np.ones(len(ids), values.dtype), places, np.arange(len(ids) + 1)
    return rows, scipy.sparse.csc_array(columns) @ values


def _jax(module: Any, *parts: Any) -> tuple[Any, Any]:
    ids, values = _joined(module, parts)
    rows, places = module.unique(ids, return_inverse=True, size=len(ids), fill_value=-1)
    return rows, module.zeros_like(values).at[places].add(values)


def _stored(result: Any, library: Library) -> tuple[Tensor, Tensor]:
    """The ids and values of any contender's result, less its padding."""
    if isinstance(result, samesum.RowSparse):
        return result.rows, result.values
    if isinstance(result, Tensor):
        return result._indices()[0], result._values()
    rows, values = map(library.tensor, result)
    count = int((rows >= 0).sum())
    return rows[:count], values[:count]


def problems(case: Case) -> list[Problem]:
    shape, ids = (case.rows, case.width), data.stored_ids(case)
    values = [data.empty(case, case.stored, case.width).normal_() for _ in ids]
    parts = (*ids, *values)
    union = torch.unique(torch.cat(ids))
    error_of_sums = jobs.error_against(
        lambda: _torch_unique(*ids, *(x.double() for x in values))[1]
    )

    def error(result: Any, library: Library) -> float:
        rows, sums = _stored(result, library)
        return error_of_sums(sums, libraries.HOST) if rows.equal(union) else math.inf

    def coo(ids: Tensor, values: Tensor, **options: Any) -> Tensor:
        return torch.sparse_coo_tensor(ids[None], values, shape, **options)

    def ours() -> Job:
        inputs = [samesum.RowSparse(*pair, shape) for pair in zip(ids, values, strict=True)]
        return jobs.eager(lambda _: samesum.add_n(inputs), union)

    def sparse_add() -> Job:
        inputs = [coo(*pair, is_coalesced=True) for pair in zip(ids, values, strict=True)]
        return jobs.eager(lambda *inputs: functools.reduce(torch.add, inputs), *inputs)

    contenders = {
        "samesum": ours,
        "torch coalesce": lambda: jobs.eager(lambda *x: coo(*_joined(torch, x)).coalesce(), *parts),
        "torch unique": lambda: jobs.eager(_torch_unique, *parts),
        "torch sparse add": sparse_add,
        "JAX": lambda: jobs.with_jax(_jax, *parts),
        "CuPy": lambda: jobs.with_cupy_scatter(_add_at, *parts),
        "NumPy add.at": lambda: jobs.with_numpy(functools.partial(_add_at, np), *parts),
        "SciPy": lambda: jobs.with_scipy(_scipy, *parts),
    }
    moved = case.floor("add_n", "row-sparse", len(union))
    return [Problem("add_n", moved, case.inputs, error, contenders)]
