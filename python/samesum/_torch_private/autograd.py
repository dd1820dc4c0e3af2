"""What the operators of `samesum.torch` need of PyTorch's private interfaces.

``torch.library`` has no public way to give an operator forward mode or `torch.func`, nor to ask
whether the dispatcher would do anything with a call.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad  # noqa: F401

from samesum._core import KERNEL, route_for
from samesum._torch_private import needed_by

with needed_by("samesum.torch"):
    from torch import _unpack_dual
    from torch._C import (  # noqa: F401  (some are for the binding)
        DisableTorchFunction,
        DispatchKey,
        _after_autograd_keyset,
        _are_functorch_transforms_active,
        _AutoDispatchBelowAutograd,
        _DisableFuncTorch,
        _DisableTorchDispatch,
        _dispatch_isTensorSubclassLike,
        _dispatch_tls_is_dispatch_key_excluded,
        _is_fwd_grad_enabled,
        _is_torch_function_mode_enabled,
        _is_tracing,
        _len_torch_dispatch_stack,
        _set_fwd_grad_enabled,
        _set_grad_enabled,
    )
    from torch._C._dynamo.eval_frame import get_eval_frame_callback  # noqa: F401
    from torch._C._functorch import is_functorch_wrapped_tensor, is_legacy_batchedtensor
    from torch._compile import _disable_dynamo
    from torch._functorch.utils import enable_single_level_autograd_function
    from torch.autograd.forward_ad import _current_level  # noqa: F401  (it is read afresh)
    from torch.autograd.function import _SingleLevelFunction

    never_compiled: Any = _disable_dynamo  # which imports the compiler only once it is called
    is_in_transform = _are_functorch_transforms_active
    _is_zero_tensor = Tensor._is_zerotensor
    _AUTOGRAD = DispatchKey.AutogradFunctionality

Function: Any = _SingleLevelFunction
"""An autograd function that serves one level of `torch.func`, as a native operator's node does."""

Modes = tuple[bool, bool]
"""Whether reverse mode and forward mode are on."""

OFF: Modes = (False, False)


def current_modes() -> Modes:
    return torch.is_grad_enabled(), _is_fwd_grad_enabled()


def may_have_derivative(x: Tensor, modes: Modes) -> bool:
    if not (x.is_floating_point() or x.is_complex()):
        return False
    if (modes[0] and x.requires_grad) or type(x) is not Tensor or is_transformed(x):
        return True
    # Looking is an operator, which a dispatch mode would see.
    return modes[1] and (_len_torch_dispatch_stack() > 0 or _unpack_dual(x, 0)[1] is not None)


def primal_of(dual: Tensor) -> Tensor:
    """The level is named, because a compiled graph enters it without telling Python."""
    return _unpack_dual(dual, 0)[0]


def record(function: Any, *inputs: object) -> Any:
    """Applies a `Function`."""
    with enable_single_level_autograd_function():
        return function.apply(*inputs)


def bare_apply(function: Any) -> Callable[..., Any]:
    """A ``torch.autograd.Function``'s `apply`, without its Python layer for `torch.func`."""
    apply: Callable[..., Any] = super(torch.autograd.Function, function).apply
    return apply


def below_autograd(op: Any, keys: Any, *args: object) -> Any:
    with _AutoDispatchBelowAutograd():
        return op.redispatch(keys & _after_autograd_keyset, *args)


def is_transformed(x: Tensor) -> bool:
    """Whether it is a wrapper of `torch.func`, or one of a batch of gradients."""
    return is_functorch_wrapped_tensor(x) or is_legacy_batchedtensor(x)


def unobserved(function: Callable[..., None], *args: object) -> None:
    """Calls it so that its tensors are ordinary ones, whatever mode or transform is on."""
    if route_for((), 0, False) == KERNEL and not torch.is_inference_mode_enabled():
        function(*args)
        return
    with (
        DisableTorchFunction(),
        _DisableTorchDispatch(),
        _DisableFuncTorch(),
        torch.inference_mode(False),
    ):
        never_compiled(function)(*args)
