"""Runs unchanged PyTorch code on samesum, by standing in for the kernels of its scatters."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

from samesum.torch._coverage import (
    Coverage,
    count_missed,
    new_switch,
    on_all_threads,
    on_this_thread,
    switches,
)
from samesum.torch._private import compiler, dispatcher
from samesum.torch._private.compiler import Mode
from samesum.torch._routing import route
from samesum.torch._takeovers import TAKEOVERS, Takeover
from samesum.torch._takeovers.checks import thread


def _kernel(takeover: Takeover, operator: str, stock: dispatcher.Kernel) -> dispatcher.Kernel:
    summed, ours = takeover.summed, takeover.form_for(operator, stock)

    def kernel(*args: Any, **kwargs: Any) -> Any:
        data = summed(*args, **kwargs)
        if data is None or thread.is_left_to_torch or not switches():
            return stock(*args, **kwargs)
        return route(takeover.name_for(args), data, ours, stock, args, kwargs)

    return kernel


def _met_compiled_scatter() -> None:
    count_missed("compiled code", "Inductor has made a scatter of its own")


class _Hooks:
    """What both switches put into PyTorch. It is there while any of them is on.

    A function needs one compiled form for use with the hooks, and one without. So they change a
    flag that compiled code is guarded on, and that nothing else reads while the deterministic mode
    is off: whether it only warns.
    """

    def __init__(self) -> None:
        self._users = 0
        self._installed = contextlib.ExitStack()
        self._mark: Mode | None = None
        self._has_unmarked_code = False

    def __enter__(self) -> None:
        with compiler.between_compilations():
            if not self._users:
                self._install()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with compiler.between_compilations():
            self._users -= 1
            if not self._users:
                self._installed.close()

    def _install(self) -> None:
        with contextlib.ExitStack() as stack:
            self._overrides = dispatcher.Overrides()
            stack.callback(self._overrides.remove)
            devices = dispatcher.device_keys()
            for takeover in TAKEOVERS:
                for operator, key in takeover.kernels(devices):
                    around = functools.partial(_kernel, takeover, operator)
                    self._overrides.add(dispatcher.aten(operator), key, around)
            stack.enter_context(compiler.default_backend_replaced(self._compile))
            stack.enter_context(compiler.compiled_scatters_watched(_met_compiled_scatter))
            before = compiler.current_mode()
            self._mark = None if before.is_on else Mode(False, not before.only_warns)
            compiler.set_mode(self._mark or before)
            stack.callback(self._unmark, before)
            self._installed = stack.pop_all()

    def _compile(self, *arguments: Any) -> Any:
        from samesum.torch._compiled import compile_graph  # which imports Inductor

        self._has_unmarked_code |= self._mark not in (None, compiler.current_mode())
        return compile_graph(*arguments)

    def _unmark(self, before: Mode) -> None:
        if compiler.current_mode() == self._mark:  # or else the user has set it since
            compiler.set_mode(before)
        if self._has_unmarked_code:
            self._has_unmarked_code = False
            compiler.forget_compiled_code()


_hooks = _Hooks()
_enabled = contextlib.ExitStack()


def _turn_on_deterministic_mode(stack: contextlib.ExitStack, only_warns: bool) -> None:
    """A stricter one of the user's stays."""
    settings: Any = torch.utils.deterministic
    before, fills = compiler.current_mode(), settings.fill_uninitialized_memory
    compiler.set_mode(Mode(True, only_warns and (before.only_warns or not before.is_on)))
    stack.callback(compiler.set_mode, before)
    settings.fill_uninitialized_memory = fills and before.is_on
    stack.callback(setattr, settings, "fill_uninitialized_memory", fills)


def enable(strict: bool = False, exact: bool = False) -> Coverage:
    """Makes PyTorch repeat, on every thread and in compiled code, until `disable`.

    Floating-point scatters run on samesum, and the rest in PyTorch's deterministic mode. A scatter
    that samesum cannot take is listed in the result, and another operator that may not repeat
    warns. With ``strict``, both raise. With ``exact``, the scatters follow the exact rule, so the
    order of their entries changes nothing. A second call starts again with the new settings.

    >>> coverage = samesum.torch.enable()
    >>> torch.zeros(3).index_add(0, torch.tensor([2, 0, 2]), torch.ones(3))
    tensor([1., 0., 2.])
    >>> samesum.torch.disable()
    >>> print(coverage)
    on samesum        1  index_add
    """
    disable()
    switch = new_switch("enable", strict, exact)
    with compiler.between_compilations(), contextlib.ExitStack() as stack:
        stack.enter_context(_hooks)
        _turn_on_deterministic_mode(stack, only_warns=not strict)
        stack.enter_context(dispatcher.interpolation_kept_whole())
        stack.enter_context(on_all_threads(switch))
        compiler.forget_compiled_code()
        stack.callback(compiler.forget_compiled_code)
        _enabled.push(stack.pop_all())
    return switch.coverage


def disable() -> None:
    """Restores all that `enable` changed, if it is on.

    >>> samesum.torch.disable()
    """
    with compiler.between_compilations():
        _enabled.close()


@contextlib.contextmanager
def reproducible(*, strict: bool = False, exact: bool = False) -> Iterator[Coverage]:
    """Within the block, this thread's floating-point scatters run on samesum.

    Call ``backward()`` within the block too. Scatters that samesum cannot take are listed in the
    result, or with ``strict`` raise NotImplementedError. Unlike `enable`, it leaves PyTorch's other
    operators as they are. ``exact`` is as there, and the innermost switch decides it.

    >>> with samesum.torch.reproducible() as coverage:
    ...     ones = torch.ones(512, dtype=torch.bfloat16)
    ...     total = ones.new_zeros(1).index_add_(0, torch.zeros(512, dtype=torch.int64), ones)
    >>> total
    tensor([512.], dtype=torch.bfloat16)
    >>> coverage.taken, coverage.missed
    (Counter({'index_add': 1}), Counter())
    """
    switch = new_switch("reproducible", strict, exact)
    with _hooks, on_this_thread(switch):
        yield switch.coverage
