"""Waiting for the GPUs, and collecting the errors that they find after a call has returned."""

import atexit
import contextlib
import multiprocessing.util
import os
import sys
import threading

from samesum import _core
from samesum._arrays import Library
from samesum._core import errors_of_closed_queues, gpu_contexts

os.register_at_fork(after_in_child=gpu_contexts.clear)
os.register_at_fork(after_in_child=errors_of_closed_queues.clear)


def _gpu_contexts_in_my_care() -> list[tuple[Library, int, _core.Context]]:
    """This thread's, and those that no other will ask about: autograd's and ended threads'."""
    others = {
        thread.ident
        for thread in threading.enumerate()
        if not isinstance(thread, threading._DummyThread)  # a thread that Python did not start
    } - {threading.get_ident()}
    return [
        (library, ordinal, context)
        for (thread, library, ordinal), context in gpu_contexts.copy().items()
        if thread not in others
    ]


def take_errors() -> list[Exception]:
    """Those that the GPUs have found so far, for every thread, with no wait."""
    return [error for context in gpu_contexts.copy().values() for error in context.take_errors()]


def _report_errors_at_exit() -> bool:
    # A wait that fails would take the errors into its own message, so the contexts are hidden.
    contexts = gpu_contexts.copy()
    gpu_contexts.clear()
    for library, ordinal in {key[1:] for key in contexts}:
        with contextlib.suppress(RuntimeError):  # a device that has stopped
            library.wait(ordinal)
    gpu_contexts.update(contexts)
    errors = take_errors() + errors_of_closed_queues
    for error in errors:
        print(f"samesum: an error on a GPU was never raised: {error}", file=sys.stderr)
    if errors:
        _core.fail_at_exit()
    return bool(errors)


def _end_child() -> None:
    if _report_errors_at_exit():
        sys.stdout.flush()
        os._exit(1)


def watch_exit() -> None:
    """The binding calls it before it opens a GPU, if it has no other."""
    atexit.unregister(_report_errors_at_exit)
    if multiprocessing.parent_process():  # such a process may end without Python's exit handlers
        multiprocessing.util.Finalize(None, _end_child, exitpriority=-sys.maxsize)
    else:
        atexit.register(_report_errors_at_exit)


def synchronize() -> None:
    """Waits for the calls on CUDA and OpenCL arrays, and raises the first error that they found.

    It covers every stream of this thread, of autograd's threads and of threads that have ended.
    Afterwards all of them work again. Calls on host arrays have always finished.

    >>> samesum.synchronize()
    """
    errors = [errors_of_closed_queues.pop(0) for _ in errors_of_closed_queues.copy()]
    for library, ordinal, context in _gpu_contexts_in_my_care():
        library.wait(ordinal)
        errors += context.take_errors()
    if errors:
        raise errors[0]


def trim() -> None:
    """Frees the scratch memory that this thread keeps between calls, and `samesum.jax` on a CPU.

    Most scratch for PyTorch's CUDA tensors is PyTorch's, which ``torch.cuda.empty_cache`` frees.

    >>> samesum.trim()
    """
    _core.trim_xla()
    for context in _core.host_contexts().values():
        context.trim()
    for _, _, context in _gpu_contexts_in_my_care():
        context.trim()
