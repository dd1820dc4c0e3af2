"""The three partial derivatives by their role, and what is composed of them."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.types import Number

from samesum.torch._operators.definitions import HALVES, PARTIALS, TABLE, VALUES, WEIGHTS, Indexing


def partial(
    role: int, x: Tensor, y: Tensor | None, shape: Sequence[int], dtype: torch.dtype, *indexing: Any
) -> Tensor:
    """``PARTIALS[role]``, for any mix of a half type and float32 that a derivative may have."""
    if x.dtype == dtype and (y is None or y.dtype == dtype):
        return PARTIALS[role](x, y, shape, dtype, *indexing)
    if role == WEIGHTS and y is not None and x.is_complex():
        # Weights are real, so theirs is the real part of conj(x) * y: the dot of the pairs.
        x, y = (torch.view_as_real(each.resolve_conj()) for each in (x, y))
    dtypes = [x.dtype, x.dtype if y is None else y.dtype]
    dtypes.insert(role, dtype)
    data = dtypes[VALUES : VALUES + 1] if role == TABLE else dtypes[:WEIGHTS]
    if any(each in HALVES for each in data) or not any(each in HALVES for each in dtypes):
        return PARTIALS[role](x, y, shape, dtype, *indexing)
    wide = PARTIALS[role](x, y if y is None else y.float(), shape, torch.float32, *indexing)
    return wide.to(dtype)


def _one_entry(x: Tensor, alpha: Number = 1, exact: bool = False) -> Indexing:
    return Indexing(torch.zeros(1, dtype=torch.int64, device=x.device), alpha=alpha, exact=exact)


def spread(x: Tensor, shape: Sequence[int], exact: bool = False) -> Tensor:
    """A broadcast copy, whose gradient is a sum by the rule."""
    return partial(TABLE, x, None, (1, *shape), x.dtype, *_one_entry(x, exact=exact))[0]


def stored(x: Tensor, dtype: torch.dtype, alpha: Number = 1) -> Tensor:
    """``alpha * x`` by the last steps of the rule, which PyTorch's product and cast do not keep."""
    return partial(VALUES, x[None], None, (1, *x.shape), dtype, *_one_entry(x, alpha))[0]


def twice_the_dots(x: Tensor, y: Tensor, summed: list[int], dtype: torch.dtype) -> Tensor:
    """Twice the sum of ``x * y`` along the axes, in row-major order: `square_sum`'s derivative."""
    kept = [axis for axis in range(x.ndim) if axis not in summed]
    lines, length = (math.prod([x.shape[axis] for axis in axes]) for axes in (kept, summed))
    a, b = (each.permute([*kept, *summed]).reshape(lines, length) for each in (x, y))
    indexing = Indexing(torch.arange(lines, device=x.device), alpha=2)
    return partial(WEIGHTS, a, b, (lines,), dtype, *indexing).view([x.shape[axis] for axis in kept])
