"""What the switch puts into PyTorch: kernels that stand in for its own, and a compiler."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from samesum import _core
from samesum._torch_private import compiler, dispatcher, settings
from samesum.torch._overrides.checks import thread
from samesum.torch._overrides.override import Override
from samesum.torch._overrides.routing import route
from samesum.torch._overrides.table import OVERRIDES
from samesum.torch._switch import gradients, guards
from samesum.torch._switch.coverage import let_through, switches

replaced: set[tuple[str, str, str]] = set()
_may_have_stock_code = True
"""Compiled code is guarded on PyTorch's mode, so only what was compiled in that mode can clash."""


def _kernel(override: Override, operator: str, stock: dispatcher.Kernel) -> dispatcher.Kernel:
    summed, ours = override.summed, override.form_for(operator, stock)
    direct = getattr(_core.aten, operator.removesuffix("."), None)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        data = summed(*args, **kwargs) if switches.open else None
        if data is None or thread.is_left_to_torch:
            return stock(*args, **kwargs)
        return route(override, data, ours, stock, args, kwargs, direct)

    return kernel


def _recording(run: dispatcher.Kernel, stock: dispatcher.Kernel) -> dispatcher.Kernel:
    return lambda keys, *args, **kwargs: run(functools.partial(stock, keys), *args, **kwargs)


def _replace_once(layer: str, name: str, key: str, around: Any) -> None:
    if (layer, name, key) not in replaced:
        dispatcher.add_kernel(name, key, around)
        replaced.add((layer, name, key))


def _replace_kernels() -> None:
    """The guards go first, so that they see what an override hands back."""
    devices, names = dispatcher.device_keys(), set(dispatcher.operator_names())
    for name in names:
        guard = guards.guard_for(name)
        for key in devices[not name.startswith(guards.ON_A_CPU) :] if guard else ():
            if dispatcher.has_own_kernel(name, key):
                _replace_once("guard", name, key, guard)
    for override in OVERRIDES:
        for operator, key in override.kernels(devices):
            name = operator if "::" in operator else dispatcher.aten(operator).name()
            if name in names:
                _replace_once(
                    override.name, name, key, functools.partial(_kernel, override, operator)
                )
    for key in devices:
        for name, run in (gradients.KERNELS if key == "CPU" else gradients.GPU_KERNELS).items():
            _replace_once("gradient", name, f"Autograd{key}", functools.partial(_recording, run))


def _keep_roi_align(module: Any) -> None:
    """In PyTorch's mode, torchvision would compile a Python form of it."""
    can_compile = module.is_compile_supported
    module.is_compile_supported = lambda device: not switches.open and can_compile(device)


def _compile(module: Any, inputs: Any, options: dict[str, Any]) -> Any:
    from samesum.torch._compiler.backend import compile_graph  # which imports Inductor

    return compile_graph(module, inputs, options | {"deterministic": True})


def _choose_compiler() -> compiler.Compile | None:
    global _may_have_stock_code
    if switches.open:
        return _compile
    _may_have_stock_code |= settings.is_mode_strict()
    return None


@functools.cache
def _watch_torch() -> None:
    compiler.around_default_backend(_choose_compiler)
    dispatcher.after_each_extension(_replace_kernels)
    dispatcher.after_import("torchvision.ops.roi_align", _keep_roi_align)


@contextlib.contextmanager
def hooks() -> Iterator[None]:
    """The kernels and the compiler stay afterwards, and pass each call on to PyTorch."""
    global _may_have_stock_code
    if not replaced or _may_have_stock_code:
        _watch_torch()
        _replace_kernels()
    if _may_have_stock_code:
        compiler.forget_compiled_code()
        _may_have_stock_code = False
    seen = functools.partial(let_through, "compiled code", "Inductor has made a scatter of its own")
    with settings.held(), compiler.compiled_scatters_watched(seen):
        yield
