"""A custom operator, and a way round the dispatcher, which takes longer than most kernels."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from samesum._core import FILL_OUTPUTS, KERNEL, RECORDED, in_modes, operators, route_for, with_rules
from samesum._torch_private import autograd
from samesum._torch_private.dispatcher import parameters_of
from samesum.torch._switch.coverage import switches

LIBRARY: Any = torch.library.Library("samesum", "FRAGMENT")  # type: ignore[no-untyped-call]


class Operator:
    """Defines ``samesum::name``, with a kernel for fake tensors, and by default the binding's.

    A call goes through the dispatcher only if something there could act on it.
    """

    record: Callable[..., Any] | None = None
    """Runs the kernel on `inputs`, with a node for reverse mode."""

    def __init__(self, schema: str, fake: Callable[..., Any], kernel: Any = None) -> None:
        self.name, self._fake = schema.partition("(")[0], fake
        self._kernel = kernel or getattr(operators, self.name)
        LIBRARY.define(schema, tags=torch.Tag.pt2_compliant_tag)
        self.overload = getattr(torch.ops.samesum, self.name).default
        kinds, self._defaults = parameters_of(self.overload)
        self.takes_list = kinds[0] == "List[Tensor]"
        self._tensors = sum(1 << place for place, kind in enumerate(kinds) if "Tensor" in kind)
        torch.library.register_kernel(self.overload, None, self._dispatched, lib=LIBRARY)
        torch.library.register_fake(self.overload, self._result_like, lib=LIBRARY)

    def kernel(self, *args: Any) -> Any:
        """Its results are all new. Under the switch its sums are ordered, or else exact."""
        return with_rules(FILL_OUTPUTS | switches.rules, self._kernel, *self.completed(args))

    def _result_like(self, *args: Any) -> Any:
        """One tensor on the meta device is enough to bring a call here."""
        devices = {x.device.type for x in self.inputs(args) if isinstance(x, Tensor)}
        if "meta" in devices and len(devices) > 1:
            raise ValueError(f"{self.name}: its tensors are on {' and '.join(sorted(devices))}")
        return self._fake(*self.completed(args))

    def _dispatched(self, *args: Any) -> Any:
        return in_modes(autograd.OFF, self.kernel, *args)

    def completed(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """With the defaults at the end, which the dispatcher drops even if they were given."""
        return args + self._defaults[len(args) :]

    def inputs(self, args: tuple[Any, ...]) -> Any:
        """As autograd takes them: all the arguments, with a list's members in its place."""
        args = self.completed(args)
        return (*args[0], *args[1:]) if self.takes_list else args

    def arguments(self, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        """The inverse of `inputs`, for an operator that takes a list."""
        members = len(inputs) - len(self._defaults) + 1
        return inputs[:members], *inputs[members:]

    def __call__(self, *args: Any) -> Any:
        if not is_dynamo_compiling():
            route = route_for(args, self._tensors, self.takes_list)
            if route == KERNEL:
                return self.kernel(*args)
            if route == RECORDED and self.record:
                return self.record(*self.inputs(args))
        return self.overload(*args)


def is_direct(*tensors: Tensor) -> bool:
    """Whether a call on these would go round the dispatcher, and record nothing."""
    return not is_dynamo_compiling() and route_for((tensors,), 1, True) == KERNEL
