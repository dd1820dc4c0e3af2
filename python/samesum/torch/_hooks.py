"""What the switch puts into PyTorch: kernels that stand in for its own, and a compiler."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from samesum.torch import _guards
from samesum.torch._coverage import let_through, switches
from samesum.torch._private import compiler, dispatcher, settings
from samesum.torch._routing import route
from samesum.torch._takeovers import TAKEOVERS, Takeover
from samesum.torch._takeovers.checks import thread

_overrides = dispatcher.Overrides()
_replaced: set[tuple[str, str, str]] = set()
_may_have_stock_code = True
"""Compiled code is guarded on PyTorch's mode, so only what was compiled in that mode can clash."""


def _kernel(takeover: Takeover, operator: str, stock: dispatcher.Kernel) -> dispatcher.Kernel:
    summed, ours = takeover.summed, takeover.form_for(operator, stock)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        data = summed(*args, **kwargs) if switches.open else None
        if data is None or thread.is_left_to_torch:
            return stock(*args, **kwargs)
        return route(takeover, data, ours, stock, args, kwargs)

    return kernel


def _replace_once(layer: str, name: str, key: str, around: Any) -> None:
    if (layer, name, key) not in _replaced:
        _overrides.add(name, key, around)
        _replaced.add((layer, name, key))


def _replace_kernels() -> None:
    """The guards go first, so that they see what a takeover hands back."""
    devices = dispatcher.device_keys()
    for name in dispatcher.operator_names():
        guard = _guards.guard_for(name)
        for key in devices[not name.startswith(_guards.ON_A_CPU) :] if guard else ():
            if dispatcher.has_own_kernel(name, key):
                _replace_once("guard", name, key, guard)
    for takeover in TAKEOVERS:
        for operator, key in takeover.kernels(devices):
            around = functools.partial(_kernel, takeover, operator)
            _replace_once("takeover", dispatcher.aten(operator).name(), key, around)


def remove_kernels() -> None:
    """So that a benchmark's other modes run on PyTorch's alone. The switch puts them back."""
    _overrides.remove()
    _replaced.clear()


def _compile(module: Any, inputs: Any, options: dict[str, Any]) -> Any:
    from samesum.torch._compiled import compile_graph  # which imports Inductor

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


def _met_compiled_scatter() -> None:
    let_through("compiled code", "Inductor has made a scatter of its own")


@contextlib.contextmanager
def hooks() -> Iterator[None]:
    """The kernels and the compiler stay afterwards, and pass each call on to PyTorch."""
    global _may_have_stock_code
    if not _replaced or _may_have_stock_code:
        _watch_torch()
        _replace_kernels()
    if _may_have_stock_code:
        compiler.forget_compiled_code()
        _may_have_stock_code = False
    with settings.held(), compiler.compiled_scatters_watched(_met_compiled_scatter):
        yield
