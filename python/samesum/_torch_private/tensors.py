"""What is private in PyTorch's tensors. Most is for the binding, as the public forms run Python."""

from typing import Any, TypeVar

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
    _make_wrapper: Any = torch.Tensor._make_wrapper_subclass
    _no_function = _C._disabled_torch_function_impl

_Wrapper = TypeVar("_Wrapper", bound="WrapperTensor")


class WrapperTensor(torch.Tensor):
    """A tensor with no memory, whose every operator goes to its ``__torch_dispatch__``."""

    __torch_function__ = _no_function

    @classmethod
    def shaped_like(cls: type[_Wrapper], x: torch.Tensor) -> _Wrapper:
        made: _Wrapper = _make_wrapper(cls, x.shape, x.stride(), dtype=x.dtype, device=x.device)
        return made


def has_tangent(x: torch.Tensor) -> bool:
    is_on = forward_ad._current_level >= 0 and _C._is_fwd_grad_enabled()
    return is_on and forward_ad.unpack_dual(x).tangent is not None
