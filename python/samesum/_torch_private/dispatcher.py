"""What the switch needs of PyTorch's dispatcher: other kernels for its operators."""

import functools
import sys
import warnings
from collections.abc import Callable
from importlib.machinery import PathFinder
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from samesum._torch_private import needed_by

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

    share_memory: Callable[[Tensor, Tensor], bool] = torch._C._is_alias_of  # type: ignore[attr-defined]
    operator_names = _dispatch_get_all_op_names  # with those of the extensions that are loaded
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


def parameters_of(op: Any) -> tuple[Any, ...]:
    """Their types' names, and their defaults."""
    return tuple(zip(*((str(x.type), x.default_value) for x in op._schema.arguments), strict=True))


def device_keys() -> list[str]:
    """The dispatch keys of dense tensors, on the CPU and on PyTorch's kind of accelerator."""
    accelerator = torch.accelerator.current_accelerator()
    return ["CPU", *([_dispatch_key_for_device(accelerator.type)] if accelerator else [])]


def has_own_kernel(name: str, key: str) -> bool:
    return _dispatch_has_kernel_for_dispatch_key(name, getattr(DispatchKey, key))


libraries: list[Any] = []
"""Those of `add_kernel`. They stay, since freeing a kernel would crash a thread that is in it."""


def add_kernel(name: str, key: str, around: Callable[[Kernel], Kernel]) -> None:
    """`around` makes the new kernel from the one that it replaces, if there is one.

    Both of autograd's take the dispatcher's keys first, which they need to pass a call on.
    """
    if not _dispatch_has_computed_kernel_for_dispatch_key(name, key):
        return
    keys = DispatchKeySet(getattr(DispatchKey, key))
    stock, takes_keys = torch.library.get_kernel(name, key).call_boxed, key.startswith("Autograd")
    kernel = around(stock if takes_keys else functools.partial(stock, keys))
    # The compiler leaves it alone, with all that it calls, and no wrapper costs time.
    never = _FrameExecStrategy(_FrameAction.SKIP, _FrameAction.SKIP)
    set_code_exec_strategy(kernel.__code__, never)
    namespace, _, operator = name.partition("::")
    library: Any = torch.library.Library(namespace, "IMPL")  # type: ignore[no-untyped-call]
    libraries.append(library)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library.impl(operator, kernel, key, with_keyset=takes_keys, allow_override=True)


def after_each_extension(loaded: Callable[[], None]) -> None:
    """Calls it whenever a library of operators has been loaded."""
    with needed_by(FEATURE):
        kind: Any = type(torch.ops)
        load = kind.load_library

    def load_library(self: Any, path: str) -> None:
        load(self, path)
        loaded()

    kind.load_library = load_library


def after_import(name: str, loaded: Callable[[Any], object]) -> None:
    """Calls it with that module, now if it has been imported, and otherwise once it is."""

    def find_spec(wanted: str, path: Any, _: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name, path) if wanted == name else None
        if spec:
            run = spec.loader.exec_module
            spec.loader.exec_module = lambda module: (run(module), loaded(module))
        return spec

    if name in sys.modules:
        loaded(sys.modules[name])
    else:
        sys.meta_path.insert(0, SimpleNamespace(find_spec=find_spec))


def explain_device_errors(causes: Callable[[], list[str]]) -> None:
    """Puts those lines before the message of each error that PyTorch raises for an accelerator."""

    def initialise(self: Exception, message: object = "", *rest: object) -> None:
        RuntimeError.__init__(self, "\n".join([*causes(), str(message)]), *rest)

    with needed_by(FEATURE):
        kind: Any = torch.AcceleratorError
    kind.__init__ = initialise
