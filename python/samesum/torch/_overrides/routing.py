"""Sends one call of a PyTorch operator to its override, or back to PyTorch, and counts it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from samesum._contexts import take_errors
from samesum._core import DTYPES, MAX_RANK, STOP_DEVICE, Status, in_modes, open_gpu, with_rules
from samesum._torch_private import autograd, dispatcher
from samesum.torch._overrides.checks import Declined, Mismatch, on_torch
from samesum.torch._overrides.override import Override
from samesum.torch._switch.coverage import count_taken, let_through, switches

_DTYPES = frozenset(getattr(torch, name) for name in DTYPES)

dispatcher.explain_device_errors(lambda: [f"samesum: {error}" for error in take_errors()])


@functools.cache
def _why_not_on(device: torch.device) -> str | None:
    if device.type != "cuda" or torch.version.hip:  # whose tensors claim to be CUDA's
        return f"samesum does not run on {'ROCm' if device.type == 'cuda' else device.type}"
    try:
        open_gpu(Tensor, device.index)
    except RuntimeError as error:
        return f"samesum cannot use {device} ({error})"
    return None


def _why_not_in(data: Tensor) -> str | None:
    if data.dtype not in _DTYPES:
        return f"samesum has no {data.dtype}"
    is_too_deep = data.ndim + data.is_complex() > MAX_RANK
    return f"the data has {data.ndim} dimensions" if is_too_deep else None


def is_supported(data: Tensor) -> bool:
    is_inexact = data.is_floating_point() or data.is_complex()
    return is_inexact and not _why_not_in(data) and (data.is_cpu or not _why_not_on(data.device))


def on_samesum(function: Callable[..., Any], *args: Any) -> Any:
    """Calls it below autograd, under the switches' rules, with the errors that PyTorch would give.

    So a bad index stops a GPU, as nothing else would reach each of PyTorch's waits.
    """
    return in_modes(autograd.OFF, with_rules, STOP_DEVICE | switches.rules, function, *args)


def route(
    override: Override,
    data: Tensor,
    ours: Callable[..., Any],
    stock: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    direct: Callable[..., Any] | None = None,
) -> Any:
    """The result of a call that reduces `data`. `direct` is the binding's, for its usual form."""
    name, rules = override.name_for(args), STOP_DEVICE | switches.rules
    if not data.is_cpu and (problem := _why_not_on(data.device)):
        let_through(name, problem)
        return on_torch(stock, *args, **kwargs)
    try:
        if not direct or kwargs or (result := with_rules(rules, direct, *args)) is None:
            if obstacle := _why_not_in(data):
                raise Declined(obstacle)
            result = on_samesum(functools.partial(ours, **kwargs) if kwargs else ours, *args)
    except Declined as error:
        reason, may_be_refused = str(error), isinstance(error, Mismatch)
    except ValueError as error:
        # Any other may be a GPU's report on an earlier call, and must not be lost.
        status = getattr(error, "status", None)
        reason, may_be_refused = str(error).partition(": ")[2], status == Status.OVERLAP
        if not may_be_refused and status != Status.TOO_LARGE:
            raise
    else:
        count_taken(name)
        return result
    # PyTorch's kernels for a CPU repeat. Most others do too, or else its own mode says so.
    may_differ = override.may_differ and not data.is_cpu
    if may_differ and not may_be_refused:
        let_through(name, reason)
    result = on_torch(stock, *args, **kwargs)
    if may_differ and may_be_refused:  # PyTorch's own error comes first
        let_through(name, reason)
    return result
