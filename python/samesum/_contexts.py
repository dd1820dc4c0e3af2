"""Each thread's contexts, opened at first use."""

import os
import sys
import threading

from samesum import _core
from samesum._libraries import Library


class OutOfRange(IndexError, RuntimeError):
    """A bad index in one of PyTorch's own operators, whose callers expect either of these."""


class _HostContexts(threading.local):
    """For host arrays, by device name. Every call finishes, so they can close with their thread."""

    def __init__(self) -> None:
        self.by_device: dict[str, _core.Context] = {}


_host = _HostContexts()

# For arrays on a GPU, by thread, library and ordinal. They outlive their thread, because a captured
# graph or an unreported error may. The next thread to get that identifier takes them over.
cuda_contexts: dict[tuple[int, Library, int], _core.Context] = {}
os.register_at_fork(after_in_child=cuda_contexts.clear)


def host_context(device: str) -> _core.Context:
    context = _host.by_device.get(device)
    if context is None:
        # PyTorch hands its number of threads to OpenMP on a new thread only once it is used there.
        getattr(sys.modules.get("torch"), "get_num_threads", int)()
        context = _host.by_device[device] = _core.Context(device)
    return context


def thread_context(library: Library, ordinal: int) -> _core.Context:
    """This thread's context for a library's arrays on a GPU."""
    key = (threading.get_ident(), library, ordinal)
    context = cuda_contexts.get(key)
    if context is None:
        context = cuda_contexts[key] = _core.Context(ordinal, library.exchange)
    return context


def cuda_context(library: Library, ordinal: int) -> _core.Context:
    """`thread_context`, on the library's current stream."""
    context = thread_context(library, ordinal)
    context.move_to(library.current_stream(ordinal))
    return context


def _cuda_contexts_in_my_care() -> list[tuple[Library, int, _core.Context]]:
    """This thread's, and those that no other will ask about: autograd's and ended threads'."""
    others = {
        thread.ident
        for thread in threading.enumerate()
        if not isinstance(thread, threading._DummyThread)  # a thread that Python did not start
    } - {threading.get_ident()}
    return [
        (library, ordinal, context)
        for (thread, library, ordinal), context in cuda_contexts.copy().items()
        if thread not in others
    ]


def synchronize() -> None:
    """Waits for the calls made on CUDA arrays, and raises the first error that a GPU found.

    It covers every stream of this thread, of autograd's threads and of threads that have ended.
    Afterwards all of them work again. Calls on host arrays have always finished.

    >>> samesum.synchronize()
    """
    errors: list[Exception] = []
    for library, ordinal, context in _cuda_contexts_in_my_care():
        library.wait(ordinal)
        while True:  # each stream may have one
            try:
                context.poll_streams()
                break
            except IndexError as error:  # it may have come through a switch
                errors.append(OutOfRange(*error.args) if library.name == "PyTorch" else error)
            except ValueError as error:
                errors.append(error)
    if errors:
        raise errors[0]


def trim() -> None:
    """Frees the scratch memory that this thread keeps between calls.

    Scratch for PyTorch's CUDA tensors is PyTorch's own, which ``torch.cuda.empty_cache`` frees.

    >>> samesum.trim()
    """
    for context in _host.by_device.values():
        context.trim()
    for _, _, context in _cuda_contexts_in_my_care():
        context.trim()
