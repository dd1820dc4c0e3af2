"""What the switch needs of PyTorch's dispatcher: other kernels for its operators."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from samesum.torch._private import needed_by

FEATURE = "samesum.torch's switch"

with needed_by(FEATURE):
    from torch._C import (
        DispatchKey,
        DispatchKeySet,
        _dispatch_get_all_op_names,
        _dispatch_has_computed_kernel_for_dispatch_key,
        _dispatch_has_kernel_for_dispatch_key,
        _dispatch_key_for_device,
    )
    from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

    _is_alias_of: Callable[[Tensor, Tensor], bool] = torch._C._is_alias_of  # type: ignore[attr-defined]
    _destroy: Any = torch.library.Library._destroy
    assert_on_device = torch._assert_async

Kernel = Callable[..., Any]


@functools.cache
def aten(name: str) -> Any:
    """The operator ``"name.overload"``."""
    packet, _, overload = name.partition(".")
    with needed_by(FEATURE):
        return getattr(getattr(torch.ops.aten, packet), overload or "default")


def signature_of(op: Any) -> str:
    """Its schema, from the opening bracket on."""
    schema = str(op._schema)
    return schema[schema.index("(") :]


def device_keys() -> list[str]:
    """The dispatch keys of dense tensors, on the CPU and on PyTorch's kind of accelerator."""
    accelerator = torch.accelerator.current_accelerator()
    return ["CPU", *([_dispatch_key_for_device(accelerator.type)] if accelerator else [])]


def operator_names() -> list[str]:
    """Such as ``"aten::histc.out"``, with those of the extensions that are loaded."""
    return _dispatch_get_all_op_names()


def has_own_kernel(name: str, key: str) -> bool:
    return _dispatch_has_kernel_for_dispatch_key(name, getattr(DispatchKey, key))


class Overrides:
    """Kernels that stand in for PyTorch's own.

    Another thread may be within one at any time, and the dispatcher does not guard against its
    removal. So they stay once they are there.
    """

    def __init__(self) -> None:
        self._libraries: list[Any] = []

    def add(self, name: str, key: str, around: Callable[[Kernel], Kernel]) -> None:
        """`around` makes the new kernel from the one that it replaces, if there is one."""
        if not _dispatch_has_computed_kernel_for_dispatch_key(name, key):
            return
        keys = DispatchKeySet(getattr(DispatchKey, key))
        kernel = around(functools.partial(torch.library.get_kernel(name, key).call_boxed, keys))
        # The compiler leaves it alone, with all that it calls, and no wrapper costs time.
        never = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP)
        set_code_exec_strategy(kernel.__code__, never)
        namespace, _, operator = name.partition("::")
        library: Any = torch.library.Library(namespace, "IMPL")  # type: ignore[no-untyped-call]
        self._libraries.append(library)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            library.impl(operator, kernel, key, allow_override=True)

    def remove(self) -> None:
        """For a benchmark, in which no other thread uses PyTorch."""
        while self._libraries:
            _destroy(self._libraries.pop())


def after_each_extension(loaded: Callable[[], None]) -> None:
    """Calls it whenever a library of operators has been loaded."""
    with needed_by(FEATURE):
        kind: Any = type(torch.ops)
        load = kind.load_library

    def load_library(self: Any, path: str) -> None:
        load(self, path)
        loaded()

    kind.load_library = load_library


def explain_device_errors(causes: Callable[[], list[str]]) -> None:
    """Puts those lines before the message of each error that PyTorch raises for an accelerator."""

    def initialise(self: Exception, message: object = "", *rest: object) -> None:
        RuntimeError.__init__(self, "\n".join([*causes(), str(message)]), *rest)

    with needed_by(FEATURE):
        kind: Any = torch.AcceleratorError
    kind.__init__ = initialise


def share_memory(a: Tensor, b: Tensor) -> bool:
    return _is_alias_of(a, b)
