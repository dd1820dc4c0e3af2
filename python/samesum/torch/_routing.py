"""Sends one call of a PyTorch operator to its takeover, or back to PyTorch, and counts it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

import samesum
from samesum._contexts import OutOfRange
from samesum.torch._coverage import count_missed, count_taken
from samesum.torch._private import autograd
from samesum.torch._takeovers.checks import Declined, Mismatch, on_torch

_MAX_RANK = 16
_AXES_OF_AN_ELEMENT = {
    **dict.fromkeys([torch.float16, torch.bfloat16, torch.float32, torch.float64], 0),
    **dict.fromkeys([torch.complex64, torch.complex128], 1),
}


@functools.cache
def _has_cuda() -> bool:
    return any(device.name.startswith("cuda") for device in samesum.devices())


def _obstacle(data: Tensor) -> str | None:
    extra = _AXES_OF_AN_ELEMENT.get(data.dtype)
    is_rocm = torch.version.hip and data.is_cuda  # as its tensors claim to be
    if extra is None or is_rocm or not (data.is_cpu or (data.is_cuda and _has_cuda())):
        return f"samesum has no {data.dtype} on {'ROCm' if is_rocm else data.device.type}"
    return f"the data has {data.ndim} dimensions" if data.ndim + extra > _MAX_RANK else None


def is_supported(data: Tensor) -> bool:
    return _obstacle(data) is None


def on_samesum(function: Callable[..., Any], *args: Any) -> Any:
    """Calls it below autograd, with the error that both samesum's and PyTorch's callers expect."""
    try:
        return autograd.in_modes(autograd.OFF, function, *args)
    except IndexError as error:
        raise OutOfRange(*error.args) from None


def route(
    name: str,
    data: Tensor,
    ours: Callable[..., Any],
    stock: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
) -> Any:
    """The result of a call that sums `data`, by one of its two implementations."""
    try:
        if obstacle := _obstacle(data):
            raise Declined(obstacle)
        result = on_samesum(functools.partial(ours, **kwargs) if kwargs else ours, *args)
    except Declined as error:
        reason, may_be_refused = str(error), isinstance(error, Mismatch)
    except ValueError as error:
        # Any other may be a GPU's report on an earlier call, and must not be lost.
        reason, may_be_refused = str(error).partition(": ")[2], "overlap" in str(error)
        if not may_be_refused and "2^31-1" not in reason:
            raise
    else:
        count_taken(name)
        return result
    if may_be_refused:  # then PyTorch's own error comes first
        result = on_torch(stock, *args, **kwargs)
        count_missed(name, reason)
        return result
    count_missed(name, reason)
    return on_torch(stock, *args, **kwargs)
