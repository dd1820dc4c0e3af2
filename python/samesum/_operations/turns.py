"""Threads and CUDA streams take turns with an array that calls change in place."""

import contextlib
import os
import threading
import weakref
from collections.abc import Callable
from typing import Any

from samesum._arrays import HOST, Library
from samesum._arrays.conversion import Place


class Turns:
    """Those of one address, so that two objects that wrap the same memory share them."""

    def __init__(self, address: int) -> None:
        self.address = address
        self.lock = threading.RLock()  # a signal's handler may save a checkpoint inside a call
        self._last: tuple[Library, Any] | None = None
        """On a GPU, the event that follows the last turn's work."""

    def take(self, place: Place, function: Callable[..., Any], *arguments: Any) -> Any:
        """The call, and the work that it queues, come after all earlier turns."""
        with self.lock:
            library, ordinal = place
            if ordinal == HOST or (stream := library.current_stream(ordinal)) is None:
                return function(*arguments)
            if self._last and self._last[0] is library:
                stream.wait_event(self._last[1])
            elif self._last:
                self._last[1].synchronize()
            try:
                return function(*arguments)
            finally:
                with library.on(ordinal):
                    self._last = library, getattr(stream, library.records_event)()


_by_address: weakref.WeakValueDictionary[int, Turns] = weakref.WeakValueDictionary()
_table_lock = threading.RLock()
_held_for_fork = contextlib.ExitStack()


def turns_at(address: int) -> Turns:
    """Keep the result for as long as the memory is in use."""
    with _table_lock:
        return _by_address.setdefault(address, Turns(address))


def _before_fork() -> None:
    """A child would otherwise get an array that is half changed, and a lock that nobody frees."""
    _held_for_fork.enter_context(_table_lock)
    for _, each in sorted(_by_address.items()):
        _held_for_fork.enter_context(each.lock)


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
