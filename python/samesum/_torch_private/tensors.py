"""What the binding needs of PyTorch's private interfaces. Their public forms run Python."""

from typing import Any

import torch

from samesum._torch_private import needed_by

with needed_by("samesum"):
    _C: Any = torch._C
    increment_version, current_device = _C._increment_version, _C._accelerator_getDeviceIndex
    has_function_modes = _C._is_torch_function_mode_enabled
    without_function_modes = _C.DisableTorchFunction
    empty_on_host = _C._dynamo.guards._empty_strided_cpu
    empty_on_gpu = _C._dynamo.guards._empty_strided_cuda
    forward_ad: Any = torch.autograd.forward_ad


def has_tangent(x: torch.Tensor) -> bool:
    is_on = forward_ad._current_level >= 0 and _C._is_fwd_grad_enabled()
    return is_on and forward_ad.unpack_dual(x).tangent is not None
