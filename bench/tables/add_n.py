"""The sum of row-sparse inputs. The peers take the inputs' ids, followed by their values."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

import samesum
from bench import data, libraries
from bench.cases import Case, listed_cases
from bench.libraries import Job, eager
from bench.runner import Problem
from bench.tables.index_add import scipy_sums
from bench.tables.scatter_sum import array_sums, sums

cases = functools.partial(listed_cases, "add_n")


def _joined(module: Any, parts: tuple[Any, ...]) -> tuple[Any, Any]:
    inputs = len(parts) // 2
    return module.concatenate(parts[:inputs]), module.concatenate(parts[inputs:])


def _in_torch(*parts: Tensor) -> tuple[Tensor, Tensor]:
    ids, values = _joined(torch, parts)
    rows, places = ids.unique(return_inverse=True)
    return rows, sums(values, places, len(rows))


def _in_arrays(module: Any, *parts: Any) -> tuple[Any, Any]:
    ids, values = _joined(module, parts)
    rows, places = module.unique(ids, return_inverse=True)
    return rows, array_sums(module, values, places, len(rows))


def _in_jax(module: Any, *parts: Any) -> tuple[Any, Any]:
    ids, values = _joined(module, parts)
    rows, places = module.unique(ids, return_inverse=True, size=len(ids), fill_value=-1)
    return rows, array_sums(module, values, places, len(ids))


def _in_scipy(*parts: Any) -> tuple[Any, Any]:
    ids, values = _joined(np, parts)
    rows, places = np.unique(ids, return_inverse=True)
    return rows, scipy_sums(values, places, len(rows))


def _stored(result: Any) -> tuple[Tensor, Tensor]:
    """The ids and values of any contender's result, less its padding."""
    if isinstance(result, samesum.RowSparse):
        return result.rows, result.values
    if isinstance(result, Tensor):
        return result.indices()[0], result.values()
    rows, values = map(libraries.as_tensor, result)
    return rows[rows >= 0].long(), values[rows >= 0]


def _uncaptured(prepare: Callable[[], Job]) -> Callable[[], Job]:
    return lambda: replace(prepare(), can_be_captured=False)


def problems(case: Case) -> list[Problem]:
    shape, ids = (case.rows, case.width), data.stored_ids(case)
    values = [data.empty(case, case.stored, case.width).normal_() for _ in ids]
    parts, union = (*ids, *values), torch.unique(torch.cat(ids))
    coo = functools.partial(torch.sparse_coo_tensor, size=shape, check_invariants=False)

    def read(result: Any) -> Tensor:
        rows, totals = _stored(result)
        if not rows.equal(union):
            raise ValueError("the result has other rows")
        return totals

    def expected() -> Tensor:
        return _in_torch(*ids, *(x.double() for x in values))[1]

    def coalesce(*parts: Tensor) -> Tensor:
        ids, values = _joined(torch, parts)
        return coo(ids[None], values).coalesce()

    def sparse_add() -> Job:
        inputs = [coo(i[None], v, is_coalesced=True) for i, v in zip(ids, values, strict=True)]
        return Job(lambda: functools.reduce(torch.add, inputs).coalesce())

    in_torch: Any = {"torch unique": _in_torch, "torch coalesce": coalesce}
    peers = libraries.peers(parts, in_torch, _in_arrays, _in_jax, _in_scipy)
    peers["torch sparse add"] = sparse_add
    # The number of rows depends on the data, so the peers wait for it and cannot be compiled.
    peers = {name: _uncaptured(x) for name, x in peers.items() if name != "torch.compile"}
    inputs = [samesum.RowSparse(*pair, shape) for pair in zip(ids, values, strict=True)]
    contenders = {"samesum": lambda: eager(samesum.add_n, inputs), **peers}
    moved = case.floor("add_n", "row-sparse", len(union))
    return [Problem("add_n", contenders, expected, case.element, case.inputs, moved, read)]
