"""Which switches are on, and their accounts of the scatters that they meet."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from samesum.torch._private import dispatcher

_BLOCKS = "samesum.blocks"


@dataclass
class Coverage:
    """The floating-point scatters that a switch has met so far."""

    taken: Counter[str] = field(default_factory=Counter)
    """How often each operator ran on samesum."""
    missed: Counter[str] = field(default_factory=Counter)
    """How often each ran on PyTorch, by ``"operator: reason"``."""

    def __str__(self) -> str:
        lines = [f"on samesum  {count:>7,}  {name}" for name, count in sorted(self.taken.items())]
        lines += [f"on PyTorch  {count:>7,}  {why}" for why, count in sorted(self.missed.items())]
        return "\n".join(lines) or "no scatters"


class Switch(NamedTuple):
    name: str
    is_strict: bool
    is_exact: bool
    coverage: Coverage


_for_all_threads: tuple[Switch, ...] = ()
_may_be_exact = False
"""Until some switch has been, a scatter need not look its thread's up again."""


def switches() -> tuple[Switch, ...]:
    """Those that apply to this thread, the innermost first."""
    blocks: tuple[Switch, ...] = dispatcher.thread_value(_BLOCKS) or ()
    return blocks + _for_all_threads


def is_exact() -> bool:
    return _may_be_exact and any(switch.is_exact for switch in switches()[:1])


def new_switch(name: str, strict: bool, exact: bool) -> Switch:
    global _may_be_exact
    if exact:
        _may_be_exact = True
    return Switch(name, strict, exact, Coverage())


@contextlib.contextmanager
def on_all_threads(switch: Switch) -> Iterator[None]:
    global _for_all_threads
    _for_all_threads = (switch,)
    try:
        yield
    finally:
        _for_all_threads = ()


@contextlib.contextmanager
def on_this_thread(switch: Switch) -> Iterator[None]:
    """And on those that run its backwards."""
    dispatcher.set_thread_value(_BLOCKS, (switch, *(dispatcher.thread_value(_BLOCKS) or ())))
    try:
        yield
    finally:  # the blocks of asynchronous tasks may end in any order
        others = (each for each in dispatcher.thread_value(_BLOCKS) if each is not switch)
        dispatcher.set_thread_value(_BLOCKS, tuple(others))


def count_taken(name: str) -> None:
    for switch in switches():
        switch.coverage.taken[name] += 1


def count_missed(name: str, reason: object) -> None:
    """Raises instead, under a strict switch."""
    current = switches()
    for switch in current:
        if switch.is_strict:
            raise NotImplementedError(f"{switch.name}: cannot take over {name}: {reason}")
    for switch in current:
        switch.coverage.missed[f"{name}: {reason}"] += 1
