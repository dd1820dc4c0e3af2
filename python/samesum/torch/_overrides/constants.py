"""Small tensors that depend on shapes alone, and take longer to make than to use."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

_captured: dict[int, Sequence[Tensor]] = {}
"""A CUDA graph may outlast the cache."""


@functools.lru_cache(maxsize=256)
def _made(make: Callable[..., Sequence[Tensor]], device: torch.device, *args: Any) -> list[Tensor]:
    # The copies have ended when this returns, so any stream may read them.
    with torch.device("cpu"):
        return [each.to(device) for each in make(*args)]


def constants(make: Callable[..., Sequence[Tensor]], beside: Tensor, *args: Any) -> list[Tensor]:
    """``make(*args)``, computed once on the host and kept on that tensor's device."""
    made = _made(make, beside.device, *args)
    if beside.is_cuda and torch.cuda.is_current_stream_capturing():
        _captured[id(made)] = made
    return made
