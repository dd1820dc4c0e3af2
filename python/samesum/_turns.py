"""Threads and CUDA streams take turns with an array that calls change in place."""

import contextlib
import os
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from samesum._call import place_of
from samesum._libraries import HOST, Array, CuPy, Library, Torch


class Turns:
    """Those of one address, so that two objects that wrap the same memory share them."""

    def __init__(self, address: int) -> None:
        self.address = address
        self.lock = threading.RLock()  # a signal's handler may save a checkpoint inside a call
        self.last: tuple[Library, Any] | None = None
        """On a GPU, the event that follows the last turn's work."""


_by_address: weakref.WeakValueDictionary[int, Turns] = weakref.WeakValueDictionary()
_table_lock = threading.RLock()


def turns_of(array: Array) -> Turns:
    """Keep the result for as long as the array is in use."""
    library, _ = place_of([array])
    if isinstance(library, Torch):
        address = array.data_ptr()
    else:
        address = array.data.ptr if isinstance(library, CuPy) else np.asarray(array).ctypes.data
    with _table_lock:
        return _by_address.get(address) or _by_address.setdefault(address, Turns(address))


def _stream(library: Library, ordinal: int) -> Any:
    """The current one. None on the host, and in a graph, whose replays the caller orders."""
    if ordinal == HOST:
        return None
    cuda = library.module.cuda
    if isinstance(library, Torch):
        return None if cuda.is_current_stream_capturing() else cuda.current_stream(ordinal)
    stream = cuda.get_current_stream(ordinal)
    return None if stream.ptr and stream.is_capturing() else stream


@contextlib.contextmanager
def turn(library: Library, ordinal: int, *wanted: Turns) -> Iterator[None]:
    """The block, and the work that it queues, come after all earlier turns."""
    with contextlib.ExitStack() as held:
        for each in sorted(wanted, key=lambda each: each.address):  # one order, so no deadlock
            held.enter_context(each.lock)
        stream = _stream(library, ordinal)
        if stream is not None:
            for owner, event in filter(None, (each.last for each in wanted)):
                if owner.name == library.name:
                    stream.wait_event(event)
                else:
                    event.synchronize()
            held.callback(_record, library, ordinal, stream, wanted)
        yield


def _record(library: Library, ordinal: int, stream: Any, taken: tuple[Turns, ...]) -> None:
    if isinstance(library, Torch):
        event = stream.record_event()
    else:
        with library.module.cuda.Device(ordinal):
            event = stream.record()
    for each in taken:
        each.last = library, event


_held_for_fork: list[Any] = []


def _before_fork() -> None:
    """A child would otherwise get an array that is half changed, and a lock that nobody frees."""
    _table_lock.acquire()
    _held_for_fork.append(_table_lock)
    for _, each in sorted(_by_address.items()):
        each.lock.acquire()
        _held_for_fork.append(each.lock)


def _after_fork() -> None:
    held = _held_for_fork[::-1]
    _held_for_fork.clear()
    for lock in held:
        lock.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
