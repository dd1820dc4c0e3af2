"""A custom operator, and a way round the dispatcher, which takes longer than most kernels."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from samesum._core import FILL_OUTPUTS, with_error_actions
from samesum.torch._coverage import switches
from samesum.torch._private import autograd
from samesum.torch._private.autograd import is_plain_eager, is_recording, is_special
from samesum.torch._private.dispatcher import share_memory

LIBRARY: Any = torch.library.Library("samesum", "FRAGMENT")  # type: ignore[no-untyped-call]

_TENSORS = (Tensor, torch.nn.Parameter)
_CONSTANTS = frozenset({int, float, bool, str, type(None), tuple, list, torch.Size, torch.dtype})
"""What the dispatcher would neither convert nor trace."""


class Operator:
    """Defines ``samesum::name``, with a function as its kernel on every device.

    A call goes through the dispatcher only if something there could act on it.
    """

    record: Callable[..., Any] | None = None
    """Runs the kernel on `inputs`, with a node for reverse mode."""

    def __init__(self, kernel: Callable[..., Any]) -> None:
        self.name, self._kernel = kernel.__name__, kernel
        schema = torch.library.infer_schema(kernel, mutates_args=())
        LIBRARY.define(self.name + schema, tags=torch.Tag.pt2_compliant_tag)
        self.overload = getattr(torch.ops.samesum, self.name).default
        parameters = inspect.signature(kernel).parameters.values()
        self._defaults = tuple(each.default for each in parameters)
        self._names = [each.name for each in parameters]
        self.takes_list = schema.startswith("(Tensor[]")
        self._are_tensors = [each.annotation in (Tensor, Tensor | None) for each in parameters]
        self._tensor_places = functools.lru_cache(self._find_tensors)
        torch.library.register_kernel(self.overload, None, self._dispatched, lib=LIBRARY)

    def kernel(self, *args: Any) -> Any:
        """Its results are all new. Under the switch its sums are ordered, or else exact."""
        if switches.open:
            forced = {"ordered": True, "exact": True} if switches.is_exact else {"ordered": True}
            args = tuple(map(forced.get, self._names, self.completed(args)))
        return with_error_actions(FILL_OUTPUTS, self._kernel, *args)

    def _dispatched(self, *args: Any) -> Any:
        return autograd.in_modes(autograd.OFF, self.kernel, *args)

    def completed(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """With the defaults at the end, which the dispatcher drops even if they were given."""
        return args + self._defaults[len(args) :]

    def inputs(self, args: tuple[Any, ...]) -> Any:
        """As autograd takes them: all the arguments, with a list's members in its place."""
        args += self._defaults[len(args) :]
        return (*args[0], *args[1:]) if self.takes_list else args

    def arguments(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """The inverse of `inputs`, for an operator that takes a list."""
        members = len(inputs) - len(self._defaults) + 1
        return inputs[:members], *inputs[members:]

    def _find_tensors(self, *kinds: type) -> list[int] | None:
        """Their places among inputs of these types, or None if the dispatcher is to see them."""
        places, members = [], len(self.arguments(kinds)[0]) if self.takes_list else 0
        for place, kind in enumerate(kinds):
            is_single = not self.takes_list and self._are_tensors[place]
            if place < members or (is_single and kind is not type(None)):
                if kind not in _TENSORS:
                    return None
                places.append(place)
            elif kind not in _CONSTANTS:
                return None
        return places

    def __call__(self, *args: Any) -> Any:
        if is_dynamo_compiling() or not is_plain_eager():
            return self.overload(*args)
        inputs = self.inputs(args)
        places, requires_grad = self._tensor_places(*map(type, inputs)), False
        if places is None:
            return self.overload(*args)
        for place in places:
            x = inputs[place]
            if is_special(x):
                return self.overload(*args)
            if x.requires_grad:
                requires_grad = True
        if not requires_grad or not torch.is_grad_enabled():
            return self.kernel(*args)
        return self.record(*inputs) if self.record and is_recording() else self.overload(*args)


def can_write_in_place(out: Tensor, *inputs: Tensor) -> bool:
    """Whether nothing would tell a call that updates `out` from a copy of an operator's result."""
    if not all(map(is_plain, (out, *inputs))) or any(share_memory(out, x) for x in inputs):
        return False
    return not (torch.is_grad_enabled() and any(x.requires_grad for x in (out, *inputs)))


def is_plain(x: Tensor) -> bool:
    """Whether a call on it would go round the dispatcher."""
    return (
        not is_dynamo_compiling() and is_plain_eager() and type(x) in _TENSORS and not is_special(x)
    )
