"""One switch for the whole process, which makes unchanged PyTorch code repeat."""

import contextlib
import json
import multiprocessing
import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any

from samesum._torch_private import compiler, settings
from samesum.torch._switch import guards
from samesum.torch._switch.coverage import Coverage, Request, let_through, switches
from samesum.torch._switch.hooks import hooks

_VARIABLE = "SAMESUM_TORCH"

_lock = threading.RLock()
_installed = contextlib.ExitStack()
_enabled: Request | None = None

for _each in (guards.lock, _lock):  # a fork takes them in the other order, as `_change` does
    os.register_at_fork(
        before=_each.acquire, after_in_parent=_each.release, after_in_child=_each.release
    )
os.register_at_fork(after_in_child=compiler.free_compile_lock)


class _Heir:
    """It goes with each new process of `multiprocessing`, which may never import samesum itself."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (os.environ.get(_VARIABLE),)


def _arrive(setting: str | None) -> _Heir:
    inherit(setting)
    return _Heir()


def inherit(setting: str | None = os.environ.get(_VARIABLE)) -> None:
    """Turns the switch on as it was in the parent process."""
    try:
        arguments = json.loads(setting) if setting else None
        request = arguments and _request(**arguments)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{_VARIABLE} is {setting!r}, not enable's arguments in JSON") from error
    if request:
        _set_enabled(request)


def _tell_children() -> None:
    inherited: dict[str, object] = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    if not switches.open:
        os.environ.pop(_VARIABLE, None)
        inherited.pop(_VARIABLE, None)
        return
    allow = sorted(switches.allowed)
    setting = {"strict": switches.is_strict, "exact": switches.is_exact, "allow": allow}
    os.environ[_VARIABLE], inherited[_VARIABLE] = json.dumps(setting), _Heir()


def _change(ended: Request | None, begun: Request | None) -> None:
    with _lock:
        requests = tuple(x for x in (*switches.open, begun) if x and x is not ended)
        if bool(requests) == bool(switches.open):
            switches.set(requests)
        else:
            with compiler.compile_lock(), guards.lock:
                try:
                    if requests:
                        _installed.enter_context(hooks())
                    switches.set(requests)
                finally:
                    if not switches.open:
                        _installed.close()
        _tell_children()


def _request(strict: bool = True, exact: bool = False, allow: Iterable[str] = ()) -> Request:
    allowed = frozenset([allow] if isinstance(allow, str) else allow)
    if not all(isinstance(name, str) for name in allowed):
        raise TypeError(f"allow is {allow!r}, not the names that the errors gave")
    return Request(bool(strict), bool(exact), allowed)


def _check_settings() -> None:
    if settings.tunes_by_timing():
        let_through("TunableOp", "PYTORCH_TUNABLEOP_TUNING has it choose kernels by timing")


def _set_enabled(request: Request | None) -> None:
    global _enabled
    with _lock:
        _change(_enabled, request)
        _enabled = request


def enable(strict: bool = True, exact: bool = False, allow: Iterable[str] = ()) -> Coverage:
    """Makes a PyTorch step repeat or else raise, on every thread and in compiled code.

    Floating-point scatters run on samesum, and the rest in PyTorch's deterministic mode. It lasts
    until `disable`, and child processes inherit it. A second call replaces the first. It does not
    seed the random generators.

    Args:
        strict: an operator that may not repeat raises NotImplementedError. If False, it warns once.
        exact: the scatters follow the exact rule, so the order of their entries changes nothing.
        allow: operators that may run all the same, by the names that the errors gave.

    >>> coverage = samesum.torch.enable()
    >>> torch.zeros(3).index_add(0, torch.tensor([2, 0, 2]), torch.ones(3))
    tensor([1., 0., 2.])
    >>> samesum.torch.disable()
    >>> print(coverage)
    on samesum        1  index_add
    """
    request = _request(strict, exact, allow)
    _set_enabled(request)
    _check_settings()
    return request.coverage


def disable() -> None:
    """Ends `enable`. Unless a block is open, PyTorch's settings are then as they were before.

    >>> samesum.torch.disable()
    """
    with _lock:
        was_on = bool(switches.open)
        _set_enabled(None)
        if was_on and not switches.open:
            compiler.forget_compiled_code()


@contextlib.contextmanager
def reproducible(
    strict: bool = True, exact: bool = False, allow: Iterable[str] = ()
) -> Iterator[Coverage]:
    """`enable`, until the block ends. Call ``backward()`` within it too.

    The switch is on while any block or `enable` is open. It is strict, or exact, if any of them
    asks for that, and allows what any of them allows.

    >>> with samesum.torch.reproducible() as coverage:
    ...     ones = torch.ones(512, dtype=torch.bfloat16)
    ...     total = ones.new_zeros(1).index_add_(0, torch.zeros(512, dtype=torch.int64), ones)
    >>> total
    tensor([512.], dtype=torch.bfloat16)
    >>> coverage.taken, coverage.missed
    (Counter({'index_add': 1}), Counter())
    """
    request = _request(strict, exact, allow)
    try:
        _change(None, request)
        _check_settings()
        yield request.coverage
    finally:
        _change(request, None)
