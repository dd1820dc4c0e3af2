"""Each thread's contexts, opened at first use."""

import atexit
import contextlib
import multiprocessing.util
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
        if not cuda_contexts:
            _watch_exit()
        context = cuda_contexts[key] = _core.Context(ordinal, library.exchange)
    return context


def cuda_context(library: Library, ordinal: int, has_new_outputs: bool) -> _core.Context:
    """`thread_context`, on the library's current stream."""
    context = thread_context(library, ordinal)
    context.move_to(library.current_stream(ordinal), has_new_outputs)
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


def _errors_of(library: Library, context: _core.Context) -> list[Exception]:
    """Takes those that the GPU has found so far. Each stream may have one."""
    errors: list[Exception] = []
    while True:
        try:
            context.poll_streams()
            return errors
        except IndexError as error:  # it may have come through the switch
            errors.append(OutOfRange(*error.args) if library.name == "PyTorch" else error)
        except ValueError as error:
            errors.append(error)


def take_errors() -> list[Exception]:
    """Those of every thread, with no wait."""
    contexts = cuda_contexts.copy().items()
    return [error for (_, library, _), x in contexts for error in _errors_of(library, x)]


def _report_errors_at_exit() -> bool:
    # A wait that fails would take the errors into its own message, so the contexts are hidden.
    contexts = cuda_contexts.copy()
    cuda_contexts.clear()
    for library, ordinal in {key[1:] for key in contexts}:
        with contextlib.suppress(RuntimeError):  # a device that has stopped
            library.wait(ordinal)
    cuda_contexts.update(contexts)
    errors = take_errors()
    for error in errors:
        print(f"samesum: an error on a GPU was never raised: {error}", file=sys.stderr)
    if errors:
        _core.fail_at_exit()
    return bool(errors)


def _end_child() -> None:
    if _report_errors_at_exit():
        sys.stdout.flush()
        os._exit(1)


def _watch_exit() -> None:
    if multiprocessing.parent_process():  # such a process may end without Python's exit handlers
        multiprocessing.util.Finalize(None, _end_child, exitpriority=-sys.maxsize)
    else:
        atexit.register(_report_errors_at_exit)


def synchronize() -> None:
    """Waits for the calls made on CUDA arrays, and raises the first error that a GPU found.

    It covers every stream of this thread, of autograd's threads and of threads that have ended.
    Afterwards all of them work again. Calls on host arrays have always finished.

    >>> samesum.synchronize()
    """
    errors: list[Exception] = []
    for library, ordinal, context in _cuda_contexts_in_my_care():
        library.wait(ordinal)
        errors += _errors_of(library, context)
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
