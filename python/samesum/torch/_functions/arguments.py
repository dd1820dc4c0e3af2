"""What the functions do with a dimension, and with the dtypes that autocast leaves."""

from typing import Any

import torch
from torch import Tensor

from samesum.torch._operators import definitions as ops


def from_first(name: str, dim: int, rank: int) -> int:
    if not -rank <= dim < rank:
        raise ValueError(f"{name}: dim is {dim}, outside {-rank}..{rank - 1}")
    return dim % rank


def must_widen(data: Tensor, *others: Tensor | torch.dtype | None) -> bool:
    """Whether autocast has left a mix of dtypes that only float32 holds."""
    own = data.dtype
    for x in others:
        dtype = x if x is None or isinstance(x, torch.dtype) else x.dtype
        if dtype != own and dtype in ops.HALVES:
            return (own.is_floating_point or own.is_complex) and is_autocast(data)
    return False


def is_autocast(x: Tensor) -> bool:
    return x.device.type != "meta" and torch.is_autocast_enabled(x.device.type)


def wide(x: Tensor | None) -> Any:
    return None if x is None else x.to(ops.accumulator(x.dtype))


def rounded(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x if x.dtype == dtype else x.to(dtype)
