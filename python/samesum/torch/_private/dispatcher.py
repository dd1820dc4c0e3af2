"""What the switches need of PyTorch's dispatcher: other kernels for its operators, for a while."""

import contextlib
import ctypes
import functools
import importlib
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from samesum.torch._private import needed_by

_FEATURE = "samesum.torch's switch"

with needed_by(_FEATURE):
    from torch._C import (
        DispatchKey,
        DispatchKeySet,
        _dispatch_has_computed_kernel_for_dispatch_key,
        _dispatch_key_for_device,
        _get_obj_in_tls,
        _is_key_in_tls,
        _stash_obj_in_tls,
    )
    from torch._C._dynamo.eval_frame import _FrameAction, _FrameExecStrategy, set_code_exec_strategy

    _is_alias_of: Callable[[Tensor, Tensor], bool] = torch._C._is_alias_of  # type: ignore[attr-defined]
    _destroy: Any = torch.library.Library._destroy

Kernel = Callable[..., Any]


@functools.cache
def aten(name: str) -> Any:
    """The operator ``"name.overload"``."""
    packet, _, overload = name.partition(".")
    with needed_by(_FEATURE):
        return getattr(getattr(torch.ops.aten, packet), overload or "default")


def signature_of(op: Any) -> str:
    """Its schema, from the opening bracket on."""
    schema = str(op._schema)
    return schema[schema.index("(") :]


def device_keys() -> list[str]:
    """The dispatch keys of dense tensors, on the CPU and on PyTorch's kind of accelerator."""
    accelerator = torch.accelerator.current_accelerator()
    return ["CPU", *([_dispatch_key_for_device(accelerator.type)] if accelerator else [])]


class Overrides:
    """Kernels that stand in for PyTorch's own, until `remove`."""

    def __init__(self) -> None:
        self._library: Any = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
        self._kernels: list[object] = []
        """Another thread may be within one when it is removed, so they last as long as this."""

    def add(self, op: Any, key: str, around: Callable[[Kernel], Kernel]) -> None:
        """`around` makes the new kernel from the one that it replaces, if there is one."""
        if not _dispatch_has_computed_kernel_for_dispatch_key(op.name(), key):
            return
        keys = DispatchKeySet(getattr(DispatchKey, key))
        kernel = around(functools.partial(torch.library.get_kernel(op, key).call_boxed, keys))
        # The compiler leaves it alone, with all that it calls, and no wrapper costs time.
        never = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP)
        set_code_exec_strategy(kernel.__code__, never)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            self._library.impl(op, kernel, key, allow_override=True)
        self._kernels.append(torch.library.get_kernel(op, key))

    def remove(self) -> None:
        _destroy(self._library)


def thread_value(key: str) -> Any:
    """What `set_thread_value` gave this thread, or the one whose backward it runs; else None."""
    return _get_obj_in_tls(key)[0] if _is_key_in_tls(key) else None


def set_thread_value(key: str, value: object) -> None:
    box = [value]
    references = sys.getrefcount(box)
    _stash_obj_in_tls(key, box)
    if sys.getrefcount(box) == references:  # PyTorch 2.11 takes none, but will release one
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(box))


@contextlib.contextmanager
def interpolation_kept_whole() -> Iterator[None]:
    """The deterministic mode would spell it out in dozens of operators, to avoid its backward."""

    def interpolate(x: Tensor, *arguments: Any) -> Any:
        return aten("upsample_bilinear2d.vec" if x.ndim == 4 else "upsample_trilinear3d.vec")(
            x, *arguments
        )

    with needed_by(_FEATURE):
        module: Any = importlib.import_module("torch._decomp.decompositions")
        before = module._upsample_linear_vec
    module._upsample_linear_vec = interpolate
    try:
        yield
    finally:
        module._upsample_linear_vec = before


def share_memory(a: Tensor, b: Tensor) -> bool:
    return _is_alias_of(a, b)
